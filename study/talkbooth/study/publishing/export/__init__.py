"""A study's data for other researchers, as far as each participant agreed."""

from talkbooth.study.publishing.export.bundle import FORMATS, Export, export_study

__all__ = ["FORMATS", "Export", "export_study"]
