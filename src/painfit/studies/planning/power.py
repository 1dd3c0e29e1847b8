"""Power by simulation: the share of studies of each design and size that reach their goal."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from painfit.analysis.agreement import icc_agreement, icc_sample_size
from painfit.studies.fitting.sampling import Fit
from painfit.studies.fitting.settings import Settings
from painfit.studies.planning.replicate_fits import refit
from painfit.studies.planning.replicates import Key, Tables
from painfit.studies.planning.scenario import Scenario, Simulation

SIZED_DESIGN = ["design", "participants", "trials"]
CASE = [*SIZED_DESIGN, "true_model"]
TARGETS = {"difference": ["parameter", "term"], "models": [], "reliability": ["parameter"]}
QUESTIONS = (*TARGETS, "icc")
_Z = 1.959964


@dataclass(frozen=True)
class Power:
    """Called with a key, it runs that replicate. Each row of its `outcomes` is a goal, reached or not."""

    question: str
    scenarios: Mapping[tuple, Sequence[Scenario]]  # by the values of CASE
    settings: Settings
    minimum_icc: float

    def __call__(self, key: Key) -> Tables:
        examine = {"difference": _differences, "reliability": self._reliabilities}.get(self.question)
        tables = refit(self.scenarios[tuple(key[name] for name in CASE)], key, self.settings, examine)
        if "comparisons" in tables:
            tables["outcomes"] = _selection(tables["comparisons"], key["true_model"])
        return tables

    def _reliabilities(self, study: Simulation, fits: list[Fit]) -> Tables:
        """The agreement of estimates from each visit alone, as the `separate` estimator of `reliability`."""
        estimates = [
            fit.tables["participants"].set_index(["parameter", "participant"])["mean"] for fit in fits
        ]
        rows = []
        for name, scores in pd.concat(estimates, axis=1).groupby("parameter", sort=False):
            icc = icc_agreement(scores.to_numpy())
            rows.append((name, icc.icc, icc.low, icc.high, icc.low > self.minimum_icc))
        return {"outcomes": pd.DataFrame(rows, columns=["parameter", "estimate", "low", "high", "reached"])}


def _differences(study: Simulation, fits: list[Fit]) -> Tables:
    """A difference is found if its interval excludes 0, and not on the wrong side."""
    truth = study.population.rename(columns={"statistic": "term", "value": "true_value"})
    rows = fits[0].tables["effects"].merge(truth, on=["parameter", "term"])
    rows = rows.rename(columns={"mean": "estimate", "hdi_low": "low", "hdi_high": "high"})
    above, below, true = rows["low"] > 0, rows["high"] < 0, rows["true_value"]
    rows["reached"] = (above & (true >= 0)) | (below & (true <= 0))
    return {"outcomes": rows[["parameter", "term", "true_value", "estimate", "low", "high", "reached"]]}


def _selection(ranking: pd.DataFrame, true_model: str) -> pd.DataFrame:
    """The estimate is the true model's lead in ELPD over its best rival."""
    true = ranking["model"] == true_model
    lead = ranking.loc[true, "elpd"].item() - ranking.loc[~true, "elpd"].max()
    return pd.DataFrame({"estimate": [lead], "reached": [ranking.loc[true, "preferred"].item()]})


def power_tables(question: str, replicates: Tables, goal: float) -> Tables:
    """A study with a failed fit counts as one that missed its goal."""
    if "outcomes" not in replicates:
        return replicates
    targets, outcomes = TARGETS[question], replicates["outcomes"]
    failed = replicates["diagnostics"].groupby([*CASE, "replicate"], sort=False)["failed"].any()
    studies = failed.groupby(CASE, sort=False).agg(replicates="size", failed="sum").reset_index()
    if targets:
        studies = studies.merge(outcomes[["true_model", *targets]].drop_duplicates())
    means = {name: (name, "mean") for name in ("true_value", "estimate") if name in outcomes}
    found = outcomes.groupby([*CASE, *targets]).agg(**means, reached=("reached", "sum")).reset_index()
    table = studies.merge(found, how="left").fillna({"reached": 0}).astype({"reached": int})
    table = table[[*CASE, *targets, *means, "replicates", "failed", "reached"]]
    table = table.assign(**share_columns(table["reached"], table["replicates"]))
    tables = {"power": table.rename(columns={"true_model": "model"})}
    tables["needed"] = _needed(tables["power"], targets, goal)
    if question == "models":
        tables["design_ranking"] = _design_ranking(tables["power"])
    return tables | replicates


def share_columns(reached: pd.Series, total: pd.Series) -> dict[str, pd.Series]:
    """A share with its Monte Carlo SE and Wilson's 95% interval, which has a width even at 0 and 1."""
    share, centre = reached / total, (reached + _Z**2 / 2) / (total + _Z**2)
    margin = _Z * np.sqrt(total * share * (1 - share) + _Z**2 / 4) / (total + _Z**2)
    return {
        "power": share,
        "power_se": np.sqrt(share * (1 - share) / total),
        "power_low": (centre - margin).clip(0, share),
        "power_high": (centre + margin).clip(share, 1),
    }


def _needed(power: pd.DataFrame, targets: list[str], goal: float) -> pd.DataFrame:
    """The fewest people tried from which on the power, or the low end of its interval, is at the goal."""
    keys = ["design", "trials", "model", *targets]
    downward = power.sort_values("participants", ascending=False)
    sizes = power[keys].copy()
    for name, column in (("participants", "power"), ("participants_to_be_sure", "power_low")):
        holds = downward.groupby(keys)[column].cummin() >= goal
        sizes[name] = downward["participants"].where(holds)
    return sizes.groupby(keys, sort=False).min().reset_index()


def _design_ranking(power: pd.DataFrame) -> pd.DataFrame:
    """At each size, by the share of studies that select their true model, and then by its least lead."""
    table = (
        power.groupby(SIZED_DESIGN, sort=False)
        .agg(
            reached=("reached", "sum"),
            replicates=("replicates", "sum"),
            weakest_power=("power", "min"),
            least_elpd_lead=("estimate", "min"),
        )
        .reset_index()
    )
    table = table.assign(**share_columns(table["reached"], table["replicates"]))
    table = table.sort_values(["power", "least_elpd_lead"], ascending=False, ignore_index=True)
    table.insert(0, "rank", table.groupby("participants").cumcount() + 1)
    return table.sort_values(["participants", "rank"], ignore_index=True)


def analytic_sizes(expected: pd.DataFrame, minimum: float, visits: int, goal: float) -> pd.DataFrame:
    """The people needed to show that each `expected_icc` exceeds the minimum; empty where it does not."""
    sizes = [
        icc_sample_size(icc, minimum, visits, goal) if minimum < icc < 1 else np.nan
        for icc in expected["expected_icc"]
    ]
    return expected.assign(minimum_icc=minimum, participants=sizes)
