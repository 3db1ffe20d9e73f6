"""A study's data for other researchers, as far as each participant agreed."""

from talkbooth.study.reporting.export.bundle import FORMATS, Export, export_study

__all__ = ["FORMATS", "Export", "export_study"]
