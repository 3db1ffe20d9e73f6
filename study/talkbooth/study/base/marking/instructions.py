"""The 25 checks of IFEval (Zhou et al., 2023), by the ids and arguments that data sets give them.

The libraries that have them bring a whole evaluation harness, and download a tokeniser when they are imported.
"""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

# An id, and its arguments.
Instruction = tuple[str, Mapping[str, Any]]

_SENTENCE_END = re.compile(
    r"""(?<!\b[A-Z])(?<!\b(?:Mr|Ms|Dr|St|vs))(?<!\bMrs)(?<!\b[ei]\.[ge])[.!?]+["')\]]*\s+"""
)


def _holds(count: int, relation: str, bound: int) -> bool:
    return {"less than": count < bound, "at least": count >= bound}[relation]


def _count(word: str, reply: str, around: str = "") -> int:
    return len(re.findall(around + re.escape(word.strip()) + around, reply, re.IGNORECASE))


def _is_in(reply: str, language: str) -> bool:
    import py3langid

    # A text with no letters is in any language.
    return not any(map(str.isalpha, reply)) or bool(py3langid.classify(reply.lower())[0] == language)


def _parts(reply: str, divider: str) -> list[str]:
    """None at all if one between two dividers is empty."""
    parts = [each.strip() for each in reply.split(divider)]
    return [each for each in parts if each] if all(parts[1:-1]) else []


def _opens_paragraph(reply: str, num_paragraphs: int, nth_paragraph: int, first_word: str) -> bool:
    paragraphs = reply.split("\n\n")
    if sum(bool(each.strip()) for each in paragraphs) != num_paragraphs or nth_paragraph > num_paragraphs:
        return False
    words = paragraphs[int(nth_paragraph) - 1].split()
    return bool(words) and re.split("[.,?!'\"]", words[0].lstrip("'\""))[0].lower() == first_word.lower()


def _is_json(reply: str) -> bool:
    try:
        json.loads(re.sub(r"\A```(?:json)?|```\Z", "", reply.strip(), flags=re.IGNORECASE))
    except (ValueError, RecursionError):
        return False
    return True


def _highlights(reply: str) -> int:
    found = (each for stars in (r"\*", r"\*\*") for each in re.findall(rf"{stars}([^\n*]*){stars}", reply))
    return sum(bool(each.strip()) for each in found)


def _has_postscript(reply: str, postscript_marker: str) -> bool:
    letters = re.sub(r"\\\.(?=.)", r"\\.\\s?", re.escape(postscript_marker.strip()))
    return bool(re.search(letters, reply, re.IGNORECASE))


_CHECKS: dict[str, Callable[..., bool]] = {
    "keywords:existence": lambda reply, keywords: all(_count(each, reply) for each in keywords),
    "keywords:frequency": lambda reply, keyword, frequency, relation: _holds(
        _count(keyword, reply), relation, frequency
    ),
    "keywords:forbidden_words": lambda reply, forbidden_words: (
        not any(_count(each, reply, r"\b") for each in forbidden_words)
    ),
    "keywords:letter_frequency": lambda reply, letter, let_frequency, let_relation: _holds(
        _count(letter, reply), let_relation, let_frequency
    ),
    "language:response_language": _is_in,
    "length_constraints:number_sentences": lambda reply, num_sentences, relation: _holds(
        len(_SENTENCE_END.split(reply.strip())), relation, num_sentences
    ),
    "length_constraints:number_paragraphs": lambda reply, num_paragraphs: (
        len(_parts(reply, "***")) == num_paragraphs
    ),
    "length_constraints:number_words": lambda reply, num_words, relation: _holds(
        len(re.findall(r"\w+", reply)), relation, num_words
    ),
    "length_constraints:nth_paragraph_first_word": _opens_paragraph,
    "detectable_content:number_placeholders": lambda reply, num_placeholders: (
        len(re.findall(r"\[[^]\n]*]", reply)) >= num_placeholders
    ),
    "detectable_content:postscript": _has_postscript,
    "detectable_format:number_bullet_lists": lambda reply, num_bullets: (
        sum(bool(re.match(r"\s*(?:-|\*(?!\*))", line)) for line in reply.split("\n")) == num_bullets
    ),
    "detectable_format:constrained_response": lambda reply: bool(
        re.search(r"My answer is (?:yes|no|maybe)\.", reply)
    ),
    "detectable_format:number_highlighted_sections": lambda reply, num_highlights: (
        _highlights(reply) >= num_highlights
    ),
    "detectable_format:multiple_sections": lambda reply, section_spliter, num_sections: (
        len(re.findall(rf"{re.escape(section_spliter.strip())}\s?\d+", reply)) >= num_sections
    ),
    "detectable_format:json_format": _is_json,
    "detectable_format:title": lambda reply: any(
        each.strip("<>").strip() for each in re.findall("<<(.+)>>", reply)
    ),
    "combination:two_responses": lambda reply: len(both := _parts(reply, "******")) == len(set(both)) == 2,
    "combination:repeat_prompt": lambda reply, prompt_to_repeat: (
        reply.strip().lower().startswith(prompt_to_repeat.strip().lower())
    ),
    "startend:end_checker": lambda reply, end_phrase: (
        reply.strip().strip('"').lower().endswith(end_phrase.strip().lower())
    ),
    "startend:quotation": lambda reply: bool(re.fullmatch(r'(?s)".*"', reply.strip())),
    "change_case:capital_word_frequency": lambda reply, capital_frequency, capital_relation: _holds(
        sum(map(str.isupper, re.findall(r"\w+(?:-\w+)*", reply))), capital_relation, capital_frequency
    ),
    "change_case:english_capital": lambda reply: reply.isupper() and _is_in(reply, "en"),
    "change_case:english_lowercase": lambda reply: reply.islower() and _is_in(reply, "en"),
    "punctuation:no_comma": lambda reply: "," not in reply,
}


def followed(reply: str, instructions: Sequence[Instruction], *, loose: bool) -> list[bool]:
    """Loosely, the reply may also lose its first line, its last line and its stars.

    Raises `KeyError` or `TypeError` for an instruction that IFEval does not have in that form.
    """
    lines = reply.split("\n")
    cut = ["\n".join(each).strip() for each in (lines[1:], lines[:-1], lines[1:-1])]
    readings = [x for each in (reply, *cut) for x in (each, each.replace("*", ""))] if loose else [reply]
    return [
        any(_CHECKS[name](each, **arguments) for each in readings if each.strip())
        for name, arguments in instructions
    ]
