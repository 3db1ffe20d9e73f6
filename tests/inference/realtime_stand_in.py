"""A Realtime server that follows a script, written from OpenAI's API reference.

Every event, in either direction, must fit the `openai` package's types, with no unknown field. Any sound above a
whisper is speech. `quirks` makes it depart from the protocol as real servers do:

- "open": as Hugging Face's speech-to-speech 1.1.0, which takes one client, ignores a truncation, a commit and
  `turn_detection: null`, cancels before it says that speech started, and tells of its end only with the reply.
- "refuses": answers a cancel or a truncation with an error that names no event, as speaches does.
- "beta": the protocol's earlier form.
"""

import base64
import contextlib
import functools
import itertools
import json
import threading
from dataclasses import dataclass
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pydantic
from openai.types import realtime
from openai.types.beta import realtime as beta
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from tests.inference.servers import tone

BYTES_PER_MS = 48
FRAME_MS = 10
TRANSCRIPT = "What was said."


@dataclass
class Say:
    """One response. With `status="in_progress"` it stays open until it is cancelled."""

    text: str = ""
    seconds: float = 0.0
    calls: tuple = ()
    status: str = "completed"
    written: bool = False


class Refusal(Exception):
    """A code and a message."""


@functools.cache
def _adapter(union):
    return pydantic.TypeAdapter(union)


def _unknown_fields(value):
    if isinstance(value, pydantic.BaseModel):
        yield from value.model_extra or ()
        value = [getattr(value, name) for name in type(value).model_fields]
    for each in value if isinstance(value, list) else ():
        yield from _unknown_fields(each)


def _merged(old, new):
    if isinstance(old, dict) and isinstance(new, dict):
        return old | {key: _merged(old.get(key), value) for key, value in new.items()}
    return new


