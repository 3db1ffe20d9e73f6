import pytest
from PySide6.QtGui import QGuiApplication

from talkbooth.desktop.window import dialogs
from talkbooth.inference.base.sound import SPEECH_RATE, resample
from talkbooth.inference.store import Store
from talkbooth.study.lifecycle.study_folder import create_study
from tests.desktop.window.driver import SLOW_MS, words


def test_the_page_says_what_a_study_needs_and_asks_before_a_download_in_vain(
    open_workbench, tmp_path, monkeypatch
):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    monkeypatch.setenv("HF_HUB_OFFLINE", "1")
    create_study(tmp_path / "arena", "arena")
    user = open_workbench(tmp_path / "arena", "Models")
    user.until(lambda: "does not have what the study needs" in words(user.window))
    assert all(text in words(user.window) for text in ("Download: About", "Disk: Up to", "of GPU memory"))
    asked = []
    monkeypatch.setattr(dialogs, "confirm", lambda parent, title, text, yes: asked.append(text))
    user.press("Get the study's models")
    assert "no working NVIDIA GPU" in asked[0] and not Store().folder.exists()


def test_a_check_ends_in_a_report_to_copy_even_when_models_are_missing(open_workbench, tmp_path):
    create_study(tmp_path / "demo", "demo")
    user = open_workbench(tmp_path / "demo", "Sessions")
    user.press("Check this machine")
    user.until(lambda: "For a bug report" in words(user.window))
    user.press("Copy")
    copied = QGuiApplication.clipboard().text()
    assert copied.startswith("Talkbooth ") and "failures: models (model missing" in copied


@pytest.mark.models
def test_a_voice_is_heard_a_chat_model_asked_and_a_recogniser_spoken_to(
    models_at_hand, open_workbench, tmp_path
):
    def tried(name, answer):
        table = user.window.page.table
        table.selectRow(
            next(n for n in range(table.model().rowCount()) if table.model().index(n, 0).data() == name)
        )
        user.press("Try it", answer)
        return words(user.window.banner)

    create_study(tmp_path / "demo", "demo")
    user = open_workbench(tmp_path / "demo", "Models")
    user.patience_ms, devices = SLOW_MS, user.window.equipment.devices(None)
    tried("piper-ljspeech", user.filling("Speak", Text="Where is the garden?"))
    devices.microphone.load(resample(devices.speaker.played[0].sound, SPEECH_RATE))
    assert "garden" in tried("whisper-base", lambda dialog: (user.qtbot.wait(2500), dialog.accept())).lower()
    assert "smollm2-135m replies: " in tried(
        "smollm2-135m", user.filling("Ask", Question="What is 2 plus 2?")
    )
