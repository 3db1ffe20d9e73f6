"""The ranking's speed and memory, side by side with evalica, on simulated votes.

Run from the repository's root, on an idle machine: python -m tests.benchmarks.ranking_speed [PART ...]

Both get the same Python lists of names. Times are the best of three, except for evalica's bootstrap and the
command. Memory is the peak of a whole process that makes the votes and ranks them.
"""

import argparse
import csv
import gc
import os
import subprocess
import sys
import tempfile
import time
import timeit
from pathlib import Path

import numpy as np
from scipy import special

from talkbooth.ranking import rank

MILLION = 1_000_000


def simulate(votes, models, people, items=1):
    """Columns of names: model_a, model_b, winner, participant and item."""
    random = np.random.default_rng(0)
    a = random.integers(models, size=votes, dtype=np.int16)
    b = (a + random.integers(1, models, size=votes, dtype=np.int16)) % models
    p = special.expit((b - a) * np.float32(2 / models))
    draw, half_tie = random.random(votes, np.float32), 0.2 * np.minimum(p, 1 - p)
    outcome = (draw > p - half_tie).astype(np.int8) + (draw > p + half_tie)

    def named(prefix, count, codes):
        return np.array([f"{prefix}{n}" for n in range(count)], object)[codes].tolist()

    return (
        named("model-", models, a),
        named("model-", models, b),
        np.array(["model_a", "tie", "model_b"], object)[outcome].tolist(),
        named("p", people, random.integers(people, size=votes)),
        named("q", items, random.integers(items, size=votes)),
    )


def seconds(work, times=3):
    return min(timeit.repeat(work, gc.enable, number=1, repeat=times))


def for_evalica(winner):
    from evalica import Winner

    return list(map({"model_a": Winner.X, "model_b": Winner.Y, "tie": Winner.Draw}.__getitem__, winner))


def in_a_process(*arguments):
    """Its output, its seconds and its peak memory in MB."""
    start = time.perf_counter()
    with subprocess.Popen([sys.executable, *map(str, arguments)], stdout=subprocess.PIPE, text=True) as child:
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        raise SystemExit(f"{arguments} failed.")
    return output, time.perf_counter() - start, usage.ru_maxrss / 1024


def bootstrap():
    import evalica

    a, b, winner, who, _ = simulate(7500, 6, 375)
    winners = for_evalica(winner)
    theirs = seconds(
        lambda: evalica.bootstrap(
            evalica.bradley_terry, a, b, winners, n_resamples=1000, bootstrap_method="percentile"
        ),
        times=1,
    )
    print(f"7,500 votes, 6 models, 1,000 rounds. evalica (percentile): {theirs:.2f} s")
    for what, column in (("votes", None), ("375 participants", who)):
        ours = seconds(lambda column=column: rank(a, b, winner, participant=column, bootstrap=1000))
        print(f"  resampling {what}: {ours:.3f} s, {theirs / ours:.0f} times faster")


def million():
    import evalica

    for people, items in ((50, 1), (100, 1), (200, 1), (1000, 1), (10_000, 1), (50_000, 1), (10_000, 10_000)):
        compare(evalica, people, items)


def compare(evalica, people, items):
    a, b, winner, who, item = simulate(MILLION, 100, people, items)
    winners = for_evalica(winner)
    works = (
        lambda: evalica.bradley_terry(a, b, winners),
        lambda: rank(a, b, winner, participant=who, item=item if items > 1 else None),
    )
    # In turns, so that both meet the same load.
    theirs, ours = np.min([[seconds(work, 1) for work in works] for _ in range(3)], axis=0)
    shared = f", {items:,} shared items" if items > 1 else ""
    print(
        f"1,000,000 votes, 100 models, {people:,} participants{shared}: {ours:.2f} s. "
        f"evalica's bare fit: {theirs:.2f} s. Ratio {ours / theirs:.2f}"
    )


def alone(votes, people):
    a, b, winner, who, _ = simulate(votes, 100, people)
    print(seconds(lambda: rank(a, b, winner, participant=who)))


def growth():
    for millions, people in ((1, 10_000), (3, 10_000), (10, 10_000), (10, 100_000)):
        votes = millions * MILLION
        output, _, peak = in_a_process("-c", f"from {__spec__.name} import alone; alone({votes}, {people})")
        print(f"{votes:,} votes, {people:,} participants: {float(output):.2f} s, {peak:,.0f} MB")


def write(path, votes):
    with Path(path).open("w", newline="", encoding="utf-8") as file:
        writer = csv.writer(file)
        writer.writerow(["model_a", "model_b", "winner", "participant"])
        writer.writerows(zip(*simulate(votes, 100, 10_000)[:4], strict=True))


def files():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "votes.csv")
        for votes in (MILLION, 10 * MILLION):
            in_a_process("-c", f"from {__spec__.name} import write; write({str(path)!r}, {votes})")
            _, taken, peak = in_a_process("-m", "talkbooth.desktop", "rank", path, "--json")
            print(f"talkbooth rank on a CSV of {votes:,} votes: {taken:.1f} s, {peak:,.0f} MB")


def main():
    # A child's peak memory starts from its parent's, so the parts that measure it come first.
    parts = {part.__name__: part for part in (growth, files, bootstrap, million)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)}; all by default")
    chosen = parser.parse_args().parts or parts
    if unknown := set(chosen) - set(parts):
        parser.error(f"there is no part {min(unknown)}")
    for name, part in parts.items():
        if name in chosen:
            part()


if __name__ == "__main__":
    main()
