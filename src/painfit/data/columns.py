"""Match a lab's column headings to ours, and suggest some when one is missing."""

import re
from difflib import get_close_matches

import pandas as pd

from painfit.data.cells import clean
from painfit.data.guesses import USUAL_NAMES, by_name
from painfit.data.headings import key
from painfit.data.options import ReadOptions
from painfit.data.sheet import Sheet
from painfit.data.trials import KNOWN_COLUMNS, listed
from painfit.errors import InputError


def expected_keys(options: ReadOptions) -> set[str]:
    """Words that mark a row as the header."""
    return {key(name) for name in (*KNOWN_COLUMNS, *options.columns.values())}


def find(name: str, headings: list[str]) -> str | None:
    if name in headings:
        return name
    return next((heading for heading in headings if key(heading) == key(name)), None)


def tidy_headings(
    frame: pd.DataFrame, file: str, spellings: dict[str, str], sheet: Sheet, options: ReadOptions
) -> pd.DataFrame:
    """Give each column one clean, distinct heading. `spellings` keeps them the same from file to file."""
    written = [clean(heading) for heading in frame.columns]
    chosen = set(options.columns.values())
    positions: dict[str, int] = {}
    for position, heading in enumerate(written):
        if not heading and frame.iloc[:, position].isna().all():
            continue
        name = spellings.setdefault(key(heading), heading) if heading else f"column_{position + 1}"
        if name in positions:
            other = written[positions[name]]
            if key(name) in expected_keys(options) and (heading == other or not {heading, other} & chosen):
                raise InputError(
                    f"{file} has two columns for {name}: {other!r} (column {positions[name] + 1}) and "
                    f"{heading!r} (column {position + 1}). Rename or delete one."
                )
            if heading in chosen:  # the one that the user named takes the place
                positions[name], position, heading = position, positions[name], other
            name = f"{heading}_{position + 1}"
        elif name != heading and name in KNOWN_COLUMNS:
            sheet.headings[name] = heading
        positions[name] = position
    return frame.iloc[:, list(positions.values())].set_axis(list(positions), axis="columns")


def require(sheet: Sheet, name: str, option: str) -> str:
    """The column that an option names, by our name or by the file's."""
    present = list(sheet.frame.columns)
    ours = {theirs: ours for ours, theirs in sheet.headings.items() if ours in present}
    found = find(name, present) or ours.get(find(name, list(ours)) or "")
    if found is None:
        close = get_close_matches(name, present, n=3)
        hint = f"Did you mean {' or '.join(close)}?" if close else f"The columns are {listed(present, 40)}."
        raise InputError(f"{sheet.source} has no column {name!r}, which {option} asks for. {hint}")
    return found


def rename(sheet: Sheet, columns: dict[str, str]) -> None:
    """Apply --column. A column that already had one of the new names is kept as <name>_original."""
    frame = sheet.frame
    ours = {key(name): name for name in KNOWN_COLUMNS}
    chosen = {
        ours.get(key(name), name): require(sheet, theirs, f"--column {name}={theirs}")
        for name, theirs in columns.items()
    }
    for name in chosen:
        if name not in KNOWN_COLUMNS and (close := get_close_matches(name, KNOWN_COLUMNS, 1, 0.8)):
            sheet.note(f"{name!r} is not a column that the models use. Did you mean {close[0]}?")
    for names in sheet.file_columns:
        added = {name for name, theirs in chosen.items() if theirs in names or sheet.merged}
        names.difference_update(chosen)
        names.update(added)
    kept = frame.drop(columns=list(set(chosen.values())))
    kept = kept.rename(columns={name: f"{name}_original" for name in chosen})
    sheet.frame = kept.assign(**{name: frame[theirs] for name, theirs in chosen.items()})
    sheet.headings |= {name: sheet.heading(theirs) for name, theirs in chosen.items()}


def require_columns(sheet: Sheet, names: list[str]) -> None:
    present = list(sheet.frame.columns)
    absent = [name for name in names if name not in present]
    if not absent:
        _require_in_every_file(sheet, names)
        return
    likely = {
        name: by_name(name, present, sure=name not in absent) or ["NAME"] * (name in absent)
        for name in KNOWN_COLUMNS
        if name not in present
    }
    options = [_column_option(name, found[0]) for name, found in likely.items() if found]
    raise InputError(
        f"{sheet.source} has no {' or '.join(map(repr, absent))} column. "
        f"Its columns are {listed(present, 40)}. Say which to use, perhaps: {' '.join(options)}"
    )


def _require_in_every_file(sheet: Sheet, names: list[str]) -> None:
    numbers = pd.unique(sheet.file_numbers()) if len(sheet.files) > 1 else []
    for name in KNOWN_COLUMNS:
        lacking = [sheet.files[n] for n in numbers if name not in sheet.file_columns[n]]
        if not lacking or len(lacking) == len(numbers):
            continue
        problem = f"There is no {sheet.heading(name)!r} column in {listed(lacking)}, unlike the other files."
        if name in names:
            raise InputError(f"{problem} Rename the column there, or leave out files that are not trials.")
        sheet.note(problem)


def note_unused(sheet: Sheet) -> None:
    """Point out columns that look as if the models should be using them."""
    present = list(sheet.frame.columns)
    for name in USUAL_NAMES:
        if name in present or (name == "cue" and "cue_mean" in present):
            continue
        for heading in by_name(name, present, sure=name != "expectation")[:1]:
            option = _column_option(name, heading)
            sheet.note(f"The column {heading!r} is not used. If it holds the {name}, add {option}.")


def _column_option(name: str, heading: str) -> str:
    pair = f"{name}={heading}"
    return f"--column {pair}" if re.fullmatch(r"[\w=.-]+", pair) else f'--column "{pair}"'
