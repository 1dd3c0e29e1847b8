"""Give each column its type."""

import re
import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.chronology import VISIT_RANK, time_order
from painfit.data.guesses import as_times, level_order
from painfit.data.options import ReadOptions
from painfit.data.sheet import Sheet
from painfit.data.trials import KNOWN_COLUMNS, LABEL_COLUMNS, NUMBER_COLUMNS, listed
from painfit.errors import InputError

LEVEL_COLUMNS = ("stimulus", "cue_mean", "cue_low", "cue_high")
_WITH_UNIT = re.compile(r"(\d+(?:[.,]\d+)?) ?(?:°|°?C|deg|mA|V|m?J|kPa)")
_MOST_FACTOR_LEVELS = 50


def convert_ours(sheet: Sheet, options: ReadOptions) -> None:
    """Labels become categoricals, and the models' numbers floats."""
    frame = sheet.frame
    sheet.decimal_commas = any(cells.has_decimal_commas(frame[n]) for n in NUMBER_COLUMNS if n in frame)
    for name, column in list(frame.items()):
        if name in LABEL_COLUMNS or name == "response_type":
            empty = cells.NO_NAME if name == "participant" else cells.NO_LABEL
            frame[name] = _one_spelling(sheet, name, cells.to_labels(column, empty))
            _note_order(sheet, name, column, options)
        elif name in NUMBER_COLUMNS:
            if options.levels and name in LEVEL_COLUMNS:
                column = cells.recode(column, {level: str(i) for i, level in enumerate(options.levels, 1)})
            frame[name] = _numbers(sheet, name, column, options)
    if options.levels:
        sheet.note(f"The levels {', '.join(options.levels)} are taken as equal steps 1, 2 and so on.")


def _note_order(sheet: Sheet, name: str, original: pd.Series, options: ReadOptions) -> None:
    """Keep the order in time that an option or an ordered category states, and sort visits by time."""
    option = {"session": "visits", "phase": "phases"}.get(name, "")
    stated = getattr(options, option, [])
    if not stated and original.dtype == "category" and original.cat.ordered:
        stated = [cells.clean(label) for label in original.cat.categories]
    labels = sheet.frame[name].cat.categories
    if not stated:
        if name == "session" and (order := time_order(labels.tolist())):
            sheet.frame[name] = sheet.frame[name].cat.reorder_categories(order)
        return
    place = cells.recode(pd.Series(labels), {label: f"#{i:09}" for i, label in enumerate(stated)})
    if len(left_out := labels[~place.str.startswith("#")]):
        raise InputError(f"--{option} leaves out {listed(left_out)}. List every {name}: {listed(labels)}.")
    sheet.orders[name] = labels[place.argsort()].tolist()
    if name == "session" and len(labels) > 1:
        sheet.frame[name] = sheet.frame[name].cat.reorder_categories(sheet.orders[name])
        sheet.frame[VISIT_RANK] = sheet.frame[name].cat.codes + 1


def convert_others(sheet: Sheet, options: ReadOptions) -> None:
    """Any other column becomes numbers if it holds nothing else, and labels if it does."""
    frame = sheet.frame
    others = [name for name in frame if name not in KNOWN_COLUMNS and frame[name].dtype.kind not in "bmM"]
    sheet.decimal_commas |= any(cells.has_decimal_commas(frame[name]) for name in others)
    for name in others:
        numbers = _all_numbers(sheet, name, options)
        if numbers is not None:
            frame[name] = _whole_if_possible(numbers)
            continue
        labels = cells.to_labels(frame[name], cells.NO_LABEL | {code.casefold() for code in options.missing})
        is_factor = len(labels.cat.categories) <= _MOST_FACTOR_LEVELS
        frame[name] = _one_spelling(sheet, name, labels) if is_factor else labels


def _one_spelling(sheet: Sheet, name: str, labels: pd.Series) -> pd.Series:
    """Labels that differ only in case or a full stop become the commonest, unless they name people."""
    names = labels.cat.categories.tolist()
    if len(set(map(_bare, names))) == len(names):
        return labels
    usual: dict[str, str] = {}
    respelled = {
        label: commonest
        for label in labels.value_counts().index
        if (commonest := usual.setdefault(_bare(label), label)) != label
    }
    for label, commonest in respelled.items():
        if name == "participant" or (name in LABEL_COLUMNS and len(label) == 1):
            sheet.refuse(
                labels == label,
                name,
                f"{{value}} differs from {commonest!r} only in case or form. If they are the same, "
                "add {answer}; if not, rename one.",
                values={name: {label: commonest}},
            )
    if name != "response_type":
        sheet.note(f"In {name}, {listed(f'{old} is read as {new}' for old, new in respelled.items())}.")
    return cells.to_labels(labels.astype("str").replace(respelled), frozenset())


