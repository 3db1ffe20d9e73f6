"""Stand-ins for servers that cannot run here, each as strict as its makers' documents and error reports say.

No cloud API was called to write them. The sources are the API references of OpenAI, Gemini's and Anthropic's
compatibility pages, Mistral's, vLLM's and Ollama's, and for the refusals Vali-98/ChatterUI#227 and #143,
Kilo-Org/cloud#3807 and vllm-project/vllm#38223. For tools, they are the same makers' guides to function calling.
"""

import contextlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import ClassVar

from talkbooth.inference.systems.server.dialects import BY_HOST
from tests.inference.servers import DONE, audio_event, event, serving, tone

COMMON = {"model", "messages", "stream", "temperature", "top_p", "max_tokens", "stop", "reasoning_effort"}
COMMON |= {"tools", "tool_choice"}
REPLY = "It is Paris."


class RefusedError(Exception):
    pass


def require(condition, status, error):
    if not condition:
        raise RefusedError(status, error)


def has_sound(body):
    parts = (
        part for each in body["messages"] if isinstance(each.get("content"), list) for part in each["content"]
    )
    return any(part["type"] == "input_audio" for part in parts)


class StandIn(ThreadingHTTPServer):
    """`taken` holds the bodies that it answered, `refused` the others, and `thought` whether it last thought."""

    host = None
    owner = None

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.taken, self.refused, self.connections, self.thought = [], [], 0, False
        self.calls = []
        """Names with arguments. It makes them all, whenever it is offered tools and the user spoke last."""

    def chat(self, body):
        """The events of its reply."""
        self.thought = self.thinks(body)
        self.check_tools(body)
        if self.calls and "tools" in body and body["messages"][-1]["role"] == "user":
            return [*self.call_events(), DONE]
        return [event(role="assistant", content=""), event(content=REPLY), event("stop"), DONE]

    def call_events(self):
        """The id and name come once, and the arguments in pieces."""
        for index, (name, arguments) in enumerate(self.calls):
            head = {"id": f"call_{index}", "type": "function", "function": {"name": name, "arguments": ""}}
            yield event(role="assistant", content=None, tool_calls=[head | {"index": index}])
            for part in re.findall(".{1,5}", arguments):
                yield event(tool_calls=[{"index": index, "function": {"arguments": part}}])
        yield event("tool_calls")

    def check_tools(self, body):
        def allow(condition, message):
            require(condition, 400, {"error": {"message": message}})

        allow(body.get("tools", True), "'tools' is an empty array.")
        allow("tools" in body or "tool_choice" not in body, "'tool_choice' is only allowed with 'tools'.")
        for tool in body.get("tools", ()):
            allow(
                tool["type"] == "function" and re.fullmatch(r"[\w-]{1,64}", tool["function"]["name"]), "tools"
            )
        awaited = []
        for message in body["messages"]:
            if message["role"] == "tool":
                allow(message["tool_call_id"] in awaited, "A 'tool' message must respond to 'tool_calls'.")
                allow(isinstance(message["content"], str), "'content' should be a string.")
                awaited.remove(message["tool_call_id"])
                continue
            allow(not awaited, "'tool_calls' must be followed by a tool message for each id.")
            for call in message.get("tool_calls", ()):
                allow(call["type"] == "function" and call["id"] not in awaited, "Invalid 'tool_calls'.")
                allow(isinstance(json.loads(call["function"]["arguments"]), dict), "Invalid 'arguments'.")
                awaited.append(call["id"])
        allow(not awaited, "'tool_calls' must be followed by a tool message for each id.")

    def whole_calls(self):
        return [{"type": "function", "function": {"name": x, "arguments": y or "{}"}} for x, y in self.calls]


