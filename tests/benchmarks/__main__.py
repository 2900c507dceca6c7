"""Speed beside the peers, as a Markdown table: `python -m tests.benchmarks [SECTION ...]`.

Each row times two things in turn, and gives the median of the second's time over the first's.
"""

import platform
import subprocess
import sys
import tracemalloc
from functools import partial
from importlib.metadata import version

import ioh
import numpy as np

import rfcdesign as rfc
from tests.benchmarks.timing import compare, threads

MIX = {"funnel": 0.5, "smooth": 0.3, "rugged": 0.2}


def chain(n, **options):
    """Main effects and a chain of pairs. A funnel needs large main effects."""
    return rfc.design(rfc.Target.chain(n, main=0.97), **options)


def shown(seconds):
    unit, name = next(
        p for p in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= p[0]
    )
    return f"{seconds / (unit or 1e-9):.3g} {name}"


def row(measure, first, second, per=1, **effort):
    times = compare(first, second, **effort)
    cells = [measure, shown(times.first / per), shown(times.second / per), f"{times.ratio:.2f}"]
    print("|", " | ".join(cells), "|", flush=True)


def each(function, points):
    def run():
        for point in points:
            function(point)

    return run


def against_ioh(name, problem, forms=("batch", "array")):
    """BBOB's f15 gets lists, which it takes fastest."""
    x, peer = problem.sample(10_000)[0], ioh.get_problem(15, 1, problem.dimension)
    listed = np.random.default_rng(0).uniform(-5, 5, x.shape).tolist()
    if "batch" in forms:
        row(f"{name}, per point of a batch", partial(problem, x), partial(peer, listed), len(x))
    for form, points in (("array", list(x[:1000])), ("list", x[:1000].tolist())):
        if form in forms:
            ours, theirs = each(problem, points), each(peer, listed[:1000])
            row(f"{name}, one point ({form})", ours, theirs, 1000)


def rugged():
    for n in (10, 40):
        against_ioh(f"Rugged, n = {n}", chain(n), ("batch", "array", "list"))


def landscapes():
    for name, landscape in (("Smooth", "smooth"), ("Funnel", "funnel"), ("All three shapes", MIX)):
        against_ioh(name, chain(10, landscape=landscape))


def recorded(problem, points):
    each(rfc.studies.Recorder(problem), points)()


def recorders():
    """What a study pays for a call. No point repeats, so each is a new evaluation."""
    limits = {"b": (None, 0), "c": (None, 0)}
    targets = dict.fromkeys("abc", rfc.Target.chain(10))
    system = rfc.design_system(targets, objectives=["a"], constraints=limits)
    points = np.random.default_rng(0).random((10_000, 10))
    theirs = each(ioh.get_problem(15, 1, 10), (10 * points - 5).tolist())
    for name, problem in (("One response", chain(10)), ("Three responses", system)):
        run = partial(recorded, problem, list(points))
        row(f"{name} through a Recorder, one point (array)", run, theirs, len(points))


def inputs():
    normal = [{"distribution": "normal", "mean": i, "sd": 1 + i} for i in range(10)]
    skewed = [{"distribution": "lognormal", "log_mean": i, "log_sd": 0.5} for i in range(10)]
    against_ioh("Ten normal inputs", chain(10, variables=normal))
    against_ioh("Ten lognormal inputs", chain(10, variables=skewed))
    whole = {"distribution": "integer", "low": 1, "high": 8}
    named = {"distribution": "categorical", "levels": [*"abcd"]}
    problems = chain(10, variables=[(-5, 5)] * 10), chain(10, variables=[whole, named] * 5)
    points = [problem.sample(10_000)[0] for problem in problems]
    name = "Continuous inputs, and integer and categorical ones"
    row(f"{name}, per point of a batch", *map(partial, problems, points), 10_000)
    row(f"{name}, one point", *map(each, problems, (list(x[:1000]) for x in points)), 1000)


def represented():
    x = np.random.default_rng(0).random((300, 10))
    y = x @ np.arange(10) + np.sin(9 * x[:, 0] * x[:, 1])
    for name, options in (("", {}), (" with fields", {"unexplained": "fields"})):
        like = rfc.represent(x, y, variables=10, **options)
        against_ioh(f"An instance of `represent`{name}", like.instance(1))


def system(n, count):
    targets = {f"f{j}": rfc.Target.chain(n) for j in range(count)}
    return rfc.design_system(targets, correlation=0.7 * np.eye(count) + 0.3)


