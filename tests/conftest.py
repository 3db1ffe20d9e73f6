import contextlib
import os
import threading
from pathlib import Path

import psutil
import pytest
from hypothesis import HealthCheck, settings

from talkbooth.inference.base.cuda import preload_libraries
from talkbooth.inference.store import Store

os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["QT_QPA_PLATFORM"] = "offscreen"
# Some tests import llama_cpp themselves.
preload_libraries()

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent
DEMO_MODELS = ("whisper-base", "smollm2-135m", "smollm2-360m", "piper-ljspeech")
# Taken before any test can point TALKBOOTH_HOME elsewhere.
HOME = Store().home


@pytest.fixture(scope="session")
def demo_store():
    """This machine's own store with the demo's models, which are downloaded once. Never change it."""
    store = Store(HOME)
    for name in DEMO_MODELS:
        if not store.has(name):
            store.add(name)
    return store


@pytest.fixture(scope="session")
def embedder():
    """The sentence embedder's name in this machine's own store, where it is downloaded once."""
    store = Store(HOME)
    return "minilm" if store.has("minilm") else store.add("minilm").name


@pytest.fixture(scope="session")
def shared_data():
    folder = ROOT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public reference data is not beside the checkout, in ../shared/data")
    return folder


@pytest.fixture(autouse=True, scope="module")
def nothing_is_left_running():
    """Fails a module that leaves a thread or a worker process behind."""
    threads = set(threading.enumerate())
    yield
    # tqdm, which the hub client uses, keeps one thread for good.
    left = [
        thread for thread in set(threading.enumerate()) - threads if "tqdm" not in type(thread).__module__
    ]
    for thread in left:
        thread.join(5)
    workers = []
    for child in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.Error):
            if "talkbooth.inference.workers.serve" in child.cmdline():
                workers.append(child.pid)
    assert ([thread.name for thread in left if thread.is_alive()], workers) == ([], [])
