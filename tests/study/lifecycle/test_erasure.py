"""Which reports and exports a withdrawal deletes.

outputs-v1 holds scripted sessions with made-up votes. Release 0.2.0 wrote its reports/ and exports/, and listed/
has a list of checksums. Never make it again.
"""

import itertools
import json
import os
import shutil
from pathlib import Path

import pytest

from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.lifecycle.study_folder import open_folder
from talkbooth.study.record import database, layout
from talkbooth.study.reporting.export import export_study
from tests.conftest import ROOT
from tests.study.lifecycle.test_withdrawal import Crash, traces
from tests.study.record.samples import talkbooth

LEAVER = {"words": "okapi"}


@pytest.fixture
def folder(tmp_path):
    """With the dates that the outputs had, which git does not keep."""
    folder = shutil.copytree(ROOT / "tests" / "fixtures" / "outputs-v1", tmp_path / "a [study]")
    for place in places(folder):
        made = layout.time_of(place.name.removeprefix("simulated-")).timestamp()
        for path in place.rglob("*"):
            os.utime(path, (made, made))
    return folder


def places(folder):
    """The exports from before P002 came, from after, and of a rehearsal, and then the report."""
    return (*sorted((folder / "exports").iterdir()), *(folder / "reports").iterdir())


def files_in(*folders):
    return {path: path.read_bytes() for each in folders for path in each.rglob("*") if path.is_file()}


def names(folder, paths):
    return {path.relative_to(folder).as_posix() for path in paths}


def test_only_the_outputs_that_can_hold_them_go(folder):
    before, after, simulated, report = places(folder)
    others, theirs = files_in(before, simulated), files_in(after, report, folder / "listed")
    receipt = withdrawal.withdraw(folder, "P002")
    assert (traces(folder, LEAVER), receipt.to_check) == ({}, ())
    assert files_in(folder / "exports", folder / "reports", folder / "listed") == others
    assert names(folder, theirs) < set(receipt.erased) and not report.exists()
    withdrawal.withdraw(folder, "SIM001")
    assert (before.exists(), simulated.exists()) == (True, False)


def test_what_the_user_made_or_edited_is_kept_and_listed(folder):
    _, after, _, report = places(folder)
    lookalike = folder / "reports" / "20990101-000000"
    (session,) = (x for x in (folder / "sessions").iterdir() if "journal.jsonl" in traces(x, LEAVER))
    for place in (lookalike, folder / "paper"):
        place.mkdir()
    mine = [
        lookalike / "report.html",
        after / "notes.csv",
        session / "consent.pdf",
        folder / "study.duckdb.bak",
    ]
    for path in mine:
        path.write_text("My draft.")
    mine.append(Path(shutil.copy(next(report.glob("figures/*.pdf")), folder / "paper")))
    # The times of the first three give nothing away.
    for path, old, new, dated in (
        (after / "votes.csv", b"model_a", b"model_b", True),
        (report / "methods.tex", b" ", b"  ", True),
        (folder / "listed" / "README.txt", b"Study", b"study", True),
        (report / "report.html", b"Methods", b"Our methods", False),
        (after / "evalica.csv", b"zqx", b"Zqx", False),
    ):
        stat, text = path.stat(), path.read_bytes()
        path.write_bytes(text.swapcase() if old not in text else text.replace(old, new))
        if dated:
            os.utime(path, (stat.st_atime, stat.st_mtime))
        mine.append(path)
    kept = {path: path.read_bytes() for path in mine}

    receipt = json.loads(talkbooth("withdraw", folder, "P002", "--yes", "--json").stdout)

    assert {path: path.read_bytes() for path in mine} == kept
    assert set(receipt["kept_files"]) == names(folder, mine)
    assert files_in(after, report, session, folder / "listed").keys() <= kept.keys()
    for key in ("to_check", "beyond_reach"):
        assert all(any(name in line for line in receipt[key]) for name in names(folder, mine))
    with pytest.raises(StudyError, match=r"(?s)withdrawn already.*consent\.pdf"):
        withdrawal.withdraw(folder, "P002")


def test_once_the_dates_are_reset_only_what_its_contents_vouch_for_is_deleted(folder):
    _, after, _, report = places(folder)
    for path in folder.rglob("*"):
        os.utime(path, (4e9, 4e9))
    kept = withdrawal.withdraw(folder, "P002").kept_files
    left = files_in(after, report)
    assert {path.name for path in left} == {"report.html", "README.txt", "codebook.csv", "evalica.csv"}
    assert names(folder, left) <= set(kept)


def test_an_output_is_known_after_a_renaming_and_when_its_list_is_lost(folder):
    (folder / "listed").rename(folder / "final")
    unlisted = export_study(folder).written.path
    max((folder / layout.OUTPUTS).iterdir()).write_text("{")
    receipt = withdrawal.withdraw(folder, "P002")
    assert (traces(folder, LEAVER), files_in(folder / "final", unlisted)) == ({}, {})
    assert [name.partition("/")[0] for name in receipt.kept_files] == [layout.OUTPUTS]


def test_another_studys_outputs_are_not_ours_to_delete(folder):
    report = places(folder)[-1]
    inner = shutil.copytree(folder, folder.with_name("other")).rename(folder / "other")
    later = shutil.copytree(report, folder / "reports" / "from a colleague")
    for path in later.rglob("*"):
        os.utime(path, (4e9, 4e9))
    kept = files_in(inner, later)
    withdrawal.withdraw(folder, "P002")
    assert files_in(inner, later) == kept and not report.exists()


def test_a_crash_amid_outputs_without_a_list_leaves_none_of_them_and_all_of_the_users(folder, monkeypatch):
    monkeypatch.setattr(database, "update", lambda *_, **__: True)
    (draft := places(folder)[-1] / "draft.tex").write_text("Mine.")
    for point in itertools.count(3, 17):
        copy, steps, unlink = (
            shutil.copytree(folder, folder.with_name(str(point))),
            itertools.count(),
            os.unlink,
        )

        def crashing(path, point=point, steps=steps, unlink=unlink, **options):
            if not str(path).endswith(".lock") and next(steps) >= point:
                raise Crash
            unlink(path, **options)

        try:
            with monkeypatch.context() as patch:
                patch.setattr(os, "unlink", crashing)
                withdrawal.withdraw(copy, "P002")
            break
        except Crash:
            open_folder(copy)
        assert traces(copy, LEAVER) == {}
        assert list(files_in(copy / "reports")) == [copy / draft.relative_to(folder)]
    assert point > 50
