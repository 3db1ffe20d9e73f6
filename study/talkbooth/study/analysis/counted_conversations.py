"""A study's hands-free conversations, and each system's timing and success in them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from talkbooth.ranking.timing.estimates import estimate
from talkbooth.ranking.timing.measures import MEASURES
from talkbooth.study.analysis.findings import ConversationsLeftOut, Timing, TimingMeasure, TimingPart
from talkbooth.study.analysis.labels import Place, Values, having, parts


class HeldConversation(NamedTuple):
    """`values` has those of its timing events, by measure."""

    place: Place
    system: str
    left_out: str | None
    values: Mapping[str, Sequence[float]]


@dataclass(frozen=True)
class CountedConversations:
    """`rows` has those that are left out too. `causes` describes why."""

    path: Path
    rows: Sequence[HeldConversation]
    causes: Mapping[str, str]
    labels: Mapping[str, Values] = field(default_factory=dict)

    def part(self, by: str, value: str) -> "CountedConversations":
        rows = [self.rows[at] for at in having(self.labels[by], value)]
        return CountedConversations(self.path, rows, self.causes)

    def timing_by(self, by: str) -> list[TimingPart]:
        found = (TimingPart(by, x, self.part(by, x).timing()) for x in parts(self.path, by, self.labels[by]))
        return [each for each in found if each.timing.conversations]

    def timing(self) -> Timing:
        counted: dict[str, list[HeldConversation]] = defaultdict(list)
        for row in sorted((x for x in self.rows if x.left_out is None), key=lambda x: x.system):
            counted[row.system].append(row)
        measures = []
        for each in MEASURES:
            systems = []
            for system, rows in counted.items():
                cases = [(x, row.place.session) for row in rows for x in row.values.get(each.name, ())]
                values, people = [x for x, _ in cases], [x for _, x in cases]
                systems.append(estimate(system, values, people, median=each.kind == "median_s"))
            measures.append(TimingMeasure(**vars(each), systems=tuple(systems)))
        causes = sorted(Counter(row.left_out for row in self.rows if row.left_out).items())
        return Timing(
            conversations=sum(map(len, counted.values())),
            participants=len({row.place.session for rows in counted.values() for row in rows}),
            measures=tuple(measures),
            left_out=tuple(ConversationsLeftOut(x, self.causes.get(x, x), count) for x, count in causes),
        )
