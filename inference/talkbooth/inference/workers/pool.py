"""The workers of a study: started on demand, restarted when dead, and unloaded to make room."""

import threading
from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass
from typing import Any

from talkbooth.inference.base.errors import ModelError, ResponseError
from talkbooth.inference.hardware.memory import to_unload
from talkbooth.inference.workers.worker import LOAD_TIMEOUT_S, Worker
from talkbooth.resources.errors import Cause


@dataclass(frozen=True)
class WorkerSpec:
    """How to load one model."""

    device: str
    need: int
    start: Callable[[Worker[Any], str], str]
    """Builds the engine for a device, runs a real inference, and returns the device that did it."""


class WorkerPool:
    def __init__(
        self, specs: Mapping[str, WorkerSpec], budgets: Mapping[str, int], *, strict: bool, timeout_s: float
    ) -> None:
        """`budgets` are by device. With `strict`, a model runs on its planned device or not at all."""
        self._specs = specs
        self._budgets = budgets
        self._strict = strict
        self._timeout_s = timeout_s
        self._loading = threading.RLock()
        self._changing = threading.Lock()
        self._closed = False
        self._starting: Worker[Any] | None = None
        # The least recently wanted come first.
        self._workers: dict[str, Worker[Any]] = {}
        self.devices: dict[str, str] = {}
        self.notes: list[str] = []

    @property
    def running(self) -> dict[str, int]:
        """The process id of each model that is loaded."""
        return {name: worker.pid for name, worker in self._workers.copy().items() if worker.alive}

    def worker(self, name: str) -> Worker[Any]:
        worker = self._workers.get(name)
        if worker is None:
            raise ResponseError(f"{name} is not loaded.")
        return worker

    def load(self, wanted: Set[str]) -> None:
        """Returns once each of these models has run an inference. Raises `ModelError` if one cannot."""
        with self._loading:
            leaving = [name for name, worker in self._workers.items() if not worker.alive]
            staying = [name for name in self._workers if name not in leaving]
            for device, budget in self._budgets.items():
                needs = {name: spec.need for name, spec in self._specs.items() if spec.device == device}
                leaving += to_unload(staying, wanted, needs, budget)
            for name in leaving:
                self._workers.pop(name).close()
            for name in sorted(wanted):
                worker = self._workers.get(name) or self._start(name)
                self._workers = {key: each for key, each in self._workers.items() if key != name} | {
                    name: worker
                }

    def close(self) -> None:
        with self._changing:
            self._closed = True
            if self._starting:
                self._starting.close()
        with self._loading:
            while self._workers:
                self._workers.popitem()[1].close()

    def _start(self, name: str) -> Worker[Any]:
        # Once a model has moved to the CPU it stays there, so that one session does not mix devices.
        device = self.devices.get(name, self._specs[name].device)
        try:
            return self._start_on(name, device)
        except ModelError as error:
            if self._strict or self._closed or device == "cpu" or name in self.devices:
                raise
            self.notes.append(f"{name} runs on the CPU. On the GPU: {error}")
            return self._start_on(name, "cpu")

    def _start_on(self, name: str, device: str) -> Worker[Any]:
        with self._changing:
            if self._closed:
                raise ModelError("The models were unloaded.")
            # A driver can compile kernels for minutes within the first inference, and that is no hang.
            worker = self._starting = Worker[Any](name, max(self._timeout_s, LOAD_TIMEOUT_S))
        try:
            used = self._specs[name].start(worker, device)
            if used != device:
                raise ResponseError(
                    f"{name} was asked to use {device}, but its inference ran on {used}.", Cause.GPU
                )
        except BaseException as error:
            worker.close()
            if isinstance(error, ResponseError):
                raise ModelError.of([error], "A model failed to load.") from error
            raise
        finally:
            self._starting = None
        worker.set_timeout(self._timeout_s)
        self.devices[name] = used
        return worker
