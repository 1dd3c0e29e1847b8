"""Put a study on the models' scale of 0 to 100, and join each model to its trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from painfit.analysis.scaling import scaled_stimulus, two_step_scaling
from painfit.data.trials import Trials, block_keys
from painfit.engine.cohort import Cohort
from painfit.errors import InputError
from painfit.modelling.beliefs import Beliefs
from painfit.modelling.cue import CUE_MIXTURE, CUE_PRECISION, CUE_SPREAD, SPREAD_SHIFT
from painfit.modelling.observer import Observer
from painfit.modelling.outcomes import coarse_steps, outcomes_for
from painfit.modelling.parameter import Parameter, unit_map
from painfit.modelling.populations import StudentPopulation
from painfit.modelling.published_population import Population, PublishedPopulation
from painfit.modelling.registry import PUBLISHED, Choice
from painfit.modelling.responses import RESPONSES
from painfit.studies.fitting.added_terms import AddedTerms
from painfit.studies.fitting.cues import Cues, read_cues
from painfit.studies.fitting.effects import Design
from painfit.studies.fitting.settings import Settings
from painfit.tasks import TASKS

FEWEST_TO_POOL = 3
WEAK_PRIOR = 3.0  # how much wider than the default the priors of the published cued analysis are


@dataclass(frozen=True)
class Scaled:
    """Trials, and beside them the columns that models read."""

    trials: Trials
    columns: pd.DataFrame
    scaling: str
    stimulus_sd: float  # what a z-score of 1 is in the stimulus's own units
    cue_directions: dict[str, float]
    cues_per_type: int
    steps: int | None  # of a coarse rating scale

    def take(self, rows: np.ndarray) -> "Scaled":
        return replace(
            self, trials=replace(self.trials, table=self.trials.table[rows]), columns=self.columns[rows]
        )


@dataclass(frozen=True)
class Problem:
    """One model with one set of trials."""

    observer: Observer
    population: Population
    design: Design
    scaled: Scaled
    cohort: Cohort
    rows: np.ndarray  # the table row (by position) of each of the cohort's trials

    @property
    def rating_range(self) -> tuple[float, float]:
        return self.scaled.trials.rating_range


def scale_trials(
    trials: Trials,
    scaling: str,
    stimulus_sd: float | None = None,
    cue_directions: dict[str, float] | None = None,
) -> Scaled:
    """The last two arguments carry an earlier study's scale over to new people."""
    table, (low, high) = trials.table, trials.rating_range
    columns = pd.DataFrame({"predicts": table["response_type"].eq("prediction")}, dtype=float)
    centred = table["stimulus"] - table.groupby("participant")["stimulus"].transform("mean")
    stimulus_sd = stimulus_sd or float(np.sqrt((centred**2).mean()))
    if scaling == "model":
        columns["stimulus"] = centred / stimulus_sd if stimulus_sd > 1e-12 else 0.0
    elif scaling == "two-step":
        origin = table["stimulus"].min()  # level 1 in the paper
        lines = two_step_scaling(table.assign(rating=table["rating"] - low), origin)
        columns["stimulus"] = scaled_stimulus(table, lines, origin) * 100 / (high - low)
    else:
        zero, full = trials.stimulus_range or trials.rating_range
        for name in {"stimulus", "cue_mean"} & set(table):
            columns[name] = (table[name] - zero) / (full - zero) * 100
        if "cue_sd" in table:
            columns["cue_sd"] = table["cue_sd"] / abs(full - zero) * 100

    cues = read_cues(table, cue_directions) if TASKS[trials.task].learned_cues else Cues({}, 1, {})
    steps = coarse_steps(table, trials.rating_range)
    return Scaled(
        trials, columns.assign(**cues.columns), scaling, stimulus_sd, cues.directions, cues.per_type, steps
    )


def make_observers(
    choices: Sequence[Choice], scaled: Scaled, settings: Settings, added: AddedTerms
) -> list[Observer]:
    if SPREAD_SHIFT in added.held:
        choices = _without_spread(choices, scaled.trials, chosen=bool(settings.models))
    observers = [make_observer(choice, scaled, settings, added) for choice in choices]
    known = dict.fromkeys(name for o in observers for p in o.parameters for name in (p.name, _stem(p.name)))
    for name in {*settings.priors, *settings.fix, *settings.share} - set(known):
        raise InputError(
            f"None of the chosen models has a parameter {name!r}. They have: {', '.join(known)}."
        )
    return observers


