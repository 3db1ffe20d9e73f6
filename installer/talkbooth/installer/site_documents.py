"""The pages that are written from a study: a site's guide, and the ethics data sheet."""

import os
from collections.abc import Iterator, Mapping
from importlib.resources import files
from pathlib import Path

import jinja2

from talkbooth.study.base.errors import StudyError
from talkbooth.study.base.wording import listed
from talkbooth.study.design.blocks import RatingBlock
from talkbooth.study.design.consent import consent_problem
from talkbooth.study.design.questionnaires import TextItem, wording_of
from talkbooth.study.design.redaction import without_names
from talkbooth.study.design.study import Study
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import durable, layout, outputs, study_log
from talkbooth.study.record.events import Packed

GUIDE = "Guide.html"
DATA_SHEET = "Data sheet.html"


def guide(study: Study, packed: Packed, needs: Mapping[str, str], launcher: str | None) -> str:
    title = without_names(study.settings.title, study.settings)
    return _render("guide.html", title=title, packed=packed, needs=needs, launcher=launcher)


def data_sheet(study: Study, station: str | None = None) -> str:
    """It names no system, so it can travel in the kit of `station`."""
    settings, texts = study.settings, study.texts
    pairs, blocks = settings.pair_blocks.values(), settings.trial_blocks.values()
    reasons, rates = any(block.reasons for block in pairs), any(isinstance(x, RatingBlock) for x in blocks)
    judgements = {"votes": bool(pairs), "reasons": reasons, "ratings": rates}
    spoken = {
        "questions": any(not (block.items or block.hands_free) for block in blocks),
        "whole conversations": settings.hands_free,
        "spoken reasons": reasons,
        "spoken answers": any(not each.choices for each in (*settings.screening, *settings.closing))
        or any(isinstance(item, TextItem) for each in settings.questionnaires for item in each.items),
    }
    closing = [each.prompt.text for each in settings.closing]
    stations = [*(kit.station for kit in study_log.entries(study.folder, Packed)), *filter(None, [station])]
    return _render(
        "data_sheet.html",
        title=without_names(settings.title, settings),
        settings=settings,
        consent=settings.consent,
        consent_problem=consent_problem(settings),
        consent_questions=[texts(f"consent_{choice}") for choice in study.consent_choices],
        open_microphone=settings.hands_free and texts("consent_open_microphone"),
        frozen=protocol.in_force(study),
        speaks=study.uses_microphone and listed([name for name, is_said in spoken.items() if is_said]),
        judgements=listed([name for name, is_asked in judgements.items() if is_asked]).capitalize(),
        closing=[*closing, texts("recognition")] if settings.session.ask_recognition else closing,
        questionnaires={each.id: list(map(wording_of, each.items)) for each in settings.questionnaires},
        servers=list(dict.fromkeys(_servers(study))),
        stations=list(dict.fromkeys(stations)),
    )


def write_data_sheet(study: Study, path: Path | None = None) -> Path:
    """People complete the sheet by hand, so one is replaced only if it is still as it was written."""
    folder, data = study.folder, data_sheet(study).encode()
    if path is None:
        path = folder / layout.REPORTS / "ethics-data-sheet.html"
        lists = outputs.listed(folder).values()
        known = (file for x in lists for name, file in x.files.items() if folder / x.place / name == path)
        if not any(outputs.is_unchanged(path, file) for file in known):
            path = durable.unused(path)
    elif os.path.lexists(path):
        raise StudyError(
            f"{path} exists already, and nothing is overwritten.", remedy="Give --out a new name."
        )
    durable.make_folder(path.absolute().parent)
    if path.resolve().is_relative_to(folder.resolve()):
        outputs.save(folder, outputs.describe(folder, path.parent, {path.name: data}, ()))
    durable.write_file(path, data)
    return path


def _servers(study: Study) -> Iterator[tuple[str, str]]:
    for purpose, specs in (("answer", study.settings.systems), ("judge", study.settings.judges)):
        for spec in specs if study.listens else ():
            if place := spec.destination():
                form = "recordings" if spec.hears() else "transcripts"
                yield place, f"as {'recordings or transcripts' if spec.adapted else form}, to {purpose}"


def _render(name: str, **values: object) -> str:
    home = files("talkbooth.resources").joinpath("field")
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda each: home.joinpath(each).read_text(encoding="utf-8")),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
    )
    return environment.get_template(name).render(values)
