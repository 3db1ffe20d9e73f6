"""Thoughts in a reply's own text, as servers and recordings give them."""

import pytest

from talkbooth.inference import Cut, Phrase, ResponseError, Retracted, Text, Thought
from talkbooth.inference.speech.normalised_system import BlindingOptions, NormalisedSystem, delivered_text
from talkbooth.inference.text import answers
from talkbooth.inference.text.thoughts import without_thoughts
from tests.inference.replies import ask, only, written
from tests.inference.speech.test_normalised_system import Scripted

# What follows the generation prompt, by each family's template in llama.cpp's models/templates.
FAMILIES = {
    "Qwen3": "<think>\n{}\n</think>\n\n{}",
    "Qwen3.5, DeepSeek-R1": "{}\n</think>\n\n{}",
    "GLM-4.7": "{}</think>{}",
    "gpt-oss": "<|channel|>analysis<|message|>{}<|end|><|start|>assistant<|channel|>final<|message|>{}<|return|>",
    "gpt-oss, bare": "analysis{}assistantfinal{}",
    "Gemma 4": "<|channel>thought\n{}\n<channel|>{}<turn|>",
    "Seed": "<seed:think>{}<seed:cot_budget_reflect>Half.</seed:cot_budget_reflect></seed:think>\n{}<seed:eos>",
    "Ministral": "[THINK]{}[/THINK]{}</s>",
    "Cohere": "<|START_THINKING|>{}<|END_THINKING|><|START_RESPONSE|>{}<|END_RESPONSE|>",
    "Cohere MoE": "{}<|END_THINKING|><|START_TEXT|>{}<|END_TEXT|>",
    "Apertus": "<|inner_prefix|>{}<|inner_suffix|>{}<|assistant_end|>",
    "Apriel": "{}\n[BEGIN FINAL RESPONSE]\n{}\n[END FINAL RESPONSE]",
    "Granite": "<think>{}</think><response>{}</response>",
    "K2 Horizon": "{}</ifm|think_fast>{}<|ifm|im_end|>",
    "MiniMax-M3": "<mm:think>{}</mm:think>{}[e~[",
    "Hy3": "<think:opensource>{}</think:opensource>{}",
    "Kimi K3": "{}<|close|>think<|sep|><|open|>response<|sep|>{}<|close|>response<|sep|><|close|>message<|sep|>",
    "Muse": " to=self<|message|>{}<|eom|><|start|>assistant to=user<|message|>{}<|eot|>",
    "Inkling": "<|content_thinking|>{}<|end_message|><|message_model|><|content_text|>{}<|end_message|>",
    "Solar": "<|think|>{}<|end|><|begin|>assistant<|content|>{}<|end|>",
    "Laguna": "{}</think>{}</assistant>",
    "reasoning": "<reasoning>{}</reasoning>{}",
    "thought": "<thought>{}</thought>{}",
    "capitals": "<THINK>{}</THINK>{}",
    "on one line": "{} </think> {}",
}
THOUGHT = "They want a capital. Easy. I must not write `</think>` yet, or <reasoning>this</reasoning>. Go."
LONG = "Let me think about that. " * 30


def streamed(text, size=4):
    return [Text(text[start : start + size]) for start in range(0, len(text), size)]


def from_a_server(*pieces, **blinding_options):
    return NormalisedSystem(
        Scripted(*pieces), None, BlindingOptions(**blinding_options), marks_thoughts=False
    )


@pytest.mark.parametrize("size", [1, 4, 1000])
@pytest.mark.parametrize("family", FAMILIES)
def test_only_the_answer_is_shown_and_counted(family, size):
    opened = not FAMILIES[family].startswith("{")
    raw = FAMILIES[family].format(THOUGHT if opened else "They want a capital, and so. Easy.", "It is Paris.")
    pieces = ask(from_a_server(*streamed(raw, size), max_words=5), "Hello?")
    assert (delivered_text(pieces), written(pieces), only(Cut, pieces)) == ("It is Paris.", raw, [])


