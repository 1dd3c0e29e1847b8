"""The whole fitting job: every model in every group of trials, with comparison and checks."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from painfit.data.extremes import require_possible
from painfit.data.trials import Trials, block_keys, listed
from painfit.engine import hierarchy
from painfit.engine.lanes import SINGLE
from painfit.engine.threads import in_threads
from painfit.errors import InputError
from painfit.modelling.observer import Observer
from painfit.progress import progress_bar
from painfit.studies.fitting import checks, stored
from painfit.studies.fitting.added_terms import AddedTerms, choose_terms
from painfit.studies.fitting.claims import claim_row, control_evidence, plan_contests
from painfit.studies.fitting.comparison import Evidence, comparison_tables, gather_evidence
from painfit.studies.fitting.effects import as_text, levels_of, make_design
from painfit.studies.fitting.own_models import model_versions, require_sound
from painfit.studies.fitting.preparation import (
    Problem,
    Scaled,
    make_observers,
    make_population,
    make_problem,
    scale_trials,
)
from painfit.studies.fitting.sampling import KEPT_DRAWS, WARMUP, Fit, fit_problem, seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.storage.columns import require_free_name
from painfit.studies.storage.posterior_files import Groups
from painfit.studies.storage.records import FitRecord, Manifest
from painfit.studies.storage.results import Results, safe_file_name, start_manifest
from painfit.tasks import TASKS

MAX_GROUPS = 200
MAX_STORED_VALUES = 250_000_000  # chains x draws x individual parameters in one fit: 2 GB


@dataclass(frozen=True)
class FitJob:
    """Everything is checked when this is made, before any sampling."""

    trials: Trials
    settings: Settings
    problems: list[tuple[str | None, Problem]]  # with the level of `by`
    added: AddedTerms

    def manifest(self, command: str = "fit") -> Manifest:
        trials = self.trials
        ranges = {"rating_range": trials.rating_range, "stimulus_range": trials.stimulus_range}
        models = {"models": list(dict.fromkeys(problem.observer.name for _, problem in self.problems))}
        manifest = start_manifest(command, trials.table, self.settings.as_record() | models | ranges)
        warmup = self.settings.warmup or WARMUP
        return manifest | {
            "task": trials.task,
            "source": trials.source,
            "notes": trials.notes,
            "restarts": trials.restarts(),
            "warmup": warmup,
            "own_models": model_versions(dict.fromkeys(problem.observer for _, problem in self.problems)),
        }


@dataclass(frozen=True)
class _Outcome:
    tables: dict[str, pd.DataFrame]
    groups: Groups
    record: FitRecord
    evidence: Evidence | None


def plan_fits(trials: Trials, settings: Settings, rehearsed: bool = False) -> FitJob:
    """A `rehearsed` job is a replicate of one whose models were found sound."""
    settings = settings.for_data(trials)
    scaled = scale_trials(trials, str(settings.scaling))
    parts = {
        level: _rated_people(scaled.take(rows), settings.by, level)
        for level, rows in _groups(trials, settings.by).items()
    }
    designs = {level: make_design(part.trials.table, settings.effects) for level, part in parts.items()}
    cells = [name for design in designs.values() for name in design.cells.columns]
    added = choose_terms(trials, settings, [*filter(None, [settings.by]), *cells])
    observers = make_observers(settings.choices(trials.task), scaled, settings, added)
    problems = []
    for (level, part), design in zip(parts.items(), designs.values(), strict=True):
        for observer in observers:
            population = make_population(observer, design, settings.published)
            problems.append((level, make_problem(observer, population, design, part)))
            if (
                settings.chains * (settings.draws or KEPT_DRAWS) * design.present.size * observer.n_parameters
                > MAX_STORED_VALUES
            ):
                raise InputError(
                    f"The draws of {observer.name} for {len(design.people):,} people would not fit in "
                    "memory. Lower --draws or --chains, or fit a reference group and score the rest."
                )
    for _, problem in problems:  # a model that cannot be traced fails here, not after the others have run
        hierarchy.gradient_kernel(problem.observer, problem.population, SINGLE)
        if not rehearsed:
            require_sound(problem)
    return FitJob(replace(trials, notes=[*trials.notes, *added.notes]), settings, problems, added)


def _rated_people(part: Scaled, by: str | None, level: str | None) -> Scaled:
    part = part.take(part.trials.table.groupby("participant")["rating"].transform("count").to_numpy() > 0)
    if part.trials.table.empty:
        raise InputError(f"There are no ratings where {by} is {level}. Leave it out with --where.")
    return part


def _groups(trials: Trials, by: str | None) -> dict[str | None, np.ndarray]:
    table = trials.table
    if by is None:
        return {None: np.ones(len(table), dtype=bool)}
    if by not in table:
        raise InputError(
            f"{trials.source} has no column {by!r} for --by. Its columns are: {listed(table.columns, 30)}."
        )
    require_free_name(by)
    require_possible(table, [by])
    if len(lacking := table.loc[table[by].isna(), "participant"].unique()):
        raise InputError(
            f"{trials.source}: column {by!r} is empty on trials of {listed(lacking)}. Fill it on every row."
        )
    labels = as_text(table[by])
    if labels.nunique() > MAX_GROUPS:
        raise InputError(f"Column {by!r} has {labels.nunique():,} values; --by takes at most {MAX_GROUPS}.")
    blocks = labels.groupby([table[name] for name in block_keys(table)])
    if TASKS[trials.task].learns and (labels != blocks.shift()).sum() > blocks.nunique().sum():
        raise InputError(
            f"Column {by!r} alternates within a block, so --by would hide trials that people learned from. "
            "Use a column that is constant in each block."
        )
    return {level: (labels == level).to_numpy() for level in levels_of(table, by)}


def run_fits(
    job: FitJob,
    progress: bool = True,
    extra: Callable[[Fit], dict[str, pd.DataFrame]] | None = None,
    checked: bool = True,
) -> Results:
    """`extra` makes more tables from each fit while its draws are at hand.

    Unless `checked`, there are no trial-by-trial values, predictive checks or search for modes.
    """
    settings, problems = job.settings, job.problems
    sizes = [problem.observer.n_parameters for _, problem in problems]
    longest_first = sorted(range(len(problems)), key=lambda index: -sizes[index])
    with progress_bar("Fitting", len(problems), progress) as tick, threadpool_limits(1):

        def work(index: int) -> _Outcome:
            outcome = _analyse(*problems[index], settings, extra, checked)
            tick()
            return outcome

        outcomes = dict(zip(longest_first, in_threads(work, longest_first), strict=True))

    results = Results(job.manifest() | {"fits": {}}, {})
    parts: dict[str, list[pd.DataFrame]] = defaultdict(list)
    evidence: dict[str | None, dict[str, Evidence]] = defaultdict(dict)
    for index, (level, problem) in enumerate(problems):
        outcome, model = outcomes[index], problem.observer.name
        for name, table in outcome.tables.items():
            parts[name].append(_labelled(table, {settings.by: level, "model": model}))
        name = safe_file_name(model if level is None else f"{level}_{model}", results.fits)
        results.fits[name], results.manifest["fits"][name] = outcome.groups, outcome.record
        if outcome.evidence:
            evidence[level][model] = outcome.evidence
    for level, models in evidence.items():
        for name, table in comparison_tables(models).items():
            parts[name].append(_labelled(table, {settings.by: level}))
    if settings.compare and not settings.published:
        for level, table in _claims(job, evidence, progress).items():
            parts["claims"].append(_labelled(table, {settings.by: level}))
    results.tables = stacked(parts) | {"data": job.trials.table, "exclusions": job.trials.exclusions}
    return results


def _claims(
    job: FitJob, evidence: dict[str | None, dict[str, Evidence]], progress: bool
) -> dict[str | None, pd.DataFrame]:
    """For each level. The controls that are not among the models are fitted now."""
    known = {(level, p.observer): evidence[level][p.observer.name] for level, p in job.problems}
    contests = [
        (level, contest)
        for level, models in evidence.items()
        for contest in plan_contests(
            [p for at, p in job.problems if at == level], models, job.settings, job.added
        )
    ]
    wanted = {(level, contest.control.observer): contest for level, contest in contests}
    if missing := [key for key in wanted if key not in known]:
        with progress_bar("Fitting controls", len(missing), progress) as tick, threadpool_limits(1):

            def work(key: tuple[str | None, Observer]) -> Evidence:
                (level, _), contest = key, wanted[key]
                found = control_evidence(level, contest.control, evidence[level][contest.model], job.settings)
                tick()
                return found

            known |= zip(missing, in_threads(work, missing), strict=True)
    rows = defaultdict(list)
    for level, contest in contests:
        rows[level].append(
            claim_row(contest, evidence[level][contest.model], known[level, contest.control.observer])
        )
    return {level: pd.DataFrame(own) for level, own in rows.items()}


def stacked(parts: dict[str, list[pd.DataFrame]]) -> dict[str, pd.DataFrame]:
    """One table for each name. Empty parts are left out, as they would change the columns' types."""
    return {
        name: pd.concat([table for table in tables if len(table)] or tables[:1], ignore_index=True)
        for name, tables in parts.items()
    }


