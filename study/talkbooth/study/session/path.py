"""The participant's path: from what has been recorded, the step that comes next."""

from collections.abc import Iterator

from talkbooth.study import participants
from talkbooth.study.design.settings import RECOGNITION, BreakBlock, PairBlock, Prompt, Question
from talkbooth.study.record import events
from talkbooth.study.session.answering import Reply
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps import pages, sound_check, waiting
from talkbooth.study.session.steps.asking import Ask, PlayItem
from talkbooth.study.session.steps.judging import Reason, Vote
from talkbooth.study.session.steps.listening import Listen
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.steps.trial import stored_replies

# What is due: a step to show, a fact that follows from the others, or None once something was recorded.
Due = Step | events.Fact | None


def next_step(stage: Stage) -> Step | None:
    """None if something was recorded instead, after which the path is walked again."""
    due = next(_path(stage))
    if isinstance(due, events.Fact):
        stage.record.write(due)
        return None
    return due


def current_trial(stage: Stage) -> events.Assignment | None:
    return next((each for each in stage.progress.schedule if not is_over(stage, each)), None)


def is_over(stage: Stage, assignment: events.Assignment) -> bool:
    state = stage.progress.trial(assignment.trial)
    asks_why = stage.study.settings.pair_blocks[assignment.block].reasons
    return state.skipped or state.reasoned or (state.vote is not None and not asks_why)


def _path(stage: Stage) -> Iterator[Due]:
    """Only the first thing that is due is ever taken."""
    settings, progress, texts = stage.study.settings, stage.progress, stage.texts
    if progress.outcome:
        yield pages.farewell(stage)
    yield from _entry(stage)
    if settings.session.sound_check and stage.study.listens and sound_check.PAGE not in progress.pages:
        yield sound_check.SoundCheck(stage) if stage.booth.lineup.is_ready(()) else waiting.loading(stage, ())
    yield from _page(stage, "instructions", "instructions_heading", settings.session.instructions)
    for number, block in enumerate(settings.blocks, start=1):
        if isinstance(block, BreakBlock):
            prompt = block.instructions or texts.prompt("break")
            yield from _page(stage, f"block {number}", "break_heading", prompt, block.seconds)
            continue
        heading = "practice_heading" if block.practice else "block_heading"
        yield from _page(stage, f"block {number}", heading, block.instructions)
        for assignment in progress.schedule:
            if assignment.block == number:
                yield from _trial(stage, block, assignment)
    for question in settings.closing:
        if question.id not in progress.answers:
            yield pages.question(stage, question)
    if settings.session.ask_recognition and RECOGNITION not in progress.answers:
        question = Question(id=RECOGNITION, prompt=texts.prompt("recognition"))
        yield pages.question(stage, question, pages.yes_or_no(stage))
    if stage.transcribing:
        yield waiting.Wait(stage, lambda: not stage.transcribing)
    yield events.SessionFinished(outcome="completed")


def _entry(stage: Stage) -> Iterator[Due]:
    settings, progress = stage.study.settings, stage.progress
    if settings.consent:
        yield from _page(stage, "consent", "consent_heading", settings.consent.information)
        choices: list[events.ConsentChoice] = ["take_part", "keep_audio", "quote", "share"]
        if stage.study.servers:
            choices.append("send_to_server")
        for choice in choices:
            if choice not in progress.consent:
                yield pages.consent(stage, choice)
            if not progress.consent["take_part"]:
                yield events.SessionFinished(outcome="declined")
    for question in settings.screening:
        if question.id not in progress.answers:
            yield pages.question(stage, question)
        if question.accept is not None and progress.answers[question.id] not in question.accept:
            yield events.SessionFinished(outcome="screened_out")
    if progress.slot is None:
        participants.enrol(stage.study, stage.record)
        yield None


def _page(stage: Stage, name: str, heading: str, prompt: Prompt | None, seconds: int = 0) -> Iterator[Due]:
    if prompt and name not in stage.progress.pages:
        yield pages.Page(stage, name, stage.texts(heading), prompt, seconds)


def _trial(stage: Stage, block: PairBlock, assignment: events.Assignment) -> Iterator[Due]:
    blinding, state = stage.study.settings.blinding, stage.progress.trial(assignment.trial)
    if state.skipped:
        return
    if state.reasoned or (state.vote and not block.reasons):
        if blinding.reveal:
            names = Prompt(text=stage.texts("reveal", a=assignment.system_a, b=assignment.system_b))
            yield from _page(stage, f"reveal {assignment.trial}", "reveal_heading", names)
        return
    if not _may_run(stage, assignment):
        yield events.Skipped(trial=assignment.trial, cause="no_server_consent")
    if state.failures >= blinding.max_attempts:
        stage.notice = "skipped"
        yield events.Skipped(trial=assignment.trial, cause="failures")
    if state.asked is None:
        if not stage.booth.lineup.is_ready(assignment.systems) or (
            stage.loading and not stage.loading[1].done()
        ):
            yield waiting.loading(stage, assignment.systems)
        yield PlayItem(stage, assignment) if assignment.item else Ask(stage, assignment)
    replies = stored_replies(stage, state.responded) if state.responded else None
    if state.vote:
        yield Reason(stage, assignment, replies or (Reply(done_s=0), Reply(done_s=0)))
    if replies is None:
        # A reply is never made twice for one take, since it would not come out the same.
        stage.notice = "failed"
        yield events.Voided(trial=assignment.trial, attempt=state.attempt, cause="interrupted")
    elif not state.presented:
        yield Listen(stage, assignment, replies)
    else:
        _load_next_pair(stage, assignment)
        yield Vote(stage, assignment, replies)


def _may_run(stage: Stage, assignment: events.Assignment) -> bool:
    allowed = stage.study.settings.consent is None or stage.progress.consent.get("send_to_server", False)
    return allowed or stage.study.servers.isdisjoint(assignment.systems)


def _load_next_pair(stage: Stage, current: events.Assignment) -> None:
    following = next(
        (each for each in stage.progress.schedule[current.trial :] if _may_run(stage, each)), None
    )
    if following and not stage.booth.lineup.is_ready(following.systems):
        stage.load(following.systems)
