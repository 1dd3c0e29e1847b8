"""Standard scores: a cell's effects, measured against a Gaussian guess at their posterior given the globals.

The guess is the prior's rough shape times a *site*, a Gaussian stand-in for the cell's likelihood. Sampling
scores centres well-measured effects, leaves the others non-centred, follows the group scales as they move,
and removes the correlations within a person. A poor site costs speed, never correctness.
"""

import math
from collections.abc import Sequence

import numpy as np

from painfit.engine.tracing import Value


def site_size(n_effects: int, n_direct: int) -> int:
    """A site is a precision matrix's lower triangle, then a row for each effect: the likelihood's slope at
    zero, and how that slope changes with each global that enters the likelihood directly."""
    return n_effects * (n_effects + 1) // 2 + n_effects * (1 + n_direct)


class Guess:
    def __init__(
        self, centre: Sequence[Value], sd: Sequence[Value], site: Sequence[Value], direct: Sequence[Value]
    ) -> None:
        n, entries = len(centre), iter(site)
        lower = [[next(entries) for _ in range(i + 1)] for i in range(n)]
        slopes = [sum(next(entries) * x for x in (1.0, *direct)) for _ in range(n)]
        self._centre = centre
        self._root: list[list[Value]] = []  # Cholesky factor of the guess's precision
        self._shift: list[Value] = []
        for i in range(n):
            precision = lower[i] + [below[i] for below in lower[i + 1 :]]
            row: list[Value] = []
            for j, above in enumerate(self._root):
                row.append((precision[j] - _dot(row, above)) / above[j])
            diagonal = np.sqrt(precision[i] + 1 / sd[i] ** 2 - _dot(row, row))
            self._shift.append((slopes[i] - _dot(precision, centre) - _dot(row, self._shift)) / diagonal)
            self._root.append([*row, diagonal])
        self.log_volume = -np.log(math.prod(row[-1] for row in self._root))

    def effects(self, scores: Sequence[Value]) -> list[Value]:
        offsets: list[Value] = []
        for i in reversed(range(len(scores))):
            below = [row[i] for row in self._root[i + 1 :]]
            offsets.insert(0, (scores[i] + self._shift[i] - _dot(below, offsets)) / self._root[i][i])
        return [centre + offset for centre, offset in zip(self._centre, offsets, strict=True)]

    def scores(self, effects: Sequence[Value]) -> list[Value]:
        offsets = [effect - centre for effect, centre in zip(effects, self._centre, strict=True)]
        return [_dot([row[i] for row in self._root[i:]], offsets[i:]) - s for i, s in enumerate(self._shift)]


def _dot(a: Sequence[Value], b: Sequence[Value]) -> Value:
    return sum(x * y for x, y in zip(a, b, strict=False))
