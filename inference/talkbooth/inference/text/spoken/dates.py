"""Dates, years, times of day, and the abbreviations that stand beside names and numbers."""

import functools
import re

from babel import Locale
from unicode_rbnf import RbnfEngine

from talkbooth.inference.text.spoken.signs import CURRENCIES, MINUS, NEGATIVE, TO
from talkbooth.inference.text.words import is_month

_MONTHS = [str(name) for _, name in sorted(Locale("en").months["format"]["wide"].items())]
_NAMES = [*_MONTHS, *map(str, Locale("en").days["format"]["wide"].values())]
_NAME = rf"\b({'|'.join([*_NAMES, *(name[:3] for name in _NAMES)])})\b"
_MONTH = rf"\b(?:{'|'.join(_MONTHS)})\b"
_SHORT_MONTH = rf"\b({'|'.join(name[:3] for name in _MONTHS if name != 'May')}|Sept)\b"
_DAY = r"(?:[12]\d|3[01]|0?[1-9])(?![\w%:/]|[.,]\d)"
_BEFORE_A_NUMBER = {
    "Fig": "Figure",
    "Figs": "Figures",
    "Vol": "Volume",
    "Ch": "Chapter",
    "Eq": "Equation",
    "Sec": "Section",
    "Art": "Article",
    "Apt": "Apartment",
    "Ext": "extension",
    "p": "page",
    "pp": "pages",
    "c": "circa",
    "ca": "circa",
}
_ANYWHERE = {
    "e.g": "for example",
    "i.e": "that is",
    "vs": "versus",
    "approx": "approximately",
    "Mr": "Mister",
    "Mrs": "Mrs",
    "Ms": "Miz",
    "Prof": "Professor",
    "Mt": "Mount",
}
_ROMAN = {
    "X" * (number // 10) + ("", "I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX")[number % 10]: number
    for number in range(2, 40)
}
_NUMBERED = (
    r"War|Chapter|Part|Act|Volume|Book|Phase|Stage|Type|Class|Grade|Level|Section|Episode|Title|Article"
)
_RULERS = (
    r"Henry|Elizabeth|Charles|George|Edward|Richard|William|James|Louis|Philip|Peter|Catherine|Alexander"
    r"|Nicholas|Frederick|Napoleon|Ramesses|Benedict|Paul|Pius|Leo|(?:King|Queen|Pope|Emperor|Tsar) [A-Z]\w+"
)


@functools.cache
def _speller(language: str) -> RbnfEngine:
    return RbnfEngine.for_language(language)


def spelled(number: int, rules: str = "numbering", language: str = "en") -> str:
    """By one of CLDR's rule sets, such as "ordinal" or "numbering-year"."""
    return (
        _speller(language).format_number(number, ruleset_names=[f"spellout-{rules}"]).text.replace("-", " ")
    )


def calendar(text: str) -> str:
    def in_digits(found: re.Match[str]) -> str:
        first, second = int(found[1]), int(found[3])
        month, day = sorted((first, second))
        if 1 <= month <= 12 and (12 < day <= 31 or day == month) and len(found[4]) == 4:
            return f"{_MONTHS[month - 1]} {day}, {found[4]}"
        # Which of the two is the month depends on the writer's country.
        return f"{first}, {second}, {found[4]}"

    def whole(found: re.Match[str]) -> str:
        return " to ".join(next(name for name in _NAMES if name.startswith(each)) for each in found.groups())

    def days(found: re.Match[str], article: str = "") -> str:
        return " to ".join(
            article + spelled(int(day), "ordinal") for day in re.findall(r"\d+", found["days"])
        )

    iso = r"\b(\d{4})-(0[1-9]|1[0-2])-([0-2]\d|3[01])\b"
    text = re.sub(iso, lambda found: f"{_MONTHS[int(found[2]) - 1]} {found[3]}, {found[1]}", text)
    text = re.sub(r"(?<![\w./-])(\d\d?)([/.-])(\d\d?)\2(\d{4}|(?<=/)\d\d)(?![\w/-]|\.\d)", in_digits, text)
    text = re.sub(rf"{_NAME}\.?[-–]{_NAME}(?:\.(?= [a-z\d]))?", whole, text)
    text = re.sub(rf"{_SHORT_MONTH}\.?(?= \d)", whole, text)
    text = re.sub(rf"(?:(?<=\d )|(?<=\d[a-z]{{2}} )){_SHORT_MONTH}(?:\.(?=.))?", whole, text)
    text = re.sub(rf"{_SHORT_MONTH}\.(?=,| [a-z])", whole, text)
    span = rf"(?P<days>{_DAY}(?: ?[-–] ?{_DAY})?)"
    text = re.sub(rf"(?<![Ii]n )({_MONTH}) {span}", lambda found: f"{found[1]} {days(found)}", text)
    before_month = rf"(?:\b[Tt]he )?(?<![\w.,:{CURRENCIES}]){span} (?={_MONTH})"
    return re.sub(before_month, lambda found: f"{days(found, 'the ')} of ", text)


def years(text: str) -> str:
    def decade(found: re.Match[str]) -> str:
        words = spelled(int(found[1]), "numbering-year")
        return f"{words[:-1]}ies" if words.endswith("y") else f"{words}s"

    def year(found: re.Match[str]) -> str:
        before, after = text[: found.start()], text[found.end() :]
        sure = re.search(rf"(?:\b(?:[Ii]n|[Ss]ince|[Uu]ntil|year|circa)|{_MONTH}(?: [a-z ]+,?)?) \Z", before)
        after = re.sub(rf"\A{TO}\d+", "", after)
        counts = re.match(r" ?(?:[%°=+*×]|[kcm]?[mglW]\b|ft|kcal|mph|rpm|[KMG]B)", after) or (
            not sure
            and re.match(r" (?!(?:[wh]?as|is|its|this)\b)(?:[a-z]+s|people|feet|men|women|children)\b", after)
        )
        if counts or re.search(r"[=+*×÷<>] ?\Z", before):
            return found[0]
        return spelled(int(found[0]), "numbering-year")

    text = re.sub(r"(?<![\w.,])['’]?((?:1\d|20)?\d0)['’]?s\b", decade, text)
    alone = rf"(?<![\w.,:/^#{CURRENCIES}{MINUS}{NEGATIVE}])(?:1[0-9]|20)\d\d(?![\w^{MINUS}]|[.,:/]\d)"
    return re.sub(alone, year, text)


def clock(text: str) -> str:
    def time(found: re.Match[str]) -> str:
        hour, minute, half = int(found[1]), int(found[2]), found[3]
        if minute:
            return f"{hour} oh {minute}" if minute < 10 else f"{hour} {minute}"
        if hour == 0:
            return "midnight"
        return str(hour) if half else f"{hour} o'clock" if hour <= 12 else f"{hour} hundred"

    # A last full stop ends the sentence too.
    text = re.sub(
        r"(?<=\d) ?([ap])\.?m\b(?:\.(?=.))?", lambda found: f" {found[1].upper()}M", text, flags=re.I
    )
    text = re.sub(r"(?<![\d:])(\d\d?):([0-5]\d):([0-5]\d)(?![\d:])", _with_seconds, text)
    text = re.sub(r"(?<=\d):00(?= o['’]clock)", "", text)
    ratio = r"(?! (?:ratio|scale|odds))"
    text = re.sub(rf"(?<![\d:.])([01]?\d|2[0-4]):([0-5]\d)(?![\d:]){ratio}(?=( [AP]M| noon)?)", time, text)
    return re.sub(r"(?<=\d):(?=\d(?!\d))|(?<=\b1):(?=\d{2})|(?<=\d) : (?=\d)", " to ", text)


def _with_seconds(found: re.Match[str]) -> str:
    return f"{found[1]}:{found[2]}" + (f" and {int(found[3])} seconds" if int(found[3]) else "")


def abbreviations(text: str) -> str:
    """eSpeak ends a sentence at each of these full stops."""
    for short, long in _BEFORE_A_NUMBER.items():
        text = re.sub(rf"(?<![\w.])(?:{short}|{short.lower()}(?<!sec)(?<!art))\. ?(?=\d)", f"{long} ", text)
    for short, long in _ANYWHERE.items():
        text = re.sub(rf"\b(?:{re.escape(short)}|{re.escape(short.capitalize())})\.(?=[ ,])", long, text)
    # At the head of a sentence, "No. 12 is not prime" is an answer.
    text = re.sub(r"(?<=\w )(?:N|(?<!\bis )(?<!\bwas )(?<!\bor )n)o(s?)\. ?(?=\d)", r"number\1 ", text)
    text = re.sub(r"\bDr\.(?= [A-Z])", "Doctor", text)
    text = re.sub(r"\bSt\.(?= [A-Z])", "Saint", text)
    text = re.sub(r"(?<![\w°])([A-Z])\.(?= [A-Z])", r"\1", text)
    text = re.sub(
        rf"\b({_NUMBERED}) (I(?![\w'’]| [a-z]+ )|[IVX]{{2,}}\b|V\b)",
        lambda found: f"{found[1]} {({'I': 1} | _ROMAN).get(found[2], found[2])}",
        text,
    )
    return re.sub(
        rf"\b({_RULERS}) ({'|'.join(_ROMAN)})\b",
        lambda found: f"{found[1]} the {spelled(_ROMAN[found[2]], 'ordinal')}",
        text,
    )


def german(text: str) -> str:
    """Ordinals, which eSpeak reads as a number and the end of a sentence, and times, which get "Uhr" twice."""

    def ordinal(found: re.Match[str]) -> str:
        word = (found[1] or "").strip().lower()
        if word in ("am", "im", "vom", "zum", "zur", "beim", "dem", "den", "des"):
            rules = "ordinal-n"
        elif word in ("der", "die", "das"):
            rules = "ordinal"
        elif is_month(found[3], "de"):
            rules = "ordinal-r"
        else:
            return found[0]
        return f"{found[1] or ''}{spelled(int(found[2]), rules, 'de')} "

    text = re.sub(r"(\w+ )?(?<![\w.,])(\d{1,3})\. (?=(\w+))", ordinal, text)
    time = r"(?<![\d:])0?(\d\d?):(00(?![\d:])|\d\d(?= Uhr))(?: Uhr)?"
    return re.sub(time, lambda found: f"{found[1]} Uhr {int(found[2]) or ''}", text)
