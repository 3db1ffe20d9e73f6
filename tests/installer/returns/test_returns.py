import dataclasses
import io
import os
import re
import shutil
import tarfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pyrage
import pytest
from pyrage import x25519

from talkbooth.inference.store import Store, disk
from talkbooth.installer import keys, streams
from talkbooth.installer.returns import archive, backups, collecting, merging
from talkbooth.ranking import rank
from talkbooth.study.analysis.attendance import list_sessions
from talkbooth.study.analysis.reading.counting import read_study
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import participants, protocol, withdrawal
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import events, journal, layout, merge_transaction, study_log
from talkbooth.study.reporting.export import export_study
from tests.installer.lab import (
    contents,
    flip,
    put,
    rewrite,
    rows,
    session,
    session_without_tag,
    sit,
    untagged,
)
from tests.study.record.samples import talkbooth

VOTES = "SELECT participant, model_a, model_b, winner FROM votes ORDER BY session, trial"


def test_two_stations_merge_to_the_ranking_of_the_same_votes_in_one_study(lab):
    north, south = lab.station(), lab.station("South")
    for place, vote in (
        (north, "model_a"),
        (north, "tie"),
        (south, "model_b"),
        (south, "model_a"),
        (lab.home, "tie"),
    ):
        session(place, vote=vote)
    session(south, kind="rehearsal")
    one = lab.copy_of_home()
    for station in (north, south):
        shutil.copytree(station / "sessions", one / "sessions", dirs_exist_ok=True)

    found = lab.merge(lab.collect(south), lab.collect(north))
    assert untagged((found["North"].new, len(found["South"].new))) == (("NORTH-001", "NORTH-002"), 3)
    assert contents(lab.home, "sessions") == contents(one, "sessions")
    merged = rank_study(lab.home)
    assert merged == rank_study(one) and merged.votes == 15
    who, a, b, winner = zip(*rows(one, VOTES.replace("votes", "votes WHERE NOT simulated")), strict=True)
    plain = rank(a, b, winner, participant=who)
    assert [(x.name, pytest.approx(x.score), pytest.approx(x.low)) for x in plain.models] == [
        (x.name, x.score, x.low) for x in merged.models
    ]
    assert rank_study(lab.home, rehearsal=True).votes == 3
    assert rows(lab.home, "SELECT DISTINCT site FROM sessions ORDER BY 1") == [
        ("North",),
        ("South",),
        (None,),
    ]


def test_a_return_is_age_around_a_plain_tar_that_only_the_investigator_can_open(lab):
    station = lab.station()
    progress = session(station)
    sealed = lab.collect(station)
    assert b"NORTH" not in sealed.read_bytes()
    with pytest.raises(archive.NoKeyError):
        archive.read_header(sealed, collecting.keyring_of(lab.unpacked.kit))
    plain = pyrage.decrypt(sealed.read_bytes(), [x25519.Identity.from_str(lab.plan.key.text)])
    with tarfile.open(fileobj=io.BytesIO(plain)) as tar:
        name = f"sessions/{progress.session}/journal.jsonl"
        assert tar.extractfile(name).read() == (station / name).read_bytes()


def test_a_session_that_went_on_is_extended_and_an_older_return_takes_nothing_back(lab):
    station = lab.station()
    with sit(station) as driver:
        driver.run_to("reason")
        early = lab.collect(station)
    found = lab.merge(early)["North"]
    assert untagged((found.new, found.incomplete)) == (("NORTH-001",), ("NORTH-001",))
    assert participants.overview(lab.home).unfinished == ()
    with pytest.raises(StudyError, match="taken part already"):
        sit(lab.home, "NORTH-001")

    session(station, "NORTH-001")
    found = lab.merge(lab.collect(station))["North"]
    assert untagged((found.new, found.extended, found.incomplete)) == ((), ("NORTH-001",), ())
    before = contents(lab.home)
    assert untagged(lab.merge(early)["North"].known) == ("NORTH-001",)
    assert contents(lab.home) == before and contents(lab.home, "sessions") == contents(station, "sessions")


