"""llama.cpp's real audio path, with a projector and a model of random weights."""

import numpy as np
import pytest

from talkbooth.inference import Cut, Forgot, Heard, NoSpeechError, Prompted, ResponseError, Sound
from talkbooth.inference.base.errors import ModelError
from talkbooth.inference.base.sound import SPEECH_RATE, join, silence
from talkbooth.study.evaluation.judging import judge
from tests.inference import llama_source, miniatures
from tests.inference.miniatures import vowels
from tests.inference.replies import (
    ask,
    audio_model,
    cascade,
    only,
    runtime_for,
    shown,
    systems_config,
    written,
)
from tests.study.fakes import system, write_study


@pytest.fixture(scope="module")
def runtime(mini_store):
    systems = (
        audio_model("ears"),
        audio_model("fresh"),
        audio_model("cramped", context=512),
        cascade("reader", "mini-audio"),
    )
    with runtime_for(mini_store, systems_config(*systems, max_words=30)) as runtime:
        runtime.warm_up()
        yield runtime


def test_the_reply_follows_the_waveform(runtime):
    first, other, again = (written(ask(runtime.system("ears"), vowels(seed))) for seed in (1, 2, 1))
    assert first == again != other


def test_sound_past_the_first_thirty_seconds_is_heard(runtime):
    opening = join([vowels(1), silence(29, SPEECH_RATE)])
    one, other = (written(ask(runtime.system("ears"), join([opening, vowels(seed)]))) for seed in (2, 3))
    assert one != other


def test_the_sound_of_an_earlier_turn_is_heard(runtime):
    one, other = (written(ask(runtime.system("ears"), vowels(seed), "Yes.", vowels(3))) for seed in (1, 2))
    assert one != other


def test_an_earlier_participants_sound_leaves_no_trace(runtime):
    ask(runtime.system("ears"), vowels(4), "Yes.", vowels(5))
    assert written(ask(runtime.system("ears"), vowels(6))) == written(ask(runtime.system("fresh"), vowels(6)))


def test_one_worker_serves_a_model_as_listener_and_as_reader(runtime):
    assert only(Heard, ask(runtime.system("ears"), vowels())) == []
    assert only(Heard, ask(runtime.system("reader"), vowels()))[0].text == miniatures.TRANSCRIPT
    assert runtime.running.keys() == {"mini-whisper", "mini-audio"}


def test_a_noise_is_no_question_unless_it_is_an_item(runtime):
    hum = Sound(0.3 * np.sin(np.arange(44_100, dtype=np.float32) / 20), 44_100)
    with pytest.raises(NoSpeechError):
        ask(runtime.system("ears"), hum)
    assert shown(ask(runtime.system("ears"), hum, item="what-is-this-sound"))


def test_the_marker_for_sound_in_a_persons_text_stays_text(runtime):
    assert shown(ask(runtime.system("ears"), "What is <__media__>?", "A marker.", vowels()))


def test_a_question_too_long_for_the_context_names_the_setting(runtime):
    with pytest.raises(ResponseError, match=r"takes \d+ tokens.*context of 512.*Raise `context`"):
        ask(runtime.system("cramped"), join([vowels(1), silence(30, SPEECH_RATE), vowels(2)]))
    assert only(Cut, ask(runtime.system("cramped"), vowels(1)))


def test_a_projector_made_for_another_model_is_named_as_the_cause(mini_store, tmp_path):
    wide = miniatures.projector(tmp_path / "mmproj-wide.gguf", model_width=2 * miniatures.WIDTH)
    mini_store.add(miniatures.llama(tmp_path / "chat.gguf"), projector=wide, name="mismatched")
    with (
        runtime_for(mini_store, systems_config(audio_model("ears", "mismatched"))) as runtime,
        pytest.raises(ModelError, match=r"mmproj-wide\.gguf .*made for another model"),
    ):
        runtime.warm_up()


def test_a_model_without_a_projector_is_refused_before_it_loads(mini_store):
    with pytest.raises(ModelError, match=r"mini-llama-1 has no audio projector.*--projector"):
        runtime_for(mini_store, systems_config(audio_model("ears", "mini-llama-1")))


@pytest.mark.models
def test_voxtral_gets_the_prompt_in_the_users_turn_and_no_system_prompt_beside_sound(mini_store, tmp_path):
    # llama.cpp's converter gives it this template, which has a system prompt of its own.
    template = llama_source.templates()["unsloth-mistral-Devstral-Small-2507"]
    ears = miniatures.projector(tmp_path / "mmproj.gguf", kind="voxtral")
    mini_store.add(
        miniatures.llama(tmp_path / "chat.gguf", template=template), projector=ears, name="voxtral"
    )
    with runtime_for(mini_store, systems_config(audio_model("ears", "voxtral"))) as runtime:
        runtime.warm_up()
        heard, read = (only(Prompted, ask(runtime.system("ears"), x))[0].text for x in (vowels(), "Hello?"))
    assert heard == "<|im_start|>[INST]Be brief.\n\n<__media__>[/INST]"
    assert "[SYSTEM_PROMPT]Be brief.[/SYSTEM_PROMPT]" in read


def test_the_default_context_holds_all_the_sound_of_the_studys_conversations(mini_store, tmp_path):
    systems = [system(0, kind="audio", model="mini-audio"), system(1, model="mini-audio")]
    tables = {"mode": "text", "questions": {"whisper": "mini-whisper"}, "responses": {"max_words": 5}}
    study = write_study(tmp_path, systems=systems, blocks=[{"trials": 1, "turns": 9}], **tables)
    said = [each for seed in range(9) for each in (vowels(seed, 2), "Yes.")][:-1]
    with runtime_for(mini_store, study.systems_config) as runtime:
        runtime.warm_up()
        assert not only(Forgot, ask(runtime.system(systems[0]["name"]), *said, item="any"))
    # Qwen2.5-Omni takes 750 tokens for each 30 s. A judge hears two questions, and two replies of up to 100 s.
    settings = write_study(tmp_path, systems=systems).settings
    judges = judge.systems_config_of(settings, settings.systems[0])
    assert 0.75 * judges.specs[0].chat_tokens(judges) > 750 * 2 * (1 + 4) + 500
