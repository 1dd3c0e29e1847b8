import numpy as np
import pytest
from scipy import stats

from painfit.modelling import responses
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


def test_visits_are_multivariate_t():
    rng = np.random.default_rng(0)
    population = StudentPopulation((Parameter("rate"),), n_cells=3, n_covariates=1)
    hyperparameters, covariates, effects = (
        rng.normal(size=4),
        rng.normal(size=(3, 1)),
        rng.normal(size=(3, 1)),
    )
    ours = sum(
        population.conditional(hyperparameters, covariates, effects[:n])[0][2](effects[n, 0])
        for n in range(3)
    )
    (group,) = population.groups(hyperparameters)
    shape = group.scale**2 * (group.correlation + (1 - group.correlation) * np.eye(3))
    means = group.location + group.slopes[0] * covariates[:, 0]
    assert ours == pytest.approx(stats.multivariate_t(means, shape, df=4).logpdf(effects[:, 0]))


def test_published_priors_are_the_papers():
    population = PublishedPopulation((Parameter("rate"), Parameter("noise", (0.1, 100))))

    def ours(x):
        conditionals = population.conditional(x[:4], [], [])
        return population.log_prior(x[:4]) + sum(c[2](e) for c, e in zip(conditionals, x[4:], strict=True))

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
