from fractions import Fraction

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from unicode_rbnf import FormatPurpose, RbnfEngine

from talkbooth.study.base.marking import marks


def rows(text):
    """Each line holds one text, then after `=>` others between semicolons."""
    lines = (line.strip().split(" => ") for line in text.strip().splitlines())
    return [(first, other) for first, others in lines for other in others.split("; ")]


def errors(heard, said, language="en"):
    return marks.transcription(heard, said, language).word_errors


PERFECT = """
mister john was ill disposed => Mr. John was ill-disposed.
it has not come on the twenty first => It hasn’t come on the 21st!
one thousand two hundred or two point five percent => 1,200 or 2.5%
she said stop and left => She said 'stop' and left.; She said ‘stop’ and left.
he said 'turn left' twice => He said turn left twice.
say 'do more' 'really' 'very' 'llama' => Say do more really very llama.
ask oreilly about it => Ask O'Reilly about it.
omalley and dsouza met odonnell at five oclock => O'Malley and D'Souza met O'Donnell at 5 o'clock.
he has gone and i should not have => He's gone, and I shouldn't've.
i dont know johns dog => I don't know John's dog.
it costs five dollars => It costs $5.; It costs 5 dollars.; It costs $5.00.; It costs 5$.
five pounds or five euros => £5 or €5; £5 or 5 €
one dollar or a pound => $1 or £1
it is five dollars and fifty cents => It is $5.50.; It is 5 dollars and 50 cents.
five pounds fifty or ninety nine cents or one dollar and one cent => £5.50 or $0.99 or $1.01
two point five million dollars => $2.5 million; $2.5M; $2,500,000
room one hundred and five => Room 105.; Room one hundred five.
room one hundred five => Room 105.; Room one hundred and five.
room one oh five => Room 105.
a hundred and twenty thousand and six => 120,006
between one hundred and two hundred => Between 100 and 200.
it was minus five outside => It was -5 outside.; It was −5 outside.
negative five degrees celsius => -5°C
eleven per cent => 11%; 11 %; Eleven percent.
eleven percent => 11%; 11 per cent
in nineteen ninety and two thousand and five and twenty twenty four => In 1990 and 2005 and 2024.
fifteen hundred in the nineteen nineties => 1500 in the 1990s
at eight thirty or eight oh five or eight o'clock => At 8:30 or 8:05 or 8:00.
half or three quarters or two and a half => 1/2 or ¾ or 2½; 0.5 or 3/4 or 2.5
five to ten minutes on may fifth => 5-10 minutes on May 5; 5–10 minutes on May 5th
call nine one one => Call 911.; Call 9-1-1.
covid nineteen and c o two => COVID-19 and C.O. 2
c sharp and c plus plus and o negative => C# and C++ and O-.
ten squared plus two equals x => 10² + 2 = x
ten kilometres or two point five kilograms at sixty miles per hour => 10 km or 2.5kg at 60 mph
professor lee of saint louis is in the cafe => Prof. Lee of St. Louis is in the café.
"""
ONE_ERROR = """
salt and pepper => Salt, pepper.
five and six => 5, 6
between one hundred and two hundred => Between 100, 200.
room one hundred and five => Room 106.
it was minus five => It was 5.
it was five => It was -5.; It was $5.
it costs five dollars => It costs £5.; It costs 5.
in nineteen ninety => In 1991.
it is 1990 => It is 1991.
"""


@pytest.mark.parametrize(("said", "heard"), rows(PERFECT))
def test_spelling_that_cannot_be_heard_is_no_word_error(said, heard):
    assert (errors(heard, said), errors(said, heard)) == (0, 0)


@pytest.mark.parametrize(("said", "heard"), rows(ONE_ERROR))
def test_what_can_be_heard_still_counts(said, heard):
    assert errors(heard, said) == 1


@pytest.mark.parametrize(
    ("language", "said", "heard"),
    [
        ("de", "Zweiundzwanzig Äpfel", "22 äpfel."),
        ("de", "am dritten Oktober eine Stunde bei minus drei Komma fünf", "Am 3. Oktober 1 Stunde bei -3,5"),
        ("de", "elf Prozent von fünf Euro", "11 % von 5 €"),
        ("fr", "l'eau coûte vingt et un euros", "L’eau coûte 21 €."),
        ("es", "mil doscientas personas", "1.200 personas"),
        ("zh", "我有二十个", "我有20个。"),
        ("hi", "पच्चीस किताबें", "२५ किताबें।"),
        ("haw", "helu 7", "Helu 7."),
    ],
)
def test_numbers_are_spelt_in_the_studys_language(language, said, heard):
    assert errors(heard, said, language) == 0


