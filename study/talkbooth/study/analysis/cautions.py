"""What a reader of a study's scores must know of how it was run. With `coded`, nothing says which system changed."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import duckdb

from talkbooth.study.base.wording import capital, listed, some
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record.derived import Period

DAMAGED = "Part of the study's record is damaged, so some events are missing here."
_LEAKS = {
    "reveal": (True, "the systems were named after each trial, which ends the blind"),
    "timing": ("natural", "each reply came with its own delays"),
    "clean_text": (False, "replies kept their own formatting"),
}
_SOUND_LEAKS = {
    "match_loudness": (False, "loudness was not matched"),
    "trim_silence": (False, "silences were not trimmed"),
}
# A report's own entry only says where a copy went. Its look at the standings has an entry too.
_EARLY_LOOKS = """
SELECT count(*) FILTER (kind = 'unblinded'), count(*) FILTER (kind = 'looked') FROM log
WHERE (details ->> 'output') IS DISTINCT FROM 'report' AND time < (
    SELECT max(time) FROM internal.events
    WHERE (type IN ('voted', 'rated') OR (type = 'item_answered' AND trial IS NOT NULL))
        AND writer IN (SELECT session FROM sessions WHERE kind = 'real')
)
"""


def early_looks(db: duckdb.DuckDBPyConnection) -> tuple[int, int]:
    """The looks at the standings before the last real vote or rating: with names, and coded."""
    ((named, coded),) = db.execute(_EARLY_LOOKS).fetchall()
    return named, coded


def about_looks(looks: int) -> Iterator[str]:
    if looks:
        yield (
            f"The investigator saw the standings {some(looks, 'time')} while votes were still coming in. The "
            "intervals assume one look, and are too narrow if those looks decided when to stop."
        )


def about_the_blind(periods: Sequence[Period]) -> Iterator[str]:
    everyone, leaks = sum(len(each.sessions) for each in periods), defaultdict[str, int](int)
    for period in (each for each in periods if each.sessions and "blinding" in each.setup.settings):
        settings = period.setup.settings
        heard = settings["responses"]["mode"] != "text"
        for key, (value, words) in (_LEAKS | (_SOUND_LEAKS if heard else {})).items():
            if settings["blinding"][key] == value:
                leaks[words] += len(period.sessions)
        voices = {
            each.get("models", {}).get("voice", {}).get("name") or each["settings"].get("server_voice")
            for each in period.setup.systems.values()
        }
        readers = any(each.get("kind") == "reader" for each in settings["systems"])
        compared = readers or settings["responses"].get("same_words")
        if heard and not compared and (len(voices) > 1 or None in voices):
            leaks["the systems were not given one voice"] += len(period.sessions)
    said = [x if n == everyone else f"{x} (for {n:,} of {everyone:,} participants)" for x, n in leaks.items()]
    if said:
        yield f"By the study's own design, {listed(said)}."


def about_changes(periods: Sequence[Period], scored: set[str], *, coded: bool) -> Iterator[str]:
    """`scored` are the sessions that the scores come from."""
    used = [place for place, period in enumerate(periods) if scored.intersection(period.sessions)]
    for first, last in itertools.pairwise(used):
        yield from _about_amendment(periods[first : last + 1])
    versions: dict[str, dict[str, int | None]] = defaultdict(dict)
    former: dict[str, dict[str, None]] = defaultdict(dict)
    for period in (periods[place] for place in used):
        for name, each in period.competitors.items():
            versions[each.name].setdefault(period.labels[name], period.amendment)
            if name != each.name:
                former[period.labels[name]][name] = None
    apart = {name: own for name, own in sorted(versions.items()) if len(own) > 1}
    if coded and apart:
        yield "An amendment changed one system or more, so each version has its own code and is ranked apart."
    if coded and former:
        yield "One system or more was renamed during the study. Each keeps one code and all its votes."
    if not coded:
        yield from (_about_versions(name, own) for name, own in apart.items())
        for name, names in sorted(former.items()):
            yield f"{name} was named {listed(list(names))} in earlier sessions, and counts as one system."


def _about_amendment(periods: Sequence[Period]) -> Iterator[str]:
    """From the first of the periods to the last."""
    old, new = periods[0], periods[-1]
    if set(old.competitors.values()).isdisjoint(new.competitors.values()):
        return
    numbered = old.amendment is not None and new.amendment is not None and old.amendment < new.amendment
    keys = [key for key in protocol.changes(old.setup, new.setup) if key != "systems"] if numbered else []
    # These two are no keys of the study file, and follow from those that are.
    named = {key.rpartition(".")[2] for key in keys} | ({"shortcuts", "replies"} if keys else set())
    alike = sorted({key for period in periods[1:] for key in period.alike} - named)
    if not (what := listed([*keys, *(f"every system's {key}" for key in alike)])):
        return
    if numbered:
        numbers = [str(x) for x in range((old.amendment or 0) + 1, (new.amendment or 0) + 1)]
        which = capital(f"amendment {numbers[0]}" if len(numbers) == 1 else f"amendments {listed(numbers)}")
        yield f"{which} changed {what}. The sessions before and after count together, and can be split by amendment."
    else:
        yield f"Between sessions, {what} changed. The sessions before and after count together."


def _about_versions(name: str, versions: Mapping[str, int | None]) -> str:
    since = (
        f" {label} ran from {f'amendment {amendment}' if amendment else 'the start'}."
        for label, amendment in versions.items()
        if amendment is not None
    )
    return f"{name} changed during the study, so each version is ranked as its own system.{''.join(since)}"
