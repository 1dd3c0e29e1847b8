"""Fit, compare, check and report."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from painfit.api.results import Analysis, run_job
from painfit.data.read import read_trials
from painfit.data.sources import Data
from painfit.modelling.model import Model
from painfit.studies.fitting.inputs import require_unread, split_options
from painfit.studies.fitting.job import plan_fits
from painfit.studies.papers.job import run_analyses


def fit(
    data: Data,
    out: str | Path | None = None,
    *,
    models: str | Model | Sequence[str | Path | Model] | None = None,
    by: str | None = None,
    method: str | None = None,
    effects: str | None = None,
    seed: int | None = None,
    report: bool = True,
    progress: bool = True,
    **options: Any,
) -> Analysis:
    """Fit models to trials from a data frame, file or folder, and write the output folder if `out` is given.

    The columns decide the default `models`. `by` fits each level of a column separately, and `effects` is a
    formula such as "group + age". The other keywords are the remaining settings (response, scaling, priors,
    fix, share, chains, warmup, draws, compare) and the reading options of `check`.
    """
    stated = {"models": models, "by": by, "method": method, "effects": effects, "seed": seed}
    reading, settings = split_options(options | stated)
    require_unread(data, reading)
    job = plan_fits(read_trials(data, **reading), settings)
    return run_job(job.manifest(), lambda: run_analyses(job, report, progress), out, report)
