"""`talkbooth run` and `talkbooth demo`: sessions in the window."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.arguments import StudyFolder
from talkbooth.desktop.cli.terminal import err, out
from talkbooth.desktop.errors import ScreenError
from talkbooth.study.base.errors import SoundDeviceError

if TYPE_CHECKING:
    from talkbooth.desktop.sound.devices import SoundDevices
    from talkbooth.inference.runtime.system_runtime import SystemRuntime
    from talkbooth.study.design.study import Study


def run(
    folder: StudyFolder,
    participant: Annotated[str | None, typer.Option(help="Fill in this participant's id.")] = None,
    pilot: Annotated[bool, typer.Option("--pilot", help="Tick Pilot: the session never counts.")] = False,
) -> None:
    """Run sessions, one after another, or resume one."""
    from talkbooth.desktop.cli.field import station
    from talkbooth.inference.store import Store
    from talkbooth.study.lifecycle.station import station_of
    from talkbooth.study.lifecycle.study_folder import open_folder, open_study
    from talkbooth.study.responses.loading import runtime_for

    if station_of(folder := open_folder(folder)):
        station(folder)
        return
    study = open_study(folder)
    with runtime_for(study, Store()) as runtime:
        _open_window(study, runtime, _sound_devices(study), participant=participant, pilot=pilot)


def demo(
    folder: Annotated[
        Path | None, typer.Option("--study", help="Where to keep it. By default, beside the models.")
    ] = None,
) -> None:
    """Fetch small models, make a sample study, and open a session."""
    from talkbooth.desktop.cli.models import fetch
    from talkbooth.desktop.cli.rehearse import rehearse
    from talkbooth.desktop.cli.result_printing import print_result
    from talkbooth.inference.store import Store
    from talkbooth.study.analysis.standings import standings
    from talkbooth.study.lifecycle.study_folder import open_demo
    from talkbooth.study.reporting.result_tables import ranking
    from talkbooth.study.responses.loading import runtime_for

    store, study = Store(), open_demo(folder)
    folder = study.folder
    err.print("The demo's models are tiny, so that they run on a laptop. Expect odd and wrong answers.")
    err.print(f"Its study is in {folder}")
    fetch(store, (name for _, name in study.systems_config.wanted()))
    try:
        devices = _sound_devices(study)
    except (ScreenError, SoundDeviceError) as error:
        err.print(f"{error}\nSo the demo rehearses instead, with simulated votes.")
        rehearse(folder)
        out.print()
        print_result(
            ranking.findings(standings(folder, rehearsal=True)), simulated=True, inline_warnings=True
        )
        return
    with runtime_for(study, store) as runtime:
        _open_window(study, runtime, devices, demo=True)
    err.print("To make a study of your own, run talkbooth with no command.")


def unlock() -> None:
    """Open the app again after a session whose PIN is forgotten."""
    from talkbooth.desktop.window.session.lock import release_all

    released = release_all()
    out.print("Talkbooth is unlocked. Open it, and resume the session." if released else "Nothing is locked.")


def _sound_devices(study: "Study") -> "SoundDevices":
    from talkbooth.desktop.screen import require_screen
    from talkbooth.desktop.sound.devices import SoundDevices

    require_screen()
    devices = SoundDevices(study.settings.machine)
    devices.prepare_for(study)
    return devices


def _open_window(study: "Study", runtime: "SystemRuntime", devices: "SoundDevices", **options: Any) -> None:
    from talkbooth.desktop.window.application import show_sessions
    from talkbooth.desktop.window.session.window import Launch

    show_sessions(Launch(study, runtime, devices.microphone, devices.speaker, **options))
