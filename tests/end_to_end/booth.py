"""A virtual screen, microphone and speakers, and a person's hands and eyes at them."""

import contextlib
import os
import re
import shutil
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pytest

from talkbooth.inference.base.sound import SPEECH_RATE, Sound, resample

TOOLS = ("Xvfb", "xdotool", "pulseaudio", "pactl", "pacat", "tesseract")
TALKBOOTH = [sys.executable, "-m", "talkbooth.desktop"]
PATIENCE_S = 90


def require(*tools):
    """In CI a missing tool is a failure, since a skip there would hide that nothing was tested."""
    if missing := [tool for tool in tools if sys.platform != "linux" or not shutil.which(tool)]:
        (pytest.fail if os.environ.get("CI") and sys.platform == "linux" else pytest.skip)(
            f"needs Linux with {missing}"
        )


def wait_for(condition, what):
    deadline = time.perf_counter() + PATIENCE_S
    while not (result := condition()):
        assert time.perf_counter() < deadline, f"gave up waiting for {what() if callable(what) else what}"
        time.sleep(0.05)
    return result


class Booth(contextlib.ExitStack):
    def __init__(self, screen="1366x768", rate=44100, channels=2):
        super().__init__()
        self._sources = {}
        self._screen, self._format = screen, f"rate={rate} channels={channels}"

    def __enter__(self):
        require(*TOOLS)
        # A socket's path must be short, so this is not under pytest's own folder.
        self.room = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="booth")))
        self.env = {
            key: value
            for key, value in os.environ.items()
            if key not in ("QT_QPA_PLATFORM", "WAYLAND_DISPLAY", "DBUS_SESSION_BUS_ADDRESS")
        }
        self.env |= {"XDG_RUNTIME_DIR": str(self.room), "PULSE_SERVER": f"unix:{self.room}/sound"}
        try:
            self._start_sound()
            if self._screen:
                self._start_screen()
        except BaseException:
            self.close()
            raise
        return self

    def _start_sound(self):
        modules = (
            f"module-native-protocol-unix auth-anonymous=1 socket={self.room}/sound",
            # Without rewinds a null sink works in short blocks, and answers a new stream at once.
            "module-null-sink sink_name=speakers norewinds=1",
            f"module-null-sink sink_name=mouth norewinds=1 {self._format}",
        )
        loads = [f"--load={module}" for module in modules]
        self.start(
            "pulseaudio", "-n", "--daemonize=no", "--exit-idle-time=-1", *loads, stderr=subprocess.DEVNULL
        )
        wait_for(
            lambda: "mouth" in self.run("pactl", "list", "short", "sinks", check=False), "the sound server"
        )
        self.run("pactl", "set-default-sink", "speakers")
        self.plug_in("mic")

    def _start_screen(self):
        options = (
            "-displayfd",
            "1",
            "-nolisten",
            "tcp",
            "-screen",
            "0",
            f"{self._screen}x24",
            "-fbdir",
            self.room,
        )
        server = self.start("Xvfb", *options, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
        self.env["DISPLAY"] = ":" + server.stdout.readline().decode().strip()

    def start(self, *command, **options):
        process = self.enter_context(subprocess.Popen(command, env=self.env, **options))
        self.callback(_end, process)
        return process

    def run(self, *command, check=True, **options):
        return subprocess.run(
            command, env=self.env, capture_output=True, check=check, **options
        ).stdout.decode()

    def plug_in(self, name, *, default=True):
        described = f"source_properties=device.description={name}"
        module = self.run(
            "pactl",
            "load-module",
            "module-remap-source",
            "master=mouth.monitor",
            f"source_name={name}",
            described,
        )
        self._sources[name] = module.strip()
        if default:
            self.run("pactl", "set-default-source", name)

    def unplug(self, name):
        self.run("pactl", "unload-module", self._sources.pop(name))

    @property
    def microphone_is_open(self):
        return "ALSA" in self.run("pactl", "list", "source-outputs")

    def say(self, sound):
        samples = resample(sound, SPEECH_RATE).samples.astype("<f4").tobytes()
        self.run("pacat", "--device=mouth", *_RAW, input=samples)

    def hold_and_say(self, sound):
        self.run("xdotool", "keydown", "space")
        self.say(sound)
        self.run("xdotool", "keyup", "space")

    @contextlib.contextmanager
    def listening(self):
        """Yields a function that returns what the speakers have played since."""
        path = self.room / "speakers.raw"
        with path.open("wb") as file:
            recorder = self.start("pacat", "--record", "--device=speakers.monitor", *_RAW, stdout=file)

            def heard():
                data = path.read_bytes()
                return Sound(np.frombuffer(data[: len(data) // 4 * 4], "<f4"), SPEECH_RATE)

            yield heard
            _end(recorder)

    def press(self, *keys):
        self.run("xdotool", "key", *keys)

    def choose(self, key):
        # The window takes a key that comes at once for half of a double press.
        time.sleep(0.4)
        self.press(key)

    def enter(self, text):
        self.run("xdotool", "type", "--", text)
        self.press("Return")

    def screenshot(self):
        """Rows by columns by red, green and blue. Xvfb keeps its screen in an XWD file."""
        data = (self.room / "Xvfb_screen0").read_bytes()
        header = struct.unpack(">25I", data[:100])
        pixels = np.frombuffer(data, np.uint8, header[5] * header[12], header[0] + 12 * header[19])
        return pixels.reshape(header[5], -1, 4)[:, : header[4], 2::-1]

    def read_screen(self):
        return re.sub(r"\s+", " ", self._read())

    def click(self, word):
        def places():
            rows = (line.split("\t") for line in self._read("tsv").splitlines())
            return [[*map(int, row[6:10])] for row in rows if row[11:] == [word]]

        left, top, width, height = wait_for(places, repr(word))[0]
        self.run("xdotool", "mousemove", str(left + width // 2), str(top + height // 2), "click", "1")

    def _read(self, *output):
        grey = self.screenshot()[:, :, 1]
        picture = b"P5 %d %d 255\n" % grey.shape[::-1] + grey.tobytes()
        words = subprocess.run(
            ["tesseract", "stdin", "stdout", "--psm", "11", *output],
            input=picture,
            capture_output=True,
            check=True,
            env=os.environ | {"OMP_THREAD_LIMIT": "1"},
        )
        return words.stdout.decode()

    def see(self, words):
        """Wait until the screen shows these words, and return all that it shows."""
        return wait_for(
            lambda: words in (screen := self.read_screen()) and screen,
            lambda: f"{words!r} on a screen that shows {self.read_screen()!r}",
        )


_RAW = ("--raw", "--format=float32le", f"--rate={SPEECH_RATE}", "--channels=1", "--latency-msec=30")


def _end(process):
    process.terminate()
    try:
        process.wait(30)
    except subprocess.TimeoutExpired:
        process.kill()


def without_network():
    """The start of a command that runs in an empty network namespace, where this machine allows one."""
    require("unshare")
    ways = (["unshare", flags] for flags in ("-n", "-cn"))
    return next((each for each in ways if subprocess.run([*each, "true"]).returncode == 0), [])
