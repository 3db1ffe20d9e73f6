"""What the sections of a report are written from."""

import functools
from dataclasses import dataclass
from datetime import date

from talkbooth.ranking.agreement.results import Agreement
from talkbooth.ranking.scores import ItemScores
from talkbooth.study.analysis.benchmark_scores import Result, results_of
from talkbooth.study.analysis.findings import LeftOut, TrialsLeftOut
from talkbooth.study.analysis.importers.scores.score_tables import scores_of
from talkbooth.study.analysis.importers.scores.study_scores import study_grid
from talkbooth.study.analysis.judge_agreement import in_record
from talkbooth.study.analysis.reading.study_reader import Scope
from talkbooth.study.analysis.standings import Analysis
from talkbooth.study.analysis.themes.topics import Topics
from talkbooth.study.design.settings import Settings
from talkbooth.study.record.derived import Period, read_periods
from talkbooth.study.reporting.systems import RecordedCompetitor, recorded_systems

# A figure about fewer people than this could give one of them away.
SMALLEST_GROUP = 5
COUNTED = """session IN (
    SELECT session FROM votes WHERE left_out IS NULL UNION SELECT session FROM ratings WHERE left_out IS NULL
)"""


@dataclass(frozen=True)
class ReportData:
    """`damage` is what is wrong with the journals. It names sessions, so it is not for the page."""

    analysis: Analysis
    scope: Scope
    damage: tuple[str, ...]
    topics: Topics | None = None

    @functools.cached_property
    def settings(self) -> Settings | None:
        """As the latest participant's session recorded them, whatever study.toml says now."""
        rows = self.scope.rows(
            "SELECT settings FROM offered ORDER BY slot IS NULL, amendment DESC, started_at DESC LIMIT 1"
        )
        return Settings.model_validate_json(rows[0][0]) if rows else None

    @functools.cached_property
    def periods(self) -> list[Period]:
        """Those that had a session."""
        periods = read_periods(self.scope.db)["rehearsal" if self.scope.simulated else "real"]
        return [each for each in periods if each.sessions]

    @functools.cached_property
    def systems(self) -> list[RecordedCompetitor]:
        """In the order of the ranking."""
        places = {model.name: place for place, model in enumerate(self.analysis.ranking.models)}
        return sorted(recorded_systems(self.scope), key=lambda each: places.get(each.name, len(places)))

    @functools.cached_property
    def agreement(self) -> Agreement:
        return in_record(self.scope.db, simulated=self.scope.simulated)

    @functools.cached_property
    def benchmarks(self) -> list[Result]:
        return results_of(self.scope.db)

    @functools.cached_property
    def item_scores(self) -> ItemScores | None:
        if not any(system.items for each in self.benchmarks for system in each.systems):
            return None
        return scores_of([study_grid(self.scope.db, self.analysis.votes.path, self.benchmarks)])

    @functools.cached_property
    def dates(self) -> str | None:
        ((first, last),) = self.scope.rows("SELECT min(started_at), max(started_at) FROM people")
        return " to ".join(dict.fromkeys(map(day, (first, last)))) if first else None

    @property
    def left_out(self) -> list[LeftOut]:
        """Pilots are no part of a report, and neither are their votes."""
        return [each for each in self.analysis.left_out if each.cause != "pilot"]

    @property
    def ratings_left_out(self) -> list[TrialsLeftOut]:
        ratings = self.analysis.ratings
        return [each for each in (ratings.left_out if ratings else ()) if each.cause != "pilot"]

    @property
    def rated(self) -> int:
        """The rated trials that count."""
        return self.analysis.ratings.trials if self.analysis.ratings else 0

    @property
    def given(self) -> str:
        """What the participants gave, in the singular."""
        return " or ".join(["vote"] * self.analysis.compares + ["rating"] * bool(self.analysis.ratings))

    @functools.cached_property
    def participants(self) -> int:
        """Those with a vote or a rating that counts."""
        return self.count(f"people WHERE {COUNTED}")

    def count(self, source: str) -> int:
        return int(self.scope.rows(f"SELECT count(*) FROM {source}")[0][0])


def day(when: date) -> str:
    from babel.dates import format_date

    return format_date(when, "d MMMM y", locale="en")
