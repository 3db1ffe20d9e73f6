"""A user's own class that takes turns by itself, in a real worker. It is the example of docs/extending.md."""

import contextlib
import re
import textwrap

import numpy as np
import pytest

from talkbooth.inference import ConversationSetup, ReplyPhrase, ResponseError, StopReply, Tool, UserStarted
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.systems.python import PythonSpec
from tests.conftest import ROOT
from tests.inference import miniatures
from tests.inference.conversation.caller import Caller
from tests.inference.conversation.tones import tone
from tests.inference.packages import numpy_only_environment
from tests.inference.replies import runtime_for, systems_config

PAGE = (ROOT / "docs" / "extending.md").read_text(encoding="utf-8")
(MIMIC,) = re.findall(r"```python\n# mimic.py\n(.*?)```", PAGE, re.DOTALL)
MINE = """
import ctypes, os, threading, time
from talkbooth.inference import *

class Mine(Mimic):
    def connect(self, setup):
        self.setup = setup
        return super().connect(setup)

    def poll(self):
        seed = self.setup.seed
{body}
        return super().poll()
"""
FAULTS = {
    "raise KeyError('lost')": r'(?s)"mine.py", line \d+, in poll.*KeyError',
    "return ['Hello']": "poll gave a str",
    "return [ReplyEnded(0)]": "numbered from 1",
    "return [ResumeReply(1, float('nan'))]": "nan as a time",
    "return [ReplyPhrase(1, Phrase('Hi', Sound(np.full(9, 900), 16000)))]": "floats between -1 and 1",
    "ctypes.memmove(0, b'x', 1)": r'(?s)crashed.*"mine.py", line \d+ in poll',
    "time.sleep(600)": r'(?s)did not answer within.*"mine.py", line \d+ in poll',
}


@pytest.fixture
def start(mini_store, tmp_path):
    with contextlib.ExitStack() as stack:

        def start(body="", only_hands_free=True, **keys):
            text = MIMIC + MINE.format(body=textwrap.indent(body, " " * 8))
            (tmp_path / "mine.py").write_text(text, encoding="utf-8")
            spec = PythonSpec(kind="python", name="mine", object="mine:Mine", **keys)
            study = {"voice": None, "hands_free": True, "only_hands_free": only_hands_free}
            return stack.enter_context(
                runtime_for(mini_store, systems_config(spec, folder=tmp_path, **study))
            )

        yield start


@contextlib.contextmanager
def call(runtime, **setup):
    with contextlib.closing(runtime.connect("mine", ConversationSetup(**setup))) as conversation:
        yield Caller(conversation)


def test_the_example_answers_late_by_its_delay_and_yields_under_a_python_with_only_numpy(
    start, tmp_path_factory
):
    numpy_only_environment(environment := tmp_path_factory.mktemp("environment"))
    runtime = start(python=str(environment), turn_taking={"delay_s": 0.2})
    with call(runtime) as caller:
        caller.say(tone(300, 1)).wait(1.5).say(tone(300, 0.1))
    assert caller.audible[0] == pytest.approx(2.22, abs=0.03)
    assert caller.of(ReplyPhrase)[0].phrase.sound.seconds == 1
    assert (caller.of(StopReply), caller.audible[-1]) == ([StopReply(1)], pytest.approx(2.5, abs=0.03))
    assert [key for key in runtime.descriptions["mine"]["settings"] if "turn_t" in key] == [
        "turn_taking.delay_s"
    ]


def test_each_fault_breaks_one_conversation_and_says_where(start):
    body = "\n".join(f"if seed == {seed}: {fault}" for seed, fault in enumerate(FAULTS, 1))
    runtime = start(body, timeout_s=2)
    for seed, words in enumerate(FAULTS.values(), 1):
        with pytest.raises(ResponseError, match=words), call(runtime, seed=seed) as caller:
            caller.wait(0.1)
    with call(runtime) as caller:
        assert caller.say(tone(300, 0.2)).wait(1.2).audible
        with pytest.raises(ResponseError, match="still in another conversation"):
            runtime.connect("mine", ConversationSetup())


def test_it_calls_the_tasks_tools_from_any_thread_and_the_users_speech_is_found_for_it(start):
    class Toolbox:
        tools = (Tool("add", "Adds.", {}),)

        def call(self, name, arguments):
            return f"{name} {arguments} done."

    body = """\
if self.reply == 0:
    box, self.reply, results = self.setup.toolbox, 1, []
    thread = threading.Thread(target=lambda: results.append(box.call("add", "two")))
    thread.start(); thread.join()
    return [UserStarted(99), ReplyPhrase(1, Phrase(f"{box.call(box.tools[0].name, 'one')} {results[0]}"))]"""
    with call(start(body), toolbox=Toolbox()) as caller:
        caller.say(miniatures.vowels().samples[:16000].astype(np.float32))
    assert caller.of(ReplyPhrase)[0].phrase.text == "add one done. add two done."
    assert 0 <= caller.of(UserStarted)[0].at_s < 1


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"only_hands_free": False}, "needs a method: respond"),
        ({"turn_taking": {"silence_s": 2}}, "Remove `silence_s`"),
    ],
)
def test_a_study_that_asks_what_it_cannot_do_is_refused_at_the_start(start, keys, words):
    with pytest.raises(ModelError, match=words):
        start(**keys).descriptions  # noqa: B018
