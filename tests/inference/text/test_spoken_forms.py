"""What a voice is given. A written form must have the sounds of the same thing written out."""

import json
import re
import subprocess
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from piper.phonemize_espeak import EspeakPhonemizer

from talkbooth.inference.text.spoken import spoken_form
from talkbooth.inference.text.words import words_for_signs

ENGLISH = r"""
x = -5 | x equals minus five
(-5) | minus five
It is –5 or −5 or -5. | It is minus five or minus five or minus five.
7 - 2 | seven minus two
5--2 and -½ | five minus minus two and minus one half
x ∈ y and 5‰ | x element of y and five per mille
What is 7-2? | What is seven minus two?
5-3=2 | five minus three equals two
3 - 5 is -2 | three minus five is minus two
y = 2x - 3 | y equals two x minus three
2*-3 | two times minus three
3 * 4 and 3 x 4 and 6 / 2 | three times four and three times four and six divided by two
(2+3)*4 | two plus three times four
< 5 grams | less than five grams
> 5 grams | more than five grams
x < 5 and y >= 2 | x is less than five and y is more than or equal to two
~5 and √2 ≈ 1.4 | about five and the square root of two is approximately one point four
5–10 minutes | five to ten minutes
5-10 minutes | five to ten minutes
5 - 10 minutes | five to ten minutes
3 × 10-12 reps | three times ten to twelve reps
5-10% | five to ten percent
20-25°C | twenty to twenty five degrees Celsius
1.5-2 km | one point five to two kilometers
They won 3-2. | They won three to two.
a 50-50 split | a fifty fifty split
a 3:1 ratio | a three to one ratio
2^3 | two to the power of three
10² | ten squared
2**8 | two to the power of eight
10⁻³ | ten to the power of minus three
1.5e-3 | one point five times ten to the power of minus three
It is in Paris.¹ | It is in Paris.
$5.50 | five dollars and fifty cents
$1 or $0.99 or $29.00 | one dollar or ninety nine cents or twenty nine dollars
£1.01 or 3€ or 50¢ | one pound and one penny or three euros or fifty cents
-$5 | minus five dollars
$5-10 or $5–$10 | five to ten dollars or five to ten dollars
$2.5 million or $3k | two point five million dollars or three thousand dollars
$1,200 | one thousand two hundred dollars
a $5 bill | a five dollar bill
$5/month | five dollars per month
1/2 cup | one half cup
1 1/2 cups or 2½ cups | one and a half cups or two and a half cups
¾ or 2/3 of them | three quarters or two thirds of them
I rate it 4/5. | I rate it four out of five.
90/60 | ninety over sixty
open 24/7 | open twenty four seven
8:00 | eight o'clock
8:05 pm | eight oh five PM
9am-5pm | nine AM to five PM
8:00 a.m. daily | eight AM daily
14:30 | fourteen thirty
Jan. 5, 2024 | January fifth twenty twenty four
2024-01-05 | January fifth twenty twenty four
3/14/2021 | March fourteenth twenty twenty one
5 January 1990 | the fifth of January nineteen ninety
It opened in 1850. | It opened in eighteen fifty.
1914–1918 | nineteen fourteen to nineteen eighteen
the 1990s | the nineteen nineties
1850 people | 1,850 people
Mon-Fri or Jan–Mar | Monday to Friday or January to March
$1.5-2 million | one point five to two million dollars
10 km - 2 km | ten kilometers minus two kilometers
p < .05 | p is less than zero point zero five
5 km or 1 kg or 60 mph | five kilometers or one kilogram or sixty miles per hour
a 5 km run | a five kilometer run
-5°C or 70 °F | minus five degrees Celsius or seventy degrees Fahrenheit
20 m² | twenty square meters
9.8 m/s² | nine point eight meters per second squared
2 tbsp. of oil | two tablespoons of oil
5'11" | five foot eleven
Call 555-123-4567. | Call five five five one two three four five six seven.
Call 911 or dial *67. | Call nine one one or dial star six seven.
version 3.11.2 | version three point eleven point two
the bus No. 12 in Fig. 2 | the bus number twelve in figure two
Ask Dr. Lee | Ask doctor Lee
Henry VIII and World War II | Henry the eighth and World War two
\(x^2\) is \frac{1}{2} | x squared is one half
$\frac{x+1}{2}$ | x plus one over two
\[ \sqrt{16} = 4 \] | the square root of sixteen equals four
$5 \times 10^{-3}$ | five times ten to the power of minus three
$90^\circ$ or \boxed{50\%} | ninety degrees or fifty percent
"""
GERMAN = r"""
(-5) und 7 - 2 | minus fünf und sieben minus zwei
< 5 und 5–10 Minuten | kleiner als fünf und fünf bis zehn Minuten
2^3 und 3 * 4 | zwei hoch drei und drei mal vier
1,5-2,5 Liter | 1,5 bis 2,5 Liter
um 8:00 Uhr für $5 | um acht Uhr für fünf $
am 3. Oktober | am dritten Oktober
\(x^3\) | x hoch drei
"""
AS_WRITTEN = [
    "The answer to that is no. 5 people came, 2 in 10 of them late.",
    "No. 12 is not prime.",
    "Paris - the capital - has a well-known 5-star x-ray, GPT-4, COVID-19, an F-16 and B12.",
    "Step 1 - boil it. I sat. Did I? Malcolm X wore XL, w/o a tie.",
    "See https://example.com/1/2?x=5-10 or write to a-1@b.org.",
    r"Open C:\Users\tim\times, then Settings > General.",
    "In May 5 people came, and 2m + 3 is odd.",
]


