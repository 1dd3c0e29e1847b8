"""Parquet, SPSS and JSON. Each library is imported only when its format is met."""

import json
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from painfit.data.cells import clean
from painfit.data.columns import expected_keys, find
from painfit.data.formats.delimited import decode
from painfit.data.guesses import USUAL_NAMES
from painfit.data.headings import key
from painfit.data.limits import check_growth, check_size
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.data.trials import NUMBER_COLUMNS, listed
from painfit.errors import InputError


def numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """Rows counted from 1. A named index holds data, so it becomes columns."""
    levels = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(levels) if levels else frame
    return frame.set_axis(pd.RangeIndex(1, len(frame) + 1))


def choose(
    headers: dict[str, list[Any]], sizes: dict[str, int], name: str, options: ReadOptions
) -> list[str]:
    """The tables that the user asked for, or else all that look like trials, if they have one header."""
    if options.sheet:
        if unknown := [title for title in options.sheet if not find(title, list(headers))]:
            raise InputError(f"{name} has no table {unknown[0]!r}. Give --sheet one of {listed(headers)}.")
        return list(dict.fromkeys(find(title, list(headers)) or title for title in options.sheet))
    telling = expected_keys(options) | set(" ".join(USUAL_NAMES.values()).split())
    keys = {title: frozenset(map(key, header)) - {""} for title, header in headers.items()}
    found = {title: len(telling & keys[title]) for title in headers}
    likely = [title for title in headers if found[title] >= min(3, max(found.values()))]
    largest = max(
        likely, key=lambda title: sum(sizes[other] for other in likely if keys[other] == keys[title])
    )
    alike = [title for title in likely if keys[title] == keys[largest]]
    if alike != likely:
        raise Question(
            f"{name} holds several kinds of table: {listed(likely)}. Choose, as in {{answer}}.",
            {"sheet": alike},
        )
    return likely


def read_parquet(path: Path, name: str, options: ReadOptions) -> pd.DataFrame:
    import pyarrow.parquet

    about = pyarrow.parquet.read_metadata(path)
    check_size(name, rows=about.num_rows, columns=about.num_columns)
    groups = map(about.row_group, range(about.num_row_groups))
    chunks = [group.column(number) for group in groups for number in range(about.num_columns)]
    size = sum(max(8 * chunk.num_values, chunk.total_uncompressed_size) for chunk in chunks)
    check_growth(name, path.stat().st_size, size)
    # Text is read as it is stored, each value once, to learn how much it would be when written out.
    texts = {chunk.path_in_schema for chunk in chunks if chunk.physical_type == "BYTE_ARRAY"}
    with pyarrow.parquet.ParquetFile(path, read_dictionary=list(texts)) as file:
        table = file.read()
    size += sum(_text_bytes(chunk) for column in table.columns for chunk in column.chunks)
    check_growth(name, path.stat().st_size, size)
    stored = about.schema.to_arrow_schema().with_metadata(table.schema.metadata or {})
    return numbered(table.cast(stored).to_pandas())


def _text_bytes(array: pa.Array) -> int:
    if pa.types.is_dictionary(array.type) and not pa.types.is_primitive(array.type.value_type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_text_bytes, array.flatten()))
    return _text_bytes(array.values) if hasattr(array, "values") else 0


def read_spss(path: Path, name: str, options: ReadOptions) -> pd.DataFrame:
    import pyreadstat

    check_size(name, rows=pyreadstat.read_sav(path, metadataonly=True)[1].number_rows or 0)
    frame, about = pyreadstat.read_sav(path)
    keep_codes = {key(options.columns.get(ours, ours)) for ours in (*NUMBER_COLUMNS, "chose_target")}
    for column, labels in about.variable_value_labels.items():
        if key(column) not in keep_codes and frame[column].dropna().isin(labels).all():
            order = list(dict.fromkeys(label for _, label in sorted(labels.items())))
            frame[column] = pd.Categorical(frame[column].map(labels), order, ordered=True)
    return numbered(frame)


def read_json(path: Path, name: str, options: ReadOptions) -> pd.DataFrame:
    """A list of records, as jsPsych saves it; several such lists in a row, as JATOS does; or JSON lines."""
    text, position = decode(path.read_bytes(), name, options).strip(), 0
    records: list[Any] = []
    decoder = json.JSONDecoder()
    while position < len(text):
        part, position = decoder.raw_decode(text, position)
        part = part.get("trials", part) if isinstance(part, dict) else part
        records += part if isinstance(part, list) else [part]
        while text[position : position + 1].isspace():
            position += 1
    if not all(isinstance(record, dict) for record in records):
        raise InputError(f"{name} is not a list of records, one for each trial. Save it as CSV instead.")
    frame = pd.json_normalize(records, max_level=1)
    for column in frame.columns[frame.dtypes == "object"]:
        frame[column] = frame[column].map(clean, na_action="ignore")
    return numbered(frame.mask(frame.isin([""])))
