import sys
from fractions import Fraction

import pytest

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.registry import Registry
from tests.inference.packages import install


@pytest.fixture
def registry(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(tmp_path)
    yield Registry("number", "talkbooth.numbers", {"fraction": "fractions:Fraction"})
    sys.modules.pop("roman", None)


def test_a_package_is_listed_without_running_it_and_imported_on_use(registry, tmp_path):
    install(tmp_path, "romans", "[talkbooth.numbers]\nroman = roman:X", {"roman.py": "X = 10"})
    assert registry.names() == ["fraction", "roman"]
    assert registry.entry("roman").dist.name == "romans"
    assert "roman" not in sys.modules
    assert registry.load("roman") == 10


def test_a_package_cannot_replace_a_built_in_name(registry, tmp_path):
    install(tmp_path, "romans", "[talkbooth.numbers]\nfraction = roman:X", {"roman.py": "X = 10"})
    assert registry.names() == ["fraction"]
    assert registry.load("fraction") is Fraction


def test_an_unknown_name_is_told_the_known_ones(registry):
    with pytest.raises(ModelError, match=r"no number named 'roman' here\. Use one of fraction"):
        registry.load("roman")


def test_a_name_that_two_packages_add_names_both(registry, tmp_path):
    for name in ("one", "two"):
        install(tmp_path, name, "[talkbooth.numbers]\nroman = roman:X", {"roman.py": "X = 10"})
    with pytest.raises(ModelError, match="one and two each add a number named 'roman'"):
        registry.load("roman")


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ("import no_such", "No module named 'no_such'"),
        ("", "no attribute 'X'"),
        ("raise SystemExit", "SystemExit"),
    ],
)
def test_a_broken_entry_names_its_package_and_the_cause(registry, tmp_path, source, words):
    install(tmp_path, "romans", "[talkbooth.numbers]\nroman = roman:X", {"roman.py": source})
    with pytest.raises(ModelError, match=f"'roman' of romans cannot be loaded from roman:X.*{words}"):
        registry.load("roman")
