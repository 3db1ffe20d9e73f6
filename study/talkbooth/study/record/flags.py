"""The rules by which a trial counts as no longer blind."""

import re
from collections.abc import Iterable

# East Asian scripts have no word borders, so their letters are not among these.
_LETTER = r"[^\W\d_\u0e00-\u0e7f\u2e80-\ud7af]"
_I_AM = (
    r"I\s+am|I['’]m|ich\s+bin|je\s+suis|soy|sou|sono|ik\s+ben|jag\s+är|jeg\s+er|jestem|jsem|olen|я(?:\s+[—–-])?"
    r"|我是|私は|저는"
)
_MY_NAME = (
    r"my\s+name(?:\s+is|['’]s)|call\s+me|I\s+go\s+by|ich\s+heiße|mein\s+Name\s+ist|je\s+m['’]appelle"
    r"|me\s+llamo|mi\s+nombre\s+es|meu\s+nome\s+é|mi\s+chiamo|ik\s+heet|nazywam\s+się|меня\s+зовут|我叫"
)
# A system is seldom named after its model, and gives away which it is by the model's name or the maker's.
_MODELS = (
    r"Chat\s?GPT|GPT|Claude|Gemini|Gemma|Llama|Qwen|通义|Mistral|Voxtral|DeepSeek|SmolLM|Grok|Phi|Kimi|GLM"
)
_MAKERS = (
    r"OpenAI|Anthropic|Google|Meta|Alibaba|Mistral|DeepSeek|Hugging\s?Face|xAI|Microsoft|IBM|NVIDIA|Cohere"
)
_ROLE = r"(?:an?|the|your)\s+(?:(?!(?:an?|the|of)\s)[\w-]+,?\s+){1,6}?"
_INTRODUCTION = (
    rf"(?P<naming>{_MY_NAME}|(?:{_I_AM}|I\s+was)\s+(?:called|named)"
    rf"|(?:{_I_AM}|as|(?:talking|speaking|chatting)\s+(?:to|with))\s+{_ROLE}(?:called|named))|{_I_AM}"
)
_MADE_BY = (
    rf"(?:I\s+was|(?:{_I_AM})(?:\s+{_ROLE}(?:model|assistant|AI),?|\s+an\s+AI,?)?)\s+(?:trained|made|created|developed|built)"
    rf"\s+by\s+(?:{_MAKERS})"
)
_PHRASE_END = re.compile(r"[\"”’'*]*(?:\s*$|[.,;:!?](?!\S)|\s*[\n(—–]|\s+and\s+I\b)")
_DESCRIPTION = re.compile(
    rf",\s+(?:(?:an?|your)\s+|{_ROLE})(?:model|assistant|AI|chatbot|bot)\b", re.IGNORECASE
)


def names_itself(name: str, self_names: Iterable[str], text: str) -> bool:
    """Any of `self_names` gives a system away. Its `name` may be an everyday word, so it must be given as its own."""
    gap = rf"(?:\s+|(?<!{_LETTER}))[\"“‘'*]*"
    pattern = _whole(rf"(?P<lead>{_INTRODUCTION}){gap}(?P<name>{_loosely(name)}|{_MODELS})")
    return (
        mentions(self_names, text)
        or any(map(_is_a_name, pattern.finditer(text)))
        or _whole(_MADE_BY).search(text) is not None
    )


def mentions(phrases: Iterable[str], text: str) -> bool:
    return any(_whole(_loosely(phrase)).search(text) for phrase in phrases)


def flag_of(
    named_itself: bool, identity_questions: Iterable[str], heard: Iterable[str | None], earlier: str | None
) -> str | None:
    """Once the blind is broken, it stays so for the rest of the trial: `earlier` is the flag of the turn before."""
    if named_itself:
        return "named_itself"
    return "identity_question" if mentions(identity_questions, " | ".join(filter(None, heard))) else earlier


def _is_a_name(found: re.Match[str]) -> bool:
    """True of "I am Echo" and "call me small.", and not of "I am small" or "call me a cab"."""
    lead, word, rest = found["lead"], found["name"], found.string[found.end() :]
    ends = _PHRASE_END.match(rest) is not None
    if len(word) == 1 or not any(map(str.isalpha, word)):
        return ends and (found["naming"] is not None or word.isupper())
    # In a title or a shout, every word has a capital. OK has them anywhere.
    capital = not word.islower() and not (len(lead.split()) > 1 and lead.split()[-1][0].isupper())
    if (capital and word != "OK") or not word.isalpha():
        return True
    return ends if found["naming"] else _DESCRIPTION.match(rest) is not None


def _loosely(phrase: str) -> str:
    return r"[\s_-]*".join(map(re.escape, re.split(r"[\s_-]+", phrase)))


def _whole(pattern: str) -> re.Pattern[str]:
    """Whole words only, though a version number may follow."""
    return re.compile(f"(?<!{_LETTER}){pattern}(?!{_LETTER})", re.IGNORECASE)
