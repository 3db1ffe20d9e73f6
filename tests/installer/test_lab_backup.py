import shutil

import pytest

from talkbooth.installer import lab_backup
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import layout
from tests.conftest import ROOT
from tests.installer.lab import contents
from tests.study.fakes import TRANSCRIPT, run_session, write_study

PASSPHRASE = "a simulated passphrase"


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


def test_a_backup_is_encrypted_follows_sessions_and_withdrawals_and_restores_the_study(tmp_path, drive):
    study = write_study(tmp_path / "Jürgen's study")
    folder = study.folder
    leaver = run_session(study, "P001").progress.session
    assert not lab_backup.is_backed_up(folder)
    with pytest.raises(StudyError, match="passphrase"):
        lab_backup.back_up(folder, drive, "short")
    place = lab_backup.back_up(folder, drive, PASSPHRASE).folder
    first = {path: path.stat().st_mtime_ns for path in place.glob("sessions*")}
    assert lab_backup.is_backed_up(folder) and not any(
        TRANSCRIPT.encode() in x.read_bytes() for x in place.iterdir()
    )

    run_session(study, "P002")
    assert not lab_backup.is_backed_up(folder)
    assert lab_backup.back_up(folder, drive).sessions == 2
    assert first == {path: path.stat().st_mtime_ns for path in first}

    receipt = withdrawal.withdraw(folder, "P001").as_text()
    assert (
        not lab_backup.is_backed_up(folder)
        and layout.BACKUP_STATE not in receipt
        and "back up again" in receipt
    )
    assert lab_backup.back_up(folder, drive).sessions == 1
    assert not any(leaver in x.name or leaver.encode() in x.read_bytes() for x in place.iterdir())

    with pytest.raises(StudyError, match="not the backup's passphrase"):
        lab_backup.restore(place, tmp_path / "again", "wrong")
    with pytest.raises(StudyError, match="nothing is overwritten"):
        lab_backup.restore(place, folder, PASSPHRASE)
    lab_backup.restore(place, tmp_path / "again", PASSPHRASE)
    assert contents(tmp_path / "again", "sessions") == contents(folder, "sessions")
    assert rank_study(tmp_path / "again").votes == 2 and not lab_backup.needs_passphrase(
        tmp_path / "again", drive
    )


def test_damage_on_either_side_never_replaces_a_good_copy(tmp_path, drive):
    study = write_study(tmp_path / "study")
    run_session(study)
    place = lab_backup.back_up(study.folder, drive, PASSPHRASE).folder
    (archive,) = place.glob("sessions*")
    archive.write_bytes(archive.read_bytes()[:-1])
    lab_backup.back_up(study.folder, drive)
    (mended,) = place.glob("sessions*")
    assert mended != archive

    next(study.folder.rglob("*.wav")).unlink()
    assert "has lost something" in lab_backup.back_up(study.folder, drive).warnings[0] and mended.exists()
    shutil.rmtree(study.folder / layout.SESSIONS)
    assert lab_backup.back_up(study.folder, drive).sessions == 1


def test_the_first_format_of_a_backup_is_restored(tmp_path):
    (place,) = (ROOT / "tests" / "fixtures" / "lab-backup-v1").iterdir()
    assert lab_backup.restore(place, tmp_path / "study", PASSPHRASE).warnings == ()
    assert rank_study(tmp_path / "study").votes == 1
