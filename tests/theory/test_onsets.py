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
        (ll.Network([1], biases=1), "biases"),
        (ll.Network([1], activation="sign"), "smooth"),
        (ll.Network([0]), "no onset"),
    ],
)
def test_refusals(network, message):
    with pytest.raises(ll.InputError, match=message):
        theory.onset(network)
