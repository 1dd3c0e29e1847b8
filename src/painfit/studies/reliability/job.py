"""Test-retest reliability of a model's parameters: one joint fit, and a fit for each visit on its own."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
import pandas as pd

from painfit.analysis import agreement
from painfit.data.trials import Trials, counted, listed
from painfit.errors import InputError
from painfit.modelling.beliefs import Beliefs
from painfit.progress import progress_bar
from painfit.studies.fitting.checks import BARELY_INFORMED
from painfit.studies.fitting.effects import make_design
from painfit.studies.fitting.job import FitJob, plan_fits, run_fits, stacked
from painfit.studies.fitting.preparation import Problem, make_population, make_problem, scale_trials
from painfit.studies.fitting.sampling import Fit, seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.reliability.classical import (
    LABELS,
    agreement_tables,
    attendance,
    by_visit,
    subgroups,
    where,
    with_visit_order,
)
from painfit.studies.reliability.joint import conversion, joint_table
from painfit.studies.storage.records import Manifest
from painfit.studies.storage.results import Results, safe_file_name
from painfit.tasks import TASKS

_KEPT_PER_VISIT = ("participants", "group", "diagnostics", "scores")


@dataclass(frozen=True)
class Stage:
    estimator: str
    visit: str | None  # None in the joint fit, which has them all
    job: FitJob


@dataclass(frozen=True)
class ReliabilityJob:
    """Everything is checked when this is made, before any sampling."""

    stages: list[Stage]
    visits: pd.DataFrame
    manifest: Manifest


def plan_reliability(trials: Trials, settings: Settings) -> ReliabilityJob:
    settings = settings.spelled_as(trials.table.columns)
    by = settings.by
    trials = _without_unrated_visits(trials)
    visits = attendance(trials.table, by)
    order = trials.visit_order()
    _require_varied_ratings(with_visit_order(trials.table, order), by)
    models = settings.models or [TASKS[trials.task].usual_model]
    settings = replace(settings, models=models, effects=None, compare=False)
    if settings.published:
        first = plan_fits(trials, settings)
        stages = _visit_stages("published", first, by)
    else:
        first = plan_fits(trials, replace(settings, effects="session"))
        stages = [Stage("joint", None, first), *_visit_stages("separate", first, by)]
        if published := _published_settings(trials.task, settings):
            stages += _visit_stages("published", plan_fits(trials, published), by)
    manifest = replace(first, settings=replace(first.settings, by=by)).manifest("reliability")
    return ReliabilityJob(stages, visits, manifest | {"visit_order": order})


def _without_unrated_visits(trials: Trials) -> Trials:
    """A visit with no rating would be estimated from the group alone, and pass for a measurement."""
    table = trials.table
    if "session" not in table:
        return trials
    unrated = table.groupby(["participant", "session"])["rating"].transform("count") == 0
    if not unrated.any():
        return trials
    people = table.loc[unrated, "participant"].unique()
    dropped = pd.DataFrame(
        [("No rating in a visit", unrated.sum(), len(people))], None, trials.exclusions.columns
    )
    visits = len(table[unrated].drop_duplicates(["participant", "session"]))
    return replace(
        trials,
        table=table[~unrated].reset_index(drop=True),
        exclusions=pd.concat([trials.exclusions, dropped], ignore_index=True),
        notes=[
            *trials.notes,
            f"Left out {counted(visits, 'visit')} without any rating, of {listed(people)}.",
        ],
    )


def _require_varied_ratings(table: pd.DataFrame, by: str | None) -> None:
    """Copied visits or constant ratings would give estimates that differ only by the sampler's noise."""
    for label, part in subgroups(table, by):
        ratings = part.groupby(["participant", "session"])["rating"]
        # Unlike the mean alone, this differs between people whose ratings were centred.
        summary = (ratings.mean() + ratings.std(ddof=0)).rename("value").reset_index()
        for (first, earlier), (second, later) in combinations(by_visit(summary).items(), 2):
            try:
                agreement.icc_agreement(np.column_stack([earlier, later]))
            except InputError as error:
                raise InputError(
                    f"The ratings of visits {first} and {second}{where(label)} cannot be compared. {error}"
                ) from None


def _published_settings(task: str, settings: Settings) -> Settings | None:
    """For those of the models that have a published form."""
    models = [
        model
        for model, habituation in settings.choices(task)
        if TASKS[task].published_individually and not habituation and Beliefs(model).outline.step.sources
    ]
    return replace(settings.as_published(models), by=settings.by) if models else None


def _visit_stages(estimator: str, whole: FitJob, by: str | None) -> list[Stage]:
    stages = []
    for visit in whole.trials.visit_order():
        problems = [
            (level if by else None, _at_visit(problem, rows, whole.settings.published))
            for level, problem in whole.problems
            if (rows := problem.scaled.trials.table["session"].eq(visit).to_numpy()).any()
        ]
        # With one seed for all visits, the sampler's own noise would count as agreement.
        seed = int(seed_for(whole.settings.seed, estimator, visit).generate_state(1)[0])
        settings = replace(whole.settings, by=by, effects=None, seed=seed)
        stages.append(Stage(estimator, visit, replace(whole, settings=settings, problems=problems)))
    return stages


