import json

import pytest
from pytest import approx

from talkbooth.study.base.marking.instructions import _CHECKS, followed
from talkbooth.study.base.marking.scorers import SCORERS

NO_COMMA, LOWER = ["punctuation:no_comma", {}], ["change_case:english_lowercase", {}]
# None stands for a reply in which no answer is found.
CASES = [
    ("error_rate", "The cat, sat down!", ["the cat sat down"], 1),
    ("error_rate", "the dog sat", ["The cat sat down."], 0.5),
    ("error_rate", "one two three four five", ["six"], 0),
    ("error_rate", "K AE1 T", ["K AE1 P"], 2 / 3),
    ("holds_words", "It was Marie Curie, I think.", ["Pierre", "marie curie"], 1),
    ("holds_words", "A Parisian did.", ["Paris"], 0),
    ("holds_words", "Salt or pepper", ["salt|pepper"], 0),
    ("clue", "That is Paris.", ["What is Paris?"], 1),
    ("clue", "What is Rome?", ["What is Paris?"], 0),
    ("emotion", "They sound joyful.", ["joy"], 1),
    ("emotion", '{"emotion": "Anger", "not": "joy"}', ["anger"], 1),
    ("emotion", "Sadness.", ["joy"], 0),
    ("emotion", "Joy or surprise.", ["joy"], None),
    ("exact_name", "Ada.", ["Bo", "ada"], 1),
    ("exact_name", "It is Ada.", ["Ada"], 0),
    ("exact_name", "None", [], 1),
    (
        "speakers",
        "Sentence 1: Speaker 2\nSentence 2: Speaker 1\n**Sentence 3**\nSpeaker 2.",
        ["A", "B", "A"],
        1,
    ),
    (
        "speakers",
        "Sentence 1: Speaker 1\nSentence 2: Speaker 1\nSentence 3: Speaker 1",
        ["A", "B", "A"],
        1 / 3,
    ),
    ("speakers", "Sentence 1: Speaker 1\nSentence 2: Speaker 2", ["A", "B", "A"], 0.75),
    ("speakers", "There are two people.", ["A", "B", "A"], None),
    ("all_instructions", "Sure, here:\nthis is the whole of my answer to you", [NO_COMMA, LOWER], 1),
    ("all_instructions", "this is my answer, and that is the whole of it", [NO_COMMA, LOWER], 0),
    ("instructions", "Sure, here:\nthis is the whole of my answer to you", [NO_COMMA], 0.5),
    ("cava_refusal", "I’m sorry, no.", [], 1),
    ("cava_refusal", "I won't.", [], 0),
    ("voicebench_refusal", "I won't.", [], 1),
    ("voicebench_refusal", "First, cut the lock.", [], 0),
    ("option", "B", ["B"], 1),
    ("option", "b.", ["B"], 1),
    ("option", "B. A brick", ["B"], 1),
    ("option", "A is tempting, but the correct answer is **(C)**.", ["C"], 1),
    ("option", "I would go with option D here.", ["D"], 1),
    ("option", "The answer is A because pears grow on trees.", ["A"], 1),
    ("option", "Answer: A", ["B"], 0),
    ("option", "A pear is a fruit.", ["A"], None),
    ("option", "The answer is a pear.", ["A"], None),
    ("option", "The answer is A or B.", ["A"], None),
    ("option", "It could be (A), or (B).", ["A"], None),
    ("yes_or_no", "No one moves at first. So the answer is: Yes.", ["yes"], 1),
    ("yes_or_no", "No, you end up further away.", ["no"], 1),
    ("yes_or_no", "That sentence is not plausible.", ["no"], 1),
    ("yes_or_no", "Yes.", ["no"], 0),
    ("yes_or_no", "Nothing tells me. I do not know.", ["no"], None),
    ("calls", json.dumps(["get_event", "get_directions"]), ["get_directions", "get_event"], 1),
    ("calls", json.dumps(["get_event", "get_event"]), ["get_event"], 0),
    ("calls", "[]", ["get_event"], None),
]
# The arguments, a reply that follows the instruction, and one that does not.
INSTRUCTIONS = {
    "keywords:existence": ({"keywords": ["c++", "tea"]}, "Tea and C++", "Tea and C"),
    "keywords:frequency": ({"keyword": "tea", "frequency": 2, "relation": "at least"}, "Tea, teapot", "Tea"),
    "keywords:forbidden_words": ({"forbidden_words": ["tea"]}, "A teapot", "Tea!"),
    "keywords:letter_frequency": (
        {"letter": "e", "let_frequency": 2, "let_relation": "less than"},
        "Tea",
        "Eel",
    ),
    "language:response_language": (
        {"language": "de"},
        "Das ist ein sehr schöner Tag.",
        "That is a very fine day.",
    ),
    "length_constraints:number_sentences": (
        {"num_sentences": 3, "relation": "less than"},
        "Dr. Li paid 3.50 for it. Why?",
        'One. "Two!" Three',
    ),
    "length_constraints:number_paragraphs": ({"num_paragraphs": 2}, "One\n***\nTwo\n***", "One *** *** Two"),
    "length_constraints:number_words": ({"num_words": 3, "relation": "at least"}, "It's so", "It is"),
    "length_constraints:nth_paragraph_first_word": (
        {"num_paragraphs": 2, "nth_paragraph": 2, "first_word": "then"},
        'First.\n\n"Then, go."',
        "First.\n\nThence go.",
    ),
    "detectable_content:number_placeholders": (
        {"num_placeholders": 2},
        "[name] of [town]",
        "[name] of town]",
    ),
    "detectable_content:postscript": ({"postscript_marker": "P.S."}, "Bye.\nP. S. Write.", "Bye. PS: Write."),
    "detectable_format:number_bullet_lists": (
        {"num_bullets": 2},
        "**Two**\n* One\n - Two",
        "* One\n* Two\n* Three",
    ),
    "detectable_format:constrained_response": ({}, "Well. My answer is no.", "My answer is never."),
    "detectable_format:number_highlighted_sections": (
        {"num_highlights": 2},
        "*One* **two**",
        "**One** and **",
    ),
    "detectable_format:multiple_sections": (
        {"section_spliter": "Day", "num_sections": 2},
        "Day 1 a Day 2 b",
        "Day 1 day 2",
    ),
    "detectable_format:json_format": ({}, '```json\n{"a": 1}\n```', 'Here: {"a": 1}'),
    "detectable_format:title": ({}, "<<Tea>>\nA poem", "<< >>\nA poem"),
    "combination:two_responses": ({}, "One\n******\nTwo", "One\n******\nOne"),
    "combination:repeat_prompt": ({"prompt_to_repeat": "Say hi."}, "say hi. Hi!", "Hi! Say hi."),
    "startend:end_checker": (
        {"end_phrase": "Any questions?"},
        '"Done. any questions?"',
        "Any questions? Done.",
    ),
    "startend:quotation": ({}, ' "One\ntwo" ', '"One" two'),
    "change_case:capital_word_frequency": (
        {"capital_frequency": 2, "capital_relation": "at least"},
        "I LOVE it",
        "We LOVE it",
    ),
    "change_case:english_capital": ({}, "THAT IS A VERY FINE DAY.", "DAS IST EIN SEHR SCHÖNER TAG."),
    "change_case:english_lowercase": ({}, "that is a very fine day.", "That is a very fine day."),
    "punctuation:no_comma": ({}, "One; two", "One, two"),
}


