"""Systems that changed during a study, each version of which competes as name@fingerprint."""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import duckdb

_VERSIONS = """
SELECT competitor, min(amendment) FROM internal.competitors JOIN sessions USING (session)
WHERE competitor != system AND simulated = $simulated GROUP BY ALL ORDER BY 2, 1
"""


def read_versions(db: duckdb.DuckDBPyConnection, *, simulated: bool) -> dict[str, int | None]:
    """Oldest first, with the first amendment that each ran under. Pilots and rehearsals have none."""
    return dict(db.execute(_VERSIONS, {"simulated": simulated}).fetchall())


def versions_ranked_apart(names: Iterable[str], versions: Mapping[str, int | None]) -> tuple[str, ...]:
    """A caution for each system that has several versions among `names`."""
    ranked, systems = set(names), defaultdict(list)
    for name in filter(ranked.__contains__, versions):
        systems[name.rpartition("@")[0]].append(name)
    return tuple(
        f"{system} changed during the study, so each version is ranked as its own system."
        + "".join(_since(name, versions[name]) for name in own)
        for system, own in sorted(systems.items())
        if len(own) > 1
    )


def _since(name: str, amendment: int | None) -> str:
    if amendment is None:
        return ""
    return f" {name} ran from " + (f"amendment {amendment}." if amendment else "the start.")
