"""How far a judge can be trusted: against people, against itself in the other order, and arena against rubric."""

from talkbooth.study.agreement.files import of_file
from talkbooth.study.agreement.findings import Agreement, as_document
from talkbooth.study.agreement.sheets import Sheet, sheets_of, summary_of
from talkbooth.study.agreement.study import in_record, of_study

__all__ = ["Agreement", "Sheet", "as_document", "in_record", "of_file", "of_study", "sheets_of", "summary_of"]
