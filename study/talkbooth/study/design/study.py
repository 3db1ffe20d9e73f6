"""A study as it was read from its folder, and what follows from its settings."""

import dataclasses
import math
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.speech.normalised_system import BlindingOptions
from talkbooth.inference.systems.config import WINDOW_S, SystemsConfig
from talkbooth.inference.systems.shared_settings import Recordings
from talkbooth.study.design.blocks import RatingBlock
from talkbooth.study.design.dialogues import Item
from talkbooth.study.design.items import find_file
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study_file import FILE_NAME
from talkbooth.study.design.texts import Texts
from talkbooth.study.design.toml_text import Fault, Key, fault_at
from talkbooth.study.record.events import ConsentChoice

# A question and its reply in a timed conversation seldom take less.
SHORT_EXCHANGE_S = 20


@dataclass(frozen=True)
class Study:
    folder: Path
    source: str
    settings: Settings
    items: Mapping[int, Mapping[str, Item]]
    """By block number and id."""
    replies: Mapping[str, Recordings]
    """By the name of a recorded system."""
    files: Mapping[str, str]
    """Checksums of the item sets and prompt recordings, by the name that the study gives them."""
    first_defaults: bool = False
    """It was frozen by release 0.2.0, so its local systems keep that release's defaults."""
    runs_plug_ins: bool = False

    @property
    def texts(self) -> Texts:
        return Texts.of(self.settings)

    @property
    def senders(self) -> set[str]:
        """The systems that send questions off this machine."""
        return {system.name for system in self.settings.systems if system.destination()}

    @property
    def sends_questions(self) -> bool:
        """Whether a participant's own words can leave this machine, which takes their consent."""
        return (self.listens and bool(self.senders)) or self.settings.sends_to_judge

    @property
    def consent_choices(self) -> list[ConsentChoice]:
        """What a study with a consent step asks, in order."""
        choices: list[ConsentChoice] = ["take_part", "keep_audio", "quote", "share"]
        if any(block.hands_free for block in self.settings.trial_blocks.values()):
            choices.append("share_audio")
        return [*choices, "send_to_server"] if self.sends_questions else choices

    @property
    def trials(self) -> int:
        """All that one participant sits through."""
        return sum(block.length for block in self.settings.trial_blocks.values())

    @property
    def listens(self) -> bool:
        """Whether participants ask questions of their own."""
        return any(not block.items for block in self.settings.trial_blocks.values())

    @property
    def uses_microphone(self) -> bool:
        return self.listens or self.settings.session.answer_aloud

    @property
    def plays_sound(self) -> bool:
        session = self.settings.session
        checks = session.headphone_check or (self.uses_microphone and session.sound_check)
        return self.settings.responses.mode != "text" or checks or bool(self.files)

    @property
    def most_turns(self) -> int:
        """Of any one conversation."""
        blocks = self.settings.trial_blocks.values()
        live = (max(x.turns, x.limit_s // SHORT_EXCHANGE_S) for x in blocks)
        return max([*live, *(len(item.turns) for items in self.items.values() for item in items.values())])

    @property
    def systems_config(self) -> SystemsConfig:
        questions, responses, blinding = (
            self.settings.questions,
            self.settings.responses,
            self.settings.blinding,
        )
        return SystemsConfig(
            specs=self.settings.systems,
            whisper=questions.whisper,
            voice=responses.voice,
            prompt=responses.prompt,
            language=self.settings.language,
            blinding_options=BlindingOptions(
                speech=responses.mode != "text",
                max_words=responses.max_words,
                clean_text=blinding.clean_text,
                trim_silence=blinding.trim_silence,
                match_loudness=blinding.match_loudness,
            ),
            quick_decoding=questions.quick_decoding,
            transcribe_early=questions.transcribe_early,
            replies=self.replies,
            item_voices=[name for each in self.settings.trial_blocks.values() for name in each.item_voices],
            live=self.listens,
            hands_free=self.settings.hands_free,
            only_hands_free=all(block.hands_free for block in self.settings.trial_blocks.values()),
            uses_tools=any(block.tool_tasks for block in self.settings.trial_blocks.values()),
            turn_taking=self.settings.turn_taking,
            longest_turn_s=questions.max_seconds,
            date=responses.date,
            # One window for each question, and the rest of the longest that one can be.
            sound_windows=self.most_turns + math.ceil(questions.max_seconds / WINDOW_S) - 1,
            first_defaults=self.first_defaults,
            folder=self.folder,
            runs_plug_ins=self.runs_plug_ins,
        )

    def item_ids(self) -> dict[int, list[str]]:
        return {block: sorted(items) for block, items in self.items.items()}

    def recording_of(self, prompt: Prompt) -> Sound | None:
        return read_sound(find_file(self.folder, prompt.audio)) if prompt.audio else None

    def fault(self, key: Key, reason: str) -> Fault:
        return fault_at(self.folder / FILE_NAME, self.source, key, reason)

    def with_trials(self, total: int) -> "Study":
        """The same study, cut or stretched to this many trials that count."""
        blocks = list(self.settings.blocks)
        counted = {n: block for n, block in self.settings.trial_blocks.items() if not block.practice}
        for number, block in counted.items():
            trials = total if number == max(counted) else min(total, block.trials)
            checks = {} if trials or isinstance(block, RatingBlock) else {"attention_checks": 0}
            blocks[number - 1] = block.model_copy(update={"trials": trials, **checks})
            total -= trials
        return dataclasses.replace(self, settings=self.settings.model_copy(update={"blocks": tuple(blocks)}))
