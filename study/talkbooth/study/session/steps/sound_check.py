"""The participant records a sentence and hears it back. No sound of it is stored."""

from concurrent.futures import Future

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound import Sound
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.study.record import events
from talkbooth.study.responses.room import RoomProbe
from talkbooth.study.session.commands import Choose, Command, Press, Release, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.pages import yes_or_no
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.trial.take import Take, talk_view
from talkbooth.study.session.views import Choice, View

PAGE = "sound check"
# Between the request for quiet and the sound that measures the room.
READING_S = 1.5


class SoundCheck(Step):
    needs_microphone = is_page = True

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
            case Choose(value="yes") if self._heard and self._checking:
                if self.context.study.settings.hands_free:
                    self.successor = RoomCheck(self.context, self._checking[0])
                else:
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


class RoomCheck(Step):
    """Ends the sound check of a hands-free study. Trying again starts it anew, as a headset changes the voice too."""

    needs_microphone = is_page = True

    def __init__(self, context: SessionContext, voice: Sound) -> None:
        super().__init__(context)
        devices, self._voice = context.devices, voice
        self._probe: RoomProbe | None = None
        self._asks = False
        context.say(context.recording_for("room_check"))
        self._starts_at = devices.clock() + devices.speaker.waiting_s + READING_S

    def view(self) -> View:
        texts = self.context.texts
        if not self._asks:
            return View(
                "room check", "sound_check", heading=texts("sound_check_heading"), body=texts("room_check")
            )
        return View(
            "headphones",
            "sound_check",
            heading=texts("headphones_heading"),
            body=texts("headphones"),
            choices=(
                Choice("again", texts("headphones_again")),
                Choice("without", texts("headphones_without")),
            ),
        )

    def handle(self, command: Command) -> None:
        if isinstance(command, Choose) and self._asks:
            if command.value == "without":
                self.context.record.write(events.PagePassed(page=PAGE))
            self.over = True

    def tick(self) -> None:
        context, devices = self.context, self.context.devices
        if self._asks or devices.clock() < self._starts_at:
            return
        self._probe = self._probe or RoomProbe(devices.microphone, devices.speaker, devices.clock)
        if not self._probe.listen():
            return
        room = self._probe.result(self._voice, cancels=context.study.settings.machine.loudspeakers)
        self.interrupt(closing=False)
        context.record.write(room)
        self._asks, self.over = room.needs_headphones, not room.needs_headphones
        if self._asks:
            context.say(context.recording_for("headphones"))
        else:
            context.record.write(events.PagePassed(page=PAGE))

    def interrupt(self, *, closing: bool) -> None:
        if self._probe:
            self._probe = None
            self.context.devices.microphone.stop()
