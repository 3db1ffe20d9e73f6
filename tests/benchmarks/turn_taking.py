"""Hands-free turn-taking with the demo's models and default settings: interruptions, pauses, backchannels and latency.

    python -m tests.benchmarks.turn_taking --audio DIR [--noise DIR] [--real-time] [--only pauses]

The clock is the sound's, and it stands still while a model works. That needs no quiet machine, and it is the hardest
case for pauses, since a slow reply gives a speaker more time. One real reply is replayed, to save work. With
`--real-time`, the sound comes at its own pace and every reply is made anew, which is what latency is measured by.
Each case takes the next of three rooms. Backchannels, single words and the noises of `tests/inference/noises.py` are
synthetic. Times are from the first and last 20 ms of a recording that are within 20 dB of its loudest.
"""

import contextlib
import itertools
import threading
import time
from pathlib import Path
from unittest import mock

import numpy as np
from scipy import signal

from talkbooth.inference import (
    Capabilities,
    ConversationSetup,
    Phrase,
    Request,
    ResumeReply,
    StopReply,
    Turn,
    UserSaid,
)
from talkbooth.inference.base.sound import SPEECH_RATE, resample
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.inference.workers.worker import Worker
from tests.benchmarks import subject
from tests.inference import noises
from tests.inference.conversation.caller import TICK, Caller

# Decibels of the speech, and of the room's own noise.
ROOMS = [(-24, -200), (-42, -64), (-26, -42)]
PAUSE_S = 0.6
# Into the reply, where someone cuts in.
OVERLAP_AT_S = 1.6
BACKCHANNELS = [
    "Mm-hm.",
    "Uh-huh.",
    "Yeah.",
    "Okay.",
    "Right.",
    "I see.",
    "Hmm.",
    "Yeah, okay.",
    "Sure.",
    "Oh.",
]
SHORT_INTERRUPTIONS = ["No.", "Stop.", "Wait.", "No!", "Hold on.", "Stop!"]
ROLES = {"RecogniserEngine": "Whisper", "ChatEngine": "the chat model", "VoiceEngine": "the voice"}
PARTS = ("latency", "pauses", "interruptions", "backchannels")


class ReplayingRuntime(SystemRuntime):
    """It is its own system, which gives the same reply to everything."""

    capabilities = Capabilities(live=True)

    def system(self, name):
        if not hasattr(self, "_phrases"):
            request = Request((Turn("user", text="Tell me about the history of coffee."),))
            self._phrases = [
                x for x in super().system(name).respond(request, threading.Event()) if isinstance(x, Phrase)
            ]
        return self

    def respond(self, request, cancel):
        yield from self._phrases


class RealTime:
    def __init__(self, caller):
        self._caller, self.start = caller, time.perf_counter()

    @property
    def busy(self):
        time.sleep(0.004)
        return time.perf_counter() < self.start + self._caller.now


@contextlib.contextmanager
def engine_calls():
    """The role, the start and the end of each."""
    calls, call = [], Worker.call

    def timed(worker, method, *args, **keys):
        entry = [method.__qualname__.partition(".")[0], time.perf_counter(), np.inf]
        calls.extend([entry] if entry[0] in ROLES else [])
        try:
            return call(worker, method, *args, **keys)
        finally:
            entry[2] = time.perf_counter()

    with mock.patch.object(Worker, "call", timed):
        yield calls


