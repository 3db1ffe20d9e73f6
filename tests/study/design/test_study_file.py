import codecs
import traceback

import pytest

from talkbooth.inference.store import catalogue
from talkbooth.study.base.errors import StudyError
from talkbooth.study.design.loading import load_study
from talkbooth.study.design.schedule import schedule
from talkbooth.study.lifecycle.study_folder import create_study, template_names
from tests.study.fakes import SYSTEMS, system, write_items, write_study

GOOD = """\
format = 1
title = "Café für Zoë"

[questions]
whisper = "whisper-base"

[responses]
mode = "text"

[session]
instructions = '''
[blinding]
trials = are short
'''

[[blocks]]
trials = 2

[[blocks]]
trials = 3

[[systems]]
name = "One"
model = "first"

[[systems]]
name = "Two"
model = "second"
"""
SECRET = "sk-proj-T3stK3y0123456789abcdefghijklmnop"


def load(folder, text):
    (folder / "study.toml").write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_study(folder)


def complaint(folder, text):
    with pytest.raises(StudyError) as raised:
        load(folder, text)
    return str(raised.value).replace(str(folder / "study.toml"), "FILE")


@pytest.mark.parametrize("template", template_names())
def test_every_template_loads_uses_models_of_the_catalogue_and_has_a_schedule(tmp_path, template):
    create_study(tmp_path, template)
    study = load_study(tmp_path)
    assert {(kind, name) for kind, name in study.systems_config.wanted()} <= {
        (entry.kind, name) for name, entry in catalogue().items()
    }
    assert len(schedule(study.settings, study.item_ids(), 0)) == study.trials > 1


def test_the_server_that_the_talk_arena_template_offers_loads_once_it_is_uncommented(tmp_path):
    create_study(tmp_path, "talk-arena")
    before, mark, after = (tmp_path / "study.toml").read_text(encoding="utf-8").partition("# [[systems]]")
    assert load(tmp_path, before + (mark + after).replace("# ", "")).senders == {"Cloud model"}


@pytest.mark.parametrize("newline", ["\n", "\r\n"], ids=["LF", "CRLF"])
@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
        (b"", "cp1252"),
    ],
)
def test_every_way_that_notepad_saves_gives_the_same_study(tmp_path, caplog, mark, encoding, newline):
    expected = load(tmp_path, GOOD).settings
    assert load(tmp_path, mark + GOOD.replace("\n", newline).encode(encoding)).settings == expected
    assert ("If letters look wrong" in caplog.text) == (encoding == "cp1252")


MISTAKES = [
    ("trials = 3", "trails = 3", "line 20, blocks[2].trails: unknown key. Did you mean trials?"),
    ("trials = 3", 'trials = "three"', "line 20, blocks[2].trials: should be a whole number"),
    ("trials = 3", "trials = 0", "line 20, blocks[2].trials: should be greater than or equal to 1"),
    ("trials = 3", "", "line 19, blocks[2].trials: this is required"),
    (
        "trials = 3",
        "trials = 3\ntrials = 4",
        "line 21: Cannot overwrite a value. This key or table stands twice",
    ),
    ("trials = 3", 'trials = 3\nboth_bad = "often"', "line 21, blocks[2].both_bad: should be true or false"),
    (
        "trials = 3",
        "trials = 3\nboth_bad = True",
        "line 21: Invalid value. Text needs straight double quotes",
    ),
    ("trials = 3", 'trials = 3\ntasks = "Cook"', "line 21, blocks[2].tasks: should be a list"),
    ("trials = 3", "trials = 3\ntasks = [1]", "line 21, blocks[2].tasks[1]: should be text"),
    (
        "trials = 3",
        'trials = 3\ntasks = ["a"]\nitems = "b"',
        "line 19, blocks[2]: has both `tasks` and `items`",
    ),
    (
        "trials = 3",
        'kind = "rest"',
        "line 20, blocks[2].kind: there is no such kind. Choose from 'pair', 'rating', 'questionnaire', 'break'",
    ),
    (
        "trials = 3",
        'trials = 3\n[[blocks.tasks]]\ntxt = "a"',
        "line 22, blocks[2].tasks[1].txt: unknown key. Did",
    ),
    ("trials = 3", 'trials = 3\nitems = "C:\\Users"', "line 21: Invalid hex value. Write paths with /"),
    ("trials = 3", 'trials = 3\nitems = "gone"', "line 21, blocks[2].items:"),
    (
        "trials = 3",
        "trials = 3\nseed = 4",
        "line 21, blocks[2].seed: unknown key. It belongs before the first",
    ),
    (
        "trials = 3",
        "trials\u00a0= 3",
        "line 20: Expected '=' after a key in a key/value pair. It has a space",
    ),
    ('"text"', "“text”", 'line 8: Invalid value. Use straight quotes ("), not curly ones'),
    ('"text"', '"text”', "line 8: Illegal character '\\n'. Use straight quotes"),
    ('"text"', '"text', "line 8: Illegal character '\\n'. Look here, or just above, for a missing quote"),
    ('"text"', '"written"', "line 8, responses.mode: should be 'both', 'speech' or 'text'"),
    ('"text"', '"both"', "line 22, systems[1]: 'One' has no voice. Set `voice` under [responses]"),
    ('"text"', '"text"\nreveal = true', "line 9, responses.reveal: unknown key. It belongs under [blinding]"),
    ("short\n'''", "short", "line 11: Expected \"'''\"."),
    (
        '"second"',
        '"second"\nurl = "x"',
        'line 29, systems[2].url: unknown key. It belongs under [[systems]] with kind = "server"',
    ),
    (
        '"second"',
        '"second"\ntemperature = 0,5',
        "line 29: Expected newline or end of document after a statement. Write a decimal",
    ),
    ('"second"', '""', "line 28, systems[2].model: this is empty"),
    ('"Two"', '"one"', "line 27, systems[2].name: the name 'one' is used more than once"),
    (
        "[questions]",
        "[[questions]]",
        "line 4, questions: should be a table. Write [questions] with one bracket",
    ),
    ("[session]", '[closing]\nid = "a"\n[session]', "line 10, closing: write [[closing]] with two brackets"),
    (
        "[session]",
        '[texts]\nvote_c = "C"\n[session]',
        "line 11, texts.vote_c: no text has this name. Did you mean",
    ),
    (
        "[session]",
        '[texts]\nprogress = "{nummer}"\n[session]',
        "line 11, texts.progress: nothing fills {nummer}",
    ),
    ("[session]", '[texts]\nask = { text = "a", audio = "gone.wav" }\n[session]', "line 11, texts.ask: "),
    (
        "[session]",
        '[texts]\nask = { text = "a", sound = "a.wav" }\n[session]',
        "line 11, texts.ask.sound: unknown key",
    ),
    (
        "[session]",
        '[[screening]]\nid = "a"\nprompt = "b"\nchoices = ["c"]\naccept = ["d"]\n[session]',
        "line 10, screening[1]: 'd' is not one",
    ),
    (
        "[session]",
        '[[closing]]\nid = "a"\nprompt = "b"\nchoices = [1, 2]\n[session]',
        "line 13, closing[1].choices[1]: should be text",
    ),
    (
        "format = 1",
        'format = 1\nlanguage = "en-GB"',
        "line 2, language: should be a code of two or three small letters",
    ),
    (
        "format = 1",
        "format = 1\nblinding.revel = true",
        "line 2, blinding.revel: unknown key. Did you mean reveal?",
    ),
    ("format = 1", 'format = "one"', "line 1, format: write format = 1 before the first table"),
]


