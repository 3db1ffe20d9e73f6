"""A user's own class in a real worker, under Talkbooth's interpreter and under one that has only NumPy."""

import contextlib
import sys
import textwrap
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import psutil
import pytest
from pydantic import ValidationError

from talkbooth.inference import Heard, NoSpeechError, Phrase, ResponseError, Sound, ToolCall, Turn
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.system import Request
from talkbooth.inference.systems.python import PythonSpec
from talkbooth.resources.errors import Cause
from tests.inference import miniatures
from tests.inference.packages import install, numpy_only_environment
from tests.inference.replies import (
    ask,
    only,
    request,
    runtime_for,
    shown,
    systems_config,
    wait_until,
    written,
)
from tests.inference.toolbox import TOOLS, ask_after

TEMPLATE = """\
import os, sys, time
import numpy as np
from talkbooth.inference import *

TONE = Sound(0.2 * np.sin(np.arange(8000) / 9), 16000)

class Mine:
    capabilities = Capabilities({capabilities})

    def __init__(self, **options):
        self.options = options

    def respond(self, request, cancel):
        turn = request.turns[-1]
        if turn.text == "Pid?":
            yield Text(str(os.getpid()))
            return
{body}
"""
SPEAKS = "live=True, audio_out=True"


def spec(**keys):
    return PythonSpec(**{"kind": "python", "name": "mine", "object": "mine:Mine"} | keys)


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("environment")
    numpy_only_environment(folder)
    return str(folder)


@pytest.fixture(params=["own", "other"])
def python(request, environment):
    return environment if request.param == "other" else None


@pytest.fixture
def start(mini_store, tmp_path):
    """Writes mine.py, with this body for `respond`, and gives its runtime."""
    with contextlib.ExitStack() as stack:

        def start(body="yield Text(turn.text)", capabilities="live=True", study=None, **keys):
            text = TEMPLATE.format(capabilities=capabilities, body=textwrap.indent(body, " " * 8))
            (tmp_path / "mine.py").write_text(text, encoding="utf-8")
            config = systems_config(spec(**keys), max_words=100, folder=tmp_path, **study or {})
            return stack.enter_context(runtime_for(mini_store, config))

        yield start


def pid(runtime):
    return int(written(ask(runtime.verbatim("mine"), "Pid?")))


def test_it_gets_its_options_and_the_conversation_and_what_it_prints_is_no_reply(start, python):
    body = """\
print("田中"); os.write(1, b"\\x80\\x05 noise"); assert not sys.stdin.read()
yield Text(np.str_(f"{self.options} {[each.text for each in request.turns]} {request.seed}"))"""
    system = start(body, options={"a": [1, {"b": "é"}]}, python=python).verbatim("mine")
    reply = written(ask(system, "One?", "Yes.", "Two?", seed=7))
    assert reply == "{'a': [1, {'b': 'é'}]} ['One?', 'Yes.', 'Two?'] 7"


def test_it_is_offered_tools_and_gets_the_results_of_its_calls(start, python):
    body = """\
if turn.tool_rounds:
    yield Text(turn.tool_rounds[0].results[0])
else:
    yield ToolCall(request.tools[1].name, '{"item": "eggs"}')"""
    runtime = start(body, "live=True, tools=True", python=python)
    calls = ask(runtime.system("mine"), "Add eggs.", tools=TOOLS)
    assert calls == [ToolCall("add_item", '{"item": "eggs"}')]
    assert written(ask_after(runtime.system("mine"), calls)) == '{"result": 0}'


def test_a_study_with_tools_refuses_one_that_cannot_call_them(start):
    with pytest.raises(ModelError, match="'mine' lack tools=True"):
        start(study={"uses_tools": True}).warm_up()


