"""The licence notices and the source that a bundle must carry."""

import importlib.metadata
import re
import subprocess
import sys
import sysconfig
import zipfile
from collections.abc import Iterator, Sequence
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
_SOURCE = ("desktop", "docs", "inference", "installer", "ranking", "resources", "study", "tests")
_LICENCE_FILE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)

PREFACE = """\
Licences of the Talkbooth app
=============================

This app as a whole is under the GNU General Public License, version 3 or later, because it contains Piper
and eSpeak NG. You may use, study, change and pass it on under that licence, whose text is below, under
piper-tts. It comes with NO WARRANTY. Talkbooth's own code is also available under the MIT licence.

source.zip, beside this file, holds Talkbooth's source with the scripts that build this app, and Piper's
source as its makers publish it. Every other part is its makers' own release, unchanged, in the version
below. These have copyleft licences too, and their source is not in source.zip:

  eSpeak NG, within Piper (GPL-3.0-or-later)        github.com/espeak-ng/espeak-ng
  FFmpeg, x264 and x265, within PyAV (GPL)          github.com/PyAV-Org/pyav-ffmpeg
  Qt and PySide6 (LGPL-3.0)                         code.qt.io
  libsndfile, within soundfile (LGPL-2.1-or-later)  github.com/libsndfile/libsndfile
  libsoxr, within soxr (LGPL-2.1-or-later)          github.com/dofuuz/python-soxr

Whoever gives the app to another organisation must be able to give their source too. The libraries are
separate files in the app's _internal folder, and can be replaced. The main font is DejaVu Sans, whose licence
is under matplotlib. Any others are listed with the system's libraries. Models are not part of the app,
and have their own licences.
"""
NVIDIA = """
NVIDIA's CUDA libraries are under NVIDIA's own licence, which is not a free one. Ask your institution before
you give this build to another organisation.
"""


def notices(origins: Sequence[Path], *, cuda: bool) -> str:
    """`origins` are where the app's libraries were copied from."""
    sections = [*_python(), *_packages(), *_system_libraries(origins)]
    body = (f"\n\n{title}\n{'-' * len(title)}\n\n{text.strip()}\n" for title, text in sections)
    return PREFACE + (NVIDIA if cuda else "") + "".join(body)


def write_source(target: Path, others: Path) -> None:
    """Named folders only, since a checkout may hold someone's studies too."""
    paths = [CHECKOUT / name for name in ("pyproject.toml", "README.md", "LICENSE")]
    paths += [path for name in _SOURCE for path in sorted((CHECKOUT / name).rglob("*"))]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False) as archive:
        for path in paths:
            if path.is_file() and "__pycache__" not in path.parts:
                archive.write(path, Path("talkbooth", path.relative_to(CHECKOUT)))
        for path in others.iterdir():
            archive.write(path, path.name)


def _read(path: Path) -> str:
    return path.read_text(encoding="utf-8", errors="replace")


def _python() -> Iterator[tuple[str, str]]:
    places = (Path(sysconfig.get_path("stdlib")), Path(sys.base_prefix))
    texts = [_read(place / "LICENSE.txt") for place in places if (place / "LICENSE.txt").is_file()]
    yield f"Python {sys.version.split()[0]}", texts[0] if texts else "Python Software Foundation License."


def _packages() -> Iterator[tuple[str, str]]:
    for each in sorted(importlib.metadata.distributions(), key=lambda each: each.name.casefold()):
        named = [
            f"{key}: {value}"
            for key in ("License-Expression", "License", "Classifier", "Home-page")
            for value in each.metadata.get_all(key) or ()
            if key != "Classifier" or value.startswith("License")
        ]
        paths = (Path(str(file.locate())) for file in each.files or () if _LICENCE_FILE.match(file.name))
        texts = (_read(path) for path in paths if path.is_file() and path.suffix not in (".py", ".pyc"))
        yield f"{each.name} {each.version}", "\n\n".join([*named, *dict.fromkeys(texts)])


def _system_libraries(origins: Sequence[Path]) -> Iterator[tuple[str, str]]:
    """Debian and its kin say which package a file is from. Elsewhere the libraries are only named."""
    ours = (Path(sys.prefix).resolve(), Path(sys.base_prefix).resolve() / "lib" / "python")
    libraries = sorted(
        {x.resolve() for x in origins if not str(x.resolve()).startswith(tuple(map(str, ours)))}
    )
    yield "Libraries from the system that built the app", "\n".join(path.name for path in libraries)
    try:
        found = subprocess.run(
            ["dpkg", "-S", *(f"*/{x.name}" for x in libraries)], capture_output=True, text=True
        )
    except OSError:
        return
    for package in sorted({line.partition(":")[0] for line in found.stdout.splitlines()}):
        if (path := Path("/usr/share/doc", package, "copyright")).is_file():
            yield package, _read(path)
    for name in ("Apache-2.0", "GPL-2", "LGPL-2.1", "LGPL-3"):
        if (path := Path("/usr/share/common-licenses", name)).is_file():
            yield f"{name}, to which the notices above refer", _read(path)
