"""Fitted networks in the data's own units."""

from dataclasses import replace

import numpy as np
from scipy.linalg import block_diag

from lagloop.forecasting.candidates.member import Member
from lagloop.forecasting.preparation.causes import Causes
from lagloop.forecasting.preparation.summaries import Summaries
from lagloop.network.network import Network, bounds_table
from lagloop.network.parameters import without_gains
from lagloop.support.checks import Floats


def in_own_units(member: Member, causes: Causes) -> tuple[Network, Network | None]:
    """For values that are transformed but not standardised, and for every one of the causes' columns.

    A member with an effect gives that, and then the network of what it leaves.
    """
    if member.effect is None:
        return _unscaled(
            _on_window(member.network, member.summaries, causes), member.centre, member.scale, causes
        ), None
    remainder = replace(member, effect=None, summaries=None, centre=0.0)
    # The remainder's centre is moved into the effect, which then simulates by itself.
    return _unscaled(_on_window(member.effect, member.summaries, causes), member.centre, 1.0, causes), in_own_units(
        remainder, causes
    )[0]


def _on_window(network: Network, summaries: Summaries | None, causes: Causes) -> Network:
    """The network that reads the inputs themselves. A wide layer first gets a linear one, so that it stays small."""
    if summaries is None:
        return network
    inputs, state = int(causes.used.sum()), network.window.state
    reading = block_diag(np.eye(state), summaries.matrix(inputs).T)
    shape = {
        "inputs": inputs,
        "input_lags": len(summaries.weights),
        "skip": None if network.skip is None else network.skip @ reading,
    }
    if len(network.weights[0]) <= len(reading):
        return network.replace(weights=[network.weights[0] @ reading, *network.weights[1:]], **shape)
    biases, activation = [None, *(network.biases or ())], ["linear", *network.activation]
    return network.replace(
        weights=[reading, *network.weights], biases=biases, activation=activation, gains=1.0, **shape
    )


def _unscaled(network: Network, centre: Floats | float, scale: Floats | float, causes: Causes) -> Network:
    if np.all(centre == 0) and np.all(scale == 1) and not network.inputs:
        return network
    network, window = without_gains(network), network.window
    centres, scales = (np.broadcast_to(one, window.channels) for one in (centre, scale))
    own = causes.figures[:2, causes.used][:, : window.inputs]
    column_centres, column_scales = window.by_column(centres, own[0]), window.by_column(scales, own[1])
    weights = list(network.weights)
    biases = list(network.biases or (np.zeros(len(matrix)) for matrix in weights))
    weights[0] = weights[0] / column_scales
    biases[0] = biases[0] - weights[0] @ column_centres
    weights[-1] = weights[-1] * scales[:, None]
    skip = None if network.skip is None else np.atleast_2d(network.skip) * scales[:, None] / column_scales
    biases[-1] = biases[-1] * scales + centres - (0.0 if skip is None else skip @ column_centres)
    bounds = None if network.bounds is None else centres[:, None] + scales[:, None] * bounds_table(network)
    if not window.inputs:
        return network.replace(weights=weights, biases=biases, skip=skip, bounds=bounds)

    wide = window._replace(inputs=len(causes.used))
    is_read = wide.by_column(np.ones(window.channels), causes.used) > 0

    def widened(matrix: Floats) -> Floats:
        with_zeros = np.zeros((len(matrix), wide.width))
        with_zeros[:, is_read] = matrix
        return with_zeros

    weights[0], skip = widened(weights[0]), None if skip is None else widened(skip)
    return network.replace(weights=weights, biases=biases, skip=skip, bounds=bounds, inputs=wide.inputs)
