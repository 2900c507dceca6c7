"""Reports with known content, built without sampling wherever the numbers do not matter."""

from dataclasses import replace

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.core.spreads import Spread
from rfcdesign.sensitivity.report import Check, Fit
from rfcdesign.variables.variables import as_variables

NAMES = ["<b>", "=1+1", "[red]", "$x_1$ $", "a\x1b[2Jb"]


def estimated(names, shares, half, complete=False):
    total = rfc.Indices(names, shares).total
    return rfc.Indices(
        names,
        shares,
        complete=complete,
        intervals={axes: (share - half, share + half) for axes, share in shares.items()},
        total=total,
        total_interval=np.column_stack([total - half, total + half]),
    )


def report_of(indices, **more):
    return rfc.Report("sampling", as_variables(indices.names), indices, 0.0, 1.0, 4096, 7, **more)


@pytest.fixture(scope="session")
def problem():
    """Its names are markup of every kind, and its first input is unbounded."""
    a, b, c, d, e = NAMES
    variables = {a: {"distribution": "normal", "mean": 1, "sd": 2}}
    variables |= dict.fromkeys(NAMES[1:], (0, 4))
    target = {(a,): 0.3, (b,): 0.2, (c, d): 0.4, (d, e): 0.1}
    return rfc.design(target, variables=variables)


@pytest.fixture(scope="session")
def verified(problem):
    report = rfc.verify(problem, tolerance=0.05)
    return replace(report, notes=(f"Set aside: {' '.join(NAMES)}",))


@pytest.fixture(scope="session")
def large():
    """1000 variables with indices near 0.001. Only x778, one of the smallest, fails."""
    names = [f"x{i}" for i in range(1, 1001)]
    shares = np.linspace(0.0019, 0.0001, 1000)
    checks = [
        Check("subset", (name,), name, s, 1e-4, s, s - 2e-5, s + 2e-5, "pass", s)
        for name, s in zip(names, shares.tolist(), strict=True)
    ]
    checks[777] = replace(checks[777], estimate=1.23e-5, low=1e-5, high=1.46e-5, verdict="fail")
    listed = {(axis,): share for axis, share in enumerate(shares)}
    exact = rfc.Indices(names, listed)
    found = estimated(names, listed, 1e-5)
    return report_of(found, verdict="fail", checks=tuple(checks), target=exact, realised=exact)


@pytest.fixture(scope="session")
def unresolved():
    """No target, and a fifth of the variance in no known subset."""
    shares = {(0,): 0.3, (1,): 0.2, (2,): 0.1, (0, 2): 0.2}
    return report_of(estimated("abc", shares, 0.01))


@pytest.fixture(scope="session")
def noisy():
    """Every subset of six variables. Three reach past their own 95% interval by chance."""
    shares = {tuple(a for a in range(6) if mask >> a & 1): 0.0 for mask in range(1, 64)}
    shares |= {(0,): 0.5, (1, 2): 0.5, (0, 1): 0.011, (0, 2): 0.012, (3, 4): 0.011}
    return report_of(estimated("abcdef", shares, 0.01, complete=True))


@pytest.fixture(scope="session")
def unfitted():
    nothing = rfc.Indices(
        "ab",
        {(0,): np.nan, (1,): np.nan},
        complete=False,
        intervals={(0,): (0, 1), (1,): (0, 1)},
        total=[np.nan] * 2,
        total_interval=[[0, 1]] * 2,
    )
    return replace(report_of(nothing, fit=Fit(-0.1, 0, 0, 50, False)), method="chaos")


@pytest.fixture(scope="session")
def spread():
    """Half the variance lies over the subsets of five of seven variables."""
    generator = np.random.default_rng(0)
    wide = Spread((0, 1, 2, 4, 6), 1.0, generator.random(5), generator.random(5))
    shares = {(0,): 0.2, (1, 2): 0.1, (2, 3, 4): 0.2}
    own = rfc.Indices("abcdefg", shares, spreads=[wide.scaled(0.5 / wide.sum())])
    return report_of(own, target=own, realised=own)


@pytest.fixture(scope="session")
def single():
    return report_of(estimated(["x1"], {(0,): 1.0}, 0.0, complete=True))


@pytest.fixture(params=["verified", "large", "unresolved", "unfitted", "spread", "single"])
def any_report(request):
    return request.getfixturevalue(request.param)
