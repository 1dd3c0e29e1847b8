import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import stats
from scipy.special import logsumexp

from painfit.analysis.psis import bridge, loo, pareto_k_limit, psis
from painfit.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


@pytest.mark.parametrize("draws", [30, 200, 2000])
def test_weights_k_and_elpd_equal_arviz(draws):
    rng = np.random.default_rng(draws)
    log_likelihood = -0.5 * (rng.normal(size=(70, draws)) * np.linspace(0.1, 2, 70)[:, None] + 1) ** 2
    expected_weights, expected_k = array_stats.psislw(log_likelihood, r_eff=1, axis=-1)
    untouched = log_likelihood.copy()

    log_weights, k = psis(-log_likelihood)
    np.testing.assert_allclose(log_weights, expected_weights, atol=1e-8)
    np.testing.assert_allclose(k, expected_k, atol=1e-8)
    elpd, k = loo(log_likelihood)
    np.testing.assert_allclose(elpd, logsumexp(expected_weights + log_likelihood, axis=1), atol=1e-8)
    np.testing.assert_allclose(k, expected_k, atol=1e-8)
    np.testing.assert_array_equal(log_likelihood, untouched)


def test_loo_matches_the_exact_answer_for_a_normal_mean():
    rng = np.random.default_rng(0)
    y = rng.normal(size=20)
    posterior = rng.normal(y.mean(), np.sqrt(1 / 20), size=100_000)
    exact = stats.norm.logpdf(y, (y.sum() - y) / 19, np.sqrt(1 + 1 / 19))
    np.testing.assert_allclose(loo(stats.norm.logpdf(y[:, None], posterior))[0], exact, atol=0.02)


def test_fewer_draws_bear_a_lower_k():
    limits = [pareto_k_limit(draws) for draws in (1, 10, 100, 1000, 2200, 10**6)]
    assert limits == pytest.approx([-np.inf, 0, 1 / 2, 2 / 3, 0.7, 0.7])


def test_constant_rows_have_k_zero():
    constant = np.full((2, 400), -3.0)
    np.testing.assert_allclose(loo(constant), [[-3, -3], [0, 0]])
    log_weights, k = psis(constant)
    np.testing.assert_allclose(np.exp(log_weights), 1 / 400)
    assert (k == 0).all()


@pytest.mark.parametrize(("draws", "spread"), [(2, 1), (20, 1), (1000, 1e4)])
def test_a_tail_that_cannot_be_fitted_is_flagged(draws, spread):
    elpd, k = loo(spread * np.random.default_rng(0).normal(size=(3, draws)))
    assert np.isfinite(elpd).all()
    assert (k > 0.7).all()


def test_an_impossible_observation_is_refused():
    with pytest.raises(InputError, match="impossible"):
        loo(np.array([[-1.0] * 99 + [-np.inf]]))


def test_the_bridge_finds_a_surprising_observation_from_few_draws():
    """With a standard normal prior and unit noise, y is N(0, 2) and the posterior is N(y/2, 1/2)."""
    rng, y = np.random.default_rng(0), np.array([[0.5], [2.0], [5.0]])
    y = np.repeat(y, 200, axis=0)  # enough repeats to know the typical error within 5%
    with_it = stats.norm.logpdf(y, rng.normal(y / 2, np.sqrt(0.5), (len(y), 1000)))
    without_it = stats.norm.logpdf(y, rng.normal(size=(len(y), 240)))
    errors = bridge(with_it, without_it) - stats.norm.logpdf(y[:, 0], 0, np.sqrt(2))
    assert np.sqrt(np.mean(errors.reshape(3, -1) ** 2, axis=1)).max() < 0.18
