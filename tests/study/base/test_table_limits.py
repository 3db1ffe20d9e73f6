"""Tables whose shape would take gigabytes. Each is read at its true size, or refused."""

import json
import zipfile

import pytest
import xlsxwriter
from python_calamine import CalamineWorkbook

from talkbooth.study.analysis.importers.scores.score_tables import read_scores
from talkbooth.study.analysis.importers.votes import read_votes
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import compacting, read_table

ROWS = [("model_a", "model_b", "winner"), ("x", "y", "a"), ("x", "y", "a"), ("x", "y", "b")]
HEADER = "model_a,model_b,winner"


def xlsx(path, sheet, row, column):
    with xlsxwriter.Workbook(path) as book:
        sheets = [book.add_worksheet("Votes"), book.add_worksheet("Q & A")]
        for number, cells in enumerate(ROWS):
            sheets[0].write_row(number + 2, 1, cells)
        sheets[1].write("A1", "Notes")
        sheets[sheet].write(row - 1, column - 1, "stray")


def ods(path, sheet, row, column):
    """As OpenDocument lays a spreadsheet out, with runs of empty rows and cells."""

    def line(cells, skipped):
        texts = (
            f'<table:table-cell office:value-type="string"><text:p>{x}</text:p></table:table-cell>'
            for x in cells
        )
        gap = f'<table:table-cell table:number-columns-repeated="{skipped}"/>'
        return f"<table:table-row>{gap}{''.join(texts)}</table:table-row>"

    def empty(rows):
        cells = '<table:table-cell table:number-columns-repeated="1024"/>'
        return f'<table:table-row table:number-rows-repeated="{rows}">{cells}</table:table-row>'

    sheets = [empty(2) + "".join(line(cells, 1) for cells in ROWS), line(["Notes"], 1)]
    sheets[sheet] += empty(row - (7, 2)[sheet]) + line(["stray"], column - 1)
    names = ("Votes", "Q &amp; A")
    body = "".join(
        f'<table:table table:name="{x}">{y}</table:table>' for x, y in zip(names, sheets, strict=True)
    )
    spaces = " ".join(
        f'xmlns:{x}="urn:oasis:names:tc:opendocument:xmlns:{x}:1.0"'
        for x in ("office", "table", "text", "manifest")
    )
    with zipfile.ZipFile(path, "w") as book:
        book.writestr("mimetype", "application/vnd.oasis.opendocument.spreadsheet")
        book.writestr("META-INF/manifest.xml", f"<manifest:manifest {spaces}/>")
        book.writestr(
            "content.xml",
            f"<office:document-content {spaces}><office:body><office:spreadsheet>{body}"
            "</office:spreadsheet></office:body></office:document-content>",
        )


@pytest.mark.parametrize("write", [xlsx, ods])
@pytest.mark.parametrize(("sheet", "column"), [(1, 52), (0, 52), (1, 16_384), (0, 16_384)])
def test_a_stray_cell_in_the_last_row_costs_nothing_and_moves_no_row(tmp_path, write, sheet, column):
    path = tmp_path / f"votes.{write.__name__}"
    write(path, sheet, 1_048_576, column)
    # First, since the parser would abort the whole process on the file as it is.
    (tmp_path / "small").write_bytes(compacting.compact(path, path.read_bytes())[0])
    with (tmp_path / "small").open("rb") as small, CalamineWorkbook.from_filelike(small) as book:
        assert max(book.get_sheet_by_name(name).total_height for name in book.sheet_names) < 10
    assert list(read_table(path, expect=ROWS[0]).numbers) == [4, 5, 6, *([] if sheet else [1_048_576])]
    votes = read_votes(path)
    assert votes.winner == ["model_a", "model_a", "model_b"]
    assert any("sheet 'Votes', row 1048576" in warning for warning in votes.warnings) == (sheet == 0)


def test_closing_the_gaps_keeps_merged_cells_and_is_not_upset_by_where_the_xml_is_cut(tmp_path, monkeypatch):
    monkeypatch.setattr(compacting, "_PIECE", 37)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("D5", ["item", "text"])
        sheet.write_column("E900000", range(4))
        sheet.merge_range("D900001:D900002", "one")
    table = read_table(tmp_path / "a.xlsx", expect=["item"])
    assert (table.cells, table.numbers[0]) == ([["", "one", "one", ""], list("0123")], 900_000)


def test_a_sheet_that_is_large_even_without_its_gaps_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(compacting, "MAX_SHEET_CELLS", 9999)
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet("Chart")
        for number in range(100):
            sheet.write(number, number, 1)
    with pytest.raises(StudyError, match="sheet 'Chart': 100 rows by 100 columns"):
        read_table(tmp_path / "a.xlsx")


def columns(count):
    return "".join(f",c{number}" for number in range(count))


@pytest.mark.parametrize(
    ("make", "words"),
    [
        (lambda: f"{HEADER}{columns(200_000)}\nx,y,a{',1' * 200_000}\n", "more than 100,000 columns"),
        (lambda: f"{HEADER}{columns(30_000)}\n" + "x,y,a\n" * 100_000, "limit for empty cells"),
        (lambda: f"{HEADER},note\nx,y,a,{'z' * 21_000_000}\n", "line of more than 20,000,000"),
        (lambda: f"{HEADER}\nx,{'z' * 501},a\n", "more than 500 characters"),
        (lambda: "\n".join(f'{{"winner": "a", "k{n}": 1}}' for n in range(20_000)), "limit for empty cells"),
        (lambda: json.dumps([dict.fromkeys(map(str, range(100_001)))]), "more than 100,000 columns"),
        (lambda: json.dumps({"winner": {}, **{n: {n: 1} for n in range(5000)}}), "limit for empty cells"),
        (lambda: '{"a":' * 200_000 + "1" + "}" * 200_000, "too deep"),
        (lambda: columns(501) + "".join(f"\nc{n}{',1' * 501}" for n in range(501)), "limit is 500"),
        (lambda: f",x,y\nx,,{'9' * 400}\ny,1,\n", "line 2: 'y' is '999.*below a billion"),
    ],
)
def test_votes_past_a_limit_are_refused(tmp_path, make, words):
    (tmp_path / "votes.txt").write_text(make(), encoding="utf-8")
    with pytest.raises(StudyError, match=words):
        read_votes(tmp_path / "votes.txt")


def test_scores_may_have_tens_of_thousands_of_items_but_not_of_systems(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text(f"model{columns(20_000)}\nx{',1' * 20_000}\n", encoding="utf-8")
    assert read_scores([path]).values.shape == (1, 20_000)
    path.write_text("model,q1" + "".join(f"\nm{n},1" for n in range(2001)), encoding="utf-8")
    with pytest.raises(StudyError, match="limit of 2,000 systems"):
        read_scores([path])
