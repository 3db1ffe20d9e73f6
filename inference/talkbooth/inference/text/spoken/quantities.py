"""Money, units, fractions, and numbers that are no quantity: phone numbers and versions."""

import re
import unicodedata

from talkbooth.inference.text.spoken.dates import spelled
from talkbooth.inference.text.spoken.signs import CURRENCIES, MINUS, NEGATIVE, NUMBER, TO

# By sign: the code, the name of one and of several, and the same for a hundredth.
MONEY = {
    "$": ("USD", "dollar", "dollars", "cent", "cents"),
    "£": ("GBP", "pound", "pounds", "penny", "pence"),
    "€": ("EUR", "euro", "euros", "cent", "cents"),
    "₹": ("INR", "rupee", "rupees", "paisa", "paise"),
    "¥": ("JPY", "yen", "yen", "sen", "sen"),
}
_CODES = {names[0]: sign for sign, names in MONEY.items()}
_COUNTRIES = {"US": "US", "C": "Canadian", "CA": "Canadian", "A": "Australian", "AU": "Australian"}
_SCALES = {"k": "thousand", "m": "million", "b": "billion", "bn": "billion", "t": "trillion"}
_SCALE = r"(?: (?:thousand|[mb]illion|trillion)|[kKmMbBT]|bn)\b"

# A word that takes the plural's s ends in +.
_UNITS = {
    symbol: name
    for symbols, name in {
        "km": "kilometer+",
        "m": "meter+",
        "cm": "centimeter+",
        "mm": "millimeter+",
        "µm μm": "micrometer+",
        "nm": "nanometer+",
        "mi": "mile+",
        "yd yds": "yard+",
        "ft": "foot",
        "kg": "kilogram+",
        "g": "gram+",
        "mg": "milligram+",
        "mcg µg μg": "microgram+",
        "lb lbs": "pound+",
        "oz": "ounce+",
        "floz": "fluid ounce+",
        "l L": "liter+",
        "ml mL": "milliliter+",
        "dl dL": "deciliter+",
        "gal": "gallon+",
        "tsp": "teaspoon+",
        "tbsp Tbsp": "tablespoon+",
        "h hr hrs": "hour+",
        "min mins": "minute+",
        "s sec secs": "second+",
        "ms": "millisecond+",
        "yr yrs": "year+",
        "mo": "month+",
        "mph": "mile+ per hour",
        "kph kmh": "kilometer+ per hour",
        "mpg": "mile+ per gallon",
        "bpm": "beat+ per minute",
        "°C ℃": "degree+ Celsius",
        "°F ℉": "degree+ Fahrenheit",
        "°": "degree+",
        "kcal": "kilocalorie+",
        "cal": "calorie+",
        "kJ": "kilojoule+",
        "W": "watt+",
        "kW": "kilowatt+",
        "MW": "megawatt+",
        "kWh": "kilowatt hour+",
        "V": "volt+",
        "mAh": "milliamp hour+",
        "Hz": "hertz",
        "kHz": "kilohertz",
        "MHz": "megahertz",
        "GHz": "gigahertz",
        "dB": "decibel+",
        "kB KB": "kilobyte+",
        "MB": "megabyte+",
        "GB": "gigabyte+",
        "TB": "terabyte+",
        "Mbps": "megabit+ per second",
        "Gbps": "gigabit+ per second",
        "mmHg": "millimeter+ of mercury",
        "mmol": "millimole+",
        "kPa": "kilopascal+",
        "¢": "cent+",
    }.items()
    for symbol in symbols.split()
}
_UNIT = "|".join(sorted(_UNITS, key=len, reverse=True))
_PER = r"day|week|month|year|hour|minute|second|night|person|gallon|lit(?:er|re)|pound|serving|user"
_VULGAR = "½⅓⅔¼¾⅕⅖⅗⅘⅙⅚⅛⅜⅝⅞"
_PHONE = re.compile(
    r"(?<![\w.,-])(?:(?:\+\d{1,3}[ -]?|1[ -])?(?:\(\d{3}\) ?|\d{3}[-.])\d{3}[-.]\d{4}|\+\d{1,3}(?:[ -]\d{1,5}){2,5}"
    r"|0\d{2,4}(?:[ -]\d{3,6}){1,2}|\d{3}-(?:0\d{3}|\d{3}[1-9])"
    r"|\*\d{2,3}#?|1-8\d\d(?=-))(?![\w%]|[.,]\d)"
)
_DIALLED = re.compile(
    r"\b((?:call|dial|text|ring|phone)(?:ing)?(?: or text)?(?: (?:on|at))? |(?:[Zz]ip|ZIP|[Aa]rea) code (?:is )?)"
    r"(\d{3,6}(?:[ -]\d{3,4})?)(?![\w-]|[.,]\d| (?:people|[a-z]{3,}s)\b)",
    re.IGNORECASE,
)


