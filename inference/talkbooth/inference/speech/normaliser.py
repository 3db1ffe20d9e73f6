"""Takes out of a reply what would show which model wrote it and cannot be spoken."""

import re

# A word ends at white space, after East Asian punctuation, or after a letter and a mark that no number,
# abbreviation or address could continue. No rule looks further, so chunk borders cannot change the result.
_END_OF_WORD = re.compile(r"\s|[。！？，、；：]|(?<=[^\W\d_])[,!?]")
_ADDRESS = re.compile(r"://|\]\(")
_THINKING = re.compile(r"(</?think(?:ing)?>|\[/?THINK\])")
_TOKENS = re.compile(
    r"<[|｜][^<>]*[|｜]>|</?s>|<(?:bos|eos|pad|unk|(?:start|end)_of_turn)>|\[/?INST\]"
    r"|</?(?:b|i|u|em|strong|code|ul|ol)>"
)
_BREAK = re.compile(r"</?(?:p|br|li)/?>")
_EMOJI = re.compile(
    # The gap leaves the musical signs, as in F♯.
    "(?:[\U0001f000-\U0001faff\u2600-\u2668\u2670-\u27bf\u2b00-\u2bff\u231a\u231b\u23e9-\u23fa\ufe0f\u20e3"
    "\U000e0020-\U000e007f]\u200d?)+"
)
_MARKUP = re.compile(
    # Arithmetic and subscripts only look like Markdown: 2*x, 2**8, row[0].
    r"(?P<kept>(?<=[0-9A-Za-z])(?:\*(?=[0-9A-Za-z(])|\[\w+\](?!\())|(?<=\d)\*\*(?=\d))"
    r"|\]\((?:[^()]|\([^()]*\))*\)|!?\[|\]|`|~~|\*+|(?<!\w)_+|_+(?!\w)|[\x00-\x1f\ufffd]"
)
_LINE_MARK = re.compile(r"#+|>+|[-*+•·–]|[-*_=]{3,}|```\w*")
_TABLE_RULE = re.compile(r"[|:]*-+[-|:]*")
_LIST_NUMBER = re.compile(r"(\d{1,2})[.)]")


class Normaliser:
    """Turns chunks of a reply into words, each with the space before it, if any.

    It removes Markdown, emoji, list numbers, thinking and stop tokens. With `clean` off it only splits.
    """

    def __init__(self, *, clean: bool = True) -> None:
        self._clean = clean
        self._pending = ""
        self._thinking = False
        self._last = ""
        self._spaced = False
        self._line_start = True
        self._line_marked = False
        self._in_table = False
        self._list_numbers = {0}

    def feed(self, chunk: str) -> list[str]:
        self._pending += chunk
        words = []
        while found := self._next_word():
            words += self._take(*found)
        return words

    def finish(self) -> list[str]:
        words = self.feed("\n")
        return words + self._end_line(blank=False) if self._clean else words

    def _next_word(self) -> tuple[str, str, str] | None:
        """The next whole word: the space before it, itself, and the character that ended it."""
        text = self._pending
        start = len(text) - len(text.lstrip())
        for end in _END_OF_WORD.finditer(text, start):
            if end.group().isspace():
                stop = end.start()
            elif _ADDRESS.search(text, start, end.start()) and end.group().isascii():
                continue
            else:
                stop = end.end()
            self._pending = text[stop:]
            return text[:start], text[start:stop], end.group()
        return None

    def _take(self, space: str, word: str, ended_by: str) -> list[str]:
        if not self._clean:
            space, self._last = space if self._last else "", word
            return [space + word]
        words = []
        if "\n" in space and not self._thinking:
            words += self._end_line(blank=space.count("\n") > 1)
        self._spaced |= bool(space)
        first = self._line_start
        word = self._plain(self._outside_thinking(word), ended_by, alone=bool(space))
        if first and self._line_marked:
            # Whatever stood on the line above a list or a heading is over.
            words += self._end_sentence()
        if word:
            glued = not self._last or not self._spaced or word in ",.!?;:"
            words.append(word if glued else " " + word)
            self._last, self._spaced, self._line_start = word, False, False
        return words

    def _end_line(self, *, blank: bool) -> list[str]:
        # Headings, list items and paragraphs become sentences. A line that was merely wrapped does not.
        ends_sentence = blank or self._line_marked
        self._line_start, self._line_marked, self._in_table = True, False, False
        return self._end_sentence() if ends_sentence else []

    def _end_sentence(self) -> list[str]:
        if not self._last[-1:].isalnum():
            return []
        self._last = "."
        return ["."]

    def _outside_thinking(self, word: str) -> str:
        kept = ""
        for index, part in enumerate(_THINKING.split(word)):
            if index % 2:
                self._thinking = "/" not in part
            elif not self._thinking:
                kept += part
        return kept

    def _plain(self, word: str, ended_by: str, *, alone: bool) -> str:
        word = _EMOJI.sub("", _TOKENS.sub("", word))
        if self._line_start and word.startswith("|"):
            self._in_table = self._line_marked = True
        if self._line_start and _LINE_MARK.fullmatch(word):
            self._line_marked = True
            return ""
        if (self._in_table or self._line_start) and _TABLE_RULE.fullmatch(word):
            return ""
        if word == "*" and alone:
            return word
        word = _BREAK.sub(" ", word.replace("|", " ") if self._in_table or word == "|" else word)
        word = " ".join(_MARKUP.sub(lambda found: found["kept"] or "", word).split())
        number = _LIST_NUMBER.fullmatch(word)
        # A list counts up from 1 and has words after the number. "42." alone is an answer.
        if self._line_start and number and ended_by == " " and int(number[1]) - 1 in self._list_numbers:
            self._list_numbers.add(int(number[1]))
            self._line_marked = True
            return ""
        return word