class OpenAI(StandIn):
    host = "api.openai.com"
    FIELDS = COMMON | {"seed", "modalities", "audio", "max_completion_tokens", "store", "stream_options"}
    EFFORTS: ClassVar = {
        "gpt-5": ("minimal", "low", "medium", "high"),
        "gpt-5.2": ("none", "low", "medium", "high"),
        "o3": ("low", "medium", "high"),
    }

    def __init__(self):
        super().__init__()
        self.sounds = set()

    def thinks(self, body):
        def allow(condition, param, code):
            error = {"message": f"Not supported: '{param}'.", "param": param, "code": code}
            require(condition, 400, {"error": error | {"type": "invalid_request_error"}})

        efforts = self.EFFORTS.get(body["model"], ())
        for name in body:
            allow(name in self.FIELDS, name, "unknown_parameter")
        allow(body.get("reasoning_effort") in (None, *efforts), "reasoning_effort", "unsupported_value")
        if efforts:
            allow(body.get("temperature", 1) == 1, "temperature", "unsupported_value")
            allow(not {"top_p", "max_tokens"} & body.keys(), "top_p", "unsupported_parameter")
        speaks = "audio" in body.get("modalities", ())
        allow((speaks or has_sound(body)) == ("audio" in body["model"]), "model", "invalid_value")
        allow(not speaks or body["audio"]["format"] == "pcm16", "audio.format", "unsupported_value")
        for message in body["messages"]:
            allow(
                "audio" not in message or message["audio"]["id"] in self.sounds, "audio.id", "audio_not_found"
            )
        return bool(efforts) and body.get("reasoning_effort", "medium") in ("medium", "high")

    def chat(self, body):
        written = super().chat(body)
        earlier = [x for x in body["messages"] if x["role"] == "assistant" and "tool_calls" not in x]
        if self.calls and body["messages"][-1]["role"] == "user":
            return written
        # Given its earlier replies as text alone, it answers in text.
        if "audio" not in body or not all("audio" in each for each in earlier):
            return written
        self.sounds.add(name := f"audio_{len(self.taken)}")
        opening = [
            event(role="assistant", refusal=None),
            event(content=None, audio={"id": name, "transcript": REPLY}),
        ]
        return [*opening, *[audio_event(tone(0.5))] * 6, event(audio={"expires_at": 1}), DONE]


class Gemini(StandIn):
    host = "generativelanguage.googleapis.com"
    SIGNED: ClassVar = {"google": {"thought_signature": "c2lnbmVk"}}

    def thinks(self, body):
        def allow(condition, message):
            require(
                condition, 400, [{"error": {"code": 400, "message": message, "status": "INVALID_ARGUMENT"}}]
            )

        for name in body:
            allow(name in COMMON | {"extra_body"}, f'Unknown name "{name}": Cannot find field.')
        effort, model = body.get("reasoning_effort"), body["model"]
        if "gemma" in model:
            allow(effort is None, "Thinking is not supported for this model.")
            allow(body["messages"][0]["role"] != "system", "Developer instruction is not enabled.")
        allow(
            "2.5-flash" in model or effort not in ("none", "minimal"),
            "This model only works in thinking mode.",
        )
        for tool in body.get("tools", ()):
            schema = tool["function"].get("parameters")
            allow(not schema or schema["properties"], "properties: should be non-empty for OBJECT type")
        for message in body["messages"]:
            allow(message["role"] != "tool" or message.get("name"), "function_response.name: cannot be empty")
            for call in message.get("tool_calls", ())[:1]:
                allow(
                    call.get("extra_content") == self.SIGNED, "Function call is missing a thought_signature"
                )
        return "gemini" in model and effort not in ("none", "minimal", "low")

    def call_events(self):
        """Whole, with no index and an empty id, and only the first is signed."""
        first, *others = (call | {"id": ""} for call in self.whole_calls())
        return [event("stop", tool_calls=[first | {"extra_content": self.SIGNED}, *others])]


class Anthropic(StandIn):
    """It ignores a field that it does not support."""

    host = "api.anthropic.com"

    def thinks(self, body):
        error = {
            "type": "invalid_request_error",
            "message": "`temperature` and `top_p` cannot both be specified.",
        }
        require(not {"temperature", "top_p"} <= body.keys(), 400, {"error": error})
        return body.get("thinking", {}).get("type") == "enabled"


