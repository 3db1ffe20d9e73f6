"""The role of an embedder: texts in, vectors out."""

from abc import abstractmethod
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from talkbooth.inference.engines.engine import Engine


class EmbedderEngine(Engine):
    role = "embedder"

    @abstractmethod
    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """A row of length 1 for each text."""

    def prove(self) -> str:
        self.embed(["Hello."])
        return self.device
