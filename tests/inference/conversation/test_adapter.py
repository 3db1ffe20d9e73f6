import gc
import threading
import tracemalloc

import numpy as np
import pytest

from talkbooth.inference import (
    ConversationSetup,
    Cut,
    Forgot,
    HoldReply,
    NoSpeechError,
    ReplyEnded,
    ReplyPhrase,
    ResponseError,
    ResumeReply,
    Retracted,
    StopReply,
    UserSaid,
    UserStarted,
    UserStopped,
)
from talkbooth.inference.base.system import Kept
from talkbooth.inference.conversation import history
from tests.inference.conversation import tones
from tests.inference.conversation.tones import STORY, Storyteller, ToneRecogniser, cough, knock, tone, words

QUESTION = "Tell me something."
WHOLE_STORY = "".join(STORY)


@pytest.fixture
def call():
    callers = []
    yield lambda *args, **keys: callers.append(tones.call(*args, **keys)) or callers[-1]
    for caller in callers:
        caller.conversation.close()


@pytest.fixture
def system():
    return Storyteller()


def into_reply(caller, seconds):
    caller.say(words(QUESTION))
    while not caller.audible:
        caller.wait(0.02)
    return caller.wait(seconds)


def said(caller):
    return [event.text for event in caller.of(UserSaid)]


def test_a_finished_sentence_is_answered_after_the_silence(call, system):
    caller = call(system).wait(1).say(words(QUESTION)).wait(10)
    (turn,) = caller.of(UserSaid)
    assert (turn.text, turn.start_s, turn.end_s) == (
        QUESTION,
        pytest.approx(1, abs=0.04),
        pytest.approx(1.96, abs=0.04),
    )
    assert (caller.of(UserStarted), caller.of(UserStopped)) == (
        [UserStarted(turn.start_s)],
        [UserStopped(turn.end_s)],
    )
    assert caller.audible[0] - turn.end_s == pytest.approx(0.8, abs=0.06)
    assert "".join(event.phrase.text for event in caller.of(ReplyPhrase)) == WHOLE_STORY
    assert caller.of(ReplyEnded) == [ReplyEnded(1)]


@pytest.mark.parametrize(
    ("start", "pause_s"),
    [
        ("I want tea.", 0.6),
        ("I want tea with", 1.6),
        ("I want tea and.", 1.6),
        ("I want tea...", 1.6),
        ("Um.", 1.6),
    ],
)
def test_a_pause_for_thought_is_not_the_end_of_a_turn(call, system, start, pause_s):
    caller = call(system).say(words(start)).wait(pause_s).say(words("hot milk.")).wait(1)
    assert said(caller) == system.told() == [f"{start} hot milk."]
    assert caller.audible[0] > caller.now - 1


def test_an_unfinished_sentence_is_answered_in_the_end(call, system):
    caller = call(system, thinking_s=2).say(words("I want tea with")).wait(3)
    assert caller.audible[0] - caller.of(UserSaid)[0].end_s == pytest.approx(2.8, abs=0.06)


@pytest.mark.parametrize(("fades", "wait_s"), [(True, 0.8), (False, 1.8)])
def test_a_language_without_lists_is_judged_by_sound_and_not_by_english_words(call, system, fades, wait_s):
    samples = words("Kaksi teetä and.", fades=fades)
    caller = call(system, language="fi").say(samples).wait(2)
    assert caller.audible[0] - caller.of(UserSaid)[0].end_s == pytest.approx(wait_s, abs=0.06)


@pytest.mark.parametrize(("speculate", "pieces"), [(True, 1), (False, 0)])
def test_the_first_phrase_is_made_in_the_silence_and_kept_back(call, system, speculate, pieces):
    caller = call(system, speculate=speculate).say(words(QUESTION)).wait(0.4)
    assert (system.given, caller.of(ReplyPhrase), said(caller)) == (pieces, [], [])
    caller.wait(0.5)
    assert (len(system.requests), len(caller.of(ReplyPhrase))) == (1, 3)


def test_a_cough_in_the_silence_costs_neither_the_reply_nor_a_second_wait(call, system):
    caller = call(system).say(words(QUESTION)).wait(0.3).say(cough()).wait(0.3)
    assert (said(caller), len(system.requests)) == ([QUESTION], 1)


@pytest.mark.parametrize("sound", [cough(), knock(), words("Hmm.")], ids=["cough", "knock", "filler"])
def test_a_sound_without_a_message_is_not_answered(call, system, sound):
    caller = call(system).say(sound).wait(3)
    assert caller.of(UserStarted)
    assert (said(caller), system.requests) == ([], [])


def test_someone_who_goes_on_as_the_reply_begins_is_still_in_their_turn(call, system):
    caller = into_reply(call(system), 0.5).say(words("About cats.")).wait(1)
    first, second = caller.of(UserSaid)
    assert caller.of(StopReply) == [StopReply(1)]
    assert (second.start_s, second.text) == (first.start_s, f"{QUESTION} About cats.")
    assert system.told() == [second.text]
    assert system.requests[0].seed == system.requests[-1].seed


