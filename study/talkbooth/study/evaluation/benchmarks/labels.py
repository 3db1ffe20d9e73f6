"""A classification's labels: which spellings are one label, and holding a model to them."""

import json
import re
from collections.abc import Sequence

from talkbooth.study.base.names import with_numbers_apart

# A model opens with words such as "I" or "The", which would favour the labels that begin like them.
LEAD_IN = "Answer: "


def label_key(label: str) -> tuple[str, str]:
    """Alike for spellings that differ in case, spacing or punctuation. A sign is kept, as in -1, A+, 1/2 or <5."""
    text = label.strip().rstrip(".!").replace("−", "-")
    before = "-" if text.startswith("-") else ""
    after = re.sub(r".*?([-+#]*)$", r"\1", text, count=1, flags=re.DOTALL)
    return before + with_numbers_apart(text) + after, "".join(re.findall(r"[<>≤≥♭♯]|(?<=\d)/(?=\d)", text))


def grammar_for(labels: Sequence[str]) -> str:
    choices = " | ".join(json.dumps(label, ensure_ascii=False) for label in labels)
    return f"root ::= {json.dumps(LEAD_IN)} ({choices})"
