import json
import os
import subprocess
import sys

import pytest

from tests.conftest import ROOT


@pytest.mark.skipif(not hasattr(os, "fork"), reason="the runs are forked")
def test_killed_sessions_resume_where_they_were_and_lose_nothing():
    command = [sys.executable, "-m", "tests.benchmarks.kills", "--kills", "10", "--seed", "1"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    result = json.loads(done.stdout)
    assert sum(result["killed_at"].values()) == 10
    assert result["votes_stored"] >= result["votes_acknowledged"] > 0
