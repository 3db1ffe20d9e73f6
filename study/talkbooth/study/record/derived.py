"""What the views need and SQL cannot work out: who competes, and which recorded flags do not stand."""

import itertools
import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

import duckdb

from talkbooth.study.record import flags
from talkbooth.study.record.competitors import Competitor, follow, labels_of
from talkbooth.study.record.events import Responded, Setup

_BASIS = "SELECT count(*) FROM internal.events WHERE type IN ('session_started', 'scheduled', 'amended')"
_STARTED = """
SELECT writer, time, data FROM internal.events
WHERE type = 'session_started' AND writer IN (SELECT writer FROM internal.events WHERE type = 'scheduled')
"""
_FLAGGED = """
SELECT writer, trial, attempt, type, data FROM internal.events SEMI JOIN (
    FROM internal.events WHERE type = 'responded' AND contains(data::VARCHAR, '"named_itself":true')
) USING (writer, trial)
WHERE type IN ('responded', 'voided', 'no_speech') ORDER BY writer, trial, seq
"""


@dataclass
class Period:
    """The sessions that reached the trials under one setup, and its competitors by their names in it.

    `amendment` is the one with that setup, for pilots and rehearsals too. `alike` are the keys that changed for all
    systems alike since the period before.
    """

    amendment: int | None
    setup: Setup
    sessions: list[str] = field(default_factory=list)
    latest: datetime = datetime.min
    competitors: Mapping[str, Competitor] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    alike: tuple[str, ...] = ()


def read_periods(db: duckdb.DuckDBPyConnection) -> dict[str, list[Period]]:
    """In order, for each kind of session. An amendment that nobody has run under is there if it can give a name."""
    logged = db.execute("SELECT data FROM internal.events WHERE type = 'amended' ORDER BY time").fetchall()
    amended = {x["number"]: Setup(**x["setup"]) for x in (json.loads(data) for (data,) in logged)}
    numbers = {setup.fingerprint: number for number, setup in sorted(amended.items())}
    found: dict[str, dict[object, Period]] = {"real": {}, "pilot": {}, "rehearsal": {}}
    db.execute(_STARTED)
    for session, time, data in iter(db.fetchone, None):
        started = json.loads(data)
        setup, number = Setup(**started["setup"]), started["amendment"]
        key = (
            number,
            setup.fingerprint,
            *sorted((name, x["fingerprint"]) for name, x in setup.systems.items()),
        )
        number = numbers.get(setup.fingerprint) if number is None else number
        period = found[started["kind"]].setdefault(key, Period(number, setup))
        period.sessions.append(session)
        period.latest = max(period.latest, time)
    periods = {kind: sorted(own.values(), key=lambda each: each.latest) for kind, own in found.items()}
    run = {period.amendment for period in periods["real"]}
    for number, setup in amended.items():
        renames = number - 1 not in amended or set(setup.systems) != set(amended[number - 1].systems)
        if number not in run and (renames or number == max(amended)):
            periods["real"].append(Period(number, setup))
    periods["real"].sort(key=lambda each: each.amendment or 0)
    for own in periods.values():
        for period, entry in zip(own, follow([each.setup for each in own]), strict=True):
            period.competitors, period.alike = entry
        labels = labels_of(x for period in own if period.sessions for x in period.competitors.values())
        for period in own:
            period.labels = {name: labels.get(each, each.name) for name, each in period.competitors.items()}
    return periods


def refresh(db: duckdb.DuckDBPyConnection, *, verify: bool) -> None:
    """Without `verify`, only if a session or an amendment has come."""
    ((basis,),) = db.execute(_BASIS).fetchall()
    if not verify and db.execute("SELECT basis FROM internal.derived").fetchall() == [(basis,)]:
        return
    kinds = read_periods(db)
    periods = [period for own in kinds.values() for period in own]
    data = {
        "periods": [{"sessions": sorted(x.sessions), "systems": list(_names(x))} for x in periods],
        "names": list(_latest_names(kinds["real"] if kinds["real"] else kinds["rehearsal"])),
        "flags": list(_cleared(db, {session: x.setup for x in periods for session in x.sessions})),
    }
    row = basis, json.dumps(data)
    if db.execute("FROM internal.derived").fetchall() != [row]:
        db.execute("DELETE FROM internal.derived")
        db.execute("INSERT INTO internal.derived VALUES (?, ?)", row)


def _names(period: Period) -> Iterator[dict[str, str]]:
    """Within a session no two have the same name, though one may have been given a removed system's."""
    latest = [each.name for each in period.competitors.values()]
    for name, each in period.competitors.items():
        label = period.labels[name]
        yield {
            "system": name,
            "name": each.name if latest.count(each.name) == 1 else label,
            "competitor": label,
        }


def _latest_names(periods: Sequence[Period]) -> Iterator[dict[str, str]]:
    for period in periods:
        for name, each in period.competitors.items():
            yield {
                "system": name,
                "fingerprint": period.setup.systems[name]["fingerprint"],
                "name": each.name,
            }


def _cleared(db: duckdb.DuckDBPyConnection, setups: Mapping[str, Setup]) -> Iterator[dict[str, Any]]:
    """Each attempt of a trial in which a reply was flagged for a mere use of its system's name, flagged anew."""
    for (session, trial), rows in itertools.groupby(db.execute(_FLAGGED).fetchall(), lambda row: row[:2]):
        setup = setups.get(session)
        standing: dict[int, str | None] = {}
        doubted = False
        for *_, attempt, kind, data in rows if setup else ():
            if kind != "responded":
                standing = {earlier: flag for earlier, flag in standing.items() if earlier < attempt}
                continue
            assert setup
            fact = Responded.model_validate_json(data)
            named = [x for x in fact.responses if x.named_itself]
            cleared = [x.side for x in named if _is_everyday_use(setup, x.system, x.text)]
            doubted = doubted or bool(cleared)
            standing[attempt] = fact.flag
            if doubted:
                standing[attempt] = flags.flag_of(
                    len(named) > len(cleared),
                    setup.settings["blinding"]["identity_questions"],
                    (fact.transcript, *(each.heard for each in fact.responses)),
                    next((flag for earlier, flag in standing.items() if flag and earlier < attempt), None),
                )
                place = {"session": session, "trial": trial, "attempt": attempt}
                yield place | {"flag": standing[attempt], "cleared": cleared}


def _is_everyday_use(setup: Setup, system: str, text: str) -> bool:
    self_names = setup.systems[system].get("settings", {}).get("self_names", ())
    return flags.mentions([system], text) and not flags.names_itself(system, self_names, text)
