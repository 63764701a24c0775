import numpy as np
import pytest
from reference import assert_matches, cases_with, network_of, settled

import lagloop as ll

t = np.arange(10_000)


def test_one_real_line():
    found = ll.frequencies(3 + np.cos(0.7 * t[:2000] + 1))
    np.testing.assert_allclose(
        [found.frequencies, found.amplitudes, found.phases], [[0.7 / (2 * np.pi)], [1], [1]], atol=1e-10
    )


def test_no_more_lines_than_there_are():
    found = ll.frequencies(np.sin(0.7 * t[:2000]) + 0.3 * np.sin(1.9 * t[:2000]), count=5)
    np.testing.assert_allclose(found.frequencies, np.array([0.7, 1.9]) / (2 * np.pi), atol=1e-12)
    assert not len(ll.frequencies(np.random.default_rng(0).normal(size=2000)).frequencies)
    assert not len(ll.frequencies([7] * 100).frequencies)


@pytest.mark.parametrize("true", [[0.1234567, 0.1234567 + 3.3e-4], [4.4e-4, 0.31], [0.4997, 0.2], [0.5, 0.2]])
def test_close_lines_and_the_ends_of_the_band(true):
    found = ll.frequencies(np.cos(2 * np.pi * np.outer(t, true)) @ [1, 0.4])
    np.testing.assert_allclose(found.frequencies, true, atol=1e-9)
    np.testing.assert_allclose(found.amplitudes, [1, 0.4], atol=1e-6)


@pytest.mark.parametrize("noise", [0, 0.01])
@pytest.mark.parametrize("base", [[0.381966], [0.381966, 0.1414214], [0.381966, 0.1414214, 0.2718282]])
def test_fundamentals_behind_aliased_combinations(base, noise):
    series = np.tanh(np.cos(2 * np.pi * np.outer(t, base)) @ [1.5, 1.1, 0.8][: len(base)])
    found = ll.frequencies(series + noise * np.random.default_rng(0).normal(size=len(t)))
    np.testing.assert_allclose(found.fundamentals, base, atol=1e-6 if noise else 1e-9)


def test_a_weak_or_missing_fundamental():
    for orders in ([2, 1], [2, 3]):
        found = ll.frequencies(np.cos(2 * np.pi * 0.0731234 * np.outer(t, orders)) @ [1, 0.3])
        np.testing.assert_allclose(found.fundamentals, [0.0731234], atol=1e-10)


def test_spectra_of_several_columns_sum_to_their_variances():
    np.testing.assert_allclose(ll.spectrum(np.cos(np.outer(t, [0.7, 1.9])) * [1, 3]).power.sum(axis=0), [0.5, 4.5])


@cases_with("frequencies")
def test_reference_lines(case):
    network, expected = network_of(case), case["expected"]
    run = ll.generate(network, case["steps"], start=settled(case), fields=True)
    wanted = np.array(expected["frequencies"]["value"]) / network.lags
    units = [ll.frequencies(field, count=40) for field in run.fields.T]
    nearest = [np.abs(unit.frequencies[:, None] - wanted).argmin(axis=0) for unit in units]
    amplitudes = np.array([unit.amplitudes[at] for unit, at in zip(units, nearest)])
    assert_matches(amplitudes, expected["line_amplitude"])
    loudest = [units[unit].frequencies[nearest[unit][line]] for line, unit in enumerate(amplitudes.argmax(axis=0))]
    assert_matches(np.array(loudest) * network.lags, expected["frequencies"])


def test_the_peaks_of_chaos_have_no_fundamentals():
    # A phase that diffuses makes the narrow peak of spiral chaos, and is the same on every processor.
    for seed in range(5):
        phase = np.cumsum(0.7 + 0.05 * np.random.default_rng(seed).normal(size=len(t)))
        found = ll.frequencies(np.tanh(2 * np.cos(phase)))
        assert len(found.frequencies)
        assert not len(found.fundamentals)
    chaos = ll.generate(ll.random_network(32, gains=1.9, activation="sin", rng=0), 20_000, transient=5_000).series
    assert not len(ll.frequencies(chaos).fundamentals)


def test_lines_in_heavy_noise_are_still_fundamentals():
    series = np.cos(2 * np.pi * np.outer(t, [0.381966, 0.1414214])) @ [1, 0.3]
    found = ll.frequencies(series + np.random.default_rng(0).normal(size=len(t)))
    np.testing.assert_allclose(found.fundamentals, [0.381966, 0.1414214], atol=3e-5)
