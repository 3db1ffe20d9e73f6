"""Adding from disk, and looking after what is stored."""

import os
import shutil
import subprocess
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Store, catalogue, home_folder
from tests.inference.store import samples

VERSION_1 = Path(__file__).parents[2] / "fixtures" / "store-v1"


@pytest.fixture
def source(tmp_path):
    return samples.chat_gguf(tmp_path / "in" / "Tiny Chat.gguf")


def test_a_file_is_copied_and_described(store, source):
    model = store.add(source)
    content = source.read_bytes()
    source.write_bytes(b"overwritten in place")
    assert (model.name, model.kind, model.quantization) == ("tiny-chat", "chat", "Q8_0")
    assert (model.licence, model.source, model.revision) == ("cc0-1.0", str(source.resolve()), None)
    assert (model.path.read_bytes(), model.size) == (content, len(content))
    assert store.list() == [model] == [Store(store.home).verify("tiny-chat")]


def test_the_digest_follows_the_content_and_not_the_names(store, source, tmp_path):
    first = store.add(source)
    assert store.add(samples.chat_gguf(tmp_path / "same.gguf")).sha256 == first.sha256
    assert store.add(samples.chat_gguf(tmp_path / "other.gguf", seed=1)).sha256 != first.sha256


def test_a_split_gguf_is_taken_whole_from_any_part(store, tmp_path):
    samples.chat_gguf(tmp_path / "big.gguf", parts=3)
    model = store.add(tmp_path / "big-00002-of-00003.gguf")
    assert (model.name, model.path.name) == ("big", "big-00001-of-00003.gguf")
    assert len(list(model.path.parent.glob("*.gguf"))) == 3
    (tmp_path / "big-00003-of-00003.gguf").unlink()
    with pytest.raises(ModelError, match=r"big-00003-of-00003\.gguf is missing"):
        store.add(tmp_path / "big-00001-of-00003.gguf", name="again")


def test_an_audio_model_keeps_its_projector(store, source, tmp_path):
    with pytest.raises(ModelError, match="not an audio projector"):
        store.add(source, projector=samples.projector_gguf(tmp_path / "sees.gguf", hears=False))
    projector = samples.projector_gguf(tmp_path / "hears.gguf")
    with pytest.raises(ModelError, match="is a projector"):
        store.add(projector)
    model = store.add(source, projector=projector)
    assert (model.kind, model.projector.read_bytes()) == ("chat", projector.read_bytes())


def test_a_voice_needs_its_settings_beside_it(store, tmp_path):
    graph = samples.voice(tmp_path / "anna.onnx")
    model = store.add(graph)
    assert (model.kind, model.path.with_suffix(".onnx.json").is_file()) == ("voice", True)
    graph.write_bytes(graph.read_bytes()[:-1])
    with pytest.raises(ModelError, match="truncated"):
        store.add(graph, name="cut")
    graph.with_suffix(".onnx.json").unlink()
    with pytest.raises(ModelError, match=r"a Piper voice with its \.onnx\.json beside it"):
        store.add(graph, name="alone")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-1], "truncated"),
        (lambda data: data[:60], "truncated"),
        (lambda data: b"", "truncated"),
        (lambda data: b"<html>Not found</html>", "not a GGUF file"),
    ],
)
def test_a_bad_file_is_refused_and_leaves_nothing(store, source, spoil, cause):
    source.write_bytes(spoil(source.read_bytes()))
    with pytest.raises(ModelError, match=cause):
        store.add(source)
    assert store.names() == store.unfinished() == []


def test_a_gguf_is_not_passed_off_as_another_quantization(store, source):
    with pytest.raises(ModelError, match="is Q8_0, not Q4_K_M"):
        store.add(source, quantization="Q4_K_M")


@pytest.mark.parametrize("name", ["", "../out", "a/b", ".partial", "nul", "ends.", "two words"])
def test_a_name_must_suit_every_file_system(store, source, name):
    with pytest.raises(ModelError, match="cannot be a model's name"):
        store.add(source, name=name)
    with pytest.raises(ModelError, match="no model named"):
        store.remove(name)
    assert not store.has(name)
    assert not store.home.exists()


