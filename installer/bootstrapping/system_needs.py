"""What Talkbooth needs from a Linux system: how to tell that each thing is there, and its package."""

import ctypes
import os
import shutil
import sys
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path

MANAGERS = ("apt-get", "dnf", "pacman", "zypper")


@dataclass(frozen=True)
class Need:
    what: str
    present: Callable[[], bool]
    packages: tuple[str, str, str, str]
    """For each of MANAGERS, the package names, separated by spaces."""


def _loads(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def _library(name: str, apt: str, dnf: str, pacman: str, zypper: str = "") -> Need:
    return Need(name, lambda: _loads(name), (apt, dnf, pacman, zypper or apt))


def _xcb(part: str, version: int, elsewhere: str = "libxcb") -> Need:
    return _library(f"libxcb-{part}.so.{version}", f"libxcb-{part}{version}", elsewhere, elsewhere)


def _program(name: str, apt: str, dnf: str = "", pacman: str = "", zypper: str = "") -> Need:
    return Need(name, lambda: bool(shutil.which(name)), (apt, dnf or apt, pacman or apt, zypper or apt))


def fonts(*patterns: str) -> list[Path]:
    """The installed files with such names, smallest first."""
    folders = ("/usr/share/fonts", "/usr/local/share/fonts", "~/.local/share/fonts", "~/.fonts")
    found = (path for x in folders for pattern in patterns for path in Path(x).expanduser().rglob(pattern))
    return sorted((path for path in found if path.is_file()), key=lambda path: path.stat().st_size)


def _has_alsa_pulse_plugin() -> bool:
    plugin = "alsa-lib/libasound_module_pcm_pulse.so"
    return any(any(Path("/usr").glob(f"{folder}/{plugin}")) for folder in ("lib*", "lib/*-linux-*"))


def _has_compiler() -> bool:
    def found(variable: str, *usual: str) -> bool:
        return any(map(shutil.which, os.environ.get(variable, "").split()[:1] or usual))

    return found("CC", "cc", "gcc", "clang") and found("CXX", "c++", "g++", "clang++")


VENV = Need(
    "Python's venv module",
    lambda: bool(find_spec("venv") and (find_spec("ensurepip") or find_spec("pip"))),
    (f"python3.{sys.version_info.minor}-venv", "python3-pip", "python-pip", "python3-pip"),
)

COMPILER = Need("a C and C++ compiler", _has_compiler, ("gcc g++", "gcc gcc-c++", "gcc", "gcc gcc-c++"))

# After sound and the font come the libraries that Qt's modules and its xcb plugin are linked against.
DESKTOP = (
    _library("libportaudio.so.2", "libportaudio2", "portaudio", "portaudio"),
    _library("libpulse.so.0", "libpulse0", "pulseaudio-libs", "libpulse"),
    Need(
        "a font",
        lambda: bool(fonts("*.[ot]t[fc]")),
        ("fonts-dejavu-core", "dejavu-sans-fonts", "ttf-dejavu", "dejavu-fonts"),
    ),
    _library("libEGL.so.1", "libegl1", "libglvnd-egl", "libglvnd", "libglvnd"),
    _library("libGL.so.1", "libgl1", "libglvnd-glx", "libglvnd", "libglvnd"),
    _library("libX11.so.6", "libx11-6", "libX11", "libx11", "libX11-6"),
    _library("libX11-xcb.so.1", "libx11-xcb1", "libX11-xcb", "libx11", "libX11-xcb1"),
    _library("libbrotlidec.so.1", "libbrotli1", "libbrotli", "brotli", "libbrotlidec1"),
    _library("libdbus-1.so.3", "libdbus-1-3", "dbus-libs", "dbus"),
    _library("libfontconfig.so.1", "libfontconfig1", "fontconfig", "fontconfig", "fontconfig"),
    _library("libfreetype.so.6", "libfreetype6", "freetype", "freetype2"),
    _library("libgthread-2.0.so.0", "libglib2.0-0", "glib2", "glib2", "libgthread-2_0-0"),
    _library("libgssapi_krb5.so.2", "libgssapi-krb5-2", "krb5-libs", "krb5", "krb5"),
    _library("libxkbcommon.so.0", "libxkbcommon0", "libxkbcommon", "libxkbcommon"),
    _library("libxkbcommon-x11.so.0", "libxkbcommon-x11-0", "libxkbcommon-x11", "libxkbcommon-x11"),
    _library("libzstd.so.1", "libzstd1", "libzstd", "zstd"),
    _xcb("cursor", 0, "xcb-util-cursor"),
    _xcb("glx", 0),
    _xcb("icccm", 4, "xcb-util-wm"),
    _xcb("image", 0, "xcb-util-image"),
    _xcb("keysyms", 1, "xcb-util-keysyms"),
    _xcb("randr", 0),
    _xcb("render", 0),
    _xcb("render-util", 0, "xcb-util-renderutil"),
    _xcb("shape", 0),
    _xcb("shm", 0),
    _xcb("sync", 1),
    _xcb("util", 1, "xcb-util"),
    _xcb("xfixes", 0),
    _xcb("xkb", 1),
)

# Fonts that may be passed on, for the shipped languages that DejaVu cannot write.
DEVANAGARI = ("Lohit-Devanagari.ttf", "NotoSansDevanagari-Regular.ttf", "NotoSansDevanagari[[]*.ttf")
CHINESE = ("wqy-microhei.ttc", "NotoSansCJK-Regular.ttc", "NotoSansCJK-VF.ttc")
SCRIPTS = (
    Need(
        "a font for Hindi",
        lambda: bool(fonts(*DEVANAGARI)),
        ("fonts-lohit-deva", "lohit-devanagari-fonts", "noto-fonts", "noto-sans-devanagari-fonts"),
    ),
    Need(
        "a font for Chinese",
        lambda: bool(fonts(*CHINESE)),
        ("fonts-wqy-microhei", "wqy-microhei-fonts", "wqy-microhei", "wqy-microhei-fonts"),
    ),
)
# A llama.cpp that was compiled here is linked against it. The makers' wheels carry their own.
OPENMP = _library("libgomp.so.1", "libgomp1", "libgomp", "gcc-libs")

TESTS = (
    _program("Xvfb", "xvfb", "xorg-x11-server-Xvfb", "xorg-server-xvfb", "xorg-x11-server-Xvfb"),
    _program("xauth", "xauth", "xorg-x11-xauth", "xorg-xauth"),
    _program("xdotool", "xdotool"),
    _program("pulseaudio", "pulseaudio"),
    _program("pactl", "pulseaudio-utils", pacman="libpulse"),
    Need(
        "ALSA's PulseAudio plugin",
        _has_alsa_pulse_plugin,
        ("libasound2-plugins", "alsa-plugins-pulseaudio", "pulseaudio-alsa", "alsa-plugins-pulse"),
    ),
    _program("tesseract", "tesseract-ocr", "tesseract", "tesseract tesseract-data-eng"),
    _program("strace", "strace"),
    _program("dbus-daemon", "dbus", "dbus-daemon", "dbus", "dbus-1"),
    _program("git", "git"),
)

# PyInstaller reads libraries with it.
BINUTILS = _program("objdump", "binutils")
