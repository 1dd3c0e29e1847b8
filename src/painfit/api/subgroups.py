"""Look for subgroups in a cohort's phenotypes."""

from collections.abc import Sequence
from pathlib import Path

from painfit.api.results import Analysis, run_job
from painfit.data.options import names_in
from painfit.modelling.model import Model
from painfit.studies.fitting.settings import Settings
from painfit.studies.scoring.norms import model_names
from painfit.studies.scoring.subgroups import plan_subgroups, run_subgroups
from painfit.studies.storage.results import Results, read_results


def subgroups(
    results: str | Path | Results,
    out: str | Path | None = None,
    *,
    models: str | Model | Sequence[str | Path | Model] | None = None,
    scores: str | Sequence[str] | None = None,
    seed: int | None = None,
    report: bool = True,
) -> Analysis:
    """Search what `fit`, `reliability` or `score` returned or wrote for distinct groups of people.

    `models` defaults to the preferred one, and `scores` to its weights and learning rates. The result has
    `.evidence`, `.subgroups` and `.members`.
    """
    settings = Settings.from_options({"models": models, "seed": seed})
    earlier = results if isinstance(results, Results) else read_results(results)
    manifest = plan_subgroups(earlier, model_names(settings.models), names_in(scores), settings.seed)
    return run_job(manifest, lambda: run_subgroups(earlier, manifest), out, report)
