"""Which readings of an evaluated point are free.

Many optimisers ask for a point's objectives and its constraints in separate calls, and for the
constraints again and again. A simulator would run once for all of these, so they count once.
"""

from collections import Counter, OrderedDict

from rfcdesign.core.arrays import Floats

OBJECTIVES, CONSTRAINTS = 0, 1  # the two parts of a point's responses

_MOST_POINTS = 100_000
_MOST_NUMBERS = 10_000_000  # coordinates and constraints, over all points
_FREE_READINGS = 10  # of each constraint at a point


class Readings:
    """The responses of the latest evaluations, by the bytes of their points.

    Objectives can be read once for each evaluation. Constraints can be read often, but not for
    ever without a new point: a search could then go round old points and never spend its budget.
    """

    def __init__(self, variables: int, constraints: int) -> None:
        self._responses: OrderedDict[bytes, Floats] = OrderedDict()
        self._capacity = min(_MOST_POINTS, _MOST_NUMBERS // (variables + constraints))
        self._free_readings = _FREE_READINGS * constraints
        self._unread_objectives: Counter[bytes] = Counter()
        self._constraint_readings: Counter[bytes] = Counter()  # since the last new point

    def read(self, point: bytes, part: int) -> Floats | None:
        """The point's responses, or None if reading this part costs a new evaluation."""
        if point not in self._responses:
            return None
        if part == OBJECTIVES and self._unread_objectives[point]:
            self._unread_objectives[point] -= 1
        elif part == CONSTRAINTS and self._constraint_readings[point] < self._free_readings:
            self._constraint_readings[point] += 1
        else:
            return None
        return self._responses[point]

    def add(self, point: bytes, responses: Floats, part: int) -> None:
        """Remember an evaluation that was made in order to read `part`."""
        if point in self._responses:
            self._responses.move_to_end(point)
            del self._constraint_readings[point]
        elif self._constraint_readings:
            self._constraint_readings.clear()
        self._responses[point] = responses
        if part == CONSTRAINTS:
            self._unread_objectives[point] += 1
        if len(self._responses) > self._capacity:
            oldest, _ = self._responses.popitem(last=False)
            del self._unread_objectives[oldest]

    def make_room(self, batch: int) -> None:
        """Keep at least one whole batch, whose other part may be asked for next."""
        self._capacity = max(self._capacity, batch)
