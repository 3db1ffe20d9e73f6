import os
import re
import shutil
import stat
import subprocess
import sys
from collections import Counter

import pytest

from talkbooth.inference.store import Store
from talkbooth.installer import keys, known_stations, site_documents, streams
from talkbooth.installer.kit import packing
from talkbooth.installer.kit.manifest import read_kit
from talkbooth.installer.kit.plan import UNFINISHED, KitRequest
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.schedule import SLOTS_PER_STATION, schedule
from talkbooth.study.lifecycle import participants, protocol, withdrawal
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.responses import pregenerate
from talkbooth.study.responses.cache import ResponseCache
from talkbooth.study.responses.loading import store_for
from tests.installer.lab import contents, fake_bundle, flip, rows, runtime_of, session, stock, untagged
from tests.study import fakes

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="runs the Linux launcher")


def amend(lab, **changes):
    study = lab.edit(**changes)
    protocol.amend(study, protocol.setup_from(study, Store()), "A test.")


def test_a_kit_runs_on_a_computer_that_has_nothing_and_freezes_the_study(lab, computer):
    lab.edit(machine={"microphone": "The lab's", "threads": 9, "full_screen": False})
    session(lab.home, kind="pilot")
    kit = lab.pack("Clinic 2")
    assert protocol.in_force(open_study(lab.home)).reason == "Frozen by the first kit."

    computer("site")
    station = lab.install(shutil.move(kit, lab.place("moved")))
    progress = session(station)
    assert (untagged(progress.started.participant), progress.started.amendment, progress.outcome) == (
        "CLINIC2-001",
        0,
        "completed",
    )
    machine = open_study(station).settings.machine
    assert (machine.site, machine.microphone, machine.threads, machine.full_screen) == (
        "Clinic 2",
        None,
        None,
        False,
    )
    assert untagged(rows(station, "SELECT participant FROM sessions")) == [("CLINIC2-001",)]


def test_a_kit_holds_no_private_key_no_participant_and_no_path_of_the_lab(lab, tmp_path):
    with_words = session(lab.home, "Secret-person")
    participants.exclude(lab.home, "Secret-person", None, "Secret reason", None, undo=False)
    kit = lab.pack(app=fake_bundle(lab.place("bundle")))
    everything = b"".join(path.read_bytes() for path in kit.rglob("*") if path.is_file())
    for secret in (lab.plan.key.text, "Secret", with_words.started.withdrawal_code, str(tmp_path)):
        assert secret.encode() not in everything
    assert not lab.plan.key.path.is_relative_to(lab.home)
    assert lab.plan.key.text in lab.plan.key.path.read_text()
    assert os.name != "posix" or stat.S_IMODE(lab.plan.key.path.stat().st_mode) == 0o600
    shown = [
        *(str(x.relative_to(kit)) for x in kit.rglob("*")),
        *(x.read_text("utf-8") for x in kit.glob("*.html")),
    ]
    assert fakes.MARKER not in " ".join(shown).lower()


@pytest.mark.skipif(os.name == "nt", reason="links need special rights there")
def test_large_files_are_split_and_awkward_names_and_links_never_reach_the_drive(lab, computer, monkeypatch):
    monkeypatch.setattr(streams, "LARGEST_PART", 250_000)
    fakes.write_items(lab.root / "elsewhere", {"a": "One?", "A'é": "Two?"}, seconds=0.2)
    (lab.home / "my items").symlink_to(lab.root / "elsewhere")
    study = lab.edit(blocks=[{"trials": 2, "items": "my items"}])
    pregenerate.generate_all(study, ResponseCache(study, runtime_of(study)))
    kit = lab.pack()
    paths = list(kit.rglob("*"))
    assert not any(path.is_symlink() for path in paths)
    assert all(re.fullmatch(r"[\w .]+", path.name, re.ASCII) for path in paths)
    assert max(path.stat().st_size for path in paths if path.is_file()) == 250_000

    computer("site")
    station = open_study(lab.install(kit))
    assert all(store_for(station).verify(name) for _, name in station.systems_config.wanted())
    assert pregenerate.missing(station, ResponseCache(station, runtime_of(station))) == 0
    assert session(station.folder).outcome == "completed"


