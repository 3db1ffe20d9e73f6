import pytest

from tests.desktop.window.driver import words
from tests.inference.servers import mock_server, saying
from tests.study import fakes

VOUCH = "Participants agreed another way, so send their words to a server"


@pytest.mark.models
def test_words_go_to_a_server_judge_only_once_the_investigator_vouches(
    open_workbench, tmp_path, models_at_hand
):
    with mock_server() as mock:
        mock.script = [saying("B")]
        judge = {"kind": "server", "name": "Far", "url": mock.url, "model": "theirs"}
        study = fakes.write_study(
            tmp_path / "study", trials=1, judges=[judge], questions={"whisper": "whisper-base"}
        )
        fakes.run_session(study)
        user = open_workbench(study.folder, "Results")
        user.tab("Judge")
        user.press("Judge the trials", "Judge")
        shown = words(user.window)
        assert (mock.bodies, "tick that and try again" in shown, "--include" in shown) == ([], True, False)
        user.press("Judge the trials", lambda dialog: (user.click(VOUCH, dialog), dialog.accept()))
    assert "2 of 2 verdicts are stored" in words(user.window)
