"""Sets Talkbooth up in this checkout, then runs it: `python3 installer/bootstrap.py demo`.

This file keeps to syntax that Python 2.7 reads, so that any old interpreter gets as far as naming the fix.
The work is in `bootstrapping/`, which needs only the standard library. The manual is docs/setup.md.
"""

# ruff: noqa: UP036

import os
import subprocess
import sys

TOO_OLD = "Talkbooth needs Python 3.11 or newer, and this is Python {0}.{1}.\n"
USE_NEWER = "A newer one is installed already. Run:\n  {0}\n"
GET_NEWER = """Install a newer one, and run this again with it:
  Ubuntu 22.04       sudo apt-get install python3.11 python3.11-venv
  Fedora, RHEL 9     sudo dnf install python3.12
  openSUSE           sudo zypper install python312
  macOS              brew install python@3.13
  Windows            winget install Python.Python.3.13
  Without root       uv python install 3.13, or pyenv install 3.13
"""

if sys.version_info < (3, 11):
    sys.stderr.write(TOO_OLD.format(*sys.version_info))
    advice = GET_NEWER
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for python in ("python3.13", "python3.12", "python3.11", "python3.14", "python3"):
            # Running it is the only test: version managers leave stand-ins on PATH that do not start.
            try:
                subprocess.check_call([python, "-c", "import tomllib"], stdout=nowhere, stderr=nowhere)
            except (OSError, subprocess.CalledProcessError):
                continue
            advice = USE_NEWER.format(python + " " + subprocess.list2cmdline(sys.argv))
            break
    sys.stderr.write(advice)
    sys.exit(2)

if __name__ == "__main__":
    from pathlib import Path

    sys.path.insert(
        0, str(Path(__file__).resolve().parent)
    )  # PYTHONSAFEPATH leaves a script's own folder out.

    from bootstrapping.commands import main

    sys.exit(main(sys.argv[1:]))
