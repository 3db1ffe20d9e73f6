"""Any returns of one history, merged in any order and grouping and any number of times, give one result."""

import shutil
from types import SimpleNamespace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import database, layout, study_log
from talkbooth.study.record.journal import read_events
from tests.installer.lab import Lab, contents, session
from tests.study import fakes


@pytest.fixture(scope="module")
def history(tmp_path_factory):
    """Returns that were written along the way, each with what its station then held."""
    root = tmp_path_factory.mktemp("history")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TALKBOOTH_HOME", str(root / "computer"))
        fakes.without_mirror(patch)
        # The database follows from the journals, which are compared here byte for byte.
        patch.setattr(database, "update", lambda *_, **__: True)
        lab = Lab(root, mode="text", trials=2)
        kit = lab.pack()
        north, twin, south = lab.install(kit), lab.install(kit), lab.station("South")
        returns, people = [], []

        def collect(station):
            held = {path.parent.name: contents(path.parent) for path in layout.session_journals(station)}
            lengths = {name: len(read_events(layout.session_journal(station, name))) for name in held}
            gone = study_log.withdrawn_sessions(station)
            returns.append(SimpleNamespace(path=lab.collect(station), held=held, lengths=lengths, gone=gone))

        people += [session(north), session(north, votes=1), session(south, votes=1), session(twin)]
        for station in (north, south, twin):
            collect(station)
        session(north, "NORTH-002", vote="tie")
        people.append(session(north, votes=0))
        collect(north)
        withdrawal.withdraw(north, "NORTH-001")
        session(north, "NORTH-003")
        collect(north)
        session(south, "SOUTH-001")
        people.append(session(south))
        collect(south)
        withdrawal.withdraw(south, "SOUTH-002")
        collect(south)
        yield lab, returns, people


STEPS = st.lists(
    st.one_of(st.lists(st.integers(0, 6), min_size=1, max_size=4), st.integers(0, 5)), min_size=1, max_size=6
)


@settings(max_examples=60)
@given(steps=STEPS)
def test_the_result_is_the_furthest_version_of_each_session_that_nobody_withdrew(history, steps):
    """A list is a merge of those returns, and a number is that person's withdrawal at home."""
    lab, returns, people = history
    home, merged, gone = lab.copy_of_home(), [], set()
    for step in steps:
        if isinstance(step, list):
            lab.merge(*(returns[each].path for each in step), into=home)
            merged += [returns[each] for each in step]
            gone = gone.union(*(each.gone for each in merged))
        elif people[step].session not in gone:
            withdrawal.withdraw(home, people[step].started.withdrawal_code)
            gone.add(people[step].session)

        versions = sorted(
            (each.lengths[name], name, n) for n, each in enumerate(merged) for name in each.held
        )
        expected = {name: merged[n].held[name] for _, name, n in versions if name not in gone}
        assert {path.name: contents(path) for path in (home / "sessions").glob("*")} == expected
    if merged:
        before = contents(home)
        lab.merge(*(each.path for each in reversed(merged)), into=home)
        assert contents(home) == before
    shutil.rmtree(home)
