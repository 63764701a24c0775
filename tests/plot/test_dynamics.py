import numpy as np

import lagloop as ll
from lagloop.plot.style import panels


def test_mirror_images_join_the_resting_branch_as_one_curve():
    branches = ll.theory.branches(ll.Network([1]), [0.5, 1.5, 2])
    (line,) = ll.plot.bifurcation(branches, ax=panels()[1][0]).lines
    assert line.get_xdata().tolist() == [0.5, 1.5, 2]
    assert line.get_ydata().round(3).tolist() == [0, 1.821, 2.708]


def test_an_orbit_diagram_shows_both_ways():
    found = ll.orbit_diagram(lambda bias: ll.Network([2.0], biases=bias), [-1, 0, 1], steps=2)
    ax = ll.plot.orbit_diagram(found, label="Bias", ax=panels()[1][0])
    up, down = (line for line in ax.lines if len(line.get_xdata()))
    assert up.get_xdata().tolist() == [-1, -1, 0, 0, 1, 1]
    assert np.sign([up.get_ydata()[2], down.get_ydata()[2]]).tolist() == [-1, 1]
    assert [text.get_text() for text in ax.get_legend().texts] == ["Going up", "Going down"]


def test_simulated_amplitudes_lie_on_the_branches_in_either_form():
    gains = [0.5, 1.5, 2]
    branches = ll.theory.branches(ll.Network([1]), gains)
    found = ll.orbit_diagram(lambda gain: ll.Network([1], gains=gain), gains, carry=None)
    for simulated in (found, (gains, found.amplitudes[0])):
        theory, dots, _ = ll.plot.bifurcation(branches, simulated=simulated, ax=panels()[1][0]).lines
        np.testing.assert_allclose(dots.get_xydata(), theory.get_xydata(), atol=1e-9)
