"""A sweep's sentences and tables."""

import math
from collections.abc import Iterator

import pandas as pd

from rfcdesign.reports.document import Table
from rfcdesign.reports.text import UNRESOLVED, counted, listed
from rfcdesign.studies.objectives.cases import sweep_label
from rfcdesign.studies.objectives.features import POINTS
from rfcdesign.studies.results.sweeps import FEATURES, least_instances
from rfcdesign.studies.results.text_tables import LEVEL

_NOTABLE = 0.2  # of a feature's least median: the answer mentions a larger change
_SWEEPS_IN_ANSWER = 3
_ENDS = "first_value", "last_value"


def sentences(features: pd.DataFrame, effects: pd.DataFrame) -> Iterator[str]:
    """For the first sweeps: whose results the parameter changed, and what else it changed."""
    sweeps = list(features.groupby(["sweep", "parameter"], sort=False))
    for (title, parameter), medians in sweeps[:_SWEEPS_IN_ANSWER]:
        tests = effects[(effects["sweep"] == title) & (effects["parameter"] == parameter)]
        if len(tests):
            yield f"In {title}, {_findings(tests, parameter, len(medians))}."
        if moved := list(_moved(medians)):
            yield f"In {title}, more than {parameter} changes: {listed(moved)}."


def _findings(tests: pd.DataFrame, parameter: str, values: int) -> str:
    instances, needed = tests["instances"].max(), least_instances(values, LEVEL / len(tests))
    if instances < needed:
        return (
            f"paired tests cannot show an effect of {parameter} with "
            f"{counted(instances, 'instance')}: they need at least {needed}"
        )
    findings = []
    for measure, rows in tests.groupby("measure", sort=False):
        effect = f"effect of {parameter} on {_in_words(measure)}"
        if affected := rows["optimiser"][rows["p_holm"] < LEVEL].tolist():
            findings.append(f"an {effect} for {listed(affected, 4)}")
        else:
            findings.append(f"no clear {effect}")
    return "paired tests show " + "; and ".join(findings)


def _in_words(measure: str) -> str:
    if measure == "area":
        return "how soon the targets were reached"
    return "the distance to the optimum" if "optimum" in measure else "the best value found"


def _moved(medians: pd.DataFrame) -> Iterator[str]:
    # Without a kurtosis the function was not sampled, and its standard deviation is too rough.
    for feature in FEATURES if medians["kurtosis"].notna().all() else ():
        column = medians[feature]
        least, most = column.min(), column.max()
        if most - least > _NOTABLE * abs(least):
            name = "standard deviation" if feature == "sd" else feature
            first, last = column.iloc[[0, -1]]
            if {first, last} == {least, most}:
                yield f"the {name} goes from {first:.3g} to {last:.3g}"
            else:
                yield f"the {name} varies between {least:.3g} and {most:.3g}"


def features_table(features: pd.DataFrame) -> Table:
    measured = features.dropna(subset=["depth", "kurtosis"], how="all")
    rows = [
        [f"{title}, {sweep_label(parameter, value)}", *map(_figure, medians)]
        for title, parameter, value, *medians in measured.itertuples(index=False)
    ]
    caption = (
        "Medians over the instances. The depth is the distance from the mean down to the optimum, "
        "and the slope the root mean square gradient on the unit cube, both in standard deviations "
        f"(sd). Slope and kurtosis are estimated from up to {POINTS:,} points. Where the depth "
        'moves, unit = "depth" gives targets that move with it.'
    )
    return Table("What moved with the parameter", ["problem", *FEATURES], rows, caption)


def effects_table(effects: pd.DataFrame) -> Table:
    rows = []
    for (title, parameter), tests in effects.groupby(["sweep", "parameter"], sort=False):
        first, last = (sweep_label(parameter, tests[end].iloc[0]) for end in _ENDS)
        label = f"The effect in {title}, from {first} to {last}"
        for test in tests.itertuples():
            change = _figure(test.change)
            if not math.isnan(test.change_low):
                change += f" [{_figure(test.change_low)}, {_figure(test.change_high)}]"
            verdict = f"{test.p_holm:.2g}{' *' if test.p_holm < LEVEL else ''}"
            rows.append([label, test.optimiser, test.measure, _figure(test.first), change, verdict])
            label = ""
    caption = (
        "The mean at the parameter's first value, and its change to the last with a 95% interval. "
        "Friedman's test compares all values on paired instances, with Holm's correction within a "
        f"sweep; * marks a corrected p below {LEVEL}. A larger area is better, and otherwise less "
        "is. A run that met its last target stopped there, and the test allows that it could have "
        "gone lower."
    )
    header = ["sweep", "optimiser", "measure", "first", "change", "Holm"]
    return Table("The parameter's effect", header, rows, caption, grouped=True)


def _figure(value: float) -> str:
    return UNRESOLVED if math.isnan(value) else f"{value:z.3g}"
