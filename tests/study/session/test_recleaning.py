"""Responses that were stored under earlier rules of cleaning and speech."""

import pytest

from talkbooth.inference.base.sound_files import read_sound
from talkbooth.study.record import events
from talkbooth.study.responses import cache, pregenerate, recleaning
from talkbooth.study.responses.cache import ResponseCache
from tests.study.fakes import SYSTEMS, Driver, FakeRuntime, write_items, write_study


@pytest.fixture
def stored(folder, monkeypatch):
    """Stores the first system's response with the text that release 0.2.0 made of it."""

    def store(raw, text, mode="both"):
        write_items(folder / "items", {"dogs": "May dogs eat grapes?"})
        study = write_study(folder, mode=mode, blocks=[{"trials": 1, "items": "items"}])
        as_response = cache.as_response

        def as_then(reply, runtime, name, *others, **keys):
            response, files = as_response(reply, runtime, name, *others, **keys)
            return response.model_copy(
                update={"raw_text": raw, "text": text} if name == SYSTEMS[0] else {}
            ), files

        with monkeypatch.context() as earlier:
            earlier.setattr(recleaning, "RULES", 1)
            earlier.setattr(cache, "as_response", as_then)
            pregenerate.generate_all(study, ResponseCache(study, FakeRuntime(study)))
        return study

    return store


def completed(study):
    runtime = FakeRuntime(study)
    assert pregenerate.generate_all(study, ResponseCache(study, runtime)).problems() == []
    made = ResponseCache(study, runtime)
    assert pregenerate.missing(study, made) == 0
    return made.dialogue(1, "dogs", SYSTEMS[0])[0].response, len(runtime.scripts[SYSTEMS[0]].requests)


@pytest.mark.parametrize("mode", ["both", "text"])
@pytest.mark.parametrize(
    ("raw", "then", "now"),
    [
        ("It is ~~not~~ safe.", "It is not safe.", "It is safe."),
        ("They ask. Easy.\n</think>\nNever.", "They ask. Easy. Never.", "Never."),
    ],
)
def test_a_changed_reply_is_made_again_from_its_raw_text_without_asking(stored, mode, raw, then, now):
    study = stored(raw, then, mode)
    assert pregenerate.missing(study, ResponseCache(study, FakeRuntime(study))) == 1
    response, asked = completed(study)
    assert (response.raw_text, response.text, asked) == (raw, now, 0)
    assert "".join(phrase.text for phrase in response.phrases) == now
    if mode == "both":
        seconds = sum(phrase.seconds for phrase in response.phrases)
        assert read_sound(study.folder / response.audio).seconds == pytest.approx(seconds, abs=0.01)


@pytest.mark.parametrize(
    ("text", "mode", "outdated"),
    [("It is $5.50.", "both", 1), ("It is $5.50.", "text", 0), ("It is 5, or so.", "both", 0)],
)
def test_only_a_reply_that_was_shown_or_spoken_wrongly_is_touched(stored, text, mode, outdated):
    study = stored(f"**{text}**", text, mode)
    assert pregenerate.missing(study, ResponseCache(study, FakeRuntime(study))) == outdated
    assert completed(study)[1] == 0


def test_a_stored_reply_that_was_all_thought_is_asked_for_again(stored):
    response, asked = completed(stored("<reasoning>They ask about", "<reasoning>They ask about"))
    assert asked == 1 and "They" not in response.text


def test_a_session_makes_it_again_by_itself(stored):
    with Driver(stored("It is ~~not~~ safe.", "It is not safe.")) as driver:
        driver.finish()
        [responded] = driver.facts(events.Responded)
    assert "It is safe." in [response.text for response in responded.responses]
