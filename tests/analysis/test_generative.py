import numpy as np
import pandas as pd
import pytest
from scipy import stats

from painfit.analysis.generative import describe_ratings, mixed_model
from painfit.errors import InputError


def test_people_who_do_not_differ_give_ordinary_regression():
    x = np.arange(12.0)
    y = np.random.default_rng(0).normal(3 + x)
    ordinary = stats.linregress(np.tile(x, 5), np.tile(y, 5))
    fit = mixed_model(np.tile([*y, np.nan], 5), np.tile([*x, 4], 5), np.repeat(list("abcde"), 13))
    assert (fit.n, fit.slope, fit.intercept) == pytest.approx((60, ordinary.slope, ordinary.intercept))
    assert fit.slope_high - fit.slope == pytest.approx(stats.norm.ppf(0.975) * ordinary.stderr)
    assert fit.r2_conditional == pytest.approx(fit.r2_marginal)


@pytest.mark.parametrize(
    ("observed", "simulated", "people", "cause"),
    [
        ([1, 3, 2, 5, 4, 7], range(6), "aaabbb", "at least 3 people"),
        ([1, 3, 2, 5, 4, 7], range(6), "abcdef", "repeated ratings"),
        ([1, 3, 2, 5, 4, 7], [0.1] * 6, "aabbcc", "simulated ratings have no variance"),
        ([4] * 6, range(6), "aabbcc", "observed ratings have no variance"),
        (range(6), range(6), "aabbcc", "exactly"),
    ],
)
def test_degenerate_mixed_models_are_refused(observed, simulated, people, cause):
    with pytest.raises(InputError, match=cause):
        mixed_model(np.array(observed), np.array(simulated), np.array(list(people)))


def test_ratings_are_described_at_each_level_of_each_factor():
    table = pd.DataFrame({"cue_mean": [30, 30, 60, 60, 60], "rating": [10, 20, 30, 40, np.nan]})
    result = describe_ratings(table.assign(stimulus=50, session="one"), by=["session"])
    assert result.drop(columns="sd").to_numpy().tolist() == [
        ["one", "cue_mean", 30, 2, 15],
        ["one", "cue_mean", 60, 2, 35],
        ["one", "stimulus", 50, 4, 25],
    ]
    assert result["sd"].pow(2).tolist() == pytest.approx([50, 50, 500 / 3])
