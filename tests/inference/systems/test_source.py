import pytest

from talkbooth.inference.systems.source import source_in

BESIDE = [
    "a.py",
    "b.py",
    "unused.py",
    "loose/c.py",
    "loose/unused.py",
    "whole/__init__.py",
    "whole/deep/d.py",
]


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text, encoding="utf-8")


@pytest.mark.parametrize(
    ("text", "files", "libraries"),
    [
        ("import os, a as x, torch.nn  # b", "a.py", "torch"),
        ("def f():\n    try: from b import *\n    except ImportError: pass", "b.py", ""),
        ("from loose import (  # unused\n    c as x,\n)", "loose/c.py", ""),
        ("import a, \\\r\n    b\r\n", "a.py b.py", ""),
        ("from whole.deep import d", "whole/__init__.py whole/deep/d.py", ""),
        ("type Later[T] = T\nimport a", "a.py", ""),
        ('"""Do not\nimport unused things."""\n# import b', "", ""),
    ],
)
def test_a_module_comes_with_what_it_imports_from_its_folder(tmp_path, text, files, libraries):
    write(tmp_path, dict.fromkeys(BESIDE, "") | {"mine.py": text})
    source = source_in(tmp_path, "mine")
    assert (set(source.files), source.libraries) == ({"mine.py", *files.split()}, set(libraries.split()))


def test_imports_are_followed_in_turn_also_in_a_circle_and_by_a_relative_name(tmp_path):
    write(tmp_path, {"a.py": "import loose.b", "loose/b.py": "from . import c", "loose/c.py": "import a"})
    assert set(source_in(tmp_path, "a").files) == {"a.py", "loose/b.py", "loose/c.py"}


def test_an_installed_package_stands_without_its_neighbours_and_has_the_checksum_of_a_local_copy(tmp_path):
    package = {"mine/__init__.py": "import numpy", "mine/__pycache__/x.py": "", "mine/log.txt": ""}
    write(tmp_path / "site-packages", package | {"numpy.py": ""})
    write(tmp_path / "study", package)
    installed, local = (source_in(tmp_path / name, "mine") for name in ("site-packages", "study"))
    assert set(installed.files) == {"mine/__init__.py"} and installed.checksum == local.checksum