def test_one_changed_byte_in_any_file_is_reported_by_that_file_and_nothing_is_installed(lab, computer):
    kit = lab.pack(app=fake_bundle(lab.place("bundle")))
    computer("site")
    files = [path for path in kit.rglob("*") if path.is_file()]
    assert len(files) > 12
    for path in files:
        flip(path)
        with pytest.raises(StudyError, match=re.escape(path.relative_to(kit).as_posix())):
            lab.install(kit, lab.root / "station")
        flip(path)
    assert not (lab.root / "station").exists() and Store().names() == []
    for place in range(0, (kit / "kit.json").stat().st_size, 37):
        flip(kit / "kit.json", place)
        with pytest.raises(StudyError, match=r"kit\.json is damaged"):
            read_kit(kit)
        flip(kit / "kit.json", place)


def test_stations_get_their_own_ids_and_slots(lab):
    names = ("North", "north!", "P", "Māori 北")
    sessions = [session(lab.station(name)) for name in names]
    assert [untagged(each.started.participant) for each in sessions] == [
        "NORTH-001",
        "NORTH2-001",
        "P3-001",
        "MĀORI北-001",
    ]
    assert [each.slot for each in sessions] == [SLOTS_PER_STATION * number for number in (1, 2, 3, 4)]
    lab.pack("NORTH")
    assert (lab.plan.packed.station, lab.plan.packed.kit) == ("North", 2)


@pytest.mark.parametrize(("systems", "trials"), [(3, 2), (4, 5), (5, 1)])
def test_each_station_is_balanced_by_itself_wherever_it_stops(tmp_path, systems, trials):
    settings = fakes.write_study(tmp_path, systems=systems, trials=trials).settings
    pairs, firsts = systems * (systems - 1) // 2, []
    for station in range(1, 4):
        counts = Counter()
        for slot in range(12):
            planned = schedule(settings, {}, station * SLOTS_PER_STATION + slot)
            counts.update(frozenset(each.systems) for each in planned)
            assert max(counts.values()) - (min(counts.values()) if len(counts) == pairs else 0) <= 1
            firsts += [frozenset(each.systems for each in planned)] * (slot == 0)
    assert len(set(firsts)) == 3


def test_an_amendment_follows_as_a_small_kit_and_an_older_kit_never_undoes_it(lab, computer):
    first = lab.pack()
    amend(lab, trials=1)
    update = lab.pack(update=True)
    assert not (update / "models").exists()

    computer("site")
    with pytest.raises(StudyError, match="earlier kits"):
        lab.install(update)
    station = lab.install(first)
    session(station, votes=1)
    lab.install(update, station)
    assert "NORTH-001" in lab.unpacked.notes[0]
    flip(next(Store().folder.glob("*/*.gguf")))
    lab.install(first, station)
    assert lab.unpacked.kit.kit == 2
    assert all(Store().verify(name) for name in Store().names())
    later = session(station)
    assert (later.started.amendment, len(later.schedule), later.started.sequence) == (1, 1, 2)


def test_installing_again_repairs_a_station_and_keeps_its_sessions(lab):
    kit = lab.pack()
    station = lab.install(kit)
    session(station)
    before = contents(station, "sessions")
    for name in ("study.toml", "station.json", "kit.json"):
        (station / name).write_text("{")
    lab.install(kit, station)
    assert contents(station, "sessions") == before and (station / "study.toml.original").read_text() == "{"
    assert untagged(session(station).started.participant) == "NORTH-002"


def test_packing_again_over_an_unfinished_kit_keeps_what_someone_put_there(lab):
    kit = lab.pack()
    for name in (UNFINISHED, "study/my notes.txt", "models/9999.bin"):
        (kit / name).write_text("Mine.")
    lab.pack(target=kit)
    assert (kit / "study/my notes.txt").exists() and not (kit / "models/9999.bin").exists()


def test_a_model_of_the_same_name_on_the_computer_is_left_alone(lab, computer):
    kit = lab.pack()
    computer("site")
    name = fakes.system(0)["model"]
    stock(Store(), name, "chat", seed=99)
    theirs = Store().get(name).sha256
    assert session(lab.install(kit)).outcome == "completed"
    assert Store().verify(name).sha256 == theirs


