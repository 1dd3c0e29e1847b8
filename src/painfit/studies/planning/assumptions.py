"""Join a design, the models and what is assumed about people into scenarios to draw studies from."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from painfit.data.trials import Trials, listed
from painfit.errors import InputError
from painfit.modelling.observer import Observer
from painfit.modelling.populations import StudentPopulation
from painfit.modelling.terms.confidence import CONFIDENCE
from painfit.studies.fitting.added_terms import choose_terms
from painfit.studies.fitting.effects import (
    MAX_CELLS,
    NO_COVARIATES,
    Design,
    as_text,
    level_order,
    levels_of,
    make_design,
)
from painfit.studies.fitting.estimates import group_draws
from painfit.studies.fitting.preparation import Problem, Scaled, make_observers, make_problem, scale_trials
from painfit.studies.fitting.sampling import seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.fitting.stored import FittedGroup
from painfit.studies.planning.participant import with_confidence
from painfit.studies.planning.scenario import Scenario, Shift
from painfit.studies.planning.true_values import (
    Stated,
    by_parameter,
    link_of,
    stated_hyperparameters,
    usual_hyperparameters,
)
from painfit.tasks import TASKS

DEFAULT_GROUPS = ("control", "patient")
USUAL_CORRELATION = 0.8


@dataclass(frozen=True)
class Assumptions:
    """What is stated about the people. Values are in the study's units; see `painfit.simulate`."""

    parameters: Stated = field(default_factory=dict)
    groups: Sequence[str] = ()
    differences: Stated = field(default_factory=dict)
    correlation: float | Mapping[str, float] | None = None  # None: visits differ only as a fit found
    practice: Stated = field(default_factory=dict)
    missing_rate: float = 0.0
    confidence: bool | None = None
    expectations: bool | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.missing_rate < 1:
            raise InputError(f"--missing-rate is {self.missing_rate}. Give a share from 0 to below 1.")
        stated = (
            self.correlation.values() if isinstance(self.correlation, Mapping) else [self.correlation or 0]
        )
        if not all(isinstance(r, int | float) and 0 <= r <= 1 for r in stated):
            raise InputError(f"--correlation is {self.correlation}. Give a number from 0 to 1.")
        if len(set(self.groups)) < len(self.groups) or len(self.groups) == 1:
            raise InputError(f"--groups is {listed(self.groups)}. Give two or more different names.")

    @property
    def named(self) -> set[str]:
        correlated = self.correlation if isinstance(self.correlation, Mapping) else {}
        return {*self.parameters, *self.differences, *self.practice, *correlated}


def stated_scenarios(
    trials: Trials, settings: Settings, assumed: Assumptions, stimulus_sd: float | None = None
) -> list[Scenario]:
    """A scenario for each model, from the usual population with whatever is stated instead."""
    generating = Settings(
        models=settings.models,
        response=settings.response,
        fix=settings.fix,
        share=settings.share,
        without=settings.without,
    ).for_data(trials)
    scaled = _blank(trials, str(generating.scaling), assumed, settings.seed, stimulus_sd)
    design = _design(scaled.trials.table, assumed, None)
    scenarios = []
    added = choose_terms(scaled.trials, generating, list(design.cells.columns))
    scaled = replace(scaled, trials=replace(scaled.trials, notes=[*trials.notes, *added.notes]))
    for observer in make_observers(generating.choices(trials.task), scaled, generating, added):
        problem = make_problem(observer, StudentPopulation(observer.parameters), design, scaled)
        scenarios.append(_scenario(problem, usual_hyperparameters(problem), assumed))
    _require_known(assumed, [scenario.observer for scenario in scenarios])
    return scenarios


