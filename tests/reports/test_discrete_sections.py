"""Sections of functions with integer and categorical variables."""

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.reports import plots

INPUTS = {
    "ribs": {"distribution": "integer", "low": 1, "high": 4},
    "material": {
        "distribution": "categorical",
        "levels": ["steel", "$wood$", "glass"],
        "probabilities": [0.3, 0.3, 0.4],
    },
    "height": (0, 1),
    "coated": {"distribution": "integer", "low": 0, "high": 1},
}


def function(x):
    """Its value spells out the point, and it takes nothing between levels."""
    assert not (x[..., [0, 1, 3]] % 1).any()
    return x @ [10, 100, 1, 1000]


def draw(plot, along, **options):
    return plot(function, along, variables=INPUTS, points=5, **options)


def ticks(axis):
    return [tick.get_text() for tick in axis.get_ticklabels()]


def test_categories_are_named_and_not_joined():
    ax = draw(plots.slice_1d, "material", at={"ribs": 3, "coated": 0})
    assert ticks(ax.xaxis) == ["steel", r"\$wood\$", "glass"]
    assert ax.lines[0].get_ydata().tolist() == [30.5, 130.5, 230.5]
    assert ax.lines[0].get_linestyle() == "None"


@pytest.mark.parametrize(
    ("at", "value"),
    [({"ribs": 1}, 210.5), ({"ribs": 1, "material": "Steel"}, 10.5), ([4, 1, 0, 0], 140)],
)
def test_a_category_is_held_at_its_mode_by_name_or_by_place(at, value):
    ax = draw(plots.slice_1d, "coated", at=at, ls="-")
    assert ax.lines[0].get_xydata().tolist() == [[0, value], [1, value + 1000]]


def test_a_map_has_a_whole_cell_for_each_level():
    ax = draw(plots.slice_2d, "ribs,material", at={"coated": 0})
    wanted = [[10 * ribs + 100 * place + 0.5 for ribs in (1, 2, 3, 4)] for place in range(3)]
    assert ax.collections[0].get_array().tolist() == wanted
    assert (ax.get_xlim(), ticks(ax.xaxis)) == ((0.5, 4.5), ["1", "2", "3", "4"])


@pytest.mark.parametrize("along", ["material,height", "height,material"])
def test_a_surface_has_a_curve_for_each_level(along):
    ax = draw(plots.surface, along, at={"ribs": 1, "coated": 0})
    heights = [line.get_data_3d()[2].tolist() for line in ax.lines]
    assert heights == [(10 + 100 * place + np.linspace(0, 1, 5)).tolist() for place in range(3)]


def test_many_whole_numbers_are_thinned_to_whole_numbers():
    inputs = {"n": {"distribution": "integer", "low": 0, "high": 100}}
    ax = plots.slice_1d(lambda x: x[:, 0], variables=inputs, points=4)
    assert ax.lines[0].get_xdata().tolist() == [0, 33, 67, 100]


@pytest.mark.parametrize(
    ("at", "message"),
    [
        ({"material": "stele"}, "did you mean 'steel'"),
        ({"ribs": 2.5}, "whole number from 1 to 4"),
        ([1, 0.5, 0, 0], "place from 0 to 2"),
    ],
)
def test_a_value_that_is_no_level_is_refused(at, message):
    with pytest.raises(rfc.RfcError, match=message):
        draw(plots.slice_1d, "height", at=at)
