"""CSV and TSV. No type is guessed from the cells, so an ID such as 007 keeps its zeros."""

import csv
import io
import json
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.csv

from painfit.data.cells import clean
from painfit.data.columns import expected_keys
from painfit.data.formats.header import TOP_ROWS, find_header
from painfit.data.headings import key
from painfit.data.limits import check_size
from painfit.data.options import ReadOptions
from painfit.data.trials import LABEL_COLUMNS, NUMBER_COLUMNS
from painfit.data.writing import unescaped
from painfit.errors import InputError

_SEPARATORS = ",\t;|"
_TOP_BYTES = 500_000
_BLOCK_BYTES = 4_000_000  # each thread parses this much at a time
_TEXT, _NUMBER, _LABEL = pa.large_string(), pa.float64(), pa.dictionary(pa.int32(), pa.string())
_EMPTY = ["", "n/a"]
_LONGEST_CELL = 50_000_000  # jsPsych stores whole pages and images in cells


def decode(content: bytes, name: str, options: ReadOptions) -> str:
    try:
        return content.decode(options.encoding).removeprefix("\ufeff")
    except LookupError as error:
        raise InputError(
            f"There is no encoding {options.encoding!r}. Try utf-8, cp1252 or utf-16."
        ) from error
    except UnicodeError as error:
        raise InputError(
            f"{name} is not {options.encoding} text. Save it as CSV UTF-8, or give its encoding: "
            "--encoding cp1252 for Western Windows, --encoding utf-16 for Excel's Unicode Text."
        ) from error


def read_delimited(path: Path, name: str, options: ReadOptions) -> pd.DataFrame:
    content = path.read_bytes()  # kept as UTF-8 bytes, which Arrow reads without a copy
    if options.encoding != "utf-8" or not content.isascii():
        content = decode(content, name, options).encode()
    if b"\r" in content:
        content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    csv.field_size_limit(_LONGEST_CELL)
    separator, header_line = _layout(_top(content).split("\n", TOP_ROWS)[:TOP_ROWS], options)
    if header_line:
        content = content.split(b"\n", header_line)[-1]
    header = next(_rows(_top(content), separator), [])
    check_size(name, columns=len(header))
    body = _read_regular(content, separator, header, options)
    if body is None:
        check_size(name, rows=content.count(b"\n") - 1)
        body = _read_irregular(content.decode(), separator, len(header), name, header_line)
    body.index += header_line + 2
    frame = body.set_axis(header, axis="columns")
    if "trial_type" in header and header.count("response") == 1:
        frame = _with_survey_answers(frame)
    return unescaped(frame) if b"'" in content else frame


def _with_survey_answers(frame: pd.DataFrame) -> pd.DataFrame:
    """jsPsych's CSV keeps a survey's answers in one cell, as JSON. Each gets a column."""
    surveys = frame["response"][frame["response"].astype("str").str.match(r'\{".*\}$')]
    answers = pd.DataFrame(surveys.map(json.loads).tolist(), surveys.index).map(clean, na_action="ignore")
    frame["response"] = frame["response"].drop(surveys.index)
    return frame.join(answers.add_prefix("response."))


def _top(content: bytes) -> str:
    return content[:_TOP_BYTES].decode(errors="ignore")  # the cut may fall inside a character


def _rows(text: str, separator: str, strict: bool = False) -> Iterator[list[str]]:
    return csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=strict)


def _layout(top: list[str], options: ReadOptions) -> tuple[str, int]:
    """The separator under which some line looks most like a header, and that line."""
    expected = expected_keys(options)
    found = {
        separator: find_header([next(_rows(line, separator), []) for line in top], expected)
        for separator in _SEPARATORS
        if separator == "," or any(separator in line for line in top)
    }
    separator = max(found, key=lambda candidate: found[candidate][0])
    if found[separator][0][0] == 0 and len(expected & set(top[0].casefold().split())) >= 3:
        return " ", 0
    return separator, found[separator][1]


def _read_regular(
    content: bytes, separator: str, header: list[str], options: ReadOptions
) -> pd.DataFrame | None:
    """Arrow's fast parser, for files whose rows are all as wide as the header."""
    quoted = b'"' in content
    untidy_quotes = quoted and (content.count(b'"') % 2 or f'{separator} "'.encode() in content)
    if not header or separator == " " or untidy_quotes:
        return None
    names = [str(number) for number in range(len(header))]
    threads = len(content) > _BLOCK_BYTES
    attempts = [[_TEXT] * len(header)]
    if options.decimal != "," and b"'" not in content and _NUMBER in (types := _types(header, options)):
        attempts.insert(0, types)
    for types in attempts:
        with suppress(pa.ArrowInvalid):
            return pyarrow.csv.read_csv(
                pa.py_buffer(content),
                pyarrow.csv.ReadOptions(
                    column_names=names, skip_rows_after_names=1, use_threads=threads, block_size=_BLOCK_BYTES
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=separator, newlines_in_values=quoted, ignore_empty_lines=False
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict(zip(names, types, strict=True)),
                    null_values=_EMPTY,
                    strings_can_be_null=True,
                    check_utf8=False,
                ),
            ).to_pandas(use_threads=threads)
    return None


def _types(header: list[str], options: ReadOptions) -> list[pa.DataType]:
    """What a clean file holds. Parsing it so at once is much quicker than converting text afterwards."""
    ours = dict.fromkeys((*NUMBER_COLUMNS, "chose_target"), _NUMBER)
    ours |= dict.fromkeys((*LABEL_COLUMNS, "response_type"), _LABEL)
    types = {key(name): kind for name, kind in ours.items() if name not in options.columns}
    for name, theirs in options.columns.items():
        kind = ours.get(name, _TEXT)
        types[key(theirs)] = kind if types.get(key(theirs), kind) == kind else _TEXT
    return [types.get(key(heading), _TEXT) for heading in header]


def _read_irregular(text: str, separator: str, width: int, name: str, skipped: int) -> pd.DataFrame:
    rows: list[list[str]] = []
    try:
        for row in _rows(text, separator, strict=text.count('"') % 2 == 1):
            if any(cell.strip() for cell in islice(row, width, None)):
                raise InputError(
                    f"{name}, row {skipped + len(rows) + 1}: {len(row)} cells, but the header has {width}. "
                    f"Put quotes round any cell that holds {separator!r}, or give every column a heading."
                )
            rows.append(row[:width])
    except csv.Error as error:
        raise InputError(
            f'{name}, row {skipped + len(rows) + 1}: a quotation mark (") is not closed. Close or delete it.'
        ) from error
    frame = pd.DataFrame(
        [row + [""] * (width - len(row)) for row in rows[1:]], columns=range(width), dtype="str"
    )
    frame = frame.mask(frame.isin(_EMPTY))
    # Some programs leave off a row's empty last cells, but so does a file that was cut short.
    if short := [skipped + number for number, row in enumerate(rows, 1) if 1 < len(row) < width and any(row)]:
        frame.attrs["note"] = (
            f"{name}: rows with fewer cells than the header ({len(short):,}, first row {short[0]}) "
            "are taken to end in empty cells. Check that no cell was lost from the middle."
        )
    return frame
