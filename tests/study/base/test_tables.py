import csv
import io
import json

import duckdb
import pytest
import xlsxwriter

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.tables import delimited, limits, read_table, reader

EXPECT = ("item", "text", "file_name")
ROWS = [{"item": "007", "text": "=1+1"}, {"item": "NA", "text": 'Café, "oui";\n\nnon'}]
CSV = 'item,text\n007,=1+1\nNA,"Café, ""oui"";\n\nnon"\n'


@pytest.fixture
def read(tmp_path):
    def read(content, name="items.csv", expect=EXPECT):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(tmp_path / name, expect=expect)

    return read


def mappings(table):
    return [dict(row) for row in table]


def with_separator(separator):
    return CSV.replace(",", separator, 3)


def workbook(path, **sheets):
    with xlsxwriter.Workbook(path, {"strings_to_formulas": False}) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, cells in enumerate(rows):
                sheet.write_row(number, 1, cells)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CSV,
        *map(with_separator, ["\t", ";", "|", ", "]),
        *(CSV.encode(name) for name in ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]),
        CSV.replace("\n", "\r\n"),
        CSV.replace("\n", "\r"),
        CSV.replace("item,text", " ITEM , Text\u00a0,,"),
        "My items, second try\nExported today\n\n" + CSV,
        "sep=;\n" + with_separator(";"),
        CSV.replace("\n007", "\n\n , \n007") + ",\n\n",
        CSV.replace("\nNA", "\n\ufeffitem,text\nNA"),
    ],
)
def test_delimited_text_reads_the_same_however_it_was_saved(read, content):
    assert mappings(read(content)) == ROWS


@pytest.mark.parametrize(
    "document",
    [
        ROWS,
        {"version": 2, "items": ROWS},
        {"_default": {"a": ROWS[0], "b": ROWS[1]}},
        {"a": ROWS[0], "b": ROWS[1]},
        {key: [row[key] for row in ROWS] for key in ROWS[0]},
        {key: dict(enumerate(row[key] for row in ROWS)) for key in ROWS[0]},
        {"columns": ["Item", "Text"], "index": [0, 1], "data": [[*row.values()] for row in ROWS]},
    ],
)
def test_the_usual_shapes_of_json_read_the_same(read, document):
    assert mappings(read(json.dumps(document, indent=1), "items.json")) == ROWS


def test_json_lines_know_their_line_and_may_differ_in_fields(read):
    table = read('{"item": 1, "text": "a\u2028b"}\r\n\r\n{"Item": 2.5, "fileName": null}\r\n', "items.txt")
    assert [(row.number, dict(row)) for row in table] == [
        (1, {"item": "1", "text": "a\u2028b", "file_name": ""}),
        (3, {"item": "2.5", "text": "", "file_name": ""}),
    ]


def test_json_lines_may_have_one_line(read):
    assert mappings(read('{"text": "Hi \\ud83d", "tags": ["a"]}', "items.jsonl")) == [
        {"text": "Hi \ufffd", "tags": '["a"]'}
    ]


def test_rows_know_the_line_they_start_on(read):
    table = read("Title\n\n" + CSV + "\nlast,one\n")
    assert [row.number for row in table] == [4, 5, 9]
    assert list(table)[-1].where.endswith("items.csv, line 9")


def test_a_single_column_keeps_its_commas_and_quotes(read):
    table = read('Questions\nText\nRed, green; or blue?\n"Why" is a word\n"two\nlines"\ntext\n')
    assert table.column("text") == ["Red, green; or blue?", '"Why" is a word', "two\nlines", "text"]


def test_unquoted_tabs_keep_their_quotes(read):
    assert read('item\ttext\n1\t"Hi" she said\n2\tfine\n').column("text") == ['"Hi" she said', "fine"]


@pytest.mark.parametrize("separator", "\t|")
@pytest.mark.parametrize(
    "texts",
    [
        ['"Wait, she said. Who spoke?', "What is two and two?", 'Who said: come back later"', "Snow?"],
        ['"Wait', 'later"'],
        ['"One', 'two"', '"three', '"four', 'five"'],
    ],
)
def test_two_stray_quotes_do_not_join_the_rows_between_them(read, separator, texts):
    rows = [("item", "text", "answer"), *((f"q{n}", text, f"a{n}") for n, text in enumerate(texts))]
    table = read("\n".join(separator.join(row) for row in rows))
    assert [tuple(row.values()) for row in table] == rows[1:]


