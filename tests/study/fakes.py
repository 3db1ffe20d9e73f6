"""A study without models: scripted systems, a study folder made from a few options, and a session's driver.

    study = write_study(tmp_path / "study", full=True)
    with Driver(study) as driver:
        driver.runtime.scripts[SYSTEMS[0]].reply = "Anything."
        driver.run_to("vote")
        driver.choose("model_a")
        driver.finish()

The real engines take the same path in the tests marked `models`.
"""

import dataclasses
import itertools
import json
import re
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from types import SimpleNamespace

import numpy as np

from talkbooth.inference.base import conversation as live
from talkbooth.inference.base.errors import ModelError, NoSpeechError, ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound, silence
from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.base.system import Capabilities, Heard, Phrase, Text
from talkbooth.inference.engines.registry import DEFAULT_ENGINES
from talkbooth.inference.speech.normalised_system import OUTPUT_RATE, NormalisedSystem
from talkbooth.inference.systems.recorded import RecordedSpec, RecordedSystem
from talkbooth.study.base.errors import SoundDeviceError
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import participants, protocol
from talkbooth.study.record import layout
from talkbooth.study.record.journal import read_events
from talkbooth.study.responses.speech_meter import audible
from talkbooth.study.session.commands import CONTINUE, Choose, Moderate, Press, Release, Type
from talkbooth.study.session.devices import SessionDevices
from talkbooth.study.session.rehearsal.devices import ClipMicrophone, SilentSpeaker, SkippingClock
from talkbooth.study.session.session import Session
from talkbooth.study.session.steps.conversing import ConversationStartStep, ConversationStep
from talkbooth.study.session.steps.headphones import HeadphoneCheck
from talkbooth.study.session.steps.listening import LiveStep

# Every system's and model's name holds the marker, so a test can look for it wherever none may show.
MARKER = "zqx"
SYSTEMS = ("Zqx-alder", "Zqx-birch", "Zqx-cedar", "Zqx-damson", "Zqx-elm", "Zqx-fir")
REPLIES = (
    "Boil the water first. Then pour it.",
    "Warm the pot, and wait three minutes.",
    "Use fresh leaves. Do not stir.",
    "Add the milk last of all.",
    "Any cup will do for that.",
    "Let it cool a little first.",
)
OUTSIDE = "Each participant signs a paper form."
TRANSCRIPT = "How do I make tea?"
WORD_S = 0.3
PATIENCE_S = 30


def tone(seconds, rate=SPEECH_RATE, hertz=220, level=0.2):
    times = np.arange(round(seconds * rate)) / rate
    return Sound((level * np.sin(2 * np.pi * hertz * times)).astype(np.float32), rate)


SPEECH = tone(0.5)
SILENCE = silence(0.5, SPEECH_RATE)


def toml(value):
    if isinstance(value, dict):
        return "{ " + ", ".join(f"{json.dumps(key)} = {toml(each)}" for key, each in value.items()) + " }"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml, value))}]"
    return json.dumps(value, ensure_ascii=False)


def system(index, **keys):
    return {"name": SYSTEMS[index], "model": f"{SYSTEMS[index].lower()}-model", **keys}


FULL_PATH = {
    "consent": {"information": "This study compares assistants."},
    "screening": [
        {"id": "age", "prompt": "How old are you?", "choices": ["Adult", "Minor"], "accept": ["Adult"]}
    ],
    "session": {
        "sound_check": True,
        "ask_recognition": True,
        "instructions": "Ask, listen and vote.",
        "debrief": "The answers came from language models.",
    },
    "blocks": [
        {"trials": 1, "practice": True, "instructions": "This one is for practice."},
        {"trials": 1},
        {"kind": "break", "seconds": 5},
        {"trials": 1, "tasks": ["Ask about tea.", "Ask about trains."], "both_bad": True},
    ],
    "closing": [{"id": "comments", "prompt": "Anything else?", "optional": True}],
}


