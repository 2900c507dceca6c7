"""Results of the built-in optimisers on the suite, shipped as a baseline to plot against."""

from pathlib import Path

import pandas as pd

from rfcdesign.core.errors import RfcError
from rfcdesign.studies.results.run_table import LABELS, set_column_types
from rfcdesign.studies.suite.classes import VERSION

FILE = Path(__file__).with_name("reference.csv.gz")
SYSTEMS_FILE = FILE.with_name("reference_systems.csv.gz")
SUFFIX = " (reference)"


def reference_runs(*, systems: bool = False) -> pd.DataFrame:
    """The shipped results of the built-in optimisers on the suite, at dimensions 5 and 10.

    Args:
        systems: Whether to give instead those on the constrained and bi-objective classes, at
            dimension 5.

    Returns:
        The table of runs of examples/studies/reference.py, in the form of `Results.runs`.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import reference_runs
        >>> reference_runs()["dimension"].unique().tolist()
        [5, 10]
    """
    table = pd.read_csv(SYSTEMS_FILE if systems else FILE)
    return set_column_types(table.assign(parameter="", error=""))


def beside_reference(runs: pd.DataFrame) -> pd.DataFrame:
    """`runs` and the reference, both on the instances and targets that they share."""
    # The optimum tells a problem of the suite from another of its name, or of version 1.
    reference = pd.concat([reference_runs(), reference_runs(systems=True)])
    keys = [*LABELS, "target", "unit", "mark"]
    ours, theirs = (
        table.assign(mark=table["optimum"].round(5), value=table["value"].astype(object))
        for table in (runs, reference.assign(optimiser=reference["optimiser"] + SUFFIX))
    )
    shared = ours[keys].drop_duplicates().merge(theirs[keys].drop_duplicates())
    if shared.empty:
        raise RfcError(
            f"the study has nothing in common with the reference: use version {VERSION} of the "
            "suite with the default targets and unit: its default classes at dimension 5 or 10, "
            "or the constrained or bi-objective ones at 5, from instance 1"
        )
    return pd.concat([ours.merge(shared), theirs.merge(shared)]).drop(columns="mark")