def voiced(samples):
    """The first and the last sample of the loud part."""
    power = (samples[: len(samples) // TICK * TICK].reshape(-1, TICK) ** 2).mean(axis=1)
    loud = np.flatnonzero(power > power.max() / 100)
    return loud[0] * TICK, (loud[-1] + 1) * TICK


def hum(random):
    """Two nasal syllables with a breath between them, the second higher."""
    syllables = []
    for pitch in random.uniform(95, 220) * np.array([1, 1.25]):
        hertz = pitch * np.linspace(
            1, random.uniform(0.9, 1.15), round(random.uniform(0.18, 0.3) * SPEECH_RATE)
        )
        pulses = np.diff(
            np.floor(np.cumsum(hertz * random.normal(1, 0.02, len(hertz))) / SPEECH_RATE), prepend=0
        )
        resonances = [(260, 3, 1), (1100, 8, 0.04), (2300, 10, 0.02)]
        wave = sum(g * signal.lfilter(*signal.iirpeak(f, q, SPEECH_RATE), pulses) for f, q, g in resonances)
        wave = signal.lfilter([1], [1, -0.9], wave) * signal.windows.tukey(len(wave), 0.5)
        syllables += [wave, random.normal(0, 0.02 * wave.std(), 1100)]
    return np.concatenate(syllables)


class Trials:
    def __init__(self, runtime, real_time, seed):
        self.runtime, self.real_time, self.random = runtime, real_time, np.random.default_rng(seed)
        self.rooms = itertools.islice(itertools.cycle(ROOMS), seed, None)
        self.question = None

    @contextlib.contextmanager
    def call(self):
        """A new conversation after a second of its room, and what brings a recording to that room's level."""
        speech_db, room_db = next(self.rooms)

        def room(count):
            return signal.lfilter([0.44], [1, -0.9], self.random.normal(0, 10 ** (room_db / 20), count))

        name = self.runtime.systems_config.specs[-1].name
        with contextlib.closing(self.runtime.connect(name, ConversationSetup())) as conversation:
            caller = Caller(conversation, room=room)
            caller.waits_for = RealTime(caller) if self.real_time else conversation
            yield caller.wait(1), lambda x: x * 10 ** (speech_db / 20) / x[slice(*voiced(x))].std()

    def until_audible(self, caller):
        limit_s = caller.now + 30
        while not caller.audible:
            assert caller.wait(0.02).now < limit_s, "No reply came."

    def latency(self, clip):
        """Seconds until the reply, and in real time how they were spent."""
        with self.call() as (caller, levelled), engine_calls() as calls:
            end_s = caller.now + voiced(clip)[1] / SPEECH_RATE
            self.until_audible(caller.say(levelled(clip)))
        spent = {"in all": caller.audible[0] - end_s}
        if self.real_time:
            moments = caller.waits_for.start + np.arange(end_s, caller.audible[0], 0.001)
            working = {role: np.zeros(len(moments), bool) for role in ROLES}
            for role, start, end in calls:
                working[role] |= (start <= moments) & (moments < end)
            spent |= {f"with {ROLES[role]} at work": each.sum() / 1000 for role, each in working.items()}
            spent["with any engine at work"] = np.any([*working.values()], axis=0).sum() / 1000
        return spent

    def pause_ends_the_turn(self, clip):
        """The pause is put in at the quietest moment near a random place, on top of any pause that is there."""
        first, last = voiced(clip)
        near = round(first + self.random.uniform(0.3, 0.7) * (last - first)) - 5 * TICK
        cut = (
            near
            + TICK * (clip[near : near + 10 * TICK].reshape(-1, TICK) ** 2).sum(axis=1).argmin()
            + TICK // 2
        )
        with self.call() as (caller, levelled):
            before, after = np.split(levelled(clip), [cut])
            caller.say(
                np.concatenate([before, np.zeros(round(PAUSE_S * SPEECH_RATE)), after[: SPEECH_RATE // 2]])
            )
            return bool(caller.of(UserSaid))

    def overlap(self, clip):
        """Seconds until the reply fell silent, whether it stayed so, whether it was ended, and how long it was held."""
        with self.call() as (caller, levelled):
            self.until_audible(caller.say(levelled(self.question)))
            assert caller.wait(OVERLAP_AT_S).playing, "The reply is too short to be spoken over."
            onset_s = caller.now + voiced(clip)[0] / SPEECH_RATE
            caller.say(levelled(clip)).wait(0.3)
            while caller.playing and caller.playing.held:
                caller.wait(0.02)
            stops = caller.wait(0.02).times(StopReply)
            heard = [at for at in caller.audible if not stops or at < stops[0]]
            silent_s = max(heard) + TICK / SPEECH_RATE - onset_s
            return silent_s, not caller.of(ResumeReply), bool(stops), max(np.diff(heard))


def read_all(folder):
    paths = sorted(path for path in folder.rglob("*") if path.suffix in (".wav", ".flac")) if folder else []
    return {path.stem: resample(read_sound(path), SPEECH_RATE).samples for path in paths}


def count(label, outcomes):
    which = [name for name, happened in outcomes.items() if happened]
    print(f"{label}: {len(which)} of {len(outcomes)}", *which, flush=True)


def spread(label, seconds):
    median, high = np.percentile(list(seconds), [50, 90])
    print(f"{label}: median {median:.2f} s, 90th percentile {high:.2f} s", flush=True)


def main():
    parser = subject.parser(__doc__)
    parser.add_argument("--noise", type=Path, help="Recorded noises, beside the synthetic ones.")
    parser.add_argument("--real-time", action="store_true")
    parser.add_argument("--only", choices=PARTS, nargs="+", default=PARTS)
    parser.add_argument("--seed", type=int, default=0, help="Decides the cuts, the rooms and the noises.")
    parser.add_argument(
        "--every", type=int, default=1, help="Use only every so many recordings, from the seed's on."
    )
    options = parser.parse_args()
    with subject.demo(options) as (study, audio):
        kind = SystemRuntime if options.real_time else ReplayingRuntime
        with kind(study.systems_config, Store(), MachineLimits(options.device)) as runtime:
            measure(Trials(runtime, options.real_time, options.seed), read_all(audio), options)


def measure(trials, clips, options):
    def spoken(texts):
        voice = trials.runtime.systems_config.voice
        return {text: resample(trials.runtime.voice_item(voice, text), SPEECH_RATE).samples for text in texts}

    trials.question = min(clips.values(), key=len)
    clips = dict(list(clips.items())[options.seed % options.every :: options.every])
    if "latency" in options.only:
        label = "Response latency" if options.real_time else "Response latency if the models took no time"
        spent = [trials.latency(clip) for clip in clips.values()]
        for part in spent[0]:
            spread(f"{label}, {part}", (each[part] for each in spent))
    if "pauses" in options.only:
        long_enough = {name: clip for name, clip in clips.items() if np.ptp(voiced(clip)) > SPEECH_RATE}
        ended = {
            f"{name}/{n}": trials.pause_ends_the_turn(x) for name, x in long_enough.items() for n in (1, 2)
        }
        count(f"Pauses of {PAUSE_S} s taken for the end of a turn", ended)
    if "interruptions" in options.only:
        for label, sounds in (("recordings", clips), ("synthetic words", spoken(SHORT_INTERRUPTIONS))):
            results = {name: trials.overlap(clip) for name, clip in sounds.items()}
            spread(f"Interrupted by {label}, silent after", (each[0] for each in results.values()))
            count(
                "  Did not stop, or did not stay silent", {k: not (x[1] and x[2]) for k, x in results.items()}
            )
    if "backchannels" in options.only:
        backchannels = spoken(BACKCHANNELS) | {f"hum-{n}": hum(trials.random) for n in range(5)}
        sounds = read_all(options.noise) | {x: noises.noise(x, options.seed, 2).samples for x in noises.KINDS}
        for label, each in (("Synthetic backchannels", backchannels), ("Noises", sounds)):
            results = {name: trials.overlap(clip) for name, clip in each.items()}
            count(f"{label} that ended a reply", {name: result[2] for name, result in results.items()})
            spread(
                "  The reply was held for", (result[3] - TICK / SPEECH_RATE for result in results.values())
            )


if __name__ == "__main__":
    main()
