"""A study's own benchmark scores, as one more table."""

from collections.abc import Sequence
from pathlib import Path

import duckdb
import numpy as np

from talkbooth.ranking.scores import ScoredItem
from talkbooth.study.analysis.benchmark_scores import Result
from talkbooth.study.analysis.importers.scores.grid import Grid
from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.names import listed

_SCORES = """
SELECT system, benchmark, item, avg(coalesce(score, 0)) FROM benchmark_scores
WHERE (score IS NOT NULL OR (reply IS NULL AND error IS NOT NULL)) AND list_contains(?, benchmark)
GROUP BY ALL ORDER BY benchmark, item, system
"""


def study_grid(db: duckdb.DuckDBPyConnection, folder: Path, results: Sequence[Result]) -> Grid:
    """Each item's score is the mean over its wordings, and higher is better in every task. A failure is 0."""
    rows = db.execute(_SCORES, [[each.name for each in results]]).fetchall() if results else []
    if not rows:
        raise StudyError(
            f'{folder} has no benchmark scores yet. Make them with: talkbooth benchmark run "{folder}"'
        )
    systems = {name: row for row, name in enumerate(sorted({row[0] for row in rows}))}
    keys = {key: column for column, key in enumerate(dict.fromkeys(ScoredItem(*row[1:3]) for row in rows))}
    values = np.full((len(systems), len(keys)), np.nan)
    for system, task, item, score in rows:
        values[systems[system], keys[ScoredItem(task, item)]] = score
    notes = ["These scores are from the synthetic sample set."] if results[0].sample else []
    if partial := dict.fromkeys(x.name for each in results for x in each.systems if x.missing > x.items):
        notes.append(f"Scored on under half of a benchmark's items: {listed(partial)}.")
    return Grid(folder, list(systems), list(keys), values, True, notes)
