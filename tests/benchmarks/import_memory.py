"""The peak memory of importing a set with embedded sound, in VoiceBench's layout. Linux only.

    python -m tests.benchmarks.import_memory

Each item has three seconds of its own noise. The hub stores such sets in groups of 100 rows, and so does this.
It needs `pip install pyarrow`, since DuckDB writes no groups so small.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pyarrow
from pyarrow import parquet

from talkbooth.inference.base.sound import SPEECH_RATE, Sound
from tests.benchmarks.study_memory import MEASURE
from tests.study.fakes import write_study
from tests.study.published_files import embedded


def write_set(path, items):
    random = np.random.default_rng(0)
    sounds = (
        Sound(random.normal(0, 0.1, 3 * SPEECH_RATE).astype(np.float32), SPEECH_RATE) for _ in range(items)
    )
    rows = [{"audio": embedded(each), "prompt": "Which is it?", "reference": "A"} for each in sounds]
    path.parent.mkdir()
    parquet.write_table(pyarrow.Table.from_pylist(rows), path, row_group_size=100)


if __name__ == "__main__":
    for items in (500, 5000):
        with tempfile.TemporaryDirectory() as scratch:
            os.environ["TALKBOOTH_HOME"], file = scratch, Path(scratch, "openbookqa", "test.parquet")
            write_set(file, items)
            command = ["benchmark", "import", file, write_study(Path(scratch, "study")).folder]
            peak = int(subprocess.check_output([sys.executable, "-c", MEASURE, *command]))
            print(f"{items:,} items, {file.stat().st_size / 1e6:.0f} MB: {peak} MB", flush=True)
