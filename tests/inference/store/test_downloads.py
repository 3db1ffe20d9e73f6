"""Adding from a hub, over real connections to a loopback server."""

import hashlib
import shutil
import subprocess
import sys
from types import SimpleNamespace

import gguf
import pytest

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import CatalogueEntry
from tests.inference.store import loopback, samples
from tests.inference.store.loopback import REPO

FILE = "tiny-Q8_0.gguf"


@pytest.fixture
def published(hub, tmp_path):
    path = samples.chat_gguf(tmp_path / "repo" / FILE)
    hub.publish(path.parent)
    return path


def use_catalogue(monkeypatch, **fields):
    entry = CatalogueEntry(
        name="listed",
        kind="chat",
        description="",
        licence="llama3",
        repo=REPO,
        sizes={"weights": 1},
        **fields,
    )
    monkeypatch.setattr("talkbooth.inference.store.store.catalogue", lambda: {entry.name: entry})


def starts(hub):
    return [start for _, start in hub.downloads]


def test_a_download_is_pinned_and_a_second_add_is_offline(store, hub, published):
    steps = []
    model = store.add(f"https://huggingface.co/{REPO}", progress=lambda *report: steps.append(report))
    assert (model.name, model.source, model.revision, model.licence) == ("tiny", REPO, hub.head, "mit")
    assert model.path.read_bytes() == published.read_bytes()
    downloading = [(done, total) for step, done, total in steps if step.startswith("tiny: downloading")]
    assert (downloading[0], downloading[-1]) == ((0, model.size), (model.size, model.size))
    assert not list((store.folder / ".partial").iterdir())
    hub.requests.clear()
    assert store.add(REPO) == store.add(REPO, name="tiny", revision=hub.head, quantization="q8_0") == model
    assert hub.requests == []


def test_requests_carry_the_token_and_no_telemetry(store, hub, published, monkeypatch):
    monkeypatch.setattr("huggingface_hub.utils._headers.is_torch_available", lambda: True)
    store.add(REPO)
    for _, headers in hub.requests:
        sent = {name.lower(): value for name, value in headers.items()}
        assert sent["authorization"] == "Bearer hf_for_tests"
        assert "torch" not in sent["user-agent"]


def test_cut_connections_are_resumed_as_long_as_they_gain(store, hub, published):
    hub.faults = [("cut", 100_000), 503, ("cut", 100_000), 429, 503, ("cut", 100_000)]
    assert store.add(REPO).path.read_bytes() == published.read_bytes()
    assert starts(hub) == [0, 100_000, 100_000, 200_000, 200_000, 200_000, 300_000]


def test_a_dead_connection_gives_up_and_the_next_run_continues(store, hub, published):
    hub.faults = [("cut", 250_000), *[("cut", 0)] * 3]
    with pytest.raises(ModelError, match=r"stopped at 250 kB of 615 kB.*again to continue"):
        store.add(REPO)
    assert (store.names(), store.unfinished()) == ([], ["tiny"])
    hub.downloads.clear()
    assert store.add(REPO).path.read_bytes() == published.read_bytes()
    assert starts(hub) == [250_000]


def test_a_killed_process_frees_its_lock_and_its_download_continues(store, hub, published):
    hub.faults = [("stall", 300_000)]
    script = (
        "import pathlib, sys; from talkbooth.inference.store import Store;"
        "Store(pathlib.Path(sys.argv[1])).add(sys.argv[2], progress=lambda _, n, __: print(n, flush=True))"
    )
    with subprocess.Popen([sys.executable, "-c", script, store.home, REPO], stdout=subprocess.PIPE) as first:
        try:
            next(line for line in first.stdout if int(line) == 300_000)
            steps = []

            def kill_the_first(step, *_):
                steps.append(step)
                first.kill()

            model = store.add(REPO, progress=kill_the_first)
        finally:
            first.kill()
    assert steps[0].startswith("tiny: waiting")
    assert model.path.read_bytes() == published.read_bytes()
    assert 150_000 < starts(hub)[1] <= 300_000


def test_a_server_without_ranges_starts_over_cleanly(store, hub, published):
    hub.ranges, hub.faults = False, [("cut", 100_000)]
    steps = []
    assert (
        store.add(REPO, progress=lambda *report: steps.append(report)).path.read_bytes()
        == published.read_bytes()
    )
    assert all(done <= total for _, done, total in steps)


def test_a_wrong_checksum_stores_nothing_and_is_not_resumed(store, hub, published):
    hub.faults = ["corrupt"]
    with pytest.raises(ModelError, match="does not match its checksum"):
        store.add(REPO)
    assert store.names() == []
    assert store.add(REPO).path.read_bytes() == published.read_bytes()
    assert starts(hub) == [0, 0]


def test_a_small_file_is_checked_against_its_git_hash(store, hub, tmp_path):
    hub.publish(samples.voice(tmp_path / "repo" / "en" / "anna.onnx").parents[1])
    hub.faults = ["corrupt"]
    with pytest.raises(ModelError, match=r"anna\.onnx does not match its checksum"):
        store.add(REPO)
    assert store.add(REPO, file="en/anna.onnx").name == "anna"


