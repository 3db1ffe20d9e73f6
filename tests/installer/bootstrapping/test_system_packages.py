"""Missing system packages, as root and not, with stand-ins for apt-get and sudo."""

import dataclasses
import importlib.util
import io
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from bootstrapping import system_needs
from bootstrapping.console import SetupError
from bootstrapping.steps import Steps
from bootstrapping.system_packages import provide
from tests.installer.bootstrapping.miniature import write_program

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux needs system packages")

PORTAUDIO = next(need for need in system_needs.DESKTOP if "portaudio" in need.what)
APT_LINE = "sudo apt-get update; sudo apt-get install --no-install-recommends"


class Terminal(io.StringIO):
    def isatty(self):
        return True


class Computer:
    def __init__(self, folder, monkeypatch):
        self.programs = folder / "programs"
        self.monkeypatch = monkeypatch
        self.steps = Steps(folder / "log", folder)
        self._calls = folder / "calls"
        self._calls.touch()
        self.need = dataclasses.replace(PORTAUDIO, present=(folder / "installed").exists)
        # Updating fails, as it does wherever one package source is dead.
        apt = f'case "$*" in *install*libportaudio2*) : > "{folder}/installed";; *) exit 100;; esac'
        write_program(self.programs, "apt-get", f'echo "apt-get $*" >> "{self._calls}"\n{apt}')
        write_program(self.programs, "sudo", f'echo "sudo $*" >> "{self._calls}"\n[ "$1" = -v ] || exec "$@"')
        (self.programs / "env").symlink_to(shutil.which("env"))
        monkeypatch.setenv("PATH", str(self.programs))
        monkeypatch.delenv("CC", raising=False)
        monkeypatch.delenv("TALKBOOTH_SETUP_SYSTEM", raising=False)
        monkeypatch.setattr(sys, "stdin", io.StringIO())
        self.log_in_as(1000)

    @property
    def calls(self):
        return self._calls.read_text().splitlines()

    def log_in_as(self, user):
        self.monkeypatch.setattr(os, "geteuid", lambda: user)

    def type_at_terminal(self, text):
        self.monkeypatch.setattr(sys, "stdin", Terminal(text))
        self.monkeypatch.setattr(sys, "stderr", Terminal())


@pytest.fixture
def computer(tmp_path, monkeypatch):
    return Computer(tmp_path, monkeypatch)


def test_root_installs_without_asking_and_only_once(computer):
    computer.log_in_as(0)
    provide(computer.steps, [computer.need])
    provide(computer.steps, [computer.need])
    assert computer.need.present()
    assert [call.split()[0] for call in computer.calls] == ["apt-get", "apt-get"]


def test_a_user_at_a_terminal_is_asked_before_sudo(computer):
    computer.type_at_terminal("\n")
    provide(computer.steps, [computer.need])
    assert re.search(r"libportaudio2\n.*sudo.*\[Y/n\]", sys.stderr.getvalue())
    assert computer.need.present()
    assert any(call.startswith("sudo") and " install " in call for call in computer.calls)


@pytest.mark.parametrize("answer", ["n\n", ""])
def test_a_user_who_declines_gets_the_line_to_run(computer, answer):
    computer.type_at_terminal(answer)
    with pytest.raises(SetupError, match=f"{APT_LINE} libportaudio2"):
        provide(computer.steps, [computer.need])
    assert computer.calls == []


def test_a_user_whom_sudo_refuses_gets_the_line_for_an_administrator(computer):
    computer.type_at_terminal("y\n")
    write_program(computer.programs, "sudo", "exit 1")
    with pytest.raises(SetupError, match=f"administrator to run:\n  {APT_LINE}"):
        provide(computer.steps, [computer.need])


def test_without_a_terminal_one_line_names_all_that_will_be_needed(computer):
    with pytest.raises(SetupError) as error:
        provide(computer.steps, [computer.need], later=[system_needs.COMPILER])
    assert str(error.value).endswith(f"{APT_LINE} g++ gcc libportaudio2")
    assert computer.calls == []


def test_what_the_command_does_not_need_is_a_warning(computer, capsys):
    provide(computer.steps, [], optional=[computer.need])
    assert f"{APT_LINE} libportaudio2" in capsys.readouterr().err


def test_apts_own_complaint_is_shown(computer):
    computer.log_in_as(0)
    write_program(computer.programs, "apt-get", "echo 'E: dpkg was interrupted'; exit 100")
    with pytest.raises(SetupError, match="dpkg was interrupted"):
        provide(computer.steps, [computer.need])


@pytest.mark.parametrize(
    ("manager", "line"),
    [
        ("dnf", "sudo dnf install portaudio"),
        ("pacman", "sudo pacman -S --needed portaudio"),
        ("zypper", "sudo zypper install libportaudio2"),
    ],
)
def test_other_distributions_get_their_own_line(computer, manager, line):
    (computer.programs / "apt-get").rename(computer.programs / manager)
    with pytest.raises(SetupError) as error:
        provide(computer.steps, [computer.need])
    assert str(error.value).endswith(f"run:\n  {line}")
    assert computer.calls == []


def test_a_python_without_its_venv_module_is_told_the_package_for_that_version(computer, monkeypatch):
    find_spec = importlib.util.find_spec
    absent = ("ensurepip", "pip")
    monkeypatch.setattr(system_needs, "find_spec", lambda name: None if name in absent else find_spec(name))
    with pytest.raises(SetupError, match=f"{APT_LINE} python3.{sys.version_info.minor}-venv"):
        provide(computer.steps, [system_needs.VENV])


def test_a_c_compiler_alone_is_not_enough(computer, monkeypatch):
    monkeypatch.delenv("CXX", raising=False)
    write_program(computer.programs, "gcc", "")
    assert not system_needs.COMPILER.present()
    write_program(computer.programs, "g++", "")
    assert system_needs.COMPILER.present()


def test_the_listed_libraries_bring_everything_that_the_installed_qt_links_against():
    def linked(path):
        listing = subprocess.run(["ldd", path], capture_output=True, text=True, check=True).stdout
        return dict(re.findall(r"(\S+) => (.+?)(?: \(0x\w+\))?$", listing, re.MULTILINE))

    qt = Path(importlib.util.find_spec("PySide6").origin).parent / "Qt"
    plugin = linked(qt / "plugins/platforms/libqxcb.so")
    from_system = {name for name, path in plugin.items() if not path.startswith(str(qt))}
    listed = {need.what for need in system_needs.DESKTOP} & from_system
    brought = listed.union(*(linked(plugin[name]) for name in listed))

    assert "libxcb-cursor.so.0" in from_system
    # The C and C++ runtimes come with any system that has Python and a package manager.
    assert [
        name for name in from_system - brought if not re.match(r"lib(stdc|gcc|dl|pthread|rt)", name)
    ] == []
