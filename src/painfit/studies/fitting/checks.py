"""Does the model reproduce the data, and do the data inform it?"""

from statistics import NormalDist

import numpy as np
import pandas as pd

from painfit.analysis.convergence import hdi
from painfit.analysis.modes import two_modes
from painfit.data.trials import BLOCK_COLUMNS
from painfit.modelling.observer import LATENTS
from painfit.modelling.parameter import Unit, unit_map
from painfit.modelling.populations import StudentPopulation
from painfit.studies.fitting import estimates
from painfit.studies.fitting.predictive import draw_ratings
from painfit.studies.fitting.preparation import Problem
from painfit.studies.fitting.sampling import Fit

REPLICATES = 200
BARELY_INFORMED = 0.5  # the data remove less than this share of the prior's variance


def trial_table(problem: Problem, parameters: np.ndarray) -> pd.DataFrame:
    """The posterior mean of each trial's hidden quantities. Those a model lacks are empty."""
    table = problem.scaled.trials.table
    names = (*LATENTS, "felt_stimulus")
    sums = sum(problem.cohort.record(part, names).sum(axis=0) for part in np.array_split(parameters, 20))
    result = table.filter(
        [
            "participant",
            *BLOCK_COLUMNS,
            "phase",
            "trial",
            "site",
            "cue",
            "cue_type",
            "stimulus",
            "response_type",
            "rating",
        ]
    )
    units: dict[str, Unit] = {"prediction_error": "points", "learning_rate": "none"}
    for name, values in zip(names, np.asarray(sums) / len(parameters), strict=True):
        offset, factor = unit_map(units.get(name, "rating"), problem.rating_range)
        result[name] = offset + factor * values[np.argsort(problem.rows)]
    return result


def _statistics(ratings: np.ndarray, stimulus: np.ndarray) -> dict[str, np.ndarray]:
    """Of ratings shaped (replicate, trial)."""
    centred = ratings - ratings.mean(axis=1, keepdims=True)
    sd, spread = centred.std(axis=1), stimulus.std()

    def correlation(products: np.ndarray, scale: np.ndarray) -> np.ndarray:
        return products.mean(axis=1) / np.maximum(scale, 1e-12)

    return {
        "mean": ratings.mean(axis=1),
        "sd": sd,
        "stimulus_correlation": correlation(centred * (stimulus - stimulus.mean()), sd * spread),
        "autocorrelation": correlation(centred[:, 1:] * centred[:, :-1], sd**2),
    }


def predictive_checks(problem: Problem, parameters: np.ndarray, rng: np.random.Generator) -> pd.DataFrame:
    """Each person's statistics in each condition, beside those of answers simulated from these parameters."""
    table = problem.scaled.trials.table
    parts = [draw_ratings(problem, part, rng) for part in np.array_split(parameters, 4)]
    checks = [
        _checked(table, np.vstack([table[name], *(part[name] for part in parts)]), name) for name in parts[0]
    ]
    return pd.concat([rows for rows in checks if len(rows)] or checks[:1], ignore_index=True)


def _checked(table: pd.DataFrame, ratings: np.ndarray, outcome: str) -> pd.DataFrame:
    """`ratings` are the observed answers, and then the simulated ones."""
    keys = [name for name in ("participant", "condition") if name in table]
    stimulus, labels, values = table["stimulus"].to_numpy(), [], []
    for key, rows in table.groupby(keys, sort=False).indices.items():
        if len(rows := rows[np.isfinite(ratings[0, rows])]) >= 3:
            for name, value in _statistics(ratings[:, rows], stimulus[rows]).items():
                labels.append((*(key if isinstance(key, tuple) else [key]), outcome, name))
                values.append(value)
    observed, simulated = np.hsplit(np.reshape(values, (-1, len(ratings))), [1])
    below = (simulated < observed).mean(axis=1) + (simulated == observed).mean(axis=1) / 2
    low, high = hdi(simulated)
    return pd.DataFrame(labels, columns=[*keys, "outcome", "statistic"]).assign(
        observed=observed[:, 0],
        predicted=simulated.mean(axis=1),
        hdi_low=low,
        hdi_high=high,
        p=2 * np.minimum(below, 1 - below),
    )


