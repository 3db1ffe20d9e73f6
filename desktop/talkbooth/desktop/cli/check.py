"""`talkbooth check`."""

from textwrap import indent
from typing import Annotated

import typer

from talkbooth.desktop.cli.arguments import AsJson, StudyFolder
from talkbooth.desktop.cli.terminal import err, out, print_json

STYLES = {"ok": "green", "warning": "yellow", "failure": "bold red"}


def check(
    folder: StudyFolder,
    sound: Annotated[bool, typer.Option(help="Try the microphone and the speakers.")] = True,
    as_json: AsJson = False,
) -> None:
    """Validate a study and try it on this machine. The result is saved in the study's log."""
    from talkbooth.desktop.sound.devices import SoundDevices
    from talkbooth.study.checks import check as checks
    from talkbooth.study.checks.bug_report import bug_report
    from talkbooth.study.lifecycle.study_folder import open_study
    from talkbooth.study.responses.loading import store_for

    study = open_study(folder)
    devices = SoundDevices(study.settings.machine)
    findings = []
    for each in checks.check(
        study, store_for(study), (devices.microphone, devices.speaker) if sound else None
    ):
        if isinstance(each, checks.Instruction):
            err.print(each.text)
            continue
        findings.append(each)
        if not as_json:
            out.print(f"{each.level:8}", style=STYLES[each.level], end="")
            out.print(f"{each.topic}: {each.text}".replace("\n", "\n" + " " * 8))
    failures = [each for each in findings if each.level == "failure"]
    report = bug_report(findings)
    if as_json:
        print_json(
            {"ready": not failures, "findings": [each.model_dump() for each in findings], "report": report}
        )
    else:
        out.print(
            f"\nFor a bug report. It names no participant, system, user or key.\n{indent(report, '  ')}"
        )
    if failures:
        err.print("\n".join(["\nNot ready:", *(f"{each.topic}: {each.text}" for each in failures)]))
        raise typer.Exit(2)
    err.print("\nReady." if sound else "\nReady, as far as can be told without the microphone and speakers.")
