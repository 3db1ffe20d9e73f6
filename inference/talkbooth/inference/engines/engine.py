"""What every engine says of itself, whatever its role."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from talkbooth.inference.base.machine import MB, Hardware
from talkbooth.inference.base.stored_model import Kind, Sizes, StoredModel
from talkbooth.inference.engines.listing import Listing

if TYPE_CHECKING:
    from talkbooth.inference.engines.convert.checkpoint import Checkpoint, Conversion


@dataclass(frozen=True)
class EngineOptions:
    device: str = "cpu"
    threads: int = 1
    language: str = "en"
    """The study's."""
    contexts: Mapping[str, int] = field(default_factory=dict)
    """For a chat model, the tokens of room of each system that runs on it."""
    projector: Path | None = None
    """For a chat model that is to hear."""


@dataclass(frozen=True)
class ModelFacts:
    """What a model's files state."""

    quantization: str | None = None
    licence: str | None = None


class Engine(ABC):
    """The class methods run in the app, so a module imports its native library only in `__init__`.

    An instance lives in a worker process.
    """

    role: ClassVar[Kind]
    source: ClassVar[str]
    """What it can be added from, for messages, such as "a GGUF file"."""
    libraries: ClassVar[tuple[str, ...]] = ()
    """The packages whose versions are recorded with each session."""
    opens_folder: ClassVar[bool] = False
    """Whether its `path` is the model's folder, and not the first of its files."""
    uses_metal: ClassVar[bool] = False
    conversion_space: ClassVar[float] = 0.0
    """The most disk space that a conversion takes, as a multiple of the checkpoint's size."""

    def __init__(self, path: Path, options: EngineOptions) -> None:
        self.path, self.options = path, options

    @classmethod
    @abstractmethod
    def select(cls, listing: Listing) -> Sequence[str] | None:
        """The paths of one model's files, by their names alone, or None if the source is not for this engine.

        They are stored side by side in one folder. Raises `ModelError` if one is missing, or several models fit.
        """

    @classmethod
    def check(cls, files: Sequence[Path]) -> ModelFacts:
        """Raises `ModelError` unless the selected files are a whole model of this engine."""
        return ModelFacts()

    @classmethod
    def conversion(cls, checkpoint: "Checkpoint", quantization: str | None) -> "Conversion | None":
        """None unless it converts this architecture. The weights may not have been downloaded yet."""
        return None

    @classmethod
    def sizes(cls, model: StoredModel) -> Sizes:
        return Sizes(model.size)

    @classmethod
    def memory(cls, sizes: Sizes, device: str, contexts: Iterable[int]) -> int:
        """An estimate in bytes, beyond what any worker process takes."""
        return sizes.weights + 350 * MB

    @classmethod
    def gpu_obstacle(cls, hardware: Hardware) -> str | None:
        """Why it cannot use this machine's NVIDIA card, with the fix. None if it can."""
        return f"{cls.__name__} runs only on the CPU."

    @classmethod
    def languages(cls, path: Path) -> Collection[str] | None:
        """The codes of the languages that a study can use the model in. None leaves that unchecked."""
        return None

    @classmethod
    def identity(cls, model: StoredModel) -> str:
        """What stands for the model in a system's fingerprint. Systems that differ in it are never pooled."""
        return f"{model.engine} {model.sha256}"

    @property
    def device(self) -> str:
        """Where it really computes, once it has run. A library may fall back on the CPU without a word."""
        return "cpu"

    @abstractmethod
    def prove(self) -> str:
        """Run a real inference and return `device`."""

    def warm_up(self) -> None:  # noqa: B027 (an engine need not override it)
        """Called on a GPU, which loads or compiles each kernel when it is first used."""
