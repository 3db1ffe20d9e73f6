"""A hands-free study's record, written without sessions. Every conversation in it is made up."""

import numpy as np
import soundfile

from talkbooth.study.record import events
from tests.study.fakes import SYSTEMS
from tests.study.reporting.panel import Panel, panel_study

QUICK, SLOW = SYSTEMS[:2]
SCALE = {"id": "good", "prompt": "Was it good?", "points": ["No", "Yes"]}
SECONDS, RATE = 40, 4000
REPLY = "There is milk on the list, and you may want bread too."


def talkers(folder, *, rating=False, **options):
    block = {"trials": 2, "hands_free": True, "tool_tasks": ["shopping"]}
    tables = {"blocks": [block | {"kind": "rating", "scales": ["good"]}], "scales": [SCALE]} if rating else {}
    return Talkers(panel_study(folder, names=(QUICK, SLOW), **({"blocks": [block]} | tables)), **options)


class Talkers(Panel):
    """QUICK answers in 0.5 s, yields in 0.25 s, talks through a backchannel and succeeds.

    SLOW answers in 3.5 s, yields in 2.5 s, gives up at a backchannel, cuts into one turn of four and fails.
    With `admits` false, neither says that it was interrupted.
    """

    admits = True

    def _trial(self, trial, liking, words):
        facts = []
        for attempt, (side, system) in enumerate(zip("ab", trial.systems, strict=False), 1):
            where = {"trial": trial.trial, "attempt": attempt}
            facts.append(events.Asked(**where, audio=None, seconds=None))
            facts += self._conversation(where | {"side": side}, system, words or "What is on my list?")
        if trial.system_b:
            winner = "model_a" if trial.system_a == QUICK else "model_b"
            return [*facts, events.Voted(**where, winner=winner, decision_s=1)]
        answer = {"value": 1 + (system == QUICK), "top": 2, "decision_s": 1}
        return [*facts, events.Rated(**where, question="good", level="scale", text="Was it good?", **answer)]

    def _conversation(self, key, system, words):
        quick, half = system == QUICK, REPLY[:17]
        user = [(1, 3), (9, 12), (17, 17.4), (20, 23), (30, 34)]
        replies = (
            [(3.5, 9.25, half), (12.5, 19, REPLY), (23.5, 29, REPLY), (34.5, 39, REPLY)]
            if quick
            else [(6.5, 11.5, half), (15.5, 17.5, half), (26.5, 29, REPLY), (32, 39, REPLY)]
        )
        yield events.ConversationStarted(
            **key, system=system, fingerprint=self.setup.systems[system]["fingerprint"], seed=1, devices={},
            task="Add milk.", audio=None, echo_cancelled=False,
        )  # fmt: skip
        for start, end in user:
            yield events.SpeechMeasured(**key, speaker="user", start_s=start, end_s=end)
            if end - start > 1:
                yield events.TurnSpoken(**key, speaker="user", start_s=start, end_s=end, text=words)
        for start, end, text in replies:
            times = {"speaker": "assistant", "start_s": start, "end_s": end}
            yield events.SpeechMeasured(**key, **times)
            stopped = self.admits and text == half
            yield events.TurnSpoken(
                **key, **times, text=text, whole_text=REPLY if stopped else text, interrupted=stopped
            )
        yield events.ToolCalled(
            **key, at_s=23.2, tool="add", arguments={"item": words}, result=f"Added {words}"
        )
        yield events.ConversationEnded(
            **key, cause="done" if quick else "time_up", seconds=SECONDS, underruns=0, success=quick,
            state={"list": [words]},
        )  # fmt: skip

    def _with_sounds(self, fact, session):
        """Both tracks rise evenly, so that a sample tells its time."""
        if not isinstance(fact, events.ConversationStarted):
            return fact
        name = f"sessions/{session}/{fact.trial}-{fact.attempt}.wav"
        (self.study.folder / name).parent.mkdir(parents=True, exist_ok=True)
        soundfile.write(self.study.folder / name, np.linspace((0, 0), (1, 1), SECONDS * RATE), RATE)
        return fact.model_copy(update={"audio": name})
