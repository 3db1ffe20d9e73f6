"""The participant gets the responses."""

import dataclasses
from collections.abc import Mapping

from talkbooth.inference.base.system import Request, Turn
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.record import events
from talkbooth.study.responses.answering import Answering, Pacing, Reply
from talkbooth.study.responses.same_words import SharedReply
from talkbooth.study.responses.storing import as_response
from talkbooth.study.session.commands import BACK, CONTINUE, Choose, Command
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.trial.presenter import Presenter, SpeechPresenter, TextPresenter
from talkbooth.study.session.views import Choice, Panel, View

# After this long a question stands, or else a system that hangs would never be seen to fail.
ASK_AGAIN_S = 10


class ListenStep(TrialStep):
    """Responses that are stored already: an item's, or any that the session was broken off in."""

    def __init__(
        self,
        context: SessionContext,
        dialogue: TrialDialogue,
        replies: tuple[Reply, ...],
        *,
        whole: bool = False,
        asks: bool = False,
    ) -> None:
        super().__init__(context, dialogue, asks=asks)
        self.replies = replies
        self.whole = whole
        self.origin = context.devices.clock()
        self.notice = ""
        self.presenter: Presenter | None = None
        self._again = not asks and context.fresh != (self.assignment.trial, self.attempt)
        self._underruns = context.devices.speaker.underruns
        context.fresh = None

    @property
    def stored(self) -> bool:
        last = self.dialogue.state.last
        return bool(last and last.asked.attempt == self.attempt and last.responded)

    def view(self) -> View:
        prompts = ("read_one", "read") if self.settings.responses.mode == "text" else ("listen_one", "listen")
        voting = self.dialogue.votes_each_turn or self.turn == self.dialogue.length
        return dataclasses.replace(
            self.frame("listen"),
            # Only with the responses: shown any earlier, it would time the systems for the participant.
            question=self.question_line(self.replies) if self.presenter else "",
            panels=self.written(self.presenter.panels(), self.replies)
            if self.presenter
            else self.written([Panel()] * len(self.replies)),
            prompt=self.context.texts(prompts[len(self.replies) - 1]),
            notice=self.notice,
            choices=self.vote_choices() if voting else (),
            enabled=False,
        )

    def tick(self) -> None:
        devices, blinding = self.context.devices, self.settings.blinding
        natural = blinding.timing == "natural"
        if self.presenter is None and self.settings.responses.mode == "text":
            self.presenter = TextPresenter(
                self.replies, devices.clock, blinding.characters_per_second, natural=natural
            )
        elif self.presenter is None:
            self.presenter = SpeechPresenter(self.replies, devices.speaker, devices.clock, natural=natural)
        self.presenter.tick()
        if self.presenter.over and self.stored:
            presented = events.Presented(
                trial=self.assignment.trial,
                attempt=self.attempt,
                shown=self.presenter.shown(self.origin),
                underruns=devices.speaker.underruns - self._underruns,
                again=self._again,
            )
            self.context.record.write(presented)
            self.over = True

    def on_show(self) -> tuple[events.Failure, ...]:
        side = self.presenter.playing if self.presenter else None
        return tuple(
            events.Failure(system=system, error=f"Stopped by the moderator. It had written: {reply.raw_text}")
            for each, system, reply in zip(events.SIDES, self.assignment.systems, self.replies, strict=False)
            if self.presenter and side in (each, None)
        )