def test_twins_clones_and_replacements_never_give_two_people_one_id(lab):
    kit, drive = lab.pack(), lab.place("drive")
    drive.mkdir()
    first, twin, replacement = (lab.install(kit) for _ in range(3))
    session(first, votes=1)
    backups.back_up(first, drive)
    backups.restore(replacement, drive)
    computers = [first, twin, replacement, shutil.copytree(first, lab.place("clone"))]
    for computer in computers:
        session(computer, votes=1), session(computer, "Typed7", votes=1)
    lab.merge(*map(lab.collect, computers))
    ids = [row.participant for row in list_sessions(lab.home)]
    assert len(set(ids)) == 9 and all(re.fullmatch(r"(NORTH-00\d|Typed7)\.\w{4}", each) for each in ids)
    withdrawal.withdraw(lab.home, ids[3].lower().replace(".", " "))
    assert [row.participant for row in list_sessions(lab.home)] == ids[:3] + ids[4:]


def test_at_its_station_an_id_needs_no_tag_and_a_wrong_one_starts_no_second_session(lab):
    station = lab.station()
    begun = session(station, "Typed7", votes=1)
    other = "Typed7." + ("CCCC" if begun.started.participant.endswith("AAAA") else "AAAA")
    with pytest.raises(StudyError, match="taken part already"):
        sit(station, other)
    assert session(station, "typed7").session == begun.session
    withdrawal.withdraw(station, "Typed7")
    with pytest.raises(StudyError, match="has withdrawn"):
        sit(station, "Typed7")


def test_namesakes_from_a_kit_installed_twice_are_never_confused(lab, monkeypatch):
    kit = lab.pack()
    twins = lab.install(kit), lab.install(kit)
    first, second = (session_without_tag(twin, monkeypatch) for twin in twins)
    found = lab.merge(*map(lab.collect, twins))["North"]
    assert len(found.new) == 2 and "installed 2 times" in found.warnings[0]
    ids = [f"NORTH-001~{each.session[-8:]}" for each in (first, second)]
    assert {name for name, *_ in rows(lab.home, VOTES)} == set(ids)
    assert rank_study(lab.home).participants == 2
    with pytest.raises(StudyError, match="2 people have the id"):
        withdrawal.withdraw(lab.home, "NORTH-001")

    withdrawal.withdraw(lab.home, ids[0])
    update = lab.pack(update=True)
    for twin in twins:
        lab.install(update, twin)
    lab.merge(*map(lab.collect, twins))
    with pytest.raises(StudyError, match="also the id of someone who has withdrawn"):
        withdrawal.withdraw(lab.home, "NORTH-001")
    assert rows(lab.home, "SELECT DISTINCT session FROM votes") == [(second.session,)]


def test_an_id_that_someone_yet_to_arrive_could_have_erases_nobody(lab, monkeypatch):
    kit = lab.pack()
    early, late = lab.install(kit), lab.install(kit)
    code = session_without_tag(early, monkeypatch).started.withdrawal_code
    namesake, other = (session_without_tag(late, monkeypatch).started.withdrawal_code for _ in range(2))
    lab.merge(lab.collect(early))
    before = contents(lab.home)
    refused = talkbooth("withdraw", lab.home, "NORTH-001", "--yes")
    assert refused.returncode == 2 and code in refused.stderr and contents(lab.home) == before
    withdrawal.withdraw(lab.home, code)

    told = " ".join(lab.merge(sent := lab.collect(late))["North"].warnings)
    assert namesake in told and other not in told
    assert namesake not in " ".join(lab.merge(sent)["North"].warnings)
    withdrawal.withdraw(lab.home, namesake)
    assert untagged({name for name, *_ in rows(lab.home, VOTES)}) == {"NORTH-002"}


