import json
import subprocess
import sys

import pytest
import typer
from pytest import approx
from typer.testing import CliRunner

from talkbooth.desktop.cli.rank import rank
from talkbooth.desktop.cli.result_printing import print_result
from talkbooth.study.analysis.findings import WeighedRanking
from talkbooth.study.base.errors import StudyError
from talkbooth.study.reporting.result_tables import ranking
from tests.ranking.votes import ranked, ranked_by
from tests.study.record.samples import query, write_session

VOTES = "model_a,model_b,winner\n" + "x,y,model_a\n" * 3 + "x,y,model_b\n"


def run(*arguments):
    app = typer.Typer()
    app.command()(rank)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def votes(tmp_path):
    def write(text=VOTES):
        (tmp_path / "votes.csv").write_text(text, encoding="utf-8")
        return tmp_path / "votes.csv"

    return write


def test_json_is_one_document_and_all_else_goes_to_standard_error(votes):
    result = run(votes(), "--json")
    document = json.loads(result.stdout)
    assert (document["votes"], document["participants"], document["simulated"]) == (4, None, False)
    assert "too few votes" in document["verdict"]
    best = document["models"][0]
    assert (best["name"], best["group"], best["provisional"]) == ("x", 1, False)
    assert [best[key] for key in ("score", "se", "low", "high")] == approx(
        [0.549, 0.577, -0.582, 1.681], abs=1e-3
    )
    assert "winner = 'winner'" in result.stderr
    assert document["warnings"][0] in result.stderr


def test_the_table_has_a_row_per_model_between_the_verdict_and_the_warnings(votes):
    text = " ".join(run(votes()).stdout.split())
    assert "x 0.55 -0.58 to 1.68 1-2 3 0 1 y -0.55 -1.68 to 0.58 1-2 1 0 3" in text
    assert text.index("too few votes") < text.index("Ranking from 4 votes") < text.index("Warning:")
    assert "simulated" not in text.lower()


def test_flags_choose_the_columns_and_labels(votes):
    path = votes("who,l,r,code,times\np,x,y,2,3\nq,x,y,1,1\nq,x,y,3,2\n")
    flags = (
        "--model-a l --model-b r --winner code --participant who --count times --a-wins 1 --b-wins 2 --tie 3"
    )
    document = json.loads(run(path, "--json", *flags.split()).stdout)
    assert document["participants"] == 2
    assert [document["models"][0][key] for key in ("name", "wins", "ties", "losses")] == ["y", 3, 2, 1]


def test_a_file_with_no_votes_says_so(votes):
    path = votes("model_a,model_b,winner\n")
    assert "nothing to rank" in run(path).stdout
    assert json.loads(run(path, "--json").stdout)["models"] == []


def test_simulated_votes_in_a_file_are_headed_so(votes):
    path = votes("model_a,model_b,winner,simulated\nx,y,a,true\n")
    assert run(path, "--rehearsal").stdout.startswith("SIMULATED")
    assert "nothing to rank" in run(path).stdout


def test_names_are_printed_as_text_and_never_obeyed(votes):
    text = run(votes(VOTES.replace("x", "[bold]:smile:").replace("y", "\x1b[2J很好"))).stdout
    assert "[bold]:smile:" in text
    assert "\\x1b[2J很好" in text
    assert "\x1b" not in text


def test_a_long_name_costs_no_digits(capsys):
    print_result([ranking.scores(WeighedRanking(**vars(ranked("n" * 150 + "-B 3000:1000"))))])
    text = capsys.readouterr().out
    assert "0.51 to 0.59 1 3,000 0 1,000" in " ".join(text.split())
    assert "…" not in text


def test_groups_and_provisional_scores_are_marked(capsys):
    print_result([ranking.scores(WeighedRanking(**vars(ranked_by("A-B 2:1, C-D 3:0"))))], simulated=True)
    text = capsys.readouterr().out
    assert "6 votes by 1 participant (simulated)" in text
    assert text.index("Group 1") < text.index("Group 2") < text.index("C †") < text.index("† Provisional")


@pytest.mark.parametrize("rehearsal", [False, True])
@pytest.mark.parametrize("name", ["", "study.toml"])
def test_a_folder_or_its_study_file_is_ranked_as_a_study(tmp_path, name, rehearsal):
    write_session(tmp_path, "P1", ["model_a"] * 3)
    write_session(tmp_path, "SIM1", ["model_a"] * 2, kind="rehearsal")
    document = json.loads(run(tmp_path / name, "--json", *["--rehearsal"] * rehearsal).stdout)
    assert (document["votes"], document["simulated"]) == (2 if rehearsal else 3, rehearsal)


def test_column_flags_are_refused_for_a_study(tmp_path):
    with pytest.raises(StudyError, match="is a study"):
        run(tmp_path, "--no-participant")


def test_loading_the_command_loads_nothing_heavy():
    code = "import sys, talkbooth.desktop.cli.rank; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert "typer" in loaded
    assert not {"numpy", "scipy", "duckdb", "PySide6", "llama_cpp", "onnxruntime"} & set(loaded)


RING = "judge,model_a,model_b,winner,length_a,length_b,room\n" + "".join(
    f"p{n},{a},{b},{winner},{9 + n * times % 7},9,r{n % 2}\n"
    for n in range(10)
    for times, (a, b, winner) in enumerate(["xya", "yxb", "yza", "zya", "yza", "yza", "zxa", "xzb", "xxa"])
)


def test_all_shows_every_section_and_the_default_none(votes):
    sections = ["Other scales", "Differences", "Wins, ties and losses", "Elo (K = 4", "being twice as long"]
    sections += [
        "not transitive: x > y > z > x",
        "failed: 10 of 10",
        "Other ways to count",
        "r1, from 40 votes",
    ]
    calm, full = run(votes(RING)).stdout, run(votes(RING), "--all", "--by", "room").stdout
    assert [section for section in sections if section not in full or section in calm] == []
    assert "v 1 v 2 v 3" in " ".join(full.split())
    assert "1 x 20-0-0 0-0-20 2 y 0-0-20 30-0-10 3 z 20-0-0 10-0-30" in " ".join(full.split())


def test_json_gains_a_key_for_each_flag(votes):
    calm = json.loads(run(votes(RING), "--json").stdout)
    full = json.loads(run(votes(RING), "--json", "--all", "--by", "room", "--bootstrap", 100).stdout)
    added = {"elo", "elo_note", "controlled", "transitivity", "attention", "sensitivity", "splits"}
    assert set(full) - set(calm) == added
    assert (calm["bootstrap"], full["bootstrap"]["rounds"]) == (None, 100)
    assert [part["value"] for part in full["splits"][0]["parts"]] == ["r0", "r1"]


def test_every_flag_works_on_a_study_and_unblinds_once(tmp_path):
    write_session(tmp_path, "P1", ["model_a", "tie", "model_b"], pairs=[("x", "y"), ("y", "x"), ("x", "x")])
    text = run(tmp_path, "--all", "--by", "block", "--by", "site", "--bootstrap", 100).stdout
    assert all(
        words in text for words in ("Block 1, from", "(none), from", "failed: 1 of 1", "100 bootstrap")
    )
    assert query(tmp_path, "SELECT count(*) FROM log WHERE kind = 'unblinded'") == [(1,)]
