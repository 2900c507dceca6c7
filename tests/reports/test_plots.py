import io
from dataclasses import replace
from itertools import product

import matplotlib
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import rfcdesign as rfc
from rfcdesign.core.subsets import subsets_of
from rfcdesign.reports import plots
from rfcdesign.reports.figures import plain
from rfcdesign.reports.plots.matrix import joint_shares
from rfcdesign.sensitivity.report import Stage

OF_INDICES = [plots.indices, plots.subsets, plots.interactions, plots.orders]
OF_REPORTS = [plots.comparison, plots.deviations, plots.convergence]
OF_FUNCTIONS = [plots.slice_1d, plots.slice_2d, plots.surface]


def line(ax, label):
    return next(line for line in ax.lines if line.get_label().startswith(label))


def bars(ax, label):
    return next(bars.datavalues for bars in ax.containers if bars.get_label() == label)


@pytest.mark.parametrize("plot", OF_INDICES + OF_REPORTS + OF_FUNCTIONS)
def test_a_plot_draws_on_given_axes_and_changes_nothing_else(plot, problem, verified):
    before = dict.copy(matplotlib.rcParams)
    ax = Figure().add_subplot(projection="3d" if plot is plots.surface else None)
    options = {"points": 9} if plot in OF_FUNCTIONS else {}
    assert plot(problem if options else verified, ax=ax, **options) is ax
    ax.figure.savefig(io.BytesIO(), format="png", dpi=30)  # a name read as mathematics would raise
    assert ax.has_data()
    assert dict.copy(matplotlib.rcParams) == before


@pytest.mark.parametrize(
    ("name", "plot"),
    [*product(["large"], OF_INDICES + OF_REPORTS), *product(["spread", "single"], OF_INDICES)],
)
def test_labels_stay_inside_the_figure(name, plot, request):
    figure = plot(request.getfixturevalue(name)).figure
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert min(drawn.min) >= 0
    assert (drawn.max <= figure.get_size_inches()).all()


def test_comparison_shows_the_checks_with_their_own_intervals(verified):
    ax, by_label = plots.comparison(verified), {plain(c.label): c for c in verified.checks}
    checks = [by_label.pop(tick.get_text()) for tick in ax.get_yticklabels()]
    assert not by_label
    assert list(bars(ax, "target")) == [check.target for check in checks]
    assert list(line(ax, "estimate").get_xdata()) == [check.estimate for check in checks]
    ends = np.array(ax.collections[0].get_segments())[:, :, 0]
    np.testing.assert_allclose(ends, [(check.low, check.high) for check in checks], atol=1e-15)
    assert f"all {len(checks)} checks together" in ax.get_xlabel()


def test_one_small_failure_among_a_thousand_is_shown(large):
    assert "x778" in [tick.get_text() for tick in plots.comparison(large).get_yticklabels()]
    failed, check = line(plots.deviations(large), "estimate: fail"), large.checks[777]
    assert failed.get_xydata().tolist() == [[(1.23e-5 - check.target) / 1e-4, 777]]


def test_bars_have_the_targets_values(problem):
    assert bars(plots.indices(problem), "total") == pytest.approx([0.5, 0.4, 0.3, 0.2, 0.1])
    assert bars(plots.subsets(problem.target), "interaction") == pytest.approx([0.4, 0.1])
    assert bars(plots.orders(problem), "realised") == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize("size", [1, 2, 3])
