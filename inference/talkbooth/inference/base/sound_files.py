"""Reading and writing sound files. A file is read in full or refused, never in part."""

import contextlib
import io
import itertools
from collections.abc import Iterator, Sequence
from pathlib import Path

import av
import av.logging
import numpy as np
import soundfile

from talkbooth.inference.base import sound_containers as containers
from talkbooth.inference.base.sound import Samples, Sound, join
from talkbooth.resources.errors import UserError

SUFFIXES = (
    *(".wav", ".flac", ".mp3", ".ogg", ".oga", ".opus", ".m4a", ".mp4", ".aac", ".webm", ".weba", ".mka"),
    *(".aiff", ".aif", ".caf", ".au", ".sph", ".wma", ".amr", ".3gp"),
)
LEAST_RATE, MOST_RATE = 4_000, 768_000
MOST_CHANNELS = 32
MOST_HOURS = 2
# Over all channels. An hour of stereo at 48 kHz fits.
MOST_SAMPLES = 350_000_000
MOST_BYTES = 10**9

# Only containers that hold their own sound: a playlist could make FFmpeg open other files or the network.
_FORMATS = "wav,w64,flac,mp3,aac,ogg,mov,matroska,aiff,caf,au,nistsphere,ircam,voc,asf,amr,wv"
# Of the others' lengths, FFmpeg may give only a guess.
_STATE_THEIR_LENGTH = {"flac", "ogg", "mov", "aiff", "au", "wv"}
# These pass over what is damaged, and say so only in FFmpeg's log.
_SKIP_DAMAGE = {"ogg", "matroska,webm"}
# In samples. An encoder's padding may or may not count towards a stated length.
_PADDING = 2400
# Channels that correlate less than this are wired the other way round.
_OPPOSITE = -0.3
# A channel with less than this share of the loudest one's power was not in use.
_UNUSED = 1e-4
# A lossy decoder overshoots 1 a little. Past this, whole numbers were saved as they were in a file of floats.
_OVERSHOOT = 4
# A lossy decoder gives such values for digital silence.
_NOTHING = 1e-9

av.logging.set_level(av.logging.ERROR)
av.logging.set_skip_repeated(False)


class SoundFileError(UserError):
    """A file holds no sound that can be read."""


def read_sound(path: Path) -> Sound:
    """Read a file by its content, whatever its name says, and mix its channels."""
    try:
        _check_size(size := path.stat().st_size)
        with path.open("rb") as file:
            return decode(file.read(size))
    except OSError as error:
        raise SoundFileError(f"{path} cannot be read: {error.strerror}.") from error
    except SoundFileError as error:
        raise SoundFileError.of([error], f"{path}:") from error


def decode(data: bytes) -> Sound:
    _check_size(len(data))
    files = containers.whole_files(_little_endian(data) if data.startswith(b"RIFX") else data)
    _check_limits(files)
    sounds = [sound for file in files for sound in _sounds_in(file)]
    if not sounds:
        raise SoundFileError("the recording is empty.")
    return sounds[0] if len(sounds) == 1 else join(sounds)


def wav_bytes(sound: Sound) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(sound.samples, -1, 1), sound.rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()


def _little_endian(wav: bytes) -> bytes:
    """FFmpeg reads a big-endian WAV file as noise."""
    buffer = io.BytesIO()
    try:
        soundfile.write(buffer, *soundfile.read(io.BytesIO(wav), dtype="float32"), "FLOAT", format="WAV")
    except soundfile.LibsndfileError as error:
        raise _damaged() from error
    return buffer.getvalue()


def _damaged(sign: str = "") -> SoundFileError:
    return SoundFileError(f"the recording is cut short or damaged{sign}. Copy or save it again.")


def _check_size(size: int) -> None:
    if size > MOST_BYTES:
        raise SoundFileError(f"it is larger than the limit of {MOST_BYTES / 1e9:g} GB. Cut it into parts.")


def _check_limits(files: Sequence[bytes]) -> None:
    """By the packets, as a header may give no length or a false one. Nothing is decoded, so this is quick."""
    seconds, rate, channels = 0.0, 0, 0
    for file in files:
        with _opened(file) as stream:
            _check_format(stream.rate, stream.channels)
            rate, channels = max(rate, stream.rate), max(channels, stream.channels)
            tick = float(stream.time_base or 0)
            for packet in _packets(stream):
                # FFmpeg gives the last packet of some Ogg files a small negative length, without its sign.
                seconds += duration * tick if (duration := packet.duration or 0) < 2**31 else 0
                _check_length(seconds, seconds * rate * channels)


def _check_format(rate: int, channels: int) -> None:
    if not LEAST_RATE <= rate <= MOST_RATE:
        raise SoundFileError(
            f"its sample rate is {rate:,} Hz, and must be from {LEAST_RATE:,} to {MOST_RATE:,} Hz. Save it again."
        )
    if channels > MOST_CHANNELS:
        raise SoundFileError(
            f"it has {channels:,} channels, and the limit is {MOST_CHANNELS}. Save it as mono."
        )


