"""The built-in methods and their options.

Each searches the unit cube, draws only from the generator that it is given, and goes on until
its objective raises `Finished`. A method that converges starts again from new points. To add one,
write a `Method` and enter it in `METHODS`.
"""

import math
from itertools import count
from typing import Annotated, Any, ClassVar, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from rfcdesign.studies.optimisers.bayesian import ParzenEstimator
from rfcdesign.studies.optimisers.constrained import (
    Cobyla,
    Cobyqa,
    Nsga2,
    Slsqp,
    augmented_lagrangian,
)
from rfcdesign.studies.optimisers.cooperative import CooperativeCoevolution
from rfcdesign.studies.optimisers.genetic import GeneticAlgorithm
from rfcdesign.studies.optimisers.local import CoordinateSearch, LBfgsB, NelderMead
from rfcdesign.studies.optimisers.method import Method, Objective

_RANDOM_BATCH = 256


class RandomSearch(Method):
    takes = frozenset({"constraints", "objectives"})
    scale_free = True

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        while True:
            objective.evaluate(rng.random((_RANDOM_BATCH, n)))


class DifferentialEvolution(Method):
    """SciPy's names and defaults. `popsize` is per variable. Constraints get Lampinen's rule."""

    library = "scipy.optimize"
    takes = frozenset({"constraints"})

    strategy: Literal[
        "best1bin", "best1exp", "best2bin", "best2exp", "rand1bin", "rand1exp", "rand2bin",
        "rand2exp", "randtobest1bin", "randtobest1exp", "currenttobest1bin", "currenttobest1exp",
    ] = "best1bin"  # fmt: skip
    popsize: Annotated[int, Field(ge=1, le=10**6)] = 15
    mutation: Any = (0.5, 1.0)
    recombination: Annotated[float, Field(ge=0, le=1)] = 0.7
    tol: Annotated[float, Field(ge=0)] = 0.01
    polish: bool = True
    updating: Literal["immediate", "deferred"] = "immediate"

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        pair = isinstance(self.mutation, list | tuple) and len(self.mutation) == 2
        factors = self.mutation if pair else [self.mutation]
        if not all(isinstance(factor, int | float) and 0 <= factor < 2 for factor in factors):
            raise ValueError(f"mutation is {self.mutation!r}: give a number in [0, 2), or two")
        if self.strategy.startswith("rand2") and self.popsize < 6:
            raise ValueError(f"popsize is {self.popsize}: {self.strategy} needs at least 6")
        return self

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        from scipy.optimize import NonlinearConstraint, differential_evolution

        limits = NonlinearConstraint(lambda x: objective.constraints(x.T).T, -math.inf, 0)
        while True:
            differential_evolution(
                lambda x: objective(x.T),  # SciPy's batches have one column per point
                [(0, 1)] * n,
                rng=rng,
                constraints=limits if objective.n_constraints else (),
                vectorized=self.updating == "deferred",
                **self.model_dump(),
            )


class DualAnnealing(Method):
    """SciPy's names and defaults."""

    library = "scipy.optimize"

    initial_temp: Annotated[float, Field(gt=0.01, le=5e4)] = 5230.0
    restart_temp_ratio: Annotated[float, Field(gt=0, lt=1)] = 2e-5
    # Outside this range SciPy's visiting distribution draws points that are not numbers.
    visit: Annotated[float, Field(gt=1.4, le=2.95)] = 2.62
    accept: Annotated[float, Field(gt=-1e4, le=-5)] = -5.0
    no_local_search: bool = False

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        from scipy.optimize import dual_annealing

        while True:
            dual_annealing(objective, [(0, 1)] * n, rng=rng, **self.model_dump())


class CmaEs(Method):
    """pycma, with the population multiplied by `growth` at each restart (IPOP).

    Constraints go through its augmented Lagrangian.
    """

    library = "cma"
    takes = frozenset({"constraints"})
    diagonal: ClassVar[bool] = False

    sigma: Annotated[float, Field(gt=0, le=1)] = 0.25
    popsize: Annotated[int, Field(ge=3, le=10**6)] | None = None
    growth: Annotated[float, Field(ge=1, le=10)] = 2.0

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        import cma

        size = max(n, 2)  # pycma does not support one variable, so that gets an inert second
        for restart in count():
            options = {
                "bounds": [0, 1],
                "CMA_diagonal": self.diagonal,
                "popsize": int(
                    (self.popsize or 4 + int(3 * math.log(size))) * self.growth**restart
                ),
                "randn": lambda *shape: rng.standard_normal(shape),
                "seed": math.nan,
                # From 300 variables the default rule draws on the global generator.
                "AdaptSigma": cma.sigma_adaptation.CMAAdaptSigmaCSA,
                "signals_filename": "",
                "verbose": -9,
            }
            strategy = cma.CMAEvolutionStrategy(rng.random(size), self.sigma, options)
            fitness = augmented_lagrangian(objective, n) if objective.n_constraints else objective
            while not strategy.stop():
                points = strategy.ask()
                strategy.tell(points, fitness(np.array(points)[:, :n]).tolist())


class SeparableCmaEs(CmaEs):
    """With a diagonal covariance: it learns each variable's scale, but no rotation."""

    diagonal = True


METHODS: dict[str, type[Method]] = {
    "ga": GeneticAlgorithm,
    "differential-evolution": DifferentialEvolution,
    "dual-annealing": DualAnnealing,
    "cma-es": CmaEs,
    "separable-cma-es": SeparableCmaEs,
    "cooperative-coevolution": CooperativeCoevolution,
    "coordinate-search": CoordinateSearch,
    "l-bfgs-b": LBfgsB,
    "nelder-mead": NelderMead,
    "slsqp": Slsqp,
    "cobyla": Cobyla,
    "cobyqa": Cobyqa,
    "tpe": ParzenEstimator,
    "nsga2": Nsga2,
    "random-search": RandomSearch,
}
