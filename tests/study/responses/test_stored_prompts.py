"""What a model read and thought is recorded, and goes no further than the participant's other words."""

from talkbooth.inference import Prompted, Thought
from talkbooth.study.lifecycle import withdrawal
from talkbooth.study.reporting.export import export_study
from talkbooth.study.reporting.report import report_study
from tests.installer.lab import rows
from tests.study import fakes


def holding(folder, word):
    return {path.suffix for path in folder.rglob("*") if path.is_file() and word in path.read_bytes()}


def test_a_prompt_and_a_thought_are_stored_but_never_shown_or_published_and_are_erased(tmp_path, monkeypatch):
    def respond(system, request, cancel, plain=fakes.ScriptedSystem.respond):
        yield from (Prompted("<user>okapi</user>"), Thought("<think>okapi</think>"))
        yield from plain(system, request, cancel)

    monkeypatch.setattr(fakes.ScriptedSystem, "respond", respond)
    driver = fakes.run_session(fakes.write_study(tmp_path, trials=1, consent={"information": "Read this."}))
    assert "okapi" not in " ".join(fakes.texts_in(driver.seen))
    stored = rows(tmp_path, "SELECT prompt, raw_text = '<think>okapi</think>' || text FROM responses")
    assert stored == [("<user>okapi</user>", True)] * 2
    export_study(tmp_path), report_study(tmp_path)
    assert "okapi" not in str(rows(tmp_path, "FROM shareable_votes"))
    assert holding(tmp_path / "exports", b"okapi") == holding(tmp_path / "reports", b"okapi") == set()
    assert ".jsonl" in holding(tmp_path, b"okapi")
    withdrawal.withdraw(tmp_path, driver.progress.started.withdrawal_code)
    assert holding(tmp_path, b"okapi") == set() and rows(tmp_path, "FROM responses") == []
