"""The one reader of users' tables."""

from talkbooth.study.base.tables.reader import read_table
from talkbooth.study.base.tables.table import (
    MissingColumnsError,
    Row,
    Table,
    is_summary,
    normalise,
    split_tags,
)

__all__ = ["MissingColumnsError", "Row", "Table", "is_summary", "normalise", "read_table", "split_tags"]