def leave_unfinished(store, hub):
    hub.faults = [("cut", 100_000), 403]
    with pytest.raises(ModelError, match="HTTP 403"):
        store.add(REPO)
    hub.downloads.clear()


def test_a_spoilt_partial_download_is_fetched_again(store, hub, published):
    leave_unfinished(store, hub)
    samples.flip_last_byte(next(store.folder.rglob(FILE)))
    assert store.add(REPO).path.read_bytes() == published.read_bytes()
    assert starts(hub) == [100_000, 0]


def test_two_versions_of_a_file_are_never_spliced(store, hub, published):
    leave_unfinished(store, hub)
    hub.publish(samples.chat_gguf(published, seed=1).parent)
    assert store.add(REPO).path.read_bytes() == published.read_bytes()
    assert starts(hub) == [0]


def test_remove_frees_an_unfinished_download(store, hub, published):
    leave_unfinished(store, hub)
    store.remove("tiny")
    assert not list(store.folder.rglob(FILE))


def test_ctrl_c_after_the_download_does_not_lose_it(store, hub, published):
    def interrupt(step, done, total):
        if "checking" in step:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.add(REPO, progress=interrupt)
    assert store.names() == []
    store.add(REPO)
    assert starts(hub) == [0]


def test_a_repair_returns_to_the_first_revision(store, hub, published):
    model = store.add(REPO)
    hub.publish(samples.chat_gguf(published, seed=1).parent)
    model.path.unlink()
    assert store.add("tiny") == model
    with pytest.raises(ModelError, match="different model"):
        store.add(REPO, revision=hub.head)
    assert store.add(REPO, revision=hub.head, name="newer").sha256 != model.sha256


def test_a_catalogue_pin_outlives_its_commit_but_not_its_content(store, hub, published, monkeypatch):
    checksums = {FILE: hashlib.sha256(published.read_bytes()).hexdigest()}
    use_catalogue(monkeypatch, revision="f" * 40, checksums=checksums)
    assert store.add("listed").licence == "llama3"
    store.remove("listed")
    hub.publish(samples.chat_gguf(published, seed=1).parent)
    hub.downloads.clear()
    with pytest.raises(ModelError, match="not the file pinned"):
        store.add("listed")
    assert hub.downloads == []
    assert store.add("listed", revision="main").revision == hub.head


def test_an_untested_entry_takes_its_files_from_the_listing(store, hub, published, monkeypatch):
    samples.chat_gguf(published.with_name("tiny-Q4_K_M.gguf"), 1, gguf.LlamaFileType.MOSTLY_Q4_K_M)
    samples.projector_gguf(published.with_name("mmproj-tiny-f16.gguf"))
    hub.publish(published.parent)
    use_catalogue(monkeypatch, quantization="Q4_K_M", projector="*mmproj*")
    model = store.add("listed")
    assert (model.path.name, model.projector.name) == ("tiny-Q4_K_M.gguf", "mmproj-tiny-f16.gguf")
    assert (model.revision, len(hub.downloads)) == (hub.head, 2)
    other = store.add("listed", quantization="Q8_0")
    assert (other.name, other.path.name) == ("listed-q8_0", FILE)


def test_a_checkpoint_is_converted_and_its_download_deleted(store, hub, tmp_path):
    samples.llama_checkpoint(tmp_path / "repo", shards=2)
    hub.publish(tmp_path / "repo")
    assert store.add(REPO).quantization == "Q8_0"
    kept = {path.name for path in store.folder.rglob("*.*") if path.is_file() and path.suffix != ".lock"}
    assert kept == {"manifest.json", "model.gguf"}


def test_an_unknown_architecture_is_refused_before_its_weights_are_fetched(store, hub, tmp_path):
    samples.llama_checkpoint(tmp_path / "repo", model_type="mamba", architectures=["MambaForCausalLM"])
    hub.publish(tmp_path / "repo")
    with pytest.raises(ModelError, match="MambaForCausalLM"):
        store.add(REPO)
    assert not any(loopback.is_weights(path) for path, _ in hub.downloads)


def test_a_full_disk_is_found_before_downloading(store, hub, published, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=600_000))
    with pytest.raises(ModelError, match="disk space"):
        store.add(REPO)
    assert hub.downloads == []


@pytest.mark.parametrize(
    ("status", "cause"),
    [(404, "has no lab/tiny"), (401, "HF_TOKEN"), (500, "HTTP 500"), (200, "ask you to sign in")],
)
def test_the_hubs_refusals_are_put_into_words(store, hub, status, cause):
    hub.status = status
    with pytest.raises(ModelError, match=cause):
        store.add(REPO)


def test_offline_mode_is_respected(store, hub, published, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(ModelError, match="HF_HUB_OFFLINE"):
        store.add(REPO)
    assert hub.requests == []


def test_a_hub_that_drops_every_connection_is_named(store, hub, monkeypatch):
    monkeypatch.setattr(loopback.Handler, "do_GET", lambda handler: None)
    with pytest.raises(ModelError, match=r"127\.0\.0\.1.*cannot be reached"):
        store.add(REPO)