def test_the_matrix_equals_a_sum_over_every_subset(spread, size):
    indices, count = spread.indices, -(-7 // size)
    wanted = np.zeros((count, count))
    for axes in subsets_of(tuple(range(7))):
        blocks = [axis // size for axis in axes]
        for i, j in product(set(blocks), repeat=2):
            if i != j or (len(axes) == 1 if size == 1 else blocks.count(i) > 1):
                wanted[i, j] += indices.share(axes)
    np.testing.assert_allclose(joint_shares(indices, size), wanted, atol=1e-15)


def test_what_was_not_estimated_is_not_drawn_as_zero(unresolved):
    wanted = [[0.3, np.nan, 0.2], [np.nan, 0.2, np.nan], [0.2, np.nan, 0.1]]
    drawn = plots.interactions(unresolved).images[0].get_array().filled(np.nan)
    np.testing.assert_allclose(drawn, wanted)
    assert "unexplained: 0.200" in plots.orders(unresolved).get_xlabel()


def test_the_few_that_interact_among_a_thousand_are_named():
    shares = {f"x{i}": 0.0005 for i in range(1, 1001)} | {"x5,x700": 0.3, "x5,x999": 0.2}
    ax = plots.interactions(rfc.Target(shares))
    assert [tick.get_text() for tick in ax.get_yticklabels()] == ["x5", "x700", "x999"]
    wanted = [[0.0005, 0.3, 0.2], [0.3, 0.0005, 0], [0.2, 0, 0.0005]]
    np.testing.assert_allclose(ax.images[0].get_array(), wanted)
    assert "other 997" in ax.get_xlabel()


def test_noise_below_zero_does_not_take_the_ranked_plot():
    report = rfc.analyze(lambda x: x.sum(axis=1) + x[:, 0] * x[:, 79] * 2, 80, budget=5000)
    assert report.indices.first_interval.min() < 0
    ax = plots.indices(report)
    assert ax.dataLim.ymin == 0
    assert "cut off at 0" in ax.get_ylabel()


def test_of_many_failures_the_largest_misses_are_shown(large):
    checks = [replace(check, verdict="fail") for check in large.checks]
    ax = plots.comparison(replace(large, checks=tuple(checks)))
    assert "x778" in [tick.get_text() for tick in ax.get_yticklabels()]


def test_an_unusable_fit_is_marked_beside_its_checks(verified, unfitted):
    report = replace(verified, method="chaos", fit=unfitted.fit)
    assert "No usable fit" in plots.comparison(report).get_xlabel()
    direct = replace(report, method="saltelli")  # whose indices do not rest on the fit
    assert "No usable fit" not in plots.comparison(direct).get_xlabel()


def test_convergence_of_stages_and_of_several_reports(verified):
    truth = verified.realised
    stages = [Stage(n, truth.first, truth.total + 1 / n, 2 / n) for n in (100, 400)]
    ax = plots.convergence(replace(verified, stages=tuple(stages)))
    assert line(ax, "half").get_xydata().tolist() == [[100, 0.02], [400, 0.005]]
    assert line(ax, "largest").get_ydata() == pytest.approx([0.01, 0.0025])
    ax = plots.convergence([replace(verified, evaluations=n) for n in (900, 300)])
    assert list(line(ax, "half").get_xdata()) == [300, 900]


@pytest.mark.parametrize(
    "function", [lambda x: x @ [1, 10, 100], lambda x: float(x @ [1, 10, 100])]
)
def test_a_slice_follows_the_order_given_and_the_held_values(function):
    inputs = {"a": (0, 1), "b": (2, 4), "c": (0, 2)}
    ax = plots.slice_2d(function, "c,a", variables=inputs, at={"b": 2}, points=3)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("c", "a")
    wanted = [[a + 20 + 100 * c for c in (0, 1, 2)] for a in (0, 0.5, 1)]
    assert ax.collections[0].get_array().tolist() == wanted


def test_an_unbounded_input_is_cut_at_its_tails(problem):
    x, y = plots.slice_1d(problem, "<b>", points=5).lines[0].get_data()
    assert x[[0, -1]] == pytest.approx(stats.norm(1, 2).ppf([0.001, 0.999]))
    assert y == pytest.approx([problem([value, 2, 2, 2, 2]) for value in x])


def test_the_default_slice_is_the_strongest_interaction(problem):
    ax = plots.slice_2d(problem, points=3)
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("[red]", r"\$x_1\$ \$")


def test_bad_arguments_are_refused(problem, unresolved, unfitted):
    for call, message in [
        (lambda: plots.comparison(unresolved), "with a target"),
        (lambda: plots.indices(unfitted), "no fit was usable"),
        (lambda: plots.orders({"x1": 1}), "give a Report"),
        (lambda: plots.indices(problem, ax=Figure()), "one matplotlib Axes"),
        (lambda: plots.convergence([unresolved, unfitted]), "different variables"),
        (lambda: plots.slice_1d(np.sum), "needs variables"),
        (lambda: plots.slice_1d(problem, "red"), r"did you mean '\[red\]'"),
        (lambda: plots.slice_1d(problem, at={"[red]": 5}), "from 0 to 4"),
        (lambda: plots.slice_1d(problem, at=[0, 1]), "point of 5 numbers"),
        (lambda: plots.slice_2d(problem, "<b>"), "name 2"),
        (lambda: plots.slice_2d(problem, points=10**5), "points is"),
        (lambda: plots.surface(problem, ax=Figure().add_subplot()), "3-D axes"),
    ]:
        with pytest.raises(rfc.RfcError, match=message):
            call()


def test_the_few_that_matter_among_many_are_named():
    shares = {f"x{i}": 0.002 for i in range(1, 101)} | {"x70": 0.502, "x9": 0.302}
    names = [tick.get_text() for tick in plots.indices(rfc.Target(shares)).get_yticklabels()]
    assert (names[:3], len(names)) == (["x70", "x9", "x1"], 20)


@pytest.mark.parametrize("plot", ["indices", "subsets", "interactions", "main_effects"])
def test_long_names_are_shown_whole_and_within_the_figure(plot):
    names = [f"thickness_of_the_outer_panel_of_door_{k}_in_mm" for k in range(3)]
    x = np.random.default_rng(0).random((30, 3))
    report = rfc.analyze_runs(x, x.sum(axis=1) + x[:, 0] * x[:, 1], variables=names)
    figure = getattr(plots, plot)(report).figure
    figure.draw_without_rendering()
    labels = [text for ax in figure.axes for text in (*ax.get_yticklabels(), ax.xaxis.label)]
    labels = [label for label in labels if "thickness" in label.get_text()]
    assert {n for text in labels for n in text.get_text().replace("\n", "").split(",")} == {*names}
    for label in labels:
        assert all(figure.bbox.contains(*corner) for corner in label.get_window_extent().corners())
