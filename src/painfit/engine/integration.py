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
    scores, log_density = np.empty((count, n_people, n_cells, n)), np.zeros((count, n_people))
    points = np.zeros((n, LANES))
    for group in range(groups):
        for cell in range(n_cells):
            for index in range(count):
                mixtures.draw(mixture, group, cell, n_people, points, rng)
                chance = mixtures.log_density(mixture, group, cell, points)
                for person in range(group * LANES, min(n_people, (group + 1) * LANES)):
                    log_density[index, person] += chance[person % LANES]
                    for i in range(n):
                        scores[index, person, cell, i] = points[i, person % LANES]
    return scores, log_density


def weighted_scores(
    posterior: Posterior, mixture: Mixture, hyperparameters: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Scores for each draw of globals, and log weights (draw, person) that estimate p(trials | globals)."""
    scores, offered = _draw_all(mixture.in_lanes(), len(mixture.weight), len(hyperparameters), rng)
    log_weights = replace(posterior, with_hyperprior=False).log_density(hyperparameters, scores) - offered
    return scores, np.where(np.isnan(log_weights), -np.inf, log_weights)


def log_marginals(
    posterior: Posterior,
    mixture: Mixture,
    hyperparameters: np.ndarray,
    samples: int,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Estimates (draw, person) of log p(a person's trials | globals), and their squared relative errors."""
    size = max(1, _VALUES_AT_ONCE // (samples * int(np.prod(posterior.shape))))
    estimates, errors = [], []
    for start in range(0, len(hyperparameters), size):
        repeated = np.repeat(hyperparameters[start : start + size], samples, axis=0)
        log_weights = weighted_scores(posterior, mixture, repeated, rng)[1].reshape(
            -1, samples, posterior.shape[0]
        )
        top = log_weights.max(axis=1)
        weights = np.exp(log_weights - top[:, None])
        estimates.append(top + np.log(weights.mean(axis=1)))
        errors.append(weights.var(axis=1, ddof=1) / weights.mean(axis=1) ** 2 / samples)
    return np.concatenate(estimates), np.concatenate(errors)
