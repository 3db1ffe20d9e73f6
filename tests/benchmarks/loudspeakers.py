"""One long hands-free conversation in the real window, with the speakers fed back into the microphone.

    python -m tests.benchmarks.loudspeakers --audio DIR [--minutes 10] [--echo-db -10] [--kill]

In the first half, each recording is said once the assistant is silent, so any overlap is its own echo. In the second,
each interrupts it. The sound server keeps both devices in one stereo stream, which is the
truth that the recorded times are compared with. It needs Linux and the tools that the tests install.
"""

import contextlib
import itertools
import subprocess
import threading
import time

import numpy as np
import psutil
import soundfile
from scipy import signal

from talkbooth.inference.base.sound import SPEECH_RATE, resample
from talkbooth.inference.speech.levelling import match_loudness
from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events
from talkbooth.study.session.rehearsal.clips import read_clips
from tests.benchmarks import subject
from tests.benchmarks.playback import summed_pss
from tests.benchmarks.turn_taking import voiced
from tests.end_to_end.booth import TALKBOOTH, Booth, wait_for
from tests.study.responses.rooms import Room

BLOCK = SPEECH_RATE // 50
AUDIBLE = 0.01
RAW = ("--raw", "--format=float32le", f"--rate={SPEECH_RATE}", "--latency-msec=40")


class FedBack:
    """The microphone is the left of one stream, and the speakers are its right."""

    def __init__(self, booth, room):
        self._booth, self._blocks, self.sound_at = booth, [], 0.0
        mono = "channels=1 channel_map=mono remix=no master_channel_map=front-"
        for module in (
            "module-null-sink sink_name=both norewinds=1 rate=48000 channels=2",
            f"module-remap-sink sink_name=left master=both {mono}left",
            f"module-remap-sink sink_name=right master=both {mono}right",
            f"module-remap-source source_name=ear master=both.monitor {mono}left",
        ):
            booth.run("pactl", "load-module", *module.split())
        booth.run("pactl", "set-default-sink", "right")
        booth.run("pactl", "set-default-source", "ear")
        both = booth.start("pacat", "-r", "-d", "both.monitor", "--channels=2", *RAW, stdout=subprocess.PIPE)
        echo = booth.start("pacat", "-d", "left", "--channels=1", *RAW, stdin=subprocess.PIPE, bufsize=0)

        def carry():
            with contextlib.suppress(ValueError, OSError):
                # Some sound in hand, so that a busy machine makes no gap in the echo.
                echo.stdin.write(bytes(4 * 6 * BLOCK))
                while len(data := both.stdout.read(8 * BLOCK)) == 8 * BLOCK:
                    self._blocks.append(block := np.frombuffer(data, "<f4").reshape(-1, 2))
                    self.sound_at = self.seconds if abs(block[:, 1]).max() > AUDIBLE else self.sound_at
                    echo.stdin.write(room(block[:, 1]).tobytes())

        threading.Thread(target=carry, daemon=True).start()

    @property
    def seconds(self):
        return len(self._blocks) * BLOCK / SPEECH_RATE

    def tracks(self):
        return np.concatenate(self._blocks).T

    def say(self, samples):
        self._booth.run("pacat", "-d", "left", "--channels=1", *RAW, input=samples.tobytes())


def place_of(part, track, near_s, within_s):
    start = max(0, round((near_s - within_s) * SPEECH_RATE))
    around = track[start : round((near_s + within_s) * SPEECH_RATE) + len(part)]
    return (start + signal.correlate(around, part, "valid").argmax()) / SPEECH_RATE


def spread(label, seconds):
    ms = 1000 * np.abs(seconds)
    print(
        f"{label}: median {np.median(ms):.0f} ms, 95th percentile {np.percentile(ms, 95):.0f}, of {len(ms)}"
    )


def talk(devices, clips, seconds, pid):
    """When each clip was said and whether it interrupted, and the app's memory after each."""
    start_s, said, memory = devices.seconds, [], []
    for clip in itertools.cycle(clips):
        if devices.seconds > start_s + seconds:
            break
        interrupts, asked_s = devices.seconds > start_s + seconds / 2, devices.seconds
        while said and devices.sound_at < asked_s + 0.5 and devices.seconds < asked_s + 20:
            time.sleep(0.05)
        time.sleep(0.7)
        while not interrupts and devices.seconds < devices.sound_at + 2:
            time.sleep(0.05)
        said.append((clip, devices.seconds, interrupts))
        devices.say(clip)
        memory.append((psutil.Process(pid).memory_info().rss, summed_pss(pid)))
    return said, memory


