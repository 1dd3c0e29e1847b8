"""Take a left-out answer out of the later trials too, when answers depend on earlier ones.

Dropping trial t's own factor p(y_t | earlier) from the likelihood leaves y_t in the later factors, L(y_t).
To treat it as unknown (Bürkner, Gabry and Vehtari 2021, Computational Statistics 36, 1243), a draw needs the
further weight r = L(y) / L(y_t), for an answer y drawn from the trial's forecast. That works for any step and
outcome. It multiplies the mean of p(y_t | earlier) by E[r] / E'[r], where E is over the whole posterior and
E' over that without the factor.
"""

from typing import cast

import numpy as np

from painfit.engine.cohort import Cohort
from painfit.modelling.observer import Observer
from painfit.studies.fitting.predictive import random_columns, simulating

REACH = 12  # trials this far apart are redrawn in the same pass, since an answer is forgotten by then


def hindsight_of_each(cohort: Cohort, parameters: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """E[r] and E'[r] for every trial, from posterior draws (draw, person, cell, parameter)."""
    comparison = _Redrawing(cohort, parameters, rng)
    log_weights = -comparison.given
    weights = np.exp(log_weights - log_weights.max(axis=0))
    weights = np.minimum(weights, weights.mean(axis=0) * np.sqrt(len(weights)))  # Ionides (2008)
    weights /= weights.sum(axis=0)
    rows = np.arange(len(cohort.person))
    place = rows - np.maximum.accumulate(rows * comparison.starts)
    means = np.ones((2, len(rows)))
    for turn in np.unique(place % REACH):
        drawn = (place % REACH == turn) & cohort.counted
        ratios = comparison.ratios(drawn)
        means[:, drawn] = ratios.mean(axis=0), (weights[:, drawn] * ratios).sum(axis=0)
    return means


def hindsight_of_some(
    cohort: Cohort, parameters: np.ndarray, drawn: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """E'[r] for the trials in a mask, from draws of a fit without their own factors."""
    return _Redrawing(cohort, parameters, rng).ratios(drawn).mean(axis=0)


class _Redrawing:
    def __init__(self, cohort: Cohort, parameters: np.ndarray, rng: np.random.Generator) -> None:
        observer = cast(Observer, cohort.likelihood)
        self._cohort, self._parameters = cohort, parameters
        self._random = random_columns(observer, cohort, parameters, rng)
        self.starts = cohort.values[:, observer.columns.index("starts_block")] > 0
        self.given = cohort.record(parameters, ("log_likelihood",))[:, 0]

    def ratios(self, drawn: np.ndarray) -> np.ndarray:
        """r as (draw, drawn trial), up to the next drawn trial or the end of the block."""
        cohort, rows = simulating(self._cohort, drawn), np.flatnonzero(drawn)
        random = {name: values[:, rows] for name, values in self._random.items()}
        change = cohort.record(self._parameters, ("log_likelihood",), random, rows)[:, 0] - self.given
        change[:, rows] = 0.0
        firsts = np.flatnonzero(drawn | self.starts)
        return np.exp(np.add.reduceat(change, firsts, axis=1)[:, drawn[firsts]])
