"""What each known kind of server takes, beyond `model`, `messages` and `stream`.

Several refuse a field that they do not know, and some models refuse any sampling field. So a server that is
not recognised gets only what the study sets.
"""

import datetime
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from talkbooth.inference.engines.chat import TOP_K, TemplateOptions
from talkbooth.inference.engines.llama.thinking_markers import variables_for
from talkbooth.inference.systems.server.keys import ServerKeys
from talkbooth.inference.systems.specs import TEMPERATURE, TOP_P

Fields = Mapping[str, Any]


def _efforts(*levels: str) -> list[Fields]:
    return [{"reasoning_effort": level} for level in levels]


def _template(*, thinking: bool) -> Fields:
    return {"chat_template_kwargs": {"enable_thinking": thinking, "thinking": thinking}}


@dataclass(frozen=True, kw_only=True)
class Dialect:
    sampling: Fields = field(default_factory=dict)
    """What makes it sample as a model that Talkbooth runs itself."""
    seed: str | None = None
    """Its name for the seed."""
    off: Sequence[Fields] = ()
    """Switches for thinking, the best first. Which of them it takes depends on the model."""
    on: Sequence[Fields] = tuple(_efforts("medium"))
    shows_template: bool = False
    """It gives out its chat template and the prompts made with it, so the switches can be a local model's."""
    names_results: bool = False
    """It wants the tool's name with each result."""
    takes_empty_schemas: bool = True
    unloads: bool = False
    """It unloads a model that has been idle for five minutes."""


PLAIN = Dialect()
_USUAL = {"temperature": TEMPERATURE, "top_p": TOP_P}
LLAMA_SERVER = Dialect(
    sampling=_USUAL | {"top_k": TOP_K, "min_p": 0.0, "repeat_penalty": 1.0},
    seed="seed",
    shows_template=True,
)
VLLM = Dialect(
    sampling=_USUAL | {"top_k": TOP_K, "min_p": 0.0, "repetition_penalty": 1.0},
    seed="seed",
    off=[{**_template(thinking=False), **effort} for effort in (*_efforts("none", "low"), {})],
    on=[_template(thinking=True), *_efforts("high")],
)
OLLAMA = Dialect(sampling=_USUAL, seed="seed", off=_efforts("none", "low"), unloads=True)
OPENAI = Dialect(off=_efforts("none", "minimal", "low"))
GEMINI = Dialect(off=OPENAI.off, names_results=True, takes_empty_schemas=False)
MISTRAL = Dialect(seed="random_seed", off=_efforts("none", "low"), on=_efforts("high"), names_results=True)
ANTHROPIC = Dialect(
    off=[{"thinking": {"type": "disabled"}}],
    on=[{"thinking": {"type": "enabled", "budget_tokens": 2000}}, {"thinking": {"type": "adaptive"}}],
)

BY_HOST = {
    "api.openai.com": OPENAI,
    "generativelanguage.googleapis.com": GEMINI,
    "api.mistral.ai": MISTRAL,
    "api.anthropic.com": ANTHROPIC,
}
# By `owned_by` in the list of models. Ollama gives a model's namespace there, so its port counts as well.
_BY_OWNER = {"llamacpp": LLAMA_SERVER, "vllm": VLLM, "library": OLLAMA}
_OLLAMA_PORT = 11434


def recognise(listing: Any, model: str, port: int | None) -> tuple[Dialect, int | None]:
    """From a server's answer to `/models`: its dialect, and the tokens that the model's context holds."""
    try:
        entries = sorted(listing["data"], key=lambda entry: entry.get("id") != model)
        entry = next(entry for entry in entries if entry.get("owned_by") in _BY_OWNER)
        context = entry.get("max_model_len") or (entry.get("meta") or {}).get("n_ctx")
    except (LookupError, TypeError, AttributeError, StopIteration):
        return (OLLAMA if port == _OLLAMA_PORT else PLAIN), None
    # llama-server answers to any name, so a lone model is the one that is meant.
    is_meant = entry.get("id") == model or len(entries) == 1
    return _BY_OWNER[entry["owned_by"]], context if is_meant and isinstance(context, int) else None


@dataclass(frozen=True)
class RequestForm:
    """One way to word a system's requests."""

    fields: Fields
    seed: str | None
    system_role: bool = True
    """If false, the prompt opens the user's first turn."""


def forms(
    spec: ServerKeys, dialect: Dialect, wished: Fields, template: str, date: datetime.date
) -> list[RequestForm]:
    """In the order in which they are tried. What the study sets is in each, and `wished` in the first few."""
    switches = [*(dialect.on if spec.thinking else dialect.off), {}]
    if dialect.shows_template:
        switches = [
            {"chat_template_kwargs": variables_for(template, TemplateOptions(spec.thinking, date))},
            {},
        ]
    if spec.send_defaults:
        switches = switches if spec.thinking else [{}]
        return [RequestForm(_merged(switch, spec.sampling, spec.extra), "seed") for switch in switches]
    found = [
        RequestForm(
            _merged(dialect.sampling, wish, switch, spec.sampling, spec.extra), dialect.seed, system_role
        )
        for system_role in ([True] if dialect is PLAIN else [True, False])
        for switch in switches
        for wish in (wished, {})
    ]
    return [form for place, form in enumerate(found) if form not in found[:place]]


def _merged(*layers: Fields) -> dict[str, Any]:
    merged: dict[str, Any] = {}
    for name, value in (item for layer in layers for item in layer.items()):
        both_tables = isinstance(value, dict) and isinstance(merged.get(name), dict)
        merged[name] = _merged(merged[name], value) if both_tables else value
    return merged
