"""Kills sessions at random moments, and checks that nothing acknowledged is lost, repeated or changed.

    python -m tests.benchmarks.kills --kills 200

The sessions, journals, sound files and DuckDB are real. The systems are scripted and the votes simulated.
Each run is forked from a parent that has imported everything, so this needs Linux or macOS.
"""

import argparse
import dataclasses
import json
import os
import random
import secrets
import select
import signal
import tempfile
import time
import traceback
import warnings
from collections import Counter
from pathlib import Path

from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.speech.levelling import loudness
from talkbooth.study.lifecycle import participants
from talkbooth.study.record import database, events, ingest, layout
from talkbooth.study.record.journal import read_events
from talkbooth.study.record.session_progress import all_sessions
from tests.study.fakes import PATIENCE_S, SPEECH, TRANSCRIPT, Driver, write_study

TRIALS = 25
ORDER = {"ask": 0, "listen": 0, "vote": 1, "reason": 2}


def take_part(study, report, *, only_resume=False):
    """One participant after another. A vote or a reason is reported once the screen has moved past it."""
    while True:
        state = participants.overview(study.folder)
        if only_resume and not state.unfinished:
            return
        person = state.unfinished[0].started.participant if state.unfinished else state.next_id
        with Driver(study, person) as driver:
            for script in driver.runtime.scripts.values():
                # A reply that was made again would differ.
                script.reply = lambda _: f"Reply {secrets.token_hex(4)}."
            while driver.view.step != "finished":
                act(driver, person, report)


def act(driver, person, report):
    view = driver.view
    assert view.step != "paused", driver.session.pause
    if view.step not in ORDER:
        driver.act()
        return
    trial = int(view.screen.split()[1].split(".")[0])
    report("at", person, trial, view.step)
    report("assignment", person, trial, driver.progress.schedule[trial - 1].model_dump())
    if view.step in ("vote", "reason"):
        report("responses", person, trial, [panel.text for panel in view.panels])
    if view.step == "vote":
        winner = secrets.choice(["model_a", "model_b", "tie"])
        driver.choose(winner)
        assert driver.view.step == "reason"
        report("vote", person, trial, winner)
    elif view.step == "reason":
        text = TRANSCRIPT if trial % 3 == 0 else secrets.token_hex(4)
        driver.wait(lambda: driver.view.enabled)
        if trial % 3 == 0:
            driver.speak()
            driver.wait(lambda: driver.view.enabled)
        else:
            driver.type(text)
        driver.choose()
        assert driver.view.screen != view.screen
        report("reason", person, trial, text)
    else:
        driver.act()


def audit(study, report):
    with database.reading(study.folder) as db:
        assert ingest.damage(db) == []
        for row in db.execute(
            "SELECT participant, trial, winner, reason_text, left_out FROM votes"
        ).fetchall():
            report(*row)


def in_child(work, kill_after=None):
    """What `work` reported. `kill_after` is a number of reports, and a delay from then on."""
    reading, writing = os.pipe()
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        pid = os.fork()
    if pid == 0:
        try:
            work(lambda *parts: os.write(writing, json.dumps(parts).encode() + b"\n"))
            os._exit(0)
        finally:
            traceback.print_exc()
            os._exit(1)
    os.close(writing)
    data, deadline = b"", None
    while True:
        if kill_after and deadline is None and data.count(b"\n") >= kill_after[0]:
            deadline = time.perf_counter() + kill_after[1]
        wait = deadline - time.perf_counter() if deadline else PATIENCE_S
        if wait <= 0 or not select.select([reading], [], [], wait)[0]:
            os.kill(pid, signal.SIGKILL)
            break
        if not (more := os.read(reading, 65536)):
            break
        data += more
    with os.fdopen(reading, "rb") as pipe:
        data += pipe.read()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    assert code == (-signal.SIGKILL if deadline else 0), f"The child ended with {code}."
    return [json.loads(line) for line in data.splitlines()]


