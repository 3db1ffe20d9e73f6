"""Where a computer keeps its stations, and their entries in its menu."""

import contextlib
import os
import re
import shlex
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import platformdirs

from talkbooth.inference.store import home_folder
from talkbooth.installer.kit.manifest import Kit
from talkbooth.study.base.errors import StudyError
from talkbooth.study.lifecycle.station import FILE_NAME, station_of
from talkbooth.study.record import durable


def folder_for(kit: Kit, current: Path | None) -> Path:
    """The station that is open if the kit is for it, and otherwise the kit's usual place."""
    with contextlib.suppress(StudyError):
        if current and (own := station_of(current)) and (own.study, own.number) == (kit.study, kit.number):
            return current
    return home_folder() / "stations" / f"{kit.study[:8]}-{kit.number}"


def installed() -> list[Path]:
    """The one that was last installed, backed up or collected comes first."""
    found = (home_folder() / "stations").glob(f"*/{FILE_NAME}")
    return [path.parent for path in sorted(found, key=lambda path: -path.stat().st_mtime)]


def add_to_menu(station: tuple[Path, Kit] | None = None) -> Path:
    """An entry for a station, or else for the workbench. It is this user's, so no administrator is needed."""
    command = [sys.executable, *([] if getattr(sys, "frozen", False) else ["-m", "talkbooth.desktop"])]
    name, title, home = "Talkbooth", "Talkbooth", str(home_folder())
    if station:
        folder, kit = station
        command += ["station", str(folder.absolute())]
        name, title = f"Talkbooth {kit.prefix} {kit.study[:4]}", f"Talkbooth ({kit.station})"
    if sys.platform == "win32":
        path = Path(os.environ["APPDATA"], "Microsoft/Windows/Start Menu/Programs", f"{name}.cmd")
        lines = [
            "@chcp 65001 >nul",
            f'@set "TALKBOOTH_HOME={home}"',
            f'@start "" {subprocess.list2cmdline(command)}',
        ]
        text = "\r\n".join([*lines, ""]).replace("%", "%%")
    elif sys.platform == "darwin":
        path = Path.home() / "Applications" / f"{name}.command"
        text = f"#!/bin/sh\nTALKBOOTH_HOME={shlex.quote(home)} exec {shlex.join(command)}\n"
    else:
        path = platformdirs.user_data_path() / "applications" / f"{name.lower().replace(' ', '-')}.desktop"
        text = _desktop_entry(title, ["env", f"TALKBOOTH_HOME={home}", *command])
    durable.make_folder(path.parent)
    durable.write_file(path, text.encode(errors="surrogateescape"))
    path.chmod(0o755)
    return path


def _desktop_entry(title: str, command: list[str]) -> str:
    icon = home_folder() / "icon.svg"
    durable.make_folder(icon.parent)
    durable.write_file(icon, files("talkbooth.resources").joinpath("icon.svg").read_bytes())
    # The freedesktop.org format quotes an argument first, and then escapes the whole value.
    arguments = ('"' + re.sub(r'["`$\\]', r"\\\g<0>", each).replace("%", "%%") + '"' for each in command)
    keys = {
        "Type": "Application",
        "Name": title,
        "Exec": " ".join(arguments),
        "Icon": str(icon),
        "Categories": "Science;Education;",
    }
    lines = (f"{key}={value}".replace("\\", "\\\\").replace("\n", "\\n") for key, value in keys.items())
    return "\n".join(["[Desktop Entry]", *lines, ""])