def write_study(folder, *, full=False, systems=2, trials=2, mode="both", **tables):
    """Writes study.toml, or writes it anew, and returns the `Study`.

    It is `trials` free questions with reasons and consent on paper, or with `full` the whole of `FULL_PATH`.
    Other keywords are keys of the file: a table is merged into the one here, and None removes it.
    """
    document = {
        "format": 1,
        "title": "A test",
        "questions": {"whisper": f"{MARKER}-whisper"},
        "responses": {"mode": mode, "voice": f"{MARKER}-voice"},
        "session": {"sound_check": False, "ask_recognition": False},
        "blocks": [{"trials": trials}],
        "systems": [system(index) for index in range(systems)] if isinstance(systems, int) else systems,
        **(FULL_PATH if full else {}),
    }
    for name, value in tables.items():
        document[name] = document.get(name, {}) | value if isinstance(value, dict) else value
    if not document.get("consent"):
        document.setdefault("consent_outside", OUTSIDE)
    top, rest = [], []
    for name, value in document.items():
        if isinstance(value, dict | list):
            for table in value if isinstance(value, list) else [value]:
                rest.append(f"\n[[{name}]]" if isinstance(value, list) else f"\n[{name}]")
                rest += [f"{key} = {toml(each)}" for key, each in table.items() if each is not None]
        elif value is not None:
            top.append(f"{name} = {toml(value)}")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "study.toml").write_text("\n".join([*top, *rest, ""]), encoding="utf-8")
    return load_study(folder)


class StillClock(SkippingClock):
    """Moves only when skipped, so that a delay is exact and costs no real time."""

    def __init__(self):
        self._now = 1000.0
        self._moved = threading.Condition()
        self._alarms = {}

    def __call__(self):
        return self._now

    def skip(self, seconds):
        with self._moved:
            self._now += seconds
            self._moved.notify_all()

    def sleep(self, seconds, cancel):
        with self._moved:
            until = self._alarms[threading.get_ident()] = self._now + seconds - 1e-9
            while self._now < until and not cancel.is_set():
                self._moved.wait(0.01)
            del self._alarms[threading.get_ident()]

    @property
    def sleepers(self):
        with self._moved:
            return sum(until > self._now for until in self._alarms.values())


@dataclass
class Script:
    """What a system does. Change it at any time."""

    reply: str | Callable
    """The text, or a function from the request to it."""
    start_s: float = 0.0
    word_s: float = 0.0
    failures: int = 0
    """So many of the next requests fail, with an error that names the system."""
    fail_after: int = 0
    """The words that come before such a failure."""
    heard: str | None = None
    """Its own Whisper's transcript, if that differs."""
    requests: list = field(default_factory=list)
    refusals: int = 0
    """So many of the next hands-free conversations cannot be opened."""
    calls: list = field(default_factory=list)
    """Hands-free, each of the next replies first takes one name and its arguments from here, and calls that tool."""


class ScriptedSystem:
    def __init__(self, runtime, name, *, transcribes):
        self._runtime, self._name, self._transcribes = runtime, name, transcribes
        self.capabilities = Capabilities(live=True, audio_in=not transcribes)

    def respond(self, request, cancel):
        runtime, script = self._runtime, self._runtime.scripts[self._name]
        script.requests.append(request)
        if not runtime.is_ready([self._name]):
            raise ResponseError(f"{self._name} is not loaded.")
        if self._transcribes and (sound := request.turns[-1].sound):
            yield Heard(script.heard or runtime.hear(sound))
        fails, script.failures = script.failures > 0, max(0, script.failures - 1)
        words = re.findall(r"\s*\S+", script.reply(request) if callable(script.reply) else script.reply)
        runtime.sleep(script.start_s, cancel)
        for word in words[: script.fail_after] if fails else words:
            runtime.sleep(script.word_s, cancel)
            if cancel.is_set():
                return
            yield Text(word)
        if fails:
            raise ResponseError(f"{self._name} crashed.")


class FakeConversation:
    """Any sound is a turn, which stops the reply in hand. The next reply comes `END_S + start_s` after it."""

    END_S = 0.3

    def __init__(self, runtime, name, setup):
        self._runtime, self._script, self.name, self.setup = runtime, runtime.scripts[name], name, setup
        self._now, self._turn, self._due, self._events = 0.0, None, None, []
        self._replies, self._playing, self.closed = 0, False, False

    def hear(self, samples):
        loud = self._now + np.flatnonzero(abs(samples) > 0.02) / SPEECH_RATE
        self._now += len(samples) / SPEECH_RATE
        if len(loud) and not self._turn:
            self._events += [
                live.UserStarted(loud[0]),
                *([live.StopReply(self._replies)] if self._playing else []),
            ]
        if len(loud):
            self._turn, self._due = ((self._turn or loud)[0], loud[-1]), None
        elif self._turn and self._now >= self._turn[1] + self.END_S:
            words = self._script.heard or self._runtime.transcript
            self._events += [live.UserStopped(self._turn[1]), live.UserSaid(words, *map(float, self._turn))]
            self._turn, self._due = None, self._now + self._script.start_s

    def poll(self):
        script = self._script
        if self._due is not None and self._now >= self._due:
            self._due, self._playing, self._replies = None, True, self._replies + 1
            if script.failures:
                script.failures -= 1
                raise ResponseError(f"The connection to {self.name} dropped.")
            if script.calls:
                self.setup.toolbox.call(*script.calls.pop(0))
            phrase = Phrase(script.reply, tone(WORD_S * len(script.reply.split()), OUTPUT_RATE, hertz=700))
            self._events += [live.ReplyPhrase(self._replies, phrase), live.ReplyEnded(self._replies)]
        events, self._events = self._events, []
        return events

    def played(self, reply, seconds, *, over):
        self._playing = self._playing and not over

    def close(self):
        self.closed = True


