"""Who is one competitor across amendments. Every vote here is made up."""

import csv
import shutil

import pytest

from talkbooth.study.analysis.standings import rank_study, standings
from talkbooth.study.lifecycle import protocol
from talkbooth.study.record import events, layout
from talkbooth.study.record.competitors import follow, labels_of
from talkbooth.study.reporting.export import export_study
from tests.study.analysis.whole_analysis import analyse_study
from tests.study.fakes import FakeRuntime, run_session, without_mirror, write_items, write_study
from tests.study.record.samples import append, query
from tests.study.reporting.panel import Panel, panel_study


def local(name, model, **keys):
    return {"name": name, "model": model, **keys}


X, Y, Z = local("x", "one"), local("y", "two"), local("z", "three")
HEARS = local("y", "two", kind="audio")
SERVER = local("y", "two", kind="server", url="http://127.0.0.1:9/v1")
LONGER = {"responses": {"max_words": 251}}


def setup_of(study):
    return protocol.setup_of(study, FakeRuntime(study).descriptions)


def of(*systems, **tables):
    return {"systems": list(systems), **tables}


def warm(*systems):
    return [each | {"temperature": 0.9} for each in systems]


@pytest.mark.parametrize(
    ("protocols", "first_ones", "competitors"),
    [
        pytest.param([of(X, Y), of(local("ex", "one"), Y)], "ex y", 2, id="a rename"),
        pytest.param([of(X, Y), of(local("y", "one"), local("x", "two"))], "y x", 2, id="a swap of names"),
        pytest.param([of(X, Y), of(X, Y, **LONGER)], "x y", 2, id="max_words"),
        pytest.param([of(X, Y), of(X, Y, responses={"prompt": "Be kind."})], "x y", 2, id="the prompt"),
        pytest.param([of(X, Y), of(X, Y, responses={"voice": "other"})], "x y", 2, id="the voice"),
        pytest.param([of(X, Y), of(X, Y, mode="text")], "x y", 2, id="no voice"),
        pytest.param([of(X, HEARS), of(X, HEARS, questions={"whisper": "w"})], "x y", 2, id="one's Whisper"),
        pytest.param(
            [of(X, HEARS), of(X, HEARS, questions={"quick_decoding": True})], "x y", 2, id="shortcut"
        ),
        pytest.param([of(X, Y), of(*warm(X, Y))], "x y", 2, id="every temperature"),
        pytest.param(
            [of(X, SERVER | {"temperature": 0.7}), of(*warm(X, SERVER))], "x y", 2, id="of two kinds"
        ),
        pytest.param([of(X, Y), of(*warm(local("y", "one"), local("x", "two")))], "y x", 2, id="and a swap"),
        pytest.param([of(X, Y), of(local("ex", "one"), Y, **LONGER)], "ex y", 2, id="a rename and max_words"),
        pytest.param(
            [of(X | {"prompt": "A."}, Y), of(X | {"prompt": "A."}, Y, language="de")], "x y", 2, id="language"
        ),
        pytest.param([of(X, local("y", "one"))] * 2, "x y", 2, id="twins"),
        pytest.param(
            [of(X, local("y", "one")), of(local("p", "one"), local("q", "one"), **LONGER)],
            "p q",
            2,
            id="twins renamed",
        ),
        pytest.param(
            [of(X, local("y", "one")), of(local("y", "one"), local("q", "one"))], "q y", 2, id="one twin"
        ),
        pytest.param([of(X, Y), of(*warm(X), Y)], "x@ y", 3, id="one temperature"),
        pytest.param([of(X, Y), of(*warm(X), Y, **LONGER)], "x@ y", 3, id="one temperature and max_words"),
        pytest.param([of(X, Y, Z), of(*warm(X, Y), Z)], "x@ y@ z", 5, id="two of three"),
        pytest.param([of(X, SERVER), of(X | {"repeat_penalty": 1.2}, SERVER)], "x@ y", 3, id="its own key"),
        pytest.param([of(X, HEARS), of(X | {"whisper": "w"}, HEARS)], "x@ y", 3, id="its own Whisper"),
        pytest.param(
            [of(X, Y | {"prompt": "A."}), of(X, Y | {"prompt": "A."}, responses={"prompt": "B."})],
            "x@ y",
            3,
            id="a prompt that the other does not take",
        ),
        pytest.param([of(X, Y), of(local("x", "new"), local("y", "newer"))], "x@ y@", 4, id="all, not alike"),
        pytest.param([of(X, Y), of(Z, Y)], "x y", 3, id="a replacement"),
        pytest.param([of(X, Y), of(*warm(X), Y), of(*warm(X, Y))], "x@ y@", 4, id="one at a time"),
        pytest.param(
            [of(X, Y), of(*warm(X), Y), of(*warm(X), Y, **LONGER), of(X, Y, **LONGER)],
            "x@ y",
            3,
            id="a return",
        ),
        pytest.param(
            [of(X, Y), of(*warm(X), Y), of(*warm(local("ex", "one")), Y)], "ex@ y", 3, id="versions renamed"
        ),
    ],
)
def test_a_system_is_new_only_if_it_changed_on_its_own(tmp_path, protocols, first_ones, competitors):
    entries = follow([setup_of(write_study(tmp_path, **each)) for each in protocols])
    labels = labels_of(each for entry in entries for each in entry.competitors.values())
    first = [labels[entries[0].competitors[each["name"]]] for each in protocols[0]["systems"]]
    assert ["".join(label.partition("@")[:2]) for label in first] == first_ones.split()
    assert len(set(labels.values())) == competitors


