"""Nothing that is shown, and no moment at which it is shown, tells which system is which."""

import dataclasses
import re

import pytest

from talkbooth.study.design.texts import PLACEHOLDER, usual_texts
from talkbooth.study.record import events
from talkbooth.study.session.trial.presenter import GAP_S
from tests.study.fakes import MARKER, SILENCE, SYSTEMS, system, texts_in, write_items

TICK_S = 0.05
LONG_REPLY = (
    "Well, first boil some fresh water in a kettle. While it heats, put one spoon of leaves into a warm pot. "
    "Pour the water over them and wait for three minutes. Then strain it into a cup."
)
SERVER = system(2, kind="server", url="http://127.0.0.1:9/v1")


def meet_every_trouble(driver):
    """Go the whole path, through each way in which a session can fail or be moderated."""
    runtime = driver.runtime
    driver.run_to("sound_check")
    driver.speak(SILENCE)
    driver.run_to("ask")
    driver.speak(SILENCE)
    driver.run_to("trial 1.2 ask")
    for script in runtime.scripts.values():
        script.failures = 99
    driver.run_to(lambda view: view.screen.startswith("trial 2."))
    for script in runtime.scripts.values():
        script.failures = 0
    runtime.loaded, runtime.load_error = [], f"{SYSTEMS[0]} ran out of memory."
    driver.wait(lambda: driver.view.step == "paused")
    runtime.load_error = None
    driver.moderate("resume")
    for device in (driver.microphone, driver.speaker):
        driver.run_to("ask")
        device.fault = "The device was unplugged."
        driver.tick()
        driver.moderate("resume")
    for action in ("pause", "stop"):
        driver.run_to("listen")
        driver.moderate(action)
        driver.moderate("resume")
    driver.run_to("vote")
    driver.record.trouble = "No space left on device"
    driver.seen.append((driver.view, driver.session.console))
    driver.moderate("redo", "雑音")
    driver.run_to("reason")
    runtime.transcribe_error = f"{MARKER}-whisper died."
    driver.speak()
    driver.wait(lambda: driver.facts(events.Noted))
    runtime.transcribe_error = None
    driver.finish()
    causes = {view.screen.removeprefix("paused ") for view, _ in driver.seen if view.step == "paused"}
    assert causes == {"engine", "microphone", "speakers", "moderator", "stopped", "disk"}


@pytest.mark.parametrize("mode", ["both", "text"])
def test_no_screen_spoken_word_or_file_name_holds_a_systems_or_a_models_name(start, mode):
    driver = start(full=True, mode=mode, systems=[system(0), system(1, kind="audio"), SERVER])
    meet_every_trouble(driver)
    names = [path.name for path in driver.study.folder.rglob("*")]
    assert [
        text for text in texts_in([driver.seen, driver.runtime.spoken, names]) if MARKER in text.lower()
    ] == []
    assert MARKER in repr(driver.facts(events.Voided)).lower()


def test_a_missing_item_pauses_without_naming_its_file(start, folder):
    write_items(folder / f"{MARKER} items", {"tea": "Tea?"}, seconds=1)
    driver = start(blocks=[{"trials": 1, "items": f"{MARKER} items", "instructions": "Listen."}])
    (folder / f"{MARKER} items" / "tea.wav").unlink()
    driver.choose()
    driver.run_to("paused")
    assert (driver.view.screen, MARKER in repr(driver.seen).lower()) == ("paused files", False)


def test_a_fully_translated_study_shows_no_english(start):
    texts = {
        key: " ".join(["訳", *(found[0] for found in PLACEHOLDER.finditer(text))])
        for key, text in usual_texts().items()
    }
    driver = start(
        "001",
        language="ja",
        texts=texts,
        systems=[system(0), system(1), SERVER],
        consent={"information": "説明", "oral": True},
        witness="田中",
        screening=[{"id": "age", "prompt": "年齢", "choices": ["大人"], "optional": True}],
        session={"sound_check": True, "ask_recognition": True, "instructions": "手順"},
        blocks=[
            {"trials": 1, "practice": True},
            {"trials": 1, "both_bad": True},
            {"kind": "break", "seconds": 2},
        ],
        closing=[{"id": "more", "prompt": "他に", "optional": True}],
    )
    driver.runtime.transcript, driver.answers = "お茶", {"reason": "理由", "question more": "なし"}
    for script in driver.runtime.scripts.values():
        script.reply = "お湯を沸かします。"
    meet_every_trouble(driver)
    shown = {
        text
        for view, console in driver.seen
        for text in (
            *(
                view.progress,
                view.heading,
                view.body,
                view.question,
                view.prompt,
                view.notice,
                view.field or "",
            ),
            *(choice.label for choice in view.choices),
            *(panel.text for panel in view.panels),
            *(console.engines, console.advice),
        )
    }
    assert {text for text in shown if re.search("[A-Za-z{}]", text)} == set()


