"""MAT files: vectors, matrices and structs, for one person or with a cell for each."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.formats.tables import choose, numbered
from painfit.data.guesses import guess
from painfit.data.options import ReadOptions
from painfit.errors import InputError


def read_mat(path: Path, name: str, options: ReadOptions) -> dict[str, pd.DataFrame]:
    import pymatreader

    variables = {title: value for title, value in pymatreader.read_mat(path).items() if title[:2] != "__"}
    structs = {title: value for title, value in variables.items() if isinstance(value, dict)}
    tables = {"workspace": _table({t: value for t, value in variables.items() if t not in structs})}
    tables |= {title: _table(_scalars(variables) | fields) for title, fields in structs.items()}
    tables = {title: table for title, table in tables.items() if len(table)}
    if not tables:
        raise InputError(
            f"{name} holds no vectors, matrix or struct of trials. If it holds a MATLAB table, which only "
            "MATLAB can open, save it there with writetable(T, 'trials.csv')."
        )
    headers = {title: list(table.columns) for title, table in tables.items()}
    chosen = choose(headers, {title: len(table) for title, table in tables.items()}, name, options)
    return {title: numbered(tables[title]) for title in chosen}


def _scalars(fields: dict[str, Any]) -> dict[str, Any]:
    return {title: value for title, value in fields.items() if np.isscalar(value)}


def _table(fields: dict[str, Any]) -> pd.DataFrame:
    """Where cells hold whole runs of trials, their tables are stacked, and a column `cell` counts them."""
    own = _vectors(fields)
    nested = [value for value in fields.values() if isinstance(value, list) and any(map(_is_run, value))]
    if not nested:
        return own
    count = max(map(len, nested))
    runs = []
    for number in range(count):
        run = _scalars(fields)
        for title, value in fields.items():
            if isinstance(value, list | np.ndarray) and np.ndim(value[:0]) == 1 and len(value) == count:
                run |= value[number] if isinstance(value[number], dict) else {title: value[number]}
        runs.append(_table(run).assign(cell=run.get("cell", number + 1)))
    stacked = pd.concat(runs, ignore_index=True)
    # A struct for each trial may hold a trace of samples, whose rows are not trials.
    return own if guess("rating", own.rename(columns={"rating": "ratings"})) else stacked


def _is_run(cell: Any) -> bool:
    if isinstance(cell, dict):
        return any(map(_is_run, cell.values()))
    return isinstance(cell, list | np.ndarray) and len(cell) > 1


def _vectors(fields: dict[str, Any]) -> pd.DataFrame:
    """The longest vectors as columns, with single values repeated. Matrix M gives M_1, M_2 and so on."""
    vectors: dict[str, Any] = {}
    for title, value in fields.items():
        if isinstance(value, list):  # a cell array, or one field of a struct array, where [] means no value
            vectors[title] = [cell if np.isscalar(cell) else None for cell in value]
        elif isinstance(value, np.ndarray) and value.dtype.kind in "biuf" and value.ndim == 1:
            vectors[title] = value
        elif isinstance(value, np.ndarray) and value.ndim == 2 and value.size:
            vectors |= {f"{title}_{number}": column for number, column in enumerate(value.T, 1)}
    length = max(map(len, vectors.values()), default=0)
    longest = {title: vector for title, vector in vectors.items() if len(vector) == length}
    return pd.DataFrame(longest).assign(**_scalars(fields))
