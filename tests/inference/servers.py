"""Two servers on this machine's loopback: llama.cpp's real one, and a mock that follows a script."""

import base64
import contextlib
import json
import socket
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import numpy as np

from talkbooth.inference.systems.specs import ServerSpec
from tests.inference.replies import PATIENCE_S, wait_until

DONE = b"data: [DONE]\n\n"


def server(name, url, **settings):
    return ServerSpec(kind="server", name=name, url=url, **{"model": "theirs", "temperature": 0} | settings)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextlib.contextmanager
def llama_server(model, log):
    port = free_port()
    options = {"model": model, "host": "127.0.0.1", "port": port, "n_ctx": 512, "logits_all": False}
    options |= {"n_threads": 1, "n_threads_batch": 1, "verbose": False}
    command = [sys.executable, "-m", "llama_cpp.server", *(f"--{k}={v}" for k, v in options.items())]

    def listening():
        assert process.poll() is None, log.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) == 0

    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            wait_until(listening)
            yield f"http://127.0.0.1:{port}/v1"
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


class Mock(ThreadingHTTPServer):
    """Plays its `script`, a step for each request, and repeats the last."""

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.script, self.bodies, self.headers = [], [], []
        self.stalled = threading.Event()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        mock = self.server
        mock.bodies.append(json.loads(self.rfile.read(int(self.headers["content-length"]))))
        mock.headers.append(self.headers)
        with contextlib.suppress(OSError):
            (mock.script.pop(0) if len(mock.script) > 1 else mock.script[0])(self)

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def mock_server():
    with Mock() as mock:
        thread = threading.Thread(target=mock.serve_forever, args=(0.01,))
        thread.start()
        try:
            yield mock
        finally:
            mock.shutdown()
            thread.join()
