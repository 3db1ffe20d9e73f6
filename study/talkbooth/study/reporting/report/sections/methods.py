"""The methods, from what the sessions recorded. What was not recorded is not said."""

import importlib.metadata
import json
from collections.abc import Iterator

from talkbooth.ranking.timing.estimates import FEWEST_EVENTS
from talkbooth.ranking.timing.measures import RULES
from talkbooth.study.base.wording import listed, some
from talkbooth.study.design.settings import Settings
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record.events import Amended
from talkbooth.study.reporting.document import Block, Paragraph, ResultTable
from talkbooth.study.reporting.report.data import ReportData, day
from talkbooth.study.reporting.report.sections.apparatus import COMPUTER, apparatus
from talkbooth.study.reporting.report.sections.procedure import procedure
from talkbooth.study.reporting.report.sections.settings import settings_tables

# Of the recorded versions, these are not the engines'.
_NOT_ENGINES = {"talkbooth", "duckdb", "numpy", "python", *COMPUTER}


def methods(data: ReportData) -> Iterator[Block]:
    settings = data.settings
    if settings is None or not data.dates:
        return
    for sentences in (
        _participants(data, settings),
        procedure(data, settings),
        _protocol(data),
        _timing(data),
        _statistics(data),
        _rating_statistics(data),
    ):
        if text := " ".join(sentences):
            yield Paragraph(text)
    yield ResultTable(
        "systems",
        "Systems",
        "The checksum is the start of the SHA-256 that Talkbooth keeps for the model's files.",
        "lllrrl",
        ("System", "Kind", "Model", "Temp.", "Top-p", "Checksum"),
        [
            (
                each.name,
                each.kind,
                ", ".join(filter(None, [each.model, each.quantization])) or "–",
                *("–" if value is None else f"{value:g}" for value in (each.temperature, each.top_p)),
                (each.sha256 or "–")[:12],
            )
            for each in data.systems
        ],
    )
    yield ResultTable(
        "pipelines",
        "Speech recognition, voices and prompts",
        "",
        "llll",
        ("System", "Recognition", "Voice", "System prompt"),
        [(each.name, each.whisper or "–", each.voice or "–", each.prompt or "–") for each in data.systems],
        folded=True,
    )
    yield from apparatus(data)
    yield from settings_tables(data)


def _participants(data: ReportData, settings: Settings) -> Iterator[str]:
    ranking, simulated = data.analysis.ranking, data.analysis.simulated
    people, when = data.count("people"), "from" if " to " in (data.dates or "") else "on"
    if simulated:
        yield "This is a rehearsal: the participants and their votes were simulated, and no person took part."
    kind = "simulated " if simulated else ""
    yield f"Sessions were held {when} {data.dates}, and {some(people, kind + 'participant')} began the trials."
    if given := [
        some(n, kind + noun) for n, noun in ((ranking.votes, "vote"), (data.rated, "rated trial")) if n
    ]:
        yield f"The analysis rests on {listed(given)} from {data.participants:,} of them."
    asked, oral = data.count("people WHERE asked"), data.count("people WHERE witness IS NOT NULL")
    if simulated:
        return
    if asked:
        who = (
            "Each was"
            if asked == people
            else f"Of those who began, {asked:,} {'was' if asked == 1 else 'were'}"
        )
        how = f" ({oral:,} aloud, before a witness)" if oral else ""
        yield f"{who} shown an information sheet and agreed to take part{how}."
    stated = data.study.rows(
        "SELECT settings ->> 'consent_outside' AS how, count(*) FROM people WHERE how IS NOT NULL "
        "GROUP BY how ORDER BY min(started_at)"
    )
    for how, count in stated:
        whose = "Consent" if count == people else f"For {some(count, 'participant')}, consent"
        yield f"{whose} was taken outside the software, by the investigator's statement: “{' '.join(how.split())}”"
    if (covered := asked + sum(count for _, count in stated)) < people:
        yield f"The software recorded no consent for {'the others' if covered else 'them'}."
    if rules := [question.id for question in settings.screening if question.accept or question.quota]:
        yield f"Entry depended on screening or quotas for: {listed(rules)}."


