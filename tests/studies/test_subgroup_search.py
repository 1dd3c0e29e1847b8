"""Subgroups from ratings to report."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import painfit
from painfit import InputError
from painfit.cli import app
from painfit.modelling.cue import CUE

QUICK = {"chains": 2, "warmup": 100, "draws": 200, "progress": False, "report": False, "compare": False}


def raters(log_odds, seed=0):
    """People who mix stimulus and cue, with these log odds for the stimulus."""
    rng = np.random.default_rng(seed)
    stimulus, cue = rng.uniform(25, 75, (2, len(log_odds), 60))
    weight = 1 / (1 + np.exp(-np.asarray(log_odds)))[:, None]
    rating = rng.normal(weight * stimulus + (1 - weight) * cue, 5)
    columns = {"stimulus": stimulus.ravel(), "cue_mean": cue.ravel(), "rating": rating.ravel()}
    return pd.DataFrame(columns).assign(
        participant=np.repeat(range(len(log_odds)), 60).astype(str), cue_sd=5.0
    )


@pytest.fixture(scope="module")
def one_wide_group():
    return painfit.fit(raters(np.random.default_rng(1).normal(0, 2.5, 40)), models="cue", **QUICK)


def test_one_wide_group_is_not_split(one_wide_group):
    found = painfit.subgroups(one_wide_group)
    assert found.evidence["subgroups"].item() == 1
    assert "no evidence for more than one group" in found.report.html
    assert "below about 60 people" in found.report.html


def test_two_groups_are_found_in_a_fit_and_among_scored_people(one_wide_group, tmp_path):
    table = raters(np.random.default_rng(2).normal(np.repeat([1.5, -1.0], [24, 16]), 0.3))
    painfit.fit(table, tmp_path / "fit", models="cue", **QUICK)
    done = CliRunner().invoke(app, ["subgroups", str(tmp_path / "fit"), "--out", str(tmp_path / "out")])
    assert "2 subgroups, of 24 and 16 people" in done.output
    scored = painfit.score(table, one_wide_group, progress=False)
    for found in (painfit.load(tmp_path / "out"), painfit.subgroups(scored)):
        members = found.members
        assert ((members["participant"].astype(int) < 24) == (members["subgroup"] == 1)).all()
        assert list(found.subgroups["stimulus_weight"]) == pytest.approx([0.82, 0.27], abs=0.05)
        assert found.subgroups["stability"].min() > 0.9


def test_a_name_does_not_make_a_quantity_a_share():
    """These odds are all above 1, so as shares they would be clipped to one value."""
    odds = painfit.Derived("odds_weight", lambda p: p.cue_variance / p.stimulus_variance)
    table = raters(np.random.default_rng(2).normal(np.repeat([2.0, 0.4], [24, 16]), 0.1))
    fitted = painfit.fit(table, models=replace(CUE, name="mine", derived=[odds]), **QUICK)
    found = painfit.subgroups(fitted, scores="odds_weight")
    assert sorted(found.subgroups["people"]) == [16, 24]
    assert "cue_variance" in painfit.subgroups(fitted).members  # with no declared share, all are searched


def test_format_1_results_know_the_bounds_of_built_in_weights(one_wide_group, tmp_path):
    one_wide_group.save(tmp_path, report=False)
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    for derived in manifest["fits"]["cue"]["derived"]:
        del derived["bounds"]
    (tmp_path / "manifest.json").write_text(json.dumps(manifest))
    assert painfit.subgroups(tmp_path).manifest["searched"]["cue"]["scores"] == [
        "stimulus_weight",
        "cue_weight",
    ]


def test_unknown_scores_and_small_cohorts_are_refused(one_wide_group):
    with pytest.raises(InputError, match="no score volatility"):
        painfit.subgroups(one_wide_group, scores="volatility")
    with pytest.raises(InputError, match="at least 15 people, not 3"):
        painfit.subgroups(painfit.score(raters([0, 1, 2]), one_wide_group, progress=False))
