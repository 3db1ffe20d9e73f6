"""Sentence embeddings from a BERT encoder on ONNX Runtime. It is small, so it always runs on the CPU."""

from collections.abc import Sequence
from pathlib import Path, PurePosixPath

import numpy as np
from numpy.typing import NDArray

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines import onnx
from talkbooth.inference.engines.embedder import EmbedderEngine
from talkbooth.inference.engines.engine import EngineOptions, ModelFacts
from talkbooth.inference.engines.listing import Listing, read_json, require

# The length at which sentence-transformers cuts MiniLM's input.
_MOST_TOKENS = 256


class BertEngine(EmbedderEngine):
    source = "a BERT sentence embedder in ONNX"
    libraries = onnx.LIBRARIES

    @classmethod
    def select(cls, listing: Listing) -> Sequence[str] | None:
        graphs = listing.ending(".onnx")
        graphs = [path for path in graphs if PurePosixPath(path).name == "model.onnx"] or graphs
        if len(graphs) != 1 or "tokenizer.json" not in listing.paths or listing.checkpoint_weights:
            return None
        require(listing.paths, "config.json", "Copy it from the model that was exported.")
        return (graphs[0], "tokenizer.json", "config.json")

    @classmethod
    def check(cls, files: Sequence[Path]) -> ModelFacts:
        graph, tokenizer, settings = files
        if read_json(settings).get("architectures") != ["BertModel"]:
            raise ModelError(
                f"{graph.name} is neither a voice with all its files nor a sentence embedder, "
                f"whose {settings.name} names the architecture BertModel."
            )
        read_json(tokenizer)
        onnx.check_graph(graph)
        return ModelFacts()

    def __init__(self, path: Path, options: EngineOptions) -> None:
        from tokenizers import Tokenizer

        super().__init__(path, options)
        self._tokenizer = Tokenizer.from_file(str(path.with_name("tokenizer.json")))
        self._tokenizer.enable_truncation(_MOST_TOKENS)
        # The file asks for a fixed length. This pads to the longest text of a batch.
        self._tokenizer.enable_padding()
        self._session = onnx.open_session(path, options, spin=False)

    def embed(self, texts: Sequence[str]) -> NDArray[np.float64]:
        """The mean of each text's token vectors, scaled to length 1."""
        encoded = self._tokenizer.encode_batch(list(texts))
        mask = np.array([each.attention_mask for each in encoded], np.int64)
        offered = {
            "input_ids": np.array([each.ids for each in encoded], np.int64),
            "attention_mask": mask,
            "token_type_ids": np.zeros_like(mask),
        }
        inputs = {each.name: offered[each.name] for each in self._session.get_inputs()}
        sums = (self._session.run(None, inputs)[0] * mask[:, :, None]).sum(axis=1)
        return np.asarray(sums / np.linalg.norm(sums, axis=1, keepdims=True), np.float64)