@pytest.mark.parametrize(
    ("heard", "errors", "score"),
    [
        ("ten of cubs", 1, 2 / 3),
        ("", 3, 0),
        ("a b c d e", 5, 0),
        ("10 clubs", 1, 2 / 3),
        ("1.2.3 of clubs", 3, 0),
    ],
)
def test_word_errors_are_counted_and_a_score_is_never_negative(heard, errors, score):
    mark = marks.transcription(heard, "ten of clubs", "en")
    assert (mark.word_errors, mark.words, mark.score) == (errors, 3, pytest.approx(score))


def test_a_references_length_is_the_same_for_every_system():
    assert {marks.transcription(x, "in 1990", "en").words for x in ("in nineteen ninety", "1990", "")} == {6}


@pytest.mark.parametrize(
    ("reply", "label"),
    [
        ("Iced coffee.", "iced coffee"),
        ("They want an **iced coffee**!", "iced coffee"),
        ("It is coffee", "coffee"),
        ("Either coffee or tea", None),
        ("A steak", None),
        ("-1", "-1"),
        ("1.", "1"),
        ("c++", "C++"),
        ("It is written in C++.", "C++"),
        ("It is C#.", None),
        ("I would say −1.", "-1"),
        ("It is 1.5 or so.", None),
        ("That is a hard one.", None),
        ("Checkin", "check_in"),
        ("They want to check in.", "check_in"),
    ],
)
def test_a_reply_gives_the_one_label_that_it_names(reply, label):
    labels = ["coffee", "iced coffee", "tea", "-1", "1", "C", "C++", "check_in"]
    assert marks.classification(reply, "coffee", labels, "en") == marks.Mark(label == "coffee", label)


LETTERS = """
A => A.; a; (a); The answer is A.; the answer is a; A is right.; A, a dog.; A) a dog; Option A fits a dog.; **A**
A => A because it barks.; I think A would be best.; Answer: A; It is A I think.; A - a dog
B => B, because it is a mammal.; A good guess is B.; b; I'd say B, e.g. for a whale.; It's B. A whale is one.
B => THAT IS A MAMMAL, SO B; Answer: A whale, so B.; b because it swims; B at 5 a.m.; A "good" guess is B.
B => B) A mammal; B (A whale); B - A whale; A so-called whale is B.
D => (D); d.; I choose D, not an e-mail.
I => I.; The answer is I.; I is right.
None => That is a hard one.; A dog is barking.; A or B.; A and B are right.; Either (a) or (c).; I do not know.
None => A, B; It could be A. It could be B.; A 5 is shown.; On D-Day.
"""


@pytest.mark.parametrize(("label", "reply"), rows(LETTERS))
@pytest.mark.parametrize("case", [str.upper, str.lower])
def test_a_letter_names_an_option_unless_it_is_a_word(label, reply, case):
    found = marks.label_in(reply, list(case("ABCDEFGHIJ")), "en")
    assert found == (None if label == "None" else case(label))


@pytest.mark.parametrize(
    ("language", "reply", "label"),
    [("de", "A ist richtig.", "A"), ("pt", "A resposta é B.", "B"), ("es", "A es la correcta.", "A")],
)
def test_which_letters_are_words_depends_on_the_language(language, reply, label):
    assert marks.label_in(reply, list("ABCDE"), language) == label


