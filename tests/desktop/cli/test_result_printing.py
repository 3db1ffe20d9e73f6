import io

import pytest
from rich.cells import cell_len
from rich.console import Console

from talkbooth.desktop.cli import result_printing
from talkbooth.study.reporting.document import Paragraph, table

NAMES = ("A system with a very long name that goes on", "很好" * 20, "n" * 70)


def printed(monkeypatch, blocks, *, terminal):
    console = Console(
        file=io.StringIO(), width=80, force_terminal=terminal, color_system=None, soft_wrap=True
    )
    monkeypatch.setattr(result_printing, "out", console)
    result_printing.print_result(blocks)
    return console.file.getvalue()


def wide(columns):
    rows = [
        {"System": name, **{f"Column {at}": f"−{row}.{at:04}" for at in range(columns)}}
        for row, name in enumerate(NAMES)
    ]
    return table("wide", "Wide", [Paragraph("A part", "heading"), *rows])


@pytest.mark.parametrize("columns", [1, 5, 20])
def test_a_table_fits_a_narrow_terminal_and_loses_no_figure_and_no_letter(monkeypatch, columns):
    text = printed(monkeypatch, [wide(columns)], terminal=True)
    assert max(map(cell_len, text.splitlines())) <= 80
    assert all(text.count(f"-{row}.{at:04}") == 1 for row in range(3) for at in range(columns))
    assert text.count("很") == 20 * text.count("A part")


def test_in_a_pipe_each_row_is_one_line_with_its_whole_name(monkeypatch):
    lines = printed(monkeypatch, [wide(20)], terminal=False).splitlines()
    assert [line.split("  ")[0] for line in lines[-3:]] == list(NAMES)
    assert lines[-1].endswith("-2.0019")


def test_what_is_empty_is_not_printed_and_warnings_go_apart(capsys):
    blocks = [
        Paragraph("Careful.", "caution"),
        Paragraph(""),
        table("none", "Nothing", []),
        Paragraph("Found."),
    ]
    result_printing.print_result(blocks)
    assert tuple(capsys.readouterr()) == ("Found.\n", "Warning: Careful.\n")
