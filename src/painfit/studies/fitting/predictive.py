"""Ratings made by a model, through the same step function that is fitted."""

import math
from dataclasses import replace
from functools import cache
from typing import cast

import numpy as np

from painfit.engine.cohort import Cohort
from painfit.modelling.model import Values
from painfit.modelling.observer import ANSWER, DEVIATE, DRAWN, UNIFORM, Observer
from painfit.studies.fitting.preparation import Problem


def draw_ratings(problem: Problem, parameters: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each outcome as (draw, table row) in the study's units, drawn trial by trial. Every row gets a value.

    `parameters` is (draw, person, cell, parameter) on the models' scale.
    """
    outcomes, cohort = problem.observer.outcomes, problem.cohort
    answers = simulating(cohort, np.ones(len(cohort.person))).record(
        parameters,
        tuple(ANSWER.format(outcome.name) for outcome in outcomes),
        random_columns(problem.observer, cohort, parameters, rng),
    )
    in_table_order = answers[..., np.argsort(problem.rows)].swapaxes(0, 1)
    return {
        outcome.name: outcome.in_study_units(values, problem.rating_range)
        for outcome, values in zip(outcomes, in_table_order, strict=True)
    }


def simulating(cohort: Cohort, drawn: np.ndarray) -> Cohort:
    """The cohort with an observer that draws the answers of these trials, and is given the others."""
    observer = replace(cast(Observer, cohort.likelihood), simulates=True)
    values = np.zeros((len(drawn), len(observer.columns)))
    values[:, : cohort.values.shape[1]] = cohort.values
    values[:, observer.columns.index(DRAWN)] = drawn
    return replace(cohort, likelihood=observer, values=values)


def random_columns(
    observer: Observer, cohort: Cohort, parameters: np.ndarray, rng: np.random.Generator
) -> dict[str, np.ndarray]:
    """What a simulating observer draws its answers from, as (draw, trial).

    A trial's normal deviates come one from each slice of the distribution, which steadies means over draws.
    """
    shape, names = (len(parameters), len(cohort.person)), [q.name for q in observer.parameters]
    own = {
        q.name: parameters[:, cohort.person, cohort.cell, names.index(q.name)]
        for q in observer.response.parameters
    }
    columns = {UNIFORM: rng.random(shape)}
    for outcome in observer.outcomes:
        areas = (np.arange(len(parameters))[:, None] + rng.random(shape)) / len(parameters)
        normal = rng.permuted(np.interp(areas, *_normal_cdf()), axis=0)
        widths = outcome.response.widths(rng, shape, Values("parameter", own))
        columns[DEVIATE.format(outcome.name)] = normal * widths
    return columns


@cache
def _normal_cdf() -> tuple[np.ndarray, np.ndarray]:
    """Areas, and the deviates that have them below. It inverts to 0.00002, and SciPy is slow to import."""
    deviates = np.linspace(-7, 7, 4001)
    return np.array([math.erfc(-z / math.sqrt(2)) / 2 for z in deviates]), deviates
