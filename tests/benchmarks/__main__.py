"""Speed beside the peers, as a Markdown table: `python -m tests.benchmarks [SECTION ...]`."""

import platform
import subprocess
import sys
import tracemalloc
from importlib.metadata import version

import numpy as np

import rfcdesign as rfc
from tests.benchmarks.peers import axes, bbob, in_numpy, in_tuned_numpy, reference
from tests.benchmarks.timing import compare, threads

SIZES = (10, 40, 1000)


def sample(n, count=None):
    return np.random.default_rng(0).random((count or max(400_000 // n, 2000), n))


def shown(seconds):
    unit, name = next(
        p for p in ((1, "s"), (1e-3, "ms"), (1e-6, "µs"), (0, "ns")) if seconds >= p[0]
    )
    return f"{seconds / (unit or 1e-9):.3g} {name}"


def row(measure, times, per=1, at_least=None, at_most=None):
    """`times.ratio` is the second time over the first."""
    aim = f"≥ {at_least}" if at_least else f"≤ {at_most}" if at_most else ""
    met = (at_least or 0) <= times.ratio <= (at_most or np.inf)
    cells = [measure, shown(times.first / per), shown(times.second / per), f"{times.ratio:.2f}"]
    print("|", " | ".join([*cells, aim + ("" if met else ", missed")]), "|", flush=True)


def batch():
    for n in SIZES:
        problem, x = reference(n), sample(n)
        for name, make, aim in (("NumPy", in_numpy, 15), ("tuned NumPy", in_tuned_numpy, None)):
            plain = make(problem)
            np.testing.assert_allclose(problem(x), plain(x), atol=1e-12)
            times = compare(lambda p=problem, x=x: p(x), lambda f=plain, x=x: f(x))
            row(f"Batch, per point, n = {n}: ours, {name}", times, len(x), at_least=aim)
    for number, n in ((15, 10), (15, 40), (21, 10), (21, 40)):
        problem, x, peer = reference(n), sample(n, 10_000), bbob(number, n)[0]
        # ioh takes a list of lists faster than an array, so it is given one.
        times = compare(lambda p=problem, x=x: p(x), lambda f=peer, x=x.tolist(): f(x))  # noqa: B008
        aim = 15 if number == 15 else None
        row(f"Batch, per point, n = {n}: ours, `ioh` f{number}", times, len(x), at_least=aim)


def each(function, points):
    def run():
        for point in points:
            function(point)

    return run


def single():
    for number, n in ((15, 10), (15, 40), (21, 10), (21, 40)):
        points, (from_ioh, from_coco, _suite) = list(sample(n, 1000)), bbob(number, n)
        ours = each(reference(n), points)
        peers = {"ioh": each(from_ioh, points), "cocoex": each(from_coco, points)}
        for name, peer in peers.items():
            measure = f"One point per call, n = {n}: ours, `{name}` f{number}"
            row(measure, compare(ours, peer), len(points), at_least=1 if number == 15 else None)


def forms():
    """Other ways to call, and other problems, at n = 10."""
    x, peer, usual = sample(10, 10_000), bbob(15, 10)[0], reference(10)

    def against_ioh(name, problem, points):
        listed = np.asarray(points).tolist()
        times = compare(each(problem, [points] * 10), each(peer, [listed] * 10))
        row(f"Per call, n = 10, {name}: ours, `ioh` f15", times, 10)

    against_ioh("one point as a list", usual, x[0].tolist())
    for count in (2, 10, 100):
        against_ioh(f"{count} points", usual, x[:count])
    against_ioh("10,000 points in float32", usual, x.astype(np.float32))
    normals = [{"distribution": "normal", "mean": i, "sd": 1} for i in range(10)]
    y = x[:300] @ np.arange(10) + np.sin(9 * x[:300, 0] * x[:300, 1])
    like = rfc.represent(x[:300], y, variables=[(0, 1)] * 10, unexplained="fields")
    for name, problem in (
        ("bounds (-5, 5)", reference(10, [(-5, 5)] * 10)),
        ("ten different normal inputs", reference(10, normals)),
        ("an instance of `represent` with fields", like.instance(1)),
    ):
        against_ioh(f"{name}, one point", problem, x[0])
        against_ioh(f"{name}, 10,000 points", problem, x)


def two_threads():
    for n in SIZES:
        problem, x = reference(n), sample(n, 10_000_000 // n)

        def on(count, problem=problem, x=x):
            with threads(count):
                return problem(x)

        assert (on(1) == on(2)).all()
        times = compare(lambda on=on: on(2), lambda on=on: on(1))
        row(f"Batch, per point, n = {n}: two threads, one", times, len(x), at_least=1.7)


def variants():
    tabulated, x = reference(40), sample(40)
    others = {
        "exponent 0.5": reference(40, exponent=0.5),
        "hashed pairs (resolution 1000)": reference(40, resolution=1000),
        "hashed pairs, normal values": reference(40, resolution=1000, values="normal"),
        "hashed pairs, 3 values": reference(40, resolution=1000, values=[-1, 0, 2]),
        "hashed pairs, 100 values": reference(40, resolution=1000, values=list(range(-50, 50))),
        "one hashed field of order 40": rfc.design({tuple(tabulated.names): 1}),
    }
    for name, other in others.items():
        ours, theirs, ratio = times = compare(lambda: tabulated(x), lambda f=other: f(x))
        scale = axes(tabulated) / axes(other)
        times = times._replace(first=ours, second=theirs * scale, ratio=ratio * scale)
        row(f"Per axis: tabulated, {name}", times, len(x) * axes(tabulated), at_most=4)


def gradient():
    for n in SIZES:
        problem, x = reference(n), sample(n)
        times = compare(lambda p=problem, x=x: p(x), lambda p=problem, x=x: p.gradient(x))
        row(f"Batch, per point, n = {n}: value, gradient", times, len(x), at_most=4)
        times = compare(each(problem, list(x[:200])), each(problem.gradient, list(x[:200])))
        row(f"One point per call, n = {n}: value, gradient", times, 200, at_most=4)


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
    row(f"{measure}, SALib", compare(ours, salib, rounds=5), at_least=3)
    row(f"{measure}, SciPy", compare(ours, scipy, rounds=5), at_least=1)


def scaling():
    few, many = reference(100), reference(1000)
    x, wide, long = sample(100, 4000), sample(1000, 4000), sample(100, 40_000)
    row("Batch: 100 variables, 1000", compare(lambda: few(x), lambda: many(wide)), at_most=12)
    row("Batch: 4,000 points, 40,000", compare(lambda: few(x), lambda: few(long)), at_most=12)
    sparse, dense = (rfc.design(rfc.Target.sparse(100, k, main=0)) for k in (300, 3000))
    row("Batch: 300 subsets, 3,000", compare(lambda: sparse(x), lambda: dense(x)), at_most=12)
    times = compare(lambda: reference(100), lambda: reference(1000), rounds=5)
    row("`design`: 100 variables, 1000", times, at_most=12)
    extra = []
    for points in (x, long):
        tracemalloc.start()
        size = few(points).nbytes
        extra.append(f"{(tracemalloc.get_traced_memory()[1] - size) / 1024:.0f} KiB")
        tracemalloc.stop()
    print(f"| Working memory: 4,000 points, 40,000 | {extra[0]} | {extra[1]} | | no growth |")


def start():
    def python(*arguments):
        return lambda: subprocess.run([sys.executable, *arguments], check=True, capture_output=True)

    for name, command in (
        ("`import rfcdesign`", python("-c", "import rfcdesign")),
        ("`from rfcdesign import design`", python("-c", "from rfcdesign import design")),
        ("`rfcdesign --help`", python("-m", "rfcdesign", "--help")),
    ):
        times = compare(command, python("-c", "import scipy.stats"), rounds=7)
        row(f"{name}, `import scipy.stats`", times, at_least=1)


SECTIONS = (batch, single, forms, two_threads, variants, gradient, analysis, scaling, start)

if __name__ == "__main__":
    packages = ("numpy", "scipy", "numba", "SALib", "ioh", "coco-experiment")
    print(f"Python {platform.python_version()},", ", ".join(f"{p} {version(p)}" for p in packages))
    print("\n| Measure: first, second | First | Second | Second / first | Aim |")
    print("|---|---|---|---|---|")
    with threads(1):
        for section in SECTIONS:
            if section.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                section()
