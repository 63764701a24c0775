from itertools import pairwise

import naive
import numpy as np
import pytest

import lagloop as ll
from lagloop.dynamics.kalman import Filter, Linearised, Noise
from lagloop.network.derivatives import by_output
from lagloop.network.parameters import parameter_jacobian, parameters_of, with_parameters

# lags, channels, inputs, input lags, hidden, skip
SHAPES = [
    (1, 1, 1, 1, (), False),
    (3, 1, 2, 5, (), True),
    (5, 1, 1, 3, (2,), False),
    (40, 1, 3, 7, (9, 3), True),
    (1, 2, 0, 0, (), False),
    (2, 2, 0, 0, (), True),
    (4, 3, 0, 0, (7,), True),
    (3, 5, 2, 4, (6, 5), True),
    (2, 6, 1, 2, (), False),
]


def network_of(lags, channels, inputs, input_lags, hidden, skip, seed=0, size=0.8):
    random = np.random.default_rng(seed)
    sizes = (lags * channels + inputs * input_lags, *hidden, channels)
    return ll.Network(
        [size * random.standard_normal((units, read)) / np.sqrt(read) for read, units in pairwise(sizes)],
        biases=[0.2 * random.standard_normal(units) for units in sizes[1:]],
        skip=0.3 * random.standard_normal((channels, sizes[0])) / np.sqrt(sizes[0]) if skip else None,
        gains=1.1,
        inputs=inputs,
        input_lags=input_lags or 1,
    )


def drive_for(network, *shape, seed=1):
    return np.random.default_rng(seed).standard_normal((*shape, network.inputs)) if network.inputs else None


def start_for(network, *count):
    return np.random.default_rng(2).uniform(-1, 1, (*count, *network.window.shape))


def test_a_linear_plant_has_its_step_response():
    plant = ll.Network([0.8, 0.0, 0.0, 0.6], activation="linear", inputs=1, input_lags=3)
    series = ll.generate(plant, 30, start=[0.0], inputs=np.ones(30), earlier_inputs=[0.0]).series
    np.testing.assert_allclose(series, 3 * (1 - 0.8 ** np.maximum(np.arange(30) - 1, 0)), atol=1e-14)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("bounds", [None, (-0.3, 0.4)])
def test_one_orbit_agrees_with_the_oracle(shape, bounds):
    network = network_of(*shape).replace(bounds=bounds)
    start, inputs = start_for(network), drive_for(network, 90)
    run = ll.generate(network, 83, start=start, inputs=inputs, transient=7)
    expected = naive.generate_channels(network, 90, start, inputs)
    np.testing.assert_allclose(run.series.reshape(83, -1), expected[7:], atol=1e-12)
    np.testing.assert_array_equal(run.window, run.series[-network.lags :])
    assert run.series.shape == (83, *network.window.shape[1:])


@pytest.mark.parametrize("shape", SHAPES)
def test_each_orbit_of_an_ensemble_has_its_own_network_and_inputs(shape):
    networks = [network_of(*shape, seed=seed) for seed in range(19)]
    starts, inputs = start_for(networks[0], 19), drive_for(networks[0], 19, 40)
    series = ll.generate(networks, 40, start=starts, inputs=inputs).series
    for orbit in (0, 7, 18):
        own = None if inputs is None else inputs[orbit]
        expected = naive.generate_channels(networks[orbit], 40, starts[orbit], own)
        np.testing.assert_allclose(series[orbit].reshape(40, -1), expected, atol=1e-12)


@pytest.mark.parametrize("shape", [(400, 1, 2, 9, (3,), True), (3, 2, 1, 6, (4,), False)])
@pytest.mark.parametrize("orbits", [1, 6])
def test_long_runs_keep_their_inputs_in_step(shape, orbits):
    network = network_of(*shape)
    inputs = drive_for(network, 70_000)
    series = ll.generate([network] * orbits, 70_000, inputs=inputs).series[-1].reshape(70_000, -1)
    for t in (999, 33_333, 69_999):
        np.testing.assert_allclose(series[t], naive.step_channels(network, series[:t], inputs[: t + 1]), atol=1e-11)


def test_a_driven_run_can_be_continued():
    network = network_of(*SHAPES[7])
    inputs = drive_for(network, 60)
    first = ll.generate(network, 25, inputs=inputs)
    rest = ll.generate(network, 35, start=first.window, inputs=inputs[25:], earlier_inputs=inputs[:25])
    np.testing.assert_allclose(rest.series, ll.generate(network, 60, inputs=inputs).series[25:], atol=1e-13)


def test_exponents_of_a_linear_system_are_its_eigenvalues():
    matrix = np.array([[0.9, 0.3, 0.0], [0.0, -0.5, 0.2], [0.0, 0.0, 0.1]])
    found = ll.lyapunov(ll.Network(matrix, activation="linear"), steps=5_000)
    np.testing.assert_allclose(found.exponents, np.log([0.9, 0.5, 0.1]), atol=1e-6)
    assert not found.conditional


@pytest.mark.parametrize("shape", [SHAPES[2], SHAPES[5], SHAPES[6], SHAPES[7]])
def test_exponents_agree_with_dense_jacobians(shape):
    network = network_of(*shape)
    start, inputs = start_for(network), drive_for(network, 1_500)
    found = ll.lyapunov(network, count=None, start=start, inputs=inputs, steps=1_500, transient=0)
    expected = naive.lyapunov_channels(network, start.reshape(network.lags, -1), 1_500, inputs)
    np.testing.assert_allclose(found.exponents, expected, atol=0.02)
    assert found.conditional == bool(network.inputs)