def prior_checks(problem: Problem, rng: np.random.Generator) -> pd.DataFrame:
    """The range of each statistic that the priors alone allow a person, and the share of people inside it."""
    population = problem.population
    assert isinstance(population, StudentPopulation)
    hyperparameters = population.sample_hyperparameters(rng, REPLICATES)
    deviates = population.sample_deviates(rng, (REPLICATES, *problem.design.present.shape))
    effects = np.stack(
        population.effects_at(list(hyperparameters.T[..., None, None]), (), list(deviates)), axis=-1
    )
    checks = predictive_checks(problem, estimates.parameter_values(population, hyperparameters, effects), rng)
    checks["share_inside"] = checks["observed"].between(checks["hdi_low"], checks["hdi_high"])
    columns = ["observed", "predicted", "hdi_low", "hdi_high", "share_inside"]
    return checks.groupby(["outcome", "statistic"], sort=False, as_index=False)[columns].mean()


def _contraction(posterior: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """1 - posterior / prior variance along the first axis, on the scale where the prior is normal."""
    chances = np.linspace(0.005, 0.995, 100)
    scores = np.interp(
        posterior, np.quantile(prior, chances), [NormalDist().inv_cdf(chance) for chance in chances]
    )
    return 1 - scores.var(axis=0)


def with_prior_sensitivity(fit: Fit, rng: np.random.Generator) -> dict[str, pd.DataFrame]:
    """The fit's tables, flagged. A person's prior is their population; the group's is the stated one."""
    problem, population, tables = fit.problem, fit.problem.population, dict(fit.tables)
    hyperparameters = fit.draws.pooled(1000)[0]
    anyone = estimates.people_at(
        problem, hyperparameters, population.sample_deviates(rng, (len(hyperparameters), 4))
    )
    person, cell = np.nonzero(problem.design.present)
    every = max(1, fit.draws.hyperparameters.shape[1] // 250)
    own = [
        _contraction(v[:, ::every, person, cell].reshape(-1, len(person)), anyone[n])
        for n, v in fit.individual.items()
    ]
    contractions = {"participants": np.stack(own, axis=1).ravel()}
    if isinstance(population, StudentPopulation):
        unseen = population.sample_hyperparameters(rng, 1000)
        for name, drawn, compute in (
            ("group", fit.group, estimates.group_draws),
            ("effects", fit.effects, estimates.effect_draws),
        ):
            prior = compute(problem, unseen)
            contractions[name] = np.array(
                [_contraction(values.ravel(), prior[key]) for key, values in drawn.items()]
            )
    for name, contraction in contractions.items():
        tables[name] = tables[name].assign(
            contraction=contraction, prior_sensitive=contraction < BARELY_INFORMED
        )
    return tables


def mode_table(fit: Fit) -> pd.DataFrame:
    """The people whose ratings have two distinct explanations, each by the parameter that shows it best."""
    problem, rows = fit.problem, []
    effects = fit.draws.effects.reshape(-1, *fit.draws.effects.shape[2:])[
        ..., : len(problem.population.varying)
    ]
    for person, cell in zip(*np.nonzero(problem.design.present), strict=True):
        splits, depths = two_modes(effects[:, person, cell].T)
        if depths.max() > 0:
            index = depths.argmax()
            name, upper = (
                problem.population.varying[index].name,
                effects[:, person, cell, index] > splits[index],
            )
            values = fit.individual[name][:, :, person, cell].ravel()
            rows.append(
                (
                    problem.design.people[person],
                    name,
                    np.median(values[~upper]),
                    np.median(values[upper]),
                    upper.mean(),
                )
            )
    return pd.DataFrame(
        rows, columns=["participant", "parameter", "low_mode", "high_mode", "high_mode_weight"]
    )
