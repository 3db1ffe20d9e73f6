"""The quick reader, against gguf's own."""

import gguf
import numpy as np
import pytest

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.engines.llama.header import read_header
from tests.inference.store import samples


@pytest.fixture
def path(tmp_path):
    writer = gguf.GGUFWriter(tmp_path / "m.gguf", "llama")
    writer.add_token_list([f"é{number}" for number in range(1100)])
    writer.add_token_scores([0.5] * 1100)
    writer.add_head_count_kv([2, 0, 4])
    writer.add_license("mit")
    writer.add_tensor("odd.weight", np.ones((2, 32), np.float16))
    writer.add_tensor("output.weight", np.ones((3, 32), np.float32))
    samples.finish(writer)
    return tmp_path / "m.gguf"


def test_all_but_the_vocabulary_is_read_as_gguf_reads_it(path):
    header, slow = read_header(path), gguf.GGUFReader(path)
    assert header.metadata == {
        key: None if key.startswith("tokenizer") else field.contents() for key, field in slow.fields.items()
    }
    assert header.tensor_bytes == {tensor.name: tensor.n_bytes for tensor in slow.tensors}


def test_a_file_that_ends_anywhere_early_is_refused(path):
    data = path.read_bytes()
    for size in [
        *range(120),
        *range(120, len(data), 499),
        *range(len(data) - 900, len(data), 7),
        len(data) - 1,
    ]:
        path.write_bytes(data[:size])
        with pytest.raises(ModelError, match="truncated"):
            read_header(path)


def test_a_tensor_type_newer_than_gguf_and_text_that_is_not_utf_8_are_taken(path):
    data = bytearray(path.read_bytes().replace(b"mit", b"m\xfft"))
    data[data.index(b"odd.weight") + len("odd.weight") + 4 + 16] = 200
    path.write_bytes(data)
    assert read_header(path).tensor_bytes["output.weight"] == 3 * 32 * 4
