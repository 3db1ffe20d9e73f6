"""The part of the methods that says when each system spoke and yielded."""

from collections.abc import Iterator, Mapping
from typing import Any

from talkbooth.study.base.wording import listed
from talkbooth.study.reporting.report.data import ReportData

_INTERRUPTIONS = {
    "words": "speech stopped a reply unless it was a backchannel such as “mm-hm”",
    "any_speech": "any speech stopped a reply",
    "never": "a reply could not be interrupted",
}


def turn_taking(data: ReportData) -> Iterator[str]:
    """As each system last ran. Nothing, for a study with no hands-free block."""
    latest = {
        period.labels[name]: period.setup.systems[name].get("settings", {})
        for period in data.periods
        if period.sessions
        for name in period.competitors
    }
    holders: dict[str, list[str]] = {}
    for name, settings in sorted(latest.items()):
        keys = {k.partition(".")[2]: v for k, v in settings.items() if k.startswith("turn_taking.")}
        if "delay_s" in keys:
            holders.setdefault(_policy(keys), []).append(name)
    for words, names in holders.items():
        yield f"For {'every system' if len(names) == len(latest) else listed(names)}, {words}."


def _policy(keys: Mapping[str, Any]) -> str:
    if "thinking_s" in keys:
        longer = f", or {keys['silence_s'] + keys['thinking_s']:g} s if it sounded unfinished"
        ends = f"a hands-free turn ended after {keys['silence_s']:g} s of silence"
        clauses = [ends + (longer if keys["thinking_s"] else ""), _INTERRUPTIONS[keys["interruptions"]]]
        clauses += ["turns were transcribed greedily in a shortened window"] if keys["quick_decoding"] else []
    else:
        clauses = ["the system itself decided when to speak and when to stop"]
    if keys["delay_s"]:
        clauses.append(f"each reply was delayed by {keys['delay_s']:g} s")
    return "; ".join(clauses)
