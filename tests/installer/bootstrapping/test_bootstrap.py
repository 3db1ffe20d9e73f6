"""The bootstrap from the outside: what it says, what it runs, and what it mends."""

import ast
import os
import shutil
import signal
import subprocess
import sys

import pytest

from tests.installer.bootstrapping.miniature import INSTALLER, write_program


def test_first_run_announces_itself_and_later_runs_are_silent_and_offline(checkout, server):
    shutil.rmtree(checkout.root / ".venv")

    started, said = checkout.run("demo")

    assert started["arguments"] == ["demo"]
    first_line, last_line = said.splitlines()[0], said.splitlines()[-1]
    assert " min " in first_line and "MB to download" in first_line
    assert last_line.endswith("installer/bootstrap.py new my-study --template arena")
    assert checkout.evaluate("llama_cpp", "ORIGIN") == "built"
    assert not (checkout.site / "pytest.py").exists()

    server.requests.clear()
    shutil.rmtree(checkout.home / "cache")
    started, said = checkout.run("rank", "my votes.csv", "--exit", "3", cwd=checkout.home, expect=3)

    assert started["arguments"] == ["rank", "my votes.csv", "--exit", "3"]
    assert started["cwd"] == str(checkout.home)
    assert (said, server.requests) == ("", [])


def test_the_test_command_adds_the_tools_and_reports_pytests_verdict(checkout):
    checkout.cache_llama()
    _, said = checkout.run("setup")
    assert said.endswith("installer/bootstrap.py demo\n")

    started, said = checkout.run("test", "--exit", "1", cwd=checkout.home, expect=1)

    assert started["program"].endswith("pytest")
    assert started["cwd"] == str(checkout.root)
    assert "Next" not in said


def test_signals_reach_the_program_which_decides_the_exit_code(checkout):
    checkout.cache_llama()
    checkout.run("setup")
    for command, send, number, expected in [
        ("demo", os.killpg, signal.SIGINT, 77),
        ("demo", os.kill, signal.SIGINT, 77),
        ("demo", os.kill, signal.SIGTERM, 128 + signal.SIGTERM),
        ("run", os.kill, signal.SIGINT, 77),
    ]:
        with checkout.start(command, "--wait") as process:
            process.stdout.readline()
            send(process.pid, number)
            _, said = process.communicate()
        assert (process.returncode, said) == (expected, "")


def test_an_interrupted_set_up_says_how_to_carry_on_and_does(checkout, server):
    with checkout.start("demo", TALKBOOTH_SETUP_WHEELS=f"{server.address}/trickle") as process:
        next(line for line in process.stderr if "Looking for a prebuilt" in line)
        os.killpg(process.pid, signal.SIGINT)
        _, said = process.communicate()
    assert process.returncode == 130
    assert "To carry on" in said and "Traceback" not in said

    checkout.cache_llama()
    started, _ = checkout.run("demo")
    assert started["arguments"] == ["demo"]


def test_an_index_in_pips_own_file_is_obeyed_and_uvs_settings_are_not(checkout, server):
    checkout.cache_llama()
    del checkout.variables["PIP_INDEX_URL"]
    (checkout.home / "pip.conf").write_text(
        f"[global]\nindex-url = {server.address}/simple\nextra-index-url =\n"
    )
    checkout.variables["PIP_CONFIG_FILE"] = str(checkout.home / "pip.conf")

    checkout.run("setup", UV_INDEX_URL=f"{server.address}/other", UV_REQUIRE_HASHES="1")

    assert {path.split("/")[1] for path in server.requests} == {"simple"}


def test_a_folder_of_wheels_is_enough_without_any_index(checkout, server):
    server.publish_prebuilt("cpu")
    (wheels := checkout.home / "wheels").mkdir()
    for wheel in server.folder.rglob("*.whl"):
        shutil.copy(wheel, wheels)

    checkout.run("setup", PIP_NO_INDEX="1", PIP_FIND_LINKS=str(wheels))

    assert checkout.evaluate("llama_cpp", "ORIGIN") == "prebuilt"
    assert server.requests == []


def test_a_pin_that_the_index_lacks_is_named(checkout):
    (checkout.root / "installer/pins/app.txt").write_text("ctranslate2==3.0\n")
    started, said = checkout.run("demo", expect=2)
    assert started is None
    assert "No matching distribution found for ctranslate2==3.0" in said


def test_help_does_not_start_set_up(checkout, server):
    _, said = checkout.run("--help")
    assert "demo" in said and "test" in said
    assert server.requests == []


@pytest.mark.parametrize("name", ["TALKBOOTH_SETUP_GPU", "TALKBOOTH_SETUP_SYSTEM", "TALKBOOTH_SETUP_WHEELS"])
def test_a_mistyped_setting_is_named(checkout, name):
    _, said = checkout.run("demo", expect=2, **{name: "of"})
    assert f"{name} is 'of'" in said


def test_a_cache_that_cannot_be_written_is_named(checkout):
    _, said = checkout.run("demo", expect=2, TALKBOOTH_SETUP_CACHE=str(checkout.root / "pyproject.toml"))
    assert "Cannot write to" in said and "TALKBOOTH_SETUP_CACHE" in said


@pytest.mark.parametrize(
    ("newer", "advice"), [("exit 0", "python3.12 bootstrap.py demo"), ("exit 127", "Install a newer one")]
)
def test_an_old_python_is_told_the_fix(checkout, newer, advice):
    write_program(checkout.programs, "python3.12", newer)
    as_old = "import sys; sys.version_info = (3, 9, 2); sys.argv = ['bootstrap.py', 'demo']; "
    command = [sys.executable, "-c", as_old + "exec(open('bootstrap.py').read())"]

    result = subprocess.run(command, cwd=INSTALLER, env=checkout.variables, capture_output=True, text=True)

    assert result.returncode == 2
    assert "3.11 or newer, and this is Python 3.9" in result.stderr
    assert advice in result.stderr


def test_the_entry_script_has_no_syntax_that_an_old_python_would_trip_on():
    tree = ast.parse((INSTALLER / "bootstrap.py").read_text(), feature_version=(3, 7))
    assert not [node for node in ast.walk(tree) if isinstance(node, ast.JoinedStr | ast.AnnAssign | ast.arg)]


def test_the_bootstrap_imports_only_the_standard_library():
    imported = set()
    for path in [INSTALLER / "bootstrap.py", *INSTALLER.glob("bootstrapping/*.py")]:
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.Import):
                imported |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level == 0:
                imported.add(node.module.split(".")[0])
    assert imported - sys.stdlib_module_names == {"bootstrapping"}
