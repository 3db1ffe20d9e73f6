"""Thoughts in the real engine, with real templates and vocabularies around models that recite."""

import datetime
import shutil

import pytest

from talkbooth.inference import Cut, Prompted, Thought
from talkbooth.inference.engines import EngineOptions
from talkbooth.inference.engines.chat import Message, Sampling, TemplateOptions
from talkbooth.inference.engines.llama import engine as llama_engine
from talkbooth.inference.engines.llama import generation
from talkbooth.inference.engines.llama.engine import LlamaCppEngine
from talkbooth.study.lifecycle import protocol
from talkbooth.study.lifecycle.study_folder import create_study, open_study
from tests.conftest import ROOT
from tests.inference import chat_miniatures, llama_source
from tests.inference.replies import ask, cascade, only, runtime_for, shown, systems_config, written
from tests.study import fakes

VERDICT = 'root ::= "Tie"'
QWEN = " tricky</think>\n\nParis.<|im_end|>"
# By name: the vocabulary, the template, what the model recites, and the end of its thought.
MODELS = {
    "opened-by-the-template": ("qwen35", "Qwen3.5-4B", [QWEN], "</think>"),
    "opened-by-the-model": ("qwen35", "Qwen-Qwen3-0.6B", [f"<think>Hmm{QWEN}"], "</think>"),
    "with-no-switch": ("qwen35", "LFM2.5-8B-A1B", [f"<think>Hmm{QWEN}"], "</think>"),
    "in-special-tokens": (
        "gemma-4",
        "google-gemma-4-31B-it",
        ["<|channel>thought tricky<channel|>Paris.<turn|>"],
        "<channel|>",
    ),
}


def thought_of(pieces):
    return "".join(piece.text for piece in only(Thought, pieces))


@pytest.fixture(scope="module", params=MODELS)
def model(request, mini_store, tmp_path_factory):
    vocabulary, template, chains, end = MODELS[name := request.param]
    path = tmp_path_factory.mktemp("reciting") / "model.gguf"
    mini_store.add(
        chat_miniatures.reciting(path, vocabulary, llama_source.templates()[template], chains), name=name
    )
    systems = cascade("plain", name), cascade("thinker", name, thinking=True)
    with runtime_for(mini_store, systems_config(*systems, max_words=5)) as runtime:
        runtime.warm_up()
        yield runtime, end


@pytest.mark.models
def test_by_default_a_model_does_not_think(model):
    pieces = ask(model[0].system("plain"), "The capital of France?")
    assert written(pieces).strip() == "Paris." and "tricky" not in thought_of(pieces)
    assert "The capital of France?" in only(Prompted, pieces)[0].text


@pytest.mark.models
def test_a_thought_is_kept_apart_from_the_reply(model):
    runtime, end = model
    pieces = ask(runtime.system("thinker"), "The capital of France?")
    assert shown(pieces) == written(pieces).strip() == "Paris." and thought_of(pieces).endswith(
        f"tricky{end}"
    )


@pytest.mark.models
def test_a_grammar_starts_after_the_thought(model):
    runtime, end = model
    pieces = ask(runtime.verbatim("thinker"), "Which?", grammar=VERDICT)
    assert written(pieces) == "Tie" and end in thought_of(pieces)
    assert written(ask(runtime.verbatim("plain"), "Which?", grammar=VERDICT)) == "Tie"


@pytest.mark.models
@pytest.mark.parametrize(
    "thought", [" tricky well tricky", " tricky<|im_end|>"], ids=["endless", "unanswered"]
)
def test_a_thought_takes_none_of_the_replys_room_and_is_ended_if_it_must_be(tmp_path, monkeypatch, thought):
    for module in (llama_engine, generation):
        monkeypatch.setattr(module, "THOUGHT_TOKENS", 512)
    chains = [thought, "</think>\n\n on and on"]
    path = chat_miniatures.reciting(
        tmp_path / "m.gguf", "qwen35", llama_source.templates()["Qwen3.5-4B"], chains
    )
    engine = LlamaCppEngine(path, EngineOptions(contexts={"plain": 256, "thinker": 256 + 512}))
    words = {}
    for name in ("plain", "thinker"):
        engine.begin(name, [Message("user", "Go on.")], Sampling(), TemplateOptions(name == "thinker"))
        steps = [engine.step(name)]
        while not steps[-1].ending:
            steps.append(engine.step(name))
        words[name] = len("".join(step.text for step in steps).split())
    assert "".join(step.thought for step in steps).endswith("</think>\n\n")
    assert words["thinker"] >= words["plain"] > 200


@pytest.mark.models
def test_the_studys_date_reaches_the_model(mini_store, tmp_path):
    template = llama_source.templates()["meta-llama-Llama-3.2-3B-Instruct"]
    path = chat_miniatures.reciting(tmp_path / "m.gguf", "llama-bpe", template, ["Paris.<|eot_id|>"])
    mini_store.add(path, name="dated")
    with runtime_for(
        mini_store, systems_config(cascade("a", "dated"), date=datetime.date(2001, 2, 3))
    ) as runtime:
        runtime.warm_up()
        pieces = ask(runtime.system("a"), "When?")
    assert "Today Date: 03 Feb 2001" in only(Prompted, pieces)[0].text
    assert written(pieces) == "Paris." and not only(Cut, pieces)


def test_a_new_study_keeps_the_day_on_which_it_was_made(tmp_path):
    before = datetime.date.today()
    create_study(tmp_path, "demo")
    assert before <= open_study(tmp_path).systems_config.date <= datetime.date.today()


def test_a_study_that_the_release_froze_leaves_thinking_to_its_templates_until_it_is_amended(tmp_path):
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "study-v1", tmp_path / "study")

    def state():
        study = open_study(folder)
        setup = protocol.setup_of(study, fakes.FakeRuntime(study).descriptions)
        changes = protocol.changes(protocol.in_force(study).setup, setup)
        return study.settings.systems[0].template_options(study.systems_config).thinking, changes

    assert state() == (None, [])
    text = (folder / "study.toml").read_text(encoding="utf-8")
    (folder / "study.toml").write_text(text.replace("[[systems]]", "[[systems]]\nthinking = false", 1))
    assert state() == (False, ["systems"])
