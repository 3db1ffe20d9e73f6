"""A whole pass of judging or drafting: choosing the judge, loading it, and saying what went wrong."""

from collections.abc import Callable
from dataclasses import dataclass

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.resources.errors import Cause
from talkbooth.resources.progress import Progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.judging import cases, drafting, run
from talkbooth.study.evaluation.judging.judge import Judge, choose, line_up
from talkbooth.study.record import database

MOST_ERRORS = 3


@dataclass(frozen=True)
class Brief:
    """`name` is a judge, a system or a stored model. With neither kind of case, it judges as people did."""

    name: str | None = None
    pairwise: bool = False
    by_rubric: bool = False
    transcripts: bool = False
    rehearsal: bool = False
    include_unasked: bool = False


@dataclass(frozen=True)
class Pass:
    simulated: bool
    cases: int
    tallies: dict[str, run.JudgeCounts]
    problems: list[str]

    def summary(self) -> list[str]:
        return [
            f"{who}: {each.given + each.earlier:,} of {self.cases:,} verdicts are stored, {each.given:,} of them new."
            for who, each in self.tallies.items()
        ]


def judge_study(
    study: Study,
    store: Store,
    brief: Brief,
    progress: Progress,
    ran: Callable[[SystemRuntime], object] = lambda _: None,
) -> Pass:
    specs = choose(study.settings, store, brief.name)
    with database.reading(study.folder) as db:
        simulated = brief.rehearsal or cases.is_only_rehearsed(db)
        found = cases.cases_of(
            db, study, simulated=simulated, pairwise=brief.pairwise, by_rubric=brief.by_rubric
        )
    if not found:
        raise StudyError(
            f"{study.folder} has nothing to judge in its {'simulated' if simulated else 'real'} sessions. A judge "
            "takes trials with a vote or with rubric answers that count.",
            Cause.NOTHING_TO_JUDGE,
            "For others, write criteria under [rubric] and add --rubric. "
            f'To try it out: talkbooth rehearse "{study.folder}", then judge with --rehearsal.',
        )
    tallies = {}
    for spec in specs:
        with line_up(study.settings, spec, store) as runtime:
            tallies[spec.name] = run.judge_cases(
                study,
                Judge(runtime, transcripts=brief.transcripts),
                found,
                simulated=simulated,
                include_unasked=brief.include_unasked,
                progress=progress,
            )
            ran(runtime)
    problems = [f"{who}: {line}" for who, tally in tallies.items() for line in _problems(tally)]
    if not any(tally.given or tally.earlier for tally in tallies.values()):
        raise StudyError("\n".join(["No verdict was given.", *problems]))
    return Pass(simulated, len(found), tallies, problems)


def draft_criteria(study: Study, store: Store, name: str | None, count: int, progress: Progress) -> None:
    drafting.item_sets(study)
    spec = choose(study.settings, store, name)[0]
    with line_up(study.settings, spec, store) as runtime:
        errors = drafting.draft(study, Judge(runtime), count, progress)
    if errors:
        lines = [f"Item {item}: {error}" for item, error in errors.items()]
        raise StudyError("\n".join([*lines, "The other drafts are stored. Run this again to retry."]))


def _problems(tally: run.JudgeCounts) -> list[str]:
    lines = [f"{count:,} missing. {error}" for error, count in tally.errors.most_common(MOST_ERRORS)]
    if tally.errors:
        lines.append(
            f"{tally.errors.total():,} missing in all. None is a loss, and the next run tries them again."
        )
    if tally.not_tried:
        lines.append(f"{tally.not_tried:,} were not tried, as the server kept failing.")
    if refused := tally.withheld - tally.unasked:
        lines.append(f"{refused:,} were not sent, as those participants did not agree to a server.")
    if tally.unasked:
        lines.append(
            f"{tally.unasked:,} were not sent, as the study asked for no consent. "
            "If participants agreed another way, add --include-unasked."
        )
    return lines
