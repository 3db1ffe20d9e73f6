"""A model's own chat template: from a conversation to the text that the model reads."""

import contextlib
import re
from typing import Any

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from talkbooth.inference.engines.chat import TemplateOptions
from talkbooth.inference.engines.llama.thinking_markers import (
    ThinkingMarkers,
    marks_in,
    open_thought,
    variables_for,
)

Chat = list[dict[str, str]]

_QUESTION, _ANSWER = "Zq question", "Zq answer"
_ASKED = {"role": "user", "content": _QUESTION}
_ANSWERED = {"role": "assistant", "content": _ANSWER}


class Template:
    def __init__(self, source: str, *, bos: str, eos: str) -> None:
        self._source = source
        self._formatter: Any = Jinja2ChatFormatter(source, eos_token=eos, bos_token=bos)
        self._cue = self._after_question([_ASKED], thinking=True)
        self.marks = marks_in(source, self._cue + self._after_question([_ASKED], thinking=False))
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

    def open_thought(self, text: str) -> ThinkingMarkers | None:
        """The marks of the thought that this text ends by opening, if it does."""
        return open_thought(text, self.marks)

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
        variables = variables_for(self._source, options)
        try:
            return str(self._formatter(messages=chat, **variables).prompt)
        except ValueError:
            # One family refuses an earlier reply that does not say what it thought.
            chat = [
                {"reasoning_content": ""} | each if each["role"] == "assistant" else each for each in chat
            ]
            return str(self._formatter(messages=chat, **variables).prompt)

    def _after_question(self, chat: Chat, *, thinking: bool) -> str:
        try:
            return self._fill(chat, TemplateOptions(thinking)).partition(_QUESTION)[2]
        except (ValueError, TypeError, TemplateError):
            return ""
