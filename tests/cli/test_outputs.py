import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import lagloop as ll
from lagloop.cli import main

SUNSPOTS = Path(__file__).parents[2] / "examples" / "sunspots.csv"
COMMAND = f'"{sys.executable}" -m lagloop forecast "{SUNSPOTS}" --steps 2 --hidden 0'
posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")


def shell(command, folder):
    return subprocess.run(["bash", "-o", "pipefail", "-c", command], cwd=folder, capture_output=True, check=False)


@posix
def test_output_to_a_stream_is_added_to_what_it_holds(tmp_path):
    (tmp_path / "all.csv").write_text("earlier\n")
    assert shell(f"{COMMAND} --output /dev/stdout >> all.csv", tmp_path).returncode == 0
    assert [line[:4] for line in (tmp_path / "all.csv").read_text().splitlines()] == ["earl", "time", "2009", "2010"]


@posix
def test_outputs_are_written_even_if_nobody_listens(tmp_path):
    assert shell(f"{COMMAND} --output out.csv 2>&1 | true", tmp_path).returncode == 141
    assert len((tmp_path / "out.csv").read_text().splitlines()) == 3


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
def test_a_failed_write_is_an_error():
    assert main(["forecast", str(SUNSPOTS), "--hidden", "0", "--output", "/dev/full"]) == 2


@posix
@pytest.mark.parametrize("locked", ["out.csv", "."])
def test_what_is_read_only_is_refused_before_any_work(tmp_path, locked, capsys, monkeypatch):
    (tmp_path / "out.csv").write_text("kept")
    (tmp_path / locked).chmod(0o555)
    monkeypatch.setattr(ll, "fit", None)
    assert main(["forecast", str(SUNSPOTS), "--output", str(tmp_path / "out.csv")]) == 2
    tmp_path.chmod(0o755)
    assert ("read-only" in capsys.readouterr().err, (tmp_path / "out.csv").read_text()) == (True, "kept")


@posix
def test_being_terminated_leaves_no_draft(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: signal.raise_signal(signal.SIGTERM))
    with pytest.raises(SystemExit, match="143"):
        main(["forecast", str(SUNSPOTS), "--hidden", "0", "--output", str(tmp_path / "out.csv")])
    assert not list(tmp_path.iterdir())


def test_ids_are_printed_as_they_were(tmp_path, capsys):
    ids = ["02134", "1.1", "1.10", "a\u00a0b"]
    rows = "".join(f"{one},{at},{at % 3}\n" for one in ids for at in range(15))
    (tmp_path / "ids.csv").write_text(f"zip,t,y\n{rows}", encoding="utf-8")
    assert main(["forecast", str(tmp_path / "ids.csv"), "--id", "zip", "--steps", "1", "--hidden", "0"]) == 0
    assert [line.split(",")[0] for line in capsys.readouterr().out.splitlines()[1:]] == ids


def test_resampling_says_what_it_merged(capsys):
    assert main(["forecast", str(SUNSPOTS), "--hidden", "0", "--resample", "10", "--json"]) == 0
    printed = capsys.readouterr()
    assert "Averaged 309 values into 31" in printed.err
    assert json.loads(printed.out)["forecast"]["times"][0] == 2010


def test_a_quote_is_no_delimiter(capsys):
    assert main(["forecast", str(SUNSPOTS), "--delimiter", '"']) == 2
    assert "other than a quote" in capsys.readouterr().err
