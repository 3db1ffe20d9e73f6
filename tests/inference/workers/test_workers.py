"""Real worker processes that are killed, frozen, orphaned and swapped."""

import contextlib
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from talkbooth.inference import ResponseError, Text
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import GB
from talkbooth.inference.hardware import memory
from talkbooth.inference.workers.worker import Worker
from tests.inference import miniatures
from tests.inference.replies import (
    PATIENCE_S,
    ask,
    cascade,
    request,
    runtime_for,
    systems_config,
    wait_until,
    written,
)

BUSY_PARENT = """
import sys, time
from talkbooth.inference.workers.worker import Worker
idle, busy = Worker("idle", 600), Worker("busy", 600)
idle.load(int)
busy.load(int, 600)
print(idle.pid, busy.pid, flush=True)
busy.call(time.sleep)
"""


def gone(pid):
    with contextlib.suppress(psutil.NoSuchProcess):
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture(scope="module")
def runtime(mini_store):
    """Room for the Whisper and two of three chat models."""
    systems = systems_config(*(cascade(name, f"mini-llama-{n}") for n, name in enumerate("abc", start=1)))
    chat = memory.need(mini_store.get("mini-llama-1"), "cpu", [1024])
    budget = memory.need(mini_store.get("mini-whisper"), "cpu") + 2.5 * chat
    with runtime_for(mini_store, systems, memory_gb=budget / GB) as runtime:
        yield runtime


def test_models_are_swapped_to_stay_within_the_budget(runtime):
    assert "each pair" in runtime.memory_plan[0]
    runtime.prepare(["a", "b"])
    before, reply = runtime.running, written(ask(runtime.system("a"), "Hello?"))
    assert not runtime.is_ready(["b", "c"])

    runtime.prepare(["b", "c"])
    assert runtime.is_ready(["b", "c"]) and gone(before.pop("mini-llama-1"))
    assert runtime.running == before | {"mini-llama-3": runtime.running["mini-llama-3"]}
    assert written(ask(runtime.system("c"), "Hello?")) != reply
    with pytest.raises(ResponseError, match="mini-llama-1 is not loaded"):
        ask(runtime.system("a"), "Hello?")

    runtime.prepare(["a", "b"])
    assert len(runtime.running) == 3 and written(ask(runtime.system("a"), "Hello?")) == reply


def test_a_worker_killed_in_mid_reply_costs_that_reply_and_is_restarted_alone(runtime):
    runtime.prepare(["a", "b"])
    before, reply = runtime.running, written(ask(runtime.system("a"), "Hello?"))
    pieces = runtime.system("a").respond(request("Hello?"), threading.Event())
    assert any(isinstance(piece, Text) for piece in pieces)
    psutil.Process(before.pop("mini-llama-1")).kill()
    with pytest.raises(ResponseError, match=r"mini-llama-1 (was killed|crashed)"):
        list(pieces)
    assert not runtime.is_ready(["a"]) and written(ask(runtime.system("b"), "Hello?"))

    runtime.prepare(["a", "b"])
    assert before.items() < runtime.running.items()
    assert written(ask(runtime.system("a"), "Hello?")) == reply


def test_a_frozen_whisper_is_stopped_and_after_a_restart_hears_the_same_take(runtime, monkeypatch):
    runtime.prepare(["a", "b"])
    frozen, take = runtime.running["mini-whisper"], miniatures.vowels()
    # A short limit for the whole runtime would also have to cover loading on a busy machine.
    monkeypatch.setattr(runtime._pool.worker("mini-whisper"), "_timeout_s", 0.2)
    psutil.Process(frozen).suspend()
    with pytest.raises(ResponseError, match=r"mini-whisper did not answer within 0\.2 s and was stopped"):
        runtime.transcribe(take)
    assert gone(frozen)
    runtime.prepare(["a", "b"])
    assert runtime.transcribe(take) == miniatures.TRANSCRIPT


def test_a_crash_is_reported_with_what_was_printed_in_that_call_alone():
    with contextlib.closing(Worker("the engine", PATIENCE_S)) as worker:
        worker.load(str, "import os; os.write(1, words); fails and os._exit(1)")
        # What a library prints must not be taken for a reply.
        assert worker.call(exec, {"words": b"another's question\n", "fails": False}) is None
        with pytest.raises(ResponseError, match=r"the engine crashed \(exit code 1\)\.\nout of memory$"):
            worker.call(exec, {"words": b"out of memory\n", "fails": True})


def test_closing_a_worker_ends_a_call_in_flight():
    worker = Worker("the engine", 3600)
    worker.load(int, 3600)
    with ThreadPoolExecutor() as pool:
        call = pool.submit(worker.call, time.sleep)
        wait_until(call.running)
        worker.close()
        assert isinstance(call.exception(PATIENCE_S), ResponseError) and gone(worker.pid)


def test_no_worker_outlives_a_killed_app():
    with subprocess.Popen([sys.executable, "-c", BUSY_PARENT], stdout=subprocess.PIPE) as app:
        workers = [int(pid) for pid in app.stdout.readline().split()]
        assert len(workers) == 2 and not any(map(gone, workers))
        app.kill()
    wait_until(lambda: all(map(gone, workers)))


def test_closing_while_models_load_leaves_nothing_running(mini_store):
    others = set(psutil.Process().children())
    with ThreadPoolExecutor() as pool:
        with runtime_for(mini_store, systems_config(cascade("a"))) as runtime:
            loading = pool.submit(runtime.warm_up)
            wait_until(lambda: set(psutil.Process().children()) - others)
        assert isinstance(loading.exception(PATIENCE_S), ModelError)
    assert set(psutil.Process().children()) == others


def test_a_model_that_cannot_chat_is_named_when_it_loads(mini_store, tmp_path):
    mini_store.add(miniatures.llama(tmp_path / "base.gguf", template=None), name="base-model")
    with (
        runtime_for(mini_store, systems_config(cascade("a", "base-model"))) as runtime,
        pytest.raises(ModelError, match=r"base\.gguf has no chat template"),
    ):
        runtime.warm_up()
