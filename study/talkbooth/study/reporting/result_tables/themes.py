"""The topics of the questions, and the codes of the reasons."""

from collections import Counter
from collections.abc import Iterator, Sequence

from talkbooth.study.analysis.themes.coding import Reason, count_codes
from talkbooth.study.analysis.themes.topics import Topics
from talkbooth.study.base.wording import part_of, some
from talkbooth.study.design.codebook import NO_CODE
from talkbooth.study.reporting.document import Cells, Paragraph, Shown, cautions, sentences, table
from talkbooth.study.reporting.result_tables import ranking


def topics(found: Topics, *, folded: bool = False) -> Iterator[Shown]:
    """`folded` is for the table of scores."""
    yield Paragraph(
        f"These are model-labelled topics of {found.questions:,} questions, found by k-means on their embeddings "
        f"(silhouette {found.silhouette:.2f}). Words and examples come only from questions that may be quoted."
    )
    yield from cautions(found.warnings)
    rows: list[Cells | Paragraph] = []
    for x in found.topics:
        share = part_of(x.questions, found.questions)
        rows.append({"Topic": f"Topic {x.number}", "Words": ", ".join(x.words) or "–", "Questions": share})
        rows += [Paragraph(f"“{example}”", "note") for example in x.examples]
    yield table(
        "topics", "Topics", rows, "The examples are the questions nearest to each topic's centre.", words=2
    )
    note = "A trial that failed has no topic, so Failed is the share of a system's trials in the whole study."
    yield ranking.parts("topic-scores", "Scores by topic", topic_rankings(found), (), note, folded=folded)


def topic_rankings(found: Topics) -> ranking.Parts:
    return [(f"Topic {x.number}", x.ranking) for x in found.topics if x.ranking.models]


def codes(reasons: Sequence[Reason]) -> Iterator[Shown]:
    by, counts = Counter(each.labelled_by for each in reasons), count_codes(reasons)
    rows: list[Cells] = [
        {
            "Code": x.code,
            "Share": f"{x.share:.0%}",
            "Confirmed": x.confirmed,
            "Model-labelled": x.model_labelled,
        }
        for x in counts
    ]
    if counts:
        given = some(len(reasons), "reason")
        yield Paragraph(
            sentences(
                f"Of {given}, the investigator has confirmed the codes of {by['investigator']:,}.",
                f"Those of {by['model']:,} are model-labelled, and nobody has checked them."
                if by["model"]
                else "",
                f"Not coded: {by[None]:,}." if by[None] else "",
            )
        )
        no_code = f"“{NO_CODE}” means that no code fits." if any(x.code == NO_CODE for x in counts) else ""
        yield table("codes", "Reasons by code", rows, "A reason can have several codes.", no_code)
