import numpy as np
import pytest
from reference import CASES, assert_matches, cases_with, network_of

import lagloop as ll
from lagloop import theory


@cases_with("critical_equal_gain")
def test_reference_onset(case):
    found = theory.onset(network_of(case))
    assert_matches(found.gain, case["expected"]["critical_equal_gain"])
    assert_matches(found.frequency * case["network"]["N"], case["expected"]["onset_frequency"])


@pytest.mark.parametrize(("name", "vary"), [("onsets_fig5", "all"), ("onsets_output_gain_1", "first")])
def test_reference_later_onsets(name, vary):
    found = theory.onsets(network_of(CASES[name]), vary=vary)
    assert_matches([one.gain for one in found], CASES[name]["expected"]["onset_gains"])


@pytest.mark.parametrize("vary", ["all", "first"])
@pytest.mark.parametrize("seed", range(12))
def test_a_root_crosses_the_unit_circle_at_the_onset(seed, vary):
    network = ll.random_network(4 + 5 * seed, hidden=(3, 2)[: seed % 3], gains=0.7, rng=seed)
    skip = np.random.default_rng(seed).uniform(-0.5, 0.5, network.lags) / network.lags * (seed % 2)
    found = theory.onset(network.replace(skip=skip), vary=vary)

    def largest_root(gain):
        varied = theory.with_gain(network, gain, vary=vary)
        loop = np.prod(varied.gains) * np.linalg.multi_dot([np.eye(1), *varied.weights[::-1]])[0] + skip
        return max(np.roots([1, *-loop]), key=abs)

    assert abs(largest_root(found.gain)) == pytest.approx(1, abs=1e-9)
    assert abs(np.angle(largest_root(found.gain))) / (2 * np.pi) == pytest.approx(found.frequency, abs=1e-9)
    assert all(abs(largest_root(share * found.gain)) < 1 for share in (0.3, 0.9, 0.999))


@pytest.mark.parametrize(
    ("name", "gains"),
    [("onsets_fig5", [0.1, 0.101724477, 0.103574417]), ("critical_overlap", [0.049410588, 0.054816126])],
)
def test_closed_forms_as_printed(name, gains):
    np.testing.assert_allclose(
        [one.gain for one in theory.closed_form_onsets(network_of(CASES[name]))], gains, atol=1e-9
    )


def test_a_phase_raises_the_gain_and_shifts_the_frequency():
    first = theory.closed_form_onsets(network_of(CASES["critical_phase_reorders"]))[0]
    assert (first.gain, first.frequency) == pytest.approx((0.159424021, 0.311))


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (ll.Network([1], biases=1), "stays stable"),
        (ll.random_network(20, hidden=[3], activation="leaky_relu", rng=0), "kink"),
        (ll.Network([0.9, -0.5], activation="relu"), "kink"),
        (ll.Network([0.9, -0.5], activation=(lambda x: max(x, 0.1 * x), lambda x: 1.0 if x > 0 else 0.1)), "kink"),
        (ll.Network([[0.9, -0.5], [1]], activation=["relu", "linear"], biases=[0, 0], bounds=(0, 1)), "kink"),
        (ll.Network([0.5], biases=1, skip=[1.5]), "give one of fixed_points"),
        (ll.Network([0.5, 1], inputs=1), "one channel and no inputs"),
        (ll.Network([1], activation="sign"), "smooth"),
        (ll.Network([0]), "no onset"),
    ],
)
def test_refusals(network, message):
    with pytest.raises(ll.InputError, match=message):
        theory.onset(network)


@pytest.mark.parametrize(
    ("network", "message"),
    [
        (ll.random_network(2000, rng=4), "dense"),
        (ll.Network(ll.fourier_weights(100, [17.4])), "dense"),
        (ll.Network(ll.fourier_weights(100, [[17, 18]], phases=[[-0.5, 0.5]])), "do not act alone"),
    ],
)
def test_closed_forms_refuse_weights_whose_wavenumbers_interfere(network, message):
    with pytest.raises(ll.InputError, match=message):
        theory.closed_form_onsets(network)


def test_an_activation_that_is_smooth_at_zero_is_no_kink():
    elu = ll.Activation(lambda x: x if x > 0 else np.expm1(x), lambda x: 1.0 if x > 0 else np.exp(x))
    assert theory.onset(ll.Network([0, -0.5], activation=elu)).gain == pytest.approx(2)


def test_a_bias_moves_the_fixed_point_and_its_onset():
    # v = tanh(b - g v) flips where g (1 - v^2) = 1. Choosing v gives g and b.
    value = 0.6
    gain = 1 / (1 - value**2)
    found = theory.onset(ll.Network([-1], biases=np.arctanh(value) + gain * value))
    assert (found.gain, found.frequency, found.value) == pytest.approx((gain, 0.5, value), rel=1e-9)


def test_a_fixed_point_that_ends_in_a_fold_or_at_infinity():
    fold = theory.onset(ll.Network([1], activation=(np.exp, np.exp)))  # v = exp(g v)
    assert (fold.gain, fold.frequency) == pytest.approx((1 / np.e, 0), rel=1e-9)
    runaway = theory.onset(ll.Network([0.25, 0.25], activation="linear", biases=1, skip=[0.25, 0]))
    assert (runaway.gain, runaway.frequency) == pytest.approx((1.5, 0), rel=1e-9)


def test_relu_has_an_onset_where_a_bias_keeps_it_off_its_kink():
    found = theory.onset(ll.Network([0.9, -0.5], activation="relu", biases=1))
    assert (found.gain, found.frequency) == pytest.approx((2, np.arccos(0.9) / (2 * np.pi)), rel=1e-9)


@pytest.mark.parametrize("seed", range(6))
def test_a_biased_network_rests_just_below_its_onset_and_not_above(seed):
    random = np.random.default_rng(seed)
    network = ll.random_network(8, hidden=[3], activation=["tanh", "sigmoid"][seed % 2], zero_sum=True, rng=seed)
    network = network.replace(biases=[random.normal(0, 0.2, 3), 0.1], skip=random.uniform(-0.1, 0.1, 8))
    network = network.replace(activation=[network.activation[0], "linear"])
    found = theory.onset(network)
    start = found.value + 1e-4 * random.normal(size=8)
    below, above = (
        ll.attractor(theory.with_gain(network, share * found.gain), start=start) for share in (0.995, 1.005)
    )
    assert below.regime == "constant"
    assert above.frequencies[0] == pytest.approx(found.frequency, abs=0.005)


def test_about_a_fixed_point_only_departures_from_it_are_scaled():
    network = ll.Network([1], gains=1.5)
    point = theory.fixed_points(network)[-1]
    for about in (point, 0.8586):
        found = theory.onset(network, about=about)
        assert (found.gain, found.frequency, found.value) == pytest.approx((1 / (1 - point.value**2), 0, point.value))
    with pytest.raises(ll.InputError, match=r"0\.5 is not"):
        theory.onset(network, about=0.5)


def test_a_gain_can_first_steady_an_unstable_skip_path():
    found = theory.onset(ll.Network([-1], skip=[1.5]))  # the root is 1.5 - gain
    assert (found.gain, found.frequency) == pytest.approx((2.5, 0.5))
