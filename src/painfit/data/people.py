"""Join a table with a row for each person, or each person and visit, to the trials."""

import os
import re
from dataclasses import replace

import pandas as pd

from painfit.data import cells, columns
from painfit.data.guesses import by_name
from painfit.data.options import ReadOptions
from painfit.data.sheet import Sheet
from painfit.data.sources import load
from painfit.data.trials import NUMBER_COLUMNS, listed
from painfit.errors import InputError


def join_people(sheet: Sheet, options: ReadOptions) -> None:
    asked = options.people is not None
    if "participant" not in sheet.frame or not (asked or sheet.people_file):
        return
    people = _read(options.people if asked else sheet.people_file, options)
    keys = [name for name in ("participant", "session") if name in people.frame and name in sheet.frame]
    rows = _rows_of(sheet, people, keys)
    if lacking := sheet.frame["participant"][rows.isna()].dropna().unique().tolist():
        sheet.note(f"{people.source} has no row for {listed(lacking)}.")
    if asked and rows.isna().all():
        raise InputError(
            f"Nobody in {people.source} ({listed(people.frame['participant'], 3)}) is in {sheet.source} "
            f"({listed(lacking, 3)}). Give people the same names in both."
        )
    for heading, column in people.frame.drop(columns=keys).items():
        values = column.reindex(rows).set_axis(rows.index)
        # A questionnaire's "expectation" or "confidence" is not a trial's.
        name = f"person_{heading}" if heading in NUMBER_COLUMNS else heading
        if name in sheet.frame:
            own, theirs = (
                cells.to_text(cells.to_labels(c)).str.casefold() for c in (sheet.frame[name], values)
            )
            differ = own.notna() & theirs.notna() & (own != theirs) & asked
            sheet.refuse(differ, name, f"{{value}} is not what {people.source} says. Correct one of them.")
            continue
        sheet.frame[name] = values
        sheet.cells[name] = lambda index, heading=heading: people.cell(int(rows[index]), heading)  # type: ignore[misc]
        for present in sheet.file_columns:
            present.add(name)
    sheet.note(f"Joined {people.source}, which gives {listed(people.frame.columns.drop(keys))}.")


def _read(source: object, options: ReadOptions) -> Sheet:
    titles = []
    in_book = isinstance(source, str | os.PathLike) and re.fullmatch(r"(.+\.\w+):(.+)", str(source))
    if in_book and not os.path.exists(str(source)):
        source, titles = in_book[1], [in_book[2]]
    names = {ours: theirs for ours, theirs in options.columns.items() if ours in ("participant", "session")}
    plain = ReadOptions(columns=names, sheet=titles, encoding=options.encoding, decimal=options.decimal)
    people = load(source, replace(plain, confirm=["practice"]))
    present = list(people.frame.columns)
    names = {ours: theirs for ours, theirs in names.items() if columns.find(theirs, present)}
    if "participant" not in (*names, *present):
        likely = by_name("participant", present, sure=True)
        if len(likely) != 1:
            raise InputError(
                f"{people.source} has no column that names the participant. Its columns are "
                f"{listed(present, 40)}. Give that one the same heading as in the trials."
            )
        names["participant"] = likely[0]
    columns.rename(people, names)
    people.frame = people.frame[people.frame["participant"].notna()]
    return people


def _rows_of(sheet: Sheet, people: Sheet, keys: list[str]) -> pd.Series:
    """The row of the people's table for each trial."""
    own, theirs = pd.DataFrame(index=sheet.frame.index), pd.DataFrame(index=people.frame.index)
    for name in keys:
        ours, others = (cells.to_labels(table.frame[name], cells.NO_NAME) for table in (sheet, people))
        # A spreadsheet turns sub-007 or 007 into 7. That is undone only where it confuses nobody.
        loose = all(len(set(map(_bare, c.cat.categories))) == len(c.cat.categories) for c in (ours, others))
        own[name], theirs[name] = (c.map(_bare if loose else str, na_action="ignore") for c in (ours, others))
    people.refuse(
        theirs.duplicated(),
        "participant",
        "{value} has a row already. Keep one for each person, or give both tables a session column.",
    )
    found = pd.MultiIndex.from_frame(theirs.astype("str")).get_indexer(
        pd.MultiIndex.from_frame(own.astype("str"))
    )
    return pd.Series(theirs.index[found], own.index).where(found >= 0)


def _bare(label: str) -> str:
    return re.sub(r"^(sub-|ses-)?0*(?=.)", "", label.casefold())
