"""The fields that a study may add to a server's requests. They are stored with every session."""

import json
import re
from collections.abc import Iterator, Mapping

# With the key of the study file that sets each, if there is one.
RESERVED = {
    **{name: name for name in ("model", "temperature", "top_p", "grammar")},
    **dict.fromkeys(("audio", "modalities"), "server_voice"),
    **dict.fromkeys(("system", "prompt"), "prompt"),
    **dict.fromkeys(("messages", "stream", "n", "seed", "random_seed", "tools", "functions")),
}
_SECRET_NAME = re.compile(
    r"(?i)(api|access|secret|private|subscription)[-_]?key|secret|passw|credential|authoriz|bearer"
    r"|^(key|token|auth)$|(access|api|auth|hf|id|refresh|session)[-_]?token$"
)
# How the keys of OpenAI, Anthropic, Google, Groq, Hugging Face and xAI begin.
_SECRET_VALUE = re.compile(r"\b(sk-|AIza|gsk_|hf_|xai-|Bearer )[\w.-]{16,}")
# A shorter key, such as "ollama", is a placeholder that could be any word.
_SHORTEST_KEY = 8


def refuse_unfit(extra: Mapping[str, object], key: str) -> None:
    """`key` is the server's, or empty. No error quotes a value."""
    for name in extra:
        if (reserved := name.strip().casefold()) in RESERVED:
            advice = f"Use the key `{RESERVED[reserved]}`" if RESERVED[reserved] else "Remove it"
            raise ValueError(f"`extra` may not set `{reserved}`, which is part of the protocol. {advice}")
    try:
        text = json.dumps(extra, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("`extra` can hold only what JSON can: no date, time, inf or nan") from None
    holds_the_key = len(key) >= _SHORTEST_KEY and json.dumps(key)[1:-1] in text
    if holds_the_key or _SECRET_VALUE.search(text) or any(map(_SECRET_NAME.search, _names(extra))):
        raise ValueError("`extra` is stored with each session, so it may hold no key. Use key_variable")


def _names(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from value
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _names(each)
