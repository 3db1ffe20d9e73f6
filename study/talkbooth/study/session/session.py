"""The session machine. The window, a rehearsal and the tests all drive this."""

import itertools
from collections.abc import Sequence
from datetime import datetime
from typing import Literal

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.sound_files import SoundFileError
from talkbooth.resources.drives import cause_of, drive_of
from talkbooth.study.base.errors import SoundDeviceError, StudyError
from talkbooth.study.design.study import Study
from talkbooth.study.record import events
from talkbooth.study.record.session_progress import TurnProgress
from talkbooth.study.record.session_record import SessionRecord
from talkbooth.study.session import flow
from talkbooth.study.session.commands import Choose, Command, Moderate, Type
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.devices import SessionDevices
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.views import ConsoleView, View

PauseCause = Literal["moderator", "stopped", "microphone", "speakers", "engine", "files", "full"]


class Session:
    """One thread calls `handle` and `tick`, and reads `view` after each.

    The view moves past a step only when that step's facts are durable, so to be shown the next screen is to
    be told that the last one is safe. A pause drops the step, and going on finds it again as a restart would.
    """

    def __init__(self, study: Study, record: SessionRecord, devices: SessionDevices) -> None:
        self.context = SessionContext(study, record, devices)
        self.step: Step | None = None
        self.pause: events.Paused | None = None
        self._microphone_open = False
        self._notes: list[str] = []

    @property
    def finished(self) -> bool:
        return self.context.progress.outcome is not None

    @property
    def view(self) -> View:
        if self.step and not self.context.record.trouble:
            return self.step.view()
        texts, cause = self.context.texts, self._cause()
        if cause is None:
            return View("wait", "wait", heading=texts("wait"))
        return View(
            f"paused {cause}", "paused", heading=texts("paused_heading"), body=texts(f"paused_{cause}")
        )

    @property
    def console(self) -> ConsoleView:
        context, progress, cause = self.context, self.context.progress, self._cause()
        trial = flow.current_trial(context)
        last = trial.state.last if trial else None
        key = "console_engines_loading" if context.busy else "console_engines_ok"
        advice = context.texts(f"console_{cause}") if cause not in (None, "moderator", "stopped") else ""
        # An engine's error can name a model, so only a device's is passed on. It is in English.
        if self.pause and cause in ("microphone", "speakers") and context.study.settings.language == "en":
            advice = f"{self.pause.detail} {advice}"
        elif cause in ("disk", "full"):
            advice = f"{context.texts('console_drive', drive=drive_of(context.study.folder))} {advice}"
        return ConsoleView(
            participant=progress.started.participant,
            withdrawal_code=progress.started.withdrawal_code,
            trials_done=trial.assignment.trial - 1 if trial else len(progress.schedule),
            trials=len(progress.schedule),
            engines=context.texts(
                key, running=len(context.devices.runtime.running), failures=progress.failures
            ),
            paused=self.pause is not None,
            advice=advice,
            can_redo=not self.finished and last is not None,
            can_skip=trial is not None
            and not self.finished
            and not (last and last.vote and trial.vote_is_due)
            and not (self.step and self.step.is_page),
            notes=tuple(self._notes),
        )

    def handle(self, command: Command) -> None:
        if isinstance(command, Moderate):
            self._moderate(command)
        elif self.step and not self.context.record.trouble:
            outdated = isinstance(command, Choose | Type) and command.screen != self.step.view().screen
            if not outdated:
                self.step.handle(command)
        self.tick()

    def tick(self) -> None:
        context = self.context
        context.record.flush()
        context.collect_transcripts()
        try:
            self._watch_devices()
            self._advance()
        except ModelError as error:
            self._halt("engine", str(error))
        except (SoundFileError, StudyError, OSError) as error:
            self._halt("full" if isinstance(error, OSError) and cause_of(error) else "files", str(error))
        if context.record.trouble:
            self._interrupt()

    def close(self) -> None:
        """Loses nothing, on any screen, unless the disk still cannot be written: see `record.trouble`."""
        self._wind_up()
        self._close_microphone()
        self.context.close()
        self.context.record.close()

    def _wind_up(self) -> None:
        # The disk may have room again since the last tick.
        self.context.record.flush()
        self.context.collect_transcripts(wait=True)
        self._interrupt(closing=True)
        self.context.collect_transcripts(wait=True)
        if self.context.drafts and not self.context.record.trouble:
            # Words were typed or said before a pause or a step back, and their step knows where they belong.
            self.step = flow.next_step(self.context)
            self._interrupt(closing=True)

    def _cause(self) -> str | None:
        return "disk" if self.context.record.trouble else self.pause.cause if self.pause else None

    def _advance(self) -> None:
        while not self.pause and not self.context.record.trouble:
            if self.step is None:
                self.step = flow.next_step(self.context)
            elif self.step.over:
                self.step = self.step.successor
            else:
                self.step.tick()
                if not self.step.over:
                    self._switch_microphone()
                    return
            self._switch_microphone()

    def _switch_microphone(self) -> None:
        """It opens with the first step that needs it, which comes after consent, and stays open to the end."""
        if self.finished:
            self._close_microphone()
        elif self.step and self.step.needs_microphone and not self._microphone_open:
            try:
                self.context.devices.microphone.open()
                self._microphone_open = True
            except SoundDeviceError as error:
                self._halt("microphone", error.problems[0].text)

    def _close_microphone(self) -> None:
        if self._microphone_open:
            self.context.devices.microphone.close()
            self._microphone_open = False

    def _watch_devices(self) -> None:
        devices = self.context.devices
        if self.pause or self.finished:
            return
        if self._microphone_open and (fault := devices.microphone.fault):
            self._halt("microphone", fault)
        elif fault := devices.speaker.fault:
            self._halt("speakers", fault)

    def _halt(self, cause: PauseCause, detail: str | None = None) -> None:
        self._interrupt()
        # A pause is when people talk among themselves.
        self._close_microphone()
        self.pause = events.Paused(cause=cause, detail=detail)
        self.context.record.write(self.pause)
        if cause != "speakers":
            self.context.say(self.context.recording_for(f"paused_{cause}"))

    def _interrupt(self, *, closing: bool = False) -> None:
        step, self.step = self.step, None
        if step:
            self.context.say()
        while step:
            if not step.over:
                step.interrupt(closing=closing)
            step = step.successor

    def _moderate(self, command: Moderate) -> None:
        record, reason = self.context.record, command.text.strip()
        trial = flow.current_trial(self.context)
        if command.action == "note" and reason:
            record.write(events.Noted(text=reason, trial=trial.assignment.trial if trial else None))
            self._notes.append(f"{datetime.now():%H:%M:%S}  {reason}")
        if self.finished or record.trouble:
            return
        match command.action:
            case "pause" if not self.pause:
                self._halt("moderator")
            case "resume" if self.pause:
                self._resume()
            case "stop":
                on_show = self.step.on_show() if self.step else ()
                self._interrupt()
                if trial:
                    self._stop(trial, on_show)
                if not self.pause:
                    self._halt("stopped")
            case "redo" if trial and reason and self.console.can_redo:
                self._interrupt()
                self._void(trial.state.turns, "redo", reason)
            case "skip" if trial and reason and self.console.can_skip:
                self._interrupt()
                self._void(_unvoted(trial), "skipped", None)
                record.write(events.Skipped(trial=trial.assignment.trial, cause="moderator", reason=reason))
            case "end" if reason:
                self._wind_up()
                self.pause = None
                record.write(events.SessionFinished(outcome="dropped_out", reason=reason))

    def _stop(self, trial: TrialDialogue, on_show: tuple[events.Failure, ...]) -> None:
        """What was judged stands, as does a finished conversation. Otherwise the reply must never be played again."""
        last = trial.state.last
        if last is None or last.judged or last.conversed:
            return
        if trial.item:
            # Asked again, the systems would give the same stored reply.
            reason = "A stored response was stopped."
            self.context.record.write(
                events.Skipped(trial=trial.assignment.trial, cause="moderator", reason=reason)
            )
        self._void(_unvoted(trial) if trial.item else [last], "stopped", None, on_show)

    def _void(
        self,
        turns: Sequence[TurnProgress],
        cause: Literal["redo", "stopped", "skipped"],
        reason: str | None,
        failures: tuple[events.Failure, ...] = (),
    ) -> None:
        """The last first, so that a crash on the way leaves a dialogue with no hole in it."""
        for asked in [turn.asked for turn in reversed(turns)]:
            self.context.record.write(
                events.Voided(
                    trial=asked.trial, attempt=asked.attempt, cause=cause, reason=reason, failures=failures
                )
            )
            reason, failures = None, ()
            self.context.drafts.clear()

    def _resume(self) -> None:
        speaker = self.context.devices.speaker
        try:
            if speaker.fault:
                speaker.open()
        except SoundDeviceError as error:
            self._halt("speakers", error.problems[0].text)
            return
        self.pause = None
        self.context.record.write(events.Continued())


def _unvoted(trial: TrialDialogue) -> list[TurnProgress]:
    """The turns since the last vote."""
    return list(itertools.dropwhile(lambda turn: turn.vote is not None, trial.state.turns))
