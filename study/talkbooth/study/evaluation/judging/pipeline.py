"""A whole pass of judging or drafting: choosing the judge, loading it, and saying what went wrong."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.resources.errors import Cause, Problem
from talkbooth.resources.progress import Progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.evaluation.judging import cases, drafting, run
from talkbooth.study.evaluation.judging.judge import Judge, choose, systems_config_of
from talkbooth.study.record import database
from talkbooth.study.responses.loading import runtime_for


@dataclass(frozen=True)
class JudgeRequest:
    """`name` is a judge, a system or a stored model. With neither kind of case, it judges as people did."""

    name: str | None = None
    pairwise: bool = False
    by_rubric: bool = False
    transcripts: bool = False
    rehearsal: bool = False
    include_unasked: bool = False


@dataclass(frozen=True)
class JudgingSummary:
    simulated: bool
    cases: int
    outcomes: dict[str, run.JudgeOutcome]
    problems: list[Problem]

    def lines(self) -> list[str]:
        return [
            f"{who}: {each.counts.given + each.counts.earlier:,} of {self.cases:,} verdicts are stored, "
            f"{each.counts.given:,} of them new."
            for who, each in self.outcomes.items()
        ]


def judge_study(
    study: Study,
    store: Store,
    request: JudgeRequest,
    progress: Progress,
    ran: Callable[[SystemRuntime], object] = lambda _: None,
) -> JudgingSummary:
    specs = choose(study.settings, store, request.name)
    with database.reading(study.folder) as db:
        simulated = request.rehearsal or cases.is_only_rehearsed(db)
        found = cases.cases_of(
            db, study, simulated=simulated, pairwise=request.pairwise, by_rubric=request.by_rubric
        )
    if not found:
        raise StudyError(
            f"{study.folder} has nothing to judge in its {'simulated' if simulated else 'real'} sessions. A judge "
            "takes trials with a vote or with rubric answers that count.",
            Cause.NOTHING_TO_JUDGE,
            "For others, write criteria under [rubric] and add --rubric. "
            f'To try it out: talkbooth rehearse "{study.folder}", then judge with --rehearsal.',
        )
    outcomes = {}
    for spec in specs:
        with runtime_for(study, store, systems_config_of(study.settings, spec)) as runtime:
            outcomes[spec.name] = run.judge_cases(
                study,
                Judge(runtime, transcripts=request.transcripts),
                found,
                simulated=simulated,
                include_unasked=request.include_unasked,
                progress=progress,
            )
            ran(runtime)
    problems = [problem for who, each in outcomes.items() for problem in _problems(who, each)]
    if not any(each.counts.given or each.counts.earlier for each in outcomes.values()):
        raise StudyError.listing([Problem("No verdict was given."), *problems])
    return JudgingSummary(simulated, len(found), outcomes, problems)


def draft_criteria(study: Study, store: Store, name: str | None, count: int, progress: Progress) -> None:
    drafting.item_sets(study)
    spec = choose(study.settings, store, name)[0]
    with runtime_for(study, store, systems_config_of(study.settings, spec)) as runtime:
        problems = drafting.draft(study, Judge(runtime), count, progress).problems(most=None)
    if problems:
        raise StudyError("\n".join([*problems, "The other drafts are stored."]))


def _problems(who: str, outcome: run.JudgeOutcome) -> Iterator[Problem]:
    yield from map(Problem, outcome.counts.problems())
    if refused := outcome.withheld - outcome.unasked:
        yield Problem(f"{who}: {refused:,} were not sent, as those participants did not agree to a server.")
    if outcome.unasked:
        yield Problem(
            f"{who}: {outcome.unasked:,} were not sent, as the study asked for no consent.",
            Cause.NOT_ASKED,
            "If participants agreed another way, add --include-unasked.",
        )
