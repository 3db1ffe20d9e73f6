"""Declaring tasks with tools, from the example in the manual."""

import collections
import itertools
import re

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.schedule import schedules
from tests.conftest import ROOT
from tests.study.design.test_study_file import GOOD, load

EXAMPLE = re.search(r"(?s)```toml\n(.*?)```", (ROOT / "docs/tasks.md").read_text(encoding="utf-8"))[1]
STUDY = GOOD.replace('mode = "text"', 'voice = "any"') + EXAMPLE
FRIDAY = '[{ item = "lamp", day = "Friday" }]'


def test_the_example_loads_and_the_built_in_task_that_it_names_becomes_part_of_the_study(tmp_path):
    study = load(tmp_path, STUDY)
    assert [task.id for task in study.settings.tasks] == ["parcel", "shopping"]
    assert study.systems_config.uses_tools


def test_each_system_gets_each_card_as_often(tmp_path):
    slots = itertools.islice(schedules(load(tmp_path, STUDY).settings, {}), 16)
    met = collections.Counter(
        (trial.task, system, (trial.card + side) % 2)
        for slot in slots
        for trial in slot
        if trial.card
        for side, system in enumerate(trial.systems)
    )
    assert len(met) == 8 and max(met.values()) - min(met.values()) <= 2


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("hands_free = true\n", "", "need hands_free = true"),
        ('"shopping", ', '"shoping", ', "no task 'shoping'. Choose from parcel, shopping"),
        ("format = 1", 'format = 1\nlanguage = "de"', "'shopping' is in English"),
        ('table = "parcels"', 'table = "parcel"', "no table 'parcel'"),
        ('"move_delivery"', '"move delivery"', "plain letters"),
        ('item = "text"', 'item = "string"', 'should be "text", "number"'),
        ('find = ["item"]', "", "needs `find`"),
        ('set = ["day"]', 'set = ["date"]', "no field 'date'"),
        ('day = "Monday" }', 'day = "Sunday" }', "one of Monday, Tuesday, Friday"),
        (FRIDAY, FRIDAY[1:-1], "list of records"),
        (FRIDAY, '[{ item = "Lamps" }]', "met before anything is done"),
        (FRIDAY, '[{ item = "desk", day = "Friday" }]', "no calls can lead"),
        (FRIDAY, "[]", "no calls can lead"),
        (FRIDAY, '[{ day = "Friday" }, { day = "Monday" }]', "no calls can lead"),
        (EXAMPLE[EXAMPLE.rindex("[[tasks.cards]]") :], "", "A pair needs two"),
    ],
)
def test_a_bad_task_is_refused_with_its_cause(tmp_path, old, new, words):
    with pytest.raises(StudyError, match=re.escape(words)):
        load(tmp_path, STUDY.replace(old, new))
