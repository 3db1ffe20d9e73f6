"""The works that a report's methods rest on, as a list and as BibTeX."""

import functools
import tomllib
from collections.abc import Iterator
from importlib.resources import files

from talkbooth.study.base.wording import listed
from talkbooth.study.reporting.document import Block, Paragraph
from talkbooth.study.reporting.report import latex
from talkbooth.study.reporting.report.data import ReportData

Fields = dict[str, str]


@functools.cache
def _works() -> dict[str, Fields]:
    return tomllib.loads(
        files("talkbooth.resources").joinpath("report", "references.toml").read_text(encoding="utf-8")
    )


def cited(data: ReportData) -> dict[str, tuple[Fields, str]]:
    """By key, each work with what it is cited for."""
    ranking, ratings, settings = data.analysis.ranking, data.analysis.ratings, data.settings
    if settings is None or not data.dates:
        return {}
    measures = [*ratings.scales, *([ratings.rubric.overall] if ratings.rubric else [])] if ratings else []
    clusters = [ranking.clustered_by if ranking.models else (), *(each.clustered_by for each in measures)]
    timed = bool(data.analysis.timing and data.analysis.timing.conversations)
    scored = bool(data.count("questionnaire_scores JOIN people USING (session) WHERE items > 1"))
    uses = (
        ("bradley1952", ranking.models, "the scores of the votes"),
        ("firth1993", any(each.provisional for each in ranking.models), "provisional scores"),
        ("bell2002", clusters[0], "the CR2 sandwich estimator"),
        ("satterthwaite1946", any(clusters), "degrees of freedom"),
        ("cameron2011", any(len(each) > 1 for each in clusters), "clustering by participant and by item"),
        (
            "dunn1961",
            ranking.differences[1:] or any(x.comparisons > 1 for x in measures),
            "the Bonferroni correction",
        ),
        ("wilson1927", measures or timed, "intervals for means and shares"),
        ("woodruff1952", timed, "intervals for medians"),
        ("cronbach1951", scored, "the reliability of subscales"),
        ("feldt1965", scored, "the interval for Cronbach's alpha"),
        ("krippendorff2004", any(each.reliability.units for each in measures), "agreement between raters"),
        (
            "williams1949",
            len(settings.pair_blocks) < len(settings.trial_blocks),
            "the order of the rated systems",
        ),
        ("woods2017", settings.session.headphone_check, "the headphone check"),
        ("radford2023", any(not x.items for x in settings.trial_blocks.values()), "Whisper"),
    )
    found = {key: (_works()[key], why) for key, used, why in uses if used}
    for place, form in enumerate(settings.questionnaires, start=1):
        if form.source:
            found[f"questionnaire{place}"] = (
                {"type": "misc", "note": form.source},
                f"the questionnaire {form.id}",
            )
    for place, each in enumerate((each for each in data.benchmarks if each.source), start=1):
        found[f"benchmark{place}"] = (
            {"type": "misc", "note": f"{each.source}."},
            f"the items of {each.name}",
        )
    return found


def references(data: ReportData) -> Iterator[Block]:
    lines = (f"{fields.get('note') or _in_words(fields)} For {why}." for fields, why in cited(data).values())
    yield from (Paragraph(line, "detail") for line in sorted(lines))


def _in_words(fields: Fields) -> str:
    where = [fields.get(key) for key in ("journal", "booktitle", "publisher", "volume", "pages")]
    authors = listed(fields["author"].split(" and "))
    return f"{authors} ({fields['year']}). {fields['title']}. {', '.join(filter(None, where)).replace('--', '–')}."


def bibtex(works: dict[str, tuple[Fields, str]]) -> str:
    def field(name: str, value: str) -> str:
        text = value if name == "pages" else latex.escape(value)
        return f"  {name} = {{{f'{{{text}}}' if name == 'title' else text}}},\n"

    return "\n".join(
        f"@{fields['type']}{{{key},\n{''.join(field(*each) for each in fields.items() if each[0] != 'type')}}}\n"
        for key, (fields, _) in works.items()
    )
