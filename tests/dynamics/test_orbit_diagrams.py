import numpy as np
import pytest

import lagloop as ll


def switch(bias):
    return ll.Network([2.0], biases=bias)


def test_a_switch_jumps_at_its_folds():
    fold = np.sqrt(2) - np.arctanh(np.sqrt(0.5))  # where tanh(2 x + bias) touches x
    biases = np.linspace(-1, 1, 101)
    found = ll.orbit_diagram(switch, biases[::-1], steps=1)
    up, down = found.series[:, :, 0]
    assert found.parameters.tolist() == biases.tolist()
    assert (up > 0).tolist() == (biases > fold).tolist()
    assert (down > 0).tolist() == (biases > -fold).tolist()
    np.testing.assert_allclose(np.tanh(2 * up + biases), up, atol=1e-14)
    np.testing.assert_allclose(found.amplitudes[0, :, 0], np.sqrt(2) * np.abs(2 * up + biases))


@pytest.mark.parametrize(("carry", "direction", "sign"), [("up", "up", -1), ("down", "down", 1), (None, "fresh", 1)])
def test_one_way_or_none(carry, direction, sign):
    found = ll.orbit_diagram(switch, [-2, 0, 2], carry=carry, start=[0.1])
    assert found.directions == (direction,)
    assert np.sign(found.series[0, :, -1]).tolist() == [-1, sign, 1]


def test_a_state_that_has_died_out_feigns_no_hysteresis():
    def network_at(gain):
        return ll.Network([gain])

    up, down = np.abs(ll.orbit_diagram(network_at, [0.1, 1.5, 2.0]).series[:, :, -1])
    np.testing.assert_allclose(up, down, atol=1e-12)
    assert up[1] == pytest.approx(0.8586, abs=1e-4)
    assert not ll.orbit_diagram(network_at, [0.1, 1.5, 2.0], nudge=0).series.any()


@pytest.mark.parametrize("carry", ["both", None])
def test_divergence_is_a_gap(carry):
    found = ll.orbit_diagram(lambda weight: ll.Network([weight], biases=1, activation="linear"), [0.5, 2], carry=carry)
    np.testing.assert_allclose(found.series[:, 0], 2)
    assert np.isnan(found.series[:, 1]).all()
    assert np.isnan(found.amplitudes[:, 1]).all()


def test_channels():
    found = ll.orbit_diagram(lambda bias: ll.Network([np.zeros((2, 2))], biases=[[bias, -bias]]), [0.3, 1], steps=4)
    assert found.series.shape == (2, 2, 4, 2)
    np.testing.assert_allclose(found.series[1, :, 0], np.tanh([[0.3, -0.3], [1, -1]]))


@pytest.mark.parametrize(
    ("network_at", "parameters", "options", "reason"),
    [
        (switch(0), [1], {}, "a function"),
        (lambda value: value, [1], {}, "Expected a Network"),
        (lambda lags: ll.Network(np.ones(int(lags))), [1, 2], {}, "same shape"),
        (lambda value: ll.Network([value, 1], inputs=1), [1], {}, "driven"),
        (switch, [], {}, "at least one"),
        (switch, [1], {"carry": "round"}, "both, up, down"),
    ],
)
def test_bad_input(network_at, parameters, options, reason):
    with pytest.raises(ll.InputError, match=reason):
        ll.orbit_diagram(network_at, parameters, **options)
