import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import lagloop as ll
from lagloop.cli import main

EXAMPLES = Path(__file__).parents[2] / "examples"
HOSTILE = "=<script>$\\x$[bold]\x1b[2J"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    shutil.copytree(EXAMPLES, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)

    def run(command, status=0):
        assert main(command.split()) == status
        return capsys.readouterr()

    return run


def test_json_csv_and_a_saved_model_agree_with_python(run):
    expected = ll.fit(ll.read_series("elnino.csv")).forecast(6)
    out, err = run("forecast elnino.csv --steps 6 --json --output out.csv --save model")
    printed = json.loads(out)
    assert printed["forecast"]["values"] == expected.values.tolist()
    assert (printed["forecast"]["times"][0], printed["horizon"]) == ("2011-01-01T00:00:00", expected.horizon)
    assert printed["diagnosis"]["regime"] == "periodic"
    assert "732 values of 'temperature_c'" in err
    assert pd.read_csv("out.csv", dtype=str)["upper"].map(float).tolist() == expected.upper.tolist()
    for command in ("forecast --model model", "forecast elnino.csv --model model"):
        assert run(f"{command} --steps 6 --json").out == out


def test_what_was_set_aside_or_has_changed_is_shown(run):
    series = ll.read_series("elnino.csv")
    run("forecast elnino.csv --save model")
    assert run("check elnino.csv --model model").out == "The series follows the model.\n"

    series.iloc[-1] = 99.5
    series.to_csv("wild.csv")
    out, err = run("forecast wild.csv --json --report page.html --plot wild.png")
    printed = json.loads(out)
    assert (printed["horizon"], printed["outliers"]) == (0, [731])
    assert all(
        "99.5 at 2010-12-01" in text for text in (err, printed["warnings"][0], Path("page.html").read_text("utf-8"))
    )
    assert json.loads(run("forecast wild.csv --json --outliers keep --periods 12 --bounds 0,").out)["outliers"] == []

    series.iloc[660:] = series.iloc[659]
    series.to_csv("stuck.csv")
    assert abs(json.loads(run("check stuck.csv --model model --json --plot stuck.png", 1).out)["change"] - 660) <= 24
    out, err = run("forecast stuck.csv --model model")
    assert out.startswith("Of the data that the model was fitted to")
    assert "The series has changed" in err


def test_users_text_stays_text(run):
    pd.DataFrame({HOSTILE: np.sin(np.arange(200))}).to_csv("odd.csv", index=False)
    out, err = run("forecast odd.csv --report page.html --plot plot.png")
    page = Path("page.html").read_text(encoding="utf-8")
    assert "\x1b" not in out + err
    assert "<script" not in page
    assert "&lt;script&gt;" in page
    assert all(source.startswith("data:") for source in re.findall(r'(?:src|srcset|href)="([^"]*)', page))
    assert page.index("The series is periodic") < page.index("<img")
    assert Path("plot.png").read_bytes().startswith(b"\x89PNG")

    pd.DataFrame({"t": range(40), HOSTILE: -np.arange(40.0) % 3 - 5, "b": 1}).to_csv("wide.csv", index=False)
    run("forecast wide.csv --wide --steps 2 --output all.csv --diagnoses why.csv")
    assert pd.read_csv("all.csv")["series"].tolist() == ["'" + HOSTILE] * 2 + ["b"] * 2
    assert pd.read_csv("all.csv")["forecast"][0] == pytest.approx(-3, abs=1e-4)


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("forecast nowhere.csv", "Cannot read nowhere.csv"),
        ("forecast sunspots.csv --steps -3", "steps must be"),
        ("forecast sunspots.csv --steps many", "--steps"),
        ("forecast sunspots.csv --lags 1,x", "Each lag"),
        ("forecast sunspots.csv --column nope", "'year', 'sunspots'"),
        ("forecast sunspots.csv --output ./sunspots.csv", "would overwrite"),
        ("forecast sunspots.csv --save a --report a", "would overwrite"),
        ("forecast sunspots.csv --output no/such.csv", "does not exist"),
        ("forecast sunspots.csv --plot a.doc", "picture format"),
        ("forecast --model sunspots.csv", "not a lagloop model"),
        ("generate README.md.toml", "Cannot read"),
        ("analyze regime_sweep.toml --count 0", "count"),
        ("sweep chaotic_teacher.toml", "[grid] table"),
        ("reproduce nothing", "Unknown figure"),
    ],
)
def test_bad_input_is_one_sentence(run, command, message):
    out, err = run(command, status=2)
    (line,) = [line for line in err.splitlines() if not line.startswith("Compiling")]
    assert (out, message in line) == ("", True)
    assert Path("sunspots.csv").read_bytes() == (EXAMPLES / "sunspots.csv").read_bytes()


