"""Reliability of people's true values, from a fit in which they are correlated across visits."""

from collections.abc import Callable
from itertools import combinations
from typing import cast

import numpy as np
import pandas as pd

from painfit.analysis.agreement import koo_li_band
from painfit.analysis.convergence import hdi
from painfit.modelling.parameter import Unit, unit_map
from painfit.modelling.populations import DEGREES, StudentPopulation
from painfit.studies.fitting.estimates import people_at
from painfit.studies.fitting.preparation import Problem
from painfit.studies.fitting.sampling import Fit
from painfit.studies.reliability.classical import interval
from painfit.tasks import TASKS

STAND_INS, SIMULATED_DRAWS = 1000, 1000
T_VARIANCE = DEGREES / (DEGREES - 2)  # of a Student-t with a scale of 1
WIDEST_INFORMED = 0.5  # the share of an ICC's possible range that its interval may span

Statistics = dict[str, np.ndarray]  # draws by name


def conversion(problem: Problem, unit: Unit) -> tuple[Callable[[np.ndarray], np.ndarray], str]:
    """How a quantity is expressed for repeatability, and its units then.

    The cued task follows Delgado-Sanchez et al. (2024): variances become SDs, on a scale of 0 to 10.
    """
    if unit == "none":
        return np.asarray, "no unit"
    if not TASKS[problem.scaled.trials.task].published_individually:
        return np.asarray, "points" if unit == "rating" else unit
    offset, factor = unit_map(unit, problem.rating_range)
    if unit == "squared points":
        return lambda values: np.sqrt(values / factor) / 10, "SD on 0-10"
    return lambda values: (values - offset) / factor / 10, "points on 0-10"


def joint_table(fit: Fit) -> pd.DataFrame:
    """A row for each quantity that differs between people."""
    problem, rows = fit.problem, []
    people, visits = problem.design.present.shape
    simulated = simulated_statistics(problem, fit.draws.pooled(SIMULATED_DRAWS)[0])
    exact = link_statistics(problem, np.concatenate(list(fit.draws.hyperparameters)))
    for quantity in problem.observer.reported:
        if quantity.name not in simulated:
            continue
        draws = simulated[quantity.name] | exact.get(quantity.name, {})
        summary = {name: (values.mean(), *map(float, hdi(values))) for name, values in draws.items()}
        icc, low, high = summary["consistency"]
        rows.append(
            {
                "parameter": quantity.name,
                "n": people,
                **interval("icc", icc, low, high),
                **interval("repeatability", np.median(draws["repeatability"]), *summary["repeatability"][1:]),
                "units": conversion(problem, quantity.unit)[1],
                "kind": "consistency",
                "band": koo_li_band(icc),
                "barely_informed": high - low > WIDEST_INFORMED * visits / (visits - 1),
                "left_out": 0,
                **interval("agreement", *summary["agreement"]),
                **interval("consistency", icc, low, high),
            }
        )
    return pd.DataFrame(rows)


def _visit_covariates(problem: Problem) -> np.ndarray:
    """(visit, term)."""
    return problem.design.coding.matrix(problem.design.cells)


def link_statistics(problem: Problem, hyperparameters: np.ndarray) -> dict[str, Statistics]:
    """Both ICCs of each parameter on its link scale, in closed form. Takes (draw, hyperparameter)."""
    population, columns, statistics = cast(StudentPopulation, problem.population), list(hyperparameters.T), {}
    correlations = population.parameter_correlations(columns)
    for parameter, group, r in zip(population.varying, population.groups(columns), correlations, strict=True):
        shifts = (_visit_covariates(problem) @ np.array(group.slopes)).var(axis=0, ddof=1)
        variance = T_VARIANCE * group.scale**2
        statistics[parameter.name] = {
            "consistency": r,
            "agreement": r * variance / (variance + shifts),
        }
    return statistics


def simulated_statistics(problem: Problem, hyperparameters: np.ndarray) -> dict[str, Statistics]:
    """Both ICCs and the repeatability of each quantity in its own units, among simulated people.

    Every draw has the same stand-in people, so that simulation adds nothing to the width of an interval.
    """
    population, covariates = cast(StudentPopulation, problem.population), _visit_covariates(problem)
    visits = len(covariates)
    independent = _uncorrelated_deviates(population.sizes.effects, visits)
    common = independent.mean(axis=1, keepdims=True)
    units = {quantity.name: quantity.unit for quantity in problem.observer.reported}
    parts: dict[str, list[Statistics]] = {}
    for some in np.array_split(hyperparameters, -(-len(hyperparameters) // 25)):
        r = np.array(population.deviate_correlations(list(some.T)))[:, None, :, None]
        # The square root of a matrix of equal correlations scales the mean and the departures from it.
        deviates = np.sqrt(1 + (visits - 1) * r) * common + np.sqrt(1 - r) * (independent - common)
        people = people_at(problem, some, deviates, list(covariates.T[..., None, None]))
        for name, values in people.items():
            if np.ptp(values, axis=2).min() > 0:  # not so for what is shared or fixed
                converted = conversion(problem, units[name])[0](values)
                parts.setdefault(name, []).append(_population_statistics(values, converted))
    return {
        name: {key: np.concatenate([part[key] for part in own]) for key in own[0]}
        for name, own in parts.items()
    }


def _uncorrelated_deviates(effects: int, visits: int) -> np.ndarray:
    """(effect, visit, 1, person): multivariate t over visits, with chance correlations taken out."""
    rng = np.random.default_rng(0)
    normal = rng.standard_normal((effects * visits, STAND_INS))
    normal -= normal.mean(axis=1, keepdims=True)
    normal = np.linalg.solve(np.linalg.cholesky(np.cov(normal)), normal)
    widths = np.sqrt(DEGREES / rng.chisquare(DEGREES, (effects, 1, 1, STAND_INS)))
    return normal.reshape(effects, visits, 1, STAND_INS) * widths


def _population_statistics(values: np.ndarray, converted: np.ndarray) -> Statistics:
    """Of values shaped (visit, draw, person)."""
    visits, variance = len(values), values.var(axis=2).mean(axis=0)
    covariance = (visits * values.mean(axis=0).var(axis=1) - variance) / (visits - 1)
    changes = np.hstack([np.abs(first - second) for first, second in combinations(converted, 2)])
    return {
        "consistency": covariance / variance,
        "agreement": covariance / (variance + values.mean(axis=2).var(axis=0, ddof=1)),
        # With normal changes this is the usual coefficient. A quantile also holds for these heavy tails.
        "repeatability": np.quantile(changes, 0.95, axis=1),
    }