@pytest.mark.parametrize("text", ["No.", "Stop!", "Wait.", "Tuesday.", "Yes, but why?", "Okay, stop."])
def test_an_interruption_silences_the_reply_at_once_and_is_the_next_turn(call, system, text):
    caller = into_reply(call(system), 2.1)
    onset = caller.now
    caller.say(words(text)).wait(0.6)
    assert max(caller.audible) < onset + 0.1
    assert (caller.of(StopReply), caller.of(ResumeReply)) == ([StopReply(1)], [])
    caller.wait(0.4)
    assert system.told() == [QUESTION, "One two three four", text]


def test_a_long_interruption_stops_the_reply_before_it_ends(call, system):
    caller = into_reply(call(system), 2).say(words("That was not at all my question."))
    assert caller.of(StopReply)


def test_a_pause_after_yes_does_not_let_the_reply_back_in(call, system):
    caller = into_reply(call(system), 2).say(words("Yes,")).wait(0.3).say(words("but why?")).wait(1)
    assert (caller.of(ResumeReply), said(caller)[-1]) == ([], "Yes, but why?")


@pytest.mark.parametrize(
    "sound",
    [words("Mm-hm."), words("Yeah, okay."), words("I see."), cough(), tone(150), words("eight")],
    ids=["mm-hm", "yeah", "phrase", "cough", "misheard hum", "echo"],
)
def test_the_reply_carries_on_from_its_last_pause_after(call, system, sound):
    caller = into_reply(call(system), 4).say(sound).wait(0.5)
    assert (caller.of(HoldReply), caller.of(ResumeReply)) == ([HoldReply(1)], [ResumeReply(1, 3.0)])
    caller.wait(5).say(words("Go on.")).wait(1)
    assert system.told() == [QUESTION, WHOLE_STORY, "Go on."]


def test_a_doubtful_noise_does_not_even_hold_the_reply(call, system):
    assert into_reply(call(system), 2).say(knock()).wait(1).of(HoldReply) == []


def test_a_run_of_coughs_does_not_keep_the_reply_in_one_place(call, system):
    caller = into_reply(call(system), 0.5)
    for _ in range(4):
        caller.say(cough()).wait(1)
    places = [event.from_s for event in caller.of(ResumeReply)]
    assert len(places) == 4 and places == sorted(set(places))


def test_even_okay_joins_the_turn_while_no_word_of_the_reply_has_been_heard(call, system):
    call(system, delay_s=2).say(words(QUESTION)).wait(1.5).say(words("Okay?")).wait(1)
    assert system.told() == [f"{QUESTION} Okay?"]


def test_a_word_that_is_heard_two_ways_does_not_stop_the_reply(call, system):
    class Unsure(ToneRecogniser):
        def spot(self, samples, expected):
            return "Also." if expected else super().spot(samples, expected)

    caller = into_reply(call(system, recogniser=Unsure()), 2).say(words("Hope.")).wait(1)
    assert (len(caller.of(ResumeReply)), caller.of(StopReply)) == (1, [])


@pytest.mark.parametrize(
    ("text", "place_s", "answers"),
    [("Yes.", 2.5, True), ("Mm-hm.", 1.6, True), ("Hmm.", 2.5, False), ("Yes.", 4.5, False)],
)
def test_yes_is_an_answer_only_just_after_a_question(call, text, place_s, answers):
    caller = (
        into_reply(call(Storyteller(["Do you want milk?", *STORY[1:]])), place_s).say(words(text)).wait(1)
    )
    assert said(caller) == ([QUESTION, text] if answers else [QUESTION])


@pytest.mark.parametrize(
    ("language", "text", "stops"), [("de", "Genau.", 0), ("de", "Nein.", 1), ("fi", "Right.", 1)]
)
def test_backchannels_are_those_of_the_studys_language(call, system, language, text, stops):
    caller = into_reply(call(system, language=language), 2).say(words(text)).wait(0.6)
    assert (len(caller.of(StopReply)), len(caller.of(ResumeReply))) == (stops, 1 - stops)


def test_a_policy_can_stop_at_any_speech(call, system):
    assert into_reply(call(system, interruptions="any_speech"), 2).say(words("Yeah.")).of(StopReply)


def test_a_policy_can_talk_through_everything(call, system):
    caller = into_reply(call(system, interruptions="never"), 2).say(words("Stop!")).wait(8)
    assert (caller.of(HoldReply), said(caller)) == ([], [QUESTION])


def test_a_delay_moves_the_reply_by_just_so_much(call):
    starts = [into_reply(call(Storyteller(), delay_s=delay_s), 0).audible[0] for delay_s in (0, 1.5)]
    assert starts[1] - starts[0] == pytest.approx(1.5, abs=0.021)


