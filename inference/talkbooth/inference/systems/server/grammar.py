"""llama-server holds a model to a grammar from its first token, where a template may want a thought."""

import json
import re

from talkbooth.inference.engines.llama.thinking_markers import TAG, marks_in, open_thought


def after_the_thought(grammar: str, template: str, prompt: str, *, thinking: bool) -> str:
    """The grammar, with whatever must come between the rendered `prompt` and an answer put before it."""
    own = marks_in(template, prompt[-40:])
    opened = open_thought(prompt, own)
    marks = opened or own
    if marks is None or (not opened and prompt.rstrip().endswith(marks.closing.strip())):
        return grammar
    # A family with tags can answer at once. One with channels must say which it is in.
    if not (opened or thinking) and TAG.fullmatch(marks.opening):
        return grammar
    closing = marks.closing.lstrip() if thinking else marks.closing
    first, second = (f"\\u{ord(character):04x}" for character in closing[:2])
    parts = [
        "" if opened else _literal(marks.opening),
        f'([^{first}] | "{first}" [^{second}])*' if thinking else "",
        _literal(closing),
    ]
    answer = re.sub(r"(?m)^(\s*)root(?=\s*::=)", r"\1after-thought", grammar)
    return f"root ::= {' '.join(filter(None, parts))} after-thought\n{answer}"


def _literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
