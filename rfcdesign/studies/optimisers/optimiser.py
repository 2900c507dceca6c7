"""An optimiser with its options, and one run of it."""

import inspect
import re
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from rfcdesign.core import streams
from rfcdesign.core.arrays import Floats
from rfcdesign.core.errors import RfcError, one_of, unknown, whole_number
from rfcdesign.files.schemas import validated
from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import Function, Penalised, boxed
from rfcdesign.studies.objectives.recorder import Recorder
from rfcdesign.studies.optimisers.methods import METHODS, Method

_OTHER_NAMES = {"de": "differential-evolution", "cma": "cma-es", "random": "random-search"}


class Optimiser:
    """A method with its options, under the `name` that results show.

    method: "ga", "differential-evolution", "dual-annealing", "cma-es" or "random-search"; or
        your own function, called as `method(objective, bounds, budget, seed, **options)`.
    outside: what a point outside the bounds gives: an "error", or with "penalise" its value
        under `Penalised`. The built-in methods stay inside.
    """

    def __init__(
        self,
        /,
        method: str | Callable[..., object],
        *,
        name: str | None = None,
        outside: str = "error",
        **options: Any,
    ) -> None:
        self.outside = one_of("outside", outside, ("error", "penalise"))
        self.method = method if callable(method) else _built_in_name(method)
        if isinstance(self.method, str):
            kind, library = METHODS[self.method]
            require(library)
            plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}
            if plain and not kind.model_fields:
                raise RfcError(f"{self.method} has no options: leave out {', '.join(plain)}")
            self.options = validated(kind, plain, self.method).model_dump()
            called = self.method
        else:
            called = getattr(self.method, "__name__", type(self.method).__name__)
            _check_signature(self.method, called, options)
            self.options = options
        shown = ", ".join(f"{key}={value}" for key, value in sorted(options.items()))
        self.name = (f"{called}({shown})" if shown else called) if name is None else name
        if not isinstance(self.name, str) or not self.name.strip():
            raise RfcError(f"an optimiser's name is {name!r}: give some text")

    def run(
        self, problem: Function, bounds: ArrayLike | None = None, *, budget: int, seed: int = 0
    ) -> Recorder:
        """One run in this process, on a `Problem` or a function of points (N, n) with `bounds`."""
        recorder = self.recorder(problem, bounds, budget=whole_number("budget", budget, 1))
        self.drive(recorder, budget, streams.checked_seed(seed))
        return recorder

    def recorder(self, problem: Function, bounds: ArrayLike | None, **limits: Any) -> Recorder:
        """The objective as this optimiser is to see it."""
        seen = Penalised if self.outside == "penalise" else boxed
        return Recorder(seen(problem, bounds), **limits)

    def drive(self, recorder: Recorder, budget: int, seed: int) -> None:
        """Optimise until the recorder ends the run, or the user's function returns."""
        with recorder:
            if not isinstance(self.method, str):
                self.method(recorder, recorder.bounds.copy(), budget, seed, **self.options)
                if not recorder.evaluations:
                    raise RfcError(
                        f"{self.name} returned without calling its objective: let it evaluate "
                        "points, as a plain function with no yield or async"
                    )
                return
            method: Method = METHODS[self.method][0](**self.options)
            rng = streams.generator(seed, "optimiser")
            method.search(_on_unit_cube(recorder), len(recorder.bounds), rng)

    def __repr__(self) -> str:
        return f"Optimiser({self.name!r})"


def as_optimiser(given: Any) -> Optimiser:
    """An `Optimiser` from itself, a method, or a pair of a method and its options."""
    if isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict):
        return Optimiser(given[0], **given[1])
    return given if isinstance(given, Optimiser) else Optimiser(given)


def _built_in_name(given: object) -> str:
    name = re.sub("[ _]", "-", str(given).casefold())
    name = _OTHER_NAMES.get(name, name)
    if name not in METHODS:
        raise unknown("optimiser", given, METHODS)
    return name


def _check_signature(function: Callable[..., object], name: str, options: dict[str, Any]) -> None:
    try:
        inspect.signature(function).bind("objective", "bounds", "budget", "seed", **options)
    except (TypeError, ValueError) as error:
        arguments = ", ".join(["objective, bounds, budget, seed", *options])
        raise RfcError(
            f"the optimiser {name} cannot be called ({error}): define it as {name}({arguments})"
        ) from None


def _on_unit_cube(recorder: Recorder) -> Function:
    low, high = recorder.bounds.T.copy()
    width = high - low

    def objective(unit: Floats) -> Any:
        return recorder(np.maximum(np.minimum(low + width * unit, high), low))

    return objective
