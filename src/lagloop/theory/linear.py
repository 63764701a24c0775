"""Where the resting state loses stability."""

import numpy as np

from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network, as_network, as_plain_network, is_smooth
from lagloop.support.checks import Floats, choice, number
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.theory.response import components, in_phase, is_real_mode


class Onset(Record):
    """The `gain` at which an oscillation starts, and its `frequency` in cycles per step."""

    gain: float
    frequency: float


def varied_layers(network: Network, vary: str) -> int:
    return len(network.weights) if choice(vary, "choice of gains to vary", ("all", "first")) == "all" else 1


def with_gain(network: Network, gain: float, *, vary: str = "all") -> Network:
    """The network with "all" its gains, or only the "first" layer's, set to `gain`."""
    layers = varied_layers(as_network(network), vary)
    return network.replace(gains=(number(gain, "gain"),) * layers + network.gains[layers:])


def with_ratio(network: Network, ratio: float, *, vary: str = "all") -> Network:
    """The network at `ratio` times its critical gain."""
    return with_gain(network, number(ratio, "ratio") * onset(network, vary=vary).gain, vary=vary)


def first_layer(network: Network) -> Floats:
    return network.gains[0] * network.weights[0]


def linear_loop(network: Network) -> Floats:
    """The weights, by lag, of the network linearised at rest, without any skip path."""
    if not is_smooth(as_plain_network(network, "The theory")):
        raise InputError("The theory needs smooth activations, and sign has no slope at zero.")
    outputs, values, deltas = evaluate_fields(network, np.zeros((1, len(network.weights[0]))))
    if any(array.any() for array in (outputs, *values, *(network.biases or ()))):
        raise InputError("The theory needs a network that rests at zero: no biases, and activations with f(0) = 0.")
    if network.bounds is not None and not network.bounds[0] < 0 < network.bounds[1]:
        raise InputError("The theory needs a network that rests at zero, but its bounds leave no room around zero.")
    return np.asarray(deltas[0][0] @ first_layer(network))


def onset(network: Network, *, vary: str = "all") -> Onset:
    """The exact gain at which the resting state loses stability, at finite N, for any weights and depth.

    Linearised, the network is a filter. It oscillates once its response reaches 1 at a frequency where that
    response is real.

    Parameters
    ----------
    vary
        "all" gives the critical value with all layers' gains equal. "first" gives that of the first layer's gain,
        with the others as they are.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> onset(Network([fourier_weights(200, [17]), [[1]]]))
    Onset(gain=0.1, frequency=0.085)
    """
    loop = linear_loop(with_gain(network, 1.0, vary=vary))
    if network.skip is not None and np.abs(np.roots(np.append(1, -network.skip))).max(initial=0.0) >= 1:
        raise InputError("The skip path is unstable by itself, so there is no gain below which the network rests.")
    frequencies, values = in_phase(loop, 1, network.skip)
    if not len(values):
        raise InputError("The resting state of this network is stable at every positive gain, so it has no onset.")
    return Onset(float(values[0] ** (-1 / varied_layers(network, vary))), float(frequencies[0]))


def closed_form_onsets(network: Network, *, vary: str = "all") -> list[Onset]:
    """The paper's closed forms (eqs. 16, 25, 34, 35, 36), for each wavenumber as if it were alone, lowest gain first.

    Sum a wavenumber's components over all paths to the output into ``R exp(-i pi phi)``. The product of the gains is
    then critical at ``2 / (N R sinc(phi))``, and the frequency is ``(K - phi) / N``. The first of these is exact
    without phases and holds for large N with them; `onsets` gives the later ones as running oscillators delay them.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> closed_form_onsets(Network([fourier_weights(200, [17, 29]), [[1, 0.25]]]))
    [Onset(gain=0.1, frequency=0.085), Onset(gain=0.2, frequency=0.145)]
    """
    if as_plain_network(network, "The theory").skip is not None:
        raise InputError("The closed forms do not cover a skip path; use onset.")
    wavenumbers, (coefficients,) = components(linear_loop(with_gain(network, 1.0, vary=vary))[None])
    phases = -np.angle(coefficients) / np.pi
    responses = network.lags / 2 * np.abs(coefficients) * np.sinc(phases)
    responses *= ~is_real_mode(wavenumbers / network.lags) | (coefficients.real > 0)
    return [
        Onset(
            float(responses[k] ** (-1 / varied_layers(network, vary))),
            float((wavenumbers[k] - phases[k]) / network.lags),
        )
        for k in np.argsort(-responses, kind="stable")
        if abs(phases[k]) < 1 - 1e-9
    ]