def main():
    parser = subject.parser(__doc__)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--echo-db", type=float, default=-10, help="The echo's level, over the voice's.")
    parser.add_argument("--kill", action="store_true", help="End by killing the app.")
    options = parser.parse_args()
    with subject.demo(options, "hands-free", seconds=3600) as (study, audio), Booth() as booth:
        clips = [match_loudness(resample(x.sound, SPEECH_RATE)).samples for x in read_clips(audio)]
        path = study.folder / "study.toml"
        path.write_text(path.read_text().replace("[session]", "[session]\nsound_check = false"))

        def recorded(kind):
            return [
                x.fact for each in layout.session_journals(study.folder) for x in read_events(each, {kind})
            ]

        devices = FedBack(booth, Room(options.echo_db, ring_s=0.5, small=True))
        app = booth.start(*TALKBOOTH, "demo", "--study", study.folder)
        for words in ("How it works", "Talk with assistant A"):
            booth.see(words)
            booth.choose("Return")
        (started,) = wait_for(lambda: recorded(events.ConversationStarted), "the conversation")
        began_s = devices.seconds
        said, memory = talk(devices, clips, 60 * options.minutes, app.pid)
        ended_s = devices.seconds
        if options.kill:
            app.kill()
        else:
            booth.press("Return")
            (ended,) = wait_for(lambda: recorded(events.ConversationEnded), "its end")
            print(f"{ended.seconds:.0f} s, with {ended.underruns} underruns of the sound device")
        stored = soundfile.read(study.folder / started.audio, dtype="float32")[0].T
        (heard, played), turns = devices.tracks(), recorded(events.TurnSpoken)
        speech, holds = recorded(events.SpeechMeasured), recorded(events.ReplyInterrupted)

    starts, ends, replies, yields, spoken, half_s = [], [], [], [], [], 0.0
    for clip, near_s, interrupts in said[:-1]:
        true_s, stored_s = place_of(clip, heard, near_s, 1), place_of(clip, stored[0], near_s - began_s, 2)
        first_s, last_s = stored_s + np.array(voiced(clip)) / SPEECH_RATE
        ahead_s, half_s = true_s - stored_s, half_s if interrupts else last_s
        spoken.append((stored_s, stored_s + len(clip) / SPEECH_RATE))
        own = [x for x in speech if x.speaker == "user" and x.end_s > first_s and x.start_s < last_s]
        starts.append(own[0].start_s - first_s if own else np.inf)
        ends.append(own[-1].end_s - last_s if own else np.inf)
        after = np.flatnonzero(abs(played[round((first_s + ahead_s) * SPEECH_RATE) :]) > AUDIBLE)
        if interrupts and len(after) and after[0] < SPEECH_RATE // 10:
            yields.append(after[np.argmax(np.diff(after) > SPEECH_RATE // 2)] / SPEECH_RATE)
        after = np.flatnonzero(abs(played[round((last_s + ahead_s) * SPEECH_RATE) :]) > AUDIBLE)
        for reply_s in last_s + after[:1] / SPEECH_RATE:
            replies.append(min(abs(x.start_s - reply_s) for x in speech if x.speaker == "assistant"))

    def unprompted(times):
        return sum(x < half_s and not any(start <= x <= end + 0.5 for start, end in spoken) for x in times)

    user = [turn.start_s for turn in turns if turn.speaker == "user"]
    count = sum(turn.speaker == "assistant" and turn.start_s < half_s for turn in turns)
    print(
        f"In the first {half_s:.0f} s and {count} replies, its echo held it {unprompted(x.at_s for x in holds)} times"
    )
    print(f"and was taken for {unprompted(user)} turns")
    spread("Silent after an interruption", yields)
    spread("Error in the start of a reply", replies)
    spread("Error in the start of the user's speech", starts)
    spread("Error in its end", ends)
    for label, sizes in zip(("The app", "With its workers"), np.transpose(memory) / 1e6, strict=True):
        print(f"{label}, MB in each fifth:", *(round(np.median(x)) for x in np.array_split(sizes, 5)))
    if options.kill:
        print(f"The kill lost {ended_s - ahead_s - stored.shape[1] / SPEECH_RATE:.2f} s of sound")


if __name__ == "__main__":
    main()
