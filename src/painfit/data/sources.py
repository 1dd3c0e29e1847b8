"""Read every file or data frame that the user gave into one sheet."""

import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from painfit.data import columns
from painfit.data.cells import clean
from painfit.data.files import display_names, file_format, find_files
from painfit.data.formats import bids, matlab, tables, workbooks
from painfit.data.formats.delimited import read_delimited
from painfit.data.formats.onysk import read_onysk
from painfit.data.guesses import by_name, people_in_names
from painfit.data.headings import key
from painfit.data.limits import check_size
from painfit.data.options import ReadOptions, names_in
from painfit.data.parts import Part, with_trials
from painfit.data.questions import Question
from painfit.data.sheet import ROWS_PER_FILE, Sheet
from painfit.data.trials import KNOWN_COLUMNS, Trials, listed
from painfit.errors import InputError

Source: TypeAlias = pd.DataFrame | str | os.PathLike[str]
Data: TypeAlias = Trials | Source | Sequence[Source]

_READERS: dict[str, Any] = {
    "csv": read_delimited,
    "excel": workbooks.read_excel,
    "parquet": tables.read_parquet,
    "spss": tables.read_spss,
    "mat": matlab.read_mat,
    "json": tables.read_json,
    "onysk": read_onysk,
}
_FRAME = "data frame"


def load(data: Any, options: ReadOptions) -> Sheet:
    given = list(data) if isinstance(data, list | tuple) else [data]
    given = [item.to_pandas() if hasattr(item, "to_pandas") else item for item in given]  # Polars and Arrow
    if not given or not all(isinstance(item, pd.DataFrame | str | os.PathLike) for item in given):
        raise InputError(
            f"Give a data frame, file, folder, glob pattern or a list of those, not {data!r:.60}."
        )
    places = [item for item in given if not isinstance(item, pd.DataFrame)]
    frames = [item for item in given if isinstance(item, pd.DataFrame)]
    labels = [Path(os.path.abspath(place)).name for place in places]
    if frames:
        labels.append(_FRAME)
    spellings = {key(name): name for name in KNOWN_COLUMNS}
    for deep in (False, True):  # subfolders are read only if the folder itself has no trials
        sheet = Sheet(pd.DataFrame(), [], listed(labels, 3))
        parts = _read_files(places, sheet, spellings, options, deep)
        if not any(map(os.path.isdir, places)) or any(_holds_trials(part, options) for part in parts):
            break
    for number, frame in enumerate(frames, 1):
        name = _FRAME if len(frames) == 1 else f"{_FRAME} {number}"
        parts.append(Part(name, _tidy(tables.numbered(frame), name, sheet, spellings, options)))
    parts = with_trials(_without_empty(parts, sheet), options, sheet.notes)
    check_size(sheet.source, rows=sum(len(part.frame) for part in parts))

    sheet.files = [part.name for part in parts]
    sheet.file_columns = [set(part.frame.columns) for part in parts]
    numbered = [part.frame.set_axis(part.frame.index + i * ROWS_PER_FILE) for i, part in enumerate(parts)]
    sheet.frame = pd.concat(numbered) if len(parts) > 1 else numbered[0]
    in_tree = [part.path for part in parts if part.path and bids.is_bids(part.path)]
    sheet.layout = options.format or ("bids" if in_tree else parts[0].layout)
    sheet.people_file = bids.people_file(in_tree[0]) if in_tree else None
    one_each = not frames and (len(parts) > 1 or not os.path.isfile(places[0]))
    _use_names(sheet, parts, options, one_each)
    return sheet