@pytest.mark.parametrize(
    ("items", "rows", "tables", "renewed"),
    [
        (["tea"], "tea,Yes.", LONGER, 0),
        (["tea", "rail"], "tea,Yes.\nrail,No.", {}, 0),
        (["tea"], "tea,Never.", {}, 1),
    ],
    ids=["a limit that it does not have", "more items", "other replies"],
)
def test_beside_recorded_replies_only_other_replies_make_a_new_system(tmp_path, items, rows, tables, renewed):
    def setup(items, rows, **tables):
        shutil.rmtree(tmp_path / "items", ignore_errors=True)
        write_items(tmp_path / "items", dict.fromkeys(items, "Well?"))
        (tmp_path / "replies").mkdir(exist_ok=True)
        (tmp_path / "replies" / "replies.csv").write_text(f"item,text\n{rows}\n", encoding="utf-8")
        systems = [X, {"name": "y", "kind": "recorded", "folder": "replies"}]
        return setup_of(
            write_study(tmp_path, systems=systems, blocks=[{"trials": 1, "items": "items"}], **tables)
        )

    assert protocol.renewed(setup(["tea"], "tea,Yes."), setup(items, rows, **tables)) == renewed


def amended(folder, **tables):
    panel = Panel(panel_study(folder, **tables), trouble=0.2)
    protocol.amend(panel.study, panel.setup, "A reason.")
    return panel


def test_swapped_names_carry_their_votes_into_every_view_and_the_export(tmp_path):
    panel = Panel(panel_study(tmp_path, systems=[X, Y]), trouble=0.2)
    panel.add("P1")
    tested = {"benchmark": "b", "key": "k", "item": "i", "wording": 1, "reference": "r", "synthetic": False}
    plan = {"benchmark": "b", "number": 1, "settings": {}, "sample": False, "cases": ("k",), "judge": None}
    append(
        layout.run_journal(tmp_path, layout.new_writer()),
        [
            events.BenchmarkPlanned(**plan, systems=panel.setup.systems),
            events.Tested(
                **tested, system="x", fingerprint=panel.setup.systems["x"]["fingerprint"], reply="r"
            ),
        ],
    )
    columns = {
        "votes": "model_a",
        "attempts": "system_b",
        "responses": "system",
        "failures": "system",
        "dialogues": "system",
        "benchmark_scores": "system",
    }

    def names():
        return {
            view: query(tmp_path, f"SELECT {x}, count(*) FROM {view} GROUP BY 1")
            for view, x in columns.items()
        }

    before, dialogues = names(), query(tmp_path, "SELECT dialogue FROM dialogues ORDER BY 1")
    later = amended(tmp_path, systems=[local("y", "one"), local("x", "two")])
    swapped = {view: {({"x": "y", "y": "x"}[name], n) for name, n in rows} for view, rows in before.items()}
    assert all(swapped.values()) and {view: set(rows) for view, rows in names().items()} == swapped
    assert query(tmp_path, "SELECT dialogue FROM dialogues ORDER BY 1") == dialogues

    later.add("P2")
    with (export_study(tmp_path, wanted=["csv"]).written.path / "systems.csv").open(
        encoding="utf-8-sig"
    ) as file:
        systems = [(row["name"], row["model"], row["former_names"]) for row in csv.DictReader(file)]
    assert systems == [("x", "two", "y"), ("y", "one", "x")]
    assert "y was named x in earlier sessions, and counts as one system." in rank_study(tmp_path).warnings


def test_a_shared_change_is_named_and_the_votes_can_be_split_by_it(tmp_path):
    Panel(panel_study(tmp_path, systems=[X, Y])).add("P1")
    later = amended(tmp_path, systems=warm(X, Y), **LONGER)
    assert protocol.renewed(setup_of(panel_study(tmp_path / "old", systems=[X, Y])), later.setup) == 0
    later.add("P2")
    analysis = analyse_study(tmp_path)
    assert {(each.name, each.group) for each in analysis.ranking.models} == {("x", 1), ("y", 1)}
    said = "Amendment 1 changed responses.max_words and every system's temperature."
    assert any(caution.startswith(said) for caution in analysis.cautions)
    (split,) = (each for each in analysis.splits if each.by == "amendment")
    assert [(part.value, part.ranking.participants) for part in split.parts] == [("0", 1), ("1", 1)]


def test_a_renamed_system_keeps_its_ratings_and_its_stored_responses(tmp_path, monkeypatch):
    without_mirror(monkeypatch)
    write_items(tmp_path / "items", {"tea": "Tea?"})
    tables = {
        "mode": "text",
        "scales": [{"id": "ease", "prompt": "How easy?", "points": ["Hard", "Easy"]}],
        "blocks": [{"kind": "rating", "trials": 2, "scales": ["ease"], "items": "items"}],
    }
    run_session(write_study(tmp_path, systems=[X, Y], **tables), "P1")
    study = write_study(tmp_path, systems=[local("ex", "one", self_names=["water"]), Y], **tables)
    protocol.amend(study, setup_of(study), "A typo.")
    run_session(study, "P2")
    assert query(tmp_path, "SELECT system FROM generated ORDER BY 1") == [("ex",), ("y",)]
    assert query(tmp_path, "SELECT system, left_out FROM ratings ORDER BY ALL") == [
        ("ex", "named_itself"),
        ("ex", None),
        *[("y", None)] * 2,
    ]
    assert {each.name for each in standings(tmp_path).ratings.scales[0].systems} == {"ex", "y"}
