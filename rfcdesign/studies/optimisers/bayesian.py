"""Bayesian optimisation, by way of Optuna."""

from typing import Annotated

import numpy as np
from pydantic import Field

from rfcdesign.studies.optimisers.method import Method, Objective


class ParzenEstimator(Method):
    """Optuna's tree-structured Parzen estimator, after `startup` random points. Never restarted.

    It models where the good points lie, and not their values. So a step costs far less than
    with a Gaussian process for each response.
    """

    library = "optuna"
    takes = frozenset({"constraints"})

    startup: Annotated[int, Field(ge=1, le=10**6)] = 10

    def search(self, objective: Objective, n: int, rng: np.random.Generator) -> None:
        import optuna

        sampler = optuna.samplers.TPESampler(
            n_startup_trials=self.startup, multivariate=True, seed=int(rng.integers(2**31))
        )
        axes = {f"x{axis}": optuna.distributions.FloatDistribution(0, 1) for axis in range(n)}
        verbosity = optuna.logging.get_verbosity()
        optuna.logging.set_verbosity(optuna.logging.WARNING)  # or it logs every evaluation
        try:
            study = optuna.create_study(sampler=sampler)
            while True:
                trial = study.ask(axes)
                point = trial.params
                f, g = objective.evaluate(np.array([[point[name] for name in axes]]))
                for number, value in enumerate(g[0].tolist()):
                    trial.set_constraint(f"g{number}", value)
                study.tell(trial, float(f[0]))
        finally:
            optuna.logging.set_verbosity(verbosity)
