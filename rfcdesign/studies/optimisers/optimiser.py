"""An optimiser with its options, and one run of it."""

import inspect
import re
import warnings
from collections.abc import Callable, Iterable
from typing import Any, Literal, TypeAlias

import numpy as np

from rfcdesign.core import streams
from rfcdesign.core.errors import RfcError, one_of, positive_number, unknown, whole_number
from rfcdesign.files.schemas import validated
from rfcdesign.studies.extras import require
from rfcdesign.studies.objectives.bounded import (
    BoundedFunction,
    Bounds,
    Function,
    Penalised,
    as_bounded,
)
from rfcdesign.studies.objectives.incumbent import require_hypervolumes
from rfcdesign.studies.objectives.recorder import Recorder
from rfcdesign.studies.optimisers.method import Objective
from rfcdesign.studies.optimisers.methods import METHODS

_OTHER_NAMES = {
    "de": "differential-evolution",
    "cma": "cma-es",
    "random": "random-search",
    "nsga-ii": "nsga2",
    "nsga-2": "nsga2",
}

# What a user's function can ask for, by the name of a parameter.
_OFFERED: dict[str, Callable[[Recorder], object]] = {
    "constraints": lambda recorder: recorder.constraints,
    "objectives": lambda recorder: recorder.n_objectives,
    "groups": lambda recorder: recorder.problem.true_groups(),
    "interactions": lambda recorder: recorder.problem.true_interactions(),
}


class Optimiser:
    """A method with its options, under the `name` that results show.

    Args:
        method: "ga", "differential-evolution", "dual-annealing", "cma-es", "separable-cma-es",
            "cooperative-coevolution", "coordinate-search", "l-bfgs-b", "nelder-mead", "slsqp",
            "cobyla", "cobyqa", "tpe", "nsga2" or "random-search"; or your own function, called as
            `method(objective, bounds, budget, seed, **options)`. `objective` is a `Recorder`, and
            `bounds` has shape (n, 2). To take constraints, the function has a parameter
            `constraints`, which gets `objective.constraints`. To take several objectives, it has
            a parameter `objectives`, which gets their number. A parameter `groups` or
            `interactions` without a default gets the problem's true structure.
        name: The name in the results. The default is the method with its options.
        outside: What a point outside the bounds, or between a discrete variable's levels, gives:
            an "error", or with "penalise" its value under `Penalised`. The built-in methods ask
            for no such point.
        constraint_penalty: Lets a method that takes no constraints run on them. It then minimises
            the objective plus this many of its standard deviations for each standard deviation by
            which a constraint is violated. It is still scored on feasible points alone.
        **options: The method's options, or keyword arguments of your function.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import Optimiser
        >>> Optimiser("ga", population=30)
        Optimiser('ga(population=30)')
    """

    def __init__(
        self,
        /,
        method: str | Callable[..., object],
        *,
        name: str | None = None,
        outside: Literal["error", "penalise"] = "error",
        constraint_penalty: float | None = None,
        **options: object,
    ) -> None:
        self.constraint_penalty = constraint_penalty
        shown_options = dict(options)
        if constraint_penalty is not None:
            self.constraint_penalty = positive_number("constraint_penalty", constraint_penalty)
            shown_options["constraint_penalty"] = f"{constraint_penalty:.15g}"
        self.outside = one_of("outside", outside, ("error", "penalise"))
        self.method = method if callable(method) else _built_in_name(method)
        if isinstance(self.method, str):
            kind = METHODS[self.method]
            require(kind.package())
            if options and not kind.model_fields:
                raise RfcError(f"{self.method} has no options: leave out {', '.join(options)}")
            self.options = validated(kind, python_numbers(options), self.method).model_dump()
            called = self.method
        else:
            called = getattr(self.method, "__name__", type(self.method).__name__)
            _check_signature(self.method, called, options)
            self.options = options
        self.name = _default_name(called, shown_options) if name is None else name
        if not isinstance(self.name, str) or not self.name.strip():
            raise RfcError(f"an optimiser's name is {name!r}: give some text")

    def run(
        self, problem: Function, bounds: Bounds | None = None, *, budget: int, seed: int = 0
    ) -> Recorder:
        """Do one run in this process.

        Args:
            problem: A `Problem`, `System` or `Case`, or a plain function from points (N, n) to
                values (N,).
            bounds: For a plain function: pairs (low, high) of shape (n, 2), or variables as
                `design` takes them.
            budget: The most evaluations.
            seed: The seed of the run, and of its noise.

        Returns:
            The recorder of the run.

        Examples:
            >>> import rfcdesign as rfc
            >>> from rfcdesign.studies import Optimiser
            >>> run = Optimiser("dual-annealing").run(lambda x: x[:, 0] ** 2, [(-1, 2)], budget=99)
            >>> run.evaluations, round(run.best_value, 6)
            (99, 0.0)
        """
        budget = whole_number("budget", budget, 1)
        bounded, seed = as_bounded(problem, bounds), streams.checked_seed(seed)
        check_fit(self, bounded, "the problem")
        recorder = recorder_for(self, bounded, budget, seed)
        optimise(self, recorder, budget, seed)
        return recorder

    def __repr__(self) -> str:
        return f"Optimiser({self.name!r})"


