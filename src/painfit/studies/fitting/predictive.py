"""Ratings made by a model, through the same step function that is fitted."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from painfit.data.read import read_trials
from painfit.data.trials import block_keys
from painfit.modelling.model import Model, Values
from painfit.modelling.populations import StudentPopulation
from painfit.schedules.confidence import simulated_confidence
from painfit.studies.fitting.effects import make_design
from painfit.studies.fitting.preparation import Problem, make_observers, make_problem, scale_trials
from painfit.studies.fitting.settings import Settings


def draw_ratings(problem: Problem, parameters: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Ratings, and expectation ratings if the study has them, as (draw, table row) in the study's units.

    `parameters` is (draw, person, cell, parameter) on the models' scale. Every row gets a value.
    """
    observer, cohort, (low, high) = problem.observer, problem.cohort, problem.rating_range
    names = ("mean", "scale", "rival_mean", "rival_chance", "expectation")
    mean, scale, rival_mean, rival_chance, expectation = cohort.record(parameters, names).swapaxes(0, 1)
    wanted = {"expectation_noise", *(p.name for p in observer.response.parameters)}
    by_trial = {
        p.name: parameters[:, cohort.person, cohort.cell, i]
        for i, p in enumerate(observer.parameters)
        if p.name in wanted
    }
    p = Values("parameter", by_trial)
    responses: dict[str, tuple] = {
        "rating": (np.where(rng.random(mean.shape) < rival_chance, rival_mean, mean), scale)
    }
    if observer.rates_expectations:
        responses["expectation"] = (expectation, p.expectation_noise)
    ratings = {}
    for name, (centre, spread) in responses.items():
        values = centre + spread * observer.response.sample(rng, centre.shape, p)
        values = np.clip(values, 0, 100) if observer.response.censored else values
        ratings[name] = low + (high - low) * (values[:, np.argsort(problem.rows)] / 100)
    return ratings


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
    if trials.task == "sequence" and "confidence" not in trials.table:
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
