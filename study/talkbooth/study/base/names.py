"""Telling which names in two lists mean the same system, and which spellings are one label."""

import difflib
import re
import shlex
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from talkbooth.study.base.errors import StudyError

_NEAR = 0.7
_MOST_LISTED = 8


@dataclass(frozen=True)
class NearMiss:
    scores: str
    people: str


@dataclass(frozen=True)
class Matches:
    """`pairs` go from a name in the scores to the name that people's judgements use."""

    pairs: dict[str, str]
    only_in_scores: tuple[str, ...]
    only_with_people: tuple[str, ...]
    near_misses: tuple[NearMiss, ...]

    def warnings(self) -> list[str]:
        said = [
            f"{ours!r} was taken as {theirs!r}, though their numbers are written differently."
            for ours, theirs in self.pairs.items()
            if bare(ours) == bare(theirs) and with_numbers_apart(ours) != with_numbers_apart(theirs)
        ]
        if self.only_in_scores:
            said.append(f"People did not judge: {listed(self.only_in_scores)}.")
        if self.only_with_people:
            said.append(f"There are no scores for: {listed(self.only_with_people)}.")
        return said + [
            f"{miss.scores!r} is close to {miss.people!r}. If they are one system, add: "
            f"--map {shlex.quote(f'{miss.scores}={miss.people}')}"
            for miss in self.near_misses
        ]


def bare(name: str) -> str:
    """Letters and digits alone, in lower case."""
    text = unicodedata.normalize("NFKC", name).casefold()
    return "".join(c for c in text if unicodedata.category(c)[0] in "LMN") or text


def with_numbers_apart(name: str) -> str:
    """Like `bare`, but 1.5b stays unlike 15b."""
    return ".".join(map(bare, re.split(r"(?<=\d)[\W_]+(?=\d)", name)))


def label_key(label: str) -> tuple[str, str]:
    """Alike for spellings that differ in case, spacing or punctuation. A sign is kept, as in -1, A+, 1/2 or <5."""
    text = label.strip().rstrip(".!").replace("−", "-")
    before = "-" if text.startswith("-") else ""
    after = re.sub(r".*?([-+#]*)$", r"\1", text, count=1, flags=re.DOTALL)
    return before + with_numbers_apart(text) + after, "".join(re.findall(r"[<>≤≥♭♯]|(?<=\d)/(?=\d)", text))


def listed(names: Iterable[str]) -> str:
    shown = [repr(name[:60]) for name in names]
    more = f" and {len(shown) - _MOST_LISTED:,} more" if len(shown) > _MOST_LISTED else ""
    return ", ".join(shown[:_MOST_LISTED]) + more


def pair_up(
    ours: Iterable[str],
    theirs: Iterable[str],
    keys: Sequence[Callable[[str], str]] = (str, with_numbers_apart, bare),
) -> dict[str, str]:
    """Pair names under each key in turn. A name that could mean two is left alone."""
    pairs: dict[str, str] = {}
    left, right = list(ours), list(theirs)
    for key in keys:
        groups: defaultdict[str, tuple[list[str], list[str]]] = defaultdict(lambda: ([], []))
        for side, names in enumerate((left, right)):
            for name in names:
                groups[key(name)][side].append(name)
        pairs |= {one[0]: other[0] for one, other in groups.values() if len(one) == len(other) == 1}
        taken = set(pairs.values())
        left, right = [x for x in left if x not in pairs], [x for x in right if x not in taken]
    return pairs


def match_names(scores: Sequence[str], people: Sequence[str], maps: Sequence[str] = ()) -> Matches:
    """Match regardless of case and punctuation. `maps` read ONE=OTHER, either way round, and come first."""
    pairs: dict[str, str] = {}
    for text in maps:
        ours, theirs = _mapped(text, scores, people)
        if pairs.get(ours) != theirs and (ours in pairs or theirs in pairs.values()):
            raise StudyError(f"--map {text} names a system that another --map has paired. Keep one of them.")
        pairs[ours] = theirs
    pairs |= pair_up((x for x in scores if x not in pairs), (x for x in people if x not in pairs.values()))
    left = tuple(name for name in scores if name not in pairs)
    right = tuple(name for name in people if name not in pairs.values())
    near = tuple(NearMiss(ours, theirs) for theirs in right for ours in _nearest(theirs, left))
    return Matches({name: pairs[name] for name in scores if name in pairs}, left, right, near)


def _nearest(name: str, others: Sequence[str]) -> list[str]:
    def likeness(other: str) -> float:
        short, long = sorted((bare(name), bare(other)), key=len)
        ratio = difflib.SequenceMatcher(None, short, long).ratio()
        return 1 + ratio if len(short) > 2 and short in long else ratio

    return [other for other in sorted(others, key=likeness, reverse=True)[:2] if likeness(other) >= _NEAR]


def _mapped(text: str, scores: Sequence[str], people: Sequence[str]) -> tuple[str, str]:
    # A name may itself hold an equals sign.
    cuts = [(text[:at].strip(), text[at + 1 :].strip()) for at, c in enumerate(text) if c == "="]
    for ours, theirs in cuts + [(second, first) for first, second in cuts]:
        if (one := pair_up([ours], scores)) and (other := pair_up([theirs], people)):
            return one[ours], other[theirs]
    raise StudyError(
        f"--map {text} does not pair two systems. Write NAME_IN_SCORES=OTHER_NAME.\n"
        f"The scores have {listed(scores)}.\nPeople judged {listed(people)}."
    )
