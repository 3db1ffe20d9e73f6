from talkbooth.study.reporting.document import DrawnInterval, Paragraph, table
from talkbooth.study.reporting.report import latex

PART = Paragraph("50% & more", "heading")
DRAWN = DrawnInterval(1, None, None, (0, 2), ())
ROWS = [
    PART,
    Paragraph(""),
    {"System": "x", "Drawn": DRAWN, "Wins": 1200, "Failed": None},
    {"System": "y", "Failed": None},
]


def test_a_table_drops_a_column_with_nothing_known_and_keeps_a_drawn_interval_with_its_row():
    made = table("t", "T", ROWS, "One.", "", "Two.")
    assert (made.headings, made.align, made.note) == (["System", "Wins"], "lr", "One. Two.")
    assert (made.rows, made.drawn) == ([PART, ("x", "1,200"), ("y", "–")], {1: DRAWN})


def test_a_paragraph_among_the_rows_spans_the_columns_in_latex_and_stays_text():
    assert r"\multicolumn{2}{p{0.85\linewidth}}{\textbf{50\% \& more}} \\" in latex.table(
        table("t", "T", ROWS), simulated=False
    )
