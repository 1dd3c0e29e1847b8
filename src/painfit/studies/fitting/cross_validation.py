"""How well a fit predicts a left-out trial, and a left-out person.

Both use Pareto-smoothed importance sampling (Vehtari et al. 2017), and refit where that is unreliable.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from painfit.analysis.psis import HIGH_PARETO_K, bridge, loo
from painfit.engine.integration import log_marginals
from painfit.engine.lanes import LANES
from painfit.engine.sampler import Draws, proposal
from painfit.modelling.outcomes import Answer
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.sampling import Fit

TRIAL_DRAWS, GROUP_DRAWS = 4000, 1000
TRIAL_REFIT_DRAWS, GROUP_REFIT_DRAWS = 240, 800
TRIALS_AT_ONCE, DRAWS_AT_ONCE = 5200, 100  # which bound the memory, and keep a transpose in the cache
SAMPLES_PER_DRAW = 16  # of a person's effects, for each draw of the group


@dataclass(frozen=True)
class Prediction:
    """One value for each left-out trial or person."""

    elpd: np.ndarray
    pareto_k: np.ndarray
    person: np.ndarray
    refitted: np.ndarray

    @property
    def unreliable(self) -> int:
        return int(np.sum((self.pareto_k > HIGH_PARETO_K) & ~self.refitted))


def leave_one_trial_out(fit: Fit, repair: bool = True) -> Prediction:
    """For each trial with a rating, in the cohort's order. Valid because beliefs never depend on ratings."""
    cohort = fit.problem.cohort
    counted = np.flatnonzero(cohort.counted)
    parts = [loo(values) for values, _ in _log_likelihoods(fit)]
    elpd, pareto_k = map(np.concatenate, zip(*parts, strict=True))
    waiting = np.flatnonzero(pareto_k > HIGH_PARETO_K) if repair else np.empty(0, dtype=int)
    refitted = np.isin(np.arange(len(elpd)), waiting)
    while len(waiting):
        # One refit serves one trial of each person: people touch each other only through the group.
        batch = waiting[np.unique(cohort.person[counted[waiting]], return_index=True)[1]]
        trials = counted[batch]
        both = fit.draws, _refit_without(fit, trials, TRIAL_REFIT_DRAWS)
        elpd[batch] = bridge(*(_trial_log_likelihoods(fit, draws, trials) for draws in both))
        waiting = np.setdiff1d(waiting, batch)
    return Prediction(elpd + unit_shift(fit)[counted], pareto_k, cohort.person[counted], refitted)


def published_participant_loo(fit: Fit) -> Prediction:
    """Onysk et al.'s version: each person's summed log-likelihood, with their parameters left in."""
    sums = [
        np.add.reduceat(values, np.unique(person, return_index=True)[1])
        for values, person in _log_likelihoods(fit)
    ]
    return _by_person(fit, *loo(np.concatenate(sums)), repaired=False)


def leave_one_person_out(fit: Fit, rng: np.random.Generator) -> Prediction:
    """The probability of each person's ratings under the population learned from everyone else."""
    posterior, cohort = fit.sampler.posterior, fit.problem.cohort
    hyperparameters, effects = fit.draws.pooled(GROUP_DRAWS)
    mixture = proposal(posterior.standardise(hyperparameters, effects))
    samples = SAMPLES_PER_DRAW * posterior.shape[1] ** 2
    marginals, errors = log_marginals(posterior, mixture, hyperparameters, samples, rng)
    elpd, pareto_k = loo(np.ascontiguousarray(marginals.T))
    elpd += np.log1p(errors.mean(axis=0))  # the reciprocal of a noisy estimate is too large by this factor
    for person in np.flatnonzero(pareto_k > HIGH_PARETO_K):
        refit = _refit_without(fit, np.flatnonzero(cohort.person == person), GROUP_REFIT_DRAWS)
        alone, others = np.array([person]), refit.pooled(GROUP_REFIT_DRAWS)[0]
        marginal = log_marginals(posterior.take(alone), mixture.take(alone), others, samples, rng)[0]
        elpd[person] = np.logaddexp.reduce(marginal[:, 0]) - np.log(len(marginal))
    return _by_person(fit, elpd, pareto_k, repaired=True)


def _by_person(fit: Fit, elpd: np.ndarray, pareto_k: np.ndarray, repaired: bool) -> Prediction:
    shift = np.bincount(fit.problem.cohort.person, unit_shift(fit))
    return Prediction(elpd + shift, pareto_k, np.arange(len(elpd)), (pareto_k > HIGH_PARETO_K) & repaired)


def _log_likelihoods(fit: Fit) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """(rated trial, draw) and each trial's person, for a few people at a time."""
    cohort, (hyperparameters, effects) = fit.problem.cohort, fit.draws.pooled(TRIAL_DRAWS)
    size = int(np.clip(TRIALS_AT_ONCE * cohort.n_people // len(cohort.person), 1, LANES))
    for start in range(0, cohort.n_people, size):
        people = np.arange(start, min(start + size, cohort.n_people))
        theirs = cohort.take(people)[0]
        counted = theirs.counted
        values = np.empty((counted.sum(), len(hyperparameters)))
        for first in range(0, len(hyperparameters), DRAWS_AT_ONCE):
            some = slice(first, first + DRAWS_AT_ONCE)
            parameters = parameter_values(
                fit.problem.population, hyperparameters[some], effects[some, people]
            )
            values[:, some] = theirs.record(parameters, ("log_likelihood",))[:, 0].T[counted]
        yield values, theirs.person[counted]


def _trial_log_likelihoods(fit: Fit, draws: Draws, trials: np.ndarray) -> np.ndarray:
    """(trial, draw), for one trial each of some people."""
    people, (hyperparameters, effects) = fit.problem.cohort.person[trials], draws.pooled(GROUP_DRAWS)
    theirs, rows = fit.problem.cohort.take(people)
    parameters = parameter_values(fit.problem.population, hyperparameters, effects[:, people])
    return theirs.record(parameters, ("log_likelihood",))[:, 0, np.isin(rows, trials)].T


def _refit_without(fit: Fit, trials: np.ndarray, draws: int) -> Draws:
    return fit.sampler.refit(
        fit.problem.cohort.without(trials), fit.draws, -(-draws // len(fit.draws.hyperparameters))
    )


def unit_shift(fit: Fit) -> np.ndarray:
    """What each trial's log density gains in going from the models' scale to the study's."""
    problem, cohort = fit.problem, fit.problem.cohort
    columns, step = (
        dict(zip(problem.observer.columns, cohort.values.T, strict=True)),
        problem.observer.beliefs.outline.step,
    )
    shift = np.zeros(len(cohort.person))
    for outcome in problem.observer.outcomes:
        answer = Answer(*(columns[name] for name in outcome.answer_columns))
        shift += outcome.log_jacobian(answer, step, problem.rating_range)
    return shift
