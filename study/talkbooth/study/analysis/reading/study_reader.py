"""Whose data may leave the lab."""

from dataclasses import dataclass
from typing import Any

import duckdb

# Choices that someone was offered are never overridden, even where the line with their answer was lost.
_PEOPLE = """
WITH offered AS (
    SELECT *, coalesce(json_type(settings, '$.consent') = 'OBJECT', false) AS asked FROM sessions WHERE kind = $kind
), people AS (
    SELECT *, coalesce(may_share, $unasked AND NOT asked) AS shares,
        coalesce(may_quote, $unasked AND NOT asked) AS quotes
    FROM offered WHERE slot IS NOT NULL
)
"""


@dataclass(frozen=True)
class Scope:
    """The real sessions or the simulated ones, and never pilots.

    Where a study asks for no consent, nobody has agreed to anything. With `unasked`, the investigator
    vouches for consent that was given another way. Simulated participants need none.
    """

    db: duckdb.DuckDBPyConnection
    simulated: bool
    unasked: bool

    def rows(self, query: str) -> list[tuple[Any, ...]]:
        """The query may use `offered`, which is these `sessions` with `asked`, and `people`.

        Those are the sessions that reached the trials, with whether each one `shares` and `quotes`.
        """
        kind = "rehearsal" if self.simulated else "real"
        return self.db.execute(
            _PEOPLE + query, {"kind": kind, "unasked": self.unasked or self.simulated}
        ).fetchall()