def test_a_reply_that_is_overtaken_during_its_delay_is_never_heard(call, system):
    caller = call(system, delay_s=2).say(words(QUESTION)).wait(2.5).say(words("About cats.")).wait(3)
    assert {event.reply for event in caller.of(ReplyPhrase)} == {2}
    assert system.told() == [f"{QUESTION} About cats."]


def test_the_failure_of_a_discarded_reply_does_no_harm_and_that_of_a_real_one_is_raised(call):
    def script(request):
        if "cats" not in request.turns[-1].text:
            raise ResponseError("It broke.")
        return ["Miaow."]

    caller = call(Storyteller(script)).say(words(QUESTION)).wait(0.5).say(words("About cats.")).wait(2)
    assert caller.of(ReplyEnded)
    for attempt in (lambda: caller.say(words(QUESTION)).wait(1), caller.poll):
        with pytest.raises(ResponseError, match="It broke"):
            attempt()


def test_a_thought_that_is_retracted_stays_out_of_the_history(call):
    system = Storyteller(["Let me see.", Retracted(), "Cats.", Cut()])
    caller = into_reply(call(system), 2)
    assert (caller.of(StopReply), caller.of(ReplyEnded)) == ([StopReply(1)], [ReplyEnded(2, cut=True)])
    caller.say(words("Go on.")).wait(1)
    assert system.told() == [QUESTION, "Cats.", "Go on."]


@pytest.mark.parametrize(("place_s", "audio_id"), [(2, None), (8, "a1")])
def test_a_server_is_reminded_of_its_sound_only_if_all_of_it_was_heard(call, place_s, audio_id):
    system = Storyteller([*STORY, Kept("a1")])
    into_reply(call(system), place_s).say(words("Go on.")).wait(1)
    assert system.requests[-1].turns[1].audio_id == audio_id


@pytest.mark.parametrize("hears_history", [True, False])
def test_an_audio_model_gets_the_sound_of_the_turns(call, hears_history):
    system = Storyteller(audio_in=True)
    into_reply(call(system, parts={"hears_history": hears_history}), 2).say(words("Go on.")).wait(1)
    first, _, last = system.requests[-1].turns
    assert ToneRecogniser().spot(last.sound.samples, "") == "Go on."
    assert (first.text, first.sound is not None) == (QUESTION, hears_history)


def test_a_turn_in_which_an_audio_model_finds_no_speech_is_passed_over(call):
    def script(request):
        if request.turns[-1].text == "Psst.":
            raise NoSpeechError
        return STORY

    system = Storyteller(script, audio_in=True)
    call(system).say(words("Psst.")).wait(2).say(words(QUESTION)).wait(1)
    assert system.told() == [QUESTION]


def test_a_long_turn_is_whole_and_is_not_transcribed_from_its_start_at_every_pause(call, system):
    recogniser = ToneRecogniser()
    caller = call(system, recogniser=recogniser)
    for _ in range(15):
        caller.say(words("We went north, then south,")).wait(0.4)
    caller.say(words("home.")).wait(1)
    assert said(caller) == ["We went north, then south, " * 15 + "home."]
    assert max(recogniser.seconds) < 11


def test_a_turn_ends_by_itself_at_the_longest_length(call, system):
    caller = call(system, parts={"longest_turn_s": 3}).say(words("on again " * 10))
    assert [turn.end_s < 3.1 for turn in caller.of(UserSaid)] == [True]
    assert caller.audible


def test_a_long_conversation_forgets_what_its_model_forgot_and_seeds_each_reply(call):
    system = Storyteller(lambda request: [Forgot(max(0, len(request.turns) // 2 - 2)), "Fine."])
    caller = call(system, setup=ConversationSetup(seed=7))
    for number in range(6):
        caller.say(words(f"Say {number}.")).wait(1.5)
    assert system.told()[::2] == ["Say 2.", "Say 3.", "Say 4.", "Say 5."]
    assert [request.seed for request in system.requests] == list(range(7, 13))


def test_memory_stays_flat_through_speech_noise_and_silence(call, monkeypatch):
    monkeypatch.setattr(history, "MOST_SOUND_S", 3)
    system = Storyteller(["Fine."], audio_in=True)
    caller, sizes = call(system), []
    tracemalloc.start()
    for _ in range(8):
        caller.say(words(QUESTION)).wait(1.5).say(knock()).wait(1)
        for noted in (caller.events, system.requests):
            noted.clear()
        gc.collect()
        sizes.append(tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    # One turn's sound takes 100 kB.
    assert sizes[-1] - sizes[3] < 50_000


def test_no_call_waits_for_a_model_and_closing_ends_its_work(call):
    started, cancelled = threading.Event(), threading.Event()

    class Slow(Storyteller):
        def respond(self, request, cancel):
            started.set()
            cancel.wait()
            cancelled.set()
            yield from ()

    conversation = call(Slow()).conversation
    conversation.hear(np.pad(words(QUESTION), (0, 16000)))
    while not started.wait(0.001):
        conversation.poll()
    conversation.close()
    assert cancelled.wait(60)
