"""The sampler, against posteriors that quadrature gives exactly."""

from dataclasses import dataclass, replace

import numpy as np
import pytest
from scipy import stats

from painfit.analysis.convergence import summarise
from painfit.engine import hierarchy, trajectories
from painfit.engine.cohort import Cohort
from painfit.engine.dynamics import Metric
from painfit.engine.integration import log_marginals
from painfit.engine.lanes import DOUBLE, SINGLE
from painfit.engine.posterior import Posterior
from painfit.engine.sampler import Sampler
from painfit.modelling.parameter import Parameter
from painfit.modelling.populations import StudentPopulation

THETA = Parameter("theta", (-10, 10), (-3, 5))
LINK = np.linspace(-25, 25, 20001)


@dataclass(frozen=True)
class Measured:
    """Each trial measures theta to this power, with a known error."""

    power: int
    n_parameters, n_state, columns, usual = 1, 0, ("weight", "value", "error"), {}

    def step(self, parameters, state, columns):
        weight, value, error = columns
        return [], -0.5 * weight * ((value - parameters[0] ** self.power) / error) ** 2, {}


@dataclass(frozen=True)
class Shaped:
    """Each trial's log-likelihood is this function of theta and the value."""

    function: object
    n_parameters, n_state, columns, usual = 1, 0, ("weight", "value", "error"), {}

    def step(self, parameters, state, columns):
        return [], columns[0] * self.function(parameters[0], columns[1]), {}


def posterior_of(likelihood, values, errors, pooled):
    """Each value is spread over one to three trials, so that the sampler seats people in another order."""
    trials = 3 - np.arange(len(values)) % 3
    person = np.repeat(np.arange(len(values)), trials)
    rows = np.column_stack([1 / trials, values, errors])[person]
    cohort = Cohort(likelihood, rows, person, 0 * person, np.zeros((len(values), 1, 0)))
    return Posterior.without_sites(cohort, StudentPopulation((THETA,), pooled=pooled))


def warmed_up(*arguments):
    return Sampler(posterior_of(*arguments), 4, 400, np.random.SeedSequence(3))


def sample(power, values, errors, pooled):
    sampler = warmed_up(Measured(power), values, errors, pooled)
    return sampler, sampler.sample(4000)


def exact_mean(function, value):
    centre, width = THETA.prior
    theta = THETA.from_link(LINK)
    mass = stats.t.pdf(LINK, 4, centre, width * np.sqrt(2)) * np.exp(function(theta, value))
    return mass @ theta / mass.sum()


def assert_mean(draws, truth):
    summary = summarise(np.asarray(draws, dtype=float)[None])
    assert summary["ess_bulk"][0] > 1000
    assert abs(summary["mean"][0] - truth) < 4 * summary["sd"][0] / np.sqrt(summary["ess_bulk"][0])


def test_a_hierarchy_with_a_funnel_and_an_outlier():
    values, errors = np.array([1.0, 2, 0.5, 1.5, 1.2, -1, 7]), np.array([1.0, 2, 0.3, 3, 0.1, 2, 1.5])
    sampler, draws = sample(1, values, errors, pooled=True)

    centre, width = THETA.prior
    location, scale = centre + width * np.linspace(-4, 4, 161), width * np.linspace(0.0125, 3.9875, 160)
    deviates = stats.t.ppf((np.arange(1500) + 0.5) / 1500, 4)
    theta = THETA.from_link(location[:, None, None] + scale[:, None] * deviates)
    weight = np.outer(stats.norm.pdf(location, centre, width), stats.norm.pdf(scale, 0, width))
    for value, error in zip(values, errors, strict=True):
        likelihood = np.exp(-0.5 * ((value - theta) / error) ** 2)
        weight *= likelihood.mean(axis=-1)
    weight /= weight.sum()

    (group,) = sampler.posterior.population.groups(list(np.moveaxis(draws.hyperparameters, -1, 0)))
    assert_mean(group.location, weight.sum(axis=1) @ location)
    assert_mean(group.scale, weight.sum(axis=0) @ scale)
    outlier = (weight * (likelihood * theta).sum(axis=-1) / (likelihood.sum(axis=-1) + 1e-300)).sum()
    assert_mean(THETA.from_link(draws.effects[:, :, -1, 0, 0]), outlier)


