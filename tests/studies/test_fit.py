import numpy as np
import pandas as pd
import pytest
from studies_for_tests import PLAIN, awkward_study, learners

import painfit
from painfit import InputError
from painfit.analysis.modes import two_modes

QUICK = {"chains": 2, "warmup": 100, "draws": 200, "progress": False, "report": False}
LONG = QUICK | {"warmup": 200, "draws": 1500}  # the end of an interval needs many draws
WEIGHTS = np.linspace(0.25, 0.75, 10)


def means(results, parameter, model="eRL"):
    people = results.participants
    return people[(people["parameter"] == parameter) & (people["model"] == model)]["mean"].to_numpy()


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fit") / "results"


@pytest.fixture(scope="module")
def results(folder):
    return painfit.fit(
        learners(10, 120, weight=WEIGHTS), folder, models="RL,eRL,Random", progress=False, report=False
    )


def test_known_learners_are_recovered(results):
    assert results.converged
    assert np.abs(means(results, "expectation_weight") - WEIGHTS).mean() < 0.06
    group = results.group.query("model == 'eRL' and statistic == 'mean'").set_index("parameter")
    for name, truth in {
        "expectation_weight": WEIGHTS.mean(),
        "learning_rate": 0.4,
        "response_noise": 5,
    }.items():
        assert abs(group.loc[name, "mean"] - truth) < 3 * group.loc[name, "sd"] < truth / 2
    for table in (results.comparison, results.comparison_new_participant):
        assert list(table["model"]) == ["eRL", "RL", "Random"]
        assert table["high_pareto_k"].sum() == 0


def test_e_bfmi_is_that_of_the_stored_energies():
    results = painfit.fit(learners(4, 20), models="Random", compare=False, **PLAIN, **LONG)  # so not thinned
    energy = results.fits["Random"]["sample_stats"]["energy"].to_numpy()
    expected = np.mean(np.diff(energy) ** 2, axis=1) / energy.var(axis=1)
    assert results.diagnostics["min_bfmi"].item() == pytest.approx(expected.min(), rel=0.01)


def test_checks_tell_the_true_model_from_a_wrong_one(results):
    plain = painfit.fit(results.data, models="Random", compare=False, **PLAIN, **QUICK).checks
    assert (
        (results.checks.query("model == 'eRL'")["p"] < 0.05).mean() < 0.1 < 0.3 < (plain["p"] < 0.05).mean()
    )
    # Carry-over can mimic slow changes in the ratings, but not that they follow the stimulus.
    assert (
        results.checks.query("model == 'Random' and statistic == 'stimulus_correlation'")["p"].median() < 0.05
    )
    flagged = results.participants.query("model == 'eRL'").groupby("parameter")["prior_sensitive"].mean()
    assert flagged["expectation_weight"] == 0  # every trial bears on it
    assert flagged["initial_expectation"] > 0.5  # only the first few do


def test_regressors_follow_the_model(results):
    trials = results.trials.query("model == 'eRL'")
    np.testing.assert_allclose(
        trials["prediction_error"], trials["percept"] - trials["expectation"], atol=1e-8
    )
    predictions = trials[(trials["response_type"] == "prediction") & (trials["trial"] < 120)]
    np.testing.assert_allclose(
        predictions["predicted_rating"], trials["expectation"].shift(-1)[predictions.index]
    )


def test_the_folder_opens_again_and_in_arviz(results, folder):
    import arviz  # its first import of the day writes a file, so two workers must not import it at once

    again = painfit.load(folder)
    pd.testing.assert_frame_equal(again.participants, results.participants, check_dtype=False)
    summary = arviz.summary(
        arviz.from_netcdf(folder / "fits" / "eRL.nc"), var_names="learning_rate", round_to="none"
    )
    ours = results.participants.query("model == 'eRL' and parameter == 'learning_rate'")
    np.testing.assert_allclose(summary["mean"].astype(float), ours["mean"], rtol=1e-4)
    # Stored draws are rounded, which now and then moves the lag at which a sum of autocorrelations ends.
    errors = np.abs(summary["ess_bulk"].to_numpy(float) / ours["ess_bulk"].to_numpy() - 1)
    assert np.median(errors) < 1e-3 and errors.max() < 0.1


