"""A model's own chat template: from a conversation to the text that the model reads."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Sequence
from typing import Any

from jinja2 import TemplateError
from llama_cpp.llama_chat_format import Jinja2ChatFormatter

from talkbooth.inference.base.system import Tool, ToolCall, ToolRound
from talkbooth.inference.engines.chat import TemplateOptions
from talkbooth.inference.engines.llama.call_syntax import CallSyntax
from talkbooth.inference.engines.llama.thinking_markers import (
    ThinkingMarkers,
    marks_in,
    open_thought,
    variables_for,
)
from talkbooth.inference.engines.tool_chat import (
    Chat,
    arguments_of,
    declared,
    in_plain_words,
    plain_calls,
    round_messages,
)

_QUESTION, _ANSWER, _RESULT = "Zq question", "Zq answer", "Zq result"
_ASKED = {"role": "user", "content": _QUESTION}
_ANSWERED = {"role": "assistant", "content": _ANSWER}


class Template:
    def __init__(self, source: str, *, bos: str, eos: str, up_to_its_end: Callable[[str], str] = str) -> None:
        """`up_to_its_end` cuts a turn at the first token with which the model would end it."""
        self._up_to_its_end = up_to_its_end
        self._syntaxes: dict[str, CallSyntax | None] = {}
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
        if options.tools and not self.own_syntax(options.tools):
            chat, options = in_plain_words(chat, options.tools), dataclasses.replace(options, tools=())
        return self._render(chat, options, system_role=system_role)

    def own_syntax(self, tools: tuple[Tool, ...]) -> CallSyntax | None:
        """None, unless the template shows tools, calls and results, with a call where an answer could be."""
        if (key := repr(tools)) not in self._syntaxes:
            self._syntaxes[key] = None
            with contextlib.suppress(ValueError, TypeError, LookupError, TemplateError):
                self._syntaxes[key] = self._learn_syntax(TemplateOptions(tools=tools))
        return self._syntaxes[key]

    def call_syntax(self, tools: tuple[Tool, ...]) -> CallSyntax:
        return self.own_syntax(tools) or CallSyntax(
            lambda calls: plain_calls([{"name": x.name, "arguments": arguments_of(x)} for x in calls]), tools
        )

    def _learn_syntax(self, options: TemplateOptions) -> CallSyntax | None:
        def turn(*messages: dict[str, Any]) -> str:
            self._formatter.add_generation_prompt = False
            try:
                return self._fill([_ASKED, *messages], options).rpartition(_QUESTION)[2]
            finally:
                self._formatter.add_generation_prompt = True

        def messages(calls: Sequence[ToolCall]) -> Chat:
            return round_messages(ToolRound(tuple(calls), (_RESULT,) * len(calls)), 1, arguments_of)

        def write(calls: Sequence[ToolCall]) -> str:
            text = turn(messages(calls)[0])
            start = max((each for each in starts if text.startswith(each)), key=len)
            return self._up_to_its_end(text.removeprefix(start).lstrip())

        prompt = self._render([_ASKED], options)
        before, _, after = turn(_ANSWERED).partition(_ANSWER)
        starts = [before.rstrip(), prompt.rpartition(_QUESTION)[2].rstrip()]
        syntax, tool = CallSyntax(write, options.tools), options.tools[0]
        later = self._render([_ASKED, *messages([ToolCall(tool.name)]), _ANSWERED, _ASKED], options)
        shown = tool.name in prompt and _RESULT in later and _ANSWER in later
        return syntax if shown and syntax.trigger not in after else None

    def _render(self, chat: Chat, options: TemplateOptions, *, system_role: bool = True) -> str:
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
        variables = variables_for(self._source, options) | {"tools": declared(options.tools) or None}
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
