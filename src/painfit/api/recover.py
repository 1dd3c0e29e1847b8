"""Parameter and model recovery."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from painfit.api.results import Analysis, run_job
from painfit.data.sources import Data
from painfit.modelling.model import Model
from painfit.studies.planning.plan import make_plan, size_of
from painfit.studies.planning.recovery import Recovery, recovery_tables
from painfit.studies.planning.replicate_fits import assumed_populations, by_model, rehearse, replicate_keys
from painfit.studies.planning.replicates import run_replicates
from painfit.studies.planning.true_values import Stated
from painfit.studies.storage.results import Results


def recover(
    task: str | None = None,
    out: str | Path | None = None,
    *,
    replicates: int = 20,
    models: str | Model | Sequence[str | Path | Model] | None = None,
    data: Data | None = None,
    from_fit: str | Path | Results | None = None,
    participants: int | None = None,
    trials: int | None = None,
    design: Mapping[str, Any] | None = None,
    parameters: Stated | None = None,
    compare: bool = True,
    seed: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = True,
    **options: Any,
) -> Analysis:
    """Simulate `replicates` studies from each model, and fit and select as `fit` does.

    The design and population are given as in `simulate`. With `compare=False` only the true model is fitted,
    which gives parameter recovery alone. With `out`, each replicate is saved as it ends, and the same call
    resumes. `scheduler` is the address of a Dask scheduler. The other keywords are those of `simulate` and
    the settings of `fit`.
    """
    stated = {"models": models, "parameters": parameters, "seed": seed}
    plan = make_plan(task, data, from_fit, options | stated)
    schedule = plan.trials(participants, trials, None, design)
    scenarios = plan.scenarios(schedule)
    truths = by_model(scenarios)
    keys = replicate_keys(replicates, [{"true_model": name} for name in truths])
    settings = replace(plan.refitting(scenarios), compare=compare and len(truths) > 1)
    size = size_of(scenarios[0].scaled.trials) | {"replicates": replicates, "design_options": design}
    manifest = rehearse("recover", scenarios, settings, plan.record() | size)
    manifest["trials_per_study"] = round(np.mean([len(scenario.design.person) for scenario in scenarios]))

    def run() -> Results:
        saved = run_replicates(Recovery(truths, settings), keys, manifest, out, scheduler, progress)
        tables = recovery_tables(saved, list(truths)) | {"population": assumed_populations(scenarios)}
        return plan.with_notes(Results(manifest, tables))

    return run_job(manifest, run, out, report)
