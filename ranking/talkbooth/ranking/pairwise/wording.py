"""The verdict and the warnings, in plain sentences."""

from collections.abc import Sequence

from talkbooth.ranking.pairwise.results import Cycle, Difference, ModelScore
from talkbooth.ranking.pairwise.vote_counts import ENOUGH, VoteCounts, how_many
from talkbooth.ranking.wording import MOST_NAMED, listed, some

NO_LOOP = "The pairs that met form no loop, so these votes could not show a cycle."


def left_out(self_votes: int, unranked: Sequence[str]) -> list[str]:
    warnings = []
    if self_votes:
        warnings.append(f"Left out {some(self_votes, 'vote')} in which a model was compared with itself.")
    if unranked:
        warnings.append(f"Not ranked, for want of a vote against another model: {listed(unranked)}.")
    return warnings


def never_met(groups: Sequence[Sequence[str]]) -> str:
    shown = "; ".join(listed(names) for names in groups[:MOST_NAMED])
    more = "; and others" if len(groups) > MOST_NAMED else ""
    return (
        f"The models form {len(groups)} groups that never met ({shown}{more}). "
        "Scores cannot be compared across groups; votes between them would join them."
    )


def fallbacks(tally: VoteCounts, parts: Sequence[VoteCounts]) -> list[str]:
    """What the intervals could not allow for: said once if it holds for all the votes, else for each group."""
    warnings: list[str] = []
    for lacking in (_few_participants, _few_items) if parts else ():
        whole = lacking(tally, "The votes")
        found = [whole] if whole else [lacking(part, f"The votes on {listed(part.names)}") for part in parts]
        warnings += filter(None, found)
    return warnings


def _few_participants(part: VoteCounts, votes: str) -> str | None:
    if "participant" in part.clusters:
        return None
    method = "allow only for items" if part.clusters else "take every vote as independent"
    if part.participant is None:
        return (
            f"{votes} do not say who cast them, so the intervals {method}. "
            "If people voted more than once, the intervals may be too narrow."
        )
    people = how_many(part.participant)
    source, whom = ("one participant", "that person") if people == 1 else (f"{people} participants", "them")
    return (
        f"{votes} come from {source}, so the result describes {whom} only, and the intervals {method}. "
        f"Saying anything about other people takes at least {ENOUGH} participants."
    )


def _few_items(part: VoteCounts, votes: str) -> str | None:
    if part.item is None or not part.shares_items or "item" in part.clusters:
        return None
    return (
        f"{votes} are about {some(how_many(part.item), 'item')}, so the result describes the same items only. "
        f"Saying anything about other questions takes at least {ENOUGH} items."
    )


def rests_on_few(names: Sequence[str], ways: Sequence[str]) -> str:
    return (
        f"The scoring of {listed(names)} depends heavily on very few {' or '.join(way + 's' for way in ways)}, "
        "and the intervals are widened to match. Votes from more of them would narrow the intervals."
    )


def confounded(controls: Sequence[str], names: Sequence[str]) -> str:
    return (
        f"No effect of {listed(controls, 'or')} can be measured for {listed(names)}: it never varies, "
        "or follows entirely from which models met and the other controls. It is not controlled for."
    )


def degenerate(rounds: int, of: int) -> str:
    return (
        f"{rounds:,} of {of:,} bootstrap rounds were degenerate: a model was absent, or some gap had no limit. "
        "They were kept, with a bias-reduced fit."
    )


def cycles(found: Sequence[Cycle], *, by_participant: bool) -> str:
    if not found:
        return "No cycle: one order agrees with the majority in every pair that met."
    surest = found[0]
    named = " > ".join([*surest.models, surest.models[0]])
    if not surest.significant:
        return f"The majorities form a cycle ({named}), but it could be chance (p = {surest.p_value:.2g})."
    p_value = "p < 0.001" if surest.p_value < 0.001 else f"p = {surest.p_value:.2g}"
    caveat = "" if by_participant else " The test could not allow for people's tastes."
    return (
        f"Preferences are not transitive: {named} ({p_value}). "
        f"One score per model hides this, so read the pairs themselves.{caveat}"
    )


def no_maximum(models: Sequence[ModelScore], *, controlled: bool) -> str:
    provisional = [model for model in models if model.provisional]
    unbeaten = [model.name for model in provisional if not model.losses and not model.ties]
    winless = [model.name for model in provisional if not model.wins and not model.ties]
    causes = [
        f"{listed(names)} never {verb}" for names, verb in ((unbeaten, "lost"), (winless, "won")) if names
    ]
    other = (
        "some votes are foretold exactly"
        if controlled
        else "one set of models won every vote against the rest"
    )
    cause = "; ".join(causes) or other
    return (
        f"The votes put no limit on some gaps ({cause}), so the likelihood has no finite maximum. "
        f"A bias-reduced fit stands in for {listed([model.name for model in provisional])}: "
        "it is provisional, and the true gaps may be larger than the intervals show."
    )


def verdict(
    models: Sequence[ModelScore],
    differences: Sequence[Difference],
    votes: int,
    participants: int | None,
    *,
    these_people_only: bool,
) -> str:
    """One or two sentences that claim no more than the corrected differences support."""
    if not models:
        return "There are no votes between two different models, so there is nothing to rank."
    clear = [difference for difference in differences if difference.separated]
    groups = models[-1].group
    if groups > 1:
        found = "there are too few votes to tell any two models apart"
        if clear:
            found = _pairs_apart(clear, differences) + (", for those who voted" if these_people_only else "")
        return (
            f"The models form {groups} groups that never met, so there is no overall order. "
            f"Within the groups, {found}."
        )

    if not clear:
        which = listed(sorted(model.name for model in models)) if len(models) == 2 else "these models"
        source = f" from {some(participants, 'participant')}" if participants else ""
        return (
            f"There are too few votes to tell {which} apart. They cannot be separated: "
            f"with {some(votes, 'vote')}{source}, any gap seen so far could be chance."
        )

    scope = ""
    if these_people_only:
        scope = " by this one participant" if participants == 1 else f" by these {participants} participants"
    leader = models[0].name
    rivals = [pair.second for pair in differences if pair.first == leader and not pair.separated]
    if rivals:
        return (
            f"There are too few votes to tell which is best: {leader} cannot be separated from "
            f"{listed(rivals, 'or')}. So far, {_pairs_apart(clear, differences, scope)}."
        )
    if len(models) == 2:
        return f"{leader} is preferred to {models[1].name}{scope}, by more than chance would explain."
    best = f"{leader} is preferred to every other model{scope}, by more than chance would explain."
    clear, rest = ([pair for pair in pairs if pair.first != leader] for pairs in (clear, differences))
    if len(clear) == len(rest):
        return f"{best} The rest of the order is clear too."
    if not clear:
        return f"{best} There are too few votes to tell the others apart."
    return f"{best} Among the others, {_pairs_apart(clear, rest)}."


def _pairs_apart(clear: Sequence[Difference], pairs: Sequence[Difference], scope: str = "") -> str:
    surest = max(clear, key=lambda pair: round(pair.low, 9))
    example = f"{surest.first} is preferred to {surest.second}{scope}"
    lead = "" if len(clear) == 1 else "for example, "
    return f"{len(clear):,} of {some(len(pairs), 'pair')} can be told apart ({lead}{example})"
