"""Classes by name, imported when first used. Talkbooth's own and other packages' are entered alike."""

import functools
from collections.abc import Mapping
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from talkbooth.inference.base.errors import ModelError


class Registry:
    """`built_in` gives "module:Class" by name, and installed packages add names under the entry-point `group`.

    Only `load` runs anyone's code. `noun` is what errors call an entry, such as "voice engine".
    """

    def __init__(self, noun: str, group: str, built_in: Mapping[str, str]) -> None:
        self.noun, self.group = noun, group
        self.built_in = {name: EntryPoint(name, target, group) for name, target in built_in.items()}

    def names(self) -> list[str]:
        """Talkbooth's own come first."""
        return list(dict.fromkeys([*self.built_in, *sorted(entry.name for entry in self._added)]))

    def entry(self, name: str) -> EntryPoint:
        """Its `value` is "module:Class", and its `dist` is the package that added it, or None.

        A package cannot take a name of Talkbooth's own, so installing one never changes a study that ran before.
        """
        if name in self.built_in:
            return self.built_in[name]
        entries = [entry for entry in self._added if entry.name == name]
        if not entries:
            raise ModelError(
                f"There is no {self.noun} named {name!r} here. "
                f"Use one of {', '.join(self.names())}, or install the package that adds it."
            )
        if len(entries) > 1:
            packages = " and ".join(sorted(map(_package, entries)))
            raise ModelError(f"{packages} each add a {self.noun} named {name!r}. Uninstall all but one.")
        return entries[0]

    def load(self, name: str) -> Any:
        """Raises `ModelError` if the name is unknown, is taken twice or cannot be imported."""
        entry = self.entry(name)
        try:
            return entry.load()
        except (Exception, SystemExit) as error:
            raise ModelError(
                f"The {self.noun} {name!r} of {_package(entry)} cannot be loaded from {entry.value}. "
                f"{type(error).__name__}: {error}"
            ) from error

    @functools.cached_property
    def _added(self) -> list[EntryPoint]:
        # Reading every package's metadata takes tens of milliseconds, which a built-in name never costs.
        return list(entry_points(group=self.group))


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else "Talkbooth"
