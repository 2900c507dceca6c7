"""Runs exported files as their users would: with gcc, with Octave, and as Python modules.

Each runner takes a folder of exported files, and for each name the points (N, n). It asserts that
the file's own check passes, and gives the values (N, m) by name.
"""

import runpy
import shutil
import subprocess

import numpy as np
import pytest

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]

_C_MAIN = """
#include <stdio.h>
#include <stdlib.h>
int NAME_evaluate(const double *x, double *y);
int NAME_check(void);
extern const int NAME_dimension, NAME_responses;
static int run_NAME(void) {
    FILE *in = fopen("NAME.points", "rb"), *out = fopen("NAME.values", "wb");
    double x[NAME_dimension], y[NAME_responses];
    while (fread(x, sizeof x, 1, in)) {
        NAME_evaluate(x, y);
        fwrite(y, sizeof y, 1, out);
    }
    fclose(in);
    fclose(out);
    return NAME_check() && printf("NAME fails its check");
}
"""

_OCTAVE_MAIN = """
file = fopen('NAME.points'); X = fread(file, [rows(NAME('bounds')), Inf], 'double')'; fclose(file);
file = fopen('NAME.values', 'w'); fwrite(file, NAME(X)', 'double'); fclose(file);
assert(NAME('check'));
assert(NAME(X(1, :)'), NAME(X(1:2, :))(1, :), -1e-9);
"""


def require(program):
    if shutil.which(program) is None:
        pytest.skip(f"{program} is not installed")


def call(folder, program, *arguments):
    require(program)
    done = subprocess.run([program, *arguments], cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def octave(folder, script):
    return call(folder, "octave-cli", "--norc", "--no-history", "--eval", script)


def run_c(folder, points):
    _write_points(folder, points)
    runs = "".join(_C_MAIN.replace("NAME", name) for name in points)
    failures = " + ".join(f"run_{name}()" for name in points)
    (folder / "main.c").write_text(f"{runs}int main(void) {{ return {failures}; }}\n")
    sources = [f"{name}.c" for name in points]
    call(folder, "gcc", "-std=c99", "-O2", *STRICT, "main.c", *sources, "-lm", "-o", "main")
    call(folder, "g++", "-x", "c++", "-fsyntax-only", *STRICT, *sources)
    call(folder, str(folder / "main"))
    return _read_values(folder, points)


def run_octave(folder, points):
    _write_points(folder, points)
    # Syntax that only Octave has would fail in MATLAB. Its own library is exempt from this error.
    strict = "warning('error', 'Octave:language-extension');"
    parse = "".join(f"nargin('{name}');" for name in points)
    lenient = "warning('off', 'Octave:language-extension');"
    runs = "".join(_OCTAVE_MAIN.replace("NAME", name) for name in points)
    octave(folder, strict + parse + lenient + runs)
    return _read_values(folder, points)


def run_python(folder, points):
    values = {}
    for name, x in points.items():
        module = runpy.run_path(folder / f"{name}.py")
        assert module["check"]()
        values[name] = module["evaluate"](x).reshape(len(x), -1)
    return values


def _write_points(folder, points):
    for name, x in points.items():
        x.tofile(folder / f"{name}.points")


def _read_values(folder, points):
    return {
        name: np.fromfile(folder / f"{name}.values").reshape(len(x), -1)
        for name, x in points.items()
    }


RUNNERS = {".c": run_c, ".m": run_octave, ".py": run_python}
