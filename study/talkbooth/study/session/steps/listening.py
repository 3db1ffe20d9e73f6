"""The participant gets both responses."""

import dataclasses

from talkbooth.inference.sound import join
from talkbooth.inference.sound_files import wav_bytes
from talkbooth.inference.system import Request, Turn
from talkbooth.study.design.schedule import derive_seed
from talkbooth.study.record import events
from talkbooth.study.session import flags
from talkbooth.study.session.answering import Answering, Pacing, Reply
from talkbooth.study.session.presenter import Presenter, SpeechPresenter, TextPresenter
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.views import Panel, View


class Listen(TrialStep):
    """Responses that are stored already, shown again because the session was broken off during them."""

    again = True

    def __init__(self, stage: Stage, assignment: events.Assignment, replies: tuple[Reply, Reply]) -> None:
        super().__init__(stage, assignment)
        self.replies = replies
        self.origin = stage.booth.clock()
        self.notice = ""
        self.presenter: Presenter | None = None
        self._underruns = stage.booth.speaker.underruns

    def view(self) -> View:
        mode = self.settings.responses.mode
        panels = self.presenter.panels() if self.presenter else (Panel(), Panel())
        if mode == "speech":
            panels = tuple(dataclasses.replace(panel, text="") for panel in panels)
        return dataclasses.replace(
            self.frame("listen"),
            # Only with the responses: shown any earlier, it would time the systems for the participant.
            question=self.question_line(tuple(reply.heard for reply in self.replies))
            if self.presenter
            else "",
            panels=panels,
            prompt=self.stage.texts("read" if mode == "text" else "listen"),
            notice=self.notice,
            choices=self.vote_choices(),
            enabled=False,
        )

    def tick(self) -> None:
        booth, blinding = self.stage.booth, self.settings.blinding
        natural = blinding.timing == "natural"
        if self.presenter is None and self.settings.responses.mode == "text":
            self.presenter = TextPresenter(
                self.replies, booth.clock, blinding.characters_per_second, natural=natural
            )
        elif self.presenter is None:
            self.presenter = SpeechPresenter(self.replies, booth.speaker, booth.clock, natural=natural)
        self.presenter.tick()
        if self.presenter.over and self.state.responded:
            presented = events.Presented(
                trial=self.assignment.trial,
                attempt=self.attempt,
                shown=self.presenter.shown(self.origin),
                underruns=booth.speaker.underruns - self._underruns,
                again=self.again,
            )
            self.stage.record.write(presented)
            self.over = True

    def on_show(self) -> tuple[events.Failure, ...]:
        side = self.presenter.playing if self.presenter else None
        return tuple(
            events.Failure(system=system, error=f"Stopped by the moderator. It had written: {reply.raw_text}")
            for each, system, reply in zip(events.SIDES, self.assignment.systems, self.replies, strict=True)
            if self.presenter and side in (each, None)
        )


class Live(Listen):
    """Responses that are shown while they are being made."""

    again = False

    def __init__(
        self, stage: Stage, assignment: events.Assignment, question: Turn, asked_at: float, hit_limit: bool
    ) -> None:
        lineup, settings = stage.booth.lineup, stage.study.settings
        names = list(dict.fromkeys(assignment.systems))
        attempt = stage.progress.trial(assignment.trial).attempt + 1
        self._seeds = {name: derive_seed(assignment.seed, attempt, side) for side, name in enumerate(names)}
        work = [
            (lineup.system(n), Request((question,), item=assignment.item, seed=self._seeds[n])) for n in names
        ]

        def transcribe() -> str | None:
            return question.text or (lineup.transcribe(question.sound, names) if question.sound else None)

        pacing = Pacing(
            speech=settings.responses.mode != "text",
            characters_per_second=settings.blinding.characters_per_second,
            natural=settings.blinding.timing == "natural",
            one_processor=all(map(lineup.computes_on_cpu, names)),
        )
        self.answering = Answering(work, transcribe, pacing, stage.booth.clock, asked_at, stage.booth.wake)
        super().__init__(stage, assignment, self.answering.replies)
        self.origin = asked_at
        if hit_limit:
            self.notice = stage.texts("take_stopped", seconds=round(settings.questions.max_seconds))

    def tick(self) -> None:
        answering = self.answering
        if answering.failed or answering.no_speech:
            self._give_up()
            return
        if answering.finished and not self.state.responded:
            if self.presenter:
                # The speaker gets all there is before the disk is waited for.
                self.presenter.tick()
            self._store()
        if self.presenter or answering.ready:
            super().tick()

    def interrupt(self, *, closing: bool) -> None:
        if self.answering.finished and not self.state.responded and not self.stage.record.trouble:
            self._store()
        self.answering.cancel()
        if closing:
            self.answering.join(timeout_s=2)

    def _give_up(self) -> None:
        answering, trial = self.answering, self.assignment.trial
        answering.cancel()
        self.stage.say()
        self.over = True
        # An item cannot be asked better next time, so one without words counts towards the cap.
        if answering.no_speech and not answering.failed and not self.item:
            self.stage.notice = "no_speech"
            self.stage.record.write(events.NoSpeech(trial=trial, attempt=self.attempt))
            return
        errors = {
            name: reply.error for name, reply in zip(self.assignment.systems, self.replies, strict=True)
        }
        failures = tuple(events.Failure(system=name, error=error) for name, error in errors.items() if error)
        reason = None if failures else answering.error or "No words were heard in the item."
        self.stage.notice = "failed"
        self.stage.record.write(
            events.Voided(
                trial=trial, attempt=self.attempt, cause="failure", failures=failures, reason=reason
            )
        )

    def _store(self) -> None:
        audio: dict[str, bytes] = {}
        a, b = (self._response(index, audio) for index in range(2))
        transcript, flag = self.answering.transcript, None
        if a.named_itself or b.named_itself:
            flag = "named_itself"
        elif flags.mentions(
            self.settings.blinding.identity_questions, f"{transcript} | {a.heard} | {b.heard}"
        ):
            flag = "identity_question"
        responded = events.Responded(
            trial=self.assignment.trial,
            attempt=self.attempt,
            transcript=transcript,
            responses=(a, b),
            flag=flag,
        )
        self.stage.record.write(responded, audio)

    def _response(self, index: int, audio: dict[str, bytes]) -> events.Response:
        side, system, reply = events.SIDES[index], self.assignment.systems[index], self.replies[index]
        lineup, name = self.stage.booth.lineup, None
        if sounds := [phrase.sound for phrase in reply.phrases if phrase.sound]:
            name = self.stage.record.audio_name(f"response-{side}")
            audio[name] = wav_bytes(join(sounds))
        return events.Response(
            side=side,
            system=system,
            fingerprint=lineup.descriptions[system]["fingerprint"],
            seed=self._seeds[system],
            devices=lineup.devices(system),
            heard=reply.heard,
            raw_text=reply.raw_text,
            text=reply.text,
            audio=name,
            phrases=tuple(
                events.PhraseTiming(text=p.text, seconds=p.seconds, ready_s=p.ready_s) for p in reply.phrases
            ),
            heard_s=reply.heard_s,
            first_text_s=reply.first_text_s,
            ready_s=reply.phrases[0].ready_s,
            done_s=reply.done_s or 0.0,
            cut=reply.cut,
            named_itself=flags.names_itself(lineup.roster.spec(system), reply.text),
        )
