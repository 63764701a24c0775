import _thread
import signal
import threading
import tracemalloc

import naive
import numpy as np
import pytest
import scipy.special
from hypothesis import given
from hypothesis import strategies as st
from reference import CASES, assert_matches, cases_with, network_of, start_of

import lagloop as ll


def assert_follows_its_rule(networks, steps, random):
    starts = random.uniform(-1, 1, (len(networks), networks[0].lags))
    run = ll.generate(networks, steps, start=starts, fields=True)
    for orbit in {0, len(networks) - 1}:
        outputs, fields = naive.one_step(networks[orbit], starts[orbit], run.series[orbit])
        np.testing.assert_allclose(run.series[orbit], outputs, rtol=0, atol=1e-12)
        np.testing.assert_allclose(run.fields[orbit], fields, rtol=0, atol=1e-12)
        np.testing.assert_array_equal(run.window[orbit], np.append(starts[orbit], run.series[orbit])[steps:])


@pytest.mark.parametrize("count", [1, 3, 19])
@given(
    lags=st.sampled_from([1, 2, 3, 7, 31, 33, 64, 97, 171, 257, 700]),
    hidden=st.lists(st.integers(1, 12), max_size=3),
    names=st.lists(st.sampled_from(["tanh", "sin", "arctan", "sign"]), min_size=4, max_size=4),
    steps=st.sampled_from([1, 5, 37, 531, 777]),
    extras=st.booleans(),
)
def test_every_path_agrees_with_a_naive_loop(count, lags, hidden, names, steps, extras):
    random = np.random.default_rng(lags)
    shape = {"hidden": hidden, "activation": names[: len(hidden) + 1], "rng": random}
    networks = [ll.random_network(lags, gains=random.uniform(0.5, 2, len(hidden) + 1), **shape) for _ in range(count)]
    if extras:
        biases = [random.normal(0, 0.3, width) for width in (*hidden, 1)]
        networks = [network.replace(biases=biases, skip=random.uniform(-0.5, 0.5, lags) / lags) for network in networks]
    assert_follows_its_rule(networks, steps, random)


@pytest.mark.parametrize(("lags", "count", "steps"), [(16_001, 1, 1_500), (300, 1, 70_001), (90, 17, 9_001)])
def test_long_windows_and_runs_of_many_chunks(lags, count, steps):
    networks = [ll.random_network(lags, hidden=2, gains=2, activation="sin", rng=seed) for seed in range(count)]
    assert_follows_its_rule(networks, steps, np.random.default_rng(0))


@pytest.mark.parametrize("count", [1, 8])
@pytest.mark.parametrize(
    "own",
    [
        (lambda x: x / (1 + abs(x)), lambda x: (1 + abs(x)) ** -2),
        (scipy.special.erf, lambda x: 2 / np.sqrt(np.pi) * np.exp(-x * x)),
    ],
    ids=["compiled", "interpreted"],
)
def test_own_activation(own, count):
    networks = [ll.random_network(9, hidden=3, gains=3, activation=own, rng=seed) for seed in range(count)]
    assert_follows_its_rule(networks, 50, np.random.default_rng(0))


def test_mixed_activations_run_together():
    networks = [ll.random_network(9, gains=2, activation=("tanh", "sin")[seed % 2], rng=seed) for seed in range(10)]
    assert_follows_its_rule(networks, 50, np.random.default_rng(0))


def test_ties_go_to_plus_one_whatever_the_gain():
    random = np.random.default_rng(0)
    network, start = (
        ll.Network(random.choice([-1, 1], 400), gains=0.1, activation="sign"),
        random.choice([-1.0, 1.0], 400),
    )
    run = ll.generate(network, 2_000, start=start, fields=True)
    assert (run.fields == 0).any()
    np.testing.assert_array_equal(run.series, naive.generate(network, 2_000, start))


def test_reference_trajectory():
    case = CASES["trajectory_tanh"]
    assert_matches(ll.generate(network_of(case), 24, start=start_of(case)).series, case["expected"]["outputs"])


