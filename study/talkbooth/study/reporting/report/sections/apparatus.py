"""How long the sessions took, and what they ran on."""

import json
import statistics
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from talkbooth.study.base.wording import listed, minutes, number, part_of
from talkbooth.study.reporting.document import Block, Cells, table
from talkbooth.study.reporting.report.data import ReportData

# Of what a session records as its versions, these describe the computer.
COMPUTER = {"platform": "System", "processor": "Processor", "memory": "Memory", "gpu": "Graphics card"}
_PLACES = {"cpu": "the CPU", "cuda": "the GPU", "metal": "Metal"}
_TIMES = {
    "A completed session, without pauses": ("seconds", "durations", "outcome = 'completed' AND NOT excluded"),
    "A spoken question": ("question_s", "attempts", "item IS NULL AND status = 'voted'"),
    "A hands-free conversation": ("length_s", "conversations", "left_out IS NULL"),
    "Deciding on a vote": ("decision_s", "votes", "left_out IS NULL"),
    "Deciding on a rating": ("decision_s", "ratings", "left_out IS NULL"),
}
_CORRECTED = {
    "Votes that were changed": ("votes", "changes > 0", "left_out IS NULL"),
    "Ratings that were changed": ("ratings", "changes > 0", "left_out IS NULL"),
    "Questionnaire answers that were changed": ("questionnaire_answers", "changes > 0", "left_out IS NULL"),
    "Spoken questions that were asked again": (
        "attempts",
        "void_cause = 'asked_again'",
        "item IS NULL AND question_s IS NOT NULL",
    ),
}


def durations(data: ReportData) -> Iterator[Block]:
    rows: list[Cells] = []
    for what, (column, view, among) in _TIMES.items():
        query = (
            f"SELECT {column} FROM {view} JOIN people USING (session) WHERE {among} AND {column} IS NOT NULL"
        )
        if seconds := [each for (each,) in data.study.rows(query)]:
            spans = map(_span, (statistics.median(seconds), min(seconds), max(seconds)))
            rows.append(
                {
                    "Of": what,
                    **dict(zip(("Median", "Shortest", "Longest"), spans, strict=True)),
                    "Count": len(seconds),
                }
            )
    yield table("durations", "Durations", rows)
    rows = []
    for what, (view, corrected, among) in _CORRECTED.items():
        if total := data.count(source := f"{view} JOIN people USING (session) WHERE {among}"):
            rows.append(
                {"What": what, "Number": part_of(data.count(f"{source} AND {corrected}"), total), "Of": total}
            )
    yield table("corrections", "Participants' corrections", rows, "Only the last answer counts.")


def _span(seconds: float) -> str:
    return minutes(seconds) if seconds >= 60 else f"{number(seconds, 1)} s"


def apparatus(data: ReportData) -> Iterator[Block]:
    found: dict[str, Counter[str]] = defaultdict(Counter)
    noise = []
    for versions, settings, room, headphones in data.study.rows(
        "SELECT versions, settings, room, headphones FROM people"
    ):
        machine, computer = json.loads(settings).get("machine", {}), json.loads(versions)
        facts = {name: computer.get(key) for key, name in COMPUTER.items()} | {
            "Room and equipment": machine.get("apparatus"),
            "Sound": "Set up for loudspeakers"
            if machine.get("loudspeakers", True)
            else "Set up for headphones",
            "Headphone check": "Passed" if headphones else None,
        }
        for name, value in facts.items():
            found[name].update([value] if value else [])
        noise += [json.loads(room)["noise_db"]] if room else []
    rows: list[Cells] = [
        {"Part": "" if at else name, "What was used": value, "Sessions": count}
        for name, values in found.items()
        for at, (value, count) in enumerate(values.most_common())
    ]
    rows += [{"Part": "Models ran on", "What was used": _places(data)}] if _places(data) else []
    rows += (
        [
            {
                "Part": "The room's noise",
                "What was used": f"{statistics.median(noise):.0f} dBFS at the microphone (median)",
                "Sessions": len(noise),
            }
        ]
        if noise
        else []
    )
    note = (
        ""
        if found["Room and equipment"]
        else "Describe the room, microphone and headphones in `apparatus` under [machine]."
    )
    yield table("apparatus", "Apparatus", rows, note, words=2)


def _places(data: ReportData) -> str:
    used: Sequence[tuple[str]] = data.study.rows(
        "SELECT DISTINCT unnest(devices ->> '$.*') FROM (SELECT session, devices FROM responses "
        "UNION ALL SELECT session, devices FROM conversations) JOIN people USING (session) ORDER BY 1"
    )
    return listed([_PLACES.get(device, device) for (device,) in used]) if used else ""
