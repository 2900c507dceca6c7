"""The outcome of tuning."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from rfcdesign.core.errors import RfcError
from rfcdesign.files.access import PathLike
from rfcdesign.files.outputs import SCRIPT, TUNING, OutputKind, write_output
from rfcdesign.reports.json_file import json_text, to_json
from rfcdesign.reports.renderers import terminal
from rfcdesign.standins.trust import Trust
from rfcdesign.studies.optimisers.optimiser import Optimiser
from rfcdesign.studies.tuning.contents import as_document
from rfcdesign.studies.tuning.convergence import convergence
from rfcdesign.studies.tuning.leads import Lead
from rfcdesign.studies.tuning.rounds import Round
from rfcdesign.studies.tuning.script import as_source

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_KINDS = {".html": TUNING, ".htm": TUNING, ".json": TUNING, ".py": SCRIPT}


@dataclass(frozen=True, eq=False, repr=False)
class Choice:
    """What `tune` gives: an optimiser with its settings, and the evidence for it.

    Attributes:
        candidates: All that entered the race, from the best.
        budget: The evaluations of each run.
        leads: The winner against the runner-up, and against the best settings of other methods.
        trust: For stand-ins, whether a ranking on them should hold on the simulator.
        notes: What else a reader must know, such as failed runs and methods left out.
        script: Lines of Python that run the winner. For stand-ins they run the real program.

    Examples:
        >>> import rfcdesign as rfc
        >>> from rfcdesign.studies import Case
        >>> bowl = Case(lambda x: (x**2).sum(axis=1), [(-1, 2)] * 4)
        >>> choice = rfc.tune(bowl, budget=60, optimisers=["random-search", "slsqp"], workers=0)
        >>> choice.optimiser, choice.confirmed
        (Optimiser('slsqp'), True)
    """

    candidates: tuple[Optimiser, ...]
    budget: int
    leads: tuple[Lead, ...]
    trust: Trust | None
    notes: tuple[str, ...]
    script: str
    raced: Sequence[Round]
    fresh: Sequence[Round]
    measure: str  # what the runs' values are, in words
    fresh_noun: str  # what is new in each of the fresh rounds
    is_overturned: bool  # whether those chose the winner; the race's leader is then the second

    @property
    def optimiser(self) -> Optimiser:
        """The winner."""
        return self.candidates[0]

    @property
    def decisive_leads(self) -> list[Lead]:
        # Internal: those over other methods. If only one method raced, its settings are the matter.
        methods = {candidate.name: candidate.method for candidate in self.candidates}
        others = [lead for lead in self.leads if methods[lead.rival] != self.optimiser.method]
        return others or list(self.leads)

    @property
    def confirmed(self) -> bool:
        """Whether the winner beat the best settings of the nearest methods in the fresh rounds."""
        return self.is_feasible and all(lead.is_shown for lead in self.decisive_leads)

    @property
    def is_feasible(self) -> bool:
        """Whether the winner found a feasible point in most of the fresh rounds."""
        values = [played.best(self.optimiser.name) for played in self.fresh]
        return statistics.median_high(values) < math.inf

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """One row for each candidate, in the order in which they finished the race.

        It has the `optimiser`'s name, its `place`, the `rounds` that it stayed in, the median of
        how far it ended `behind` the winner in them, and in how many it found a `feasible` point or
        `failed`. These figures flatter the winner, since they chose it; `leads` does not.
        """
        rows, winner = [], self.optimiser.name
        for place, candidate in enumerate(self.candidates, 1):
            name = candidate.name
            rounds = [played for played in self.raced if name in played.runs]
            differences = [
                played.behind(name, winner) for played in rounds if winner in played.runs
            ]
            row = {
                "optimiser": name,
                "place": place,
                "rounds": len(rounds),
                "behind": statistics.median_low(differences),
                "feasible": sum(played.best(name) < math.inf for played in rounds),
                "failed": sum(not played.runs[name].ok for played in rounds),
            }
            rows.append(row)
        return pd.DataFrame(rows)

    def plot(self) -> "Figure":
        """Plot the convergence of the winner and its rivals in the fresh rounds.

        Returns:
            A Matplotlib figure.

        Examples:
            >>> import rfcdesign as rfc
            >>> methods = ["random-search", "nelder-mead"]
            >>> choice = rfc.tune(rfc.design({"x1": 1}), budget=30, optimisers=methods, workers=0)
            >>> choice.plot().savefig("convergence.svg")
        """
        names = [self.optimiser.name, *(lead.rival for lead in self.leads)]
        return convergence(self.fresh, names, self.budget, self.measure)

    def save(self, path: PathLike, *, force: bool = False) -> None:
        """Write the report, or the script.

        Args:
            path: An .html or .json file for the report, or a .py file for `script`.
            force: Also replace a file that is not an earlier report of this kind. A script is
                never replaced without it, since it is there to be edited.

        Examples:
            >>> import rfcdesign as rfc
            >>> methods = ["random-search", "nelder-mead"]
            >>> choice = rfc.tune(rfc.design({"x1": 1}), budget=30, optimisers=methods, workers=0)
            >>> choice.save("tuning.json")
        """
        from rfcdesign.reports.renderers import html

        kind = output_kind(path)
        if kind is SCRIPT:
            content = self.script
        elif Path(path).suffix.lower() == ".json":
            content = json_text(as_dict(self))
        else:
            content = html.as_page(as_document(self))
        write_output(path, content, kind, force=force)

    def __repr__(self) -> str:
        return terminal.as_text(as_document(self), width=100)

    def _repr_html_(self) -> str:
        from rfcdesign.reports.renderers import html

        return html.as_fragment(as_document(self))


def output_kind(path: PathLike) -> OutputKind:
    if kind := _KINDS.get(Path(path).suffix.lower()):
        return kind
    raise RfcError(f"cannot write the choice to {path}: end the name with .html, .json or .py")


def as_dict(choice: Choice) -> dict[str, Any]:
    """As strict JSON, in which null stands for infinity."""
    content: dict[str, Any] = to_json(
        {
            "format": "rfcdesign tuning",
            "optimiser": choice.optimiser.name,
            "source": as_source(choice.optimiser),
            "confirmed": choice.confirmed,
            "overturned": choice.is_overturned,
            "budget": choice.budget,
            "measure": choice.measure,
            "leads": choice.leads,
            "ranking": choice.ranking.to_dict("records"),
            "trust": choice.trust,
            "notes": choice.notes,
            "script": choice.script,
        }
    )
    return content
