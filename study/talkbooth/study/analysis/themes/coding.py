"""Codes for the reasons: suggested by a model, and confirmed or corrected by the investigator."""

import itertools
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from talkbooth.study.analysis.reading.rows import StudyRecord
from talkbooth.study.analysis.themes.topics import Embed
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed
from talkbooth.study.design.codebook import FILE_NAME, NO_CODE, Codebook
from talkbooth.study.record import database, events, layout, study_log

# A clause that is less like every example than this, by their cosine, gets no code.
LIKENESS = 0.4
_CLAUSES = re.compile(r"[.;,!?。，；！？]+|\b(?:and|but|plus|also)\b", re.IGNORECASE)


@dataclass(frozen=True)
class Reason:
    """`labelled_by` is "model" or "investigator", or None before it is coded. It names no system."""

    name: str
    session: str
    trial: int
    attempt: int
    text: str
    codes: tuple[str, ...]
    labelled_by: str | None


@dataclass(frozen=True)
class CodeCount:
    """`share` is of the coded reasons, of which each can have several codes."""

    code: str
    confirmed: int
    model_labelled: int
    share: float


def reasons_in(record: StudyRecord) -> list[Reason]:
    """Those for votes that count. An attempt is named only where a trial has several reasons."""
    given = {x.key: (x.reason, x.left_out) for x in record.votes if x.reason and x.reason.strip(" ")}
    in_trial, reasons = Counter(key[:2] for key in given), []
    for key, (text, left_out) in sorted(given.items()):
        session, trial, attempt = key
        name = f"{record.sessions[session].participant}:{trial}"
        name += f".{attempt}" if in_trial[session, trial] > 1 else ""
        if not left_out:
            reasons.append(Reason(name, *key, text, *record.codes.get(key, ((), None))))
    return reasons


def count_codes(reasons: Sequence[Reason]) -> list[CodeCount]:
    """The commonest first, and then the reasons that no code fits."""
    coded = [each for each in reasons if each.labelled_by]
    counts = Counter((code, each.labelled_by) for each in coded for code in each.codes or (NO_CODE,))
    found = [
        CodeCount(code, sure, unsure, (sure + unsure) / len(coded))
        for code in {code for code, _ in counts}
        for sure, unsure in [(counts[code, "investigator"], counts[code, "model"])]
    ]
    return sorted(found, key=lambda each: (each.code == NO_CODE, -each.share, each.code))


def nearest_codes(texts: Sequence[str], codebook: Codebook, embed: Embed) -> list[tuple[str, ...]]:
    """A reason, and each of its clauses, gets the code with the nearest example or meaning, if that is near."""
    anchors = [(code.id, text) for code in codebook.codes for text in (code.meaning, *code.examples)]
    parts = [
        list(dict.fromkeys([text, *filter(None, map(str.strip, _CLAUSES.split(text)))])) for text in texts
    ]
    vectors = embed([*(text for _, text in anchors), *itertools.chain.from_iterable(parts)])
    rows = iter(vectors[len(anchors) :] @ vectors[: len(anchors)].T)
    found = []
    for own in parts:
        near = {
            anchors[np.argmax(row)][0] for row in itertools.islice(rows, len(own)) if row.max() >= LIKENESS
        }
        found.append(tuple(code.id for code in codebook.codes if code.id in near))
    return found


def suggest(folder: Path, reasons: Sequence[Reason], codebook: Codebook, embed: Embed, model: str) -> int:
    """Code the reasons that are not confirmed. Returns how many suggestions are new or changed."""
    unsure = [each for each in reasons if each.labelled_by != "investigator"]
    codes = nearest_codes([each.text for each in unsure], codebook, embed) if unsure else []
    changed = {x: new for x, new in zip(unsure, codes, strict=True) if not x.labelled_by or new != x.codes}
    _log(folder, changed, model=model, author=study_log.author())
    return len(changed)


def confirm(
    folder: Path,
    reasons: Sequence[Reason],
    names: Sequence[str] | None,
    codebook: Codebook,
    codes: Sequence[str] | None = None,
    author: str | None = None,
) -> int:
    """Give these reasons, a participant's, or with None all, these codes or else their suggested ones."""
    called = {x: {x.name.casefold(), x.name.casefold().rpartition(":")[0]} for x in reasons}
    wanted, known = {name.casefold() for name in names or ()}, set().union(*called.values())
    if unknown := [name for name in names or () if name.casefold() not in known]:
        raise StudyError(
            f'No reason is named {listed(unknown)}. See them with: talkbooth reasons list "{folder}"'
        )
    chosen = [each for each in reasons if names is None or called[each] & wanted]
    if codes is None and (bare := [each.name for each in chosen if not each.labelled_by]):
        raise StudyError(
            f"Nothing is suggested for {listed(bare)}. Give --codes, or run `reasons suggest` first."
        )
    ids = {code.id.casefold(): code.id for code in codebook.codes}
    given = {x: x.codes if codes is None else [c for c in codes if c.casefold() != NO_CODE] for x in chosen}
    if unknown := sorted({code for own in given.values() for code in own if code.casefold() not in ids}):
        raise StudyError(
            f"{folder / FILE_NAME} has no code {listed(unknown)}. It has {listed(ids.values())}."
        )
    spelt = {each: tuple(dict.fromkeys(ids[code.casefold()] for code in own)) for each, own in given.items()}
    changed = {x: own for x, own in spelt.items() if (x.labelled_by, x.codes) != ("investigator", own)}
    _log(folder, changed, model=None, author=study_log.author(author))
    return len(changed)


def _log(folder: Path, codes: Mapping[Reason, tuple[str, ...]], *, model: str | None, author: str) -> None:
    """An entry for each session, which its withdrawal erases."""
    with layout.deciding(folder):
        withdrawn = study_log.withdrawn_sessions(folder)
        number = max((entry.number for entry in study_log.entries(folder, events.Coded)), default=0) + 1
        for session, own in itertools.groupby(codes, lambda reason: reason.session):
            if session not in withdrawn:
                codings = tuple(events.Coding(trial=x.trial, attempt=x.attempt, codes=codes[x]) for x in own)
                study_log.log(
                    folder,
                    events.Coded(session=session, codings=codings, model=model, author=author, number=number),
                )
    database.update(folder)