# An optimiser, its method alone, or a pair of a method and its options.
OptimiserLike: TypeAlias = (
    Optimiser | str | Callable[..., object] | tuple[str | Callable[..., object], dict[str, Any]]
)
Optimisers: TypeAlias = OptimiserLike | Iterable[OptimiserLike]


def as_optimisers(given: Any) -> list[Optimiser]:
    """From one optimiser or several. Their names must differ."""
    if isinstance(given, dict):
        raise RfcError("optimisers is a mapping: give a list, and name one with Optimiser(name=)")
    if given is None:
        given = []
    elif not isinstance(given, Iterable) or isinstance(given, str) or _is_pair(given):
        given = [given]
    optimisers: dict[str, Optimiser] = {}
    for optimiser in given:
        if not isinstance(optimiser, Optimiser):
            optimiser = (
                Optimiser(optimiser[0], **optimiser[1])
                if _is_pair(optimiser)
                else Optimiser(optimiser)
            )
        if optimiser.name in optimisers:
            raise RfcError(f"two optimisers are called {optimiser.name!r}: give each its own name")
        optimisers[optimiser.name] = optimiser
    if not optimisers:
        raise RfcError("the study has no optimiser: give at least one, such as 'random-search'")
    return list(optimisers.values())


def check_fit(optimiser: Optimiser, problem: BoundedFunction, name: str) -> None:
    """Refuse an optimiser that would not see all of a problem, and name those that would."""
    method, needs = optimiser.method, _needs(problem)
    if problem.runs_user_code and _wants_structure(optimiser):
        raise RfcError(
            f"{optimiser.name} asks for the true groups, and those of {name} are not known, since "
            "it runs your own code: give the groups as an option, or use a designed problem"
        )
    if isinstance(method, str):
        lacks = needs - METHODS[method].takes
    else:
        lacks = needs - _parameters(method, optimiser.options).keys()
    if optimiser.constraint_penalty:
        lacks.discard("constraints")
    if not lacks:
        if "objectives" in needs:
            require_hypervolumes()
        return
    fitting = ", ".join(key for key, kind in METHODS.items() if needs <= kind.takes)
    remedy = f"use one of {fitting}"
    if not isinstance(method, str):
        remedy += f"; or give your function the parameter {' and '.join(sorted(lacks))}"
    if "objectives" in lacks:
        raise RfcError(
            f"{name} has {problem.n_objectives} objectives, and {optimiser.name} minimises one: "
            f"{remedy}"
        )
    raise RfcError(
        f"{name} has constraints, which {optimiser.name} does not take: {remedy}; or give the "
        "optimiser a constraint_penalty, such as 10"
    )