def fitted_scenarios(
    trials: Trials,
    fitted: Sequence[FittedGroup],
    by: str | None,
    assumed: Assumptions,
    seed: int,
    stimulus_sd: float | None = None,
    together: bool = False,
) -> list[Scenario]:
    """A scenario for each fit. `together` gives the levels of `by` one stimulus scale, as in one study."""
    first = fitted[0]
    if not first.population.pooled:
        raise InputError(
            "That fit treated each person alone, so it has no population. Use --parameter instead."
        )
    if first.record["published_priors"] and (assumed.named or assumed.correlation is not None):
        raise InputError(
            "The population of a --method published fit cannot be changed. Fit with the default."
        )
    _require_known(assumed, [group.observer for group in fitted])
    rated = {
        "confidence": CONFIDENCE in first.observer.terms,
        "expectations": first.observer.rates_expectations,
    }
    for name, value in rated.items():
        if getattr(assumed, name) not in (None, value):
            raise InputError(f"With --from, {name} ratings are as in that fit. Leave that option out.")
    assumed = replace(assumed, **rated)  # type: ignore[arg-type]
    levels = as_text(trials.table[by]) if by in trials.table else pd.Series("", trials.table.index)
    if by and not set(levels) <= (known := {group.record["level"] for group in fitted}):
        raise InputError(
            f"That fit was made with --by {by}, so the trials need that column, with {listed(known)}."
        )

    def blank(part: Trials) -> Scaled:
        return _blank(part, first.record["stimulus_scaling"], assumed, seed, stimulus_sd, first)

    scenarios, whole = [], blank(trials) if together or not by else None
    for level in sorted(levels.unique(), key=level_order):
        rows = (levels == level).to_numpy()
        scaled = whole.take(rows) if whole else blank(replace(trials, table=trials.table[rows]))
        for group in (group for group in fitted if not by or group.record["level"] == level):
            design = _design(scaled.trials.table, assumed, group)
            problem = make_problem(group.observer, group.population, design, scaled)
            scenarios.append(
                replace(_scenario(problem, group.hyperparameters, assumed), level=level if by else None)
            )
    return scenarios


def _blank(
    trials: Trials,
    scaling: str,
    assumed: Assumptions,
    seed: int,
    stimulus_sd: float | None,
    fitted: FittedGroup | None = None,
) -> Scaled:
    """Trials with the columns to be filled. Of any real ratings, only where they are missing is kept."""
    table, rated = trials.table, trials.table["rating"].notna()
    if scaling == "two-step" and not rated.any():
        raise InputError("That fit scaled the stimulus by each person's ratings, so it needs its own trials.")
    real = scale_trials(trials, scaling, stimulus_sd, fitted.record["cue_directions"] if fitted else None)
    middle = sum(trials.rating_range) / 2
    table = table.assign(rating=np.where(rated | ~rated.any(), middle, np.nan))
    task = TASKS[trials.task]
    usual = {"confidence": task.usual_confidence, "expectation": task.usual_expectations}
    for name, wanted in (("confidence", assumed.confidence), ("expectation", assumed.expectations)):
        if not (wanted if wanted is not None else name in table or (usual[name] and not rated.any())):
            table = table.drop(columns=name, errors="ignore")
        elif name == "expectation" and not task.learns:
            if wanted:
                raise InputError(
                    "The cued task's models predict no expectation ratings. Leave that option out."
                )
            table = table.drop(columns=name)
        elif name == "expectation":
            table[name] = np.where(table[name].notna(), middle, np.nan) if name in table else middle
        elif name not in table:
            table = with_confidence(table, np.random.default_rng(seed_for(seed, "confidence")))
    return replace(real, trials=replace(trials, table=_grouped(table, assumed)))