class Session:
    def __init__(self, server, socket):
        self.server, self.socket, self.quirks = server, socket, server.quirks
        self.model = parse_qs(urlsplit(socket.request.path).query)["model"][0]
        self.types = beta if "beta" in self.quirks else realtime
        detection = {"turn_detection": {"type": "server_vad"}}
        self.config = (
            {"modalities": ["text", "audio"], **detection}
            if self.types is beta
            else {"type": "realtime", "output_modalities": ["audio"], "audio": {"input": detection}}
        )
        self.items, self.audio_ms, self.received, self.refused = [], {}, [], []
        self.sound, self.settled_ms, self.over = bytearray(), 0, False
        self._ids = itertools.count(1)
        self._frames = self._committed_ms = self._loud_until_ms = self._sent = 0
        self._speech = self._response = None

    @property
    def hearing(self):
        return self.config if self.types is beta else self.config["audio"]["input"]

    def of(self, kind):
        return [event for event in self.received if event["type"] == kind]

    def history(self):
        """Each item as its role or type, and its text or the milliseconds of its sound."""
        return [
            (
                item.get("role", item["type"]),
                self.audio_ms.get(item["id"])
                or item.get("output")
                or item.get("name")
                or item["content"][0]["text"],
            )
            for item in self.items
        ]

    def run(self):
        self.send("session.created", session=self.config)
        for message in self.socket:
            event, sent = json.loads(message), self._sent
            self.received.append(event)
            try:
                try:
                    parsed = _adapter(self.types.RealtimeClientEvent).validate_python(event, strict=True)
                except pydantic.ValidationError as error:
                    raise Refusal(
                        "invalid_value", f"Invalid {event['type']}: {error.error_count()} faults."
                    ) from None
                if unknown := next(_unknown_fields(parsed), None):
                    raise Refusal("unknown_parameter", f"Unknown parameter: {unknown!r}.")
                getattr(self, "_" + event["type"].replace(".", "_"))(event)
            except Refusal as refusal:
                self.refused.append(refusal.args[0])
                named = {} if "refuses" in self.quirks else {"event_id": event.get("event_id")}
                self.error(*refusal.args, **named)
            # Once the pong is back, the client has all that was sent.
            if self._sent > sent:
                self.socket.ping(ack_on_close=True).wait()
            self.settled_ms = len(self.sound) / BYTES_PER_MS

    def send(self, kind, **fields):
        if self.types is beta and not kind.startswith("response.output_item"):
            kind = kind.replace("response.output_", "response.")
        event = {"type": kind, "event_id": self._id("event"), **fields}
        _adapter(self.types.RealtimeServerEvent).validate_python(event)
        self._sent += 1
        self.socket.send(json.dumps(event))

    def error(self, code, message, **fields):
        self.send(
            "error", error={"type": "invalid_request_error", "code": code, "message": message, **fields}
        )

    def _id(self, prefix):
        return f"{prefix}_{next(self._ids)}"

    def _item(self, id_):
        found = next((item for item in self.items if item["id"] == id_), None)
        if found is None:
            raise Refusal("item_not_found", f"There is no item {id_}.")
        return found

    def _session_update(self, event):
        self.config = _merged(self.config, event["session"])
        self.send("session.updated", session=self.config)

    def _input_audio_buffer_append(self, event):
        self.sound += base64.b64decode(event["audio"], validate=True)
        assert len(self.sound) % 2 == 0
        detection = self.hearing["turn_detection"] or (
            {"type": "server_vad"} if "open" in self.quirks else None
        )
        size = FRAME_MS * BYTES_PER_MS
        while detection and (self._frames + 1) * size <= len(self.sound):
            frame = np.frombuffer(bytes(self.sound[self._frames * size : (self._frames + 1) * size]), "<i2")
            self._frames += 1
            self._detect(
                detection, self._frames * FRAME_MS, np.abs(frame.astype(int)).max() > self.server.least_peak
            )

    def _detect(self, detection, now_ms, is_loud):
        silence_ms = detection.get("silence_duration_ms", 500)
        if is_loud:
            self._loud_until_ms = now_ms
        if is_loud and not self._speech:
            self._speech, self._committed_ms = self._id("item"), max(0, now_ms - FRAME_MS - 300)
            interrupts = self._response and detection.get("interrupt_response", True)
            if interrupts and "open" in self.quirks:
                self._end("cancelled", "turn_detected")
            self.send(
                "input_audio_buffer.speech_started", item_id=self._speech, audio_start_ms=self._committed_ms
            )
            if interrupts and self._response:
                self._end("cancelled", "turn_detected")
        late_ms = 2000 if "open" in self.quirks and detection.get("create_response", True) else 0
        if self._speech and now_ms - self._loud_until_ms >= silence_ms + late_ms:
            item, self._speech = self._speech, None
            self.send("input_audio_buffer.speech_stopped", item_id=item, audio_end_ms=now_ms - late_ms)
            self._commit(item, now_ms - late_ms)
            if detection.get("create_response", True) and not self._response:
                self._respond()

    def _input_audio_buffer_commit(self, event):
        now_ms = len(self.sound) // BYTES_PER_MS
        if now_ms - self._committed_ms < 100:
            raise Refusal("input_audio_buffer_commit_empty", "Expected at least 100 ms of audio.")
        if "open" not in self.quirks:
            self._commit(self._id("item"), now_ms)

    def _commit(self, item, end_ms):
        self.audio_ms[item], self._committed_ms = end_ms - self._committed_ms, end_ms
        self.items.append({"id": item, "type": "message", "role": "user"})
        self.send("input_audio_buffer.committed", item_id=item)
        if self.server.transcribes and self.hearing.get(
            "input_audio_transcription" if self.types is beta else "transcription"
        ):
            usage = {"type": "duration", "seconds": 1.0}
            fields = {"item_id": item, "content_index": 0, "transcript": TRANSCRIPT, "usage": usage}
            self.send("conversation.item.input_audio_transcription.completed", **fields)

    def _conversation_item_create(self, event):
        item, after = {"id": self._id("item")} | event["item"], event.get("previous_item_id")
        calls = [each["call_id"] for each in self.items if each["type"] == "function_call"]
        if item["type"] == "function_call_output" and item["call_id"] not in calls:
            raise Refusal("invalid_tool_call_id", "There is no such call.")
        self.items.insert(self.items.index(self._item(after)) + 1 if after else len(self.items), item)
        self.send("conversation.item.created" if self.types is beta else "conversation.item.added", item=item)

    def _conversation_item_delete(self, event):
        self.items.remove(self._item(event["item_id"]))
        self.send("conversation.item.deleted", item_id=event["item_id"])

    def _conversation_item_truncate(self, event):
        if "refuses" in self.quirks:
            raise Refusal("not_implemented", "Truncation is not implemented.")
        if "open" in self.quirks:
            return
        item, end_ms = self._item(event["item_id"]), event["audio_end_ms"]
        if item.get("role") != "assistant" or not self.audio_ms.get(item["id"]) or event["content_index"]:
            raise Refusal("unsupported_content_type", "Only the model's audio can be truncated.")
        if not 0 <= end_ms <= self.audio_ms[item["id"]]:
            raise Refusal("invalid_value", "The audio is shorter than that.")
        self.audio_ms[item["id"]] = end_ms
        self.send("conversation.item.truncated", item_id=item["id"], content_index=0, audio_end_ms=end_ms)

    def _response_cancel(self, event):
        if "refuses" in self.quirks:
            raise Refusal("not_implemented", "Cancelling is not implemented.")
        if not self._response or event.get("response_id", self._response["id"]) != self._response["id"]:
            raise Refusal("response_cancel_not_active", "No response is in progress.")
        self._end("cancelled", "client_cancelled")

    def _response_create(self, event):
        if self._response:
            raise Refusal("conversation_already_has_active_response", "A response is in progress.")
        self._respond()

    def _respond(self):
        say = self.server.script.pop(0) if len(self.server.script) > 1 else self.server.script[0]
        if (say := say(self) if callable(say) else say) is None:
            return
        self._response = {
            "id": self._id("resp"),
            "object": "realtime.response",
            "status": "in_progress",
            "output": [],
        }
        self.send("response.created", response=self._response)
        if say.text or say.seconds:
            self._message(say)
        for name, arguments in say.calls:
            self._output(
                {"type": "function_call", "call_id": self._id("call"), "name": name, "arguments": arguments}
            )
        if say.status != "in_progress":
            self._end(say.status, "max_output_tokens" if say.status == "incomplete" else None)

    def _output(self, item):
        item = {"id": self._id("item"), **item}
        place = {"response_id": self._response["id"], "output_index": len(self._response["output"])}
        self.send("response.output_item.added", item=item, **place)
        self.items.append(item)
        self._response["output"].append(item)
        return item, place | {"item_id": item["id"], "content_index": 0}

    def _message(self, say):
        item, place = self._output({"type": "message", "role": "assistant", "content": []})
        speaks = (
            "audio" in self.config["modalities" if self.types is beta else "output_modalities"]
            and not say.written
        )
        part, field = ("audio_transcript", "transcript") if speaks else ("text", "text")
        for number, word in enumerate(say.text.split()):
            self.send(f"response.output_{part}.delta", delta=f" {word}" if number else word, **place)
        # All at once, and so faster than it plays.
        sound = tone(say.seconds) if speaks else b""
        for start in range(0, len(sound), 250 * BYTES_PER_MS):
            delta = base64.b64encode(sound[start : start + 250 * BYTES_PER_MS]).decode()
            self.send("response.output_audio.delta", delta=delta, **place)
        self.audio_ms[item["id"]] = len(sound) // BYTES_PER_MS
        item["content"] = [{"text": say.text}]
        if say.status != "in_progress":
            self.send(f"response.output_{part}.done", **{field: say.text}, **place)

    def _end(self, status, reason):
        response, self._response = self._response, None
        details = {
            "type": status,
            "reason": reason,
            "error": {"code": "server_error"} if status == "failed" else None,
        }
        self.send("response.done", response=response | {"status": status, "status_details": details})


