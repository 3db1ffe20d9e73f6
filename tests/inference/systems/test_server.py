"""What a real server cannot be made to do on demand. test_llama_server.py and test_contract.py run real ones."""

import base64
import contextlib
import json
import threading
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import ValidationError

from talkbooth.inference import Cut, Forgot, Phrase, ResponseError, Sound
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.sound import resample
from talkbooth.inference.base.sound_files import decode, wav_bytes
from talkbooth.inference.base.system import Prompted, Sent, Thought
from tests.inference.miniatures import vowels
from tests.inference.replies import PATIENCE_S, ask, only, request, runtime_for, systems_config, written
from tests.inference.servers import (
    DONE,
    answer,
    audio_event,
    connected,
    event,
    free_port,
    mock_server,
    saying,
    server,
    stall,
    tone,
)

KEY = "sk-7Qx/Zr41vLm0pT9wYb2c"


@pytest.fixture
def mock():
    with mock_server() as mock, contextlib.ExitStack() as mock.systems:
        yield mock


def system(mock, *script, **settings):
    mock.script += script
    return mock.systems.enter_context(connected(mock.url, **settings))


def test_the_request_holds_the_conversation_and_only_what_the_study_sets(mock):
    cloud = system(mock, saying("Hi."), top_p=0.5, extra={"safe_prompt": True})
    reply = ask(cloud, "One?", "Two.", "Three?", seed=7)
    turns = [("system", "Be brief."), ("user", "One?"), ("assistant", "Two."), ("user", "Three?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    fields = {"model": "theirs", "stream": True, "top_p": 0.5, "safe_prompt": True}
    assert mock.bodies == [fields | {"messages": messages}]
    assert (only(Sent, reply), json.loads(only(Prompted, reply)[0].text)) == ([Sent(fields)], messages)
    assert "authorization" not in mock.headers[0]


THOUGHT = [{"type": "thinking", "thinking": [{"type": "text", "text": "They want a capital."}]}]


@pytest.mark.parametrize(
    "before",
    [
        b"",
        event(content=THOUGHT),
        *(event(**{key: "They want a capital."}) for key in ("reasoning", "reasoning_content")),
    ],
    ids=["no thought", "a thinking part", "reasoning", "reasoning_content"],
)
def test_content_can_be_a_list_of_parts_and_a_thought_is_kept_apart(mock, before):
    parts = [{"type": "text", "text": "It is Paris."}, {"type": "reference", "reference_ids": [1]}]
    reply = ask(system(mock, answer(before, event("stop", content=parts), DONE)), "Hello?")
    thought = "".join(piece.text for piece in only(Thought, reply))
    assert (written(reply), thought) == (
        "It is Paris.",
        "<think>They want a capital.</think>" if before else "",
    )


def test_half_a_surrogate_pair_cannot_reach_the_journal(mock):
    half = b'data: {"choices": [{"delta": {"content": "Hi \\ud83d"}}]}\n\n'
    assert written(ask(system(mock, answer(half, event("stop"), DONE)), "Hello?")).encode() == b"Hi ?"


def test_the_waveform_arrives_as_wav_at_16_khz(mock):
    ask(system(mock, saying("Hi."), audio_in=True), resample(vowels(), 48_000))
    (part,) = mock.bodies[0]["messages"][-1]["content"]
    sent = decode(base64.b64decode(part["input_audio"]["data"]))
    assert (part["type"], part["input_audio"]["format"], sent.rate) == ("input_audio", "wav", 16_000)
    assert np.abs(sent.samples - vowels().samples).max() < 0.02


@pytest.mark.parametrize("form", ["pcm16", "one wav", "a wav per chunk"])
def test_the_servers_own_voice_comes_back_whole(mock, form):
    samples = np.frombuffer(tone(0.5), "<i2") / np.float32(32768)
    whole = tone(0.5) if form == "pcm16" else wav_bytes(Sound(samples, 24_000))
    chunks = [whole[:1001], whole[1001:]]
    if form == "a wav per chunk":
        chunks = [wav_bytes(Sound(half, 24_000)) for half in np.split(samples, 2)]
    script = answer(audio_event(chunks[0], "Good"), audio_event(chunks[1], " day."), DONE)
    (phrase,) = only(Phrase, ask(system(mock, script, server_voice="alloy"), "Hello?"))
    assert (phrase.text, phrase.sound.rate) == ("Good day.", 24_000)
    assert np.abs(phrase.sound.samples - samples).max() < 1e-3
    assert mock.bodies[0]["audio"] == {"voice": "alloy", "format": "pcm16"}


def test_a_server_asked_to_speak_that_only_writes_is_an_error(mock):
    with pytest.raises(ResponseError, match="sent no sound"):
        ask(system(mock, saying("Hi."), server_voice="alloy"), "Hello?")


def test_any_text_survives_any_packet_border(mock):
    text = "Zoë said\u2028«田中»\x85data: [DONE]"
    stream = b": hello\r\n\r\n" + event(content=text).replace(b"\n", b"\r\n") + event("stop") + DONE
    assert written(ask(system(mock, answer(*(bytes([byte]) for byte in stream))), "Hello?")) == text


def test_a_server_that_does_not_stream_is_understood(mock):
    body = json.dumps({"choices": [{"message": {"content": "Hi."}, "finish_reason": "stop"}]}).encode()
    assert written(ask(system(mock, answer(body, kind="application/json")), "Hello?")) == "Hi."


def test_a_reply_is_over_at_its_end_though_the_connection_stays_open(mock):
    assert written(ask(system(mock, answer(event("stop", content="Hi."), DONE, stall)), "Hello?")) == "Hi."


@pytest.mark.parametrize("reason", ["length", "model_length", "content_filter"])
def test_a_reply_that_the_server_limited_counts_as_cut(mock, reason):
    assert ask(system(mock, answer(event(reason, content="It is"), DONE)), "Hello?")[-1] == Cut()


@pytest.mark.parametrize(
    "script",
    [
        answer(event(content="It is")),
        answer(event(content="It is"), DONE),
        answer(event(content="It is"), event("abort"), DONE),
        answer(event(content="It is"), content_length="9999"),
        answer(event(content="It is"), event(content=" not")[:30]),
        lambda handler: None,
    ],
    ids=["closed", "no finish reason", "aborted", "short body", "half an event", "no response"],
)
def test_a_cut_stream_is_never_taken_for_a_whole_reply(mock, script):
    with pytest.raises(ResponseError, match="broke off"):
        ask(system(mock, script), "Hello?")


@pytest.mark.parametrize("script", [stall, answer(stall)], ids=["before headers", "mid-reply"])
def test_cancelling_does_not_wait_for_a_silent_server(mock, script):
    cloud, cancel = system(mock, script, saying("Hi."), timeout_s=3600), threading.Event()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(list, cloud.respond(request("Hello?"), cancel))
        assert mock.stalled.wait(PATIENCE_S)
        cancel.set()
        assert written(reply.result(PATIENCE_S)) == ""
    assert written(ask(cloud, "Hello?")) == "Hi."


@pytest.mark.parametrize("after", ["0", "Wed, 21 Oct 2015 07:28:00 GMT", "soon"])
def test_a_429_is_tried_again(mock, after):
    assert written(ask(system(mock, answer(status=429, retry_after=after), saying("Hi.")), "Hello?")) == "Hi."
    assert mock.bodies[0] == mock.bodies[1]


@pytest.mark.parametrize(
    ("status", "after", "tries"),
    [*((status, "0", 3) for status in (429, 500, 502, 503, 504, 529)), (429, "600", 1), (400, "0", 1)],
)
def test_trying_again_has_limits(mock, status, after, tries):
    with pytest.raises(ResponseError, match=f"answered {status} .*Over quota"):
        ask(system(mock, answer(b"Over quota", status=status, retry_after=after)), "Hello?")
    assert len(mock.bodies) == tries


def test_a_redirect_is_not_followed(mock):
    with mock_server() as elsewhere, pytest.raises(ResponseError, match=r"307.*correct `url`"):
        ask(system(mock, answer(status=307, location=f"{elsewhere.url}/chat/completions")), "Hello?")
    assert elsewhere.bodies == []


def test_a_server_on_this_network_is_not_reached_through_a_proxy(mock, monkeypatch):
    with mock_server() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert written(ask(system(mock, saying("Hi.")), "Hello?")) == "Hi."
    assert proxy.bodies == []


@pytest.mark.parametrize("body", [b"<html>Sign in</html>", b"[1]", b'{"choices": [7]}', b"\xff\xfe\xfd"])
def test_something_other_than_a_completion_is_named(mock, body):
    with pytest.raises(ResponseError, match="not a chat completion"):
        ask(system(mock, answer(body, kind="text/html")), "Hello?")


def test_a_server_that_is_off_is_named():
    url = f"http://127.0.0.1:{free_port()}/v1"
    with connected(url) as cloud, pytest.raises(ResponseError, match=f"{url} cannot be reached"):
        cloud.server.warm_up()
        ask(cloud, "Hello?")


@pytest.mark.parametrize(
    "script",
    [
        answer(f"Wrong key {KEY[:5]}***{KEY[-4:]}".encode(), status=401),
        answer(f"No access for {KEY[:10]}...".encode(), status=403),
        answer(json.dumps({"got": KEY}).replace("/", "\\/").encode(), status=500, retry_after="0"),
        answer(b"x" * 370 + f" {KEY}".encode(), status=500, retry_after="0"),
        answer(f'data: {{"error": "{KEY} has expired"}}\n\n'.encode()),
        answer(KEY.encode() + b"\xff", kind="application/json"),
        lambda handler: handler.wfile.write(f"Bearer {KEY}\r\n\r\n".encode()),
    ],
    ids=["masked", "its start", "escaped", "at the border", "in the stream", "not text", "not HTTP"],
)
def test_the_key_goes_to_the_server_and_into_no_error(mock, monkeypatch, script):
    monkeypatch.setenv("CLOUD_KEY", f"{KEY}\n")
    with pytest.raises(ResponseError) as caught:
        ask(system(mock, script, key_variable="CLOUD_KEY"), "Hello?")
    assert mock.headers[0]["authorization"] == f"Bearer {KEY}"
    told = "".join(traceback.format_exception(caught.value))
    assert [KEY[n : n + 4] for n in range(len(KEY) - 3) if KEY[n : n + 4] in told] == []


def test_a_description_names_the_variable_and_not_the_key(mini_store, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", KEY)
    with runtime_for(
        mini_store, systems_config(server("cloud", "http://127.0.0.1/v1", key_variable="CLOUD_KEY"))
    ) as runtime:
        described = json.dumps(runtime.descriptions)
    assert "CLOUD_KEY" in described and KEY not in described


@pytest.mark.parametrize("value", ["", " ", "ké y", "one\ntwo"])
def test_a_missing_key_stops_the_study_before_it_starts(mini_store, monkeypatch, value):
    monkeypatch.setenv("CLOUD_KEY", value)
    with pytest.raises(ModelError, match="CLOUD_KEY, which holds no key"):
        runtime_for(
            mini_store, systems_config(server("cloud", "http://127.0.0.1/v1", key_variable="CLOUD_KEY"))
        )


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"url": "http://me:secret@127.0.0.1/v1"}, "no password or key"),
        ({"url": "http://127.0.0.1/v1?key=secret"}, "no password or key"),
        ({"url": "127.0.0.1:8080/v1"}, "start with http"),
        ({"url": "http://127.0.0.1/v 1"}, "no spaces"),
        ({"url": "http://127.0.0.1/v1", "key_variable": KEY}, "never the key itself"),
        *(
            ({"url": "http://127.0.0.1/v1", "key_variable": "CLOUD_KEY", "extra": extra}, advice)
            for extra, advice in [
                ({"api_key": "abc"}, "may hold no key"),
                ({"headers": [{"Authorization": "abc"}]}, "may hold no key"),
                ({"user": "sk-ant-0123456789abcdefgh"}, "may hold no key"),
                ({"note": {"to": "it is 7Qx/Zr41vLm0"}}, "may hold no key"),
                ({"messages": []}, "part of the protocol"),
                ({"Stream": False}, "part of the protocol"),
                ({"temperature": 1}, "Use the key `temperature`"),
                ({"top_k": float("nan")}, "only what JSON can"),
            ]
        ),
    ],
)
def test_a_study_file_cannot_hold_a_key_or_half_an_address(settings, advice, monkeypatch):
    monkeypatch.setenv("CLOUD_KEY", "7Qx/Zr41vLm0")
    with pytest.raises(ValidationError, match=advice):
        server("cloud", **settings)


