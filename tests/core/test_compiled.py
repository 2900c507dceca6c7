import os
import subprocess
import sys

import pytest

PROGRAM = """if True:
    import rfcdesign as rfc
    variables = {"a": (0, 2), "b": {"distribution": "normal", "mean": 0, "sd": 1}}
    landscape = {"funnel": 0.4, "smooth": 0.3, "rugged": 0.3}
    for problem in (
        rfc.design({"a": 0.5, "b": 0.4, "a,b": 0.1}, variables=variables, landscape=landscape),
        rfc.compose(rfc.Field("a,b,c,d,e,f,g", resolution=4, exponent=0.7), variables=[*"abcdefg"]),
    ):
        x = [0.3] * problem.dimension
        print(problem(x), *problem([x] * 5), *problem.gradient(x))
"""


def run(program, folder=None, **environment):
    command = [sys.executable, "-W", "error", "-c", program]
    return subprocess.check_output(command, cwd=folder, env=os.environ | environment, text=True)


@pytest.mark.slow
def test_a_cached_kernel_is_renewed_when_a_file_that_it_inlines_changes(tmp_path):
    head = "from rfcdesign.core.compiled import compiled, inlined\n"
    for name, inner in (("outer", "middle"), ("middle", "inner")):
        decorator = "compiled" if name == "outer" else "inlined"
        body = f"from {inner} import {inner}\n@{decorator}\ndef {name}():\n    return {inner}()"
        (tmp_path / f"{name}.py").write_text(head + body)
    program = "from outer import outer; print(outer(), sum(outer.stats.cache_hits.values()))"
    printed = []
    for value in (1, 1, 22):
        (tmp_path / "inner.py").write_text(f"{head}@inlined\ndef inner():\n    return {value}")
        printed.append(run(program, tmp_path).split())
    assert printed == [["1", "0"], ["1", "1"], ["22", "0"]]


@pytest.mark.slow
def test_the_values_are_the_same_with_the_compiler_off():
    compiled, plain = (run(PROGRAM, NUMBA_DISABLE_JIT=off).split() for off in "01")
    assert list(map(float, plain)) == pytest.approx(list(map(float, compiled)), rel=1e-12)
