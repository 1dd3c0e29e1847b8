"""What release 0.1.0 wrote, for simulated people, must open in every later one. Never write it anew."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import painfit

FOLDER = Path(__file__).with_name("format-1")


def test_an_output_folder_opens_whole():
    results = painfit.load(FOLDER / "fit")
    assert set(results.tables) == {path.stem for path in (FOLDER / "fit").glob("*.csv")}
    means = results.fits["eRL"]["posterior"]["learning_rate"].mean(["chain", "draw"])
    np.testing.assert_allclose(
        means, results.participants.query("parameter == 'learning_rate'")["mean"], 1e-5
    )
    assert "sampled in painfit 0.1.0" in results.report.html
    assert "carry-over" not in results.report.methods and "Supported" not in results.report.html


def test_planning_from_a_fit_uses_the_model_that_made_it():
    then = painfit.load(FOLDER / "fit")
    study = painfit.simulate(from_fit=FOLDER / "fit")
    assert len(study.table) == len(then.data)
    assert set(study.truth["parameter"]) == set(then.group["parameter"])
    short = {"chains": 2, "warmup": 20, "draws": 20, "progress": False}
    recovered = painfit.recover(from_fit=FOLDER / "fit", replicates=2, **short)
    assert not recovered.diagnostics["failed"].any()
    assert set(recovered.parameter_recovery["parameter"]) == set(then.group["parameter"])
    assert "carry-over" not in recovered.report.methods


@pytest.mark.parametrize("norms", ["norms.json", "fit"])
def test_norms_give_the_scores_that_they_gave(norms):
    then = pd.read_csv(FOLDER / "scores.csv")
    runs = [
        painfit.score(
            FOLDER / "fit" / "data.csv", FOLDER / norms, seed=seed, report=False, progress=False
        ).scores
        for seed in range(32)  # so that the only Monte Carlo error to speak of is the stored one
    ]
    assert list(runs[0]["parameter"]) == list(then["parameter"])
    now = sum(run[["mean", "percentile"]] for run in runs) / len(runs)
    assert (np.abs(now["mean"] - then["mean"]) / then["sd"]).max() < 0.2
    assert np.abs(now["percentile"] - then["percentile"]).max() < 5


def test_a_recording_is_read_and_known_to_be_finished():
    assert len(painfit.check(FOLDER / "recording").table) == 16
    schedule = painfit.design("cue", ["1"], repeats=1)
    with pytest.raises(painfit.InputError, match="is finished"):
        painfit.run("cue", "1", FOLDER / "recording", simulate=True, schedule=schedule, resume=True)
