"""An audio model's ears: llama.cpp's mtmd, which turns a waveform into what the model reads."""

import contextlib
import ctypes
import functools
import hashlib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import llama_cpp as llama
import numpy as np
from llama_cpp import mtmd_cpp as mtmd

from talkbooth.inference.base.sound import Sound, resample
from talkbooth.inference.engines.llama.header import read_header
from talkbooth.inference.engines.llama.prompt import PromptClip

MARKER: str = mtmd.mtmd_default_marker().decode()


class Projector:
    def __init__(self, path: Path, model: Any, *, gpu: bool, threads: int, log: Any) -> None:
        mtmd.mtmd_helper_log_set(log, ctypes.c_void_p(0))
        options = mtmd.mtmd_context_params_default()
        options.use_gpu = gpu
        options.n_threads = threads
        options.print_timings = False
        options.warmup = False
        handle = mtmd.mtmd_init_from_file(os.fsencode(path), model, options)
        if not handle:
            raise ValueError(f"the projector {path.name} is damaged or was made for another model.")
        if not mtmd.mtmd_support_audio(handle):
            raise ValueError(f"the projector {path.name} is for images, not for sound.")
        self._handle = handle
        self._rate = mtmd.mtmd_get_audio_sample_rate(handle)
        # Voxtral was trained with none beside sound, and its maker's own library refuses the two together.
        kinds = (value for key, value in read_header(path).metadata.items() if key.endswith("projector_type"))
        self.takes_system_prompt = "voxtral" not in kinds

    @contextlib.contextmanager
    def tokenize(self, text: str, sounds: Sequence[Sound]) -> Iterator[list[int | PromptClip]]:
        """The tokens of `text`, with clips of the next sound wherever it has the marker."""
        with contextlib.ExitStack() as stack:
            bitmaps = []
            for sound in sounds:
                samples = np.ascontiguousarray(resample(sound, self._rate).samples, np.float32)
                data: Any = samples.ctypes.data_as(ctypes.POINTER(ctypes.c_float))
                bitmap: Any = mtmd.mtmd_bitmap_init_from_audio(len(samples), data)
                stack.callback(mtmd.mtmd_bitmap_free, bitmap)
                mtmd.mtmd_bitmap_set_id(bitmap, hashlib.sha256(samples.tobytes()).hexdigest().encode())
                bitmaps.append(bitmap)
            chunks: Any = mtmd.mtmd_input_chunks_init()
            stack.callback(mtmd.mtmd_input_chunks_free, chunks)
            encoded = text.encode(errors="replace")
            source = mtmd.mtmd_input_text(encoded, len(encoded), False, True)
            array = (mtmd.mtmd_bitmap_p_ctypes * len(bitmaps))(*bitmaps)
            if mtmd.mtmd_tokenize(self._handle, chunks, ctypes.pointer(source), array, len(bitmaps)):
                raise ValueError("the projector could not take in the sound.")
            count = mtmd.mtmd_input_chunks_size(chunks)
            yield [unit for i in range(count) for unit in self._units(mtmd.mtmd_input_chunks_get(chunks, i))]

    def _units(self, chunk: Any) -> Sequence[int | PromptClip]:
        if mtmd.mtmd_input_chunk_get_type(chunk) == mtmd.MTMD_INPUT_CHUNK_TYPE_TEXT:
            count = ctypes.c_size_t()
            tokens: Any = mtmd.mtmd_input_chunk_get_tokens_text(chunk, ctypes.pointer(count))
            return [int(tokens[i]) for i in range(count.value)]
        digest = (mtmd.mtmd_input_chunk_get_id(chunk) or os.urandom(16)).hex()
        return [
            PromptClip(digest, mtmd.mtmd_input_chunk_get_n_pos(chunk), functools.partial(self._read, chunk))
        ]

    def _read(self, chunk: Any, context: Any, position: int) -> None:
        start: Any = position
        sequence: Any = 0
        end = ctypes.pointer(llama.llama_pos())
        batch = llama.llama_n_batch(context)
        if mtmd.mtmd_helper_eval_chunk_single(
            self._handle, context, chunk, start, sequence, batch, False, end
        ):
            raise ValueError("the model could not read the sound.")
