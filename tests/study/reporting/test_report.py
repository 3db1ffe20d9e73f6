import base64
import getpass
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest
from matplotlib.figure import Figure as Canvas

from talkbooth.ranking import rank
from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.lifecycle import participants, protocol
from talkbooth.study.record import events, study_log
from talkbooth.study.reporting.document import Figure, ResultTable
from talkbooth.study.reporting.report import charts, drawing, latex, report_study
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections import sections_of
from tests.study.reporting.panel import AWKWARD, Panel, panel_study


class Page(HTMLParser):
    """Its tags, its text, and the rows of its tables, each by section."""

    def __init__(self, path):
        super().__init__()
        self.tags, self.texts, self.rows, self._section, self._cell = [], {}, {}, None, False
        self.source = path.read_text(encoding="utf-8")
        self.feed(self.source)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self._section = dict(attributes)["id"] if tag == "section" else self._section
        self._cell = tag == "td"
        if tag == "tr":
            self.rows.setdefault(self._section, []).append([])

    def handle_data(self, data):
        self.texts[self._section] = self.texts.get(self._section, "") + data
        if self._cell and data.strip():
            self.rows[self._section][-1].append(data)


def written(folder):
    """Each section's blocks as text, without the time that drawing takes."""
    with open_reader(folder) as study:
        sections = sections_of(ReportData.of(study))
    return {section.name: str(section.blocks) for section in sections}


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    study = panel_study(tmp_path_factory.mktemp("hidden"), AWKWARD, title="<i>=1+1</i> $x$")
    panel = Panel(study, trouble=0.1)
    panel.add("person-a", words="okapi <script>alert(1)</script>", share=False)
    rank_study(study.folder)
    panel.add("person-b", words="numbat", quote=False)
    panel.add("person-c", words="quokka")
    for number, outcome in enumerate(["declined", "screened_out", "dropped_out", *["completed"] * 3]):
        panel.add(f"person-{number}", outcome=outcome, trials=4 if outcome == "dropped_out" else None)
    participants.exclude(study.folder, "person-c", None, "Secret reason", "Secret author", undo=False)
    Panel(study, kind="pilot").add("person-p", words="tapir")
    Panel(study, kind="rehearsal").add("person-r", words="dugong", trials=4, outcome=None)
    report = report_study(study.folder)
    return study.folder, report, Page(report.page), study_log.entries(study.folder, events.Unblinded)


def test_the_page_has_the_sections_for_votes_and_asks_for_nothing_outside_itself(made):
    _, report, page, _ = made
    usual = "ranking pairs biases robustness replies participants durations blind reasons closing methods references"
    assert list(page.texts)[1:] == usual.split()
    assert not {tag for tag, _ in page.tags} & {"script", "img", "image", "iframe", "object", "i"}
    links = [value for _, each in page.tags for key, value in each.items() if key.endswith(("href", "src"))]
    assert all(link.startswith(("#", "data:")) for link in links)
    assert not re.findall(r"https?://|@import|url\((?!#)", page.source)
    ids = [each["id"] for _, each in page.tags if "id" in each]
    assert len(set(ids)) == len(ids)
    assert {link[1:] for link in links if link[0] == "#"} | set(
        re.findall(r"url\(#(.*?)\)", page.source)
    ) <= set(ids)
    held = {each["download"]: each["href"] for _, each in page.tags if "download" in each}
    beside = [path for path in report.written.path.rglob("*.*") if path != report.page]
    assert {path.name: path.read_bytes() for path in beside} == {
        name: base64.b64decode(link.partition(",")[2]) for name, link in held.items()
    }
    assert {"ranking.svg", "ranking.pdf", "ranking.tex", "win-matrix.pdf", "methods.tex"} < set(held)


def test_the_ranking_is_the_one_that_rank_gives_and_is_logged_once(made):
    folder, _, page, looks = made
    ranking = rank_study(folder)
    shown = [[cell.replace("−", "-") for cell in row] for row in page.rows["ranking"] if row]
    assert [row[:3] + row[4:7] for row in shown[: len(ranking.models)]] == [
        [m.name, f"{m.score:z.2f}", f"{m.low:.2f} to {m.high:.2f}", str(m.wins), str(m.ties), str(m.losses)]
        for m in ranking.models
    ]
    assert ranking.verdict in page.texts[None]
    assert [entry.votes for entry in looks][1:] == [ranking.votes]


def test_the_flow_and_the_blind_are_counted_from_the_record(made):
    rows = {row[0]: row[1] for section in ("participants", "blind") for row in made[2].rows[section] if row}
    expected = {
        "Began a session": "9",
        "Declined to take part": "1",
        "Screened out": "1",
        "Began the trials": "7",
        "Excluded by the investigator": "1",
        "In the analysis": "6",
        "Dropped out": "1",
        "Cast": str(6 * 8 + 4),
        "Looks at the standings before the last vote": "1",
    }
    assert {key: rows[key] for key in expected} == expected
    assert " of 6 " in rows["Participants who thought they recognised a system"]


def test_only_those_who_agreed_are_quoted_and_nobody_and_no_machine_is_named(made):
    folder, _, page, _ = made
    assert "okapi <script>alert(1)</script>" in page.texts["reasons"]
    text = "".join(page.texts.values())
    login = rf"(?<!:)\b{re.escape(getpass.getuser())}\b"
    private = f"numbat|quokka|tapir|dugong|person-|secret|20260101|{folder.name}|{login}"
    assert not re.findall(private, text, re.IGNORECASE)


