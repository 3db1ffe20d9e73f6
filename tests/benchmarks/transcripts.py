"""A live session's transcripts, beside those of the finished takes alone and stock faster-whisper's.

    python -m tests.benchmarks.transcripts --audio DIR --table CSV [--shortcuts] [--keyword] [--joined S] [--hold S]

Each row of the table holds a clip's file name and what is said in it. With --keyword, that is only a phrase
that the transcript must contain. With --joined, the clips are strung together into one long question.
With --hold, the key stays down this much longer.
"""

import csv
import itertools
import re
from pathlib import Path

from rapidfuzz.distance import Levenshtein

from talkbooth.inference.base.sound import SPEECH_RATE, join, silence
from talkbooth.inference.store import Store
from talkbooth.study.responses.loading import runtime_for
from talkbooth.study.session.rehearsal.clips import Clip, read_clips
from talkbooth.study.session.rehearsal.speed import for_timing, measure
from tests.benchmarks import stock, subject


def plain(text):
    return " ".join(re.findall(r"[\w']+", text.lower()))


def wrong_words(said, heard):
    return Levenshtein.distance(plain(said).split(), plain(heard).split())


def one_question(clips, said, seconds):
    sounds, words = [], []
    for clip in itertools.cycle(clips):
        sounds += [clip.sound, silence(0.2, SPEECH_RATE)]
        words.append(said[clip.name])
        if sum(sound.seconds for sound in sounds) >= seconds:
            break
    return [Clip("joined", join(sounds))], {"joined": " ".join(words)}


def main():
    parser = subject.parser(__doc__)
    parser.add_argument("--table", type=Path, required=True)
    parser.add_argument("--keyword", action="store_true")
    parser.add_argument("--joined", type=float)
    parser.add_argument("--hold", type=float, default=0.0)
    subject.add_shortcuts(parser)
    options = parser.parse_args()
    with options.table.open(encoding="utf-8-sig", newline="") as file:
        said = {row[0]: row[1] for row in csv.reader(file) if row}
    with subject.demo(options, max_words=5, **subject.shortcuts(options)) as (study, audio):
        clips = read_clips(audio)
        if options.joined:
            clips, said = one_question(clips, said, options.joined)
        clips = [Clip(clip.name, join([clip.sound, silence(options.hold, SPEECH_RATE)])) for clip in clips]
        study = for_timing(study, len(clips))
        with runtime_for(study, Store()) as runtime:
            runtime.warm_up()
            timings = measure(study, runtime, clips).timings
            same = sum(
                runtime.transcribe(c.sound) == t.transcript
                for c in clips
                for t in timings
                if t.clip == c.name
            )
            whisper = stock.load_whisper(runtime.models[study.systems_config.whisper].path, options.device)
    transcripts = {
        "Talkbooth": dict.fromkeys((clip.name for clip in clips), "")
        | {t.clip: t.transcript for t in timings},
        "stock": {clip.name: stock.transcribe(whisper, clip.sound.samples) for clip in clips},
    }
    for who, heard in transcripts.items():
        print(*(f"  {name}: {text}" for name, text in heard.items()), sep="\n")
        if options.keyword:
            found = sum(plain(said[name]) in plain(text) for name, text in heard.items())
            print(f"{who}: {found} of {len(heard)} found")
        else:
            wrong = sum(wrong_words(said[name], text) for name, text in heard.items())
            print(f"{who}: {wrong} of {sum(len(plain(said[name]).split()) for name in heard)} words wrong")
    print(f"The same as from the finished take alone: {same} of {len(timings)}")
    print(f"Longest wait for a transcript: {max(timing.heard_s for timing in timings):.2f} s")


if __name__ == "__main__":
    main()
