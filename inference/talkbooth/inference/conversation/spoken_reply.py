"""Where the words of a reply lie in its sound."""

import re
from collections.abc import Iterator

import numpy as np

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.base.system import Phrase
from talkbooth.inference.text.phrasing import UNSPACED

_FRAME_S = 0.01
# Of the power of a phrase's loudest frame.
_SILENT = 1e-3
_WORD = re.compile(rf"\s*(?:{UNSPACED.pattern}[^\w\s]*|(?:(?!{UNSPACED.pattern})\S)+)")
# A digit takes about as long to say as this many letters.
_DIGIT_LETTERS = 4
# A word is understood before it is over.
_ENOUGH_OF_A_WORD = 0.6
# A reply that was held goes back to a pause, but not so far that the listener waits for the repeat.
_LEAST_PAUSE_FRAMES = 8
_MOST_REPEAT_S = 1.5


class SpokenReply:
    """Keeps a reply's words and the outline of its sound, and not the sound itself.

    No voice tells when it says each word, so a phrase's speech is shared among its words by their length.
    """

    def __init__(self) -> None:
        self.text = ""
        self.seconds = 0.0
        self._words: list[tuple[float, int]] = []
        self._pauses = [0.0]
        self._dips = [0.0]
        self._unplaced: list[float] = []
        self._placed = 0

    def add(self, phrase: Phrase) -> None:
        self.text += phrase.text
        if phrase.sound:
            self._outline(phrase.sound)
            self.seconds += phrase.sound.seconds
        # The words of a sound that comes in parts run ahead of it or behind it, so they wait for its end.
        if not phrase.unfinished:
            self._words += self._place()
            self._unplaced, self._placed = [], len(self.text)

    def heard(self, seconds: float) -> str:
        """The words up to this place."""
        words = [*self._words, *self._place()]
        return self.text[: max((end for at_s, end in words if at_s <= seconds), default=0)].strip()

    def natural_start(self, seconds: float) -> float:
        """The last pause before this place, or failing that a dip between two syllables a word or so before it."""
        pause = max(at_s for at_s in self._pauses if at_s <= seconds)
        if seconds - pause <= _MOST_REPEAT_S:
            return pause
        return max(pause, *(at_s for at_s in self._dips if at_s <= seconds - _MOST_REPEAT_S / 5))

    def _outline(self, sound: Sound) -> None:
        size = round(_FRAME_S * sound.rate)
        power = (sound.samples[: len(sound.samples) // size * size].reshape(-1, size) ** 2).mean(axis=1)
        if not power.any():
            return
        times = self.seconds + np.arange(len(power)) * size / sound.rate
        loud = np.flatnonzero(power > _SILENT * power.max())
        self._unplaced += times[loud].tolist()
        if not self._unplaced[: -len(loud)]:
            self._pauses.append(self.seconds)
        gaps = np.diff(loud) > _LEAST_PAUSE_FRAMES
        self._pauses += times[[*(loud[:-1][gaps] + 1), *(loud[1:][gaps] - 2)]].tolist()
        self._pauses += times[loud[-1] + 1 :][:-_LEAST_PAUSE_FRAMES][:1].tolist()
        self._dips += times[power < np.mean(power) / 10].tolist()

    def _place(self) -> Iterator[tuple[float, int]]:
        """For each word not yet placed, when it has been heard and where it ends in the text."""
        words = list(_WORD.finditer(self.text, self._placed))
        lengths = [
            1 + sum(_DIGIT_LETTERS if c.isdigit() else c.isalpha() for c in word.group()) for word in words
        ]
        times = self._unplaced or [self.seconds]
        for word, length, end in zip(words, lengths, np.cumsum(lengths), strict=True):
            share = (end - (1 - _ENOUGH_OF_A_WORD) * length) / sum(lengths)
            yield times[int(share * len(times))], word.end()
