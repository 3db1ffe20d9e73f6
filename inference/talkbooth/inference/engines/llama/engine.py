"""Chat and audio models from GGUF files."""

import contextlib
import dataclasses
import math
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.machine import MB, Hardware
from talkbooth.inference.base.stored_model import Sizes, StoredModel
from talkbooth.inference.engines.chat import (
    CROWDED_SHARE,
    HISTORY_SHARE,
    THOUGHT_TOKENS,
    USUAL_OPTIONS,
    Begun,
    ChatEngine,
    GeneratedText,
    Message,
    Sampling,
    TemplateOptions,
)
from talkbooth.inference.engines.engine import EngineOptions, ModelFacts
from talkbooth.inference.engines.listing import Listing
from talkbooth.inference.engines.llama.prompt import TokenPrompt, positions, shared_start
from talkbooth.inference.engines.llama.selection import SPLIT, select_gguf

if TYPE_CHECKING:
    from talkbooth.inference.engines.convert.checkpoint import Checkpoint, Conversion
    from talkbooth.inference.engines.llama.calling import CallingGeneration
    from talkbooth.inference.engines.llama.generation import Generation

# The least room that a prompt must leave for a reply, in tokens.
LEAST_ROOM = 64
# llama.cpp's scratch space for one context, or for a projector. On a CPU most of it is never touched.
SCRATCH = {"cpu": 40 * MB, "metal": 250 * MB, "cuda": 250 * MB}
# llama.cpp rounds a context up to a multiple of this many tokens.
CONTEXT_STEP = 256