def _at_visit(problem: Problem, rows: np.ndarray, published: bool) -> Problem:
    """Stimuli keep the whole study's centre and unit, so that a parameter means the same at every visit."""
    part = problem.scaled.take(rows)
    if part.scaling == "two-step":  # this one is fitted to ratings, which must not cross between visits
        part = scale_trials(part.trials, part.scaling, part.stimulus_sd, part.cue_directions)
    design = make_design(part.trials.table)
    return make_problem(problem.observer, make_population(problem.observer, design, published), design, part)


def run_reliability(job: ReliabilityJob, progress: bool = True) -> Results:
    by = job.manifest["settings"]["by"]
    results = Results(job.manifest | {"fits": {}}, {})
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    with progress_bar("Fitting", sum(len(stage.job.problems) for stage in job.stages), progress) as tick:
        for stage in job.stages:
            done = _run_stage(stage, tick)
            labels = {"estimator": stage.estimator, "session": stage.visit or "all"}
            for name, table in done.tables.items():
                if name in _KEPT_PER_VISIT or name == "reliability":
                    parts[name].append(_labelled(table, labels, by))
                elif stage.estimator == "joint" or name in ("data", "exclusions"):
                    results.tables[name] = table
            for name, tree in done.fits.data.items():
                file = safe_file_name(
                    "_".join(filter(None, (stage.estimator, stage.visit, name))), results.fits
                )
                record = results.manifest["fits"][file] = done.manifest["fits"][name]
                record["estimator"], record["session"] = labels["estimator"], labels["session"]
                results.fits[file] = tree
    tables = stacked(parts)
    scores = with_visit_order(tables["scores"], job.manifest["visit_order"])
    classical, failures = agreement_tables(scores, by)
    rows = [
        _with_information(classical["reliability"], tables | {"scores": scores}, by),
        *parts["reliability"],
    ]
    classical["reliability"] = pd.concat(rows[::-1], ignore_index=True).drop(
        columns="session", errors="ignore"
    )
    results.manifest["notes"] = [*job.manifest["notes"], *failures]
    results.tables = tables | classical | {"visits": job.visits} | results.tables
    return results


def _run_stage(stage: Stage, tick: Callable[[], None]) -> Results:
    def extra(fit: Fit) -> dict[str, pd.DataFrame]:
        tick()
        return {"reliability": joint_table(fit)} if stage.visit is None else {"scores": _score_table(fit)}

    return run_fits(stage.job, progress=False, extra=extra, checked=stage.visit is None)


def _score_table(fit: Fit) -> pd.DataFrame:
    """Each person's posterior mean: as it is, converted for repeatability, and on the link scale."""
    problem, tables = fit.problem, []
    links = fit.draws.effects.mean(axis=(0, 1)).squeeze(axis=1).T  # a visit has one cell
    linked = dict(zip((p.name for p in problem.population.varying), links, strict=False))
    for quantity in problem.observer.reported:
        if quantity.name in fit.individual:
            means = fit.individual[quantity.name].mean(axis=(0, 1)).squeeze(axis=1)
            convert, units = conversion(problem, quantity.unit)
            columns = {"value": means, "converted": convert(means), "units": units}
            labels = {"parameter": quantity.name, "participant": problem.design.people}
            tables.append(pd.DataFrame(labels | columns | {"link": linked.get(quantity.name, means)}))
    return pd.concat(tables, ignore_index=True)


def _labelled(table: pd.DataFrame, labels: dict[str, str], by: str | None) -> pd.DataFrame:
    table = table.assign(**{name: label for name, label in labels.items() if name not in table})
    first = [name for name in (by, "estimator", "model", "participant", "session") if name in table]
    return table[[*first, *(name for name in table if name not in first)]]


def _with_information(table: pd.DataFrame, tables: dict[str, pd.DataFrame], by: str | None) -> pd.DataFrame:
    """Add what explains a gap to the joint ICC: how much one visit tells, and the link scale's ICC."""
    keys = [*filter(None, [by]), *LABELS]
    contraction = tables["participants"].groupby(keys)["contraction"].median()
    table = table.join(contraction, on=keys)
    separate = table[table["estimator"] == "separate"]
    scores = tables["scores"].groupby(keys)
    on_link_scale = {
        row: agreement.icc_consistency(by_visit(scores.get_group(tuple(key)), "link").to_numpy()).icc
        for row, *key in separate[keys].itertuples()
    }
    return table.assign(
        barely_informed=table["contraction"] < BARELY_INFORMED,
        link_consistency=pd.Series(on_link_scale, dtype=float),
    )
