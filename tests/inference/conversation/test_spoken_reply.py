import numpy as np
import pytest

from talkbooth.inference import Phrase, Sound
from talkbooth.inference.conversation.spoken_reply import SpokenReply
from tests.inference.conversation.tones import tone


def sound(*seconds):
    """Speech and silence in turn."""
    return Sound(
        np.concatenate([tone(200, each, 0 if n % 2 else 0.5) for n, each in enumerate(seconds)]), 16000
    )


def reply_of(*phrases):
    reply = SpokenReply()
    for phrase in phrases:
        reply.add(phrase)
    return reply


@pytest.mark.parametrize(
    ("seconds", "heard"),
    [
        (0.1, ""),
        (0.5, "One"),
        (2.9, "One two"),
        (3.5, "One two six"),
        (4.9, "One two six ten."),
        (6, "One two six ten. Bye."),
    ],
)
def test_words_are_placed_in_the_speech_and_not_in_its_pauses(seconds, heard):
    reply = reply_of(Phrase("One two six ten.", sound(1, 2, 1, 1)), Phrase(" Bye.", sound(1)))
    assert reply.heard(seconds) == heard


def test_a_script_without_spaces_is_cut_between_characters():
    assert reply_of(Phrase("今天天气很好。", sound(3))).heard(1.5) == "今天天"


def test_words_that_come_ahead_of_their_sound_are_placed_in_all_of_it():
    parts = [Phrase("One two six ten", sound(0.5), unfinished=True), Phrase("", sound(3.5))]
    assert reply_of(*parts).heard(2) == "One two"


@pytest.mark.parametrize(("held_s", "from_s"), [(0.7, 0), (1.2, 1), (2.2, 1.5), (3.6, 3)])
def test_a_reply_goes_on_from_its_last_pause(held_s, from_s):
    reply = reply_of(Phrase("Well, it is.", sound(1, 0.5, 1, 0.5)), Phrase(" Truly.", sound(1)))
    assert reply.natural_start(held_s) == pytest.approx(from_s, abs=0.03)


def test_far_from_any_pause_it_goes_back_only_to_a_dip():
    reply = reply_of(Phrase("A long breath", sound(2, 0.04, 1, 0.04, 1)))
    assert reply.natural_start(3.2) == pytest.approx(2.02, abs=0.03)
