"""How well a fit predicts a left-out trial, and a left-out person.

Both use Pareto-smoothed importance sampling (Vehtari et al. 2017), and refit where that is unreliable.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from painfit.analysis.psis import bridge, loo, pareto_k_limit, split_error
from painfit.engine.cohort import Cohort
from painfit.engine.integration import log_marginals
from painfit.engine.lanes import LANES
from painfit.engine.sampler import Draws, proposal
from painfit.modelling.outcomes import Answer
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.hindsight import hindsight_of_each, hindsight_of_some
from painfit.studies.fitting.sampling import Fit

TRIAL_DRAWS, GROUP_DRAWS, HINDSIGHT_DRAWS = 4000, 1000, 400
REFIT_DRAWS = 240
TRIALS_AT_ONCE, DRAWS_AT_ONCE = 5200, 100  # which bound the memory, and keep a transpose in the cache
FEWEST_SAMPLES = 16  # of a person's effects, for each draw of the group


@dataclass(frozen=True)
class Prediction:
    """One value for each left-out trial or person."""

    elpd: np.ndarray
    monte_carlo_error: np.ndarray  # signed, and only right on average
    high_k: np.ndarray  # whether Pareto k is above its limit
    person: np.ndarray
    repaired: bool  # by refitting, where k is high

    @property
    def refitted(self) -> np.ndarray:
        return self.high_k & self.repaired

    @property
    def unreliable(self) -> int:
        return int(np.sum(self.high_k & ~self.refitted))


class _Estimate(NamedTuple):
    elpd: np.ndarray
    error: np.ndarray
    high_k: np.ndarray


def _estimate(log_likelihood: np.ndarray) -> _Estimate:
    """From values shaped (observation, draw)."""
    elpd, pareto_k = loo(log_likelihood)
    return _Estimate(elpd, split_error(log_likelihood), pareto_k > pareto_k_limit(log_likelihood.shape[1]))


def leave_one_trial_out(fit: Fit, rng: np.random.Generator, repair: bool = True) -> Prediction:
    """Each answered trial, forecast from the earlier ones with parameters learned from all the others."""
    cohort, remembers = fit.problem.cohort, fit.problem.observer.remembers_answers
    counted = np.flatnonzero(cohort.counted)
    parts = [_estimate(values) for values, _ in _log_likelihoods(fit)]
    elpd, error, high_k = map(np.concatenate, zip(*parts, strict=True))
    with_factor, without_factor = np.ones((2, len(counted)))
    if remembers:
        halves = _hindsight_in_halves(fit, rng)
        (with_factor, without_factor), (first, second) = halves.mean(axis=0), halves[:, 0] / halves[:, 1]
        error += np.log(first / second) / 2
    waiting = np.flatnonzero(high_k & repair)
    while len(waiting):
        # One refit serves one trial of each person: people touch each other only through the group.
        batch = waiting[np.unique(cohort.person[counted[waiting]], return_index=True)[1]]
        trials = counted[batch]
        people, refit = (
            cohort.person[trials],
            fit.sampler.refit(cohort.without(trials), fit.draws, _per_chain(fit, REFIT_DRAWS)),
        )
        theirs, rows = cohort.take(people)
        left_out, both = (
            np.isin(rows, trials),
            [_parameters(fit, x, GROUP_DRAWS, people) for x in (fit.draws, refit)],
        )
        elpd[batch] = bridge(*(theirs.record(x, ("log_likelihood",))[:, 0, left_out].T for x in both))
        if remembers:
            without_factor[batch] = hindsight_of_some(theirs, both[1], left_out, rng)
        waiting = np.setdiff1d(waiting, batch)
    error = np.where(high_k & repair, 0.0, error)  # that of the estimate which the refit replaced
    elpd += unit_shift(fit)[counted] + np.log(with_factor / without_factor)
    return Prediction(elpd, error, high_k, cohort.person[counted], repair)


def published_participant_loo(fit: Fit) -> Prediction:
    """Onysk et al.'s version: each person's summed log-likelihood, with their parameters left in."""
    sums = [
        np.add.reduceat(values, np.unique(person, return_index=True)[1])
        for values, person in _log_likelihoods(fit)
    ]
    return _by_person(fit, _estimate(np.concatenate(sums)), repaired=False)


def leave_one_person_out(fit: Fit, rng: np.random.Generator) -> Prediction:
    """The probability of each person's ratings under the population learned from everyone else."""
    posterior = fit.sampler.posterior
    hyperparameters, effects = fit.draws.pooled(GROUP_DRAWS)
    mixture = proposal(posterior.standardise(hyperparameters, effects))
    _, cells, n_effects = posterior.shape
    samples = max(FEWEST_SAMPLES, 2 * n_effects) * cells**2
    marginals, errors = log_marginals(posterior, mixture, hyperparameters, samples, rng)
    estimate = _estimate(np.ascontiguousarray(marginals.T))
    elpd = estimate.elpd + np.log1p(
        errors.mean(axis=0)
    )  # the reciprocal of a noisy estimate is too large by this
    for person in np.flatnonzero(estimate.high_k):
        refit = fit.sampler.sample_without(int(person), _per_chain(fit, REFIT_DRAWS))
        alone, others = np.array([person]), refit.pooled(REFIT_DRAWS)[0]
        marginal = log_marginals(posterior.take(alone), mixture.take(alone), others, samples, rng)[0]
        elpd[person] = bridge(marginals[:, alone].T, marginal.T).item()
    return _by_person(fit, estimate._replace(elpd=elpd), repaired=True)


