"""The path through one trial: from what has been recorded of it, the step that comes next."""

from collections.abc import Iterator

from talkbooth.study.record import events
from talkbooth.study.responses.answering import Reply
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps import questionnaires, waiting
from talkbooth.study.session.steps.asking import AskStep
from talkbooth.study.session.steps.conversing import ConversationStartStep
from talkbooth.study.session.steps.listening import ListenStep
from talkbooth.study.session.steps.playing import PlayItemStep
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.steps.voting import judging
from talkbooth.study.session.trial.dialogue import TrialDialogue


def next_in(context: SessionContext, dialogue: TrialDialogue) -> Step | events.Fact:
    """For a trial that is not over: a step to show, or a fact that follows from the others."""
    return next(_path(context, dialogue))


def _path(context: SessionContext, dialogue: TrialDialogue) -> Iterator[Step | events.Fact]:
    assignment, state, last = dialogue.assignment, dialogue.state, dialogue.state.last
    if not _may_run(context, assignment):
        yield events.Skipped(trial=assignment.trial, cause="no_server_consent")
    if state.failures >= context.study.settings.blinding.max_attempts:
        context.notice = "skipped"
        yield events.Skipped(trial=assignment.trial, cause="failures")
    # An item that is judged whole is shown once all its turns are in the record.
    filling = dialogue.item and dialogue.is_whole and dialogue.goes_on
    if last and dialogue.block.hands_free:
        if not last.conversed:
            context.notice = "conversation_again"
            yield events.Voided(trial=assignment.trial, attempt=last.asked.attempt, cause="interrupted")
        if not last.user_spoke:
            context.notice = "no_speech"
            yield events.NoSpeech(trial=assignment.trial, attempt=last.asked.attempt)
        if assignment.system_b:
            yield from questionnaires.about(context, dialogue, events.SIDES[len(state.turns) - 1])
    elif last and not (last.responded and (last.presented or filling)):
        whole = dialogue.is_whole and dialogue.item is not None
        replies = dialogue.replies(whole=whole)
        yield ListenStep(context, dialogue, replies, whole=whole) if replies else _lost(context, dialogue)
    if dialogue.vote_is_due or not dialogue.goes_on:
        yield _judging(context, dialogue)
    if dialogue.limit_s is not None and state.talked_s >= dialogue.limit_s:
        yield dialogue.time_up()
    # A load in progress for other systems could unload these.
    if not context.is_ready(assignment) or (context.busy and not assignment.item):
        yield waiting.loading(context, assignment)
    if dialogue.block.hands_free:
        yield ConversationStartStep(context, dialogue)
    if assignment.item:
        _load_next(context, assignment)
    yield PlayItemStep(context, dialogue) if assignment.item else AskStep(context, dialogue)


def _judging(context: SessionContext, dialogue: TrialDialogue) -> Step | events.Fact:
    last, replies = dialogue.state.turns[-1], dialogue.replies(whole=dialogue.is_whole)
    if replies is None and not (last.judged or last.conversed):
        return _lost(context, dialogue)
    if not dialogue.goes_on:
        _load_next(context, dialogue.assignment)
    replies = replies or tuple(Reply(done_s=0) for _ in dialogue.assignment.systems)
    return judging(context, dialogue, replies)


def _lost(context: SessionContext, dialogue: TrialDialogue) -> events.Fact:
    """A reply is never made twice for one take, since it would not come out the same."""
    context.notice = "failed"
    attempt = dialogue.state.turns[-1].asked.attempt
    if dialogue.item and dialogue.state.turns[-1].responded:
        # Its file is there and unreadable, or it would have been made again. The cap must end the retries.
        reason = "A stored response cannot be read."
        return events.Voided(trial=dialogue.assignment.trial, attempt=attempt, cause="failure", reason=reason)
    return events.Voided(trial=dialogue.assignment.trial, attempt=attempt, cause="interrupted")


def _may_run(context: SessionContext, assignment: events.Assignment) -> bool:
    allowed = context.study.settings.consent is None or context.progress.consent.get("send_to_server", False)
    return allowed or assignment.item is not None or context.study.senders.isdisjoint(assignment.systems)


def _load_next(context: SessionContext, current: events.Assignment) -> None:
    following = next(
        (each for each in context.progress.schedule[current.trial :] if _may_run(context, each)), None
    )
    if following and not context.is_ready(following):
        context.load(following)