def _protocol(data: ReportData) -> Iterator[str]:
    versions = [json.loads(each) for (each,) in data.study.rows("SELECT DISTINCT versions FROM people")]
    names = ["talkbooth", *sorted({name for each in versions for name in each} - _NOT_ENGINES)]
    found = {name: sorted({each[name] for each in versions if name in each}) for name in names}
    if software := [
        f"{name.capitalize() if name == 'talkbooth' else name} {'/'.join(each)}"
        for name, each in found.items()
        if each
    ]:
        yield f"The software installed was {listed(software)}."
    if data.analysis.simulated:
        return
    entries = data.study.rows("SELECT time, details FROM log WHERE kind = 'amended'")
    history = sorted(
        ((Amended.model_validate_json(x), time) for time, x in entries), key=lambda x: x[0].number
    )
    before = None
    for entry, time in history:
        if before is None:
            yield f"The protocol was frozen on {day(time)} (fingerprint {entry.setup.fingerprint[:12]})."
        else:
            people = some(data.count(f"people WHERE amendment = {entry.number}"), "participant")
            changed = listed(protocol.changes(before.setup, entry.setup))
            yield f"Amendment {entry.number}, of {day(time)}, changed {changed}, and applied to {people}."
        before = entry
    if history:
        yield "The procedure above is the last that was run." if len(history) > 1 else "It was not amended."


def _timing(data: ReportData) -> Iterator[str]:
    timing = data.analysis.timing
    if not timing or not timing.conversations:
        return
    yield f"Timing rests on the {some(timing.conversations, 'conversation')} whose vote or rating counts."
    if causes := [f"{x.conversations:,} {x.description}" for x in timing.left_out if x.cause != "pilot"]:
        yield f"Others were left out as follows: {'; '.join(causes)}."
    yield RULES
    for each in timing.measures:
        if any(system.events for system in each.systems):
            kind = "a share" if each.kind == "share" else "a median"
            yield f"{each.title} ({kind}): {each.meaning[0].lower()}{each.meaning[1:]}"
    yield (
        "A share's 95% interval is Wilson's and a median's is Woodruff's, with jackknife errors clustered by "
        f"participant. No value is given from fewer than {FEWEST_EVENTS} events."
    )


def _statistics(data: ReportData) -> Iterator[str]:
    ranking = data.analysis.ranking
    if not ranking.models:
        return
    if causes := [f"{each.votes:,} {each.description}" for each in data.left_out]:
        yield f"Votes were left out as follows: {'; '.join(causes)}."
    yield (
        "Scores are Bradley–Terry coefficients, fitted by maximum likelihood with a tie or “both are bad” as half "
        "a win for each side."
    )
    if any(model.provisional for model in ranking.models):
        yield "Where no finite maximum existed, Firth's bias-reduced estimate stands in."
    if ranking.models[-1].group > 1:
        yield f"The systems fell into {ranking.models[-1].group} groups that never met, and each was fitted alone."
    if ranking.clustered_by:
        yield (
            f"The 95% intervals are clustered by {' and by '.join(ranking.clustered_by)}, with the CR2 sandwich "
            "estimator and Satterthwaite degrees of freedom."
        )
    else:
        yield (
            "There were too few participants to cluster by, so the 95% intervals take votes as independent and "
            "describe these participants only."
        )
    if ranking.differences:
        yield f"Each difference is tested with a two-sided {'t' if ranking.clustered_by else 'z'} test."
    if len(ranking.differences) > 1:
        yield f"Differences between systems are Bonferroni-corrected for {len(ranking.differences):,} comparisons."
    if any(each.failed for each in ranking.failures):
        yield (
            "The scores leave out trials that failed. A difference is claimed only if it also holds with each of "
            "those counted as a loss for the system that failed first."
        )


def _rating_statistics(data: ReportData) -> Iterator[str]:
    ratings = data.analysis.ratings
    if ratings and data.rated:
        if causes := [f"{each.trials:,} {each.description}" for each in data.ratings_left_out]:
            yield f"Rated trials were left out as follows: {'; '.join(causes)}."
        measures = [*ratings.scales, *([ratings.rubric.overall] if ratings.rubric else [])]
        if ratings.scales:
            yield "A scale's score is the plain mean of its answers."
        if ratings.subscales:
            yield "A subscale's score is the mean of its items, with reversed ones turned round."
        if ratings.rubric:
            yield "A rubric score is the share of criteria met, out of 100."
        if ways := dict.fromkeys(way for each in measures for way in each.clustered_by):
            yield (
                "Their 95% intervals are Wilson's, widened towards the middle of the scale to the logit interval, "
                f"with jackknife errors clustered by {' and by '.join(ways)}. Their differences are tested with "
                "two-sided t tests, Bonferroni-corrected."
            )
        if any(each.failed for each in ratings.failures):
            yield "A difference is claimed only if it also holds with the lowest answers for each trial that failed."
    if data.participants:
        yield f"The analysis was made with Talkbooth {importlib.metadata.version('talkbooth')}."