@pytest.mark.parametrize("shape", [SHAPES[1], SHAPES[5], SHAPES[7]])
def test_the_filter_agrees_with_a_dense_one(shape):
    network, random = network_of(*shape), np.random.default_rng(3)
    lags, channels = network.lags, network.channels
    # One channel at a time is the same as all at once only if the map is linear.
    network = network.replace(activation="linear")
    observed, inputs = random.standard_normal((40, channels)), drive_for(network, 40)
    observed[lags:][random.random((40 - lags, channels)) < 0.2] = np.nan
    noise = Noise(0.5, 0.7, shares=tuple(1.0 + np.arange(channels)))
    run = Filter(network, observed, noise, None if inputs is None else network.window.inputs_for(inputs, 0, 40))

    state, covariance = observed[:lags].copy(), np.diag(np.tile(0.7 * np.array(noise.shares), lags))
    for t in range(lags, 40):
        known = None if inputs is None else inputs[: t + 1]
        jacobian = naive.jacobian_channels(network, state, known)
        state = np.vstack([state[1:], naive.step_channels(network, state, known)])
        forecast, covariance = state[-1].copy(), jacobian @ covariance @ jacobian.T
        covariance[-channels:, -channels:] += np.diag(0.5 * np.array(noise.shares))
        seen = np.isfinite(observed[t])
        reading = np.eye(state.size)[-channels:][seen]
        total = reading @ covariance @ reading.T + np.diag(0.7 * np.array(noise.shares)[seen])
        gain = covariance @ reading.T @ np.linalg.inv(total)
        state += (gain @ (observed[t] - forecast)[seen]).reshape(state.shape)
        covariance -= gain @ reading @ covariance
        np.testing.assert_allclose(run.window_before(t + 1), state, atol=1e-10)
        np.testing.assert_allclose(run.forecasts[t], forecast, atol=1e-10)


@pytest.mark.parametrize("shape", [SHAPES[2], SHAPES[6], SHAPES[7]])
@pytest.mark.parametrize("gain", [0.0, 0.3])
def test_sensitivities_at_a_fixed_gain_are_exact(shape, gain):
    network, random = network_of(*shape).replace(bounds=(-0.5, 0.5)), np.random.default_rng(4)
    window, noise = network.window, Noise(gain=gain)
    observed, inputs = random.standard_normal((50, network.channels)), random.standard_normal((50, network.inputs))
    observed[20, 0] = np.nan
    driving = window.inputs_for(inputs, 0, 50)
    frozen = Linearised(network, observed, noise, driving)
    read = by_output(
        network,
        inputs[np.maximum(np.arange(window.lags, 50)[:, None] - np.arange(window.input_lags), 0)].reshape(
            50 - window.lags, -1
        ),
    )
    jacobian = frozen.mix(parameter_jacobian(network, np.hstack([frozen.windows, read]))[1])

    parameters, direction = parameters_of(network), random.standard_normal(len(parameters_of(network)))
    up, down = (
        Linearised(with_parameters(network, parameters + step * direction), observed, noise, driving).whitened
        for step in (1e-7, -1e-7)
    )
    np.testing.assert_allclose(jacobian[:, : len(parameters)] @ direction, (down - up) / 2e-7, atol=1e-5)


def test_two_channels_have_an_attractor():
    turn = 1.3 * np.array([[np.cos(0.7), -np.sin(0.7)], [np.sin(0.7), np.cos(0.7)]])
    found = ll.attractor(ll.Network(turn))
    assert (found.regime, found.dimension, found.window.shape) == ("quasiperiodic", 1, (1, 2))


def test_saved_networks_keep_their_channels_and_inputs(tmp_path):
    network = network_of(*SHAPES[7]).replace(bounds=[(-at, at) for at in range(5)])
    network.save(tmp_path / "plant.lagloop")
    assert ll.load(tmp_path / "plant.lagloop") == network
    assert network.architecture == "3x5+4x2:6:5:5"


@pytest.mark.parametrize("network", [network_of(*SHAPES[2]), network_of(*SHAPES[4])])
@pytest.mark.parametrize(
    "job",
    [
        ll.theory.onset,
        ll.theory.solve,
        ll.theory.onsets,
        ll.theory.closed_form_onsets,
        ll.theory.locking,
        lambda network: ll.theory.branches(network, [1.0]),
        lambda network: ll.theory.bessel_series(network, [0.1]),
        lambda network: ll.theory.bernoulli_series(network, [0.1]),
        lambda network: ll.train(network, np.zeros(50)),
        lambda network: ll.overlap(network, network),
        ll.cycle,
    ],
)
def test_the_papers_methods_refuse_more_than_one_plain_series(network, job):
    with pytest.raises(ll.InputError, match="one channel and no inputs"):
        job(network)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs inputs"),
        ({"inputs": np.ones(9)}, "each of the 10 steps"),
        ({"inputs": np.ones((10, 2))}, "row of 1"),
        ({"inputs": [np.nan] * 10}, "finite"),
    ],
)
def test_wrong_inputs_are_named(options, message):
    with pytest.raises(ll.InputError, match=message):
        ll.generate(network_of(*SHAPES[2]), 10, **options)
