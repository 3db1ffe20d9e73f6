"""Tokens per second through a worker and the `System` interface, beside a bare llama-cpp-python loop.

python -m tests.benchmarks.decoding [--device cuda]
"""

import contextlib
import itertools
import statistics
import threading
import time

from talkbooth.inference import Request, Text, Turn
from talkbooth.inference.store import Store
from talkbooth.study.responses.loading import runtime_for
from tests.benchmarks import stock, subject

QUESTION = "Tell me a long story about a lighthouse keeper."
TOKENS = 64
ROUNDS = 9


def rate(tokens):
    """From the first token on, so that reading the prompt does not count."""
    times = [time.perf_counter() for _ in itertools.islice(tokens, TOKENS)]
    return (len(times) - 1) / (times[-1] - times[0])


def through_talkbooth(system):
    with contextlib.closing(
        system.respond(Request((Turn("user", text=QUESTION),)), threading.Event())
    ) as pieces:
        return rate(piece for piece in pieces if isinstance(piece, Text))


def bare(model):
    """Token ids and nothing else: no template, no text, no stop."""
    return rate(model.generate(model.tokenize(f"{QUESTION} {'word ' * 30}".encode()), temp=0))


def main():
    options = subject.parser(__doc__).parse_args()
    with (
        subject.demo(options, mode='"text"', max_words=500) as (study, _),
        runtime_for(study, Store()) as runtime,
    ):
        runtime.warm_up()
        for spec in study.settings.systems:
            model = stock.load_chat(runtime.models[spec.model].path, options.device)
            rounds = [(through_talkbooth(runtime.system(spec.name)), bare(model)) for _ in range(ROUNDS)]
            ours, theirs = map(statistics.median, zip(*rounds, strict=True))
            print(f"{spec.name}: {ours:.1f} tokens/s, bare {theirs:.1f}, {ours / theirs:.0%}")


if __name__ == "__main__":
    main()
