"""Markdown, HTML and control tokens within a line.

A CommonMark parser will not do: it needs the whole paragraph, and it reads `2*3 and 4*5` as `23 and 45` with
emphasis. Here a mark goes only where it cannot be arithmetic or code.
"""

import html
import re

from talkbooth.inference.text import latex, symbols
from talkbooth.inference.text.phrasing import UNSPACED, ends_sentence

_TOKENS = (
    # A token that opens a turn is followed by the speaker's role.
    r"(?:<\|(?:im_start|start_header_id|start_of_role)\|>|<start_of_turn>)(?:assistant|model)"
    r"|<[|｜][^<>\s]*>|<[^<>\s]*[|｜]>|</?s>|<(?:seed:)?(?:bos|eos|pad|unk|(?:start|end)_of_\w+)>|\[/?INST\]"
    r"|\[END FINAL RESPONSE\]|\[e~\[|</?(?i:response|answer|final|final_answer|output|assistant)>"
)
_ADDRESS = r"(?:https?://|www\.)[^\s<>`*]*[^\s<>`*_.,;:!?]"
_TARGET = r"\((?=[^()\s]*(?::|\.[a-z]|/[a-z])|#|url\)|link\))(?:[^()]|\([^()]*\))*\)"
_SPAN = re.compile(
    r"(?P<ticks>`{1,3}+)(?P<code>[^`]++)(?P=ticks)"
    r"|(?P<struck> ?(?:(?P<stars>\*{0,3})~~(?=[^\s~]).*?(?<=\S)~~(?P=stars)|<(?P<tag>del|s|strike)>.*?</(?P=tag)>))"
    # A footnote's mark. One that could be an index or an array is left whole.
    rf"|(?P<note>\[\^\w+\]|【\d[^】]*】|(?:(?<=[^.][.!?。”])|(?<=[.!?]\")|(?<=[^\W\d],))(?:\[\d[\d,–-]*\](?:{_TARGET})?)+)"
    rf"|(?P<numbered>\[\d+\]){_TARGET}|!?\[(?P<label>(?:[^\[\]]|\[[^\[\]]*\])*)\]{_TARGET}"
    rf"|<(?P<bracketed>{_ADDRESS})>|(?P<address>{_ADDRESS})"
    r"|(?<= )(?P<lone_tag><[a-z]+\d?>)(?![^\s.,;:])"
    rf"|(?P<formula>{latex.FORMULA.pattern})"
    r"|\\(?P<escaped>[*_#$%&~`|.!<>])(?![^\s]*\\[A-Za-z])|(?P<entity>&(?:[a-z]{2,6}|#\d+);)",
    re.DOTALL,
)
_TAGS = re.compile(
    rf"{_TOKENS}|</?(?:b|i|u|em|strong|code|ul|ol|sub|ins|mark|small|span|div)>|[\x00-\x08\x0e-\x1f\ufffd]"
)
_BREAK = re.compile(r"</?(?:p|br|li|h[1-6]) ?/?>")
# What is struck out, and a formula set apart, can be long.
_BLOCK_OPENS = re.compile(r"~~(?=[^\s~])|<(?:del|s|strike)>|\\\[|(?<!\$)\$\$(?!\$)|\\begin\{")
_LINK_OPENS = re.compile(r"(?<!\w)\[(?!\d)(?:[^\[\]]|\[[^\[\]]*\])*+(?:\[[^\[\]]*)?\Z")
_OPENS = re.compile(r"`|\[[^\[\]]*\Z|\]\([^()]*\Z|<(?:br|sup>[^<]*)\Z")
_TERM = r"[-−]?[$£€]?[\d(]"
_RUN = re.compile(r"\*+|_+")
# Stands for a span that is finished with, so that no later rule looks into it.
_HELD = "\ufdef"
# The longest wait for the end of a span, in words.
MOST_WORDS = 40
MOST_BLOCK_WORDS = 250


