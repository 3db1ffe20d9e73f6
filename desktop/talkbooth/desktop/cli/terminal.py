"""Writing to the terminal: results on standard output, all else on standard error."""

import json
import sys

from rich.console import Console

# Markup is off because names and paths are users' text.
out = Console(markup=False, emoji=False, highlight=False, soft_wrap=True)
err = Console(markup=False, emoji=False, highlight=False, soft_wrap=True, stderr=True)


def print_json(document: object) -> None:
    """Write one strict JSON document. It is ASCII, so it survives any console's encoding."""
    sys.stdout.write(json.dumps(document, indent=2, allow_nan=False) + "\n")