def test_a_station_cannot_change_the_protocol_and_no_kit_lands_on_other_files(lab, make_lab):
    north, south = lab.station(), lab.pack("South")
    with pytest.raises(StudyError, match="Only the investigator"):
        protocol.amend(open_study(north), None, "Because.")
    with pytest.raises(StudyError, match="Only the investigator"):
        packing.pack(open_study(north), Store(), lab.place("kit"), KitRequest("East", study_only=True))
    for kit, folder, words in (
        (south, north, "another station"),
        (make_lab("other").pack(), north, "another study"),
        (south, lab.home, "not a station"),
        (lab.home, lab.place("station"), "not a whole kit"),
    ):
        before = contents(lab.root)
        with pytest.raises(StudyError, match=words):
            lab.install(kit, folder)
        assert contents(lab.root) == before


def test_a_kit_that_cannot_be_made_changes_nothing(lab):
    def refused(words, **options):
        before = contents(lab.root)
        with pytest.raises(StudyError, match=words):
            lab.pack(**options)
        assert contents(lab.root) == before and not keys.available_keys(None)

    refused("has not been built", app=None)
    refused("has files in it", target=lab.home)
    refused("1 to 40 characters", station="--")
    refused("no kit to update", update=True)
    refused("holds Talkbooth 0.0.1", app=fake_bundle(lab.place("bundle"), version="0.0.1"))
    damaged = fake_bundle(lab.place("bundle"))
    flip(damaged / "program.tar.gz")
    refused("does not match its checksum", app=damaged)
    lab.edit(machine={"device": "cuda"})
    refused("CPU build", app=fake_bundle(lab.place("bundle")))
    fakes.write_items(lab.root / "outside", {"a": "One?"})
    lab.edit(blocks=[{"trials": 1, "items": "../outside"}])
    refused("a station would not find")


def test_a_cancelled_pack_leaves_nothing_and_a_killed_one_can_be_packed_over(lab):
    def cancel(step, done, total):
        if done > 700_000:
            raise KeyboardInterrupt

    target = lab.root / "kit"
    with pytest.raises(KeyboardInterrupt):
        packing.pack(
            open_study(lab.home), Store(), target, KitRequest("North", study_only=True), progress=cancel
        )
    assert not target.exists() and known_stations.kits_of(lab.home) == []
    assert protocol.in_force(open_study(lab.home)) is None
    (target / "models").mkdir(parents=True)
    (target / "models" / "0099.bin").write_bytes(b"half")
    (target / UNFINISHED).touch()
    lab.pack(target=target)
    assert set(contents(target)) == {"kit.json", *read_kit(target).files}


def test_an_edit_after_freezing_needs_an_amendment_before_it_is_packed(lab):
    lab.pack()
    lab.edit(trials=9)
    with pytest.raises(protocol.AmendmentNeededError):
        lab.pack("South")
    amend(lab, trials=9)
    assert [each.awaits for each in known_stations.states(lab.home)] == [("an amendment",)]


def test_a_withdrawal_and_an_exclusion_at_home_reach_the_station_with_its_next_kit(lab):
    station = lab.station()
    people = [session(station) for _ in range(3)]
    lab.merge(lab.collect(station))
    unmerged = session(station)
    withdrawal.withdraw(lab.home, people[0].started.participant)
    withdrawal.withdraw(lab.home, unmerged.started.withdrawal_code.lower())
    participants.exclude(lab.home, "NORTH-002", None, "Asleep.", None, undo=False)
    assert known_stations.states(lab.home)[0].awaits == ("a withdrawal",)

    lab.install(lab.pack(update=True), station)
    assert known_stations.states(lab.home)[0].awaits == ()
    assert untagged(rows(station, "SELECT participant FROM sessions ORDER BY 1")) == [
        ("NORTH-002",),
        ("NORTH-003",),
    ]
    assert len(list((station / "sessions").iterdir())) == 2
    assert [session(station).slot for _ in range(2)] == [people[0].slot, people[1].slot]


