"""From benchmark scores and votes to how well the first predict the second."""

import functools
from collections.abc import Callable, Mapping, Sequence

import numpy as np

from talkbooth.ranking.arrays import Floats, Ints, is_constant
from talkbooth.ranking.errors import RankingError
from talkbooth.ranking.estimates import ALPHA
from talkbooth.ranking.gap.mixed_model import Ballots, MixedModel, mixed_model
from talkbooth.ranking.gap.permutation import corrected, regress
from talkbooth.ranking.gap.results import BenchmarkFit, Component, GapFit, JointFit, Test
from talkbooth.ranking.pairwise.vote_table import Columns
from talkbooth.ranking.scores import Benchmarks
from talkbooth.ranking.wording import quoted

FEWEST_SYSTEMS = 3
_SYSTEMS_PER_COMPONENT = 3
_FEW_SYSTEMS = 10


def fit_gap(
    benchmarks: Benchmarks,
    votes: Columns,
    matched: Sequence[tuple[str, str, float]],
    *,
    sided: bool,
    components: int | None,
    seed: int,
) -> GapFit:
    """`matched` has each system's name in the benchmarks, its name in the votes, and its score from the votes."""
    rows = np.array([benchmarks.systems.index(name) for name, _, _ in matched])
    # Scores that differ by rounding alone are ties.
    liking = np.array([score for _, _, score in matched]).round(9)
    ballots = _ballots(votes, {name: place for place, (_, name, _) in enumerate(matched)}, sided)

    @functools.cache
    def model_of(systems: tuple[int, ...]) -> MixedModel | None:
        return mixed_model(ballots.among(np.array(systems)), len(systems))

    cautions: list[str] = []
    singles = _one_by_one(benchmarks.names, benchmarks.values[rows], liking, model_of, seed)
    model = model_of(tuple(range(len(rows))))
    parts, joint = _components(benchmarks, rows, liking, model, components, seed, cautions)
    return GapFit(
        benchmarks=singles,
        components=parts,
        regression=joint,
        verdict=_verdict(singles, joint, len(rows)),
        cautions=(*cautions, *_cautions(singles, model, len(rows))),
    )


def _ballots(votes: Columns, places: Mapping[str, int], sided: bool) -> Ballots:
    first, second = (np.array([places.get(x, -1) for x in side]) for side in (votes.model_a, votes.model_b))
    outcome = np.array([{"model_a": 1.0, "model_b": 0.0}.get(winner, 0.5) for winner in votes.winner])
    count = np.array(votes.count, np.float64) if votes.count else np.ones(len(first))
    kept = (first != second) & (count > 0)
    people = np.unique(votes.participant, return_inverse=True)[1][kept] if votes.participant else None
    # A table of counts with nobody's name seldom keeps the order in which the two were heard.
    sided = sided and (not votes.count or people is not None)
    return Ballots(first[kept], second[kept], outcome[kept], count[kept], people, sided)


def _tau(values: Floats, liking: Floats) -> float | None:
    from scipy.stats import kendalltau

    if len(values) < FEWEST_SYSTEMS or is_constant(values) or is_constant(liking):
        return None
    return round(float(kendalltau(_standard(values).round(9), liking).statistic), 12)


def _standard(values: Floats) -> Floats:
    return np.asarray((values - np.nanmean(values, axis=0)) / np.nanstd(values, axis=0, ddof=1))


def _one_by_one(
    names: Sequence[str],
    values: Floats,
    liking: Floats,
    model_of: Callable[[tuple[int, ...]], MixedModel | None],
    seed: int,
) -> tuple[BenchmarkFit, ...]:
    known = {name: np.flatnonzero(~np.isnan(column)) for name, column in zip(names, values.T, strict=True)}
    taus: dict[str, float | None] = {}
    fits: dict[str, JointFit] = {}
    tests: dict[str, Test] = {}
    for (name, rows), column in zip(known.items(), values.T, strict=True):
        taus[name] = _tau(column[rows], liking[rows])
        if taus[name] is not None and (model := model_of(tuple(rows))):
            fits[name], (tests[name],) = regress(model, _standard(column[rows, None]), seed)
    tests = dict(zip(tests, corrected(list(tests.values())), strict=True))
    return tuple(
        BenchmarkFit(
            name=name,
            systems=len(known[name]),
            tau=taus[name],
            r2=fits[name].marginal_r2 if name in fits else None,
            chance_r2=fits[name].chance_r2 if name in fits else None,
            test=tests.get(name),
        )
        for name in names
    )


