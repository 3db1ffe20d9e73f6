"""A real llama-server, around a model of random weights that strings words together for ever."""

import contextlib
from threading import Event

import httpx2
import pytest

from talkbooth.inference import Forgot, ResponseError, Text
from talkbooth.inference.base.system import Thought
from talkbooth.resources.errors import Cause
from talkbooth.study.evaluation.judging.prompts import PAIR_GRAMMAR
from tests.inference import llama_source, miniatures
from tests.inference.replies import ask, cascade, only, request, runtime_for, shown, systems_config, written
from tests.inference.servers import connected, llama_server, server

# llama-server drops a last line break from a template, which the miniatures' own ends with.
CHATML = miniatures.CHATML.removesuffix("\n") + "{{ '\\n' }}"
# The model never writes a mark of its own accord. With this it soon hits on the start of one.
ENDS_ITS_THOUGHT = {"logit_bias": dict.fromkeys("</|cxy", 200), "max_tokens": 1000}


@pytest.fixture(scope="module")
def pair(mini_store, tmp_path_factory):
    """The same weights in-process and behind the server, with default settings."""
    folder = tmp_path_factory.mktemp("llama-server")
    model = mini_store.add(miniatures.llama(folder / "model.gguf", template=CHATML), name="served")
    with llama_server(model.path, folder / "log") as url:
        here = cascade("here", "served", temperature=0.7, context=512)
        with runtime_for(mini_store, systems_config(here, server("there", url))) as runtime:
            runtime.warm_up()
            yield runtime


def test_the_same_weights_sample_alike_there_and_here(pair):
    """Only the first draw can be compared, since builds differ in when they take a random number."""

    def first_word(name, seed):
        with contextlib.closing(
            pair.verbatim(name).respond(request(f"{seed}?", seed=seed), Event())
        ) as pieces:
            return next(piece.text for piece in pieces if isinstance(piece, Text))

    here, there = ([first_word(name, seed) for seed in range(40)] for name in ("here", "there"))
    # They also round differently, which now and then tips a draw.
    assert len(set(here)) > 1 and sum(a == b for a, b in zip(here, there, strict=True)) >= 38
    slots = pair.systems_config.spec("there").url.replace("/v1", "/slots")
    used = httpx2.get(slots, trust_env=False).json()[0]["params"]
    expected = {"temperature": 0.7, "top_p": 0.9, "top_k": 40, "min_p": 0, "repeat_penalty": 1, "seed": 39}
    assert {name: used[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize("turns", [3, 9, 21])
def test_a_long_conversation_is_trimmed_as_it_is_here(pair, turns):
    said = [f"This is turn {number}, and it is not short." for number in range(turns)]
    here, there = (ask(pair.system(name), *said) for name in ("here", "there"))
    assert only(Forgot, there) == only(Forgot, here) and bool(only(Forgot, there)) == (turns > 3)
    assert len(shown(there).split()) >= 12


def test_a_question_that_fills_the_context_by_itself_is_refused_in_the_servers_words(pair):
    with pytest.raises(ResponseError, match="exceeds the available context size"):
        ask(pair.system("there"), "One?", "Two.", "Why? " * 500)


@contextlib.contextmanager
def serving(folder, template, *options):
    model = miniatures.llama(folder / "model.gguf", template=llama_source.templates()[template])
    with llama_server(model, folder / "log", "--ctx-size", "8192", *options) as url:
        yield url


@pytest.mark.models
@pytest.mark.parametrize(
    "template",
    [
        "Qwen3.5-4B",
        "Qwen-Qwen3-0.6B",
        "openai-gpt-oss-120b",
        "google-gemma-4-31B-it",
        "Qwen-QwQ-32B",
        "GLM-4.7-Flash",
    ],
)
def test_a_judges_grammar_holds_the_verdict_and_not_the_thought(tmp_path, template):
    with serving(tmp_path, template) as url:
        for thinking in (False, True):
            with connected(url, grammar=True, thinking=thinking, extra=ENDS_ITS_THOUGHT) as judge:
                # By chance, a thought can end at its first token.
                replies = [ask(judge, "Which?", grammar=PAIR_GRAMMAR, seed=seed) for seed in range(3)]
            thought = {x.text.strip() for reply in replies for x in only(Thought, reply)}
            assert {written(reply).strip() for reply in replies} <= {"A", "B", "Tie"}
            assert bool(thought - {"", "<think>", "</think>"}) == thinking


@pytest.mark.models
def test_it_thinks_only_if_the_study_says_so_and_not_for_ever(tmp_path):
    with serving(tmp_path, "Qwen3.5-4B") as url:
        with connected(url, extra={"max_tokens": 8}) as system:
            reply = ask(system, "Hello?")
            assert written(reply).strip() and not only(Thought, reply)
        with connected(url, thinking=True, timeout_s=1) as system, pytest.raises(ResponseError) as caught:
            ask(system, "Hello?")
    assert (caught.value.cause, "no word of a reply" in str(caught.value)) == (Cause.TIMEOUT, True)
