"""Emoji and other pictures in a reply. Those that say something become words or stay, and the rest go."""

import re
import unicodedata

from talkbooth.inference.text.words import words_for_signs

_YES, _NO = "✅✓✔☑🗸", "❌✗✘✕✖❎☒🚫⛔👎"
_VERDICT = re.compile(f"[{_YES}{_NO}👍]+")
_STARS = re.compile("🌟+|[★⭐☆✩](?:(?: [★⭐☆✩](?![★⭐☆✩]))+|[★⭐☆✩½]*)")
# A rating may go on in the next word.
UNFINISHED = re.compile("[★⭐☆✩]\ufe0f?\\Z")
_RATED = re.compile(r"(?:[:|(]|\b(?:(?:give|gave|rate)s? \w+|gets|rated))[\s*]*\Z")
# Where a picture stands for a word that the sentence cannot do without. eSpeak says its name.
_WORD_DUE = re.compile(r"\b(?:I|is|are|was|were|be|means|and|or)[ *]+\Z")
# Traffic lights, trends and sexes tell things apart wherever they stand.
_TELLING = re.compile("[🟢🟡🟠🔴📈📉♀♂]")
_PLAIN_SIGNS = str.maketrans(
    {"➕": "+", "➖": "−", "➗": "÷", "🟰": "=", "➡": "→", "➔": "→", "➜": "→", "⬅": "←", "⬆": "↑", "⬇": "↓"}
    | {"🔟": "10\u20e3", "🅰": "A", "🅱": "B", "🆎": "AB", "🅾": "O", "\ufe0f": ""}
    | {chr(code): f"{unicodedata.numeric(chr(code)):g}\u20e3" for code in range(0x2776, 0x2794)}
)
_EMOJI = re.compile(
    # A suit after a card's rank stays. The gap leaves the musical signs, as in F♯.
    r"(?P<card>(?<![^\W\d])[\dAKQJ][♠♥♦♣])|(?P<space> *)(?:[\U0001f000-\U0001faff\u2600-\u2668\u2670-\u27bf"
    r"\u2b00-\u2bff\u231a\u231b\u23e9-\u23fa\u20e3\U000e0020-\U000e007f]\u200d?)+"
)
# These stand for the marks until the emoji are gone, in a language for which there are no words.
_KEPT = str.maketrans("\ufdd0\ufdd1\ufdd2", "✓✗★")


def plain_signs(text: str) -> str:
    return text.translate(_PLAIN_SIGNS)


def starts_with_verdict(text: str) -> bool:
    return bool(_VERDICT.match(text.lstrip(" *_")))


def ends_with_verdict(text: str) -> bool:
    """With a tick, a cross or a star."""
    return plain_signs(text).rstrip(" *_").endswith(tuple(f"{_YES}{_NO}👍★⭐☆"))


def without_pictures(text: str, line: str, language: str) -> str:
    """`line` is what came before `text` on its line."""
    words = words_for_signs(language)

    def verdict(found: re.Match[str]) -> str:
        before, mark = (line + found.string[: found.start()]).strip(" *_"), found[0][0]
        word = words.get("no", "\ufdd1") if mark in _NO else words.get("yes", "\ufdd0")
        if mark in "✕✖" and before[-1:].isdigit() and not starts_with_verdict(before):
            return "×"
        if not before.rpartition("|")[2].strip(" *_"):
            return word.capitalize() + (" " if "|" in before else ": ")
        if starts_with_verdict(before) and not _VERDICT.fullmatch(before) and before[-1] not in ".!?":
            return f", {word}: "
        # After a cheer it is decoration, as a raised thumb is unless it heads a line or follows a colon.
        if (mark == "👍" and not before.endswith(":")) or (mark in _YES and before.endswith("!")):
            return found[0]
        return word if before.endswith("(") else f" ({word})"

    def rating(found: re.Match[str]) -> str:
        before, stars = line + found.string[: found.start()], found[0].replace(" ", "")
        full, empty = sum(map(stars.count, "★⭐🌟")), sum(map(stars.count, "☆✩"))
        count = f"{full}.5" if "½" in stars else str(full)
        if len(stars) == 1 and before.rstrip()[-1:].isdigit():
            return " " + words.get("stars", "\ufdd2").format(count="").strip(" :")
        if (len(stars) == 1 or "🌟" in stars) and not _RATED.search(before):
            return stars
        if empty:
            pattern = words.get("stars_of", "{count}/{of} \ufdd2")
        else:
            pattern = (count == "1" and words.get("star")) or words.get("stars", "{count} \ufdd2")
        after = " " if found.string[found.end() :][:1].isalnum() else ""
        return (" " if before[-1:].isalnum() else "") + pattern.format(count=count, of=len(stars)) + after

    def gone(found: re.Match[str]) -> str:
        before, after = line + found.string[: found.start()], found.string[found.end() :][:1]
        pictures = found[0].strip()
        counted = len(pictures) > 1 and pictures[0] == pictures[1] and _RATED.search(before)
        if found["card"] or counted or _TELLING.match(pictures) or _WORD_DUE.search(before + found["space"]):
            return found[0]
        if after in tuple(".,;:!?)"):
            return ""
        return " " if before[-1:].isascii() and before[-1:].isalnum() and after.isalnum() else found["space"]

    text = _STARS.sub(rating, _VERDICT.sub(verdict, text))
    return _EMOJI.sub(gone, text).translate(_KEPT)
