"""Writes a problem or system as one source file, or many of them into a folder."""

from collections.abc import Iterable
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from rfcdesign.components.kernels.elementary import _P as WINDOW_POLYNOMIAL
from rfcdesign.core import streams
from rfcdesign.core.errors import one_of
from rfcdesign.files import outputs
from rfcdesign.files.access import PathLike
from rfcdesign.problems import storage
from rfcdesign.problems.definition import JointDefinition
from rfcdesign.problems.export.description import description
from rfcdesign.problems.export.inputs import coordinate
from rfcdesign.problems.export.kinds import weighted_sum
from rfcdesign.problems.export.languages import LANGUAGES, Language, language_of
from rfcdesign.problems.export.steps import OPERATIONS, Slot, Steps

if TYPE_CHECKING:
    from rfcdesign.problems.designed import DesignedFunction


def export(function: "DesignedFunction", path: PathLike, force: bool = False) -> None:
    path = Path(path)
    language = language_of(path)
    name = language.identifier(path)
    outputs.check_replaceable(path, outputs.SOURCE, force=force)  # before the optimum is sought
    outputs.write_output(path, _source(function, language, name), outputs.SOURCE, force=force)


def export_all(
    functions: Iterable[tuple[str, "DesignedFunction"]], folder: PathLike, language: str
) -> None:
    """Fill a new or empty folder with one file for each name and function."""
    suffix = LANGUAGES[one_of("language", str(language).casefold(), list(LANGUAGES))].suffix
    with outputs.new_folder(folder) as draft:
        for name, function in functions:
            export(function, draft / f"{name}{suffix}")


def _source(function: "DesignedFunction", language: Language, name: str) -> str:
    joint = function.joint
    steps, results = _resolved(joint)
    optimum = function.optimum() if len(joint.objectives) == 1 else None
    points = storage.check_points(joint.variables)
    if optimum is not None:
        points = np.vstack([points, optimum.x])
    return language.source(
        name=name,
        version=version("rfcdesign"),
        description=list(description(joint, optimum, function.definition.provenance)),
        names=function.names,
        responses=function.responses,
        is_system=bool(function.value_shape),
        bounds=function.bounds.tolist(),
        operations=OPERATIONS,
        steps=np.ravel(steps.rows).tolist(),
        integers=steps.integers,
        numbers=steps.numbers,
        slots=steps.dimension + len(steps.rows),
        results=results,
        window=WINDOW_POLYNOMIAL,
        multipliers=streams.MULTIPLIERS,
        check_points=points.ravel().tolist(),
        check_values=function(points).ravel().tolist(),
        tolerances=[storage.check_tolerance(response) for response in joint.responses.values()],
    )


def _resolved(joint: JointDefinition) -> tuple[Steps, list[Slot]]:
    """The steps that compute the responses, and the slot of each response."""
    marginals = joint.variables.marginals
    steps = Steps(len(marginals))
    u = [coordinate(steps, column, marginal) for column, marginal in enumerate(marginals)]
    responses = joint.responses.values()
    return steps, [weighted_sum(steps, each.constant, each.terms, u) for each in responses]
