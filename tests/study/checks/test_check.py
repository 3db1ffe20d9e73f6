from types import SimpleNamespace

import numpy as np
import pytest

from talkbooth.inference.base.errors import ModelError, ResponseError
from talkbooth.inference.base.sound import SPEECH_RATE, Sound
from talkbooth.inference.store import Store
from talkbooth.study.checks import check
from talkbooth.study.record import study_log
from talkbooth.study.record.events import Checked, Finding
from tests.study.fakes import (
    SYSTEMS,
    Driver,
    FakeRuntime,
    StillClock,
    WatchedMicrophone,
    WatchedSpeaker,
    system,
    tone,
    without_mirror,
    write_study,
)

CONSENT = {"information": "This study compares assistants."}
SOUND_STORE = SimpleNamespace(verify=lambda name: None)


def signal(speech_db, noise_db, offset=0.0):
    """Four seconds of noise with a tone, for speech, in the middle two. Levels are RMS, in dB of full scale."""
    samples = np.random.default_rng(0).normal(offset, 10 ** (noise_db / 20), 4 * SPEECH_RATE)
    samples[SPEECH_RATE : 3 * SPEECH_RATE] += tone(2, level=2**0.5 * 10 ** (speech_db / 20)).samples
    return np.clip(samples, -1, 1).astype(np.float32)


@pytest.fixture
def devices(monkeypatch):
    monkeypatch.setattr(check, "time", SimpleNamespace(sleep=lambda seconds: None, perf_counter=lambda: 0.0))
    clock = StillClock()
    microphone = WatchedMicrophone(clock)
    microphone.load(Sound(signal(-25, -60), SPEECH_RATE))
    return microphone, WatchedSpeaker(clock)


def findings(study, devices=None, runtime=None, store=SOUND_STORE):
    made = check.check(
        study, store, devices, runtime or (FakeRuntime(study) if store is SOUND_STORE else None)
    )
    return [each for each in made if isinstance(each, Finding)]


def troubles(*arguments, **options):
    found = findings(*arguments, **options)
    return {
        (each.topic, each.level): each.text for each in found if each.level != "ok" and each.topic != "disk"
    }


@pytest.mark.parametrize(
    ("samples", "level", "words"),
    [
        (signal(-25, -60), "ok", "Speech at -25 dB and noise at -60 dB"),
        (signal(-25, -60, offset=0.2), "ok", "Speech at -25 dB and noise at -60 dB"),
        (signal(3, -60), "warning", "Turn its gain down"),
        (signal(-55, -80), "warning", "move closer"),
        (signal(-25, -32), "warning", "quieter room"),
        (np.zeros(SPEECH_RATE, np.float32), "failure", "Unmute it"),
        (np.full(SPEECH_RATE, 0.1, np.float32), "failure", "Unmute it"),
        (np.zeros(0, np.float32), "failure", "Unmute it"),
    ],
    ids=["good", "off centre", "clipped", "faint", "noisy", "muted", "stuck", "nothing"],
)
def test_the_microphone_is_judged_by_its_level_and_noise(samples, level, words):
    finding = check.judge_microphone(samples)
    assert (finding.level, words in finding.text) == (level, True)


def test_a_sound_study_passes_plays_each_systems_reply_and_the_result_is_saved(tmp_path, devices):
    study = write_study(tmp_path, systems=3, consent=CONSENT)
    found = findings(study, devices)
    assert [each.topic for each in found if each.level == "ok" or each.topic == "disk"] == [
        *("study file", "consent", "disk", "models", "protocol", "memory", "engines"),
        *("replies", "replies", "replies", "microphone", "speakers"),
    ]
    assert len(found) == 12
    assert devices[1].played[0].sound.seconds > 3 * 2
    assert not devices[0].is_open
    (saved,) = study_log.entries(tmp_path, Checked)
    assert [each.model_dump() for each in saved.findings] == [each.model_dump() for each in found]


@pytest.mark.parametrize(
    ("heard_db", "loudspeakers", "warns"), [(-25, False, True), (-25, True, False), (-70, False, False)]
)
def test_speakers_that_the_microphone_hears_are_a_warning_in_a_study_set_for_headphones(
    tmp_path, devices, heard_db, loudspeakers, warns
):
    devices[0].load(Sound(signal(heard_db, -60), SPEECH_RATE))
    study = write_study(tmp_path, machine={"loudspeakers": loudspeakers})
    assert (("speakers", "warning") in troubles(study, devices)) == warns


