"""What the speed benchmarks measure: a study, and a folder of spoken questions."""

import argparse
import contextlib
import re
import tempfile
from pathlib import Path

from talkbooth.inference.base.sound_files import wav_bytes
from talkbooth.inference.store import Store
from talkbooth.study.lifecycle.study_folder import create_study, open_study
from talkbooth.study.session.rehearsal.clips import synthesise_clips


def parser(description):
    options = argparse.ArgumentParser(description=description.splitlines()[0])
    options.add_argument("--audio", type=Path, help="Spoken questions. By default, synthetic speech.")
    options.add_argument("--device", choices=("cpu", "cuda"), default="cpu")
    return options


def add_shortcuts(options):
    options.add_argument("--shortcuts", action="store_true", help="Transcribe as the demo does.")


def shortcuts(options):
    """Keys for `demo`."""
    return dict.fromkeys(("quick_decoding", "transcribe_early"), str(options.shortcuts).lower())


@contextlib.contextmanager
def demo(options, template="demo", **keys):
    """The demo's study in a scratch folder, with these keys replaced, and the folder of questions."""
    with tempfile.TemporaryDirectory() as scratch:
        folder, store = Path(scratch) / "study", Store()
        create_study(folder, template)
        text = (folder / "study.toml").read_text(encoding="utf-8")
        for key, value in ({"seed": 1, "device": f'"{options.device}"'} | keys).items():
            text = re.sub(f"(?m)^{key} = .*", f"{key} = {value}", text)
        (folder / "study.toml").write_text(text, encoding="utf-8")
        study, audio = open_study(folder), options.audio
        for _, name in study.systems_config.wanted():
            store.add(name)
        if audio is None:
            print("The questions are synthetic speech.")
            (audio := Path(scratch) / "questions").mkdir()
            for clip in synthesise_clips(study, store):
                (audio / f"{clip.name}.wav").write_bytes(wav_bytes(clip.sound))
        yield study, audio
