"""Apply the user's recoding and filters. One that matches nothing is an error."""

from dataclasses import replace
from difflib import get_close_matches

import numpy as np
import pandas as pd

from painfit.data import cells, order, practice, tidy
from painfit.data.columns import require
from painfit.data.options import ReadOptions, names_in
from painfit.data.questions import Question
from painfit.data.sheet import Sheet
from painfit.data.trials import BLOCK_COLUMNS, CARRIED, block_keys, listed
from painfit.errors import InputError

_STATED_CUES = ("cue_mean", "cue_low")


def recode_and_filter(sheet: Sheet, options: ReadOptions, trials: bool) -> None:
    original = sheet.frame.copy(deep=False)
    _recode(sheet, options)
    _check_matches(sheet, options)
    ignored = np.zeros(len(original), bool)
    for name, values in options.ratings_where.items():
        ignored |= ~_chosen(sheet, original, "--ratings-where", name, values)[1]
    # Every filter is matched against the whole table, so that their order does not matter.
    filters = {name: _chosen(sheet, original, "--where", name, v) for name, v in options.where.items()}
    excluded = _excluded(sheet, original, options)
    if ignored.any():
        for name in sheet.frame.columns.intersection(["rating", "expectation", "confidence"]):
            sheet.frame[name] = sheet.frame[name].mask(ignored)
        sheet.ignored = original.index[ignored]
        wanted = " and ".join(_described(name, values) for name, values in options.ratings_where.items())
        sheet.note(
            f"Only ratings where {wanted} are used. The other {ignored.sum():,} trials still shape beliefs."
        )
    for name, (column, kept) in filters.items():
        kept = kept[sheet.frame.index].to_numpy()
        if trials and column != sheet.screens and "where" not in options.confirm:
            _refuse_cuts(sheet, options, name, kept)
        sheet.drop(~kept, f"Left out by the filter {_described(name, options.where[name])}")
    if options.exclude:
        sheet.drop(excluded[sheet.frame.index], "Excluded by name")


def _recode(sheet: Sheet, options: ReadOptions) -> None:
    for name, new_values in options.values.items():
        column = require(sheet, name, "the value map")
        for old in new_values:
            if not cells.matches(sheet.frame[column], [old]).any():
                sheet.unmatched("values", f"--value {name}:{old}", _values_of(sheet.frame[column]))
        sheet.frame[column] = cells.recode(sheet.frame[column], new_values)
    for code in options.missing:
        name, own, value = code.rpartition("=")
        columns = [require(sheet, name, f"--missing {code}")] if name else list(sheet.frame.columns)
        if not any(cells.matches(sheet.frame[column], [value]).any() for column in columns):
            sheet.unmatched("missing", f"--missing {code}", "Check the code, or leave it out.")
        elif name and own:  # a code for all columns is applied as each is given its type
            sheet.frame[columns[0]] = sheet.frame[columns[0]].mask(
                cells.matches(sheet.frame[columns[0]], [value])
            )


def _check_matches(sheet: Sheet, options: ReadOptions) -> None:
    frame = sheet.frame
    for option, name in (("visits", "session"), ("phases", "phase")):
        for label in getattr(options, option):
            column = frame[require(sheet, name, f"--{option}")]
            if not cells.matches(column, [label]).any():
                sheet.unmatched(option, f"{label!r} in --{option}", _values_of(column))
    needs = {"levels": tidy.LEVEL_COLUMNS, "cue_range": _STATED_CUES, "confidence_range": ("confidence",)}
    for option, names in needs.items():
        present = frame.columns.intersection(names)
        if option == "levels" and options.levels:
            present = [name for name in present if cells.matches(frame[name], options.levels).any()]
        if getattr(options, option) and not len(present):
            sheet.unmatched(option, f"--{option.replace('_', '-')}", f"It applies to the {names[0]} column.")
    for name in set(options.confirm) - {"order", "practice", "where"}:
        require(sheet, name, "--confirm")


def _values_of(column: pd.Series) -> str:
    return f"The column holds {listed(cells.to_labels(column).cat.categories)}."


def _described(name: str, values: list[str]) -> str:
    return f"{name}={' or '.join(value or 'empty' for value in values)}"


def _chosen(
    sheet: Sheet, original: pd.DataFrame, option: str, name: str, values: list[str]
) -> tuple[str, pd.Series]:
    """The column that a filter names, and the rows that pass. A name that ends in ! means "not"."""
    column = require(sheet, name.removesuffix("!").strip(), option)
    # The user may be thinking of the file's values or of the recoded ones.
    versions = [cells.to_labels(frame[column], frozenset()) for frame in (sheet.frame, original)]
    rows = np.zeros(len(original), bool)
    for value in values:
        tries = (cells.matches(v, [value], exactly) for exactly in (True, False) for v in versions)
        found = next(filter(np.any, tries), None)
        if found is not None:
            rows |= found
        elif value or not name.endswith("!"):
            raise InputError(
                f"{sheet.source}: no row has {column}={value}, which {option} asks about. "
                + _values_of(versions[0])
            )
    return column, pd.Series(rows != name.endswith("!"), original.index)


def _excluded(sheet: Sheet, original: pd.DataFrame, options: ReadOptions) -> pd.Series:
    rows = pd.Series(False, original.index)
    if given := [name for name in options.exclude if name not in sheet.left_out]:
        names = cells.to_labels(original[require(sheet, "participant", "--exclude")], cells.NO_NAME)
        for name in given:
            # Commas separate people, unless somebody's name has one.
            for person in [name] if cells.matches(names, [name], True).any() else names_in(name):
                found = cells.matches(names, [person], exactly=True)
                if not found.any() and person not in sheet.left_out:
                    close = get_close_matches(person, names.cat.categories, 3, 0.4) or names.cat.categories
                    raise InputError(
                        f"{sheet.source}: --exclude {person} matches no participant or file. "
                        f"Check the spelling (there are {listed(close)}), or leave it out."
                    )
                rows |= found
    return rows


def _refuse_cuts(sheet: Sheet, options: ReadOptions, name: str, kept: np.ndarray) -> None:
    """People learn from every stimulus that they feel, so none may vanish from before a kept trial."""
    frame = sheet.frame
    if "participant" not in frame or any(cue in frame for cue in _STATED_CUES):
        return
    felt = cells.filled(frame["stimulus"]) if "stimulus" in frame else np.ones(len(frame), bool)
    for _, _, rows in practice.suspects(sheet):
        felt &= kept | ~rows
    if kept[felt].all():
        return
    labels = frame.filter(["participant", *BLOCK_COLUMNS, "phase", "trial", CARRIED])
    whole = replace(sheet, frame=labels.assign(kept=kept)[felt], notes=[], orders={})
    try:
        tidy.convert_ours(whole, replace(options, levels=[], visits=[]))
        order.arrange(whole, options)
    except InputError:  # the rows left out cannot be placed among the others, so they are another task's
        return
    table = whole.frame[::-1]
    cut = table.groupby(block_keys(table), observed=True)["kept"].cummax().eq(True) & ~table["kept"]
    if cut.any():
        raise Question(
            f"{sheet.place(cut.index[cut].min())}: --where {_described(name, options.where[name])} would cut "
            f"stimuli that people felt ({cut.sum():,}) out of the sequences they learned from. To keep them "
            "and ignore only their ratings, replace it with {answer}. To cut them, add --confirm where.",
            {"ratings_where": {name: options.where[name]}},
        )
