"""Read and validate trials without fitting anything."""

from pathlib import Path
from typing import Any

from painfit.data.read import read_trials
from painfit.data.sources import Data
from painfit.data.trials import Trials
from painfit.data.writing import csv_bytes, require_suffix, write_new


def check(data: Data, out: str | Path | None = None, **reading: Any) -> Trials:
    """Read trials from a data frame, file, folder, glob pattern or a list of those.

    The result shows what was understood and excluded, and its `table` holds the clean trials, which
    `out` saves as CSV. The other keywords are the reading options, such as `columns={"rating": "VAS"}`.
    """
    require_suffix(out, ".csv")
    trials = read_trials(data, **reading)
    if out is not None:
        write_new({Path(out): csv_bytes(trials.table)})
    return trials