RIGHT = """
5 => Five.; It is 5.; 5.0; +5; It is - 5.; 5kg; 4, 5 or 6; Ten minus five.; 4,5,6; It is—5.; Five people.
-5 => −5; minus five; It is (-5).; x=-5; –5; Negative 5.; -$5
3.14 => (3.14); Three point one four.; It is 3.140.
29 => $29.00; Twenty-nine dollars.
$29 => 29; 29 dollars; It is $29.
5 dollars => $5
$5.50 => Five dollars and fifty cents.; 5.5 dollars
1000 => 1,000; A thousand.; 1 000; 1k; 10^3; 10³; 1e3
1200 => Twelve hundred.; One thousand, two hundred.; 1.2 thousand
2,500,000 => 2.5 million; Two and a half million.; $2.5M
105 => One hundred and five.; A hundred five.
1/2 => 0.5; .5; ½; One half.; Half.; 2/4
2/3 => Two thirds.
4 => Four quarters.; Four ten-dollar bills.
1990 => Nineteen ninety.; In 1990.
8:30 => At eight thirty.; 08:30
8 o'clock => At 8:00.
11% => Eleven per cent.; 11 percent
100°C => 100 degrees Celsius; 100 C
July 4 => July 4th.; On July fourth.
1 => One.; There is one moon.; Only one.; It is number one.
19 => COVID-19
COVID-19 => covid 19; Covid nineteen.
F-16 => An F16.
the Nile => Nile; It is the Nile.
Lord of the Rings => Lord of Rings
stop => The sign says 'stop'.; ‘Stop’
vitamin A => Vitamin A.; It is vitamin a, I think.; vitamin a helps; Vitamin A is right.
a dog => Dog.; The dog.
C# => It is C#.; c#; C sharp; C♯
C++ => It is C++.; C plus plus; C++17
C => It is C.; C, not Java.
O+ => Type O+.; O positive
O- => O−; Type O negative.
A minor => It is in A minor.
Newton => Newton's law.
O'Reilly => OReilly; It is O’Reilly's.
J. K. Rowling => J.K. Rowling
DC => Washington, D.C.
H2O => H₂O
São Paulo => Sao Paulo
Zurich => Zürich
3 km => Three kilometres.; 3km
1/2 => \\(\\frac{1}{2}\\); \\boxed{0.5}
x > 5 => x>5; x greater than 5
<5 => Fewer than five.; It is < 5.
2 + 3 => Two plus three.; 2+3
18+ => 18
2 × 4 => 2x4; 2 * 4; Two by four.
One Direction => The band One Direction.; It is the One Direction song.
"""
WRONG = """
5 => It is 25.; It is twenty-five.; It is -5.; minus five; Five hundred.; 0.5; 5.5; Point five.; 5th; 5 million; 5k
5 => Five and a half.; 5 1/2; 5:30; Five thirty.; $5.50; Five dollars and fifty cents.; 10^5; Five eighths.; 2.5.1
-5 => It is 5.; 3-5; COVID-5; Ten minus five.; -50; -5.5
3 => About 300.; It is 3.14.; Three point one four.; 3/4; Three quarters.
100 => It is 100,000.; 100 000; One hundred and five.; One hundred thousand.; Two hundred.; 1,100
2 => It is 1/2.; ½; H2O; 10²; One over two.
20 => Twenty-first.; Twenty twenty-four.
25 => 20, 5; Twenty, five.; 20 5; 2.5
90 => Nineteen ninety.
102 => 10²
1 => No one knows.; That is a hard one.; One of them.; One half.; One third.
$5 => €5; Five pounds.
5 pounds => 5 kg
vitamin A => Vitamin C.; A vitamin.; Vitamin.
A => A dog is barking.; It is a dog.
A minor => C minor.
hepatitis A virus => Hepatitis B virus.; Hepatitis virus.
C# => It is C++.; It is C.
C => It is C++.; It is C#.; C sharp.
O+ => Type O-.; Type O.; O negative.
A+ => A-; A.; AB+
B => B♭; B flat.; B12
2 => \\frac{1}{2}; $\\sqrt{2}$; √2; 2π; ±2
1 => $1\\,000$
x > 5 => x < 5; x = 5
<5 => >5; It is 5.; More than five.
x+1 => x-1
x-1 => x+1
2+3 => 2*3; 2 × 3
CO => CO2
3 km => 3 kg; Three meters.
"""


@pytest.mark.parametrize(
    ("right", "reply", "score"), [*((*x, 1) for x in rows(RIGHT)), *((*x, 0) for x in rows(WRONG))]
)
def test_an_answer_matches_only_what_means_the_same(right, reply, score):
    assert marks.answer(reply, right, "en").score == score


@pytest.mark.parametrize(
    ("language", "right", "good", "bad"),
    [
        ("de", "1500", "Es sind 1.500.", "Es sind 1,500."),
        ("de", "3", "Drei.", "Drei Komma eins vier."),
        ("de", "1", "Eins.", "Ein Hund."),
        ("de", "100", "Hundert.", "Hundert Millionen."),
        ("fr", "5", "Au moins cinq, ou entre cinq et dix.", "Vingt-cinq, ou moins cinq."),
        ("fr", "eau", "C'est de l'eau.", "C'est beau."),
        ("es", "5", "Son cinco.", "Treinta y cinco."),
        ("ru", "5", "Около пяти.", "Двадцать пять."),
        ("zh", "5", "是五个。", "是二十五个，或-5个。"),
        ("zh", "30000", "3万人", "3万5千人"),
        ("zh", "四川", "是四川。", "是四个。"),
        ("haw", "5", "He 5.", "He 25, 5.5."),
    ],
)
def test_answers_in_other_languages_are_matched_whole_too(language, right, good, bad):
    assert [marks.answer(reply, right, language).score for reply in (good, bad)] == [1, 0]


