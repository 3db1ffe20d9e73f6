"""A whole study's record, written without sessions. Every vote and every word here is made up."""

import os
from unittest import mock

import numpy as np

from talkbooth.study.design.schedule import schedule
from talkbooth.study.design.settings import RECOGNITION
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import durable, events, layout
from tests.study.fakes import FakeRuntime, write_study
from tests.study.record.samples import append

AWKWARD = ("=1+1", "007", "<b>", "很好", r"$\nope$ 50% & _#{}~^")
REASONS = (
    "It gave me the actual steps, where the other only said that it depends.",
    "Shorter, and it still answered what I asked.",
    "It sounded like it had understood the question.",
    "The other one went on and on, and I lost the thread.",
    "More detail, and an example that I could use.",
    "One of them got the name of the town wrong.",
    "It warned me about something I had not thought of.",
    "Friendlier, less like a manual.",
)
QUESTIONS = (
    "What can I cook with eggs and rice?",
    "Why is the sky red at dusk?",
    "How do I fix a flat tyre?",
)
CONSENT = {"information": "This study compares assistants."}


def panel_study(folder, names=("Alder", "Birch", "Cedar"), **tables):
    systems = [{"name": name, "model": f"model-{number}"} for number, name in enumerate(names, 1)]
    defaults = {
        "systems": systems,
        "consent": CONSENT,
        "session": {"ask_recognition": True},
        "screening": [{"id": "age", "prompt": "How old are you?", "choices": ["18 to 29", "30 or older"]}],
        "blocks": [{"trials": 1, "practice": True}, {"trials": 6, "both_bad": True, "attention_checks": 1}],
        "closing": [{"id": "comments", "prompt": "Anything else?", "optional": True}],
    }
    return write_study(folder, **(defaults | tables))


