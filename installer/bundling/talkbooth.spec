# PyInstaller's recipe for the app. PyInstaller defines Analysis, PYZ, EXE, COLLECT, SPECPATH and workpath.
# ruff: noqa: F821

import ctypes.util
import importlib.metadata
import importlib.util
import json
import sys
import sysconfig
from pathlib import Path

from PyInstaller.utils.hooks import (
    collect_data_files,
    collect_dynamic_libs,
    collect_submodules,
    copy_metadata,
)

PARTS = ("desktop", "inference", "installer", "ranking", "resources", "study")
TOOLS = ("pip", "uv", "setuptools", "pyinstaller", "altgraph", "hatchling", "cmake", "ninja")
# Sound libraries must match the system's server and plugins, and every desktop has them.
SYSTEMS_OWN = ("libasound.so", "libpulse.so", "libpulsecommon")
# Only Qt's widgets are used. These plugins would bring in QML, GTK and a network stack.
UNUSED_QT = (
    "egldeviceintegrations",
    "libqeglfs",
    "libqvnc",
    "libqgtk3",
    "virtualkeyboard",
    "tuiotouch",
    "/tls/",
)
# A study's own Python system may import any of the standard library but its tools and other interfaces.
UNUSED_STDLIB = {
    "antigravity",
    "curses",
    "dbm",
    "distutils",
    "ensurepip",
    "idlelib",
    "lib2to3",
    "msilib",
    "nis",
}
UNUSED_STDLIB |= {"pydoc_data", "readline", "site", "this", "tkinter", "turtle", "turtledemo", "venv"}


def standard_library():
    folder = Path(sysconfig.get_path("stdlib"))
    for name in sorted(sys.stdlib_module_names - UNUSED_STDLIB):
        if not name.startswith("_") and importlib.util.find_spec(name):
            yield name
            for path in (folder / name).rglob("[!_]*.py"):
                if not {"test", "tests"} & set(parts := path.relative_to(folder).with_suffix("").parts):
                    yield ".".join(parts)


# Registries name their kinds and engines in strings, which PyInstaller does not follow.
modules = [name for part in PARTS for name in collect_submodules(f"talkbooth.{part}")]
modules += [
    "matplotlib.backends.backend_pdf",
    "matplotlib.backends.backend_svg",
    *collect_submodules("chardet"),
    *collect_submodules("pylatexenc"),
    *collect_submodules("wakepy"),
    *standard_library(),
]
packages = [f"talkbooth.{part}" for part in PARTS]
packages += ["chardet", "faster_whisper", "piper", "py3langid", "pylatexenc", "unicode_rbnf"]
entries = [entry for each in importlib.metadata.distributions() for entry in each.entry_points]
plug_ins = sorted(
    {entry.module.partition(".")[0] for entry in entries if entry.group.startswith("talkbooth.")}
)
modules += [name for package in plug_ins for name in collect_submodules(package)]
packages += plug_ins
data = [each for package in packages for each in collect_data_files(package)]
for distribution in importlib.metadata.distributions():
    if distribution.name.lower().replace("_", "-") not in TOOLS:
        data += copy_metadata(distribution.name)

libraries, scripts = [], []
for package in ("llama_cpp", "onnxruntime", "nvidia"):
    if importlib.util.find_spec(package):
        libraries += collect_dynamic_libs(package, search_patterns=["*.so", "*.so.*", "*.dll", "*.dylib"])
if sys.platform == "linux":
    from PyInstaller.depend.bindepend import resolve_library_path

    libraries.append((resolve_library_path(ctypes.util.find_library("portaudio")), "."))

    # Windows and macOS come with fonts for these scripts.
    sys.path.append(str(Path(SPECPATH).parent))
    from bootstrapping.system_needs import CHINESE, DEVANAGARI, fonts

    scripts = [str(path) for patterns in (CHINESE, DEVANAGARI) for path in fonts(*patterns)[:1]]
    data += [(path, "talkbooth/resources/fonts") for path in scripts]

analysis = Analysis(
    [importlib.util.find_spec("talkbooth.desktop.bundled").origin],
    binaries=libraries,
    datas=data,
    hiddenimports=modules,
    excludes=["tkinter", "setuptools", "pkg_resources", "readline", "llama_cpp.server", "piper.train"],
    # A plug-in's own interpreter reads ours as source, and its source is part of its fingerprint.
    module_collection_mode=dict.fromkeys(["talkbooth.inference", "talkbooth.resources", *plug_ins], "pyz+py"),
    hooksconfig={"matplotlib": {"backends": "Agg"}},
)
libraries = [
    each
    for each in analysis.binaries
    if not Path(each[0]).name.startswith(SYSTEMS_OWN) and not any(name in each[0] for name in UNUSED_QT)
]
# direct_url.json names the folder that the app was built in.
data = [each for each in analysis.datas if Path(each[0]).name != "direct_url.json"]
origins = [source for _, source, kind in libraries if kind != "SYMLINK"]
Path(workpath, "origins.json").write_text(json.dumps([*origins, *scripts]), encoding="utf-8")

program = EXE(
    PYZ(analysis.pure),
    analysis.scripts,
    [("X utf8", None, "OPTION")],
    exclude_binaries=True,
    name="talkbooth",
    hide_console="hide-early" if sys.platform == "win32" else None,
    upx=False,
)
COLLECT(program, libraries, data, name="talkbooth", upx=False)
