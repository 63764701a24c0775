"""Where a fixed point loses stability."""

import functools
from dataclasses import field

import numpy as np

from lagloop.network.derivatives import evaluate_fields
from lagloop.network.network import Network, as_network, as_plain_network, derived, is_smooth
from lagloop.support.checks import Floats, choice, number
from lagloop.support.errors import InputError
from lagloop.support.records import Record
from lagloop.support.words import in_prose
from lagloop.theory.continuation import KINK, follow
from lagloop.theory.equilibria import FixedPoint, fixed_values
from lagloop.theory.linearisation import MOST_CROSSINGS, Linearisation, decays, linearised
from lagloop.theory.response import components, in_phase, is_dense, is_real_mode

# A fixed point is followed between these loop gains, summed without their signs and with all slopes at 1.
_FIRST_LOOP_GAIN, _LAST_LOOP_GAIN = 1e-2, 1e5
_SAME_POINT = 1e-3  # a fixed point may be named to about three digits
_CLOSED_FORM_ERROR = 0.1  # they are 2% off at phi = 0.9, so more than this is not just a matter of finite N


class Onset(Record):
    """The `gain` at which an oscillation starts, and its `frequency` in cycles per step.

    `value` is the fixed point at that gain. The frequency is 0 where it gives way without oscillating.
    """

    gain: float
    frequency: float
    value: float = field(default=0.0, repr=False)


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


def _smooth(network: Network) -> Network:
    if not is_smooth(as_plain_network(network, "The theory")):
        raise InputError("The theory needs smooth activations, and sign has no slope at zero.")
    return network


def _rests_at_zero(network: Network) -> bool:
    """Whether zero is a fixed point, with every field zero, whatever the gains."""
    outputs, values, _ = evaluate_fields(network, np.zeros((1, len(network.weights[0]))), deltas=False)
    has_room = network.bounds is None or network.bounds[0] < 0 < network.bounds[1]
    return has_room and not any(array.any() for array in (outputs, *values, *(network.biases or ())))


def _without_kink(network: Network, value: float) -> Linearisation:
    if (local := linearised(network, value)).kinked:
        raise InputError(KINK)
    return local


def linear_loop(network: Network) -> Floats:
    """The weights, by lag, of the network linearised at rest, without any skip path."""
    if not _rests_at_zero(_smooth(network)):
        raise InputError(
            "This part of the theory needs a network that rests at zero: no biases, activations with f(0) = 0, and "
            "room between any bounds. fixed_points and onset do not."
        )
    return derived(network, "linear loop", lambda: _without_kink(network, 0.0).through(network))


def onset(network: Network, *, vary: str = "all", about: FixedPoint | float | None = None) -> Onset:
    """The exact gain at which a fixed point loses stability, at finite N, for any weights and depth.

    Linearised, the network is a filter. It oscillates once its response reaches 1 at a frequency where that
    response is real. Gains never scale the biases or the skip path.

    Parameters
    ----------
    vary
        "all" gives the critical value with all layers' gains equal. "first" gives that of the first layer's gain,
        with the others as they are.
    about
        By default, the fixed point at a gain of zero is followed as the rising gain moves it. Given one of
        `fixed_points`, or its value, that point stays where it is: the gains scale only the departures from it, as if
        the biases were adjusted to suit. This says how far a trained network is from oscillating.

    Raises
    ------
    InputError
        For channels or inputs, for a fixed point that sits on a kink, as ReLU's does at zero, or if there is no onset.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> onset(Network([fourier_weights(200, [17]), [[1]]]))
    Onset(gain=0.1, frequency=0.085)
    >>> onset(Network([0, -0.5], activation="linear", biases=3), about=2)
    Onset(gain=2, frequency=0.25)
    """
    layers = varied_layers(_smooth(network), vary)
    if about is None and not _rests_at_zero(network):
        return _moving_onset(network, vary)
    value = 0.0 if about is None else _named_point(network, about)
    local = _without_kink(network, value)
    if local.held:
        raise InputError("This fixed point is held at a bound, so it is stable at every gain and has no onset.")
    product, frequency = _critical_factor(local.through(with_gain(network, 1.0, vary=vary)), network.skip)
    return Onset(product ** (1 / layers), frequency, value)