def test_separate_modes_get_their_true_weights(sampler_seed, monkeypatch):
    monkeypatch.setattr("painfit.engine.sampler.SCOUTS", 40)  # the usual twelve can all miss a mode
    values = np.linspace(4, 36, 20)  # theta is plus or minus the root, 20 or more SDs apart
    sampler, draws = sample(2, values, np.sqrt(values) * 0.2, pooled=False)
    centre, width = THETA.prior
    prior = stats.t.pdf(LINK, 4, centre, width * np.sqrt(2))
    rng = np.random.default_rng(sampler_seed)
    marginals = log_marginals(sampler.posterior, sampler.mixture, np.empty((1, 0)), 20_000, rng)[0][0]
    for person, value in enumerate(values):
        mass = prior * np.exp(-0.5 * (value - THETA.from_link(LINK) ** 2) ** 2 / (0.04 * value))
        assert_mean(draws.effects[:, :, person, 0, 0] > 0, mass[LINK > 0].sum() / mass.sum())
        assert marginals[person] == pytest.approx(np.log(np.trapezoid(mass, LINK)), abs=0.04)


def wall(theta, value):
    return -np.exp(np.minimum(12 * (theta - value), 30.0))


@pytest.mark.parametrize(("move", "length"), [(trajectories.nuts, 4), (trajectories.static_hmc, 3)])
def test_trajectories_alone_are_exact_when_their_steps_must_split(move, length, sampler_seed):
    posterior = posterior_of(Shaped(wall), [1.0], [1.0], False)
    runner, rng = posterior.runner(hierarchy.gradient_kernel), np.random.default_rng(sampler_seed)
    metric, position = Metric(np.zeros((0, 0)), np.eye(16)[0]), np.zeros(16)
    standardised = []
    for _ in range(40_000):
        move(runner.call, metric, position, 0.5, length, rng)
        standardised.append(position[0])
    effects = posterior.effects(np.zeros((len(standardised), 0)), np.reshape(standardised, (-1, 1, 1, 1)))
    assert_mean(THETA.from_link(effects.reshape(4, -1)), exact_mean(wall, 1.0))


def test_a_cliff_that_no_step_can_follow_is_a_divergence():
    sampler = warmed_up(Shaped(lambda theta, value: np.where(theta > value, -1e5, 0.0)), [1.0], [1.0], False)
    assert sampler.sample(500).statistic("diverging").mean() > 0.01


def steep_choice(theta, value):
    """Both exponentials are past the range of single precision."""
    return np.log(np.exp(100 + theta) / (np.exp(100 + theta) + np.exp(100 + value)))


@pytest.mark.parametrize(("function", "precision"), [(wall, SINGLE), (steep_choice, DOUBLE)])
def test_single_precision_is_used_only_where_it_is_right(function, precision):
    sampler = warmed_up(Shaped(function), [3.0], [1.0], False)
    assert sampler.posterior.precision == precision
    assert_mean(THETA.from_link(sampler.sample(2000).effects[:, :, 0, 0, 0]), exact_mean(function, 3.0))


def test_a_very_narrow_group_loses_nothing_to_single_precision():
    exact = posterior_of(Measured(1), np.arange(5.0), np.ones(5), True)
    point = np.array([[0.7, -16.0]]), np.random.default_rng(0).normal(size=(1, *exact.shape))
    single = replace(exact, precision=SINGLE)
    assert single.log_density(*point) == pytest.approx(exact.log_density(*point), abs=1e-4)
    assert np.append(*single.gradient(*point)) == pytest.approx(np.append(*exact.gradient(*point)), abs=1e-3)
