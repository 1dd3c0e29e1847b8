"""The posterior of people who were not in a fit, given that fit's draws of the hyperparameters.

Each person's target is the mixture over those draws of p(effects | hyperparameters) x likelihood. They
reweigh the draws for themselves alone, so people never influence each other. It is found by adaptive
importance sampling.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from painfit.engine.cohort import Cohort
from painfit.engine.hierarchy import Population
from painfit.engine.integration import importance_sample
from painfit.engine.lanes import LANES
from painfit.engine.mixture import Mixture, fit_components, make_mixture, standard_mixture
from painfit.engine.posterior import Posterior
from painfit.errors import InputError

WANTED_ESS, MIN_ESS = 1000, 400
SAMPLES = (3000, 6000, 12_000, 24_000, 48_000, *[96_000] * 4)  # each only for the people who need more
ADAPTING, MAX_STEPS = 1000, 25
NEAR = 0.5  # a proposal is near enough once its weights bear this power
KEPT_SHARE = 0.12  # weights are tempered until their ESS is this share of the sample

Smoother = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]  # log weights (person, draw), and Pareto k


class Newcomers(NamedTuple):
    """Equally weighted draws, in random order."""

    source: np.ndarray  # (draw, person): the draw of the hyperparameters that each goes with
    effects: np.ndarray  # (draw, person, cell, effect)
    ess: np.ndarray  # (person,)
    pareto_k: np.ndarray  # (person,)
    reliable: np.ndarray  # (person,): whether that k is within the limit for the size of its sample

    @property
    def converged(self) -> np.ndarray:
        return (self.ess >= MIN_ESS) & self.reliable


class _Proposal(NamedTuple):
    posterior: Posterior
    mixture: Mixture

    @property
    def arrays(self) -> list[np.ndarray]:
        return [self.posterior.sites, *self.mixture]

    def take(self, people: np.ndarray) -> "_Proposal":
        return _Proposal(self.posterior.take(people), self.mixture.take(people))


class _Sample(NamedTuple):
    source: np.ndarray  # (draw,)
    effects: np.ndarray  # (draw, person, cell, effect)
    log_weights: np.ndarray  # (draw, person), the largest at 0


def sample_newcomers(
    cohort: Cohort,
    population: Population,
    hyperparameters: np.ndarray,
    draws: int,
    smooth: Smoother,
    rng: np.random.Generator,
    pareto_k_limit: Callable[[int], float],
) -> Newcomers:
    """Memory grows with the cohort, so give it a few lanes' worth of people at a time."""
    posterior = Posterior.without_sites(cohort, population, with_hyperprior=False)
    current = _approach(posterior, hyperparameters, rng)
    n_people, waiting = cohort.n_people, np.arange(cohort.n_people)
    found = Newcomers(
        source=np.zeros((draws, n_people), int),
        effects=np.zeros((draws, *posterior.shape)),
        ess=np.zeros(n_people),
        pareto_k=np.zeros(n_people),
        reliable=np.zeros(n_people, bool),
    )
    for size in SAMPLES:
        sample = _sample(current, hyperparameters, size, min(size, len(hyperparameters)), rng)
        log_weights, pareto_k = smooth(np.ascontiguousarray(sample.log_weights.T))
        weights, reliable = np.exp(log_weights.T), pareto_k <= pareto_k_limit(len(sample.source))
        # Reliable samples are pooled in proportion to their ESS. Another stands only while there is none.
        earlier = np.where(found.reliable[waiting], found.ess[waiting], 0.0)
        used = reliable | (earlier == 0)
        added = np.where(used, _ess(weights), 0.0)
        found.ess[waiting] = earlier + added
        found.pareto_k[waiting[used]], found.reliable[waiting[used]] = pareto_k[used], reliable[used]
        chosen = _resample(weights, draws, rng)
        row, person = np.nonzero(rng.random(chosen.shape) < added / (earlier + added))
        found.source[row, waiting[person]] = sample.source[chosen[row, person]]
        found.effects[row, waiting[person]] = sample.effects[chosen[row, person], person]

        failed = np.flatnonzero((~found.converged | (found.ess < WANTED_ESS))[waiting])
        if not len(failed):
            break
        theirs = _Sample(sample.source, sample.effects[:, failed], sample.log_weights[:, failed])
        components = 4 if size < 10_000 else 16
        current, _ = _refit(current.take(failed), hyperparameters, theirs, components, rng)
        waiting = waiting[failed]
    return found


