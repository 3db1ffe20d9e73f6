"""The fonts on this computer, and which letters they have."""

import contextlib
import functools
import re
import sys
from importlib.resources import files
from pathlib import Path


def bundled_fonts() -> list[Path]:
    """A site's computer may have no font at all, so the app brings its own."""
    if not getattr(sys, "frozen", False):
        return []
    latin = Path(str(files("matplotlib")), "mpl-data", "fonts", "ttf")
    others = Path(str(files("talkbooth.resources")), "fonts").glob("*")
    return [*(latin / f"{name}.ttf" for name in ("DejaVuSans", "DejaVuSans-Bold", "DejaVuSansMono")), *others]


def undrawable(characters: set[str]) -> set[str]:
    for path, _ in plain_fonts():
        characters = characters and characters - drawn_by(path, characters)
    return characters


def drawn_by(path: str, characters: set[str]) -> set[str]:
    from matplotlib.ft2font import FT2Font

    font = FT2Font(path)
    return {character for character in characters if font.get_char_index(ord(character))}


@functools.cache
def plain_fonts() -> list[tuple[str, str]]:
    """Paths and families, upright sans first. Matplotlib's own list misses fonts installed since it was made."""
    from matplotlib import font_manager
    from matplotlib.ft2font import FT2Font

    found = []
    for path in [*font_manager.findSystemFonts(), *map(str, bundled_fonts())]:
        with contextlib.suppress(OSError, RuntimeError, ValueError):
            font = FT2Font(path)
            # A PDF cannot hold colour emoji, and a font of last resort draws only boxes.
            if font.scalable and not re.search(
                "colou?r ?emoji|last ?resort", font.family_name, re.IGNORECASE
            ):
                plain = font.style_name in ("Regular", "Book", "Normal", "Medium")
                found.append((not plain, "Sans" not in font.family_name, path, font.family_name))
    return [(path, family) for *_, path, family in sorted(found)]