@cases_with("field_amplitude")
def test_reference_amplitudes(case):
    run = ll.generate(network_of(case), case["steps"], start=start_of(case), transient=case["transient"], fields=True)
    assert_matches(np.sqrt(2 * (run.fields**2).mean(axis=0)), case["expected"]["field_amplitude"])
    assert_matches(np.sqrt((run.series**2).mean()), case["expected"]["output_rms"])


@pytest.mark.parametrize("lags", [20, 500])
def test_continuing_and_discarding_equal_one_long_run(lags):
    network = ll.Network([ll.fourier_weights(lags, [3], phases=0.2), [1]], gains=2 / np.sqrt(lags))
    whole, first = ll.generate(network, 3_000), ll.generate(network, 1_234)
    np.testing.assert_allclose(ll.generate(network, 1_766, start=first.window).series, whole.series[1_234:], atol=1e-11)
    np.testing.assert_array_equal(ll.generate(network, 1_766, transient=1_234).series, whole.series[1_234:])


def test_a_transient_needs_no_memory():
    network = ll.random_network(10, gains=2, rng=0)
    ll.generate(network, 1)
    tracemalloc.start()
    ll.generate(network, 1, transient=5_000_000, noise=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 3_000_000


@pytest.mark.parametrize("count", [1, 20])
def test_noise_is_fed_back(count):
    series = ll.generate([ll.Network([0.8], activation="linear")] * count, 100_000, noise=0.3).series
    kicks = series[:, 1:] - 0.8 * series[:, :-1]
    np.testing.assert_allclose(kicks.std(axis=1), 0.3, rtol=0.02)
    np.testing.assert_allclose(series.std(axis=1), 0.3 / np.sqrt(1 - 0.64), rtol=0.03)
    assert len(np.unique(kicks[:, 0])) == count


def test_threads_do_not_change_the_result():
    networks = [ll.random_network(70, gains=2.5, activation="sin", rng=seed) for seed in range(50)]
    runs = [ll.generate(networks, 5_000, noise=0.01, threads=threads).series for threads in (1, 3)]
    np.testing.assert_array_equal(*runs)


def test_divergence_is_reported_and_spares_the_others():
    with pytest.raises(ll.DivergenceError, match="step 1024"):
        ll.generate(ll.Network([2.0], activation="linear"), 5_000, start=[1.0])
    networks = [ll.Network([weight], activation="linear") for weight in (1, 2, 1, 1, 1, 1)]
    with pytest.warns(RuntimeWarning, match="1 of 6"):
        run = ll.generate(networks, 5_000, start=[1.0])
    assert run.diverged_at.tolist() == [0, 1024, 0, 0, 0, 0]
    assert np.isnan(run.series).sum() == 5_000 - 1023


@pytest.mark.parametrize("count", [1, 40])
def test_an_endless_run_can_be_interrupted(count):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job ignores it
    threading.Timer(0.2, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt):
        ll.generate([ll.random_network(10, gains=2, rng=0)] * count, 1, transient=10**14)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"steps": -1}, "steps"),
        ({"steps": 10**12}, "limit"),
        ({"start": [1, 2]}, "window of 3"),
        ({"noise": np.nan}, "noise"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.generate(ll.Network([1, 2, 3]), **({"steps": 5} | options))


@pytest.mark.parametrize(("lags", "count"), [(5, 1), (5, 20), (400, 1)])
def test_outputs_stay_within_each_networks_bounds(lags, count):
    free = ll.random_network(lags, hidden=3, gains=3, rng=0)
    networks, start = [free.replace(bounds=(-0.2, 0.1 + 0.1 * (index % 2))) for index in range(count)], np.ones(lags)
    for network, series in zip(networks, ll.generate(networks, 600, start=start).series):
        expected = [
            naive.step(network, window)[0]
            for window in np.lib.stride_tricks.sliding_window_view(np.append(start, series[:-1]), lags)
        ]
        np.testing.assert_allclose(series, expected, atol=1e-10)
        assert np.isin(series, network.bounds).any()


def test_an_orbit_held_at_a_bound_forgets_every_disturbance():
    held = ll.Network([2.0], activation="linear", bounds=(-1, 1))
    assert ll.lyapunov(held, start=[0.1], steps=100).exponents.tolist() == [-np.inf]
