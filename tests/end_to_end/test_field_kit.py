"""The built app in a real kit, at a site that has no network, no Python, no PortAudio and no administrator."""

import json
import os
import shlex
import shutil
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path

import pytest

from talkbooth.installer.kit import bundle
from tests.conftest import HOME, ROOT
from tests.end_to_end.booth import Booth, require, wait_for
from tests.installer.lab import flip, rows

pytestmark = [pytest.mark.bundle, pytest.mark.models]
NOBODY = 65534


class Site:
    def __init__(self, root):
        self.root, self.home, self.drive = root, root / "home of Zoë", root / "USB drive"
        self.data = self.home / ".local/share/talkbooth"
        root.chmod(0o755)
        self.drive.mkdir()
        self.home.mkdir()
        os.chown(self.home, NOBODY, NOBODY)

    def receive(self, kit):
        """As from FAT32: plain files that nobody may run."""
        shutil.copytree(kit, self.drive / "kit", symlinks=True, copy_function=shutil.copyfile)
        shutil.rmtree(kit)
        return self.drive / "kit"

    def command(self, *command, **variables):
        folders = {Path(sys.base_prefix) / "lib" / Path(os.__file__).parent.name, Path.home(), HOME, ROOT}
        folders |= {*Path("/usr/lib").glob("python3*"), *Path("/usr/local/lib").glob("python3*")}
        files = [*Path("/usr/bin").glob("python*"), *Path("/usr/local/bin").glob("python*")]
        files += [x for name in ("portaudio", "python3") for x in Path("/usr/lib").glob(f"*/lib{name}*.so*")]
        drive = shlex.quote(str(self.drive))
        script = [
            f"mount --bind /dev/null {shlex.quote(str(x))}"
            for x in {x.resolve() for x in files}
            if x.is_file()
        ]
        script += [
            f"mount -t tmpfs none {shlex.quote(str(x))}" for x in sorted(folders, reverse=True) if x.is_dir()
        ]
        script += ["mount -t tmpfs none /usr/share/fonts", f"mount --bind {drive} {drive}"]
        script += [f"mount -o remount,bind,ro,noexec {drive}", "cd /", 'exec "$@"']
        user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups"]
        variables = {"HOME": self.home, "PATH": "/usr/bin:/bin"} | variables
        clean = ["env", "-i", *(f"{name}={value}" for name, value in variables.items())]
        return ["unshare", "-mn", "sh", "-ec", "\n".join(script), "sh", *user, *clean, *command]

    def run(self, *command, code=0):
        result = subprocess.run(self.command(*command), capture_output=True, text=True, timeout=900)
        assert result.returncode == code, result.stderr
        return result.stdout


@pytest.fixture
def site():
    require("unshare", "setpriv")
    if os.geteuid():
        (pytest.fail if os.environ.get("CI") else pytest.skip)(
            "needs root, to hide files and to become another user"
        )
    with tempfile.TemporaryDirectory(prefix="site") as root:
        yield Site(Path(root))


def test_the_bundle_carries_its_licences_and_source():
    app = bundle.usual_place(cuda=False)
    notices = (app / bundle.NOTICES).read_text(encoding="utf-8")
    for words in ("GNU GENERAL PUBLIC LICENSE", "piper-tts", "PySide6", "x264", "DejaVu", "libportaudio"):
        assert words in notices
    with zipfile.ZipFile(app / bundle.SOURCE) as source:
        names = source.namelist()
    assert "talkbooth/installer/bundling/talkbooth.spec" in names
    assert any(name.startswith("piper_tts") for name in names)


def test_llama_cpp_uses_no_instruction_beyond_those_that_the_kit_asks_for(tmp_path):
    with tarfile.open(bundle.usual_place(cuda=False) / bundle.PROGRAM) as program:
        member = next(each for each in program if "libggml-cpu" in each.name and each.isfile())
        (tmp_path / "library").write_bytes(program.extractfile(member).read())
    code = subprocess.run(["objdump", "-d", tmp_path / "library"], capture_output=True, check=True).stdout
    assert b"%ymm" in code and b"%zmm" not in code and b"vpdpbusd" not in code


