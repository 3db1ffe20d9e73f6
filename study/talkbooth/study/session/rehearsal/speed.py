"""How long a participant waits, measured on the path of a live session."""

import dataclasses
import itertools
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from talkbooth.inference.runtime.system_runtime import SystemRuntime
from talkbooth.resources.progress import Progress, no_progress
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.blocks import PairBlock, RatingBlock
from talkbooth.study.design.prompt import Prompt
from talkbooth.study.design.settings import Flow, Scale
from talkbooth.study.design.study import Study
from talkbooth.study.session.rehearsal.clips import Clip
from talkbooth.study.session.rehearsal.participant import EXCHANGES
from talkbooth.study.session.rehearsal.rehearse import Attempt, rehearse


@dataclass(frozen=True)
class Timing:
    """Seconds from the button's release until each stage was reached."""

    clip: str
    transcript: str | None
    heard_s: float | None
    first_text_a_s: float | None
    first_sound_a_s: float
    first_text_b_s: float | None
    first_sound_b_s: float
    onset_s: float
    """When the presenter did start."""
    total_s: float
    """The onset, or if later the first moment from which A would have played without a gap."""
    stalls: int


@dataclass(frozen=True)
class ConversationTiming:
    """Seconds in one system's hands-free conversation, measured from the sound."""

    system: str
    latencies_s: list[float]
    """From the end of each turn to the start of its reply."""
    yields_s: list[float]
    """From the start of each interruption to the assistant's silence."""
    underruns: int


@dataclass(frozen=True)
class Speed:
    timings: tuple[Timing, ...]
    conversations: tuple[ConversationTiming, ...]
    unanswered: tuple[Attempt, ...]

    def percentile(self, stage: str, percent: float) -> float | None:
        return percentile(
            [value for each in self.timings if (value := getattr(each, stage)) is not None], percent
        )


def percentile(values: Sequence[float], percent: float) -> float | None:
    return round(float(np.percentile(values, percent)), 3) if values else None


def for_timing(study: Study, trials: int) -> Study:
    """The study's live systems and blinding, with nothing in the session but trials."""
    live = tuple(system for system in study.settings.systems if not system.replies_folder())
    if len(live) < 2:
        raise StudyError(
            "Speed is measured on two systems that answer live questions, and this study has fewer."
        )
    bare = {
        "consent": None,
        "screening": (),
        "closing": (),
        "session": Flow(sound_check=False, ask_recognition=False),
    }
    blocks: list[PairBlock | RatingBlock] = []
    if not all(block.hands_free for block in study.settings.trial_blocks.values()):
        blocks.append(PairBlock(trials=trials))
    if study.settings.hands_free:
        blocks.append(
            RatingBlock(kind="rating", trials=len(live), hands_free=True, seconds=3600, scales=("any",))
        )
    scales = (Scale(id="any", prompt=Prompt(text="Any?"), points=("No", "Yes")),)
    settings = study.settings.model_copy(
        update=bare | {"systems": live, "blocks": tuple(blocks), "scales": scales}
    )
    return dataclasses.replace(study, settings=settings, items={})


def measure(
    study: Study,
    runtime: SystemRuntime,
    clips: Sequence[Clip],
    progress: Progress = no_progress,
    exchanges: int = EXCHANGES,
) -> Speed:
    """Each clip is spoken at its own pace. The session is recorded as usual, in a folder that is then deleted."""
    with tempfile.TemporaryDirectory(prefix="talkbooth-speed-") as scratch:
        elsewhere = dataclasses.replace(study, folder=Path(scratch))
        attempts = rehearse(elsewhere, runtime, clips, 1, paced=True, exchanges=exchanges, progress=progress)
    timings = tuple(_timing(each) for each in attempts if each.shown)
    conversations = tuple(
        _conversation_timing(each) for each in attempts if each.ended and each.status == "voted"
    )
    unanswered = tuple(each for each in attempts if not each.shown and each.status != "voted")
    if not timings and not any(each.latencies_s for each in conversations):
        causes = [error for each in unanswered for error in each.errors] or ["No clip holds speech."]
        raise StudyError(f"No question was answered, so there is nothing to time. {causes[0]}")
    return Speed(timings, conversations, unanswered)


def _conversation_timing(attempt: Attempt) -> ConversationTiming:
    assert attempt.started and attempt.ended
    latencies, yields = [], []
    for before, after in itertools.pairwise(attempt.turns):
        if (before.speaker, after.speaker) == ("user", "assistant") and after.start_s > before.end_s:
            latencies.append(round(after.start_s - before.end_s, 3))
        elif before.interrupted and after.start_s < before.end_s:
            yields.append(round(before.end_s - after.start_s, 3))
    return ConversationTiming(attempt.started.system, latencies, yields, attempt.ended.underruns)


def _timing(attempt: Attempt) -> Timing:
    assert attempt.shown
    a, b = attempt.responses
    starts = itertools.accumulate((phrase.seconds for phrase in a.phrases), initial=0.0)
    gapless = max(phrase.ready_s - start for phrase, start in zip(a.phrases, starts, strict=False))
    onset = attempt.shown.shown[0].onset_s
    return Timing(
        clip=attempt.clip,
        transcript=attempt.transcript,
        heard_s=a.heard_s if a.heard_s is not None else b.heard_s,
        first_text_a_s=a.first_text_s,
        first_sound_a_s=a.ready_s,
        first_text_b_s=b.first_text_s,
        first_sound_b_s=b.ready_s,
        onset_s=onset,
        total_s=max(onset, gapless, b.ready_s),
        stalls=sum(side.stalls for side in attempt.shown.shown),
    )
