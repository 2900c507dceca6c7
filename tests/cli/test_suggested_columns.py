"""The command that is suggested for a table with dependent columns runs as it stands."""

import re
import shlex
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import rfcdesign as rfc

INPUT_LAST = Path(__file__).parents[1] / "sensitivity" / "data" / "input_last.csv"
A, B, C = np.random.default_rng(0).uniform(1, 3, (3, 80))


def suggestion(done):
    assert done.status == 2
    return shlex.split(re.findall("`(.*)`", done.err, re.DOTALL)[0])[1:]


@pytest.mark.parametrize(
    ("columns", "inputs", "outputs"),
    [
        (pd.read_csv(INPUT_LAST), "gap,span,load", "sag,mass"),
        ({"lift": A**2 * B * C, "a": A, "b": B, "c": C}, "a,b,c", "lift"),
        ({"a": A, "peak load": A * C, "b": B, "cost": A + B, "c": C}, "a,b,c", "peak load,cost"),
        ({"a": A, "b": B, "mass": A * B, "drag": A / B}, "a,b", "drag"),
        ({"a": A, "twice": 2 * A, "b": B, "rough": np.sin(900 * A * B)}, "a,b", "rough"),
    ],
)
def test_inputs_and_outputs_are_told_apart(run, columns, inputs, outputs):
    pd.DataFrame(columns).to_csv("my runs.csv", index=False)
    command = suggestion(run("analyze", "my runs.csv"))
    assert command == ["analyze", "my runs.csv", "--inputs", inputs, "--output", outputs]
    assert run(*command).status == 0


def test_an_output_that_was_named_stays_the_output():
    with pytest.raises(rfc.RfcError, match="--output load`"):
        rfc.analyze_runs(*rfc.read_runs(INPUT_LAST, output="load"))


def test_the_command_for_stand_ins_names_a_folder(run):
    shutil.copy(INPUT_LAST, "runs.csv")
    command = suggestion(run("represent", "runs.csv", "--output", "mass", "--out", "first"))
    assert run(*command, "--instances", "1").status == 0