def test_a_session_that_went_on_in_two_places_counts_once_and_both_versions_are_kept(lab):
    station = lab.station()
    progress = session(station, votes=1)
    spare = shutil.copytree(station, lab.place("spare"))
    session(station, "NORTH-001", votes=1, vote="tie")
    session(spare, "NORTH-001", vote="model_b")
    returns, other = [lab.collect(station), lab.collect(spare)], lab.copy_of_home()
    lab.merge(returns[0])
    assert untagged(lab.merge(returns[1])["North"].conflicts) == ("NORTH-001",)
    lab.merge(returns[1], into=other)
    lab.merge(returns[0], into=other)

    assert contents(lab.home, "sessions") == contents(other, "sessions")
    assert [winner for *_, winner in rows(lab.home, VOTES)] == ["model_a", "model_b", "model_b"]
    (aside,) = (lab.home / "sessions" / progress.session).glob("conflict-*")
    assert contents(aside) == contents(station / "sessions" / progress.session)
    withdrawal.withdraw(lab.home, progress.started.participant)
    assert contents(lab.home, "sessions") == {}


def test_a_withdrawal_on_site_wins_over_older_returns_and_takes_its_exclusion_along(lab):
    station = lab.station()
    gone, _ = session(station), session(station)
    participants.exclude(station, "NORTH-001", 1, "They mentioned their street.", None, undo=False)
    older = lab.collect(station)
    lab.merge(older)
    withdrawal.withdraw(station, "NORTH-001")
    assert lab.merge(lab.collect(station))["North"].withdrawn == 1
    assert lab.merge(older)["North"].missing == ()
    left = b"".join(path.read_bytes() for path in lab.home.rglob("*.jsonl"))
    assert b"their street" not in left and gone.started.withdrawal_code.encode() not in left
    assert untagged(rows(lab.home, "SELECT participant FROM sessions")) == [("NORTH-002",)]


def test_someone_can_withdraw_at_home_by_code_before_their_session_has_arrived(lab):
    station = lab.station()
    gone, _ = session(station), session(station)
    for name in ("NORTH-001", "Kathleen"):
        with pytest.raises(StudyError, match="withdraw them by their code"):
            withdrawal.withdraw(lab.home, name)
    assert withdrawal.withdraw(lab.home, gone.started.withdrawal_code).sessions == ()
    found = lab.merge(lab.collect(station))["North"]
    assert untagged((found.new, found.withdrawn)) == (("NORTH-002",), 1)
    assert study_log.withdrawn_sessions(lab.home) == {gone.session}


def test_what_is_missing_damaged_or_from_an_earlier_amendment_is_reported(lab):
    north, _ = lab.station(), lab.pack("South")
    lost, hurt = session(north), session(north)
    lab.merge(lab.collect(north))
    shutil.rmtree(north / "sessions" / lost.session)
    flip(layout.session_journal(north, hurt.session), -200)
    mute = session(north)
    next((north / "sessions" / mute.session).glob("*.wav")).unlink()
    study = lab.edit(trials=2)
    protocol.amend(study, protocol.setup_from(study, Store()), "Shorter.")

    done = collecting.collect(north, lab.root)
    assert done.path.suffix == archive.SUFFIX and len(done.warnings) >= 2
    found = lab.merge(done.path)
    assert untagged(found["North"].missing) == ("NORTH-001",) and len(found["North"].other_amendment) == 2
    assert any("Missing sound files" in text for text in found["North"].lines())
    assert any("no return has come" in text for text in found["South"].lines())
    assert len(rows(lab.home, VOTES)) == 9


