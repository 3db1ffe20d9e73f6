"""The peak memory of the commands that read a whole study. Linux only.

    python -m tests.benchmarks.study_memory

400 participants each have 20 made-up trials among four systems, with and without attention checks.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.benchmarks.workbench import make_study

# A child starts with its parent's peak, so a small process stands between this one and the command.
MEASURE = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "talkbooth.desktop", *sys.argv[1:]], check=True, capture_output=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss // 1024)
"""

if __name__ == "__main__":
    for checks in (0, 2):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TALKBOOTH_HOME"], folder = scratch, Path(scratch, "study")
            make_study(folder, 400, [{"trials": 20, "both_bad": True, "attention_checks": checks}])
            print(f"8,000 votes, and {checks} attention checks for each participant")
            for name in ("rank, building the database", "rank", "export", "report"):
                command = [sys.executable, "-c", MEASURE, name.partition(",")[0], folder]
                print(f"  {name:30}{int(subprocess.check_output(command)):6} MB", flush=True)