def _approach(posterior: Posterior, hyperparameters: np.ndarray, rng: np.random.Generator) -> _Proposal:
    """Move from the prior to the posterior in steps small enough that no mode is dropped on the way."""
    current = _Proposal(posterior, standard_mixture(*posterior.shape))
    waiting = np.arange(posterior.cohort.n_people)
    for step in range(MAX_STEPS):
        sample = _sample(current, hyperparameters, ADAPTING, 150, rng)
        current, power = _refit(current, hyperparameters, sample, 4, rng)
        if step == 0:
            everyone = current
        for whole, part in zip(everyone.arrays, current.arrays, strict=True):
            whole[waiting] = part
        if not len(far := np.flatnonzero(power < NEAR)):
            break
        current, waiting = current.take(far), waiting[far]
    return everyone


def _sample(
    current: _Proposal, hyperparameters: np.ndarray, size: int, sources: int, rng: np.random.Generator
) -> _Sample:
    """About `size` draws, at `sources` or more hyperparameter draws. Copies of people fill spare lanes."""
    n_people, *each = current.posterior.shape
    copies = max(1, LANES // n_people)
    copied = current.take(np.tile(np.arange(n_people), copies))
    source = np.resize(rng.permutation(len(hyperparameters)), max(size // copies, sources))
    standardised, log_weights = importance_sample(*copied, hyperparameters[source], rng)
    effects = copied.posterior.effects(hyperparameters[source], standardised).reshape(-1, n_people, *each)
    log_weights = log_weights.reshape(-1, n_people)
    largest = log_weights.max(axis=0)
    if not np.isfinite(largest).all():
        raise InputError(
            "The model gives no finite likelihood for someone's trials. Check that their stimuli and cues "
            "are like those of the reference group."
        )
    return _Sample(np.repeat(source, copies), effects, np.maximum(log_weights - largest, -1e9))


def _refit(
    current: _Proposal,
    hyperparameters: np.ndarray,
    sample: _Sample,
    components: int,
    rng: np.random.Generator,
) -> tuple[_Proposal, np.ndarray]:
    """A proposal for the tempered sample, and the power that tempered each person's weights."""
    size, drawn = len(sample.source), hyperparameters[sample.source]
    weights, power = _tempered(sample.log_weights, min(KEPT_SHARE * size, 600))
    chosen = _resample(weights, min(size // 2, 3000), rng)
    posterior = current.posterior.with_sites_from(drawn[chosen[:40, 0]], _pick(sample.effects, chosen[:40]))
    standardised = _pick(posterior.standardise(drawn, sample.effects), chosen)
    return _Proposal(posterior, _covering(standardised, components)), power


def _covering(standardised: np.ndarray, components: int) -> Mixture:
    """Components fitted to the draws, a wide one, and a long one along each effect.

    An effect that the trials leave open keeps the prior's heavy tails, which nothing but the last can match.
    """
    weight, mean, covariance = fit_components(standardised, components)
    n, (_, centre, overall) = standardised.shape[-1], fit_components(standardised, 1)
    stretches = np.concatenate([np.full((1, n, n), 3.0), 1 + 12 * np.eye(n)[:, None] * np.eye(n)])
    extra = np.broadcast_to([0.15, *[0.35 / n] * n], (*weight.shape[:2], n + 1))
    return make_mixture(
        np.concatenate([weight + 0.4 / components, extra], axis=2),  # rare modes are offered more often
        np.concatenate([mean, np.repeat(centre, n + 1, axis=2)], axis=2),
        np.concatenate([0.9 * covariance, stretches * overall], axis=2),
    )


def _tempered(log_weights: np.ndarray, ess: float) -> tuple[np.ndarray, np.ndarray]:
    """Each person's weights raised to the highest power, up to 1, that leaves this ESS; and that power."""
    low, high = np.full(log_weights.shape[1], -14.0), np.full(log_weights.shape[1], 0.5)
    for _ in range(8):  # bisection on the power's logarithm
        middle = (low + high) / 2
        enough = _ess(np.exp(np.exp(middle) * log_weights)) >= ess
        low, high = np.where(enough, middle, low), np.where(enough, high, middle)
    power = np.exp(np.minimum(low, 0.0))
    return np.exp(power * log_weights), power


def _ess(weights: np.ndarray) -> np.ndarray:
    return weights.sum(axis=0) ** 2 / (weights**2).sum(axis=0)


def _resample(weights: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Rows (count, person) by systematic resampling, shuffled."""
    totals = np.cumsum(weights, axis=0).T
    points = (rng.permutation(count) + rng.random()) / count
    return np.stack([np.searchsorted(total, points * total[-1]) for total in totals], axis=1)


def _pick(values: np.ndarray, chosen: np.ndarray) -> np.ndarray:
    return values[chosen, np.arange(chosen.shape[1])]
