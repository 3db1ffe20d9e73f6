import json
import os
import subprocess
import sys

from tests.conftest import ROOT
from tests.installer.lab import untagged
from tests.study.record.samples import on_small_disk


def test_a_station_with_a_full_disk_gets_its_data_out_and_names_the_drive(lab, tmp_path):
    disk, drive = tmp_path / "disk", tmp_path / "drive"
    disk.mkdir(), drive.mkdir()
    command = [*on_small_disk(disk, "size=16m,nr_inodes=400"), sys.executable]
    done = subprocess.run(
        [*command, "-m", "tests.installer.station.full_disk", disk, lab.pack(), drive],
        cwd=ROOT,
        env=os.environ | {"QT_QPA_PLATFORM": "offscreen"},
        capture_output=True,
        text=True,
        timeout=600,
    )
    assert done.returncode == 0, done.stderr
    seen = json.loads(done.stdout)
    assert [status for status, _ in seen["commands"]] == [0, 0, 2, 2, 2], seen
    installing, *jobs = seen["window"]
    assert all(f"drive at {disk}" in text for text in (installing, *(x for _, x in seen["commands"][2:]))), (
        seen
    )
    assert all("Sessions: 2." in text for text in jobs), seen
    assert len(list(drive.glob("*.tbreturn"))) == 3
    for each in (next(drive.glob("*.tbreturn")), next(drive.glob("*backup*"))):
        found = lab.merge(each, into=lab.copy_of_home())["North"]
        assert (untagged(found.new), found.withdrawn) == (("NORTH-001", "NORTH-002"), 1)
