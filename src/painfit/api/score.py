"""Score new people against a reference group."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from painfit.api.results import Analysis, run_job
from painfit.data.read import read_trials
from painfit.data.sources import Data
from painfit.modelling.model import Model
from painfit.studies.fitting.inputs import require_unread
from painfit.studies.fitting.settings import Settings
from painfit.studies.scoring.job import plan_scores, run_scores
from painfit.studies.scoring.norms import NormsSource


def score(
    data: Data,
    norms: NormsSource,
    out: str | Path | None = None,
    *,
    models: str | Model | Sequence[str | Path | Model] | None = None,
    seed: int | None = None,
    report: bool = True,
    progress: bool = True,
    **reading: Any,
) -> Analysis:
    """Estimate each new person's parameters and percentiles, without refitting the reference group.

    `norms` is what `fit`, `reliability` or `norms` returned or wrote. `models` defaults to the one that the
    reference group's comparison preferred. The result has `.scores`, `.people` (fit and cautions) and, with
    several visits, `.change`. The other keywords are the reading options of `check`.
    """
    settings = Settings.from_options({"models": models, "seed": seed})
    require_unread(data, reading)
    job = plan_scores(read_trials(data, **reading), norms, settings)
    return run_job(job.manifest, lambda: run_scores(job, progress), out, report)
