"""A draft question that changes costs each architecture about the same."""

import pytest

from talkbooth.inference.engines import EngineOptions
from talkbooth.inference.engines.chat import Message, Sampling, TemplateOptions
from talkbooth.inference.engines.llama.engine import LlamaCppEngine
from tests.inference import chat_miniatures, miniatures

HISTORY = [
    Message("system", "You are a helpful voice assistant. Answer briefly in plain spoken sentences."),
    Message("user", "How do I make tea?"),
    Message("assistant", "Boil the water first, and then pour it over the leaves."),
]
QUESTION = "And how long should I wait before I take the leaves out of the pot?"
DRAFTS = (
    "",
    "And how long should I weigh",
    "And how long should I wait before I take the leaves out of the pond",
)


def reply_and_cost(path, drafts, monkeypatch):
    """The cost is the tokens that are read once the question is whole."""
    engine = LlamaCppEngine(path, EngineOptions(contexts={"a": 1024}))
    for draft in drafts:
        messages = [*HISTORY, Message("user", draft)]
        while not engine.prefill("a", messages, TemplateOptions(), whole=False, most=4 if draft else None):
            pass
    context, read = engine._contexts["a"], []
    decode = context._decode
    monkeypatch.setattr(context, "_decode", lambda tokens: (read.extend(tokens), decode(tokens)))
    engine.begin("a", [*HISTORY, Message("user", QUESTION)], Sampling())
    cost = len(read)
    return "".join(engine.step("a").text for _ in range(12)), cost


@pytest.mark.parametrize("make", [chat_miniatures.mamba, chat_miniatures.hybrid])
def test_a_recurrent_model_keeps_what_it_read_ahead_and_answers_the_same(make, tmp_path, monkeypatch):
    _, transformers = reply_and_cost(miniatures.llama(tmp_path / "llama.gguf"), DRAFTS, monkeypatch)
    path = make(tmp_path / "model.gguf")
    (fresh, whole), (reply, cost) = (reply_and_cost(path, drafts, monkeypatch) for drafts in ((), DRAFTS))
    assert reply == fresh and len(set(reply.split())) > 2
    assert cost <= transformers + 4 < whole / 5
