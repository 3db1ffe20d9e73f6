"""What this machine has for models to run on."""

from collections.abc import Mapping, Set
from dataclasses import dataclass, replace

import psutil

from talkbooth.inference.base import cuda

MB = 1_000_000
GB = 1_000_000_000
# The bytes that a desktop and its driver keep, of a card that also drives the screen and of main memory alike.
DESKTOP = 1500 * MB


@dataclass(frozen=True)
class Hardware:
    gpu: cuda.Gpu | None
    free_ram: int
    llama_backends: Set[str]
    onnxruntime: Mapping[str, str]
    total_ram: int = 0

    @classmethod
    def here(cls) -> "Hardware":
        ram = psutil.virtual_memory()
        return cls(
            cuda.find_gpu(), ram.available, cuda.llama_backends(), cuda.onnxruntime_packages(), ram.total
        )

    def idle(self) -> "Hardware":
        """As it would be with every other program closed."""
        gpu = self.gpu and replace(
            self.gpu, free_bytes=max(self.gpu.free_bytes, self.gpu.total_bytes - DESKTOP)
        )
        return replace(self, gpu=gpu, free_ram=max(self.free_ram, self.total_ram - DESKTOP))

    def card_obstacles(self) -> dict[str, str]:
        return cuda.card_obstacles(self.gpu.driver, self.gpu.capability) if self.gpu else {}