def test_a_missing_microphone_and_failing_speakers_are_each_named(tmp_path, devices):
    microphone, speaker = devices
    microphone.missing = True
    speaker.play = lambda sound: setattr(speaker, "fault", "The speakers were unplugged.")
    assert troubles(write_study(tmp_path, consent=CONSENT), devices) == {
        ("microphone", "failure"): "No microphone was found.\nName one under [machine].",
        ("speakers", "failure"): "The speakers were unplugged.",
    }


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"systems": [system(0), system(1, voice="another")]}, "different voices"),
        (
            {"systems": [system(0), system(1, kind="server", url="http://127.0.0.1:9", server_voice="x")]},
            "voices",
        ),
        ({"blinding": {"timing": "natural"}}, "by their speed"),
        ({"blinding": {"reveal": True}}, "not blind"),
        ({"blinding": {"match_loudness": False}}, "match_loudness = false"),
        ({"language": "de"}, "Translate identity_questions"),
        ({"language": "de", "blinding": {"identity_questions": ["wer bist du"]}}, None),
        ({"systems": [system(0), system(1, voice="another")], "mode": "text"}, None),
    ],
)
def test_a_study_that_cannot_be_blind_is_warned_of(tmp_path, options, words):
    risks = check.blinding_risks(write_study(tmp_path, **options))
    assert [words in risk for risk in risks] == [True] * bool(words)


def test_no_consent_untranslated_texts_and_untried_devices_are_warnings(tmp_path):
    found = troubles(write_study(tmp_path, language="de", consent_outside=None))
    assert found.keys() == {(topic, "warning") for topic in ("consent", "blinding", "language", "sound")}


def test_a_system_that_does_not_answer_fails_the_check_and_the_others_are_still_tried(tmp_path):
    study = write_study(tmp_path)
    runtime = FakeRuntime(study)
    runtime.scripts[SYSTEMS[0]].failures = 1
    replies = [each for each in findings(study, runtime=runtime) if each.topic == "replies"]
    assert [(each.level, each.text[:8]) for each in replies] == [("failure", "System 1"), ("ok", "System 2")]


def test_a_model_that_fails_its_checksum_fails_the_check(tmp_path):
    def verify(name):
        raise ModelError(f"{name} is damaged.")

    study = write_study(tmp_path)
    found = troubles(study, runtime=FakeRuntime(study), store=SimpleNamespace(verify=verify))
    assert found["models", "failure"].endswith("is damaged.")


def test_missing_models_are_listed_with_the_command_that_fetches_them(tmp_path):
    text = troubles(write_study(tmp_path / "study"), store=Store(tmp_path / "home"))["models", "failure"]
    assert all(part in text for part in ("zqx-whisper", "zqx-birch-model", "talkbooth models add"))


def test_a_change_since_the_study_was_frozen_fails_the_check(tmp_path, monkeypatch):
    without_mirror(monkeypatch)
    Driver(write_study(tmp_path)).close()
    assert ("protocol", "failure") not in troubles(write_study(tmp_path))
    assert "talkbooth amend" in troubles(write_study(tmp_path, trials=3))["protocol", "failure"]


@pytest.mark.parametrize(("free", "level"), [(10**6, "failure"), (10**8, "warning"), (10**10, "ok")])
def test_the_disk_is_judged_by_how_many_sessions_fit(tmp_path, monkeypatch, free, level):
    monkeypatch.setattr(check.shutil, "disk_usage", lambda _: SimpleNamespace(free=free))
    assert [each.level for each in findings(write_study(tmp_path)) if each.topic == "disk"] == [level]


def real_study(folder, **options):
    return write_study(
        folder,
        systems=[{"name": name, "model": "smollm2-135m", "context": 512, "temperature": 0} for name in "AB"],
        questions={"whisper": "whisper-base"},
        responses={"voice": "piper-ljspeech", "max_words": 5},
        machine={"device": "cpu", "threads": 1},
        consent=CONSENT,
        **options,
    )


@pytest.mark.models
def test_real_models_pass_and_their_samples_are_played(tmp_path, demo_store, devices):
    found = findings(real_study(tmp_path), devices, store=demo_store)
    assert [each for each in found if each.level == "failure"] == []
    [engines] = (each.text for each in found if (each.topic, each.level) == ("engines", "ok"))
    assert all(name in engines for name in ("CPU", "whisper-base", "smollm2-135m", "piper-ljspeech"))
    assert devices[1].played[0].sound.samples.std() > 0.01


@pytest.mark.models
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"language": "de"}, "speaks English, and the study is in German"),
        ({"language": "zu", "mode": "text"}, "'zu'"),
    ],
    ids=["voice", "Whisper"],
)
def test_a_real_model_that_lacks_the_studys_language_is_refused(tmp_path, demo_store, options, words):
    assert words in troubles(real_study(tmp_path, **options), store=demo_store)["models", "failure"]


def test_a_moderator_sees_that_a_system_failed_and_not_its_name_or_its_traceback(tmp_path):
    def fail(request):
        raise ResponseError(f'{SYSTEMS[0]}: It raised an exception.\n  File "secret.py", line 1')

    study = write_study(tmp_path)
    runtime = FakeRuntime(study)
    runtime.scripts[SYSTEMS[0]].reply = fail
    found = findings(study, runtime=runtime)
    (whole,), (blind,) = (
        [x.text for x in each if x.level == "failure"] for each in (found, check.blinded(found, study))
    )
    assert "secret.py" in whole and blind == "System 1 did not answer. …: It raised an exception."