def test_order_follows_the_sequence_when_a_stations_clock_jumps_back(lab, monkeypatch):
    station = lab.station()
    session(station, vote="tie")

    class Past(datetime):
        @classmethod
        def now(cls, zone=None):
            return datetime.now(UTC) - timedelta(days=400)

    for module in (journal, layout):
        monkeypatch.setattr(module, "datetime", Past)
    session(station, vote="model_b")
    lab.merge(lab.collect(station))
    assert untagged([row.participant for row in list_sessions(lab.home)]) == ["NORTH-001", "NORTH-002"]
    assert list(read_study(lab.home).winner) == ["tie"] * 3 + ["model_b"] * 3


def sound(files):
    return next(name for name in files if name.endswith(".wav"))


def outside(name):
    return lambda path, station: rewrite(path, lambda *x: put(*x, name, b"gotcha"), station=station)


def leading_out(path, station):
    def change(header, files):
        name = next(name for name in files if name.endswith("journal.jsonl"))
        scratch = path.with_name("journal.jsonl")
        scratch.write_bytes(files[name])
        writer = journal.Journal(scratch, name.split("/")[1])
        writer.append(events.Asked(trial=1, attempt=9, audio="../../secret.wav", seconds=1))
        writer.close()
        put(header, files, name, scratch.read_bytes())

    rewrite(path, change, station=station)


def amending(path, station):
    entry = next(x for x in layout.log_journals(station) if journal.read_events(x, {events.Amended}))
    name = "20260101-000000-00000000"
    writer = journal.Journal(path.with_name(f"{name}.jsonl"), name)
    writer.append(journal.read_events(entry)[0].fact)
    writer.close()
    rewrite(path, lambda *x: put(*x, f"log/{name}.jsonl", writer.path.read_bytes()), station=station)


SPOILERS = {
    "empty": (lambda path, _: path.write_bytes(b""), "not a Talkbooth return"),
    "cut in half": (lambda path, _: path.write_bytes(path.read_bytes()[:150_000]), "truncated"),
    "cut by a byte": (lambda path, _: path.write_bytes(path.read_bytes()[:-1]), "truncated"),
    "a flipped bit": (lambda path, _: flip(path), "altered"),
    "a flipped key": (lambda path, _: flip(path, 40), "damaged|altered"),
    "padded": (lambda path, _: path.write_bytes(path.read_bytes() + b"x"), "altered"),
    "resealed with another sound": (
        lambda path, _: rewrite(path, lambda _, files: files.update({sound(files): b"x"})),
        "does not match its checksum",
    ),
    "resealed with another header": (
        lambda path, _: rewrite(path, lambda header, files: put(header, files, sound(files), b"x")),
        "not written by the station",
    ),
    "under another station's name": (
        lambda path, own: rewrite(
            path, lambda header, _: header.update(number=2, station="South"), station=own
        ),
        "not written by the station",
    ),
    "larger than declared": (
        lambda path, _: rewrite(path, lambda _, files: files.update({sound(files): bytes(3_000_000)})),
        "oversized",
    ),
    "declaring a huge file": (
        lambda path, own: rewrite(
            path, lambda x, files: x["files"][sound(files)].update(size=2**40), station=own
        ),
        "oversized",
    ),
    "with an undeclared file": (
        lambda path, _: rewrite(path, lambda _, files: files.update(x=b"x")),
        "oversized",
    ),
    "from a newer release": (
        lambda path, _: rewrite(path, lambda x, _: x.update(format=2)),
        "newer Talkbooth",
    ),
    "a parent path": (outside("../gotcha"), "leads outside"),
    "a hidden parent path": (outside("sessions/20260101-000000-00000000/../../../gotcha"), "leads outside"),
    "an absolute path": (outside("/gotcha"), "leads outside"),
    "a Windows path": (outside("sessions\\..\\..\\gotcha"), "leads outside"),
    "the study file": (outside("study.toml"), "leads outside"),
    "a system's code": (outside("echo.py"), "leads outside"),
    "code among the sessions": (outside("sessions/20260101-000000-00000000/echo.py"), "leads outside"),
    "a sound outside": (leading_out, "leads outside"),
    "an amendment": (amending, "only the investigator"),
}