def test_a_missing_model_names_the_command_and_near_names(store, source):
    store.add(source)
    with pytest.raises(ModelError, match=r"talkbooth models add whisper-base$"):
        store.get("whisper-base")
    with pytest.raises(ModelError, match="Did you mean tiny-chat"):
        store.get("tinychat")
    with pytest.raises(ModelError, match="Did you mean whisper-base"):
        store.add("wisper-base")


def test_a_mistyped_path_is_not_sent_to_the_hub(store, hub):
    with pytest.raises(ModelError, match="file or folder that exists"):
        store.add("weights/chat.gguf")
    assert hub.requests == []


@pytest.mark.parametrize(
    ("harm", "cause"), [(Path.unlink, "is missing"), (lambda path: os.truncate(path, 9), "is truncated")]
)
def test_a_damaged_model_is_refused_until_its_name_is_added(store, source, harm, cause):
    model = store.add(source)
    harm(model.path)
    with pytest.raises(ModelError, match=rf"(?s){cause}.*talkbooth models add tiny-chat$"):
        store.get("tiny-chat")
    assert (store.list(), store.names()) == ([], ["tiny-chat"])
    assert store.add("tiny-chat") == model == store.verify("tiny-chat")


def test_a_failed_checksum_is_remembered_until_repair(store, source):
    model = store.add(source)
    samples.flip_last_byte(model.path)
    assert store.has(model.name)
    for check in (store.verify, store.get):
        with pytest.raises(ModelError, match="does not match its checksum"):
            check(model.name)
    assert store.add(source) == store.verify(model.name)


def test_add_notices_a_changed_byte_without_a_verify(store, source):
    model = store.add(source)
    samples.flip_last_byte(model.path)
    assert store.add(source).path.read_bytes() == source.read_bytes()


def test_a_repair_takes_the_same_files_from_a_new_place(store, source, tmp_path):
    model = store.add(source)
    model.path.unlink()
    moved = source.rename(tmp_path / "moved.gguf")
    with pytest.raises(ModelError, match="no longer exists"):
        store.add(model.name)
    assert store.add(moved, name=model.name).sha256 == model.sha256


def test_adding_again_reads_nothing(store, source):
    model = store.add(source)
    for file in model.path.parent.glob("*.gguf"):
        os.utime(file, (1e9, 1e9))  # A coarse clock could give it the manifest's own time.
    steps = []
    assert store.add(source, progress=lambda *report: steps.append(report)) == model
    assert steps == []


def test_a_name_never_passes_to_another_model(store, source, tmp_path, hub):
    model = store.add(source)
    other = samples.chat_gguf(tmp_path / "other.gguf", seed=1)
    shutil.copyfile(other, source)
    store.verify(model.name)
    for newcomer in (other, source, "lab/tiny"):
        with pytest.raises(ModelError, match="belongs to a different model"):
            store.add(newcomer, name=model.name)
    assert store.verify(model.name) == model
    assert hub.requests == []


def test_files_put_into_the_store_by_hand_are_not_replaced(store):
    placed = samples.chat_gguf(store.folder / "mine" / "mine.gguf")
    with pytest.raises(ModelError, match="Move it elsewhere"):
        store.add(placed)
    assert placed.exists()


def interrupt(step, done, total):
    if "copying" in step and done:
        raise KeyboardInterrupt


def test_ctrl_c_leaves_the_store_as_it_was(store, source):
    with pytest.raises(KeyboardInterrupt):
        store.add(source, progress=interrupt)
    assert store.names() == store.unfinished() == []
    assert store.add(source) == store.verify("tiny-chat")


def test_a_repair_stopped_between_its_renames_keeps_the_pin(store, source, tmp_path):
    folder = store.add(source).path.parent
    (store.folder / ".partial" / folder.name).mkdir()
    folder.rename(store.folder / ".partial" / folder.name / "replaced")
    with pytest.raises(ModelError, match="different model"):
        store.add(samples.chat_gguf(tmp_path / "other.gguf", seed=1), name=folder.name)
    store.verify(folder.name)