def test_numbers_depend_on_the_seed_alone(monkeypatch):
    table = learners(4, 20)
    first = painfit.fit(table, models="RL,eRL", **QUICK)
    monkeypatch.setenv("PAINFIT_CORES", "1")
    second = painfit.fit(table.sample(frac=1, random_state=0), models="RL,eRL", **QUICK)
    for name in ("participants", "group", "comparison", "comparison_new_participant", "checks"):
        pd.testing.assert_frame_equal(first.tables[name], second.tables[name], check_exact=True)
    alone = painfit.fit(table, models="eRL", **QUICK)
    assert (means(alone, "learning_rate") == means(first, "learning_rate")).all()
    assert (
        means(painfit.fit(table, models="eRL", seed=2, **QUICK), "learning_rate")
        != means(first, "learning_rate")
    ).all()
    assert first.fits["eRL"]["posterior"].sizes["draw"] == 200 and not first.converged


def test_units_change_no_weight_and_no_difference():
    table, options = learners(5, 40), LONG | {"models": "RL,eRL", "draws": 3000}
    first = painfit.fit(table, **options)
    rescaled = table.assign(rating=table["rating"] / 10 + 1, stimulus=44 + table["stimulus"] / 2)
    second = painfit.fit(rescaled, rating_range=(1, 11), **options)
    np.testing.assert_allclose(
        means(second, "expectation_weight"), means(first, "expectation_weight"), atol=0.02
    )
    np.testing.assert_allclose(
        means(second, "stimulus_level"), means(first, "stimulus_level") / 10 + 1, atol=0.05
    )
    np.testing.assert_allclose(
        means(second, "response_noise"), means(first, "response_noise") / 10, rtol=0.03
    )
    np.testing.assert_allclose(
        second.comparison["elpd"], first.comparison["elpd"] + 200 * np.log(10), atol=1.5
    )


def test_one_participant_is_fitted_without_a_group():
    results = painfit.fit(learners(1, 120), models="eRL,Random", progress=False)
    assert results.converged and results.comparison["model"][0] == "eRL"
    assert means(results, "expectation_weight")[0] == pytest.approx(0.5, abs=0.15)
    assert set(results.group["statistic"]) == {"shared"}


def test_a_group_difference_is_found_and_a_covariate_is_not():
    table = learners(16, 60, weight=np.tile([0.3, 0.6], 8))
    number = table["participant"].astype(int)
    table = table.assign(group=np.where(number % 2, "back pain", "control"), age=20 + number * 7 % 30)
    results = painfit.fit(table, models="eRL", effects="group + age", compare=False, **PLAIN, **LONG)
    effects = results.effects.set_index(["parameter", "term"])
    planted, age = (
        effects.loc["expectation_weight", "group[back pain]"],
        effects.loc["expectation_weight", "age"],
    )
    assert (
        0.1 < planted["hdi_low"] < 0.3 < planted["hdi_high"]
        and planted["contrast"] == "back pain minus control"
    )
    assert age["hdi_low"] < 0 < age["hdi_high"] < 0.01


def test_conditions_are_fitted_together_within_people():
    parts = {"before": learners(8, 60, weight=0.25), "later": learners(7, 60, weight=0.6, seed=1)}
    table = pd.concat(part.assign(condition=name) for name, part in parts.items())
    results = painfit.fit(table, models="eRL", effects="condition", compare=False, **PLAIN, **LONG)
    effect = results.effects.query("parameter == 'expectation_weight'").iloc[0]
    assert 0.15 < effect["hdi_low"] < 0.35 < effect["hdi_high"]
    assert results.participants.query("parameter == 'learning_rate'")[
        "condition"
    ].value_counts().tolist() == [8, 7]


