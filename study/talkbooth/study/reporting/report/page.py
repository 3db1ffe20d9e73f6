"""A report's files: the page, and each figure and table on its own."""

import base64
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from importlib.resources import files

import jinja2
from markupsafe import Markup

from talkbooth.study.reporting.document import SIMULATED, Figure, Paragraph, ResultTable, Section
from talkbooth.study.reporting.report import latex
from talkbooth.study.reporting.report.drawing import Painted
from talkbooth.study.reporting.report.sections.settings import SETTINGS_TABLES

PAGE = "report.html"
_MEDIA = {
    "svg": "image/svg+xml",
    "pdf": "application/pdf",
    "tex": "application/x-tex",
    "bib": "application/x-bibtex",
}


@dataclass(frozen=True)
class Cover:
    """Each of `figures` is a value and what it counts."""

    title: str
    byline: str
    verdict: str
    cautions: Sequence[str]
    figures: Sequence[tuple[str, str]]
    colophon: str
    simulated: bool


def render(
    cover: Cover, sections: Sequence[Section], figures: Mapping[str, Painted], bibtex: str
) -> dict[str, bytes]:
    """By path. The page comes first, and has all the others within it."""
    parts = {"references.bib": bibtex.encode()} if bibtex else {}
    for section in sections:
        for block in section.blocks:
            if isinstance(block, Figure):
                parts[f"figures/{block.name}.svg"], parts[f"figures/{block.name}.pdf"] = figures[block.name]
            elif isinstance(block, ResultTable):
                parts[f"tables/{block.name}.tex"] = latex.table(block, simulated=cover.simulated).encode()
        if section.name == "methods":
            body = [block.text for block in section.blocks if isinstance(block, Paragraph)]
            parts["methods.tex"] = latex.prose([SIMULATED, *body] if cover.simulated else body).encode()
            parts["methods.tex"] += b"".join(b"\n" + parts[f"tables/{name}.tex"] for name in SETTINGS_TABLES)

    def address(path: str) -> str:
        return f"data:{_MEDIA[path.rpartition('.')[2]]};base64,{base64.b64encode(parts[path]).decode()}"

    def drawing(name: str) -> Markup:
        return _inline(parts[f"figures/{name}.svg"].decode(), name)

    home = files("talkbooth.resources").joinpath("report")
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    page = environment.from_string(home.joinpath("page.html").read_text(encoding="utf-8")).render(
        cover=cover,
        sections=sections,
        banner=SIMULATED,
        css=Markup(home.joinpath("page.css").read_text(encoding="utf-8")),
        address=address,
        drawing=drawing,
    )
    return {PAGE: page.encode(), **parts}


def _inline(svg: str, name: str) -> Markup:
    """Ids are made the figure's own, as a page has one set of them. Matplotlib has escaped the text."""

    def within_tag(tag: re.Match[str]) -> str:
        plain = re.sub(r' xmlns(:xlink)?="[^"]*"', "", tag[0])
        return re.sub(r'( id="|href="#|url\(#)', rf"\1{name}-", plain)

    return Markup(re.sub("<[^>]*>", within_tag, svg[svg.index("<svg") :]))
