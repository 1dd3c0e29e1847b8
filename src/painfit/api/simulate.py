"""A synthetic study, with its true values."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from painfit.data.sources import Data
from painfit.data.writing import csv_bytes, require_suffix, write_new
from painfit.modelling.model import Model
from painfit.studies.fitting.sampling import seed_for
from painfit.studies.fitting.settings import refuse_unused, settings_besides
from painfit.studies.planning.plan import make_plan
from painfit.studies.planning.scenario import Simulation, joined
from painfit.studies.planning.true_values import Stated
from painfit.studies.storage.results import Results


def simulate(
    task: str | None = None,
    model: str | Path | Model | None = None,
    *,
    data: Data | None = None,
    from_fit: str | Path | Results | None = None,
    participants: int | None = None,
    trials: int | None = None,
    sessions: int | None = None,
    design: Mapping[str, Any] | None = None,
    parameters: Stated | None = None,
    groups: str | Sequence[str] | None = None,
    differences: Stated | None = None,
    correlation: float | Mapping[str, float] | None = None,
    practice: Stated | None = None,
    missing_rate: float | None = None,
    confidence: bool | None = None,
    expectations: bool | None = None,
    seed: int | None = None,
    out: str | Path | None = None,
    **options: Any,
) -> Simulation:
    """Simulate one study. The result goes straight to `fit`, and has `.table`, `.truth` and `.population`.

    The design is `data` (your own trials, rated or not), the built-in one of `task` with the options of
    `painfit.design` in `design`, or that of `from_fit`. `trials` is the length of a block.

    People come from the population of `from_fit`, or else a realistic one. In the study's units,
    `parameters` maps a name to a median or to (median, SD), `differences` to what later `groups`
    (control and patient by default) add to that median, and `practice` to what later visits add.
    `correlation`, one number or one for each name, is between a person's visits on the link scale.

    `out` names a CSV file, beside which the true values are written. The other keywords are `response`,
    `fix`, `share`, `without` and the reading options of `check`.
    """
    require_suffix(out, ".csv")
    refuse_unused("Simulating", options, settings_besides("models", "response", "fix", "share", "without"))
    stated = {
        "models": model,
        "parameters": parameters,
        "groups": groups,
        "differences": differences,
        "correlation": correlation,
        "practice": practice,
        "missing_rate": missing_rate,
        "confidence": confidence,
        "expectations": expectations,
        "seed": seed,
    }
    plan = make_plan(task, data, from_fit, stated | options)
    plan = plan.with_one_model()
    schedule = plan.trials(participants, trials, sessions, design)
    has_visits = "session" in schedule.table and schedule.table["session"].nunique() > 1
    if correlation is None and has_visits and (sessions or not plan.earlier):
        plan = replace(plan, assumed=replace(plan.assumed, correlation={}))  # the usual one for each
    rng = np.random.default_rng(seed_for(plan.settings.seed, "simulate"))
    scenarios = plan.scenarios(schedule, single_study=True)
    study = joined({scenario.level: scenario.typical().draw(rng) for scenario in scenarios}, plan.by)
    if plan.own:
        study = replace(study, exclusions=plan.own.exclusions)
    study = replace(study, notes=scenarios[0].scaled.trials.notes)  # also those on terms that are left out
    if out is not None:
        truth, population = true_value_files(Path(out))
        tables = {Path(out): study.table, truth: study.truth, population: study.population}
        write_new({path: csv_bytes(table) for path, table in tables.items()})
    return study


def true_value_files(out: Path) -> tuple[Path, Path]:
    return out.with_name(f"{out.stem}_truth.csv"), out.with_name(f"{out.stem}_population.csv")
