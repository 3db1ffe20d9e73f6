from talkbooth.study.analysis.reading.counting import read_study
from talkbooth.study.analysis.standings import analysis_of


def analyse_study(folder, *, rehearsal=False):
    """All that a report would hold."""
    return analysis_of(read_study(folder, rehearsal=rehearsal, by=None))