@pytest.mark.parametrize(("old", "new", "expected"), MISTAKES, ids=[each[2][:40] for each in MISTAKES])
def test_a_mistake_is_named_with_its_file_line_key_and_fix(tmp_path, old, new, expected):
    assert f"FILE, {expected}" in complaint(tmp_path, GOOD.replace(old, new).replace("\n", "\r\n"))


def test_a_newer_format_is_refused_before_its_unknown_keys_are(tmp_path):
    text = GOOD.replace("format = 1", "format = 2\nnovelty = true")
    assert (
        complaint(tmp_path, text) == "FILE has format 2, from a newer Talkbooth. Update Talkbooth to open it."
    )


def test_several_mistakes_are_listed_together_and_a_flood_of_them_is_counted(tmp_path):
    lines = complaint(tmp_path, "".join(f"extra{n} = 1\n" for n in range(11)) + GOOD).splitlines()
    assert (len(lines), lines[-1]) == (9, "3 more faults follow these.")


@pytest.mark.parametrize("content", [b"", b"PK\x03\x04\x00\x00\x08\x00 a Word file", b"{\\rtf1 format = 1}"])
def test_a_file_that_is_no_study_at_all_is_refused_by_name(tmp_path, content):
    assert complaint(tmp_path, content).startswith("FILE")


@pytest.mark.parametrize(
    "line",
    [
        'api_key = "{}"',
        'key_variable = "{}"',
        "key_variable = {}",
        "{}",
        '"{}" = true',
        '"{0}" = 1\n"{0}" = 2',
        "[{0}]\n[{0}]",
        'timeout_s = "{}"',
        'url = "https://me:{}@localhost/v1"',
        'url = "https://localhost/v1?key={}"',
        'url = "https://localhost:{}"',
    ],
)
def test_a_key_pasted_by_mistake_is_refused_and_never_repeated(tmp_path, line):
    url = "" if line.startswith("url") else 'url = "http://localhost/v1"\n'
    with pytest.raises(StudyError, match=r"line \d+") as raised:
        load(tmp_path, f'{GOOD}kind = "server"\n{url}{line.format(SECRET)}\n')
    assert SECRET[8:20].lower() not in "".join(traceback.format_exception(raised.value)).lower()


@pytest.mark.parametrize(
    ("name", "advice"), [("study.toml.txt", "Rename it study.toml"), ("notes.txt", "talkbooth new STUDY")]
)
def test_a_folder_without_its_study_file_says_what_to_do(tmp_path, name, advice):
    (tmp_path / name).write_text(GOOD, encoding="utf-8")
    with pytest.raises(StudyError, match=advice):
        load_study(tmp_path)


@pytest.mark.parametrize(
    ("block", "expected"),
    [({}, "takes live questions. Give the block `items`"), ({"items": "items"}, "no reply for item 'rain'")],
)
def test_a_study_that_asks_more_of_recorded_replies_than_they_hold_is_refused(tmp_path, block, expected):
    write_items(tmp_path / "items", {"tea": "Tea?", "rain": "Rain?"})
    write_items(tmp_path / "person", {"tea": "Yes."})
    systems = [system(0), {"name": SYSTEMS[1], "kind": "recorded", "folder": "person"}]
    with pytest.raises(StudyError, match=expected):
        write_study(tmp_path, systems=systems, blocks=[{"trials": 1, **block}])


@pytest.mark.parametrize(("total", "sizes"), [(1, [1, 1, 0]), (5, [1, 1, 4])])
def test_a_study_can_be_cut_or_stretched_for_a_rehearsal(tmp_path, total, sizes):
    settings = write_study(tmp_path, full=True).with_trials(total).settings
    assert [block.trials for block in settings.pair_blocks.values()] == sizes
    assert sum(not each.practice for each in schedule(settings, {}, 1)) == total
