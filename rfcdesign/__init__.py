"""Test functions with prescribed Sobol indices, and the evidence that they have them."""

from importlib import import_module
from typing import TYPE_CHECKING

from rfcdesign.core.lazy import public_name

if TYPE_CHECKING:
    from rfcdesign import studies as studies
    from rfcdesign.components.fields.options import FieldOptions as FieldOptions
    from rfcdesign.components.multiplicative.multiplicative import Multiplicative as Multiplicative
    from rfcdesign.components.polynomials.funnel import Funnel as Funnel
    from rfcdesign.components.ripples.ripples import Ripples as Ripples
    from rfcdesign.components.smooth.smooth import Smooth as Smooth
    from rfcdesign.core.errors import RfcError as RfcError
    from rfcdesign.core.errors import UnreachableTarget as UnreachableTarget
    from rfcdesign.core.indices import Indices as Indices
    from rfcdesign.problems.loading import load as load
    from rfcdesign.problems.problem import Problem as Problem
    from rfcdesign.problems.systems.system import System as System
    from rfcdesign.reports import plots as plots
    from rfcdesign.sensitivity.analysis import analyze as analyze
    from rfcdesign.sensitivity.report import MultiReport as MultiReport
    from rfcdesign.sensitivity.report import Report as Report
    from rfcdesign.sensitivity.runs.analysis import analyze_runs as analyze_runs
    from rfcdesign.sensitivity.runs.tables import read_runs as read_runs
    from rfcdesign.sensitivity.sampling.verification import verify as verify
    from rfcdesign.simulators.designs import sample as sample
    from rfcdesign.simulators.program import Program as Program
    from rfcdesign.standins.from_runs import represent as represent
    from rfcdesign.studies.running.study import study as study
    from rfcdesign.studies.suite.instances import suite as suite
    from rfcdesign.studies.tuning.tune import tune as tune
    from rfcdesign.synthesis.composition import Field as Field
    from rfcdesign.synthesis.composition import compose as compose
    from rfcdesign.synthesis.deception import deceptive as deceptive
    from rfcdesign.synthesis.design import design as design
    from rfcdesign.synthesis.spec import read_spec as read_spec
    from rfcdesign.synthesis.systems.design import design_system as design_system
    from rfcdesign.targets.target import Target as Target

    __version__: str

# Names are imported on first use, so that `import rfcdesign` loads neither Numba nor SciPy.
_HOMES = {
    "Field": "synthesis.composition",
    "FieldOptions": "components.fields.options",
    "Funnel": "components.polynomials.funnel",
    "Multiplicative": "components.multiplicative.multiplicative",
    "Ripples": "components.ripples.ripples",
    "Smooth": "components.smooth.smooth",
    "Indices": "core.indices",
    "MultiReport": "sensitivity.report",
    "Problem": "problems.problem",
    "Program": "simulators.program",
    "Report": "sensitivity.report",
    "RfcError": "core.errors",
    "System": "problems.systems.system",
    "Target": "targets.target",
    "UnreachableTarget": "core.errors",
    "analyze": "sensitivity.analysis",
    "analyze_runs": "sensitivity.runs.analysis",
    "compose": "synthesis.composition",
    "deceptive": "synthesis.deception",
    "design": "synthesis.design",
    "design_system": "synthesis.systems.design",
    "load": "problems.loading",
    "read_runs": "sensitivity.runs.tables",
    "read_spec": "synthesis.spec",
    "represent": "standins.from_runs",
    "sample": "simulators.designs",
    "study": "studies.running.study",
    "suite": "studies.suite.instances",
    "tune": "studies.tuning.tune",
    "verify": "sensitivity.sampling.verification",
}
__all__ = list(_HOMES)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version(__name__)
        if name == "plots":
            return import_module(f"{__name__}.reports.plots")
        if name == "studies":
            return import_module(f"{__name__}.studies")
        return public_name(__name__, _HOMES, name)

    def __dir__() -> list[str]:
        return [*__all__, "plots", "studies"]