def present(driver, delays):
    """One trial with these delays by side. Returns its record, and all that was shown and played, with times."""
    for name, delay in zip(driver.progress.schedule[0].systems, delays, strict=True):
        vars(driver.runtime.scripts[name]).update(reply=LONG_REPLY, **delay)
    driver.speak()
    driver.tick()
    asked, frames = driver.clock(), []
    while driver.view.step == "listen":
        frames.append(driver.view)
        driver.tick(TICK_S)
    sounds = [(round(each.at - asked, 3), each.sound.seconds) for each in driver.speaker.played]
    return driver.facts(events.Presented)[0].shown, frames, sounds


def from_onset(shown, frames, sounds):
    first = round(shown[0].onset_s / TICK_S) + 1
    return frames[first:], [(round(at - sounds[0][0], 2), seconds) for at, seconds in sounds]


@pytest.mark.parametrize("on_cpu", [False, True], ids=["side by side", "taking turns"])
@pytest.mark.parametrize("mode", ["both", "text"])
@pytest.mark.parametrize(
    "slow",
    [{"start_s": 3.0}, {"word_s": 0.1}, {"word_s": 0.2}, {"word_s": 0.5}],
    ids=["late start", "slow words", "words that barely keep up", "words slower than they are shown"],
)
def test_onset_gap_and_pace_are_the_same_whichever_side_is_slow(start, mode, slow, on_cpu):
    brisk = {"word_s": TICK_S}
    runs = [
        present(start(f"P{n}", mode=mode, on_cpu=on_cpu), delays)
        for n, delays in enumerate([(brisk | slow, brisk), (brisk, brisk | slow)])
    ]
    (shown, frames, _), (mirrored, _, _) = runs
    assert [side.stalls for side in (*shown, *mirrored)] == [0, 0, 0, 0]
    assert shown[0].onset_s >= slow.get("start_s", 3 * slow.get("word_s", 0))
    assert shown[0].onset_s == pytest.approx(mirrored[0].onset_s, abs=1.5 * TICK_S)
    assert from_onset(*runs[0]) == from_onset(*runs[1])
    waiting = frames[: int(shown[0].onset_s / TICK_S) - 1]
    # The offer to ask again ends at a fixed time.
    assert len({dataclasses.replace(each, back="") for each in waiting}) == 1
    assert waiting == runs[1][1][: len(waiting)]
    a, b = shown
    if mode == "text":
        assert (a.onset_s, a.end_s) == (b.onset_s, b.end_s)
        assert a.end_s - a.onset_s == pytest.approx(len(LONG_REPLY) / 30, abs=2 * TICK_S)
    else:
        assert b.onset_s - a.end_s == pytest.approx(GAP_S, abs=1.5 * TICK_S)
        assert b.end_s - b.onset_s == pytest.approx(a.end_s - a.onset_s, abs=1.5 * TICK_S)


def test_the_record_keeps_the_true_times_that_the_participant_was_not_shown(start):
    driver = start()
    (a, _), _, _ = present(driver, ({}, {"start_s": 3.0}))
    responses = driver.facts(events.Responded)[0].responses
    assert [each.first_text_s for each in responses] == pytest.approx([0, 3.0])
    assert a.onset_s == pytest.approx(3.0, abs=1.5 * TICK_S)


@pytest.mark.parametrize("mode", ["both", "text"])
@pytest.mark.parametrize("delays", [(2.0, 0.5), (0.5, 2.0)])
def test_natural_timing_replays_the_delay_that_each_side_had_alone(start, mode, delays):
    driver = start(mode=mode, blinding={"timing": "natural"})
    (a, b), _, _ = present(driver, [{"start_s": delay} for delay in delays])
    assert [each.ready_s for each in driver.facts(events.Responded)[0].responses] == pytest.approx(delays)
    both_made = sum(delays)
    b_begins = both_made if mode == "text" else a.end_s + GAP_S
    assert (a.onset_s - both_made, b.onset_s - b_begins) == pytest.approx(delays, abs=2.5 * TICK_S)
