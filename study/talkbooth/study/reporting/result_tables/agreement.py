"""The findings in sentences and tables, which the terminal and the report both show."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from talkbooth.ranking.agreement.results import Agreement, Band, Correlation, Estimate, Match, Rater, Share

_NONE = "–"


@dataclass(frozen=True)
class Sheet:
    """`align` has a letter a column: l for words, or r for figures."""

    name: str
    title: str
    note: str
    align: str
    headings: Sequence[str]
    rows: Sequence[Sequence[str]]


def label_of(rater: Rater) -> str:
    return f"{rater.name} (model-labelled)" if rater.labelled_by == "model" else rater.name


def raters_of(found: Agreement) -> list[Rater]:
    return [*filter(None, [found.people]), *found.judges]


def summary_of(found: Agreement) -> list[str]:
    sentences = [" ".join(_about(judge, found.simulated)) for judge in found.judges]
    if found.protocols and (first := found.protocols[0]).correlation:
        sentences.append(
            f"Arena against rubric ({first.evaluator}, {first.score}): Spearman's rho is "
            f"{_number(first.correlation.spearman, 3)} over {first.correlation.systems} systems."
        )
    return list(filter(None, sentences))


def sheets_of(found: Agreement) -> list[Sheet]:
    sheets = (_matches, _orders, _biases, _scores, _likenesses, _protocols, _votes_by_gap)
    return [sheet for make in sheets if (sheet := make(found)).rows]


def _about(judge: Rater, simulated: bool) -> Iterator[str]:
    who, whose = label_of(judge), "the simulated" if simulated else "people's"
    for match, what in ((judge.votes, "labels"), (judge.criteria, "rubric answers")):
        if match:
            kappa = f" Kappa is {_estimate(match.kappa)}." if match.kappa else ""
            yield (
                f"{who} agreed with {match.agreement.count:,} of {whose} {match.agreement.total:,} {what}, or "
                f"{match.agreement.value:.1%}, where chance gives {match.chance:.1%}.{kappa}"
            )
            who = "It"
    if orders := judge.orders:
        yield (
            f"{who} chose whichever came first in {orders.first_both_times:,} of {orders.pairs:,} "
            f"pair{'s' * (orders.pairs > 1)}, and whichever came second in {orders.second_both_times:,}."
        )
        who = "It"
    habits = {"position": ("first", "second"), "length": ("longer", "shorter")}
    effects = judge.bias.effects if judge.bias else ()
    if clear := dict.fromkeys(habits[x.name][x.high < 0] for x in effects if x.low > 0 or x.high < 0):
        yield f"{who} favours the {' and the '.join(clear)} response, whichever system gave it."


def _matches(found: Agreement) -> Sheet:
    def row(judge: Rater, what: str, match: Match) -> tuple[str, ...]:
        shares = (_share(match.agreement), _estimate(match.kappa), _share(match.without_ties))
        return label_of(judge), what, f"{match.agreement.total:,}", *shares

    return Sheet(
        "judge-agreement",
        "Judges against " + ("the simulated people" if found.simulated else "people"),
        "In brackets are 95% intervals. Where a judge had both orders, a win that did not survive the swap is a tie. "
        "Cohen's kappa is 0 for chance and 1 for perfect agreement.",
        "llrrrr",
        ("Judge", "On", "Cases", "Agreement", "Kappa", "Without ties"),
        [
            row(judge, what, match)
            for judge in found.judges
            for what, match in (("Labels", judge.votes), ("Rubric", judge.criteria))
            if match
        ],
    )


def _orders(found: Agreement) -> Sheet:
    keys = ("pairs", "first_both_times", "second_both_times", "same_both_times", "tie_both_times", "tie_once")
    return Sheet(
        "judge-orders",
        "Each pair in both orders",
        "First and Second: it chose that place both times. Same: it chose the same response. "
        "Consistent is Same or Tie twice, with its 95% interval.",
        "lrrrrrrr",
        ("Judge", "Pairs", "First", "Second", "Same", "Tie twice", "Tie once", "Consistent"),
        [
            (label_of(x), *(f"{getattr(x.orders, key):,}" for key in keys), _share(x.orders.consistent))
            for x in found.judges
            if x.orders
        ],
    )


def _biases(found: Agreement) -> Sheet:
    rows = []
    for rater in raters_of(found):
        if bias := rater.bias:
            for name, words, won in (("position", "First", bias.first), ("length", "Longer", bias.longer)):
                effects = [
                    _estimate(Estimate(x.estimate, x.low, x.high)) + " †" * x.provisional
                    for x in bias.effects
                    if x.name == name
                ]
                if won or effects:
                    decided = f"{won.total:,}" if won else "0"
                    rows.append((label_of(rater), words, decided, _share(won), "; ".join(effects) or _NONE))
    return Sheet(
        "judge-biases",
        "Position and length",
        "Won is that response's plain share of the decided verdicts. The log-odds are for coming first, or for "
        "being twice as long, with the systems held equal. In brackets are 95% intervals."
        + " † Provisional: too one-sided for a finite estimate."
        * any("†" in row[-1] for row in rows),
        "llrrr",
        ("Rater", "Response", "Decided", "Won", "Log-odds"),
        rows,
    )


def _scores(found: Agreement) -> Sheet:
    rows = []
    for rater in raters_of(found) if found.judges else ():
        groups = len({each.group for each in rater.scores}) > 1
        arena = {
            x.name: _estimate(Estimate(x.score, x.low, x.high))
            + " †" * x.provisional
            + f", group {x.group}" * groups
            for x in rater.scores
        }
        rubric = {
            x.system: f"{x.value:.0f}" + ("" if x.low is None else f" ({x.low:.0f} to {x.high:.0f})")
            for x in rater.rubric_scores
        }
        rows += [
            (label_of(rater), name, arena.get(name, _NONE), rubric.get(name, _NONE))
            for name in arena | rubric
        ]
    keep = [0, 1, *(column for column in (2, 3) if any(row[column] != _NONE for row in rows))]
    headings = ("Rater", "System", "Arena score", "Rubric, of 100")
    return Sheet(
        "judge-scores",
        "The systems, by each rater",
        "In brackets are 95% intervals. A judge's arena score is from both orders, and is never part of the ranking."
        + " † Provisional." * any("†" in row[2] for row in rows),
        "llrr"[: len(keep)],
        [headings[column] for column in keep],
        [[row[column] for column in keep] for row in rows],
    )


def _likenesses(found: Agreement) -> Sheet:
    return Sheet(
        "judge-ranks",
        "Judges' order of the systems against people's",
        "The judges' scores are model-labelled. The p-value is for Kendall's tau-b.",
        "lllrrrr",
        ("Judge", "Protocol", "Score", "Systems", "Spearman", "Kendall", "p"),
        [(x.judge, x.protocol, x.score, *_correlation(x.correlation)) for x in found.rank_correlations],
    )


def _protocols(found: Agreement) -> Sheet:
    labels = {rater.name: label_of(rater) for rater in found.judges}

    def thirds(bands: Sequence[Band]) -> list[str]:
        return [*(f"{x.agreed} of {x.total} ({_gap(x)})" for x in bands), *[_NONE] * (3 - len(bands))]

    return Sheet(
        "arena-rubric",
        "Arena against rubric, by size of gap",
        "The pairs of systems that both protocols put in the same order, in thirds by their gap in rubric points, "
        "which is in brackets. A correlation takes three systems.",
        "llrrrr",
        ("Evaluator", "Score", "Spearman", "Smallest gaps", "Larger", "Largest"),
        [
            (labels.get(x.evaluator, x.evaluator), x.score, _correlation(x.correlation)[1], *thirds(x.by_gap))
            for x in found.protocols
            if x.by_gap
        ],
    )


def _votes_by_gap(found: Agreement) -> Sheet:
    labels = {rater.name: label_of(rater) for rater in found.judges}
    return Sheet(
        "arena-rubric-votes",
        "Single votes against the rubric, by size of gap",
        "Decided votes between two dialogues with different rubric scores, and the share that went to the higher.",
        "lrrr",
        ("Evaluator", "Gap in points", "Votes", "For the higher"),
        [
            (
                labels.get(each.evaluator, each.evaluator),
                _gap(x),
                f"{x.total:,}",
                _share(Share(x.agreed / x.total, x.low or 0, x.high or 1, x.agreed, x.total)),
            )
            for each in found.protocols
            for x in each.by_vote
        ],
    )


def _correlation(found: Correlation | None) -> tuple[str, ...]:
    if found is None:
        return (_NONE,) * 4
    p_value = "<0.001" if found.p_value < 0.001 else f"{found.p_value:.3f}"
    return str(found.systems), _number(found.spearman, 3), _number(found.kendall, 3), p_value


def _gap(band: Band) -> str:
    return " to ".join(dict.fromkeys(f"{end:.3g}" for end in (band.least, band.most)))


def _share(found: Share | None) -> str:
    return f"{found.value:.1%} ({100 * found.low:.1f} to {100 * found.high:.1f})" if found else _NONE


def _estimate(found: Estimate | None) -> str:
    """An end that rounds to zero keeps its sign, since it says whether the interval holds zero."""
    if found is None:
        return _NONE
    return f"{_number(found.value, 2)} ({found.low:.2f} to {found.high:.2f})".replace("-", "−")


def _number(value: float, digits: int) -> str:
    return f"{value:z.{digits}f}".replace("-", "−")