def test_a_source_that_changes_during_the_copy_is_refused(store, source):
    def rewrite(step, done, total):
        if "copying" in step and not done:
            samples.flip_last_byte(source)

    with pytest.raises(ModelError, match="changed while"):
        store.add(source, progress=rewrite)


def test_a_second_add_waits_for_the_first_and_reuses_it(store, source):
    steps, waiting = [], threading.Event()

    def note(step, done, total):
        steps.append(step)
        waiting.set()

    second = threading.Thread(target=Store(store.home).add, args=[source], kwargs={"progress": note})

    def start_second(step, done, total):
        if "copying" in step and not done:
            second.start()
            waiting.wait()

    store.add(source, progress=start_second)
    second.join()
    assert steps[0].startswith("tiny-chat: waiting")
    assert not any("copying" in step for step in steps)


def test_a_full_disk_is_found_before_copying(store, source, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=5000))
    with pytest.raises(ModelError, match=r"615 kB.*5 kB free.*TALKBOOTH_HOME"):
        store.add(source)


def test_a_home_that_cannot_be_written_is_named(source):
    with pytest.raises(ModelError, match="Tiny Chat"):
        Store(home=source).add(source, name="mine")


def test_remove_deletes_only_the_stored_copy(store, source):
    store.remove(store.add(source).name)
    assert store.names() == store.unfinished() == []
    assert source.exists()


@pytest.fixture
def version_1(tmp_path):
    return Store(shutil.copytree(VERSION_1, tmp_path / "v1"))


def test_a_store_of_format_1_is_read(version_1):
    model = version_1.verify("sample")
    assert (model.kind, model.source, model.licence) == ("whisper", "lab/sample", "mit")
    assert (model.path, model.revision) == (version_1.folder / "sample", "1" * 40)
    assert model.sha256 == "2b6e3d4a0e3d1b3bfb265d7c9cfcd87e392d888ca84860c63111696088d3cb2b"


def test_a_later_format_is_refused_and_left_alone(version_1, source):
    manifest = version_1.folder / "sample" / "manifest.json"
    samples.edit_json(manifest, format=3, novelty=True)
    before = manifest.read_bytes()
    for attempt in (lambda: version_1.get("sample"), lambda: version_1.add(source, name="sample")):
        with pytest.raises(ModelError, match="newer Talkbooth"):
            attempt()
    assert manifest.read_bytes() == before


@pytest.mark.parametrize("content", [b"", b"[]", b'{"format": "1"}', b'{"format": 1}', b"\xff"])
def test_a_model_with_a_spoilt_manifest_can_be_added_again(store, source, content):
    model = store.add(source)
    (model.path.parent / "manifest.json").write_bytes(content)
    with pytest.raises(ModelError, match=r"manifest\.json is missing or unreadable"):
        store.get(model.name)
    assert store.add(source) == model


def test_the_environment_chooses_the_home(monkeypatch, tmp_path):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path))
    assert Store().folder == tmp_path / "models"
    monkeypatch.delenv("TALKBOOTH_HOME")
    assert home_folder().name == "talkbooth"


def test_only_tested_catalogue_entries_claim_a_revision_size_or_checksum():
    for entry in catalogue().values():
        claims = {bool(entry.revision), bool(entry.download_size), bool(entry.checksums)}
        assert claims == {entry.tested}, entry.name


def test_reading_the_store_loads_no_engine_converter_or_hub_client(version_1):
    script = (
        "import pathlib, sys; from talkbooth.inference.store import Store, catalogue;"
        "Store(pathlib.Path(sys.argv[1])).add('sample'); catalogue(); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", script, version_1.home], text=True).split()
    heavy = {"huggingface_hub", "httpx2", "gguf", "safetensors", "ctranslate2", "llama_cpp", "onnxruntime"}
    assert not heavy & set(loaded)
