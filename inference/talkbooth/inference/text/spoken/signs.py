"""Dashes, operators and powers."""

import re
import unicodedata

from talkbooth.inference.text.phrasing import UNSPACED
from talkbooth.inference.text.words import words_for_signs

NUMBER = r"(?:\d+(?:,\d{3}(?!\d))*(?:\.\d+)?|(?<![\w.])\.\d+)"
CURRENCIES = "$£€¥₹"
# What `dashes` leaves in place of a dash, for the later rules: a range, a subtraction, and a negative number.
TO, MINUS, NEGATIVE = "\ufdd0", "\ufdd1", "\ufdd2"

_DIGITS = r"\d+(?:[.,]\d+)*"
_VARIABLE = r"(?<![\w'’.])[b-zα-ω](?![\w'’])"
_TERM_ENDS = rf"(?:\d[a-z]?|[)%°π½¼¾]|{_VARIABLE})"
_TERM_STARTS = rf"(?:[{NEGATIVE}{CURRENCIES}(√]*(?:\.?\d|[π½⅓⅔¼¾]|{_VARIABLE}))"
_SUFFIX = r"(?:st|nd|rd|th|s|[kKM%°]|°[CF]| ?[ap]\.?m\.?| ?[AP]M| ?(?:[km]?g|[kcm]?m|ml)|[½¼¾])"
# Numbers, single letters and the signs between them. It reads the same backwards.
_ARITHMETIC = re.compile(
    r"(?:[\d\s()+*/×÷·^=<>≤≥≈≠√$£€%–−-]|(?<=\d)[.,](?=\d)|(?<![^\W\d])[a-zα-ω](?![^\W\d]))*"
)
_ASKED = re.compile(
    r"(?:what(?: is|['’]s)|calculate|compute|evaluate|subtract|work out|result of|was ist) \Z", re.I
)
_ANSWERED = re.compile(r" ?(?:is|equals|gives|makes|leaves|ist|ergibt|es|son|font|fait|fa|é) [-−–]?(?:\d|$)")
_BEFORE_A_SIGN = '([{=<>≤≥≈~,:;*/×÷^+"“|–—$£€'
# A number and what it counts.
_COUNTS = re.compile(r"[\d.,$£€]*\d(?:[%°]| ?(?!(?:is|and|or|to|in|as|so|for|if|we|then|first)\b)[^\W\d]{2})")
_SCORE = re.compile(
    r"\b(?:won|wins?|lost|lose|beat|scores?|lead|led|drew|draw|ended|vote[ds]?|victory|final)\b", re.I
)
# Mathematical operators and currency signs, for most of which eSpeak says nothing. `in_words` has the dot.
_UNSAID = re.compile("(?!⋅)[\u2200-\u22ff\u20a0-\u20bf‰¬]")
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺ⁿ", "0123456789-+n")
_SUBSCRIPTS = str.maketrans("₀₁₂₃₄₅₆₇₈₉\u2011\u2010\u2012⁄\u00a0\u202f\u2009", "0123456789---/   ")


def tidy(text: str) -> str:
    """One spelling for each sign."""
    text = re.sub(f"[{TO}{MINUS}{NEGATIVE}]", "", text).translate(_SUBSCRIPTS)
    # After a word or a stop, a raised number is a footnote's mark.
    text = re.sub(r"(?:(?<=[^\W\d²³¹]{4})|(?<=[.,]))[⁰¹²³⁴-⁹]+", "", text)
    text = re.sub("⁻?[⁰¹²³⁴-⁹ⁿ]+", lambda found: "^" + found[0].translate(_SUPERSCRIPTS), text)
    text = re.sub(r"(?<=[\w)])\*\*(?=[\w(-])|(?<=\d) \*\* (?=\d)", "^", text)
    text = re.sub(r"(?<![\w.])(\d+(?:\.\d+)?)(?:e\+?|E(?=[-+])\+?)(-?\d+)\b", r"\1 × 10^\2", text)
    for written, sign in (("<=", "≤"), (">=", "≥"), (" != ", " ≠ "), ("+/-", "±"), ("->", "→"), ("==", "=")):
        text = text.replace(written, sign)
    return text


