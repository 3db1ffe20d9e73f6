"""Installs the pinned Python packages.

It uses pip rather than uv because pip comes with Python and obeys the index, proxy and certificate settings
that the person already has. The pins are complete, so nothing is resolved, and that is also what keeps
onnxruntime out of an environment that has onnxruntime-gpu.
"""

import csv
import platform
import re
import shutil
from collections.abc import Sequence
from pathlib import Path

from .environment import Environment
from .steps import Outcome, Steps

_ONNX_RUNTIMES = {"onnxruntime", "onnxruntime-gpu"}


def pip(environment: Environment, *arguments: str) -> list[str]:
    return [str(environment.python), "-m", "pip", "--disable-pip-version-check", "--no-input", *arguments]


def pip_variables(environment: Environment) -> dict[str, str]:
    """Keeps where packages come from, and drops what would send them elsewhere or hide the progress."""
    dropped = ("PYTHONPATH", "PYTHONHOME", "PIP_TARGET", "PIP_PREFIX")
    kept = {name: value for name, value in environment.variables().items() if name not in dropped}
    return kept | {
        "PIP_USER": "0",
        "PIP_QUIET": "0",
        "PIP_REQUIRE_HASHES": "0",
        "PYTHONIOENCODING": "utf-8",
        "PYTHONSAFEPATH": "1",
        "PYTHONUNBUFFERED": "1",
    }


def pin_file(environment: Environment, name: str) -> Path:
    return environment.checkout / "installer" / "pins" / f"{name}.txt"


def read_pins(environment: Environment, name: str) -> list[tuple[str, str]]:
    """The package names and versions of one set, for every platform."""
    text = pin_file(environment, name).read_text(encoding="utf-8")
    return re.findall(r"^([\w.-]+)==([^\s;]+)", text, re.MULTILINE)


def installed(environment: Environment) -> set[str]:
    return set(map(_package_name, environment.distributions()))


def install_pins(steps: Steps, environment: Environment, label: str, sets: Sequence[str]) -> None:
    """Brings these sets to their pinned versions. It needs no network when they are there already."""
    pinned = {package for name in sets for package, _ in read_pins(environment, name)}
    variables = pip_variables(environment)

    # The two share one folder, so removing one damages the other, which the next loop then finds.
    if pinned & _ONNX_RUNTIMES:
        for rival in (_ONNX_RUNTIMES - pinned) & installed(environment):
            outcome = steps.run(
                f"Removing {rival}", pip(environment, "uninstall", "-y", rival), env=variables
            )
            if not outcome.ok:
                raise outcome.error(f"pip could not remove {rival}. Delete .venv to start afresh.")
    forget_damaged(environment, pinned)

    files = [f"--requirement={pin_file(environment, name)}" for name in sets]
    command = pip(environment, "install", "--no-deps", "--only-binary=:all:", *files)
    if not (outcome := steps.run(label, command, env=variables, describe=describe_pip)).ok:
        raise outcome.error(diagnose(outcome))


def install_project(steps: Steps, environment: Environment) -> None:
    """An editable install, made offline with the pinned build backend."""
    forget_damaged(environment, {"talkbooth"})
    options = ["--no-deps", "--no-build-isolation", "--no-index", "--editable", str(environment.checkout)]
    command = pip(environment, "install", *options)
    if not (outcome := steps.run("Installing Talkbooth", command, env=pip_variables(environment))).ok:
        raise outcome.error("pip could not install this checkout. Is pyproject.toml valid?")


def forget_damaged(environment: Environment, packages: set[str]) -> None:
    """Drops the record of each package that has lost files, so that pip installs it again."""
    for distribution in environment.distributions():
        if _package_name(distribution) in packages and not is_whole(distribution):
            shutil.rmtree(distribution)


def is_whole(distribution: Path) -> bool:
    try:
        record = (distribution / "RECORD").read_text(encoding="utf-8")
    except (OSError, UnicodeDecodeError):
        return False
    files = [row[0] for row in csv.reader(record.splitlines()) if row and not row[0].endswith(".pyc")]
    return bool(files) and all((distribution.parent / file).exists() for file in files)


def describe_pip(line: str) -> str | None:
    if download := re.match(r"(?:Downloading|Using cached) (?:\S*/)?([^-\s/]+)-\S+ (\(.+\))", line):
        return f"downloading {download[1]} {download[2]}"
    return "unpacking" if line.startswith("Installing collected") else None


def diagnose(outcome: Outcome) -> str:
    """Names the cause of a failed pip command."""
    output = outcome.output
    if "No space left" in output:
        return "The disk is full. Free some space, or point TMPDIR at a larger disk."
    if "CERTIFICATE_VERIFY_FAILED" in output:
        return "pip does not trust the package index's certificate. Point PIP_CERT at your CA bundle."
    if re.search(r"Retrying \(Retry\(total=0|ConnectionError|ProxyError|ReadTimeout", output):
        return "pip cannot reach its package index. Check the network, and any proxy or index settings."
    if absent := re.search(r"No matching distribution found for ([^\s;]+)", output):
        return (
            f"The package index has no wheel of {absent[1]} for Python {platform.python_version()} on "
            f"{platform.platform()}. Check the index settings, and the supported systems in docs/setup.md."
        )
    return "pip failed:"


def _package_name(distribution: Path) -> str:
    return re.sub(r"[_.]+", "-", distribution.name.split("-")[0]).lower()
