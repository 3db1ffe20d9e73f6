"""A hands-free pair in the real window, with the real detector, Whisper and voice around two scripted models."""

import json
import time

import pytest
import soundfile

from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events
from tests.end_to_end.booth import TALKBOOTH, Booth, wait_for
from tests.end_to_end.test_conversations import rows

pytestmark = pytest.mark.models

MODEL = """
from talkbooth.inference import Capabilities, Text, ToolCall


class Model:
    capabilities = Capabilities(live=True, tools=True)

    def __init__(self, obliging):
        self.obliging = obliging

    def respond(self, request, cancel):
        turn = request.turns[-1]
        if "friday" not in turn.text.lower():
            yield Text("Your lamp is on its way, and it has come a long way. " * 12 + "Goodbye.")
        elif self.obliging and not turn.tool_rounds:
            yield ToolCall("move_delivery", '{"item": "lamp", "day": "Friday"}')
        else:
            yield Text("All right.")
"""
STUDY = """
format = 1
title = "Deliveries"
seed = 1
questions = { whisper = "whisper-base" }
responses = { voice = "piper-ljspeech", max_words = 200 }
session = { sound_check = false, ask_recognition = false }
blocks = [{ trials = 1, hands_free = true, seconds = 600, tool_tasks = ["parcel"] }]
systems = [
    { name = "Obliging", kind = "python", object = "model:Model", options.obliging = true, sends_data = false },
    { name = "Idle", kind = "python", object = "model:Model", options.obliging = false, sends_data = false },
]

[[tasks]]
id = "parcel"
cards = [
    { text = "Have your lamp delivered on Friday.", success.parcels = [{ item = "lamp", day = "Friday" }] },
    { text = "Ask for your lamp to come on Friday.", success.parcels = [{ item = "lamp", day = "Friday" }] },
]

[[tasks.tools]]
name = "move_delivery"
description = "Deliver a parcel on another day."
table = "parcels"
action = "change"
find = ["item"]
set = ["day"]

[[tasks.tables]]
name = "parcels"
title = "Your deliveries"
fields = { item = "text", day = ["Monday", "Friday"] }
records = [{ item = "lamp", day = "Monday" }]
"""


def test_a_participant_interrupts_completes_a_task_outlives_a_kill_and_votes(tmp_path, voice, talkbooth):
    (tmp_path / "model.py").write_text(MODEL)
    (tmp_path / "study.toml").write_text(STUDY)

    def recorded(kind):
        return [x.fact for path in layout.session_journals(tmp_path) for x in read_events(path, {kind})]

    def begin(heading):
        booth.see(heading)
        count = len(recorded(events.ConversationStarted))
        booth.choose("Return")
        wait_for(lambda: len(recorded(events.ConversationStarted)) > count, "the conversation")
        time.sleep(0.5)

    def ask_and_interrupt():
        with booth.listening() as heard:
            booth.say(voice("Where is my parcel?"))
            wait_for(lambda: (abs(heard().samples) > 0.02).sum() > 16_000, "some seconds of the reply")
        booth.say(voice("Please deliver it on Friday instead."))

    def finish():
        count = len(recorded(events.ConversationEnded))
        booth.see("All right")
        booth.choose("Return")
        wait_for(lambda: len(recorded(events.ConversationEnded)) > count, "the end")

    with Booth() as booth:
        app = booth.start(*TALKBOOTH, "demo", "--study", tmp_path)
        begin("Talk with assistant A")
        ask_and_interrupt()
        finish()
        begin("Talk with assistant B")
        booth.say(voice("Where is my parcel?"))
        booth.see("Your lamp is on its way")
        app.kill()

        booth.start(*TALKBOOTH, "demo", "--study", tmp_path)
        begin("Talk with assistant B")
        ask_and_interrupt()
        finish()
        a, killed, b = recorded(events.ConversationStarted)
        screen = booth.see("better")
        booth.choose("1" if a.system == "Obliging" else "3")
        booth.see("Why?")
    assert "Obliging" not in screen and "Goodbye" not in screen
    assert (killed.side, abs(soundfile.read(tmp_path / killed.audio)[0]).max(axis=0).min() > 0.05) == (
        "b",
        True,
    )
    assert rows(tmp_path, "SELECT if(winner = 'model_a', model_a, model_b) FROM votes") == [("Obliging",)]
    ended = dict(zip((a.system, b.system), recorded(events.ConversationEnded), strict=True))
    assert {name: each.success for name, each in ended.items()} == {"Obliging": True, "Idle": False}
    cut = [each for each in recorded(events.TurnSpoken) if each.interrupted]
    assert [(x.side, x.text.startswith("Your lamp"), len(x.text) < len(x.whole_text)) for x in cut] == [
        (side, True, True) for side in "ab"
    ]
    timing = json.loads(talkbooth("rank", tmp_path, "--json").stdout)["timing"]
    assert "Obliging" in json.dumps(timing)