def _components(
    benchmarks: Benchmarks,
    rows: Ints,
    liking: Floats,
    model: MixedModel | None,
    wanted: int | None,
    seed: int,
    warnings: list[str],
) -> tuple[tuple[Component, ...], JointFit | None]:
    """Principal components over every system in the table, since they owe nothing to the votes."""
    varied = [x for x, column in enumerate(benchmarks.values.T) if not is_constant(column)]
    columns = [x for x in varied if benchmarks.names[x] not in benchmarks.summaries] or varied
    if not columns:
        return (), None
    names, standard = [benchmarks.names[x] for x in columns], _standard(benchmarks.values[:, columns])
    if len(columns) < len(varied):
        warnings.append(
            f"Left out of the components, as summaries of the rest: {quoted(sorted(benchmarks.summaries))}."
        )
    if gaps := int(np.isnan(standard).sum()):
        warnings.append(
            f"Scores missing: {gaps:,}. For the components alone, each counts as its benchmark's mean."
        )
    standard = np.nan_to_num(standard)
    _, sizes, axes = np.linalg.svd(standard, full_matrices=False)
    axes = axes[sizes > 1e-9 * sizes[0]]
    # A component's sign is arbitrary. Here, more of it means higher scores on the whole.
    axes *= np.where(axes.sum(axis=1).round(9) < 0, -1, 1)[:, None]
    shares, places = sizes**2 / (sizes**2).sum(), standard[rows] @ axes.T

    most = min(len(rows) - 2, len(axes))
    while most and np.linalg.matrix_rank(places[:, :most] - places[:, :most].mean(axis=0), tol=1e-8) < most:
        most -= 1
    usual = len(rows) // _SYSTEMS_PER_COMPONENT
    if wanted and wanted > most:
        raise RankingError(f"These benchmarks and {len(rows)} systems allow --components {most} at most.")
    if wanted and wanted > usual:
        warnings.append(
            f"{wanted} components fit {len(rows)} systems well by chance. Read R² beside its chance level."
        )
    used = wanted or min(usual, most)
    joint, tests = regress(model, _standard(places[:, :used]), seed) if model and used else (None, [])
    parts = tuple(
        Component(
            name=f"PC{at + 1}",
            share=float(shares[at]),
            cumulative=float(shares[: at + 1].sum()),
            loadings=dict(zip(names, axis.tolist(), strict=True)),
            tau=_tau(places[:, at].round(9), liking),
            test=tests[at] if at < len(tests) else None,
        )
        for at, axis in enumerate(axes)
    )
    return parts, joint


def _cautions(singles: Sequence[BenchmarkFit], model: MixedModel | None, systems: int) -> list[str]:
    said = []
    if blank := [each.name for each in singles if each.tau is None]:
        said.append(f"No tau, since under three systems have a score or nothing varies: {quoted(blank)}.")
    if not model:
        said.append(
            "There is no regression: the votes between the matched systems are too few to link them all."
        )
    elif model.ratio is None:
        said.append(
            "The regression has no participant effects. They need several votes a person, with who cast them."
        )
    if systems < _FEW_SYSTEMS:
        said.append(
            f"The sample is {systems} systems, however many votes there are. With so few, a large tau often "
            "comes by chance, and a real link is often missed."
        )
    return said


def _verdict(singles: Sequence[BenchmarkFit], joint: JointFit | None, systems: int) -> str:
    found = [each.name for each in singles if each.test and each.test.significant]
    if found:
        words = f"Linked to the votes beyond chance, across {systems} systems: {quoted(found)}."
    elif any(each.test for each in singles):
        words = f"No single benchmark is shown to be linked to the votes, across {systems} systems."
    else:
        words = "No benchmark could be tested."
    if joint and len(singles) > 1:
        verb = "explain more" if joint.p_value <= ALPHA else "are not shown to explain more"
        words += f" Together, they {verb} than chance."
    return words