def test_fields_that_only_look_like_keys_are_allowed():
    extra = {"max_tokens": 9, "prompt_cache_key": "one", "stop_token_ids": [2], "eos_token": "</s>"}
    assert server("cloud", "http://127.0.0.1/v1", extra=extra).extra == extra


def refusing_over(most, error):
    def play(handler):
        refusal = answer(json.dumps(error).encode(), status=400, kind="application/json")
        (refusal if len(handler.body["messages"]) > most else saying("Hi."))(handler)

    return play


@pytest.mark.parametrize(
    ("error", "said"),
    [
        ({"error": {"code": "context_length_exceeded", "message": "Too long."}}, "Well?"),
        ([{"error": {"code": 400, "message": "The input token count exceeds the maximum."}}], "Well? " * 100),
    ],
    ids=["marked, as by OpenAI", "unmarked, as by Gemini"],
)
def test_a_conversation_that_is_too_long_loses_its_oldest_exchanges(mock, error, said):
    reply = ask(system(mock, refusing_over(4, error)), *(f"{number} {said}" for number in range(7)))
    assert (only(Forgot, reply), written(reply)) == ([Forgot(2)], "Hi.")
    assert [each["content"][0] for each in mock.bodies[-1]["messages"]] == ["B", "4", "5", "6"]


def test_a_short_conversation_that_is_refused_is_a_failure_and_not_forgotten(mock):
    with pytest.raises(ResponseError, match="One turn only"):
        ask(
            system(mock, refusing_over(2, {"error": {"message": "One turn only."}})), "One?", "Two.", "Three?"
        )
    assert len(mock.bodies) == 1


def test_a_server_that_is_still_loading_is_not_taken_for_an_unknown_kind(mock):
    mock.listing, cloud = answer(b"Loading model", status=503, retry_after="0"), system(mock, saying("Hi."))
    cloud.server.warm_up()
    mock.listing = answer(b'{"data": [{"id": "m.gguf", "owned_by": "llamacpp"}]}', kind="application/json")
    assert only(Sent, ask(cloud, "Hello?"))[0].fields["min_p"] == 0
