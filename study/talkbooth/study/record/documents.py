"""Small JSON files that carry a format version."""

import json
from pathlib import Path
from typing import TypeVar

from pydantic import BaseModel

from talkbooth.study.base.errors import StudyError
from talkbooth.study.record.journal import too_new

M = TypeVar("M", bound=BaseModel)
# A kit's list of 100,000 files takes about 40 MB.
LARGEST = 128 * 2**20


def read_limited(path: Path, remedy: str) -> bytes:
    if not path.is_file() and path.exists():
        raise StudyError(f"{path} is not an ordinary file. {remedy}")
    if path.stat().st_size > LARGEST:
        raise StudyError(f"{path} is over {LARGEST // 2**20} MB, which no such file is. {remedy}")
    return path.read_bytes()


def parse_document(data: bytes, path: Path, model: type[M], newest: int, remedy: str) -> M:
    try:
        document = json.loads(data)
        if document["format"] > newest:
            raise too_new(path)
        return model.model_validate(document)
    except (ValueError, KeyError, TypeError, RecursionError):
        raise StudyError(f"{path} is damaged. {remedy}") from None


def read_document(path: Path, model: type[M], newest: int, remedy: str) -> M:
    return parse_document(read_limited(path, remedy), path, model, newest, remedy)
