"""Takes out of a reply what would show which model wrote it and cannot be spoken, and keeps what it says."""

import re
from dataclasses import dataclass

from talkbooth.inference.base.system import Retracted
from talkbooth.inference.text import symbols
from talkbooth.inference.text.markup import MOST_BLOCK_WORDS, MOST_WORDS, MarkupCleaner
from talkbooth.inference.text.phrasing import UNSPACED
from talkbooth.inference.text.thoughts import Thoughts
from talkbooth.inference.text.words import DOTTED_ORDINALS, is_month

# A word ends at white space, after East Asian punctuation, or at a comma after letters that are no address.
# Every later rule sees whole words only, so chunk borders cannot change the result.
_ADDRESS = r"://|\]\(|www\."
_WORD = re.compile(
    rf"(\s*+)((?:(?!{_ADDRESS})\S){{0,1000}}?"
    rf"(?:[。！？，、；：]|(?<=[^\W\d_]{{2}}),|(?:{_ADDRESS})[^\s。！？，、；：]{{0,500}}+(?=.)|\S(?=\s))|\S{{1600}}|\S{{1001,1599}}(?=\s))",
    re.DOTALL,
)
_FENCE = re.compile(r"(?:```|~~~)[\w+#-]*")
_BULLET = re.compile(r"[-*+•·–◦▪●‣→]")
_RULE = re.compile(r"[-*_=]{3,}|[|:]*-+[-|:]*(?:\|[-|:]*)+|\|[-|:]+")
_LIST_NUMBER = re.compile(r"[*_]*(\d{1,2})([.)\u20e3])[*_]*")
_QUANTITY = re.compile(r"[*_]*[-−+=$£€.]?\d")
_NEEDS_A_STOP = re.compile(r"(?:\w|[%°+#′\]]|[^.!?:;,…][)\"”’])\Z")


@dataclass(frozen=True)
class _Word:
    space: str
    text: str

    @property
    def starts_line(self) -> bool:
        return "\n" in self.space


_END = _Word("\n", "")


class _NotYetError(Exception):
    """A rule needs a word that has not come."""


class Normaliser:
    """Turns chunks of a reply into words, each with the space before it, if any.

    Thoughts always go. With `clean`, so do Markdown, emoji, list numbers and stop tokens. `Retracted` says that
    the words given so far were a thought.
    """

    def __init__(self, *, clean: bool = True, language: str = "en") -> None:
        self.thoughts = Thoughts()
        self._clean = clean
        self._language = language
        self._pending = ""
        self._lines = _Lines(language)
        self._begun = False

    def feed(self, chunk: str) -> list[str | Retracted]:
        return self._take(self.thoughts.feed(chunk))

    def finish(self, *, cut: bool = False) -> list[str | Retracted]:
        """A reply that was `cut` gets no full stop after half a list item."""
        words = self._take([*self.thoughts.feed("", last=True), " "])
        return [*words, *self._lines.finish(cut=cut)]

    def _take(self, parts: list[str | Retracted]) -> list[str | Retracted]:
        words: list[str | Retracted] = []
        for part in parts:
            if isinstance(part, Retracted):
                words = [part]
                self._pending, self._lines, self._begun = "", _Lines(self._language), False
                continue
            text, place = self._pending + part, 0
            while found := _WORD.match(text, place):
                space, word, place = found[1], found[2], found.end()
                if self._clean:
                    # At the very start, <s> is a token and strikes nothing out.
                    first = _Word("\n", word.removeprefix("<s>") or word.replace("<s>", "<bos>"))
                    words += self._lines.feed(_Word(space, word) if self._begun else first)
                else:
                    words.append(space + word if self._begun else word)
                self._begun = True
            self._pending = text[place:]
        return words


def cleaned(text: str, language: str = "en", *, clean: bool = True) -> str:
    normaliser, plain = Normaliser(clean=clean, language=language), ""
    for word in normaliser.feed(text) + normaliser.finish():
        plain = plain + word if isinstance(word, str) else ""
    return plain


