"""Converting safetensors checkpoints without PyTorch: Llama to GGUF, and Whisper to CTranslate2."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.store.convert.checkpoint import Checkpoint, Writer
from talkbooth.inference.store.disk import CONVERSION_SPACE
from talkbooth.inference.store.manifest import Kind
from talkbooth.resources.progress import Progress


@dataclass(frozen=True)
class Conversion:
    kind: Kind
    quantization: str
    writer: Writer

    @property
    def space_factor(self) -> float:
        return CONVERSION_SPACE[self.kind]

    def write(self, folder: Path, progress: Progress) -> str | None:
        """Return the name of the file that an engine opens, or None if it opens the folder."""
        with _settings_explained():
            return self.writer(folder, progress)


def plan(files: Sequence[Path], quantization: str | None) -> Conversion:
    """Check all that can be checked without the weights, which need not be there yet."""
    checkpoint = Checkpoint(files)
    config = checkpoint.config
    if "quantization_config" in config:
        raise ModelError("Its weights are already quantized for another engine. Add the 16-bit checkpoint.")
    with _settings_explained():
        if config.get("model_type") == "llama":
            from talkbooth.inference.store.convert import llama

            label = _choose(quantization, ("Q8_0", "Q4_K_M"))
            return Conversion("chat", label, llama.prepare(checkpoint, label))
        if config.get("model_type") == "whisper":
            from talkbooth.inference.store.convert import whisper

            return Conversion("whisper", _choose(quantization, ("int8",)), whisper.prepare(checkpoint))
        architecture = ", ".join(config.get("architectures") or [config.get("model_type") or "not stated"])
    raise ModelError(
        f"Its architecture is {architecture}, and only Llama and Whisper checkpoints are converted. "
        "For another chat model, add a GGUF file of it."
    )


def _choose(wanted: str | None, offered: Sequence[str]) -> str:
    for label in offered:
        if wanted is None or wanted.lower() == label.lower():
            return label
    raise ModelError(f"This checkpoint converts to {' or '.join(offered)}, not to {wanted}.")


@contextmanager
def _settings_explained() -> Iterator[None]:
    """The settings are users' JSON, in which any key may be missing or of the wrong type."""
    try:
        yield
    except KeyError as error:
        raise ModelError(f"Its configuration or tokenizer lacks the setting {error}.") from error
    except (TypeError, ValueError, AttributeError, ZeroDivisionError) as error:
        raise ModelError(f"Its configuration or tokenizer holds an unusable setting ({error}).") from error
