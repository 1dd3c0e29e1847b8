"""A new person's posterior, against one worked out on a grid."""

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats
from studies_for_tests import problem_for

from painfit import Model, Parameter, Step
from painfit.analysis.psis import psis
from painfit.engine.newcomers import sample_newcomers

NOISE = 4.0


def mirrored_step(state, p, trial):
    return Step(10 + 8 * p.root**2, noise=NOISE + 0 * trial.stimulus)


# A root and its negative explain the ratings equally, so the posterior has two narrow, distant modes.
MIRRORED = Model("mirrored", (Parameter("root", (-4, 4), (-2, 2)),), mirrored_step)


@pytest.fixture(scope="module")
def sampled():
    rng = np.random.default_rng(0)
    ratings = [rng.normal(mean, NOISE, n) for mean, n in ((42, 60), (90, 200), (14, 2))]
    table = pd.concat(
        pd.DataFrame(
            {"participant": f"p{i}", "stimulus": np.arange(len(own)) % 5, "rating": own.clip(0, 100)}
        )
        for i, own in enumerate(ratings)
    )
    problem = problem_for(table, MIRRORED, response="normal", scaling="none")
    hyperparameters = rng.normal([0.8, 0.3], [0.5, 0.6], (300, 2))
    found = sample_newcomers(problem.cohort, problem.population, hyperparameters, 4000, psis, rng)

    effect = np.linspace(-6, 6, 12_001)
    (group,) = problem.population.groups(list(hyperparameters.T[..., None]))
    prior = stats.t.pdf(effect, 4, group.location, group.scale)
    mean = 10 + 8 * (8 * special.expit(effect) - 4) ** 2
    exact = []
    for own in ratings:
        joint = prior * special.softmax(stats.norm.logpdf(own.clip(0, 100)[:, None], mean, NOISE).sum(axis=0))
        exact.append(joint / joint.sum())
    return found, hyperparameters, effect, exact


@pytest.mark.parametrize("person", range(3))
def test_the_draws_follow_the_exact_posterior(sampled, person):
    found, _, effect, exact = sampled
    marginal = exact[person].sum(axis=0)
    assert 0.03 < marginal[effect < 0].sum() < 0.5  # both modes matter
    drawn = np.searchsorted(np.sort(found.effects[:, person, 0, 0]), effect) / len(found.effects)
    assert np.abs(drawn - marginal.cumsum()).max() < 0.05
    assert found.converged[person]


def test_an_extreme_person_reweighs_the_hyperparameters(sampled):
    found, hyperparameters, _, exact = sampled
    expected = exact[1].sum(axis=1) @ hyperparameters
    assert np.abs(expected - hyperparameters.mean(axis=0)).max() > 0.2
    assert hyperparameters[found.source[:, 1]].mean(axis=0) == pytest.approx(expected, abs=0.06)