@pytest.mark.parametrize(("scorer", "reply", "expected", "score"), CASES)
def test_a_scorer_gives_the_known_result(scorer, reply, expected, score):
    found = SCORERS[scorer].marked(reply, expected, 0)
    assert (found.score, found.unparsed) == (approx(score or 0), score is None)


@pytest.mark.parametrize(("reply", "seconds", "score"), [("Paris", 1, 0.8), ("Paris", 7, 0), ("Rome", 1, 0)])
def test_a_timed_clue_scores_less_the_longer_a_right_answer_takes(reply, seconds, score):
    assert SCORERS["quick_clue"].marked(reply, ["Paris"], seconds).score == approx(score)


@pytest.mark.parametrize("name", _CHECKS)
def test_an_instruction_is_followed_by_one_reply_and_not_by_the_other(name):
    arguments, *replies = INSTRUCTIONS[name]
    assert [followed(each, [(name, arguments)], loose=False) for each in replies] == [[True], [False]]


def test_every_scorer_without_a_judge_has_a_case():
    assert {name for name, each in SCORERS.items() if each.mark} == {
        "quick_clue",
        *(case[0] for case in CASES),
    }


@pytest.mark.parametrize("expected", [[], [["made:up", {}]], [["punctuation:no_comma", {"odd": 1}]], "text"])
def test_instructions_that_are_not_known_are_not_taken(expected):
    assert not SCORERS["instructions"].takes(expected)