def test_the_size_and_needs_are_announced_before_anything_is_written(lab):
    seen, target = [], lab.root / "kit"
    lab.edit(machine={"device": "cuda"})
    order = KitRequest(
        "North", app=fake_bundle(lab.place("bundle"), driver=525, instructions=("avx2",), system="win32")
    )
    packing.pack(
        open_study(lab.home), Store(), target, order, announce=lambda x: seen.append((x, target.exists()))
    )
    ((plan, existed),) = seen
    assert not existed
    assert (
        0 <= plan.size - sum(path.stat().st_size for path in target.rglob("*") if path.is_file()) <= 1_000_000
    )
    assert (
        "Windows" in plan.needs["System"]
        and "AVX2" in plan.needs["Processor"]
        and "525" in plan.needs["Driver"]
    )
    assert b"\r\n" in (target / "start.cmd").read_bytes() and b"@@" not in (target / "start.cmd").read_bytes()


def start(kit, home):
    home.mkdir(exist_ok=True)
    variables = {"HOME": str(home), "PATH": os.defpath}
    return subprocess.run(["sh", kit / "start.sh"], env=variables, capture_output=True, text=True)


@on_linux
def test_the_launcher_needs_no_run_bits_and_installs_into_the_users_folder(lab, monkeypatch):
    monkeypatch.setattr(streams, "LARGEST_PART", 30_000)
    kit = lab.pack(target=lab.root / "a $(kit) 'here'", app=fake_bundle(lab.place("bundle")))
    assert (kit / "app" / "program.tar.gz.part2").exists()
    for path in kit.rglob("*"):
        path.chmod(0o555 if path.is_dir() else 0o444)
    for _ in range(2):
        assert start(kit, lab.root / "user").returncode == 0
    assert (lab.root / "user" / "started").read_text().splitlines() == ["station", "--kit", str(kit)]
    assert len(list((lab.root / "user" / ".local/share/talkbooth/apps").iterdir())) == 1

    # With no room to install it afresh, the app that is there opens.
    (lab.root / "user" / "started").unlink()
    (tools := lab.place("tools")).mkdir()
    (tools / "tar").symlink_to(shutil.which("false"))
    monkeypatch.setattr(os, "defpath", f"{tools}:{os.defpath}")
    assert start(kit, lab.root / "user").returncode == 0 and (lab.root / "user" / "started").exists()


@on_linux
@pytest.mark.parametrize(
    ("facts", "words"),
    [
        ({}, "app/program.tar.gz has changed"),
        ({"processor": "s390x"}, "is for linux on s390x"),
        ({"oldest": "2.100"}, "too old"),
        ({"instructions": ("avx9000",)}, "lacks avx9000"),
    ],
)
def test_the_launcher_says_what_is_wrong_where_no_terminal_is_needed_to_read_it(lab, facts, words):
    kit = lab.pack(app=fake_bundle(lab.place("bundle"), **facts))
    flip(kit / "app" / "program.tar.gz")
    assert start(kit, lab.root / "user").returncode == 2
    assert words in (lab.root / "user" / "Talkbooth problem.txt").read_text()
    assert not (lab.root / "user" / "started").exists()


def test_the_data_sheet_follows_the_study_file_and_keeps_its_text_as_text(lab):
    bare = site_documents.data_sheet(open_study(lab.home))
    assert "asks for no consent" in bare and "Nothing that a participant says is sent" in bare
    server = fakes.system(1, kind="server", url="http://box.example/v1", audio_in=True)
    consent = {"information": "<script>alert(1)</script>", "oral": True}
    full = site_documents.data_sheet(lab.edit(full=True, consent=consent, systems=[fakes.system(0), server]))
    for words in ("only if the participant agrees", "How old are you?", "witness", "&lt;script&gt;"):
        assert words in full and words not in bare
    assert "http://box.example/v1, as recordings, to answer" in full and "<script>" not in full


def test_an_update_installs_over_any_earlier_kit_after_a_rename_and_a_change_back(lab, monkeypatch):
    monkeypatch.setattr(pregenerate, "complete", lambda *_: 0)
    fakes.write_items(lab.home / "items", {"a": "One?"})
    lab.edit(blocks=[{"trials": 1, "items": "items"}])
    first, updates = lab.pack(), []
    for old, new in (("items", "set1"), ("set1", "items")):
        (lab.home / old).rename(lab.home / new)
        amend(lab, blocks=[{"trials": 1, "items": new}])
        updates.append(lab.pack(update=True))
    for kits in (updates, updates[1:]):
        station = lab.install(first)
        for kit in kits:
            assert open_study(lab.install(kit, station)).item_ids() == {1: ["a"]}
        assert not (updates[1] / "models").exists()