@dataclasses.dataclass
class Witness:
    """What the participants saw, kept apart from the record."""

    place: tuple = ("P001", 1, 0)
    step: str = "start"
    seen: dict = dataclasses.field(default_factory=dict)

    def hear(self, reports):
        for what, person, trial, value in reports:
            if what == "at":
                place = person, trial, ORDER[value]
                following = (self.place[0], self.place[1] % TRIALS + 1)
                moved_on = (
                    self.step == "reason"
                    and trial == following[1]
                    and (person == following[0]) == (trial > 1)
                )
                assert (place[:2] == self.place[:2] and place >= self.place) or moved_on, (self.place, place)
                assert (value, person, trial) not in self.seen, f"Asked again for the {value} of {place}."
                self.place, self.step = place, value
            else:
                assert self.seen.setdefault((what, person, trial), value) == value, (what, person, trial)

    def of(self, wanted):
        return {
            (person, trial): value for (what, person, trial), value in self.seen.items() if what == wanted
        }

    def check_journals(self, folder):
        stored = {events.Voted: [], events.Reasoned: []}
        for each in all_sessions(folder):
            for event in read_events(layout.session_journal(folder, each.session), set(stored)):
                stored[type(event.fact)].append(((each.started.participant, event.fact.trial), event.fact))
        assert all(len(rows) == len(dict(rows)) for rows in stored.values()), "Something was stored twice."
        votes = {key: fact.winner for key, fact in stored[events.Voted]}
        reasons = {key: TRANSCRIPT if fact.audio else fact.text for key, fact in stored[events.Reasoned]}
        assert self.of("vote").items() <= votes.items(), "A vote was lost."
        assert self.of("reason").items() <= reasons.items(), "A reason was lost."

    def check_database(self, rows):
        votes = {(person, trial): winner for person, trial, winner, _, left_out in rows if not left_out}
        assert len(votes) == len(rows), "A vote is there twice, or does not count."
        assert self.of("vote").items() <= votes.items(), "A vote is not in the database."


def run(folder, kills, seed):
    study, witness, dice = write_study(folder, systems=3, trials=TRIALS), Witness(), random.Random(seed)
    loudness(SPEECH)
    screens, in_database = Counter(), 0
    for number in range(kills):
        # One kill in ten comes while the session is being opened.
        moment = (0, dice.uniform(0, 0.03)) if dice.random() < 0.1 else (1, dice.uniform(0, 0.4))
        reports = in_child(lambda report: take_part(study, report), moment)
        witness.hear(reports)
        screens[witness.step if reports else "opening"] += 1
        in_database += (folder / f"{layout.DATABASE}.wal").exists()
        witness.check_journals(folder)
        # Otherwise the next session meets the database as the kill left it.
        if number % 2:
            witness.check_database(in_child(lambda report: audit(study, report)))
    witness.hear(in_child(lambda report: take_part(study, report, only_resume=True)))
    witness.check_journals(folder)
    rows = in_child(lambda report: audit(study, report))
    witness.check_database(rows)
    assert witness.of("reason").items() <= {(row[0], row[1]): row[3] for row in rows}.items()
    people = all_sessions(folder)
    assert {each.outcome for each in people} == {"completed"} and len(rows) == len(people) * TRIALS
    for journal in layout.session_journals(folder):
        for event in read_events(journal):
            for part in getattr(event.fact, "responses", [event.fact]):
                assert not getattr(part, "audio", None) or read_sound(folder / part.audio).seconds > 0.4
    return {
        "kills": kills,
        "killed_at": dict(screens),
        "kills_that_left_a_wal": in_database,
        "databases_set_aside": len(list(folder.glob("*.damaged-*[0-9a-f]"))),
        "sessions": len(people),
        "votes_acknowledged": len(witness.of("vote")),
        "reasons_acknowledged": len(witness.of("reason")),
        "votes_stored": len(rows),
    }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(run(Path(scratch), options.kills, options.seed)))
