import lagloop as ll
from lagloop.plot.style import panels


def test_mirror_images_join_the_resting_branch_as_one_curve():
    branches = ll.theory.branches(ll.Network([1]), [0.5, 1.5, 2])
    (line,) = ll.plot.bifurcation(branches, ax=panels()[1][0]).lines
    assert line.get_xdata().tolist() == [0.5, 1.5, 2]
    assert line.get_ydata().round(3).tolist() == [0, 1.821, 2.708]
