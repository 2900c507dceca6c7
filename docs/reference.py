"""A MkDocs hook that adds the reference pages, made from the docstrings and the command line."""

import subprocess
import sys
from importlib import import_module

from mkdocs.structure.files import File

PACKAGES = ("rfcdesign", "rfcdesign.studies", "rfcdesign.reports", "rfcdesign.reports.plots")

# Classes that users get as results, and do not import.
RESULTS = (
    "rfcdesign.problems.definition.Optimum",
    "rfcdesign.problems.noise.Noisy",
    "rfcdesign.problems.systems.definition.ConstrainedOptimum",
    "rfcdesign.problems.systems.front.Front",
    "rfcdesign.sensitivity.report.Check",
    "rfcdesign.sensitivity.report.Fit",
    "rfcdesign.studies.results.results.Results",
    "rfcdesign.studies.suite.instances.Suite",
    "rfcdesign.studies.tuning.choice.Choice",
    "rfcdesign.studies.tuning.leads.Lead",
    "rfcdesign.standins.representation.Representation",
    "rfcdesign.standins.trust.Trust",
)


def python_reference():
    lines = ["# Python reference"]
    for package in PACKAGES:
        names = sorted(import_module(package).__all__, key=str.casefold)
        lines += [f"## `{package}`", *(f"::: {package}.{name}" for name in names)]
    return "\n\n".join([*lines, "## Results", *(f"::: {path}" for path in RESULTS)])


def command_reference():
    typer = [sys.executable, "-m", "typer", "--app", "app", "rfcdesign.cli.main", "utils", "docs"]
    options = ["--name", "rfcdesign", "--title", "Command reference"]
    return subprocess.run([*typer, *options], stdout=subprocess.PIPE, text=True, check=True).stdout


def on_files(files, config):
    files.append(File.generated(config, "reference/python.md", content=python_reference()))
    files.append(File.generated(config, "reference/commands.md", content=command_reference()))
    return files
