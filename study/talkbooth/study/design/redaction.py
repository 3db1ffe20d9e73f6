"""Taking the names of systems and models out of a text that someone who is blind to them will read."""

import re

from talkbooth.study.design.settings import Settings

# Shorter names, such as A, are ordinary words too and give nothing away.
SHORTEST_NAME = 3


def without_names(text: str, settings: Settings | None) -> str:
    if settings is None:
        return text
    names = {settings.questions.whisper, settings.responses.voice}
    for spec in settings.systems:
        names |= spec.telling_names()
    for name in sorted((x for x in names if x and len(x) >= SHORTEST_NAME), key=len, reverse=True):
        text = re.sub(rf"(?<!\w){re.escape(name)}(?!\w)", "…", text, flags=re.IGNORECASE)
    return text
