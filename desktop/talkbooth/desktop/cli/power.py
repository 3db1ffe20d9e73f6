"""`talkbooth power`: how many participants a study needs."""

import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from talkbooth.desktop.cli.arguments import AsJson
from talkbooth.desktop.cli.terminal import out, print_json, print_table, showing_progress
from talkbooth.study.base.errors import StudyError

if TYPE_CHECKING:
    from talkbooth.ranking.power.assumptions import Assumptions
    from talkbooth.ranking.power.ratings import RatingAssumptions
    from talkbooth.ranking.power.search import Needed, Power, Simulator
    from talkbooth.resources.progress import Progress
    from talkbooth.study.analysis.power import RatingPlan, SchedulePlan

_NAMES = {"rotating": "Rotating pairs", "one_pair": "One pair each"}


def _share(text: str) -> float:
    number = str(text).strip().replace(",", ".")
    try:
        return float(number.removesuffix("%")) / (100 if number.endswith("%") else 1)
    except ValueError:
        raise typer.BadParameter(f"{text!r} is not a share, such as 0.6 or 60%.") from None


def _share_option(flag: str, description: str) -> Any:
    return typer.Option(flag, parser=_share, metavar="SHARE", help=description)


def power(
    folder: Annotated[
        Path | None, typer.Argument(metavar="STUDY", help="The study's folder. No model is needed.")
    ] = None,
    win_rate: Annotated[
        float, _share_option("--win-rate", "The better system's share of the votes, a tie being half.")
    ] = 0.6,
    target: Annotated[float, _share_option("--power", "The chance of finding that difference.")] = 0.8,
    participants: Annotated[
        int | None, typer.Option(help="Give the power with this many, and not the number needed.")
    ] = None,
    taste: Annotated[
        float,
        typer.Option(help="How much people differ: a standard deviation in log-odds, or in points."),
    ] = 0.5,
    ties: Annotated[float, _share_option("--ties", "The share of ties between equal systems.")] = 0.2,
    item_spread: Annotated[float, typer.Option(help="As --taste, for the items of a set.")] = 0.5,
    difference: Annotated[
        float | None,
        typer.Option(help="The gap between two mean ratings, in points. With no votes, 0.5 by default."),
    ] = None,
    noise: Annotated[
        float,
        typer.Option(help="The standard deviation of one person's ratings of one system, in points."),
    ] = 0.7,
    systems: Annotated[int | None, typer.Option(help="Without a study: how many. By default, 2.")] = None,
    trials: Annotated[
        int | None, typer.Option(help="Counted trials a participant. By default, the study's, or else 10.")
    ] = None,
    simulations: Annotated[int, typer.Option(help="Simulated studies for each figure.")] = 400,
    seed: Annotated[int, typer.Option(help="Decides the simulated votes.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Estimate how many participants it takes to find a win rate or a gap in ratings, by simulation."""
    from talkbooth.ranking.power.assumptions import Assumptions
    from talkbooth.ranking.power.ratings import RatingAssumptions
    from talkbooth.ranking.power.simulation import VoteSimulator
    from talkbooth.study.analysis.power import DESIGNS, RatingPlan, SchedulePlan, has_votes
    from talkbooth.study.lifecycle.study_folder import open_study

    assumptions = Assumptions(win_rate=win_rate, taste=taste, ties=ties, item_spread=item_spread)
    if folder is None and difference is not None:
        raise StudyError("--difference sizes the ratings of a study. Name its folder.")
    if folder is None:
        plan = SchedulePlan.plain(2 if systems is None else systems, 10 if trials is None else trials)
    elif systems is not None:
        raise StudyError(f"{folder} names its own systems. Leave out --systems, or leave out the study.")
    elif has_votes((study := open_study(folder)).settings) and difference is None:
        plan = SchedulePlan.of(study, trials)
    else:
        gap = RatingAssumptions.difference if difference is None else difference
        assumed = RatingAssumptions(difference=gap, noise=noise, taste=taste, item_spread=item_spread)
        _size_ratings(
            RatingPlan.of(study, trials), assumed, target, participants, simulations, seed, as_json=as_json
        )
        return

    results: dict[str, Needed | Power] = {}
    with showing_progress(quiet=True) as progress:
        for design in DESIGNS:
            simulator = VoteSimulator(plan.with_design(design), assumptions, seed)
            same = results and plan.pairs == 1
            results[design] = (
                results[DESIGNS[0]]
                if same
                else _estimate(simulator, target, participants, simulations, progress)
            )
    own = plan.settings.session.design if folder else None
    if as_json:
        print_json(
            {
                **_asked(target, participants),
                **dataclasses.asdict(assumptions),
                "item_spread": item_spread if plan.has_items else None,
                "systems": plan.systems,
                "trials": plan.trials,
                "votes": plan.answers,
                "design": own,
                "simulations": simulations,
                "seed": seed,
                "designs": results,
            }
        )
        return
    _print_heading(f"a win rate of {100 * win_rate:g}%", bool(assumptions.gap), target, participants)
    _print_results(plan, assumptions, results, own)
    _print_advice(simulations, seed)


def _estimate(
    simulator: "Simulator", target: float, participants: int | None, simulations: int, progress: "Progress"
) -> "Needed | Power":
    from talkbooth.ranking.power.search import needed, power_with

    if participants is None:
        return needed(simulator, target, simulations=simulations, progress=progress)
    return power_with(simulator, participants, simulations=simulations, progress=progress)


def _asked(target: float, participants: int | None) -> dict[str, object]:
    if participants is None:
        return {"estimates": "participants", "power": target}
    return {"estimates": "power", "participants": participants}


def _size_ratings(
    plan: "RatingPlan",
    assumed: "RatingAssumptions",
    target: float,
    participants: int | None,
    simulations: int,
    seed: int,
    *,
    as_json: bool,
) -> None:
    from talkbooth.ranking.power.ratings import RatingSimulator

    with showing_progress(quiet=True) as progress:
        result = _estimate(RatingSimulator(plan, assumed, seed), target, participants, simulations, progress)
    if as_json:
        size = {"systems": plan.systems, "measures": plan.measures, "answers": plan.answers}
        run = {"simulations": simulations, "seed": seed, "ratings": result}
        print_json(_asked(target, participants) | dataclasses.asdict(assumed) | size | run)
        return
    _print_heading(
        f"a difference of {assumed.difference:g} points", bool(assumed.difference), target, participants
    )
    items = f", item spread {assumed.item_spread:g}" if plan.has_items else ""
    out.print(
        f"Systems: {plan.systems}. Scales: {plan.measures}. "
        f"Ratings each, on the scale with the fewest: {plan.answers}. "
        f"Assumed, in points: noise {assumed.noise:g}, taste {assumed.taste:g}{items}.\n"
    )
    print_table(("Among all pairs and scales", "One planned pair and scale"), [_cells(result)])
    if plan.has_items:
        out.print("Everyone rates the same items, so past some point only more items add power.")
    _print_advice(simulations, seed)


def _print_heading(effect: str, differs: bool, target: float, participants: int | None) -> None:
    if participants is None:
        heading = f"Participants needed to detect {effect} with {100 * target:g}% power"
    elif differs:
        heading = f"Power to detect {effect} with {participants:,} participants"
    else:
        heading = f"False findings between two equal systems, with {participants:,} participants"
    out.print(heading, style="bold")


def _print_advice(simulations: int, seed: int) -> None:
    out.print(
        f"In brackets is the simulation's own error: a 95% interval from at least {simulations:,} simulated "
        f"studies, seed {seed}. Wrong assumptions matter more, so try another --taste. "
        "Recruit more to cover dropouts and answers that are left out.",
        soft_wrap=not out.is_terminal,
    )


def _print_results(
    plan: "SchedulePlan", assumptions: "Assumptions", results: "dict[str, Needed | Power]", own: str | None
) -> None:
    items = f", item spread {assumptions.item_spread:g}" if plan.has_items else ""
    votes = f", with {round(plan.answers, 1):g} votes" if plan.answers != plan.trials else ""
    out.print(
        f"Systems: {plan.systems}. Counted trials each: {plan.trials}{votes}. "
        f"Assumed: taste {assumptions.taste:g}{items}, {100 * assumptions.ties:g}% ties.\n"
    )
    if plan.pairs == 1:
        notes = ["With two systems there is one pair, so the design and the correction make no difference."]
        out.print(f"  {_cells(results['rotating'])[0]}", style="bold")
    else:
        notes = [
            f"Among all {plan.pairs} pairs: the two systems are separated as `talkbooth rank` does it, "
            "which corrects for comparing every pair.",
            "One planned pair: that pair alone was named before the study, and is tested at 5%.",
        ]
        rows = [
            (_NAMES[key] + (" (this study)" if key == own else ""), *_cells(each))
            for key, each in results.items()
        ]
        print_table(("Design", f"Among all {plan.pairs} pairs", "One planned pair"), rows)
    if plan.answers != plan.trials:
        notes.append(
            "The votes of one dialogue share only the person's taste and the item here. Real ones are more alike, "
            "so expect to need more people."
        )
    if len(plan.settings.pair_blocks) < len(plan.settings.trial_blocks):
        notes.append("Rating blocks give no votes, and are left out. --difference sizes those.")
    if plan.has_items:
        notes.append("Everyone judges the same items, so past some point only more items add power.")
    out.print("\n".join(["", *notes]), soft_wrap=not out.is_terminal)


def _cells(result: "Needed | Power") -> tuple[str, ...]:
    from talkbooth.ranking.power.search import Needed

    if isinstance(result, Needed):
        return tuple(
            f"{each.value:,} ({each.low:,} to {each.high:,})" if each else f"more than {result.most_people:,}"
            for each in (result.corrected, result.planned)
        )
    return tuple(
        f"{each.value:.1%} ({each.low:.1%} to {each.high:.1%})" for each in (result.corrected, result.planned)
    )