def test_names_stay_text_in_the_page_and_its_figures(made):
    _, report, page, _ = made
    assert "<i>=1+1</i> $x$" in page.texts[None]
    for name in ("ranking", "latency"):
        drawn = ElementTree.parse(report.written.path / "figures" / f"{name}.svg").findall(".//{*}text")
        assert set(AWKWARD) < {each.text for each in drawn}


def test_a_tiny_rehearsal_is_headed_as_simulated_in_every_file_and_is_not_logged(made):
    folder = made[0]
    before = study_log.entries(folder, events.Unblinded)
    report = report_study(folder, rehearsal=True)
    page = Page(report.page)
    assert (report.votes <= 3, report.participants, study_log.entries(folder, events.Unblinded)) == (
        True,
        1,
        before,
    )
    assert ("dugong" in page.source, "okapi" in page.source) == (True, False)
    assert all("simulated" in text.lower() for text in page.texts.values())
    assert "too few participants to cluster" in page.texts["methods"]
    for path in report.written.path.rglob("*.*"):
        assert path.suffix in (".pdf", ".bib") or b"SIMULATED" in path.read_bytes(), path
    assert "SIMULATED" not in made[2].source


def test_a_study_without_real_votes_gets_a_page_that_says_so(tmp_path):
    Panel(panel_study(tmp_path / "study"), kind="rehearsal").add("R1", words="dugong")
    report = report_study(tmp_path / "study", tmp_path / "page.html")
    page = Page(tmp_path / "page.html")
    assert ("nothing to rank" in page.source, "dugong" in page.source) == (True, False)
    assert "--rehearsal" in report.warnings[0].remedy
    assert study_log.entries(tmp_path / "study", events.Unblinded) == []


def test_the_methods_follow_what_was_run_and_not_what_the_file_says_now(tmp_path):
    Panel(panel_study(tmp_path, consent=None)).add("P1", words="okapi")
    changed = {"consent": None, "mode": "text", "blinding": {"reveal": True}}
    panel = Panel(panel_study(tmp_path, session={"design": "one_pair"}, **changed))
    protocol.amend(panel.study, panel.setup, "Secret reason")
    panel.add("P2")
    panel_study(tmp_path, responses={"max_words": 77})
    sections = written(tmp_path)
    for words in (
        "one pair of systems",
        "participant read two",
        "250 words",
        "Consent was taken outside the software",
        "Amendment 1",
    ):
        assert words in sections["methods"]
    assert not re.findall("77 words|matching loudness|information sheet|Secret|okapi", str(sections))
    assert "which ends the blind (for 1 of 2 participants)" in sections["blind"]
    assert "for want of their consent" in sections["reasons"]


def test_a_part_of_fewer_than_five_people_is_not_shown(tmp_path):
    ages = [{"id": "age", "prompt": "Age?", "choices": ["Young", "Old"]}]
    panel = Panel(panel_study(tmp_path, ["Alder", "Birch"], screening=ages))
    for number in range(7):
        panel.answers = {"age": "Old" if number < 2 else "Young"}
        panel.add(f"P{number}")
    robustness = written(tmp_path)["robustness"]
    assert ("Young" in robustness, "Old" in robustness, "participants: 1." in robustness) == (
        True,
        False,
        True,
    )


def test_a_name_that_no_font_can_draw_stays_in_the_svg_and_has_a_stand_in_in_the_pdf(monkeypatch):
    monkeypatch.setattr(drawing, "plain_fonts", list)
    ranking = rank(["很好"] * 2, ["Plain"] * 2, ["model_a", "model_b"])
    figure = Figure("x", "X", "", 2, lambda canvas, label: charts.scores(canvas, label, ranking))
    painter = drawing.Painter(["很好", "Plain"], simulated=False)
    assert painter.stand_ins == {"很好": "System 1"}
    svg, pdf = painter.paint(figure)
    assert "很好" in svg.decode()
    assert b"LastResort" not in pdf
    tagged = Figure(
        "y", "Y", "", 2, lambda canvas, label: charts.bars(canvas, label, {"天气": [0.5]}, "Share")
    )
    svg, pdf = painter.paint(tagged)
    assert (painter.stand_ins["天气"], "天气" in svg.decode(), b"LastResort" in pdf) == (
        "Label 2",
        True,
        False,
    )


def test_the_win_matrix_gives_the_rows_share():
    ranking = rank(["x"] * 4 + ["y"], ["y"] * 4 + ["z"], ["model_b"] * 3 + ["tie", "model_a"])
    canvas = Canvas()
    charts.win_matrix(canvas, str, ranking)
    (axes,) = canvas.axes
    names = [label.get_text() for label in axes.get_yticklabels()]
    cells = {
        (names[round(text.get_position()[1])], names[text.get_position()[0]]): text.get_text()
        for text in axes.texts
        if "n =" not in text.get_text()
    }
    assert [cells[tuple(pair)] for pair in ("yx", "xy", "yz", "xz")] == ["88%", "12%", "100%", "–"]


def test_latex_is_given_no_command_by_a_name():
    table = ResultTable(
        "t", "T", "", "lr", ("A", "B"), [(r"[x] \input{a} $1 & 5% _#~^", "−1"), ("*<b>--\n\n很好", "2")]
    )
    lines = latex.table(table, simulated=False).splitlines()
    assert (
        r"{[}x] \textbackslash{}input\{a\} \$1 \& 5\% \_\#\textasciitilde{}\textasciicircum{} & $-$1 \\"
        in lines
    )
    assert r"{*}\textless{}b\textgreater{}-{}- 很好 & 2 \\" in lines
    assert "LuaLaTeX" in lines[1]
