"""The sound check of a hands-free study, with the real echo canceller in synthetic rooms."""

import json

import pytest

from talkbooth.study.record import events
from tests.study.responses.rooms import Room
from tests.study.session.test_hands_free import rows

OPTIONS = {"blocks": [{"trials": 1, "hands_free": True}], "session": {"sound_check": True}}


def put_in(driver, room):
    """The microphone hears what the speakers play from now on."""
    microphone, speaker = driver.microphone, driver.speaker
    played = []

    def listen():
        samples, until = type(microphone).follow(microphone)
        played[:] = [type(speaker).follow(speaker)]
        return samples + room(played[0][0].samples), until

    microphone.follow = listen
    speaker.follow = lambda: played.pop() if played else type(speaker).follow(speaker)


def check(driver):
    driver.step_s = 0.1
    driver.run_to("room check")
    return driver.run_to(lambda view: view.screen != "room check")


@pytest.mark.parametrize(
    ("room", "loudspeakers", "has_echo", "asks"),
    [
        (Room(gain_db=-120), True, False, False),
        (Room(gain_db=-120, noise_db=-30), False, False, False),
        (Room(gain_db=-15), True, True, False),
        (Room(gain_db=-10, delay_s=0.25, ring_s=0.8, small=True), True, True, False),
        (Room(gain_db=6), True, True, True),
        (Room(gain_db=-25), False, True, True),
    ],
)
def test_headphones_are_asked_for_only_where_they_are_needed(start, room, loudspeakers, has_echo, asks):
    driver = start(**OPTIONS, machine={"loudspeakers": loudspeakers})
    put_in(driver, room)
    assert check(driver).screen == ("headphones" if asks else "trial 1.1 ask")
    (measured,) = driver.facts(events.RoomMeasured)
    assert (measured.echo_db is not None, measured.needs_headphones) == (has_echo, asks)


@pytest.mark.parametrize(("choice", "results"), [("again", [True, False]), ("without", [True])])
def test_the_participant_checks_again_or_goes_on_and_the_last_result_is_kept(start, choice, results):
    driver = start(**OPTIONS)
    put_in(driver, Room(gain_db=6))
    check(driver)
    driver.choose(choice)
    if choice == "again":
        put_in(driver, Room(gain_db=-120))
        check(driver)
    assert driver.view.screen == "trial 1.1 ask"
    assert [each.needs_headphones for each in driver.facts(events.RoomMeasured)] == results
    assert json.loads(rows(driver, "SELECT room FROM sessions")[0][0])["needs_headphones"] == results[-1]
    assert not list(driver.study.folder.rglob("*.wav"))
