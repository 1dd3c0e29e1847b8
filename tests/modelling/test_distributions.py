import numpy as np
import pytest
from scipy import stats

from painfit.modelling import responses
from painfit.modelling.cue import CUE_VARIANCE, STIMULUS_VARIANCE
from painfit.modelling.parameter import Parameter
from painfit.modelling.populations import StudentPopulation
from painfit.modelling.published_population import PublishedPopulation

Z = np.concatenate([np.linspace(-8, 8, 161), [-300, -40, -1e-6, 1e-6, 40]])


def test_normal_tail_area():
    for side, expected in ((-1, stats.norm.logcdf(Z)), (1, stats.norm.logsf(Z))):
        np.testing.assert_allclose(responses.normal_log_tail(Z, side), expected, rtol=1e-8, atol=1e-8)


@pytest.mark.parametrize("degrees", [2, 3, 4.5, 10, 200])
def test_student_density_and_tail_area(degrees):
    np.testing.assert_allclose(
        responses.student_log_density(Z, degrees), stats.t.logpdf(Z, degrees), atol=1e-9
    )
    for side, expected in ((-1, stats.t.logcdf(Z, degrees)), (1, stats.t.logsf(Z, degrees))):
        np.testing.assert_allclose(responses.student_log_tail(Z, side, degrees), expected, atol=2e-5)


def test_the_link_puts_the_stated_interval_at_95_percent():
    parameter = Parameter("noise", (0.2, 100), (2, 20), log=True)
    centre, width = parameter.prior
    assert parameter.from_link(centre + width * np.array([-1.96, 1.96])) == pytest.approx([2, 20])


NOISE = Parameter("noise", (0.2, 100), (2, 20), log=True, unit="points")
THREE = (Parameter("rate"), NOISE, Parameter("pull"))
VARIANCES = (Parameter("rate"), STIMULUS_VARIANCE, CUE_VARIANCE)  # these share one loading


def equal_correlations(r, cells):
    return r + (1 - r) * np.eye(cells)


def mixing(population, hyperparameters):
    """The matrix that takes a cell's deviates to its effects, from the loadings alone."""
    groups = population.groups(hyperparameters)
    scales, loadings = np.array([(group.scale, group.loading) for group in groups]).T
    own = np.diag(scales * np.sqrt(1 - loadings**2))
    if not population.common_factor:
        return own
    assert np.abs(loadings).max() > 0.3
    return np.block([[own, (scales * loadings)[:, None]], [np.zeros(len(own)), 1]])


@pytest.mark.parametrize(("parameters", "common_factor"), [(THREE, False), (THREE, True), (VARIANCES, True)])
@pytest.mark.parametrize("cells", [1, 2, 3])
def test_people_are_a_linear_map_of_multivariate_t_deviates(cells, parameters, common_factor):
    rng = np.random.default_rng(cells)
    population = StudentPopulation(parameters, cells, n_covariates=1, common_factor=common_factor)
    hyperparameters = rng.normal(size=population.sizes.hyperparameters)
    covariates, effects = rng.normal(size=(cells, 1)), rng.normal(size=(cells, 3 + common_factor))
    ours = sum(
        population.conditional(hyperparameters, covariates, effects[:n]).log_density(effects[n])
        for n in range(cells)
    )

    means, matrix = np.zeros_like(effects), mixing(population, hyperparameters)
    for index, group in enumerate(population.groups(hyperparameters)):
        means[:, index] = group.location + group.slopes[0] * covariates[:, 0]
    deviates = np.linalg.solve(matrix, (effects - means).T)
    densities = [
        stats.multivariate_t(np.zeros(cells), equal_correlations(r, cells), df=4).logpdf(own)
        for own, r in zip(deviates, population.deviate_correlations(hyperparameters), strict=True)
    ]
    assert ours == pytest.approx(sum(densities) - cells * np.linalg.slogdet(matrix)[1])
    for x, own, at in zip(covariates, effects, deviates.T, strict=True):
        np.testing.assert_allclose(population.deviates_of(hyperparameters, x, own), at)
        np.testing.assert_allclose(population.effects_at(hyperparameters, x, at), own)


def test_a_parameters_correlation_between_visits_is_that_of_simulated_people():
    population = StudentPopulation(THREE, 2, common_factor=True)
    stated = {"loading": iter([2.0, 0.5, -1.0]), "correlation": iter([-1.0, 0.0, 2.0, 3.0])}
    hyperparameters = [next(stated[role]) if role in stated else 0.3 for _, role in population.roles]
    deviates = [
        stats.multivariate_t([0, 0], equal_correlations(r, 2), df=4, seed=seed).rvs(1_000_000).T
        for seed, r in enumerate(population.deviate_correlations(hyperparameters))
    ]
    simulated = [np.corrcoef(own)[0, 1] for own in population.effects_at(hyperparameters, (), deviates)[:3]]
    assert population.parameter_correlations(hyperparameters) == pytest.approx(simulated, abs=0.02)
    assert simulated[0] > population.deviate_correlations(hyperparameters)[0] + 0.5  # the factor's doing


def test_published_priors_are_the_papers():
    population = PublishedPopulation((Parameter("rate"), Parameter("noise", (0.1, 100))))

    def ours(x):
        return population.log_prior(x[:4]) + population.conditional(x[:4], [[]], []).log_density(x[4:])

    def natural(x):
        rate, noise = population.groups(x[:4])
        z = (
            (x[4] - rate.location) / rate.scale,
            (population.parameters(x[:4], x[4:])[1] - noise.location) / noise.scale,
        )
        return np.array([rate.location, noise.location, *z, rate.scale, noise.scale])

    def papers(x):
        jacobian = [(natural(x + step) - natural(x - step)) / 2e-6 for step in 1e-6 * np.eye(6)]
        values = natural(x)
        return (
            stats.norm.logpdf(values[:4]).sum()
            + stats.t.logpdf(values[4:], 3).sum()
            + np.linalg.slogdet(jacobian)[1]
        )

    a, b = np.random.default_rng(0).normal(size=(2, 6))
    assert ours(a) - ours(b) == pytest.approx(papers(a) - papers(b), abs=1e-5)
    assert population.parameters(a[:4], a[4:])[0] == pytest.approx(stats.norm.cdf(a[4]), abs=2e-4)
