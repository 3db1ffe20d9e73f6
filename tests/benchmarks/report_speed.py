"""The processor time of `talkbooth report`, over all its processes and threads. Not for Windows.

    python -m tests.benchmarks.report_speed --participants 40 400

Each participant has 15 made-up votes among four systems and rates four replies. Most questions differ, so the
report also finds topics, for which the store needs the model minilm. The database is built beforehand.
"""

import argparse
import itertools
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

from talkbooth.study.design.schedule import schedules
from talkbooth.study.record import database, events
from tests.study.reporting import panel

OPENINGS = ("Tell me about", "What should I know about", "Explain", "How do I start with", "Who can teach me")
SUBJECTS = (
    "baking bread, cooking rice, making soup, brewing tea, black holes, the moon, comets, the northern lights, "
    "night trains, cheap flights, hiking, camping, pensions, mortgages, income tax, saving money, sleep, back pain, "
    "running, vitamins, the guitar, jazz, oil painting, poetry, growing tomatoes, pruning roses, bees, compost"
)
WHEN = (
    "today",
    "this week",
    "in winter",
    "in summer",
    "at weekends",
    "after work",
    "next year",
    "on holiday",
)
HOW = ("simply", "in detail", "for a child", "for my father", "on a budget", "with examples", "in a minute")
QUESTIONS = [" ".join(words) for words in itertools.product(OPENINGS, SUBJECTS.split(", "), WHEN, HOW)]
SCALES = [
    {"id": name, "prompt": f"How {name} was it?", "points": ["Not", "A little", "Fairly", "Very"]}
    for name in ("useful", "natural")
]
BLOCKS = [
    {"trials": 8, "both_bad": True, "attention_checks": 1},
    {"trials": 7, "tasks": ["Tea.", "Trains."]},
    {"kind": "rating", "trials": 4, "scales": [scale["id"] for scale in SCALES]},
]


class RatingPanel(panel.Panel):
    def _trial(self, trial, liking, words):
        if trial.system_b:
            return super()._trial(trial, liking, words)
        where, reply = {"trial": trial.trial, "attempt": 1}, self._reply("a", trial.system_a, words)
        answers = [
            events.Rated(
                **where,
                question=scale["id"],
                level="scale",
                text=scale["prompt"],
                value=min(max(round(self.random.normal(2.5 + liking[trial.system_a])), 1), 4),
                top=4,
                decision_s=2,
            )
            for scale in SCALES
        ]
        return [
            events.Asked(**where, audio=None, seconds=3),
            events.Responded(**where, transcript=self._pick(QUESTIONS), responses=(reply,), flag=None),
            *answers,
        ]


def make_study(folder, people):
    names = ("Alder", "Birch", "Cedar", "Damson")
    study = panel.panel_study(folder, names=names, blocks=BLOCKS, scales=SCALES)
    made, slots = RatingPanel(study, trouble=0.02), schedules(study.settings, {})
    with mock.patch.multiple(panel, schedule=lambda *_: next(slots), QUESTIONS=QUESTIONS):
        for number in range(people):
            made.add(f"P{number:04}")
    database.update(folder)


def processor_seconds(*arguments):
    before = os.times()
    subprocess.run([sys.executable, "-m", "talkbooth.desktop", *arguments], check=True)
    after = os.times()
    return after.children_user + after.children_system - before.children_user - before.children_system


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--participants", type=int, nargs="+", default=[40, 400])
    for people in parser.parse_args().participants:
        with tempfile.TemporaryDirectory() as scratch:
            make_study(Path(scratch, "study"), people)
            print(f"{people:,} participants: {processor_seconds('report', Path(scratch, 'study')):.1f} s")