def codes(text: str) -> str:
    def digits(number: str) -> str:
        groups = re.findall(r"\d+", number)
        said = ", ".join(
            each if each == "800" else " ".join(spelled(int(d)) for d in each) for each in groups
        )
        return {"+": "plus ", "*": "star "}.get(number[0], "") + said

    def phone(found: re.Match[str]) -> str:
        in_a_sum = re.search(r"[\d)] ?\Z", text[: found.start()]) or re.match(" ?=", text[found.end() :])
        return found[0] if in_a_sum else digits(found[0])

    text = _PHONE.sub(phone, text)
    text = _DIALLED.sub(lambda found: found[1] + digits(found[2]), text)
    text = re.sub(r"(?<![\w.,$£€])911(?![\w%]|[.,]\d| [a-z]{3,}s\b)", "nine one one", text)
    text = re.sub(r"\bv(?=\d+\.\d)", "version ", text)
    version = r"(?<![\d.])\d+(?:\.\d+){2,}|(?:(?<=ersion )|(?<=Python ))\d+\.[1-9]\d*"
    return re.sub(
        version, lambda found: found[0].replace(".", " dot " if found[0].count(".") > 2 else " point "), text
    )


def money(text: str) -> str:
    def amount(found: re.Match[str]) -> str:
        _, one, several, coin, coins = MONEY[found["sign"]]
        country = f"{_COUNTRIES[found['country']]} " if found["country"] else ""
        number, scale = found["number"], (found["scale"] or "").strip().lower()
        whole, _, cents = number.partition(".")
        name = country + (one if _describes_a_noun(found) else several)
        if found["least"]:
            return f"{found['least']} to {number} {_SCALES.get(scale, scale)} {name}"
        if scale or len(cents) not in (0, 2):
            return f"{number} {_SCALES.get(scale, scale)} {name}"
        parts = [f"{whole} {country + one if whole == '1' else name}"] if whole.strip("0") else []
        if int(cents or 0):
            parts.append(f"{int(cents)} {coin if cents == '01' else coins}")
        return " and ".join(parts) or f"0 {name}"

    sign = f"[{CURRENCIES}]"
    code = "|".join(_CODES)
    text = re.sub(rf"\b({code}) ?(?=\d)", lambda found: _CODES[found[1]], text)
    text = re.sub(rf"\$({NUMBER}(?:{_SCALE})?) USD\b", r"US$\1", text)
    text = re.sub(
        rf"(?<![\w.,{CURRENCIES}])({NUMBER}(?:{TO}{NUMBER})?(?:{_SCALE})?) ?({sign}(?! ?\d)|(?:{code})\b)",
        lambda found: _CODES.get(found[2], found[2]) + found[1],
        text,
    )
    text = re.sub(rf"({sign}){NEGATIVE}", rf"{NEGATIVE}\1", text)
    pattern = (
        rf"(?:\b(?P<country>{'|'.join(_COUNTRIES)})(?=\$)|(?<![A-Z]))(?P<sign>{sign}) ?"
        rf"(?:(?P<least>\d[\d,]*(?:\.\d)?){TO}(?P=sign)?(?![\d,]*\.\d\d\b))?(?P<number>{NUMBER})(?P<scale>{_SCALE})?"
        r"(?:s\b| (?:dollars?|euros?|pounds?)\b)?"
    )
    text = re.sub(rf"({sign})({NUMBER}){TO}(?=\d)", rf"\1\2{TO}\1", text)
    return re.sub(pattern, amount, text)


def currency_last(text: str) -> str:
    """In any language but English. eSpeak names the sign where it stands, and it is said after the number."""
    return re.sub(
        rf"(?<![A-Z])([{CURRENCIES}]) ?(\d(?:[\d.,]*\d)?)(?![\w{TO}]|[.,]\d| [Mm]il)", r"\2 \1", text
    )