def _read_files(
    places: list[Any], sheet: Sheet, spellings: dict[str, str], options: ReadOptions, deep: bool
) -> list[Part]:
    found = {f.resolve(): f for place in places for f in find_files(place, options, sheet.notes, deep)}
    paths = bids.select(list(found.values()), options, sheet.notes)
    if paths and all(map(bids.is_simulated, paths)):
        sheet.source += " (simulated)"
        sheet.note("These recordings are simulated: no real stimulus was rated in them.")
    check_size(sheet.source, sum(os.path.getsize(path) for path in paths if path.exists()))
    if options.sheet and not any(file_format(path, options) in ("excel", "mat") for path in paths):
        raise InputError(f"--sheet is for workbooks and MAT files, and {sheet.source} is neither.")
    unwanted = {*options.exclude, *(name for names in options.exclude for name in names_in(names))}
    parts, rows, apart = [], 0, bids.telling_entities(paths)
    for path, name in zip(paths, display_names(paths), strict=True):
        read = {} if name in unwanted else _read_file(path, name, options)
        for title, frame in ({None: read} if isinstance(read, pd.DataFrame) else read).items():
            title = title if len(read) > 1 else None
            label = f"{name}:{title}" if title else name
            if label not in unwanted:
                frame = bids.add_labels(_tidy(frame, label, sheet, spellings, options), path, apart)
                parts.append(Part(label, frame, path, title))
                check_size(sheet.source, rows=(rows := rows + len(frame)))
            sheet.left_out |= {label} & unwanted
        sheet.left_out |= {name} & unwanted
    if sheet.left_out:
        sheet.note(f"Not read, as asked: {listed(sorted(sheet.left_out))}.")
    return parts


def _holds_trials(part: Part, options: ReadOptions) -> bool:
    """A questionnaire may ask about pain too, but it has one row for each person."""
    headings = list(part.frame.columns)
    person = columns.find(options.columns.get("participant", "participant"), headings)
    person = person or next(iter(by_name("participant", headings, sure=True)), None)
    return part.has_ratings(options) and (not person or part.frame[person].head(1000).duplicated().any())


def _without_empty(parts: list[Part], sheet: Sheet) -> list[Part]:
    empty = [part.name for part in parts if part.frame.empty]
    if len(empty) == len(parts):
        raise InputError(
            f"{listed(empty) or sheet.source} is empty: it has no rows of data. Is it the right file?"
        )
    if empty:
        sheet.note(f"These have no rows of data: {listed(empty)}.")
        sheet.left_out |= {word for name in empty for word in re.split(r"[_./:]", name)}  # whose they were
    return [part for part in parts if not part.frame.empty]


def _read_file(path: Path, name: str, options: ReadOptions) -> pd.DataFrame | dict[str, pd.DataFrame]:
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
    if "note" in frame.attrs:
        sheet.note(frame.attrs["note"])
    if (filler := _filler_rows(frame)).any():
        frame = frame[~filler]
    if frame.empty:
        return pd.DataFrame()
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


def _use_names(sheet: Sheet, parts: list[Part], options: ReadOptions, one_each: bool) -> None:
    """Let --column draw on the names of files and sheets, which name people if no column could."""
    present = list(sheet.frame.columns)
    files = [os.path.splitext(part.name.removesuffix(f":{part.title}"))[0] for part in parts]
    pieces = [re.split(r"[_/ ]+", name) for name in files]
    if len(set(map(len, pieces))) == 1:
        sheet.names = {f"file_{n}": list(piece) for n, piece in enumerate(zip(*pieces, strict=True), 1)}
    if any(part.title for part in parts):
        sheet.names["sheet"] = [part.title or part.name for part in parts]
    sheet.names["file"] = files
    added = {name: sheet.names[name] for name in options.columns.values() if name in sheet.names}
    if one_each and "participant" not in [*present, *map(key, options.columns)]:
        likely = by_name("participant", present, sure=True)
        if answer := {"participant": likely[0]} if likely else people_in_names(sheet.names, present):
            raise Question(
                f"{sheet.source} has no 'participant' column. Perhaps add {{answer}}. "
                "If each file is one person, give participant=file.",
                {"columns": answer},
            )
        added["participant"] = files
        sheet.note("There is no participant column, so each file is taken as one person, named after it.")
    new = {name: pd.array(labels, dtype="str").take(sheet.file_numbers()) for name, labels in added.items()}
    if "row" in options.columns.values():
        new["row"] = np.arange(1, len(sheet.frame) + 1)
    for name in new.keys() - present:
        sheet.frame[name] = new[name]
        for headings in sheet.file_columns:
            headings.add(name)