def _check_length(seconds: float, samples: float) -> None:
    if seconds > MOST_HOURS * 3600 + 1:
        raise SoundFileError(f"it is longer than the limit of {MOST_HOURS} hours. Cut it into parts.")
    if samples > MOST_SAMPLES:
        raise SoundFileError(
            f"it is longer than the limit of {MOST_SAMPLES:,} samples over all channels. "
            "Cut it into parts, or save it as mono at 16 kHz."
        )


@contextlib.contextmanager
def _opened(file: bytes) -> Iterator[av.AudioStream]:
    options = {"format_whitelist": _FORMATS}
    if sizes := containers.wav_sizes(file):
        promised, held = sizes
        if not held:
            raise SoundFileError("the recording is empty.")
        if held < promised:
            raise _damaged(f": it holds {held:,} of the {promised:,} bytes of sound that its header gives")
        options["ignore_length"] = str(int(held > promised))
    try:
        with (
            av.logging.Capture() as remarks,
            av.open(io.BytesIO(file), "r", container_options=options, metadata_errors="ignore") as container,
        ):
            if not container.streams.audio:
                raise SoundFileError("it has no sound track.")
            stream = container.streams.audio[0]
            if stream.codec_context is None:
                raise av.error.DecoderNotFoundError(0, "")
            # A remark is captured only on this thread.
            stream.codec_context.thread_count = 1
            stream.codec_context.options = {"err_detect": "crccheck+explode"}
            yield stream
    except (av.FFmpegError, ValueError, OSError) as error:
        raise SoundFileError(
            "this is not WAV, FLAC, MP3, OGG or M4A sound, nor another known kind, or it is damaged."
        ) from error
    if any(source in _SKIP_DAMAGE for _, source, _ in remarks):
        raise _damaged()


def _packets(stream: av.AudioStream) -> Iterator["av.Packet[av.AudioStream]"]:
    assert isinstance(stream.container, av.container.InputContainer)
    return stream.container.demux(stream)


def _frames(stream: av.AudioStream) -> Iterator[av.AudioFrame]:
    kind, failed = stream.container.format.name, False
    for packet in _packets(stream):
        if packet.is_corrupt and kind == "caf":
            raise _damaged()
        try:
            frames = stream.decode(packet)
        except av.FFmpegError as error:
            # Tags and padding may follow the last frame of an MP3 or AAC stream, and part of a sample that of a WAV.
            if kind not in ("mp3", "aac", "wav"):
                raise _damaged() from error
            failed = True
            continue
        if failed and frames:
            raise _damaged()
        yield from frames


def _sounds_in(file: bytes) -> list[Sound]:
    """One for each stretch at one rate."""
    if containers.is_cut_short(file):
        raise _damaged()
    sounds, seconds = [], 0.0
    with _opened(file) as stream:
        stretches = itertools.groupby(
            _frames(stream), lambda x: (x.rate, x.layout.nb_channels, x.format.name)
        )
        for (rate, channels, _), frames in stretches:
            _check_format(rate, channels)
            packed, samples = av.AudioResampler(format="flt"), bytearray()
            for frame in itertools.chain.from_iterable(map(packed.resample, frames)):
                samples += memoryview(frame.planes[0])[: 4 * channels * frame.samples]
                seconds += frame.samples / rate
                _check_length(seconds, seconds * rate * channels)
            sounds.append(Sound(_mixed(np.frombuffer(samples, np.float32).reshape(-1, channels)), rate))
        if stream.container.format.name.split(",")[0] in _STATE_THEIR_LENGTH:
            stated = float((stream.duration or 0) * (stream.time_base or 0))
            if seconds < stated - _PADDING / stream.rate:
                raise _damaged(f": it holds {seconds:.1f} of the {stated:,.1f} s that its header gives")
    return sounds


def _mixed(channels: Samples) -> Samples:
    """The mean of the channels in use, once each that would cancel the loudest has been turned round."""
    np.nan_to_num(channels, copy=False, posinf=1.0, neginf=-1.0)
    if (peak := max(channels.max(), -channels.min())) < _NOTHING:
        return np.zeros(len(channels), np.float32)
    if peak > _OVERSHOOT:
        channels /= peak
    if channels.shape[1] == 1:
        return channels[:, 0]
    some = channels[:: 1 + channels.size // 2_000_000]
    together = np.cov(some, rowvar=False, bias=True)
    power = together.diagonal()
    opposite = together[power.argmax()] < _OPPOSITE * np.sqrt(power * power.max())
    count = np.count_nonzero(power >= _UNUSED * power.max())
    return channels @ np.where(opposite, -1 / count, 1 / count).astype(np.float32)
