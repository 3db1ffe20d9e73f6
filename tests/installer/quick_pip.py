"""Stands in for pip in a miniature checkout, where pip's start-up would be most of a test's time.

It knows only what the bootstrap asks of pip. The first-run test takes the same steps with the real one.
"""

import importlib.util
import io
import os
import runpy
import shlex
import sys
import sysconfig
import tarfile
import tempfile
import urllib.error
import urllib.request
import zipfile
from pathlib import Path

SITE = Path(sysconfig.get_path("purelib"))


def option(name):
    return [argument.split("=", 1)[1] for argument in sys.argv if argument.startswith(f"--{name}=")]


def fetch(pin, ending="-py3-none-any.whl"):
    name, version = pin.split("==")
    filename = f"{name.replace('-', '_')}-{version}{ending}"
    index = (option("index-url") or [os.environ["PIP_INDEX_URL"]])[0]
    try:
        with urllib.request.urlopen(f"{index}/{name}/{filename}") as response:
            return filename, response.read()
    except urllib.error.HTTPError:
        sys.exit(f"ERROR: No matching distribution found for {pin}")


def uninstall(name):
    for info in SITE.glob(f"{name.replace('-', '_')}-*.dist-info"):
        for row in (info / "RECORD").read_text().splitlines():
            (file := SITE / row.split(",")[0]).unlink(missing_ok=True)
            # Python would take old bytecode for that of a new file with the same size and second.
            Path(importlib.util.cache_from_source(file)).unlink(missing_ok=True)
        info.rmdir()


def unpack(filename, content):
    name = filename.split("-")[0]
    uninstall(name)
    with zipfile.ZipFile(io.BytesIO(content)) as wheel:
        wheel.extractall(SITE)
    if next(SITE.glob(f"{name}-*.dist-info/entry_points.txt")).read_text():
        script = Path(sys.executable).with_name(name)
        start = f"#!/bin/sh\n'''exec' {shlex.quote(sys.executable)} \"$0\" \"$@\"\n' '''\n"
        script.write_text(f"{start}import sys, {name}\nsys.exit({name}.main())\n")
        script.chmod(0o755)


def install(target, scratch):
    if files := option("requirement"):
        for pin in (line for file in files for line in Path(file).read_text().splitlines()):
            info = SITE / f"{pin.replace('-', '_').replace('==', '-')}.dist-info"
            if ";" not in pin and not info.exists():
                unpack(*fetch(pin))
        return
    wheel = Path(target)
    if "--editable" in sys.argv:
        wheel = scratch / runpy.run_path(f"{target}/backend.py")["build_editable"](scratch)
    unpack(wheel.name, wheel.read_bytes())


def main(target, scratch):
    if "install" in sys.argv:
        install(target, scratch)
    elif "uninstall" in sys.argv:
        uninstall(target)
    elif "download" in sys.argv:
        filename, content = fetch(target)
        Path(option("dest")[0], filename).write_bytes(content)
    elif "wheel" in sys.argv:
        with tarfile.open(fileobj=io.BytesIO(fetch(target, ".tar.gz")[1])) as sdist:
            (scratch / "backend.py").write_bytes(sdist.extractfile(sdist.getmembers()[-1]).read())
        runpy.run_path(scratch / "backend.py")["build_wheel"](option("wheel-dir")[0])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(sys.argv[-1], Path(folder))
