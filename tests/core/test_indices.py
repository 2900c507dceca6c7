import math
import pickle

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.core.spreads import Spread
from rfcdesign.core.subsets import subsets_of

NAMES = ("a", "b", "c", "d", "e")
INDICES = rfc.Indices(NAMES, {(0,): 0.4, (1,): 0.3, (0, 2, 3): 0.3})


def test_summaries():
    assert INDICES["d", "a", "c"] == INDICES["a, c,d"] == 0.3
    assert INDICES["e"] == INDICES.remainder == INDICES.uncertainty == 0
    assert INDICES.exact
    np.testing.assert_allclose(INDICES.first, [0.4, 0.3, 0, 0, 0])
    np.testing.assert_allclose(INDICES.total, [0.7, 0.3, 0.3, 0.3, 0])
    np.testing.assert_allclose(INDICES.by_order, [0.7, 0, 0.3, 0, 0])
    np.testing.assert_allclose(INDICES.shapley, [0.5, 0.3, 0.1, 0.1, 0])
    assert INDICES.mean_dimension == pytest.approx(1.6)
    assert dict(pickle.loads(pickle.dumps(INDICES)).items()) == dict(INDICES.items())


@pytest.mark.parametrize("subset", [0, (0, 1), "A", "a,a", "", ()])
def test_a_subset_is_names(subset):
    with pytest.raises(rfc.RfcError):
        INDICES[subset]


def test_an_unresolved_subset_is_nan_unless_a_variable_is_inert():
    found = rfc.Indices(
        "abc", {(0,): 0.6}, complete=False, intervals={(0,): (0.5, 0.7)}, total=[1, 0.4, 0]
    )
    assert math.isnan(found["a,b"])
    assert found["a,c"] == 0
    assert not found.exact
    assert (found.remainder, found.uncertainty) == pytest.approx((0.4, 0.1))
    assert np.isnan(found.shapley).all()


def test_a_spread_equals_its_enumeration():
    axes, (inside, outside) = (0, 1, 3, 4), np.random.default_rng(0).uniform(-0.2, 1, (2, 4))
    shares = {
        u: 0.7 * math.prod(inside[i] if a in u else outside[i] for i, a in enumerate(axes))
        for u in subsets_of(axes)
    }
    listed = rfc.Indices(NAMES, shares)
    spread = rfc.Indices(NAMES, {}, spreads=[Spread(axes, 0.7, inside, outside)])
    for summary in ("first", "total", "by_order", "shapley"):
        np.testing.assert_allclose(getattr(spread, summary), getattr(listed, summary), atol=1e-14)
    for u in subsets_of(tuple(range(5))):
        assert spread.share(u) == pytest.approx(listed.share(u))
        assert spread.closed(u) == pytest.approx(listed.closed(u))
