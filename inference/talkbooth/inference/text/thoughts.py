"""Tells what a model thought from what it answers, by the markers of each family's chat template."""

import re

from talkbooth.inference.base.system import Retracted

# <think>, <THINK>, <seed:think>, <ifm|think_fast>, <think:opensource>, [THINK], ◁think▷, <|reasoning|>.
_TAG = re.compile(
    r"[<\[◁]\|?(?P<closing>/)?(?:\w+[:|]|inner_|internal_)?"
    r"(?P<name>think|thought|reason|reflect|analysis|scratchpad|monologue)(?:s|ing|ion|_\w+|:\w+)?\|?[>\]▷]",
    re.IGNORECASE,
)
# Each token that opens a thought or a message's header, with the one at which the answer begins.
_PAIRS = {
    "<|channel|>": "<|message|>",  # gpt-oss, llm-jp
    "<|start|>": "<|message|>",
    "analysis": "assistantfinal",  # The same, from a server that leaves special tokens out.
    "<|channel>": "<channel|>",  # Gemma 4
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "<|think|>": "<|content|>",  # Solar
    "<|begin|>": "<|content|>",
    "<|content_thinking|>": "<|content_text|>",  # Inkling
    "<|open|>": "<|sep|>",  # Kimi K3
    "<|close|>": "<|sep|>",
    "<|begin_of_thought|>": "<|end_of_thought|>",  # Sky-T1, OpenThinker
}
# Apriel's template opens the thought with a plain sentence.
_CLOSERS = {*_PAIRS.values(), "[BEGIN FINAL RESPONSE]"}
# These end any header, and the header says whether the answer follows.
_ANSWER_HEADERS = {
    "<|message|>": re.compile(r"(?:final|to=user|\|>assistant)\s*(?:<\|constrain\|>\s*\w*)?\Z"),
    "<|sep|>": re.compile(r"<\|open\|>response\Z"),
}
_CANDIDATE = re.compile(r"<[^<>\s]{1,40}>|\[[A-Z/ ]{5,20}\]|◁/?think▷|assistantfinal|analysis")
_MAY_BEGIN_ONE = re.compile(r"(?:[<◁][^<>\s]{0,40}|\[[A-Z/ ]{0,20}|[a-z]{1,13})\Z")
# How many characters after a marker show whether it is only spoken of.
_AHEAD = 10
_SPOKEN_OF = re.compile(r" (?:is|and|or|tags?|tokens?|blocks?|marks|means|opens|closes|ends)\b|\.\.\.|…")
_QUOTE_OPENS = re.compile(r"(?<![^\s(])[`\"'“‘]\Z")
_BETWEEN_SENTENCES = re.compile(r"(?:\A|\n|[.!?。！？>▷])[ \t]*\Z")


class Thoughts:
    """Takes the thoughts out of a stream of text. The result does not depend on how the stream is cut.

    A closing marker that nothing opened gives `Retracted`: all that came before it was a thought.
    """

    def __init__(self) -> None:
        self.seen = False
        """Whether a thought has been met."""
        self.unopened = False
        """Whether the text began within a thought."""
        self._text = ""
        self._done = 0
        self._answer = ""
        self._awaited: str | None = None
        self._mentioned = False

    @property
    def thinking(self) -> bool:
        return self._awaited is not None

    def feed(self, chunk: str, *, last: bool = False) -> list[str | Retracted]:
        text = self._text = self._text + chunk
        parts: list[str | Retracted] = []
        held = None if last else _MAY_BEGIN_ONE.search(text, max(self._done, len(text) - 41))
        stop = held.start() if held else len(text)
        while (found := _CANDIDATE.search(text, self._done)) and found.start() < stop:
            if not last and len(text) < found.end() + _AHEAD:
                return parts
            parts += self._pass(found.start())
            parts += self._take(found)
        return parts + self._pass(max(stop, self._done))

    def _pass(self, stop: int) -> list[str]:
        text, self._done = self._text[self._done : stop], stop
        if self.thinking or not text:
            return []
        self._answer += text
        return [text]

    def _take(self, found: re.Match[str]) -> list[str | Retracted]:
        token, start, end = found[0], found.start(), found.end()
        before, after = self._text[max(0, start - 80) : start], self._text[end : end + _AHEAD]
        tag = None if token in _PAIRS else _TAG.fullmatch(token)
        family = tag["name"].lower() if tag else _PAIRS.get(token, token)
        closes = bool(tag["closing"]) if tag else token in _CLOSERS
        is_marker = tag or closes or token in _PAIRS
        if token == "analysis":
            is_marker = start == 0 and after[:1].isupper()
        header = _ANSWER_HEADERS.get(token)
        answer_follows = not header or bool(header.search(before))
        if token == "<|close|>" and after.startswith("think") and not self.thinking:
            # Kimi K3's closing marker is also the start of the answer's header.
            closes, answer_follows = True, False
        quoted = bool(_QUOTE_OPENS.search(before)) and after.startswith(tuple("`\"'”’"))
        if self.thinking:
            if closes and family == self._awaited and answer_follows and not quoted:
                self._awaited = None
        elif not is_marker or quoted or self._in_code():
            return [*self._pass(end)]
        elif not closes:
            runs_on = bool(self._answer.strip() and re.match(" [a-z]", after))
            mid_sentence = runs_on or not _BETWEEN_SENTENCES.search(self._answer[-80:])
            if _SPOKEN_OF.match(after) or (mid_sentence and before.endswith((" ", "(", "*", ":"))):
                self._mentioned = True
                return [*self._pass(end)]
            self.seen, self._awaited = True, family
        elif self._is_mention(before, after):
            self._mentioned = True
            return [*self._pass(end)]
        elif after.strip() or not self.seen:
            retracted = bool(self._answer.strip())
            self.unopened |= retracted and not self.seen and token != "<|message|>"
            self.seen, self._answer, self._done = True, "", end
            self._awaited = None if answer_follows else family
            return [Retracted()] if retracted else []
        self._done = end
        return []

    def _is_mention(self, before: str, after: str) -> bool:
        """For a closing marker with no thought open. One that starts a line or a sentence is meant."""
        if _SPOKEN_OF.match(after):
            return True
        if _BETWEEN_SENTENCES.search(before) and not before.endswith("..."):
            return self._mentioned and not after.startswith("\n")
        return self._mentioned or (before.endswith(" ") and bool(re.match(r" [a-z(]|[.,;:!?)]|\s*\Z", after)))

    def _in_code(self) -> bool:
        line = self._answer.rpartition("\n")[2]
        return self._answer.count("```") % 2 == 1 or line.replace("```", "").count("`") % 2 == 1


def without_thoughts(text: str) -> str:
    answer = ""
    for part in Thoughts().feed(text, last=True):
        answer = answer + part if isinstance(part, str) else ""
    return answer.strip()
