"""Keeping keys and passwords out of what is stored with every session."""

import json
import os
import re
from collections.abc import Iterator, Mapping

_SECRET_NAME = re.compile(
    r"(?i)(api|access|secret|private|subscription)[-_]?key|secret|passw|credential|authoriz|bearer"
    r"|^(key|token|auth)$|(access|api|auth|hf|id|refresh|session)[-_]?token$"
)
# How the keys of OpenAI, Anthropic, Google, Groq, Hugging Face and xAI begin, and an address's password.
_SECRET_VALUE = re.compile(r"\b(sk-|AIza|gsk_|hf_|xai-|Bearer )[\w.-]{16,}|://[^/\s:@]+:[^/\s@]+@")
# A shorter key, such as "ollama", is a placeholder that could be any word.
_SHORTEST_KEY = 8
_NAMES_A_VARIABLE = re.compile(r"(?i)[-_](variable|var|env)$")


def refuse_secrets(table: Mapping[str, object], what: str, advice: str, key: str = "") -> None:
    """Raises `ValueError`, which quotes no value. `key` is one that is known to be in use."""
    try:
        text = json.dumps(table, ensure_ascii=False, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError(f"{what} can hold only what JSON can: no date, time, inf or nan") from None
    holds_the_key = len(key) >= _SHORTEST_KEY and json.dumps(key)[1:-1] in text
    if holds_the_key or _SECRET_VALUE.search(text) or any(map(_SECRET_NAME.search, _names(table))):
        raise ValueError(f"{what} is stored with each session, so it may hold no key. {advice}")


def without_secrets(text: str) -> str:
    """Without whatever looks like a key, or is one in the environment."""
    for name, value in os.environ.items():
        if len(value) >= _SHORTEST_KEY and (_SECRET_NAME.search(name) or name.endswith(("_KEY", "_TOKEN"))):
            text = text.replace(value, "…")
    return _SECRET_VALUE.sub("…", text)


def _names(value: object) -> Iterator[str]:
    """Apart from those that only name an environment variable."""
    if isinstance(value, Mapping):
        yield from (x for x in value if not (_NAMES_A_VARIABLE.search(x) and str(value[x]).isupper()))
        value = list(value.values())
    for each in value if isinstance(value, list) else ():
        yield from _names(each)
