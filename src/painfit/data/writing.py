"""The one CSV writer, and the reader that gives its tables back exactly."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from painfit.atomic import write_whole
from painfit.data.trials import LABEL_COLUMNS
from painfit.errors import InputError

# Spreadsheets run a cell that starts like this. A leading apostrophe makes it text.
_FORMULA = r"('*\s*[=+\-@]|'*[\t\r])"
_NEGATIVE_NUMBER = r"-\d+(\.\d+)?(e[+-]?\d+)?"
_NEEDS_QUOTES = '[",;\t\r\n]'


def write_table(frame: pd.DataFrame, path: str | Path) -> None:
    """Write unrounded CSV without the index."""
    write_whole(Path(path), csv_bytes(frame))


def require_suffix(out: str | Path | None, suffix: str) -> None:
    if out is not None and Path(out).suffix.lower() != suffix:
        raise InputError(
            f"--out {out}: the file is {suffix[1:].upper()}, so give a name that ends in {suffix}."
        )


def write_new(files: Mapping[Path, bytes]) -> None:
    """Write files that the user named, unless that would replace something different."""
    try:
        for path, contents in files.items():
            if path.exists() and path.read_bytes() != contents:
                raise InputError(f"{path} already holds something different. Give --out a new name.")
        for path, contents in files.items():
            if not path.exists():
                write_whole(path, contents)
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another --out.") from error


def csv_bytes(frame: pd.DataFrame) -> bytes:
    # Arrow prints floats exactly, and several times faster than DataFrame.to_csv.
    lines = [",".join(_text_cells(pd.Series(frame.columns)).to_pylist())]
    if frame.size:
        cells = [_cells(column) for _, column in frame.items()]
        rows = pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist()
        lines += [row or '""' for row in rows]
    return ("\n".join(lines) + "\n").encode()


def read_written_table(path: str | Path, labels: Sequence[str] = ()) -> pd.DataFrame:
    """Read a file from `write_table`: labels stay text and floats keep every digit."""
    frame = pd.read_csv(
        path,
        dtype=dict.fromkeys((*LABEL_COLUMNS, *labels), "str"),
        keep_default_na=False,
        na_values=[""],
        low_memory=False,
    )
    return unescaped(frame)


def unescaped(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame without the apostrophes that kept its text from being run as formulas."""

    def plain(text: pd.Series) -> pd.Series:
        escaped = text.str.match("'" + _FORMULA)
        return text.mask(escaped, text.str[1:]) if escaped.any() else text

    frame = frame.set_axis(plain(pd.Series(frame.columns, dtype="str")).tolist(), axis="columns")
    for position, dtype in enumerate(frame.dtypes):
        if dtype == "str":
            frame.isetitem(position, plain(frame.iloc[:, position]))
    return frame


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind not in "iuf":
        return _text_cells(column)
    text = pa.array(column, from_pandas=True).cast(pa.string())
    if column.dtype.kind == "f" and (column.dropna() % 1 == 0).all():
        return pc.replace_substring_regex(text, r"^(-?\d+)$", r"\1.0")  # still floats when read back
    return text


def _text_cells(column: pd.Series) -> pa.Array:
    codes, distinct = pd.factorize(column.astype("str"))
    return pa.array(list(map(_text_cell, distinct.tolist())), pa.string()).take(
        pa.array(codes, mask=codes < 0)
    )


def _text_cell(text: str) -> str:
    if re.match(_FORMULA, text) and not re.fullmatch(_NEGATIVE_NUMBER, text):
        text = "'" + text
    return '"' + text.replace('"', '""') + '"' if re.search(_NEEDS_QUOTES, text) else text
