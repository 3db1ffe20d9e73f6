"""A participant at the real program's keyboard, who lacks the PIN."""

import pytest

from talkbooth.desktop.window.workbench import recent
from tests.conftest import HOME
from tests.end_to_end.booth import TALKBOOTH, Booth

pytestmark = pytest.mark.models


def test_forgot_the_pin_leads_only_to_a_lock_which_outlasts_the_program(demo_study, tmp_path, monkeypatch):
    file = demo_study(model='"smollm2-135m"', mode='"text"') / "study.toml"
    file.write_text(f'consent_outside = "On paper."\n{file.read_text(encoding="utf-8")}', encoding="utf-8")
    (home := tmp_path / "home").mkdir()
    (home / "models").symlink_to(HOME / "models")
    monkeypatch.setenv("TALKBOOTH_HOME", str(home))
    recent.note(file.parent)
    with Booth() as booth:
        app = booth.start(*TALKBOOTH)
        booth.see("Recent studies")
        booth.press("Down", "Return")
        booth.see("Preview as a participant")
        booth.click("Sessions")
        booth.see("Check this machine")
        booth.press("Tab", "Tab", "Tab", "Tab", "space")
        booth.see("models are ready")
        booth.press("Tab")
        booth.enter("4711")
        booth.see("How it works")
        booth.press("ctrl+m")
        booth.click("Forgot")
        booth.see("Close the session")
        booth.press("Tab", "space")
        assert "Withdraw" not in booth.see("Talkbooth is locked")
        booth.press("Escape")
        assert app.wait(60) == 0

        app = booth.start(*TALKBOOTH)
        booth.see("Talkbooth is locked")
        booth.enter("0000")
        assert "Recent studies" not in booth.see("not the PIN")
        booth.enter("4711")
        booth.see("Recent studies")
        booth.press("ctrl+q")
        assert app.wait(60) == 0
