"""The evidence on whether anyone could tell the systems apart by anything but their answers."""

from collections.abc import Iterator

from talkbooth.study.analysis import cautions
from talkbooth.study.base.wording import part_of
from talkbooth.study.design.settings import RECOGNITION
from talkbooth.study.reporting.document import Block, Paragraph, ResultTable
from talkbooth.study.reporting.report.data import ReportData

# A flag holds for the rest of a dialogue, so its last turn speaks for it.
_ATTEMPTS = """(
    SELECT arg_max(flag, attempt) AS flag, sum(underruns) AS underruns FROM attempts JOIN people USING (session)
    WHERE status = 'voted' AND NOT practice AND system_a IS DISTINCT FROM system_b GROUP BY session, trial
)"""
_SHOWN = "responses JOIN people USING (session) WHERE shown_onset_s IS NOT NULL"
_RECOGNISED = f"answers JOIN people USING (session) WHERE question = '{RECOGNITION}' AND answer"


def blind(data: ReportData) -> Iterator[Block]:
    count = data.count
    trials = count(_ATTEMPTS)
    if not trials:
        return
    asked, recognised = count(f"{_RECOGNISED} IS NOT NULL"), count(f"{_RECOGNISED} = 'yes'")
    yield Paragraph(
        (
            f"Asked at the end, {part_of(recognised, asked)} thought that they had recognised a system. "
            "They were not asked which, so this does not show that they were right."
            if asked
            else "No participant has said whether they recognised a system."
        )
        + " Writing style cannot be hidden."
    )
    yield from (Paragraph(caution, "caution") for caution in cautions.about_the_blind(data.periods))
    rows = [
        (
            "Participants who thought they recognised a system",
            part_of(recognised, asked) if asked else "No answers",
        ),
        (
            "Trials in which a system named itself",
            part_of(count(f"{_ATTEMPTS} WHERE flag = 'named_itself'"), trials),
        ),
        (
            "Trials that asked who was answering",
            part_of(count(f"{_ATTEMPTS} WHERE flag = 'identity_question'"), trials),
        ),
        ("Replies that stalled while being given", part_of(count(f"{_SHOWN} AND stalls > 0"), count(_SHOWN))),
        ("Trials in which the speakers ran dry", part_of(count(f"{_ATTEMPTS} WHERE underruns > 0"), trials)),
    ]
    if not data.analysis.simulated:
        named, coded = cautions.early_looks(data.study.db)
        looks = named + coded
        rows.append(("Looks at the standings before the last vote", f"{looks:,}"))
        if coded:
            rows.append(("Of those, with the names coded", f"{coded:,}"))
    yield ResultTable(
        "blind",
        "Signs of a leak",
        "Trials are those that were judged, apart from practice and attention checks. Those of the second and third "
        "rows are left out of the analysis. Reading the study's files directly leaves no trace in its log.",
        "lr",
        ("Sign", "Found"),
        rows,
    )
