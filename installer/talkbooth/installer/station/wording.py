"""Words for a station's screen: no system or model is named, and no remedy needs a terminal."""

from collections.abc import Iterable

from talkbooth.inference.store import home_folder
from talkbooth.resources.drives import drive_of
from talkbooth.resources.errors import Cause, Problem
from talkbooth.study.checks.check import Diagnosis

REINSTALL = "Install the kit again, which repairs it. No session is lost."
DIAGNOSTICS = "If that does not help, press Save diagnostics and send the file to the investigator."
CHANGED = f"The study's files on this computer have changed or are damaged. {REINSTALL}"
_FOR_THE_INVESTIGATOR = ("blinding", "language")
_NOT_STARTED = f"The models could not be started. {REINSTALL} {DIAGNOSTICS}"
_MISSING = f"A model is missing or damaged. {REINSTALL}"
_ABOUT_SYSTEMS: dict[Cause | None, str] = {
    Cause.MODEL_MISSING: _MISSING,
    Cause.MODELS_MISSING: _MISSING,
    Cause.MODEL_UNKNOWN: _MISSING,
    Cause.MODEL_DAMAGED: _MISSING,
    Cause.MEMORY: f"There is not enough memory for the models. Close other programs, or restart. {DIAGNOSTICS}",
    Cause.GPU: f"The study needs an NVIDIA GPU, and none is working. Restart the computer. {DIAGNOSTICS}",
    Cause.API_KEY: "A server's API key is missing on this computer, or was refused. Ask the investigator for it.",
    Cause.SERVER: f"A server cannot be reached, or refused to answer. Check the network. {DIAGNOSTICS}",
    Cause.TIMEOUT: f"One of the systems took too long to answer. Close other programs. {DIAGNOSTICS}",
}
_REMEDIES: dict[Cause | None, str] = {
    Cause.SOUND_DEVICE: "Choose the device and set its level in the computer's own sound settings.",
    Cause.DISK_FULL: "Delete other files to make room.",
    Cause.NOT_A_STUDY: REINSTALL,
    Cause.NO_CONSENT: "Ask the investigator for an update. Unfinished sessions can be resumed.",
}


def about_systems(problems: Iterable[Problem], otherwise: str = _NOT_STARTED) -> str:
    """By their causes alone, since a file's name or an architecture gives a model away."""
    full = f"The drive at {drive_of(home_folder())}, which holds the models, is full. {_REMEDIES[Cause.DISK_FULL]}"
    words = _ABOUT_SYSTEMS | {Cause.DISK_FULL: full}
    return "\n".join(dict.fromkeys(words.get(problem.cause, otherwise) for problem in problems))


def without_terminal(problems: Iterable[Problem]) -> str:
    return "\n".join(f"{problem.text} {_REMEDIES.get(problem.cause, '')}".strip() for problem in problems)


def for_site(finding: Diagnosis) -> Diagnosis | None:
    """None for what only the investigator could change."""
    if finding.topic in _FOR_THE_INVESTIGATOR:
        return None
    match finding.topic, finding.level:
        case "memory", "ok":
            text = "There is enough for the models."
        case "engines", "ok":
            text = f"Each ran a real inference, on the {'GPU' if finding.on_gpu else 'CPU'}."
        case "engines", _:
            text = "Some models run on the CPU, although this computer has a GPU. Answers may be slow."
        case "models", "failure":
            text = about_systems(finding.problems)
        case "replies", "warning" | "failure":
            text = about_systems(
                finding.problems, f"One of the systems did not answer. Check again. {DIAGNOSTICS}"
            )
        case "protocol" | "items", "warning" | "failure":
            text = CHANGED
        case _:
            text = without_terminal(finding.problems)
    return finding.model_copy(update={"text": text})
