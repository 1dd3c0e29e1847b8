"""Both cross-validations against refits from scratch, on a small study.

With normal errors and no anchoring, the filter skips an empty rating exactly. So a fit of the table with a
rating emptied is the true posterior without it, also when errors carry over.
"""

from dataclasses import replace

import numpy as np
import pytest
from studies_for_tests import PLAIN, learners, problem_for, with_habits

from painfit.analysis.psis import loo
from painfit.studies.fitting import cross_validation
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

SETTINGS = Settings(draws=4000, warmup=200)
STRAY = 5  # a rating that would make the next one look stray too, if it were not taken out of the filter


@pytest.fixture(scope="module", params=[0, 0.8], ids=["independent", "carry-over"])
def study(request):
    """A table, and the way to fit one like it."""
    table = learners(people=6, trials=12, weight=np.linspace(0.2, 0.7, 6), noise=0)
    table = with_habits(table, carry_over=request.param).eval("stimulus = 15 + 5 * stimulus")
    table.loc[STRAY, "rating"] += 15 if request.param else 20
    options = {"without": "habituation,anchoring"} if request.param else PLAIN
    fixed = {"initial_expectation": 50, "learning_rate": 0.4}
    return table, lambda table: problem_for(
        table, "eRL", scaling="none", response="normal", fix=fixed, **options
    )


@pytest.fixture(scope="module")
def fit(study):
    table, problem_of = study
    return fit_problem(problem_of(table), SETTINGS, seed_for(1))


def log_mean_exp(values):
    return np.log(np.exp(values).mean())


def refit_without(study, rows, draws):
    table, problem_of = study
    emptied = problem_of(table.assign(rating=table["rating"].mask(rows)))
    return fit_problem(emptied, replace(SETTINGS, draws=draws), seed_for(2))


@pytest.fixture(scope="module")
def exact_trials(study, fit):
    """The mean of p(rating | earlier ratings), over the posterior from all the others."""
    scores = {}
    for trial in (STRAY, 6, 13, 30, 71):
        draws = 10_000 if trial == STRAY else 2500  # few draws come near the stray rating
        parameters = refit_without(study, study[0].index == trial, draws).parameters(4 * draws)
        scores[trial] = log_mean_exp(fit.problem.cohort.record(parameters, ("log_likelihood",))[:, 0, trial])
    return scores


@pytest.fixture(scope="module")
def exact_people(study, fit):
    rng, population, scores = np.random.default_rng(0), fit.problem.population, {}
    for person in (1, 5):
        refit = refit_without(study, fit.problem.design.person == person, 2000)
        hyperparameters = np.repeat(refit.draws.pooled(8000)[0], 25, axis=0)
        deviates = population.sample_deviates(rng, (len(hyperparameters),))
        effects = np.stack(population.effects_at(list(hyperparameters.T), (), list(deviates)), axis=-1)
        parameters = parameter_values(population, hyperparameters, effects[:, None, None])
        terms = fit.problem.cohort.take(np.array([person]))[0].record(parameters, ("log_likelihood",))
        scores[person] = log_mean_exp(terms.sum(axis=(1, 2)))
    return scores


@pytest.fixture(autouse=True)
def many_draws(monkeypatch):
    """So that only a wrong method can miss."""
    for name in ("TRIAL", "GROUP", "HINDSIGHT", "REFIT"):
        monkeypatch.setattr(cross_validation, f"{name}_DRAWS", 16_000 if name == "TRIAL" else 4000)


def spoil(monkeypatch, which):
    """Give these trials or people a high Pareto k, and an estimate that only a refit can put right."""

    def spoiled(log_likelihood):
        elpd, pareto_k = loo(log_likelihood)
        elpd[which], pareto_k[which] = 0.0, np.inf
        return elpd, pareto_k

    monkeypatch.setattr(cross_validation, "loo", spoiled)


@pytest.mark.parametrize("repaired", [[STRAY], [STRAY, 6, 13]])
def test_trials_agree_with_brute_force(fit, exact_trials, repaired, monkeypatch, sampler_seed):
    spoil(monkeypatch, repaired)
    ours = cross_validation.leave_one_trial_out(fit, np.random.default_rng(sampler_seed))
    assert ours.unreliable == 0 and ours.refitted[repaired].all()
    for trial, exact in exact_trials.items():
        assert ours.elpd[trial] == pytest.approx(exact, abs=0.6 if trial == STRAY else 0.05), trial


@pytest.mark.parametrize("repaired", [[], [1, 5]])
def test_people_agree_with_brute_force(fit, exact_people, repaired, monkeypatch, sampler_seed):
    spoil(monkeypatch, repaired)
    ours = cross_validation.leave_one_person_out(fit, np.random.default_rng(sampler_seed))
    assert ours.unreliable == 0 and ours.refitted[repaired].all()
    for person, exact in exact_people.items():
        assert ours.elpd[person] == pytest.approx(exact, abs=0.25), person
