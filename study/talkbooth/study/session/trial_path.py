"""The path through one trial: from what has been recorded of it, the step that comes next."""

from collections.abc import Iterator

from talkbooth.study.record import events
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps import waiting
from talkbooth.study.session.steps.asking import Ask
from talkbooth.study.session.steps.judging import Rate, Reason, Vote
from talkbooth.study.session.steps.listening import Listen
from talkbooth.study.session.steps.playing import PlayItem
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.answering import Reply
from talkbooth.study.session.trial.dialogue import Dialogue


def next_in(stage: Stage, dialogue: Dialogue) -> Step | events.Fact:
    """For a trial that is not over: a step to show, or a fact that follows from the others."""
    return next(_path(stage, dialogue))


def _path(stage: Stage, dialogue: Dialogue) -> Iterator[Step | events.Fact]:
    assignment, state, last = dialogue.assignment, dialogue.state, dialogue.state.last
    if not _may_run(stage, assignment):
        yield events.Skipped(trial=assignment.trial, cause="no_server_consent")
    if state.failures >= stage.study.settings.blinding.max_attempts:
        stage.notice = "skipped"
        yield events.Skipped(trial=assignment.trial, cause="failures")
    # An item that is judged whole is shown once all its turns are in the record.
    filling = dialogue.item and dialogue.is_whole and dialogue.goes_on
    if last and not (last.responded and (last.presented or filling)):
        whole = dialogue.is_whole and dialogue.item is not None
        replies = dialogue.replies(whole=whole)
        yield Listen(stage, dialogue, replies, whole=whole) if replies else _lost(stage, dialogue)
    if dialogue.vote_is_due or not dialogue.goes_on:
        yield _judging(stage, dialogue)
    if dialogue.limit_s is not None and state.talked_s >= dialogue.limit_s:
        yield dialogue.time_up()
    # A load in progress for other systems could unload these.
    if not stage.is_ready(assignment) or (stage.busy and not assignment.item):
        yield waiting.loading(stage, assignment)
    if assignment.item:
        _load_next(stage, assignment)
    yield PlayItem(stage, dialogue) if assignment.item else Ask(stage, dialogue)


def _judging(stage: Stage, dialogue: Dialogue) -> Step | events.Fact:
    last, replies = dialogue.state.turns[-1], dialogue.replies(whole=dialogue.is_whole)
    if replies is None and not last.judged:
        return _lost(stage, dialogue)
    if not dialogue.goes_on:
        _load_next(stage, dialogue.assignment)
    replies = replies or tuple(Reply(done_s=0) for _ in dialogue.assignment.systems)
    if dialogue.unrated:
        return Rate(stage, dialogue, replies)
    return Reason(stage, dialogue, replies) if last.vote else Vote(stage, dialogue, replies)


def _lost(stage: Stage, dialogue: Dialogue) -> events.Fact:
    """A reply is never made twice for one take, since it would not come out the same."""
    stage.notice = "failed"
    attempt = dialogue.state.turns[-1].asked.attempt
    if dialogue.item and dialogue.state.turns[-1].responded:
        # Its file is there and unreadable, or it would have been made again. The cap must end the retries.
        reason = "A stored response cannot be read."
        return events.Voided(trial=dialogue.assignment.trial, attempt=attempt, cause="failure", reason=reason)
    return events.Voided(trial=dialogue.assignment.trial, attempt=attempt, cause="interrupted")


def _may_run(stage: Stage, assignment: events.Assignment) -> bool:
    allowed = stage.study.settings.consent is None or stage.progress.consent.get("send_to_server", False)
    return allowed or assignment.item is not None or stage.study.servers.isdisjoint(assignment.systems)


def _load_next(stage: Stage, current: events.Assignment) -> None:
    following = next(
        (each for each in stage.progress.schedule[current.trial :] if _may_run(stage, each)), None
    )
    if following and not stage.is_ready(following):
        stage.load(following)