def test_a_spoilt_return_is_refused_and_changes_nothing_not_even_for_the_good_one_beside_it(lab):
    north, south = lab.station(), lab.station("South")
    session(north), session(south)
    good, whole = lab.collect(south), lab.collect(north)
    before = contents(lab.home)
    for name, (spoil, words) in SPOILERS.items():
        bad = lab.place("drive")
        bad.mkdir()
        spoil(bad := Path(shutil.copy(whole, bad)), north)
        with pytest.raises(StudyError, match=words) as refusal:
            lab.merge(good, whole, bad)
        assert str(bad) in str(refusal.value) and "Nothing was merged" in str(refusal.value), name
        assert contents(lab.home) == before and not (lab.home / merge_transaction.FOLDER).exists(), name
    assert not list(lab.root.parent.rglob("gotcha"))
    rewrite(whole, lambda *_: None)
    assert untagged(lab.merge(whole)["North"].new) == ("NORTH-001",)


def test_a_station_cannot_erase_the_sessions_of_another(lab):
    north, theirs = lab.station(), session(lab.home)
    study_log.log(north, study_log.tombstone(theirs.session, theirs.started, None))
    with pytest.raises(StudyError, match="is not North's"):
        lab.merge(lab.collect(north))
    assert len(rows(lab.home, VOTES)) == 3


def test_a_return_from_another_study_is_named_as_such(lab, make_lab, computer):
    lab.pack()
    other = make_lab("other")
    sealed = other.collect(other.station("Far"))
    with pytest.raises(StudyError, match="from another study: its station, Far"):
        lab.merge(sealed)
    other.plan.key.path.unlink()
    with pytest.raises(StudyError, match="from another study"):
        lab.merge(sealed)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_second_copy_of_the_key_merges_on_another_computer_however_it_was_saved(lab, computer, encoding):
    station = lab.station()
    session(station)
    copy = lab.root / "key.txt"
    copy.write_text(lab.plan.key.path.read_text(), encoding=encoding, newline="\r\n")
    sealed = lab.collect(station)
    computer("new")
    with pytest.raises(keys.KeyMissingError, match="second copy"):
        lab.merge(sealed)
    assert untagged(lab.merge(sealed, key=copy)["North"].new) == ("NORTH-001",)


def test_a_lost_key_is_replaced_by_an_update_and_no_session_is_lost(lab):
    station, _ = lab.station(), lab.pack("South")
    session(station)
    lab.plan.key.path.unlink()
    with pytest.raises(keys.KeyMissingError):
        lab.pack(update=True)
    lab.install(lab.pack(update=True, new_key=True), station)
    lab.pack("South", update=True, new_key=True)
    assert len(keys.available_keys(None)) == 1
    assert untagged(lab.merge(lab.collect(station))["North"].new) == ("NORTH-001",)


def test_a_return_too_large_for_the_drive_comes_in_parts(lab, monkeypatch):
    station = lab.station()
    session(station)
    monkeypatch.setattr(streams, "LARGEST_PART", 200_000)
    parts = streams.parts_of(lab.collect(station))
    assert len(parts) > 2 and merging.return_files(parts) == parts[:1]
    hidden = parts[-1].rename(lab.root / "hidden")
    with pytest.raises(StudyError, match="truncated"):
        lab.merge(parts[0])
    hidden.rename(parts[-1])
    assert untagged(lab.merge(*parts)["North"].new) == ("NORTH-001",)


def test_a_return_that_does_not_read_back_is_never_left_on_the_drive(lab, monkeypatch):
    station, write = lab.station(), archive.write_archive
    session(station)
    monkeypatch.setattr(archive, "write_archive", lambda path, *rest: (write(path, *rest), flip(path)))
    drive = lab.place("drive")
    drive.mkdir()
    with pytest.raises(StudyError, match="did not read back"):
        collecting.collect(station, drive)
    assert list(drive.iterdir()) == []


