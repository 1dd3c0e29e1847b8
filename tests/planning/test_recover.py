import numpy as np
import pandas as pd
import pytest

import painfit
from painfit.studies.planning import replicate_fits as refitting
from painfit.studies.planning.recovery import confusion, recovery_band, recovery_tables

SMALL = {"task": "cue", "models": "stimulus,cue", "participants": 8, "trials": 48}
STRONG_CUE = {"stimulus_variance": (80, 60), "cue_variance": (80, 60)}


@pytest.fixture(scope="module")
def recovered(tmp_path_factory, quick):
    out = tmp_path_factory.mktemp("recover")
    return out, painfit.recover(out=out, replicates=4, parameters=STRONG_CUE, **SMALL, **quick)


def test_distinct_models_and_their_parameters_are_recovered(recovered):
    results = recovered[1]
    shares = results.model_recovery.set_index(["true_model", "selected_model"])["share"]
    assert shares["cue", "cue"] == shares["stimulus", "stimulus"] == 1
    rows = results.parameter_recovery.set_index(["model", "parameter"])
    assert rows.loc[("cue", "cue_weight"), "r"] > 0.6
    assert rows.loc[("stimulus", "stimulus_variance"), "r"] > 0.75
    assert rows.drop("tail_degrees", level="parameter")["coverage"].mean() > 0.85
    trade_offs = results.trade_offs.set_index(["parameter", "other_parameter"])["error_correlation"]
    assert trade_offs["stimulus_weight", "cue_weight"] == pytest.approx(-1)


def test_the_report_is_rebuilt_from_the_folder(recovered):
    out, _ = recovered
    page = painfit.load(out).report.html
    assert page == (out / "report.html").read_text(encoding="utf-8")
    assert "The true model was selected in 100% of studies." in page
    assert (out / "figures" / "recovery_cue.svg").exists()


def test_parameter_recovery_alone_gives_the_same_numbers(recovered, quick):
    alone = painfit.recover(replicates=4, parameters=STRONG_CUE, compare=False, **SMALL, **quick)
    pd.testing.assert_frame_equal(alone.parameter_recovery, recovered[1].parameter_recovery)
    assert len(alone.diagnostics) == 8
    assert "model_recovery" not in alone.tables


def test_replicates_take_turns_among_the_levels_of_a_fit(fit_by_group, quick):
    results = painfit.recover(from_fit=fit_by_group, replicates=4, **quick)
    assert results.diagnostics["level"].tolist() == ["control", "patient"] * 2
    medians = results.estimates.groupby("replicate")["true_value"].median()
    assert (medians > 100).tolist() == [False, True] * 2  # the groups were made around 25 and 400


def test_failed_fits_are_counted_and_shown(monkeypatch, quick):
    real = refitting.fit_problem

    def fit_problem(problem, *rest, **keywords):
        if problem.observer.name == "cue":
            raise FloatingPointError("<overflow>")
        return real(problem, *rest, **keywords)

    monkeypatch.setattr(refitting, "fit_problem", fit_problem)
    results = painfit.recover(replicates=2, **SMALL, **quick)
    assert not results.converged
    assert results.diagnostics["failed"].tolist() == [False, True] * 4
    assert results.model_recovery.query("selected_model == '(failed)'")["share"].tolist() == [1, 1]
    assert "4 fits: FloatingPointError: &lt;overflow&gt;" in results.report.html


def test_accuracy_against_a_hand_calculation():
    estimates = pd.DataFrame(
        {"replicate": [1, 1, 1, 2, 2, 2], "true_value": [1.0, 2, 3, 1, 2, 3], "mean": [2.0, 3, 4, 1, 3, 2]}
    ).assign(
        true_model="m", parameter="p", hdi_low=lambda t: t["mean"] - 1.5, hdi_high=lambda t: t["mean"] + 0.5
    )
    row = recovery_tables({"estimates": estimates}, ["m"])["parameter_recovery"].iloc[0]
    expected = {"r": 0.75, "r_se": 0.25, "bias": 0.5, "rmse": np.sqrt(5 / 6), "coverage": 5 / 6}
    assert row[list(expected)].to_dict() == pytest.approx(expected)
    assert list(map(recovery_band, [0.49, 0.74, 0.89, 0.91])) == ["poor", "fair", "good", "excellent"]


def test_confusion_and_inversion_against_a_hand_calculation():
    selections = pd.DataFrame(
        {
            "true_model": list("aaaabbbb"),
            "selected_model": list("aaaaaaab"),
            "top_ranked_model": list("aaabbbbb"),
        }
    )
    table = confusion(selections, ["a", "b"])
    assert table["share"].tolist() == [1, 0, 0.75, 0.25]
    assert table["inverse_share"].tolist() == pytest.approx([4 / 7, 0, 3 / 7, 1])
    assert table["top_ranked_share"].tolist() == [0.75, 0.25, 0, 1]
