"""From whatever the user has to a checked trial table."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painfit.data import columns, events, tidy, units, validate
from painfit.data.exclusions import exclude
from painfit.data.flags import flag
from painfit.data.guesses import by_name
from painfit.data.options import ReadOptions, make_options
from painfit.data.order import put_in_order
from painfit.data.sheet import Sheet
from painfit.data.sources import Data, load
from painfit.data.study import read_study
from painfit.data.trials import Trials, no_exclusions
from painfit.errors import InputError

_REQUIRED = ("participant", "stimulus", "rating")


def read_trials(data: Data, *, need_ratings: bool = True, **options: Any) -> Trials:
    """Read and check trials from a data frame, file, folder, glob pattern or a list of those.

    The options are the fields of `ReadOptions`, and `study`, the path of a study.toml that holds more.
    With `need_ratings=False` a schedule, which has no ratings yet, is accepted too.
    """
    if isinstance(data, Trials):
        return data
    settings = _settings(options)
    sheet = _read_sheet(data, settings)
    if not need_ratings and "rating" not in sheet.frame:
        sheet.frame["rating"] = np.nan
    if "stimulus" not in sheet.frame and not by_name("stimulus", list(sheet.frame)) and need_ratings:
        sheet.frame["stimulus"] = 1.0
        sheet.note("There is no stimulus column, so every trial is taken to have had the same stimulus.")
    columns.require_columns(sheet, list(_REQUIRED))
    tidy.convert_ours(sheet, settings)
    tidy.drop_empty_columns(sheet, keep=_REQUIRED)
    rated = bool(sheet.frame["rating"].notna().any())
    if need_ratings and not rated:
        raise InputError(
            f"{sheet.source}: the column {sheet.heading('rating')!r} is empty. "
            "If the ratings are in another column, add --column rating=NAME."
        )
    validate.check_labels(sheet)
    validate.read_response_types(sheet)
    validate.read_choices(sheet)
    task = validate.read_cues(sheet)
    rating_range = units.check_ratings(sheet, settings)
    units.scale_confidence(sheet, settings)
    columns.note_unused(sheet)
    ordered = put_in_order(sheet, settings, task.learns)
    exclude(sheet, task, rated and need_ratings)
    tidy.convert_others(sheet, settings)
    tidy.drop_empty_columns(sheet, keep=_REQUIRED)
    if task.stimulus_on_scale:
        units.check_cue_units(sheet, settings, rating_range)
    flag(sheet, task, rated)
    dropped = pd.DataFrame(sheet.exclusions, columns=no_exclusions().columns).astype(no_exclusions().dtypes)
    table = tidy.finished(sheet.frame)
    return Trials(
        table, task.name, rating_range, settings.stimulus_range, dropped, sheet.notes, sheet.source, ordered
    )


def read_table(data: Data, **options: Any) -> pd.DataFrame:
    """Read any table, such as ready scores, as `read_trials` would but without the rules for trials."""
    if isinstance(data, Trials):
        return data.table
    settings = _settings(options)
    sheet = _read_sheet(data, settings)
    tidy.convert_ours(sheet, settings)
    tidy.convert_others(sheet, settings)
    tidy.drop_empty_columns(sheet, keep=_REQUIRED)
    return tidy.finished(sheet.frame)


def _settings(options: dict[str, Any]) -> ReadOptions:
    given = {name: value for name, value in options.items() if value is not None}
    study: str | Path | None = given.pop("study", None)
    stored = read_study(study).reading if study else {}
    for name, value in given.items():
        both_tables = isinstance(value, dict) and isinstance(stored.get(name), dict)
        stored[name] = stored[name] | value if both_tables else value
    return make_options(stored)


def _read_sheet(data: Data, settings: ReadOptions) -> Sheet:
    sheet = load(data, settings)
    # Joining a trial's rows needs some of the new names, and makes the columns that others refer to.
    present = list(sheet.frame.columns)
    early = {ours: theirs for ours, theirs in settings.columns.items() if columns.find(theirs, present)}
    columns.rename(sheet, early)
    events.drop_practice(sheet, settings)
    events.merge_events(sheet, settings)
    columns.rename(sheet, {ours: theirs for ours, theirs in settings.columns.items() if ours not in early})
    if renamed := [f"{theirs} as {ours}" for ours, theirs in settings.columns.items()]:
        sheet.note(f"Read {', '.join(renamed)}.")
    tidy.recode_and_filter(sheet, settings)
    events.keep_trial_rows(sheet)
    return sheet