class Mistral(StandIn):
    host = "api.mistral.ai"
    MESSAGE_FIELDS = frozenset({"role", "content", "tool_calls", "tool_call_id", "name"})

    def thinks(self, body):
        unknown = body.keys() - COMMON - {"random_seed", "safe_prompt"}
        unknown |= {name for each in body["messages"] for name in each} - self.MESSAGE_FIELDS
        detail = [{"type": "extra_forbidden", "loc": ["body", name]} for name in unknown]
        require(not unknown, 422, {"object": "error", "message": {"detail": detail}})
        efforts = ("none", "high") if "small" in body["model"] else ()
        error = {"object": "error", "message": "reasoning_effort is not enabled for this model"}
        require(body.get("reasoning_effort") in (None, *efforts), 400, error)
        for call in (call for each in body["messages"] for call in each.get("tool_calls", ())):
            require(
                re.fullmatch("[a-zA-Z0-9]{9}", call["id"]),
                400,
                {"message": "Tool call id must be a-z, A-Z, 0-9"},
            )
        require(
            all("parameters" in x["function"] for x in body.get("tools", ())),
            422,
            {"message": "Field required"},
        )
        return body.get("reasoning_effort") == "high"

    def call_events(self):
        calls = [x | {"id": f"D681PevK{index}", "index": index} for index, x in enumerate(self.whole_calls())]
        return [event("tool_calls", content="", tool_calls=calls)]

    def chat(self, body):
        events = super().chat(body)
        thought = event(content=[{"type": "thinking", "thinking": [{"type": "text", "text": "A capital."}]}])
        return [thought, *events] if self.thought else events


class Vllm(StandIn):
    """A word is a token."""

    owner = "vllm"
    CONTEXT = 100

    def tokens(self, body):
        return [0] * sum(len((each["content"] or "").split()) for each in body["messages"])

    def thinks(self, body):
        def allow(condition, message):
            require(condition, 400, {"error": {"message": message, "type": "BadRequestError", "code": 400}})

        model, template = body["model"], body.get("chat_template_kwargs")
        allow(len(self.tokens(body)) < self.CONTEXT, "This model's maximum context length is 100 tokens.")
        allow(
            "Mistral" not in model or template is None,
            "chat_template is not supported for Mistral tokenizers.",
        )
        if "gpt-oss" in model:
            allow(body.get("reasoning_effort") != "none", "Harmony does not support reasoning_effort='none'")
            return body.get("reasoning_effort") != "low"
        return "Qwen3" in model and (template or {}).get("enable_thinking", True)


class Ollama(StandIn):
    owner = "library"

    def thinks(self, body):
        able, effort = "qwen3" in body["model"], body.get("reasoning_effort")
        require(able or effort in (None, "none"), 400, {"error": {"message": "does not support thinking"}})
        require("gemma" not in body["model"] or "tools" not in body, 400, {"error": "does not support tools"})
        return able and effort != "none"

    def call_events(self):
        """Each whole, and all with one index."""
        calls = (x | {"id": f"call_{place}", "index": 0} for place, x in enumerate(self.whole_calls()))
        return [*(event(content="", tool_calls=[call]) for call in calls), event("tool_calls")]


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def setup(self):
        super().setup()
        self.server.connections += 1

    def do_GET(self):
        entry = {"id": "served", "object": "model", "owned_by": self.server.owner or "system"}
        entry |= {"max_model_len": Vllm.CONTEXT} if isinstance(self.server, Vllm) else {}
        self._send(200, "application/json", [json.dumps({"object": "list", "data": [entry]}).encode()])

    def do_POST(self):
        cloud, body = self.server, json.loads(self.rfile.read(int(self.headers["content-length"])))
        try:
            if self.path == "/tokenize" and isinstance(cloud, Vllm):
                self._send(200, "application/json", [json.dumps({"tokens": cloud.tokens(body)}).encode()])
                return
            require(self.path == "/v1/chat/completions", 404, {})
            events = cloud.chat(body)
        except RefusedError as refusal:
            cloud.refused.append(body)
            self._send(refusal.args[0], "application/json", [json.dumps(refusal.args[1]).encode()])
        else:
            cloud.taken.append(body)
            self._send(200, "text/event-stream", events)

    def _send(self, status, kind, chunks):
        self.send_response(status)
        self.send_header("content-type", kind)
        self.send_header("transfer-encoding", "chunked")
        self.end_headers()
        self.wfile.write(b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""]))

    def log_message(self, *_):
        pass


@contextlib.contextmanager
def standing_in(kind, monkeypatch):
    """A cloud is known by its host, which here is the loopback."""
    if kind.host:
        monkeypatch.setitem(BY_HOST, "127.0.0.1", BY_HOST[kind.host])
    with serving(kind()) as cloud:
        yield cloud
