"""What the sections of a report are written from."""

import functools
from dataclasses import dataclass
from datetime import date
from typing import Self

from talkbooth.ranking.agreement.results import Agreement
from talkbooth.ranking.scores import ItemScores
from talkbooth.study.analysis.benchmark_scores import Result, results_of
from talkbooth.study.analysis.findings import LeftOut, TrialsLeftOut
from talkbooth.study.analysis.importers.scores.score_tables import scores_of
from talkbooth.study.analysis.importers.scores.study_scores import study_grid
from talkbooth.study.analysis.judge_agreement import agreement_in
from talkbooth.study.analysis.published_scores import PublishedScore, published_scores
from talkbooth.study.analysis.reading.counting import votes_of
from talkbooth.study.analysis.reading.rows import StudyRecord, read_record
from talkbooth.study.analysis.reading.study_reader import StudyReader
from talkbooth.study.analysis.standings import Analysis, analysis_of
from talkbooth.study.analysis.themes.topics import Topics
from talkbooth.study.design.settings import Settings
from talkbooth.study.record.derived import Period
from talkbooth.study.reporting.systems import RecordedCompetitor, recorded_systems

# A figure about fewer people than this could give one of them away.
SMALLEST_GROUP = 5
COUNTED = """session IN (
    SELECT session FROM votes WHERE left_out IS NULL UNION SELECT session FROM ratings WHERE left_out IS NULL
    UNION SELECT session FROM questionnaire_answers WHERE left_out IS NULL AND system IS NOT NULL
)"""


@dataclass(frozen=True)
class ReportData:
    study: StudyReader
    record: StudyRecord
    analysis: Analysis
    topics: Topics | None = None

    @classmethod
    def of(cls, study: StudyReader) -> Self:
        """It holds standings, so the caller logs the unblinding."""
        record = read_record(study, measures=True)
        return cls(study, record, analysis_of(votes_of(record, None)))

    @functools.cached_property
    def settings(self) -> Settings | None:
        """As the latest participant's session recorded them, whatever study.toml says now."""
        rows = self.study.rows(
            "SELECT settings FROM offered ORDER BY slot IS NULL, amendment DESC, started_at DESC LIMIT 1"
        )
        return Settings.model_validate_json(rows[0][0]) if rows else None

    @functools.cached_property
    def periods(self) -> list[Period]:
        """Those that had a session."""
        return [each for each in self.record.periods if each.sessions]

    @functools.cached_property
    def systems(self) -> list[RecordedCompetitor]:
        """In the order of the ranking."""
        places = {model.name: place for place, model in enumerate(self.analysis.ranking.models)}
        return sorted(recorded_systems(self.periods), key=lambda each: places.get(each.name, len(places)))

    @functools.cached_property
    def agreement(self) -> Agreement:
        """Empty if there is neither a judge nor a rubric to compare the votes with."""
        criteria = any(each.level != "scale" for each in self.record.ratings)
        if criteria or self.count("internal.events WHERE type = 'judged'"):
            return agreement_in(self.study.db, self.record)
        return Agreement(simulated=self.study.simulated)

    @functools.cached_property
    def benchmarks(self) -> list[Result]:
        return results_of(self.study.db)

    @functools.cached_property
    def totals(self) -> list[PublishedScore]:
        return published_scores(self.study.db, self.benchmarks)

    @functools.cached_property
    def item_scores(self) -> ItemScores | None:
        if not any(system.items for each in self.benchmarks for system in each.systems):
            return None
        return scores_of([study_grid(self.study.db, self.study.folder, self.benchmarks)])

    @functools.cached_property
    def dates(self) -> str | None:
        ((first, last),) = self.study.rows("SELECT min(started_at), max(started_at) FROM people")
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
        return " or ".join(
            x for x, given in (("vote", self.analysis.compares), ("rating", self.analysis.ratings)) if given
        )

    @functools.cached_property
    def participants(self) -> int:
        """Those with a vote or a rating that counts."""
        return self.count(f"people WHERE {COUNTED}")

    def count(self, source: str) -> int:
        return self.study.count(source)


def day(when: date) -> str:
    from babel.dates import format_date

    return format_date(when, "d MMMM y", locale="en")
