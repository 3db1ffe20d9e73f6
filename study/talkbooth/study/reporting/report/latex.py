"""Tables and prose as LaTeX. Tables need booktabs, and long ones longtable."""

import itertools
import re
from collections.abc import Iterable

from talkbooth.study.reporting.document import SIMULATED, Paragraph, ResultTable, sentences

_LONGEST_FLOAT = 35
# In characters: a line of a page with one-inch margins, and the gap between two columns.
_LINE, _GAP = 108, 3
_LONG_NAME = 24
_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "`": r"\textasciigrave{}",
        # At the start of a row, either would be read as part of the line break before it.
        "[": "{[}",
        "*": "{*}",
        "−": "$-$",
        "–": "--",
        "’": "'",
        "“": "``",
        "”": "''",
        "†": r"\dag{}",
    }
)


def escape(text: str) -> str:
    plain = re.sub(r"[\s\x00-\x1f\x7f-\x9f]+", " ", text)
    # TeX would join a name's two hyphens into a dash.
    return "-{}".join(part.translate(_ESCAPES) for part in re.split("-(?=-)", plain))


def table(source: ResultTable, *, simulated: bool) -> str:
    caption = escape(sentences(SIMULATED if simulated else "", f"{source.title}.", source.note))
    head = ["\\toprule", _row(source.headings), "\\midrule"]
    columns = _columns(source)
    captioned = f"\\caption{{{caption}}}\\label{{tab:{source.name}}}"
    rows = [_across(x, source) if isinstance(x, Paragraph) else _row(x) for x in source.rows]
    rows.append("\\bottomrule")
    if len(source.rows) > _LONGEST_FLOAT:
        start = [
            f"{{\\footnotesize\\begin{{longtable}}{{{columns}}}",
            f"{captioned}\\\\",
            *head,
            "\\endfirsthead",
        ]
        return _file([*start, *head, "\\endhead", *rows, "\\end{longtable}}"], ["booktabs", "longtable"])
    start = [
        "\\begin{table}[htbp]",
        "\\centering\\footnotesize",
        f"{captioned}\\smallskip",
        f"\\begin{{tabular}}{{{columns}}}",
    ]
    return _file([*start, *head, *rows, "\\end{tabular}", "\\end{table}"], ["booktabs"])


def prose(paragraphs: Iterable[str]) -> str:
    return _file(["\n\n".join(map(escape, paragraphs))], [])


def _columns(source: ResultTable) -> str:
    """Prose and long names wrap, in the room that the other columns leave."""
    widths = [max(map(len, cells)) for cells in zip(source.headings, *source.cells, strict=True)]
    wraps = [align != "r" and width > _LONG_NAME for align, width in zip(source.align, widths, strict=True)]
    wanted = sum(itertools.compress(widths, wraps))
    room = max(_LINE - _GAP * len(widths) - sum(widths) + wanted, 15 * sum(wraps))
    return "".join(
        f"p{{{room / sum(wraps) / _LINE:.2f}\\linewidth}}" if wrap and wanted > room else align
        for align, wrap in zip(source.align, wraps, strict=True)
    )


def _row(cells: Iterable[str]) -> str:
    return " & ".join(map(escape, cells)) + " \\\\"


def _across(row: Paragraph, source: ResultTable) -> str:
    text = f"\\textbf{{{escape(row.text)}}}" if row.style == "heading" else escape(row.text)
    start = "\\addlinespace" if row.style == "heading" else ""
    return f"{start}\\multicolumn{{{len(source.align)}}}{{p{{0.85\\linewidth}}}}{{{text}}} \\\\"


def _file(lines: list[str], packages: list[str]) -> str:
    needs = [f"% Needs \\usepackage{{{','.join(packages)}}}."] if packages else []
    if any(character > "\u017f" for line in lines for character in line):
        needs.append(
            "% Some names are not in Latin letters: use XeLaTeX or LuaLaTeX, and a font that has them."
        )
    return "\n".join([*needs, *lines, ""])