class FakeRuntime:
    """Stands in for `SystemRuntime`. Any sound that is not silence is speech, and says `transcript`.

    Delays pass on `clock` if it is a `StillClock`, and else in real time. Clear `may_load` or
    `may_transcribe` to hold that work up. With `room`, only so many systems stay loaded at once.
    """

    def __init__(self, study, clock=None, *, room=None, on_cpu=False):
        self.systems_config, self.clock, self.room, self.on_cpu = study.systems_config, clock, room, on_cpu
        self.transcript, self.transcribes_alike = TRANSCRIPT, True
        replies = itertools.cycle(REPLIES)
        self.scripts = {spec.name: Script(next(replies)) for spec in self.systems_config.specs}
        self.models = {name: StoredName(name, kind) for kind, name in self.systems_config.wanted()}
        self.descriptions = {
            spec.name: self.systems_config.describe(spec, self.models) for spec in self.systems_config.specs
        }
        self.loaded = list(self.scripts)[:room]
        self.loads = []
        self.load_error = None
        self.transcribe_error = None
        self.may_load, self.may_transcribe = threading.Event(), threading.Event()
        self.may_load.set()
        self.may_transcribe.set()
        self.spoken, self.conversations = [], []
        self.memory_plan, self.warnings = ["All models stay loaded."], []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.may_load.set()
        self.may_transcribe.set()

    def sleep(self, seconds, cancel):
        if seconds and isinstance(self.clock, StillClock):
            self.clock.sleep(seconds, cancel)
        elif seconds:
            cancel.wait(seconds)

    @property
    def running(self):
        return {
            name: number for number, name in enumerate([self.systems_config.whisper, *self.loaded], start=1)
        }

    def verbatim(self, name):
        spec = self.systems_config.spec(name)
        system = ScriptedSystem(self, name, transcribes="whisper" in self.systems_config.roles(spec))
        system.capabilities = dataclasses.replace(system.capabilities, grammar=getattr(spec, "grammar", True))
        return system

    def system(self, name):
        spec = self.systems_config.spec(name)
        roles = self.systems_config.roles(spec)
        if spec.reads_aloud:
            own = spec.build(None)
        elif isinstance(spec, RecordedSpec):
            own = RecordedSystem(
                self.systems_config.replies[name], own_voice=self.systems_config.speaks_for_itself(spec)
            )
        else:
            own = ScriptedSystem(self, name, transcribes="whisper" in roles)
        voice = self._speak if "voice" in roles else None
        marks = "chat" in roles
        return NormalisedSystem(
            own,
            voice,
            self.systems_config.blinding_options,
            language=self.systems_config.language,
            marks_thoughts=marks,
        )

    def takes_turns(self, name):
        return False

    def connect(self, name, setup):
        if self.scripts[name].refusals:
            self.scripts[name].refusals -= 1
            raise ResponseError(f"{name} refused the connection.")
        self.conversations.append(FakeConversation(self, name, setup))
        return self.conversations[-1]

    def voice_detector(self):
        return audible

    def warm_up(self):
        for name in self.scripts:
            self.prepare([name])

    def is_ready(self, names):
        return set(names) <= set(self.loaded)

    def prepare(self, names):
        self.loads.append(tuple(names))
        assert self.may_load.wait(PATIENCE_S)
        if self.load_error:
            raise ModelError(self.load_error)
        self.loaded = list(dict.fromkeys([*names, *self.loaded]))[: self.room]

    def listen(self, histories):
        return []

    def voice_item(self, voice, text):
        return self._speak(text)

    def hear(self, sound):
        if not self.has_speech(sound):
            raise NoSpeechError("The question holds no words.")
        return self.transcript

    def transcribe(self, sound, names=()):
        # Only a reason is transcribed for no system.
        assert names or self.may_transcribe.wait(PATIENCE_S)
        if self.transcribe_error:
            raise ResponseError(self.transcribe_error)
        return self.hear(sound)

    def has_speech(self, sound):
        return bool(sound.samples.any())

    def devices(self, name):
        return dict.fromkeys(
            self.systems_config.roles(self.systems_config.spec(name)), "cpu" if self.on_cpu else "cuda"
        )

    def computes_on_cpu(self, name):
        return self.on_cpu

    def engines(self):
        return [(kind, self.device_summary()) for kind, _ in self.systems_config.wanted()]

    def device_summary(self):
        return "cpu" if self.on_cpu else "cuda"

    def device_report(self):
        return [f"On {self.device_summary()}: {', '.join(self.models)}."]

    def _speak(self, text):
        self.spoken.append(text)
        return tone(WORD_S * len(text.split()), OUTPUT_RATE)


