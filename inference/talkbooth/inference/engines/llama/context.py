"""One system's place in a conversation: what the model has read, and the tokens drawn after it."""

import codecs
import itertools
from typing import Any

import llama_cpp as llama

from talkbooth.inference.engines.chat import TOP_K, Sampling
from talkbooth.inference.engines.llama.checkpoints import Checkpoints
from talkbooth.inference.engines.llama.model import Model
from talkbooth.inference.engines.llama.prompt import PromptClip, positions, shared_start

BATCH = 512
# A GPU has other kernels for each of these numbers of tokens that are read at once.
KERNEL_BATCHES = (2, 3, 4, 5, 8, 9, 16, 32, 64, 128, BATCH)
# llama.cpp's own default.
PENALTY_WINDOW = 64


class Context:
    def __init__(self, model: Model, size: int, threads: int) -> None:
        options = llama.llama_context_default_params()
        options.n_ctx = size
        options.n_batch = options.n_ubatch = BATCH
        # Otherwise room is kept for the logits of a whole batch: 0.5 GB with a large vocabulary.
        options.n_outputs_max = 1
        options.n_threads = options.n_threads_batch = threads
        options.offload_kqv = options.op_offload = model.gpu
        handle = llama.llama_init_from_model(model.handle, options)
        if not handle:
            raise ValueError(f"there is no memory for a context of {size} tokens.")
        self._handle = handle
        self._model = model
        self.size = size
        self._read: list[int | PromptClip] = []
        self._sampler: Any = None
        self._drawn: int | None = None
        self._checkpoints = Checkpoints(handle, model.handle)
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    @property
    def free(self) -> int:
        return self.size - positions(self._read) - (self._drawn is not None)

    def read(self, units: list[int | PromptClip], most: int | None = None) -> bool:
        """Read a prompt, or `most` more of its units, keeping the start that was read before. True at its end."""
        self._drawn = None
        if units == self._read or not units:
            return True
        # At least one token is read, since sampling needs its logits.
        shared = min(shared_start(self._read, units), len(units) - 1)
        self._go_back(shared)
        end = len(units) if most is None else min(len(units), len(self._read) + most)
        # Where one prompt parted from the last, the next is likely to part too.
        for stop in (min(shared, end), end):
            if stop > len(self._read):
                self._extend(units[len(self._read) : stop])
                self._checkpoints.save(stop)
        return len(self._read) == len(units)

    def write(self, text: str) -> None:
        """Put words into the reply as if the model had written them."""
        drawn, self._drawn = self._drawn, None
        self._extend([*([] if drawn is None else [drawn]), *self._model.tokenize(text, special=True)])

    def warm_up(self) -> None:
        """Read batches of every size, each followed by a single token."""
        for token, size in enumerate(KERNEL_BATCHES):
            count = min(size, self.size - 1)
            self.read([token] * count)
            self.read([token] * (count + 1))

    def start(self, sampling: Sampling) -> None:
        vocab = self._model.vocab
        stages = []
        if sampling.grammar:
            stages.append(llama.llama_sampler_init_grammar(vocab, sampling.grammar.encode(), b"root"))
            if not stages[0]:
                raise ValueError("the grammar is not valid GBNF with a `root` rule.")
        # First, so that the stages after it look at a few tokens and not the whole vocabulary.
        stages.append(llama.llama_sampler_init_top_k(TOP_K))
        stages.append(
            llama.llama_sampler_init_penalties(
                llama.llama_vocab_n_tokens(vocab), PENALTY_WINDOW, sampling.repeat_penalty, 0.0, 0.0
            )
        )
        if sampling.temperature == 0:
            stages.append(llama.llama_sampler_init_greedy())
        else:
            stages.append(llama.llama_sampler_init_top_p(sampling.top_p, 1))
            stages.append(llama.llama_sampler_init_temp(sampling.temperature))
            # The largest seed asks llama.cpp for a random one.
            stages.append(llama.llama_sampler_init_dist(sampling.seed % llama.LLAMA_DEFAULT_SEED))
        if self._sampler:
            llama.llama_sampler_free(self._sampler)
        self._sampler = llama.llama_sampler_chain_init(llama.llama_sampler_chain_default_params())
        for stage in stages:
            llama.llama_sampler_chain_add(self._sampler, stage)
        self._decoder.reset()

    def draw(self) -> str | None:
        """The next token's text, or None if the model ends its turn."""
        # A token is read at the step after the one that drew it, so its text is out without that wait.
        if self._drawn is not None:
            self._decode([self._drawn])
        token = llama.llama_sampler_sample(self._sampler, self._handle, -1)
        self._drawn = None if llama.llama_vocab_is_eog(self._model.vocab, token) else token
        return None if self._drawn is None else self._decoder.decode(self._model.piece(token))

    def take_back(self) -> str:
        """Drop the token that was just drawn, and give its text."""
        drawn, self._drawn = self._drawn, None
        return "" if drawn is None else self._model.piece(drawn).decode(errors="ignore")

    def _go_back(self, length: int) -> None:
        """To this many units, or as near before that as the model can."""
        memory: Any = llama.llama_get_memory(self._handle)
        self._checkpoints.drop_after(length)
        if not llama.llama_memory_seq_rm(memory, 0, positions(self._read[:length]), -1):
            length = self._checkpoints.restore()
            if not llama.llama_memory_seq_rm(memory, 0, positions(self._read[:length]), -1):
                llama.llama_memory_clear(memory, True)
                self._checkpoints.drop_after(length := 0)
        del self._read[length:]

    def _extend(self, units: list[int | PromptClip]) -> None:
        for _, run in itertools.groupby(units, key=type):
            tokens = []
            for unit in run:
                if isinstance(unit, PromptClip):
                    unit.read(self._handle, positions(self._read))
                    self._read.append(unit)
                else:
                    tokens.append(unit)
            for start in range(0, len(tokens), BATCH):
                self._decode(tokens[start : start + BATCH])

    def _decode(self, tokens: list[int]) -> None:
        array = (llama.llama_token * len(tokens))(*tokens)
        if code := llama.llama_decode(self._handle, llama.llama_batch_get_one(array, len(tokens))):
            raise ValueError(f"llama.cpp failed while decoding (code {code}).")
        self._read.extend(tokens)
