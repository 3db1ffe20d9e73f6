"""An item is put to the participant, and its stored responses enter their record."""

import dataclasses

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.record import events, flags
from talkbooth.study.session.commands import CONTINUE, Choose, Command, Replay
from talkbooth.study.session.context import SessionContext
from talkbooth.study.session.steps.trial import TrialStep
from talkbooth.study.session.trial.dialogue import TrialDialogue
from talkbooth.study.session.views import Choice, View


class PlayItemStep(TrialStep):
    """The next turn, or all that are left of a dialogue that is judged whole."""

    def __init__(self, context: SessionContext, dialogue: TrialDialogue) -> None:
        super().__init__(context, dialogue, asks=True)
        self.whole = dialogue.is_whole
        self._turns = range(self.turn, dialogue.length + 1 if self.whole else self.turn + 1)
        self._notice = context.take_notice()
        self._sounds: list[Sound]
        if self.settings.reads_sentences:
            self._heading, self._sounds, self._text = "wait", [], ""
        elif self.whole and self.settings.responses.mode != "text":
            # Its questions are heard within each dialogue.
            self._heading = "item_dialogues" if self.assignment.system_b else "item_dialogue"
            self._sounds, self._text = [], ""
        else:
            self._sounds = list(filter(None, (dialogue.audible(self._audio(turn)) for turn in self._turns)))
            self._heading = "item" if self._sounds else "item_text"
            self._text = "\n\n".join(filter(None, (dialogue.question(turn, ()) for turn in self._turns)))
        self._heard = not self._sounds
        self._play(self._notice, self._heading)

    def view(self) -> View:
        texts, synthetic = self.context.texts, any(map(self._is_synthetic, self._turns))
        return dataclasses.replace(
            self.frame("ask"),
            heading=texts(self._heading),
            body=self._text,
            notice=" ".join(
                texts(key) for key in (self._notice, "item_synthetic" if synthetic else "") if key
            ),
            choices=(Choice(CONTINUE, texts("continue")),),
            enabled=self._heard,
            has_recording=bool(self._sounds),
        )

    def tick(self) -> None:
        if self.settings.reads_sentences:
            # It is no question, and the voices are about to read it.
            self._enter()
            self.over = True
        elif self.context.devices.speaker.played_s >= self._length_s - 0.005:
            self._heard = True

    def handle(self, command: Command) -> None:
        match command:
            case Replay():
                self._play()
            case Choose() if self._heard:
                self.context.say()
                self._enter()
                self.over = True

    def _play(self, *keys: str) -> None:
        sounds = [*filter(None, map(self.context.recording_for, keys)), *self._sounds]
        self._length_s = sum(sound.seconds for sound in sounds)
        self.context.say(*sounds)

    def _audio(self, turn: int) -> str | None:
        voiced = self.context.cache.question(self.assignment.block, self.assignment.item or "", turn)
        return voiced.audio if voiced else None

    def _is_synthetic(self, turn: int) -> bool:
        item = self.dialogue.item
        return bool(item and item.turns[turn - 1].lacks_sound and self.block.item_voices)

    def _as_entered(self, response: events.Response, side: events.Side, system: str) -> events.Response:
        """It may have been made before an amendment gave the system another name, or other `self_names`."""
        named = flags.names_itself(
            system, self.context.study.systems_config.spec(system).self_names, response.text
        )
        return response.model_copy(update={"side": side, "system": system, "named_itself": named})

    def _enter(self) -> None:
        context, item, trial = self.context, self.dialogue.item, self.assignment.trial
        assert item
        stored = [
            context.cache.dialogue(self.assignment.block, item.id, name) for name in self.assignment.systems
        ]
        # If a file was deleted just now, `flow` has the response made again.
        turns = self._turns if all(len(each) == len(item.turns) for each in stored) else ()
        for attempt, turn in enumerate(turns, start=self.attempt):
            audio, made = self._audio(turn), [each[turn - 1] for each in stored]
            asked = events.Asked(
                trial=trial,
                attempt=attempt,
                turn=turn,
                audio=audio,
                seconds=read_sound(context.study.folder / audio).seconds if audio else None,
                item=item.id,
                synthetic=self._is_synthetic(turn),
                cues=item.turns[turn - 1].cues,
                dimension=item.dimension,
                scenario=item.scenario,
                capability=item.capability,
            )
            context.record.write(asked)
            responses = tuple(
                self._as_entered(each.response, side, system)
                for each, side, system in zip(made, events.SIDES, self.assignment.systems, strict=False)
            )
            transcript = made[0].transcript
            flag = self.dialogue.flag(transcript, responses)
            context.record.write(
                events.Responded(
                    trial=trial, attempt=attempt, transcript=transcript, responses=responses, flag=flag
                )
            )
            if context.record.trouble:
                return
        context.fresh = trial, self.attempt + len(turns) - 1
