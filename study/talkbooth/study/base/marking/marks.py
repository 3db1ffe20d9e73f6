"""Scoring a reply against the right answer."""

import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Levenshtein

from talkbooth.study.base.marking.terms import Term, terms_of
from talkbooth.study.base.marking.tokens import Words


@dataclass(frozen=True)
class Mark:
    """`score` runs from 0 to 1, and higher is better in every task. `partial` is the share of an item's checks met."""

    score: float
    prediction: str | None = None
    f1: float | None = None
    word_errors: int | None = None
    words: int | None = None
    partial: float | None = None
    unparsed: bool = False


def mark(task: str, reply: str, reference: str, labels: Sequence[str], language: str) -> Mark | None:
    """None for a task that a judge grades."""
    if task == "transcription":
        return transcription(reply, reference, language)
    if task == "classification":
        return classification(reply, reference, labels, language)
    return answer(reply, reference, language) if task == "question_answering" else None


def transcription(reply: str, reference: str, language: str) -> Mark:
    """What can be said in several ways, such as 1990, is read in the way that gives the fewest errors."""
    sides = terms_of(reference, language), terms_of(reply, language)
    chosen = [[term.readings[0] for term in side] for side in sides]
    words, errors = max(1, sum(map(len, chosen[0]))), _errors(*chosen)
    for own in (1, 0):
        # Digits are compared with digits in the usual reading alone, so that 1/20 is never 120.
        spelt = {word for x in sides[1 - own] if x.kind != "digits" for each in x.readings for word in each}
        for place, term in enumerate(sides[own]):
            for reading in dict.fromkeys(term.readings[1:]) if errors else ():
                if term.kind == "digits" and spelt.isdisjoint(reading):
                    continue
                best, chosen[own][place] = chosen[own][place], reading
                if (fewer := _errors(*chosen)) < errors:
                    errors, best = fewer, reading
                chosen[own][place] = best
    heard = " ".join(itertools.chain(*chosen[1]))
    return Mark(max(0.0, 1 - errors / words), heard, word_errors=errors, words=words)


def classification(reply: str, reference: str, labels: Sequence[str], language: str) -> Mark:
    prediction = label_in(reply, labels, language)
    return Mark(float(prediction == reference), prediction)


def label_in(reply: str, labels: Sequence[str], language: str) -> str | None:
    """None if it names no label, or several. "Iced coffee" does not also name "coffee"."""
    for key in (_trimmed, lambda text: _bare(text, language)):
        if len(whole := [label for label in labels if key(label) == key(reply)]) == 1:
            return whole[0]
    given = terms_of(reply, language)
    found = [(span, label) for label in labels for span in _spans(terms_of(label, language), given)]
    named = {label for span, label in found if not any(set(span) < set(other) for other, _ in found)}
    return named.pop() if len(named) == 1 else None


def answer(reply: str, reference: str, language: str) -> Mark:
    """A match is a reply that holds any of the answers between bars, since assistants speak in sentences."""
    given = terms_of(reply, language)
    rights = [terms for each in reference.split("|") if (terms := terms_of(each, language))]
    match = any(span for right in rights for span in _spans(right, given))
    return Mark(float(match), f1=max((_f1(right, given) for right in rights), default=0.0))


def _errors(said: Sequence[Words], heard: Sequence[Words]) -> int:
    return Levenshtein.distance(list(itertools.chain(*said)), list(itertools.chain(*heard)))


def _trimmed(text: str) -> str:
    return text.strip().rstrip(".").casefold()


def _bare(text: str, language: str) -> str:
    """Alike for "check_in", "Check-in" and "checkin"."""
    return "".join(f"({x.keys[0]})" if x.is_number else x.keys[0] for x in terms_of(text, language)) or text


def _needed(terms: Sequence[Term]) -> Sequence[Term]:
    return [term for term in terms if not term.optional] or terms


def _f1(right: Sequence[Term], given: Sequence[Term]) -> float:
    wanted, said = (Counter(term.keys[0] for term in _needed(terms)) for terms in (right, given))
    return 2 * (wanted & said).total() / (wanted.total() + said.total())


def _spans(wanted: Sequence[Term], given: Sequence[Term]) -> Iterator[range]:
    """Each place where the reply holds these terms."""
    needed = _needed(wanted)
    for start in range(len(given) if wanted else 0):
        if given[start].bound and len(needed) == 1 and not needed[0].bound:
            continue
        if end := _same_terms(wanted, given, start) or _same_words(needed, given, start):
            yield range(start, end)


def _same_terms(wanted: Sequence[Term], given: Sequence[Term], place: int) -> int | None:
    """The end of the match. Either side may lack an article or a symbol, but $5 is not €5."""
    start, all_optional = place, all(term.optional for term in wanted)
    for term in wanted:
        ahead = place
        while start < ahead < len(given) and given[ahead].optional and not _alike(term, given[ahead]):
            ahead += 1
        if ahead < len(given) and _alike(term, given[ahead]):
            place = ahead + 1
        elif (
            not term.optional
            or all_optional
            or (term.kind == "currency" and place < len(given) and given[place].kind == "currency")
        ):
            return None
    return place


def _alike(one: Term, other: Term) -> bool:
    return not set(one.keys).isdisjoint(other.keys)


def _same_words(wanted: Sequence[Term], given: Sequence[Term], start: int) -> int | None:
    """The end of a match in which the same words fall into other terms, as in "J.K." and "J. K."."""
    words, said = tuple(word for term in wanted for word in term.readings[0]), tuple[str, ...]()
    for end in range(start + 1, len(given) + 1):
        said += given[end - 1].readings[0]
        if not said or said != words[: len(said)]:
            return None
        if said == words:
            after_number = start > 0 and given[start - 1].is_number and given[start].follows_on
            unsure = after_number or _sounds_unlike(wanted) or _sounds_unlike(given[start:end])
            return None if unsure or len(wanted) == end - start else end
    return None


def _sounds_unlike(terms: Sequence[Term]) -> bool:
    """Whether the words lose some of the meaning: a currency, an operator, or that "20, 5" is not 25."""
    return any(term.kind in ("currency", "operator") for term in terms) or any(
        one.is_number and other.is_number and ("digits" in (one.kind, other.kind) or not other.follows_on)
        for one, other in itertools.pairwise(terms)
    )
