"""Methods for constraints and for several objectives."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, ClassVar

import numpy as np
from pydantic import Field

from rfcdesign.core.arrays import Floats
from rfcdesign.studies.optimisers.local import inward
from rfcdesign.studies.optimisers.method import FAILED, Method, Objective

# An augmented Lagrangian's first coefficients, for responses in standard deviations. The multiplier
# balances a constraint against the objective, and the penalty is an order of magnitude above it.
_FIRST_MULTIPLIER = 1.0
_FIRST_PENALTY = 10.0


class Cobyla(Method):
    """SciPy's, from random points. Its trust region shrinks from `radius` to `tol`.

    It may converge on a limit from outside, where no point counts. So each limit is moved inward
    by `margin` times the constraint's size at the start.
    """

    library = "scipy.optimize"
    takes = frozenset({"constraints"})
    names: ClassVar[tuple[str, str, str]] = "COBYLA", "rhobeg", "tol"

    radius: Annotated[float, Field(ge=1e-3, le=0.5)] = 0.25
    tol: Annotated[float, Field(gt=0, le=1e-3)] = 1e-6
    margin: Annotated[float, Field(ge=0, le=1)] = 1e-7

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        from scipy.optimize import Bounds, NonlinearConstraint, minimize

        method, first, last = self.names
        options = {first: self.radius, last: self.tol, "maxiter": 500 * n}
        while True:
            x, limits = rng.random(n), []
            if objective.n_constraints:
                if (sizes := np.abs(objective.constraints(x))).max() >= FAILED:
                    continue
                limits = [
                    NonlinearConstraint(objective.constraints, -math.inf, -self.margin * sizes)
                ]
            minimize(
                objective,
                x,
                method=method,
                bounds=Bounds(0, 1),
                constraints=limits,
                options=options,
            )


class Cobyqa(Cobyla):
    """With quadratic models in place of linear ones: fewer evaluations, and more time for each."""

    names = "COBYQA", "initial_tr_radius", "final_tr_radius"


class Slsqp(Method):
    """SciPy's sequential quadratic programming, from random points, with its names and defaults.

    Each gradient costs n more evaluations: forward differences over `step` times each variable's
    range. The search may converge on a limit from outside, where no point counts. So each limit is
    moved inward by `margin`, which should exceed `ftol`.
    """

    library = "scipy.optimize"
    takes = frozenset({"constraints"})

    step: Annotated[float, Field(gt=0, le=0.5)] = 1.5e-8
    ftol: Annotated[float, Field(gt=0)] = 1e-6
    maxiter: Annotated[int, Field(ge=1, le=10**9)] = 100
    margin: Annotated[float, Field(ge=0, le=1)] = 2e-6

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        while True:
            self._descend(objective, rng.random(n))

    def _descend(self, objective: Objective, start: Floats) -> None:
        from scipy.optimize import Bounds, minimize

        # SciPy asks for the objective and the constraints in turn, and one evaluation serves both.
        @lru_cache(maxsize=1)
        def responses(*x: float) -> Floats:
            return np.column_stack(objective.evaluate(np.array([x]))).ravel()

        @lru_cache(maxsize=1)
        def jacobian(*x: float) -> Floats:
            steps = inward(np.array(x), self.step)
            stepped = np.column_stack(objective.evaluate(x + np.diag(steps)))
            return np.ascontiguousarray((stepped - responses(*x)).T / steps)

        if responses(*start)[0] >= FAILED:
            return
        inside = {
            "type": "ineq",
            "fun": lambda x: -responses(*x)[1:] - self.margin,
            "jac": lambda x: -jacobian(*x)[1:],
        }
        minimize(
            lambda x: responses(*x)[0],
            start,
            method="SLSQP",
            jac=lambda x: jacobian(*x)[0].copy(),
            bounds=Bounds(0, 1),
            constraints=inside if objective.n_constraints else (),
            options={"ftol": self.ftol, "maxiter": self.maxiter},
        )


class Nsga2(Method):
    """pymoo's NSGA-II with its default operators: one population, never restarted."""

    library = "pymoo.algorithms.moo.nsga2"
    takes = frozenset({"constraints", "objectives"})

    population: Annotated[int, Field(ge=4, le=10**4)] = 100

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        from pymoo.algorithms.moo.nsga2 import NSGA2
        from pymoo.core.evaluator import Evaluator
        from pymoo.core.problem import Problem
        from pymoo.core.termination import NoTermination
        from pymoo.problems.static import StaticProblem

        counts = {"n_obj": objective.n_objectives, "n_ieq_constr": objective.n_constraints}
        problem = Problem(n_var=n, xl=0.0, xu=1.0, **counts)
        while True:  # again only if it can breed nothing new
            algorithm = NSGA2(pop_size=self.population)
            algorithm.setup(problem, termination=NoTermination(), seed=int(rng.integers(2**31)))
            while (children := algorithm.ask()) is not None:
                f, g = objective.evaluate(children.get("X"))
                Evaluator().eval(StaticProblem(problem, F=f.reshape(len(g), -1), G=g), children)
                algorithm.tell(infills=children)


def augmented_lagrangian(objective: Objective, n: int) -> Callable[[Floats], Floats]:
    """pycma's fitness for each generation in turn, adapted as its `ConstrainedFitnessAL` does.

    The first coefficients are set here, since pycma's own depend on the constraints' units. In
    standard deviations they are far too weak, and a short run may never become feasible.
    """
    from cma.constraints_handler import AugmentedLagrangian

    class Unlogged(AugmentedLagrangian):  # type: ignore[misc]
        logging = property(lambda _: 0, lambda *_: None)  # or it writes to the current folder

    lagrangian = Unlogged(n)
    lagrangian.set_m(objective.n_constraints)
    lagrangian.lam[:], lagrangian.mu[:] = _FIRST_MULTIPLIER, _FIRST_PENALTY

    def fitness(points: Floats) -> Floats:
        values, g = objective.evaluate(points)
        sound = values < FAILED
        if sound.any():
            f, g = values[sound], g[sound]
            values[sound] = penalised = f + [sum(lagrangian(row)) for row in g]
            best = penalised.argmin()
            lagrangian.update(f[best], g[best])
        return np.asarray(values)

    return fitness
