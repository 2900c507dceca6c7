import pickle
import runpy
from pathlib import Path

import numpy as np
import pytest

import rfcdesign as rfc
from tests.rivals import check_claims

ROOT = Path(__file__).parents[2]

# Version 3. For (dimension, instance) = (5, 1) and (23, 2): the sum at the probes, and the minimum.
# A change here is a new suite: raise its version.
PINNED = {
    "bowl": (-2.05249304628, -2.0024805034, -0.73718972406, -4.2901774489),
    "rippled-bowl": (1.01650691372, -3.4000103069, -0.70921590906, -6.9126421723),
    "dimpled-bowl": (0.48705662507, -2.9407393944, 0.1049279144, -6.1870452251),
    "terraces": (0.1080759973, -2.0505571256, 0.42696888654, -5.0366116533),
    "spikes": (-0.44758815569, -0.3166575229, -0.90206007635, -0.8767282028),
    "pits": (-1.76791681093, -27.5119213874, 1.19350831999, -52.3681161189),
    "wells": (0.24108022016, -47.1562561981, 0.91163050424, -90.588726301),
    "hills": (-4.18379379819, -3.3316691029, -0.89392111693, -7.9755790645),
    "ellipsoid": (-1.8441898269, -1.4494870673, 1.84589381141, -2.7117114227),
    "thin-ellipsoid": (1.11250335398, -0.9595066422, 1.46976701856, -1.8097946264),
    "quartic": (-0.15092626485, -1.5624166082, 0.32382994351, -3.3175229539),
    "rotated": (-0.53906517403, -1.1910469338, -0.94373841957, -2.4426888559),
    "thin-rotated": (1.93721554217, -0.8102996756, -0.23951081331, -1.6289096842),
    "rippled-rotated": (-0.94583596701, -1.5635823341, 0.67901333898, -2.9008155979),
    "ridges": (2.46218667096, -4.1954563247, -3.68757270103, -9.1984861719),
    "additive": (1.62369809424, -4.2823824564, -2.42212684924, -9.222054436),
    "steep": (1.29564054158, -1.730212504, -0.23433948192, -4.237874197),
    "few-active": (0.98401799947, -2.3669886811, -0.39759450176, -4.9001035619),
    "pairs": (-0.02344894377, -5.8588544458, -1.12176947174, -12.2423629823),
    "full-order": (-0.28491832211, -16.2657018172, -0.90443733256, -27.7602527528),
    "order-1": (-1.35739287749, -8.4842418937, 0.16114219293, -16.2830969043),
    "order-2": (-0.19283306605, -7.7482320029, 0.11087725902, -14.9147720256),
    "order-4": (-1.21999200399, -6.588605537, -1.71053857401, -15.1310867549),
    "order-6": (2.70821478529, -6.4869848215, -1.16604035313, -14.9245150708),
    "coarse": (-1.0251216187, -3.8906600621, 2.49066707523, -10.0027768912),
    "fine": (1.58975773934, -5.2026147945, 1.40304020857, -11.4498046192),
    "layered": (-4.4118375848, -4.964037779, 0.02395559518, -12.9072281471),
    "steps": (0.82467809193, -3.9492770382, 0.0458602562, -8.977972987),
    "chain": (0.37679635386, -5.7052161199, 0.31168757098, -12.0047158629),
    "star": (-1.56403180385, -5.8029259875, 0.88474020625, -9.9476547809),
    "network": (-1.94114068428, -10.7592205879, 0.11170036034, -27.1260252221),
    "wide-basin": (-0.78016875372, -3.5733454418, 1.90975520021, -9.9969220438),
    "narrow-basin": (-0.1828924573, -4.2486763393, -0.14029819111, -11.1267925509),
    "traps": (0.03024329853, -4.7536039772, 0.01813512264, -11.7340368259),
    "pair-traps": (-0.55154907037, -5.3180321808, 0.9103273548, -13.7032992664),
    "curved-valley": (-2.15285488405, -1.0019850907, 0.86209105216, -1.7706322125),
    "thin-valley": (-1.90080369134, -0.7578054271, 1.02290888909, -1.7231276033),
    "creased-bowl": (-2.62805047998, -2.7240870713, -3.34189267414, -6.1578749515),
    "sharp-ridges": (-1.50001833862, -1.8245831295, -1.017692086, -3.7852168611),
    "creased-valley": (0.32136035053, -1.6630599535, 1.45124365077, -3.2292755829),
    "oblique-bowl": (-1.31910039017, -2.2927196547, -1.47268916596, -4.8251443133),
    "oblique-deep": (0.56517289646, -2.6865786241, -0.25282964995, -5.649298778),
    "oblique-rotated": (1.05448969761, -1.2372043887, 0.3420864803, -2.6483847368),
    "oblique-valley": (0.23583299144, -1.0903015699, -2.43667171244, -2.2145204409),
    "monotone": (0.69401462322, -1.7840883343, -0.96809197798, -3.8491109918),
    "thresholds": (-0.81311715419, -1.6011194924, 0.68609284254, -3.1009767019),
    "trade-offs": (1.24593196677, -2.0275509816, -0.12546089076, -3.9240986517),
    "uneven-groups": (0.69255476815, -0.9293503359, 0.14831961104, -1.602543575),
    "agreeing-groups": (-1.88811167999, -0.9207006607, 1.20998737597, -1.0471272959),
    "conflicting-groups": (-0.69756152926, -0.9805122221, 0.01253201365, -1.0668048397),
    "curved-groups": (-1.77457596551, -0.7221128448, 0.65605157123, -1.3208101871),
    "rippled-groups": (0.7919563077, -0.9543448141, 0.60587747919, -1.422043426),
    "mixed-rotated": (-2.18277911669, -1.1728772207, 2.34946923669, -2.5373818705),
    "mixed-chain": (0.41961920522, -5.3216229288, 2.00449129298, -9.3621562314),
    "mixed-categories": (1.54368501635, -3.3021426272, 2.83351169117, -8.3877993918),
}


