"""Model-written criteria, which count only once approved."""

import shutil

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.design import rubric
from talkbooth.study.design.loading import load_study
from talkbooth.study.evaluation.judging import drafting
from tests.study.evaluation.judging.judged_study import LOCAL, scripted
from tests.study.fakes import write_items, write_study

DRAFTS = ["Does the assistant name a tea?", "Does the assistant give a time?"]


@pytest.fixture
def study(folder):
    write_items(folder / "items", {"tea": "Tea?", "milk": "Milk?"})
    return write_study(folder, blocks=[{"trials": 1, "items": "items"}], judges=[LOCAL])


def counted(folder):
    study = load_study(folder)
    return [each.prompt.text for each in rubric.criteria(study.settings, study.items[1]["tea"])]


def test_drafts_count_only_while_approved(study, folder):
    assert drafting.draft(study, scripted(study, "\n".join(DRAFTS)), 2).problems() == []
    assert (counted(folder), load_study(folder).files) == ([], study.files)
    assert drafting.decide(study, ["tea:2"], approve=True) == 1
    assert (counted(folder), load_study(folder).files == study.files) == (DRAFTS[1:], False)
    assert (drafting.decide(study, ["tea"], approve=True), counted(folder)) == (1, DRAFTS)
    assert (drafting.decide(study, ["tea:2"], approve=False), counted(folder)) == (1, DRAFTS[:1])
    with pytest.raises(StudyError, match="'tea:3'"):
        drafting.decide(study, ["tea:2", "tea:3"], approve=True)
    shutil.rmtree(folder / "runs")
    assert (counted(folder), drafting.decide(study, None, approve=False), counted(folder)) == (
        DRAFTS[:1],
        1,
        [],
    )


def test_drafting_resumes_and_follows_a_changed_item(study, folder):
    judge = scripted(study, lambda request: DRAFTS[0] if "Tea?" in request.turns[0].text else "Gladly! Here:")
    assert "Item milk:" in drafting.draft(study, judge, 1).problems()[0]
    judge.script.reply = f"1. {DRAFTS[1]}"
    assert (drafting.draft(study, judge, 1).problems(), len(judge.script.requests)) == ([], 3)
    table = folder / "items" / "metadata.jsonl"
    table.write_text(table.read_text().replace("Tea?", "Green tea?"))
    drafting.draft(load_study(folder), judge, 1)
    assert [(x.name, x.text, x.model, x.outdated) for x in drafting.drafted(load_study(folder))] == [
        ("tea:1", DRAFTS[0], "Referee", True),
        ("tea:2", DRAFTS[1], "Referee", False),
        ("milk:1", DRAFTS[1], "Referee", False),
    ]
