import numpy as np
import pytest

import rfcdesign as rfc
from rfcdesign.studies import Case, Optimiser

TRUE_GROUPS = Optimiser("cooperative-coevolution", grouping="true")


def told(problem):
    """What an optimiser with both parameters is given."""
    given = []

    def search(objective, bounds, budget, seed, groups, interactions):
        given.extend([[group.tolist() for group in groups], interactions])
        objective(bounds[:, 0])

    Optimiser(search).run(problem, budget=1)
    return given


def test_a_function_gets_the_true_groups_as_columns():
    problem = rfc.design({"x1,x3": 0.4, "x3,x4": 0.4, "x2": 0.2}, variables=5)
    groups, interactions = told(problem.noisy(0.1))
    assert groups == [[0, 2, 3], [1], [4]]
    assert np.argwhere(np.triu(interactions, 1)).tolist() == [[0, 2], [2, 3]]


def test_the_groups_of_a_system_hold_for_its_constraints_too():
    targets = {"f": {"x1,x2": 0.5, "x3": 0.25, "x4": 0.25}, "g": {"x2,x3": 0.5, "x4": 0.5}}
    system = rfc.design_system(targets, objectives=["f"], constraints={"g": (None, 0)}, variables=4)

    def search(objective, bounds, budget, seed, constraints, groups):
        assert [group.tolist() for group in groups] == [[0, 1, 2], [3]]
        objective(bounds[:, 0])

    assert Optimiser(search).run(system, budget=1).evaluations == 1


def test_an_option_or_a_default_is_never_replaced_by_the_truth():
    def search(objective, bounds, budget, seed, groups=0.25):
        objective([groups])

    def without_default(objective, bounds, budget, seed, groups):
        objective([groups])

    assert Optimiser(search).run(rfc.design({"x1": 1}), budget=1).best_x == [0.25]
    run = Optimiser(without_default, groups=0.5).run(lambda x: x[:, 0], [(0, 1)], budget=1)
    assert run.best_x == [0.5]


@pytest.mark.parametrize("optimiser", [TRUE_GROUPS, lambda f, bounds, budget, seed, groups: None])
def test_a_plain_function_has_no_true_groups(optimiser):
    with pytest.raises(rfc.RfcError, match="those of mine are not known"):
        rfc.study(Case(lambda x: x[:, 0], [(0, 1)], name="mine"), optimiser, budget=5, workers=0)


def test_cooperative_coevolution_gains_from_the_true_groups():
    problem = rfc.design(rfc.Target.groups(24, 3, main=0, shuffle=True), landscape="smooth")
    blind = Optimiser("cooperative-coevolution", size=3)
    informed, guessed = (one.run(problem, budget=15_000).best_value for one in (TRUE_GROUPS, blind))
    assert informed < guessed
