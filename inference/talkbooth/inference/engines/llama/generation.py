"""One reply as it is drawn: any thought first, apart from it, and then the answer, under its grammar."""

import dataclasses
import re

from talkbooth.inference.engines.chat import HISTORY_SHARE, THOUGHT_TOKENS, GeneratedText, Sampling
from talkbooth.inference.engines.llama.context import Context
from talkbooth.inference.engines.llama.template import Template
from talkbooth.inference.engines.llama.thinking_markers import TAG, ThinkingMarkers

_MAY_BECOME_A_TAG = re.compile(r"[<\[◁][\w:|]{0,30}")
# Of a thought's room, these are kept for its marks.
_MARK_TOKENS = 64


class Generation:
    def __init__(
        self,
        context: Context,
        template: Template,
        prompt: str,
        sampling: Sampling,
        thinking: bool | None,
        room: int,
    ) -> None:
        """The context has read `prompt`. `room` is for the answer, in tokens."""
        self._context, self._own, self._sampling, self._room = context, template.marks, sampling, room
        allowed = {True: THOUGHT_TOKENS - _MARK_TOKENS, False: 0, None: round(HISTORY_SHARE * room)}
        self._thought_room = allowed[thinking]
        self._open = template.open_thought(prompt)
        if sampling.grammar and thinking and self._own and not self._open:
            # A model that is left to choose could begin its answer before the grammar holds.
            context.write(self._own.opening)
            self._open = self._own
        self._thought = self._open.opening if self._open else ""
        self._thought_given = 0
        self._held: str | None = None if self._open or sampling.grammar else ""
        """The first words, for as long as they may open a thought."""
        context.start(dataclasses.replace(sampling, grammar=None) if self._open else sampling)

    def step(self) -> GeneratedText:
        if self._open:
            return self._think(self._open)
        text = self._context.draw()
        self._room -= 1
        if text is None or self._room <= 0 or self._context.free <= 0:
            return GeneratedText((self._held or "") + (text or ""), "stop" if text is None else "context")
        return GeneratedText(text, None) if self._held is None else self._begin_with(self._held + text)

    def _begin_with(self, text: str) -> GeneratedText:
        start, own = text.lstrip(), self._own.opening.strip() if self._own else ""
        if own and start.startswith(own):
            self._open = self._own
        elif tag := TAG.match(start):
            self._open = ThinkingMarkers.of_tag(tag[0])
        elif own.startswith(start) or _MAY_BECOME_A_TAG.fullmatch(start):
            self._held = text
            return GeneratedText("", None)
        self._held = None
        if self._open:
            self._thought = text
            return GeneratedText("", None)
        return GeneratedText(text, None)

    def _think(self, marks: ThinkingMarkers) -> GeneratedText:
        self._thought_room -= 1
        text = self._context.draw() if self._thought_room >= 0 else None
        end, answer = marks.closing.strip(), ""
        if text is None:
            # It has no more room to think, or would end its turn with no answer.
            self._close(marks.closing)
        elif end in (recent := self._thought[-len(end) :] + text):
            answer = recent.partition(end)[2]
            self._thought += text.removesuffix(answer)
            # A grammar would keep the model from the line break that it was trained to write here.
            self._close(marks.closing.partition(end)[2] if self._sampling.grammar and not answer else "")
        else:
            self._thought += text
        thought, self._thought_given = self._thought[self._thought_given :], len(self._thought)
        return GeneratedText("" if self._sampling.grammar else answer, None, thought)

    def _close(self, text: str) -> None:
        self._context.write(text)
        self._context.start(self._sampling)
        self._thought, self._open = self._thought + text, None
