"""What becomes of dependent inputs: blocks, or a refusal with a choice of columns that works."""

import math
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, abridged
from rfcdesign.core.subsets import connected
from rfcdesign.sensitivity.runs.dependence import DependenceTest, is_stratified, one_at_a_time
from rfcdesign.sensitivity.runs.inputs import InputColumns, Plan
from rfcdesign.sensitivity.runs.tables import numbers_runs

# The first rows of a Sobol' sequence have columns that follow each other closely. So in a Saltelli
# design with few base rows, a column is dependent only if it all but repeats another, and the
# design never changes it without that other one.
_FEW_BASE_ROWS_PER_INPUT = 20
_NEARLY_EQUAL = 0.9
_EVEN_SPREAD = 1.5  # Kolmogorov's statistic; a uniform sample exceeds it once in 50


@dataclass(frozen=True)
class Command:
    """The command that reads a file of runs, so that a message can suggest another."""

    subcommand: str
    path: str
    outputs: Sequence[str]
    guessed_output: Floats | None  # the output's column, if the user did not name it

    def line(self, inputs: Sequence[str], outputs: Sequence[str]) -> str:
        words = ["rfcdesign", self.subcommand, self.path]
        words += ["--inputs", ",".join(inputs), "--output", ",".join(outputs)]
        if self.subcommand == "represent":
            words += ["--out", f"{Path(self.path).stem}-instances"]
        return shlex.join(words)


class Dependence(NamedTuple):
    clear: bool  # only where the caller allowed it
    possible: bool  # a significant correlation, which no standard design accounts for
    notes: list[str]
    blocks: Sequence[Sequence[str]] = ()  # of inputs whose dependence the analysis allows for


def check_independence(
    columns: InputColumns,
    plan: Plan,
    allowed: bool,
    command: Command | None,
    in_blocks: bool = False,
    guessed: bool = False,
) -> Dependence:
    """Whether the inputs are dependent. If they clearly are, that is an error unless `allowed`.

    A caller that can work `in_blocks` gets those instead, unless the inputs were only `guessed`:
    no test can tell a dependent input from a further output.

    The failed runs count too: where they cluster, they leave a hole in an independent design.
    """
    names = list(columns.by_name)
    test = _test(columns, plan, plan.x[plan.draws])
    # A Saltelli design mixes its points, so its runs do not show how the inputs occur together.
    in_blocks, further_remedy = in_blocks and not allowed and not plan.saltelli, ""
    if one_at_a_time(plan.x[plan.draws]):
        cause = "the runs move one input at a time, so they cannot show interactions"
        remedy = "vary the inputs together, as in a Latin hypercube"
    elif links := [tuple(pair) for pair in np.argwhere(test.links()).tolist()]:
        if in_blocks and not guessed:
            # A block that is too large is still right, so any significant relation joins two.
            links += [pair[:2] for pair in test.related_pairs()]
            blocks = [[names[axis] for axis in block] for block in connected(len(names), links)]
            return Dependence(clear=False, possible=False, notes=[], blocks=blocks)
        ties = [
            f"{names[column]} (on {abridged([names[partner] for partner in partners])})"
            for column, partners in _dependent_columns(test, range(len(names))).items()
        ]
        reason = "Sobol indices are not defined for dependent inputs"
        if in_blocks:
            reason = "the inputs were not named, so an output may be among them"
            further_remedy = ". Inputs that you name with --inputs may depend on each other"
        cause = f"{reason}, and these depend on others: {abridged(ties, 12)}"
        remedy = f"choose independent columns, {_suggestion(columns, plan, command)}"
    else:
        return _weak_dependence(test, columns, plan)
    if not allowed:
        option = "--allow-dependent" if command else "allow_dependent=True"
        raise RfcError(f"{cause}; {remedy}, or overrule this with {option}{further_remedy}")
    note = (
        f"{cause[0].upper()}{cause[1:]}. The indices describe the fit under independent inputs, "
        "partly where no run lies, and another fit could give others."
    )
    return Dependence(clear=True, possible=True, notes=[note])


def _test(columns: InputColumns, plan: Plan, x: Floats) -> DependenceTest:
    if plan.saltelli is None:
        return DependenceTest(x, columns.categorical, designed=_stratified_axes(columns, x))
    least_strength: float | Floats = 0.0
    if len(plan.saltelli.ends) < _FEW_BASE_ROWS_PER_INPUT * len(columns.by_name):
        least_strength = np.where(plan.saltelli.inseparable(plan.x), _NEARLY_EQUAL, np.inf)
    return DependenceTest(x, columns.categorical, least_strength, designed=range(x.shape[1]))