def test_another_python_sees_none_of_talkbooths_packages(start, environment, monkeypatch):
    monkeypatch.setenv("PYTHONPATH", psutil.__path__[0].removesuffix("psutil"))
    body = """\
from importlib.util import find_spec
yield Text(repr([x for x in ("numpy", "psutil", "soxr", "worker", "talkbooth.study") if find_spec(x)]))"""
    assert written(ask(start(body, python=environment).verbatim("mine"), "Well?")) == "['numpy']"


def test_a_system_that_reads_gets_the_transcript_and_one_that_hears_gets_only_the_sound(start, python):
    body = "yield Text(f'{turn.text} {turn.sound and (turn.sound.rate, round(turn.sound.seconds))}')"
    reads = start(body, python=python)
    reads.prepare(["mine"])
    pieces = ask(reads.verbatim("mine"), miniatures.vowels())
    assert isinstance(pieces[0], Heard) and written(pieces) == f"{miniatures.TRANSCRIPT} None"

    hears = start(body, "live=True, audio_in=True", python=python)
    item = Request(
        (Turn("user", text="The script.", sound=Sound(np.ones(96_000, np.float32), 48_000)),), item="a"
    )
    assert written(list(hears.verbatim("mine").respond(item, threading.Event()))) == "None (16000, 2)"
    # Else a benchmark would score Whisper in its place.
    assert hears.descriptions["mine"]["models"] == {} == hears.systems_config.roles(spec())
    assert (
        hears.descriptions["mine"]["fingerprint"]
        == start(body, "live=True, audio_in=True")._on_paper["mine"]["fingerprint"]
    )


@pytest.mark.parametrize(
    ("body", "words"),
    [
        ("yield Phrase('One.', TONE); yield Phrase('Two.', TONE)", "One. Two."),
        ("yield Text('One. Two.'); yield Phrase('One.', TONE); yield Phrase('Two.', TONE)", "One. Two."),
        ("yield Text('One.'); yield Phrase('', TONE)", "One."),
        ("yield Phrase('', TONE); yield Text('One.')", "One."),
        ("yield Phrase('One', TONE, unfinished=True); yield Phrase('.', TONE, unfinished=True)", "One."),
        ("yield Phrase('', TONE)", ""),
    ],
)
def test_its_own_sound_comes_with_its_words_once_however_they_were_given(start, environment, body, words):
    runtime = start(body, SPEAKS, {"voice": "mini-voice"}, python=environment)
    pieces = ask(runtime.system("mine"), "Well?")
    assert shown(pieces).strip() == written(pieces) == words
    assert sum(phrase.sound.seconds for phrase in only(Phrase, pieces)) >= 0.5 * body.count("TONE")
    assert "voice" not in runtime.descriptions["mine"]["models"]


def test_in_a_written_study_a_system_that_speaks_is_read(start):
    pieces = ask(start("yield Phrase('**One.**', TONE)", SPEAKS).system("mine"), "Well?")
    assert only(Phrase, pieces) == [Phrase("One.")]


@pytest.mark.parametrize(
    ("body", "capabilities", "words"),
    [
        ("yield 'Hello.'", "live=True", r"gave a str\. Yield Text"),
        ("yield Text(None)", "live=True", "gave a NoneType as text"),
        ("yield Phrase('Hello.', TONE)", "live=True", "lack audio_out=True"),
        ("yield Text('Hello.')", SPEAKS, "no sound"),
        ("yield Phrase('', TONE.samples)", SPEAKS, r"should be Sound\(samples, rate\)"),
        ("yield Phrase('', Sound(np.ones(99, np.int16), 16000))", SPEAKS, "It is int16"),
        ("yield Phrase('', Sound(np.ones((2, 99)), 16000))", SPEAKS, r"shape \(2, 99\)"),
        ("yield Phrase('', Sound(np.full(99, np.nan), 16000))", SPEAKS, "up to nan"),
        ("yield Phrase('', Sound(TONE.samples, 16))", SPEAKS, "not 16"),
        ("while True: yield Phrase('', Sound(np.ones(400_000) / 9, 4000))", SPEAKS, "past 900 s of sound"),
    ],
)
def test_an_unfit_reply_is_refused_with_its_cause(start, environment, body, capabilities, words):
    runtime = start(body, capabilities, {"voice": "mini-voice"}, python=environment)
    with pytest.raises(ResponseError, match=words):
        ask(runtime.verbatim("mine"), "Well?")


