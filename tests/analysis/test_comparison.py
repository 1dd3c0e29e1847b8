import numpy as np
import pytest
from scipy import integrate, stats

from painfit.analysis.comparison import clearly_better, compare, pooled_twins, stacking_weights
from painfit.analysis.selection import random_effects_selection
from painfit.errors import InputError

POINTWISE = {
    "poor": np.array([-5.0, -6, -5, -7]),
    "simple": np.array([-2.0, -1, -3, -2]),
    "rich": np.array([-1.0, -2, -1, -3]),
}
SIZES = {"poor": 1, "simple": 2, "rich": 3}


def test_a_tie_goes_to_the_simpler_model():
    table = compare(POINTWISE, np.arange(4), SIZES)
    assert table["model"].tolist() == ["rich", "simple", "poor"]
    assert table["rank"].tolist() == [1, 2, 3]
    assert table["elpd_diff"].tolist() == [0, -1, -16]
    assert table["se_diff"].tolist() == pytest.approx([0, 3, 0])
    assert table["sigma_effect"].tolist() == pytest.approx([0, 1 / 3, np.inf])
    assert table["tied"].tolist() == table["preferred"].tolist() == [False, True, False]


def test_a_large_lead_is_no_tie_even_if_it_is_uncertain():
    table = compare({name: 10 * values for name, values in POINTWISE.items()}, np.arange(4), SIZES)
    assert table["sigma_effect"][1] < 2 and table["preferred"].tolist() == [True, False, False]


def test_repeating_a_persons_trials_adds_no_certainty():
    repeated = {model: np.tile(values, 10) / 10 for model, values in POINTWISE.items()}
    clustered = compare(repeated, np.tile(list("abcd"), 10), SIZES)
    assert clustered["se"].tolist() == pytest.approx(compare(POINTWISE, np.arange(4), SIZES)["se"].tolist())


def test_one_participant_falls_back_to_trials():
    assert compare(POINTWISE, np.zeros(4), SIZES).equals(compare(POINTWISE, np.arange(4), SIZES))


@pytest.mark.parametrize(
    ("values", "count", "cause"),
    [([-1.0], 1, "two observations"), ([-1.0, np.nan], 2, "finite"), ([-1.0, -2], 3, "same observations")],
)
def test_degenerate_comparisons_are_refused(values, count, cause):
    with pytest.raises(InputError, match=cause):
        compare({"rich": np.array(values)}, np.arange(count), SIZES)


def test_stacking_gives_each_specialist_its_share():
    pointwise = np.full((10, 3), -900.0)
    pointwise[:7, 0] = pointwise[7:, 1] = -1
    assert stacking_weights(pointwise) == pytest.approx([0.7, 0.3, 0], abs=1e-5)


@pytest.mark.parametrize("spread", [0.05, 1, 50])
def test_stacking_meets_the_conditions_for_an_optimum(spread):
    pointwise = spread * (np.random.default_rng(0).normal(size=(500, 5)) - [0, 0, 0.1, 1, 3])
    density = np.exp(pointwise)
    gain = (density / (density @ stacking_weights(pointwise))[:, None]).mean(axis=0)
    assert gain.max() == pytest.approx(1, abs=1e-4)


def test_decisive_evidence_gives_the_conjugate_answer():
    result = random_effects_selection(np.array([[0, -500]] * 9 + [[-500, 0]] * 3))
    risk = 0.5**12 / (0.5**12 + integrate.quad(lambda r: r**9 * (1 - r) ** 3, 0, 1)[0])
    exceedance = stats.beta.sf(0.5, 10, 4)
    assert result.expected_frequency == pytest.approx([10 / 14, 4 / 14])
    assert result.exceedance[0] == pytest.approx(exceedance)
    assert result.omnibus_risk == pytest.approx(risk)
    assert result.protected_exceedance[0] == pytest.approx(exceedance * (1 - risk) + risk / 2)


@pytest.mark.parametrize("people", [(5, 3, 0, 1), (900, 880, 0, 870)])
def test_exceedance_matches_dirichlet_draws(people):
    evidence = np.repeat(100 * np.eye(4), people, axis=0)
    winners = np.random.default_rng(0).dirichlet(np.add(people, 1), 200_000).argmax(axis=1)
    expected = np.bincount(winners, minlength=4) / 200_000
    assert random_effects_selection(evidence).exceedance == pytest.approx(expected, abs=0.005)


def test_uninformative_evidence_favours_equal_frequencies():
    result = random_effects_selection(np.full((20, 3), -40.0))
    assert result.protected_exceedance == pytest.approx([1 / 3] * 3)
    assert result.omnibus_risk > 0.5


@pytest.mark.parametrize(
    ("totals", "clear"),
    [
        ([3, 5, 4, 6], True),
        ([0.9, 1, 0.9, 1], False),  # steady, but a tie
        ([1, 9, 2, 12], False),  # 2.2 standard errors, which is too few for four people
        ([1, 9, 2, 12, 15, -9, 14, -8] * 2, False),  # 1.99 of them
        ([1, 9, 2, 12] * 2, True),
        ([-3, -5, -4, -6], False),
    ],
)
def test_a_gain_is_clear_when_it_is_no_tie_and_passes_a_t_test_over_people(totals, clear):
    totals = np.array(totals, float)
    gains, people = np.repeat(totals / 10, 10), np.repeat(np.arange(len(totals)), 10)
    gain, error, found = clearly_better(gains, people)
    assert (gain, error) == pytest.approx((totals.sum(), len(totals) * stats.sem(totals)))
    assert found == clear == (gain > 4 and stats.ttest_1samp(totals, 0).pvalue < 0.05)
    assert clearly_better(totals, np.zeros(len(totals))) == pytest.approx((gain, error, clear))  # one person


def test_only_models_within_monte_carlo_error_are_twins():
    rng = np.random.default_rng(0)
    exact, errors = rng.normal(-3, 1, (500, 1)), rng.normal(0, 0.01, (2, 500, 3))
    pointwise = exact + errors[0] + rng.normal(0, 0.1, (500, 1)) * [0, 1, 0]
    pooled, sets = pooled_twins(pointwise, errors[1])
    assert sets.tolist() == [0, 1, 0]
    np.testing.assert_allclose(pooled.T, [pointwise[:, [0, 2]].mean(axis=1), pointwise[:, 1]])
