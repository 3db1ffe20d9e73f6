import itertools

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbooth.inference.speech.normaliser import Normaliser

CLEANED = [
    ("**Bold**, *slanted*, _under_, ~~gone~~ and `code`.", "Bold, slanted, under, gone and code."),
    ("*Really?* Yes, **really!** It is **42**.", "Really? Yes, really! It is 42."),
    ("## Shrimp care\nKeep it clean.", "Shrimp care. Keep it clean."),
    ("Steps:\n1. Boil water\n2) Add tea\n3. **Wait**", "Steps: Boil water. Add tea. Wait."),
    ("**Tips**\n- Rest\n* Drink\n  • Sleep", "Tips. Rest. Drink. Sleep."),
    ("> Be kind\n\n---\n\nThat is all.", "Be kind. That is all."),
    ("```python\nprint(1)\n```", "print(1)"),
    ("See [the guide](https://example.com/a_(b)?x=1,2).", "See the guide."),
    ("| Tea | Cost |\n|:--|--:|\n| Green | 3 |", "Tea Cost. Green 3."),
    ("|Tea|Cost|\n|-|-|\n|Green|3|", "Tea Cost. Green 3."),
    ("One<br>two, <b>three</b>.", "One two, three."),
    ("Great 😀! We 👩🏽‍🚀 love ❤️ it 🇯🇵.", "Great! We love it."),
    ("<think>Hmm, 2 + 2?\n\n1. Add</think>\n\nIt is 4.", "It is 4."),
    ("[THINK]Let me see.[/THINK]Four.", "Four."),
    ("Four.<think>never closed", "Four."),
    ("Done.<|im_end|></s><end_of_turn><｜end▁of▁sentence｜>", "Done."),
    ("A line that was\nmerely wrapped.", "A line that was merely wrapped."),
    ("这是**重要**的。", "这是重要的。"),
]
UNHARMED = [
    "It costs $1,234.56, or 3.5% more, at 10:30 on 2024-01-05.",
    "42.",
    "1984. That was the year.",
    "-5 degrees is cold, and 3 * 4 = 12, as is 2*6; 2**8 is 256.",
    "If x < y and y > 2, then 2*x is not row[0].",
    'She said, "Really?!" and left (at 5 p.m.) -- didn\'t she?',
    "Write to first_last@example.com or see https://example.com/a?b=1,c.",
    "C# and C++ are not F♯ or B♭, and #1 is 25 °C ± ½.",
    "北京是中国的首都，人口约2,189万。你知道吗？",
    "東京は、日本の首都です。",
    "مرحبا، كيف حالك؟",
    "می‌خواهم",
    "नमस्ते, आप कैसे हैं? क्‍ष",
    "กรุงเทพเป็นเมืองหลวง",
    "Željko’s café—naïve, n’est-ce pas?",
]
MARKS = ["<think>", "</think>", "<|im_end|>", "**", "*", "1. ", "2. ", "- ", "# ", "|", "](", "://", "😀"]
replies = st.lists(st.sampled_from([*MARKS, *" \n,.!?。[)a7田", "word"]) | st.characters(), max_size=40).map(
    "".join
)


def words_of(chunks, clean=True):
    normaliser = Normaliser(clean=clean)
    return [word for chunk in chunks for word in normaliser.feed(chunk)] + normaliser.finish()


@pytest.mark.parametrize(("raw", "plain"), CLEANED + [(text, text) for text in UNHARMED])
def test_markup_goes_and_everything_else_stays(raw, plain):
    assert "".join(words_of([raw])) == "".join(words_of(raw)) == plain


@settings(max_examples=200)
@given(replies, st.lists(st.integers(0, 120)), st.booleans())
def test_any_chunking_gives_the_same_words(reply, borders, clean):
    chunks = [reply[start:stop] for start, stop in itertools.pairwise([0, *sorted(borders), None])]
    assert words_of(chunks, clean) == words_of(reply, clean) == words_of([reply], clean)


@given(replies)
def test_with_cleaning_off_the_text_is_the_models_own(reply):
    assert "".join(words_of(reply, clean=False)) == reply.strip()


def test_a_word_is_passed_on_as_soon_as_it_is_whole():
    normaliser = Normaliser()
    assert [normaliser.feed(chunk) for chunk in ("Well", ",", " it", " is 3", ".", "5 ")] == [
        [],
        ["Well,"],
        [],
        [" it", " is"],
        [],
        [" 3.5"],
    ]
