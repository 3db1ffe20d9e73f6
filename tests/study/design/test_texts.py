import ast
import functools
from importlib.resources import files
from pathlib import Path

import tomlkit

from talkbooth.study.design.loading import load_study
from talkbooth.study.design.texts import usual_texts
from tests.study.fakes import write_study

LOOK_UPS = {"texts", "_texts", "prompt", "recording_for"}


@functools.cache
def source_nodes():
    folders = (Path(str(files(f"talkbooth.{part}"))) for part in ("study", "desktop"))
    sources = (path.read_text(encoding="utf-8") for folder in folders for path in folder.rglob("*.py"))
    return [
        node
        for source in sources
        if "text" in source or "Literal" in source
        for node in ast.walk(ast.parse(source))
    ]


def name_of(node):
    return getattr(node, "attr", getattr(node, "id", None))


def keys_asked_for():
    """The first argument of each look-up and each notice that is set, with both arms of a condition."""
    found = [
        n.args[0]
        for n in source_nodes()
        if isinstance(n, ast.Call) and name_of(n.func) in LOOK_UPS and n.args
    ]
    found += [
        n.value for n in source_nodes() if isinstance(n, ast.Assign) and name_of(n.targets[0]) == "notice"
    ]
    for node in found:
        if isinstance(node, ast.IfExp):
            found += [node.body, node.orelse]
        else:
            yield node


def test_every_text_that_the_code_asks_for_exists():
    asked = {node.value for node in keys_asked_for() if isinstance(node, ast.Constant) and node.value}
    assert {"no_speech", "console_stop"} <= asked
    assert asked - usual_texts().keys() == set()


def test_every_text_is_used():
    words = {n.value for n in source_nodes() if isinstance(n, ast.Constant) and isinstance(n.value, str)}
    built = {
        "".join(part.value if isinstance(part, ast.Constant) else word for part in node.values)
        for node in keys_asked_for()
        if isinstance(node, ast.JoinedStr)
        for word in words
    }
    assert {key.removeprefix("voice_") for key in usual_texts()} - words - built == set()


def test_the_printed_texts_can_be_pasted_into_a_study_as_they_are(tmp_path):
    source = write_study(tmp_path).source
    (tmp_path / "study.toml").write_text(source + tomlkit.dumps({"texts": usual_texts()}), encoding="utf-8")
    assert {key: prompt.text for key, prompt in load_study(tmp_path).settings.texts.items()} == usual_texts()


def test_braces_in_a_translation_or_in_what_fills_it_stay_text(tmp_path):
    texts = write_study(tmp_path, texts={"you_asked": "{ :) {question} }"}).texts
    assert texts("you_asked", question="{question} \\1") == "{ :) {question} \\1 }"