def test_generate_analyze_and_learn(run):
    run("generate chaotic_teacher.toml --steps 40 --fields --output series.csv --plot series.png")
    table = pd.read_csv("series.csv")
    np.testing.assert_allclose(
        table["value"], ll.generate(ll.random_network(50, gains=2.5, activation="sin", rng=0), 40).series
    )
    np.testing.assert_allclose(np.sin(table["field 1"]), table["value"])

    Path("small.toml").write_text("lags = 60\nwavenumbers = [7]\nphases = 0.2\nratio = 1.2\n")
    found = json.loads(run("analyze small.toml --json --plot analysis.png").out)
    assert (found["regime"], found["dimension"]) == ("quasiperiodic", 1)
    assert found["states"][0]["amplitudes"] == pytest.approx(found["amplitudes"], rel=0.02)
    assert "Stable states" in run("analyze small.toml").out

    assert "Reached target" in run("learn chaotic_teacher.toml --save student --plot curves.png").out
    assert ll.overlap(ll.load("student"), ll.read_network("chaotic_teacher.toml")) > 0.999


def test_sweep_stores_and_draws(run):
    Path("small.toml").write_text(Path("locking_sweep.toml").read_text().replace("count = 23", "count = 2"))
    assert "4 cells, 0 failed" in run("sweep small.toml --output cells.csv").out
    assert np.diagonal(ll.load_sweep("small.zarr")["locking"]).tolist() == ["two modes", "locked"]
    assert Path("small.png").stat().st_size > 5_000


def test_reproduce_writes_pictures_numbers_and_claims(run):
    run("reproduce generation-1 3 generation-10 learning-4 --output out")
    assert len(list(Path("out").glob("*.png"))) == 4
    amplitudes = pd.read_csv("out/generation-3.csv")
    np.testing.assert_allclose(amplitudes["simulated 1"], amplitudes["theory 1"], atol=0.02)
    assert pd.read_csv("out/claims.csv").query("figure == 'generation-10'")["holds"].tolist() == ["yes", "no"]


def test_starting_up_loads_nothing_heavy():
    code = (
        "import sys, lagloop.cli; lagloop.cli.main(['--help']); print({'numpy', 'numba', 'pandas'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.endswith(
        "set()\n"
    )


def test_it_works_where_no_cache_can_be_written(tmp_path):
    # A file in the way of each cache folder stops even an administrator.
    shutil.copytree(Path(ll.__file__).parent, tmp_path / "lagloop", ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "lagloop/kernels/__pycache__").touch()
    blocked = dict.fromkeys(("HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"), str(tmp_path / "lagloop/py.typed"))
    code = (
        "import lagloop as ll; print(ll.__file__, ll.generate(ll.Network([2], "
        "activation='linear'), 2, start=[1]).series)"
    )
    done = subprocess.run(
        [sys.executable, "-c", code], cwd=tmp_path, env=os.environ | blocked, capture_output=True, text=True, check=True
    )
    assert done.stdout == f"{tmp_path / 'lagloop/__init__.py'} [2. 4.]\n"


def test_a_doubtful_code_among_many_series_must_be_settled(run):
    steps = np.arange(70)
    table = {"date": pd.date_range("2020", periods=70), "a": np.sin(steps), "b": np.where(steps % 7, np.cos(steps), 99)}
    pd.DataFrame(table).to_csv("wide.csv", index=False)
    assert "--missing 99" in run("forecast wide.csv --wide", status=2).err
    run("forecast wide.csv --wide --steps 1 --missing 99 --output next.csv")
    np.testing.assert_allclose(pd.read_csv("next.csv")["forecast"], [np.sin(70), np.cos(70)], atol=0.01)


