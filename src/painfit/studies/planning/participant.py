"""Answers for a schedule, as one simulated participant would give them."""

from collections.abc import Mapping

import numpy as np
import pandas as pd

from painfit.data.read import read_trials
from painfit.data.trials import block_keys
from painfit.modelling.model import Model
from painfit.modelling.populations import StudentPopulation
from painfit.schedules.confidence import simulated_confidence
from painfit.studies.fitting.added_terms import choose_terms
from painfit.studies.fitting.effects import make_design
from painfit.studies.fitting.predictive import draw_ratings
from painfit.studies.fitting.preparation import make_observers, make_problem, scale_trials
from painfit.studies.fitting.settings import Settings
from painfit.studies.planning.true_values import usual_hyperparameters
from painfit.tasks import TASKS


def with_confidence(table: pd.DataFrame, rng: np.random.Generator) -> pd.DataFrame:
    blocks = table.groupby(block_keys(table), sort=False)
    return table.assign(
        confidence=blocks["stimulus"].transform(lambda block: simulated_confidence(block.to_numpy(), rng))
    )


def simulate_ratings(
    table: pd.DataFrame, model: str | Model, parameters: Mapping[str, float], seed: int
) -> pd.DataFrame:
    """A schedule with the ratings of people who all have these parameters; the others are the usual ones."""
    rng = np.random.default_rng(seed)
    trials = read_trials(table.assign(schedule_row=np.arange(len(table))), need_ratings=False)
    trials.table["rating"] = 50.0  # each trial will be answered, and only answers carry over
    if TASKS[trials.task].usual_confidence and "confidence" not in trials.table:
        trials.table["confidence"] = with_confidence(trials.table, rng)["confidence"]
    settings = Settings(models=[model], fix=parameters).for_data(trials)
    scaled = scale_trials(trials, str(settings.scaling))
    (observer,) = make_observers(
        settings.choices(trials.task), scaled, settings, choose_terms(trials, settings)
    )
    population = StudentPopulation(observer.parameters)
    problem = make_problem(observer, population, make_design(trials.table), scaled)
    usual = list(usual_hyperparameters(problem)[0])
    values = population.parameters(usual, [group.location for group in population.groups(usual)])
    rated = trials.table.assign(
        rating=draw_ratings(problem, np.tile(values, (1, problem.cohort.n_people, 1, 1)), rng)["rating"][0]
    )
    answers = rated.set_index("schedule_row").reindex(range(len(table))).filter(["rating", "confidence"])
    return table.assign(**{name: column.to_numpy() for name, column in answers.items()})
