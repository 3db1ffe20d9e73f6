"""What FFmpeg does not tell about a sound file: where whole files were joined, and whether one was cut short."""

import re
import struct

_ID3 = rb"ID3[\x02-\x04]\x00.[\x00-\x7f]{4}"
# An MP3 encoder's first frame, which holds no sound but a count of the frames.
_XING = rb"\xff[\xe2-\xfb].{2,4}?(?:\x00{32}|\x00{17}|\x00{9})(?:Xing|Info)\x00\x00\x00.(.{4})"
# How a file of each kind may begin, and what shows that another begins within it.
_OPENINGS = [
    (re.compile(first, re.DOTALL), re.compile(further, re.DOTALL))
    for first, further in (
        (rb"RIFF", rb"RIFF.{4}WAVE"),
        (rb"FORM", rb"FORM.{4}AIF[FC]"),
        (rb"fLaC", rb"fLaC[\x00\x80]\x00\x00\x22"),
        (rb"OggS", rb"OggS\x00\x02.{20}\x01.(?:OpusHead|\x01vorbis|\x7fFLAC|Speex)"),
        (rb"\x1a\x45\xdf\xa3", rb"\x1a\x45\xdf\xa3.{1,8}\x42\x86\x81"),
        (rb".{4}ftyp", rb"\x00\x00\x00.ftyp[\w ]{4}"),
        (rb"ID3|\xff[\xe0-\xff]", _ID3 + b"|" + _XING),
    )
]
_MPEG_1_KILOBITS = (32, 40, 48, 56, 64, 80, 96, 112, 128, 160, 192, 224, 256, 320)
_MPEG_2_KILOBITS = (8, 16, 24, 32, 40, 48, 56, 64, 80, 96, 112, 128, 144, 160)
_CHUNK_OR_TAG = re.compile(rb"\x00?(?:TAG|ID3|APETAGEX|[\w ]{4}(.{4}))", re.DOTALL)
# A program that writes to a pipe puts 0 or a number near 2 or 4 GB in place of a size.
_STAND_IN_SIZE = 2**30


def whole_files(data: bytes) -> list[bytes]:
    """The files that were joined end to end to make this one, without their opening tags. Usually just itself."""
    further = next((further for first, further in _OPENINGS if first.match(data)), None)
    starts = sorted({0, *(found.start() for found in further.finditer(data))}) if further else [0]
    files = (_untagged(data[start:end]) for start, end in zip(starts, [*starts[1:], len(data)], strict=True))
    return [file for file in files if file]


def wav_sizes(data: bytes) -> tuple[int, int] | None:
    """The bytes of sound that a WAV file's header promises, and those that it holds. None for another file."""
    place = 12
    while data.startswith((b"RIFF", b"RF64")) and place + 8 <= len(data):
        name, size = struct.unpack_from("<4sI", data, place)
        place += 8
        if name == b"data":
            size = int.from_bytes(data[28:36], "little") if data[12:16] == b"ds64" else size
            after = _CHUNK_OR_TAG.match(data, min(place + size, len(data)))
            ended = after and after.end() + int.from_bytes(after[1] or b"", "little") <= len(data)
            # Otherwise the size was written before the recording was over.
            return size if size < _STAND_IN_SIZE else 0, size if ended else len(data) - place
        if not name.isascii() or not name.decode().isprintable():
            break
        place += size + size % 2
    return None


def is_cut_short(file: bytes) -> bool:
    """Ogg pages and MP3 and AAC frames each give their own size. Ogg's mark of a last page is often not set."""
    place = frames = 0
    while size := _page_size(file, place) or _frame_size(file[place : place + 6]):
        place, frames = place + size, frames + 1
    counted = re.match(_XING, file, re.DOTALL)
    return place > len(file) or frames < int.from_bytes(counted[1] if counted else b"", "big")


def _page_size(ogg: bytes, place: int) -> int:
    if not ogg.startswith(b"OggS", place):
        return 0
    segments = sum(ogg[place + 26 : place + 27])
    return 27 + segments + sum(ogg[place + 27 : place + 27 + segments])


def _frame_size(header: bytes) -> int:
    """Of AAC in ADTS, or of MPEG audio layer 3. 0 for anything else."""
    if re.match(rb"\xff[\xf0\xf1\xf8\xf9]", header):
        return int.from_bytes(header[3:6], "big") >> 5 & 0x1FFF
    if not re.match(rb"\xff[\xe2\xe3\xf2\xf3\xfa\xfb][\x10-\xef]", header) or header[2] & 12 == 12:
        return 0
    divisor = {3: 1, 2: 2, 0: 4}[header[1] >> 3 & 3]
    rate = (44_100, 48_000, 32_000)[header[2] >> 2 & 3] // divisor
    samples, kilobits = (1152, _MPEG_1_KILOBITS) if divisor == 1 else (576, _MPEG_2_KILOBITS)
    return samples * kilobits[(header[2] >> 4) - 1] * 125 // rate + (header[2] >> 1 & 1)


def _untagged(data: bytes) -> bytes:
    if not re.match(_ID3, data, re.DOTALL):
        return data
    size = sum(byte << 7 * place for place, byte in enumerate(reversed(data[6:10])))
    footer = 10 if data[5] & 0x10 else 0
    return data[10 + size + footer :].lstrip(b"\0")
