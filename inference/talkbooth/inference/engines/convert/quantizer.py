"""llama.cpp's quantizer, in a process of its own: the call cannot be interrupted, and may abort."""

import re
import subprocess
import sys
from collections import deque
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.resources.progress import Progress

TENSOR_LINE = re.compile(r"\[\s*(\d+)/\s*(\d+)\]")
SCRIPT = Path(__file__).with_name("quantizer_script.py")


def quantize(source: Path, target: Path, quantization: str, progress: Progress) -> None:
    if getattr(sys, "frozen", False):
        raise ModelError("The bundled app cannot quantize. Convert it with an installed Talkbooth.")
    last_lines: deque[str] = deque(maxlen=3)
    with subprocess.Popen(
        [sys.executable, "-P", str(SCRIPT), str(source), str(target), quantization],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
    ) as process:
        try:
            for line in process.stdout or ():
                if match := TENSOR_LINE.match(line):
                    progress("quantizing", int(match[1]), int(match[2]))
                elif line.strip():
                    last_lines.append(line.strip())
        except BaseException:
            process.kill()
            process.wait()
            raise
    if process.returncode:
        raise ModelError(
            "\n  ".join([f"llama.cpp could not quantize it (exit {process.returncode}):", *last_lines])
        )
