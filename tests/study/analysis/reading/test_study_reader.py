import duckdb
import pytest

from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.record import database, layout
from talkbooth.study.record.ingest import names_of
from tests.study.reporting.panel import Panel, panel_study


def contents(db):
    return {name: db.execute(f"FROM {name} ORDER BY ALL").fetchall() for name in names_of("view")}


def test_a_reader_sees_what_the_views_hold_and_leaves_nothing_in_the_file(tmp_path):
    panel = Panel(panel_study(tmp_path), trouble=0.3)
    for name in ("P1", "P2"):
        panel.add(name)
    with database.reading(tmp_path) as db:
        db.execute("CREATE TABLE people AS SELECT 'mine' AS whose")
        stored, tables = contents(db), db.execute("SHOW ALL TABLES").fetchall()
    assert stored["main.votes"]
    with open_reader(tmp_path) as study:
        assert contents(study.db) == stored
        assert study.rows("SELECT participant FROM people ORDER BY 1") == [("P1",), ("P2",)]
    with duckdb.connect(tmp_path / layout.DATABASE) as db:
        assert db.execute("SHOW ALL TABLES").fetchall() == tables
        assert db.execute("FROM people").fetchall() == [("mine",)]


@pytest.mark.parametrize(
    ("kinds", "pilots", "simulated"),
    [
        ((), False, False),
        (("rehearsal",), True, True),
        (("rehearsal", "real"), False, False),
        (("rehearsal", "pilot"), False, True),
        (("rehearsal", "pilot"), True, False),
    ],
)
def test_unless_told_a_reader_takes_simulated_sessions_only_for_want_of_others(
    tmp_path, kinds, pilots, simulated
):
    study = panel_study(tmp_path)
    for seed, kind in enumerate(kinds):
        Panel(study, kind=kind, seed=seed).add(kind)
    with open_reader(tmp_path, simulated=None, pilots=pilots) as reader:
        assert reader.simulated is simulated
