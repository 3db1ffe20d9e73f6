"""A checkout whose packages are a few lines each, so that the real bootstrap gets through in a moment.

Nothing outside the test's folder is touched: packages come from a loopback server, and PATH holds only the
programs that the test put there. pip and uv are the real ones.
"""

import functools
import http.server
import importlib.util
import inspect
import io
import json
import os
import shutil
import subprocess
import sys
import tarfile
import threading
import venv
from pathlib import Path

from uv import find_uv_bin

from bootstrapping.llama_wheels import WheelSource
from bootstrapping.python_packages import pinned_version

INSTALLER = Path(__file__).resolve().parents[3] / "installer"
CUDA = "inference/talkbooth/inference/base/cuda.py"
LLAMA_VERSION = pinned_version("llama-cpp-python", "llama")

PINS = {
    "tools": "uv==1.0\n",
    "app": "ctranslate2==1.0\ngguf==1.0\nnumpy==1.0\nwindows-only==1.0 ; sys_platform == 'win32'\n",
    "cpu": "onnxruntime==1.0\n",
    "gpu": "onnxruntime-gpu==1.0\n",
    "dev": "pytest==1.0\n",
    "build": "ninja==1.0\n",
    "llama": f"llama-cpp-python=={LLAMA_VERSION}\n",
}

# Writing the tiny model is left to the tests that have the real llama.cpp to read it.
ANYTHING = """
class Anything:
    __getattr__ = __getitem__ = __call__ = lambda self, *arguments, **options: self
def __getattr__(name): return Anything()
"""

PYPROJECT = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'

# A test run that was started in the background ignores Ctrl-C, and its children would inherit that.
INTERRUPTIBLE = """
import os, signal, sys
signal.signal(signal.SIGINT, signal.SIG_DFL)
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""

# Stands in for both talkbooth and pytest.
PROGRAM = """
import json, os, sys, time

def main():
    arguments = sys.argv[1:]
    try:
        print(json.dumps({"program": sys.argv[0], "arguments": arguments, "cwd": os.getcwd(),
                          "prefix": sys.prefix}), flush=True)
        time.sleep(120 if "--wait" in arguments else 0)
    except KeyboardInterrupt:
        return 77
    return int(arguments[-1]) if "--exit" in arguments else 0
"""

PROJECT_HOOK = f"""
def build_editable(wheel_directory, config_settings=None, metadata_directory=None):
    return write_wheel(wheel_directory, "talkbooth", "1.0", {{"talkbooth.py": {PROGRAM!r}}}, script=True)
"""

LLAMA_HOOKS = f"""
import os, sys

def prepare_metadata_for_build_wheel(metadata_directory, config_settings=None):
    os.mkdir(info := os.path.join(metadata_directory, "llama_cpp_python-{LLAMA_VERSION}.dist-info"))
    with open(os.path.join(info, "METADATA"), "w") as file:
        file.write("Metadata-Version: 2.1\\nName: llama_cpp_python\\nVersion: {LLAMA_VERSION}\\n")
    return os.path.basename(info)

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    flags = os.environ["SKBUILD_CMAKE_ARGS"]
    with open(os.environ["BUILDS"], "a") as file:
        print(flags, file=file)
    print("*** Configuring CMake...")
    if "BREAK_BUILD" in os.environ:
        sys.exit("ggml.c:1: error: the first mistake" + "\\nmore output" * 30)
    files = llama_files("built", gpu="-DGGML_CUDA=ON" in flags)
    return write_wheel(wheel_directory, "llama_cpp_python", "{LLAMA_VERSION}", files)
"""


def write_wheel(folder, name, version, files, script=False):
    import os
    import zipfile

    info = f"{name}-{version}.dist-info"
    files = {
        **files,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n",
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[console_scripts]\n{name} = {name}:main\n" if script else "",
    }
    files[f"{info}/RECORD"] = "".join(f"{path},,\n" for path in [*files, f"{info}/RECORD"])
    filename = f"{name}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(os.path.join(folder, filename), "w") as wheel:  # noqa: PTH118
        for path, text in files.items():
            wheel.writestr(path, text)
    return filename


def llama_files(origin, gpu=False, start="pass", decode="pass", logits="range(256)"):
    """`start` and `decode` are statements. In the second, `on_gpu` says where the model was put."""
    module = f"""
