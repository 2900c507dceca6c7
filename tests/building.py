"""Components and problems built by hand, below the public interface."""

from dataclasses import replace

import numpy as np

import rfcdesign as rfc
from rfcdesign.components.fields.rugged import Rugged
from rfcdesign.sensitivity.runs.preparation import prepare_table
from rfcdesign.synthesis import pipeline
from rfcdesign.synthesis.moments.exact import exact_moments
from rfcdesign.variables.variables import as_variables


def prepare_runs(x, y, **options):
    return prepare_table(x, y, **options).runs()


def field(axes, seed=0, **options):
    axes, shape = tuple(axes), Rugged(rfc.FieldOptions(**options))
    (recipe,) = shape.recipes({axes: 1.0}, 1.0, as_variables(max(axes) + 1), seed)
    return recipe.draw(seed)


def as_form(form, drawn, wraps=False, **changes):
    """The same draws in another form. Fields of format version 1 wrap, and have even cells."""
    grids = tuple(replace(g, bend=0.0, wraps=True) if wraps else g for g in drawn.grids)
    return form(drawn.axes, grids, drawn.exponent, drawn.value_set, drawn.key, **changes)


def summed(variables, components, weights):
    moments, left = exact_moments(components)
    assert not left
    weights = np.array(weights, dtype=float)
    measured = pipeline.measure(as_variables(variables), components, weights, moments, 0)
    return rfc.Problem(pipeline.define(measured, {}, measured.mean, measured.variance))
