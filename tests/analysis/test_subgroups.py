import numpy as np
import pytest

from painfit.analysis.mixture import fit_mixture
from painfit.analysis.subgroups import find_subgroups
from painfit.errors import InputError

POPULATIONS = {
    "normal": lambda rng, size: rng.normal(size=size),
    "t4": lambda rng, size: rng.standard_t(4, size) / np.sqrt(2),
    "multivariate t4": lambda rng, size: rng.normal(size=size) / np.sqrt(rng.chisquare(4, (size[0], 1)) / 2),
    "exponential": lambda rng, size: rng.exponential(size=size),
    "lognormal": lambda rng, size: rng.lognormal(0, 0.8, size) / 1.3,
    "uniform": lambda rng, size: rng.uniform(0, np.sqrt(12), size),
}


def cohort(rng, people, dimensions, population="normal", separation=0.0, shares=(0.5, 0.5)):
    """Correlated scores with unequal errors. Group centres lie `separation` true SDs apart, in a line."""
    labels = np.searchsorted(np.cumsum(shares), (np.arange(people) + 0.5) / people)
    direction = rng.normal(size=dimensions)
    truth = POPULATIONS[population](rng, (people, dimensions))
    truth += separation * np.outer(labels, direction / np.linalg.norm(direction))
    sd = rng.uniform(0.1, 0.6, (people, 1)) * np.ones(dimensions)
    mixing = np.eye(dimensions) + 0.3 * rng.uniform(-1, 1, (dimensions, dimensions))
    return rng.normal(truth, sd) @ mixing, sd[:, :, None] ** 2 * (mixing.T @ mixing), labels


@pytest.mark.parametrize("population", POPULATIONS)
def test_one_population_is_rarely_split(population):
    rng = np.random.default_rng(1)
    # About 3% of uniform cohorts are split, and under 1% of the others, so the former need more repeats.
    sizes = [(25, 2), (25, 5), (60, 3), (200, 2)] * (32 if population == "uniform" else 8)
    found = [find_subgroups(*cohort(rng, *size, population)[:2]).groups for size in sizes]
    assert np.mean(np.array(found) > 1) <= 0.1


@pytest.mark.parametrize(
    ("people", "dimensions", "shares"), [(60, 2, (0.6, 0.4)), (80, 5, (0.7, 0.3)), (90, 3, (0.45, 0.3, 0.25))]
)
def test_separate_groups_are_found(people, dimensions, shares):
    rng = np.random.default_rng(2)
    means, covariances, labels = cohort(rng, people, dimensions, separation=7, shares=shares)
    result = find_subgroups(means, covariances)
    assert result.groups == len(shares)
    assert np.mean(result.memberships.argmax(axis=1) == labels) > 0.95
    np.testing.assert_allclose(result.centres[0], means[labels == 0].mean(axis=0), atol=0.3)
    assert result.stability.min() > 0.75


def test_separate_groups_are_nearly_always_found_in_a_small_cohort(monkeypatch):
    monkeypatch.setattr("painfit.analysis.subgroups.BOOTSTRAPS", 1)
    rng = np.random.default_rng(2)
    cohorts = [cohort(rng, 30, 2, separation=7, shares=(0.6, 0.4)) for _ in range(60)]
    assert np.mean([find_subgroups(means, errors).groups == 2 for means, errors, _ in cohorts]) > 0.8


def test_the_answer_repeats_and_ignores_units():
    means, covariances, _ = cohort(np.random.default_rng(3), 100, 2, separation=6)
    units = np.array([1e-3, 1e4])
    first = find_subgroups(means, covariances, seed=5)
    second = find_subgroups(50 + means * units, covariances * np.outer(units, units), seed=5)
    np.testing.assert_allclose(second.memberships, first.memberships, atol=1e-6)
    np.testing.assert_allclose(second.centres, 50 + first.centres * units)
    np.testing.assert_allclose(second.stability, first.stability)


def test_a_badly_measured_person_is_not_assigned_with_confidence():
    means, covariances, labels = cohort(np.random.default_rng(4), 60, 2, separation=7)
    means[0] = means[labels == 0].mean(axis=0)
    assert find_subgroups(means, covariances).memberships[0].max() > 0.99
    covariances[0] = 400 * np.eye(2)
    assert find_subgroups(means, covariances).memberships[0].max() < 0.6


def test_measurement_error_is_taken_out_of_the_spread():
    rng = np.random.default_rng(5)
    truth = np.array([[0.5, 0.3], [0.3, 0.5]])
    people = 20_000  # each variance then has an SE of 0.01
    sd = rng.uniform(0.2, 1.2, (people, 1, 1))
    scores = rng.normal(rng.multivariate_normal([0, 0], truth, people), sd[:, 0])
    fit = fit_mixture(scores, sd**2 * np.eye(2), groups=1, smallest=1, rng=rng)
    np.testing.assert_allclose(fit.covariance, truth, atol=0.05)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda m, c: (m[:8], c[:8]), "at least 15 people"),
        (lambda m, c: (m * [1, 0] + 0.1, c), "no variance"),
        (lambda m, c: (m / m.sum(axis=1, keepdims=True), c), "fixed by the others"),
        (lambda m, c: (m * np.nan, c), "finite"),
        (lambda m, c: (m, -c), "negative variance"),
        (lambda m, c: (m, c[:, 0]), "matching covariance"),
    ],
)
def test_degenerate_cohorts_are_refused(spoil, cause):
    with pytest.raises(InputError, match=cause):
        find_subgroups(*spoil(*cohort(np.random.default_rng(0), 30, 2)[:2]))
