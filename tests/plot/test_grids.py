import io

import numpy as np
import pytest
import xarray

import lagloop as ll
from lagloop.plot.style import panels, render


def drawn(cells, name="result", **axes):
    cells = np.array(cells)
    coordinates = [(axis, axes.get(axis, range(size))) for axis, size in zip("xy", cells.shape)]
    values = xarray.DataArray(cells, coordinates, name=name)
    figure, (ax,) = panels()
    ll.plot.phase_diagram(values, ax=ax)
    render(figure, io.BytesIO(), "png")
    return ax


def colours(labels):
    legend = drawn(labels).get_legend()
    return {text.get_text(): patch.get_facecolor() for text, patch in zip(legend.get_texts(), legend.get_patches())}


@pytest.mark.parametrize("shape", [(1,), (2,), (2, 3)])
def test_a_result_with_no_values_says_so(shape):
    assert [text.get_text() for text in drawn(np.full(shape, np.nan)).texts] == ["No cell has a finite result"]


def test_a_curve_leaves_out_what_is_not_finite():
    assert drawn([1, np.nan, -np.inf, 4]).lines[0].get_xydata().tolist() == [[0, 1], [3, 4]]


def test_a_single_cell_fills_the_picture():
    assert drawn(["locked"]).get_xlim() == (-0.5, 0.5)


def test_a_label_keeps_its_colour_and_shares_it_with_no_other():
    every = colours(["rest", "locked", "two modes", "coexisting", "none", "another"])
    assert len(set(every.values())) == 6
    assert colours(["locked", "two modes"]).items() <= every.items()


@pytest.mark.parametrize("values", [xarray.DataArray(1.0), xarray.DataArray([]), xarray.Dataset(), np.ones(3)])
def test_it_needs_one_result_over_an_axis(values):
    with pytest.raises(ll.InputError, match="one result of a sweep"):
        ll.plot.phase_diagram(values)


def test_regimes_are_listed_from_rest_to_chaos_and_only_one_is_grey():
    regimes = ["constant", "periodic", "quasiperiodic", "chaotic", "diverged", "unknown"]
    shades = colours(sorted(regimes))
    assert list(shades) == regimes
    assert [label for label, shade in shades.items() if np.ptp(shade[:3]) < 0.1 < shade[0]] == ["constant"]
    painted = drawn(sorted(regimes)).collections[0].get_facecolors()
    np.testing.assert_allclose(painted, [shades[label] for label in sorted(regimes)])


def exponent_colours(row):
    return drawn([row, row], "largest_exponent").collections[0].get_facecolors()[::2, :3]


def test_weak_chaos_stands_out_from_tori_however_negative_the_rest():
    row = [1, 0.03, 1e-5, -0.2, -0.3, -700, -np.inf, np.nan]
    _, chaos, torus, stable, _, steep, erased, missing = exponent_colours(row)
    assert chaos[0] > chaos[2] + 0.15
    assert stable[2] > stable[0] + 0.15
    assert torus.min() > 0.9 > missing.max()
    assert steep.tolist() == erased.tolist() != missing.tolist()


@pytest.mark.parametrize("other", [-0.5, 0.5, 0, -np.inf, np.nan])
def test_tori_stay_pale_when_one_side_of_zero_is_empty(other):
    assert exponent_colours([2e-5, -2e-5, other])[:2].min() > 0.9


@pytest.mark.parametrize("ends", [(0.7, 5), (5, 0.7), (1.1, 1.9), (0.5, 120), (1e-12, 1e-7)])
@pytest.mark.parametrize("cells", [np.ones(8), np.ones((8, 2)), np.full((8, 2), "chaotic")])
def test_equal_ratios_get_a_log_axis_with_round_ticks(ends, cells):
    ax = drawn(cells, x=np.geomspace(*ends, 8))
    ticks = [float(text.get_text().replace("\N{MINUS SIGN}", "-")) for text in ax.get_xticklabels()]
    assert ax.get_xscale() == "log"
    assert all(float(f"{tick:.2g}") == tick for tick in ticks)
    assert 3 <= sum(min(ends) <= tick <= max(ends) for tick in ticks) <= 9


def test_round_values_label_their_own_cells():
    assert [text.get_text() for text in drawn(np.ones(3), x=[32, 64, 128]).get_xticklabels()] == ["32", "64", "128"]


def test_a_band_is_named_in_the_legend_and_a_lone_curve_has_none():
    _, (ax,) = panels()
    ll.plot.phase_diagram(xarray.DataArray([[1, 2, 3], [2, 4, 6]], [("x", [0, 1]), ("seed", [0, 1, 2])]), ax=ax)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["Quartiles, about the median"]
    assert drawn([1, 2]).get_legend() is None
