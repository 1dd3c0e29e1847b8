"""Both cross-validations against refits from scratch, on a small study."""

from dataclasses import replace

import numpy as np
import pytest
from studies_for_tests import learners, problem_for

from painfit.studies.fitting import cross_validation
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

SETTINGS = Settings(draws=1000, warmup=200)


@pytest.fixture(scope="module")
def fit():
    table = learners(people=6, trials=12, weight=np.linspace(0.2, 0.7, 6))
    table["stimulus"] = 15 + 5 * table["stimulus"]
    table.loc[5, "rating"] += 30  # a stray rating, whose importance weights are unreliable
    fixed = {"initial_expectation": 50, "learning_rate": 0.4}
    problem = problem_for(table, "eRL", scaling="none", response="normal", fix=fixed)
    return fit_problem(problem, SETTINGS, seed_for(1))


def refit_without(fit, trials, draws=1000):
    values = fit.problem.cohort.values.copy()
    values[trials, 0] = 0
    problem = replace(fit.problem, cohort=replace(fit.problem.cohort, values=values))
    return fit_problem(problem, replace(SETTINGS, draws=draws), seed_for(2))


def log_mean_exp(values):
    return np.log(np.exp(values).mean())


def test_trials_agree_with_brute_force(fit):
    ours = cross_validation.leave_one_trial_out(fit)
    assert ours.refitted[5] and ours.unreliable == 0
    for trial in (0, 5, 13, 30, 47, 71):
        draws = 10_000 if trial == 5 else 1000  # few draws come near the stray rating
        parameters = refit_without(fit, [trial], draws).parameters(4 * draws)
        exact = log_mean_exp(fit.problem.cohort.record(parameters, ("log_likelihood",))[:, 0, trial])
        assert ours.elpd[trial] == pytest.approx(exact, abs=0.6 if trial == 5 else 0.05)


@pytest.mark.parametrize("high_k", [0.7, -np.inf], ids=["default", "always refitted"])
def test_people_agree_with_brute_force(fit, high_k, monkeypatch):
    monkeypatch.setattr(cross_validation, "HIGH_PARETO_K", high_k)
    rng, population, cohort = np.random.default_rng(0), fit.problem.population, fit.problem.cohort
    ours = cross_validation.leave_one_person_out(fit, rng)
    for person in (0, 2, 5):
        hyperparameters = np.repeat(
            refit_without(fit, cohort.person == person).draws.pooled(4000)[0], 25, axis=0
        )
        deviates = population.sample_deviates(rng, (len(hyperparameters),))
        effects = np.stack(population.effects_at(list(hyperparameters.T), (), list(deviates)), axis=-1)
        parameters = parameter_values(population, hyperparameters, effects[:, None, None])
        terms = cohort.take(np.array([person]))[0].record(parameters, ("log_likelihood",))
        assert ours.elpd[person] == pytest.approx(log_mean_exp(terms.sum(axis=(1, 2))), abs=0.25)
