"""The outcome of a study."""

from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rfcdesign.core.errors import RfcError, abridged, whole_number
from rfcdesign.files.access import PathLike, write_atomically
from rfcdesign.files.cells import csv_text
from rfcdesign.studies.exports.ioh_logs import write_logs
from rfcdesign.studies.results import statistics
from rfcdesign.studies.results.run_table import RUN, stored_runs, tidy_table
from rfcdesign.studies.storage.folder import MANIFEST, RUNS, SUMMARY, Store

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """A study's runs, and what follows from them. Get one from `study` or `load_study`.

    runs: the tidy table, with one row per run and target.
    summary: success rate and running times, with 95% intervals.
    notes: what a reader must know, such as failed runs and uncertified optima.
    reused: how many runs an earlier start of the study had left.
    """

    def __init__(self, store: Store, reused: int) -> None:
        self._manifest = store.manifest or {}
        self._runs = list(stored_runs(self._manifest, store.records))
        self.targets: tuple[float, ...] = tuple(self._manifest["settings"]["targets"])
        self.unit: str = self._manifest["settings"]["unit"]
        self.runs: pd.DataFrame = tidy_table(self._runs, self.targets, self.unit)
        self.reused = reused
        self.failed = sum(not run.ok for run in self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    @cached_property
    def summary(self) -> pd.DataFrame:
        return statistics.summary(self.runs)

    def best_at(self, evaluations: int) -> pd.DataFrame:
        """One row per run, with the least value among its first so many evaluations as `best`.

        A run that met its last target stopped there. With `targets=[]`, none stops early.
        """
        budget = min(problem["budget"] for problem in self._manifest["problems"])
        within = whole_number("evaluations", evaluations, 1, budget)
        rows = [(*run.labels, run.record["status"], run.trace.best(within)) for run in self._runs]
        return pd.DataFrame(rows, columns=[*RUN, "status", "best"])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if len(self) < (planned := len(self._manifest["runs"])):
            notes.append(f"Only {len(self):,} of {planned:,} runs are done: run the study again.")
        failures = Counter(run.optimiser for run in self._runs if not run.ok)
        for name, count in failures.items():
            first = next(r.record["error"] for r in self._runs if r.optimiser == name and not r.ok)
            notes.append(
                f"{name} failed in {count:,} of its runs, which miss every target that they are "
                f"not known to have reached, and are charged their whole budget. The first: {first}"
            )
        goals = {run.labels[:-2]: run.goal for run in self._runs if self.targets}
        if doubtful := [labels[0] for labels, goal in goals.items() if not goal.certified]:
            notes.append(
                f"On {len(doubtful):,} of {len(goals):,} instances the optimum is not certified "
                f"({abridged(list(dict.fromkeys(doubtful)))}). Their targets lie above the best "
                "value known, so the true ones may be harder."
            )
        if beaten := [labels[0] for labels, goal in goals.items() if goal.beaten]:
            notes.append(
                f"On {len(beaten):,} of them a run went below the optimum known beforehand "
                f"({abridged(list(dict.fromkeys(beaten)))}). Their targets are measured from that "
                "run's value, for every optimiser."
            )
        return tuple(notes)

    def plot_ecdf(self, *, reference: bool = False) -> "Figure":
        """The share of runs and targets reached against evaluations, one panel per dimension.

        `reference` adds the shipped results on the suite, and keeps only what both have.
        """
        from rfcdesign.studies.results import plots
        from rfcdesign.studies.results.reference import beside_reference

        self._need_targets()
        return plots.ecdf(beside_reference(self.runs) if reference else self.runs)

    def plot_scaling(self, *, target: float | None = None, reference: bool = False) -> "Figure":
        """Expected running time to `target` (default: the last) along a sweep or the dimension."""
        from rfcdesign.studies.results import plots
        from rfcdesign.studies.results.reference import beside_reference

        self._need_targets()
        runs = beside_reference(self.runs) if reference else self.runs
        ladder = sorted(set(runs["target"]))
        if target is not None and target not in ladder:
            raise RfcError(f"target is {target!r}: give one of {abridged([*map(str, ladder)])}")
        return plots.scaling(statistics.summary(runs[runs["target"] == (target or ladder[0])]))

    def write_tables(self, folder: PathLike) -> None:
        """Write runs.csv and summary.csv into a folder that exists."""
        for name, table in ((RUNS, self.runs), (SUMMARY, self.summary)):
            cells = table.astype(object).where(table.notna(), None).itertuples(index=False)
            write_atomically(Path(folder) / name, csv_text(table.columns, cells))

    def write_ioh(self, folder: PathLike) -> None:
        """Write IOHprofiler logs into a new or empty folder."""
        write_logs(self._runs, Path(folder), max(self.targets, default=0.0))

    def _need_targets(self) -> None:
        if not self.targets or not self._runs:
            raise RfcError("the study has no targets or no finished run: there is nothing to plot")

    def __repr__(self) -> str:
        from rfcdesign.studies.results.terminal import as_text

        return as_text(self)


def load_study(folder: PathLike) -> Results:
    """The results in a study's folder, also of one that is not finished. No code is run."""
    if not (Path(folder) / MANIFEST).is_file():
        raise RfcError(f"{folder} holds no study: give the folder that was named as out")
    store = Store(folder)
    if "runs" not in (store.manifest or {}):
        raise RfcError(f"the study in {folder} stopped before its first run: run it again")
    try:
        return Results(store, reused=0)
    except (KeyError, TypeError, ValueError, StopIteration, RuntimeError) as error:
        raise RfcError(f"the study in {folder} is malformed ({error!r}): run it again") from error