class LiveStep(ListenStep):
    """Responses that are shown while they are being made."""

    def __init__(
        self,
        context: SessionContext,
        dialogue: TrialDialogue,
        histories: Mapping[str, tuple[Turn, ...]],
        question: Turn,
        asked_at: float,
        hit_limit: bool,
    ) -> None:
        runtime, settings, assignment = context.devices.runtime, context.study.settings, dialogue.assignment
        names, attempt = list(histories), dialogue.state.attempt + 1
        self._histories = histories
        self._seeds = {name: derive_seed(assignment.seed, attempt, side) for side, name in enumerate(names)}
        systems = [runtime.system(name) for name in names]
        self._shared = shared = SharedReply(systems[0].source, len(systems))
        if settings.responses.same_words:
            systems, self._seeds = (
                [x.voicing(shared) for x in systems],
                dict.fromkeys(names, self._seeds[names[0]]),
            )
        requests = (Request((*histories[name], question), seed=self._seeds[name]) for name in names)
        work = list(zip(systems, requests, strict=True))
        config = runtime.systems_config
        ears = {config.roles(config.spec(name)).get("whisper") for name in names}
        self._shows_transcript = settings.blinding.show_transcript and len(ears) == 1 and None not in ears
        self._held = settings.questions.confirm and self._shows_transcript
        self.answering = Answering(
            work,
            lambda: runtime.transcribe(question.sound, names) if question.sound else None,
            Pacing.of(settings, one_processor=all(map(runtime.computes_on_cpu, names))),
            context.devices.clock,
            asked_at,
            context.devices.wake,
        )
        super().__init__(context, dialogue, self.answering.replies[: len(assignment.systems)], asks=True)
        self.origin = asked_at
        if hit_limit:
            self.notice = context.texts("take_stopped", seconds=round(settings.questions.max_seconds))

    def view(self) -> View:
        view, texts, transcript = super().view(), self.context.texts, self.answering.transcript
        if self.presenter:
            return view
        # It comes before either system starts, so its moment says nothing of them.
        question = texts("you_asked", question=transcript) if self._shows_transcript and transcript else ""
        if self._held and transcript is not None:
            return dataclasses.replace(
                self.frame("listen"),
                screen=f"{view.screen} confirm",
                heading=texts("confirm_question"),
                body=question,
                notice=self.notice,
                choices=(Choice(CONTINUE, texts("continue")), Choice(BACK, texts("ask_again"))),
            )
        in_time = self.context.devices.clock() < self.origin + ASK_AGAIN_S
        return dataclasses.replace(view, question=question, back=texts("ask_again") if in_time else "")

    def handle(self, command: Command) -> None:
        if not isinstance(command, Choose):
            return
        confirming = self._held and self.answering.transcript is not None
        if command.value == CONTINUE and confirming:
            self._held = False
        elif command.value == BACK and (confirming or self.view().back) and not self.answering.failed:
            self.answering.cancel()
            self.context.notice, self.over = "asked_again", True
            self.context.record.write(
                events.Voided(
                    trial=self.assignment.trial,
                    attempt=self.attempt,
                    cause="asked_again",
                    transcript=self.answering.transcript,
                )
            )

    def tick(self) -> None:
        answering = self.answering
        if answering.failed or answering.no_speech:
            self._give_up()
            return
        if self._held:
            return
        if answering.finished and not self.stored:
            if self.presenter:
                # The speaker gets all there is before the disk is waited for.
                self.presenter.tick()
            self._store()
        if self.presenter or answering.ready:
            super().tick()

    def interrupt(self, *, closing: bool) -> None:
        if self.answering.finished and not (self.stored or self._held or self.context.record.trouble):
            self._store()
        self.answering.cancel()
        if closing:
            self.answering.join(timeout_s=2)

    def _give_up(self) -> None:
        answering, trial = self.answering, self.assignment.trial
        answering.cancel()
        self.context.say()
        self.over = True
        if not answering.failed:
            self.context.notice = "no_speech"
            self.context.record.write(events.NoSpeech(trial=trial, attempt=self.attempt))
            return
        errors = {
            name: reply.error for name, reply in zip(self.assignment.systems, self.replies, strict=True)
        }
        if self._shared.failed:
            # Whichever voice was reading then, the fault is not its own.
            errors = dict.fromkeys(errors, next(filter(None, errors.values()), None))
        failures = tuple(events.Failure(system=name, error=error) for name, error in errors.items() if error)
        self.context.notice = "failed"
        self.context.record.write(
            events.Voided(
                trial=trial, attempt=self.attempt, cause="failure", failures=failures, reason=answering.error
            )
        )

    def _store(self) -> None:
        record, runtime = self.context.record, self.context.devices.runtime
        stored = [
            as_response(
                reply,
                runtime,
                system,
                self._histories[system],
                side=side,
                seed=self._seeds[system],
                audio=record.audio_name(f"response-{side}"),
            )
            for side, system, reply in zip(events.SIDES, self.assignment.systems, self.replies, strict=False)
        ]
        transcript, responses = self.answering.transcript, tuple(response for response, _ in stored)
        responded = events.Responded(
            trial=self.assignment.trial,
            attempt=self.attempt,
            transcript=transcript,
            responses=responses,
            flag=self.dialogue.flag(transcript, responses),
        )
        record.write(responded, {name: data for _, files in stored for name, data in files.items()})
