"""Running optimisers on problems: what `rfcdesign.study` takes, and tools for your own loop.

Each package imports only from those below it:

    tuning       a race of optimisers and settings, and its report
    running      a plan carried out: runs, workers, time limits, resuming
    results      tables, statistics, plots and the printout
    exports      problems and logs for other libraries
    storage      the stored study: its records and its folder
    planning     settings and study files
    optimisers   the built-in methods, and users' functions
    objectives   what an optimiser is run on, and what counts its evaluations
    suite        the standard problems
"""

from functools import partial
from typing import TYPE_CHECKING

from rfcdesign.core.lazy import public_name

if TYPE_CHECKING:
    from rfcdesign.studies.exports.ioh_problem import to_ioh as to_ioh
    from rfcdesign.studies.exports.pymoo_problem import to_pymoo as to_pymoo
    from rfcdesign.studies.objectives.bounded import Penalised as Penalised
    from rfcdesign.studies.objectives.cases import Case as Case
    from rfcdesign.studies.objectives.recorder import Recorder as Recorder
    from rfcdesign.studies.optimisers.optimiser import Optimiser as Optimiser
    from rfcdesign.studies.results.reference import reference_runs as reference_runs
    from rfcdesign.studies.results.results import load_study as load_study

# Names are imported on first use, so that the suite and a study's workers do not load them all.
_HOMES = {
    "Case": "objectives.cases",
    "Optimiser": "optimisers.optimiser",
    "Penalised": "objectives.bounded",
    "Recorder": "objectives.recorder",
    "load_study": "results.results",
    "reference_runs": "results.reference",
    "to_ioh": "exports.ioh_problem",
    "to_pymoo": "exports.pymoo_problem",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:
    __getattr__ = partial(public_name, __name__, _HOMES)

    def __dir__() -> list[str]:
        return __all__
