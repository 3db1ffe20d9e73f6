from talkbooth.installer.station import diagnostics
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.redaction import without_names
from talkbooth.study.lifecycle.study_folder import open_study
from tests.installer.lab import sit
from tests.study import fakes


def test_diagnostics_hold_nothing_about_a_participant(lab):
    station = lab.station()
    with sit(station, "Private-id") as driver:
        driver.answers = {"reason": "Private reason"}
        driver.moderate("note", "Private note")
        driver.moderate("pause")
        driver.moderate("resume")
        driver.finish()
    for error in (StudyError("Private-id has taken part already."), KeyError("Private words")):
        try:
            raise error
        except Exception as caught:
            diagnostics.record_fault(caught)
    text = diagnostics.diagnostics(station, lambda: ["A headset"])
    for words in (
        "A headset",
        "journals: 1",
        "'moderator': 1",
        "KeyError",
        "test_diagnostics.py",
        "llama-cpp-python",
    ):
        assert words in text
    for words in (
        "Private",
        fakes.TRANSCRIPT,
        driver.progress.session,
        driver.progress.started.withdrawal_code,
    ):
        assert words not in text


def test_a_title_that_names_the_systems_is_blanked(lab):
    assert without_names("ZQX-ALDER against zqx-birch", open_study(lab.home).settings) == "… against …"
