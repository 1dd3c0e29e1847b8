"""What release 0.3.0 wrote, for simulated people, must open in every later one. Never write it anew.

It has the added terms, whole-number ratings, a common factor and two visits.
"""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import painfit

FOLDER = Path(__file__).with_name("format-2")


def test_an_output_folder_opens_whole():
    results = painfit.load(FOLDER / "fit")
    assert set(results.tables) == {path.stem for path in (FOLDER / "fit").glob("*.csv")}
    assert "sampled in painfit 0.3.0" in results.report.html and "claims" in results.tables
    ratings = painfit.simulate(from_fit=FOLDER / "fit").table["rating"]
    assert len(ratings) == len(results.data) and (ratings % 1 == 0).all()


@pytest.mark.parametrize("norms", ["norms.json", "fit"])
def test_norms_give_the_scores_that_they_gave(norms):
    then = pd.read_csv(FOLDER / "scores.csv")
    options = {"rating_range": (0, 10), "stimulus_range": (0, 100), "report": False, "progress": False}
    runs = [
        painfit.score(FOLDER / "fit" / "data.csv", FOLDER / norms, seed=seed, **options).scores
        for seed in range(2, 6)
    ]
    assert list(runs[0]["parameter"]) == list(then["parameter"])
    now = sum(run["percentile"] for run in runs) / len(runs)
    assert np.abs(now - then["percentile"]).max() < 6  # a stored one's Monte Carlo error is about 1