def test_two_stray_quotes_do_not_join_the_cells_between_them(read):
    assert mappings(read('item\ttext\tsize\n1\t"Big one\t12"\n')) == [
        {"item": "1", "text": '"Big one', "size": '12"'}
    ]


@pytest.mark.parametrize("separator", ",;\t|")
@pytest.mark.parametrize(
    "text",
    [
        "Two\nlines",
        "Well, yes\nNo, not that",
        "def f():\n\treturn 1",
        'Say "a"\t1\nb\t2',
        "A table:\n| a | b |\n| 1 | 2 |",
        "a\tb",
    ],
)
def test_a_properly_quoted_cell_may_span_lines(read, separator, text):
    for header, row in ((["item", "text"], ["1", text]), (["item", "text", "n"], ["1", text, "2"])):
        written = io.StringIO()
        csv.writer(written, delimiter=separator).writerows([header, row])
        assert read(written.getvalue()).column("text") == [text]


@pytest.mark.parametrize(
    "text", ["≥", "β", "Ω™", "\u00a0x\u200b", "⭐⭐", "👨‍👩‍👧", "µ", "\x1b[0m", "+AGE- ~{a~}"]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_unicode_is_never_taken_for_a_legacy_encoding(read, text, encoding):
    table = read(("item,text\n" + f"1,a{text}b\n" * 6).encode(encoding))
    assert (table.column("text"), table.notes) == ([f"a{text}b"] * 6, ())


@pytest.mark.parametrize("name", ["Zoë", "Modèle", "naïve", "O’Neil", "Åsa", "£5", "Muñoz", "20°C", "João"])
def test_one_accent_among_plain_letters_is_read_as_western(read, name):
    assert read(f"item,text\n1,Ash\n2,{name}\n".encode("cp1252")).column("text") == ["Ash", name]
    assert set(read(("item,text\n" + f"2,{name}\n" * 2000).encode("cp1252")).column("text")) == {name}


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_far_into_a_file_is_read(read, encoding):
    assert (
        read(("item,text\n" + "1,plain\n" * 40_000 + "2,café\n").encode(encoding)).column("text")[-1]
        == "café"
    )


def test_a_cell_that_is_merged_downwards_counts_for_each_of_its_rows(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row("B2", ["item", "text"])
        sheet.write_column("C3", "abc")
        sheet.merge_range("B3:B4", "one")
    assert read_table(tmp_path / "a.xlsx", expect=EXPECT).column("item") == ["one", "one", ""]


def test_with_nothing_expected_a_title_is_still_passed_over(read):
    assert mappings(read("Results\nx;y\n1,5;2\n3;4\n", expect=())) == [
        {"x": "1,5", "y": "2"},
        {"x": "3", "y": "4"},
    ]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Какая сегодня погода в Москве и что мне лучше надеть?", "cp1251"),
        ("今日の東京の天気はどうですか。傘を持っていくべきでしょうか。", "cp932"),
        ("It’s “naïve” – isn’t it?", "cp1252"),
        ("Jaká je dnes předpověď počasí v Brně?", "cp1250"),
        ("Łukasz Wałęsa", "cp1250"),
        ("Koks šiandien oras Vilniuje? Ačiū", "cp1257"),
        ("Quel temps fait-il à Genève cet été ?", "mac_roman"),
        ("女 今天北京的天气怎么样，我应该带伞吗", "gb18030"),
    ],
)
def test_a_legacy_encoding_is_guessed_and_the_guess_is_stated(read, text, encoding):
    table = read(f"item,text\n1,{text}\n".encode(encoding))
    assert table.column("text") == [text]
    assert "not UTF-8" in table.notes[0]


@pytest.mark.parametrize(
    ("name", "encoding"), [("Modèle", "cp1252"), ("Модель", "cp1251"), ("音声モデル", "cp932")]
)
@pytest.mark.parametrize("rows", [1, 3, 300])
def test_a_file_that_mixes_encodings_is_refused_since_one_name_would_be_two(read, name, encoding, rows):
    with pytest.raises(StudyError, match=f"line {rows + 2} is not UTF-8|damaged"):
        read(("item,text\n" + f"1,{name}\n" * rows).encode() + f"2,{name}\n".encode(encoding) * 3)


