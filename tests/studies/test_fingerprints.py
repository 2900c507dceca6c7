import os
import subprocess
import sys
import threading
from functools import cached_property, partial

import rfcdesign as rfc
from rfcdesign.studies.fingerprints import code_digest, problem_digest

SOURCE = """
import functools
import numpy as np
STEP = 1
@functools.cache
def helper(x):
    return x + STEP if x in {"a", "b", "c"} else helper(x - 1)
class Walker:
    def walk(self):
        return super().__repr__() * 2
def search(f, bounds, budget, seed, size=3):
    return [helper(np.pi) for _ in Walker().walk()]
"""


def digest_of(source):
    names = {"__name__": "made_up"}
    exec(source, names)
    return code_digest(names["search"])


def test_any_change_to_what_a_function_uses_is_noticed():
    edits = [("STEP = 1", "STEP = 2"), ("x + STEP", "x - STEP"), ("* 2", "* 3"), ("=3", "=4")]
    digests = {digest_of(SOURCE.replace(*edit)) for edit in [("", ""), ("np.pi", "np.e"), *edits]}
    assert len(digests) == 6
    assert digest_of("# a comment\nUNUSED = 5\n" + SOURCE) == digest_of(SOURCE)


def test_bound_values_count():
    def closed(value):
        return lambda: value

    lock = threading.Lock()
    assert code_digest(closed((1, lock))) == code_digest(closed((1, lock)))
    assert code_digest(closed((1, lock))) != code_digest(closed((2, lock)))
    assert code_digest(partial(closed, 1)) != code_digest(partial(closed, 2))


def test_another_process_gets_the_same_digest():
    script = (
        "from rfcdesign.studies.fingerprints import code_digest\n"
        f"names = {{'__name__': 'made_up'}}; exec({SOURCE!r}, names)\n"
        "print(code_digest(names['search']))"
    )
    env = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", script], env=env, text=True)
    assert printed.strip() == digest_of(SOURCE)


def test_a_problem_is_known_by_its_function(tmp_path):
    problem = rfc.design({"x1": 0.5, "x1,x2": 0.5})
    problem.save(tmp_path / "p.json")
    assert problem_digest(rfc.load(tmp_path / "p.json")) == problem_digest(problem)
    for change in ({"seed": 1}, {"mean": 1}, {"variables": {"x1": (0, 1), "x2": (0, 2)}}):
        assert problem_digest(rfc.design(problem.target, **change)) != problem_digest(problem)


def test_modules_that_are_imported_inside_the_function_count(tmp_path, monkeypatch):
    (tmp_path / "late_package").mkdir()
    (tmp_path / "late_package" / "__init__.py").touch()
    (tmp_path / "late_package" / "steps.py").write_text("import late_constants, not_there")
    (tmp_path / "late_constants.py").touch()
    monkeypatch.syspath_prepend(tmp_path)
    digests = []
    for text in ("STEP = 1", "STEP = 2", "# a comment\nSTEP = 1"):
        (tmp_path / "late_constants.py").write_text(text)
        digests.append(digest_of("def search():\n    from late_package.steps import step"))
    assert digests[0] == digests[2] != digests[1]
    assert "late_package" not in sys.modules


def test_a_library_that_is_imported_inside_the_function_counts_by_release(monkeypatch):
    source = "def search():\n    import scipy.optimize"
    before = digest_of(source)
    monkeypatch.setattr("importlib.metadata.version", lambda name: "0.0")
    assert digest_of(source) != before


def test_the_names_of_options_count():
    source = "def search({0}, {1}):\n    return {0} - {1}"
    assert digest_of(source.format("a", "b")) != digest_of(source.format("b", "a"))


def test_a_value_that_a_user_sets_over_a_cached_property_counts():
    class Walker:
        step = cached_property(lambda self: 0.1)

    short, long = Walker(), Walker()
    short.step, long.step = 0.01, 0.5
    assert code_digest(short) != code_digest(long)
