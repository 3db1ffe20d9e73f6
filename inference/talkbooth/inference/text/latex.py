"""LaTeX as the plain text that says the same: \\frac{x^{2}}{2} is (x^2)/2."""

import functools
import re
import unicodedata
from typing import Any

from pylatexenc import latex2text, latexwalker, macrospec

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
# What stands after a dollar sign is money if two plain words follow each other, and no command is near.
_PROSE = r"(?<=[\w.,;:!?]) [^\W\d_]{2}"
_DOLLARS = rf"(?<![\w$\\])\$(?![\s$])(?:(?=[^$]*\\[a-z])[^$]++|(?:(?!{_PROSE})[^$])++)"
_SIGNS = "times|div|cdot|pm|approx|neq|leq?|geq?|pi|infty|circ|rightarrow"
FORMULA = re.compile(
    r"\\\(.+?\\\)|\\\[.+?\\\]|\$\$[^$]+\$\$|\\begin\{(?P<environment>[a-z*]+)\}.+?\\end\{(?P=environment)\}"
    rf"|{_DOLLARS}(?<![\s\\])\$(?![\d$])"
    # A command with no delimiters. One that could be part of a file's path is left.
    rf"|\\[a-z]+(?:\[\d\])?(?:{_GROUP})+|(?<![A-Za-z:\\])\\(?:{_SIGNS})(?![a-z\\])|(?<=\w)[\^_]{_GROUP}",
    re.DOTALL,
)
UNFINISHED = re.compile(rf"\\[(\[]|(?<!\$)\$\$(?!\$)|\\begin\{{|\\[a-z]+\{{|{_DOLLARS}\Z")
_WHOLE_TERM = re.compile(r"[\d.,]+|\w|√\w|\([^()]*\)")
_WRAPPERS = (
    "boxed",
    "text",
    "textbf",
    "textit",
    "textrm",
    "mbox",
    "mathrm",
    "mathbf",
    "mathit",
    "operatorname",
    "underline",
)


def without_latex(text: str) -> str:
    return FORMULA.sub(lambda found: plain_formula(found[0]), text)


def plain_formula(formula: str) -> str:
    """A formula that cannot be parsed stays as it is."""
    inner = formula.strip("$") if formula[0] == "$" else re.sub(r"\A\\[(\[]|\\[)\]]\Z", "", formula)
    inner = re.sub(r"\^\s*(?:\\circ|\{\\circ\})", "°", inner)
    # In a reply these are a percentage, a gap between columns and a new line, and no comment or table.
    inner = re.sub(r"\\(?:begin|end)\{[a-z*]+\}|(?<!\\)&", " ", inner).replace(r"\\", ", ")
    inner = re.sub(r"(?<!\\)[%$]", r"\\\g<0>", inner)
    inner = re.sub(r"[\^_](?=\s*\{)", lambda found: r"\sp" if found[0] == "^" else r"\sb", inner)
    # Without the space, 2\frac{1}{2} would be 21/2.
    inner = re.sub(r"(?<=\d)(?=\\[dt]?frac)", " ", inner)
    # A thin space groups a number's thousands.
    inner = re.sub(r"(?<=\d)\\,(?=\d{3}(?!\d))", "", inner)
    parsing, writing = _contexts()
    try:
        text = writing.latex_to_text(inner, latex_context=parsing, tolerant_parsing=False)
    except (latexwalker.LatexWalkerError, TypeError, AttributeError, IndexError, RecursionError):
        # pylatexenc raises the built-in ones where a command lacks an argument.
        return formula
    return " ".join(unicodedata.normalize("NFC", text).split())


def _term(text: str) -> str:
    text = text.strip()
    return text if _WHOLE_TERM.fullmatch(text) else f"({text})"


def _written(node: Any, l2tobj: Any) -> str:
    name = node.macroname
    parts = [l2tobj.nodelist_to_text([each]) if each else "" for each in node.nodeargd.argnlist]
    if name.endswith("frac"):
        return f"{_term(parts[0])}/{_term(parts[1])}"
    if name == "overline":
        # Over digits, the line says that they repeat.
        return (
            f"{parts[0]}{parts[0]}{parts[0]}…"
            if parts[0].isdigit()
            else "".join(f"{x}\u0305" for x in parts[0])
        )
    if name == "binom":
        return f"C({parts[0]}, {parts[1]})"
    if name == "sqrt":
        degree = parts[0].strip("[]")
        return f"{_term(parts[1])}^(1/{_term(degree)})" if degree else f"√{_term(parts[1])}"
    if name in ("sp", "sb"):
        power = parts[0] if re.fullmatch(r"-\d+", parts[0]) else _term(parts[0])
        return ("^" if name == "sp" else "_") + power
    return str(parts[0])


@functools.cache
def _contexts() -> tuple[Any, Any]:
    arguments = dict.fromkeys(("frac", "dfrac", "tfrac", "binom"), "{{") | {"sqrt": "[{"}
    arguments |= dict.fromkeys((*_WRAPPERS, "sp", "sb", "overline"), "{")
    parsing = latexwalker.get_default_latex_context_db()
    parsing.add_context_category(
        "replies", [macrospec.MacroSpec(name, spec) for name, spec in arguments.items()], prepend=True
    )
    silent = ("left", "right", "displaystyle", "big", "Big", "bigg", "limits")
    texts = dict.fromkeys(arguments, _written) | dict.fromkeys(silent, "") | {"ne": "≠", "neq": "≠"}
    texts |= {"neg": "¬", "bmod": " mod "}
    texts |= {name: f" {name} " for name in ("sin", "cos", "tan", "log", "ln", "exp", "lim", "max", "min")}
    writing = latex2text.get_default_latex_context_db()
    writing.add_context_category(
        "replies", [latex2text.MacroTextSpec(name, text) for name, text in texts.items()], prepend=True
    )
    # The library would drop a command that it does not know, such as \gcd.
    writing.set_unknown_macro_spec(latex2text.MacroTextSpec("", lambda node: f" {node.macroname} "))
    spaces = {"between-macro-and-chars": False, "between-latex-constructs": True}
    return parsing, latex2text.LatexNodes2Text(writing, strict_latex_spaces=spaces)
