"""The outcome of a study."""

from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from rfcdesign.core.errors import RfcError, abridged, whole_number
from rfcdesign.files.access import PathLike
from rfcdesign.files.cells import csv_text
from rfcdesign.files.outputs import STUDY_TABLE, check_replaceable, new_folder, write_output
from rfcdesign.reports.document import Picture
from rfcdesign.reports.renderers import latex, markdown, terminal
from rfcdesign.studies.exports.ioh_logs import write_logs
from rfcdesign.studies.results import statistics, sweeps
from rfcdesign.studies.results.contents import as_document
from rfcdesign.studies.results.notes import notes_on, provenance
from rfcdesign.studies.results.outcomes import outcome_table
from rfcdesign.studies.results.ranking import Block, Criterion, Scores
from rfcdesign.studies.results.reference import beside_reference
from rfcdesign.studies.results.run_table import RUN, headline_target, tidy_table
from rfcdesign.studies.storage.folder import (
    CONVERGENCE,
    ECDF,
    MANIFEST,
    RUNS,
    SCALING,
    SUMMARY,
    Store,
)
from rfcdesign.studies.storage.runs import finished_runs

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Results:
    """A study's runs, and what follows from them. Get one from `study` or `load_study`.

    Its length is the number of finished runs.

    Attributes:
        runs: The tidy data frame, with one row per run and target.
        notes: What a reader must know, such as failed runs and uncertified optima.
        targets: The distances above the optimum, from the widest.
        unit: The unit of the targets: "sd", "depth" or "absolute".
        reused: How many runs an earlier start of the study had left.
        failed: How many runs failed.

    Examples:
        >>> import rfcdesign as rfc
        >>> problem = rfc.design({"x1": 1})
        >>> results = rfc.study(problem, "random-search", budget=50, repeats=4, workers=0)
        >>> len(results), len(results.runs), len(results.summary)
        (4, 72, 18)
    """

    def __init__(self, store: Store, reused: int) -> None:
        if (manifest := store.manifest) is None:
            raise RfcError(
                f"the study in {store.folder} stopped before its first run: run it again"
            )
        self._runs = list(finished_runs(manifest, store.runs))
        self._budget = min(problem.budget for problem in manifest.problems)
        self.targets = manifest.settings.targets
        self.unit = manifest.settings.unit
        self.runs: pd.DataFrame = tidy_table(self._runs, self.targets, self.unit)
        self.notes = tuple(notes_on(manifest, self._runs))
        self._provenance = list(provenance(manifest))
        self.reused = reused
        self.failed = sum(not run.record.ok for run in self._runs)

    def __len__(self) -> int:
        return len(self._runs)

    @cached_property
    def summary(self) -> pd.DataFrame:
        """Success rate and running times with 95% intervals, per problem, optimiser and target.

        The intervals are for the kind of problem, so repeats that agree with each other count for
        less. That of the expected running time is a Bayesian bootstrap, with one unseen success
        for the lower limit and one unseen failure for the upper. The upper limit therefore grows
        with the budget even if every run succeeded: fifteen successes do not rule out that one run
        in ten fails.
        """
        return statistics.summary(self.runs)

    @cached_property
    def sweep_features(self) -> pd.DataFrame:
        """What else moves in each sweep: the median depth, slope, kurtosis and sd at each value.

        `depth` is the distance from the mean down to the optimum, and `slope` is the root mean
        square gradient on the unit cube. Both are in standard deviations, which `sd` gives. The
        slope comes from steps of 0.001 at 4,096 points. `kurtosis` is that of the values at those
        points. It is 3 for a normal distribution, and sampling misses rare pits.

        The features cost no calls of a plain function. It gets no slope, and the other features
        only if the study samples it anyway to find the unit of its targets.
        """
        return sweeps.feature_table(self._outcomes)

    @cached_property
    def sweep_effects(self) -> pd.DataFrame:
        """Each swept parameter's effect on each optimiser's results, tested on paired instances.

        There are two measures: the area under a run's targets, and the best value that it found,
        in standard deviations from the mean. An area is relative to its run's budget, which
        `budget_per_variable` moves in a sweep of the dimension. A run that was stopped at its last
        target might have gone lower, so its value ties with any between it and the optimum.

        The test is Friedman's, on instances paired by number, with p from permutations. `p_holm`
        has Holm's correction within the sweep. The test needs several instances, and the report
        says so if there are too few. The `change` runs from the parameter's least value to its
        greatest, or from its first name to its last, and has Student's 95% interval.
        """
        return sweeps.effect_table(self._outcomes, self.runs)

    @cached_property
    def _outcomes(self) -> pd.DataFrame:
        return outcome_table(self._runs)

    def best_at(self, evaluations: int) -> pd.DataFrame:
        """Compare at a fixed budget.

        A run that met its last target stopped there. With `targets=[]`, none stops early.

        Args:
            evaluations: How many of each run's evaluations count, at most the least budget.

        Returns:
            One row per run, with its labels, its `status`, and as `best` its least value by then.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> results.best_at(10)["best"].shape
            (1,)
        """
        within = whole_number("evaluations", evaluations, 1, self._budget)
        rows = [
            (*run.slot.labels, run.record.status, run.record.improvements.best(within))
            for run in self._runs
        ]
        return pd.DataFrame(rows, columns=[*RUN, "status", "best"])

    def ranking(self, *, by: Criterion | None = None, over: Block | None = None) -> pd.DataFrame:
        """Rank the optimisers within each block of runs, and pool the ranks.

        Args:
            by: "area", the default with targets: the area under a run's share of targets reached
                against the logarithm of its evaluations, from 0 to 1. Or "best": the value at the
                end of the run. A block's score is the mean area, or the mean rank of the median
                value on each of its functions. Values within 1e-9 standard deviations tie. Runs
                with no feasible point come last, in the order of their least violation.
            over: The blocks, which count as independent observations: "instances", by default;
                "runs", for a statement about these instances alone, and the default if there is
                only one; or "problems", for one about other kinds of problem. A sweep is one
                problem, and each of its instances counts once for all the values.

        Returns:
            One row per optimiser, from the best: its `place`, its `mean_rank` with a 95% interval,
            its mean `area`, the number of `blocks`, and how many of its runs `failed`. An
            optimiser that failed in every run comes last, with no place, and is in no paired test.

        Notes:
            The interval of a mean rank is a Bayesian bootstrap, with one unseen block that is won
            or lost outright.

        Examples:
            >>> import rfcdesign as rfc
            >>> from rfcdesign.studies import Case
            >>> bowl = Case(lambda x: (x**2).sum(axis=1), [(-1, 2)] * 4, optimum=0)
            >>> methods = ["random-search", "dual-annealing"]
            >>> results = rfc.study(bowl, methods, budget=200, repeats=8, workers=0)
            >>> results.ranking()[["optimiser", "place"]]
                    optimiser  place
            0  dual-annealing      1
            1   random-search      2
            >>> results.paired_tests(by="best")[["wins", "effect", "p_holm"]].round(3)
               wins  effect  p_holm
            0     8     1.0   0.008
        """
        return Scores(self.runs, by, over).ranking()

    def paired_tests(
        self, *, by: Criterion | None = None, over: Block | None = None
    ) -> pd.DataFrame:
        """Test each pair of optimisers on their scores in the same blocks.

        Areas get Wilcoxon's signed-rank test. Best values, whose units differ between problems,
        get the sign test. Both are two-sided, and leave out ties.

        Args:
            by: As for `ranking`.
            over: As for `ranking`.

        Returns:
            One row per pair, with the better ranked as `first`: its `wins`, `ties` and `losses`
            against the `second`, the rank-biserial correlation as `effect` (from -1 to 1), `p`,
            and as `p_holm` that corrected for all pairs by Holm's method.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem, methods = rfc.design({"x1": 1}), ["random-search", "nelder-mead"]
            >>> results = rfc.study(problem, methods, budget=50, repeats=6, workers=0)
            >>> int(results.paired_tests()[["wins", "ties", "losses"]].sum(axis=1)[0])
            6
        """
        return Scores(self.runs, by, over).tests()

    def to_latex(self) -> str:
        r"""The ranking, the paired tests, the summary and the notes, for a paper.

        Returns:
            LaTeX tables that need no package, to go into a document with `\input`. pdfLaTeX can set
            names in Latin and Greek letters.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> "begin{tabular}" in results.to_latex()
            True
        """
        return latex.as_latex(as_document(self))

    def to_markdown(self) -> str:
        """The same tables as `to_latex`.

        Returns:
            Markdown, as GitHub reads it.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> "| random-search |" in results.to_markdown()
            True
        """
        return markdown.as_markdown(as_document(self))

    def to_html(self, *, reference: bool = False) -> str:
        """The report: the tables of `to_latex` with the plots.

        Args:
            reference: As for `plot_ecdf`.

        Returns:
            One page that needs no other file. Save it as UTF-8.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> results.to_html()[:15]
            '<!DOCTYPE html>'
        """
        from rfcdesign.reports.renderers import html

        pictures = list(picture_files(self, reference).values())
        return html.as_page(as_document(self, pictures, self._provenance))

    def plot_ecdf(self, *, reference: bool = False) -> "Figure":
        """Plot the share of (run, target) pairs reached against evaluations.

        Args:
            reference: Whether to add the shipped results on the suite, and show only the
                instances and targets that both have.

        Returns:
            A Matplotlib figure with one panel per dimension.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> results.plot_ecdf().savefig("ecdf.svg")
        """
        from rfcdesign.studies.results import plots

        return plots.ecdf(self._runs_to_plot(reference))

    def plot_convergence(self) -> "Figure":
        """Plot the best value so far against evaluations, which needs no targets.

        Returns:
            A Matplotlib figure with one panel per problem. It shows the distance above the optimum
            where that is certified, and otherwise the value.

        Examples:
            >>> import rfcdesign as rfc
            >>> problem = rfc.design({"x1": 1})
            >>> results = rfc.study(problem, "random-search", budget=50, targets=[], workers=0)
            >>> results.plot_convergence().savefig("convergence.svg")
        """
        from rfcdesign.studies.results import plots

        self._require_runs()
        return plots.convergence(self._outcomes)

    def plot_scaling(self, *, target: float | None = None, reference: bool = False) -> "Figure":
        """Plot the expected running time along a sweep or the dimension.

        A study without targets gets its runs' best values instead.

        Args:
            target: One of the study's targets. The default is the last that any run reached.
            reference: As for `plot_ecdf`.

        Returns:
            A Matplotlib figure with one panel per problem that comes in several sizes.

        Examples:
            >>> import rfcdesign as rfc
            >>> problems = {"chain": [rfc.design(rfc.Target.chain(n)) for n in (2, 3)]}
            >>> results = rfc.study(problems, "random-search", budget=50, workers=0)
            >>> results.plot_scaling(target=1).savefig("scaling.svg")
        """
        from rfcdesign.studies.results import plots

        if not self.targets and target is None and not reference:
            self._require_runs()
            return plots.final_values(self._outcomes)
        runs = self._runs_to_plot(reference)
        ladder = sorted(set(runs["target"]))
        if target is not None and target not in ladder:
            raise RfcError(f"target is {target!r}: give one of {abridged([*map(str, ladder)])}")
        shown = runs[runs["target"] == (target or headline_target(runs))]
        return plots.scaling(statistics.summary(shown))

    def write_tables(self, folder: PathLike, *, force: bool = False) -> None:
        """Write runs.csv and summary.csv.

        Args:
            folder: A folder that exists.
            force: Also replace a file that is not a study's table.

        Raises:
            RfcError: If a file of either name is there that is protected, or no study's table.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> results.write_tables(".")
        """
        for name in (RUNS, SUMMARY):
            check_replaceable(Path(folder) / name, STUDY_TABLE, force=force)
        for name, content in table_files(self).items():
            write_output(Path(folder) / name, content, STUDY_TABLE, force=force)

    def write_ioh(self, folder: PathLike) -> None:
        """Write IOHprofiler logs, for IOHanalyzer and iohinspector.

        Args:
            folder: A new or empty folder.

        Examples:
            >>> import rfcdesign as rfc
            >>> results = rfc.study(rfc.design({"x1": 1}), "random-search", budget=50, workers=0)
            >>> results.write_ioh("logs")
        """
        with new_folder(folder) as draft:
            add_ioh_logs(self, draft)

    def _require_runs(self) -> None:
        if not self._runs:
            raise RfcError("the study has no finished run, so there is nothing to plot: run it")

    def _runs_to_plot(self, reference: bool) -> pd.DataFrame:
        self._require_runs()
        if not self.targets:
            raise RfcError(
                "the study has no targets: use plot_convergence() or plot_scaling(), without a "
                "target or the reference"
            )
        return beside_reference(self.runs) if reference else self.runs

    def __repr__(self) -> str:
        return terminal.as_text(as_document(self), width=100)


