import json
from pathlib import Path

import pytest

import lagloop as ll
from lagloop.cli import main


@pytest.fixture
def learn(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("teacher.toml").write_text("lags = 10\ngains = 2.5\nseed = 3")

    def learn(options, status=0):
        assert main(f"learn teacher.toml --steps 200 {options}".split()) == status
        return capsys.readouterr()

    return learn


def test_the_start_can_be_chosen(learn):
    curves = json.loads(learn("--start-length 1 --start-overlap -0.16 --json").out)["curves"]
    assert (curves["length"][0], curves["overlap"][0]) == pytest.approx((1, -0.16))


def test_a_saved_student_goes_on_from_where_it_stopped(learn):
    first = json.loads(learn("--save student --json").out)["curves"]
    second = json.loads(learn("--student student --json").out)["curves"]
    assert (second["length"][0], second["overlap"][0]) == pytest.approx((first["length"][-1], first["overlap"][-1]))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--student student --save student", "overwrite an input"),
        ("--student student --start-length 1", "not both"),
        ("--student missing.toml", "missing.toml"),
        ("--start-overlap 2", "between -1 and 1"),
    ],
)
def test_refusals(learn, options, message):
    ll.random_network(10, rng=0).save("student")
    assert message in learn(options, status=2).err
