"""The line of progress, as a user sees it."""

import io
import itertools
import re
import sys

import pytest

import rfcdesign as rfc
from rfcdesign.core import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.fixture(autouse=True)
def slow_clock(monkeypatch):
    """A second passes between any two looks at the clock."""
    monkeypatch.setattr(
        progress, "time", type("Clock", (), {"monotonic": itertools.count().__next__})
    )


def shown_by(work, screen):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "stderr", screen)
        work()
    return screen.getvalue()


def percentages(output):
    return [int(number) for number in re.findall(r"(\d+)%", output)]


def analyse():
    rfc.analyze(lambda x: x.prod(axis=1), 3, budget=50_000, precision=0)


def test_a_call_from_python_shows_one_rising_figure_and_then_clears_it():
    output = shown_by(analyse, Terminal())
    shares = percentages(output)
    assert len(set(shares)) > 3
    assert shares == sorted(shares)
    assert output.endswith(" \r")
    assert "\n" not in output


def test_a_log_gets_nothing_unless_it_is_asked_for():
    assert not shown_by(analyse, io.StringIO())


def test_a_terminal_can_be_kept_quiet():
    with progress.shown(False):
        assert not shown_by(analyse, Terminal())


@pytest.mark.parametrize(("total", "first"), [(100, 10), (1000, 30)])
def test_the_time_left_is_not_foretold_from_the_first_few_steps(total, first):
    def work():
        with progress.task("Runs", total) as advance:
            for _ in range(first):
                advance(1)

    assert shown_by(work, Terminal()).count("left") == 1


def test_inner_tasks_fill_the_outer_ones_steps():
    def work():
        with progress.task("Outputs", 2) as next_output:
            for _ in range(2):
                for _attempt in range(2):
                    with progress.task("Folds", 2) as next_fold:
                        next_fold(1)
                        next_fold(1)
                next_output(1)

    output = shown_by(work, Terminal())
    assert percentages(output) == [25, 50, 50, 50, 50, 75, 100, 100, 100, 100]
    assert "Folds" not in output
