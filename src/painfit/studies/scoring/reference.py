"""One model's reference group, ready for use: its population, and new trials put on its scale."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

import numpy as np
import pandas as pd

from painfit.data.trials import Trials, listed
from painfit.errors import InputError
from painfit.modelling.model import Model
from painfit.modelling.observer import Observer
from painfit.modelling.populations import StudentPopulation
from painfit.modelling.published_population import Population
from painfit.studies.fitting.effects import Coding, as_text
from painfit.studies.fitting.estimates import people_at
from painfit.studies.fitting.preparation import Problem, Scaled, scale_trials
from painfit.studies.fitting.stored import FittedGroup
from painfit.studies.storage.records import NormsRecord
from painfit.tasks import TASKS

STAND_INS, STAND_IN_SETS = 100, 250
OTHER_UNITS, ODD_SPREAD = 3.0, 1.6  # ratios of stimulus SDs at which data are refused, and marked
ENOUGH_STIMULI = 20  # for their SD to say anything about their units


@dataclass(frozen=True)
class Reference:
    """The population of one visit or condition, whether the norms had one of those or several."""

    record: NormsRecord
    observer: Observer
    population: Population
    coding: Coding
    hyperparameters: np.ndarray  # (draw, hyperparameter)
    correlations: np.ndarray | None  # (draw, effect) between a person's visits, if the norms had visits

    @classmethod
    def from_record(cls, record: NormsRecord, own_models: Sequence[Model]) -> "Reference":
        group = FittedGroup.from_record(record, record["draws"], own_models)
        population, draws, correlations = group.population, group.hyperparameters, None
        if draws.shape[1] != population.sizes.hyperparameters or not np.isfinite(draws).all():
            raise InputError(f"The norms are damaged: their draws do not suit {record['model']!r}.")
        if isinstance(population, StudentPopulation) and population.n_cells > 1:
            if "session" in record["cells"]:
                correlations = np.column_stack(population.deviate_correlations(list(draws.T)))
            # One cell of a multivariate t is a t with the same centre and scale.
            draws = draws[:, [role != "correlation" for _, role in population.roles]]
            population = replace(population, n_cells=1)
        plain = replace(group.observer, overrides=())  # equal to the fit's, it shares the fit's kernels
        changed = tuple(p for p in group.observer.parameters if p not in plain.parameters)
        return cls(record, replace(plain, overrides=changed), population, group.coding, draws, correlations)

    def stand_ins(self, problem: Problem, covariates: np.ndarray) -> dict[str, np.ndarray]:
        """The values (draw, stand-in) of people who represent the population at these covariates."""
        deviates = _deviates(self.population)[:, np.arange(len(self.hyperparameters)) % STAND_IN_SETS]
        return people_at(problem, self.hyperparameters, deviates, list(covariates))


@cache
def _deviates(population: Population) -> np.ndarray:
    """Latin hypercubes (effect, set, stand-in). Each draw has its own, so that their errors cancel."""
    rng = np.random.default_rng(0)
    many = np.sort(population.sample_deviates(rng, (STAND_INS * STAND_IN_SETS,)), axis=1)
    slices = rng.permuted(many.reshape(len(many), STAND_INS, STAND_IN_SETS), axis=2)
    return rng.permuted(slices.swapaxes(1, 2), axis=2)


def require_same_task(trials: Trials, record: NormsRecord) -> None:
    if trials.task != record["task"]:
        raise InputError(
            f"The norms are for the {TASKS[record['task']].title}, but {trials.source} is from the "
            f"{TASKS[trials.task].title}. "
            "Use norms from the same task, or name the cue columns with --column."
        )
    if tuple(trials.rating_range) != tuple(record["rating_range"]):
        theirs, ours = ("{:g} {:g}".format(*ends) for ends in (record["rating_range"], trials.rating_range))
        raise InputError(
            f"The norms have a rating scale of {theirs.replace(' ', ' to ')}, but {trials.source} was read "
            f"as {ours.replace(' ', ' to ')}. People use different scales differently, so use norms with "
            f"the same scale. If the scale was in fact the same, add --rating-range {theirs}."
        )
    if record["stimulus_scaling"] == "none" and record["stimulus_range"] and not trials.stimulus_range:
        raise InputError(
            "The norms were fitted with --stimulus-range {:g} {:g}. Give that too, or the values ".format(
                *record["stimulus_range"]
            )
            + f"that mean the ends of the rating scale in the units of {trials.source}."
        )


def with_norms_columns(trials: Trials, record: NormsRecord, rows: np.ndarray) -> tuple[Trials, list[str]]:
    """The trials with every column that the norms need, and notes on what was added or is not used."""
    table, coding, notes = trials.table, Coding(**record["coding"]), []
    if "session" in coding.levels and "session" not in table:
        first, *_ = coding.levels["session"]
        table = table.assign(session=first)
        notes.append(f"There is no session column, so these are taken to be the norms' visit {first}.")
    for name in coding.variables:
        if name not in table:
            raise InputError(f"The norms are adjusted for {name!r}, so {trials.source} needs that column.")
        if name in coding.centres and not pd.api.types.is_numeric_dtype(table[name]):
            raise InputError(f"{trials.source}: column {name!r} must hold numbers, as it did in the norms.")
        if name in coding.levels:
            require_known(trials, name, as_text(table[name][rows].dropna()), coding.levels[name])
    for name, used in (("confidence", record["confidence"]), ("expectation", record["expectation_ratings"])):
        if used and name not in table:
            table = table.assign(**{name: np.nan})
        elif name in table and not used:
            notes.append(f"The {name} ratings are not used, as the norms were fitted without them.")
    return replace(trials, table=table), notes


def require_known(trials: Trials, column: str, labels: pd.Series, known: Sequence[str]) -> None:
    if unknown := sorted(set(labels) - set(known)):
        raise InputError(
            f"{trials.source}: column {column!r} has {listed(unknown)}, but the norms have only "
            f"{listed(known)}. Recode a label, as in --value {column}:{unknown[0]}={known[0]}, or leave its "
            "rows out with --where."
        )


def on_norms_scale(trials: Trials, record: NormsRecord) -> Scaled:
    """Scaled as the reference group was. Nothing is borrowed from the other people in the table."""
    table, scaling = trials.table, record["stimulus_scaling"]
    if record["confidence"]:
        unknown = table.groupby("participant")["confidence"].transform("count") == 0
        table = table.assign(confidence=table["confidence"].mask(unknown, record["usual_confidence"]))

    def scaled(rows: pd.DataFrame) -> Scaled:
        part = replace(trials, table=rows)
        return scale_trials(part, scaling, record["stimulus_sd"], record["cue_directions"])

    if scaling != "two-step":
        return scaled(table)
    parts = []
    for (person, *_), rows in table.groupby([name for name in ("participant", "session") if name in table]):
        try:
            parts.append(scaled(rows))
        except InputError:
            raise InputError(
                f"These norms scale the stimulus by each visit's perception ratings, which {person} does "
                "not have at two stimulus levels. Leave them out with --exclude, or use norms with the "
                "default scaling."
            ) from None
    columns = pd.concat(part.columns for part in parts).loc[table.index]
    return replace(parts[0], trials=replace(trials, table=table), columns=columns)


def stimulus_ratios(trials: Trials, record: NormsRecord) -> pd.Series:
    """Each person's stimulus SD over the reference group's. Other units are refused."""
    ratio = 1 / record["stimulus_sd"] if record["stimulus_sd"] > 1e-9 else np.nan
    if record["stimulus_scaling"] == "none":
        ratio *= np.ptp(record["stimulus_range"] or record["rating_range"])
        ratio /= np.ptp(trials.stimulus_range or trials.rating_range)
    stimuli = trials.table.groupby("participant")["stimulus"]
    ratios = (stimuli.std(ddof=0) * ratio).where(stimuli.size() >= ENOUGH_STIMULI).dropna()
    if record["stimulus_scaling"] == "two-step":  # its line absorbs any unit
        return ratios.iloc[:0]
    if len(ratios) and not 1 / OTHER_UNITS < (usual := ratios.median()) < OTHER_UNITS:
        remedy = "Check --stimulus-range" if record["stimulus_scaling"] == "none" else "Convert the column"
        raise InputError(
            f"{trials.source}: the stimuli vary {usual:.2g} times as much as the reference group's, whose SD "
            f"was {record['stimulus_sd']:.3g} in their own units, so the units or the task seem to differ. "
            f"{remedy}, or use norms from this protocol."
        )
    return ratios
