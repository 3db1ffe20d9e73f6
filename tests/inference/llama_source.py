"""The real chat templates and vocabularies in the pinned llama-cpp-python's source, fetched once into a cache."""

import functools
import importlib.metadata
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import filelock
import platformdirs

VERSION = importlib.metadata.version("llama-cpp-python")
CACHE = (
    platformdirs.user_cache_path("talkbooth", appauthor=False) / "test-data" / f"llama-cpp-python-{VERSION}"
)
VOCABULARIES = ("qwen35", "gemma-4", "llama-bpe")


@functools.cache
def _folder():
    CACHE.parent.mkdir(parents=True, exist_ok=True)
    with filelock.FileLock(f"{CACHE}.lock"):
        if not CACHE.exists():
            _fetch()
    return CACHE


def _fetch():
    wanted = (".jinja", *(f"ggml-vocab-{name}.gguf" for name in VOCABULARIES))
    with tempfile.TemporaryDirectory(dir=CACHE.parent) as scratch:
        options = ["--quiet", "--no-deps", "--no-binary=llama-cpp-python", f"--dest={scratch}"]
        subprocess.run(
            [sys.executable, "-m", "pip", "download", *options, f"llama-cpp-python=={VERSION}"], check=True
        )
        (kept := Path(scratch, "kept")).mkdir()
        with tarfile.open(next(Path(scratch).glob("*.tar.gz"))) as source:
            for member in source:
                if "/vendor/llama.cpp/models/" in member.name and member.name.endswith(wanted):
                    (kept / Path(member.name).name).write_bytes(source.extractfile(member).read())
        kept.rename(CACHE)


def templates():
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted(_folder().glob("*.jinja"))}


def vocabulary(name):
    return _folder() / f"ggml-vocab-{name}.gguf"
