"""Ratings made by a model, through the same step function that is fitted."""

from collections.abc import Mapping
from dataclasses import replace
from typing import cast

import numpy as np
import pandas as pd

from painfit.data.read import read_trials
from painfit.data.trials import block_keys
from painfit.engine.cohort import Cohort
from painfit.modelling.model import Model, Values
from painfit.modelling.observer import ANSWER, DEVIATE, DRAWN, UNIFORM, Observer
from painfit.modelling.populations import StudentPopulation
from painfit.schedules.confidence import simulated_confidence
from painfit.studies.fitting.effects import make_design
from painfit.studies.fitting.preparation import Problem, make_observers, make_problem, scale_trials
from painfit.studies.fitting.settings import Settings
from painfit.tasks import TASKS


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
    """What a simulating observer draws its answers from, as (draw, trial)."""
    shape, names = (len(parameters), len(cohort.person)), [q.name for q in observer.parameters]
    own = {
        q.name: parameters[:, cohort.person, cohort.cell, names.index(q.name)]
        for q in observer.response.parameters
    }
    columns = {UNIFORM: rng.random(shape)}
    for outcome in observer.outcomes:
        columns[DEVIATE.format(outcome.name)] = outcome.response.sample(rng, shape, Values("parameter", own))
    return columns


def with_confidence(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    blocks = table.groupby(block_keys(table), sort=False)
    return table.assign(
        confidence=blocks["stimulus"].transform(lambda block: simulated_confidence(block.to_numpy(), rng))
    )


def simulate_ratings(
    table: pd.DataFrame, model: str | Model, parameters: Mapping[str, float], seed: int
) -> pd.DataFrame:
    """A schedule with the ratings of people who all have these parameters; others take the prior's median."""
    rng = np.random.default_rng(seed)
    trials = read_trials(table.assign(schedule_row=np.arange(len(table))), need_ratings=False)
    if TASKS[trials.task].usual_confidence and "confidence" not in trials.table:
        trials.table["confidence"] = with_confidence(trials.table, rng)["confidence"]
    settings = Settings(models=[model], fix=parameters).for_data(trials)
    scaled = scale_trials(trials, str(settings.scaling))
    (observer,) = make_observers(settings.choices(trials.task), scaled, settings)
    design = make_design(trials.table)
    problem = make_problem(observer, StudentPopulation(observer.parameters), design, scaled)
    values = [p.from_link(p.prior[0]) if p.fixed is None else p.fixed for p in observer.parameters]
    rated = trials.table.assign(
        rating=draw_ratings(problem, np.tile(values, (1, len(design.people), 1, 1)), rng)["rating"][0]
    )
    answers = rated.set_index("schedule_row").reindex(range(len(table))).filter(["rating", "confidence"])
    return table.assign(**{name: column.to_numpy() for name, column in answers.items()})
