"""The wait for both replies: `talkbooth speed` and the stock libraries in turn, on the same models and clips.

python -m tests.benchmarks.latency --audio DIR [--device cuda] [--rounds 3] [--shortcuts]
"""

import json
import subprocess
import sys

import numpy as np

from tests.benchmarks import subject


def run(*arguments):
    result = subprocess.run([sys.executable, "-m", *arguments], capture_output=True, text=True)
    if result.returncode:
        sys.exit(result.stderr)
    return json.loads(result.stdout)


def main():
    parser = subject.parser(__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    subject.add_shortcuts(parser)
    options = parser.parse_args()
    ours, stock = [], []
    with subject.demo(options, **subject.shortcuts(options)) as (study, audio):
        for number in range(1, options.rounds + 1):
            speed = run("talkbooth.desktop", "speed", study.folder, "--audio", audio, "--json")
            paths = speed["models"]
            rows = run(
                "tests.benchmarks.stock",
                paths["whisper"],
                *paths["gguf"],
                paths["voice"],
                audio,
                options.device,
            )
            ours += speed["trials"]
            stock += rows
            theirs = np.median([row["total_s"] for row in rows])
            print(
                f"Round {number}, on {speed['device']}: {speed['median_s']:.2f} s, stock {theirs:.2f} s",
                flush=True,
            )
    print(f"\n{'Seconds from the release':<28}median    p95")
    stages = [(key, [trial[key] for trial in ours]) for key in ours[0] if key.endswith("_s")]
    for name, values in [*stages, ("stock", [row["total_s"] for row in stock])]:
        print(f"{name:<28}{np.median(values):6.2f} {np.percentile(values, 95):6.2f}")
    ratio = np.median([trial["total_s"] for trial in ours]) / np.median([row["total_s"] for row in stock])
    print(f"\n{ratio:.2f} of stock's wait. Gaps in playback: {sum(trial['stalls'] for trial in ours)}.")


if __name__ == "__main__":
    main()
