"""How closely ratings follow the stimulus or a model, and how confidence bears on their noise."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from painfit.data.trials import block_keys
from painfit.errors import InputError


def rmse(table: pd.DataFrame, by: Sequence[str] = ("condition",)) -> pd.DataFrame:
    """Root mean squared error per participant, level of `by` and response type.

    `stimulus` must be on the rating scale. A perception is set against its own trial's stimulus and a
    prediction against the next in its block, so a prediction that ends a block is not scored.
    """
    table = table.reset_index(drop=True)
    if "trial" in table:
        table = table.sort_values("trial", kind="stable")
    if "response_type" not in table:
        table["response_type"] = "perception"
    blocks = table.groupby(block_keys(table), dropna=False)
    target = blocks["stimulus"].shift(-1).where(table["response_type"] == "prediction", table["stimulus"])
    scored = table.assign(rmse=(table["rating"] - target) ** 2).dropna(subset="rmse")
    if scored.empty:
        raise InputError("No rating can be set against a stimulus, so there is no error to measure.")
    cells = list(dict.fromkeys(["participant", *by, "response_type"]))
    return scored.groupby(cells, observed=True)["rmse"].mean().pow(0.5).reset_index()


def noise_multiplier(confidence_scale: np.ndarray, confidence: np.ndarray) -> np.ndarray:
    """How many times noisier than at full confidence a response is, shaped (person, confidence)."""
    return np.exp((1 - confidence) / np.asarray(confidence_scale, dtype=float)[:, None])


def confidence_noise_slopes(confidence_scale: np.ndarray) -> np.ndarray:
    """Each person's least-squares slope of `noise_multiplier` on confidence (Onysk et al., Figure 6)."""
    if not (len(confidence_scale) and np.all(np.asarray(confidence_scale) > 0)):
        raise InputError("Confidence-noise slopes need a positive confidence_scale for each person.")
    confidence = np.linspace(0, 1, 101)
    centred = confidence - confidence.mean()
    return noise_multiplier(confidence_scale, confidence) @ centred / (centred @ centred)


def observed_against_predicted(
    table: pd.DataFrame, predicted: str = "predicted_rating", by: Sequence[str] = ()
) -> pd.DataFrame:
    """Pearson's `r` between `rating` and a model's ratings, and `n`, per participant and level of `by`.

    Onysk et al. (Figure S5) report the mean of these. A cell has no correlation, and so no row, if it has
    under three ratings or if either side never varies.
    """
    cells = ["participant", *by]
    records = []
    for cell, trials in table.dropna(subset=["rating", predicted]).groupby(cells, observed=True):
        pairs = trials[["rating", predicted]].to_numpy(float).T
        if len(trials) >= 3 and (np.ptp(pairs, axis=1) > 1e-10 * np.abs(pairs).max(axis=1)).all():
            records.append((*cell, len(trials), np.corrcoef(pairs)[0, 1]))
    if not records:
        raise InputError(
            "Observed and predicted ratings cannot be correlated: nobody has three or more ratings "
            "over which both vary."
        )
    return pd.DataFrame(records, columns=[*cells, "n", "r"])
