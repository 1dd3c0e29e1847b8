"""Integrate each person's effects out, by importance sampling from their mixture."""

from dataclasses import replace

import numpy as np

from painfit.compiled import compiled
from painfit.engine import mixture as mixtures
from painfit.engine.lanes import LANES
from painfit.engine.mixture import Mixture
from painfit.engine.posterior import Posterior

_VALUES_AT_ONCE = 2_000_000


@compiled
def _draw_all(
    mixture: Mixture, n_people: int, count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    groups, n_cells, _, n, _ = mixture.mean.shape
    standardised, log_proposal = np.empty((count, n_people, n_cells, n)), np.zeros((count, n_people))
    points = np.zeros((n, LANES))
    for group in range(groups):
        for cell in range(n_cells):
            for index in range(count):
                mixtures.draw(mixture, group, cell, n_people, points, rng)
                of_cell = mixtures.log_density(mixture, group, cell, points)
                for person in range(group * LANES, min(n_people, (group + 1) * LANES)):
                    log_proposal[index, person] += of_cell[person % LANES]
                    for i in range(n):
                        standardised[index, person, cell, i] = points[i, person % LANES]
    return standardised, log_proposal


def importance_sample(
    posterior: Posterior, mixture: Mixture, hyperparameters: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Standardised effects for each draw of the hyperparameters, and their log weights (draw, person).

    The weights estimate p(trials | hyperparameters).
    """
    standardised, log_proposal = _draw_all(mixture.in_lanes(), len(mixture.weight), len(hyperparameters), rng)
    log_density = replace(posterior, with_hyperprior=False).log_density(hyperparameters, standardised)
    log_weights = log_density - log_proposal
    return standardised, np.where(np.isnan(log_weights), -np.inf, log_weights)


def log_marginals(
    posterior: Posterior,
    mixture: Mixture,
    hyperparameters: np.ndarray,
    samples: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Estimates (draw, person) of log p(trials | hyperparameters), and their squared relative errors."""
    size = max(1, _VALUES_AT_ONCE // (samples * int(np.prod(posterior.shape))))
    estimates, errors = [], []
    for start in range(0, len(hyperparameters), size):
        repeated = np.repeat(hyperparameters[start : start + size], samples, axis=0)
        _, log_weights = importance_sample(posterior, mixture, repeated, rng)
        log_weights = log_weights.reshape(-1, samples, posterior.cohort.n_people)
        top = log_weights.max(axis=1)
        weights = np.exp(log_weights - top[:, None])
        estimates.append(top + np.log(weights.mean(axis=1)))
        errors.append(weights.var(axis=1, ddof=1) / weights.mean(axis=1) ** 2 / samples)
    return np.concatenate(estimates), np.concatenate(errors)
