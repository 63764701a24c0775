import functools
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import lagloop as ll


@pytest.fixture
def sweep():
    with ThreadPoolExecutor(1) as pool:
        yield functools.partial(ll.sweep_networks, executor=pool)


def test_a_lesson_depends_on_its_own_start_alone(sweep):
    run = functools.partial(sweep, {"lags": 10, "gains": 2}, steps=200, noise=0.01)
    overlaps = run({"start": range(5)}, measure="learning")["overlap"].values
    assert len(set(overlaps.round(6))) == 5
    for measure in ("learning", ["amplitude", "learning"]):
        assert run({"start": [3]}, measure=measure)["overlap"].item() == pytest.approx(overlaps[3], abs=1e-9)


@pytest.mark.parametrize("name", ["ratio", "gains", "steps", "noise"])
def test_a_placeholder_named_like_a_setting_is_only_a_placeholder(sweep, name):
    def amplitudes(placeholder):
        family = {"lags": 40, "wavenumbers": [7, 11], "amplitudes": [1, placeholder], "ratio": 1.5}
        return sweep(family, {placeholder: [0.2, 0.9]})["amplitude"].values

    np.testing.assert_array_equal(amplitudes(name), amplitudes("second"))


def test_amplitudes_on_a_torus_are_those_of_attractor(sweep):
    found = sweep({"weights": [1.5, -1.2]}, {"gains": [1]}, steps=400)["amplitude"].values[0]
    np.testing.assert_allclose(found, ll.attractor(ll.Network([1.5, -1.2])).amplitudes, rtol=1e-4)


@pytest.mark.parametrize("gains", [[5, 6], [5, 0.1]])
def test_diverging_is_a_result(sweep, gains):
    measures = ["amplitude", "dimension", "exponents", "learning"]
    found = sweep({"lags": 5, "activation": "linear"}, {"gains": gains}, measure=measures)
    assert found.attrs["failures"] == 0
    assert found["regime"].values.tolist() == ["diverged" if gain > 1 else "constant" for gain in gains]
    assert (found["outcome"] == "diverged").values.tolist() == [gain > 1 for gain in gains]
    for name in ("rms", "dimension", "largest_exponent", "overlap"):
        assert np.isnan(found[name]).values.tolist() == [gain > 1 for gain in gains]


@pytest.mark.parametrize(
    ("grid", "options", "message"),
    [
        ({"gains": [1]}, {"measure": []}, "at least one measure"),
        ({"gains": [1]}, {"measure": 3}, "Unknown measure"),
        ({"gains": [1]}, {"measure": "regime", "steps": 100}, "steps does not apply to the measure regime"),
        ({"rate": [1, 2]}, {}, "rate does not apply to the measure amplitude"),
        ({"start": [1, 2]}, {"measure": "locking"}, "start does not apply"),
        ({"noise": [0.1]}, {"measure": ["amplitude", "regime"]}, "noise does not apply to the measure regime"),
        ({"gains": [1, 2], "ratio": [2]}, {}, "gains would be lost"),
        ([1], {}, "must each be a dict"),
    ],
)
def test_refusals(sweep, grid, options, message):
    with pytest.raises(ll.InputError, match=message):
        sweep({"lags": 5}, grid, **options)


def test_strong_chaos_has_a_kaplan_yorke_dimension_unless_count_is_too_small(sweep):
    family = {"lags": 24, "hidden": [4, 3], "seed": 1, "activation": "sin"}
    run = functools.partial(sweep, family, {"gains": [5]}, measure="exponents", steps=5_000, transient=500)
    found = run()
    assert found["exponents"].shape == (1, 5)
    assert 16 < found["kaplan_yorke"].item() == pytest.approx(run(count=24)["kaplan_yorke"].item())
    assert np.isnan(run(count=5)["kaplan_yorke"].item())


def test_exponents_are_measured_on_the_noisy_orbit():
    found = ll.sweep_networks({"weights": [1.5]}, {"noise": [0, 0.3]}, measure="exponents")
    expected = [ll.lyapunov(ll.Network([1.5]), noise=noise).exponents[0] for noise in (0, 0.3)]
    np.testing.assert_allclose(found["largest_exponent"], expected, atol=0.02)
