"""The driver of a hands-free conversation, with a scripted system on a clock that only the test moves."""

import contextlib
import errno
import time

import numpy as np
import pytest
import soundfile

from talkbooth.inference.base import conversation as live
from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, join, silence
from talkbooth.inference.base.system import Phrase
from talkbooth.study.record import events
from talkbooth.study.responses.live_conversation import LiveConversation
from talkbooth.study.responses.speech_meter import audible
from talkbooth.study.responses.tracks import TrackFile
from talkbooth.study.session.rehearsal.devices import ClipMicrophone, SilentSpeaker
from tests.study.fakes import StillClock, tone

STARTED = events.ConversationStarted(
    trial=1,
    attempt=1,
    side="a",
    system="s",
    fingerprint="",
    seed=0,
    devices={},
    audio=None,
    echo_cancelled=False,
)


class ScriptedConversation:
    """Gives each event once it has heard so many seconds."""

    def __init__(self, script):
        self.script, self.heard_s, self.over, self.closed = list(script), 0.0, [], False

    def hear(self, samples):
        self.heard_s += len(samples) / SPEECH_RATE

    def poll(self):
        due = [event for at_s, event in self.script if at_s <= self.heard_s + 1e-6]
        del self.script[: len(due)]
        for error in (each for each in due if isinstance(each, Exception)):
            raise error
        return due

    def played(self, reply, seconds, *, over):
        if over:
            self.over.append((reply, seconds))

    def close(self):
        self.closed = True


class Rig(contextlib.ExitStack):
    def __init__(self, path, script, *, speaker=SilentSpeaker, tracks=TrackFile):
        super().__init__()
        self.path, self.clock, self.facts = path, StillClock(), []
        self.system, self.microphone = ScriptedConversation(script), ClipMicrophone(self.clock, paced=True)
        self.live = LiveConversation(
            self.system,
            STARTED,
            microphone=self.microphone,
            speaker=speaker(self.clock),
            clock=self.clock,
            detector=audible,
            record=self.facts.append,
            tracks=tracks(path),
        )
        self.callback(self.live.close)

    def run(self, seconds, step_s=0.02):
        for _ in range(round(seconds / step_s)):
            self.clock.skip(step_s)
            self.live.tick()
            while self.live.busy:
                time.sleep(0.0001)

    def of(self, kind):
        return [fact for fact in self.facts if isinstance(fact, kind)]

    def sounding(self, channel):
        """The start and the end of each sound in the file."""
        samples = soundfile.read(self.path)[0][:, channel]
        loud = np.flatnonzero(abs(samples) > 0.01) / SPEECH_RATE
        runs = np.split(loud, np.flatnonzero(np.diff(loud) > 0.1) + 1)
        return np.array([(run[0], run[-1]) for run in runs if len(run)])


def says(at_s, text, seconds, reply=1):
    return at_s, live.ReplyPhrase(reply, Phrase(text, tone(seconds, 24_000)))


@pytest.fixture
def path(tmp_path):
    return tmp_path / "tracks.wav"


def test_turns_get_their_times_from_the_sound_and_not_from_the_system(path):
    padded = join([silence(0.2, 24_000), tone(1, 24_000), silence(0.25, 24_000)])
    script = [
        (2.4, live.UserSaid("Hello?", 0.3, 1.75)),
        (2.5, live.ReplyPhrase(1, Phrase("Hi there.", padded))),
    ]
    with Rig(path, [*script, (2.5, live.ReplyEnded(1))]) as rig:
        rig.microphone.say(tone(1), rig.clock() + 0.5)
        rig.run(5)
    turns = rig.of(events.TurnSpoken)
    assert [(x.speaker, x.text, x.interrupted) for x in turns] == [
        ("user", "Hello?", False),
        ("assistant", "Hi there.", False),
    ]
    truth = np.array([(0.5, 1.5), (2.7, 3.7)])
    assert np.concatenate([rig.sounding(0), rig.sounding(1)]) == pytest.approx(truth, abs=0.005)
    for facts in (turns, rig.of(events.SpeechMeasured)):
        assert np.array([(x.start_s, x.end_s) for x in facts]) == pytest.approx(truth, abs=0.015)
    assert (soundfile.info(path).duration, rig.system.over) == (5, [(1, pytest.approx(1.45))])


def test_a_stopped_reply_falls_silent_without_a_click_and_keeps_only_the_words_heard(path):
    script = [
        says(1, "one two six ten ", 2),
        says(1, "and more.", 2),
        (2.1, live.HoldReply(1)),
        (2.6, live.StopReply(1)),
    ]
    with Rig(path, [*script, says(2.7, "Too late.", 1)]) as rig:
        rig.run(4)
    ((turn,), (interruption,)) = rig.of(events.TurnSpoken), rig.of(events.ReplyInterrupted)
    assert (turn.text, turn.whole_text, turn.interrupted) == ("one two", "one two six ten and more.", True)
    assert rig.sounding(1) == pytest.approx(np.array([(1, 2.11)]), abs=0.005)
    assert (turn.end_s, interruption.at_s, interruption.decided_s) == pytest.approx((2.1, 2.1, 2.6), abs=0.02)
    assert (interruption.outcome, rig.system.over) == ("stopped", [(1, pytest.approx(1.1))])
    assert abs(np.diff(soundfile.read(path)[0][:, 1])).max() < 0.025