def picture_files(results: Results, reference: bool) -> dict[str, Picture]:
    """The plots that suit the study, by file name."""
    if not len(results):
        return {}
    if results.targets:
        shown = results._runs_to_plot(reference)
        caption = "The share of all runs' targets that was reached by each evaluation."
        pictures = {ECDF: Picture(partial(results.plot_ecdf, reference=reference), caption)}
        caption = "Expected running time, with 95% intervals."
        scaling = Picture(partial(results.plot_scaling, reference=reference), caption)
    else:
        shown = results.runs
        caption = "The best value that the runs had found by each evaluation."
        pictures = {CONVERGENCE: Picture(results.plot_convergence, caption)}
        scaling = Picture(results.plot_scaling, "The best value at the end of the budget.")
    if sweeps.series_in(shown):
        pictures[SCALING] = scaling
    return pictures


def table_files(results: Results) -> dict[str, bytes]:
    """The two tables as CSV, by file name."""
    files = {}
    for name, table in ((RUNS, results.runs), (SUMMARY, results.summary)):
        cells = table.to_numpy(object, na_value=None).tolist()
        files[name] = csv_text(table.columns, cells).encode()
    return files


def add_ioh_logs(results: Results, folder: Path) -> None:
    """Write IOHprofiler logs beside whatever else the folder holds."""
    write_logs(results._runs, folder, max(results.targets, default=0.0))


def load_study(folder: PathLike) -> Results:
    """Open a stored study, finished or not. No code is run.

    Args:
        folder: The folder that was named as `out`.

    Returns:
        The results of its finished runs.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import load_study
        >>> problem = rfc.design({"x1": 1})
        >>> results = rfc.study(problem, "random-search", budget=50, out="results", workers=0)
        >>> load_study("results").runs.equals(results.runs)
        True
    """
    if not (Path(folder) / MANIFEST).is_file():
        raise RfcError(f"{folder} holds no study: give the folder that was named as out")
    return Results(Store(folder), reused=0)
