"""Our statistics against R's: on made-up data (see r/answers.R), and on public data where that is at hand."""

import json
from dataclasses import asdict
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from painfit.analysis import agreement
from painfit.analysis.anova import repeated_measures_anova
from painfit.analysis.generative import mixed_model
from painfit.analysis.psis import loo, pareto_k_limit, psis

MADE_UP = Path(__file__).parent / "r"
ANSWERS = json.loads((MADE_UP / "answers.json").read_text())


def public(request, study, key):
    shared = request.getfixturevalue("shared")
    answers = json.loads((shared / "reference/r_results.json").read_text())
    return pd.read_csv(shared / "data" / study / "trials.csv"), answers[key]


@pytest.fixture(scope="module", params=["made-up", "public"])
def retest(request):
    """Scores (person, visit), and R's answers."""
    if request.param == "made-up":
        return pd.read_csv(MADE_UP / "visits.csv"), ANSWERS["agreement"]
    trials, answers = public(request, "spacetop", "spacetop_mean_rating")
    return trials.pivot_table("rating", "participant", "session"), answers


@pytest.fixture(params=["made-up", "public"])
def ratings(request):
    """Trials, and R's answers."""
    if request.param == "made-up":
        return pd.read_csv(MADE_UP / "trials.csv"), ANSWERS["mixed_model"]
    return public(request, "hoskin2019", "hoskin_mixed_model")


@pytest.mark.parametrize("kind", ["agreement", "consistency"])
@pytest.mark.parametrize(("visits", "key"), [(2, "two_sessions"), (3, "three_sessions")])
def test_iccs_equal_irr(retest, kind, visits, key):
    scores, irr = retest
    ours = asdict(getattr(agreement, f"icc_{kind}")(scores.iloc[:, :visits]))
    assert ours.pop("band") == "good"
    assert ours == pytest.approx(irr[key][kind], rel=1e-6, abs=0)


def test_absolute_reliability_equals_r(retest):
    scores, answers = retest
    scores, expected = scores.iloc[:, :2], answers["two_sessions"]
    limits = agreement.bland_altman(*scores.to_numpy().T)
    assert agreement.repeatability(scores) == pytest.approx(expected["repeatability"])
    assert limits.mean_difference == pytest.approx(expected["mean_difference"])
    assert limits.sd_difference == pytest.approx(expected["sd_difference"])


def test_the_mixed_model_equals_lme4(ratings):
    trials, lme4 = ratings
    fit = mixed_model(trials["rating"], trials["stimulus"], trials["participant"])
    assert [fit.slope, fit.slope_low, fit.slope_high, fit.r2_marginal, fit.r2_conditional] == pytest.approx(
        [lme4["slope"], *lme4["wald_interval"], lme4["r2_marginal"], lme4["r2_conditional"]], abs=1e-6
    )


def test_an_anova_without_sphericity_equals_afex():
    afex = pd.DataFrame(ANSWERS["anova"])
    ours = repeated_measures_anova(pd.read_csv(MADE_UP / "cells.csv"), "pain", ["site", "dose", "hand"])
    pd.testing.assert_frame_equal(ours[afex.columns], afex, rtol=1e-8, atol=0)


@pytest.mark.parametrize("in_r", ANSWERS["psis"], ids=lambda in_r: f"{in_r['draws']} draws")
def test_psis_equals_loo(in_r):
    means = pd.read_csv(MADE_UP / "draws.csv")["mean"].to_numpy()[: in_r["draws"]]
    log_likelihood = stats.norm.logpdf(np.array(in_r["observed"])[:, None], means, 2)
    np.testing.assert_allclose(loo(log_likelihood), [in_r["elpd"], in_r["pareto_k"]], rtol=1e-8)
    log_weights, pareto_k = psis(-log_likelihood)
    np.testing.assert_allclose(pareto_k, in_r["pareto_k"], rtol=1e-8)
    np.testing.assert_allclose(1 / np.exp(2 * log_weights).sum(axis=1), in_r["ess"], rtol=1e-8)
    assert pareto_k_limit(in_r["draws"]) == pytest.approx(in_r["limit"])


def test_the_pareto_k_limit_equals_loo():
    in_r = ANSWERS["pareto_k_limits"]
    assert [pareto_k_limit(draws) for draws in in_r["draws"]] == pytest.approx(in_r["limit"])
