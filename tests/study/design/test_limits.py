"""A study file or codebook far beyond real use is refused in words."""

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.codebook import read_codebook
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle.study_folder import create_study

EXCESSES = {
    "arrays": ("x = " + "[" * 5000 + "]" * 5000, "nested more than 30 deep"),
    "fewer arrays": ("x = " + "[" * 60 + "]" * 60, "nested more than 30 deep"),
    "inline tables": ("x = " + "{a = " * 5000 + "1" + "}" * 5000, "nested more than 30 deep"),
    "dotted key": ("a." * 200_000 + "a = 1", "nested more than 30 deep"),
    "quoted header": ("[" + '"a" . ' * 5000 + "a]", "nested more than 30 deep"),
    "digits": ("x = " + "9" * 5000, "more than 100 digits"),
    "fewer digits": ("x = -" + "9" * 400, "line 1, x: it has a number of more than 100 digits"),
    "hexadecimal": ("x = 0x" + "f" * 5000, "more than 100 digits"),
    "keys": ("\n".join(f"key{n} = 1" for n in range(20_000)), "more than 10,000 values"),
    "fewer keys": ("\n".join(f"key{n} = 1" for n in range(9000)), "faults follow these"),
    "one word": ("x = '" + "a" * 2_000_000 + "'", "larger than 1 MB"),
}


@pytest.fixture
def study_file(tmp_path):
    create_study(tmp_path, "demo")
    return tmp_path / "study.toml"


@pytest.mark.parametrize("kind", EXCESSES)
@pytest.mark.parametrize(("name", "read"), [("study.toml", load_study), ("codebook.toml", read_codebook)])
def test_an_excess_is_named_in_a_few_lines(study_file, kind, name, read):
    excess, words = EXCESSES[kind]
    study_file.with_name(name).write_text(f"{excess}\n{study_file.read_text('utf-8')}", "utf-8")
    with pytest.raises(StudyError, match=words) as caught:
        read(study_file.parent)
    assert name in str(caught.value) and len(str(caught.value)) < 4000


def test_thousands_of_unknown_texts_give_a_few_lines(study_file):
    texts = "\n".join(f'text{n} = "x"' for n in range(9000))
    study_file.write_text(f"{study_file.read_text('utf-8')}\n[texts]\n{texts}", "utf-8")
    with pytest.raises(StudyError, match="no text has this name") as caught:
        load_study(study_file)
    assert len(str(caught.value).splitlines()) == 9


def test_a_long_sheet_with_many_sentences_is_within_the_limits(study_file):
    sheet = "You can stop. It takes an hour. " * 3000
    closing = f'[[closing]]\nid = "long"\nprompt = "{sheet}"'
    study_file.write_text(f"{study_file.read_text('utf-8')}\n{closing}", "utf-8")
    assert load_study(study_file).settings.closing[-1].prompt.text == sheet.strip()
