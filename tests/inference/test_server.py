"""What a real server cannot be made to do on demand. test_contract.py runs the real one."""

import base64
import json
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from pydantic import ValidationError

from talkbooth.inference import Cut, Phrase, ResponseError, Sound
from talkbooth.inference.errors import ModelError
from talkbooth.inference.sound import resample
from talkbooth.inference.sound_files import decode, wav_bytes
from talkbooth.inference.systems.server import ServerSystem
from tests.inference.miniatures import vowels
from tests.inference.replies import PATIENCE_S, ask, line_up, only, request, roster, written
from tests.inference.servers import (
    DONE,
    answer,
    audio_event,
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
    with mock_server() as mock:
        yield mock


def system(mock, *script, **settings):
    mock.script += script
    return ServerSystem(server("cloud", mock.url, **settings), "Be brief.", None, speech=True)


def test_the_request_holds_the_conversation_and_the_decoding(mock):
    ask(system(mock, saying("Hi."), top_p=0.5), "One?", "Two.", "Three?", seed=7)
    turns = [("system", "Be brief."), ("user", "One?"), ("assistant", "Two."), ("user", "Three?")]
    messages = [{"role": role, "content": content} for role, content in turns]
    assert mock.bodies == [
        {"model": "theirs", "messages": messages, "stream": True, "temperature": 0, "top_p": 0.5, "seed": 7}
    ]
    assert "authorization" not in mock.headers[0]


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


@pytest.mark.parametrize("reason", ["length", "content_filter"])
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


def keeping_alive(line):
    def send(handler):
        while True:
            handler.wfile.write(line)
            time.sleep(0.02)

    return send


@pytest.mark.parametrize(
    "script",
    [
        stall,
        answer(event(content="It is"), stall),
        *(answer(keeping_alive(line)) for line in (b": ping\n\n", b" ", event(content=""))),
    ],
    ids=["before headers", "mid-reply", "comments", "spaces", "empty events"],
)
def test_a_server_with_nothing_to_say_times_out(mock, script):
    with pytest.raises(ResponseError, match=r"sent nothing for 0\.2 s"):
        ask(system(mock, script, timeout_s=0.2), "Hello?")


@pytest.mark.parametrize("script", [stall, answer(stall)], ids=["before headers", "mid-reply"])
def test_cancelling_does_not_wait_for_a_silent_server(mock, script):
    cloud, cancel = system(mock, script, saying("Hi."), timeout_s=3600), threading.Event()
    with ThreadPoolExecutor() as pool:
        reply = pool.submit(list, cloud.respond(request("Hello?"), cancel))
        assert mock.stalled.wait(PATIENCE_S)
        cancel.set()
        assert reply.result(PATIENCE_S) == []
    assert written(ask(cloud, "Hello?")) == "Hi."


@pytest.mark.parametrize("after", ["0", "Wed, 21 Oct 2015 07:28:00 GMT", "soon"])
def test_a_429_is_tried_again(mock, after):
    assert written(ask(system(mock, answer(status=429, retry_after=after), saying("Hi.")), "Hello?")) == "Hi."
    assert mock.bodies[0] == mock.bodies[1]


@pytest.mark.parametrize(
    ("status", "after", "tries"), [(429, "0", 3), (503, "0", 3), (429, "600", 1), (400, "0", 1)]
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
    with pytest.raises(ResponseError, match=f"{url} cannot be reached"):
        ask(ServerSystem(server("cloud", url), "", None, speech=False), "Hello?")


@pytest.mark.parametrize(
    "script",
    [
        answer(f"Wrong key {KEY[:5]}***{KEY[-4:]}".encode(), status=401),
        answer(f"No access for {KEY[:10]}...".encode(), status=403),
        answer(json.dumps({"got": KEY}).replace("/", "\\/").encode(), status=500),
        answer(b"x" * 370 + f" {KEY}".encode(), status=500),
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
    with line_up(
        mini_store, roster(server("cloud", "http://127.0.0.1/v1", key_variable="CLOUD_KEY"))
    ) as lineup:
        described = json.dumps(lineup.descriptions)
    assert "CLOUD_KEY" in described and KEY not in described


@pytest.mark.parametrize("value", ["", " ", "ké y", "one\ntwo"])
def test_a_missing_key_stops_the_study_before_it_starts(mini_store, monkeypatch, value):
    monkeypatch.setenv("CLOUD_KEY", value)
    with pytest.raises(ModelError, match="CLOUD_KEY, which holds no key"):
        line_up(mini_store, roster(server("cloud", "http://127.0.0.1/v1", key_variable="CLOUD_KEY")))


@pytest.mark.parametrize(
    ("settings", "advice"),
    [
        ({"url": "http://me:secret@127.0.0.1/v1"}, "no password or key"),
        ({"url": "http://127.0.0.1/v1?key=secret"}, "no password or key"),
        ({"url": "127.0.0.1:8080/v1"}, "start with http"),
        ({"url": "http://127.0.0.1/v 1"}, "no spaces"),
        ({"url": "http://127.0.0.1/v1", "key_variable": KEY}, "never the key itself"),
    ],
)
def test_a_study_file_cannot_hold_a_key_or_half_an_address(settings, advice):
    with pytest.raises(ValidationError, match=advice):
        server("cloud", **settings)
