"""The bootstrap's command line."""

import os
import signal
import sys
from collections.abc import Sequence

from . import bundle, handover, system_needs
from .console import CHECKOUT, SetupError, bootstrap_line, say
from .environment import Environment
from .sequence import is_ready, set_up

USAGE = """Sets Talkbooth up in this checkout's .venv if that is still to do, then runs it.

  {bootstrap} COMMAND

  demo            Fetch the small models and open a sample session
  test [ARG...]   Add the test tools and run pytest, from the top of the checkout
  setup           Only set up: check every step again, and repair what is broken
  bundle          Build the app for field kits. --cuda builds it for NVIDIA GPUs, --out FOLDER elsewhere
  anything else   Goes to the talkbooth command, whose own help follows once set up

Settings are in docs/setup.md.
"""


def main(arguments: Sequence[str]) -> int:
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        return _run(arguments)
    except SetupError as error:
        problem = str(error)
    except OSError as error:
        problem = f"{error.strerror}: {error.filename}" if error.filename else str(error)
    except KeyboardInterrupt:
        say(f"\nSet-up was interrupted. To carry on: {bootstrap_line(*arguments)}")
        return 130
    say(f"\nSet-up stopped. {problem}\nThen run again: {bootstrap_line(*arguments)}")
    return 2


def _run(arguments: Sequence[str]) -> int:
    command, *rest = arguments or [""]
    if command in ("-h", "--help"):
        say(USAGE.format(bootstrap=bootstrap_line()))
        if not is_ready(command):
            return 0
    if command == "setup" and rest:
        say(f"setup takes no arguments, and was given {rest[0]}. See {bootstrap_line('--help')}")
        return 2
    if command == "bundle":
        bundle.build(rest)
        return 0

    # Without a screen, demo rehearses, and the others say so themselves.
    has_window = command in ("", "demo", "run") and _has_screen() and "--help" not in rest
    desktop = system_needs.DESKTOP if has_window else ()
    set_up(command, [*system_needs.DESKTOP, *system_needs.TESTS] if command == "test" else desktop)

    venv, code = Environment(), 0
    talkbooth = [str(venv.program("talkbooth")), *arguments]
    next_step = f"Next, try the demo: {bootstrap_line('demo')}"
    if command == "test":
        code = handover.wait_for([str(venv.program("pytest")), *rest], venv.variables(), CHECKOUT)
    elif command == "demo":
        code = handover.wait_for(talkbooth, venv.variables())
        next_step = f"Next, start your own study: {bootstrap_line('new', 'my-study', '--template', 'arena')}"
    elif command != "setup":
        return handover.become(talkbooth, venv.variables())
    if code == 0:
        say(f"\n{next_step}")
    return code


def _has_screen() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))
