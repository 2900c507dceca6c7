import json

import chaospy as cp
import numpy as np
import pytest
import uqtestfuns
from scipy import stats

from rfcdesign import RfcError
from rfcdesign.variables.forms import as_marginal
from rfcdesign.variables.variables import as_variables

MATERIAL = {
    "distribution": "categorical",
    "levels": ["steel", "Aluminium", "béton armé"],
    "probabilities": [0.5, 0.3, 0.2],
}
RIBS = {"distribution": "integer", "low": 1, "high": 8}
GAUGE = {"distribution": "discrete", "values": [2.5, 0.8, 1.2], "probabilities": [0.1, 0.6, 0.3]}
MIXED = as_variables({"material": MATERIAL, "ribs": RIBS, "gauge": GAUGE, "span": (0, 2)})


@pytest.mark.parametrize(
    ("given", "values", "probabilities"),
    [
        (RIBS, range(1, 9), [1 / 8] * 8),
        (MATERIAL, [0, 1, 2], [0.5, 0.3, 0.2]),
        (GAUGE, [0.8, 1.2, 2.5], [0.6, 0.3, 0.1]),
        (stats.randint(-1, 2), [-1, 0, 1], [1 / 3] * 3),
        (stats.binom(2, 0.1, loc=4), [4, 5, 6], [0.81, 0.18, 0.01]),
        (stats.rv_discrete(values=([1, 2, 50], [0.2, 0.3, 0.5])), [1, 2, 50], [0.2, 0.3, 0.5]),
        (cp.DiscreteUniform(1, 3), [1, 2, 3], [1 / 3] * 3),
        (cp.Binomial(2, 0.1), [0, 1, 2], [0.81, 0.18, 0.01]),
    ],
)
def test_levels_are_drawn_with_their_probabilities_and_survive_saving(given, values, probabilities):
    marginal = as_marginal("x", given)
    drawn, counts = np.unique(marginal.ppf((np.arange(2400) + 0.5) / 2400), return_counts=True)
    assert drawn.tolist() == list(values)
    assert counts / 2400 == pytest.approx(probabilities)
    assert marginal.ppf(marginal.cdf(drawn)).tolist() == list(values)
    assert marginal.value_at(marginal.coordinate(drawn)).tolist() == list(values)
    assert as_marginal("x", json.loads(json.dumps(marginal.saved()))) == marginal


def test_rounding_and_names():
    assert MIXED.integrality.tolist() == [True, True, False, False]
    assert MIXED.discrete.tolist() == [True, True, True, False]
    assert MIXED.nearest([1.6, -3, 1.1, 0.3]).tolist() == [2, 1, 1.2, 0.3]
    assert MIXED.encode(0, [" STEEL", "aluminium", "be\u0301ton  armé"]).tolist() == [0, 1, 2]
    numbered = as_variables([{"distribution": "categorical", "levels": [3, 1, 2]}])
    assert numbered.encode(0, ["2.0", 3.0, "1"]).tolist() == [2, 0, 1]
    assert MIXED.decode(0, [2.0, 0.0]) == ["béton armé", "steel"]
    with pytest.raises(RfcError, match=r"'material'.*did you mean 'steel'"):
        MIXED.encode(0, ["stel"])
    with pytest.raises(RfcError, match=r"'ribs': 2\.5 is not a level: give a whole number from 1"):
        MIXED.encode(1, [2, 2.5])


@pytest.mark.parametrize(
    ("given", "message"),
    [
        (RIBS | {"high": 7.5}, "whole number"),
        (RIBS | {"high": 1}, "low below high"),
        (RIBS | {"high": 10**12}, "at most 10,000 levels"),
        (MATERIAL | {"probabilities": [0.5, 0.5]}, "each of the 3 levels"),
        (MATERIAL | {"probabilities": [0.5, 0.5, 0]}, "above 0"),
        (MATERIAL | {"levels": ["a", "b", " a"]}, "'a' is given twice"),
        ({"distribution": "categorical", "levels": "abc"}, "give a list"),
        ({"distribution": "categorical", "levels": range(201)}, "from 2 to 200 levels"),
        (["steel", "wood"], "categorical"),
    ],
)
def test_refusals(given, message):
    with pytest.raises(RfcError, match=message):
        as_marginal("x", given)


@pytest.mark.parametrize("name", ["Borehole", "Flood", "Portfolio3D", "RSCircularBar"])
def test_the_inputs_of_uqtestfuns_are_variables(name):
    inputs = getattr(uqtestfuns, name)().prob_input
    variables, u = as_variables(inputs), np.linspace(0.01, 0.99, 9)
    assert variables.names == tuple(marginal.name for marginal in inputs.marginals)
    for ours, theirs in zip(variables.marginals, inputs.marginals, strict=True):
        assert theirs.cdf(ours.ppf(u)) == pytest.approx(u, abs=2e-6)
