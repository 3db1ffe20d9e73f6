"""Phrasing, the word limit and levelling. test_contract.py has them behind real systems."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from talkbooth.inference import Capabilities, Cut, Phrase, ResponseError, Sound, Text
from talkbooth.inference.base.sound import SPEECH_RATE, join, resample, silence
from talkbooth.inference.speech.levelling import loudness
from talkbooth.inference.speech.normalised_system import (
    GRACE_WORDS,
    OUTPUT_RATE,
    BlindingOptions,
    NormalisedSystem,
)
from talkbooth.inference.text.phrasing import Phraser, count_words
from tests.inference.miniatures import vowels
from tests.inference.replies import ask, only, shown, written


class Scripted:
    def __init__(self, *pieces):
        self.pieces, self.given = pieces, 0
        self.capabilities = Capabilities(audio_out=bool(only(Phrase, pieces)))

    def respond(self, request, cancel):
        for piece in self.pieces:
            self.given += 1
            yield piece


def deliver(*pieces, voice=None, **blinding_options):
    return ask(NormalisedSystem(Scripted(*pieces), voice, BlindingOptions(**blinding_options)), "Hello?")


def phrases_of(text):
    return [phrase.text for phrase in only(Phrase, deliver(*map(Text, text)))]


def played(pieces):
    return join([phrase.sound for phrase in only(Phrase, pieces)])


@given(
    st.lists(st.sampled_from([" and", " in", " tea", " tea,", " tea.", " Dr.", " 3.5", "。", "東京", " —"]))
)
def test_phrases_join_back_into_the_words(words):
    phraser = Phraser()
    phrases = [phrase for word in words for phrase in phraser.feed(word)] + phraser.finish()
    assert "".join(phrases) == "".join(words) and all(phrases)


@pytest.mark.parametrize(
    "sentence",
    [
        "Ask Dr. Lee or Mrs. Wu.",
        "J. R. R. Tolkien did.",
        "The U.S. has 50.",
        "Try fruit (e.g. pears).",
        "It costs about 1,234.56 dollars.",
        "We open at 9:30 a.m. daily.",
        "Get version 3.11.2 now.",
        "Take it from example.com today.",
    ],
)
def test_no_phrase_ends_inside_an_abbreviation_or_a_number(sentence):
    assert phrases_of(f"{sentence} Yes.") == [sentence, " Yes."]


def test_the_first_phrase_is_a_clause_and_later_ones_are_sentences():
    first, last = "If you keep shrimp,", " In the end, they will thrive, and breed."
    phrases = phrases_of(
        f"{first} test the water every week. Feed them a little every other day or so.{last}"
    )
    assert (phrases[0], phrases[-1]) == (first, last)


def test_text_without_spaces_is_phrased_too():
    assert phrases_of("北京是中国的首都。你知道吗？") == ["北京是中国的首都。", "你知道吗？"]


def test_the_word_limit_ends_on_a_sentence_and_stops_the_model():
    model = Scripted(*map(Text, "One two three. Four five, six seven, by Dr. Lee. Never said. " * 50))
    pieces = ask(NormalisedSystem(model, None, BlindingOptions(max_words=5)), "Hello?")
    assert shown(pieces) == "One two three. Four five, six seven, by Dr. Lee."
    assert pieces[-1] == Cut() and model.given < 60


@pytest.mark.parametrize(
    ("language", "sentence"),
    [
        ("en", "The shop opens again on Jan. 5 at nine."),
        ("en", "The shop opens again on Sept. 15 at nine."),
        ("en", "The shop opens on 5 Oct. at nine."),
        ("en", "You can see it in Fig. 2 of the book."),
        ("en", "You can read it on pp. 4-5 of Vol. II."),
        ("en", "You should take the bus No. 12 from here."),
        ("en", "You should really take Hwy. 101 to Ft. Worth."),
        ("en", "The answer to that is no."),
        ("en", "The shop opens again in Jan."),
        ("en", "The shop opens at 9 a.m."),
        ("en", "You will need about 2 tbsp. of oil, salt, etc. for it."),
        ("en", "It was made by Apple Inc. in the U.S. Virgin Islands."),
        ("en", 'Then the man there shouted "Stop!" and left.'),
        ("en", "The number of apples is 3."),
        ("de", "Das ist in Deutschland immer am 3. Oktober ein Feiertag."),
        ("de", "Das geschah alles erst im 19. Jahrhundert in Köln."),
        ("de", "Nimm am besten den Bus Nr. 12 bzw. z. B. ein Taxi."),
        ("de", "Die Zahl der Äpfel ist 3."),
        ("fi", "Se on Suomessa aina joka vuosi 6. joulukuuta."),
        ("fr", "Le magasin ouvre le 5 janv. 2025 avec M. Dupont !"),
    ],
)
def test_only_a_true_end_of_sentence_makes_a_pause_or_meets_the_limit(language, sentence):
    def system(**blinding_options):
        model = Scripted(*map(Text, f"{sentence} Come early."))
        return NormalisedSystem(model, None, BlindingOptions(**blinding_options), language=language)

    limited = ask(system(max_words=5), "Hello?")
    assert (shown(limited), limited[-1]) == (sentence, Cut())
    *first, last = (phrase.text for phrase in only(Phrase, ask(system(), "Hello?")))
    assert last == " Come early." and not any(text.endswith((".", '!"')) for text in first[:-1])


def test_no_before_a_number_can_still_be_an_answer():
    assert phrases_of("No. 12 is not prime.") == ["No.", " 12 is not prime."]
    assert phrases_of("It is no. 5 people came.") == ["It is no.", " 5 people came."]


@pytest.mark.parametrize("length", range(19, 25))
def test_a_long_phrase_is_not_broken_between_a_number_and_what_belongs_to_it(length):
    phrases = phrases_of("la " * length + "it is 7 - 2 or $5 million la la la la")
    assert any("7 - 2" in text for text in phrases) and any("$5 million" in text for text in phrases)


def test_a_reply_that_ends_by_itself_at_the_limit_is_not_counted_as_cut():
    assert only(Cut, deliver(Text("One two three four five six. 😀\n"), max_words=5)) == []


def test_a_sentence_that_never_ends_is_stopped():
    pieces = deliver(*[Text(" la")] * 1000, max_words=10)
    assert 10 + GRACE_WORDS <= count_words(shown(pieces)) <= 50 + GRACE_WORDS and pieces[-1] == Cut()


@pytest.mark.parametrize(
    ("raw", "kept"),
    [
        ("It is hot. And it", "It is hot."),
        ("Do this:\n- Rest\n- Take a", "Do this: Rest."),
        ("It is", "It is"),
    ],
)
def test_half_a_sentence_at_a_models_own_limit_is_dropped_unless_it_is_all(raw, kept):
    pieces = deliver(Text(raw), Cut())
    assert (shown(pieces), written(pieces), pieces[-1]) == (kept, raw, Cut())


@pytest.mark.parametrize("raw", ["", " \n", "😀", "<think>Hmm.</think>", "<|im_end|>"])
def test_a_reply_with_nothing_to_show_is_an_error(raw):
    with pytest.raises(ResponseError, match="empty"):
        deliver(Text(raw))


def test_the_voice_gets_the_same_words_as_the_screen():
    said = []
    pieces = deliver(Text("1. **Boil** it 😀\n2. Pour"), voice=lambda text: said.append(text) or vowels())
    assert (said, shown(pieces)) == (["Boil it.", "Pour."], "Boil it. Pour.")


@pytest.mark.models
def test_loud_faint_and_synthesised_replies_end_within_one_lu(say):
    text = "Yes. Keep the water stable, since shrimp react badly to change."
    speech = say(text)
    recordings = [
        Sound(np.clip(8 * speech.samples, -1, 1), speech.rate),
        resample(Sound(speech.samples / 400, speech.rate), 48_000),
        resample(vowels(), 8_000),
    ]
    assert loudness(recordings[0]) - loudness(recordings[1]) > 40
    sounds = [played(deliver(Phrase(text, sound))) for sound in recordings]
    sounds.append(played(deliver(Text(text), voice=say)))
    levels = [loudness(sound) for sound in sounds]
    assert max(levels) - min(levels) < 1
    assert {sound.rate for sound in sounds} == {OUTPUT_RATE}
    assert max(np.abs(sound.samples).max() for sound in sounds) <= 1


def test_a_recording_under_the_meters_gate_is_raised_too():
    faint, plain = (played(deliver(Phrase("", Sound(vowels().samples * g, SPEECH_RATE)))) for g in (5e-4, 1))
    assert loudness(faint) == pytest.approx(loudness(plain), abs=0.1)


def test_silence_around_a_recording_does_not_show():
    pause = silence(1.5, SPEECH_RATE)
    tight, slack = (join([edge, vowels(), edge]) for edge in (silence(0.1, SPEECH_RATE), pause))
    assert played(deliver(Phrase("", slack))).seconds == pytest.approx(
        played(deliver(Phrase("", tight))).seconds, abs=0.02
    )


def test_with_the_equalisers_off_a_recording_is_left_as_it_is():
    sound = resample(join([silence(1, SPEECH_RATE), vowels()]), OUTPUT_RATE)
    pieces = deliver(Phrase("**Hi**", sound), clean_text=False, trim_silence=False, match_loudness=False)
    assert shown(pieces) == "**Hi**" and np.array_equal(played(pieces).samples, sound.samples)


def test_a_silent_recording_is_an_empty_reply():
    with pytest.raises(ResponseError, match="empty"):
        deliver(Phrase("Hello.", silence(1, SPEECH_RATE)))
