"""The analyses of Delgado-Sanchez et al. (2024) that go beyond fitting and comparing models."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace

import numpy as np
import pandas as pd

from painfit.analysis.generative import describe_ratings, mixed_model
from painfit.data.trials import Trials
from painfit.errors import InputError
from painfit.modelling.cue import CUE_TRAIT
from painfit.studies.fitting.cross_validation import unit_shift
from painfit.studies.fitting.effects import as_text
from painfit.studies.fitting.job import FitJob, plan_fits, run_fits
from painfit.studies.fitting.sampling import Fit
from painfit.studies.fitting.settings import Settings
from painfit.studies.storage.results import Results
from painfit.tasks import TASKS

Tables = dict[str, pd.DataFrame]

LIKELIHOOD_DRAWS = 100
FEWEST_TO_CORRELATE = 4


def log_likelihood(fit: Fit) -> Tables:
    """The posterior mean of the log-likelihood, for each rated trial."""
    cohort = fit.problem.cohort
    (values,) = cohort.record(fit.parameters(LIKELIHOOD_DRAWS), ("log_likelihood",)).mean(axis=0)
    has_rating = fit.problem.scaled.trials.table["rating"].notna().to_numpy()
    rated = (values + unit_shift(fit))[has_rating[fit.problem.rows]]
    return {"log_likelihood": pd.DataFrame({"trials": [len(rated)], "mean_log_likelihood": [rated.mean()]})}


def descriptives(job: FitJob, results: Results) -> Tables:
    """Table 3: the ratings at each cue and each stimulus."""
    table = job.trials.table
    factors = ["cue_mean" if TASKS[job.trials.task].stated_cues else "cue", "stimulus"]
    rows = describe_ratings(table, factors, keys := _visit_columns(job))
    return {"descriptives": rows.assign(**{name: as_text(rows[name]) for name in keys})}


def generative_check(job: FitJob, results: Results) -> Tables:
    """Table 4: how much of the ratings do a model's noise-free ratings explain?"""
    keys, rows, reasons = [*_visit_columns(job), "model"], [], []
    for labels, trials in results.trials.groupby(keys, sort=False):
        try:
            line = mixed_model(
                *(trials[name].to_numpy() for name in ("rating", "predicted_rating", "participant"))
            )
            rows.append(dict(zip(keys, labels, strict=True)) | asdict(line))
        except InputError as reason:
            reasons.append(f"For {', '.join(map(str, labels))}: {reason}")
    if reasons:
        results.manifest["left_out"]["generative_check"] = reasons[0]
    return {"generative_check": pd.DataFrame(rows)} if rows else {}


def published_phenotypes(job: FitJob, results: Results, progress: bool = False) -> Tables:
    """The paper's own estimates for each person and visit, to set beside the literature."""
    refit = run_fits(plan_fits(job.trials, job.settings.as_published([CUE_TRAIT])), progress, checked=False)
    table = refit.participants.assign(converged=refit.converged)
    table.insert(table.columns.get_loc("model"), "method", "published")
    return {"published_phenotypes": table}


def low_spread(job: FitJob, results: Results, progress: bool = False) -> Tables:
    """Section 2.3: a cue of low spread all but names the stimulus, so refit without such cues."""
    table = job.trials.table
    limit = table["cue_sd"].max() / 2
    kept = table[table["cue_sd"] > limit].reset_index(drop=True)
    if table["cue_sd"].nunique() == 1:
        raise InputError("All cues have the same spread, so there are no low-spread cues to leave out.")
    if len(kept) == len(table):
        raise InputError("No cue has a low spread: each has over half the widest cue's.")
    if kept[["cue_sd", "cue_mean"]].nunique().min() < 2:
        raise InputError(
            f"The cues with an SD above {limit:g} all have one spread or one mean, so a fit to them alone "
            "could not separate the cue from the trait."
        )
    model = results.manifest["featured_model"]
    fits = [(job.settings, model, results.participants)]
    if "published_phenotypes" in results.tables:
        fits.append((job.settings.as_published([CUE_TRAIT]), CUE_TRAIT.name, results.published_phenotypes))
    trials = replace(job.trials, table=kept)
    both = pd.concat([_refit(trials, *fit, progress) for fit in fits], ignore_index=True)
    r_all, r_kept = (_correlation(rows["cue_mean"], rows["stimulus"]) for rows in (table, kept))
    results.manifest["low_spread"] = {
        "highest_sd_dropped": float(limit),
        "trials": (len(table), len(kept)),
        "cue_stimulus_r": (r_all, r_kept),
    }
    correlations = pd.DataFrame(_variance_correlations(both))
    return {"low_spread": both} | ({"low_spread_correlation": correlations} if len(correlations) else {})


def _refit(
    trials: Trials, settings: Settings, model: str, before: pd.DataFrame, progress: bool
) -> pd.DataFrame:
    """Each person's estimates from these trials, beside those from all trials."""
    job = plan_fits(trials, replace(settings, compare=False))
    job = replace(job, problems=[(level, p) for level, p in job.problems if p.observer.name == model])
    refit = run_fits(job, progress, checked=False)
    keys = list(refit.participants.loc[:, :"parameter"])
    both = refit.participants.merge(before[[*keys, "mean"]], on=keys, suffixes=("", "_all_cues"))
    others = [name for name in keys if name not in ("model", "participant", "parameter")]
    both = both.assign(method=settings.method, subset=_subset(both, others), converged=refit.converged)
    labels = ["method", "model", "subset", "participant", "parameter"]
    return both[[*labels, "mean_all_cues", "mean", "hdi_low", "hdi_high", "converged"]]


def _variance_correlations(both: pd.DataFrame) -> Iterator[dict]:
    """Across people, between the stimulus variance and the cue variance. The paper asks for under 0.7."""
    keys, pair = ["method", "model", "subset"], ["stimulus_variance", "cue_variance"]
    for labels, rows in both[both["parameter"].isin(pair)].groupby(keys, sort=False):
        wide = rows.pivot(index="participant", columns="parameter", values=["mean_all_cues", "mean"])
        if len(wide) >= FEWEST_TO_CORRELATE and rows["parameter"].nunique() == 2:
            r_all, r_kept = (_correlation(*wide[name].to_numpy().T) for name in ("mean_all_cues", "mean"))
            yield dict(zip(keys, labels, strict=True)) | {"n": len(wide), "r_all_cues": r_all, "r": r_kept}


def _correlation(x: np.ndarray | pd.Series, y: np.ndarray | pd.Series) -> float | None:
    return float(np.corrcoef(x, y)[0, 1]) if np.ptp(x) and np.ptp(y) else None


def _subset(rows: pd.DataFrame, columns: Sequence[str]) -> list[str]:
    return [
        ", ".join(f"{name} {value}" for name, value in zip(columns, row, strict=True)) or "all"
        for row in rows[list(columns)].to_numpy()
    ]


def _visit_columns(job: FitJob) -> list[str]:
    return [name for name in dict.fromkeys([job.settings.by, "session"]) if name and name in job.trials.table]
