"""Scripted judges for studies made with `tests.study.fakes`."""

import re
from types import SimpleNamespace

from talkbooth.study.evaluation.judging import cases, run
from talkbooth.study.evaluation.judging.judge import Judge, choose, systems_config_of
from talkbooth.study.record import database
from tests.study.fakes import FakeRuntime

LOCAL = {"name": "Referee", "model": "referee-model"}
SERVER = LOCAL | {"kind": "server", "url": "http://127.0.0.1:9/v1"}


def scripted(study, reply, name=None, **options):
    """The study's first judge. `judge.script` holds its requests."""
    spec = choose(study.settings, SimpleNamespace(has=lambda _: False), name)[0]
    judge = Judge(
        FakeRuntime(SimpleNamespace(systems_config=systems_config_of(study.settings, spec))), **options
    )
    judge.script = judge.runtime.scripts[spec.name]
    judge.script.reply = reply
    return judge


def judge_all(study, judge, *, simulated=False, pairwise=False, by_rubric=False, **options):
    with database.reading(study.folder) as db:
        found = cases.cases_of(db, study, simulated=simulated, pairwise=pairwise, by_rubric=by_rubric)
    return run.judge_cases(study, judge, found, simulated=simulated, **options)


def preferring(word):
    """Chooses the dialogue with this word, and says yes of one that has it."""

    def reply(request):
        parts = re.split("Conversation with assistant [AB]:", request.turns[-1].text)
        if len(parts) == 1:
            return "Yes" if word in parts[0] else "No"
        return {(True, False): "A", (False, True): "B"}.get((word in parts[1], word in parts[2]), "Tie")

    return reply
