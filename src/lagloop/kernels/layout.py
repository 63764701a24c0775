"""How a network is packed for the kernels. Outside them, only network/packing.py knows this.

A packed network is `(layout, weights, biases)`. Each layer's units are cut into panels of one vector, and a panel
holds one vector of weights per input. Gains are folded into the weights. The first layer's inputs are the
values of a series with its channels interleaved, last first. A skip path is one more of its units per channel, whose
field goes straight to the output. `nodes` has a row each for the fields, values and deltas (derivatives of an output by
the fields) of all units.

Known inputs are no part of this. What they add to the first layer's fields is found ahead, as a `drive` with a row per
step; it is None for a network without inputs, and the compiler then leaves it out.
"""

from lagloop.support.checks import Floats, Integers

type Packed = tuple[Integers, Floats, Floats]

# Columns of `layout`, which has a row per layer. Sizes and offsets count floats.
INPUTS = 0
LIVE = 1  # units times orbits, without padding or skip units
PANELS = 2
STRIDE = 3  # between one input's weights and the next
PANEL_SIZE = 4
WEIGHTS_AT = 5
NODES_AT = 6
CODE = 7
SLOPE_CODE = 8
SKIP_AT = 9  # the first skip unit's place among the nodes, or 0
COLUMNS = 10

FIELDS, VALUES, DELTAS = range(3)
