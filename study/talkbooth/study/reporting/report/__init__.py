"""A study's report: one page that stands alone, with its figures and tables for a paper."""

from talkbooth.study.reporting.report.bundle import Report, report_study

__all__ = ["Report", "report_study"]
