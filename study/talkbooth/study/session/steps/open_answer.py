"""An answer in the participant's own words: typed, spoken or both."""

import dataclasses

from talkbooth.study.record import events
from talkbooth.study.session.commands import Command, Press, Release, Type
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.trial.take import Take, talk_view
from talkbooth.study.session.views import View


class OpenAnswer:
    """`label` goes into the name of a take's file. `earlier` is what was typed for this screen before."""

    def __init__(self, context: SessionContext, screen: str, label: str, earlier: str = "") -> None:
        self._context, self._screen, self._label, self._earlier = context, screen, label, earlier
        self._take: Take | None = None
        self._notice = ""
        self.aloud = context.study.uses_microphone

    @property
    def typed(self) -> str:
        return self._context.drafts.get(self._screen, self._earlier)

    @property
    def spoken(self) -> events.Dictated | None:
        return self._context.progress.dictated.get(self._screen)

    @property
    def is_empty(self) -> bool:
        return not (self.typed.strip() or self.spoken)

    @property
    def busy(self) -> bool:
        return self._take is not None or self._context.is_transcribing(self._screen)

    def shown(self, view: View, field: str) -> View:
        """`field` is the key of the placeholder, where the answer can be spoken."""
        texts, spoken = self._context.texts, self.spoken
        heard = texts("heard", words=spoken.text) if spoken and not self._take else ""
        return dataclasses.replace(
            view,
            notice=texts(self._notice) if self._notice else view.notice,
            field=texts(field if self.aloud else "answer_field"),
            typed=self.typed,
            heard=texts("transcribing") if self._context.is_transcribing(self._screen) else heard,
            enabled=not self.busy,
            talk=dataclasses.replace(talk_view(self._context, self._take), again=spoken is not None)
            if self.aloud
            else None,
        )

    def takes(self, command: Command) -> bool:
        """Whether nothing more is to be done with the command."""
        match command:
            case Type():
                self._context.drafts[self._screen] = command.text
            case Release():
                self.finish()
            case Press() if self.aloud and not self.busy:
                self._notice, self._take = "", Take(self._context, self._label)
            case _:
                return self.busy
        return True

    def tick(self) -> None:
        if self._take:
            self._take.pump()
            if self._take.full:
                self.finish()
        elif notice := self._context.take_notice():
            self._notice = notice
            self._context.say(self._context.recording_for(notice))

    def finish(self) -> None:
        if take := self._take:
            self._take = None
            self._context.drafts[self._screen] = self.typed
            self._context.transcribe(self._screen, take.name, take.finish())

    def forget(self) -> None:
        self._context.drafts.pop(self._screen, None)