@dataclass
class StoredName:
    """What a system's description needs of a stored model. Another name stands for other weights."""

    name: str
    kind: str
    revision: str = "0"
    sha256: str = ""

    def __post_init__(self):
        self.sha256 = self.sha256 or f"the checksum of {self.name}"
        self.engine = DEFAULT_ENGINES[self.kind]


class WatchedMicrophone(ClipMicrophone):
    """Set `fault` to unplug it."""

    def __init__(self, clock):
        super().__init__(clock, paced=True)
        self.is_open, self.openings, self.not_before = False, 0, None
        self.missing = False

    def open(self):
        if self.missing:
            raise SoundDeviceError("No microphone was found.", "Name one under [machine].")
        self.is_open, self.openings, self.fault = True, self.openings + 1, None

    def close(self):
        self.is_open = False

    def start(self, not_before):
        assert self.is_open
        self.not_before = not_before
        super().start(not_before)


class WatchedSpeaker(SilentSpeaker):
    def __init__(self, clock):
        super().__init__(clock)
        self.played = []

    def open(self):
        self.fault = None

    def play(self, sound, *, opposed=False):
        self.played.append(
            SimpleNamespace(at=max(self.quiet_at, self._clock()), sound=sound, opposed=opposed)
        )
        super().play(sound)


