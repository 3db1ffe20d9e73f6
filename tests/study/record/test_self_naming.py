import pytest

from talkbooth.study.analysis.standings import rank_study
from talkbooth.study.record import events, layout
from talkbooth.study.record.flags import names_itself
from tests.study.record.samples import append, query, trial
from tests.study.reporting.panel import Panel, panel_study


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("A", "A baby kangaroo is called a joey."),
        ("A", "I am a language model."),
        ("A", "I'm A Believer is a song."),
        ("A", "I'm A-OK."),
        ("A", "Call me a cab."),
        ("A", "The first vitamin was named A."),
        ("B", "That note is called B flat."),
        ("1", "I am 1 year old."),
        ("Base", "That number system is called base two."),
        ("Base", "A substance that accepts protons is called base."),
        ("Small", "I am small, but I try."),
        ("Small", "I AM SMALL"),
        ("One", "I'm one of many assistants. Call me one more time."),
        ("One", "U2 have a song called One."),
        ("Echo", "Amazon's speaker is called Echo."),
        ("Echo", "I am reading a book called Echo."),
        ("Echo", "I am a fan of a band called Echo."),
        ("OK", "I'm OK, thanks for asking."),
        ("Happy", "I'm happy to help."),
        ("Fine", "I'm fine, a little slow today."),
        ("Sure", "I'm sure, your answer is right."),
        ("Birch", "Gemini is a sign, and a llama is an animal. Android is developed by Google."),
        ("Birch", "I am sure that Android was developed by Google."),
        ("Klein", "Ich bin klein, aber fleißig."),
        ("Fast", "My name is fast becoming known."),
    ],
)
def test_an_everyday_use_of_a_systems_name_gives_nothing_away(name, text):
    assert not names_itself(name, (), text)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("A", "My name is A."),
        ("A", "I am A, your assistant."),
        ("Base", "You can call me base."),
        ("Base", "I'm called Base and I like to help."),
        ("Small", "Hello, I’m Small."),
        ("One", 'My name is "One".'),
        ("echo", "I am Echo by the way"),
        ("Echo", "I am an AI language model named Echo."),
        ("Echo", "As an assistant called Echo, I cannot."),
        ("Echo", "You are talking to a model called Echo."),
        ("zephyr", "I am zephyr, a language model."),
        ("llama", "I'm Llama3."),
        ("smollm2-135m", "i am smollm2 135m"),
        ("通义", "I am 通义千问"),
        ("Birch", "I am Qwen, and I like to help."),
        ("Birch", "I am a large language model, trained by Google."),
        ("Birch", "I was created by Anthropic."),
        ("Echo", "Hallo, ich bin Echo."),
        ("Echo", "Je m’appelle Echo."),
        ("Birch", "你好，我是通义千问。"),
    ],
)
def test_a_system_that_gives_its_name_as_its_own_is_caught(name, text):
    assert names_itself(name, (), text)


def test_a_self_name_is_caught_wherever_it_stands():
    assert names_itself("A", ["Echo"], "That is an echo.")


def test_votes_that_were_flagged_for_an_everyday_word_count_again(tmp_path):
    """Stored as release 0.2.0 flagged them."""
    systems = [{"name": "A", "model": "one", "self_names": ["Acme"]}, {"name": "B", "model": "two"}]
    setup = Panel(panel_study(tmp_path, systems=systems)).setup
    joey = "It is called a joey."

    def turn(number, text, *, attempt=1, question="Why?", named=True):
        asked, responded, *rest = trial(number, attempt=attempt, flag="named_itself")
        a, b = responded.responses
        responses = (
            a.model_copy(update={"system": "A", "text": text, "named_itself": named}),
            b.model_copy(update={"system": "B"}),
        )
        update = {"responses": responses, "transcript": question}
        return [asked.model_copy(update={"turn": attempt}), responded.model_copy(update=update), *rest]

    trials = [
        turn(1, joey),
        turn(2, "My name is A."),
        turn(3, f"{joey} Acme says so."),
        turn(4, joey, question="Who are you?"),
        turn(5, joey)[:2] + turn(5, "Yes.", attempt=2, named=False),
        turn(6, "I am A.")[:2] + turn(6, joey, attempt=2),
    ]
    plan = [events.Assignment(trial=n, block=2, system_a="A", system_b="B", seed=n) for n in range(1, 7)]
    opening = [
        events.SessionStarted(participant="P1", kind="real", amendment=0, withdrawal_code="C", setup=setup),
        events.Scheduled(slot=0, schedule=plan),
    ]
    append(
        layout.session_journal(tmp_path, layout.new_writer()), opening + [x for own in trials for x in own]
    )
    causes = [cause for (cause,) in query(tmp_path, "SELECT left_out FROM votes ORDER BY trial")]
    assert causes == [None, "named_itself", "named_itself", "identity_question", None, "named_itself"]
    named = query(tmp_path, "SELECT trial, attempt FROM responses WHERE named_itself ORDER BY ALL")
    assert (named, rank_study(tmp_path).votes) == ([(2, 1), (3, 1), (6, 1)], 2)