@pytest.fixture(scope="module")
def sounds():
    espeak = EspeakPhonemizer()

    def of(text, voice="en"):
        return plain(phoneme for sentence in espeak.phonemize(voice, text) for phoneme in sentence)

    return of


def plain(phonemes):
    """Without stress, pauses, and the small changes that a sound gets from its neighbour."""
    text = re.sub("[ˈˌːʲ.,?! ]", "", "".join(phonemes))
    return text.translate(str.maketrans("ʊɐ", "əə", "ɹ"))


def rows(table):
    return [line.split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize(("written", "said"), rows(ENGLISH))
def test_a_written_form_sounds_as_it_does_written_out(sounds, written, said):
    assert sounds(spoken_form(written, "en")) == sounds(said)


@pytest.mark.parametrize(("written", "said"), rows(GERMAN))
def test_another_language_gets_its_own_words(sounds, written, said):
    assert sounds(spoken_form(written, "de"), "de") == sounds(said, "de")


@pytest.mark.parametrize("text", AS_WRITTEN)
def test_what_is_not_clearly_a_written_form_is_left_alone(text):
    assert spoken_form(text, "en") == text


@pytest.mark.parametrize("language", ["fr", "ru", "zh", "hu", "sw"])
def test_no_other_language_gets_an_english_word(language):
    text = "$5.50, -5, 7 - 2, < 5, 5–10, 2^3, 10², 1/2, 8:00, 1850, 2024-01-05, ~5, 40°, 555-123-4567."
    own = " ".join(words_for_signs(language).values()).split()
    assert set(re.findall(r"[^\W\d²]+", spoken_form(text, language))) <= set(own)


PARTS = [*"-–/:.,$€%^*()<=²½ xmk\\{}", "1", "20", "305", "1990", "0", " - ", "Jan. ", "May ", " pm", "\\frac"]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join), st.sampled_from(["en", "de", "hu"]))
def test_any_text_gives_something_that_a_voice_can_read(text, language):
    said = spoken_form(text, language)
    assert not re.search("[\ufdd0-\ufdef]", said)
    assert bool(re.search(r"\w", said)) or not re.search(r"[0-9]", text)


GIVEN_TO_PIPER = """
import json, pathlib, sys
from talkbooth.inference.engines.piper import PiperEngine
from talkbooth.inference.engines import EngineOptions

engine, given = PiperEngine(pathlib.Path(sys.argv[1]), EngineOptions()), []
to_ids = engine._voice.phonemes_to_ids
engine._voice.phonemes_to_ids = lambda phonemes: given.append(phonemes) or to_ids(phonemes)
engine.speak(sys.argv[2])
print(json.dumps(given))
"""


@pytest.mark.models
def test_the_real_voice_is_given_the_spoken_form_as_one_sentence(demo_store, sounds):
    # In a process of its own, as eSpeak keeps one data folder for a whole process.
    voice = demo_store.get("piper-ljspeech").path
    printed = subprocess.check_output([sys.executable, "-c", GIVEN_TO_PIPER, voice, "It is $5.50 on Jan. 5."])
    (sentence,) = json.loads(printed)
    assert plain(sentence) == sounds("It is five dollars and fifty cents on January fifth.")
