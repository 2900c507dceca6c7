"""A shape that the package has never heard of: this one module, and one line to register it."""

from dataclasses import dataclass

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.components import registry
from rfcdesign.components.component import Component
from rfcdesign.components.shape import Given, Shape
from tests.twins import grid_anova

TARGET = {"x1": 0.5, "x2": 0.4, "x1,x2": 0.1}


@dataclass(frozen=True)
class Monomial(Component):
    """The product of powers of its variables. It leaks into their subsets, and says nothing."""

    kind = "monomial"

    axes: tuple
    power: float

    def values(self, u):
        return (u**self.power).prod(axis=1)

    def saved(self):
        return {"power": self.power}

    @classmethod
    def restored(cls, axes, saved, measures):
        return cls(axes, saved["power"])


@dataclass(frozen=True)
class Ramps(Shape):
    name = "ramps"

    power: float = 1.0

    def recipes(self, shares, part, variables, seed):
        return [Given(u, part * share, Monomial(u, self.power)) for u, share in shares.items()]


@pytest.fixture(autouse=True)
def registered():
    registry.register(Monomial, Ramps)
    yield
    del registry.KINDS["monomial"], registry.SHAPES["ramps"]


@pytest.mark.parametrize("landscape", ["ramps", {Ramps(1.2): 0.5, "smooth": 0.5}])
def test_it_is_designed_saved_and_verified(landscape, tmp_path):
    problem = rfc.design(TARGET, landscape=landscape)
    problem.save(tmp_path / "p.json")
    loaded = rfc.load(tmp_path / "p.json")
    shares = grid_anova(loaded, loaded.bounds, 400)[2]
    assert list(shares.values()) == pytest.approx(list(TARGET.values()), abs=1e-3)
    assert loaded([0.3, 0.8]) == problem([0.3, 0.8])
    assert rfc.verify(loaded).verdict == "pass"


def test_a_spec_names_it_and_its_options(tmp_path):
    (tmp_path / "s.toml").write_text("indices.x1 = 1\nlandscape.ramps.power = 2")
    problem = rfc.design(**rfc.read_spec(tmp_path / "s.toml"))
    low, middle, high = problem([[0], [0.5], [1]])
    assert (middle - low) / (high - low) == pytest.approx(0.25)


def test_what_it_does_not_offer_is_weaker_and_not_wrong():
    problem = rfc.design(TARGET, landscape="ramps")
    optimum = problem.optimum(10**7)
    assert not problem.indices.exact
    assert (optimum.lower_bound, optimum.certified) == (-np.inf, False)
    assert optimum.value == pytest.approx(problem([0, 0]), abs=1e-9)
    with pytest.raises(rfc.RfcError, match="without a gradient"):
        problem.gradient([0.5, 0.5])
