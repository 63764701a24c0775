import numpy as np
import pytest

import lagloop as ll
from lagloop.cli import main
from lagloop.designing import trial
from lagloop.designing.lines import Lines, as_lines

LINES = {
    "one": ([0.1234], [0.5]),
    "eight": (np.sqrt([2, 3, 5, 7, 11, 13, 17, 19]) / 9, np.linspace(1, 0.3, 8)),
    "close": ([0.2, 0.2007], [1, 0.2]),
    "unequal": ([0.07, 0.31, 0.22], [300, 1, 0.003]),
    "at both ends": ([0.001, 0.499], [2, 1]),
    "rational": ([1 / 4, 1 / 3, 1 / 6, 1 / 2], [4, 3, 2, 1]),
    "harmonics": (0.0317 * np.array([1, 3, 5, 15]), [1, 0.3, 0.1, 0.001]),
    "nearly locked": ([0.1, 0.30002], [1, 0.05]),
}


def phases(period):
    return np.arange(period) / period


WAVEFORMS = {
    "alternation": np.array([3.0, -1.0]),
    "square": np.sign(phases(20) - 0.47),
    "sawtooth on an offset": 100 + phases(33),
    "pulse": np.eye(48)[5],
    "no fundamental": np.sin(4 * np.pi * phases(30)) + np.cos(6 * np.pi * phases(30)),
    "noise": np.random.default_rng(0).standard_normal(50),
    "three periods": np.tile([0.0, 1, 4, 2], 3),
}


def orbits(network, steps):
    """From a default start, from a small one, and after a kick."""
    random, transient = np.random.default_rng(1), 40 * network.lags
    for start in (None, random.normal(0, 1e-3, network.lags)):
        run = ll.generate(network, steps, start=start, transient=transient)
        yield run.series
    yield ll.generate(network, steps, start=random.normal(run.window, run.series.std()), transient=transient).series


@pytest.mark.parametrize("name", LINES)
def test_the_attractor_has_the_lines_and_no_others(name):
    frequencies, amplitudes = LINES[name]
    network = ll.design(frequencies, amplitudes)
    for series in orbits(network, 12_000):
        angles = 2 * np.pi * np.outer(np.arange(len(series)), frequencies)
        waves = np.hstack([np.cos(angles), np.sin(angles)])
        fitted = np.linalg.lstsq(waves, series, rcond=1e-6)[0]
        np.testing.assert_allclose(np.hypot(*fitted.reshape(2, -1)), amplitudes, rtol=1e-5)
        np.testing.assert_allclose(waves @ fitted, series, rtol=0, atol=1e-4 * min(amplitudes))


def test_independent_lines_make_a_torus_and_rational_ones_a_cycle():
    frequencies = np.sqrt([2, 3, 5]) / 7
    torus = ll.attractor(ll.design(frequencies, [3, 2, 1]))
    assert (torus.regime, torus.dimension) == ("quasiperiodic", 3)
    np.testing.assert_allclose(torus.frequencies, frequencies, atol=1e-9)
    assert ll.attractor(ll.design([1 / 4, 1 / 3])).period == 12


def test_the_theory_finds_the_designed_state_and_calls_it_stable():
    state = ll.theory.solve(ll.design([0.1234], 3))[0]
    assert state.stable
    np.testing.assert_allclose(state.frequencies, [0.1234])
    np.testing.assert_allclose(state.amplitudes, 1.841184, rtol=1e-6)  # where J1 peaks


@pytest.mark.parametrize("name", WAVEFORMS)
def test_the_attractor_is_the_waveform(name):
    waveform = WAVEFORMS[name]
    network = ll.design(waveform=waveform)
    allowed = 0.0101 if name == "no fundamental" else 1e-5
    for series in orbits(network, 3 * len(waveform)):
        errors = [series - np.tile(np.roll(waveform, shift), 3) for shift in range(len(waveform))]
        assert np.sqrt(np.mean(np.square(errors), axis=1)).min() < allowed * waveform.std()


def test_the_trial_rejects_a_network_that_is_half_a_percent_off():
    network = ll.design([0.1, 0.23], [1, 0.5])
    assert trial.failure(network, as_lines([0.1, 0.23], [1, 0.5])) is None
    assert "did not reach" in trial.failure(network, as_lines([0.1, 0.23], [1, 0.5025]))
    assert "did not reach" in trial.failure(network, as_lines([0.1, 0.230005], [1, 0.5]))


def test_a_window_that_is_too_short_is_widened_or_else_refused(monkeypatch):
    comb = 0.1 + 0.004 * np.arange(8)
    monkeypatch.setattr(Lines, "shortest_window", lambda _: 125)
    assert ll.design(comb).lags > 125
    monkeypatch.setattr(Lines, "longest_window", lambda _: 125)
    with pytest.raises(ll.InputError, match="125 lags, but that did not reach it"):
        ll.design(comb)


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        ({"frequencies": [0.3, 0.1, 0.100001]}, "0.1 and 0.100001 are too close together"),
        ({"frequencies": [1e-7]}, "too close to 0"),
        ({"frequencies": [0.4999999]}, "too close to 1/2"),
        ({"frequencies": [0.1, 0.1]}, "more than once"),
        ({"frequencies": [0.7]}, "cycles per step"),
        ({"frequencies": [0.0]}, "cycles per step"),
        ({"frequencies": []}, "1 to 8"),
        ({"frequencies": np.arange(1, 10) / 20}, "1 to 8"),
        ({"frequencies": [np.nan]}, "finite"),
        ({"frequencies": [0.1, 0.2], "amplitudes": [1, 2, 3]}, "one per frequency"),
        ({"frequencies": [0.1, 0.2], "amplitudes": [1, 0]}, "above 0"),
        ({"frequencies": [0.1, 0.2], "amplitudes": [1, 1e-9]}, "rounding"),
        ({"frequencies": [0.1], "amplitudes": 1e-310}, "largest amplitude"),
        ({"waveform": [2, 2, 2]}, "constant"),
        ({"waveform": [[1, 2], [3, 4]]}, "one row"),
        ({"waveform": np.arange(5_000)}, "period is 5,000"),
        ({"waveform": np.arange(1_500) == 0}, "no harmonic"),
        ({"frequencies": [0.1], "waveform": [0, 1]}, "either"),
        ({}, "either"),
    ],
)
def test_refusals_give_the_reason(request_, reason):
    with pytest.raises(ll.InputError, match=reason):
        ll.design(**request_)


def test_the_command_writes_the_network(tmp_path):
    output, values = tmp_path / "network.lagloop", tmp_path / "period.csv"
    assert main(["design", "--frequencies", "0.05,1/3", "--amplitudes", "2,0.5", "--output", str(output)]) == 0
    assert ll.read_network(output) == ll.design([0.05, 1 / 3], [2, 0.5])
    values.write_text("value\n0\n1\n5\n2\n")
    assert main(["design", "--waveform", str(values), "--output", str(output)]) == 0
    assert ll.read_network(output) == ll.design(waveform=[0, 1, 5, 2])


@pytest.mark.parametrize(
    ("frequencies", "name", "reason"),
    [
        ("0.1,x", "a.lagloop", "numbers or fractions"),
        ("0.1,0.1000001", "a.lagloop", "close"),
        ("0.1", "a.toml", "TOML"),
    ],
)
def test_the_command_refuses_in_one_line_and_writes_nothing(frequencies, name, reason, tmp_path, capsys):
    assert main(["design", "--frequencies", frequencies, "--output", str(tmp_path / name)]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert reason in line
    assert not list(tmp_path.iterdir())