@pytest.mark.parametrize("body", ["1 / 0", "sys.exit('ZeroDivisionError')"])
def test_an_exception_shows_the_users_own_lines_and_leaves_the_model_loaded(start, python, body, tmp_path):
    runtime = start(body, python=python)
    before = pid(runtime)
    with pytest.raises(
        ResponseError, match=r'(?s)last\):\n  File "mine.py", line 18, in respond.*ZeroDiv'
    ) as error:
        ask(runtime.system("mine"), "Well?")
    assert str(tmp_path) not in str(error.value) and pid(runtime) == before


def test_a_key_in_a_traceback_stays_out_of_the_record(start, monkeypatch):
    monkeypatch.setenv("MY_API_KEY", "correct-horse")
    with pytest.raises(ResponseError, match=r"OSError: Refused …$"):
        ask(start("raise OSError('Refused ' + os.environ['MY_API_KEY'])").system("mine"), "Well?")


def test_a_question_without_words_is_no_failure(start):
    with pytest.raises(NoSpeechError):
        ask(start("raise NoSpeechError('Only a cough.')").system("mine"), "Well?")


@pytest.mark.parametrize(
    ("body", "words", "cause"),
    [
        ("import faulthandler; faulthandler._sigsegv()", "crashed", None),
        ("time.sleep(600)", "did not answer within", Cause.TIMEOUT),
        ("sum(range(10**15))", "did not answer within", Cause.TIMEOUT),
    ],
    ids=["native crash", "hang", "hang that holds the interpreter"],
)
def test_a_crash_or_a_hang_costs_one_reply_and_shows_where_it_was(start, python, body, words, cause):
    runtime = start(body, python=python, timeout_s=2)
    runtime.prepare(["mine"])
    before = pid(runtime)
    with pytest.raises(ResponseError, match=rf'(?s){words}.*"mine.py", line 18 in respond') as error:
        ask(runtime.system("mine"), "Well?")
    assert "serve.py" not in str(error.value) and str(error.value).count("most recent call") == 1
    assert error.value.cause is cause and not runtime.is_ready(["mine"]) and not psutil.pid_exists(before)
    runtime.prepare(["mine"])
    assert pid(runtime) != before


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot fork")
def test_a_crash_is_seen_although_a_child_of_the_system_lives_on(start):
    runtime = start("time.sleep(600) if os.fork() == 0 else os._exit(3)")
    with pytest.raises(ResponseError, match="exit code 3"):
        ask(runtime.system("mine"), "Well?")


def test_cancel_reaches_a_reply_in_progress_and_the_model_stays_loaded(start, python, tmp_path):
    runtime, cancel = start("open('begun', 'w').close(); cancel.wait(600)", python=python), threading.Event()
    before = pid(runtime)
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(list, runtime.system("mine").respond(request("Well?"), cancel))
        wait_until((tmp_path / "begun").exists)
        cancel.set()
        assert reply.result() == []
    assert pid(runtime) == before


def test_code_that_was_edited_after_its_fingerprint_was_taken_does_not_run(start, tmp_path):
    (tmp_path / "late.py").write_text("WORD = 'One.'")
    runtime = start("import late; yield Text(late.WORD)")
    before = pid(runtime)
    (tmp_path / "late.py").write_text("WORD = 'Two.'")
    with pytest.raises(ResponseError, match=r"late\.py has changed"):
        ask(runtime.system("mine"), "Well?")
    psutil.Process(before).kill()
    wait_until(lambda: runtime._cold(["mine"]))
    with pytest.raises(ModelError, match=r"cannot start\. late\.py has changed"):
        runtime.prepare(["mine"])