def _bare(label: str) -> str:
    return unicodedata.normalize("NFKC", label).casefold().rstrip(".")


def _numbers(sheet: Sheet, name: str, column: pd.Series, options: ReadOptions) -> pd.Series:
    scale = options.confidence_range if name == "confidence" else options.rating_range
    # On a scale that stops short of 1000, a comma or point can only be a decimal mark.
    small = name in ("rating", "expectation", "confidence") and max(map(abs, scale or [0])) < 1000
    missing = [] if name == "trial" else options.missing  # trial 99 is not a missing value
    numbers, bad = cells.to_numbers(column, ".," if small else options.decimal, missing, sheet.decimal_commas)
    if not bad.any():
        return numbers
    if name == "trial" and bad.all() and (times := as_times(column)) is not None:
        return times
    words = list(dict.fromkeys(cells.clean(word) for word in column[bad].head(1000).astype("str").unique()))
    answer: dict[str, Any] = {}
    if cells.looks_numeric(words[0]):
        problem = "{value} may have a decimal mark or a thousands mark. Add --decimal , or --decimal ."
    elif name == "stimulus" and len(words) <= 20 and all(units := [_WITH_UNIT.fullmatch(w) for w in words]):
        problem = "{value} is not a plain number. To read such cells without their unit, add {answer}."
        answer = {"values": {name: {unit[0]: unit[1] for unit in units if unit}}}
    elif name in LEVEL_COLUMNS and (options.levels or not np.isfinite(numbers).any()):
        answer = {"levels": levels} if not options.levels and (levels := level_order(words)) else {}
        problem = (
            f"{{value}} is not a number. If {listed(words)} are ordered levels, list every level "
            f"from weakest to strongest: {'{answer}' if answer else '--levels a,b,c'}."
        )
    elif bad.mean() > 0.5 or re.match(r"[^#]*\d", words[0]):  # calling these missing would discard data
        problem = "{value} is not a number. Leave only a number in each cell, or use another column."
    else:
        problem = (
            "{value} is not a number. Correct the cell or, if it means that there is no value, add {answer}."
        )
        answer = {"missing": [words[0]]}
    sheet.refuse(bad, name, problem, **answer)
    return numbers


def _all_numbers(sheet: Sheet, name: str, options: ReadOptions) -> pd.Series | None:
    column = sheet.frame[name]
    # A look at the top spares a long text column the search for numbers.
    if column.dtype == "str" and cells.to_numbers(column.head(100), ".,", options.missing)[1].any():
        return None
    numbers, bad = cells.to_numbers(column, options.decimal, options.missing, sheet.decimal_commas)
    if column.dtype.kind == "f":
        return numbers
    if bad.any() and cells.looks_numeric(example := cells.clean(column[bad].iloc[0])):
        sheet.note(
            f"The column {name!r} stays text, as {example} can be read two ways. --decimal settles it."
        )
    rounded = (numbers.abs() > 2**53).any()  # numbers that long are IDs
    return None if bad.any() or rounded else numbers


def _whole_if_possible(numbers: pd.Series) -> pd.Series:
    values = numbers.to_numpy()
    return numbers.astype("int64") if ((values == values.round()) & (abs(values) < 2**53)).all() else numbers


def drop_empty_columns(sheet: Sheet, keep: tuple[str, ...]) -> None:
    frame = sheet.frame
    empty = [n for n in KNOWN_COLUMNS if n in frame and n not in keep and frame[n].isna().all()]
    sheet.frame = frame.drop(columns=empty)


def finished(frame: pd.DataFrame) -> pd.DataFrame:
    """Our columns first, labels as plain text, rows numbered afresh."""
    order = [n for n in KNOWN_COLUMNS if n in frame] + [n for n in frame if n not in KNOWN_COLUMNS]
    frame = frame.reset_index(drop=True)
    if "trial" in frame:
        frame["trial"] = _whole_if_possible(frame["trial"])
    return pd.DataFrame(
        {n: cells.to_text(frame[n]) if frame[n].dtype == "category" else frame[n] for n in order}, copy=False
    )
