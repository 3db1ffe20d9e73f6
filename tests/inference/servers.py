"""Servers on this machine's loopback: two real ones around llama.cpp, and a mock that follows a script."""

import base64
import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx2
import numpy as np
import pytest

from talkbooth.inference.systems import SystemParts
from talkbooth.inference.systems.server import ServerSpec
from talkbooth.inference.systems.shared_settings import SharedSettings
from talkbooth.inference.systems.validating import ValidatingSystem
from tests.inference.replies import PATIENCE_S, wait_until

DONE = b"data: [DONE]\n\n"

SERVE = """
from talkbooth.inference.base.cuda import preload_libraries
preload_libraries()
from llama_cpp.server.__main__ import main
main()
"""


def server(name, url, **settings):
    return ServerSpec(kind="server", name=name, url=url, **{"model": "theirs"} | settings)


@contextlib.contextmanager
def connected(url, prompt="Be brief.", wished=None, **settings):
    """A server system as the runtime builds it, but for the voice. `.server` is the system within."""
    spec = server("cloud", url, **settings)
    limits = spec.time_limits(PATIENCE_S, 250)
    shared = SharedSettings(whisper="", voice=None, prompt=prompt, wished_fields=wished or {})
    with contextlib.closing(spec.build(SystemParts(shared, limits, None, None))) as own:
        system = ValidatingSystem(own, lambda _: True, limits)
        system.server = own
        yield system


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def python_server(model, log, threads=1, context=512):
    """llama_cpp.server, which Talkbooth does not recognise."""
    port = free_port()
    options = {"model": model, "host": "127.0.0.1", "port": port, "n_ctx": context, "logits_all": False}
    options |= {"n_threads": threads, "n_threads_batch": threads, "verbose": False}
    command = [sys.executable, "-c", SERVE, *(f"--{k}={v}" for k, v in options.items())]
    with _running(command, port, log) as url:
        yield url


@contextlib.contextmanager
def llama_server(model, log, *options):
    program = os.environ.get("TALKBOOTH_TEST_LLAMA_SERVER") or shutil.which("llama-server")
    if not program:
        missing = "there is no llama-server on PATH or in TALKBOOTH_TEST_LLAMA_SERVER. See .ci/llama-server"
        pytest.fail(missing) if os.environ.get("CI") else pytest.skip(missing)
    port = free_port()
    command = [program, "--model", model, "--host", "127.0.0.1", "--port", str(port), "--threads", "1"]
    with _running([*command, "--parallel", "1", "--ctx-size", "512", *options], port, log) as url:
        yield url


@contextlib.contextmanager
def _running(command, port, log):
    url = f"http://127.0.0.1:{port}/v1"

    def ready():
        assert process.poll() is None, log.read_text()
        with contextlib.suppress(httpx2.TransportError):
            return httpx2.get(f"{url}/models", trust_env=False).is_success

    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_until(ready)
            yield url
        finally:
            process.kill()


def event(finish=None, **delta):
    document = {"choices": [{"delta": delta, "finish_reason": finish}]}
    return f"data: {json.dumps(document, ensure_ascii=False)}\n\n".encode()


def audio_event(data, transcript=""):
    return event(audio={"data": base64.b64encode(data).decode(), "transcript": transcript})


def tone(seconds, rate=24_000):
    """440 Hz as 16-bit samples."""
    return (8000 * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)).astype("<i2").tobytes()


def answer(*parts, status=200, kind="text/event-stream", **headers):
    """One step of a script. A part is bytes to send, or a function that takes over the connection."""

    def play(handler):
        handler.send_response(status)
        for name, value in {"content_type": kind, **headers}.items():
            handler.send_header(name.replace("_", "-"), value)
        handler.end_headers()
        for part in parts:
            handler.wfile.write(part) if isinstance(part, bytes) else part(handler)

    return play


def saying(text):
    return answer(event(content=text), event("stop"), DONE)


def stall(handler):
    """Sends nothing until the client hangs up."""
    handler.server.stalled.set()
    handler.connection.settimeout(2 * PATIENCE_S)
    handler.connection.recv(1)


def repeating(data, pause_s=0.02):
    """Sends it until the client hangs up."""

    def send(handler):
        while True:
            handler.wfile.write(data)
            time.sleep(pause_s)

    return send


class Mock(ThreadingHTTPServer):
    """Plays its `script`, a step for each request, and repeats the last. `listing` answers a GET."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.bodies, self.headers = [], [], []
        self.listing = answer(status=404)
        self.stalled = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        with contextlib.suppress(OSError):
            self.server.listing(self)

    def do_POST(self):
        mock = self.server
        self.body = json.loads(self.rfile.read(int(self.headers["content-length"])))
        mock.bodies.append(self.body)
        mock.headers.append(self.headers)
        with contextlib.suppress(OSError):
            (mock.script.pop(0) if len(mock.script) > 1 else mock.script[0])(self)

    def log_message(self, *_):
        pass


def mock_server():
    return serving(Mock())


@contextlib.contextmanager
def serving(mock):
    with mock:
        thread = threading.Thread(target=mock.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mock
        finally:
            mock.shutdown()
            thread.join()
