"""Test-retest reliability of a model's parameters, or of ready scores."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from painfit.api.results import Analysis, deliver, run_job
from painfit.data.columns import find
from painfit.data.options import names_in
from painfit.data.read import read_table, read_trials
from painfit.data.sources import Data
from painfit.errors import InputError
from painfit.modelling.model import Model
from painfit.studies.fitting.inputs import require_unread, split_options
from painfit.studies.fitting.settings import refuse_unused, settings_besides
from painfit.studies.reliability.classical import score_reliability


def reliability(
    data: Data,
    out: str | Path | None = None,
    *,
    scores: str | Sequence[str] | None = None,
    models: str | Model | Sequence[str | Path | Model] | None = None,
    by: str | None = None,
    method: str | None = None,
    seed: int | None = None,
    report: bool = True,
    progress: bool = True,
    **options: Any,
) -> Analysis:
    """How well people keep their values across the visits in the column `session`. See `.reliability`.

    Trials are fitted with `models`: by default cue-trait, eRL or learned-RL, as the columns decide.
    With `scores`, those columns of a table with a row per person and visit are used, and nothing is fitted.
    `by` names a column of subgroups. The other keywords are those of `fit`.
    """
    options |= {"models": models, "by": by, "method": method, "seed": seed}
    reading, settings = split_options(options)
    require_unread(data, reading)
    if options.get("effects"):
        raise InputError("Reliability takes no `effects`: it always compares visits. For groups, use --by.")
    if scores is not None:
        refuse_unused("--scores fits no model, so it", options, settings_besides("by", "seed"))
        table = read_table(data, **reading)
        names = [find(name, list(table.columns)) or name for name in names_in(scores)]
        return deliver(score_reliability(table, names, settings.spelled_as(table.columns).by), out, report)

    from painfit.studies.reliability.job import plan_reliability, run_reliability

    job = plan_reliability(read_trials(data, **reading), settings)
    return run_job(job.manifest, lambda: run_reliability(job, progress), out, report)
