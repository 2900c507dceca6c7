"""What the shapes are for: `python -m tests.benchmarks.shapes`."""

import time

import rfcdesign as rfc


def rippled_funnel(order, share, seed=0):
    names = tuple(f"x{i + 1}" for i in range(order))
    target = dict.fromkeys(names, (1 - share) / order) | {names: share}
    return rfc.design(target, landscape={"funnel": 1 - share, "ripples": share}, seed=seed)


def optimisers_on_ripples(share):
    problems = {"ripples": [rippled_funnel(10, share, seed) for seed in range(10)]}
    optimisers = ["cma-es", "coordinate-search", "l-bfgs-b"]
    results = rfc.study(problems, optimisers, budget=50_000, targets=[1e-8], repeats=1, workers=0)
    print(f"Ripples hold {share:.1%}:", results.summary[["optimiser", "successes"]], sep="\n")


def overlapping_funnels():
    sizes = [25] * 10 + [50] * 5 + [100] * 5
    groups = rfc.Target.groups(905, sizes, overlap=5, within="whole", main=0, imbalance=1e6)
    funnel = rfc.Funnel(condition=1e6)
    problem = rfc.compose(
        share**0.5 * rfc.Field(u, landscape=funnel) for u, share in groups.items()
    )
    start = time.process_time()
    print(f"905 variables: {problem.optimum()} in {time.process_time() - start:.1f} s")


if __name__ == "__main__":
    optimisers_on_ripples(0.003)
    optimisers_on_ripples(0.02)
    print("Order 40:", rfc.verify(rippled_funnel(40, 0.3), budget=2_000_000).verdict)
    overlapping_funnels()
