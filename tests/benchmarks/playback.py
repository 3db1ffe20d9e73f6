"""A whole session in the real window, through virtual speakers: gaps in playback, and memory.

    python -m tests.benchmarks.playback --audio DIR [--trials 20]

It needs Linux and the tools that the tests install. The votes are a script's, in a folder that is deleted.
"""

import contextlib
import itertools
import statistics
import time

import psutil

from talkbooth.study.record import events, layout
from talkbooth.study.record.journal import read_events
from talkbooth.study.session.rehearsal.clips import read_clips
from tests.benchmarks import subject
from tests.end_to_end.booth import TALKBOOTH, Booth, wait_for


def summed_pss(pid):
    total = 0
    for process in [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]:
        with contextlib.suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total


def main():
    parser = subject.parser(__doc__)
    parser.add_argument("--trials", type=int, default=20)
    options = parser.parse_args()
    memory = []
    with subject.demo(options, trials=options.trials, reasons="false") as (study, audio), Booth() as devices:

        def presented():
            journals = layout.session_journals(study.folder)
            return [event.fact for each in journals for event in read_events(each, {events.Presented})]

        app = devices.start(*TALKBOOTH, "demo", "--study", study.folder)
        devices.see("tiny")
        time.sleep(0.5)
        devices.press("Return")
        for number, clip in zip(range(1, options.trials + 1), itertools.cycle(read_clips(audio))):
            devices.see("Ask a question")
            devices.hold_and_say(clip.sound)
            # Reading the screen would take a core from the engines, so the journal tells when both were heard.
            wait_for(lambda number=number: time.sleep(1) or len(presented()) == number, "both responses")
            memory.append(summed_pss(app.pid))
            devices.see("Which response is better")
            devices.press("2")
        trials = presented()
    print(f"Trials: {len(trials)}")
    print(f"Underruns of the sound device: {sum(each.underruns for each in trials)}")
    print(f"Waits for the next phrase: {sum(side.stalls for each in trials for side in each.shown)}")
    print(f"Median wait for A: {statistics.median(each.shown[0].onset_s for each in trials):.2f} s")
    print(f"Summed PSS after each trial: first {memory[0] / 1e9:.2f} GB, most {max(memory) / 1e9:.2f} GB")


if __name__ == "__main__":
    main()