def systems():
    against_ioh("Three correlated responses", system(10, 3))
    whole = system(10, 10)
    x, responses = whole.sample(10_000)[0], [whole[name] for name in whole.responses]
    name = "Ten correlated responses together, and one by one, per point"
    row(name, partial(whole, x), lambda: [response(x) for response in responses], len(x))


def two_threads():
    problem = chain(40)
    x = problem.sample(250_000)[0]

    def on(count):
        with threads(count):
            return problem(x)

    row("Two threads and one, per point, n = 40", partial(on, 2), partial(on, 1), len(x))


def variants():
    tabulated = chain(40)
    x = tabulated.sample(10_000)[0]
    for name, options in {
        "exponent 0.5": {"exponent": 0.5},
        "resolution 1000": {"resolution": 1000},
        "resolution 1000 and normal values": {"resolution": 1000, "values": "normal"},
    }.items():
        other = chain(40, fields=rfc.FieldOptions(**options))
        row(f"Default fields, and {name}", partial(tabulated, x), partial(other, x), len(x))
    row(
        "Value and gradient, per point",
        partial(tabulated, x),
        partial(tabulated.gradient, x),
        len(x),
    )
    points = list(x[:200])
    row("The same, one point", each(tabulated, points), each(tabulated.gradient, points), 200)


def analysis():
    from SALib.analyze import sobol as analyser
    from SALib.sample import sobol as sampler
    from scipy import stats

    n, rows = 100, 4096
    budget = rows * (n + 5)  # ours spends a little less than it may, and must spend no less
    weights = np.arange(1.0, n + 1)
    cube = {"num_vars": n, "names": [f"x{i}" for i in range(n)], "bounds": [[0, 1]] * n}

    def ours():
        return rfc.analyze(lambda x: x @ weights, n, interactions=False, precision=0, budget=budget)

    def salib():
        generator = np.random.default_rng(0)
        x = sampler.sample(dict(cube), rows, calc_second_order=False, seed=generator)
        return analyser.analyze(cube, x @ weights, calc_second_order=False, seed=generator)

    def scipy():
        laws = [stats.uniform()] * n
        return stats.sobol_indices(func=lambda x: weights @ x, n=rows, dists=laws, rng=0)

    assert ours().evaluations >= rows * (n + 2)
    measure = f"First-order and total indices, n = 100, {rows * (n + 2):,} evaluations: ours"
    row(f"{measure}, SALib", ours, salib, rounds=1)
    row(f"{measure}, SciPy", ours, scipy, rounds=3)


def scaling():
    def evaluate(problem, count):
        return partial(problem, problem.sample(count)[0])

    for name, landscape in (("rugged", "rugged"), ("all three shapes", MIX)):
        few, many = (chain(n, landscape=landscape) for n in (100, 1000))
        row(f"100 variables and 1000, {name}", evaluate(few, 4000), evaluate(many, 4000))
    row("4,000 points and 40,000", evaluate(few, 4000), evaluate(few, 40_000))
    sparse = (rfc.design(rfc.Target.sparse(100, k, main=0)) for k in (300, 3000))
    row("300 subsets and 3,000", *(evaluate(problem, 4000) for problem in sparse))
    row("2 responses and 20", *(evaluate(system(10, count), 4000) for count in (2, 20)))
    row("`design`, 100 variables and 1000", partial(chain, 100), partial(chain, 1000), rounds=3)
    extra = []
    for call in (evaluate(few, 40_000), evaluate(few, 400_000)):
        tracemalloc.start()
        size = call().nbytes
        extra.append(f"{(tracemalloc.get_traced_memory()[1] - size) / 1024:.0f} KiB")
        tracemalloc.stop()
    print(f"| Working memory, 40,000 points and 400,000 | {extra[0]} | {extra[1]} | |")


def start():
    def python(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    for name, command in (
        ("`import rfcdesign`", python("-c", "import rfcdesign")),
        ("`rfcdesign --help`", python("-m", "rfcdesign", "--help")),
    ):
        row(
            f"{name}, and `import scipy.stats`",
            command,
            python("-c", "import scipy.stats"),
            rounds=3,
        )


SECTIONS = [rugged, landscapes, inputs, represented, systems, recorders]
SECTIONS += [two_threads, variants, analysis, scaling, start]

if __name__ == "__main__":
    packages = ("numpy", "scipy", "numba", "SALib", "ioh")
    print(f"Python {platform.python_version()},", ", ".join(f"{p} {version(p)}" for p in packages))
    print("\n| Measure (the second is `ioh` f15 unless named) | First | Second | Second / first |")
    print("|---|---|---|---|")
    with threads(1):
        for section in SECTIONS:
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
