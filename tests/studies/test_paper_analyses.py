import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies_for_tests import learners

import painfit
from painfit.data.read import read_trials
from painfit.studies.fitting.added_terms import AddedTerms
from painfit.studies.fitting.job import FitJob
from painfit.studies.fitting.settings import Settings
from painfit.studies.papers import sequence_analyses
from painfit.studies.storage.results import Results

QUICK = {"chains": 2, "warmup": 100, "draws": 200, "progress": False, "compare": False}


def without_fitting(data, **options):
    """The scaling and the RMSE, which need no model."""
    trials = read_trials(data, **options)
    job, results = (
        FitJob(trials, Settings().for_data(trials), [], AddedTerms()),
        Results({"left_out": {}}, {}),
    )
    if job.settings.scaling != "none":
        results.tables |= sequence_analyses.scaling(job, results)
    results.tables |= sequence_analyses.accuracy(job, results)
    return job, results


def two_conditions(people=6):
    """Expectation counts for far more in condition b."""
    blocks = [
        learners(people, 60, seed, weight).assign(condition=c)
        for seed, (c, weight) in enumerate([("a", 0.1), ("b", 0.7)])
    ]
    return pd.concat(blocks, ignore_index=True)


def cued(people=6, spreads=(0.0, 5, 15, 20), sessions=("1",)):
    rng, n = np.random.default_rng(0), 48
    visits = []
    for person in range(people):
        for session in sessions:
            mean, sd = rng.choice([40.0, 50, 60], n), rng.choice(spreads, n)
            stimulus = mean + rng.choice([-1, 1], n) * sd
            rating = 0.6 * stimulus + 0.2 * mean + 2 + 3 * person + rng.normal(0, 6, n)
            columns = {"stimulus": stimulus, "cue_mean": mean, "cue_sd": sd, "rating": rating}
            visits.append(pd.DataFrame({"participant": f"p{person}", "session": session, **columns}))
    return pd.concat(visits, ignore_index=True)


def test_scaling_rmse_and_anova_match_the_paper(shared):
    folder = shared / "data" / "onysk2024"
    job, results = without_fitting(folder / "trials.csv")
    for ours, name, keys in [
        (results.scaling, "stimulus_scaling", ["participant"]),
        (results.rmse, "rmse", ["participant", "condition"]),
    ]:
        theirs = pd.read_csv(folder / "published" / f"{name}.csv", dtype={"participant": str}).set_index(keys)
        np.testing.assert_allclose(ours.set_index(keys).loc[theirs.index, theirs.columns], theirs, atol=1e-3)

    def f_values():
        return sequence_analyses.accuracy_anova(job, results)["rmse_anova"].set_index("effect")["F"]

    assert f_values()[["volatility", "stochasticity:response_type"]].round(3).tolist() == [0.96, 29.842]
    results.tables["rmse"] = theirs.reset_index()  # R was given these, which are rounded
    in_r = json.loads((shared / "reference" / "r_results.json").read_text())["rmse_anova"]
    np.testing.assert_allclose(f_values(), [row["F"] for row in in_r], atol=1e-6)


@pytest.mark.parametrize("options", [{}, {"stimulus_range": (0, 10)}])
def test_rmse_is_in_the_units_of_a_scale_that_starts_above_zero(options):
    stimulus = np.tile([2.0, 2, 6, 6], 3)
    table = pd.DataFrame(
        {"participant": "a", "stimulus": stimulus, "rating": 10 + 2 * stimulus + np.tile([1, -1], 6)}
    )
    results = without_fitting(table, rating_range=(10, 30), **options)[1]
    assert results.rmse["rmse_perception"].tolist() == pytest.approx([1])
    if not options:
        assert results.scaling.loc[0, ["slope", "intercept", "origin"]].tolist() == pytest.approx([2, 14, 2])


def test_someone_with_an_empty_cell_is_left_out_of_every_test():
    table = two_conditions().query("not (participant == '000' and condition == 'b')")
    job, results = without_fitting(table)
    tables = sequence_analyses.accuracy_anova(job, results)
    assert set(tables["rmse_anova"]["n"]) == set(tables["rmse_post_hoc"]["n"]) == {5}
    means = (
        results.rmse.query("participant != '000'")
        .groupby("participant")[["rmse_perception", "rmse_prediction"]]
        .mean()
    )
    t = tables["rmse_post_hoc"].set_index("effect").loc["response_type", "t"]
    assert t == pytest.approx(stats.ttest_rel(*means.to_numpy().T).statistic)


@pytest.mark.parametrize(
    ("table", "reason"),
    [
        (learners(4), "no condition column"),
        (learners(4).assign(condition="a"), "only one condition"),
        (two_conditions(people=1), "at least 3 people"),
        (learners(4).assign(condition=lambda t: np.where(t["participant"] < "002", "a", "b")), "--effects"),
    ],
)
def test_a_design_that_allows_no_anova_gets_the_reason(table, reason):
    with pytest.raises(painfit.InputError, match=reason):
        sequence_analyses.accuracy_anova(*without_fitting(table))


