"""Random-effects model selection: each person may follow a different model.

Stephan et al. (2009, NeuroImage 46, 1004) and Rigoux et al. (2014, NeuroImage 84, 971).
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from painfit.analysis.comparison import check_scores


@dataclass(frozen=True)
class Selection:
    expected_frequency: np.ndarray  # (model,) share of the population that follows each model
    exceedance: np.ndarray  # (model,) probability of being the most frequent
    protected_exceedance: np.ndarray  # (model,) the same, allowing that all may be equally frequent
    omnibus_risk: float  # probability that all are equally frequent
    attribution: np.ndarray  # (participant, model) probability that a person follows a model


def random_effects_selection(log_evidence: np.ndarray) -> Selection:
    """Variational posterior over model frequencies, from log evidence shaped (participant, model)."""
    log_evidence = check_scores(log_evidence)
    log_evidence = log_evidence - log_evidence.max(axis=1, keepdims=True)
    models = log_evidence.shape[1]
    counts = np.ones(models)  # a flat Dirichlet prior
    for _ in range(10_000):
        attribution = special.softmax(log_evidence + special.digamma(counts), axis=1)
        previous, counts = counts, 1 + attribution.sum(axis=0)
        if np.abs(counts - previous).max() < 1e-10:
            break

    # At the fixed point the Dirichlet terms of the free energy reduce to a ratio of beta functions.
    free_energy = (
        np.sum(attribution * log_evidence + special.entr(attribution))
        + special.gammaln(counts).sum()
        - special.gammaln(counts.sum())
        + special.gammaln(models)
    )
    equal_frequencies = special.logsumexp(log_evidence - np.log(models), axis=1).sum()
    risk = float(special.expit(equal_frequencies - free_energy))
    exceedance = _exceedance(counts)
    return Selection(
        counts / counts.sum(), exceedance, (1 - risk) * exceedance + risk / models, risk, attribution
    )


def _exceedance(counts: np.ndarray) -> np.ndarray:
    """The probability that each share of a Dirichlet is the largest: an integral over independent gammas."""
    ends = special.gammaincinv(counts.max(), [1e-14, 1 - 1e-14])
    x, shape = np.geomspace(ends[0], ends[1], 1000), counts[:, None]
    log_below = np.log(special.gammainc(shape, x))
    log_density = shape * np.log(x) - x - special.gammaln(shape)  # per unit of log x
    mass = np.exp(log_density + log_below.sum(axis=0) - log_below).sum(axis=1)
    return mass / mass.sum()
