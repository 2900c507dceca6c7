"""A problem as pymoo takes it."""

from typing import TYPE_CHECKING

from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import Function, as_bounded
from rfcdesign.studies.objectives.recorder import Recorder

if TYPE_CHECKING:
    from rfcdesign.studies.exports.pymoo_class import PymooProblem


def to_pymoo(problem: Function) -> "PymooProblem":
    """Adapt a problem to pymoo. It needs `rfcdesign[pymoo]`.

    Args:
        problem: A `Problem`, `System` or `Case`, a `Penalised` function, or a `Recorder`.

    Returns:
        A pymoo problem with the objectives as `F` and the constraints as `G`. It evaluates whole
        populations, and pickles if `problem` does. `vars` has the variables' types, for pymoo's
        mixed-variable algorithms. Its operators for real numbers work too, since each discrete
        variable is rounded to its nearest level.

    Examples:
        >>> import numpy as np
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import to_pymoo
        >>> adapted = to_pymoo(rfc.design({"x1": 0.5, "x2": 0.5}))
        >>> adapted.evaluate(np.full((4, 2), 0.5)).shape
        (4, 1)
    """
    require("pymoo")
    from rfcdesign.studies.exports.pymoo_class import PymooProblem

    return PymooProblem(problem if isinstance(problem, Recorder) else as_bounded(problem))
