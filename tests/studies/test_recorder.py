import copy
import pickle

import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies.objectives.recorder import Finished, Recorder


def first_column(**limits):
    return Recorder(lambda x: x[:, 0], [(0, 10)], **limits)


def test_batches_count_as_their_rows_do_one_by_one():
    x = np.random.default_rng(1).integers(0, 200, (500, 1)) / 20
    single, batched = first_column(), first_column()
    for row in x:
        single(row)
    for part in np.split(x, [1, 1, 7, 300]):
        batched(part)
    assert single.trace == batched.trace
    assert single.evaluations == batched.evaluations == 500
    assert batched.best_x == x.min()
    for value in (9, 1, 0.2):
        assert batched.first_hit(value) == np.argmax(x[:, 0] <= value) + 1
    for count in (1, 2, 50, 500):
        assert batched.best_at(count) == x[:count].min()
    assert batched.first_hit(-1) is None


def test_rows_past_the_budget_are_never_evaluated():
    seen = []
    with Recorder(lambda x: seen.extend(x[:, 0]) or x[:, 0], [(0, 10)], budget=3) as recorder:
        recorder([[5], [6]])
        recorder([[4], [0]])
        pytest.fail("the run went on")
    assert (seen, recorder.evaluations, recorder.best_value) == ([5, 6, 4], 3, 4)


def test_a_loop_can_stop_by_itself_and_cannot_swallow_the_end():
    recorder = first_column(stop_at=7)
    while not recorder.done:
        recorder([10 - recorder.evaluations])
    assert recorder.evaluations == 4
    with pytest.raises(Finished):
        recorder([0])
    assert not issubclass(Finished, Exception)


def test_a_refused_point_is_not_counted_and_the_error_passes():
    with pytest.raises(rfc.RfcError, match="within its bounds"), first_column() as recorder:
        recorder([11])
    assert recorder.evaluations == 0


def test_no_copy_counts_on_its_own():
    recorder = first_column()
    assert copy.deepcopy(recorder) is recorder
    with pytest.raises(rfc.RfcError, match="another process"):
        pickle.dumps(recorder)


@pytest.mark.parametrize(
    "roles",
    [
        {"objectives": ["a"], "constraints": {"b": (None, -0.5), "c": (-1, 1)}},
        {"objectives": ["a", "b"], "constraints": {"c": (None, 0)}},
    ],
)
@pytest.mark.parametrize("noise", [0, 0.3])
def test_a_system_counts_alike_point_by_point_and_in_a_batch(roles, noise):
    pytest.importorskip("moocore")
    targets = {name: {"x1": 0.5, "x2": 0.5} for name in "abc"}
    system = rfc.design_system(targets, landscape="smooth", **roles)
    x = np.random.default_rng(0).random((200, 2))
    single, batched = (Recorder(system.noisy(noise) if noise else system) for _ in range(2))
    pairs = [(single(row), single.constraints(row)) for row in x]
    assert np.array_equal([f for f, _ in pairs], batched(x))
    assert np.array_equal([g for _, g in pairs], batched.constraints(x))
    assert single.trace == batched.trace
    assert len(single.trace.values) > 1
    assert single.evaluations == batched.evaluations == 200
