"""What a site must have for a kit to run there."""

from collections.abc import Mapping

from talkbooth.inference.base.machine import MB
from talkbooth.inference.runtime.memory_plan import least_and_most
from talkbooth.inference.store import StoredModel, size_in_words
from talkbooth.installer.kit.bundle import Bundle
from talkbooth.study.checks.check import session_bytes
from talkbooth.study.design.study import Study

APP_MEMORY = 600 * MB
SYSTEMS = {"linux": "Linux with a desktop and glibc {}", "darwin": "macOS {}", "win32": "Windows {}"}


def needs(
    study: Study, models: Mapping[str, StoredModel], bundle: Bundle | None, size: int
) -> dict[str, str]:
    """By topic. `size` is that of the study and its models. No model is named."""
    device = study.settings.machine.device
    driver = bundle.driver if bundle else None
    found = {"System": "A computer that already runs this version of Talkbooth, or a later one."}
    if bundle:
        found["System"] = (
            f"{SYSTEMS[bundle.system].format(bundle.oldest)} or newer. No administrator is needed."
        )
        instructions = ", ".join(name.upper() for name in bundle.instructions)
        found["Processor"] = (
            f"{bundle.processor} with {instructions}." if instructions else f"{bundle.processor}."
        )
    card = "An NVIDIA GPU" + (f" with driver {driver} or newer" if driver else " with its driver")
    on_gpu = device == "cuda" or (device == "auto" and driver is not None)
    # A CUDA build of llama.cpp does not load without the driver, even to use the CPU.
    found["Driver"] = f"{card}." if on_gpu or driver else "None."
    least, best = least_and_most(study.systems_config, models, "cpu")
    found["Memory"] = _memory(least + APP_MEMORY, best + APP_MEMORY, " free")
    if on_gpu:
        found["GPU memory"] = _memory(*least_and_most(study.systems_config, models, "cuda"))
    installed = size_in_words(size + (bundle.installed_size if bundle else 0))
    found["Disk"] = f"{installed}, and up to {size_in_words(session_bytes(study))} for each session."
    devices = {"a microphone": study.uses_microphone, "headphones or speakers": study.plays_sound}
    if sound := [name for name, is_used in devices.items() if is_used]:
        found["Sound"] = f"{', and '.join(sound).capitalize()}."
    found["Network"] = "A way to reach the study's servers." if study.senders and study.listens else "None."
    if any(spec.station_needs(study.systems_config) for spec in study.settings.systems):
        found["Set-up"] = (
            "The kit does not carry all that the systems need. The investigator knows what to add."
        )
    return found


def _memory(least_bytes: int, best_bytes: int, state: str = "") -> str:
    least, best = size_in_words(least_bytes), size_in_words(best_bytes)
    return f"{least}{state}." if least == best else f"{least}{state}, or {best} to keep every model loaded."
