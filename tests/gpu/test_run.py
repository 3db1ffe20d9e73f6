import os
import subprocess
import sys
from pathlib import Path


def test_without_a_gpu_the_script_fails_where_the_tests_would_only_skip():
    script, hidden = Path(__file__).with_name("run.py"), os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    result = subprocess.run([sys.executable, script], env=hidden, capture_output=True, text=True)
    assert result.returncode == 2 and "nothing was run" in result.stderr
