"""Studies with a user's own code: consent, kits, and all that must work without running it. Votes are made up."""

import shutil
import sys

import pytest

from talkbooth.inference import ResponseError
from talkbooth.inference.store import Store
from talkbooth.inference.systems.kinds import KINDS
from talkbooth.installer import site_documents
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.authoring.drafts import assess
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.lifecycle import protocol, withdrawal
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.reporting.export import export_study
from talkbooth.study.reporting.report import report_study
from talkbooth.study.responses.loading import runtime_for
from tests.inference.packages import install
from tests.inference.replies import ask
from tests.installer.lab import contents, session
from tests.study import fakes

TELLS = "open(__file__ + '.ran', 'w').close()\n"
KIND = """\
from typing import Literal
from talkbooth.inference import Capabilities
from talkbooth.inference.systems import SystemSpec

class Silent(SystemSpec):
    kind: Literal["silent"]
    address: str = ""

    def build(self, parts):
        return self

    @property
    def capabilities(self):
        return Capabilities(live=True)

    def respond(self, request, cancel):
        yield 1 / 0

class Local(Silent):
    kind: Literal["local"]

    def destination(self):
        return None
"""
ENTRY_POINTS = "[talkbooth.systems]\nsilent = theirs:Silent\nlocal = theirs:Local\nodd = theirs:Literal"
CONSENT = {"information": "This study compares assistants."}


def mine(**keys):
    return {"name": "Mine", "kind": "python", "object": "mine:Mine"} | keys


def forget_packages():
    sys.modules.pop("theirs", None)
    vars(KINDS).pop("_added", None)


@pytest.fixture
def package(tmp_path, monkeypatch):
    install(tmp_path / "site", "theirs", ENTRY_POINTS, {"theirs.py": KIND})
    monkeypatch.syspath_prepend(tmp_path / "site")
    forget_packages()
    yield tmp_path / "site"
    forget_packages()


@pytest.fixture
def lab(lab):
    (lab.home / "mine.py").write_text(TELLS)
    return lab


@pytest.mark.parametrize(
    ("system", "sends"),
    [
        (mine(), True),
        (mine(sends_data=False), False),
        ({"name": "Theirs", "kind": "silent"}, True),
        ({"name": "Theirs", "kind": "local"}, False),
    ],
)
def test_a_system_is_taken_to_send_questions_away_unless_it_says_otherwise(lab, package, system, sends):
    lab.edit(systems=[fakes.system(0), system], consent=CONSENT)
    study = open_study(lab.home)
    assert ("send_to_server" in study.consent_choices) == sends
    assert ("own code chooses" in site_documents.data_sheet(study)) == sends
    receipt = withdrawal.withdraw(lab.home, session(lab.home).started.participant, None)
    assert ("own code chooses" in repr(receipt)) == sends


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (
            {"kind": "silent", "adress": ""},
            r"line \d+, systems\[2\]\.adress: unknown key\. Did you mean address",
        ),
        ({"kind": "silent", "address": "sk-" + "x" * 20}, "may hold no key"),
        ({"kind": "odd"}, "no subclass of SystemSpec"),
        ({"kind": "absent"}, r"systems\[2\]\.kind: .*Use one of cascade, .*, local, odd, silent"),
    ],
)
def test_a_packages_kind_is_checked_like_any_other_before_it_starts(lab, package, keys, words):
    with pytest.raises(StudyError, match=words):
        lab.edit(systems=[fakes.system(0), {"name": "Theirs"} | keys])
        open_study(lab.home)


@pytest.mark.parametrize("installed", [True, False])
def test_opening_merging_ranking_and_reporting_run_no_code_and_need_no_package(lab, package, installed):
    places = {"weights": "/home/alice/model.pt", "hosts": ["http://alices-box:80/v1"], "beam": 31}
    theirs = {"name": "Theirs", "kind": "silent", "address": "https://alices-box/"}
    lab.edit(systems=[mine(options=places, python="/home/alice/env"), theirs])
    station = lab.station()
    session(station)
    returned = lab.collect(station)
    (package / "theirs.py").write_text(TELLS)
    if not installed:
        shutil.rmtree(package)
    forget_packages()

    lab.merge(returned)
    found = assess(lab.home, (lab.home / "study.toml").read_text(), Store())
    assert bool(found.problems) != installed
    assert rank_study(lab.home).votes == 3
    report_study(lab.home, lab.root / "out" / "report")
    export_study(lab.home, lab.root / "out" / "export", wanted=["csv"], include_unasked=True)
    published = b"".join(path.read_bytes() for path in (lab.root / "out").rglob("*") if path.is_file())
    assert b"alice" not in published and b"model.pt" in published
    assert "system of the kind “silent”".encode() in published and not list(lab.root.parent.rglob("*.ran"))


def test_a_packages_kind_follows_the_studys_prompt_and_its_exception_is_a_failed_reply(lab, package):
    def runtime(prompt):
        lab.edit(
            systems=[fakes.system(0), {"name": "Theirs", "kind": "silent"}], responses={"prompt": prompt}
        )
        return runtime_for(open_study(lab.home), Store())

    with runtime("Be brief.") as one, runtime("Be long.") as other:
        with pytest.raises(ResponseError, match=r'(?s)theirs\.py", line \d+, in respond.*ZeroDivisionError'):
            ask(one.system("Theirs"), "Well?")
        assert one.descriptions["Theirs"]["fingerprint"] != other.descriptions["Theirs"]["fingerprint"]


def test_a_kit_carries_the_source_and_its_files_and_says_what_it_does_not(lab):
    files = {
        "mine.py": f"import torch, parts\n{TELLS}",
        "parts/__init__.py": "",
        "parts/prompt.txt": "Be brief.",
        "weights/a.npy": "1",
        "forgotten.npy": "2",
        "unused.py": "",
    }
    for name, text in files.items():
        (lab.home / name).parent.mkdir(exist_ok=True)
        (lab.home / name).write_text(text)
    system = mine(files=["weights"], options={"a": "weights/a.npy", "b": "forgotten.npy", "c": "word " * 99})
    lab.edit(systems=[system, mine(name="Other", python="env", object="mine:Other")])
    station = lab.station()
    assert files.keys() - contents(station).keys() == {"forgotten.npy", "unused.py"}
    notes = "\n".join(lab.plan.notes)
    assert "'Mine' imports torch" in notes and "needs env, with torch" in notes
    assert "names forgotten.npy" in notes and "a.npy" not in notes and "Set-up" in lab.plan.needs
    assert session(station).outcome == "completed"


@pytest.mark.parametrize("second", [fakes.system(0), mine(name="Other", object="mine:Other")])
def test_an_edit_of_the_code_needs_an_amendment_and_is_never_pooled_with_earlier_votes(lab, second):
    old = protocol.setup_from(lab.edit(systems=[mine(), second]), Store())
    (lab.home / "mine.py").write_text(f"{TELLS}# Better")
    new = protocol.setup_from(load_study(lab.home), Store())
    assert protocol.changes(old, new) == ["systems"]
    assert protocol.renewed(old, new) == (2 if "object" in second else 1)
