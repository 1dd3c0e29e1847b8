"""Schedules for a study, as trial tables without ratings."""

import inspect
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from painfit.data.writing import csv_bytes, require_suffix, write_new
from painfit.errors import InputError
from painfit.schedules.cue import cue_schedule
from painfit.schedules.learned_cue import learned_cue_schedule
from painfit.schedules.sequence import sequence_schedule
from painfit.schedules.visits import Participants

DESIGNS: dict[str, Callable[..., pd.DataFrame]] = {
    "cue": cue_schedule,
    "sequence": sequence_schedule,
    "learned-cue": learned_cue_schedule,
}


def design(
    task: str,
    participants: Participants,
    *,
    seed: int = 1,
    sessions: int = 1,
    out: str | Path | None = None,
    plot: bool = True,
    **options: Any,
) -> pd.DataFrame:
    """Schedules of the "cue", "sequence" or "learned-cue" task, for a count of people or a list of IDs.

    `options` are those of the task's function in `painfit.schedules`, such as `trials` or `repeats`.
    `out` saves the table as CSV and, with `plot`, a figure of the first visit beside it as SVG.
    """
    if task not in DESIGNS:
        raise InputError(f"The task is {task!r}; it must be one of {', '.join(DESIGNS)}.")
    allowed = list(inspect.signature(DESIGNS[task]).parameters)[3:]
    if foreign := [name for name in options if name not in allowed]:
        raise InputError(f"The {task} design has no option {foreign[0]}. It has: {', '.join(allowed)}.")
    require_suffix(out, ".csv")
    schedule = DESIGNS[task](participants, seed=seed, sessions=sessions, **options)
    if out is not None:
        table, figure = Path(out), Path(out).with_suffix(".svg")
        if plot and figure.exists() and not table.exists():
            raise InputError(f"The figure would replace {figure}. Give --out a new name, or add --no-plot.")
        files = {table: csv_bytes(schedule)}
        if plot and not figure.exists():
            from painfit.report.design_figures import design_figure
            from painfit.report.drawing import as_svg

            files[figure] = as_svg(lambda: design_figure(task, schedule))
        write_new(files)
    return schedule
