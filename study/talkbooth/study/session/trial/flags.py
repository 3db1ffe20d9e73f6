"""The rules, fixed in advance, by which a trial counts as no longer blind."""

import re
from collections.abc import Iterable

from talkbooth.inference.systems.specs import SystemSpec

_INTRODUCTION = r"(?:I am|I['’]m|my name is|call me|called|named)\s+"


def names_itself(system: SystemSpec, text: str) -> bool:
    """Its name in the study can be a plain word such as "brief", so that counts only as an introduction."""
    return mentions(system.self_names, text) or _holds(_INTRODUCTION + _loosely(system.name), text)


def mentions(phrases: Iterable[str], text: str) -> bool:
    return any(_holds(_loosely(phrase), text) for phrase in phrases)


def _loosely(phrase: str) -> str:
    return r"[\s_-]*".join(map(re.escape, re.split(r"[\s_-]+", phrase)))


def _holds(pattern: str, text: str) -> bool:
    # Whole words only, though a version number may follow, and East Asian scripts have no word borders.
    letter = r"[^\W\d_\u0e00-\u0e7f\u2e80-\ud7af]"
    return re.search(f"(?<!{letter}){pattern}(?!{letter})", text, re.IGNORECASE) is not None
