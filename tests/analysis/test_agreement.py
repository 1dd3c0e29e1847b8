import numpy as np
import pytest

from painfit.analysis import agreement
from painfit.errors import InputError

# Six targets and four judges, from Shrout and Fleiss (1979), Table 2.
JUDGES = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]])


def test_iccs_equal_shrout_and_fleiss():
    assert agreement.icc_agreement(JUDGES).icc == pytest.approx(0.29, abs=0.005)
    assert agreement.icc_consistency(JUDGES).icc == pytest.approx(0.71, abs=0.005)


def test_small_unreliable_samples_get_a_real_interval():
    for scores in np.random.default_rng(0).normal(size=(500, 4, 2)):
        result = agreement.icc_agreement(scores)
        assert result.low <= result.icc <= result.high < 1
        assert 0 < result.p <= 1


def test_the_limits_intervals_cover_the_true_limits():
    pairs = np.random.default_rng(0).normal(size=(7000, 2, 60))  # the coverage has an SE of 0.0027
    results = [agreement.bland_altman(*pair) for pair in pairs]
    low, high = np.transpose([result.upper_limit_interval for result in results])
    assert np.mean((low < 1.96 * 2**0.5) & (high > 1.96 * 2**0.5)) == pytest.approx(0.95, abs=0.015)
    assert np.mean([result.share_inside for result in results]) == pytest.approx(0.953, abs=0.005)


def test_bands():
    bands = [agreement.koo_li_band(icc) for icc in (0.49, 0.5, 0.75, 0.9, 0.91)]
    assert bands == ["poor", "moderate", "good", "good", "excellent"]


def test_sample_size_is_the_papers():
    assert agreement.icc_sample_size(0.8) == 28
    with pytest.raises(InputError, match="above the minimum"):
        agreement.icc_sample_size(0.4)


@pytest.mark.parametrize(
    "measure", [agreement.icc_agreement, agreement.icc_consistency, agreement.repeatability]
)
@pytest.mark.parametrize(
    ("scores", "cause"),
    [
        ([[1], [2], [3]], "two visits"),
        ([[1, np.nan], [2, np.nan], [np.nan, 3]], "do not overlap"),
        ([[1, 2], [2, 4], [np.nan, 3]], "at least 3 people"),
        ([[0.1, 0.3]] * 7, "no variance between people"),
        ([[0.1, 0.2], [0.2, 0.3], [0.7, 0.8]], "copy"),
        ([[1, 2], [2, 4], [np.inf, 3]], "infinite"),
    ],
)
def test_degenerate_scores_are_refused(measure, scores, cause):
    with pytest.raises(InputError, match=cause):
        measure(scores)
