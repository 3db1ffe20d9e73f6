"""The role of a voice: text in, sound out."""

import functools
from abc import abstractmethod

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.engines.engine import Engine


class VoiceEngine(Engine):
    """A stored model is one speaker, so that its name in a study says who is heard."""

    role = "voice"

    @abstractmethod
    def synthesise(self, text: str) -> Sound:
        """All of one phrase, at any rate. Talkbooth then trims it and sets its loudness."""

    def speak(self, text: str) -> Sound:
        """Every voice is given the same words for money, dates and signs."""
        from talkbooth.inference.text.spoken import spoken_form

        return self.synthesise(spoken_form(text, self._language))

    def prove(self) -> str:
        # The year and the formula load what spoken forms need.
        self.speak("This sentence warms the voice up in 2025, before $x$ is asked.")
        return self.device

    def warm_up(self) -> None:
        """Speak phrases from the shortest to the longest, since cuDNN chooses its kernels by length."""
        for words in (1, 3, 8, 20, 40):
            self.speak(" ".join(["hello"] * words))

    @functools.cached_property
    def _language(self) -> str:
        own = self.languages(self.path)
        return min(own) if own and self.options.language not in own else self.options.language