def dashes(text: str, language: str) -> str:
    """Decides what each dash next to a number is. One in a name, as in COVID-19, or between clauses, stays."""
    words = words_for_signs(language)

    def decided(found: re.Match[str]) -> str:
        sign = _dash(found[0], text[: found.start()], text[found.end() :])
        return found[0] if sign == TO and "to" not in words else sign

    # In -5--2, the range or the difference ends in a negative number.
    text = re.sub(r"(?<=\d[-–−])[-−](?=\d)", NEGATIVE, text)
    return re.sub(" ?[-–−] ?", decided, text)


def _dash(dash: str, before: str, after: str) -> str:
    term_before, term_after = re.search(rf"{_TERM_ENDS}\Z", before), re.match(_TERM_STARTS, after)
    left, right = _arithmetic(before[::-1])[::-1], _arithmetic(after)
    in_a_sum = bool(re.search(r"[=+*×÷·^≈≠√]", left + right))
    leads = not (term_before and in_a_sum) if dash[0] == " " else not before or before[-1] in _BEFORE_A_SIGN
    leads = leads or bool(UNSPACED.match(before[-1:]) and not re.search(r"\d.{0,2}\Z", before))
    if leads and term_after and dash[-1] != " ":
        return dash[:-1] + NEGATIVE if in_a_sum or not after[0].isalpha() else dash
    if "−" in dash or (dash == "-" and after.startswith(NEGATIVE)):
        return MINUS
    # "3 × 10-12 reps" has a sign in it, and is a range all the same.
    if len(dash) == 1 and before[-1:].isdigit() and "=" not in right and _COUNTS.match(after):
        in_a_sum = False
    if (
        in_a_sum
        and (term_before or re.search(r"\b\w\Z", before))
        and (term_after or re.match(r"\w\b", after))
    ):
        return MINUS
    asked = _ASKED.search(before[: len(before) - len(left.lstrip())]) or _ANSWERED.match(
        after, len(right.rstrip())
    )
    if term_before and term_after and asked:
        return MINUS
    first = re.search(rf"(?<![\w.,])(?<![^\W\d]-)({_DIGITS})(?:[:/]\d+)*({_SUFFIX})?\Z", before)
    second = re.match(rf"[{CURRENCIES}]?({_DIGITS})(?:[:/]\d+)*({_SUFFIX}(?!\w))?", after)
    if first and second:
        return _between_numbers(dash, first, second)
    with_letters = dash == " - " or (dash == "-" and after[:1].isdigit() and before[-1:].islower())
    return MINUS if term_before and term_after and with_letters else dash


def _arithmetic(text: str) -> str:
    found = _ARITHMETIC.match(text)
    return found[0] if found else ""


def _between_numbers(dash: str, first: re.Match[str], second: re.Match[str]) -> str:
    before, after = first.string[: first.start()], second.string[second.end() :]
    if re.search(r"\d[-–]\Z", before) or re.match(r"[-–]\d", after):
        # A code, or a formation such as 4-4-2.
        return ", " if len(first[1] + second[1]) > 4 else " "
    if first[1] == second[1] == "50" and len(dash) == 1:
        return " "
    rising = _size(first[1]) < _size(second[1])
    counts = first[2] or second[2] or _COUNTS.match(second.string) or len(first[1]) == 4
    time_or_score = re.search(r":|[ap]\.?m", first[0] + second[0], re.I) or _SCORE.search(before[-60:])
    if len(dash) == 1:
        return TO if rising or counts or time_or_score or dash == "–" else dash
    if re.search(r"\b(?:Step|Day|Week|Option|Part|Level|Tip|[Ii]n) \Z", before):
        return dash
    is_range = counts or "–" in dash or re.search(r"(?:[a-z]{2}s|from|about|around) \Z", before)
    return TO if time_or_score or (rising and is_range) else MINUS


