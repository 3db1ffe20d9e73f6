"""Memory and time per trial over one long session.

    python -m tests.benchmarks.endurance --trials 500

The session, journal, sound files and DuckDB are real. The systems are scripted and the votes simulated.
The clock skips the listening, and each trial waits for the database, as it would with a person at the pace.
"""

import argparse
import statistics
import tempfile
import threading
import time
from pathlib import Path

import psutil

from talkbooth.study.record import database, layout
from tests.study.fakes import Driver, write_study

WORDS = "Keep the water stable, since shrimp react badly to sudden changes in it. "


def run(folder, trials):
    """For each trial: the session's and the mirror's processor time, the memory, the threads and open files."""
    study, process = write_study(folder, systems=3, trials=trials), psutil.Process()
    update, mirrored, idle = database.update, [], threading.Event()

    def timed_update(*arguments, **options):
        start = time.thread_time()
        level = update(*arguments, **options)
        mirrored.append(time.thread_time() - start)
        idle.set()
        return level

    database.update = timed_update
    with Driver(study) as driver:
        for script in driver.runtime.scripts.values():
            script.reply = lambda request: f"Reply {request.seed}. {WORDS * 2}"
        for _ in range(trials):
            start = time.process_time()
            mirrored.clear()
            for step in ("vote", "reason"):
                driver.run_to(step)
                idle.clear()
                driver.act()
                assert idle.wait(60)
            # The fakes keep all that they see.
            for kept in (driver.seen, driver.speaker.played, driver.runtime.spoken, driver.runtime.loads):
                kept.clear()
            for script in driver.runtime.scripts.values():
                script.requests.clear()
            yield {
                "session ms": 1000 * (time.process_time() - start - sum(mirrored)),
                "mirror ms": 1000 * sum(mirrored),
                "memory MB": process.memory_info().rss / 1e6,
                "threads": process.num_threads(),
                "open files": len(process.open_files()),
                "database MB": (folder / layout.DATABASE).stat().st_size / 1e6,
            }


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--trials", type=int, default=500)
    total = parser.parse_args().trials
    with tempfile.TemporaryDirectory() as scratch:
        rows = []
        for number, row in enumerate(run(Path(scratch), total), start=1):
            rows.append(row)
            if number % max(1, total // 5) == 0:
                medians = (f"{key} {statistics.median(each[key] for each in rows):.1f}" for key in row)
                print(f"trials {number - len(rows) + 1} to {number}: {', '.join(medians)}", flush=True)
                rows.clear()
