"""Parameter and model recovery: how often fitting finds what was simulated."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from painfit.studies.fitting.sampling import Fit
from painfit.studies.fitting.settings import Settings
from painfit.studies.planning.replicate_fits import FAILED, refit
from painfit.studies.planning.replicates import Key, Tables
from painfit.studies.planning.scenario import Scenario, Simulation

_ESTIMATE = ["true_value", "mean", "hdi_low", "hdi_high"]


@dataclass(frozen=True)
class Recovery:
    """Called with a key, it runs that replicate."""

    scenarios: Mapping[str, Sequence[Scenario]]  # by true model
    settings: Settings

    def __call__(self, key: Key) -> Tables:
        return refit(self.scenarios[key["true_model"]], key, self.settings, against_truth)


def against_truth(study: Simulation, fits: list[Fit]) -> Tables:
    """Each estimate beside its true value."""
    (fit,) = fits
    person = [name for name in ("participant", *fit.problem.design.cells.columns) if name in study.truth]
    tables = {}
    for name, estimates, truth, keys in (
        ("estimates", fit.tables["participants"], study.truth, [*person, "parameter"]),
        ("group_estimates", fit.tables["group"], study.population, ["parameter", "statistic"]),
    ):
        true_values = truth[keys].assign(true_value=truth["value"])
        tables[name] = estimates.merge(true_values, on=keys)[[*keys, *_ESTIMATE]]
    return tables


def recovery_band(r: float) -> str:
    """The words that Onysk et al. (2024) give to a correlation between true and recovered values."""
    if np.isnan(r):
        return ""
    return "poor" if r < 0.5 else "fair" if r < 0.75 else "good" if r <= 0.9 else "excellent"


def recovery_tables(replicates: Tables, models: Sequence[str]) -> Tables:
    tables = {}
    if "estimates" in replicates:
        people, groups = replicates["estimates"], replicates.get("group_estimates")
        shared = None if groups is None else groups[groups["statistic"] == "shared"]
        tables["parameter_recovery"] = _accuracy(pd.concat([people, shared]), ["parameter"])
        if groups is not None and len(rest := groups[groups["statistic"] != "shared"]):
            accuracy = _accuracy(rest, ["parameter", "statistic"])
            tables["group_recovery"] = accuracy.drop(columns=["r", "r_se", "band", "rank_r"])
        tables["trade_offs"] = _trade_offs(people)
    if "selections" in replicates:
        tables["model_recovery"] = confusion(replicates["selections"], models)
    return tables | replicates


def confusion(selections: pd.DataFrame, models: Sequence[str]) -> pd.DataFrame:
    """`share` is of the true model's studies, and `inverse_share` of those in which a model was selected."""
    outcomes = [*models, FAILED] if (selections["selected_model"] == FAILED).any() else models
    pairs = pd.MultiIndex.from_product([models, outcomes], names=["true_model", "selected_model"])
    count, top = (
        selections.groupby(["true_model", column]).size().reindex(pairs, fill_value=0)
        for column in ("selected_model", "top_ranked_model")
    )
    studies = count.groupby("true_model").transform("sum")
    share = count / studies
    columns = {
        "share": share,
        "share_se": np.sqrt(share * (1 - share) / studies),
        "count": count,
        "inverse_share": count / count.groupby("selected_model").transform("sum"),
        "top_ranked_share": top / studies,
    }
    return pd.DataFrame(columns).reset_index()


def _accuracy(estimates: pd.DataFrame, keys: list[str]) -> pd.DataFrame:
    """Each statistic is taken within a study and then averaged, so its Monte Carlo error is a plain SE."""
    true, keys = estimates["true_value"], ["true_model", *keys]
    scored = estimates.assign(
        error=estimates["mean"] - true,
        squared_error=(estimates["mean"] - true) ** 2,
        covered=(estimates["hdi_low"] <= true) & (true <= estimates["hdi_high"]),
    ).reset_index(drop=True)
    studies = scored.groupby([*keys, "replicate"], sort=False)
    each = studies[["error", "squared_error", "covered"]].mean()
    number = studies.ngroup()
    each["r"] = _correlations(scored[["true_value", "mean"]], number)
    each["rank_r"] = _correlations(studies[["true_value", "mean"]].rank(), number)
    across = each.groupby(keys, sort=False)
    mean, se = across.mean(), across.sem()
    columns = {
        "r": mean["r"],
        "r_se": se["r"],
        "band": mean["r"].map(recovery_band),
        "rank_r": mean["rank_r"],
        "bias": mean["error"],
        "bias_se": se["error"],
        "rmse": np.sqrt(mean["squared_error"]),
        "coverage": mean["covered"],
        "coverage_se": se["covered"],
        "replicates": across.size(),
    }
    table = pd.DataFrame(columns).reset_index().rename(columns={"true_model": "model"})
    return table.iloc[np.argsort(pd.factorize(table["model"])[0], kind="stable")].reset_index(drop=True)


def _correlations(pairs: pd.DataFrame, group: pd.Series) -> np.ndarray:
    """Pearson's r within each group; missing where the true values do not vary."""
    x, y = (column - column.groupby(group).transform("mean") for _, column in pairs.items())
    xy, xx, yy = (product.groupby(group).mean() for product in (x * y, x * x, y * y))
    varies = np.sqrt(xx) > 1e-4 * pairs.iloc[:, 0].abs().groupby(group).mean()
    return (xy / np.sqrt(xx * yy)).where(varies).to_numpy()


def _trade_offs(estimates: pd.DataFrame) -> pd.DataFrame:
    """The rank correlation between two parameters' errors: far from 0, one is mistaken for the other."""
    rows = []
    for model, own in estimates.groupby("true_model", sort=False):
        person = own.groupby("parameter", sort=False).cumcount()
        errors = own.assign(error=own["mean"] - own["true_value"], person=person)
        matrix = errors.pivot(index="person", columns="parameter", values="error").corr("spearman")
        names = own["parameter"].unique()
        rows += [(model, a, b, matrix.at[a, b]) for i, a in enumerate(names) for b in names[i + 1 :]]
    return pd.DataFrame(rows, columns=["model", "parameter", "other_parameter", "error_correlation"])
