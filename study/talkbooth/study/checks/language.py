"""What of a study would not reach its participants in their language."""

import sys
import tomllib
import unicodedata
from collections.abc import Iterator
from importlib.resources import files

from talkbooth.inference.systems.shared_settings import language_name
from talkbooth.study.base.fonts import undrawable
from talkbooth.study.design.languages import language, shipped, values_in
from talkbooth.study.design.study import Study


def language_risks(study: Study) -> Iterator[str]:
    settings, english = study.settings, language("en")
    if settings.language == "en":
        return
    if settings.language not in shipped():
        if keys := [key for key in english.texts if key not in settings.texts]:
            yield (
                f"{len(keys)} of the participant's texts are still in English: {', '.join(keys)}. "
                "`talkbooth texts` prints them, to translate under [texts]."
            )
    elif set(english.texts) - set(settings.texts):
        yield (
            f"The {language_name(settings.language)} texts are model-translated. Have a native speaker check them, "
            f"above all those on consent. `talkbooth texts --language {settings.language}` prints them."
        )
    written = [
        each
        for key, value in values_in(tomllib.loads(study.source))
        for each in (value if isinstance(value, list) else [value])
        if isinstance(each, str) and key != ("responses", "prompt")
    ]
    own = language(settings.language).all_phrases if settings.language in shipped() else []
    if left := [each for each in dict.fromkeys(written) if each in english.all_phrases and each not in own]:
        quoted = (f"“{each if len(each) < 50 else f'{each[:45]}…'}”" for each in left)
        yield f"These words of the template are still in English: {', '.join(quoted)}."
    starter = files("talkbooth.resources").joinpath("starter", "metadata.csv").read_text(encoding="utf-8")
    for name, number in {block.items: n for n, block in settings.trial_blocks.items() if block.items}.items():
        texts = [turn.text for item in study.items[number].values() for turn in item.turns if turn.text]
        if any(text in english.sentences or (len(text) > 30 and text in starter) for text in texts):
            yield f"The items in {name} are the template's, which are in English."
    shown = "".join([*written, *map(study.texts, english.texts)])
    if lacking := undrawable({each for each in shown if unicodedata.category(each)[0] in "LM"}):
        fix = (
            "the Noto fonts, as with: apt-get install fonts-noto"
            if sys.platform == "linux"
            else "one that has"
        )
        yield f"No font on this computer has letters such as {''.join(sorted(lacking)[:5])}. Install {fix}."
