"""A new person's posterior, against one worked out on a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from studies_for_tests import PLAIN, problem_for

from painfit import Model, Parameter, Step
from painfit.analysis.psis import pareto_k_limit, psis
from painfit.engine import newcomers
from painfit.engine.newcomers import sample_newcomers

NOISE = 4.0
RUNS = 12  # each has an ESS of about 1,000, so together they give a probability an SE of 0.005


def mirrored_step(state, p, trial):
    return Step(10 + 8 * p.root**2, noise=NOISE + 0 * trial.stimulus)


# A root and its negative explain the ratings equally, so the posterior has two narrow, distant modes.
MIRRORED = Model("mirrored", (Parameter("root", (-4, 4), (-2, 2)),), mirrored_step)


@pytest.fixture(scope="module")
def study():
    rng = np.random.default_rng(0)
    ratings = [rng.normal(mean, NOISE, n) for mean, n in ((42, 60), (90, 200), (14, 2))]
    table = pd.concat(
        pd.DataFrame(
            {"participant": f"p{i}", "stimulus": np.arange(len(own)) % 5, "rating": own.clip(0, 100)}
        )
        for i, own in enumerate(ratings)
    )
    problem = problem_for(table, MIRRORED, response="normal", scaling="none", **PLAIN)
    hyperparameters = rng.normal([0.8, 0.3], [0.5, 0.6], (300, 2))
    return problem, ratings, hyperparameters


@pytest.fixture(scope="module")
def sampled(study, sampler_seed):
    problem, ratings, hyperparameters = study
    rng = np.random.default_rng([1, sampler_seed])
    runs = [
        sample_newcomers(problem.cohort, problem.population, hyperparameters, 4000, psis, rng, pareto_k_limit)
        for _ in range(RUNS)
    ]

    effect = np.linspace(-6, 6, 12_001)
    (group,) = problem.population.groups(list(hyperparameters.T[..., None]))
    prior = stats.t.pdf(effect, 4, group.location, group.scale)
    mean = 10 + 8 * (8 * special.expit(effect) - 4) ** 2
    exact = []
    for own in ratings:
        joint = prior * special.softmax(stats.norm.logpdf(own.clip(0, 100)[:, None], mean, NOISE).sum(axis=0))
        exact.append(joint / joint.sum())
    return runs, hyperparameters, effect, exact


@pytest.mark.parametrize("person", range(3))
def test_the_draws_follow_the_exact_posterior(sampled, person):
    runs, _, effect, exact = sampled
    marginal = exact[person].sum(axis=0)
    assert 0.03 < marginal[effect < 0].sum() < 0.5  # both modes matter
    draws = np.concatenate([run.effects[:, person, 0, 0] for run in runs])
    drawn = np.searchsorted(np.sort(draws), effect) / len(draws)
    below = marginal.cumsum() - marginal / 2  # half of a grid point's mass lies below it
    assert np.abs(drawn - below).max() < 0.05
    assert all(run.converged[person] for run in runs)


def test_an_extreme_person_reweighs_the_hyperparameters(sampled):
    runs, hyperparameters, _, exact = sampled
    expected = exact[1].sum(axis=1) @ hyperparameters
    assert np.abs(expected - hyperparameters.mean(axis=0)).max() > 0.2
    source = np.concatenate([run.source[:, 1] for run in runs])
    assert hyperparameters[source].mean(axis=0) == pytest.approx(expected, abs=0.06)


def test_a_pareto_k_over_the_limit_is_not_converged(study, monkeypatch, sampler_seed):
    monkeypatch.setattr(newcomers, "SAMPLES", (6000, 6000))
    problem, _, hyperparameters = study
    rng = np.random.default_rng([1, sampler_seed])
    found = sample_newcomers(
        problem.cohort, problem.population, hyperparameters, 100, psis, rng, lambda size: -np.inf
    )
    assert (found.ess > newcomers.MIN_ESS).all()
    assert not found.converged.any()
