"""Whether a chat model makes valid calls, and meets the cards of the built-in tasks.

    python -m tests.benchmarks.tool_tasks [--model smollm2-1.7b] [--served [--template NAME]] [--seeds 1]

A scripted user types what the card asks for, one step in each turn, and never corrects the model. Settings are the
defaults. With `--served` the model runs behind llama-server, with its own chat template or one of llama.cpp's.
"""

import argparse
import contextlib
import dataclasses
import tempfile
import threading
from pathlib import Path

from talkbooth.inference import Request, ToolRound, Turn
from talkbooth.inference.conversation.tool_rounds import respond_with_tools
from talkbooth.inference.speech.normalised_system import delivered_text
from talkbooth.inference.store import Store
from talkbooth.inference.systems.local import CascadeSpec
from talkbooth.study.design.settings import Responses
from talkbooth.study.design.tool_tasks import built_in_tasks
from talkbooth.study.responses.task_state import TaskState
from tests.inference import llama_source
from tests.inference.replies import runtime_for, systems_config
from tests.inference.servers import llama_server, server

# The turns of each task, with the words that differ between its two cards.
SCRIPTS = {
    "shopping": (
        ["Add {0} to my shopping list.", "Take the {1} off the list."],
        [("six eggs", "milk"), ("three lemons", "bread")],
    ),
    "alarms": (["Cancel my 7 am alarm.", "Set an alarm for {0} am."], [("5:30",), ("9:30",)]),
    "calendar": (
        ["When is my {0} appointment?", "Move it to {1}."],
        [("dentist", "Wednesday at 11 am"), ("haircut", "Thursday at 4 pm")],
    ),
    "restaurant": (
        ["Which {0} restaurant nearby has a garden?", "Book a table there for {1} tonight."],
        [("Italian", "four at 7 pm"), ("Chinese", "three at 8 pm")],
    ),
    "lights": (
        ["Turn on the {0} light.", "Turn off the kitchen and garage lights."],
        [("bedroom",), ("office",)],
    ),
}


def converse(system, state, lines, seed):
    turns, rounds = [], []

    def make_calls(calls):
        rounds.append(ToolRound(tuple(calls), tuple(state.call(x.name, x.arguments) for x in calls)))
        print(
            *(f"    {x.name} {x.arguments} -> {y}" for x, y in zip(calls, rounds[-1].results, strict=True)),
            sep="\n",
        )
        return rounds[-1]

    for line in lines:
        print(f"  {line}")
        rounds.clear()
        request = Request((*turns, question := Turn("user", text=line)), seed=seed, tools=state.tools)
        said = delivered_text(respond_with_tools(system, request, threading.Event(), make_calls))
        print(f"    {said!r}", flush=True)
        turns += [
            dataclasses.replace(question, tool_rounds=tuple(rounds)),
            Turn("assistant", text=said or "…"),
        ]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--model", default="smollm2-1.7b")
    parser.add_argument("--served", action="store_true")
    parser.add_argument("--template")
    parser.add_argument("--seeds", type=int, default=1)
    parser.add_argument("--only", nargs="*", default=list(SCRIPTS))
    asked, store, calls, met = parser.parse_args(), Store(), [], []
    with contextlib.ExitStack() as stack:
        spec = CascadeSpec(name="tried", model=asked.model, timeout_s=3600)
        if asked.served:
            folder, options = Path(stack.enter_context(tempfile.TemporaryDirectory())), ["--ctx-size", "4096"]
            if asked.template:
                (folder / "template").write_text(llama_source.templates()[asked.template], encoding="utf-8")
                options += ["--chat-template-file", folder / "template"]
            url = stack.enter_context(llama_server(store.get(asked.model).path, folder / "log", *options))
            spec = server("tried", url, timeout_s=3600)
        config = systems_config(
            spec, max_words=30, whisper="whisper-tiny", prompt=Responses.model_fields["prompt"].default
        )
        runtime = stack.enter_context(runtime_for(store, config, timeout_s=3600))
        runtime.warm_up()
        for name in asked.only:
            task, (lines, fillings) = built_in_tasks()[name], SCRIPTS[name]
            for card, filling in zip(task.cards, fillings, strict=True):
                for seed in range(asked.seeds):
                    state = TaskState(task, card, "en")
                    converse(runtime.system("tried"), state, [line.format(*filling) for line in lines], seed)
                    calls += state.take_calls()
                    met.append(state.success)
                    print(f"{name}: {'met' if state.success else 'not met'}")
    print(f"{sum(not call.refused for call in calls)} of {len(calls)} calls were carried out.")
    print(f"{sum(met)} of {len(met)} cards were met.")


if __name__ == "__main__":
    main()
