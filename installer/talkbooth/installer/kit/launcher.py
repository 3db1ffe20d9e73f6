"""The script that starts a kit: it checks the computer and the app, installs the app, and hands over."""

import re
from collections.abc import Mapping
from importlib.resources import files

from talkbooth.installer.kit.bundle import PROGRAM, Bundle

NAMES = {"linux": "start.sh", "darwin": "start.command", "win32": "start.cmd"}


def script(app: Bundle, parts: Mapping[str, str]) -> bytes:
    """`parts` are those of the app's archive, with their checksums. No text of a user's goes into it."""
    windows = app.system == "win32"
    values = {
        "SYSTEM": app.system,
        "PROCESSOR": app.processor,
        "OLDEST": app.oldest,
        "INSTRUCTIONS": " ".join(app.instructions),
        "KILOBYTES": str(app.installed_size // 1000),
        "BUILD": f"{app.version}-{app.files[PROGRAM][:12]}",
        "PARTS": " ".join(f"{name}:{sha256}" for name, sha256 in parts.items()),
    }
    template = files("talkbooth.resources") / "field" / ("start.cmd" if windows else "start.sh")
    text = re.sub(
        r"@@(\w+)@@", lambda name: re.sub(r"[^\w ./:+-]", "", values[name[1]]), template.read_text("utf-8")
    )
    return text.replace("\n", "\r\n" if windows else "\n").encode()
