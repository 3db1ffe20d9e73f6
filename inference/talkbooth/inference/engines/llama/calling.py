"""A reply that may come to calls: it is free until one begins, and held to their grammar from there."""

import dataclasses
from collections.abc import Sequence

from talkbooth.inference.base.system import Tool
from talkbooth.inference.engines.chat import GeneratedText, Sampling
from talkbooth.inference.engines.llama.call_syntax import CallSyntax
from talkbooth.inference.engines.llama.context import Context
from talkbooth.inference.engines.llama.generation import Generation
from talkbooth.inference.text.written_calls import CallWatch


class CallingGeneration:
    def __init__(
        self,
        words: Generation,
        context: Context,
        syntax: CallSyntax,
        tools: Sequence[Tool],
        sampling: Sampling,
    ) -> None:
        self._words, self._context, self._syntax, self._sampling = words, context, syntax, sampling
        self._watch = CallWatch(tools, syntax.trigger)
        self._calls = "" if sampling.must_call else None

    def step(self) -> GeneratedText:
        text, ending, thought, _ = self._words.step()
        if self._calls is not None:
            self._calls += text
            return GeneratedText(
                "", ending, thought, self._syntax.read(self._calls) if ending == "stop" else ()
            )
        text = self._watch.feed(text)
        if not self._watch.found:
            return GeneratedText(text + self._watch.held if ending else text, ending, thought)
        if not ending:
            # The token that showed it to be a call can hold more, so it is drawn again under the grammar.
            held = self._watch.held
            self._calls = held[: max(0, len(held) - len(self._context.take_back()))]
            self._context.start(
                dataclasses.replace(self._sampling, grammar=self._syntax.grammar(self._calls))
            )
        return GeneratedText(text, ending, thought)