class _Lines:
    """Headings, lists, quotes, tables and code become sentences. A line that was merely wrapped does not."""

    def __init__(self, language: str) -> None:
        self._language = language
        self._queue: list[_Word] = []
        self._line = MarkupCleaner(language)
        self._above = ""
        self._said = ""
        self._spaced = False
        self._marked = False
        self._in_table = False
        self._fence: str | None = None
        self._list_numbers = {0}

    def feed(self, word: _Word) -> list[str]:
        self._queue.append(word)
        words = []
        while self._queue and self._queue[0] is not _END:
            word = self._queue[0]
            if word.starts_line and not (self._line.is_open and word.space.count("\n") == 1):
                words += self._split(self._line.finish())
                try:
                    words += self._start_line()
                except _NotYetError:
                    break
            else:
                del self._queue[0]
                text = f" {word.text}" if word.space else word.text
                self._above = (self._above + text)[-200:]
                words += self._split(text if self._in_code else self._line.feed(text))
        return words

    def finish(self, *, cut: bool) -> list[str]:
        words = self.feed(_END) + self._split(self._line.finish())
        self._queue.clear()
        return words + self._end_sentence() if self._marked and not cut else words

    @property
    def _in_code(self) -> bool:
        return self._fence not in (None, "md", "markdown", "latex", "math", "tex")

    def _peek(self, place: int) -> _Word:
        if place >= len(self._queue) and self._queue[-1] is not _END:
            raise _NotYetError
        return self._queue[min(place, len(self._queue) - 1)]

    def _line_at(self, start: int) -> list[str]:
        stop = start + 1
        while stop - start < MOST_BLOCK_WORDS and not self._peek(stop).starts_line:
            stop += 1
        return [word.text for word in self._queue[start:stop]]

    def _start_line(self) -> list[str]:
        """Takes the marks off the head of the queue. Changes nothing if it raises."""
        first = self._queue[0]
        blank = first.space.count("\n") > 1
        marks, table, fence = 0, False, self._fence
        if _FENCE.fullmatch(first.text):
            marks, fence = 1, first.text[3:] if fence is None else None
        elif not self._in_code:
            marks, table = self._marks(blank=blank)
        head = self._peek(marks) if marks < len(self._queue) else _END
        marked = bool(marks or table) or symbols.starts_with_verdict(first.text)
        ends = self._fence is None and (blank or marked or self._marked or self._stands_apart(first.text))
        words = self._end_sentence() if ends else []
        if not marks or not head.starts_line:
            self._queue[marks] = _Word(" ", head.text)
        del self._queue[:marks]
        self._line, self._above = MarkupCleaner(self._language, table=table), ""
        self._marked, self._in_table, self._fence = marked and fence == self._fence, table, fence
        return words

    def _stands_apart(self, first: str) -> bool:
        """Whether a line with no mark is more than the line above, wrapped. Two sums must not run into one."""
        if symbols.ends_with_verdict(self._above) or re.match(r"\*\*|\d+\.\Z", first):
            return True
        another = bool(_QUANTITY.match(first)) or "=" in self._above
        return self._said[-1:].isdigit() and another and first[0] not in "=+×÷"

    def _marks(self, *, blank: bool) -> tuple[int, bool]:
        """How many words at the start of the line are marks, and whether it is part of a table."""
        first = self._queue[0].text
        in_table = self._in_table and not blank
        if re.fullmatch(r"[-*_=|:]+", first) and (first not in "-*" or self._peek(1).text in tuple("-*|")):
            line = self._line_at(0)
            if _RULE.fullmatch("".join(line)):
                return len(line), "|" in "".join(line)
        if in_table or first.startswith("|"):
            line = self._line_at(0)
            # Without a rule under it, |x| is an absolute value.
            if "|" in "".join(line) and (in_table or _RULE.fullmatch("".join(self._line_at(len(line))))):
                return 0, True
            if first == line[-1] == "|":
                return 0, True
        count, bulleted = 0, False
        while count == 0 or (count < 6 and not self._peek(count).starts_line):
            word = self._peek(count).text
            if _BULLET.fullmatch(word) and not bulleted and not self._is_sign(count):
                bulleted = True
            elif not (
                re.fullmatch(r"#{1,6}", word)
                or (re.fullmatch(">+", word) and not self._is_sign(count))
                or self._is_list_number(count)
            ):
                break
            count += 1
        if bulleted and self._peek(count).text in ("[x]", "[X]"):
            self._queue[count] = _Word(self._queue[count].space, "✓")
        elif bulleted and self._peek(count).text == "[" and self._peek(count + 1).text == "]":
            count += 2
        return count, False

    def _is_sign(self, place: int) -> bool:
        """Whether what looks like a bullet or a quote is arithmetic, or is itself the answer."""
        mark, following = self._peek(place).text, self._peek(place + 1)
        if following.starts_line:
            return following is _END and not self._said
        if not _QUANTITY.match(following.text) or _LIST_NUMBER.fullmatch(following.text):
            return False
        directly_below = place == 0 and not self._marked and self._peek(0).space.count("\n") == 1
        in_a_sum = directly_below and re.fullmatch(r"[\d\s.,+*×-]*\d", self._above)
        return mark in (">", "+") or bool(in_a_sum and mark in "-*")

    def _is_list_number(self, place: int) -> bool:
        """A list counts up from 1 and has words after each number. "42." alone is an answer."""
        word = self._peek(place).text
        found = _LIST_NUMBER.fullmatch(symbols.plain_signs(word))
        if not found or int(found[1]) - 1 not in self._list_numbers or self._peek(place + 1).starts_line:
            return False
        number, following = int(found[1]), self._peek(place + 1).text
        ordinal = found[2] == "." and self._language in DOTTED_ORDINALS
        if ordinal and is_month(following, self._language):
            return False
        # "1." can be the answer itself, or "first". Then only a second item makes it a list.
        doubtful = number == 1 and found[2] == "." and (ordinal or not self._said)
        styled = place > 0 or word[0] in "*_" or following[0] in "*_" or self._said.endswith(":")
        is_list = not doubtful or styled or self._second_item_follows(place, otherwise=not ordinal)
        self._list_numbers.add(number)
        if is_list and word[0] in "*_" and word[-1] not in "*_":
            # The emphasis that opened before the number goes on.
            self._queue[place + 1] = _Word(" ", word[: found.start(1)] + following)
            self._queue[place] = _Word(self._queue[place].space, word.lstrip("*_"))
        return is_list

    def _second_item_follows(self, place: int, *, otherwise: bool) -> bool:
        for ahead in range(place + 1, place + MOST_WORDS):
            word = self._peek(ahead)
            if word is _END or (word.starts_line and word.text in ("1.", "2.")):
                return word is not _END
        return otherwise

    def _split(self, text: str) -> list[str]:
        words = []
        for space, word in re.findall(r"(\s*)(\S+?(?:[。！？，、；：]|(?=\s)|\Z))", text):
            # A comma or a stop joins the word before it, if only a picture stood between them.
            joins = word in (",", ".") and not (space and self._said[-1:].isdigit())
            spaced = self._said and (space or self._spaced) and not joins
            words.append(f" {word}" if spaced else word)
            self._said, self._spaced = (self._said + words[-1])[-8:], False
        self._spaced |= text[-1:].isspace()
        return words

    def _end_sentence(self) -> list[str]:
        if not _NEEDS_A_STOP.search(self._said):
            return []
        self._spaced = False
        return self._split("。" if UNSPACED.match(self._said[-1]) else ".")
