import math
import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import rfcdesign as rfc
from rfcdesign.reports import plots, text


@pytest.mark.parametrize(
    ("numbers", "shown"),
    [
        ((0.4, 0.39, 0.41), "0.400 ±0.010"),
        ((0.105056, 0.10505507, 0.10505656), "0.105"),
        ((0.4321, 0.3821, 0.4821), "0.43 ±0.05"),
        ((0.4321, 0.0321, 0.8321), "0.4 ±0.4"),
        ((0.01, 0.0, 0.05), "0.010 [0.000, 0.050]"),
        ((-1e-17, -3e-17, 1e-17), "0.000"),
        ((math.nan, 0.0, 1.0), "n/a"),
    ],
)
def test_an_estimate_has_three_decimals_or_as_few_as_its_interval_supports(numbers, shown):
    value, *interval = numbers
    assert text.estimates([value], [interval]) == [shown]


@settings(derandomize=True, database=None)
@given(st.floats(0, 1), st.floats(-12, -0.5), st.sampled_from([1, 1.1, 3]))
def test_the_printed_interval_is_the_interval(value, width, skew):
    half = 10**width
    low, high = value - half, value + skew * half
    (shown,) = text.estimates([value], [(low, high)])
    centre, *rest = map(float, re.findall(r"-?\d[\d.]*", shown))
    ends = [centre - rest[0], centre + rest[0]] if "±" in shown else rest or [centre, centre]
    assert ends == pytest.approx([low, high], abs=max(0.002, (high - low) / 3))


@pytest.mark.parametrize(
    ("half", "outcome"), [(0.05, "Sobol indices"), (0.2, "Rough"), (0.6, "Too uncertain")]
)
def test_wide_intervals_reach_the_headline(single, half, outcome):
    wide = rfc.Indices(["x1"], {(0,): 1.0}, intervals={(0,): (1 - half, 1 + half)})
    report = replace(single, indices=wide)
    assert str(report).startswith(outcome)
    assert ("do not trust" in plots.orders(report).get_xlabel()) == (half > 0.5)


def test_a_large_mean_is_placed_within_the_spread(single):
    shown = " ".join(str(replace(single, mean=1e9 + 3.5)).split())
    assert float(re.search(r"mean (\S+),", shown)[1]) == 1e9 + 3.5


def test_a_failure_by_salib_alone_says_so(verified):
    outcome, reason, *_ = str(replace(verified, verdict="fail")).splitlines()
    assert outcome == "FAIL"
    assert "SALib" in reason


def test_a_column_writes_all_its_intervals_in_one_way():
    cells = text.estimates([0.5, 0.0], [(0.49, 0.51), (0.0, 0.02)])
    assert cells == ["0.500 [0.490, 0.510]", "0.000 [0.000, 0.020]"]


def test_sentences_that_differ_only_in_figures_are_gathered():
    notes = {f"y{k}": [f"{k + 1} runs of y{k} failed, where x1 > -0.{k}e-3."] for k in range(69)}
    notes["y3"].append("1 runs of y3 failed, where x2 > 0.")
    many, one = map(text.gathered, text.by_kind(notes))
    assert many.startswith("y0, y1, y2, y3, y4 and 64 more (as for y0): 1 runs of y0")
    assert one == "y3: 1 runs of y3 failed, where x2 > 0."
