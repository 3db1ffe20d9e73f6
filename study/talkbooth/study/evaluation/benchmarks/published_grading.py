"""A judge's grades for the items of published benchmarks, each from 0 to 1."""

import json
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from talkbooth.inference.base.errors import ResponseError
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.base.system import Turn
from talkbooth.study.evaluation.benchmarks.cases import BenchmarkCase
from talkbooth.study.evaluation.judging import prompts
from talkbooth.study.evaluation.judging.judge import Judge
from talkbooth.study.evaluation.judging.prompts import Utterance, quoted
from talkbooth.study.record import events


class PublishedGrader:
    """`questions` are the words of the item's turns. The judge hears the replies whose sound was kept, if it can."""

    def __init__(
        self,
        judge: Judge,
        folder: Path,
        case: BenchmarkCase,
        fact: events.Tested,
        questions: Sequence[str],
        seed: int,
    ) -> None:
        self._judge, self._case, self._seed = judge, case, seed
        self._expected: list[str] = json.loads(case.reference or "[]")
        sounds = [read_sound(folder / each) for each in fact.audio] if judge.can_hear else []
        self._turns: list[list[Utterance]] = []
        for at, reply in enumerate((*fact.earlier, fact.reply or "")):
            recording = case.item.turns[at].lines[0].audio if sounds else None
            asked = [Utterance("User", questions[at], read_sound(recording) if recording else None)]
            if case.instruction and at == len(fact.earlier):
                asked.append(Utterance("User", case.instruction))
            self._turns.append([*asked, Utterance("Assistant", reply, sounds[at] if sounds[at:] else None)])
        self._said = [each for turn in self._turns for each in turn]

    def grade(self) -> float:
        match self._case.scorer:
            case "agrees":
                right = quoted(self._expected[0])
                return self._yes(self._said, f"Does its reply give this answer, and no other? {right}")
            case "rating" | "spoken_rating":
                return fmean(map(self._rated, range(len(self._turns))))
            case "rubrics":
                return fmean(map(self._by_rubric, self._expected))
            case "naturalness":
                question = "How natural does the assistant's voice sound, whatever it says?"
                return self._number(self._said[-1:], question, 1, 5)
            case "pronunciation":
                question = (
                    "Do both speakers say the same sounds with the same stress, leaving their accents aside?"
                )
                return self._yes([self._reference("Speaker"), self._said[-1]], question)
        return self._against_reference()

    def _rated(self, turn: int) -> float:
        question = "How correct, relevant and helpful is the assistant's last reply?"
        if right := "".join(self._expected[turn : turn + 1]):
            question += f" This would be a good one: {quoted(right)}"
        said = [each for own in self._turns[: turn + 1] for each in own]
        return self._number(said, question, 1, 5 if self._case.scorer == "rating" else 10)

    def _by_rubric(self, rubric: str) -> float:
        question = (
            f"Here is a rubric: {quoted(rubric)}\nHow many tenths of its criteria does the assistant meet?"
        )
        return self._number(self._said, question, 0, 10)

    def _against_reference(self) -> float:
        """In both orders. A judge that follows the order has found no difference."""
        theirs = [*self._said[:-1], self._reference("Assistant")]
        pairs = ((self._said, theirs), (theirs, self._said))
        asked = (prompts.about_pair(*pair, last_turn_only=False) for pair in pairs)
        winners = tuple(prompts.read_winner(self._ask(each, prompts.PAIR_GRAMMAR)) for each in asked)
        if None in winners:
            raise ResponseError("The judge's answer names no winner.")
        return 1.0 if winners == ("model_a", "model_b") else 0.0 if winners == ("model_b", "model_a") else 0.5

    def _reference(self, speaker: str) -> Utterance:
        if not self._case.reference_audio:
            raise ResponseError("The item has no `reference_audio`.")
        return Utterance(speaker, None, read_sound(self._case.reference_audio))

    def _yes(self, said: Sequence[Utterance], question: str) -> float:
        turns = prompts.about_dialogue(said, f"{question}\nAnswer with one word: Yes or No.")
        if (value := prompts.read_value(self._ask(turns, prompts.CRITERION_GRAMMAR))) is None:
            raise ResponseError("The judge's answer is neither yes nor no.")
        return value

    def _number(self, said: Sequence[Utterance], question: str, low: int, high: int) -> float:
        form = f"Answer with one whole number, from {low} for the worst to {high} for the best."
        points = [str(each) for each in range(low, high + 1)]
        grammar = f"root ::= {' | '.join(map(json.dumps, points))}"
        given = prompts.one_word(self._ask(prompts.about_dialogue(said, f"{question}\n{form}"), grammar))
        if given not in points:
            raise ResponseError(f"The judge's answer is no number from {low} to {high}.")
        return points.index(given) / (high - low)

    def _ask(self, turns: Sequence[Turn], grammar: str) -> str:
        return self._judge.ask(turns, grammar, self._seed)
