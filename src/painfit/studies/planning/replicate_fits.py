"""Analyse a simulated study as `fit` would, keeping count of the fits that fail."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from painfit.analysis.comparison import check_scores
from painfit.engine.threads import Stopped
from painfit.errors import InputError
from painfit.schedules.visits import require_count
from painfit.studies.fitting.comparison import gather_evidence, rank_models
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.own_models import model_versions
from painfit.studies.fitting.sampling import MAX_THINNING, RIVAL_LONGEST, Fit, fit_problem, seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.planning.replicates import MAX_REPLICATES, Key, Tables
from painfit.studies.planning.scenario import Scenario, Simulation
from painfit.studies.storage.records import Manifest
from painfit.studies.storage.results import start_manifest

FAILED = "(failed)"  # in place of the selected model, when one of the fits failed
_DIAGNOSTICS = ("max_rhat", "min_ess_bulk", "min_ess_tail", "divergences", "min_bfmi", "draws", "thinning")


def refit(
    scenarios: Sequence[Scenario],
    key: Key,
    settings: Settings,
    examine: Callable[[Simulation, list[Fit]], Tables] | None = None,
) -> Tables:
    """Draw one study and fit it: with every model if `settings.compare`, and otherwise with the true one.

    Replicates take turns among `scenarios`, which are one model's. `examine` makes tables from that model's
    fits, one for each level of `settings.by`. No time is recorded, so that a rerun gives the same tables.
    """
    scenario = scenarios[(key["replicate"] - 1) % len(scenarios)]
    true_model, identity = scenario.observer.name, list(key.values())
    study = scenario.draw(np.random.default_rng(seed_for(settings.seed, *identity)))
    problems = plan_fits(study, settings, rehearsed=True).problems
    tables: Tables = {}
    evidence, rows, own = {}, [], []
    for level, problem in problems:
        model = problem.observer.name
        if not settings.compare and model != true_model:
            continue
        row = {"model": model, "failed": False, "converged": False, **dict.fromkeys(_DIAGNOSTICS, np.nan)}
        try:
            seed = seed_for(settings.seed, *identity, model, *filter(None, [level]))
            longest = MAX_THINNING if model == true_model else RIVAL_LONGEST
            fit = fit_problem(problem, settings, seed, brisk=True, longest=longest)
            row |= {name: fit.diagnostics[name] for name in ("converged", *_DIAGNOSTICS)} | {"error": ""}
            if settings.compare:
                evidence[model] = gather_evidence(
                    fit, settings.published, np.random.default_rng(seed), new_people=False
                )
                check_scores(evidence[model].main.elpd[:, None])
            if examine and model == true_model:
                own.append(fit)
                if len(own) == len(dict(problems)):
                    tables |= examine(study, own)
        except (Stopped, MemoryError):  # no fault of this replicate, which is run again on resuming
            raise
        except Exception as error:
            row |= {"failed": True, "converged": False, "error": f"{type(error).__name__}: {error}"}
        rows.append(row)
    tables["diagnostics"] = pd.DataFrame(rows)
    if settings.compare:
        selected = top = FAILED
        if not tables["diagnostics"]["failed"].any():
            ranking = tables["comparisons"] = rank_models(evidence)
            selected, top = ranking.loc[ranking["preferred"], "model"].item(), ranking["model"].iloc[0]
        tables["selections"] = pd.DataFrame({"selected_model": [selected], "top_ranked_model": [top]})
    return {name: _labelled(table, scenario) for name, table in tables.items()}


def _labelled(table: pd.DataFrame, scenario: Scenario) -> pd.DataFrame:
    return pd.DataFrame({"level": scenario.level} | dict(table.items())) if scenario.level else table


def by_model(scenarios: Iterable[Scenario]) -> dict[str, list[Scenario]]:
    models: dict[str, list[Scenario]] = {}
    for scenario in scenarios:
        models.setdefault(scenario.observer.name, []).append(scenario)
    return models


def replicate_keys(replicates: int, cases: Sequence[Key]) -> list[Key]:
    """Every case gets its first replicate before any gets its second, so an unfinished run is balanced."""
    require_count("replicates", replicates)
    if replicates * len(cases) > MAX_REPLICATES:
        raise InputError(
            f"That is {replicates * len(cases):,} simulated studies; the limit is {MAX_REPLICATES:,}. "
            "Ask for fewer replicates, sizes or models."
        )
    return [case | {"replicate": number} for number in range(1, replicates + 1) for case in cases]


def rehearse(
    command: str, scenarios: Sequence[Scenario], settings: Settings, stated: Mapping[str, Any]
) -> Manifest:
    """Check that each scenario can be drawn and fitted, and return the job's manifest.

    Its data hash is of one study from each, so it changes with the design or a population.
    """
    samples = []
    for scenario in scenarios:
        study = scenario.draw(np.random.default_rng(0))
        job = plan_fits(study, settings)
        if job.settings.by != settings.by:
            raise InputError("The published cued analysis fits each visit alone. Choose one with --where.")
        samples += [pd.util.hash_pandas_object(t.round(4), index=False) for t in (study.table, study.truth)]
    observers = [problem.observer for _, problem in job.problems]
    priors = pd.util.hash_pandas_object(pd.Series([repr(observer.parameters) for observer in observers]))
    record = replace(job.settings, models=None).as_record() | {"models": [o.name for o in observers]}
    manifest = start_manifest(command, pd.concat([*samples, priors]).to_frame(), {**record, **stated})
    logged = {p.name for observer in observers for p in observer.parameters if p.log}
    unbounded = {d.name for observer in observers for d in observer.model.derived if d.bounds is None}
    return manifest | {
        "task": study.task,
        "log_scale": sorted(logged | unbounded),
        "own_models": model_versions(observers),
    }


def assumed_populations(scenarios: Sequence[Scenario]) -> pd.DataFrame:
    rng = np.random.default_rng(0)
    return pd.concat([_labelled(s.typical().draw(rng).population, s) for s in scenarios], ignore_index=True)
