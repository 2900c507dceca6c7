"""Several responses of the same variables: evaluation, constrained optimum and Pareto front."""
