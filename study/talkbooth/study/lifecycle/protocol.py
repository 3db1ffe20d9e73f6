"""Freezing a study, and amending it afterwards."""

import functools
import importlib.metadata
import platform
from collections.abc import Iterator, Mapping
from typing import Any

import psutil

from talkbooth.inference.base import cuda
from talkbooth.inference.engines.registry import engine_versions
from talkbooth.inference.store import Store, size_in_words
from talkbooth.inference.systems.shared_settings import digest
from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.settings import Settings
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle.station import require_home
from talkbooth.study.record import layout, study_log
from talkbooth.study.record.competitors import SetupCompetitors, follow
from talkbooth.study.record.events import Amended, Setup

# Nothing here reaches a participant or a system. The systems are fingerprinted on their own.
FREE = {"title", "participants", "consent_outside", "machine", "systems", "judges", "benchmarks"}

Descriptions = Mapping[str, dict[str, Any]]


class AmendmentNeededError(StudyError):
    def __init__(self, study: Study, changes: list[str]) -> None:
        super().__init__(
            f"{study.folder} has changed since it was frozen: {', '.join(changes)}.",
            Cause.STUDY_CHANGED,
            f'Undo the change, or record it with: talkbooth amend "{study.folder}" --reason "why"',
        )
        self.changes = changes


def versions() -> dict[str, str]:
    packages = {name: importlib.metadata.version(name) for name in ("talkbooth", "duckdb", "numpy")}
    return (
        packages | engine_versions() | {"python": platform.python_version(), "platform": platform.platform()}
    )


@functools.cache
def _computer() -> dict[str, str]:
    """For the report's apparatus."""
    gpu, cores = cuda.find_gpu(), psutil.cpu_count(logical=False)
    described = {
        "processor": f"{platform.processor() or platform.machine()}, {cores} cores",
        "memory": size_in_words(psutil.virtual_memory().total),
    }
    return described | ({"gpu": f"{gpu.name}, {size_in_words(gpu.total_bytes)}"} if gpu else {})


def setup_of(study: Study, systems: Descriptions) -> Setup:
    return Setup(
        fingerprint=digest(_protocol(study.settings, systems, study.files)),
        settings=study.settings.model_dump(mode="json"),
        systems=dict(systems),
        files=dict(study.files),
        versions=versions() | _computer(),
    )


def setup_from(study: Study, store: Store) -> Setup:
    """With no regard to whether this machine could run it."""
    models = study.systems_config.resolve(store)
    return setup_of(
        study, {spec.name: study.systems_config.describe(spec, models) for spec in study.settings.systems}
    )


def in_force(study: Study) -> Amended | None:
    """None until the study is frozen."""
    return max(study_log.entries(study.folder, Amended), key=lambda entry: entry.number, default=None)


def changes(old: Setup, new: Setup) -> list[str]:
    """The keys in which two protocols differ. A system is not named, since a moderator may read this."""
    before, after = (_protocol(Settings.model_validate(s.settings), s.systems, s.files) for s in (old, new))
    return list(_differences(before, after))


def renewed(old: Setup, new: Setup) -> int:
    """How many systems keep their names and become new competitors."""
    before, after = (entry.competitors for entry in follow([old, new]))
    return sum(name in before and each not in before.values() for name, each in after.items())


def entered(study: Study, systems: Descriptions) -> SetupCompetitors:
    """These systems as competitors, in view of all the amendments before them."""
    amendments = sorted(study_log.entries(study.folder, Amended), key=lambda entry: entry.number)
    return follow([*(entry.setup for entry in amendments), setup_of(study, systems)])[-1]


def freeze(study: Study, setup: Setup, by: str = "the first real session") -> int:
    """The amendment that a real session runs under. The first call freezes the study. Hold `deciding`."""
    current = in_force(study)
    if current is None:
        _log(study, setup, 0, f"Frozen by {by}.", None)
        return 0
    if differences := changes(current.setup, setup):
        raise AmendmentNeededError(study, differences)
    return current.number


def amend(study: Study, setup: Setup, reason: str, author: str | None = None) -> tuple[int, list[str]]:
    """Record the study as it is now. Returns the amendment's number and what changed."""
    if not reason.strip():
        raise StudyError("An amendment needs a reason.")
    require_home(study.folder, "be amended")
    with layout.deciding(study.folder):
        current = in_force(study)
        if current is None:
            raise StudyError("The study is not frozen until its first real session or kit, so just edit it.")
        differences = changes(current.setup, setup)
        if not differences:
            raise StudyError("The protocol has not changed, so there is nothing to amend.")
        _log(study, setup, current.number + 1, reason.strip(), author)
    return current.number + 1, differences


def _log(study: Study, setup: Setup, number: int, reason: str, author: str | None) -> None:
    entry = Amended(
        number=number, author=study_log.author(author), reason=reason, study_file=study.source, setup=setup
    )
    study_log.log(study.folder, entry)


def _protocol(settings: Settings, systems: Descriptions, files: Mapping[str, str]) -> dict[str, Any]:
    # Defaults are left out, so that a key added by a later release changes no fingerprint.
    protocol = settings.model_dump(mode="json", exclude=FREE, exclude_defaults=True)
    names = sorted(
        [spec.name, systems[spec.name]["fingerprint"], *spec.self_names] for spec in settings.systems
    )
    if settings.sends_to_judge:
        protocol["judges"] = "Participants are asked whether their questions may go to a server."
    return protocol | {"systems": names, "files": dict(files)}


def _differences(old: Mapping[str, Any], new: Mapping[str, Any], prefix: str = "") -> Iterator[str]:
    for key in sorted({*old, *new}):
        before, after = old.get(key), new.get(key)
        if before == after:
            continue
        if not prefix and all(isinstance(side, dict | None) for side in (before, after)):
            yield from _differences(before or {}, after or {}, f"{key}.")
        else:
            yield prefix + key