class StandIn:
    """A step of the script is a `Say`, or a function of the session that may return one. The last repeats."""

    def __init__(self, *script, quirks=(), key=None, statuses=(), transcribes=True, least_peak=1000):
        self.script, self.quirks, self.key, self.transcribes = list(script), quirks, key, transcribes
        self.statuses, self.sessions, self.paths, self._faults = list(statuses), [], [], []
        self.least_peak, self._slot = least_peak, threading.Lock()

    def __enter__(self):
        self._server = serve(self._handle, "127.0.0.1", 0, process_request=self._admit, max_size=15 << 20)
        self.url = f"ws://127.0.0.1:{self._server.socket.getsockname()[1]}/v1/realtime"
        self._thread = threading.Thread(target=self._server.serve_forever)
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._thread.join()
        assert self._faults == []

    def _admit(self, socket, request):
        self.paths.append(request.path)
        given = request.headers.get("Authorization")
        if self.statuses:
            response = socket.respond(self.statuses.pop(0), f"Not now, {given}.")
            response.headers["Location"] = f"{self.url}/elsewhere"
            return response
        if urlsplit(request.path).path != "/v1/realtime":
            return socket.respond(404, "Not found.")
        if given != (self.key and f"Bearer {self.key}"):
            return socket.respond(401, f"Incorrect API key provided: {given}.")
        return None

    def _handle(self, socket):
        session, has_slot = (
            Session(self, socket),
            "open" in self.quirks and self._slot.acquire(blocking=False),
        )
        try:
            with contextlib.suppress(ConnectionClosed):
                if "open" in self.quirks and not has_slot:
                    session.send(
                        "error", error={"type": "session_limit_reached", "message": "All slots are in use."}
                    )
                    socket.close(1008)
                    return
                self.sessions.append(session)
                session.run()
        except Exception as error:
            self._faults.append(error)
        finally:
            session.over = True
            if has_slot:
                self._slot.release()
