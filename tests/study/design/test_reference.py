import re
import runpy

from talkbooth.study.design.loading import load_study
from talkbooth.study.design.study_file import tables
from talkbooth.study.design.texts import usual_texts
from tests.conftest import ROOT

DOCS = ROOT / "docs"


def page():
    return (DOCS / "study-file.md").read_text(encoding="utf-8")


def test_the_reference_is_what_its_script_writes_from_the_models():
    written = runpy.run_path(str(DOCS / "study_file_reference.py"))["reference"]()
    assert page() == written, "Run: python docs/study_file_reference.py"


def test_the_reference_explains_every_key():
    keys = {key for _, model in tables() for key in model.model_fields}
    assert [key for key in keys if not re.search(rf"`\[*(\w+\.)?{key}\b", page())] == []
    assert "| None |" not in page()


def test_the_texts_that_the_reference_names_exist():
    named = re.findall(r"`(\w+)`", page().partition("Each is a *prompt*")[2].partition("##")[0])
    assert named
    assert set(named) <= usual_texts().keys()


def test_the_example_in_the_reference_loads(tmp_path):
    (tmp_path / "study.toml").write_text(
        re.search("```toml\n(.*?)```", page(), re.DOTALL)[1], encoding="utf-8"
    )
    assert [each.name for each in load_study(tmp_path).settings.systems] == ["Small", "Larger"]
