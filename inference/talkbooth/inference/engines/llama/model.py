"""Loaded weights, and the way from messages to a prompt that they can read."""

import contextlib
import ctypes
import dataclasses
import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import llama_cpp as llama

from talkbooth.inference.base.sound import Sound
from talkbooth.inference.engines.chat import Message, TemplateOptions
from talkbooth.inference.engines.llama.projector import MARKER, Projector
from talkbooth.inference.engines.llama.prompt import PromptClip, TokenPrompt
from talkbooth.inference.engines.llama.template import Template
from talkbooth.inference.engines.tool_chat import Chat, arguments_of, round_messages

_log: list[str] = []


def _keep_log(_level: int, text: bytes, _data: object) -> None:
    line = text.decode(errors="replace")
    if re.search("error|failed|mismatch", line):
        sys.stderr.write(line)
        sys.stderr.flush()
    if re.search("error|model buffer size", line):
        _log.append(line.strip())


# llama.cpp holds only a bare pointer to this.
_log_callback = llama.llama_log_callback(_keep_log)


def device_in(log: Sequence[str]) -> str:
    """Where llama.cpp says that it put the weights. Asked for a GPU that it cannot use, it raises nothing."""
    buffers = " ".join(re.findall(r"(\S+) model buffer size", "\n".join(log)))
    if re.search(r"CUDA\d", buffers):
        return "cuda"
    return "metal" if re.search("Metal|MTL", buffers) else "cpu"


class Model:
    def __init__(self, path: Path, projector: Path | None, *, gpu: bool, threads: int) -> None:
        llama.llama_log_set(_log_callback, ctypes.c_void_p(0))
        llama.llama_backend_init()
        options = llama.llama_model_default_params()
        options.n_gpu_layers = -1 if gpu else 0
        # The memory plan is for one card.
        options.split_mode = llama.LLAMA_SPLIT_MODE_NONE
        options.main_gpu = 0 if gpu and llama.llama_supports_gpu_offload() else -1
        handle = llama.llama_model_load_from_file(os.fsencode(path), options)
        if not handle:
            causes = [line for line in _log if "error" in line]
            raise ValueError(f"llama.cpp cannot load {path.name}. {' '.join(causes[:1])}".strip())
        self.handle = handle
        self.gpu = gpu
        self.device = device_in(_log)
        self.vocab: Any = llama.llama_model_get_vocab(handle)
        template = llama.llama_model_chat_template(handle, None)
        if not template:
            raise ValueError(f"{path.name} has no chat template. Use an instruction-tuned model.")
        self.template = Template(
            template.decode(),
            eos=self._name_of(llama.llama_vocab_eos(self.vocab)),
            bos=self._name_of(llama.llama_vocab_bos(self.vocab)),
            up_to_its_end=self._up_to_its_end,
        )
        self.projector = (
            Projector(projector, handle, gpu=gpu, threads=threads, log=_log_callback) if projector else None
        )

    @contextlib.contextmanager
    def prompt(self, messages: Sequence[Message], options: TemplateOptions) -> Iterator[TokenPrompt]:
        sounds = [message.content for message in messages if isinstance(message.content, Sound)]
        chat = self._chat(messages)
        system_role = self.projector.takes_system_prompt if sounds and self.projector else True
        text = self.template.render(chat, options, system_role=system_role)
        with contextlib.ExitStack() as stack:
            units: list[int | PromptClip]
            if not sounds:
                units = list(self.tokenize(text, special=True))
            elif self.projector:
                units = stack.enter_context(self.projector.tokenize(text, sounds))
            else:
                raise ValueError("this model has no audio projector, so it cannot hear.")
            bos = llama.llama_vocab_bos(self.vocab)
            if llama.llama_vocab_get_add_bos(self.vocab) and units[0] != bos:
                units.insert(0, bos)
            yield TokenPrompt(units, text)

    def piece(self, token: int) -> bytes:
        buffer = ctypes.create_string_buffer(1024)
        size = llama.llama_token_to_piece(self.vocab, token, buffer, len(buffer), 0, True)
        return buffer.raw[: max(size, 0)]

    def _chat(self, messages: Sequence[Message]) -> Chat:
        chat: Chat = []
        for message in messages:
            chat.append({"role": message.role, "content": self._as_text(message.content)})
            for each in message.tool_rounds:
                # A result can hold a person's words. The grammar keeps control tokens out of a call.
                safe = dataclasses.replace(each, results=tuple(map(self._as_text, each.results)))
                chat += round_messages(safe, len(chat), arguments_of)
        return chat

    def _up_to_its_end(self, turn: str) -> str:
        tokens = self.tokenize(turn, special=True)
        end = next((token for token in tokens if llama.llama_vocab_is_eog(self.vocab, token)), None)
        return turn if end is None else turn.partition(self._name_of(end))[0]

    def _name_of(self, token: int) -> str:
        return self.piece(token).decode(errors="replace") if token >= 0 else ""

    def _as_text(self, content: str | Sound) -> str:
        if isinstance(content, Sound):
            return MARKER
        has_controls = self.tokenize(content, special=True) != self.tokenize(content, special=False)
        if MARKER in content or has_controls:
            # A zero-width space keeps a person's words from being read as control tokens.
            return re.sub(r"([<\[])", "\\1\u200b", content)
        return content

    def tokenize(self, text: str, *, special: bool) -> list[int]:
        data = text.encode(errors="replace")
        tokens = (llama.llama_token * (len(data) + 8))()
        count = llama.llama_tokenize(self.vocab, data, len(data), tokens, len(tokens), False, special)
        return list(tokens[:count])
