"""Work, counted so that a result does not depend on the speed of the machine."""

from dataclasses import dataclass

from rfcdesign.core.errors import whole_number
from rfcdesign.core.progress import Advance

# One unit is one entry of a table, or one value of a component along one axis.
DEFAULT_BUDGET = 10**10
CALL = 20_000  # what a small step costs in the interpreter, whatever its size


def checked_budget(given: object) -> int | None:
    """A user's budget as an int, or None for the default. It may be written as 1e10."""
    return None if given is None else whole_number("budget", given, 1, 10**18)


@dataclass
class Budget:
    left: float
    advance: Advance

    def spend(self, work: float) -> bool:
        """Take `work` if that much is left, and say whether it was."""
        if work > self.left:
            return False
        self.left -= work
        self.advance(work)
        return True