def _named_point(network: Network, about: FixedPoint | float) -> float:
    named = about.value if isinstance(about, FixedPoint) else number(about, "about", -np.inf)
    values = fixed_values(network)
    nearest = min(values, key=lambda value: abs(value - named), default=np.inf)
    if abs(nearest - named) > _SAME_POINT * max(map(abs, values), default=0.0):
        known = in_prose([f"{value:.6g}" for value in values]) if values else "none"
        raise InputError(f"about must be a fixed point, but {named:.6g} is not; this network has {known}.")
    return nearest


def _critical_factor(loop: Floats, skip: Floats | None) -> tuple[float, float]:
    """The lowest factor on `loop` at which it turns from stable to unstable, and the frequency that then grows."""
    stable_alone = skip is None or decays(skip)
    frequencies, values = in_phase(loop, 1 if stable_alone else MOST_CROSSINGS, skip)
    # Stability can change only at these factors, so one test decides each stretch between them.
    below = 0.0
    for frequency, factor in zip(frequencies.tolist(), (1 / values).tolist()):
        if stable_alone or decays((below + factor) / 2 * loop + skip):
            return factor, frequency
        below = factor
    if stable_alone:
        raise InputError("The resting state of this network is stable at every positive gain, so it has no onset.")
    raise InputError("The skip path is unstable by itself, and no gain was found at which the network rests.")


def _moving_onset(network: Network, vary: str) -> Onset:
    if network.skip is not None and not decays(network.skip):
        raise InputError(
            "The skip path is unstable by itself, so no fixed point can be followed from a gain of zero; give one of "
            "fixed_points as about."
        )
    at_gain = functools.partial(with_gain, network, vary=vary)
    unit = at_gain(1.0)
    paths = np.ones(network.lags)
    for gain, matrix in zip(unit.gains, unit.weights):
        paths = np.abs(gain * matrix) @ paths
    first, last = (np.array([_FIRST_LOOP_GAIN, _LAST_LOOP_GAIN]) / (paths[0] or 1.0)) ** (
        1 / varied_layers(network, vary)
    )
    if (found := follow(at_gain, first, last)) is None:
        raise InputError(f"The fixed point stays stable as the gain rises from zero to {last:.3g}, so it has no onset.")
    point, frequency = found
    return Onset(float(point.gain), frequency, point.value)


def closed_form_onsets(network: Network, *, vary: str = "all") -> list[Onset]:
    """The paper's closed forms (eqs. 16, 25, 34, 35, 36), for each wavenumber as if it were alone, lowest gain first.

    Sum a wavenumber's components over all paths to the output into ``R exp(-i pi phi)``. The product of the gains is
    then critical at ``2 / (N R sinc(phi))``, and the frequency is ``(K - phi) / N``. The first of these is exact
    without phases and holds for large N with them; `onsets` gives the later ones as running oscillators delay them.

    Raises
    ------
    InputError
        Where the wavenumbers do not act alone: for dense weights, such as random ones, or if the first gain is more
        than 10% from the exact `onset`.

    Examples
    --------
    >>> from lagloop import fourier_weights
    >>> closed_form_onsets(Network([fourier_weights(200, [17, 29]), [[1, 0.25]]]))
    [Onset(gain=0.1, frequency=0.085), Onset(gain=0.2, frequency=0.145)]
    """
    if as_plain_network(network, "The theory").skip is not None:
        raise InputError("The closed forms do not cover a skip path; use onset.")
    loop = linear_loop(with_gain(network, 1.0, vary=vary))
    wavenumbers, (coefficients,) = components(loop[None])
    if is_dense(len(wavenumbers), network.lags):
        raise InputError("The closed forms are for a few whole wavenumbers, but these weights are dense; use onset.")
    phases = -np.angle(coefficients) / np.pi
    responses = network.lags / 2 * np.abs(coefficients) * np.sinc(phases)
    responses *= ~is_real_mode(wavenumbers / network.lags) | (coefficients.real > 0)
    order = [k for k in np.argsort(-responses, kind="stable") if abs(phases[k]) < 1 - 1e-9 and responses[k] > 0]
    exponent, exact = -1 / varied_layers(network, vary), in_phase(loop, 1)[1].max(initial=0.0)
    if exact and not (order and abs((responses[order[0]] / exact) ** exponent - 1) <= _CLOSED_FORM_ERROR):
        raise InputError(
            f"The closed forms miss this network's exact onset, {exact**exponent:.4g}, since its wavenumbers do not "
            "act alone; use onset."
        )
    return [Onset(float(responses[k] ** exponent), float((wavenumbers[k] - phases[k]) / network.lags)) for k in order]