class LlamaCppEngine(ChatEngine):
    source = "a GGUF file or a Llama checkpoint"
    libraries = ("llama-cpp-python",)
    uses_metal = True
    conversion_space = 1.6

    @classmethod
    def select(cls, listing: Listing) -> Sequence[str] | None:
        return select_gguf(listing)

    @classmethod
    def check(cls, files: Sequence[Path]) -> ModelFacts:
        from talkbooth.inference.engines.llama.header import read_header

        name, (header, *_) = files[0].name, [read_header(part) for part in files]
        if header.metadata.get("general.architecture") == "clip":
            raise ModelError(f"{name} is a projector. Add its chat model, and name this with --projector.")
        if "tokenizer.ggml.model" not in header.metadata:
            raise ModelError(f"{name} has no tokenizer, so it is not a chat model or not its first part.")
        if header.metadata.get("split.count") not in (None, 0, 1) and not SPLIT.search(name):
            raise ModelError(f"{name} is one part of a split GGUF. Give the parts their original names.")
        return ModelFacts(header.quantization, str(header.metadata.get("general.license", "")) or None)

    @classmethod
    def conversion(cls, checkpoint: "Checkpoint", quantization: str | None) -> "Conversion | None":
        from talkbooth.inference.engines.convert import llama

        return llama.prepare(checkpoint, quantization) if checkpoint.model_type == "llama" else None

    @classmethod
    def sizes(cls, model: StoredModel) -> Sizes:
        from talkbooth.inference.engines.llama.header import read_header

        header = read_header(model.path)
        projector = model.projector.stat().st_size if model.projector else 0
        return Sizes(model.size - projector, projector, header.lookup_bytes, *header.context_bytes())

    @classmethod
    def memory(cls, sizes: Sizes, device: str, contexts: Iterable[int]) -> int:
        weights = sizes.weights - (sizes.lookup if device == "cuda" else 0)
        projector = sizes.projector + SCRATCH[device] if sizes.projector else 0
        tokens = (math.ceil(size / CONTEXT_STEP) * CONTEXT_STEP for size in contexts)
        return weights + projector + sum(SCRATCH[device] + sizes.state + sizes.token * n for n in tokens)

    @classmethod
    def gpu_obstacle(cls, hardware: Hardware) -> str | None:
        no_cuda = (
            "Chat models cannot use the GPU, since llama.cpp was built without CUDA. "
            "Run the set-up again, which downloads a CUDA build or says why it cannot."
        )
        return hardware.card_obstacles().get("chat", None if "cuda" in hardware.llama_backends else no_cuda)

    @classmethod
    def identity(cls, model: StoredModel) -> str:
        return model.sha256

    def __init__(self, path: Path, options: EngineOptions) -> None:
        from talkbooth.inference.engines.llama.context import Context
        from talkbooth.inference.engines.llama.model import Model

        super().__init__(path, options)
        threads = options.threads
        self._model = Model(path, options.projector, gpu=options.device != "cpu", threads=threads)
        self._contexts = {
            name: Context(self._model, size, threads) for name, size in options.contexts.items()
        }
        self._replies: dict[str, Generation | CallingGeneration] = {}

    @property
    def device(self) -> str:
        return self._model.device

    def warm_up(self) -> None:
        for context in self._contexts.values():
            context.warm_up()

    def is_crowded(self, context: str, messages: Sequence[Message], options: TemplateOptions) -> bool:
        with self._model.prompt(messages, options) as prompt:
            return positions(prompt.units) > CROWDED_SHARE * self._size(context, options)

    def prefill(
        self,
        context: str,
        messages: Sequence[Message],
        options: TemplateOptions,
        *,
        whole: bool,
        most: int | None,
    ) -> bool:
        """Whatever start it shares with the real prompt is then free."""
        with self._fitted(context, messages, options) as (messages, prompt):
            units = prompt.units
            if not whole:
                # The template's words after the last message are left unread.
                longer = [*messages[:-1], Message("user", f"{messages[-1].content} …")]
                with self._model.prompt(longer, options) as other:
                    units = units[: shared_start(units, other.units)]
            return self._contexts[context].read(units, most)

    def begin(
        self,
        context: str,
        messages: Sequence[Message],
        sampling: Sampling,
        options: TemplateOptions = USUAL_OPTIONS,
    ) -> Begun:
        from talkbooth.inference.engines.llama.calling import CallingGeneration
        from talkbooth.inference.engines.llama.generation import Generation

        own = self._contexts[context]
        with self._fitted(context, messages, options) as (kept, prompt):
            own.read(prompt.units)
            room = self._size(context, options) - positions(prompt.units)
            template = self._model.template
            syntax = template.call_syntax(options.tools) if options.tools and not sampling.grammar else None
            if syntax and sampling.must_call:
                sampling = dataclasses.replace(sampling, grammar=syntax.grammar(""))
            words = Generation(own, template, prompt.text, sampling, options.thinking, room)
            self._replies[context] = (
                CallingGeneration(words, own, syntax, options.tools, sampling) if syntax else words
            )
            return Begun(prompt.text, (len(messages) - len(kept)) // 2)

    def step(self, context: str) -> GeneratedText:
        return self._replies[context].step()

    def _size(self, context: str, options: TemplateOptions) -> int:
        """For the prompt and the reply."""
        return self._contexts[context].size - (THOUGHT_TOKENS if options.thinking else 0)

    @contextlib.contextmanager
    def _fitted(
        self, context: str, messages: Sequence[Message], options: TemplateOptions
    ) -> Iterator[tuple[Sequence[Message], TokenPrompt]]:
        """Without as many of the oldest exchanges as it takes. The system prompt and the question stay."""
        head, size = int(messages[0].role == "system"), self._size(context, options)
        while True:
            with self._model.prompt(messages, options) as prompt:
                needed = positions(prompt.units)
                if needed <= HISTORY_SHARE * size or len(messages) - head < 3:
                    if needed + LEAST_ROOM > size:
                        raise ValueError(
                            f"the conversation takes {needed} tokens, which leaves no room for a reply "
                            f"in a context of {size}. Raise `context` for this system."
                        )
                    yield messages, prompt
                    return
            messages = [*messages[:head], *messages[head + 2 :]]