def probes(problem):
    u = np.arange(1, 3 * problem.dimension + 1).reshape(3, -1) * 0.6180339887498949 % 1
    return problem.definition.variables.from_unit(u)


@pytest.mark.parametrize("name", PINNED)
def test_the_values_are_frozen(name):
    problems = rfc.suite(5).problem(name), rfc.suite(23).problem(name, 2)
    assert [p(probes(p)).sum() for p in problems] == pytest.approx(PINNED[name][::2], abs=1e-10)
    assert [p.optimum().value for p in problems] == pytest.approx(PINNED[name][1::2], abs=1e-9)


def test_every_class_is_pinned_and_the_mixed_ones_come_only_by_name():
    default, mixed = rfc.suite(2), rfc.suite(4, classes="mixed-integer")
    assert default.version == 3
    assert [*default.classes, *mixed.classes] == list(PINNED)
    assert not any(problem.integrality.any() for problem in default)
    assert all(0 < problem.integrality.sum() < 4 for problem in mixed)


@pytest.mark.parametrize("name", PINNED)
def test_nothing_beats_a_class_s_optimum(name):
    assert check_claims(rfc.suite(3).problem(name), starts=1, samples=5000).certified


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [*range(2, 14), 21, 22, 43, 100, 1000])
def test_every_class_is_certified_and_meets_its_target(dimension):
    for problem in rfc.suite(dimension, classes=PINNED):
        assert problem.dimension == dimension
        assert problem.optimum().certified
        assert problem(problem.optimum().x.copy()) == problem.optimum().value
        for subset, share in (problem.target or {}).items():
            assert problem.indices[subset] == pytest.approx(share, abs=1e-12)


@pytest.mark.slow
def test_sampling_confirms_the_indices_of_every_class():
    assert {rfc.verify(problem).verdict for problem in rfc.suite(4)} == {"pass"}


def slow_except(*quick):
    """A monotone class is least in a corner by its nature."""
    in_corners = ("monotone", "thresholds")
    classes = [name for name in rfc.suite(2).classes if name not in in_corners]
    return [pytest.param(name, marks=() if name in quick else pytest.mark.slow) for name in classes]


@pytest.mark.parametrize("name", slow_except("bowl", "pits", "pairs", "order-2", "narrow-basin"))
def test_optima_are_spread_evenly_over_the_cube(name):
    """Neither the centre nor a grid draws them. A few coordinates lie on a bound."""
    problems = rfc.suite(100 if name == "few-active" else 20, range(11, 16), classes=name)
    x = np.concatenate([p.optimum().x[np.asarray(p.indices.total) > 0] for p in problems])
    inner = x[(x > 1e-6) & (x < 1 - 1e-6)]
    waves = np.exp(2j * np.pi * np.outer(np.arange(2, 101), inner)).mean(axis=1)
    print(name, np.round([1 - len(inner) / len(x), np.abs(inner - 0.5).mean(), max(abs(waves))], 2))
    assert len(set(inner.round(8))) == len(inner) > len(x) / 2
    assert np.abs(inner - 0.5).mean() > 0.15  # 0.2 if uniform on [0.1, 0.9]
    assert np.abs(waves).max() < 0.5  # 1 on an even grid


