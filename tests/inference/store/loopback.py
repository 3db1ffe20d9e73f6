"""A model hub on the loopback interface, which can misbehave on request."""

import hashlib
import json
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote, urlsplit

# Imported before HF_ENDPOINT is changed, since the hub client keeps the first value that it sees.
from talkbooth.inference.store import download

REPO = "lab/tiny"


class Hub:
    def __init__(self):
        self.commits = {}
        self.head = None
        self.data_set = None
        """The name under which it also offers its files as a data set."""
        self.requests = []
        self.downloads = []
        """The path and first byte of each request for a file."""
        self.faults = []
        """What befalls the next requests for weights: a status, "corrupt", or ("cut" | "stall", bytes)."""
        self.ranges = True
        self.status = None
        self.unstall = threading.Event()

    def publish(self, folder):
        files = {p.relative_to(folder).as_posix(): p.read_bytes() for p in folder.rglob("*") if p.is_file()}
        self.head = hashlib.sha1(str(len(self.requests)).encode() + b"".join(files.values())).hexdigest()
        self.commits[self.head] = files
        return self.head


def is_weights(path):
    return path.endswith((".gguf", ".safetensors"))


def listed(path, content):
    entry = {"type": "file", "path": path, "size": len(content)}
    if is_weights(path):
        lfs = {"oid": hashlib.sha256(content).hexdigest(), "size": len(content), "pointerSize": 130}
        return entry | {"oid": "0" * 40, "lfs": lfs}
    return entry | {"oid": hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        hub = self.server.hub
        path = unquote(urlsplit(self.path).path)
        hub.requests.append((path, dict(self.headers)))
        if hub.status:
            return self.answer(hub.status, b"<html>Sign in</html>")
        path = path.replace(f"/api/datasets/{hub.data_set}", f"/api/models/{REPO}")
        match path.replace(f"/datasets/{hub.data_set}", f"/{REPO}").strip("/").split("/"):
            case ["api", "models", "lab", "tiny"] | ["api", "models", "lab", "tiny", "revision", "main"]:
                return self.describe(hub.head)
            case ["api", "models", "lab", "tiny", "revision", commit] if commit in hub.commits:
                return self.describe(commit)
            case ["api", "models", "lab", "tiny", "tree", commit]:
                tree = [listed(*file) for file in hub.commits[commit].items()]
                return self.answer(200, json.dumps(tree).encode())
            case ["lab", "tiny", "resolve", commit, *parts]:
                # Like the real hub, it sends the client elsewhere for the content.
                return self.answer(302, b"", {"Location": "/".join(["/content", commit, *parts])})
            case ["content", commit, *parts]:
                return self.send_file("/".join(parts), hub.commits[commit]["/".join(parts)])
        return self.answer(404, b"")

    def describe(self, commit):
        self.answer(200, json.dumps({"id": REPO, "sha": commit, "tags": ["license:mit"]}).encode())

    def send_file(self, path, content):
        hub = self.server.hub
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if hub.ranges else 0
        hub.downloads.append((path, start))
        status, body, sent = 206 if start else 200, content[start:], None
        fault = hub.faults.pop(0) if hub.faults and not path.endswith(".json") else None
        match fault:
            case int():
                status, body = fault, b""
            case "corrupt":
                body = body[::-1]
            case (_, count):
                sent = count
        self.answer(status, body, sent=sent)
        if fault == ("stall", sent):
            hub.unstall.wait()
            with suppress(OSError):
                self.wfile.write(body[sent:])

    def answer(self, status, body, headers=None, sent=None):
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **(headers or {})}.items():
            self.send_header(name, str(value))
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(body[:sent])

    def log_message(self, *_):
        pass


@contextmanager
def serving(monkeypatch):
    """Points this process and its children at a new hub."""
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    server.daemon_threads = False
    server.hub = Hub()
    server.hub.address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setenv("HF_ENDPOINT", server.hub.address)
    monkeypatch.setenv("HF_TOKEN", "hf_for_tests")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.delenv("HF_HUB_OFFLINE", raising=False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr(download, "PAUSES_S", (0, 0))
    thread = threading.Thread(target=server.serve_forever, kwargs={"poll_interval": 0.01})
    thread.start()
    try:
        yield server.hub
    finally:
        server.hub.unstall.set()
        server.shutdown()
        server.server_close()
        thread.join()
