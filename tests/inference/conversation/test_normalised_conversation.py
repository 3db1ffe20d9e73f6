import numpy as np
import pytest

from talkbooth.inference import Phrase, ReplyEnded, ReplyPhrase, Sound, StopReply
from talkbooth.inference.base.sound import join
from talkbooth.inference.conversation.normalised_conversation import NormalisedConversation
from talkbooth.inference.speech.levelling import LOUDNESS_LUFS, loudness
from talkbooth.inference.speech.normalised_system import BlindingOptions
from tests.inference.conversation.tones import tone


class Scripted:
    def __init__(self, events):
        self.poll = lambda: events


def delivered(events, **options):
    found = NormalisedConversation(Scripted(events), BlindingOptions(**options), "en").poll()
    return [event for event in found if isinstance(event, ReplyPhrase)]


def part(reply, text="", level=0.5):
    return ReplyPhrase(reply, Phrase(text, Sound(tone(500, 0.1, level), 16000), unfinished=True))


@pytest.mark.parametrize("level", [0.02, 0.8])
def test_its_own_sound_is_levelled_and_keeps_its_timing(level):
    sounds = [event.phrase.sound for event in delivered([part(1, level=level)] * 20)]
    assert [sound.seconds for sound in sounds] == [0.1] * 20
    assert loudness(join(sounds[8:])) == pytest.approx(LOUDNESS_LUFS, abs=0.5)


def test_levelling_can_be_switched_off():
    assert np.array_equal(
        delivered([part(1)] * 20, match_loudness=False)[-1].phrase.sound.samples, tone(500, 0.1)
    )


def test_its_text_is_cleaned_and_nothing_of_a_stopped_reply_reaches_the_next():
    events = [part(1, "It is **so"), StopReply(1), part(2, "Tea is **go"), part(2, "od**."), ReplyEnded(2)]
    assert "".join(x.phrase.text for x in delivered(events) if x.reply == 2).strip() == "Tea is good."
