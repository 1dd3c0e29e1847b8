"""Draw a synthetic study: people from a population, then their ratings from the model."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import cast

import numpy as np
import pandas as pd

from painfit.data.trials import Trials
from painfit.modelling.observer import Observer
from painfit.modelling.populations import DEGREES, StudentPopulation
from painfit.modelling.published_population import Population
from painfit.studies.fitting.effects import Design
from painfit.studies.fitting.estimates import group_draws, parameter_values, reported_values
from painfit.studies.fitting.predictive import draw_ratings
from painfit.studies.fitting.preparation import Problem, Scaled, make_problem


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Trials):
    """Simulated trials, which `fit` takes as they are. `table` is the data frame.

    `truth` has each person's true values, and `population` those of the group that they came from.
    """

    truth: pd.DataFrame = field(default_factory=pd.DataFrame)
    population: pd.DataFrame = field(default_factory=pd.DataFrame)


@dataclass(frozen=True)
class Shift:
    """What a group or a later visit adds to the parameters."""

    name: str
    applies: np.ndarray  # (person, cell)
    links: np.ndarray  # (draw, effect)


@dataclass(frozen=True)
class Scenario:
    """One model, its population and the trials that its people will face."""

    observer: Observer
    population: Population
    design: Design
    scaled: Scaled
    hyperparameters: np.ndarray  # (draw, hyperparameter): each study takes one row
    correlations: np.ndarray  # (draw, deviate): between one person's cells
    shifts: tuple[Shift, ...] = ()
    missing_rate: float = 0.0
    level: str | None = None  # of a fit made with `by`

    @property
    def problem(self) -> Problem:
        return make_problem(self.observer, self.population, self.design, self.scaled)

    def typical(self) -> "Scenario":
        """With one population, the median of those that it draws from."""

        def middle(draws: np.ndarray) -> np.ndarray:
            return np.median(draws, axis=0, keepdims=True)

        shifts = tuple(replace(shift, links=middle(shift.links)) for shift in self.shifts)
        return replace(
            self,
            hyperparameters=middle(self.hyperparameters),
            correlations=middle(self.correlations),
            shifts=shifts,
        )

    def draw(self, rng: np.random.Generator) -> Simulation:
        problem, row, trials = self.problem, int(rng.integers(len(self.hyperparameters))), self.scaled.trials
        parameters = self._people(row, rng)
        table = trials.table.copy()
        for name, values in draw_ratings(problem, parameters[None], rng).items():
            answered = table[name].notna() & (rng.random(len(table)) >= self.missing_rate)
            table[name] = np.where(answered, np.clip(values[0], *trials.rating_range), np.nan)
        if "confidence" in table:
            table["confidence"] = table["confidence"].where(table["rating"].notna())
        truth, population = (
            pd.DataFrame({"model": self.observer.name} | dict(part.items()))
            for part in (self._truth(parameters), self._population(problem, row))
        )
        source = f"simulated from {self.observer.name}"
        ranges = trials.rating_range, trials.stimulus_range
        return Simulation(
            table,
            trials.task,
            *ranges,
            source=source,
            ordered=trials.ordered,
            truth=truth,
            population=population,
        )

    def _people(self, row: int, rng: np.random.Generator) -> np.ndarray:
        """Parameters (person, cell, parameter) on the models' scale."""
        people, cells = self.design.covariates.shape[:2]
        if cells == 1:
            deviates = self.population.sample_deviates(rng, (people, 1))
        else:
            deviates = np.stack([_correlated(r, people, cells, rng) for r in self.correlations[row]])
        covariates = list(np.moveaxis(self.design.covariates, -1, 0))
        effects = np.stack(
            self.population.effects_at(list(self.hyperparameters[row]), covariates, list(deviates)), -1
        )
        for shift in self.shifts:
            effects[..., : shift.links.shape[1]] += shift.applies[..., None] * shift.links[row]
        return parameter_values(self.population, self.hyperparameters[row], effects)

    def _reported(self, parameters: np.ndarray) -> dict[str, np.ndarray]:
        by_parameter = list(np.moveaxis(parameters, -1, 0))
        return reported_values(self.observer, by_parameter, self.scaled.trials.rating_range)

    def _truth(self, parameters: np.ndarray) -> pd.DataFrame:
        design, table = self.design, self.scaled.trials.table
        first = np.unique(design.person * len(design.cells) + design.cell, return_index=True)[1]
        keys = table.iloc[first].filter(["participant", *design.cells.columns, "group"])
        values = pd.DataFrame(self._reported(parameters[design.person[first], design.cell[first]]))
        return (
            keys.loc[keys.index.repeat(values.shape[1])]
            .assign(parameter=np.tile(values.columns, len(keys)), value=values.to_numpy().ravel())
            .reset_index(drop=True)
        )

    def _population(self, problem: Problem, row: int) -> pd.DataFrame:
        """Medians, means and SDs before any shift, then what each shift does to the median person."""
        hyperparameters, varying = self.hyperparameters[row], self.population.varying
        values = {key: float(value) for key, value in group_draws(problem, hyperparameters).items()}
        if len(self.design.cells) > 1:
            population = cast(StudentPopulation, self.population)
            between = population.parameter_correlations(list(hyperparameters), list(self.correlations[row]))
            values |= {(p.name, "correlation"): r for p, r in zip(varying, between, strict=True)}
        middle = np.array([group.location for group in self.population.groups(list(hyperparameters))])
        for shift in self.shifts:
            effects = np.stack([middle, middle + shift.links[row]])[None]
            for name, (pair,) in self._reported(
                parameter_values(self.population, hyperparameters, effects)
            ).items():
                if (name, "shared") not in values:
                    values[name, shift.name] = pair[1] - pair[0]
        return pd.DataFrame(
            [(*key, v) for key, v in values.items()], columns=["parameter", "statistic", "value"]
        )


def _correlated(r: float, people: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    """Deviates (person, cell) of the multivariate t with equal correlations that `StudentPopulation` fits."""
    z = rng.standard_normal((people, cells))
    mean = z.mean(axis=1, keepdims=True)
    normal = np.sqrt(1 - r) * (z - mean) + np.sqrt(1 + (cells - 1) * r) * mean
    return normal / np.sqrt(rng.chisquare(DEGREES, (people, 1)) / DEGREES)


def joined(parts: Mapping[str | None, Simulation], by: str | None) -> Simulation:
    """One study from those of each level. Their rows keep the order of the table they were taken from."""

    def stacked(name: str) -> pd.DataFrame:
        tables = (
            ({by: level} if by else {}) | dict(getattr(part, name).items()) for level, part in parts.items()
        )
        return pd.concat(map(pd.DataFrame, tables), ignore_index=True)

    table = pd.concat([part.table for part in parts.values()]).sort_index().reset_index(drop=True)
    return replace(
        next(iter(parts.values())), table=table, truth=stacked("truth"), population=stacked("population")
    )
