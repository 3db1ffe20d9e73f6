"""Calls in the real engine, and in the syntax of every real chat template."""

import json
import re

import pytest

from talkbooth.inference import Prompted, Thought, Tool, ToolCall, ToolRound
from talkbooth.inference.engines.chat import TemplateOptions
from talkbooth.inference.engines.llama.template import Template
from talkbooth.inference.engines.tool_chat import arguments_of, round_messages
from tests.inference import chat_miniatures, llama_source, miniatures
from tests.inference.engines.test_templates import NO_CHAT
from tests.inference.replies import ask, cascade, only, runtime_for, shown, systems_config, written
from tests.inference.toolbox import PROPERTIES, TOOLS, ask_after

pytestmark = pytest.mark.models

CALL = ToolCall("add_item", '{"item": "crème fraîche", "count": -2.5, "shop": "far away"}')
ASKED = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Add it."}]
KNOWN_TO_HAVE_TOOLS = (
    "Qwen2.5|Qwen3-0|Qwen3.5|Qwen3-Coder|Llama-3.[123]-|gemma-4|Mistral|GLM|granite-4|LFM2.5-8B"
)


def test_each_template_shows_tools_calls_and_results_and_its_own_calls_are_read_back():
    for name, source in llama_source.templates().items():
        if NO_CHAT.search(name) or "ASR" in name:
            continue
        template = Template(source, bos="<s>", eos="</s>")
        chat = [*ASKED, *round_messages(ToolRound((CALL,), ("It is added.",)), 1, arguments_of)]
        text = template.render(chat, TemplateOptions(tools=TOOLS))
        # Some escape what is not ASCII.
        assert all(each in text for each in ("Be brief.", "Adds.", "me fra", "It is added.")), name
        assert template.own_syntax(TOOLS) or not re.search(KNOWN_TO_HAVE_TOOLS, name), name
        assert ("You can use these tools" in text) == (template.own_syntax(TOOLS) is None), name
        if re.search(KNOWN_TO_HAVE_TOOLS, name):
            syntax = template.call_syntax(TOOLS)
            turn = text.rpartition("Add it.")[2]
            turn = turn[turn.index(syntax.trigger) :]
            assert any(reads_as_the_call(syntax, turn[:end]) for end in range(60, len(turn))), name


def test_sixty_tools_with_many_optional_parameters_have_a_grammar_of_modest_size():
    slots = {f"slot_{n}": {"type": "string"} for n in range(14)} | {
        "tags": {"type": "array"},
        "n": {"type": "integer"},
    }
    tools = tuple(
        Tool(f"tool_{n}", "", {"type": "object", "properties": slots, "required": []}) for n in range(62)
    )
    syntax = Template(llama_source.templates()["Qwen-Qwen2.5-7B-Instruct"], bos="", eos="").call_syntax(tools)
    text = '<tool_call>\n{"name": "tool_61", "arguments": {"n": 3}}\n</tool_call><|im_end|>\n'
    assert (syntax.read(text), len(syntax.grammar("")) < 300_000) == (
        (ToolCall("tool_61", '{"n": 3}'),),
        True,
    )


def reads_as_the_call(syntax, text):
    try:
        return [arguments_of(call) for call in syntax.read(text)] == [arguments_of(CALL)]
    except ValueError:
        return False


# By name: the template, and what the model recites. It knows nothing of a call but how one begins.
MODELS = {
    "json": ("Qwen-Qwen3-0.6B", "Sure.<tool_call>"),
    "tags-after-a-thought": ("Qwen3.5-4B", " tricky</think>\n\nSure.<tool_call>"),
    "in-the-prompt": ("microsoft-Phi-3.5-mini-instruct", "Sure.<tool_call>"),
    "without-its-marker": ("Qwen-Qwen2.5-7B-Instruct", 'Sure. {"name'),
}


@pytest.mark.parametrize("name", MODELS)
def test_a_model_that_begins_a_call_can_only_end_it_validly_and_none_of_it_is_said(
    name, mini_store, tmp_path
):
    template, chain = MODELS[name]
    source = llama_source.templates()[template]
    mini_store.add(chat_miniatures.reciting(tmp_path / "model.gguf", "qwen35", source, [chain]), name=name)
    spec = cascade("caller", name, thinking="think" in chain, context=2048)
    with runtime_for(mini_store, systems_config(spec)) as runtime:
        runtime.warm_up()
        pieces = ask(runtime.system("caller"), "Add eggs.", tools=TOOLS[:1])
    assert shown(pieces) == written(pieces).strip() == "Sure."
    assert set(only(ToolCall, pieces)) == {ToolCall("call")}
    assert ("tricky" in "".join(x.text for x in only(Thought, pieces))) == ("think" in chain)


def test_random_weights_keep_to_the_types_of_the_parameters(mini_store, tmp_path):
    from talkbooth.inference.engines.chat import Sampling
    from talkbooth.inference.engines.llama.context import Context
    from talkbooth.inference.engines.llama.model import Model

    model = Model(miniatures.llama(tmp_path / "model.gguf"), None, gpu=False, threads=1)
    context, syntax = Context(model, 2048, 1), model.template.call_syntax(TOOLS[1:])
    for seed in range(4):
        context.read(model.tokenize(f"{seed}?", special=False))
        context.start(Sampling(2.0, seed=seed, grammar=syntax.grammar("")))
        for call in syntax.read("".join(iter(context.draw, None))):
            given = json.loads(call.arguments)
            assert {"item", "count"} <= given.keys() <= PROPERTIES.keys()
            assert isinstance(given["item"], str) and isinstance(given["count"], int | float)
            assert given.get("shop", "near") in ("near", "far away") and given.get("urgent", True) in (
                True,
                False,
            )


def test_the_prompt_holds_the_results_and_a_reply_that_may_not_call_comes_to_words(mini_store, tmp_path):
    source = llama_source.templates()["Qwen-Qwen2.5-7B-Instruct"]
    path = chat_miniatures.reciting(tmp_path / "model.gguf", "qwen35", source, ["Done<tool_call>"])
    mini_store.add(path, name="insistent")
    with runtime_for(
        mini_store, systems_config(cascade("caller", "insistent", context=768), max_words=2)
    ) as runtime:
        runtime.warm_up()
        pieces = ask_after(runtime.system("caller"), [CALL], may_call=False)
    assert '<tool_response>\n{"result": 0}' in only(Prompted, pieces)[0].text
    assert shown(pieces).startswith("Done") and not only(ToolCall, pieces) and "<" not in written(pieces)
