"""Reading and writing sound files."""

import io
from pathlib import Path

import numpy as np
import soundfile

from talkbooth.inference.sound import Samples, Sound

SUFFIXES = (".wav", ".flac", ".mp3", ".ogg", ".opus", ".m4a")


class SoundFileError(Exception):
    """A file holds no sound that can be read."""


def read_sound(path: Path) -> Sound:
    """Read a file by its content, whatever its name says, and mix its channels."""
    try:
        return decode(path.read_bytes())
    except OSError as error:
        raise SoundFileError(f"{path} cannot be read: {error.strerror}.") from error
    except SoundFileError as error:
        raise SoundFileError(f"{path}: {error}") from error


def decode(data: bytes) -> Sound:
    try:
        channels, rate = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)
    except soundfile.LibsndfileError:
        channels, rate = _decode_with_ffmpeg(data)
    if not len(channels):
        raise SoundFileError("the recording is empty.")
    return Sound(np.nan_to_num(channels.mean(axis=1), posinf=1.0, neginf=-1.0), int(rate))


def _decode_with_ffmpeg(data: bytes) -> tuple[Samples, int]:
    import av

    # Only containers that hold their own sound: a playlist could make FFmpeg open other files or the network.
    containers = {"format_whitelist": "mov,mp4,m4a,aac,mp3,ogg,flac,wav,matroska,webm"}
    try:
        with av.open(io.BytesIO(data), mode="r", container_options=containers) as container:
            planar = av.AudioResampler(format="fltp")
            frames = [part for frame in container.decode(audio=0) for part in planar.resample(frame)]
        channels = np.concatenate([frame.to_ndarray() for frame in frames], axis=1).T
    except (av.FFmpegError, IndexError, ValueError) as error:
        raise SoundFileError("this is not WAV, FLAC, MP3, OGG or M4A sound, or it is damaged.") from error
    return channels.astype(np.float32), frames[0].sample_rate


def wav_bytes(sound: Sound) -> bytes:
    buffer = io.BytesIO()
    soundfile.write(buffer, np.clip(sound.samples, -1, 1), sound.rate, format="WAV", subtype="PCM_16")
    return buffer.getvalue()
