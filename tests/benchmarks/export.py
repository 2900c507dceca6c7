"""The speed of a problem outside Python: `python -m tests.benchmarks.export`. It needs gcc.

Times are CPU times, so other work on the machine matters little.
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import ioh
import numpy as np
import psutil

import rfcdesign as rfc

POINTS = 20_000
ROUNDS = 11

LOOP = """
#include <stdio.h>
#include <time.h>
int chain_evaluate(const double *x, double *y);
static double x[POINTS][10];
int main(void) {
    double y;
    if (!fread(x, sizeof x, 1, stdin)) return 1;
    const clock_t start = clock();
    for (int i = 0; i < POINTS; i++) {
        if (chain_evaluate(x[i], &y)) return 1;
    }
    printf("%g", (double)(clock() - start) / CLOCKS_PER_SEC / POINTS);
}
"""


def c_loop(problem, x, folder):
    """Each round times the C loop, and then BBOB's f15 on a batch of lists."""
    problem.export(folder / "chain.c")
    (folder / "loop.c").write_text(LOOP)
    command = f"gcc -std=c99 -O2 -DPOINTS={POINTS} loop.c chain.c -lm -o loop"
    subprocess.run(command.split(), cwd=folder, check=True)
    peer, listed = ioh.get_problem(15, 1, 10), (10 * x - 5).tolist()
    times = []
    for _ in range(ROUNDS):
        ours = float(subprocess.check_output([folder / "loop"], input=x.tobytes()))
        start = time.process_time()
        peer(listed)
        times.append((ours, (time.process_time() - start) / POINTS))
    ours, theirs = np.median(times, axis=0) * 1e9
    ratio = statistics.median(a / b for a, b in times)
    print(f"C loop: {ours:.0f} ns a point; ioh f15: {theirs:.0f} ns; ratio {ratio:.2f}")


def pipe(problem, x, folder):
    """The caller waits for each answer, so the CPU times of both sides add up."""
    problem.save(folder / "chain.json")
    command = [sys.executable, "-m", "rfcdesign", "evaluate", folder / "chain.json", "-"]
    lines = [",".join(map(repr, point)).encode() + b"\n" for point in x.tolist()]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:

        def ask(line):
            process.stdin.write(line)
            process.stdin.flush()
            return float(process.stdout.readline())

        def cpu_time():
            return time.process_time() + sum(psutil.Process(process.pid).cpu_times()[:2])

        ask(lines[0])  # which waits for the start
        start = cpu_time()
        values = list(map(ask, lines))
        seconds = cpu_time() - start
    assert values == problem(x).tolist()
    print(f"Pipe: {POINTS / seconds:,.0f} points a CPU second, one at a time")


if __name__ == "__main__":
    chain = rfc.design(rfc.Target.chain(10))
    with tempfile.TemporaryDirectory() as name:
        for measure in (c_loop, pipe):
            measure(chain, chain.sample(POINTS)[0], Path(name))
