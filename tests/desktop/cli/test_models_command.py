import io
import json
import os

import pytest
from rich.console import Console
from typer.testing import CliRunner

from talkbooth.desktop.cli import models, terminal
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store import Store, catalogue
from talkbooth.study.lifecycle.study_folder import create_study
from tests.inference.store import loopback, samples


@pytest.fixture
def store(tmp_path, monkeypatch):
    monkeypatch.setenv("TALKBOOTH_HOME", str(tmp_path / "home"))
    return Store()


@pytest.fixture
def hub(tmp_path, monkeypatch):
    with loopback.serving(monkeypatch) as served:
        served.publish(samples.chat_gguf(tmp_path / "repo" / "tiny-Q8_0.gguf").parent)
        yield served


@pytest.fixture
def stored(store, tmp_path):
    return [store.add(samples.chat_gguf(tmp_path / f"{name}.gguf")) for name in ("first", "second")]


def run(*arguments, typed=""):
    return CliRunner().invoke(models.app, list(map(str, arguments)), input=typed, catch_exceptions=False)


def test_add_takes_several_sources_and_keeps_progress_off_standard_output(store, hub, tmp_path):
    result = run("add", loopback.REPO, samples.voice(tmp_path / "anna.onnx"))
    assert result.stdout.splitlines() == [
        "tiny is ready (chat, Q8_0, 615 kB, licence mit).",
        "anna is ready (voice, 66 bytes, licence unknown).",
    ]
    assert "tiny: downloading 615 kB" in result.stderr
    assert store.names() == ["anna", "tiny"]


def test_a_study_that_cannot_run_here_downloads_nothing_unless_told_to(store, hub, tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    create_study(study := tmp_path / "study", "arena")
    said = run("add", study, "--dry-run").stdout
    assert all(words in said for words in ("Download: About", "Disk:", "of GPU memory", "does not have what"))
    with pytest.raises(ModelError, match=r"(?s)no working NVIDIA GPU.*Nothing was downloaded.*--anyway"):
        run("add", study)
    assert hub.requests == []
    with pytest.raises(ModelError, match="whisper-turbo cannot be added"):
        run("add", study, "--anyway")
    assert hub.requests


def test_a_dry_run_adds_no_single_model(store, hub):
    with pytest.raises(ModelError, match="for a study's folder"):
        run("add", loopback.REPO, "--dry-run")
    assert hub.requests == []


def test_add_passes_on_its_options(store, hub, tmp_path):
    first = hub.head
    samples.projector_gguf(tmp_path / "repo" / "mmproj-f16.gguf")
    second = hub.publish(tmp_path / "repo")
    run("add", loopback.REPO, "--name", "old", "--revision", first, "--licence", "ours")
    run("add", loopback.REPO, "--file", "tiny-Q8_0.gguf", "--projector", "f16", "--quantization", "Q8_0")
    old, hearing = store.list()
    assert (old.revision, old.licence) == (first, "ours")
    assert (hearing.name, hearing.revision, hearing.projector.name) == (
        "tiny-q8_0",
        second,
        "mmproj-f16.gguf",
    )


def test_one_name_for_two_sources_is_refused_before_either_is_added(store, tmp_path):
    with pytest.raises(ModelError, match="one at a time"):
        run("add", samples.voice(tmp_path / "a.onnx"), samples.voice(tmp_path / "b.onnx"), "--name", "x")
    assert store.names() == []


def test_list_shows_whole_damaged_and_catalogue_models(stored):
    whole, damaged = stored
    os.truncate(damaged.path, 10)
    document = json.loads(run("list", "--json").stdout)
    assert [(m["name"], m["path"], m["sha256"]) for m in document["models"]] == [
        ("first", str(whole.path), whole.sha256)
    ]
    assert [m["name"] for m in document["damaged"]] == ["second"]
    assert [entry["name"] for entry in document["catalogue"]] == list(catalogue())

    lines = {line.split()[0]: line for line in run("list").stdout.splitlines() if line}
    assert "615 kB" in lines["first"]
    assert lines["Repair"].endswith("talkbooth models add second")
    assert "untested" in lines["llama-3.1-8b"]
    assert "293 MB" in lines["whisper-base"]


def test_looking_at_an_empty_store_creates_nothing(store):
    assert run("list").stdout.startswith("No models yet")
    assert "no models" in run("verify").stdout
    assert not store.home.exists()


def test_verify_checks_every_model_before_it_fails(stored):
    assert stored[1].sha256 in run("verify", "second").stdout
    for model in stored:
        samples.flip_last_byte(model.path)
    with pytest.raises(ModelError, match=r"(?s)first is damaged.*second is damaged"):
        run("verify")


def test_remove_asks_first(store, stored):
    assert "Delete first from" in run("remove", "first", typed="\n").stderr
    unanswered = CliRunner().invoke(models.app, ["remove", "first"])
    assert unanswered.exit_code == 2
    assert "--yes" in unanswered.stderr
    assert store.list() == stored
    run("remove", "first", typed="y\n")
    assert store.names() == ["second"]
    run("remove", "second", "--yes")
    assert store.names() == []


def test_remove_deletes_nothing_if_one_name_is_wrong(store, stored):
    with pytest.raises(ModelError, match="Did you mean second"):
        run("remove", "first", "secnod", "--yes")
    assert store.list() == stored


def test_fetch_adds_only_what_is_missing_with_a_bar_on_a_terminal(store, stored, hub, monkeypatch):
    store.add(loopback.REPO).path.unlink()
    screen = io.StringIO()
    monkeypatch.setattr(
        terminal, "err", Console(file=screen, force_terminal=True, _environ={"TERM": "xterm"})
    )
    models.fetch(store, ["first", "tiny"])
    assert store.has("tiny")
    assert "tiny: downloading 615 kB" in screen.getvalue()
    assert "\x1b[" in screen.getvalue()
    assert "first" not in screen.getvalue()


def test_fetch_downloads_nothing_if_one_name_is_unknown(store, hub):
    with pytest.raises(ModelError, match="Did you mean piper-john"):
        models.fetch(store, ["whisper-base", "piper-jon"])
    assert hub.requests == []
