"""Turn the sampler's draws into the quantities that are reported, in the study's own units."""

from collections.abc import Sequence
from functools import cache

import numpy as np
import pandas as pd

from painfit.analysis.convergence import summarise
from painfit.engine.sampler import Draws
from painfit.modelling.observer import Observer
from painfit.modelling.parameter import unit_map
from painfit.modelling.published_population import Population, PublishedPopulation
from painfit.studies.fitting.preparation import Problem

Quantities = dict[tuple[str, str], np.ndarray]  # draws by (parameter, statistic or term)

STAND_INS = 64  # people who represent the population when its mean and SD are worked out


def parameter_values(population: Population, hyperparameters: np.ndarray, effects: np.ndarray) -> np.ndarray:
    """(..., person, cell, parameter) on the models' scale, for draws of hyperparameters and effects."""
    values = population.parameters(
        list(np.moveaxis(hyperparameters, -1, 0)[..., None, None]), list(np.moveaxis(effects, -1, 0))
    )
    return np.stack(np.broadcast_arrays(*values), axis=-1)


def reported_values(
    observer: Observer, parameters: Sequence, rating_range: tuple[float, float]
) -> dict[str, np.ndarray]:
    """Every free and derived quantity in the study's units, from a value or array for each parameter."""
    values = observer.report(np.broadcast_arrays(*parameters))
    maps = {quantity.name: unit_map(quantity.unit, rating_range) for quantity in observer.reported}
    return {name: maps[name][0] + maps[name][1] * value for name, value in values.items()}


def individual_draws(problem: Problem, draws: Draws) -> dict[str, np.ndarray]:
    """(chain, draw, person, cell) for each quantity that differs between people."""
    parameters = np.moveaxis(
        parameter_values(problem.population, draws.hyperparameters, draws.effects), -1, 0
    )
    values = reported_values(problem.observer, list(parameters), problem.rating_range)
    return {name: value for name, value in values.items() if name not in shared_names(problem.observer)}


def shared_names(observer: Observer) -> list[str]:
    return [p.name for p in observer.parameters if p.shared and p.fixed is None]


def people_at(
    problem: Problem, hyperparameters: np.ndarray, deviates: np.ndarray, covariates: Sequence = ()
) -> dict[str, np.ndarray]:
    """Reported values (..., person) for draws (..., hyperparameter) and deviates (effect, ..., person)."""
    by_hyperparameter = list(np.moveaxis(hyperparameters, -1, 0)[..., None])
    effects = problem.population.effects_at(by_hyperparameter, covariates, list(deviates))
    return reported_values(
        problem.observer, problem.population.parameters(by_hyperparameter, effects), problem.rating_range
    )


@cache
def _stand_ins(population: Population) -> tuple[np.ndarray, np.ndarray]:
    """Deviates (effect, person) that each stand for an equal slice of the population, and the median's."""
    rng = np.random.default_rng(0)
    many = np.sort(population.sample_deviates(rng, (STAND_INS * 500,)), axis=1)
    if many.min(axis=1).max() < 0:  # symmetric: remove the sampling error from the mean and median
        many = (many - many[:, ::-1]) / 2
    slices = many.reshape(len(many), STAND_INS, -1).mean(axis=2)
    deviates = rng.permuted(slices, axis=1)
    if len(deviates) > len(population.varying):  # the factor must not go with the others by chance
        own, factor = deviates[:-1].T, deviates[-1]
        apart = factor - own @ np.linalg.lstsq(own, factor)[0]
        deviates[-1] = apart * factor.std() / apart.std()
    return deviates, np.median(many, axis=1, keepdims=True)


def group_draws(problem: Problem, hyperparameters: np.ndarray) -> Quantities:
    """The population's mean, median and SD, at average covariates, for draws (..., hyperparameter)."""
    population, shared = problem.population, shared_names(problem.observer)
    stand_ins, middle = _stand_ins(population)
    typical = people_at(problem, hyperparameters, middle)
    quantities: Quantities = {}
    if population.pooled:
        for name, values in people_at(problem, hyperparameters, stand_ins).items():
            if name not in shared:
                quantities[name, "mean"], quantities[name, "sd"] = values.mean(axis=-1), values.std(axis=-1)
                quantities[name, "median"] = typical[name][..., 0]
        columns = list(np.moveaxis(hyperparameters, -1, 0))
        if isinstance(population, PublishedPopulation):
            for p, group in zip(population.varying, population.groups(columns), strict=True):
                quantities[p.name, "mu"], quantities[p.name, "sigma"] = group.location, group.scale
        elif population.n_cells > 1:
            for p, r in zip(population.varying, population.parameter_correlations(columns), strict=True):
                quantities[p.name, "correlation"] = r
    order = [quantity.name for quantity in problem.observer.reported]
    quantities |= {(name, "shared"): typical[name][..., 0] for name in shared}
    return dict(sorted(quantities.items(), key=lambda item: order.index(item[0][0])))


def effect_draws(problem: Problem, hyperparameters: np.ndarray) -> Quantities:
    """What each term adds to the median person's value, from the reference levels and average numbers."""
    coding, middle = problem.design.coding, _stand_ins(problem.population)[1]
    quantities: Quantities = {}
    for index, (term, factors) in enumerate(coding.terms.items()):
        numbers = [coding.units[name] for name, level in factors if level is None]
        ends = (-0.25, 0.25) if numbers else (0.0, 1.0)  # a number's slope is taken across one SD
        low, high = (
            people_at(
                problem, hyperparameters, middle, list(end * np.eye(len(coding.terms))[index] - coding.means)
            )
            for end in ends
        )
        for name in low.keys() - shared_names(problem.observer):
            quantities[name, term] = (high[name] - low[name])[..., 0] / (
                (ends[1] - ends[0]) * np.prod(numbers)
            )
    order = [quantity.name for quantity in problem.observer.reported]
    return dict(sorted(quantities.items(), key=lambda item: order.index(item[0][0])))


def summary_table(quantities: Quantities, second: str) -> pd.DataFrame:
    """A row for each (chain, draw) array."""
    draws = np.stack(list(quantities.values())) if quantities else np.empty((0, 1, 4))
    labels = pd.DataFrame(list(quantities), columns=["parameter", second])
    return labels.assign(**summarise(draws))


def participant_table(problem: Problem, individual: dict[str, np.ndarray]) -> pd.DataFrame:
    """A row for each person, cell with trials, and quantity."""
    design, names = problem.design, list(individual)
    person, cell = np.nonzero(design.present)
    summaries = [summarise(np.moveaxis(values[:, :, person, cell], -1, 0)) for values in individual.values()]
    table = design.cells.iloc[np.repeat(cell, len(names))].reset_index(drop=True)
    table.insert(0, "participant", np.repeat(np.array(design.people, dtype=object)[person], len(names)))
    table["parameter"] = np.tile(names, len(person))
    return table.assign(
        **{key: np.stack([s[key] for s in summaries], axis=1).ravel() for key in summaries[0]}
    )
