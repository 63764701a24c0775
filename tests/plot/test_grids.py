import io

import numpy as np
import pytest
import xarray

import lagloop as ll
from lagloop.plot.style import panels, render


def drawn(cells):
    cells = np.array(cells)
    values = xarray.DataArray(cells, [(name, range(size)) for name, size in zip("xy", cells.shape)], name="result")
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