def _size(number: str) -> float:
    """Near enough to compare two, whichever mark groups the thousands."""
    whole, *parts = re.split("[.,]", re.sub(r"(?<!\b0)[.,](?=\d{3}(?!\d))", "", number))
    return float(f"{whole}.{''.join(parts)}")


def english_only(text: str) -> str:
    """Signs for which only English has words here."""
    # A pause on each side shows what a bracket holds.
    text = re.sub(rf"\)(?= ?[*×/÷^+{MINUS}])", "),", text) if re.search(r"\([^()]*[+\ufdd1]", text) else text
    text = re.sub(r"(?<=[*×]) ?\(", ", (", text)
    text = re.sub(rf"({_TERM_ENDS},?) / (?={_TERM_STARTS})", r"\1 divided by ", text)
    text = re.sub(rf"({_TERM_ENDS},?)/(?=,? ?{_TERM_STARTS})(?!(?<=[a-w]/)[a-w]|(?<=y/)n)", r"\1 over ", text)
    text = re.sub(r"(\d['\"]?) ?[x×] ?(?=\d)(?<!\b0x)", r"\1 × ", text)
    text = re.sub(r"(?<=\d)x(?= (?:\w+er|more|less|as|the|zoom|a|per|daily)\b)", " times", text)
    text = re.sub(rf"({_TERM_ENDS}) ?([<>≤≥≈]) ?(?={_TERM_STARTS})", r"\1 is \2 ", text)
    text = re.sub(r"\|([^| ][^|]{0,20})\|", r" the absolute value of \1, ", text)
    text = re.sub(r"(?<=\d)!(?= ?(?:=|equals\b|is \d))", " factorial", text)
    text = re.sub(rf"~ ?(?=[{CURRENCIES}{NEGATIVE}]?\d)", " about ", text)
    text = re.sub(r"(?<![\w&*])#(?=\d+\b)", "number ", text)
    text = re.sub(r"\b([A-G])[#♯](?!\w)", r"\1 sharp", text)
    text = re.sub(
        r"\b(?:([Tt]ype|[Gg]rade|blood|an?|or|and|is) )([ABCDO]|AB)[-−](?![\w-])", r"\1 \2 minus", text
    )
    text = re.sub(r"(?<![\w.])([A-Za-z]|log) ?_(?=(?:\w|\d+)(?!\w)|\()", r"\1 sub ", text)
    text = re.sub(r"(?<![\w.)])\.(?=\d)", "0.", text)
    for sign, words in (
        ("≤", "less than or equal to"),
        ("≥", "more than or equal to"),
        ("≈", "approximately"),
        ("≠", "does not equal"),
        ("√", "the square root of"),
        ("π", "pi"),
        ("and/or", "and or"),
    ):
        text = text.replace(sign, f" {words} ")
    return _UNSAID.sub(lambda found: f" {unicodedata.name(found[0]).lower().removesuffix(' sign')} ", text)


def in_words(text: str, language: str) -> str:
    words = words_for_signs(language)
    operand = rf"[{NEGATIVE}{CURRENCIES}(]*[.,]?\d|{_VARIABLE}|the square root|pi\b"
    power = r"(?<=[\w),]) ?\^ ?"
    for key, pattern in (
        ("squared", rf"{power}2(?![\d/]|[.,]\d)"),
        ("power", rf"{power}(?=[\w({NEGATIVE}-])"),
        (
            "times",
            rf"(?:(?<=[\d)])|(?<=\),)|(?<=\b[a-z])|(?<=squared )|(?<=pi )) *[*·⋅] *(?=,? ?(?:{operand}|\(|\w\b))|×",
        ),
        ("less", rf"< ?(?={operand})"),
        ("more", rf"(?<![-=])> ?(?={operand})"),
        ("to", TO),
        ("minus", MINUS),
        ("negative" if "negative" in words else "minus", NEGATIVE),
    ):
        if key in words:
            text = re.sub(pattern, f" {words[key]} ", text)
    return text
