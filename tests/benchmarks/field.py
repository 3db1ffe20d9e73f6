"""Peak memory and time of packing, unpacking, collecting and merging, as their inputs grow.

    python -m tests.benchmarks.field

Each figure is one run of the real command in a process of its own. The model is a file of filler, and the
sessions are made up, with three sound files to a trial. It needs about 20 GB of disk.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from talkbooth.inference.store import Store
from talkbooth.inference.store.disk import checksum
from talkbooth.inference.store.manifest import StoredFile, read_manifest, write_manifest
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record import durable, layout
from tests.installer.lab import Lab, rows
from tests.study.reporting.panel import Panel

SOUND_BYTES = 100_000
# The parent's own peak would be counted for a child that it starts, so a small process starts the command.
_MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "talkbooth.desktop", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def measure(what, *arguments):
    start = time.perf_counter()
    peak = subprocess.run(
        [sys.executable, "-c", _MEASURE, *arguments], check=True, capture_output=True
    ).stdout
    print(f"{what:44}{int(peak) * 1024 / 1e6:6.0f} MB {time.perf_counter() - start:7.1f} s", flush=True)


def with_model(root, gigabytes):
    os.environ["TALKBOOTH_HOME"] = str(root / "lab computer")
    lab = Lab(root)
    folder = Store().folder / open_study(lab.home).settings.questions.whisper
    with (folder / "model.bin").open("wb") as file:
        for _ in range(round(gigabytes * 100)):
            file.write(os.urandom(10_000) * 1000)
    stored = StoredFile(size=(folder / "model.bin").stat().st_size, sha256=checksum(folder / "model.bin"))
    write_manifest(folder, read_manifest(folder).model_copy(update={"files": {"model.bin": stored}}))
    measure(
        f"pack, {gigabytes:g} GB model", "pack", lab.home, root / "kit", "--station", "North", "--study-only"
    )
    assert max(path.stat().st_size for path in (root / "kit").rglob("*")) < 2**32
    os.environ["TALKBOOTH_HOME"] = str(root / "site computer")
    measure(f"unpack, {gigabytes:g} GB model", "unpack", root / "kit", root / "station")


def with_stations(root, counts):
    os.environ["TALKBOOTH_HOME"] = str(root / "computer")
    lab, returns = Lab(root, trials=20, systems=4), []
    for number in range(max(counts)):
        station = lab.station(f"Site {number}")
        panel = Panel(open_study(station), kind="rehearsal", seed=number, sounds=os.urandom(SOUND_BYTES))
        with mock.patch.object(durable, "sync_file"):
            for person in range(25):
                panel.add(f"S{number}-{person}")
        returns.append(root / f"{number}.tbreturn")
        if number:
            shutil.move(lab.collect(station), returns[-1])
        else:
            measure("collect, 500 trials", "collect", station, returns[-1])
        shutil.rmtree(station / layout.SESSIONS)
    for count in counts:
        home, size = lab.copy_of_home(), sum(path.stat().st_size for path in returns[:count]) / 1e9
        measure(f"merge, {count} x 500 trials, {size:.2f} GB", "merge", home, *returns[:count])
        assert rows(home, "SELECT count(*) FROM votes") == [(500 * count,)]
        shutil.rmtree(home)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--gigabytes", type=float, nargs="*", default=[0.05, 5])
    parser.add_argument("--stations", type=int, nargs="*", default=[1, 5, 20])
    options = parser.parse_args()
    for size in options.gigabytes:
        with tempfile.TemporaryDirectory() as scratch:
            with_model(Path(scratch), size)
    if options.stations:
        with tempfile.TemporaryDirectory() as scratch:
            with_stations(Path(scratch), options.stations)
