import pytest

from talkbooth.desktop.cli import terminal
from talkbooth.resources.progress import CANCELLED, StepCounter


def count_to_four(*, quiet):
    with terminal.showing_progress(quiet=quiet) as progress:
        advance = StepCounter(progress, "Elm\x1b[2J: cases", 4)
        advance()
        advance(9)


def test_a_log_gets_one_harmless_line_for_quick_work_or_none_if_quiet(capsys):
    count_to_four(quiet=True)
    assert capsys.readouterr().err == ""
    count_to_four(quiet=False)
    assert capsys.readouterr().err == "Elm\\x1b[2J: cases\n"


def test_a_log_follows_slow_work_and_never_passes_the_total(capsys, monkeypatch):
    monkeypatch.setattr(terminal, "LINE_EVERY_S", 0)
    count_to_four(quiet=True)
    assert [line.split()[-1] for line in capsys.readouterr().err.splitlines()] == ["cases", "25%", "100%"]


def test_ctrl_c_is_told_as_the_window_tells_a_cancel(capsys):
    with pytest.raises(KeyboardInterrupt), terminal.showing_progress():
        raise KeyboardInterrupt
    assert CANCELLED in capsys.readouterr().err
