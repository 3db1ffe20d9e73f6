"""Writing votes briefly."""

import re

from talkbooth.ranking import rank


def rows(text):
    """Rows of (model_a, model_b, winner), where "A-B 3:1:4" is 3 wins, 1 loss and 4 ties for A."""
    return [
        (a, b, winner)
        for a, b, counts in re.findall(r"(\w+)-(\w+) ([\d:]+)", text)
        for winner, count in zip(("model_a", "model_b", "tie"), counts.split(":"), strict=False)
        for _ in range(int(count))
    ]


def ranked(text):
    return rank(*zip(*rows(text), strict=True))


def ranked_by(*people):
    """The ranking from one text of votes for each participant."""
    *columns, who = zip(*((*row, who) for who, text in enumerate(people) for row in rows(text)), strict=True)
    return rank(*columns, participant=who)


def by_name(ranking):
    return {model.name: model for model in ranking.models}


def gap(ranking, first, second):
    return by_name(ranking)[first].score - by_name(ranking)[second].score
