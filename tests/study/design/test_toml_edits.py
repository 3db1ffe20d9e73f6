import re
import tomllib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from talkbooth.study.design.toml_edits import add_entry, set_value, value_at
from talkbooth.study.lifecycle.study_folder import _TEMPLATES, template_names

TEMPLATES = [_TEMPLATES.joinpath(f"{name}.toml").read_text(encoding="utf-8") for name in template_names()]
KEYS = [
    ("title",),
    ("participants",),
    ("responses", "prompt"),
    ("session", "instructions"),
    ("session", "debrief"),
    ("consent", "information"),
    ("blinding", "reveal"),
    ("systems", 0, "prompt"),
    ("systems", 1, "self_names"),
    ("blocks", 0, "instructions"),
    ("machine", "site"),
]
TEXT = st.lists(
    st.sampled_from(['"', '"""', "'''", "\\", "\n", "\r", "\n# ", "\n[x]\n", "a = 1", "é北\u00a0", "w" * 50])
).map("".join)
VALUES = st.one_of(st.none(), st.booleans(), st.integers(0, 9), TEXT, st.lists(TEXT, max_size=2))


def comments(text):
    return re.findall(r"(?m)^# .+", text)


@settings(max_examples=150)
@given(st.sampled_from(TEMPLATES), st.lists(st.tuples(st.sampled_from(KEYS), VALUES), max_size=4))
def test_an_edit_changes_its_own_key_and_keeps_every_comment(template, edits):
    text, expected = template, tomllib.loads(template)
    for key, value in edits:
        text = set_value(text, key, value)
        table = value_at(expected, key[:-1])
        if value is not None:
            (expected.setdefault(key[0], {}) if table is None else table)[key[-1]] = value
        elif table:
            table.pop(key[-1], None)
        assert tomllib.loads(text) == expected
    assert [each for each in comments(text) if each in comments(template)] == comments(template)


FILE = """\
[[systems]]
name = "One"

# About the second.
[[systems]]
# Its name.
name = "Two"  # Short.

# About this computer.
[machine]
"""


def test_a_new_key_or_table_stays_above_the_next_tables_comment():
    assert '"One"\ntemperature = 0.5\n\n# About the second.' in set_value(
        FILE, ("systems", 0, "temperature"), 0.5
    )
    assert '# Short.\n\n[[systems]]\nname = "Three"\n\n# About this' in add_entry(
        FILE, ("systems",), {"name": "Three"}
    )
    assert 'name = "2"  # Short.' in set_value(FILE, ("systems", 1, "name"), "2")


def test_removing_a_table_keeps_the_comment_on_the_next():
    assert set_value(FILE, ("systems", 0), None) == FILE.partition("\n\n")[2]


@pytest.mark.parametrize(
    "text", ['machine = { site = "a" }\n', 'machine.site = "a"\n', '[ "machine" ]\nsite = "a"']
)
def test_other_ways_to_write_a_table_are_edited_too(text):
    assert tomllib.loads(set_value(text, ("machine", "threads"), 2)) == {
        "machine": {"site": "a", "threads": 2}
    }
