"""New people's parameters, where they stand in the reference group, and whether the model suits them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from painfit.analysis.convergence import hdi
from painfit.analysis.psis import pareto_k_limit, psis
from painfit.engine.newcomers import sample_newcomers
from painfit.studies.fitting import checks, estimates
from painfit.studies.fitting.effects import Design
from painfit.studies.fitting.preparation import Problem, Scaled, make_problem
from painfit.studies.scoring.reference import Reference

DRAWS = 2000
FEWEST_TO_CHECK = 10  # ratings
RARE = 0.01  # a predictive check fails below this p
LITTLE_EXPLAINED = 0.1  # share of the ratings' variance


@dataclass(frozen=True)
class Phenotype:
    """One person in one visit or condition."""

    labels: dict[str, str]
    reference: Reference
    problem: Problem
    covariates: np.ndarray  # (term,)
    source: np.ndarray  # (draw,): which of the reference's draws goes with each draw
    effects: np.ndarray  # (draw, effect)
    names: list[str]
    values: np.ndarray  # (name, draw), in the study's units
    facts: dict[str, Any]  # about the sampling and the fit


def estimate_phenotypes(
    reference: Reference,
    scaled: Scaled,
    keys: Sequence[str],
    covariates: np.ndarray,
    rng: np.random.Generator,
) -> tuple[list[Phenotype], pd.DataFrame]:
    """One for each combination of `keys`, and the table of trials. `covariates` is (trial, term)."""
    table = scaled.trials.table
    unit = table.groupby(list(keys), sort=False).ngroup().to_numpy()
    first = np.unique(unit, return_index=True)[1]
    # To the engine, each visit or condition is a person.
    design = Design([], pd.DataFrame(index=[0]), unit, 0 * unit, reference.coding, covariates[first, None])
    apart = replace(scaled, trials=replace(scaled.trials, table=table.assign(participant=unit)))
    problem = make_problem(reference.observer, reference.population, design, apart)
    found = sample_newcomers(
        problem.cohort, reference.population, reference.hyperparameters, DRAWS, psis, rng, pareto_k_limit
    )

    by_hyperparameter = list(np.moveaxis(reference.hyperparameters[found.source], -1, 0))
    own = reference.population.parameters(by_hyperparameter, list(np.moveaxis(found.effects[:, :, 0], -1, 0)))
    reported = estimates.reported_values(reference.observer, own, problem.rating_range)
    names = [name for name in reported if name not in estimates.shared_names(reference.observer)]
    values = np.stack([reported[name].T for name in names], axis=1)

    parameters = np.stack([p[: checks.REPLICATES, :, None] for p in np.broadcast_arrays(*own)], axis=-1)
    trials = checks.trial_table(problem, parameters)
    fit = _fit_facts(trials, checks.predictive_checks(problem, parameters, rng))
    phenotypes = [
        Phenotype(
            dict(zip(keys, labels, strict=True)),
            reference,
            problem,
            covariates[first[i]],
            found.source[:, i],
            found.effects[:, i, 0],
            names,
            values[i],
            fit[i] | {"ess": found.ess[i], "pareto_k": found.pareto_k[i], "converged": found.converged[i]},
        )
        for i, labels in enumerate(table[list(keys)].to_numpy()[first])
    ]
    return phenotypes, trials.assign(**{name: table[name] for name in keys})


def _fit_facts(trials: pd.DataFrame, predictive: pd.DataFrame) -> list[dict[str, Any]]:
    failed, facts = predictive[predictive["p"] < RARE], []
    ratings, predicted = trials[["rating", "predicted_rating"]].to_numpy(float).T
    for unit, rows in sorted(trials.groupby("participant").indices.items()):
        rows = rows[np.isfinite(ratings[rows])]
        misses = list(dict.fromkeys(failed["statistic"][failed["participant"] == unit]))
        explained, verdict = np.nan, "unknown"
        if len(rows) >= FEWEST_TO_CHECK:
            variance, error = ratings[rows].var(), np.mean((ratings[rows] - predicted[rows]) ** 2)
            explained = max(1 - error / variance, 0.0) if variance > 0 else 0.0
            verdict = "poor" if explained < LITTLE_EXPLAINED else "partial" if misses else "good"
        facts.append(
            {"ratings": len(rows), "fit": verdict, "explained": explained, "failed_checks": " ".join(misses)}
        )
    return facts


def score_rows(phenotypes: Sequence[Phenotype]) -> list[dict[str, Any]]:
    """For people with one reference: columns with a value for each score."""
    rows, last = {}, None
    for index, item in sorted(enumerate(phenotypes), key=lambda pair: tuple(pair[1].covariates)):
        if last is None or not np.array_equal(last, item.covariates):
            by_name, last = item.reference.stand_ins(item.problem, item.covariates), item.covariates
            group = [by_name[name].astype(np.float32) for name in item.names]
            usual = {"reference_mean": [by_name[name].mean() for name in item.names]}
            usual["reference_median"] = [np.median(by_name[name][::10]) for name in item.names]
        # Each draw is ranked in the population that it was drawn with, so the norms' uncertainty is kept.
        percentiles = np.stack(
            [
                100 * np.count_nonzero(others[item.source] < own[:, None], axis=1) / others.shape[1]
                for others, own in zip(group, item.values.astype(np.float32), strict=True)
            ]
        )
        contraction = 1 - percentiles.var(axis=1) / (100**2 / 12)  # before any trial, a rank is uniform
        columns = {"parameter": item.names, "mean": item.values.mean(axis=1), "sd": item.values.std(axis=1)}
        columns |= dict(zip(("hdi_low", "hdi_high"), hdi(item.values), strict=True))
        columns["percentile"] = percentiles.mean(axis=1)
        ends = np.percentile(percentiles, [2.5, 97.5], axis=1)
        columns |= dict(zip(("percentile_low", "percentile_high"), ends, strict=True)) | usual
        columns |= {"contraction": contraction, "barely_informed": contraction < checks.BARELY_INFORMED}
        rows[index] = item.labels | columns
    return [rows[index] for index in sorted(rows)]
