"""Standardised effects: a cell's effects, measured against a Gaussian approximation of their posterior.

That posterior is conditional on the hyperparameters. The approximation is the prior's rough shape times a
*site*, as in expectation propagation: a Gaussian stand-in for the cell's likelihood. Sampling standardised
effects centres well-measured ones, leaves the others non-centred, follows the group scales as they move, and
removes the correlations within a person. A poor site costs speed, never correctness.
"""

import math
from collections.abc import Sequence

import numpy as np

from painfit.engine.tracing import Value


def site_size(n_effects: int, n_direct: int) -> int:
    """A site is a precision matrix's lower triangle, then a row for each effect: the log-likelihood's
    gradient at zero, and how it changes with each hyperparameter that enters the likelihood directly."""
    return n_effects * (n_effects + 1) // 2 + n_effects * (1 + n_direct)


class GaussianApproximation:
    """Maps a cell's effects to standardised effects, and back."""

    def __init__(
        self,
        centre: Sequence[Value],
        prior: Sequence[Sequence[Value]],
        site: Sequence[Value],
        direct: Sequence[Value],
    ) -> None:
        """`centre` and `prior`, a precision matrix's lower triangle, are the prior's rough shape."""
        n, entries = len(centre), iter(site)
        lower = [[next(entries) for _ in range(i + 1)] for i in range(n)]
        gradient = [sum(next(entries) * x for x in (1.0, *direct)) for _ in range(n)]
        self._centre = centre
        self._cholesky: list[list[Value]] = []  # Cholesky factor of the precision
        self._shift: list[Value] = []
        for i in range(n):
            precision = lower[i] + [below[i] for below in lower[i + 1 :]]
            row: list[Value] = []
            for j, above in enumerate(self._cholesky):
                row.append((precision[j] + prior[i][j] - _dot(row, above)) / above[j])
            diagonal = np.sqrt(precision[i] + prior[i][i] - _dot(row, row))
            self._shift.append((gradient[i] - _dot(precision, centre) - _dot(row, self._shift)) / diagonal)
            self._cholesky.append([*row, diagonal])
        self.log_jacobian = -np.log(math.prod(row[-1] for row in self._cholesky))

    def effects(self, standardised: Sequence[Value]) -> list[Value]:
        offsets: list[Value] = []
        for i in reversed(range(len(standardised))):
            below = [row[i] for row in self._cholesky[i + 1 :]]
            offsets.insert(
                0, (standardised[i] + self._shift[i] - _dot(below, offsets)) / self._cholesky[i][i]
            )
        return [centre + offset for centre, offset in zip(self._centre, offsets, strict=True)]

    def standardise(self, effects: Sequence[Value]) -> list[Value]:
        offsets = [effect - centre for effect, centre in zip(effects, self._centre, strict=True)]
        return [
            _dot([row[i] for row in self._cholesky[i:]], offsets[i:]) - s for i, s in enumerate(self._shift)
        ]


def _dot(a: Sequence[Value], b: Sequence[Value]) -> Value:
    return sum(x * y for x, y in zip(a, b, strict=False))
