"""What the steps of one trial share."""

import dataclasses

from talkbooth.inference.sound import Sound
from talkbooth.inference.sound_files import SoundFileError, read_sound
from talkbooth.inference.systems.recorded import Recording
from talkbooth.study.record import events
from talkbooth.study.session.answering import Reply, TimedPhrase
from talkbooth.study.session.stage import Stage
from talkbooth.study.session.steps.step import Step
from talkbooth.study.session.views import Choice, StepName, View


class TrialStep(Step):
    def __init__(self, stage: Stage, assignment: events.Assignment) -> None:
        super().__init__(stage)
        self.assignment = assignment
        self.settings = stage.study.settings
        self.block = self.settings.pair_blocks[assignment.block]
        self.state = stage.progress.trial(assignment.trial)
        self.attempt = self.state.attempt + (self.state.asked is None)
        alike = [each.trial for each in stage.progress.schedule if each.practice == assignment.practice]
        number = alike.index(assignment.trial) + 1
        progress = stage.texts(
            "progress_practice" if assignment.practice else "progress", number=number, total=len(alike)
        )
        self._frame = View("", "wait", progress=progress, done=(number - 1) / len(alike))

    @property
    def item(self) -> Recording | None:
        item = self.assignment.item
        return self.stage.study.items[self.assignment.block][item, 1] if item else None

    def frame(self, step: StepName) -> View:
        screen = f"trial {self.assignment.trial}.{self.attempt} {step}"
        return dataclasses.replace(self._frame, screen=screen, step=step)

    def question_line(self, heard: tuple[str | None, ...]) -> str:
        """A transcript would favour the side that answered it, so it shows only if both did."""
        if self.item:
            return self.stage.texts("question_was", question=self.item.text) if self.item.text else ""
        shared = self.settings.blinding.show_transcript and heard[0] and len(set(heard)) == 1
        return self.stage.texts("you_asked", question=heard[0]) if shared else ""

    def vote_choices(self) -> tuple[Choice, ...]:
        keys = {"model_a": "vote_a", "tie": "vote_tie", "model_b": "vote_b", "both_bad": "vote_both_bad"}
        return tuple(Choice(winner, self.stage.texts(key)) for winner, key in keys.items())[
            : 3 + self.block.both_bad
        ]

    def on_show(self) -> tuple[events.Failure, ...]:
        """The replies that the participant is getting just now, for the record of a stop."""
        return ()


def stored_replies(stage: Stage, responded: events.Responded) -> tuple[Reply, Reply] | None:
    """The replies as they were recorded. None if their sound has gone from the folder."""
    replies = []
    for response in responded.responses:
        try:
            sound = read_sound(stage.study.folder / response.audio) if response.audio else None
        except SoundFileError:
            return None
        reply, start = Reply(raw_text=response.raw_text, heard=response.heard, done_s=response.done_s), 0
        for phrase in response.phrases:
            part = None
            if sound:
                part = Sound(sound.samples[start : start + round(phrase.seconds * sound.rate)], sound.rate)
                start += len(part.samples)
            reply.phrases.append(
                TimedPhrase(phrase.text, part, part.seconds if part else phrase.seconds, phrase.ready_s)
            )
        replies.append(reply)
    return replies[0], replies[1]
