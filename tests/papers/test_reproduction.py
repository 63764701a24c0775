import pandas as pd
import pytest

import lagloop as ll
from lagloop.papers.figures import figure


def test_redrawing_a_figure_keeps_the_other_claims(tmp_path):
    ll.papers.reproduce("generation-depth", tmp_path)
    for _ in range(2):
        assert ll.papers.reproduce(9, tmp_path)["figure"].tolist() == ["generation-9"]
    claims = pd.read_csv(tmp_path / "claims.csv")
    assert claims[["figure", "holds"]].values.tolist() == [["generation-9", "yes"], ["generation-depth", "yes"]]


@pytest.mark.parametrize("content", ["", "a,b\n1,2\n"])
def test_another_file_of_that_name_is_left_alone(tmp_path, content):
    (tmp_path / "claims.csv").write_text(content)
    with pytest.raises(ll.InputError, match="not a table of claims"):
        ll.papers.reproduce(1, tmp_path)
    assert (tmp_path / "claims.csv").read_text() == content


def test_every_module_is_searched_for_figures():
    assert {"generation-1", "generation-depth", "learning-1", "learning-time"} <= set(ll.papers.FIGURES)


def test_a_name_is_registered_once():
    with pytest.raises(ValueError, match="already a figure"):
        figure("generation-1")(lambda: None)
