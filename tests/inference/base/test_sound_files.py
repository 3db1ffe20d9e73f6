import io
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from talkbooth.inference.base import sound_files
from talkbooth.inference.base.sound import Sound, resample, silence
from talkbooth.inference.base.sound_files import SoundFileError, decode, read_sound, wav_bytes
from tests.inference import miniatures

RATE = 16_000
# Quiet, then loud and noisy, so that the first frames say nothing of the bit rate.
SPEECH = np.resize(miniatures.vowels(syllables=12).samples, 3 * RATE)
SPEECH[RATE // 2 :] += np.random.default_rng(0).normal(0, 0.01, len(SPEECH) - RATE // 2).astype(np.float32)
CODECS = {
    "wav": "pcm_s16le",
    "flac": "flac",
    "mp3": "libmp3lame",
    "opus": "libopus",
    "webm": "libopus",
    "mp4": "aac",
    "adts": "aac",
    "aiff": "pcm_s16be",
    "caf": "pcm_s16le",
    "au": "pcm_s16be",
}
KINDS = [*CODECS, "vorbis"]


class Pipe:
    def __init__(self):
        self.file = io.BytesIO()
        self.write, self.getvalue = self.file.write, self.file.getvalue


def encoded(kind, samples=SPEECH, *, piped=False, rate=RATE, **options):
    """Written to a pipe, a file never gets its length."""
    if kind == "vorbis":
        return by_libsndfile(samples, rate, format="OGG")
    file = Pipe() if piped else io.BytesIO()
    with av.open(file, "w", format=kind, container_options=options) as container:
        stream = container.add_stream(CODECS[kind], rate=rate, layout="mono", options={"abr": "1"})
        frame = av.AudioFrame.from_ndarray(samples[None], format="flt", layout="mono")
        frame.sample_rate, frame.pts = rate, 0
        container.mux([*stream.encode(frame), *stream.encode()])
    return file.getvalue()


def by_libsndfile(samples, rate=RATE, format="WAV", **options):
    file = io.BytesIO()
    soundfile.write(file, samples, rate, format=format, **options)
    return file.getvalue()


def with_size(wav, size):
    place = wav.index(b"data") + 4
    return wav[:4] + struct.pack("<I", size) + wav[8:place] + struct.pack("<I", size) + wav[place + 4 :]


def assert_whole(data, padding_s=0.25):
    sound = resample(decode(data), RATE)
    assert 2.99 <= sound.seconds <= 3 + padding_s
    assert np.sum(sound.samples**2) == pytest.approx(np.sum(SPEECH**2), rel=0.2)


@pytest.mark.parametrize(
    ("kind", "piped"),
    [*((x, False) for x in KINDS), *((x, True) for x in KINDS if x not in ("mp4", "aiff", "caf"))],
)
def test_a_file_is_read_in_full_with_or_without_a_length(kind, piped, capfd):
    assert_whole(encoded(kind, piped=piped))
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        *((kind, {}) for kind in ("wav", "flac", "mp3", "opus", "vorbis", "webm", "mp4", "adts", "aiff")),
        *((kind, {"piped": True}) for kind in ("wav", "flac", "mp3", "webm")),
        ("mp3", {"id3v2_version": "0"}),
        ("mp3", {"id3v2_version": "0", "write_xing": "0"}),
    ],
)
@pytest.mark.parametrize("rate", [RATE, 24_000])
def test_whole_files_one_after_another_are_one_recording(kind, options, rate, capfd, caplog):
    first, second = np.split(SPEECH, 2)
    second = resample(Sound(second, RATE), rate).samples
    assert_whole(encoded(kind, first, **options) + encoded(kind, second, rate=rate, **options))
    assert capfd.readouterr().err == "" and caplog.messages == []


@pytest.mark.parametrize("piped", [False, True])
def test_tags_and_pictures_around_mp3_frames_are_no_damage(piped):
    picture = b"ID3\x03\x00\x00\x00\x01\x00\x00" + np.random.default_rng(0).bytes(1 << 14)
    for tail in (b"TAG" + bytes(125), b"APETAGEX" + b"x" * 200, bytes(999)):
        assert_whole(b"".join(picture + encoded("mp3", x, piped=piped) + tail for x in np.split(SPEECH, 2)))


def test_a_big_endian_wav_and_one_with_unused_channels_keep_their_sound():
    assert_whole(by_libsndfile(SPEECH, endian="BIG"))
    assert_whole(by_libsndfile(np.c_[np.zeros((len(SPEECH), 7)), SPEECH]))


def test_floats_on_the_scale_of_whole_numbers_are_not_clipped():
    sound = decode(by_libsndfile(SPEECH * 2**15, subtype="FLOAT"))
    assert sound.samples == pytest.approx(SPEECH / np.abs(SPEECH).max(), abs=1e-5)


def test_an_rf64_file_that_is_cut_short_is_refused():
    with pytest.raises(SoundFileError, match="cut short"):
        decode(by_libsndfile(SPEECH, format="RF64")[:40_000])


def test_an_ogg_file_whose_last_packet_is_all_padding_is_read():
    for length in range(7000, 7600, 50):
        assert decode(encoded("vorbis", SPEECH[:length])).seconds == pytest.approx(length / RATE, abs=0.05)


@pytest.mark.parametrize("size", [0, 3200, 0x7FFFF000, 0x7FFFFFFF, 0xFFFFFFFF])
def test_a_wav_whose_size_was_never_brought_up_to_date_is_read_in_full(size):
    assert_whole(with_size(by_libsndfile(SPEECH), size), padding_s=0)


