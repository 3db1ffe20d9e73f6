"""Whether a study may record people: it shows them a sheet of its own, or states how their consent is taken."""

import difflib
import functools
import re
import tomllib
from importlib.resources import files

from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.settings import Settings

PLACEHOLDER = (
    "This study compares voice assistants. Replace this with the sheet that your ethics board approved."
)
# With this share of their words in common, a sheet is a placeholder that was only touched up.
ALIKE = 0.7
_TO_DO = re.compile(
    r"(?:^|[.!?:\[(<])\W{0,4}(?:please )?replace this\b|replace this with (?:the|your) (?:\w+ )?sheet|lorem ipsum"
    r"|\A\W*(?:(?:todo|tbd|tbc|x+|placeholder)\W*)?\Z",
    re.IGNORECASE | re.MULTILINE,
)


def consent_problem(settings: Settings) -> StudyError | None:
    """Why no real session, pilot or kit can start, if so. A rehearsal, a preview and the demo need nothing."""
    if settings.consent:
        if not _is_placeholder(settings.consent.information.text):
            return None
        return StudyError(
            "The information sheet is still a placeholder, so no session, pilot or kit can start.",
            Cause.NO_CONSENT,
            "Put the sheet that your ethics board approved in `information` under [consent].",
        )
    if settings.consent_outside and not _is_placeholder(settings.consent_outside):
        return None
    return StudyError(
        "The study does not say how people consent, so no session, pilot or kit can start.",
        Cause.NO_CONSENT,
        "Add a [consent] table with your information sheet. If consent is taken outside the app, say how above the "
        'first table of study.toml, as in: consent_outside = "Each participant signs a paper form."',
    )


def require_consent(settings: Settings) -> None:
    if problem := consent_problem(settings):
        raise problem


def _is_placeholder(text: str) -> bool:
    matchers = (difflib.SequenceMatcher(None, each, _words(text), autojunk=False) for each in _placeholders())
    return bool(_TO_DO.search(text)) or any(each.ratio() >= ALIKE for each in matchers)


@functools.cache
def _placeholders() -> list[list[str]]:
    templates = files("talkbooth.resources").joinpath("templates").iterdir()
    documents = (tomllib.loads(x.read_text(encoding="utf-8")) for x in templates if x.name.endswith(".toml"))
    return [_words(PLACEHOLDER), *(_words(x["consent"]["information"]) for x in documents if "consent" in x)]


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
