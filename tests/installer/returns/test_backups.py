import pyrage
import pytest
from pyrage import x25519

from talkbooth.installer.returns import backups
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import participants, withdrawal
from talkbooth.study.record import layout
from tests.installer.lab import contents, flip, rows, session, untagged


@pytest.fixture
def drive(tmp_path):
    (tmp_path / "drive").mkdir()
    return tmp_path / "drive"


def test_a_replacement_laptop_continues_from_the_backup(lab, computer, drive):
    kit = lab.pack()
    computer("first")
    station = lab.install(kit)
    session(station), session(station, votes=1)
    assert backups.back_up(station, drive).sessions == 2
    assert b"NORTH" not in b"".join(path.read_bytes() for path in drive.rglob("*.tbreturn"))

    computer("replacement")
    spare = lab.install(kit)
    done = backups.restore(spare, drive)
    assert (done.sessions, done.warnings) == (2, ())
    assert session(spare, "NORTH-002").outcome == "completed"
    later = session(spare)
    assert untagged((later.started.participant, later.slot % 1000, later.started.sequence)) == (
        "NORTH-003",
        2,
        3,
    )
    sealed = lab.collect(spare)

    computer("lab")
    found = lab.merge(drive, sealed)["North"]
    assert (len(found.new), found.conflicts, found.missing) == (3, (), ())
    assert len(rows(lab.home, "FROM votes")) == 9


def test_a_backup_rewrites_only_what_changed_or_was_damaged_and_drops_the_withdrawn(lab, drive):
    station = lab.station()
    kept, hurt, gone = session(station), session(station), session(station)
    backups.back_up(station, drive)
    (same,), (damaged,) = (list(drive.rglob(f"*{each.session}*")) for each in (kept, hurt))
    before = same.read_bytes()
    flip(damaged)
    (note := same.with_name(f"About {gone.session}.txt")).write_text("Mine.")
    withdrawal.withdraw(station, "NORTH-003")
    backups.back_up(station, drive)
    assert same.read_bytes() == before and list(drive.rglob(f"*{gone.session}*")) == [note]
    found = lab.merge(drive)["North"]
    assert untagged((found.new, found.withdrawn)) == (("NORTH-001", "NORTH-002"), 1)


def test_damage_on_the_laptop_never_replaces_a_good_backup_and_is_mended_from_it(lab, drive):
    station = lab.station()
    progress, whole = session(station), contents(station, "sessions")
    backups.back_up(station, drive)
    flip(layout.session_journal(station, progress.session))
    assert any("damaged" in text for text in backups.back_up(station, drive).warnings)
    backups.restore(station, drive)
    assert contents(station, "sessions") == whole


def test_one_damaged_file_costs_one_session_and_is_named(lab, drive):
    kit = lab.pack()
    station = lab.install(kit)
    hurt, _ = session(station), session(station)
    backups.back_up(station, drive)
    flip(damaged := next(drive.rglob(f"*{hurt.session}*")))
    done = backups.restore(lab.install(kit), damaged.parent)
    assert done.sessions == 1 and damaged.name in done.warnings[0] and "does not hold: 1" in done.warnings[1]
    with pytest.raises(StudyError, match="no backup of this station"):
        backups.restore(lab.station("South"), drive)


def test_a_withdrawal_reaches_what_the_replaced_laptop_had_backed_up(lab, drive):
    kit = lab.pack()
    old, new = lab.install(kit), lab.install(kit)
    for reason in ("Their street.", "Asleep."):
        participants.exclude(old, session(old).started.participant, None, reason, None, undo=False)
    backups.back_up(old, drive)
    backups.restore(new, drive)
    withdrawal.withdraw(new, "NORTH-001")
    backups.back_up(new, drive)
    key = [x25519.Identity.from_str(lab.plan.key.text)]
    kept = b"".join(pyrage.decrypt(path.read_bytes(), key) for path in drive.rglob("*.tbreturn"))
    assert b"Asleep." in kept and b"Their street." not in kept