@pytest.mark.parametrize(
    ("reply", "right", "match", "f1"),
    [
        ("A spider has eight legs.", "8", 1, 0.4),
        ("Eighteen", "8", 0, 0),
        ("The Hague", "Amsterdam | Hague", 1, 1),
        ("New Delhi", "New York", 0, 0.5),
        ("A", "a", 1, 1),
        ("Twenty-five", "5", 0, 0),
    ],
)
def test_an_answer_matches_by_whole_words(reply, right, match, f1):
    assert marks.answer(reply, right, "en") == marks.Mark(match, f1=pytest.approx(f1))


ENGINES = {x: RbnfEngine.for_language(x) for x in ("en", "de", "fr", "es", "pt", "it", "ru", "zh", "ja")}
# Made of few pieces, so that one number is often a part of the other.
WHOLES = (
    st.lists(st.sampled_from(["0", "00", "1", "2", "5", "14"]), min_size=1, max_size=4).map("".join).map(int)
)
SIGNS = st.sampled_from([1, 1, -1])


@st.composite
def numbers(draw):
    """A value, and one of the ways to write it in English."""
    whole, sign = draw(WHOLES), draw(SIGNS)

    def spelt(number, purpose=None):
        return ENGINES["en"].format_number(number, purpose).text

    figures = draw(st.sampled_from(["5", "05", "14", "25", "001"]))
    above, below = draw(st.sampled_from([(1, 2), (1, 4), (3, 4), (2, 5), (1, 20), (5, 14)]))
    part = {2: "half", 4: "quarter"}.get(below) or spelt(below, FormatPurpose.ORDINAL)
    fraction = f"{spelt(above)} {part}{'s' if above > 1 else ''}"
    with_and = spelt(whole).replace("hundred ", "hundred and ").replace("and thousand", "thousand")
    forms = {
        Fraction(whole): [
            f"{whole}",
            f"{whole:,}",
            f"{whole}.00",
            spelt(whole),
            with_and.replace("and million", "million"),
        ],
        Fraction(f"{whole}.{figures}"): [
            f"{whole:,}.{figures}",
            f"{spelt(whole)} point {' '.join(spelt(int(x)) for x in figures)}",
        ],
        Fraction(above, below): [f"{above}/{below}", fraction],
    }
    value = draw(st.sampled_from(sorted(forms)))
    text = draw(st.sampled_from(forms[value]))
    minus = draw(st.sampled_from(["-", "−", "minus "] if text[0].isdigit() else ["minus "]))
    return (-value, minus + text) if sign < 0 and value else (value, text), forms[value], value


@settings(derandomize=True, max_examples=600, deadline=None)
@given(numbers(), numbers(), st.sampled_from(["{}", "It is {}.", "About ({}) in all.", "I say '{}'!"]))
def test_two_different_numbers_never_match_and_the_same_number_does(one, other, sentence):
    ((value, text), forms, size), ((other_value, other_text), *_) = one, other
    assert marks.answer(sentence.format(other_text), text, "en").score == (value == other_value)
    assert value == other_value or errors(other_text, text) > 0
    for form in forms:
        assert marks.answer(sentence.format(form), text, "en").score == (value == size)
        assert (errors(form, text) == 0) == (value == size)


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.sampled_from(sorted(ENGINES)), WHOLES, WHOLES, SIGNS)
def test_numbers_in_the_words_of_other_languages_match_only_themselves(language, one, other, sign):
    assume(one != sign * other)
    said = ENGINES[language].format_number(sign * other).text
    assert [marks.answer(f"Hm, {said}.", str(x), language).score for x in (sign * other, one)] == [1, 0]


@settings(derandomize=True, max_examples=300, deadline=None)
@given(
    st.lists(
        st.sampled_from([*"0159.,/:^-−+$%'#½²e aA", "one ", "and ", "third", "point ", "'s", "th", "万"])
    ),
    st.sampled_from(["en", "de", "zh", "haw"]),
)
@example(["9" * 9000, "^99 1/0 0^-1"], "en")
def test_any_text_can_be_marked_and_matches_itself(pieces, language):
    text = "x " + "".join(pieces)
    assert (marks.answer(text, text, language).score, errors(text, text, language)) == (1, 0)
