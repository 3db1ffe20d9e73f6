"""Nobody is recorded without a sheet of the study's own, or a statement of how consent is taken."""

import pytest

from talkbooth.inference.store import Store
from talkbooth.installer import site_documents
from talkbooth.resources.errors import Cause
from talkbooth.study.base.errors import StudyError
from talkbooth.study.checks import check
from talkbooth.study.design.consent import PLACEHOLDER, consent_problem
from talkbooth.study.lifecycle import participants, protocol
from talkbooth.study.lifecycle.study_folder import create_study, open_demo, open_study, template_names
from talkbooth.study.record.session_progress import all_sessions
from talkbooth.study.reporting.report import report_study
from tests.installer.conftest import computer, lab, make_lab  # noqa: F401
from tests.study.fakes import OUTSIDE, Driver, FakeRuntime, run_session, write_study

# As version 0.2.0 of the `arena` template wrote it.
ARENA = (
    "This study compares voice assistants. You will ask questions aloud, hear two answers to each, and say which is "
    "better. It takes about half an hour.\n\nThis computer records your questions, your choices and your reasons "
    "under a code, not your name. You can stop at any time, and you can have your data erased later."
)
UNFIT = {
    "nothing": {"consent_outside": None},
    "the form's placeholder": {"consent": {"information": PLACEHOLDER}},
    "a template's sheet": {"consent": {"information": ARENA}},
}


def finding_on_consent(study):
    findings = check.check(study, Store(), None)
    return next(each for each in findings if getattr(each, "topic", "") == "consent")


@pytest.mark.parametrize(
    ("sheet", "fit"),
    [
        (PLACEHOLDER.upper().replace(" ", "\n"), False),
        (PLACEHOLDER.replace("Replace this", "Swap it").replace("voice", "speech"), False),
        ("We are the Speech Lab, and we thank you for coming.\n[Replace this with our own text]", False),
        (ARENA.replace("half an hour", "20 minutes") + " Thank you for coming!", False),
        ("TODO", False),
        ("… \u200b", False),
        ("Lorem ipsum dolor sit amet.", False),
        ("This study compares voice assistants. You may stop at any time.", True),
        ("We remove your name and replace this with a code.", True),
        ("本研究では音声アシスタントを比較します。", True),
        (ARENA + " The board approved it as number 12, and Dr Example answers your questions." * 6, True),
    ],
)
def test_a_placeholder_is_told_from_a_sheet(tmp_path, sheet, fit):
    assert (consent_problem(write_study(tmp_path, consent={"information": sheet}).settings) is None) == fit


@pytest.mark.parametrize("template", template_names())
def test_no_template_can_record_people_as_it_comes(tmp_path, template):
    create_study(tmp_path, template)
    assert consent_problem(open_study(tmp_path).settings).cause is Cause.NO_CONSENT


@pytest.mark.parametrize("case", UNFIT)
def test_sessions_pilots_and_kits_are_refused_and_rehearsals_are_not(lab, case):  # noqa: F811
    study = lab.edit(**UNFIT[case])
    for attempt in (lambda: Driver(study), lambda: Driver(study, kind="pilot"), lab.pack):
        with pytest.raises(StudyError) as refusal:
            attempt()
        assert refusal.value.cause is Cause.NO_CONSENT
    assert not all_sessions(study.folder) and protocol.in_force(study) is None
    assert "no session, pilot or kit can start" in site_documents.data_sheet(study)
    assert finding_on_consent(study).level == ("warning" if case == "nothing" else "failure")
    assert run_session(study, kind="rehearsal").progress.outcome == "completed"


def test_the_demo_opens_at_once_and_is_no_way_round_a_placeholder(tmp_path):
    def admit(study):
        participants.admit_to_demo(study, protocol.setup_of(study, FakeRuntime(study).descriptions)).close()

    admit(open_demo(tmp_path / "demo"))
    assert len(all_sessions(tmp_path / "demo")) == 1
    with pytest.raises(StudyError, match="placeholder"):
        admit(write_study(tmp_path / "other", **UNFIT["a template's sheet"]))


def test_a_statement_is_stored_quoted_and_gives_the_participant_their_code(tmp_path):
    study = write_study(tmp_path, trials=1)
    with Driver(study) as driver:
        code = driver.finish().code
    assert driver.progress.started.setup.settings["consent_outside"] == OUTSIDE
    assert code == driver.progress.started.withdrawal_code
    assert OUTSIDE in site_documents.data_sheet(study) and finding_on_consent(study).level == "ok"
    with pytest.raises(StudyError, match="both"):
        write_study(tmp_path, consent={"information": "Read this."}, consent_outside=OUTSIDE)


def test_a_study_that_was_frozen_without_consent_goes_on_with_a_statement_and_no_amendment(
    tmp_path, monkeypatch
):
    study = write_study(tmp_path, trials=1, consent_outside=None)
    with monkeypatch.context() as as_released:
        as_released.setattr(participants, "require_consent", lambda _: None)
        for name in ("P1", "P2"):
            with Driver(study, name) as driver:
                driver.run_to("vote")
    assert run_session(study, "P1").progress.outcome == "completed"
    study = write_study(tmp_path, trials=1)
    sessions = [run_session(study, name).progress.started for name in ("P2", "P3")]
    assert {(each.amendment, each.setup.fingerprint) for each in sessions} == {
        (0, protocol.in_force(study).setup.fingerprint)
    }
    page = report_study(tmp_path).page.read_text(encoding="utf-8")
    assert "For 1 participant, consent was taken outside" in page and OUTSIDE in page
    assert "recorded no consent for the others" in page


def test_a_resumed_session_is_not_shown_a_placeholder(tmp_path, monkeypatch):
    study = write_study(tmp_path, trials=1, **UNFIT["a template's sheet"])
    with monkeypatch.context() as as_released:
        as_released.setattr(participants, "require_consent", lambda _: None)
        Driver(study, "P1").close()
        with Driver(study, "P2") as driver:
            driver.run_to("vote")
    with pytest.raises(StudyError, match="placeholder"):
        Driver(study, "P1")
    assert run_session(study, "P2").progress.outcome == "completed"
