"""Make the reference results on the suite's systems: python reference_systems.py FILE.csv.gz"""

import sys

import pandas as pd

import rfcdesign as rfc

# COBYQA is left out, since it takes about 10 ms for each evaluation.
OPTIMISERS = {
    "constrained": ["differential-evolution", "cma-es", "cobyla", "nsga2", "random-search"],
    "bi-objective": ["nsga2", "random-search"],
}

if __name__ == "__main__":
    tables = [
        rfc.study(rfc.suite(5, 3, classes=kind), methods, budget_per_variable=200, workers=0).runs
        for kind, methods in OPTIMISERS.items()
    ]
    pd.concat(tables).to_csv(sys.argv[1], index=False, compression={"method": "gzip", "mtime": 0})