def units(text: str) -> str:
    def measure(found: re.Match[str]) -> str:
        number, symbol, glued = found["number"], found["unit"], not found["gap"]
        before, after = found.string[: found.start()], found.string[found.end() :]
        # 2m may be twice m, or two million.
        in_a_sum = re.match(rf" ?[=+*{MINUS}]", after) or re.search(rf"[+*{MINUS}] ?\Z", before)
        millions = symbol == "m" and re.match(r" (?:people|[a-z]{3,}s)\b", after)
        if glued and symbol.isalpha() and len(symbol) == 1 and (in_a_sum or millions or symbol == "s"):
            return found[0]
        part = re.fullmatch(rf"\d/\d|[{_VULGAR}]", number) and not re.search(r"\d ?\Z", before)
        one = number == "1" or part or found["gap"] == "-" or _describes_a_noun(found)
        power = found["power"] or {"sq": "2", "cu": "3"}.get(found["shape"] or "")
        return f"{number} {_unit(symbol, power, one=bool(one))}"

    text = re.sub(r"\bfl\.? oz", "floz", re.sub(r"(?<=\d) ?[°º] ?(?=[CF]\b)", "°", text))
    text = re.sub(r"(?<![\w'\"])(\d)['′’] ?(\d\d?)(?:[\"″”]|'')?", r"\1 foot \2", text)
    text = re.sub(r"(?<=\d)(?:″|in\b| in\.(?= [a-z]))", " inches", text)
    # Elsewhere the mark may close a quotation that an earlier phrase opened.
    text = re.sub(r'(?<=\d)"(?= (?:x|×|by|long|wide|tall|high|deep|thick|screen|pan)\b)', " inches", text)
    text = re.sub(r"(?<=ft )(\d\d?) in\b", r"\1 inches", text)
    text = re.sub(
        rf"(?<![\w.,])(?P<number>\d+/\d+|{NUMBER}[{_VULGAR}]?|[{_VULGAR}])(?P<gap>[ -]?)(?:(?P<shape>sq|cu)\.? ?)?"
        rf"(?P<unit>{_UNIT})(?:\^(?P<power>[23])\b)?(?![\w'’]|\.\w)(?:\.(?= [a-z\d]|,))?",
        measure,
        text,
    )
    # Only after a quantity, as "day/night" is no rate.
    rate = rf"(\d(?: ?[a-zA-Z]+){{0,4}}) ?/ ?(?:({_PER})|({_UNIT})(?:\^([23]))?)\b"
    while (found := re.search(rate, text)) and not (
        found[3] and len(found[3]) == 1 and found[1][-1].isdigit()
    ):
        per = found[2] or _unit(found[3], found[4], one=True)
        text = f"{text[: found.end(1)]} per {per}{text[found.end() :]}"
    return re.sub(r"(?<![\w.,])(\d+(?:\.\d+)?)k\b(?! ?[=+])", r"\1 thousand", text)


def unit_names(symbol: str) -> tuple[str, ...]:
    """Of several and of one. Empty for what is no unit."""
    name = _UNITS.get(symbol)
    return (name.replace("+", "s").replace("foot", "feet"), name.replace("+", "")) if name else ()


def _unit(symbol: str, power: str | None, *, one: bool) -> str:
    name = unit_names(symbol)[one]
    if power and symbol == "s":
        return f"{name} ^{power}"
    return f"{'square' if power == '2' else 'cubic'} {name}" if power else name


def _describes_a_noun(found: re.Match[str]) -> bool:
    """As in "a $5 bill" and "a 5 km run"."""
    before, after = found.string[: found.start()], found.string[found.end() :]
    return bool(re.search(r"\b[Aa]n? \Z", before) and re.match(r" [a-z]", after))


def fractions(text: str) -> str:
    def fraction(found: re.Match[str]) -> str:
        whole, top, bottom = found[1], int(found[2]), int(found[3])
        before, after = text[: found.start()], text[found.end() :]
        is_part = 0 < top < bottom and (bottom <= 10 or bottom in (12, 16, 32, 64, 100, 1000))
        is_part &= found[2][0] != "0"
        if whole and is_part:
            return f"{whole} and {_part(top, bottom, 'a')}"
        lead = found[0][: found.start(2) - found.start()]
        in_a_sum = re.match(rf" ?[=+*×{MINUS}]", after) or re.search(rf"[=+*×^{MINUS}] ?\(?\Z", before)
        is_date = re.search(r"\b(?:[Oo]n|due|until) \Z", before) and not after.startswith(" of")
        if not in_a_sum and (is_date or found[0] in ("24/7", "9/11", "50/50", "20/20") or len(found[2]) == 4):
            return f"{lead}{top} {bottom}"
        rated = re.search(
            r"\b(?:rat(?:e[ds]?|ing)|scor(?:e[ds]?|ing)|g[ai]ve|got|solid)\b", before[-40:], re.I
        )
        marks = after.startswith((" star", " point")) or (rated and bottom >= 5) or bottom in (10, 100)
        if marks and top <= bottom and not in_a_sum and not re.match(r" (?:of|cup|inch|teaspoon)", after):
            return f"{lead}{top} out of {bottom}"
        return lead + (_part(top, bottom, "one") if is_part else f"{top} over {bottom}")

    text = re.sub(
        f" ?[{_VULGAR}]", lambda f: " " + unicodedata.normalize("NFKC", f[0][-1]).replace("⁄", "/"), text
    )
    text = re.sub(r"(?<![\w/])(\d+\.\d+)/(5|10|100)\b(?! ?=)", r"\1 out of \2", text)
    return re.sub(
        r"(?<![\w.,/^])(?:(\d+)[ -])?(\d{1,9})/(\d{1,9})(?:(?:st|nd|rd|th)s?)?(?![\w/^]|[.,]\d)",
        fraction,
        text,
    )


def _part(top: int, bottom: int, one: str) -> str:
    name = {2: "half", 4: "quarter"}.get(bottom) or spelled(bottom, "ordinal").removeprefix("one ")
    if top > 1:
        return f"{top} {name}s"
    return f"{'an' if (one, bottom) == ('a', 8) else one} {name}"
