"""A call and its result, with a strict stand-in for each kind of server and with the real llama-server."""

import dataclasses
import json

import pytest

from talkbooth.inference import ResponseError, ToolCall
from talkbooth.inference.systems.server.tool_calls import UNREAD
from tests.inference import chat_miniatures, llama_source
from tests.inference.clouds import REPLY, Anthropic, Gemini, Mistral, Ollama, OpenAI, Vllm, standing_in
from tests.inference.replies import ask, only, written
from tests.inference.servers import DONE, answer, connected, event, llama_server, mock_server
from tests.inference.toolbox import TOOLS, ask_after

CALLS = [("add_item", '{"item": "crème", "count": 6}'), ("call", "")]


@pytest.mark.parametrize("kind", [OpenAI, Gemini, Anthropic, Mistral, Vllm, Ollama])
def test_each_kind_makes_two_calls_and_takes_their_results(kind, monkeypatch):
    with standing_in(kind, monkeypatch) as cloud, connected(cloud.url) as system:
        system.server.warm_up()
        cloud.refused.clear()
        cloud.calls = CALLS
        calls = only(ToolCall, ask(system, "Add eggs.", tools=TOOLS))
        assert [(each.name, each.arguments) for each in calls] == [CALLS[0], ("call", "{}")]
        assert (written(ask_after(system, calls, may_call=False)), cloud.refused) == (REPLY, [])
    last = cloud.taken[-1]
    assert [each["content"] for each in last["messages"][-2:]] == ['{"result": 0}', '{"result": 1}']
    assert (last["tool_choice"], "tool_choice" in cloud.taken[-2]) == ("none", False)


def test_a_benchmark_can_force_a_call(monkeypatch):
    with standing_in(OpenAI, monkeypatch) as cloud, connected(cloud.url) as system:
        ask(system, "Add eggs.", tools=TOOLS, must_call=True)
    assert cloud.taken[-1]["tool_choice"] == "required"


def test_broken_arguments_do_not_break_the_next_request(monkeypatch):
    with standing_in(OpenAI, monkeypatch) as cloud, connected(cloud.url) as system:
        assert written(ask_after(system, [ToolCall("add_item", '{"item": ')])) == REPLY


def test_a_model_that_speaks_may_call_without_a_sound(monkeypatch):
    speaking = {"model": "gpt-audio", "server_voice": "alloy"}
    with standing_in(OpenAI, monkeypatch) as cloud, connected(cloud.url, **speaking) as system:
        cloud.calls = CALLS[:1]
        calls = only(ToolCall, ask(system, "Add eggs.", tools=TOOLS))
        assert len(calls) == 1 and written(ask_after(system, calls)) == REPLY


def streamed(*events, ending="stop"):
    with mock_server() as mock, connected(mock.url) as system:
        mock.script = [answer(*events, event(ending), DONE)]
        return ask(system, "Add eggs.", tools=TOOLS)


@pytest.mark.parametrize("call", ['<tool_call>{"name": "call"}', '[{"name": "call"}]', "add_item(item='x')"])
def test_a_call_that_the_server_leaves_in_the_text_is_never_said(call):
    pieces = streamed(*(event(content=each) for each in f"I will add 2 < 3. {call}"))
    assert written(pieces) == "I will add 2 < 3. "
    assert only(ToolCall, pieces) == [ToolCall(UNREAD, json.dumps({"text": call}))]


def test_words_that_only_look_like_the_start_of_a_call_are_said():
    text = "<think>Use {x}? No, not at all.</think>It is your call"
    pieces = streamed(*(event(content=each) for each in ("<think>Use {x}? No, not at all.", text[31:])))
    assert (written(pieces), only(ToolCall, pieces)) == (text, [])


def test_a_call_that_is_cut_short_or_endless_is_not_made():
    part = event(tool_calls=[{"index": 0, "id": "a", "function": {"name": "call", "arguments": "{" * 999}}])
    assert not only(ToolCall, streamed(part, ending="length"))
    with pytest.raises(ResponseError, match="characters of calls"):
        streamed(*[part] * 60)


@pytest.mark.models
def test_llama_server_calls_natively_or_is_refused_if_its_template_would_drop_the_tools(tmp_path):
    templates, chain = llama_source.templates(), '<tool_call>\n{"name":"read","arguments":{}}</tool_call>\n'
    model = chat_miniatures.reciting(
        tmp_path / "m.gguf", "qwen35", templates["Qwen-Qwen2.5-7B-Instruct"], [chain]
    )
    # Where the grammar leaves it a choice, it takes the token that ends a turn.
    extra = {"max_tokens": 60, "logit_bias": {"151645": 1}}
    with llama_server(model, tmp_path / "log") as url, connected(url, extra=extra, temperature=0) as system:
        # A tool named "call" would replace a rule of llama-server's own grammar.
        tool = dataclasses.replace(TOOLS[0], name="read")
        calls = only(ToolCall, pieces := ask(system, "Read it.", tools=(tool,)))
        assert ([each.name for each in calls], written(pieces)) == (["read"], "")
        assert ask_after(system, calls)
    (plain := tmp_path / "plain.jinja").write_text(templates["microsoft-Phi-3.5-mini-instruct"])
    with (
        llama_server(model, tmp_path / "log", "--chat-template-file", plain) as url,
        connected(url) as system,
        pytest.raises(ResponseError, match="no place for tools"),
    ):
        ask(system, "Read it.", tools=TOOLS)
