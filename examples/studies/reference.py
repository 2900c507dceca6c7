"""Make the reference results on the suite, which rfcdesign ships in rfcdesign/studies/results.

    python examples/studies/reference.py results

It writes reference.csv.gz, reference_systems.csv.gz and study-reference.png. It can be resumed.
"""

import sys
from pathlib import Path

import pandas as pd

import rfcdesign as rfc

# The budget per variable, and the optimisers. COBYQA takes too long: about 10 ms an evaluation.
ON_SYSTEMS = {
    "constrained": (200, ["differential-evolution", "cma-es", "cobyla", "nsga2", "random-search"]),
    "bi-objective": (2000, ["nsga2", "random-search"]),
}


def save(runs, path):
    runs.to_csv(path, index=False, compression={"method": "gzip", "mtime": 0})


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    out = Path(sys.argv[1])
    results = rfc.study(Path(__file__).with_suffix(".toml"), out=out / "standard", workers=0)
    save(results.runs, out / "reference.csv.gz")
    results.plot_ecdf().savefig(out / "study-reference.png", dpi=100)
    print(results.ranking().round(3))
    tables = []
    for kind, (each, methods) in ON_SYSTEMS.items():
        problems = rfc.suite(5, 3, classes=kind)
        results = rfc.study(problems, methods, budget_per_variable=each, out=out / kind, workers=0)
        tables.append(results.runs)
        print(results.ranking().round(3))
    save(pd.concat(tables), out / "reference_systems.csv.gz")
