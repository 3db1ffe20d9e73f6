"""Which systems are one competitor as a study's protocol changes. docs/protocol.md gives the rules."""

import json
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from talkbooth.study.record.events import Setup

# What shapes a system's replies, as JSON by key. A key that it has and leaves at its default is None.
Traits = Mapping[str, str | None]
# With another name and one of these changed, it is another system.
_ESSENTIAL = {"kind", "model", "object", "replies"}
# Nothing shows that an edit of the code changed every system in it alike.
_CODE = {"source", "kind_source"}


@dataclass(eq=False)
class Competitor:
    """`name` and `traits` are the latest, `fingerprint` is the first, and `names` are all that it has had."""

    name: str
    fingerprint: str
    traits: Traits
    names: list[str] = field(default_factory=list)


class SetupCompetitors(NamedTuple):
    """One setup's competitors by their names in it, and the keys that it changed for all of them alike."""

    competitors: Mapping[str, Competitor]
    alike: tuple[str, ...]


class _Change(NamedTuple):
    old: str
    new: str
    before: Traits
    after: Traits

    @property
    def keys(self) -> set[str]:
        return _differing(self.before, self.after)


def follow(setups: Sequence[Setup]) -> list[SetupCompetitors]:
    """An entry for each of the setups, which are in the order that they applied."""
    entries: list[SetupCompetitors] = []
    known: list[Competitor] = []
    for place, setup in enumerate(setups):
        traits = {name: _traits(setup, name) for name in setup.systems}
        last = entries[-1].competitors if entries else {}
        changes = _pair_up({name: each.traits for name, each in last.items()}, traits)
        alike = dict(_shared(changes, setups[place - 1], setup))
        kept = [change for change in changes if change.keys <= set(alike)]
        renamed = {change.old: change.new for change in kept}
        for each in known:
            # Versions that are not running keep up too, so that one which comes back is known again.
            each.name = renamed.get(each.name, each.name)
            moved = {key: new for key, (old, new) in alike.items() if each.traits.get(key) == old}
            each.traits = {**each.traits, **moved}
        now = {change.new: last[change.old] for change in kept}
        for name in (name for name in traits if name not in now):
            idle = [x for x in known if x not in now.values() and not _differing(x.traits, traits[name])]
            if not idle:
                known.append(Competitor(name, setup.systems[name]["fingerprint"], traits[name]))
            now[name] = next((each for each in idle if each.name == name), idle[0] if idle else known[-1])
        for name, each in now.items():
            each.name, each.traits, each.names = name, traits[name], list(dict.fromkeys([*each.names, name]))
        entries.append(SetupCompetitors(now, tuple(sorted(alike))))
    return entries


def labels_of(competitors: Iterable[Competitor]) -> dict[Competitor, str]:
    """Their names in results. Those that share one are told apart by their fingerprints."""
    distinct = list(dict.fromkeys(competitors))
    namesakes, taken = Counter(each.name for each in distinct), Counter[str]()
    labels = {}
    for each in distinct:
        label = f"{each.name}@{each.fingerprint[:8]}" if namesakes[each.name] > 1 else each.name
        taken[label] += 1
        labels[each] = f"{label}-{taken[label]}" if taken[label] > 1 else label
    return labels


def _own(setup: Setup, name: str) -> Mapping[str, Any]:
    """The system's own table of the study file."""
    return dict(setup.systems[name].get("settings", {}))


def _traits(setup: Setup, name: str) -> Traits:
    described, own = setup.systems[name], _own(setup, name)
    identity = dict(described.get("identity", {"model": described["fingerprint"]}))
    identity |= {"model" if role == "chat" else role: x for role, x in identity.pop("weights", {}).items()}
    if "prompt" in identity:
        # The stored prompt ends in the language, which is the study's even where the prompt is not.
        prompt = setup.settings["responses"]["prompt"] if own.get("prompt") is None else own["prompt"]
        identity |= {"prompt": prompt, "language": setup.settings["language"]}
    unset = dict.fromkeys({"model", *own} - {"whisper", "voice"})
    return unset | {key: json.dumps(value, sort_keys=True) for key, value in identity.items()}


def _differing(before: Traits, after: Traits) -> set[str]:
    return {key for key in {*before, *after} if before.get(key) != after.get(key)}


def _pair_up(before: Mapping[str, Traits], after: Mapping[str, Traits]) -> list[_Change]:
    """Each system with the one that is most like it. Among equals the name decides, and then the order."""
    candidates = (_Change(old, new, before[old], after[new]) for old in before for new in after)
    paired: list[_Change] = []
    for change in sorted(candidates, key=lambda each: (len(each.keys), each.old != each.new)):
        free = all(change.old != each.old and change.new != each.new for each in paired)
        if free and (change.old == change.new or not change.keys & _ESSENTIAL):
            paired.append(change)
    return paired


def _shared(
    changes: Sequence[_Change], old: Setup, new: Setup
) -> Iterator[tuple[str, tuple[str | None, str | None]]]:
    """The keys that changed alike in every system that has them, with the values before and after."""
    for key in {key for change in changes for key in change.keys} - _CODE:
        holders = [each for each in changes if key in each.before or key in each.after]
        moves = {(each.before.get(key), each.after.get(key)) for each in holders}
        tables = [(_own(old, each.old), _own(new, each.new)) for each in holders]
        if key == "replies":
            # New items need new rows in every table of recorded replies.
            grown = all(a != b for a, b in moves) and all(
                a.get("folder") == b.get("folder") for a, b in tables
            )
            alike = grown and old.files != new.files
        else:
            # One kind's default may be another's own value, so the tables' values are compared too.
            written = {
                json.dumps([a.get(key), b.get(key)]) if a.get(key) != b.get(key) else "" for a, b in tables
            }
            same = len(moves) == 1 or (len(written) == 1 and all(written))
            # Where one system alone has the key, the change is shared only if the value is the study's.
            alike = same and (len(holders) > 1 or all(x.get(key) is None for x in tables[0]))
        if alike:
            yield key, (holders[0].before.get(key), holders[0].after.get(key))