def test_a_crash_at_any_step_of_a_merge_leaves_all_of_it_or_none(lab, monkeypatch):
    station = lab.station()
    session(station, votes=1), session(station)
    lab.merge(lab.collect(station))
    session(station, "NORTH-001"), session(station)
    withdrawal.withdraw(station, "NORTH-002")
    sealed, before, whole = (
        lab.collect(station),
        contents(lab.home, "sessions"),
        contents(station, "sessions"),
    )
    images = []

    def photograph(original):
        def step(self, *arguments):
            if lab.home in self.parents:
                images.append(shutil.copytree(lab.home, lab.place("image")))
            return original(self, *arguments)

        return step

    with monkeypatch.context() as patch:
        for name in ("rename", "replace"):
            patch.setattr(Path, name, photograph(getattr(Path, name)))
        lab.merge(sealed)
    outcomes = [contents(open_folder(image), "sessions") for image in images]
    assert before in outcomes and whole in outcomes and all(each in (before, whole) for each in outcomes)
    assert not any((image / merge_transaction.FOLDER).exists() for image in images)


def test_findings_are_plain_data(lab):
    station = lab.station()
    found = dataclasses.asdict(lab.merge(lab.collect(station))["North"])
    assert (found["returns"], found["new"], found["warnings"]) == (1, (), ())


def test_a_folder_gives_up_its_returns_whatever_they_are_named(lab):
    station, inbox = lab.station(), lab.root / "in"
    session(station)
    collecting.collect(station, inbox, within=True)
    session(station)
    collecting.collect(station, inbox / "north-2")
    (inbox / "notes.txt").write_text("From the site.")
    assert len(lab.merge(inbox)["North"].new) == 2


def test_a_merge_names_the_copies_that_a_withdrawal_cannot_reach_and_a_kit_that_was_not_installed(lab):
    station = lab.station()
    gone = session(station)
    lab.merge(lab.collect(station))
    assert gone.started.withdrawal_code in withdrawal.caution(
        withdrawal.sessions_to_erase(lab.home, gone.started.participant)
    )
    export_study(lab.home, lab.root / "for the paper", include_unasked=True)
    made = export_study(lab.home, include_unasked=True).written.path
    (made / "analysis.R").write_text("Mine.")
    lab.pack(update=True)
    withdrawal.withdraw(station, "NORTH-001")
    told = " ".join(lab.merge(lab.collect(station))["North"].lines())
    assert all(
        words in told for words in ("for the paper", "Erased with them", "analysis.R", "installed kit 2")
    )
    assert [path.name for path in made.iterdir()] == ["analysis.R"]


@pytest.mark.parametrize("start", [b"", b"age-encryption.org/v1\n", b"age-encryption.org/v1\n-> X25519 "])
def test_a_huge_file_of_zeros_is_refused_unread_as_a_return_a_backup_a_key_or_a_kit(lab, monkeypatch, start):
    kit = lab.pack()
    station = lab.install(kit)
    backup = backups.back_up(station, lab.root).folder
    sealed, read = lab.collect(station), []
    for path in (zeros := backup / "zeros.tbreturn", kit / "kit.json"):
        path.write_bytes(start)
        os.truncate(path, 2**28)
    monkeypatch.setattr(
        archive, "blocks", lambda *x, **y: (read.append(len(b)) or b for b in disk.blocks(*x, **y))
    )
    with pytest.raises(StudyError, match="not a Talkbooth return"):
        lab.merge(zeros)
    assert "zeros.tbreturn is damaged" in backups.restore(station, backup).warnings[0]
    assert sum(read) < 2**20
    with pytest.raises(StudyError, match="no whole private key"):
        lab.merge(sealed, key=zeros)
    with pytest.raises(StudyError, match="is over 128 MB"):
        lab.install(kit)
