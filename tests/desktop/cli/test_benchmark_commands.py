import json

import numpy as np
import pytest
from typer.testing import CliRunner

from talkbooth.desktop.cli import app
from talkbooth.study.base.errors import StudyError
from talkbooth.study.record import layout
from tests.study.analysis.simulated import item_scores, votes, write_tables, write_votes
from tests.study.record import samples


def run(*arguments, typed=None):
    return CliRunner().invoke(app, ["benchmark", *map(str, arguments)], input=typed, catch_exceptions=False)


@pytest.fixture
def files(tmp_path):
    scores, ability = item_scores(6, (15, 9), slope=9, every=1)
    cast = votes(0.1 * ability, np.random.default_rng(0))
    return write_tables(scores, tmp_path), write_votes(cast, tmp_path / "votes.csv")


def test_a_subset_is_chosen_saved_and_used(files, tmp_path):
    (tables, cast), saved = files, tmp_path / "small.json"
    document = json.loads(
        run("subset", *tables, "--size", 8, "--votes", cast, "--out", saved, "--json").stdout
    )
    assert len(set(document["items"])) == len(document["weights"]) == 8
    rs = {x["method"]: x["r"] for x in document["comparison"] if x["size"] == 8}
    assert (document["held_out_r"], document["random_r"], len(rs)) == (rs["factor"], rs["random"], 7)
    assert len(document["preference"]["models"]) == 6
    estimates = json.loads(run("estimate", saved, *tables, "--json").stdout)["models"]
    assert [(x["answered"], x["preference"] is None) for x in estimates] == [(8, False)] * 6
    assert f"{estimates[0]['name']} 8 of 8 {estimates[0]['score']:.3f}" in " ".join(
        run("estimate", saved, *tables).stdout.split()
    )


def test_the_same_seed_prints_the_same_and_the_plain_mean_stands_beside_the_ridge(files):
    first, second = (
        run("subset", *files[0], "--size", 5, "--no-compare", "--votes", files[1]) for _ in range(2)
    )
    assert first.stdout == second.stdout
    assert "Ridge on the subset" in first.stdout and "Plain mean of all items" in first.stdout
    assert "only 6 of the systems" in first.stderr


def test_out_replaces_a_subset_only_when_told_and_nothing_else_ever(files, tmp_path):
    saved = tmp_path / "small.json"
    command = ("subset", *files[0], "--no-compare", "--out")
    sizes = []
    for size, flags, typed in [(13, (), None), (14, (), "n\n"), (15, (), ""), (16, ("--yes",), None)]:
        run(*command, saved, "--size", size, *flags, typed=typed)
        sizes.append(len(json.loads(saved.read_bytes())["items"]))
    assert sizes == [13, 13, 13, 16]
    with pytest.raises(StudyError, match="holds something else"):
        run(*command, files[1], "--size", 3, "--yes")


def test_scores_that_are_only_noise_give_no_subset_file(tmp_path):
    tables = write_tables(item_scores(10, (400,), slope=0)[0], tmp_path)
    command = ("subset", *tables, "--size", 10, "--no-compare")
    assert json.loads(run(*command, "--json").stdout)["supported"] is False
    with pytest.raises(StudyError, match="cannot support a subset of 10 items"):
        run(*command, "--out", tmp_path / "small.json")
    assert not (tmp_path / "small.json").exists()


def test_gap_prints_json_or_tables(files):
    command = ("gap", *files[0], "--items", "--votes", files[1])
    document = json.loads(run(*command, "--json").stdout)
    assert (len(document["models"]), [x["name"] for x in document["benchmarks"]]) == (6, ["t0", "t1"])
    text = " ".join(run(*command).stdout.split())
    assert f"t0 6 {document['benchmarks'][0]['tau']:.2f}" in text
    assert f"Chance gives {document['regression']['chance_r2']:.3f}" in text


def test_gap_takes_a_study_and_says_when_its_votes_are_simulated(tmp_path):
    pairs = [("x", "y"), ("y", "z"), ("x", "z")] * 2
    started, scheduled = samples.opening("SIM1", kind="rehearsal", pairs=pairs)
    systems = {name: {"fingerprint": name} for name in "xyz"}
    started = started.model_copy(update={"setup": started.setup.model_copy(update={"systems": systems})})
    trials = [fact for n in range(1, 7) for fact in samples.trial(n, "model_a" if n < 5 else "tie")]
    samples.append(
        layout.session_journal(tmp_path / "study", layout.new_writer()), [started, scheduled, *trials]
    )
    (tmp_path / "study" / "study.toml").touch()
    (tmp_path / "s.csv").write_text("model,[red]qa\x1b\nX,3\nY,2\nZ,1\n")
    command = ("gap", tmp_path / "s.csv", "--votes", tmp_path / "study")
    with pytest.raises(StudyError, match="no votes that count"):
        run(*command)
    text = " ".join(run(*command, "--rehearsal").stdout.split())
    assert text.startswith("SIMULATED") and "[red]qa\\x1b 3 1.00" in text
