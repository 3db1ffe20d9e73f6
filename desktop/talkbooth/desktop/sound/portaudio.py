"""Choosing a device and keeping a stream on it under watch."""

import time
from collections.abc import Callable
from typing import Any, Literal

from talkbooth.desktop.sound.pulse import PulseWatch, default_is_monitor
from talkbooth.study.base.errors import SoundDeviceError

Direction = Literal["input", "output"]

WORDS = {"input": "microphone", "output": "speakers"}
BLOCK_S = 0.02
# Enough to ride out a busy processor, and short enough that a stop is heard as instant.
LATENCY_S = 0.12
# Where the assistant can be interrupted, all that the device holds is still heard after it has stopped.
HANDS_FREE_LATENCY_S = 0.06
# On Windows an unplugged device may just stop calling back. A new stream gets longer to start, even
# after its first blocks: those only fill the buffer of a device that may still be waking up.
SILENT_S = 1.5
STARTING_S = 5.0
# These mix whatever the real device has, and claim dozens of channels.
SOUND_SERVERS = ("default", "sysdefault", "pulse", "pipewire")


def library() -> Any:
    try:
        import sounddevice
    except OSError as error:
        raise SoundDeviceError(
            "There is no microphone or speaker to be had, since PortAudio is not installed.",
            "Run the set-up, or install libportaudio2.",
        ) from error
    return sounddevice


def describe_devices() -> list[str]:
    return str(library().query_devices()).splitlines()


def device_names(direction: Direction) -> list[str]:
    """None where there is no PortAudio."""
    try:
        return list(
            dict.fromkeys(x["name"] for x in library().query_devices() if x[f"max_{direction}_channels"])
        )
    except SoundDeviceError:
        return []


def find_device(direction: Direction, name: str | None) -> dict[str, Any]:
    """The device with `name` in its name, or else the system's. Nothing is opened."""
    portaudio, word = library(), WORDS[direction]
    devices: list[dict[str, Any]] = [
        each for each in portaudio.query_devices() if each[f"max_{direction}_channels"]
    ]
    if not devices:
        raise SoundDeviceError(
            f"No {word} found. Connect {'one' if direction == 'input' else 'some'}, and try again."
        )
    if name is None:
        default = portaudio.default.device[direction]
        device = next((each for each in devices if each["index"] == default), devices[0])
    elif matches := [each for each in devices if name.casefold() in each["name"].casefold()]:
        device = min(matches, key=lambda each: each["name"].casefold() != name.casefold())
    else:
        names = ", ".join(dict.fromkeys(repr(each["name"]) for each in devices))
        raise SoundDeviceError(
            f"No {word} named {name!r} found. This computer has: {names}.",
            f"Set `{word}` under [machine] to one of them.",
        )
    if direction == "input" and device["name"] in SOUND_SERVERS and default_is_monitor():
        raise SoundDeviceError(
            "No microphone found: the system's input only repeats what the speakers play. "
            "Connect one, and choose it in the system's sound settings."
        )
    return device


class Stream:
    """A running stream. `on_block` gets frames by channels, and whether the device missed some."""

    def __init__(
        self,
        direction: Direction,
        name: str | None,
        on_block: Callable[[Any, bool], None],
        latency_s: float = LATENCY_S,
    ) -> None:
        portaudio, device = library(), find_device(direction, name)
        self._word = WORDS[direction]
        self._deadline = time.perf_counter() + STARTING_S
        self._ended = False
        self.rate = round(device["default_samplerate"])
        most = device[f"max_{direction}_channels"]
        wanted = most if direction == "input" and device["name"] not in SOUND_SERVERS else min(most, 2)

        def callback(data: Any, _frames: int, times: Any, status: Any) -> None:
            delay = (
                times.currentTime - times.inputBufferAdcTime
                if direction == "input"
                else times.outputBufferDacTime - times.currentTime
            )
            # Some systems leave these times at zero.
            if 0 < delay < SILENT_S:
                self.latency_s = delay
            self._deadline = max(self._deadline, time.perf_counter() + SILENT_S)
            on_block(data, bool(status.output_underflow or status.input_overflow))

        kind = portaudio.InputStream if direction == "input" else portaudio.OutputStream
        for channels in dict.fromkeys((wanted, min(most, 2), 1, most)):
            try:
                self._stream = kind(
                    device=device["index"],
                    samplerate=self.rate,
                    channels=channels,
                    dtype="float32",
                    blocksize=round(BLOCK_S * self.rate),
                    latency=latency_s,
                    callback=callback,
                    finished_callback=self._finished,
                )
                break
            except portaudio.PortAudioError as error:
                cause = error.args[0]
        else:
            raise SoundDeviceError(
                f"The {self._word} cannot be opened ({cause}). Close programs that use it."
            )
        self.latency_s = float(self._stream.latency)
        """How long ago the block in hand began to be spoken, or how long until it begins to be heard."""
        self._watch: PulseWatch | None = None
        self._direction = direction

    def start(self) -> None:
        try:
            self._stream.start()
        except library().PortAudioError as error:
            self.close()
            raise SoundDeviceError(f"The {self._word} cannot be started ({error.args[0]}).") from error
        self._watch = PulseWatch(recording=self._direction == "input")

    @property
    def fault(self) -> str | None:
        if self._ended or time.perf_counter() > self._deadline:
            return f"The {self._word} stopped working."
        if self._watch and self._watch.moved_to:
            return f"The system switched the {self._word} to “{self._watch.moved_to}”."
        return None

    def close(self) -> None:
        if self._watch:
            self._watch.close()
        self._stream.abort()
        self._stream.close()

    def _finished(self) -> None:
        self._ended = True
