import csv
import dataclasses
import getpass
import io
import re
import shutil
import zipfile

import duckdb
import evalica
import numpy as np
import pytest
from evalica.__main__ import read_csv as evalica_reads
from python_calamine import CalamineWorkbook

from talkbooth.study.analysis.importers.votes import read_votes
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import events, study_log
from talkbooth.study.reporting.export import export_study, formats
from talkbooth.study.reporting.export.tables import Column, ExportTable
from tests.conftest import ROOT
from tests.study.fakes import write_items
from tests.study.lifecycle.test_withdrawal import decoded
from tests.study.record.samples import HOSTILE
from tests.study.reporting.panel import AWKWARD, Panel, panel_study

TRAPS = (
    *AWKWARD,
    "-1+2",
    "@SUM(A1)",
    "1/2",
    "1e5",
    "TRUE",
    "Mar 1",
    "<r>x</r>",
    "_x0041_",
    'a "b",\nc',
    "http://x.y",
)


def rows(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def everything(folder):
    return b"".join(decoded(path) for path in folder.iterdir()).decode(errors="replace")


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    systems = [
        {"name": "Alder", "model": "alder"},
        {
            "name": "Birch",
            "kind": "server",
            "model": "/home/secret/birch.gguf",
            "url": "http://secret-box/v1",
        },
    ]
    study = panel_study(tmp_path_factory.mktemp("mixed"), systems=systems)
    panel = Panel(study, trouble=0.2)
    panel.add("open", words="okapi")
    panel.add("unquoted", quote=False, words="numbat")
    panel.add("unshared", share=False, words="quokka")
    panel.add("turnedaway", outcome="screened_out")
    Panel(study, kind="pilot").add("piloted", words="tapir")
    Panel(study, kind="rehearsal").add("madeup", words="dugong")
    return study.folder, export_study(study.folder)


def test_each_participant_is_exported_as_far_as_they_agreed(mixed):
    _, made = mixed
    text, path = everything(made.written.path), made.written.path
    assert "okapi" in text
    assert not re.findall("numbat|quokka|unshared|turnedaway|piloted|tapir|madeup|dugong", text)
    for table in ("votes", "left_out", "responses", "participants", "answers"):
        assert {row["participant"] for row in rows(path / f"{table}.csv")} == {"open", "unquoted"}
    answers = {
        row["question"]: row["answer"]
        for row in rows(path / "answers.csv")
        if row["participant"] == "unquoted"
    }
    assert (answers["comments"], answers["age"] in ("18 to 29", "30 or older")) == ("", True)


def test_the_export_says_how_much_was_held_back(mixed):
    folder, made = mixed
    held = made.held
    assert [each.participants for each in (held.exported, held.not_quoted, held.refused, held.unasked)] == [
        2,
        1,
        1,
        0,
    ]
    assert held.exported.votes == len(rows(made.written.path / "votes.csv"))
    assert held.exported.votes + held.refused.votes == rank_study(folder).votes
    assert "did not agree to sharing: 1 participant" in (made.written.path / "README.txt").read_text("utf-8")


def test_no_code_witness_login_name_or_path_is_exported(mixed):
    folder, made = mixed
    text = everything(made.written.path)
    assert rows(made.written.path / "failures.csv")
    assert "birch.gguf" in text
    assert not re.findall(rf"(?i)secret|\b{re.escape(getpass.getuser())}\b|{folder.name}|20260101", text)


def test_the_codebook_describes_every_column_of_every_file(mixed):
    path = mixed[1].written.path
    book = [row for row in rows(path / "codebook.csv") if row["column"]]
    assert all(row["meaning"] for row in book)
    workbook = CalamineWorkbook.from_filelike(io.BytesIO((path / "data.xlsx").read_bytes()))
    for file in set(path.glob("*.csv")) - {path / "codebook.csv"}:
        described = [row["column"] for row in book if row["table"] == file.stem]
        assert file.read_text("utf-8-sig").splitlines()[0].replace('"', "").split(",") == described
        if file.stem != "evalica":
            assert workbook.get_sheet_by_name(file.stem).to_python()[0] == described
            with duckdb.connect() as db:
                assert db.read_parquet(str(file.with_suffix(".parquet"))).columns == described


def test_the_first_releases_simulated_export_still_ranks_and_none_of_its_columns_is_gone(mixed):
    first = ROOT / "tests" / "fixtures" / "export-v1"
    then, now = (
        {(row["table"], row["column"], row["type"]) for row in rows(path / "codebook.csv")}
        for path in (first, mixed[1].written.path)
    )
    assert then <= now
    ranking = read_votes(first / "votes.csv", rehearsal=True).rank()
    assert [(model.name, model.wins) for model in ranking.models] == [("=1+1", 4), ("007", 2)]


def test_simulated_votes_are_exported_only_on_request_and_marked(mixed, tmp_path):
    folder = shutil.copytree(mixed[0], tmp_path / "study")
    before = study_log.entries(folder, events.Unblinded)
    path = export_study(folder, rehearsal=True, wanted=["csv"]).written.path
    assert {(row["participant"], row["simulated"]) for row in rows(path / "votes.csv")} == {
        ("madeup", "TRUE")
    }
    assert (path.name.startswith("simulated-"), (path / "README.txt").read_text("utf-8")[:9]) == (
        True,
        "SIMULATED",
    )
    assert read_votes(path / "votes.csv").rank().votes == 0
    assert study_log.entries(folder, events.Unblinded) == before
    assert before[0].output == "export"


def test_where_nobody_was_asked_nothing_is_exported_unless_the_investigator_vouches(tmp_path):
    Panel(panel_study(tmp_path, consent=None), kind="real").add("unasked", words="okapi")
    made = export_study(tmp_path, wanted=["csv"])
    assert (made.held.unasked.votes, "okapi" in everything(made.written.path)) == (6, False)
    assert "--include-unasked" in made.warnings[0].remedy
    assert study_log.entries(tmp_path, events.Unblinded) == []

    study = panel_study(tmp_path / "later")
    shutil.copytree(tmp_path / "sessions", study.folder / "sessions")
    Panel(study).add("refuser", share=False, words="quokka")
    text = everything(export_study(study.folder, wanted=["csv"], include_unasked=True).written.path)
    assert ("okapi" in text, "quokka" in text, "investigator's word" in text) == (True, False, True)


def test_every_format_ranks_as_the_study_does_here_and_in_evalica(tmp_path):
    for name in ("one", "two"):
        write_items(tmp_path / name, {f"{number:03}": "Why?" for number in range(5)})
    blocks = [
        {"trials": 5, "items": name, "both_bad": True, "attention_checks": 1} for name in ("one", "two")
    ]
    panel = Panel(panel_study(tmp_path, AWKWARD, blocks=blocks), trouble=0.05)
    for number in range(8):
        panel.add(f"{number:03}")
    path, own = export_study(tmp_path).written.path, rank_study(tmp_path)
    assert (own.items, own.clustered_by) == (10, ("participant", "item"))
    for name in ("votes.csv", "votes.parquet", "data.xlsx", "evalica.csv"):
        read = read_votes(path / name).rank()
        assert (read.votes, read.participants, read.items, read.warnings) == (own.votes, 8, 10, ())
        for theirs, ours in zip(read.models, own.models, strict=True):
            assert dataclasses.asdict(theirs) == pytest.approx(dataclasses.asdict(ours))
    with (path / "evalica.csv").open(encoding="utf-8") as file:
        strengths = np.log(evalica.bradley_terry(*evalica_reads(file), tolerance=1e-10, limit=1000).scores)
    scores = {name.strip(): score for name, score in (strengths - strengths.mean()).items()}
    assert scores == pytest.approx({model.name: model.score for model in own.models}, abs=1e-6)


def test_text_stays_text_in_every_format(tmp_path):
    texts = [*TRAPS, HOSTILE]
    table = ExportTable("words", "", (Column("text", "text", ""),), [(text,) for text in texts])
    (tmp_path / "t.parquet").write_bytes(formats.as_parquet(table))
    with duckdb.connect() as db:
        assert db.read_parquet(str(tmp_path / "t.parquet")).fetchall() == table.rows

    data = formats.as_workbook([table], [], simulated=False)
    with zipfile.ZipFile(io.BytesIO(data)) as book:
        sheet = book.read("xl/worksheets/sheet1.xml").decode()
    assert (sheet.count('t="s"'), "<f>" in sheet, "hyperlink" in sheet) == (len(texts) + 1, False, False)
    cells = CalamineWorkbook.from_filelike(io.BytesIO(data)).get_sheet_by_name("words").to_python()
    assert [cell for (cell,) in cells[1:-1]] == list(TRAPS)

    (tmp_path / "t.csv").write_bytes(formats.as_csv(table))
    cells = [row["text"] for row in rows(tmp_path / "t.csv")]
    assert [cell.removeprefix("\t") for cell in cells] == [text.replace("\0", "\ufffd") for text in texts]
    guarded = {cell[1:] for cell in cells if cell[0] == "\t"}
    assert guarded == {"=1+1", "007", "-1+2", "@SUM(A1)", "1/2", "1e5", "TRUE", "Mar 1"}


def test_a_text_too_long_for_a_cell_is_cut_there_alone_and_with_a_warning(tmp_path):
    Panel(panel_study(tmp_path)).add("P1", trials=2, words="long " * 8000)
    made = export_study(tmp_path, wanted=["xlsx", "parquet"])
    assert any("cut in data.xlsx" in warning.text for warning in made.warnings)
    assert ("long " * 8000).encode() in decoded(made.written.path / "responses.parquet")


def test_an_unknown_format_or_a_single_file_is_refused(tmp_path):
    with pytest.raises(StudyError, match="no format 'sav'"):
        export_study(tmp_path, wanted=["sav"])
    with pytest.raises(StudyError, match="--format csv"):
        export_study(tmp_path, tmp_path / "votes.csv")


@pytest.mark.parametrize("last", ["Reading the study", "Making the workbook", "Saving the export"])
def test_a_cancelled_export_leaves_no_file_and_is_no_unblinding(tmp_path, last):
    panel = Panel(panel_study(tmp_path / "study"))
    panel.add("P001")

    def progress(step, done, total):
        if step == last and bool(done) == bool(total):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        export_study(panel.study.folder, progress=progress)
    assert not list(panel.study.folder.glob("exports/*"))
    assert study_log.entries(panel.study.folder, events.Unblinded) == []
