import math
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rfcdesign as rfc
from rfcdesign.reports import plots, text


@settings(derandomize=True, database=None)
@given(st.floats(-300, 0))
def test_a_share_keeps_three_significant_digits(power):
    assert float(text.share(10**power)) == pytest.approx(10**power, rel=5e-3, abs=0)


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ((0.4, 0.39, 0.41), "0.4000 ±0.0100"),
        ((0.4, 0.399999, 0.400001), "0.4000000 ±1.0e-6"),
        ((2e-6, 1e-6, 3e-6), "2.00e-6 ±1.0e-6"),
        ((0.01, 0.0, 0.05), "0.0100 [0, 0.0500]"),
        ((1e-17, -1e-17, 3e-17), "0"),
        ((math.nan, 0.0, 1.0), "n/a"),
    ],
)
def test_an_estimate_shows_its_interval(numbers, shown):
    assert text.estimate(*numbers) == shown


@settings(derandomize=True, database=None)
@given(st.floats(-6, 0), st.floats(-12, -1), st.sampled_from([1, 3]))
def test_the_printed_interval_is_the_interval(power, width, skew):
    value, half = 10**power, 10**width
    low, high = value - half, value + skew * half
    shown = text.estimate(value, low, high)
    centre, *rest = map(float, re.findall(r"-?\d[\d.e-]*", shown))
    ends = [centre - rest[0], centre + rest[0]] if "±" in shown else rest
    assert ends == pytest.approx([low, high], abs=0.11 * half)


@pytest.mark.parametrize(
    ("half", "outcome"), [(0.05, "Sobol indices"), (0.2, "Rough"), (0.6, "Too uncertain")]
)
def test_wide_intervals_reach_the_headline(single, half, outcome):
    wide = rfc.Indices(["x1"], {(0,): 1.0}, intervals={(0,): (1 - half, 1 + half)})
    report = replace(single, indices=wide)
    assert text.headline(report)[0].startswith(outcome)
    assert ("do not trust" in plots.orders(report).get_xlabel()) == (half > 0.5)


def test_a_large_mean_is_placed_within_the_spread(single):
    (line,) = text.summary(replace(single, mean=1e9 + 3.5))
    assert float(re.search(r"mean (\S+),", line)[1]) == 1e9 + 3.5


def test_a_failure_by_salib_alone_says_so(verified):
    outcome, reason = text.headline(replace(verified, verdict="fail"))
    assert outcome == "FAIL"
    assert "SALib" in reason