class Panel:
    """Earlier systems are better, longer and slower. `trouble` is the chance of each kind of mishap."""

    def __init__(self, study, *, kind="real", span=1.5, trouble=0.0, seed=0, sounds=None):
        """With `sounds`, each question and reply has a file with these bytes."""
        self.sounds = sounds
        self.study, self.kind, self.trouble = study, kind, trouble
        self.setup = protocol.setup_of(study, FakeRuntime(study).descriptions)
        self.random = np.random.default_rng(seed)
        names = [system.name for system in study.settings.systems]
        self.merit = dict(zip(names, np.linspace(span / 2, -span / 2, len(names)), strict=True))
        self.slots = 0
        self.answers = {}

    def add(
        self, participant, *, share=True, quote=True, outcome="completed", trials=None, words=None, **more
    ):
        """`words` stands for all that they say and are told, and `more` has further consents. Returns the session."""
        settings = self.study.settings
        facts = [
            events.SessionStarted(
                participant=participant,
                kind=self.kind,
                amendment=protocol.freeze(self.study, self.setup) if self.kind == "real" else None,
                withdrawal_code=f"SECRET-{participant}",
                witness="Secret witness",
                setup=self.setup,
            )
        ]
        if settings.consent:
            choices = {"take_part": outcome != "declined", "keep_audio": True, "quote": quote, "share": share}
            facts += [events.Consented(choice=key, granted=value) for key, value in (choices | more).items()]
        if outcome != "declined":
            facts += [self._answer(each.id, each.choices) for each in settings.screening]
        if outcome in ("completed", "dropped_out", None):
            plan = schedule(settings, self.study.item_ids(), self.slots)
            facts.append(events.Scheduled(slot=self.slots, schedule=plan))
            self.slots += outcome != "dropped_out"
            liking = {name: merit + self.random.normal(0, 0.5) for name, merit in self.merit.items()}
            for trial in plan[:trials]:
                facts += self._trial(trial, liking, words)
        if outcome == "completed":
            facts += [events.Answered(question=each.id, answer=words or "No.") for each in settings.closing]
            if settings.session.ask_recognition:
                facts.append(self._answer(RECOGNITION, ["yes", *["no"] * 7]))
        if outcome:
            facts.append(events.SessionFinished(outcome=outcome))
        count = len(os.listdir(home)) if (home := self.study.folder / layout.SESSIONS).exists() else 0  # noqa: PTH208
        session = f"20260101-{count:06}-{self.random.bytes(4).hex()}"
        facts = [self._with_sounds(each, session) for each in facts] if self.sounds else facts
        with mock.patch.object(durable, "sync_file"):
            append(layout.session_journal(self.study.folder, session), facts)
        return session

    def _with_sounds(self, fact, session):
        def named(part, what):
            path = self.study.folder / layout.SESSIONS / session / f"{fact.trial:05}-{what}{fact.attempt}.wav"
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(self.sounds)
            return part.model_copy(update={"audio": path.relative_to(self.study.folder).as_posix()})

        if isinstance(fact, events.Responded):
            return fact.model_copy(update={"responses": tuple(named(x, x.side) for x in fact.responses)})
        return named(fact, "question") if isinstance(fact, events.Asked) else fact

    def _pick(self, values):
        return values[self.random.integers(len(values))]

    def _answer(self, question, choices):
        return events.Answered(question=question, answer=self.answers.get(question) or self._pick(choices))

    def _mishap(self):
        return self.random.random() < self.trouble

    def _trial(self, trial, liking, words):
        facts, where = [], {"trial": trial.trial, "attempt": 1}
        if self._mishap():
            failure = events.Failure(system=trial.system_b, error="/home/secret/model.gguf ran out of memory")
            cause = self._pick(["failure", "failure", "stopped"])
            facts += [
                events.Asked(**where, audio=None, seconds=3),
                events.Voided(**where, cause=cause, failures=(failure,)),
            ]
            where["attempt"] = 2
        a, b = (self._reply(side, name, words) for side, name in zip("ab", trial.systems, strict=True))
        lead = liking[a.system] - liking[b.system] + 0.8 * np.log(len(a.text) / len(b.text)) - 0.2
        share, draw = 1 / (1 + np.exp(-lead)), self.random.random()
        half_tie = 0.25 * min(share, 1 - share)
        winner = "model_a" if draw < share - half_tie else "tie" if draw < share + half_tie else "model_b"
        if winner == "tie" and self.study.settings.pair_blocks[trial.block].both_bad and draw < share - 0.04:
            winner = "both_bad"
        if a.system == b.system:
            winner = "model_a" if self._mishap() or self._mishap() else "tie"
        onset = max(a.ready_s, b.ready_s)
        shown = tuple(
            events.Shown(
                side=side, onset_s=onset + later, end_s=onset + later + 9, stalls=int(self._mishap())
            )
            for side, later in (("a", 0), ("b", 10))
        )
        return [
            *facts,
            events.Asked(**where, audio=None, seconds=3, item=trial.item),
            events.Responded(
                **where,
                transcript=words or self._pick(QUESTIONS),
                responses=(a, b),
                flag="named_itself" if a.named_itself or b.named_itself else None,
            ),
            events.Presented(**where, shown=shown, underruns=0, again=False),
            events.Voted(**where, winner=winner, decision_s=round(self.random.lognormal(1.2, 0.5), 2)),
            events.Reasoned(**where, text=words or self._pick(REASONS)),
        ]

    def _reply(self, side, system, words):
        text = (words or "") + " word" * int(self.random.lognormal(4 + 0.2 * self.merit[system], 0.35))
        ready = round(self.random.lognormal(0.3 * self.merit[system], 0.25), 3)
        return events.Response(
            side=side, system=system, fingerprint=self.setup.systems[system]["fingerprint"], seed=1,
            devices={"chat": "cuda"}, heard=words, raw_text=text, text=text, audio=None, phrases=(), heard_s=0.2,
            first_text_s=ready / 2, ready_s=ready, done_s=round(ready + len(text) / 200, 3), cut=self._mishap(),
            named_itself=self._mishap() and self.random.random() < 0.3,
        )  # fmt: skip
