"""Read every file or data frame that the user gave into one sheet."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from painfit.data import columns
from painfit.data.cells import clean
from painfit.data.files import display_names, file_format, find_files
from painfit.data.formats import bids, tables
from painfit.data.formats.delimited import read_delimited
from painfit.data.formats.onysk import read_onysk
from painfit.data.guesses import by_name
from painfit.data.limits import check_size
from painfit.data.options import ReadOptions
from painfit.data.sheet import ROWS_PER_FILE, Sheet
from painfit.data.trials import KNOWN_COLUMNS, Trials, listed
from painfit.errors import InputError

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Data: TypeAlias = Trials | Source | Sequence[Source]

_READERS = {
    "csv": read_delimited,
    "excel": tables.read_excel,
    "parquet": tables.read_parquet,
    "spss": tables.read_spss,
    "mat": tables.read_mat,
    "json": tables.read_json,
    "onysk": read_onysk,
}
_FRAME = "data frame"


def load(data: Data, options: ReadOptions) -> Sheet:
    given: list[Any] = list(data) if isinstance(data, list | tuple) else [data]
    if not given or not all(isinstance(item, pd.DataFrame | str | os.PathLike) for item in given):
        raise InputError(
            f"Give a data frame, file, folder, glob pattern or a list of those, not {data!r:.60}."
        )
    places = [item for item in given if not isinstance(item, pd.DataFrame)]
    frames = [item for item in given if isinstance(item, pd.DataFrame)]
    labels = [Path(os.path.abspath(place)).name for place in places] + [_FRAME] * bool(frames)
    sheet = Sheet(pd.DataFrame(), [], listed(labels, 3))
    found = {file.resolve(): file for place in places for file in find_files(place, options, sheet.notes)}
    paths = bids.select(list(found.values()), options, sheet.notes)
    check_size(sheet.source, sum(os.path.getsize(path) for path in paths if path.exists()))

    parts = []
    spellings = {columns.key(name): name for name in KNOWN_COLUMNS}
    for path, name in zip(paths, display_names(paths), strict=True):
        part = _tidy(_read_file(path, name, options), name, sheet, spellings, options)
        parts.append(bids.add_labels(part, path))
        check_size(sheet.source, rows=sum(map(len, parts)) if len(part) > 1000 else 0)
    for number, frame in enumerate(frames, 1):
        name = _FRAME if len(frames) == 1 else f"{_FRAME} {number}"
        parts.append(_tidy(tables.numbered(frame), name, sheet, spellings, options))
    check_size(sheet.source, rows=sum(map(len, parts)))

    sheet.file_columns = [set(part.columns) for part in parts]
    parts = [part.set_axis(part.index + number * ROWS_PER_FILE) for number, part in enumerate(parts)]
    sheet.frame = pd.concat(parts) if len(parts) > 1 else parts[0]
    sheet.layout = options.format or ("bids" if any(map(bids.is_bids, paths)) else _layout(sheet.frame))
    one_file_each = bool(paths) and not frames and (len(paths) > 1 or not os.path.isfile(places[0]))
    _use_file_names(sheet, options, one_file_each)
    return sheet


def _read_file(path: Path, name: str, options: ReadOptions) -> pd.DataFrame:
    kind = file_format(path, options)
    try:
        return (
            _READERS[kind](path, name, options)
            if path.stat().st_size or not path.is_file()
            else pd.DataFrame()
        )
    except (InputError, ImportError):
        raise
    except Exception as error:  # each library has its own errors for a damaged file
        cause = getattr(error, "strerror", None) or f"{type(error).__name__}: {error}"
        raise InputError(
            f"Cannot read {name} as {kind} ({cause:.200}). Check that it opens in the program that made it, "
            "and save it again or name its format with --format."
        ) from error


def _tidy(
    frame: pd.DataFrame, name: str, sheet: Sheet, spellings: dict[str, str], options: ReadOptions
) -> pd.DataFrame:
    """One table without its blank rows, and with headings spelled as in the tables before it."""
    check_size(name, rows=len(frame), columns=frame.shape[1])
    sheet.files.append(name)
    if "note" in frame.attrs:
        sheet.note(frame.attrs["note"])
    if (filler := _filler_rows(frame)).any():
        frame = frame[~filler]
    if frame.empty:
        raise InputError(f"{name} is empty: it has no rows of data. Check that it is the right file.")
    frame.attrs = {}
    return columns.tidy_headings(frame, name, spellings, sheet, options)


def _filler_rows(frame: pd.DataFrame) -> np.ndarray:
    """Blank rows, and copies of the header left by pasting files together."""
    suspects = np.arange(len(frame))
    for position, heading in enumerate(frame.columns):
        column = frame.iloc[:, position] if position == 0 else frame.iloc[suspects, position]
        filler = column.isna()
        if column.dtype in ("str", object):
            text = column.astype("str")
            filler |= text.str.isspace() | text.isin([str(heading), f"\ufeff{heading}", clean(heading)])
        suspects = suspects[filler.to_numpy()]
        if not len(suspects):
            break
    rows = np.zeros(len(frame), bool)
    rows[suspects] = True
    return rows


def _layout(frame: pd.DataFrame) -> str | None:
    if "psychopyVersion" in frame or any(name.endswith((".thisN", ".thisTrialN")) for name in frame):
        return "psychopy"
    return "jspsych" if {"trial_type", "trial_index", "time_elapsed"} <= set(frame.columns) else None


def _use_file_names(sheet: Sheet, options: ReadOptions, one_file_each: bool) -> None:
    """File names stand in for participants only when no column could; `--column X=file` always works."""
    present = list(sheet.frame.columns)
    if "file" in options.columns.values() and "file" not in present:
        column = "file"
    elif one_file_each and "participant" not in [*present, *map(columns.key, options.columns)]:
        if likely := by_name("participant", present, sure=True):
            raise InputError(
                f"{sheet.source} has no 'participant' column. Add --column participant={likely[0]}, "
                "or --column participant=file to name each person after their file."
            )
        column = "participant"
        sheet.note("There is no participant column, so each file is taken as one person, named after it.")
    else:
        return
    stems = pd.array([os.path.splitext(name)[0] for name in sheet.files], dtype="str")
    sheet.frame[column] = stems.take(sheet.file_numbers())
    for names in sheet.file_columns:
        names.add(column)
