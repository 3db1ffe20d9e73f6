"""The views with their costly parts worked out once, for a reader that has many queries."""

import re

import duckdb

from talkbooth.study.record.ingest import names_of, quoted, view_definitions

# These parse the events' JSON, and the other views are built on them, some on several copies.
_COSTLY = (
    r"main\.(sessions|attempts|responses|votes|ratings|conversations|questionnaire_answers)"
    r"|internal\.(competitors|assignments|flags)"
)


def use_snapshot(db: duckdb.DuckDBPyConnection) -> None:
    """From now on, the connection reads and makes its tables in memory. Nothing of that reaches the file."""
    ((stored,),) = db.execute("SELECT current_database()").fetchall()
    db.execute("ATTACH ':memory:' AS snapshot; USE snapshot; CREATE SCHEMA internal")
    db.execute("".join(f"CREATE VIEW {name} AS FROM {quoted(stored)}.{name};" for name in names_of("table")))
    db.execute(re.sub(rf"VIEW ({_COSTLY}) AS", r"TABLE \1 AS", view_definitions()))