def test_the_large_scale_classes_have_the_groups_that_they_name():
    uneven, agreeing, conflicting = rfc.suite(100, classes="large-scale")[:3]
    assert [len(group) for group in uneven.groups] == [20] * 5
    assert set(uneven.groups[0]) != {f"x{k}" for k in range(1, 21)}
    totals = dict(zip(uneven.variables.names, np.asarray(uneven.indices.total), strict=True))
    shares = [sum(totals[name] for name in group) for group in uneven.groups]
    assert max(shares) / min(shares) == pytest.approx(1e8, rel=0.5)
    for problem in (agreeing, conflicting):
        assert len(problem.groups) == 1
        assert problem.interactions.sum(axis=1).max() == 35  # in two groups that share five


def test_ruggedness_and_depth_stay_about_the_same_as_the_order_rises():
    rng, measured = np.random.default_rng(0), []
    for order in (1, 2, 4, 6):
        rows = []
        for problem in rfc.suite(12, range(101, 111), classes=f"order-{order}"):
            assert {len(subset) for subset in problem.target} == {order}
            x = rng.random((2000, 12))
            near = (x + 0.02 * rng.normal(size=x.shape)).clip(0, 1)
            lines = problem(np.linspace(x[:20], x[20:40], 400).reshape(-1, 12)).reshape(400, 20)
            minima = (lines[1:-1] < np.minimum(lines[:-2], lines[2:])).sum() / 20
            correlation = np.corrcoef(problem(x), problem(near))[0, 1]
            rows.append((-problem.optimum().value, correlation, minima))
        measured.append(np.mean(rows, axis=0))
    print(np.round(measured, 2))
    assert (np.max(measured, axis=0) / np.min(measured, axis=0) < [1.2, 1.2, 1.5]).all()


@pytest.mark.slow
@pytest.mark.parametrize("dimension", [5, 10])
def test_the_classes_lie_as_far_apart_as_those_of_bbob(dimension):
    pytest.importorskip("ioh")
    example = runpy.run_path(str(ROOT / "examples" / "suite_features.py"))
    spread = example["spread"](example["feature_table"](dimension, range(21, 26)))
    print(spread)
    assert spread["mean distance"]["rfcdesign"] >= spread["mean distance"]["BBOB"]


def test_a_problem_is_the_same_however_it_is_reached():
    suite = pickle.loads(pickle.dumps(rfc.suite(2, [4, 7], classes=["star", "deception"])))
    problems = list(suite)
    addresses = [
        (p.definition.provenance["suite_class"], p.definition.provenance["instance"])
        for p in problems
    ]
    assert len(suite) == len(problems) == 10
    assert addresses[:3] == [("star", 4), ("star", 7), ("wide-basin", 4)]
    assert problems[0].definition.provenance["suite_version"] == suite.version
    assert len({tuple(p.optimum().x) for p in problems}) == 10
    for same in (suite[1], suite[1:2][0], rfc.suite(2).problem("star", 7)):
        assert np.array_equal(same(probes(same)), problems[1](probes(same)))


def test_problems_are_made_only_when_asked_for():
    assert len(rfc.suite(1000, instances=10**6)) == len(rfc.suite(2)) * 10**6


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rfc.suite(1), "dimension is 1"),
        (lambda: rfc.suite(1001), "from 2 to 1,000"),
        (lambda: rfc.suite(5, 0), "instances is 0"),
        (lambda: rfc.suite(5, [0]), "an instance is 0"),
        (lambda: rfc.suite(5, classes=[]), "classes is empty"),
        (lambda: rfc.suite(5, classes="Chian"), "did you mean 'chain'"),
        (lambda: rfc.suite(5).problem("deception"), "unknown class"),
        (lambda: rfc.suite(5)["chain"], r"suite.problem\('chain'\)"),
    ],
)
def test_bad_arguments_are_refused(call, cause):
    with pytest.raises(rfc.RfcError, match=cause):
        call()


@pytest.mark.parametrize("place", [2, -3])
def test_a_position_past_the_end_is_told_the_length(place):
    with pytest.raises(IndexError, match="has 2 problems"):
        rfc.suite(2, 2, classes="bowl")[place]
