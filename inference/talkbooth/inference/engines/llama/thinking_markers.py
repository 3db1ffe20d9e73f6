"""What a chat template's source says of thinking: its switches, and how it marks a thought. It loads no engine."""

import re
from dataclasses import dataclass
from typing import Any

from talkbooth.inference.engines.chat import TemplateOptions

# <think>, <seed:think>, <ifm|think_fast>, <think:opensource>, [THINK], ◁think▷.
TAG = re.compile(r"[<\[◁](?:\w+[:|])?(?:think|thought)\w*(?::\w+)?[>\]▷]", re.IGNORECASE)
# Each family has its own name for the switch, and ignores the others.
_ON = {"enable_thinking": True, "thinking": True, "thinking_mode": "enabled"}
_OFF = {
    "enable_thinking": False,
    "thinking": False,
    "thinking_mode": "disabled",
    "thinking_budget": 0,
    "disable_reasoning": True,
}


@dataclass(frozen=True)
class ThinkingMarkers:
    """What a model writes before a thought, and between the thought and its answer."""

    opening: str
    closing: str

    @classmethod
    def of_tag(cls, tag: str) -> "ThinkingMarkers":
        closing = f"{tag[0]}/{tag[1:]}"
        return cls(tag, f"\n{closing}\n\n" if tag[0] == "<" else closing)


# The families that use no tag, by some text that only their templates hold.
_MARKS = {
    "<|channel|>": ThinkingMarkers(
        "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
    ),
    "<channel|>": ThinkingMarkers("<|channel>thought\n", "<channel|>"),  # Gemma 4
    "<|START_THINKING|>": ThinkingMarkers("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    "<|inner_prefix|>": ThinkingMarkers("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    "<|begin|>assistant": ThinkingMarkers("<|think|>", "<|end|><|begin|>assistant<|content|>"),  # Solar
    "<|content_thinking|>": ThinkingMarkers(
        "<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"
    ),  # Inkling
    "to=self": ThinkingMarkers(" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),  # Muse
    "<|open|>": ThinkingMarkers(
        "<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"
    ),  # Kimi K3
    "[BEGIN FINAL RESPONSE]": ThinkingMarkers(
        "Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"
    ),  # Apriel
}


def marks_in(source: str, rendered: str) -> ThinkingMarkers | None:
    """`rendered` is what the template puts after a question."""
    tag = TAG.search(rendered + source)
    return next((_MARKS[x] for x in _MARKS if x in source), ThinkingMarkers.of_tag(tag[0]) if tag else None)


def open_thought(text: str, own: ThinkingMarkers | None) -> ThinkingMarkers | None:
    """The marks of the thought that this text ends by opening, if it does."""
    end = text[-200:].rstrip()
    if own and end.endswith(own.opening.strip()):
        return own
    return next((ThinkingMarkers.of_tag(x[0]) for x in TAG.finditer(end) if x.end() == len(end)), None)


def variables_for(source: str, options: TemplateOptions) -> dict[str, Any]:
    date = {"date_string": options.date.strftime("%d %b %Y")}
    if options.thinking is None:
        return date
    # A template refuses an effort that it does not name. One that names no way to have none takes "low".
    least = next((x for x in ("no_think", "none") if re.search(f"[\"']{x}[\"']", source)), "low")
    if options.thinking:
        return _ON | date | ({"reasoning_effort": "high"} if least == "no_think" else {})
    return _OFF | date | {"reasoning_effort": least}
