"""Rank and weigh models by their pointwise expected log predictive density (ELPD)."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from painfit.errors import InputError

TIE_ELPD = 4.0  # smaller differences are negligible, and their standard errors are unreliable
CLEAR_SIGMAS = 2.0
CLOSE_SIGMAS = 4.0  # within this, a poor fit could change which model is clearly better
TWIN_SIGMAS = 2.0  # of Monte Carlo error, in the typical pointwise difference


def compare(
    pointwise: Mapping[str, np.ndarray], participant: np.ndarray, sizes: Mapping[str, int]
) -> pd.DataFrame:
    """One row per model, best first. `participant` labels each value; `sizes` counts parameters.

    A person's trials are not independent, so standard errors come from the participants' totals, or from
    the trials if there is one participant. `tied` marks the other models within `TIE_ELPD` of the
    best, and `preferred` the simplest among the best and those.
    """
    if not pointwise or any(len(values) != len(participant) for values in pointwise.values()):
        raise InputError("A comparison needs one or more models, all scored on the same observations.")
    if len(participant) < 2:
        raise InputError("A comparison needs at least two observations to give a standard error.")
    values = pd.DataFrame(check_scores(np.column_stack(list(pointwise.values()))), columns=list(pointwise))
    totals = values.groupby(np.asarray(participant)).sum()
    units = totals if len(totals) > 1 else values
    units = units[units.sum().sort_values(ascending=False, kind="stable").index]
    differences = units.sub(units.iloc[:, 0], axis=0)
    table = pd.DataFrame(
        {
            "rank": np.arange(1, units.shape[1] + 1),
            "elpd": units.sum(),
            "se": units.std() * np.sqrt(len(units)),
            "elpd_diff": differences.sum(),
            "se_diff": differences.std() * np.sqrt(len(units)),
        }
    )
    table["sigma_effect"] = (table["elpd_diff"].abs() / table["se_diff"]).where(table["elpd_diff"] != 0, 0.0)
    contenders = table["elpd_diff"] > -TIE_ELPD
    table["tied"] = contenders & (table["rank"] > 1)
    table["preferred"] = table.index == min(table.index[contenders], key=lambda model: sizes[model])
    return table.rename_axis("model").reset_index()


def clearly_better(gains: np.ndarray, participant: np.ndarray) -> tuple[float, float, bool]:
    """The total of pointwise gains, its standard error as in `compare`, and whether it is beyond doubt.

    That needs more than a tie, and more than the standard errors that Student's t asks of so few people.
    """
    from scipy.special import stdtrit

    totals = pd.Series(gains).groupby(np.asarray(participant)).sum().to_numpy()
    units = totals if len(totals) > 1 else gains
    gain, error = float(units.sum()), float(units.std(ddof=1) * np.sqrt(len(units)))
    sigmas = max(CLEAR_SIGMAS, stdtrit(len(units) - 1, 0.975))
    return gain, error, bool(gain > max(TIE_ELPD, sigmas * error))


def pooled_twins(pointwise: np.ndarray, errors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Join the models that differ only by Monte Carlo error, for scores and errors (observation, model).

    Returns the mean scores (observation, set), and each model's set.
    """
    noise, first_twin = (errors**2).sum(axis=0), np.arange(pointwise.shape[1])
    for model in range(1, len(noise)):
        gaps = ((pointwise[:, :model] - pointwise[:, [model]]) ** 2).sum(axis=0)
        if len(twins := np.flatnonzero(gaps <= TWIN_SIGMAS**2 * (noise[:model] + noise[model]))):
            first_twin[model] = first_twin[twins[0]]
    sets = np.unique(first_twin, return_inverse=True)[1]
    return np.column_stack([pointwise[:, sets == one].mean(axis=1) for one in np.unique(sets)]), sets


def stacking_weights(pointwise: np.ndarray) -> np.ndarray:
    """The mixture of models that predicts best (Yao et al. 2018), from ELPDs shaped (observation, model)."""
    from scipy.optimize import LinearConstraint, minimize

    pointwise = check_scores(pointwise)
    density = np.exp(pointwise - pointwise.max(axis=1, keepdims=True))
    models = density.shape[1]

    def loss(weights: np.ndarray) -> tuple[float, np.ndarray]:
        mixture = density @ weights
        return -np.log(mixture).mean(), -(density / mixture[:, None]).mean(axis=0)

    weights = minimize(
        loss,
        np.full(models, 1 / models),
        jac=True,
        method="SLSQP",
        bounds=[(1e-10, 1)] * models,
        constraints=LinearConstraint(np.ones(models), 1, 1),
        options={"ftol": 1e-13, "maxiter": 500},
    ).x
    return weights / weights.sum()


def check_scores(scores: np.ndarray) -> np.ndarray:
    """Log scores shaped (observation, model), as floats, or an error if there are none or some are lost."""
    scores = np.asarray(scores, dtype=float)
    if scores.ndim != 2 or scores.size == 0 or not np.isfinite(scores).all():
        raise InputError("Comparing models needs a finite log score for every model on every observation.")
    return scores
