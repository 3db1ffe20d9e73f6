"""The verdict and the warnings, in plain sentences."""

from collections.abc import Sequence

from talkbooth.ranking._results import Difference, ModelScore

_MOST_NAMED = 6

NO_PARTICIPANTS = (
    "The votes do not say who cast them, so the intervals take every vote as independent. "
    "If people voted more than once, the intervals may be too narrow."
)


def left_out(self_votes: int, unranked: Sequence[str]) -> list[str]:
    warnings = []
    if self_votes:
        warnings.append(f"Left out {_some(self_votes, 'vote')} in which a model was compared with itself.")
    if unranked:
        warnings.append(f"Not ranked, for want of a vote against another model: {_listed(unranked)}.")
    return warnings


def never_met(groups: Sequence[Sequence[str]]) -> str:
    shown = "; ".join(_listed(names) for names in groups[:_MOST_NAMED])
    more = "; and others" if len(groups) > _MOST_NAMED else ""
    return (
        f"The models form {len(groups)} groups that never met ({shown}{more}). "
        "Scores cannot be compared across groups; votes between them would join them."
    )


def few_participants(people: int, enough: int, names: Sequence[str] = ()) -> str:
    votes = f"The votes on {_listed(names)}" if names else "The votes"
    source, whom = ("one participant", "that person") if people == 1 else (f"{people} participants", "them")
    return (
        f"{votes} come from {source}, so the result describes {whom} only, and the intervals take every vote "
        f"as independent. Saying anything about other people takes at least {enough} participants."
    )


def rests_on_few(names: Sequence[str]) -> str:
    return (
        f"The scoring of {_listed(names)} depends heavily on very few participants, "
        "and the intervals are widened to match. Votes from more people would narrow them."
    )


def no_maximum(models: Sequence[ModelScore]) -> str:
    provisional = [model for model in models if model.provisional]
    unbeaten = [model.name for model in provisional if not model.losses and not model.ties]
    winless = [model.name for model in provisional if not model.wins and not model.ties]
    causes = [
        f"{_listed(names)} never {verb}" for names, verb in ((unbeaten, "lost"), (winless, "won")) if names
    ]
    cause = "; ".join(causes) or "one set of models won every vote against the rest"
    return (
        f"The votes put no limit on some gaps ({cause}), so the likelihood has no finite maximum. "
        f"A bias-reduced fit stands in for {_listed([model.name for model in provisional])}: "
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
        which = _listed(sorted(model.name for model in models)) if len(models) == 2 else "these models"
        source = f" from {_some(participants, 'participant')}" if participants else ""
        return (
            f"There are too few votes to tell {which} apart. With {_some(votes, 'vote')}{source}, "
            "any gap seen so far could be chance."
        )

    scope = ""
    if these_people_only:
        scope = " by this one participant" if participants == 1 else f" by these {participants} participants"
    leader = models[0].name
    rivals = [pair.second for pair in differences if pair.first == leader and not pair.separated]
    if rivals:
        return (
            f"There are too few votes to tell which is best: {leader} cannot be separated from "
            f"{_listed(rivals, 'or')}. So far, {_pairs_apart(clear, differences, scope)}."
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
    return f"{len(clear):,} of {_some(len(pairs), 'pair')} can be told apart ({lead}{example})"


def _some(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _listed(names: Sequence[str], joint: str = "and") -> str:
    if len(names) > _MOST_NAMED:
        names = [*names[: _MOST_NAMED - 1], f"{len(names) - _MOST_NAMED + 1} others"]
    return names[0] if len(names) == 1 else f"{', '.join(names[:-1])} {joint} {names[-1]}"
