"""Topics of questions and codes of reasons. The real embedder's tests are marked `models`."""

import functools

import numpy as np
import pytest

from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.ranking import RankingError
from talkbooth.study.analysis.reading.rows import record_of
from talkbooth.study.analysis.themes import coding
from talkbooth.study.analysis.themes.topics import AskedQuestion, find_topics, questions_in
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.codebook import FILE_NAME, open_codebook
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import events, study_log
from tests.study.fakes import TRANSCRIPT, run_session, without_mirror, write_study
from tests.study.record.samples import talkbooth
from tests.study.reporting.panel import Panel, panel_study

COOKING = [
    "How long do I boil rice?",
    "A recipe for soup, please.",
    "How do I bake bread?",
    "What goes in a curry?",
]
SPACE = ["How far away is Mars?", "Why does the moon have phases?", "What is a black hole?"]


def by_letters(texts):
    counts = np.array([[text.lower().count(chr(x)) for x in range(97, 123)] for text in texts]) + 1e-3
    return counts / np.linalg.norm(counts, axis=1, keepdims=True)


@pytest.fixture
def real(embedder):
    return functools.partial(embed_texts, model=embedder)


@pytest.fixture
def folder(tmp_path):
    panel = Panel(panel_study(tmp_path, blocks=[{"trials": 1, "practice": True}, {"trials": 2}]))
    panel.add("P1", words="xxx")
    panel.add("P2", words="zzz", quote=False)
    codes = [f'[[codes]]\nid = "{x.upper()}"\nmeaning = "{x}"' for x in "xyz"]
    (tmp_path / FILE_NAME).write_text("\r\n".join(["format = 1", *codes]), encoding="utf-16")
    return tmp_path


def reasons(folder):
    return coding.reasons_in(record_of(folder))


def suggest(folder):
    return coding.suggest(folder, reasons(folder), open_codebook(folder), by_letters, "letters")


def confirm(folder, names, codes=None):
    return coding.confirm(folder, reasons(folder), names, open_codebook(folder), codes)


@pytest.mark.models
def test_questions_fall_into_their_topics_each_with_its_own_ranking(real):
    asked = [
        AskedQuestion(f"P{person}", text, text != COOKING[0], None, "Chef", "Pilot", winner)
        for person in range(6)
        for texts, winner in ((COOKING, "model_a"), (SPACE, "model_b"))
        for text in texts
    ]
    cooking, space = find_topics(asked, real).topics
    assert (set(cooking.examples), set(space.examples)) == (set(COOKING[1:]), set(SPACE))
    assert (cooking.share, cooking.participants, {"boil", "rice"} & set(cooking.words)) == (4 / 7, 6, set())
    assert [topic.ranking.models[0].name for topic in (cooking, space)] == ["Chef", "Pilot"]


@pytest.mark.models
def test_the_starting_codebook_fits_plain_reasons(real, tmp_path):
    expected = {
        "B went into much more depth.": ("detail",),
        "The second one was just plain incorrect": ("accuracy",),
        "It felt like talking to a human, and its grammar was better.": ("language", "human-likeness"),
        "That one I could really use, very handy advice.": ("helpfulness",),
        "Bananas on Tuesday": (),
    }
    assert coding.nearest_codes(list(expected), open_codebook(tmp_path), real) == list(expected.values())


def test_too_few_questions_or_too_many_topics_are_refused():
    asked = [AskedQuestion("P1", text, True, None, "a", "b", "tie") for text in COOKING + SPACE]
    with pytest.raises(StudyError, match="there are 5"):
        find_topics(asked[:5] * 9, by_letters)
    with pytest.raises(RankingError, match="6 topics at most"):
        find_topics(asked, by_letters, count=7)


def test_only_counted_questions_are_taken_and_consent_decides_which_may_be_shown(folder):
    assert [(x.text, x.quotable) for x in questions_in(record_of(folder))] == [
        *[("xxx", True)] * 2,
        *[("zzz", False)] * 2,
    ]


def test_a_dialogue_is_one_question(tmp_path, monkeypatch):
    without_mirror(monkeypatch)
    run_session(write_study(tmp_path, mode="text", blocks=[{"trials": 1, "turns": 2}]))
    assert [each.text for each in questions_in(record_of(tmp_path))] == [f"{TRANSCRIPT} {TRANSCRIPT}"]


def test_suggestions_are_model_labelled_until_confirmed_and_never_replace_what_was(folder):
    assert (suggest(folder), suggest(folder)) == (4, 0)
    assert (confirm(folder, ["p1:2"]), confirm(folder, ["P1:3"], ["y", "z"])) == (1, 1)
    (folder / FILE_NAME).write_text('format = 1\n[[codes]]\nid = "Y"\nmeaning = "y"', encoding="utf-8")
    assert suggest(folder) == 2
    assert [(x.name, x.codes, x.labelled_by) for x in reasons(folder)] == [
        ("P1:2", ("X",), "investigator"),
        ("P1:3", ("Y", "Z"), "investigator"),
        ("P2:2", (), "model"),
        ("P2:3", (), "model"),
    ]
    assert coding.count_codes(reasons(folder))[-1] == coding.CodeCount("none", 0, 2, 0.5)
    assert study_log.entries(folder, events.Unblinded) == []


@pytest.mark.parametrize("command", [["topics"], ["reasons", "suggest"]])
def test_a_study_in_another_language_is_not_read_by_the_english_model(tmp_path, command, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path / "home"))
    panel = Panel(panel_study(tmp_path, language="de"))
    for number, words in enumerate([*COOKING, *SPACE]):
        panel.add(f"P{number}", words=words)
    assert "models add minilm-multilingual" in talkbooth(*command, tmp_path).stderr


def test_a_withdrawal_erases_their_codes_and_none_is_written_back(folder):
    before = reasons(folder)
    suggest(folder)
    withdrawal.withdraw(folder, "P2")
    coding.confirm(folder, before, ["P2"], open_codebook(folder), ["Z"])
    assert {entry.session for entry in study_log.entries(folder, events.Coded)} == {before[0].session}


@pytest.mark.parametrize(
    ("names", "codes", "words"),
    [
        (["P9"], ["X"], "No reason is named 'P9'"),
        (["P1"], ["W"], "no code 'W'"),
        (None, None, "Nothing is suggested"),
    ],
)
def test_a_confirmation_that_makes_no_sense_changes_nothing(folder, names, codes, words):
    with pytest.raises(StudyError, match=words):
        confirm(folder, names, codes)
    assert study_log.entries(folder, events.Coded) == []


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("format = 2", "newer Talkbooth"),
        ("format = 1\n[[codes]]\nid = “a”", "line 3.*straight quotes"),
        ('format = 1\n[[codes]]\nid = "a"\nmeaning = "a"\nexample = ["b"]', r"line 5, codes\[1\].example"),
        ('format = 1\n[[codes]]\nid = "a, b"\nmeaning = "a"', "no comma"),
    ],
)
def test_a_faulty_codebook_is_refused_with_its_line(tmp_path, text, words):
    (tmp_path / FILE_NAME).write_text(text, encoding="utf-8")
    with pytest.raises(StudyError, match=words):
        open_codebook(tmp_path)
