"""Reading enough of a model file to know what it is and that it is all there, without an engine."""

import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store.disk import read_json

GGUF_STRING, GGUF_ARRAY = 8, 9
GGUF_SCALARS = {0: "B", 1: "b", 2: "H", 3: "h", 4: "I", 5: "i", 6: "f", 7: "?", 10: "Q", 11: "q", 12: "d"}
# An array with a value for each layer is shorter than this, and a vocabulary is longer.
LONGEST_ARRAY = 1024
CTRANSLATE2_VERSION = 6
CTRANSLATE2_INTEGERS = {1: "int8", 2: "int16"}
CTRANSLATE2_FLOATS = {0: "float32", 4: "float16", 5: "bfloat16"}


class _Cursor:
    """Steps through a little-endian file. Going past its end raises EOFError."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self.size = os.fstat(file.fileno()).st_size
        self.position = 0

    def skip(self, count: int) -> None:
        self._advance(count)
        self._file.seek(self.position)

    def read(self, count: int) -> bytes:
        self._advance(count)
        return self._file.read(count)

    def integer(self, width: int) -> int:
        return int.from_bytes(self.read(width), "little")

    def varint(self) -> int:
        value = 0
        for shift in range(0, 70, 7):
            byte = self.integer(1)
            value |= (byte & 0x7F) << shift
            if byte < 0x80:
                return value
        raise ValueError

    def _advance(self, count: int) -> None:
        self.position += count
        if self.position > self.size:
            raise EOFError


@contextmanager
def _reading(path: Path, what: str) -> Iterator[_Cursor]:
    with path.open("rb") as file:
        try:
            yield _Cursor(file)
        except EOFError:
            raise ModelError(f"{path.name} is truncated. Copy or download it again.") from None
        except (ValueError, KeyError):
            raise ModelError(f"{path.name} is not {what}.") from None


def gguf_metadata(path: Path) -> dict[str, object]:
    return gguf_header(path)[0]


def gguf_header(path: Path) -> tuple[dict[str, object], dict[str, int]]:
    """The file's metadata, less its long arrays, and the bytes of each tensor.

    gguf.GGUFReader takes seconds over a vocabulary, and rejects tensor types newer than itself.
    """
    from gguf import GGML_QUANT_SIZES

    block_sizes = {int(kind): sizes for kind, sizes in GGML_QUANT_SIZES.items()}
    with _reading(path, "a GGUF file of version 2 or 3") as cursor:
        if cursor.read(4) != b"GGUF" or cursor.integer(4) not in (2, 3):
            raise ValueError
        tensors, keys = cursor.integer(8), cursor.integer(8)
        metadata = {}
        for _ in range(keys):
            key = str(_gguf_value(cursor, GGUF_STRING))
            metadata[key] = _gguf_value(cursor, cursor.integer(4))
        end, sizes = 0, {}
        for _ in range(tensors):
            name = str(_gguf_value(cursor, GGUF_STRING))
            elements = 1
            for _ in range(cursor.integer(4)):
                elements *= cursor.integer(8)
            per_block, block_bytes = block_sizes.get(cursor.integer(4), (1, 0))
            sizes[name] = elements // per_block * block_bytes
            end = max(end, cursor.integer(8) + sizes[name])
        if tensors:
            alignment = int(str(metadata.get("general.alignment") or 32))
            cursor.skip(-cursor.position % alignment + end)
    return metadata, sizes


def _gguf_value(cursor: _Cursor, kind: int) -> object:
    if kind == GGUF_STRING:
        return cursor.read(cursor.integer(8)).decode(errors="replace")
    if kind == GGUF_ARRAY:
        item_kind, count = cursor.integer(4), cursor.integer(8)
        if count <= LONGEST_ARRAY:
            return [_gguf_value(cursor, item_kind) for _ in range(count)]
        for _ in range(count):
            _gguf_value(cursor, item_kind)
        return None
    code = "<" + GGUF_SCALARS[kind]
    return struct.unpack(code, cursor.read(struct.calcsize(code)))[0]


def gguf_quantization(metadata: dict[str, object]) -> str | None:
    from gguf import LlamaFileType

    labels = {kind.value: kind.name.split("_", 1)[-1] for kind in LlamaFileType}
    file_type = metadata.get("general.file_type")
    return labels.get(file_type) if isinstance(file_type, int) else None


def whisper_quantization(path: Path) -> str | None:
    """The type of the weights in a CTranslate2 model.bin, which must be a whole Whisper."""
    with _reading(path, "a CTranslate2 Whisper model") as cursor:
        version = cursor.integer(4)
        if version > 255 or cursor.read(cursor.integer(2)) != b"WhisperSpec\0":
            raise ValueError
        if version != CTRANSLATE2_VERSION:
            return None
        cursor.skip(4)
        types = set()
        for _ in range(cursor.integer(4)):
            cursor.skip(cursor.integer(2))
            rank = cursor.integer(1)
            cursor.skip(4 * rank)
            kind = cursor.integer(1)
            if rank > 1:
                types.add(kind)
            cursor.skip(cursor.integer(4))
        for _ in range(2 * cursor.integer(4)):  # Pairs of names for shared weights.
            cursor.skip(cursor.integer(2))
    labels = CTRANSLATE2_INTEGERS | CTRANSLATE2_FLOATS
    return next((label for kind, label in labels.items() if kind in types), None)


def check_voice(graph: Path, settings: Path) -> None:
    if not {"audio", "phoneme_id_map"} <= read_json(settings).keys():
        raise ModelError(f"{settings.name} does not describe a Piper voice.")
    _check_onnx(graph)


def check_embedder(graph: Path, tokenizer: Path, settings: Path) -> None:
    if read_json(settings).get("architectures") != ["BertModel"]:
        raise ModelError(
            f"{graph.name} is not a Piper voice, which needs {graph.name}.json beside it, nor a sentence "
            f"embedder, whose {settings.name} names the architecture BertModel."
        )
    read_json(tokenizer)
    _check_onnx(graph)


def _check_onnx(graph: Path) -> None:
    # An ONNX file is a protocol buffer of numbers and sized fields, of which field 7 is the graph.
    with _reading(graph, "an ONNX model") as cursor:
        fields = set()
        while cursor.position < cursor.size:
            field, wire_type = divmod(cursor.varint(), 8)
            if wire_type not in (0, 2):
                raise ValueError
            value = cursor.varint()
            cursor.skip(value if wire_type else 0)
            fields.add(field)
        if 7 not in fields:
            raise ValueError
