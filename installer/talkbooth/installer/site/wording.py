"""Words for a station's screen: no system or model is named, and no remedy needs a terminal."""

import re

from talkbooth.study.record.events import Finding

REINSTALL = "Install the kit again, which repairs it. No session is lost."
DIAGNOSTICS = "If that does not help, press Save diagnostics and send the file to the investigator."
CHANGED = f"The study's files on this computer have changed or are damaged. {REINSTALL}"
_SOUND = "Choose the device and set its level in the computer's own sound settings."
_FOR_THE_INVESTIGATOR = ("consent", "blinding", "language")
_NEEDS_A_TERMINAL = re.compile(
    r"`|talkbooth \w|\[machine\]|study\.toml| = |set-up|install lib|move the study"
)


def without_terminal(text: str) -> str:
    lines = (re.split(r"(?<=\.) ", line) for line in text.splitlines())
    kept = (" ".join(each for each in line if not _NEEDS_A_TERMINAL.search(each)) for line in lines)
    return "\n".join(filter(None, kept))


def about_models(error: str) -> str:
    """None of an engine's own words are passed on, since a file's name or an architecture gives a model away."""
    if re.search("is damaged|on this machine[. ]|cannot be read", error):
        return f"A model is missing or damaged. {REINSTALL}"
    if "memory" in error:
        return f"There is not enough memory for the models. Close other programs, or restart. {DIAGNOSTICS}"
    if re.search("cuda|GPU", error):
        return f"The study needs an NVIDIA GPU, and none is working. Restart the computer. {DIAGNOSTICS}"
    return f"The models could not be started. {REINSTALL} {DIAGNOSTICS}"


def about_sound(text: str) -> str:
    return f"{without_terminal(text)} {_SOUND}".strip()


def for_site(finding: Finding) -> Finding | None:
    """None for what only the investigator could change."""
    if finding.topic in _FOR_THE_INVESTIGATOR:
        return None
    match finding.topic, finding.level:
        case "memory", _:
            text = "There is enough for the models."
        case "engines", "ok":
            text = f"Each ran a real inference, on the {'GPU' if 'the GPU' in finding.text else 'CPU'}."
        case "engines", _:
            text = "Some models run on the CPU, although this computer has a GPU. Answers may be slow."
        case _, "ok":
            text = without_terminal(finding.text)
        case "models", _:
            text = about_models(finding.text)
        case "replies", _:
            text = f"One of the systems did not answer. Check again. {DIAGNOSTICS}"
        case "protocol" | "items", _:
            text = CHANGED
        case "disk", _:
            text = f"{without_terminal(finding.text)} Delete other files to make room."
        case _:
            text = about_sound(finding.text)
    return finding.model_copy(update={"text": text})
