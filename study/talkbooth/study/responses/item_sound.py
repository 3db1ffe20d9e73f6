"""The sound of an item's turn: its recordings or a voice, joined, with any ambient sound under them."""

from collections.abc import Callable, Sequence
from pathlib import Path

from talkbooth.inference.base.sound import Sound, join, resample, silence
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.speech import ambience
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.study.design.dialogues import Item, ItemTurn

BETWEEN_LINES_S = 0.35
# A voice that must serve again is played slower or faster, so that its speakers can be told apart.
SPEEDS = (1.0, 0.86, 1.13, 0.93, 1.07)


def cast(item: Item, voices: Sequence[str], answering: str | None) -> dict[str, tuple[str, float]]:
    """Each speaker's voice and speed. `answering` is the systems' voice, which nobody else gets as it is."""
    parts, used = {}, [answering]
    for place, speaker in enumerate(item.speakers if voices else ()):
        voice = voices[place % len(voices)]
        parts[speaker] = voice, SPEEDS[used.count(voice) % len(SPEEDS)]
        used.append(voice)
    return parts


def sound_of(
    turn: ItemTurn, parts: dict[str, tuple[str, float]], speak: Callable[[str, str], Sound]
) -> Sound:
    sounds = []
    for line in turn.lines:
        if line.audio:
            sounds.append(read_sound(line.audio))
        else:
            voice, speed = parts[line.speaker]
            spoken = speak(voice, line.text or "")
            sounds.append(
                match_loudness(resample(Sound(spoken.samples, round(spoken.rate * speed)), spoken.rate))
            )
        sounds.append(silence(BETWEEN_LINES_S, sounds[0].rate))
    speech = join(sounds[:-1])
    if turn.ambient is None or not speech.samples.any():
        return speech
    around = read_sound(turn.ambient) if isinstance(turn.ambient, Path) else ambience.synthesise(turn.ambient)
    return ambience.mix(speech, around, turn.snr_db)
