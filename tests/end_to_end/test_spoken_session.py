"""The real program in a real X window, with real models and a virtual microphone and speakers."""

import difflib
import re
import subprocess
import sys
import time

import duckdb
import numpy as np
import psutil
import pytest

from talkbooth.inference.base.sound import Sound, silence
from talkbooth.inference.base.sound_files import read_sound
from talkbooth.inference.speech.levelling import loudness, trim
from tests.end_to_end.booth import TALKBOOTH, Booth, require, wait_for, without_network

pytestmark = pytest.mark.models

MARKERS = ("Zebrafinch", "Okapiwhale")
# onnxruntime's telemetry would start about 11 s after its import.
WATCH_S = 20


def rows(study, query):
    with duckdb.connect(str(study / "study.duckdb"), read_only=True) as db:
        return db.execute(query).fetchall()


def words(text):
    return re.findall(r"\w+", text.lower())


def watched(booth, log, *command):
    """With no network, none of this machine's variables, and every socket of every thread and worker logged."""
    require("strace")
    isolated = without_network()
    kept = (
        "DISPLAY",
        "PULSE_SERVER",
        "XDG_RUNTIME_DIR",
        "HOME",
        "PATH",
        "LANG",
        "TALKBOOTH_HOME",
        "XDG_DATA_HOME",
    )
    variables = [f"{key}={booth.env[key]}" for key in kept if key in booth.env]
    trace = [
        "strace",
        "-f",
        "--seccomp-bpf",
        "-qq",
        "-e",
        "trace=socket,connect",
        "-e",
        "signal=none",
        "-o",
        log,
    ]
    return booth.start(*isolated, "env", "-i", *variables, *trace, *command)


def connections(log):
    return [line for line in log.read_text().splitlines() if "connect(" in line and "AF_INET" in line]


def test_a_spoken_comparison_runs_from_question_to_ranking_blind_and_offline(
    demo_study, voice, ear, tmp_path
):
    study = demo_study("Željko 田中/my study", trials=1)
    text = (study / "study.toml").read_text(encoding="utf-8")
    text = text.replace("SmolLM2-135M", MARKERS[0]).replace("SmolLM2-360M", MARKERS[1])
    (study / "study.toml").write_text(text, encoding="utf-8")
    question, reason = (
        voice("Paris is the capital of which country?"),
        voice("The first answer was much clearer."),
    )

    with Booth(rate=48000, channels=4) as booth:
        app = watched(booth, tmp_path / "sockets.log", *TALKBOOTH, "demo", "--study", study)
        screens = [booth.see("tiny")]
        loaded = time.perf_counter()
        booth.choose("Return")
        booth.see("Ask a question")
        wait_for(lambda: booth.microphone_is_open, "the microphone")
        booth.hold_and_say(silence(1, 16000))
        screens.append(booth.see("hear anything"))

        with booth.listening() as heard:
            booth.hold_and_say(question)
            screens.append(booth.see("Which response is better"))
            played = heard()
        booth.choose("1")
        screens.append(booth.see("Why?"))
        booth.hold_and_say(reason)
        booth.see("clearer")
        booth.choose("Return")
        ranking = booth.see("too few votes")

        time.sleep(max(0, loaded + WATCH_S - time.perf_counter()))
        processes = psutil.Process(app.pid).children(recursive=True)
        booth.press("Tab", "Return")
        assert app.wait(60) == 0
    assert len(processes) == 5
    assert not any(process.is_running() for process in processes)

    assert rows(study, "SELECT status FROM attempts ORDER BY attempt") == [("no_speech",), ("voted",)]
    ((winner, asked, reason_text, reason_audio, simulated),) = rows(
        study, "SELECT winner, question, reason_text, reason_audio, simulated FROM votes"
    )
    assert (winner, simulated) == ("model_a", False)
    assert words(asked)[0] == "paris", "the first word was clipped"
    assert "country" in words(asked), "the last word was clipped"
    assert "clearer" in words(reason_text)
    assert "clearer" in words(ear(read_sound(study / reason_audio)))

    # Both responses came out of the speakers, A first, and equally loud.
    (text_a, audio_a), (text_b, _) = rows(study, "SELECT text, audio FROM responses ORDER BY side")
    played = trim(played)
    border = round((trim(read_sound(study / audio_a)).seconds + 0.5) * played.rate)
    a, b = (trim(Sound(part, played.rate)) for part in np.split(played.samples, [border]))
    said = [ear(a), ear(b)]
    for text, transcript in zip((text_a, text_b), said, strict=True):
        assert difflib.SequenceMatcher(None, words(text), words(transcript)).ratio() > 0.7, (text, transcript)
    assert abs(loudness(a) - loudness(b)) < 1

    names = [path.name for path in study.rglob("*")]
    assert words(text_a)[0] in words(screens[2])
    for marker in MARKERS:
        assert marker in ranking
        assert marker.lower() not in " ".join([*screens, *said, *names]).lower()

    assert "AF_UNIX" in (tmp_path / "sockets.log").read_text()
    assert connections(tmp_path / "sockets.log") == []


def test_the_watch_on_sockets_sees_a_connection_attempt(tmp_path):
    with Booth(screen=None) as booth:
        attempt = "import socket; s = socket.socket(); s.bind(('', 0)); s.connect_ex(('127.0.0.1', s.getsockname()[1]))"
        watched(booth, tmp_path / "sockets.log", sys.executable, "-c", attempt).wait()
    assert len(connections(tmp_path / "sockets.log")) == 1


def test_a_microphone_that_is_switched_or_removed_pauses_a_moderated_session(demo_study):
    study = demo_study(model='"smollm2-135m"', mode='"text"')
    with (study / "study.toml").open("a", encoding="utf-8") as file:
        file.write('\n[consent]\ninformation = "Please read this first."\n')

    def resume(booth):
        booth.plug_in("mic")
        booth.choose("Return")
        booth.see("Ask a question")

    with Booth() as booth:
        app = booth.start(*TALKBOOTH, "run", study)
        booth.see("models are ready")
        booth.press("Tab")
        booth.enter("4711")
        booth.see("read this first")
        booth.choose("Return")
        for question in ("take part", "recordings", "quote", "share"):
            booth.see(question)
            assert not booth.microphone_is_open
            booth.choose("1")
        booth.choose("Return")
        booth.see("How it works")
        booth.choose("Return")
        booth.see("Ask a question")
        wait_for(lambda: booth.microphone_is_open, "the microphone")

        booth.plug_in("webcam", default=False)
        booth.unplug("mic")
        booth.see("disconnected or changed")
        booth.press("ctrl+m")
        booth.see("PIN")
        booth.enter("4711")
        booth.see("webcam")
        resume(booth)

        booth.unplug("webcam")
        booth.unplug("mic")
        booth.see("disconnected or changed")
        booth.choose("Return")
        booth.see("No microphone found")
        resume(booth)
        app.terminate()
        assert app.wait(60) == 0
    assert rows(study, "SELECT cause FROM notes") == [("microphone",)] * 3


def test_with_a_screen_and_no_microphone_run_names_the_cause(demo_study):
    with Booth() as booth:
        booth.unplug("mic")
        booth.run("pactl", "set-default-source", "speakers.monitor")
        result = subprocess.run(
            [*TALKBOOTH, "run", demo_study()], env=booth.env, capture_output=True, text=True
        )
    assert result.returncode == 2
    assert result.stderr.startswith("No microphone found")