def _grouped(table: pd.DataFrame, assumed: Assumptions) -> pd.DataFrame:
    """People are shared out in runs, so that each group gets every counterbalanced order."""
    if not (assumed.groups or (assumed.differences and "group" not in table)):
        return table
    names = np.array(assumed.groups or DEFAULT_GROUPS, dtype=object)
    person, people = pd.factorize(table["participant"])
    if len(people) < len(names):
        raise InputError(
            f"{len(names)} groups need at least {len(names)} participants; there are {len(people)}."
        )
    return table.assign(group=names[person * len(names) // len(people)])


def _design(table: pd.DataFrame, assumed: Assumptions, fitted: FittedGroup | None) -> Design:
    """A fit's covariates apply if the trials have them, and no other difference is stated."""
    coding = NO_COVARIATES
    if fitted and set(fitted.coding.variables) <= set(table) and not (assumed.differences or assumed.groups):
        coding = fitted.coding
    if assumed.correlation is not None or assumed.practice:
        visits = levels_of(table, "session") if "session" in table else []
        if not 2 <= len(visits) <= MAX_CELLS:
            raise InputError(
                f"Visits that differ need --sessions from 2 to {MAX_CELLS}, or a session column."
            )
        coding = replace(coding, levels={"session": visits} | coding.levels)
    return make_design(table, coding=coding)


def _scenario(problem: Problem, hyperparameters: np.ndarray, assumed: Assumptions) -> Scenario:
    hyperparameters = stated_hyperparameters(problem, hyperparameters, assumed.parameters)
    population, design = problem.population, problem.design
    correlations = _correlations(problem, hyperparameters, assumed.correlation)
    shifts = _shifts(problem, hyperparameters, assumed)
    return Scenario(
        problem.observer,
        population,
        design,
        problem.scaled,
        hyperparameters,
        correlations,
        shifts,
        assumed.missing_rate,
    )


def _correlations(
    problem: Problem, hyperparameters: np.ndarray, stated: float | Mapping[str, float] | None
) -> np.ndarray:
    """(draw, deviate) between a person's cells: as stated, or else as fitted, or else the usual one."""
    population = problem.population
    correlations = np.full((len(hyperparameters), population.sizes.effects), USUAL_CORRELATION)
    if isinstance(stated, int | float):
        correlations[:] = stated
    elif isinstance(population, StudentPopulation) and population.n_cells > 1:
        fitted = np.column_stack(population.deviate_correlations(list(hyperparameters.T)))
        correlations = np.maximum(fitted, -1 / max(len(problem.design.cells) - 1, 1))
    for p, (r, *_) in by_parameter(problem, stated if isinstance(stated, Mapping) else {}).items():
        if p in population.varying:
            correlations[:, population.varying.index(p)] = r
    return correlations


def _shifts(problem: Problem, hyperparameters: np.ndarray, assumed: Assumptions) -> tuple[Shift, ...]:
    """Each group after the first, and each visit after the first, moves the median by the stated amount."""
    table, design, varying = problem.scaled.trials.table, problem.design, problem.population.varying
    shifts = []
    for column, stated in (("group", assumed.differences), ("session", assumed.practice)):
        if not stated:
            continue
        labels, medians = as_text(table[column]), group_draws(problem, hyperparameters)
        order = assumed.groups if column == "group" else ()
        later = list(order or levels_of(table, column))[1:]
        links = np.zeros((len(later), len(hyperparameters), len(varying)))
        for p, amounts in by_parameter(problem, stated).items():
            if p.shared or not later or len(amounts) not in (1, len(later)):
                raise InputError(
                    f"{p.name} cannot differ by {listed(amounts)} between {listed(labels.unique())}. "
                    f"It must vary between people, and have one number or one for each later {column}."
                )
            median = medians[p.name, "median"]
            moved = link_of(problem, p, median + np.array(amounts)[:, None])
            links[..., varying.index(p)] = moved - link_of(problem, p, median)
        for label, link in zip(later, links, strict=True):
            applies = np.zeros(design.covariates.shape[:2])
            applies[design.person, design.cell] = labels == label
            shifts.append(Shift(f"{column}[{label}]", applies, link))
    return tuple(shifts)


def _require_known(assumed: Assumptions, observers: Sequence[Observer]) -> None:
    free = dict.fromkeys(p.name for observer in observers for p in observer.parameters if p.fixed is None)
    derived = {d.name for observer in observers for d in observer.model.derived}
    for name in sorted(assumed.named - {*free, *(name.partition("[")[0] for name in free)}):
        reason = "follows from the other parameters" if name in derived else "is not a free parameter here"
        raise InputError(f"{name!r} {reason}. State values for: {', '.join(free)}.")