def test_local_code_that_the_fingerprint_misses_runs_only_once_it_is_listed(start, tmp_path, python):
    (tmp_path / "vendor").mkdir()
    (tmp_path / "vendor" / "hidden.py").write_text("WORD = 'Found.'")
    body = "sys.path.append('vendor'); import hidden; yield Text(hidden.WORD)"
    with pytest.raises(ResponseError, match=r"hidden\.py is not part of the system's fingerprint"):
        ask(start(body, python=python).system("mine"), "Well?")
    assert written(ask(start(body, python=python, files=["vendor"]).system("mine"), "Well?")) == "Found."


def test_a_module_that_is_installed_for_a_python_within_the_study_is_found_and_fingerprinted(start, tmp_path):
    site = numpy_only_environment(tmp_path / "env")
    text = TEMPLATE.format(capabilities="live=True", body="        yield Text(library.WORD)")
    files = {
        "theirs/__init__.py": "",
        "theirs/system.py": f"import library\n{text}",
        "library.py": "WORD = 'Yes.'",
    }
    install(site, "theirs", "", files)
    first = start(object="theirs.system:Mine", python="env")
    assert written(ask(first.system("mine"), "Well?")) == "Yes."
    (site / "theirs" / "__init__.py").write_text("# Another version")
    second = start(object="theirs.system:Mine", python="env")
    assert first.descriptions["mine"]["fingerprint"] != second.descriptions["mine"]["fingerprint"]
    with pytest.raises(ModelError, match="only when systems are started"):
        spec(object="theirs.system:Mine", python="env").identity(systems_config(folder=tmp_path))


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"object": "absent:Mine"}, r"no absent\.py beside study\.toml, and it is not installed"),
        ({"object": "mine:Yours"}, "has no attribute 'Yours'"),
        ({"object": "mine:Cut"}, "needs an attribute such as"),
        ({"body": "yield Text("}, "SyntaxError"),
        ({"python": "absent"}, "no Python is there"),
        ({"files": ["absent"]}, "missing or empty"),
        ({"files": ["."]}, "holds the whole study"),
        ({"capabilities": ""}, "lack live=True"),
        ({"study": {"voice": None}}, "has no voice"),
    ],
)
def test_a_system_that_cannot_start_says_why(start, keys, words):
    with pytest.raises(ModelError, match=f"(?s){words}"):
        start(**keys).prepare(["mine"])


def test_a_python_without_numpy_says_so(start, tmp_path):
    (numpy_only_environment(tmp_path / "env") / "numpy").rename(tmp_path / "env" / "gone")
    with pytest.raises(ModelError, match="needs NumPy"):
        start(python="env").prepare(["mine"])


@pytest.mark.parametrize(
    "options", [{"api_key": "x"}, {"a": {"b": "sk-" + "x" * 20}}, {"url": "https://me:word@example.org"}]
)
def test_options_may_name_a_variable_and_hold_no_secret(options):
    assert spec(options={"api_key_variable": "MY_KEY", "eos_token": "</s>"}).options
    with pytest.raises(ValidationError, match="may hold no key"):
        spec(options=options)


def test_its_fingerprint_follows_what_shapes_its_replies_and_nothing_else(tmp_path):
    def identity(**keys):
        return spec(**{"files": ["weights"]} | keys).identity(systems_config(folder=tmp_path))

    for name, text in {"mine.py": "import helper", "helper.py": "", "weights": "1", "notes.py": ""}.items():
        (tmp_path / name).write_text(text)
    seen = [identity()]
    (tmp_path / "notes.py").write_text("Unused.")
    assert identity(name="yours", python=sys.executable, timeout_s=9) == seen[0] != identity(options={"a": 1})
    for name in ("mine.py", "helper.py", "weights"):
        (tmp_path / name).write_text((tmp_path / name).read_text() + "\n")
        assert identity() not in seen
        seen.append(identity())
