"""What the sections of a report are written from."""

import functools
from dataclasses import dataclass
from datetime import date

from talkbooth.study.analysis import Analysis, LeftOut
from talkbooth.study.design.settings import Settings
from talkbooth.study.publishing.consent import Scope
from talkbooth.study.publishing.systems import System, recorded_systems

# A figure about fewer people than this could give one of them away.
SMALLEST_GROUP = 5


@dataclass(frozen=True)
class Material:
    """`damage` is what is wrong with the journals. It names sessions, so it is not for the page."""

    analysis: Analysis
    scope: Scope
    damage: tuple[str, ...]

    @functools.cached_property
    def settings(self) -> Settings | None:
        """As the latest participant's session recorded them, whatever study.toml says now."""
        rows = self.scope.rows(
            "SELECT settings FROM offered ORDER BY slot IS NULL, amendment DESC, started_at DESC LIMIT 1"
        )
        return Settings.model_validate_json(rows[0][0]) if rows else None

    @functools.cached_property
    def systems(self) -> list[System]:
        """In the order of the ranking."""
        places = {model.name: place for place, model in enumerate(self.analysis.ranking.models)}
        return sorted(recorded_systems(self.scope), key=lambda each: places.get(each.name, len(places)))

    @functools.cached_property
    def dates(self) -> str | None:
        ((first, last),) = self.scope.rows("SELECT min(started_at), max(started_at) FROM people")
        return " to ".join(dict.fromkeys(map(day, (first, last)))) if first else None

    @property
    def left_out(self) -> list[LeftOut]:
        """Pilots are no part of a report, and neither are their votes."""
        return [each for each in self.analysis.left_out if each.cause != "pilot"]

    def count(self, source: str) -> int:
        return int(self.scope.rows(f"SELECT count(*) FROM {source}")[0][0])


def day(when: date) -> str:
    from babel.dates import format_date

    return format_date(when, "d MMMM y", locale="en")
