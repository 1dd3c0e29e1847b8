"""Read and validate trials without fitting anything."""

from pathlib import Path
from typing import Any

from painfit.data.advice import advise
from painfit.data.questions import Question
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
    try:
        trials = read_trials(data, **reading)
    except Question as question:
        raise (advise(data, reading, question) if question.answer else question) from None
    if out is not None:
        # Trial numbers would pass off an unknown order as a known one.
        table = trials.table if trials.ordered else trials.table.drop(columns="trial")
        write_new({Path(out): csv_bytes(table)})
    return trials