def test_a_planted_difference_between_levels_is_found():
    results = painfit.fit(two_conditions(), models="eRL", by="condition", **QUICK | {"draws": 1500})
    differences = results.group_differences.set_index("parameter")
    weight, noise = differences.loc["expectation_weight"], differences.loc["response_noise"]
    assert weight["contrast"] == "b minus a"
    assert 0 < weight["hdi_low"] < 0.6 < weight["hdi_high"]
    assert noise["hdi_low"] < 0 < noise["hdi_high"]
    assert results.manifest["left_out"] == {"confidence_slopes": "The table has no confidence ratings."}
    assert "parameter_anova" not in results.tables


def test_only_the_published_method_has_anovas_on_estimates():
    results = painfit.fit(two_conditions(), models="eRL", by="condition", method="published", **QUICK)
    own = results.participants.query("parameter == 'expectation_weight'")
    t = stats.ttest_rel(
        *own.pivot(index="condition", columns="participant", values="mean").to_numpy()
    ).statistic
    assert results.parameter_anova.set_index("parameter").loc["expectation_weight", "F"] == pytest.approx(
        t**2
    )


def test_a_default_cued_run_adds_the_papers_analyses():
    table = cued(sessions=("1", "2"))
    results = painfit.fit(table, models="cue-trait", **QUICK)
    assert results.manifest["left_out"] == {}

    # The published trait is the mean of a visit's ratings, and its stimulus variance their squared error.
    phenotypes = results.published_phenotypes.set_index(["parameter", "session", "participant"])["mean"]
    visits = table.assign(error=(table["rating"] - table["stimulus"]) ** 2).groupby(
        ["session", "participant"]
    )
    assert set(results.published_phenotypes["method"]) == {"published"}
    np.testing.assert_allclose(phenotypes["trait_mean"], visits["rating"].mean(), atol=0.5)
    np.testing.assert_allclose(phenotypes["stimulus_variance"], visits["error"].mean(), rtol=0.1)

    high = table[table["cue_sd"] > 10]
    refit = results.low_spread.query("method == 'published' and parameter == 'trait_mean'")
    np.testing.assert_allclose(
        refit["mean"], high.groupby(["session", "participant"])["rating"].mean(), atol=1
    )
    np.testing.assert_allclose(refit["mean_all_cues"], phenotypes["trait_mean"])
    assert list(results.manifest["low_spread"]["trials"]) == [len(table), len(high)]

    np.testing.assert_allclose(results.generative_check["slope"], 1, atol=0.12)
    true_density = stats.norm(scale=6).entropy()
    assert results.log_likelihood["mean_log_likelihood"].item() == pytest.approx(-true_density, abs=0.1)
    row = results.descriptives.query("session == '2' and factor == 'cue_mean' and level == 60")
    assert row["mean"].item() == pytest.approx(
        table.query("session == '2' and cue_mean == 60")["rating"].mean()
    )


def test_published_log_likelihoods_on_the_hoskin_data(shared):
    data = shared / "data" / "hoskin2019" / "trials.csv"
    results = painfit.fit(data, method="published", **QUICK)
    table = pd.read_csv(data).assign(error=lambda t: (t["rating"] - t["stimulus"]) ** 2)
    best_possible = (
        -0.5 * (np.log(2 * np.pi * table.groupby("participant")["error"].transform("mean")) + 1).mean()
    )
    found = results.log_likelihood.set_index("model")["mean_log_likelihood"]
    assert best_possible - 0.02 < found["stimulus"] < best_possible
    assert found["stimulus"] > found["cue-spread"] > found["cue"] > found["cue-trait"]
    assert results.manifest["featured_model"] == "cue-trait"


@pytest.mark.parametrize(("spreads", "reason"), [((15.0, 20), "No cue has a low"), ((0.0, 20), "one spread")])
def test_the_low_spread_check_needs_a_range_of_spreads(spreads, reason):
    results = painfit.fit(cued(3, spreads), models="cue-trait", method="published", **QUICK)
    assert reason in results.manifest["left_out"]["low_spread"]
    assert "low_spread" not in results.tables


def test_the_fastest_run_writes_the_cheap_tables_and_imports_nothing_heavy(tmp_path):
    two_conditions(4).to_csv(tmp_path / "trials.csv", index=False)
    script = """
import sys, painfit
painfit.fit("trials.csv", "out", models="eRL", report=False, compare=False, warmup=20, draws=20)
print(*{"scipy.special", "scipy.optimize", "statsmodels", "matplotlib"} & set(sys.modules))
"""
    run = subprocess.run(
        [sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True
    )
    assert run.stdout.split() == []
    assert len(pd.read_csv(tmp_path / "out" / "rmse.csv")) == 8
    assert (
        "--no-report"
        in json.loads((tmp_path / "out" / "manifest.json").read_text())["left_out"]["rmse_anova"]
    )
