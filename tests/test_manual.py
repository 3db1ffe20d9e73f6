"""What the README and docs/ point at exists: files, headings, commands, flags and keys."""

import re
import shlex
import tomllib

import pytest
import typer.main

from talkbooth.desktop.cli import app
from talkbooth.study.design.settings import Settings
from tests.conftest import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
FENCED = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
TALKBOOTH = typer.main.get_command(app)

each_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def prose(page):
    return FENCED.sub("", page.read_text("utf-8"))


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """The file and the anchor of each link that is not to the web."""
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page)):
        yield (page.parent / path).resolve() if path else page, anchor


def broken_links(page):
    return [
        (target.name, anchor)
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


def snippets(page):
    """Each line of a block of code, and each span of code in the prose."""
    lines = [line for block in FENCED.findall(page.read_text("utf-8")) for line in block.splitlines()]
    return lines + [" ".join(span.split()) for span in re.findall(r"`([^`]+)`", prose(page))]


def flags_in(text):
    return set(re.findall(r"(?<![\w-])--[a-z][\w-]*", text))


def flags_of(command):
    return {"--help"} | {flag for each in command.params for flag in (*each.opts, *each.secondary_opts)}


def is_accepted(line):
    command, words = TALKBOOTH, shlex.split(line, comments=True)
    while words and hasattr(command, "commands") and re.match("[a-z]", words[0]):
        command = command.commands.get(words.pop(0))
    return command is not None and flags_in(" ".join(words)) <= flags_of(command)


def refused_commands(page):
    shown = (re.match(r"(?:\$ )?(?:\.venv/bin/)?talkbooth (.*)", each) for each in snippets(page))
    return [found[1] for found in shown if found and not is_accepted(found[1])]


def toml_examples(page):
    return [
        tomllib.loads(text) for text in re.findall("```toml\n(.*?)```", page.read_text("utf-8"), re.DOTALL)
    ]


def commands(group, path=()):
    yield " ".join(path), group
    for name, command in getattr(group, "commands", {}).items():
        yield from commands(command, (*path, name))


@each_page
def test_links_lead_to_files_and_headings_that_exist(page):
    assert broken_links(page) == []


@each_page
def test_commands_exist_and_take_the_flags_that_are_shown(page):
    assert refused_commands(page) == []


@each_page
def test_a_flag_that_is_shown_alone_belongs_to_some_command(page):
    known = {flag for _, command in commands(TALKBOOTH) for flag in flags_of(command)}
    scripts = [*(ROOT / "installer").glob("b*/*.py"), *(ROOT / "tests" / "benchmarks").glob("*.py")]
    known |= {flag for script in scripts for flag in flags_in(script.read_text("utf-8"))}
    # A flag of another program counts if the page shows that program's command too.
    alone = {flag for each in snippets(page) if each.startswith("--") for flag in flags_in(each)}
    in_commands = {flag for each in snippets(page) if not each.startswith("--") for flag in flags_in(each)}
    assert alone - known - in_commands == set()


@each_page
def test_examples_of_a_study_file_are_valid_as_part_of_the_smallest_study(page):
    smallest = toml_examples(ROOT / "docs" / "study-file.md")[0]
    for example in toml_examples(page):
        # The others are of a codebook and of a package.
        if not example.keys() & {"codes", "project"}:
            systems = [
                *example.get("systems", []),
                {"name": "One", "model": "m"},
                {"name": "Two", "model": "m"},
            ]
            Settings.model_validate(smallest | example | {"systems": systems})


def test_every_command_is_in_the_manual():
    manual = "\n".join(each for page in PAGES for each in snippets(page))
    assert [name for name, _ in commands(TALKBOOTH) if f"talkbooth {name}" not in manual] == []


def test_the_readme_links_to_every_page():
    assert set(PAGES[1:]) - {target for target, _ in links(PAGES[0])} == set()


def test_mistakes_in_a_page_are_found(tmp_path):
    page = tmp_path / "page.md"
    page.write_text(
        "# A `good` heading\n[a](#a-good-heading) [b](#bad) [c](gone.md) `talkbooth models fetch`\n"
        "```sh\ntalkbooth rank votes.csv --tie=0  # not --this\ntalkbooth rank votes.csv --size 3\n```\n",
        encoding="utf-8",
    )
    assert broken_links(page) == [("page.md", "bad"), ("gone.md", "")]
    assert refused_commands(page) == ["rank votes.csv --size 3", "models fetch"]


def test_every_source_file_that_the_architecture_names_exists():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    named = re.findall(r"`(\w+)/([\w/]+\.(?:py|sql))`", text)
    assert named
    assert [each for each in named if not (ROOT / each[0] / "talkbooth" / each[0] / each[1]).is_file()] == []