def _analyse(
    level: str | None, problem: Problem, settings: Settings, extra: Callable | None, checked: bool
) -> _Outcome:
    sampling, checking, comparing = seed_for(settings.seed, level, problem.observer.name).spawn(3)
    fit, rng = fit_problem(problem, settings, sampling), np.random.default_rng(checking)
    tables = checks.with_prior_sensitivity(fit, rng)
    effects = tables.pop("effects")
    if len(effects):
        tables["effects"] = effects.assign(contrast=effects["term"].map(problem.design.coding.contrast))
    tables["diagnostics"] = pd.DataFrame([fit.diagnostics])
    if checked:
        tables["trials"] = checks.trial_table(problem, fit.parameters(2 * checks.REPLICATES))
        tables["modes"] = checks.mode_table(fit)
        tables["checks"] = checks.predictive_checks(problem, fit.parameters(checks.REPLICATES), rng)
        if not settings.published:
            tables["prior_checks"] = checks.prior_checks(problem, rng)
    tables |= extra(fit) if extra else {}
    evidence = (
        gather_evidence(fit, settings.published, np.random.default_rng(comparing))
        if settings.compare
        else None
    )
    return _Outcome(tables, stored.as_groups(fit), stored.as_record(fit, level), evidence)


def _labelled(table: pd.DataFrame, labels: dict[str | None, str | None]) -> pd.DataFrame:
    first = {name: value for name, value in labels.items() if name}
    return table.assign(**first)[[*first, *(name for name in table if name not in first)]]
