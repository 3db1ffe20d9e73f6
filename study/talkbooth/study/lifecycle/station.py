"""A study folder that was unpacked from a kit is a station's. station.json says whose, and is a stored format."""

from pathlib import Path

from talkbooth.inference.store.manifest import ManifestPart
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import durable
from talkbooth.study.record.documents import read_document

FORMAT = 1
FILE_NAME = "station.json"
KIT_NAME = "kit.json"
"""Beside it lies the manifest of the newest kit."""


class Station(ManifestPart):
    format: int = FORMAT
    study: str
    name: str
    number: int
    """From 1, in the order in which the study's stations were first packed for."""
    prefix: str
    """Begins the ids that it suggests."""
    install: str
    """Tells two computers apart that were given the same kit."""
    excluded: tuple[str, ...] = ()
    """Sessions that were excluded at home, whose slots are free again."""
    returns: int = 0


def station_of(folder: Path) -> Station | None:
    """None at home."""
    if not (folder / FILE_NAME).exists():
        return None
    return read_document(folder / FILE_NAME, Station, FORMAT, "Install the kit again. No session is lost.")


def save_station(folder: Path, station: Station) -> None:
    durable.write_file(folder / FILE_NAME, station.model_dump_json(indent=2).encode() + b"\n")


def require_home(folder: Path, what: str) -> None:
    if station := station_of(folder):
        raise StudyError(
            f"{folder} belongs to the station {station.name}. Only the investigator's own study can {what}."
        )


def require_station(folder: Path) -> Station:
    if station := station_of(folder):
        return station
    raise StudyError(f"{folder} is not a station. Name a folder that was unpacked from a kit.")
