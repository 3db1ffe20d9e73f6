"""Field files as format 1 stored them, which every later release must open. Never make the fixture again.

Its sessions are simulated, and its private key guards nothing else.
"""

import shutil

import pytest

from talkbooth.installer.kit import bundle, unpacking
from talkbooth.installer.returns import backups, collecting, merging
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.record.documents import read_document
from tests.conftest import ROOT
from tests.installer.lab import rows, session

VOTES = "SELECT participant, winner, simulated FROM votes"
SECOND = [("NORTH-SIM002", "tie", True)] * 2


@pytest.fixture
def stored(tmp_path, computer):
    return shutil.copytree(ROOT / "tests" / "fixtures" / "field-v1", tmp_path / "stored")


@pytest.mark.parametrize("name", ["north.tbreturn", "backup"])
def test_a_return_and_a_backup_merge(stored, name):
    assert rows(stored / "home", VOTES) == [("NORTH-SIM001", "model_a", True)] * 2
    (found,) = merging.merge(stored / "home", [stored / name], stored / "test-only.key")
    assert (found.new, found.withdrawn, found.missing) == (("NORTH-SIM002",), 1, ())
    assert rows(stored / "home", VOTES) == SECOND


def test_a_kit_installs_restores_and_runs_under_its_frozen_protocol(stored):
    unpacking.unpack(stored / "kit", stored / "new")
    backups.restore(stored / "new", stored / "backup")
    assert rows(stored / "new", VOTES) == SECOND
    # It was packed with no word on consent. The statement that an update brings is no amendment.
    with pytest.raises(StudyError, match="how people consent"):
        session(stored / "new")
    file = stored / "new" / "study.toml"
    file.write_text(f'consent_outside = "On paper."\n{file.read_text(encoding="utf-8")}', encoding="utf-8")
    progress = session(stored / "new")
    assert (progress.started.amendment, progress.slot, progress.outcome) == (0, 100_000, "completed")


def test_a_station_opens_and_collects(stored):
    assert open_study(stored / "station").settings.machine.site == "North"
    sealed = collecting.collect(stored / "station", stored).path
    merging.merge(stored / "home", [sealed], stored / "test-only.key")
    assert rows(stored / "home", VOTES) == SECOND


def test_a_bundles_description_is_read(stored):
    found = read_document(stored / bundle.MANIFEST, bundle.Bundle, bundle.FORMAT, "")
    assert (found.version, found.system, found.processor) == ("0.2.0", "linux", "x86_64")