def test_a_held_reply_goes_on_from_the_place_that_the_system_names_and_is_one_turn(path):
    script = [
        says(1, "A whole reply.", 2),
        (1, live.ReplyEnded(1)),
        (2, live.HoldReply(1)),
        (3, live.ResumeReply(1, 0.5)),
    ]
    with Rig(path, script) as rig:
        rig.run(6)
    (turn,) = rig.of(events.TurnSpoken)
    assert rig.sounding(1) == pytest.approx(np.array([(1, 2.01), (3, 4.5)]), abs=0.01)
    assert (turn.text, turn.interrupted, turn.end_s) == (
        "A whole reply.",
        False,
        pytest.approx(4.5, abs=0.02),
    )
    assert [each.outcome for each in rig.of(events.ReplyInterrupted)] == ["resumed"]


def test_a_reply_that_comes_slower_than_it_plays_is_over_only_when_all_was_heard(path):
    with Rig(path, [says(1, "First, ", 0.5), says(3, "second.", 0.5), (3, live.ReplyEnded(1))]) as rig:
        rig.run(2.5)
        assert (rig.live.replying, rig.live.assistant_speaking) == (True, False)
        assert [turn.text for turn in rig.live.turns] == ["First,"]
        rig.run(2)
    assert rig.sounding(1) == pytest.approx(np.array([(1, 1.5), (3, 3.5)]), abs=0.005)
    assert rig.system.over == [(1, 1.0)]


def test_a_reply_of_which_nothing_was_heard_is_no_turn_and_a_turn_that_goes_on_is_one(path):
    script = [(1, live.UserSaid("I want", 0.2, 0.7)), says(1.2, "What?", 1), (1.2, live.StopReply(1))]
    with Rig(path, [*script, (2, live.UserSaid("I want tea.", 0.2, 1.6))]) as rig:
        rig.run(3)
    assert [(type(fact), fact.text) for fact in rig.facts] == [(events.TurnSpoken, "I want tea.")]
    assert not len(rig.sounding(1))


def test_a_reply_without_sound_is_a_turn_at_once(path):
    with Rig(path, [(1, live.ReplyPhrase(1, Phrase("Written."))), (1.5, live.ReplyEnded(1))]) as rig:
        rig.run(2)
    assert [(turn.text, turn.start_s) for turn in rig.facts] == [("Written.", pytest.approx(1))]
    assert rig.system.over == [(1, 0)]


def test_the_file_opens_while_it_is_written_and_lacks_less_than_a_second(path):
    with Rig(path, []) as rig:
        rig.run(3)
        assert soundfile.info(path).duration > 2.5


def test_an_exchange_is_recorded_soon_after_it_and_the_light_follows_the_sound(path):
    script = [(2, live.UserSaid("Tea?", 0.5, 1.5)), says(2, "Yes.", 1), (2, live.ReplyEnded(1))]
    with Rig(path, script) as rig:
        rig.microphone.say(tone(1), rig.clock() + 0.5)
        rig.run(0.7)
        assert rig.live.user_speaking
        rig.run(1.2)
        assert not rig.live.user_speaking
        rig.run(2)
        assert [turn.text for turn in rig.of(events.TurnSpoken)] == ["Tea?", "Yes."]


def test_a_broken_system_raises_and_what_was_heard_until_then_is_kept(path):
    script = [says(1, "one two six ten", 2), (2.1, ResponseError("It hung up."))]
    with Rig(path, script) as rig, pytest.raises(ResponseError, match="hung up"):
        rig.run(3)
    assert [turn.text for turn in rig.of(events.TurnSpoken)] == ["one two"]
    assert (rig.system.closed, soundfile.info(path).duration) == (True, pytest.approx(2.1))


def test_a_full_disk_is_raised_and_the_conversation_still_closes(path):
    class FullDisk(TrackFile):
        def write(self, user, assistant):
            raise OSError(errno.ENOSPC, "No space left")

    with Rig(path, [], tracks=FullDisk) as rig, pytest.raises(OSError, match="No space"):
        rig.run(600)
    assert rig.system.closed


@pytest.mark.parametrize("drift", [-5e-4, 5e-4])
def test_late_speakers_that_run_at_another_rate_stay_on_the_microphones_clock(path, drift):
    jitter = np.random.default_rng(0)

    class DriftingSpeaker(SilentSpeaker):
        """Its sound is heard 0.1 s late, and it makes too many samples in a second or too few."""

        owed = 0.0

        def follow(self):
            sound, until = super().follow()
            self.owed += drift * len(sound.samples)
            extra, self.owed = int(self.owed), self.owed - int(self.owed)
            samples = np.resize(sound.samples, len(sound.samples) + extra)
            return Sound(samples, sound.rate), until + 0.1 + jitter.uniform(-0.01, 0.01)

    starts = range(5, 600, 45)
    script = [
        x for n, at_s in enumerate(starts, 1) for x in (says(at_s, "Yes.", 2, n), (at_s, live.ReplyEnded(n)))
    ]
    with Rig(path, script, speaker=DriftingSpeaker) as rig:
        rig.run(600, step_s=0.05)
    assert rig.sounding(1)[:, 0] == pytest.approx(np.array(starts) + 0.1, abs=0.025)
