import itertools
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbooth.inference import Retracted
from talkbooth.inference.text.normaliser import Normaliser
from talkbooth.inference.text.thoughts import without_thoughts

CLEANED = [
    ("**Bold**, *slanted*, _under_ ~~gone~~ and `code`.", "Bold, slanted, under and code."),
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
    # Marks that say something.
    ("Safe for dogs:\n✅ Carrots\n❌ Grapes", "Safe for dogs: Yes: Carrots. No: Grapes."),
    ("- ✓ Carrots\n- ✗ Grapes", "Yes: Carrots. No: Grapes."),
    ("- Carrots ✔️\n- Grapes ✘", "Carrots (yes). Grapes (no)."),
    ("✔ Carrots ✗ Grapes", "Yes: Carrots, no: Grapes."),
    ("| Food | Safe |\n|---|---|\n| Carrots | ✅ |\n| Grapes | ❌ |", "Food Safe. Carrots Yes. Grapes No."),
    ("Carrots: ✅\nGrapes: ❌\nView: 🌟🌟", "Carrots: (yes). Grapes: (no). View: 2 stars"),
    ('It is **~~not~~** "safe."[2]', 'It is "safe."'),
    ("All done! ✅ Nice 👍 🌟🌟", "All done! Nice"),
    ("I give it ★★★☆☆ overall.", "I give it 3 out of 5 stars overall."),
    ("I give it ⭐⭐⭐⭐ overall.", "I give it 4 stars overall."),
    (
        "Food: ⭐️, view: ★ ★ ☆, price: ★★★½☆.",
        "Food: 1 star, view: 2 out of 3 stars, price: 3.5 out of 5 stars.",
    ),
    ("⭐ It has 4.5⭐ online.", "It has 4.5 stars online."),
    ("3 ✖ 4 ➕ 1, and 5🍎3", "3 × 4 + 1, and 5 3"),
    ("Carrots: 👍\nGrapes: 👎", "Carrots: (yes). Grapes: (no)"),
    ("Carrots 👍\nGrapes 👎", "Carrots. Grapes (no)"),
    ("Type 🅰️ or 🅱️? Try: 🎉 fun 🤷‍♀️", "Type A or B? Try: fun"),
    (r"$0.\overline{3}$, 10<sub>2</sub> and $1\,000$", "0.333…, 10_2 and 1000"),
    ("<|im_start|>assistant\nParis.<|eot_id|><|start_header_id|>assistant<|end_header_id|>", "Paris."),
    ("<|thinking|>Hm.<|/thinking|><inner_monologue>So.</inner_monologue><Output>Paris.</Output>", "Paris."),
    ("Lists:\n<ul>\n<li>Tea</li>\n</ul> and <eos>", "Lists: Tea and"),
    # Footnotes, and what is struck out.
    ("It opened in 1850.[3] It still stands.", "It opened in 1850. It still stands."),
    ("It opened in 1850.[3](https://a.org)[4] Go[^1].", "It opened in 1850. Go."),
    ("It is ~~not~~ safe.", "It is safe."),
    ("It is <del>5</del><ins>6</ins>.", "It is 6."),
    ("It is ~~5. Or is it, " + "really " * 50 + "so~~ 6.", "It is 6."),
    ("<s>It is <s>not</s> <del>at all</del> safe.</s>", "It is safe."),
    # Signs at the head of a line.
    ("See a doctor if:\n- > 40°C\n- a rash", "See a doctor if: > 40°C. a rash."),
    ("Fever:\n> 40°C", "Fever: > 40°C"),
    ("The sum:\n10\n- 3\n= 7", "The sum: 10 - 3 = 7"),
    ("- -5\n- 50%\n- 20%", "-5. 50%. 20%."),
    ("x = 5\ny = 3", "x = 5. y = 3"),
    ("| a | b |\n|-|-|\n| 3 | -4 |", "a b. 3, -4."),
    ("**1. Boil** it\n**2.** Pour\n3️⃣ Wait", "Boil it. Pour. Wait."),
    ("**Price:** $5.50\n**Total:** $11", "Price: $5.50. Total: $11"),
    # Emphasis, code and formulas.
    ("**2*3** = **6**, ***so*** **bold *it*** is **S**et.", "2*3 = 6, so bold it is Set."),
    ("*One. Two.* Then *this is it*.", "One. Two. Then this is it."),
    ("Run `a *b* [c](d.e)` &amp; 10<sup>2</sup> \\* 3.", "Run a *b* [c](d.e) & 10^2 * 3."),
    ("```\nx = 1 # *no*\n- 3\n```", "x = 1 # *no* - 3"),
    (r"\(x^2\) is \frac{1}{2}.", "x^2 is 1/2."),
    ("So:\n\\[\n\\boxed{\\frac{a + b}{2} \\times 50\\%}\n\\]", "So: (a + b)/2 × 50%"),
    (
        r"$2\frac{1}{2}$, $x^{n+1}$, $\sqrt{x - 1}$ and $-5$ cost $5.",
        "2 1/2, x^(n+1), √(x - 1) and -5 cost $5.",
    ),
]
UNHARMED = [
    "So 2*-3 is -6.",
    "Use <b> for bold, and the <div> element or <br>.",
    "🟢 Carrots, 🔴 grapes, 📉 3%. Heat: 🌶🌶🌶",
    "I ❤ Paris. It will be ☀ today and 🌧 later.",
    "Work out (2+3)*4 first, then (1+2)*3, 2*3 and 4*5, or a*b*c.",
    "Dial *67 before the number, or *82.",
    "Read a[i+1] next, then [[1],[2]] and f[1](2).",
    "It opened in 1850[3].",
    "1. It has one moon.",
    "|x| = 5, and P(A | B) is ~5 ~~ 6.",
    "Use *args and **kwargs in __init__, or _x.",
    "A* search, a 5* hotel, *.txt and *.md, the A♠.",
    r"It is in C:\Users\tim\times, and costs $5 or $10.",
    ">",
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
MARKS += [
    "~~",
    "`",
    "```",
    "$",
    "\\(",
    "\\)",
    "\\frac{",
    "}",
    "> ",
    "_",
    "✅",
    "★",
    "☆",
    "|-|",
    "[3]",
    "<s>",
    "www.",
]
MARKS += ["<|channel|>", "analysis", "final", "<|message|>", "assistant", "[THINK]", "<", "\n\n", "Word"]
replies = st.lists(st.sampled_from([*MARKS, *" \n,.!?。[)a7田", "word"]) | st.characters(), max_size=40).map(
    "".join
)


def words_of(chunks, clean=True, language="en"):
    normaliser, words = Normaliser(clean=clean, language=language), []
    for word in [word for chunk in chunks for word in normaliser.feed(chunk)] + normaliser.finish():
        words = [] if word == Retracted() else [*words, word]
    return words


def cut(reply, borders):
    return [reply[start:stop] for start, stop in itertools.pairwise([0, *sorted(borders), None])]


@pytest.mark.parametrize(("raw", "plain"), CLEANED + [(text, text) for text in UNHARMED])
def test_markup_goes_and_everything_else_stays(raw, plain):
    assert "".join(words_of([raw])) == "".join(words_of(raw)) == plain


@pytest.mark.parametrize(
    ("language", "raw", "plain"),
    [
        ("de", "1. Mai ist ein Feiertag.", "1. Mai ist ein Feiertag."),
        ("de", "1. FC Köln hat gewonnen.", "1. FC Köln hat gewonnen."),
        ("de", "Feiertage:\n1. Mai\n3. Oktober", "Feiertage: 1. Mai. 3. Oktober"),
        ("de", "1. Wasser kochen\n2. Tee dazu", "Wasser kochen. Tee dazu."),
        ("de", "Für Lehrer*innen und Schüler*innen", "Für Lehrer*innen und Schüler*innen"),
        ("de", "✅ Karotten\n❌ Trauben: ★★☆", "Ja: Karotten. Nein: Trauben: 2 von 3 Sternen."),
        ("cs", "1. května je svátek.", "1. května je svátek."),
        ("en", "1. January\n2. February", "January. February."),
        ("sw", "✅ Karoti\n❌ Zabibu: ★★☆", "✓: Karoti. ✗: Zabibu: 2/3 ★"),
    ],
)
def test_ordinals_and_the_words_for_marks_follow_the_language(language, raw, plain):
    assert "".join(words_of(raw, language=language)) == plain


numbers = st.builds(
    str.format,
    st.sampled_from(["{}", "-{}", "${:,}", "{}.5", "-{}.25", "{}%", "€{}.50"]),
    st.integers(0, 2000),
)
operators = st.sampled_from(["+", "-", "*", "**", "/", "^", "<", ">", "=", "×", "≤", "–"])


@st.composite
def sums(draw):
    text = draw(st.sampled_from(["{}", "a[i+{}]"])).format(draw(numbers))
    for _ in range(draw(st.integers(0, 3))):
        text = draw(st.sampled_from(["{}", "({})"])).format(text)
        operator = draw(st.sampled_from(["{}", " {} "])).format(draw(operators))
        # In bold, 2**x cannot be told from **2**x.
        text += operator + draw(numbers if operator == "**" else numbers | st.just("x"))
    return text


@st.composite
def decorated(draw):
    """A reply, and the same without decoration."""
    heads = st.sampled_from(["", "- ", "* ", "## ", "> So ", "- > So ", "• ", "😀 "])
    wraps = st.sampled_from(
        ["{}", "{}", "**{}**", "*Then {} is*", "`{}`", "<b>{}</b>", "[see {}](https://a.org)", "{} 🎉"]
    )
    reply = plain = ""
    for head, terms in draw(st.lists(st.tuples(heads, st.lists(sums(), min_size=1, max_size=3)), max_size=4)):
        reply += (
            head
            + " and ".join(draw(wraps).format(term) for term in terms)
            + draw(st.sampled_from([".\n", "\n\n"]))
        )
        plain += " and ".join(terms) + "\n"
    return reply, plain


def arithmetic(text):
    return re.findall(r"\d+(?:[.,]\d+)*|[-+*/^<>=×≤–$€%()\[\]]", text)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(decorated(), st.lists(st.integers(0, 200)))
def test_every_number_sign_and_operator_stays_however_the_stream_is_cut(texts, borders):
    reply, plain = texts
    words = words_of(cut(reply, borders))
    assert arithmetic("".join(words)) == arithmetic(plain)
    assert words == words_of([reply])


@settings(max_examples=300, derandomize=True, deadline=None)
@given(replies, st.lists(st.integers(0, 120)), st.booleans())
def test_any_chunking_gives_the_same_words(reply, borders, clean):
    assert words_of(cut(reply, borders), clean) == words_of(reply, clean) == words_of([reply], clean)


@settings(derandomize=True)
@given(replies)
def test_with_cleaning_off_the_text_is_the_models_own_answer(reply):
    assert "".join(words_of(reply, clean=False)) == without_thoughts(reply)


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


@pytest.mark.parametrize(
    "start", ["**Paris is a city", "It costs $5.50 for a", "Dial *67 first. Then you", "- Go to a"]
)
def test_a_mark_that_may_never_be_closed_holds_no_words_back_for_long(start):
    assert "".join(Normaliser().feed(f"{start} ")).endswith(start[-5:])