class MarkupCleaner:
    """Takes a line's words, each with the space before it, and gives plain text as soon as that is certain."""

    def __init__(self, language: str, *, table: bool = False) -> None:
        self._language = language
        self._table = table
        self._read = ""
        self._held = ""
        self._emphasis: list[str] = []

    @property
    def is_open(self) -> bool:
        """Whether it waits for something that may run over several lines."""
        return bool(_BLOCK_OPENS.search(_SPAN.sub(_HELD, self._held)))

    def feed(self, word: str) -> str:
        self._held += symbols.plain_signs(word).replace(_HELD, "")
        return "" if self._waits() else self.finish()

    def finish(self) -> str:
        kept: list[str] = []
        text = _SPAN.sub(lambda found: self._span(found, kept), self._held)
        text = re.sub(r"<sup>([^<]*)</sup>", _superscript, text)
        text = re.sub(r"(?<=\d)<sub>", "_", text)
        text = _BREAK.sub(" ", _TAGS.sub("", text))
        text, self._emphasis, _ = self._without_emphasis(text)
        text = symbols.without_pictures(text, self._read, self._language)
        text = re.sub(r"(?<![A-Za-z])`|`(?![A-Za-z])", "", text)
        if self._table:
            # A comma keeps the number in one cell from joining the number in the next.
            text = re.sub(r"(?<=[^\W\d_]) *\||(?<=[.!?:,]) *\|", " ", text.strip(" |"))
            text = " " + re.sub(r"(?: *\|)+", ", ", text)
        self._read, self._held = (self._read + self._held)[-400:], ""
        spans = iter(kept)
        return re.sub(_HELD, lambda _: next(spans), text)

    def _waits(self) -> bool:
        rest = _SPAN.sub(_HELD, self._held)
        long = self._table or _BLOCK_OPENS.search(rest)
        if (
            len(self._held.split()) > (MOST_BLOCK_WORDS if long else MOST_WORDS)
            or len(_BLOCK_OPENS.findall(rest)) > 4
        ):
            return False
        if long:
            return True
        if any(each.search(rest) for each in (_LINK_OPENS, latex.UNFINISHED, symbols.UNFINISHED)):
            return True
        undecided = _OPENS.search(rest) or self._without_emphasis(rest)[2]
        return bool(undecided) and not ends_sentence(rest, language=self._language)

    def _span(self, found: re.Match[str], kept: list[str]) -> str:
        if found["struck"] or found["note"]:
            before, after = found.string[: found.start()][-1:], found.string[found.end() :][:1]
            spaced = found[0].startswith(" ") and after not in tuple(".,;:!?")
            return " " if spaced or (before.isdigit() and after.isdigit()) else ""
        if found["label"] is not None:
            return _SPAN.sub(lambda inner: self._span(inner, kept), found["label"])
        if found["lone_tag"]:
            # Markup touches the text that it marks. In the middle of a sentence, this tag is spoken of.
            if not re.search(r"[^\W\d_],? +\Z", self._read + found.string[: found.start()]) or re.match(
                _TOKENS, found[0]
            ):
                return found[0]
            kept.append(found[0])
        elif found["formula"]:
            text = latex.plain_formula(found["formula"])
            # Next to a digit, its own digits would make another number.
            before, after = found.string[: found.start()][-1:], found.string[found.end() :][:1]
            text = f" {text}" if before.isdigit() and text[:1].isdigit() else text
            kept.append(f"{text} " if after.isdigit() and text[-1:].isdigit() else text)
        elif found["entity"]:
            kept.append(html.unescape(found["entity"]))
        else:
            names = ("code", "numbered", "bracketed", "address", "escaped")
            kept.append(next(found[name] for name in names if found[name]))
        return _HELD

    def _without_emphasis(self, text: str) -> tuple[str, list[str], bool]:
        """With the marks that are open after it, and whether one that stays may yet prove to be emphasis."""
        whole = self._read[-2:] + text
        offset = len(whole) - len(text)
        opened: list[tuple[str, range]] = [(mark, range(0)) for mark in self._emphasis]
        dropped: set[int] = set()
        for run in _RUN.finditer(whole, offset):
            mark, places = run[0], range(*run.span())
            before, after = whole[: run.start()], whole[run.end() :]
            if len(mark) > 3:
                continue
            if _may_close(mark, before, after) and any(each[0] == mark[0] for each, _ in opened):
                left = len(mark)
                while left > 0 and (alike := [pair for pair in opened if pair[0][0] == mark[0]]):
                    opened.remove(alike[-1])
                    left -= len(alike[-1][0])
                    dropped.update(alike[-1][1], places)
                    if left < 0:
                        opened.append((mark[0] * -left, range(0)))
            elif _may_open(mark, before, after):
                # *67, *args, **kwargs and _name are text unless they are closed. *Note and **tip never are.
                sure = mark[0] == "*" and (after[0].isupper() or after[0] in '"“' or UNSPACED.match(after))
                sure = sure or (mark.startswith("**") and not re.match(r"kw|opt(?:ion)?s\b|params", after))
                dropped.update(places if sure else ())
                opened.append((mark, range(0) if sure else places))
            elif mark in ("**", "***") and _may_close(mark, before, after) and not after[:1].isalnum():
                dropped.update(places)
        plain = "".join(c for place, c in enumerate(whole) if place >= offset and place not in dropped)
        return plain, [mark for mark, places in opened if not places], any(places for _, places in opened)


def _is_operand(character: str) -> bool:
    return character.isalnum() and not UNSPACED.match(character)


def _may_open(mark: str, before: str, after: str) -> bool:
    if not after.strip() or after[0].isspace() or after[0] in ".,;:=/)":
        return False
    if mark == "__" and re.match(r"[a-z_]+__(?!\w)", after):
        # A name in Python.
        return False
    if mark == "**" and re.search(r"[^\W\d_]{2}\Z", before) and re.match(r"[^\W\d_]{2}", after):
        return True
    return not (_is_operand(before[-1:]) or before[-1:] in tuple(")]}%/"))


def _may_close(mark: str, before: str, after: str) -> bool:
    if not before[-1:].strip():
        return False
    if mark in ("**", "***"):
        # As in **S**pecific, but not 2**8.
        return not (re.match(_TERM, after) and (before[-1].isalnum() or before[-1] in ")]%"))
    return not (_is_operand(after[:1]) or re.match(_TERM, after))


def _superscript(found: re.Match[str]) -> str:
    if found[1] in ("st", "nd", "rd", "th"):
        return found[1]
    return f"^{found[1]}" if re.fullmatch(r"-?\w+", found[1]) else f"^({found[1]})"