@pytest.mark.parametrize("tail", [b"LIST\x10\0\0\0INFOINAM\x04\0\0\0\xe9t\xe9\0", b"TAG" + b"x" * 125])
def test_what_follows_the_sound_of_a_wav_is_not_played(tail):
    assert_whole(by_libsndfile(SPEECH) + tail, padding_s=0)
    for empty in (wav_bytes(silence(0, RATE)), wav_bytes(silence(0, RATE)) + tail, b""):
        with pytest.raises(SoundFileError, match="empty"):
            decode(empty)


@pytest.mark.parametrize(
    ("format", "subtype"),
    [
        *(("WAV", x) for x in ("PCM_U8", "PCM_16", "PCM_24", "PCM_32", "FLOAT", "DOUBLE", "ULAW", "ALAW")),
        *((x, "PCM_16") for x in ("WAVEX", "RF64", "W64", "AIFF", "AU", "CAF", "NIST", "FLAC")),
        ("FLAC", "PCM_24"),
    ],
)
@pytest.mark.parametrize("channels", [1, 2, 8])
def test_lossless_sound_has_the_samples_that_libsndfile_reads(format, subtype, channels):
    data = by_libsndfile(np.outer(SPEECH, np.linspace(1, 0.5, channels)), format=format, subtype=subtype)
    expected = soundfile.read(io.BytesIO(data), dtype="float32", always_2d=True)[0].mean(axis=1)
    np.testing.assert_allclose(decode(data).samples, expected, atol=1e-6)


@pytest.mark.parametrize(
    "other",
    [-SPEECH, -0.9 * SPEECH, -np.roll(SPEECH, 1), 0.2 - SPEECH, np.roll(SPEECH, 999) / 20 - SPEECH, SPEECH],
)
@pytest.mark.parametrize("pairs", [1, 2])
def test_channels_that_would_cancel_give_about_the_level_of_one(other, pairs):
    mixed = decode(by_libsndfile(np.stack([SPEECH, other] * pairs, axis=1), format="FLAC")).samples
    assert mixed.std() == pytest.approx(SPEECH.std(), rel=0.1)


def test_two_speakers_on_two_channels_are_both_kept():
    left, right = SPEECH.copy(), SPEECH.copy()
    left[RATE:], right[:RATE] = 0, 0
    mixed = decode(by_libsndfile(np.stack([left, right], axis=1))).samples
    np.testing.assert_allclose(mixed, SPEECH / 2, atol=1e-4)


@pytest.mark.parametrize("kind", KINDS)
def test_digital_silence_stays_silence(kind):
    assert not decode(encoded(kind, np.zeros(RATE, np.float32))).samples.any()


@pytest.mark.parametrize(
    ("kind", "piped"), [*((x, False) for x in KINDS), *((x, True) for x in ("flac", "mp3", "opus", "webm"))]
)
@pytest.mark.parametrize("share", [0.31, 0.6, 0.9])
def test_a_file_that_was_cut_short_is_refused(kind, piped, share, capfd):
    data = encoded(kind, piped=piped)
    with pytest.raises(SoundFileError, match="damaged"):
        decode(data[: int(len(data) * share)])
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize("kind", ["flac", "mp3", "opus", "vorbis", "webm", "adts"])
@pytest.mark.parametrize("piped", [False, True])
def test_a_file_with_a_hole_in_it_is_refused(kind, piped):
    data = encoded(kind, piped=piped)
    start, size = len(data) * 6 // 10, len(data) // 8
    for hole in (bytes(size), np.random.default_rng(0).bytes(size)):
        with pytest.raises(SoundFileError, match="damaged"):
            decode(data[:start] + hole + data[start + size :])


@pytest.mark.parametrize(
    ("rate", "channels", "cause"),
    [(1, 1, "rate is 1 Hz"), (2_000_000, 1, "rate is 2,000,000 Hz"), (RATE, 200, "200 channels")],
)
def test_an_absurd_header_is_refused_with_the_limit(rate, channels, cause):
    with pytest.raises(SoundFileError, match=cause):
        decode(by_libsndfile(np.full((2000, channels), 0.1), rate))


@pytest.mark.parametrize(("rate", "cause"), [(8000, "2 hours"), (192_000, "350,000,000 samples")])
@pytest.mark.parametrize("stated", [True, False])
def test_hours_of_sound_in_a_small_file_are_refused_before_they_are_decoded(rate, cause, stated):
    data = bytearray(by_libsndfile(np.full(4_000_000, 0.1, np.float32), rate, format="FLAC"))
    if not stated:
        data[22:26] = bytes(4)
    tracemalloc.start()
    try:
        with pytest.raises(SoundFileError, match=cause):
            decode(bytes(data) * 100)
        assert tracemalloc.get_traced_memory()[1] < 20e6
    finally:
        tracemalloc.stop()


def test_a_huge_file_is_refused_unread(tmp_path):
    with (tmp_path / "huge.wav").open("wb") as file:
        file.truncate(sound_files.MOST_BYTES + 1)
    with pytest.raises(SoundFileError, match=r"huge\.wav: it is larger than the limit of 1 GB"):
        read_sound(tmp_path / "huge.wav")


def test_a_playlist_opens_no_other_file(tmp_path):
    (tmp_path / "other.wav").write_bytes(by_libsndfile(SPEECH))
    with pytest.raises(SoundFileError, match="not WAV"):
        decode(f"ffconcat version 1.0\nfile '{tmp_path / 'other.wav'}'\n".encode())