def recorder_for(
    optimiser: Optimiser,
    problem: BoundedFunction,
    budget: int,
    seed: int,
    stop_at: float | None = None,
) -> Recorder:
    """The objective as the optimiser is to see it."""
    seen = problem.reseeded(seed)
    return Recorder(
        Penalised(seen) if optimiser.outside == "penalise" else seen,
        budget=budget,
        stop_at=stop_at,
        constraint_penalty=optimiser.constraint_penalty,
    )


def optimise(optimiser: Optimiser, recorder: Recorder, budget: int, seed: int) -> None:
    """Go on until the recorder ends the run, or the user's function returns."""
    method, options = optimiser.method, optimiser.options
    with recorder:
        if isinstance(method, str):
            objective = Objective(recorder, optimiser.constraint_penalty is not None)
            with warnings.catch_warnings():  # their advice is about options that are set here
                warnings.filterwarnings("ignore", module=r"(scipy\.optimize|cma)\b")
                rng = streams.generator(seed, "optimiser")
                if not METHODS[method].scale_free:
                    objective.standardise(streams.generator(seed, "pilot"))
                METHODS[method](**options).search(objective, len(recorder.bounds), rng)
        else:
            wanted = {
                key: _OFFERED[key](recorder)
                for key, parameter in _parameters(method, options).items()
                if key in _needs(recorder.problem) or parameter.default is parameter.empty
            }
            method(recorder, recorder.bounds.copy(), budget, seed, **options | wanted)
    if not recorder.evaluations:
        raise RfcError(
            f"{optimiser.name} returned without calling its objective: let it evaluate points, "
            "as a plain function with no yield or async"
        )


def python_numbers(options: dict[str, Any]) -> dict[str, Any]:
    """The options with NumPy's scalars as Python's, which a strict schema takes."""
    return {k: v.item() if isinstance(v, np.generic) else v for k, v in options.items()}


def without_address(text: str) -> str:
    """An object's text without its place in memory, which differs from process to process."""
    return re.sub(" at 0x[0-9a-fA-F]+", "", text)


def _default_name(method: str, options: dict[str, object]) -> str:
    shown = [f"{key}={without_address(str(value))}" for key, value in sorted(options.items())]
    return f"{method}({', '.join(shown)})" if shown else method


def _needs(problem: BoundedFunction) -> set[str]:
    has = {"constraints": problem.n_constraints, "objectives": problem.n_objectives > 1}
    return {key for key in has if has[key]}


def _parameters(
    function: Callable[..., object], options: dict[str, Any]
) -> dict[str, inspect.Parameter]:
    """Those by which a user's function asks for something that a run offers."""
    offered = _OFFERED.keys() - options.keys()
    after_seed = list(inspect.signature(function).parameters.values())[4:]
    return {parameter.name: parameter for parameter in after_seed if parameter.name in offered}


def _wants_structure(optimiser: Optimiser) -> bool:
    if isinstance(optimiser.method, str):
        return optimiser.options.get("grouping") == "true"
    parameters = _parameters(optimiser.method, optimiser.options)
    required = {key for key, one in parameters.items() if one.default is one.empty}
    return bool(required & {"groups", "interactions"})


def _is_pair(given: object) -> bool:
    return isinstance(given, tuple) and len(given) == 2 and isinstance(given[1], dict)


def _built_in_name(given: object) -> str:
    name = re.sub("[ _]", "-", str(given).casefold())
    name = _OTHER_NAMES.get(name, name)
    if name not in METHODS:
        raise unknown("optimiser", given, METHODS)
    return name


def _check_signature(function: Callable[..., object], name: str, options: dict[str, Any]) -> None:
    try:
        wanted = dict.fromkeys(_parameters(function, options))
        inspect.signature(function).bind(
            "objective", "bounds", "budget", "seed", **options | wanted
        )
    except (TypeError, ValueError) as error:
        arguments = ", ".join(["objective, bounds, budget, seed", *options])
        raise RfcError(
            f"the optimiser {name} cannot be called ({error}): define it as {name}({arguments})"
        ) from None
