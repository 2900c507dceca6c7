"""What becomes of the variance that a fit leaves unexplained."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import linalg
from scipy.spatial import distance

from rfcdesign.core.arrays import Floats
from rfcdesign.sensitivity.runs.preparation import UnusableOutputError
from rfcdesign.synthesis.represent.models import Model

CHOICES = ("auto", "fields", "smooth", "noise")
FINE = 24  # cells per axis, for what varies faster than the runs can resolve

_FAINT, _SMALL = 1e-5, 1e-3  # residual shares: too faint for ripples, and small enough for a tail
_EVEN, _NORMAL = 0.5, 0.85  # the evenness that shows ripples or noise, and that it takes if small
_MOST_RUNS = 600
_LENGTHS = np.geomspace(0.02, 0.8, 10)  # of the correlation, on the unit cube
_NUGGETS = np.array([0.005, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9])
_EVIDENCE = 4.0  # the gain in log likelihood that shows a correlation
_AS_LIKELY = 2.0
_CELL_LENGTH = 0.31  # a field's correlation length, in cells
_LEAST_CELLS = 3  # a broader variation is the polynomial's to carry


@dataclass(frozen=True)
class Unexplained:
    """Shares of the simulator's variance: all that is unexplained, and the part in fields."""

    choice: str
    share: float
    fields: dict[int, float]  # by their resolution
    note: str


def assign_unexplained(fit: Model, choice: str, resolution: int | None) -> Unexplained:
    """The plan for one of `CHOICES`. `resolution` replaces the ones that the runs suggest."""
    share = min(1.0, 1 - fit.q2) if len(fit.series.coefficients) else 1.0
    percent = "under 0.01" if share < 1e-4 else f"{float(f'{100 * share:.2g}'):g}"
    start = f"The fit leaves {percent}% of the variance unexplained."
    if choice in ("smooth", "noise"):
        if share == 1:
            raise UnusableOutputError(
                f"unexplained is {choice!r}, but the fit explains nothing, so no function would "
                "be left: use 'auto' or 'fields', or add runs"
            )
        outcome = {
            "smooth": "the fit is scaled up to carry it",
            "noise": "it counts as noise, and the instances' variance is without it",
        }
        return Unexplained(choice, share, {}, f"{start} As asked, {outcome[choice]}.")
    parts, reason = _scales(fit)
    fields: dict[int, float] = {}
    for cells, part in parts.items():
        if share and (cells >= _LEAST_CELLS or choice == "fields" or not fit.informative):
            cells = resolution or (max(cells, 2) if cells else FINE)
            fields[cells] = fields.get(cells, 0.0) + part * share
    carriers = {f"fields of {cells} cells per axis": part for cells, part in fields.items()}
    if not fields or 1 - sum(fields.values()) / share > 1e-9:
        carriers["the fit, which is scaled up"] = share - sum(fields.values())
    where = " and ".join(
        f"{name} ({part / share:.0%})" if len(carriers) > 1 else name
        for name, part in carriers.items()
    )
    reason = "Fields were asked for." if choice == "fields" and fields else reason
    return Unexplained(choice, share, fields, f"{start} {reason} That variance goes to {where}.")


def _scales(fit: Model) -> tuple[dict[int, float], str]:
    """The residuals' variance by the resolution that suits it (0 for none), and the reason."""
    runs, residuals = fit.runs, fit.residuals / fit.observed.std()
    freedom = max(len(residuals) - len(fit.expansion.coefficients) - 1, 1)
    share, even = residuals @ residuals / freedom, evenness(fit.observed - fit.predicted)
    scattered = even >= _NORMAL and fit.family == "polynomial"  # no smoother fit gained on it
    if fit.informative and share < (_FAINT if scattered else _SMALL):
        return {0: 1.0}, "The residuals are small enough to be the tail of a smooth series."
    if fit.informative and (fit.jump or even < _EVEN):
        return {0: 1.0}, (
            "A few runs hold most of it, as at a wall, a kink or a jump, whereas ripples or noise "
            "would scatter all runs alike."
        )
    active = fit.series.degrees.any(axis=0) if fit.informative else slice(None)
    rows = slice(None, None, math.ceil(len(residuals) / _MOST_RUNS))
    found = correlation(runs.variables.to_unit(runs.x[rows])[:, active], residuals[rows])
    if found is None:
        return {FINE: 1.0}, (
            "Neighbouring runs have unrelated residuals, which means noise or detail finer than "
            "the runs resolve."
        )
    length, nugget = found
    parts = {max(1, round(_CELL_LENGTH / length)): 1 - nugget, FINE: nugget}
    return {cells: part for cells, part in parts.items() if part}, (
        f"The residuals are correlated over about {length:.2g} of an input's range."
    )


def evenness(errors: Floats) -> float:
    """The mean square that the median error implies, over the true one: 1 for normal errors."""
    typical = np.median(np.abs(errors)) / 0.6745
    return float((typical / (linalg.norm(errors) or 1.0)) ** 2 * len(errors))


def correlation(u: Floats, residuals: Floats) -> tuple[float, float] | None:
    """The correlation length of residuals at points in the unit cube, and the share without any.

    They are those of the likeliest Gaussian process, with the least nugget that does as well.
    None if it is not clearly likelier than independent residuals.
    """
    squared = distance.cdist(u, u, "sqeuclidean")
    gains = np.empty((len(_NUGGETS), len(_LENGTHS)))
    for column, length in enumerate(_LENGTHS):
        kernel = np.exp(-np.minimum(squared / (2 * length**2), 60))  # subnormal numbers are slow
        spectrum, modes = linalg.eigh(kernel, driver="evd")
        power = (residuals @ modes) ** 2
        expected = _NUGGETS[:, None] + (1 - _NUGGETS[:, None]) * spectrum
        scale = (power / expected).mean(axis=1) / power.mean()
        gains[:, column] = -(np.log(expected).sum(axis=1) + len(u) * np.log(scale)) / 2
    if gains.max() < _EVIDENCE:
        return None
    row = int(np.argmax(gains.max(axis=1) >= gains.max() - _AS_LIKELY))
    return float(_LENGTHS[np.argmax(gains[row])]), float(_NUGGETS[row]) if row else 0.0
