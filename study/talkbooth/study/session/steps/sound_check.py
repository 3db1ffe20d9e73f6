"""The participant records a sentence and hears it back. Nothing of it is stored."""

from concurrent.futures import Future

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.study.record import events
from talkbooth.study.session.commands import Choose, Command, Press, Release, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.pages import yes_or_no
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.take import Take, talk_view
from talkbooth.study.session.views import View

PAGE = "sound check"


class SoundCheck(Step):
    needs_microphone = True

    def __init__(self, context: SessionContext) -> None:
        super().__init__(context)
        self._notice = context.take_notice()
        self._recording = context.recording_for("sound_check")
        self._take: Take | None = None
        self._checking: tuple[Sound, Future[bool]] | None = None
        self._heard = False
        context.say(context.recording_for(self._notice), self._recording)

    def view(self) -> View:
        texts = self.context.texts
        heading = texts("sound_check_heading")
        if self._heard:
            body, choices = texts("sound_check_heard"), yes_or_no(self.context)
            return View(
                f"{PAGE} heard",
                "sound_check",
                heading=heading,
                body=body,
                choices=choices,
                has_recording=True,
            )
        return View(
            PAGE,
            "sound_check",
            heading=heading,
            body=texts("sound_check"),
            notice=texts(self._notice) if self._notice and not self._take else "",
            talk=talk_view(self.context, self._take),
            has_recording=self._recording is not None,
        )

    def handle(self, command: Command) -> None:
        match command:
            case Press() if not (self._take or self._checking):
                self._take = Take(self.context, None)
            case Release() if self._take:
                sound, self._take = self._take.finish(), None
                self._checking = (
                    sound,
                    self.context.start(lambda: self.context.devices.runtime.has_speech(sound)),
                )
            case Replay() if not self._take:
                self.context.say(self._recording)
            case Choose(value="yes") if self._heard:
                self.context.record.write(events.PagePassed(page=PAGE))
                self.over = True
            case Choose(value="no") if self._heard:
                self.context.notice, self.over = "sound_check_again", True

    def tick(self) -> None:
        if self._take:
            self._take.pump()
            if self._take.full:
                self.handle(Release())
        elif self._checking and not self._heard and self._checking[1].done():
            try:
                self._heard = self._checking[1].result()
                self.context.notice = "" if self._heard else "no_speech"
            except ResponseError:
                self.context.notice = "failed"
            self.over = not self._heard
            if self._heard:
                # At the responses' loudness, so that this sets the volume for them too.
                self._recording = match_loudness(self._checking[0])
                self.context.say(self._recording, self.context.recording_for("sound_check_heard"))

    def interrupt(self, *, closing: bool) -> None:
        if self._take:
            self._take.finish()
