"""Run by test_faults.py on a small file system of its own, which it fills and then makes read-only."""

import contextlib
import json
import os
import subprocess
import sys
from pathlib import Path

from talkbooth.desktop.errors import in_words
from talkbooth.study.analysis.attendance import list_sessions
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.record import database, events, layout
from tests.study.fakes import Driver, write_study
from tests.study.record.samples import query, set_aside, write_session


@contextlib.contextmanager
def filled(disk):
    # The mirror's scratch files would give space back as they go.
    with database.exclusive(disk / "study"), (disk / "filler").open("wb", buffering=0) as file:
        with contextlib.suppress(OSError):
            while True:
                file.write(bytes(65536))
        yield
        file.truncate(0)


def use_up_the_last_page(driver):
    """Leaves room for a few bytes, so that the next event is torn."""
    journal = layout.session_journal(driver.study.folder, driver.progress.session)
    before = journal.stat().st_size
    driver.moderate("note", "x")
    after = journal.stat().st_size
    driver.moderate("note", "x" * (1 + (before - 2 * after - 20) % os.sysconf("SC_PAGE_SIZE")))


def stall(driver, disk, step, act, kind):
    driver.run_to(step)
    use_up_the_last_page(driver)
    with filled(disk):
        before = len(driver.facts(kind))
        act()
        screens = set()
        for _ in range(5):
            screens.add(driver.view.screen)
            driver.choose("model_a")
            driver.moderate("resume")
            driver.tick(1)
        during = len(driver.facts(kind)) - before
    driver.tick()
    after = len(driver.facts(kind)) - before
    return {"screens": sorted(screens), "stored": [during, after], "paused": driver.view.step == "paused"}


def refusal(action):
    try:
        action()
    except Exception as error:
        return in_words(error) or repr(error)
    return None


def main(disk):
    study = write_study(disk / "study", trials=2)
    folder, seen = study.folder, {}
    with Driver(study) as driver:
        seen["question"] = stall(driver, disk, "ask", driver.speak, events.Asked)
        seen["vote"] = stall(driver, disk, "vote", lambda: driver.choose("tie"), events.Voted)
        reason = lambda: (driver.type("Kept."), driver.choose())  # noqa: E731
        seen["reason"] = stall(driver, disk, "reason", reason, events.Reasoned)
        driver.finish()
    seen["votes"] = query(folder, "SELECT winner, reason_text FROM votes ORDER BY trial")

    write_session(folder, "SIM1", kind="rehearsal")
    with (disk / "filler").open("wb", buffering=0) as file, contextlib.suppress(OSError):
        while True:
            file.write(bytes(65536))
    seen["full"] = [database.update(folder), rank_study(folder, rehearsal=True).votes, len(set_aside(folder))]
    seen["rank when full"] = refusal(lambda: rank_study(folder))
    (disk / "filler").unlink()
    seen["freed"] = [database.update(folder), rank_study(folder).warnings, len(set_aside(folder))]

    write_session(folder, "SIM2", kind="rehearsal")
    subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    seen["read-only"] = {
        "simulated": rank_study(folder, rehearsal=True).votes,
        "sessions": len(list_sessions(folder)),
        "warnings": rank_study(folder).warnings,
        "run": refusal(lambda: Driver(study, "P002")),
        "withdraw": refusal(lambda: withdrawal.withdraw(folder, "P001")),
    }
    print(json.dumps(seen))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
