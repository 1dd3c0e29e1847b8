"""Excel and ODS workbooks."""

import re
import zipfile
from collections import Counter
from pathlib import Path

import pandas as pd

from painfit.data.columns import expected_keys
from painfit.data.formats.header import TOP_ROWS, find_header
from painfit.data.formats.tables import choose
from painfit.data.limits import check_growth, check_size
from painfit.data.options import ReadOptions
from painfit.data.trials import listed

_CELL_BYTES = 64  # what one cell of the grid takes in memory, empty or not
_FILLED_CELL = re.compile(rb'<(?:\w+:)?c [^>]*?r="([A-Z]+)(\d+)"[^>]*(?<!/)>')
_TEXT_CELL = re.compile(rb't="s"[^>]*><(?:\w+:)?v>(\d+)')
_LONG_TEXT = 500


def read_excel(path: Path, name: str, options: ReadOptions) -> dict[str, pd.DataFrame] | pd.DataFrame:
    from python_calamine import CalamineWorkbook

    if zipfile.is_zipfile(path):
        _check_unpacked(path, name)
    with CalamineWorkbook.from_path(path) as book:
        sheets = {title: book.get_sheet_by_name(title, load_merged_cells=False) for title in book.sheet_names}
    starts, headers = {}, {}
    for title, sheet in sheets.items():
        check_size(name, rows=sheet.height, columns=sheet.width)
        if sheet.height:
            top = sheet.to_python(skip_empty_area=False, nrows=TOP_ROWS)
            starts[title] = find_header(top, expected_keys(options))[1]
            headers[title] = top[starts[title]]
    if not headers:
        return pd.DataFrame()
    frames = {}
    for title in choose(headers, {title: sheets[title].height for title in headers}, name, options):
        header, *rows = sheets[title].to_python(skip_empty_area=False)[starts[title] :]
        grid = pd.DataFrame(rows, columns=range(len(header)), dtype=object)
        frames[title] = grid.mask(grid.isin(["", "n/a"])).infer_objects().set_axis(header, axis="columns")
        frames[title].index += starts[title] + 2
    if len(headers) > 1:
        unread = [title for title in headers if title not in frames]
        others = f", and not {listed(unread)}. Choose others with --sheet" if unread else ""
        frames[title].attrs["note"] = f"Worksheets read: {listed(frames)}{others}."
    return frames


def _check_unpacked(path: Path, name: str) -> None:
    """The reader fills the whole grid up to the furthest cell, and copies a text for each use of it."""
    with zipfile.ZipFile(path) as archive:
        stored, unpacked = path.stat().st_size, sum(part.file_size for part in archive.infolist())
        check_size(f"{name}, unpacked,", unpacked)
        check_growth(name, stored, unpacked)
        shared = b"".join(archive.read(part) for part in archive.namelist() if "sharedStrings" in part)
        lengths = list(map(len, re.split(rb"<(?:\w+:)?si[ >/]", shared)[1:]))
        size = 0
        for part in archive.infolist():
            if "worksheets/" not in part.filename or not part.filename.endswith(".xml"):
                continue
            if max(lengths, default=0) > _LONG_TEXT:
                uses = Counter(_TEXT_CELL.findall(archive.read(part)))
                size += sum(lengths[int(text)] * count for text, count in uses.items())
                check_growth(name, stored, size)
            column, row = _far_corner(archive, part)
            width = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(column)))
            size += width * row * _CELL_BYTES
            remedy = f"Its cells reach column {column.decode()} and row {row:,}: delete any stray ones."
            check_growth(name, stored, size, remedy)


def _far_corner(archive: zipfile.ZipFile, part: zipfile.ZipInfo) -> tuple[bytes, int]:
    # A large sheet that is as full as it claims to be is not searched, since that would slow its reading.
    with archive.open(part) as xml:
        claim = re.search(rb'dimension ref="[^":]*:([A-Z]{1,2})(\d+)"', xml.read(2000))
    if claim and part.file_size > max(2_000_000, int(claim[2]) * 26 ** len(claim[1])):
        return claim[1], int(claim[2])
    cells = _FILLED_CELL.findall(archive.read(part)) or [(b"A", b"1")]
    columns, rows = map(set, zip(*cells, strict=True))
    return max(columns, key=lambda letters: (len(letters), letters)), max(map(int, rows))