def make_observer(choice: Choice, scaled: Scaled, settings: Settings, added: AddedTerms) -> Observer:
    (model, drifts), task, table = choice, TASKS[scaled.trials.task], scaled.trials.table
    factorised = settings.published and task.published_individually
    if settings.published and (drifts or not (factorised or model in PUBLISHED[task.name])):
        raise InputError(
            f"The papers have no such model as {model.name!r} here. Leave out --method published."
        )
    beliefs = Beliefs(
        (model.published or model) if settings.published else model, tuple(scaled.cue_directions)
    )
    _require_suitable(beliefs, table, factorised)
    expectations = "expectation" in table and task.learns and not settings.published
    steps = None if settings.published else scaled.steps
    outcomes = outcomes_for(RESPONSES[str(settings.response)], expectations, factorised, steps)
    observer = Observer(beliefs.model, outcomes, added.for_model(beliefs, drifts), beliefs.cues)
    changed = [
        _customised(added.applied_to(p, observer.term_of(p.name)), settings, scaled.trials.rating_range)
        for p in observer.parameters
    ]
    return replace(observer, overrides=tuple(p for p in changed if p not in observer.parameters))


def _require_suitable(beliefs: Beliefs, table: pd.DataFrame, factorised: bool) -> None:
    name = beliefs.model.name
    if factorised and not beliefs.outline.step.sources:
        raise InputError(f"{name!r} has no published form. Leave out --method published.")
    if not beliefs.can_predict and table["response_type"].eq("prediction").any():
        raise InputError(
            f"The data have predictions, and model {name!r} does not show which of its beliefs they report. "
            "Give Step(prediction=...)."
        )


def _without_spread(choices: Sequence[Choice], trials: Trials, chosen: bool) -> list[Choice]:
    """When all cues have one spread, nothing can show what spread does.

    Models that differ from a simpler one only in that are left out, and elsewhere it is held at no effect.
    """
    spread = trials.table["cue_sd"].iloc[0]
    needless = [CUE_SPREAD, CUE_PRECISION]
    if spread == 0:
        needless.append(CUE_MIXTURE)
    for model in (model for model, _ in choices if model in needless and chosen):
        raise InputError(
            f"{trials.source}: every cue has the same spread (SD {spread:g}), so {model.name!r}, "
            "which is about the effect of spread, cannot be estimated. Fit cue or cue-trait instead."
        )
    return [(model, drifts) for model, drifts in choices if model not in needless]


def _stem(name: str) -> str:
    return name.partition("[")[0]


def _customised(parameter: Parameter, settings: Settings, rating_range: tuple[float, float]) -> Parameter:
    """Apply the user's priors and constraints, which are stated in the study's own units."""
    offset, factor = unit_map(parameter.unit, rating_range)
    try:
        for name in dict.fromkeys((_stem(parameter.name), parameter.name)):
            if name in settings.priors:
                low, high, *spread = map(float, settings.priors[name])
                typical = ((low - offset) / factor, (high - offset) / factor)
                parameter = replace(
                    parameter, typical=typical, spread=spread[0] if spread else parameter.spread
                )
            if name in settings.fix:
                parameter = replace(parameter, fixed=(float(settings.fix[name]) - offset) / factor)
            if name in settings.share:
                parameter = replace(parameter, shared=True)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(
            f"For {parameter.name!r}, give a prior as two numbers (low, high), and a fixed value as one."
        ) from error
    return replace(parameter, spread=WEAK_PRIOR) if settings.published else parameter


def make_population(observer: Observer, design: Design, published: bool) -> Population:
    if published and not observer.factorised:
        return PublishedPopulation(observer.parameters)
    pooled = not published and len(design.people) >= FEWEST_TO_POOL
    if not pooled and design.coding.terms:
        raise InputError(f"--effects needs at least {FEWEST_TO_POOL} people; there are {len(design.people)}.")
    population = StudentPopulation(
        observer.parameters, len(design.cells), len(design.coding.terms), pooled, common_factor=pooled
    )
    if not population.varying:
        raise InputError(f"Every parameter of {observer.name!r} is fixed or shared. Leave at least one free.")
    return population


def make_problem(observer: Observer, population: Population, design: Design, scaled: Scaled) -> Problem:
    table, columns = scaled.trials.table, scaled.columns
    observer = replace(observer, cues_per_type=scaled.cues_per_type)
    made = {"starts_block": ~table[block_keys(table)].assign(cell=design.cell).duplicated()}
    for outcome in observer.outcomes:
        made |= outcome.from_table(table, scaled.trials.rating_range)
    for term in observer.terms:
        made |= term.from_table(table)
    made["counts"] = table[[outcome.name for outcome in observer.outcomes]].notna().any(axis=1)
    values = np.empty((len(table), len(observer.columns)))
    for index, name in enumerate(observer.columns):
        source = next((source for source in (made, columns, table) if name in source), None)
        if source is None or (
            source is table and not np.isfinite(pd.to_numeric(table[name], errors="coerce")).all()
        ):
            raise InputError(
                f"Model {observer.name!r} reads trial.{name}, so the table needs a column {name!r} "
                "with a number on every row."
            )
        values[:, index] = source[name]
    rows = np.lexsort((design.cell, design.person))
    cohort = Cohort(observer, values[rows], design.person[rows], design.cell[rows], design.covariates)
    return Problem(observer, population, design, scaled, cohort, rows)