def test_a_moved_kit_runs_a_spoken_trial_rehearses_and_returns_its_votes(
    site, demo_study, talkbooth, voice, tmp_path
):
    study = demo_study(trials=1)
    file = study / "study.toml"
    file.write_text(f'consent_outside = "On paper."\n{file.read_text(encoding="utf-8")}', encoding="utf-8")
    lab = tmp_path / "lab"
    lab.mkdir()
    (lab / "models").symlink_to(HOME / "models")
    (lab / "bundles").symlink_to(HOME / "bundles")
    packed = talkbooth("pack", study, tmp_path / "kit", "--station", "North", TALKBOOTH_HOME=str(lab))
    assert "AVX2" in packed.stdout and "second copy" in packed.stdout
    kit = site.receive(tmp_path / "kit")
    assert (
        site.run("sh", "-c", "id -u; python3 -V || echo none; grep -c : /proc/net/route || :")
        == "65534\nnone\n0\n"
    )

    with Booth() as booth:
        booth.room.chmod(0o755)
        screen = {name: booth.env[name] for name in ("DISPLAY", "PULSE_SERVER")}
        flip(kit / "models" / "0002.bin")
        launcher = booth.start(*site.command("sh", kit / "start.sh", **screen))
        booth.see("0002.bin has changed")
        booth.press("ctrl+q")
        assert launcher.wait(60) == 0
        flip(kit / "models" / "0002.bin")

        launcher = booth.start(*site.command("sh", kit / "start.sh", **screen))
        wait_for(lambda: booth.microphone_is_open, "the check of the microphone")
        booth.say(voice("This is a test of the microphone."))
        screens = [booth.see("Ready.")]
        booth.choose("Return")
        screens.append(booth.see("Station North"))
        booth.choose("Return")
        screens.append(booth.see("are ready"))
        booth.press("Tab")
        booth.enter("4711")
        booth.see("How it works")
        booth.choose("Return")
        booth.see("Ask a question")
        wait_for(lambda: booth.microphone_is_open, "the microphone")
        booth.hold_and_say(voice("Paris is the capital of which country?"))
        screens.append(booth.see("Which response is better"))
        booth.choose("1")
        booth.see("Why?")
        booth.hold_and_say(voice("The first answer was much clearer."))
        booth.see("clearer")
        booth.choose("Return")
        booth.see("Thank you")
        booth.press("ctrl+m")
        booth.enter("4711")
        booth.see("Withdrawal code")
        booth.choose("Return")
        screens.append(booth.see("second drive"))
        booth.press("ctrl+q")
        assert launcher.wait(60) == 0
    assert "smollm" not in " ".join(screens).lower()

    (entry,) = (site.home / ".local/share/applications").iterdir()
    *_, app, _, station = shlex.split(entry.read_text(encoding="utf-8").partition("Exec=")[2].splitlines()[0])
    assert Path(app).is_relative_to(site.data)
    shutil.rmtree(kit)
    rehearsal = json.loads(site.run(app, "rehearse", station, "--trials", "2", "--json"))
    assert [each["status"] for each in rehearsal["trials"]] == ["voted", "voted"]
    assert "simulated" in site.run(app, "report", station, "--rehearsal").lower()
    site.run(app, "collect", station, site.home / "north.tbreturn")

    talkbooth("merge", study, site.home / "north.tbreturn", TALKBOOTH_HOME=str(lab))
    ((who, winner, question, reason),) = rows(
        study, "SELECT participant, winner, question, reason_text FROM votes WHERE NOT simulated"
    )
    assert (
        (who.partition(".")[0], winner) == ("NORTH-001", "model_a")
        and "capital" in question
        and "first" in reason
    )
    assert rows(study, "SELECT count(*) FROM votes WHERE simulated") == [(2,)]
