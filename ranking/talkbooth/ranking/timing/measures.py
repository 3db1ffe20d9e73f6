"""The measures of a conversation, with the limits that define them and the words that results explain them in."""

from dataclasses import dataclass
from typing import Literal

# In seconds. A gap up to the first does not end a stretch of speech, and a stretch under the second takes no turn.
LONGEST_GAP, SHORTEST_TURN = 0.5, 1.0
YIELDS_WITHIN, STOPS_WITHIN, DEAD_AIR = 2.0, 1.0, 3.0

RULES = (
    "Times are measured from the sound of the two tracks, by one rule for every system. "
    f"A gap of up to {LONGEST_GAP:g} s does not end a stretch of speech. Speech that starts over the assistant is "
    f"an interruption if it lasts {SHORTEST_TURN:g} s or more, and otherwise a backchannel. A reply that comes to "
    "its own end just then counts as neither yielding nor stopping."
)


@dataclass(frozen=True)
class Measure:
    name: str
    title: str
    kind: Literal["median_s", "share"]
    meaning: str


TURN_TAKING = (
    Measure(
        "response_latency",
        "Response latency",
        "median_s",
        "From the end of the user's speech to the start of the assistant's.",
    ),
    Measure(
        "time_to_yield",
        "Time to yield",
        "median_s",
        "From the start of an interruption until the assistant is silent.",
    ),
    Measure(
        "yield_rate",
        "Yields",
        "share",
        f"Interruptions after which the assistant is silent within {YIELDS_WITHIN:g} s.",
    ),
    Measure(
        "interrupts_user",
        "Interrupts the user",
        "share",
        "The user's turns in which the assistant starts to reply before they have finished.",
    ),
    Measure(
        "backchannel_stop",
        "Stops at a backchannel",
        "share",
        f"Backchannels after which the assistant falls silent within {STOPS_WITHIN:g} s, even if it then goes on.",
    ),
    Measure(
        "backchannel_give_up",
        "Gives up at a backchannel",
        "share",
        "Backchannels at which the assistant stops and never finishes its reply.",
    ),
    Measure("dead_air", "Dead air", "share", f"Silences of both parties that last over {DEAD_AIR:g} s."),
)
TASKS = (
    Measure("task_success", "Task success", "share", "Tasks with tools that end in the expected state."),
    Measure(
        "time_on_task",
        "Time on task",
        "median_s",
        "Until the participant says that they are done. Running out of time counts as longer than any other time.",
    ),
)
MEASURES = (*TURN_TAKING, *TASKS)