class Driver:
    """Starts or resumes one participant's session, and acts in it. `seen` has each screen and console shown."""

    def __init__(self, study, participant="P001", kind="real", *, runtime=None, witness=None):
        self.study = study
        self.runtime = runtime or FakeRuntime(study)
        self.clock = self.runtime.clock = StillClock()
        self.microphone, self.speaker = WatchedMicrophone(self.clock), WatchedSpeaker(self.clock)
        self.devices = SessionDevices(self.runtime, self.microphone, self.speaker, self.clock)
        setup = protocol.setup_of(study, self.runtime.descriptions)
        self.record = participants.admit(study, setup, participant, kind, witness)
        self.session = Session(study, self.record, self.devices)
        self.seen = []
        self.answers = {}
        """The value to choose, or the text to type, by screen or else by step."""
        self.step_s = 1.0
        self._closed = False
        self.tick()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.runtime.close()
        if not self._closed:
            self._closed = True
            self.session.close()

    @property
    def view(self):
        return self.session.view

    @property
    def progress(self):
        return self.record.progress

    def facts(self, kind=object):
        """What the journal on the disk holds."""
        journal = layout.session_journal(self.study.folder, self.progress.session)
        return [event.fact for event in read_events(journal) if isinstance(event.fact, kind)]

    def do(self, command):
        self.session.handle(command)
        self._look()

    def tick(self, seconds=0.0):
        """Let time pass, and the systems do all that they can in it."""
        self.clock.skip(seconds)
        self._settle()
        self.session.tick()
        self._look()

    def choose(self, value=CONTINUE, *, assisted=False):
        """Answer, and go on if the screen then waits for that."""
        screen = self.view.screen
        self.press(value, assisted=assisted)
        if self.view.screen == screen and self.view.onward and self.view.chosen == (value,):
            self.press(CONTINUE)

    def press(self, value=CONTINUE, *, assisted=False):
        self.do(Choose(self.view.screen, value, assisted))

    def type(self, text):
        self.do(Type(self.view.screen, text))

    def speak(self, sound=SPEECH):
        self.microphone.load(sound)
        self.do(Press())
        self.tick(sound.seconds)
        self.do(Release())

    def let_pass(self, seconds):
        """In steps as short as a hands-free conversation needs."""
        for _ in range(round(seconds / 0.05)):
            self.tick(0.05)

    def converse(self, sound=SPEECH, wait_s=4.0):
        """Say something hands-free, and listen for so long after it."""
        self.microphone.say(sound)
        self.let_pass(sound.seconds + wait_s)

    def moderate(self, action, text=""):
        self.do(Moderate(action, text))

    def act(self):
        """Do what an agreeable participant would do on this screen: consent, ask, prefer A, type a reason."""
        view = self.view
        answer = self.answers.get(view.screen, self.answers.get(view.step))
        if view.step == "converse":
            self.let_pass(0.5)
            self.converse()
            self.do(Choose(view.screen, CONTINUE))
        elif view.onward:
            self.press(CONTINUE)
        elif isinstance(self.session.step, HeadphoneCheck) and view.enabled:
            self.press(answer or self.session.step.quietest)
        elif view.heard and view.enabled:
            self.choose(CONTINUE)
        elif (view.field is not None or view.slider) and view.enabled:
            self.type(answer or (f"{view.limits[0] or 0:g}" if view.limits else "It was clearer."))
            self.choose(CONTINUE)
        elif view.choices and view.enabled:
            self.choose(answer or view.choices[0].value)
        elif view.talk and view.field is None:
            self.speak()
            if view.step == "sound_check":
                self.wait(lambda: self.view.notice or self.view.screen != view.screen)
        else:
            if view.step == "wait" or view.field:
                self.devices.wake.wait(0.002)
                self.devices.wake.clear()
            self.tick(self.step_s)

    def run_to(self, goal):
        """Act until the step or screen has this name, or until this function of the view is true."""
        reached = goal if callable(goal) else lambda view: goal in (view.step, view.screen)
        deadline = time.perf_counter() + PATIENCE_S
        while not reached(self.view):
            assert self.view.step not in ("finished", "paused"), (self.view, self.session.pause)
            assert time.perf_counter() < deadline, self.view
            self.act()
        return self.view

    def finish(self):
        return self.run_to("finished")

    def wait(self, condition):
        """Tick, with the clock standing still, until background work has made this true."""
        deadline = time.perf_counter() + PATIENCE_S
        while not condition():
            assert time.perf_counter() < deadline, self.view
            time.sleep(0.001)
            self.tick()

    def _look(self):
        shown = self.view, self.session.console
        if not self.seen or self.seen[-1] != shown:
            self.seen.append(shown)

    def _settle(self):
        step, deadline = self.session.step, time.perf_counter() + PATIENCE_S
        if isinstance(step, ConversationStartStep):
            step.connecting.exception(PATIENCE_S)
        while isinstance(step, ConversationStep) and step.live.busy:
            time.sleep(0.0002)
        while isinstance(step, LiveStep) and not self._is_idle(step.answering):
            assert time.perf_counter() < deadline
            time.sleep(0.0002)

    def _is_idle(self, answering):
        if answering.finished or answering.failed or answering.no_speech:
            return True
        in_turns = self.runtime.on_cpu or self.study.settings.blinding.timing == "natural"
        working = len({id(reply) for reply in answering.replies if not reply.finished})
        return self.clock.sleepers >= (1 if in_turns else working)


def chat(panel):
    return [(message.name, message.text) for message in panel.messages]


def texts_in(value):
    """Every string within a view or a console's view."""
    if isinstance(value, str):
        yield value
    elif dataclasses.is_dataclass(value):
        yield from texts_in(dataclasses.astuple(value))
    elif isinstance(value, tuple | list):
        for each in value:
            yield from texts_in(each)


def without_mirror(monkeypatch):
    """Sessions leave study.duckdb alone, which saves most of their time. Reading it still catches up."""
    idle = SimpleNamespace(poke=lambda: None, close=lambda: None)
    monkeypatch.setattr("talkbooth.study.record.session_record.DatabaseCopy", lambda folder: idle)


def write_items(folder, texts, *, column="text", seconds=None):
    """An item set or recorded replies, from texts by item id. With `seconds`, each has a sound too."""
    folder.mkdir(parents=True)
    rows = []
    for item, text in texts.items():
        rows.append({"item": item, column: text, **({"audio": f"{item}.wav"} if seconds else {})})
        if seconds:
            (folder / f"{item}.wav").write_bytes(wav_bytes(tone(seconds)))
    (folder / "metadata.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows), encoding="utf-8")


def run_session(study, participant="P001", kind="real", **answers):
    """One whole session, with `Driver.answers` by step, such as vote="tie". Returns its closed driver."""
    with Driver(study, participant, kind) as driver:
        driver.answers = answers
        driver.finish()
    return driver
