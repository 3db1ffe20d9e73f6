"""A model's own chat template: the switches and the date that it is given, and how it marks a thought."""

import contextlib
import re
from dataclasses import dataclass
from typing import Any

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from talkbooth.inference.engines.chat import TemplateOptions

Chat = list[dict[str, str]]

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
_QUESTION, _ANSWER = "Zq question", "Zq answer"
_ASKED = {"role": "user", "content": _QUESTION}
_ANSWERED = {"role": "assistant", "content": _ANSWER}


@dataclass(frozen=True)
class Marks:
    """What a model writes before a thought, and between the thought and its answer."""

    opening: str
    closing: str

    @classmethod
    def of_tag(cls, tag: str) -> "Marks":
        closing = f"{tag[0]}/{tag[1:]}"
        return cls(tag, f"\n{closing}\n\n" if tag[0] == "<" else closing)


# The families that use no tag, by some text that only their templates hold.
_MARKS = {
    "<|channel|>": Marks(
        "<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"
    ),
    "<channel|>": Marks("<|channel>thought\n", "<channel|>"),  # Gemma 4
    "<|START_THINKING|>": Marks("<|START_THINKING|>", "<|END_THINKING|>"),  # Cohere
    "<|inner_prefix|>": Marks("<|inner_prefix|>", "<|inner_suffix|>"),  # Apertus
    "<|begin|>assistant": Marks("<|think|>", "<|end|><|begin|>assistant<|content|>"),  # Solar
    "<|content_thinking|>": Marks(
        "<|content_thinking|>", "<|end_message|><|message_model|><|content_text|>"
    ),  # Inkling
    "to=self": Marks(" to=self<|message|>", "<|eom|><|start|>assistant to=user<|message|>"),  # Muse
    "<|open|>": Marks("<|open|>think<|sep|>", "<|close|>think<|sep|><|open|>response<|sep|>"),  # Kimi K3
    "[BEGIN FINAL RESPONSE]": Marks("Here are my reasoning steps:\n", "\n[BEGIN FINAL RESPONSE]\n"),  # Apriel
}


class Template:
    def __init__(self, source: str, *, bos: str, eos: str) -> None:
        self._source = source
        self._formatter: Any = Jinja2ChatFormatter(source, eos_token=eos, bos_token=bos)
        self._cue = self._after_question([_ASKED], thinking=True)
        tag = TAG.search(self._cue + self._after_question([_ASKED], thinking=False) + source)
        self.marks = next((_MARKS[x] for x in _MARKS if x in source), Marks.of_tag(tag[0]) if tag else None)
        # A family that writes a header for each message says there whether an answer follows.
        answered = self._after_question([_ASKED, _ANSWERED, _ASKED], thinking=True).partition(_ANSWER)[0]
        is_header = self.marks and self._cue and answered.startswith(self._cue)
        self._answer_header = answered.removeprefix(self._cue) if is_header else ""
        self._switch_is_a_word = "/no_think" in source and self._cue == self._after_question(
            [_ASKED], thinking=False
        )

    def render(self, chat: Chat, options: TemplateOptions, *, system_role: bool = True) -> str:
        """With thinking off, the text ends where the answer begins, also if the template has no switch."""
        if options.thinking is False and self._switch_is_a_word:
            chat = [chat[0] | {"content": f"{chat[0]['content']} /no_think"}, *chat[1:]]
        text = self._with_system_prompt(chat, options, system_role=system_role)
        if options.thinking is not False:
            return text
        if marks := self.open_thought(text):
            return text + marks.closing
        return (
            text + self._answer_header if text.endswith(self._cue) and self._answer_header.strip() else text
        )

    def open_thought(self, text: str) -> Marks | None:
        """The marks of the thought that this text ends by opening, if it does."""
        end = text[-200:].rstrip()
        if self.marks and end.endswith(self.marks.opening.strip()):
            return self.marks
        return next((Marks.of_tag(x[0]) for x in TAG.finditer(end) if x.end() == len(end)), None)

    def _with_system_prompt(self, chat: Chat, options: TemplateOptions, *, system_role: bool) -> str:
        if chat[0]["role"] == "system":
            # Some templates refuse a system turn and some drop it. It then opens the user's first turn.
            with contextlib.suppress(ValueError):
                text = self._fill(chat, options)
                if system_role and chat[0]["content"].removesuffix("/no_think").strip() in text:
                    return text
            chat = [chat[1] | {"content": f"{chat[0]['content']}\n\n{chat[1]['content']}"}, *chat[2:]]
        text = self._fill(chat, options)
        # Mistral's templates put in a system prompt of their own where there is none.
        return (
            text if system_role else re.sub(r"(?s)\[SYSTEM_PROMPT\].*?\[/SYSTEM_PROMPT\]", "", text, count=1)
        )

    def _fill(self, chat: Chat, options: TemplateOptions) -> str:
        self._formatter.strftime_now = options.date.strftime
        variables = self._switches(options.thinking) | {"date_string": options.date.strftime("%d %b %Y")}
        try:
            return str(self._formatter(messages=chat, **variables).prompt)
        except ValueError:
            # One family refuses an earlier reply that does not say what it thought.
            chat = [
                {"reasoning_content": ""} | each if each["role"] == "assistant" else each for each in chat
            ]
            return str(self._formatter(messages=chat, **variables).prompt)

    def _switches(self, thinking: bool | None) -> dict[str, Any]:
        if thinking is None:
            return {}
        # A template refuses an effort that it does not name. One that names no way to have none takes "low".
        least = next((x for x in ("no_think", "none") if re.search(f"[\"']{x}[\"']", self._source)), "low")
        if thinking:
            return _ON | ({"reasoning_effort": "high"} if least == "no_think" else {})
        return _OFF | {"reasoning_effort": least}

    def _after_question(self, chat: Chat, *, thinking: bool) -> str:
        try:
            return self._fill(chat, TemplateOptions(thinking)).partition(_QUESTION)[2]
        except (ValueError, TypeError, TemplateError):
            return ""
