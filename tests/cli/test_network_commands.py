import json
from pathlib import Path

import pandas as pd
import pytest

from lagloop.cli import console, main
from lagloop.kernels import compiler


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(command, toml="", status=0):
        Path("file.toml").write_text(toml)
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def test_the_critical_gain_can_be_compared_with_the_networks_own(run):
    toml = 'lags = 100\nwavenumbers = [17]\nratio = 1.5\nvary = "first"'
    found = json.loads(run("analyze file.toml --json", toml).out)
    assert (found["critical_gain"], found["vary"]) == (pytest.approx(0.02), "first")
    assert (found["regime"], found["dimension"], found["kaplan_yorke"]) == ("periodic", 0, None)
    text = run("analyze file.toml", toml).out
    assert "0.02 for the first layer" in text
    assert "kaplan" not in text


def test_a_picture_that_cannot_be_drawn_is_an_error(run):
    out, err = run("analyze file.toml --plot a.png", 'weights = [3]\nactivation = "linear"', status=2)
    assert "diverged" in out
    assert "a.png was not drawn" in err
    assert not Path("a.png").exists()


def test_learn_runs_the_batch_rule(run):
    assert "Solved" in run("learn file.toml --rule batch --noise 0.1", "lags = 5").out


def test_the_csv_has_a_row_per_cell(run):
    toml = (
        'measure = ["amplitude", "exponents"]\nsteps = 500\n[network]\nlags = 6\nhidden = 3\n[grid]\ngains = [0.5, 3]'
    )
    run("sweep file.toml --output cells.csv", toml)
    table = pd.read_csv("cells.csv")
    assert table["gains"].tolist() == [0.5, 3]
    assert (table.filter(like="amplitude ").shape, table.filter(like="exponents ").shape) == ((2, 3), (2, 5))
    assert table["exponents 1"].tolist() == table["largest_exponent"].tolist()


def test_a_sweep_of_one_diverging_cell_is_drawn(run):
    toml = 'measure = "dimension"\n[network]\nlags = 5\nactivation = "linear"\n[grid]\ngains = [5]'
    assert run("sweep file.toml", toml).out.startswith("1 cell, 0 failed.")
    assert Path("file.png").exists()


def test_a_sweep_counts_its_unknown_cells_and_writes_a_row_for_each(run):
    toml = 'measure = ["regime", "exponents"]\nbudget = 200\n[network]\nweights = [1.5, -1.2]\nactivation = "act"\n'
    toml += '[grid]\ngains = [0.01, 1]\ntransient = [10_000]\nact = ["tanh", "linear"]'
    out = run("sweep file.toml --workers 1 --output cells.csv", toml).out
    assert '"unknown" in 1 of them. A larger budget' in out
    table = pd.read_csv("cells.csv")
    assert table["regime"].tolist() == ["constant", "constant", "unknown", "diverged"]
    assert table.columns[-4:].tolist() == ["exponents 1", "exponents 2", "status", "message"]


@pytest.mark.parametrize("options", ["--workers 0", "--workers 1 --scheduler nowhere"])
def test_bad_workers_are_refused(run, options):
    assert "--workers" in run(f"sweep file.toml {options}", status=2).err


def test_claims_are_wrapped_and_shown_as_they_are(capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "20")
    console.show_prose_table(["holds", "claim"], [["yes", "[bold] one two three"]])
    assert capsys.readouterr().out.splitlines() == ["holds  claim", "yes    [bold] one", "       two three"]


def test_commands_share_one_compile_listener(monkeypatch):
    console.begin([], [])
    monkeypatch.setattr(compiler, "on_first_compile", lambda _: pytest.fail("registered again"))
    console.begin([], [])


def test_a_network_with_biases_gets_its_fixed_points_and_onset(run):
    toml = 'weights = [0, -0.5]\nactivation = "linear"\nbiases = 3'
    found = json.loads(run("analyze file.toml --json", toml).out)
    assert found["fixed_points"] == [{"value": pytest.approx(2), "stable": True}]
    assert (found["critical_gain"], found["onset_frequency"]) == pytest.approx((2, 0.25))
    assert "fixed points     2 (stable)" in run("analyze file.toml", toml).out


@pytest.mark.parametrize("count", [2, 7])
def test_chaos_comes_with_its_duration_and_as_many_exponents_as_asked_for(run, count):
    found = json.loads(run(f"analyze file.toml --json --count {count}", 'lags = 8\ngains = 4\nactivation = "sin"').out)
    assert (found["regime"], len(found["exponents"])) == ("chaotic", count)
    assert "Chaos was seen" in found["note"]