def _by_person(fit: Fit, estimate: _Estimate, repaired: bool) -> Prediction:
    elpd = estimate.elpd + np.bincount(fit.problem.cohort.person, unit_shift(fit))
    return Prediction(elpd, estimate.error, estimate.high_k, np.arange(len(elpd)), repaired)


def _batches(cohort: Cohort) -> Iterator[tuple[np.ndarray, Cohort]]:
    """A few people at a time, and their cohort."""
    size = int(np.clip(TRIALS_AT_ONCE * cohort.n_people // len(cohort.person), 1, LANES))
    for start in range(0, cohort.n_people, size):
        people = np.arange(start, min(start + size, cohort.n_people))
        yield people, cohort.take(people)[0]


def _parameters(fit: Fit, draws: Draws, at_most: int, people: np.ndarray) -> np.ndarray:
    hyperparameters, effects = draws.pooled(at_most)
    return parameter_values(fit.problem.population, hyperparameters, effects[:, people])


def _log_likelihoods(fit: Fit) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(answered trial, draw) and each trial's person, for a few people at a time."""
    hyperparameters, effects = fit.draws.pooled(TRIAL_DRAWS)
    for people, theirs in _batches(fit.problem.cohort):
        counted = theirs.counted
        values = np.empty((counted.sum(), len(hyperparameters)))
        for first in range(0, len(hyperparameters), DRAWS_AT_ONCE):
            some = slice(first, first + DRAWS_AT_ONCE)
            parameters = parameter_values(
                fit.problem.population, hyperparameters[some], effects[some, people]
            )
            values[:, some] = theirs.record(parameters, ("log_likelihood",))[:, 0].T[counted]
        yield values, theirs.person[counted]


def _hindsight_in_halves(fit: Fit, rng: np.random.Generator) -> np.ndarray:
    """(half of the draws, E or E', answered trial)."""
    parameters = fit.parameters(HINDSIGHT_DRAWS)
    parts = [
        [
            hindsight_of_each(theirs, half, rng)[:, theirs.counted]
            for half in np.array_split(parameters[:, people], 2)
        ]
        for people, theirs in _batches(fit.problem.cohort)
    ]
    return np.concatenate(parts, axis=-1)


def _per_chain(fit: Fit, draws: int) -> int:
    return -(-draws // len(fit.draws.hyperparameters))


def unit_shift(fit: Fit) -> np.ndarray:
    """What each trial's log density gains in going from the models' scale to the study's."""
    problem, observer = fit.problem, fit.problem.observer
    columns = dict(zip(observer.columns, problem.cohort.values.T, strict=True))
    shift = np.zeros(len(problem.cohort.person))
    for outcome in observer.outcomes:
        answer = Answer(*(columns[name] for name in outcome.answer_columns))
        shift += outcome.log_jacobian(answer, observer.beliefs.outline.step, problem.rating_range)
    return shift
