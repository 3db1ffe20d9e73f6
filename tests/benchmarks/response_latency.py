"""Hands-free response latency: Talkbooth's turn-taking beside an open Realtime server, on the same models.

    python -m tests.benchmarks.response_latency --audio DIR [--every 2] [-- OPTIONS OF THE SERVER]

`tests/inference/open_server.py` says how to install the server. Both have their default settings and the models of the
`hands-free` template. Each recording opens a new conversation, in real time, with one and then the other. The latency
is from the end of the speech on the user's track to the first sound on the assistant's that is not over by then.
"""

import contextlib
import math
import os
import tempfile
import time
from pathlib import Path

import numpy as np

from talkbooth.inference import ConversationSetup
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.hardware.placement import default_threads
from talkbooth.inference.runtime.system_runtime import MachineLimits, SystemRuntime
from talkbooth.inference.store import Store
from talkbooth.inference.workers.worker import ENVIRONMENT
from talkbooth.study.lifecycle.study_folder import create_study, open_study
from talkbooth.study.record import events
from talkbooth.study.responses.live_conversation import LiveConversation
from talkbooth.study.session.rehearsal.devices import ClipMicrophone, SilentSpeaker
from tests.benchmarks import subject
from tests.inference.open_server import open_server
from tests.inference.servers import python_server

SERVER = "Open server"
PATIENCE_S = 30
# For the work on a reply that was cut off to die down.
REST_S = 1.0


def latency(runtime, name, clip, seed):
    """Infinite if no reply came, and negative if the reply began within the speech."""
    clock, facts = time.perf_counter, []
    microphone = ClipMicrophone(clock, paced=True)
    started = events.ConversationStarted(
        trial=1,
        attempt=1,
        side="a",
        system=name,
        fingerprint="",
        seed=seed,
        devices={},
        audio=None,
        echo_cancelled=False,
    )
    live = LiveConversation(
        runtime.connect(name, ConversationSetup(seed=seed)),
        started,
        microphone=microphone,
        speaker=SilentSpeaker(clock),
        clock=clock,
        detector=runtime.voice_detector(),
        record=facts.append,
        tracks=None,
    )
    with contextlib.closing(live):
        microphone.say(clip, clock() + REST_S)
        until_s = REST_S + clip.seconds + PATIENCE_S
        while live.seconds < until_s:
            time.sleep(0.01)
            live.tick()
            if live.assistant_speaking and not microphone.speaking:
                until_s = min(until_s, live.seconds + 0.5)
    speech = [fact for fact in facts if isinstance(fact, events.SpeechMeasured)]
    end_s = max(each.end_s for each in speech if each.speaker == "user")
    starts = (each.start_s for each in speech if each.speaker == "assistant" and each.end_s > end_s)
    return min(starts, default=math.inf) - end_s


def main():
    parser = subject.parser(__doc__)
    parser.add_argument("--model", default="smollm2-360m", choices=("smollm2-135m", "smollm2-360m"))
    parser.add_argument("--every", type=int, default=1, help="Use only every so many recordings.")
    parser.add_argument("server_options", nargs="*")
    options, store = parser.parse_args(), Store()
    if not options.audio:
        parser.error("--audio is required")
    paths = sorted(x for x in options.audio.rglob("*") if x.suffix in (".wav", ".flac"))[:: options.every]
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        create_study(folder / "study", "hands-free")
        for _, name in open_study(folder / "study").systems_config.wanted():
            store.add(name)
        # The server gets the same build of llama.cpp, and what keeps our workers' threads out of each other's way.
        os.environ.update(ENVIRONMENT)
        chat = python_server(store.get(options.model).path, folder / "chat.log", default_threads(), 2048)
        chat_url = stack.enter_context(chat)
        url = stack.enter_context(open_server(store, chat_url, folder, *options.server_options))
        with (folder / "study" / "study.toml").open("a", encoding="utf-8") as file:
            file.write(
                f'\n[[systems]]\nname = "{SERVER}"\nkind = "realtime"\nurl = "{url}"\nmodel = "local"\n'
            )
        config = open_study(folder / "study").systems_config
        runtime = stack.enter_context(SystemRuntime(config, store, MachineLimits(options.device)))
        names = [next(spec.name for spec in config.specs if spec.chat_model() == options.model), SERVER]
        rows = []
        for seed, path in enumerate([paths[-1], *paths]):
            rows.append([latency(runtime, name, read_sound(path), seed) for name in names])
            print(f"{path.stem if seed else 'warming up':48}", *(f"{x:6.2f}" for x in rows[-1]), flush=True)
    ours, theirs = np.median(rows[1:], axis=0)
    print(
        f"Median of {len(paths)}: Talkbooth {ours:.2f} s, the open server {theirs:.2f} s. Ratio {ours / theirs:.2f}"
    )


if __name__ == "__main__":
    main()
