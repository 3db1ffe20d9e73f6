import tomllib
from importlib.resources import files

import pytest

from talkbooth.inference.conversation.turn_words import TurnWords

LISTS = tomllib.loads(files("talkbooth.resources").joinpath("turn_words.toml").read_text(encoding="utf-8"))


@pytest.mark.parametrize("language", LISTS)
def test_no_listed_word_both_stops_a_reply_and_lets_it_carry_on(language):
    words, lists = TurnWords(language), LISTS[language]
    assert lists.keys() == LISTS["en"].keys()
    assert [
        x for x in f"{lists['backchannels']},{lists['fillers']}".split(",") if not words.is_backchannel(x)
    ] == []
    assert [x for x in lists["interruptions"].split(",") if words.is_backchannel(x)] == []
    assert all(words.interrupts(x) or words.is_backchannel(x) for x in words.expected.split("."))


@pytest.mark.parametrize("language", ["en", "fi"])
@pytest.mark.parametrize(
    ("text", "agrees"), [("Mm-hmm.", True), ("MMHM", True), ("M.H.M.", True), ("Hmm...", False)]
)
def test_a_hum_is_known_in_any_language(language, text, agrees):
    words = TurnWords(language)
    assert (words.is_backchannel(text), words.is_filler(text)) == (True, not agrees)


@pytest.mark.parametrize(
    ("language", "text", "finishes"),
    [
        ("en", "I'd like a-", False),
        ("en", "Can I have a coffee with?", False),
        ("en", "Stop", True),
        ("en", "Yes", True),
        ("en", "Make me a double shot.", None),
        ("de", "Ich möchte einen.", False),
        ("de", "Mach das Licht an.", None),
        ("zh", "我想要，", False),
    ],
)
def test_words_and_marks_tell_whether_a_sentence_is_finished(language, text, finishes):
    assert TurnWords(language).finishes(text) is finishes