def test_a_very_long_cell_is_whole(read):
    assert len(read("item,text\n1," + "x" * 200_000).column("text")[0]) == 200_000


def test_a_workbook_is_read_from_the_sheet_with_the_columns(tmp_path):
    rows = [["Title"], [], ["Item", "Text"], *([*row.values()] for row in ROWS), [], [3, True]]
    table = read_table(workbook(tmp_path / "a.xlsx", Notes=[["Read me"]], Items=rows), expect=EXPECT)
    assert mappings(table) == [*ROWS, {"item": "3", "text": "true"}]
    assert table.where(2).endswith("a.xlsx, sheet 'Items', row 7")
    assert table.notes == ()


def test_a_second_sheet_with_the_same_columns_is_not_dropped_silently(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Monday=[["text"], ["a"]], Tuesday=[["text"], ["b"]])
    assert "not 'Tuesday'" in read_table(path, expect=EXPECT).notes[0]


def test_a_parquet_path_is_never_a_pattern(tmp_path):
    with duckdb.connect(
        config={"autoinstall_known_extensions": False, "autoload_known_extensions": False}
    ) as db:
        db.sql("SELECT 'other' AS item").write_parquet(str(tmp_path / "it's 1.parquet"))
        db.sql("SELECT '007' AS Item, 2 AS turn, NULL AS text").write_parquet(str(tmp_path / "new.parquet"))
    path = (tmp_path / "new.parquet").rename(tmp_path / "it's [1].parquet")
    assert mappings(read_table(path, expect=EXPECT)) == [{"item": "007", "turn": "2", "text": ""}]


@pytest.mark.parametrize(
    ("content", "name", "words"),
    [
        ("", "a.csv", "is empty"),
        ("\ufeff \n", "a.json", "is empty"),
        ("x,y\n1,2\n", "a.csv", "no column named as expected .*'x', 'y'"),
        (",,\n,,\n", "a.csv", "no column named as expected"),
        ("item,text\n1,a\n2,b, c\n", "a.csv", "line 3: there are 3 cells under 2"),
        ('item,text\n1,"a\n2,b\n', "a.csv", "line 2: a cell opens with a double quote"),
        ("text,Text\na,b\n", "a.csv", "more than one column named 'text'"),
        ('item\ttext\tn\n1\t"a\t1\n2\tb\n3\tc"\t3\n', "a.tsv", "lines 2 to 4: these could be rows"),
        ('item,text,n\n1,"Wait,1\n2,b,2\n3,later",3\n', "a.csv", "lines 2 to 4: these could be rows"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(1, 256)), "a.csv", "is not a table"),
        ('{"text": "a"}\n{"text": }\n', "a.jsonl", "line 2, column 10: this is not valid JSON"),
        ('[{"text": "a"}, 3]', "a.json", "record 2: expected an object"),
        ('{"a": [{"text": 1}], "b": [{"text": 2}]}', "a.json", "several lists"),
        (b"PK\x03\x04 cut short", "a.xlsx", "cannot be read as a workbook"),
        (b"PAR1 cut short", "a.parquet", "not a whole Parquet file"),
    ],
)
def test_a_bad_table_is_refused_with_the_file_and_the_cause(read, content, name, words):
    with pytest.raises(StudyError, match=f"{name}.*{words}"):
        read(content, name)


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    with pytest.raises(StudyError, match=r"gone\.csv does not exist"):
        read_table(tmp_path / "gone.csv")
    with pytest.raises(StudyError, match="is a folder"):
        read_table(tmp_path)


@pytest.mark.parametrize(("module", "limit"), [(reader, "MAX_BYTES"), (limits, "MAX_ROWS")])
def test_a_table_past_a_limit_is_refused(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 1)
    with pytest.raises(StudyError, match="limit"):
        read(CSV)


def test_a_long_table_loses_no_row_and_no_line_number(read, monkeypatch):
    monkeypatch.setattr(delimited, "_BLOCK", 100)
    odd = {300: " , ", 500: "item,text", 700: "short", 900: '"two\r\nlines",t,,'}
    table = read("item,text\r\n" + "".join(f"{odd.get(n, f'{n}, t')}\r\n" for n in range(2, 1200)))
    expected = [(str(n), n + (n > 900)) for n in range(2, 1200) if n not in odd]
    expected += [("short", 700), ("two\nlines", 900)]
    assert [(row["item"], row.number) for row in table] == sorted(expected, key=lambda row: row[1])
