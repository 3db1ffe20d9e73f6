"""Calls pass through the adapter, on the sample clock."""

import pytest

from talkbooth.inference import ConversationSetup, Cut, Forgot, ReplyEnded, ReplyPhrase, ToolCall, ToolRound
from talkbooth.inference.base.conversation import MOST_TOOL_ROUNDS
from talkbooth.inference.conversation.tool_rounds import MOST_CALLS_IN_A_ROUND
from tests.inference.conversation import tones
from tests.inference.conversation.tones import STORY, Storyteller, words
from tests.inference.toolbox import TOOLS, NotingToolbox


def adding(before=(), after=STORY):
    def script(request):
        question = request.turns[-1]
        return after if question.tool_rounds else [*before, ToolCall("add_item", question.text)]

    return Storyteller(script, tools=True)


@pytest.fixture
def toolbox():
    return NotingToolbox()


@pytest.fixture
def call(toolbox):
    callers = []
    yield lambda x: callers.append(tones.call(x, setup=ConversationSetup(toolbox=toolbox))) or callers[-1]
    for caller in callers:
        caller.conversation.close()


def test_the_rounds_are_one_reply_and_the_history_holds_the_call_and_its_result(call, toolbox):
    system = adding(before=["One moment."], after=["Done."])
    caller = call(system).say(words("Add eggs.")).wait(4)
    assert [(x.reply, x.phrase.text) for x in caller.of(ReplyPhrase)] == [(1, "One moment."), (1, " Done.")]
    assert (caller.of(ReplyEnded), toolbox.calls) == ([ReplyEnded(1)], [("add_item", "Add eggs.")])
    assert system.requests[1].turns[-1].tool_rounds[0].text == "One moment."
    caller.say(words("Add milk.")).wait(2)
    question, reply, _ = system.requests[2].turns
    assert question.tool_rounds == (ToolRound((ToolCall("add_item", "Add eggs."),), ('{"result": 1}',)),)
    assert (reply.text, system.requests[2].tools) == ("One moment. Done.", TOOLS)


def test_a_reply_that_is_started_early_and_thrown_away_makes_no_call(call, toolbox):
    system = adding()
    caller = call(system).say(words("Add eggs.")).wait(0.5)
    assert (system.given, toolbox.calls) == (1, [])
    caller.say(words("No, lemons.")).wait(2)
    assert toolbox.calls == [("add_item", "Add eggs. No, lemons.")]


def test_a_call_stays_in_the_history_though_its_reply_is_stopped_at_once(call, toolbox):
    system = adding()
    caller = call(system).say(words("Add eggs."))
    while not caller.audible:
        caller.wait(0.02)
    caller.say(words("And some lemons.")).wait(2)
    assert [text for _, text in toolbox.calls] == ["Add eggs.", "And some lemons."]
    assert [len(turn.tool_rounds) for turn in system.requests[-1].turns] == [1, 0, 1]


def test_a_system_that_calls_for_ever_is_stopped_and_can_be_asked_again(call, toolbox):
    system = Storyteller([ToolCall("call")] * 100, tools=True)
    caller = call(system).say(words("Add eggs.")).wait(2)
    assert [each.may_call for each in system.requests] == [True] * MOST_TOOL_ROUNDS + [False]
    assert len(toolbox.calls) == MOST_TOOL_ROUNDS * MOST_CALLS_IN_A_ROUND
    caller.say(words("Hello there.")).wait(2)
    assert len(system.requests[-1].turns[0].tool_rounds) == MOST_TOOL_ROUNDS


def test_a_reply_that_a_limit_ended_makes_no_call(call, toolbox):
    call(Storyteller(["Well.", ToolCall("call"), Cut()], tools=True)).say(words("Add eggs.")).wait(2)
    assert toolbox.calls == []


def test_an_exchange_is_forgotten_once_however_many_rounds_follow(call):
    system = adding(after=["Done."])
    caller = call(system).say(words("Add eggs.")).wait(2).say(words("Add milk.")).wait(2)
    script = system.script
    system.script = lambda request: [*([Forgot(1)] if len(request.turns) > 3 else []), *script(request)]
    caller.say(words("Add tea.")).wait(2)
    assert system.told() == ["Add milk.", "Done.", "Add tea."]