def test_priors_can_be_changed_and_parameters_fixed_or_shared():
    changes = {
        "priors": {"learning_rate": (0.89, 0.91)},
        "fix": {"initial_expectation": 30},
        "share": "response_noise",
    }
    results = painfit.fit(learners(4, 12), models="eRL", compare=False, **changes, **PLAIN, **QUICK)
    assert means(results, "learning_rate") == pytest.approx(0.9, abs=0.03)
    assert results.trials.query("trial == 1")["expectation"].to_numpy() == pytest.approx(30)
    assert not {"initial_expectation", "response_noise"} & set(results.participants["parameter"])
    assert "response_noise" in set(results.group.query("statistic == 'shared'")["parameter"])


def test_published_cued_estimates_match_their_closed_forms(shared):
    data = shared / "data" / "hoskin2019" / "trials.csv"
    results = painfit.fit(data, method="published", progress=False)
    assert list(results.comparison["model"]) == ["stimulus", "cue-spread", "cue", "cue-trait"]
    table = results.data
    per_trial = results.comparison.set_index("model")["elpd"][
        ["stimulus", "cue", "cue-spread", "cue-trait"]
    ] / len(table)
    np.testing.assert_allclose(per_trial, [-3.99, -8.17, -8.02, -11.94], atol=0.075)  # LOO lies below the fit
    people = table.assign(error=(table["rating"] - table["stimulus"]) ** 2).groupby("participant", sort=False)
    np.testing.assert_allclose(
        means(results, "stimulus_variance", "cue-trait"), people["error"].mean(), rtol=0.06
    )
    np.testing.assert_allclose(
        means(results, "trait_variance", "cue-trait"), people["rating"].var(), rtol=0.06
    )
    np.testing.assert_allclose(means(results, "trait_mean", "cue-trait"), people["rating"].mean(), atol=0.3)


def test_cues_with_one_spread_give_no_number_for_spread():
    table = awkward_study("cue").assign(cue_sd=0.0)
    results = painfit.fit(table, compare=False, **QUICK)
    assert list(results.diagnostics["model"]) == ["stimulus", "cue", "cue-trait"]
    assert "spread_shift" not in set(results.participants["parameter"])
    assert any("same spread" in note for note in results.manifest["notes"])
    with pytest.raises(InputError, match="same spread"):
        painfit.fit(table, models="cue-spread")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": "eRLL"}, "no model 'eRLL'"),
        ({"models": "cue"}, "has cue_mean"),
        ({"by": "grup"}, "no column 'grup'"),
        ({"by": "response_type"}, "alternates"),
        ({"effects": "age"}, "not a column"),
        ({"effects": "stimulus"}, "changes within a block"),
        ({"effects": "print(1)"}, "cannot compute"),
        ({"effects": "participant"}, "cannot be told apart"),
        ({"effects": "a +* b"}, "not a formula"),
        ({"fix": {"alpha": 1}}, "parameter 'alpha'"),
        ({"fix": {"learning_rate": 2}}, "from 0 to 1"),
        ({"priors": {"learning_rate": 0.5}}, "two numbers"),
        ({"method": "published", "share": "learning_rate"}, "default method"),
        ({"draws": 0}, "--draws"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(InputError, match=message):
        painfit.fit(learners(4, 10), **options)


def test_two_modes_are_told_from_skew_and_heavy_tails():
    rng = np.random.default_rng(0)
    mixed = rng.normal(size=4000) + 6 * (rng.random(4000) < 0.2)
    splits, depths = two_modes(
        np.stack([mixed, rng.exponential(size=4000), rng.standard_t(2, 4000), rng.random(4000)])
    )
    assert (depths > 0).tolist() == [True, False, False, False]
    assert (mixed > splits[0]).mean() == pytest.approx(0.2, abs=0.02)


def test_options_find_their_columns_in_any_letter_case():
    table = learners(6, 10)
    table["Pain Group"] = np.where(table.groupby("participant").ngroup() < 3, "control", "patient")
    table["Age"] = 20.0 + table.groupby("participant").ngroup() ** 2
    effects = painfit.fit(
        table, models="RL", effects="pain_group + age", compare=False, **PLAIN, **QUICK
    ).effects
    assert set(effects["term"]) == {"Pain Group[patient]", "Age"}
    apart = painfit.fit(table, models="RL", by="pain group", compare=False, **PLAIN, **QUICK).diagnostics
    assert list(apart["Pain Group"]) == ["control", "patient"]
