"""Texts as vectors that lie close together when their meanings do."""

import contextlib
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from talkbooth.inference.base.errors import ModelError, ResponseError
from talkbooth.inference.engines import EmbedderEngine, EngineOptions
from talkbooth.inference.engines.registry import engine_of
from talkbooth.inference.hardware.placement import default_threads
from talkbooth.inference.store import Store
from talkbooth.inference.workers.worker import Worker
from talkbooth.resources.errors import Cause
from talkbooth.resources.progress import Progress, no_progress

DEFAULT_EMBEDDER = "minilm"
MULTILINGUAL_EMBEDDER = "minilm-multilingual"
_BATCH = 32
_BATCH_TIMEOUT_S = 300.0


def embed_texts(
    texts: Sequence[str],
    *,
    model: str = DEFAULT_EMBEDDER,
    store: Store | None = None,
    progress: Progress = no_progress,
) -> NDArray[np.float64]:
    """A row of length 1 for each text.

    Nothing is downloaded: a model that is not in the store is a ModelError that says how to add it.
    """
    stored = (store or Store()).get(model)
    if stored.kind != "embedder":
        raise ModelError(f"{model} is not a sentence embedder. Use one, such as {DEFAULT_EMBEDDER}.")
    if not texts:
        return np.empty((0, 0))
    # Texts of like length share a batch, which spares padding.
    distinct = sorted(dict.fromkeys(texts), key=len)
    vectors: list[NDArray[np.float64]] = []
    try:
        with contextlib.closing(Worker[Any](model, _BATCH_TIMEOUT_S)) as worker:
            worker.load(engine_of(stored), stored.path, EngineOptions(threads=default_threads()))
            for start in range(0, len(distinct), _BATCH):
                vectors.extend(worker.call(EmbedderEngine.embed, distinct[start : start + _BATCH]))
                progress("Reading the texts", len(vectors), len(distinct))
    except ResponseError as error:
        raise ModelError(
            str(error), Cause.MODEL_DAMAGED, f"Check the model with: talkbooth models verify {model}"
        ) from error
    by_text = dict(zip(distinct, vectors, strict=True))
    return np.array([by_text[text] for text in texts])