@pytest.mark.parametrize(
    "reply",
    [
        "Some models write <think> before they answer. You can hide it.",
        "Some models write `<think>` before they answer. Then `</think>`. You can hide it.",
        "Sure. <think> appears first. The tag </think> closes it, as </think> Qwen has it.",
        "<think> is a tag. You can hide it.",
        "Wrap it in <think> and </think> tags. You can hide it.",
        "They write <think>their steps</think> first. You can hide it.",
        "It ends at </think> in Qwen. The last tag is </think>.",
        'It writes "<|channel>" first. An analysis follows.',
    ],
)
def test_a_mention_of_a_tag_opens_and_closes_nothing(reply):
    assert without_thoughts(reply) == reply
    pieces = ask(from_a_server(*streamed(reply), clean_text=False), "Hello?")
    assert delivered_text(pieces) == reply


def test_a_thought_is_hidden_with_cleaning_off_too():
    system = from_a_server(Text("<think>Hmm.</think>**Paris**"), clean_text=False)
    assert delivered_text(ask(system, "Hello?")) == "**Paris**"


def test_quotes_that_belong_to_the_thought_and_the_answer_do_not_make_a_mention():
    assert without_thoughts("They said 'hi'</think>'Hello' to you.") == "'Hello' to you."


def test_a_closing_tag_left_over_after_the_answer_takes_nothing_back():
    assert without_thoughts("<think>Hmm.</think>It is Paris.</think>") == "It is Paris."


def test_phrases_are_taken_back_once_and_then_held_until_the_thought_is_closed():
    system = from_a_server(*streamed(f"{LONG}\n</think>\n\nIt is Paris."), max_words=20)
    first, second = ask(system, "Hello?"), ask(system, "Hello?")
    assert only(Retracted, first) and delivered_text(first) == "It is Paris."
    assert only(Phrase | Retracted | Cut, second) == [Phrase("It is Paris.")]


def test_a_system_that_stops_thinking_is_heard_in_full_and_streams_again():
    system = from_a_server(*streamed("Hmm. Yes.</think>It is Paris."))
    ask(system, "Hello?")
    system.source.pieces = streamed("It is Rome. It is old. Go there.")
    assert delivered_text(ask(system, "Hello?")) == "It is Rome. It is old. Go there."
    pieces = ask(system, "Hello?")
    assert pieces.index(Phrase("It is Rome.")) < 5


def test_a_thought_that_the_server_cuts_short_is_no_reply():
    system = from_a_server(*streamed("Hmm. Yes.</think>It is Paris."))
    ask(system, "Hello?")
    system.source.pieces = [*streamed(LONG), Cut()]
    with pytest.raises(ResponseError, match="still thinking"):
        ask(system, "Hello?")


def test_reading_on_past_the_limit_ends_and_shows_nothing_more(monkeypatch):
    monkeypatch.setattr(answers, "READ_ON_WORDS", 20)
    system = from_a_server(*streamed(LONG), max_words=5)
    pieces = ask(system, "Hello?")
    assert (delivered_text(pieces), pieces[-1]) == ("Let me think about that.", Cut())
    assert system.source.given < 50 and len(written(pieces)) < 40


@pytest.mark.parametrize("thought", [Text("<think>Hmm.</think>"), Thought("Hmm.")])
def test_after_a_thought_the_limit_stops_the_server_at_once(thought):
    system = from_a_server(thought, *streamed(LONG), max_words=5)
    assert ask(system, "Hello?")[-1] == Cut() and system.source.given < 12


def test_a_failure_past_the_limit_does_not_cost_the_reply():
    class Breaking(Scripted):
        def respond(self, request, cancel):
            yield from self.pieces
            raise ResponseError("It broke off.")

    system = NormalisedSystem(
        Breaking(*streamed(LONG)), None, BlindingOptions(max_words=5), marks_thoughts=False
    )
    assert delivered_text(ask(system, "Hello?")) == "Let me think about that."