import ctypes, os, types
ORIGIN, LLAMA_SPLIT_MODE_NONE, llama_token = {origin!r}, 0, ctypes.c_int32
llama_model_default_params = llama_context_default_params = types.SimpleNamespace
llama_free = llama_model_free = id
def llama_backend_init(): {start}
def llama_supports_gpu_offload(): return {gpu}
def llama_model_load_from_file(path, options): return options
def llama_init_from_model(model, options): return model
def llama_batch_get_one(tokens, count): return tokens
def llama_decode(context, batch): on_gpu = context.n_gpu_layers != 0; {decode}
def llama_get_logits_ith(context, index): return list({logits})
"""
    return {"llama_cpp/__init__.py": module, "llama_cpp/mtmd_cpp.py": ""}


def write_program(folder, name, body):
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{body}\n")
    (folder / name).chmod(0o755)


class PackageServer:
    """Serves a folder as package indexes. Under /trickle/ it never finishes."""

    def __init__(self, folder):
        self.folder = folder
        self.requests = []
        self.closing = threading.Event()
        handler = functools.partial(_Handler, self, directory=folder)
        self._http = http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler)
        self._http.daemon_threads = False
        self._thread = threading.Thread(target=self._http.serve_forever, args=[0.01])
        self.address = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *exception):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()
        self._thread.join()

    def page(self, index, name):
        folder = self.folder / index / name.replace("_", "-")
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def publish(self, name, version, files, index="simple", script=False):
        page = self.page(index, name)
        return page / write_wheel(page, name, version, files, script)

    def publish_prebuilt(self, backend, **behaviour):
        files = llama_files("prebuilt", **behaviour)
        return self.publish("llama_cpp_python", LLAMA_VERSION, files, index=f"makers/{backend}")


class _Handler(http.server.SimpleHTTPRequestHandler):
    def __init__(self, owner, *arguments, **options):
        self.owner = owner
        super().__init__(*arguments, **options)

    def do_GET(self):
        self.owner.requests.append(self.path)
        if self.path.startswith("/trickle/"):
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            try:
                while not self.owner.closing.wait(0.1):
                    self.wfile.write(b" ")
            except OSError:
                pass
        else:
            super().do_GET()

    def log_message(self, *arguments):
        pass


class Miniature:
    def __init__(self, home, server):
        self.home = home
        self.server = server
        self.root = home / "my checkout"
        self.programs = home / "programs"
        self.programs.mkdir()
        # The scripts of a relocatable environment find their Python with these.
        for name in ("dirname", "realpath"):
            (self.programs / name).symlink_to(shutil.which(name))
        self.variables = {
            "HOME": str(home),
            "PATH": str(self.programs),
            "BUILDS": str(home / "builds.txt"),
            "CUDA_HOME": str(home / "no-toolkit"),
            "PIP_CONFIG_FILE": os.devnull,
            "PIP_INDEX_URL": f"{server.address}/simple",
            "PIP_NO_CACHE_DIR": "1",
            "TALKBOOTH_SETUP_CACHE": str(home / "cache"),
            "TALKBOOTH_SETUP_SYSTEM": "off",
            "TALKBOOTH_SETUP_WHEELS": f"{server.address}/makers",
        }
        self._publish_packages()
        self.clone("my checkout")

    def clone(self, name):
        """Makes a new checkout the current one. Its .venv has only pip and uv, which saves seconds a test."""
        self.root = self.home / name
        shutil.copytree(INSTALLER, self.root / "installer", ignore=shutil.ignore_patterns("talkbooth"))
        (self.root / CUDA).parent.mkdir(parents=True)
        shutil.copy(INSTALLER.parent / CUDA, self.root / CUDA)
        for pin_set, pins in PINS.items():
            (self.root / f"installer/pins/{pin_set}.txt").write_text(pins)
        (self.root / "pyproject.toml").write_text(PYPROJECT)
        (self.root / "backend.py").write_text(inspect.getsource(write_wheel) + PROJECT_HOOK)
        venv.create(self.root / ".venv", symlinks=True)
        (self.site / "pip").symlink_to(Path(importlib.util.find_spec("pip").origin).parent)
        (self.site / "uv-1.0.dist-info").mkdir()
        (self.site / "uv-1.0.dist-info/METADATA").write_text(
            "Metadata-Version: 2.1\nName: uv\nVersion: 1.0\n"
        )
        (self.site / "uv-1.0.dist-info/RECORD").write_text("../../../bin/uv,,\n")
        (self.root / ".venv/bin/uv").symlink_to(find_uv_bin())

    def cache_llama(self):
        """As if another checkout had compiled it."""
        folder = self.home / "cache/llama-wheels" / WheelSource("cpu").folder.name
        folder.mkdir(parents=True)
        write_wheel(folder, "llama_cpp_python", LLAMA_VERSION, llama_files("cached"))

    @property
    def site(self):
        return next(self.root.glob(".venv/lib/python*/site-packages"))

    @property
    def builds(self):
        """The CMake flags of each compilation so far."""
        log = Path(self.variables["BUILDS"])
        return log.read_text().splitlines() if log.exists() else []

    def add_driver(self, version="560.35.03", capability="8.6"):
        """With no `capability`, it is a driver from before that field."""
        refusal = "echo Field compute_cap is not a valid field to query.; exit 2"
        longer = f"echo 'NVIDIA Example, {version}, {capability}'" if capability else refusal
        body = f"case $1 in *compute_cap) {longer};; *) echo 'NVIDIA Example, {version}';; esac"
        write_program(self.programs, "nvidia-smi", body)

    def start(self, *arguments, cwd=None, **variables):
        return subprocess.Popen(
            [sys.executable, "-Sc", INTERRUPTIBLE, self.root / "installer/bootstrap.py", *arguments],
            cwd=cwd or self.root,
            env=self.variables | variables,
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
            start_new_session=True,
        )

    def run(self, *arguments, expect=0, **options):
        """Returns what the program was started with, or None, and what the bootstrap said."""
        with self.start(*arguments, **options) as process:
            output, said = process.communicate()
        assert process.returncode == expect, said
        assert "Traceback" not in said
        return json.loads(output) if output else None, said

    def evaluate(self, module, name):
        command = [self.root / ".venv/bin/python", "-Ic", f"import {module}; print({module}.{name})"]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    def _publish_packages(self):
        publish = self.server.publish
        for name in ("onnxruntime", "onnxruntime_gpu"):
            module = f"FROM = {name!r}\ndef get_available_providers(): pass"
            publish(name, "1.0", {"onnxruntime/__init__.py": module})
        for version in ("1.0", "2.0"):
            module = f"VERSION = {version}\ndef get_supported_compute_types(device): pass"
            publish("ctranslate2", version, {"ctranslate2.py": module})
        publish("pytest", "1.0", {"pytest.py": PROGRAM}, script=True)
        publish("ninja", "1.0", {})
        for name in ("gguf", "numpy"):
            publish(name, "1.0", {f"{name}.py": ANYTHING})
        start_uv = f"import os, sys\ndef main(): os.execv({find_uv_bin()!r}, sys.argv)"
        publish("uv", "1.0", {"uv.py": start_uv}, script=True)

        name = f"llama_cpp_python-{LLAMA_VERSION}"
        backend = inspect.getsource(write_wheel) + inspect.getsource(llama_files) + LLAMA_HOOKS
        with tarfile.open(self.server.page("simple", "llama_cpp_python") / f"{name}.tar.gz", "w:gz") as sdist:
            for filename, text in (("pyproject.toml", PYPROJECT), ("backend.py", backend)):
                member = tarfile.TarInfo(f"{name}/{filename}")
                member.size = len(text.encode())
                sdist.addfile(member, io.BytesIO(text.encode()))