def _weak_dependence(test: DependenceTest, columns: InputColumns, plan: Plan) -> Dependence:
    """Correlations that are significant, but that chance could have made."""
    names, pairs = list(columns.by_name), test.related_pairs()
    if not pairs:
        return Dependence(clear=False, possible=False, notes=[])
    related = {axis for pair in pairs for axis in pair[:2]}
    designed = related <= _stratified_axes(columns, plan.x[plan.draws])
    listed = abridged([f"{names[i]} and {names[j]} ({size:.2f})" for i, j, size in pairs], 3)
    note = (
        f"In these runs, some inputs correlate more than is usual by chance: {listed}. "
        "A design of independent inputs can do that, and the indices take them as independent. "
        "If they are related in reality, the indices do not apply."
    )
    return Dependence(clear=False, possible=not designed, notes=[note])


def _stratified_axes(columns: InputColumns, x: Floats) -> set[int]:
    """The columns that fill their stated distribution as evenly as a design does."""
    marginals = enumerate(map(columns.stated.get, columns.by_name))
    return {
        axis
        for axis, marginal in marginals
        if marginal and marginal.levels is None and is_stratified(marginal.cdf(x[:, axis]))
    }


def _dependent_columns(test: DependenceTest, order: Sequence[int]) -> dict[int, list[int]]:
    """The columns to drop so that the rest pass the test, each with those that it is linked to.

    Columns that come early in `order` are kept by preference.
    """
    kept: list[int] = []
    dropped = {}
    is_linked = np.asarray(test.links().any(axis=0))
    for column in order:
        kept.append(column)
        if not is_linked[column] and column != order[-1]:
            continue  # which saves time in a wide table; the last round tests all that are kept
        while (links := test.links(kept)).any():
            last = int(np.flatnonzero(links.any(axis=1))[-1])
            dropped[kept[last]] = [kept[place] for place in np.flatnonzero(links[last])]
            del kept[last]
    return dropped


def _suggestion(columns: InputColumns, plan: Plan, command: Command | None) -> str:
    """Independent columns to go on with: for a file, a whole command."""
    names, x = list(columns.by_name), plan.x[plan.draws]
    if command and command.guessed_output is not None and not plan.saltelli:
        # The last column was taken for the output, but it may be an input that drives the others.
        with_last = np.column_stack([x, command.guessed_output[plan.rows[plan.draws]]])
        with_last = with_last[np.isfinite(with_last[:, -1])]
        test = _test(columns, plan, with_last)
        inputs, last = _likely_inputs(test, with_last), len(names)
        others = [i for i in range(last) if i not in (*inputs, *columns.categorical)]
        outputs = [names[i] for i in others if not numbers_runs(x[:, i])]
        if last in inputs and test.links()[last].any() and outputs:
            every_name = [*names, *command.outputs]
            line = command.line([every_name[i] for i in inputs], outputs)
            return f"as in `{line}` with your other options"
    chosen = [names[i] for i in _likely_inputs(_test(columns, plan, x), x)]
    if command:
        return f"as in `{command.line(chosen, command.outputs)}` with your other options"
    return f"such as only {', '.join(chosen)}"


def _likely_inputs(test: DependenceTest, x: Floats) -> list[int]:
    """Independent columns, without those that seem to be run numbers or further outputs.

    Columns that look designed are preferred. Outputs tend to stand side by side, so a stretch of
    other columns is left out whole if one of them is dependent.
    """
    columns = range(x.shape[1])
    designed = np.array([_looks_designed(column) for column in x.T])
    dropped = _dependent_columns(test, sorted(columns, key=lambda column: not designed[column]))
    independent = [column for column in columns if column not in dropped]
    stretch = ndimage.label(~designed)[0]
    of_outputs = {stretch[column] for column in dropped if not designed[column]}
    likely = [
        column
        for column in independent
        if stretch[column] not in of_outputs and not numbers_runs(x[:, column])
    ]
    return likely or independent


def _looks_designed(column: Floats) -> bool:
    """Whether a column has a few levels, or is evenly spread over its range."""
    levels = np.unique(column)
    if len(levels) <= max(len(column) / 10, 2):
        return True
    unevenness = (levels - levels[0]) / np.ptp(levels) - np.linspace(0, 1, len(levels))
    return bool(np.abs(unevenness).max() * math.sqrt(len(levels)) < _EVEN_SPREAD)
