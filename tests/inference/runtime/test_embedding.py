import numpy as np
import pytest
from pytest import approx

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.runtime.embedding import embed_texts
from talkbooth.inference.store import Store
from tests.inference.store import samples


@pytest.mark.models
def test_texts_of_one_meaning_lie_close_whatever_they_are_batched_with(embedder):
    texts = [
        "That is a happy person",
        "That is a very happy person",
        "Today is a sunny day",
        "",
        "word " * 900,
    ]
    seen = []
    vectors = embed_texts([*texts, texts[0]], model=embedder, progress=lambda _, *counts: seen.append(counts))
    assert (vectors.shape, seen) == ((6, 384), [(5, 5)])
    assert np.linalg.norm(vectors, axis=1) == approx(np.ones(6), abs=1e-5)
    assert vectors[0] @ vectors[1] > 0.9 and vectors[0] @ vectors[2] < 0.35
    assert embed_texts(texts[:1], model=embedder)[0] == approx(vectors[5], abs=1e-5)


@pytest.fixture
def exported(tmp_path):
    """The files of an embedder whose graph computes nothing."""
    samples.voice(tmp_path / "encoder" / "onnx" / "model.onnx").with_suffix(".onnx.json").unlink()
    samples.write_json(tmp_path / "encoder" / "tokenizer.json", {})
    samples.write_json(tmp_path / "encoder" / "config.json", {"architectures": ["BertModel"]})
    return tmp_path / "encoder"


def test_an_embedder_is_stored_and_one_that_cannot_load_is_a_model_error(exported, tmp_path):
    store = Store(tmp_path / "home")
    assert store.add(exported).kind == "embedder"
    with pytest.raises(ModelError, match="talkbooth models verify encoder"):
        embed_texts(["hello"], model="encoder", store=store)


def test_other_models_are_not_taken_for_embedders(exported, tmp_path):
    store = Store(tmp_path / "home")
    samples.edit_json(exported / "config.json", architectures=["GPT2LMHeadModel"])
    with pytest.raises(ModelError, match="nor a sentence embedder"):
        store.add(exported)
    store.add(samples.voice(tmp_path / "anna.onnx"))
    with pytest.raises(ModelError, match="anna is not a sentence embedder"):
        embed_texts(["hello"], model="anna", store=store)