def test_last_rows_with_inputs_are_the_future(run, capsys):
    random = np.random.default_rng(0)
    table = pd.DataFrame({"sold": np.nan, "price": random.uniform(1, 2, 300), HOSTILE: random.choice(["a", "b"], 300)})
    truth = 50 - 10 * table.price + 5 * (table[HOSTILE] == "b")
    table.loc[:289, "sold"] = truth + 0.01 * random.standard_normal(300)
    table.to_csv("shop.csv", index=False)
    options = [
        "--inputs",
        f"price,{HOSTILE}",
        "--hidden",
        "0",
        "--json",
        "--save",
        "shop.lagloop",
        "--report",
        "shop.html",
    ]
    assert main(["forecast", "shop.csv", *options]) == 0
    found = json.loads(capsys.readouterr().out)
    np.testing.assert_allclose(found["forecast"]["values"], truth[290:], atol=0.05)
    assert [one["used"] for one in found["diagnosis"]["inputs"]] == [True, True]
    assert "<script>" not in Path("shop.html").read_text(encoding="utf-8")

    assert main(["forecast", "shop.csv", "--model", "shop.lagloop", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["forecast"] == found["forecast"]
    assert main(["check", "shop.csv", "--model", "shop.lagloop"]) == 0
    assert main(["forecast", "shop.csv", "--model", "shop.lagloop", "--steps", "11"]) == 2


def test_a_plant_with_no_future_is_saved_reported_and_validated(run, monkeypatch):
    random = np.random.default_rng(0)
    pump = random.standard_normal(600)
    level = lfilter([0, 1], [1, -0.7], pump) + 0.1 * random.standard_normal(600)
    table = pd.DataFrame({"time_s": 4 * np.arange(600), "pump": pump, "level": level})
    table[:300].to_csv("plant.csv", index=False)
    table[300:].rename(columns={"pump": "u"}).to_csv("later.csv", index=False)

    out, err = run("forecast plant.csv --inputs pump --hidden 0 --save model --report page.html --plot plant.png")
    assert "The input is 'pump', with no future rows." in err
    text, page = " ".join(out.split()), Path("page.html").read_text(encoding="utf-8")
    assert all(part in text for part in ("driven by pump", "last 240 seconds", "fitted to them", "For one, end the"))
    assert "linear model" not in text + page.split("<h2>")[0]
    assert all(part in page for part in ("<h2>Simulation", "inputs that actually occurred"))
    assert not any(part in page for part in ("Trust horizon", "Attractor", "Evidence", "Of the data that"))
    assert json.loads(run("forecast --model model --json").out)["forecast"] is None

    out, err = run("check later.csv --model model --inputs u --json --plot later.png")
    assert "Took 'u' for the model's input 'pump'" in err
    assert json.loads(out)["simulation"]["error"] == pytest.approx(0.1, rel=0.2)
    assert 0.8 < json.loads(out)["simulation"]["coverage"] <= 1

    monkeypatch.setattr(ll, "fit", None)
    for option in ("--steps 5", "--output out.csv"):
        assert "after 1196, but has them for 0" in run(f"forecast plant.csv --inputs pump {option}", status=2).err


def test_the_table_shows_a_whole_day_and_always_the_peak(run):
    day = np.exp(np.cos(2 * np.pi * (np.arange(480) - 35) / 48))
    pd.DataFrame({"load": day}).to_csv("load.csv", index=False)
    assert len(run("forecast load.csv --hidden 0 --steps 48 --save model").out.split("\n\n")[1].splitlines()) == 49
    out = run("forecast --model model --steps 200").out
    assert all(part in out for part in (" 2.718", " 0.367", "some of 200 steps"))


def test_several_columns_are_channels(run):
    outputs = "--output out.csv --plot out.png --report out.html"
    err = run(f"forecast pendulum.csv --column inner,outer --hidden 0 --steps 3 {outputs} --save model").err
    assert "2,000 rows of 'inner' and 'outer'" in err
    run("forecast pendulum.csv --column outer,inner --model model --steps 3 --output swapped.csv")
    pd.testing.assert_frame_equal(pd.read_csv("swapped.csv"), pd.read_csv("out.csv"))
    assert pd.read_csv("out.csv").channel.tolist() == ["inner", "outer"] * 3
    assert "not proof of cause" in Path("out.html").read_text(encoding="utf-8")
