"""`talkbooth` with no command, in a real X window with a virtual microphone."""

import pytest

from talkbooth.inference.base.sound_files import read_sound
from tests.end_to_end.booth import TALKBOOTH, Booth, wait_for


def test_without_a_screen_it_says_so_and_lists_the_commands(talkbooth):
    result = talkbooth()
    assert "no screen" in result.stderr and "rehearse" in result.stdout


@pytest.mark.models
def test_a_new_study_gets_an_item_recorded_from_the_microphone(voice, ear, tmp_path):
    with Booth() as booth:
        booth.env["TALKBOOTH_HOME"] = str(tmp_path / "home")
        app = booth.start(*TALKBOOTH)
        booth.see("Recent studies")
        booth.press("ctrl+n")
        booth.see("Keep it in")
        booth.run("xdotool", "type", "Tea\t\t")
        booth.enter(str(tmp_path))
        booth.click("Items")
        booth.click("New")
        booth.see("It will be a folder")
        booth.press("Return")
        booth.see("To use it")
        booth.run("xdotool", "type", "capital\t\t\t")
        booth.press("Return")
        wait_for(lambda: booth.microphone_is_open, "the microphone")
        booth.say(voice("Paris is the capital of which country?"))
        booth.press("Return")
        wait_for(lambda: not booth.microphone_is_open, "the microphone to close")
        booth.press("Tab", "Tab", "Return")
        booth.see("Recorded")
        booth.press("ctrl+q")
        assert app.wait(60) == 0
    assert "capital" in ear(read_sound(tmp_path / "tea" / "questions" / "recording-001.wav"))
