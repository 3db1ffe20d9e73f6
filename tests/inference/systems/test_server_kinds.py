"""A plain `url` and `model` against a strict stand-in for each kind of server."""

import socket
import time

import pytest

from talkbooth.inference import Forgot, ResponseError
from talkbooth.inference.base.system import Sent
from talkbooth.inference.systems import server
from tests.inference.clouds import REPLY, Anthropic, Gemini, Mistral, Ollama, OpenAI, Vllm, standing_in
from tests.inference.miniatures import vowels
from tests.inference.replies import ask, only, wait_until, written
from tests.inference.servers import connected, serving

CAN_THINK = [
    *((OpenAI, model) for model in ("gpt-5", "gpt-5.2", "o3")),
    *((Gemini, model) for model in ("gemini-2.5-flash", "gemini-3-pro")),
    (Anthropic, "claude-sonnet-4-5"),
    (Mistral, "mistral-small-latest"),
    *((Vllm, model) for model in ("Qwen/Qwen3-8B", "openai/gpt-oss-20b")),
    (Ollama, "qwen3:8b"),
]
CANNOT_THINK = [
    (OpenAI, "gpt-4o"),
    (Gemini, "gemma-3-27b-it"),
    (Mistral, "ministral-8b-latest"),
    (Vllm, "mistralai/Mistral-Small"),
    (Ollama, "llama3.2"),
]


@pytest.mark.parametrize("thinking", [False, True])
@pytest.mark.parametrize(("kind", "model"), CAN_THINK + CANNOT_THINK)
def test_each_answers_on_one_connection_and_thinks_only_if_the_study_says_so(
    monkeypatch, kind, model, thinking
):
    with (
        standing_in(kind, monkeypatch) as cloud,
        connected(cloud.url, model=model, thinking=thinking) as system,
    ):
        system.server.warm_up()
        cloud.refused.clear()
        reply = ask(system, "One?", "Two.", "Three?")
    assert (written(reply), cloud.refused, cloud.connections, len(cloud.taken)) == (REPLY, [], 1, 2)
    assert cloud.thought == (thinking and (kind, model) in CAN_THINK)
    messages = cloud.taken[-1].pop("messages")
    assert (only(Sent, reply), messages[0]["content"][:9]) == ([Sent(cloud.taken[-1])], "Be brief.")


@pytest.mark.parametrize(
    ("kind", "model"), [(OpenAI, "gpt-5"), (Gemini, "gemini-3-pro"), (Anthropic, "claude"), (Mistral, "any")]
)
def test_a_cloud_behind_another_address_is_sent_nothing_that_it_refuses(kind, model):
    with serving(kind()) as cloud, connected(cloud.url, model=model) as system:
        system.server.warm_up()
        assert (written(ask(system, "Hello?")), cloud.refused) == (REPLY, [])


def test_what_the_study_sets_is_never_left_out(monkeypatch):
    with (
        standing_in(OpenAI, monkeypatch) as cloud,
        connected(cloud.url, model="gpt-5", temperature=0.2) as system,
        pytest.raises(ResponseError, match="Not supported: 'temperature'"),
    ):
        ask(system, "Hello?")
    assert cloud.taken == []


def test_extra_fields_win_over_talkbooths_own(monkeypatch):
    extra = {"top_k": 5, "chat_template_kwargs": {"style": "terse"}}
    with standing_in(Vllm, monkeypatch) as cloud, connected(cloud.url, model="Qwen3", extra=extra) as system:
        ask(system, "Hello?", seed=7)
    body = cloud.taken[-1]
    assert (body["top_k"], body["temperature"], body["seed"], cloud.thought) == (5, 0.7, 7, False)
    assert body["chat_template_kwargs"]["style"] == "terse"


@pytest.mark.parametrize(("model", "temperature"), [("gpt-4o", 0), ("gpt-5", None)])
def test_a_judge_is_greedy_where_the_model_allows_it(monkeypatch, model, temperature):
    with (
        standing_in(OpenAI, monkeypatch) as cloud,
        connected(cloud.url, model=model, wished={"temperature": 0}) as system,
    ):
        ask(system, "Which?")
    assert (cloud.taken[-1].get("temperature"), cloud.thought) == (temperature, False)


def test_a_model_that_takes_only_sound_is_warmed_up_with_sound(monkeypatch):
    with (
        standing_in(OpenAI, monkeypatch) as cloud,
        connected(cloud.url, model="gpt-audio", audio_in=True) as system,
    ):
        system.server.warm_up()
        assert (len(cloud.taken), written(ask(system, vowels()))) == (1, REPLY)


def test_a_conversation_leaves_a_quarter_of_a_known_context_for_the_reply(monkeypatch):
    with standing_in(Vllm, monkeypatch) as cloud, connected(cloud.url, model="served") as system:
        assert only(Forgot, ask(system, *["word " * 10] * 7)) == []
        assert only(Forgot, ask(system, *["word " * 10] * 9)) == [Forgot(1)]


@pytest.mark.parametrize(("kind", "kept_warm"), [(Ollama, True), (OpenAI, False)])
def test_only_a_server_that_unloads_idle_models_is_kept_warm(monkeypatch, kind, kept_warm):
    monkeypatch.setattr(server, "KEEP_WARM_S", 0.02)
    with standing_in(kind, monkeypatch) as cloud, connected(cloud.url) as system:
        system.server.warm_up()
        wait_until(lambda: len(cloud.taken) > 2) if kept_warm else time.sleep(0.3)
    assert (len(cloud.taken) > 1) == kept_warm


def test_localhost_is_tried_on_ipv4_first(monkeypatch):
    """Windows lists ::1 first, and takes two seconds to give up on it."""
    tried, connect = [], socket.socket.connect

    def both(host, port, *_, **__):
        stream = (socket.SOCK_STREAM, socket.IPPROTO_TCP, "")
        return [
            (socket.AF_INET6, *stream, ("::1", port, 0, 0)),
            (socket.AF_INET, *stream, ("127.0.0.1", port)),
        ]

    def noting(self, address):
        tried.append(address[0])
        if address[0] == "::1":
            raise ConnectionRefusedError
        connect(self, address)

    with serving(Ollama()) as cloud, connected(cloud.url.replace("127.0.0.1", "localhost")) as system:
        monkeypatch.setattr(socket, "getaddrinfo", both)
        monkeypatch.setattr(socket.socket, "connect", noting)
        assert (written(ask(system, "Hello?")), tried) == (REPLY, ["127.0.0.1"])
