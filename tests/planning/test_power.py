import pandas as pd
import pytest
from scipy import stats
from studies_for_tests import PLAIN
from typer.testing import CliRunner

import painfit
from painfit.cli import app
from painfit.studies.planning.power import power_tables


def test_a_large_difference_is_found_and_none_is_not(tmp_path, quick):
    common = {"models": "stimulus", "participants": [12, 16], "trials": 32, "replicates": 5, **quick}
    common["parameters"] = {"stimulus_variance": (40, 10)}
    large = painfit.power("difference", tmp_path, differences={"stimulus_variance": 200}, **common)
    planted = large.power.query("parameter == 'stimulus_variance'")
    assert planted["power"].tolist() == [1, 1]
    assert planted["true_value"].tolist() == pytest.approx([200, 200])
    assert planted["estimate"].tolist() == pytest.approx([200, 200], rel=0.3)
    assert "12 people give a power of 100%" in painfit.load(tmp_path).report.html
    none = painfit.power("difference", differences={"stimulus_variance": 0}, **common).power
    assert none.query("parameter == 'stimulus_variance'")["reached"].sum() <= 2


def test_a_design_whose_cues_never_mislead_ranks_last(tmp_path, quick):
    certain = painfit.design("cue", 8, targets=[(3, 3), (4, 4), (6, 6)], repeats=16)
    results = painfit.power(
        "models",
        tmp_path,
        models="stimulus,cue",
        candidates={"certain": certain, "uncertain": {"targets": [(3, 7), (4, 6)]}},
        parameters={"cue_variance": (80, 20)},
        participants=8,
        trials=48,
        replicates=3,
        **PLAIN,
        **quick,
    )
    assert results.design_ranking[["design", "power"]].to_numpy().tolist() == [
        ["uncertain", 1],
        ["certain", 0.5],
    ]
    assert "uncertain with 48 trials a block separates the models best" in results.report.html


def test_more_trials_bring_the_icc_nearer_the_true_correlation(tmp_path, quick):
    results = painfit.power(
        "reliability",
        tmp_path,
        models="stimulus",
        parameters={"stimulus_variance": (80, 40)},
        correlation=1,
        participants=24,
        trials=[4, 160],
        replicates=3,
        **PLAIN,
        **quick,
    )
    few, many = results.power.itertuples()
    assert few.estimate < 0.6 < 0.8 < many.estimate
    assert few.power < many.power == 1
    assert results.analytic["participants"].iloc[1] < 28


def test_the_formula_gives_the_sample_size_of_delgado_sanchez(tmp_path):
    result = CliRunner().invoke(app, ["power", "icc", "--correlation", "0.8", "--out", str(tmp_path)])
    assert result.stdout.startswith("28 people")
    assert (tmp_path / "figures" / "sample_size.svg").exists()


def test_failed_studies_count_as_misses_and_a_lucky_small_size_is_not_enough():
    reached = {10: 9, 20: 6, 30: 9, 40: 10}
    rows = pd.DataFrame(
        {"design": "d", "participants": n, "trials": 8, "true_model": "m", "replicate": i, "reached": i < k}
        for n, k in reached.items()
        for i in range(10)
    ).assign(estimate=0.0, failed=lambda t: (t["participants"] == 30) & ~t["reached"])
    tables = power_tables("models", {"diagnostics": rows, "outcomes": rows[~rows["failed"]]}, 0.8)
    assert tables["power"]["power"].tolist() == [0.9, 0.6, 0.9, 1]
    assert tables["power"]["failed"].tolist() == [0, 0, 1, 0]
    for row in tables["power"].itertuples():
        wilson = stats.binomtest(row.reached, 10).proportion_ci(method="wilson")
        assert (row.power_low, row.power_high) == pytest.approx(wilson, abs=1e-6)
    assert tables["needed"]["participants"].item() == 30
    assert tables["needed"]["participants_to_be_sure"].isna().all()


@pytest.mark.parametrize(
    ("question", "options", "message"),
    [
        ("size", {}, "Choose from"),
        ("difference", {}, "needs --difference"),
        ("difference", {"differences": {"trait_mean": 5}, "participants": 4}, "at least 6"),
        ("models", {"models": "cue", "participants": 4}, "two or more"),
        ("models", {"replicates": 10**6, "participants": 4, "models": "cue"}, "limit"),
        ("models", {"participants": range(4, 400)}, "combinations"),
        ("difference", {"differences": {"trait_mean": 5}, "groups": "pain,healthy"}, "Put that one first"),
        ("models", {"goal": 80}, "--goal"),
        ("icc", {"correlation": 0.4, "task": None}, "above the minimum"),
    ],
)
def test_impossible_requests_are_refused_before_anything_is_written(question, options, message, tmp_path):
    with pytest.raises(painfit.InputError, match=message):
        painfit.power(question, tmp_path, **{"task": "cue"} | options)
    assert not any(tmp_path.iterdir())
