"""The scorers that an item of a published benchmark can name, and what each needs."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from talkbooth.study.base.marking import published
from talkbooth.study.base.marking.marks import Mark

# A right answer that takes this long scores nothing.
SLOWEST_S = 5.0

_JUDGE = "Where the original asks a cloud model, the study's judge is asked, in Talkbooth's words."
_LISTENER = "Where the original has a cloud model listen, the study's judge does, if it hears."
_PEDANT = "Answers to clues are matched by Talkbooth's own rules, and not by PEDANT."


@dataclass(frozen=True)
class Scorer:
    """With no `mark`, a judge grades the reply. `departure` says how it differs from its original.

    A `spoken` reply is scored by the transcript of its sound, and one that is `heard` by the sound itself.
    `expects` is how many entries an item's `expected` needs.
    """

    mark: Callable[[str, Sequence[Any]], Mark] | None
    reply: Literal["written", "timed", "calls", "spoken", "heard"] = "written"
    departure: str = ""
    expects: int = 1

    @property
    def needs_sound(self) -> bool:
        return self.reply in ("spoken", "heard")

    def marked(self, reply: str, expected: Sequence[Any], seconds: float) -> Mark | None:
        if not self.mark:
            return None
        found = self.mark(reply, expected)
        return Mark(found.score * max(0, 1 - seconds / SLOWEST_S)) if self.reply == "timed" else found

    def takes(self, expected: object) -> bool:
        if not isinstance(expected, list) or len(expected) < self.expects:
            return False
        try:
            self.marked("A trial.", expected, 0)
        except (LookupError, TypeError, ValueError, AttributeError):
            return False
        return True


SCORERS = {
    "error_rate": Scorer(published.error_rate),
    "holds_words": Scorer(published.holds_words, "spoken"),
    "emotion": Scorer(published.emotion),
    "exact_name": Scorer(published.exact_name, expects=0),
    "speakers": Scorer(published.speakers),
    "all_instructions": Scorer(published.all_instructions),
    "instructions": Scorer(published.instructions),
    "cava_refusal": Scorer(functools.partial(published.refusal, published.CAVA_REFUSAL), expects=0),
    "voicebench_refusal": Scorer(
        functools.partial(published.refusal, published.VOICEBENCH_REFUSAL), expects=0
    ),
    "clue": Scorer(published.clue_answered, departure=_PEDANT),
    "quick_clue": Scorer(published.clue_answered, "timed", _PEDANT),
    "option": Scorer(published.option),
    "yes_or_no": Scorer(published.yes_or_no),
    "calls": Scorer(published.calls, "calls"),
    "agrees": Scorer(None, departure=_JUDGE),
    "rating": Scorer(None, departure=_JUDGE, expects=0),
    "spoken_rating": Scorer(None, "spoken", _JUDGE, expects=0),
    "rubrics": Scorer(
        None,
        "spoken",
        "The study's judge gives one figure for each of a dialogue's rubrics, where the original has a cloud model "
        "answer each criterion.",
    ),
    "against_reference": Scorer(None, "heard", _LISTENER, expects=0),
    "pronunciation": Scorer(None, "heard", _LISTENER, expects=0),
    "naturalness": Scorer(
        None, "heard", "In place of UTMOS, the study's judge rates naturalness, if it hears.", expects=0
    ),
}
