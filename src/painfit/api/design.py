"""Schedules for a study, as trial tables without ratings."""

from pathlib import Path
from typing import Any

import pandas as pd

from painfit.data.writing import csv_bytes, require_suffix, write_new
from painfit.errors import InputError
from painfit.schedules.designs import make_schedule
from painfit.schedules.visits import Participants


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
    require_suffix(out, ".csv")
    schedule = make_schedule(task, participants, seed, sessions, **options)
    if out is not None:
        table, figure = Path(out), Path(out).with_suffix(".svg")
        if plot and figure.exists() and not table.exists():
            raise InputError(f"The figure would replace {figure}. Give --out a new name, or add --no-plot.")
        files = {table: csv_bytes(schedule)}
        if plot and not figure.exists():
            from painfit.report.drawing import as_svg
            from painfit.report.planning.design_figures import design_figure

            files[figure] = as_svg(lambda: design_figure(task, schedule))
        write_new(files)
    return schedule
