"""A hands-free study from its kit to its report."""

from talkbooth.installer import site_documents
from talkbooth.study.analysis.power import SchedulePlan
from talkbooth.study.analysis.reading.rows import record_of
from talkbooth.study.analysis.reading.study_reader import open_reader
from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.analysis.themes.topics import questions_in
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.lifecycle.study_folder import open_study
from talkbooth.study.reporting.report.data import ReportData
from talkbooth.study.reporting.report.sections.procedure import procedure
from tests.installer.lab import contents, rows, session, sit
from tests.study.fakes import TRANSCRIPT
from tests.study.session.test_hands_free import pair


def tracks(folder):
    return sorted(path.relative_to(folder) for path in folder.rglob("*-conversation.wav"))


def test_conversations_come_home_with_their_tracks_even_from_mid_session_and_a_withdrawal_follows(make_lab):
    lab = make_lab(systems=2, **pair(seconds=60))
    station = lab.station()
    leaver = session(station).started
    with sit(station) as driver:
        driver.run_to("converse")
        driver.converse()
        assert not lab.merge(lab.collect(station))["North"].warnings
        assert (len(tracks(station)), len(tracks(lab.home))) == (3, 2)
        driver.finish()
    (merged,) = lab.merge(lab.collect(station)).values()
    assert contents(lab.home, "sessions") == contents(station, "sessions") and not merged.warnings
    assert rank_study(lab.home).votes == SchedulePlan.of(open_study(lab.home)).answers * 2 == 2
    assert sorted(each.text.count(TRANSCRIPT) for each in questions_in(record_of(lab.home))) == [2, 3]
    with open_reader(lab.home) as reader:
        data = ReportData.of(reader)
        methods = " ".join(procedure(data, data.settings))
    assert "hands-free conversations of up to 60 seconds" in methods and "two systems in turn" in methods
    assert "until both were ready" not in methods and "two responses" not in methods

    withdrawal.withdraw(station, leaver.withdrawal_code)
    lab.merge(lab.collect(station))
    assert tracks(lab.home) == tracks(station) and len(tracks(lab.home)) == 2
    assert rows(
        lab.home, "SELECT count(DISTINCT writer) FROM internal.events WHERE type = 'turn_spoken'"
    ) == [(1,)]


def test_the_data_sheet_says_that_the_microphone_stays_open_only_if_it_does(lab):
    assert "stays open" not in site_documents.data_sheet(open_study(lab.home))
    sheet = " ".join(site_documents.data_sheet(lab.edit(**pair(seconds=90))).split())
    assert "The microphone stays open" in sheet and "at most 90 seconds" in sheet
    assert "Recordings of whole conversations and spoken reasons" in sheet
