"""From whatever the user has to a checked trial table."""

from typing import Any

import numpy as np
import pandas as pd

from painfit.data import columns, events, extremes, practice, tidy, units, validate, wide
from painfit.data.exclusions import exclude
from painfit.data.filters import recode_and_filter
from painfit.data.flags import flag
from painfit.data.options import ReadOptions, make_options, merged
from painfit.data.order import put_in_order
from painfit.data.people import join_people
from painfit.data.sheet import LOGS, Sheet
from painfit.data.sources import Data, load
from painfit.data.study import read_study
from painfit.data.trials import Trials, counted, no_exclusions
from painfit.errors import InputError

_REQUIRED = ("participant", "stimulus", "rating")


def read_trials(data: Data, *, need_ratings: bool = True, **options: Any) -> Trials:
    """Read and check trials from a data frame, file, folder, glob pattern or a list of those.

    The options are the fields of `ReadOptions`, and `study`, the path of a study.toml that holds more.
    With `need_ratings=False` a schedule, which has no ratings yet, is accepted too.
    """
    if isinstance(data, Trials):
        return data
    sheet, settings = _read_sheet(data, options, trials=True)
    if not need_ratings and "rating" not in sheet.frame and {"stimulus", "cue"} & set(sheet.frame):
        sheet.frame["rating"] = np.nan
    wide.ask(sheet)
    columns.require_columns(sheet, settings)
    events.drop_unfinished(sheet)
    practice.ask(sheet, settings)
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
    extremes.check_stimuli(sheet, settings)
    if rated:
        extremes.check_scales(sheet, settings, rating_range)
    tidy.convert_others(sheet, settings)
    tidy.drop_empty_columns(sheet, keep=_REQUIRED)
    if task.stimulus_on_scale:
        units.check_cue_units(sheet, settings, rating_range)
    flag(sheet, task, rated)
    dropped = pd.DataFrame(sheet.exclusions, columns=no_exclusions().columns).astype(no_exclusions().dtypes)
    table = tidy.finished(sheet.frame)
    if doubts := extremes.doubts(sheet, settings):
        table.attrs["doubts"] = doubts
        sheet.notes += [
            f"Before {name!r} can be used in an analysis: {doubt}" for name, doubt in doubts.items()
        ]
    return Trials(
        table, task.name, rating_range, settings.stimulus_range, dropped, sheet.notes, sheet.source, ordered
    )


def read_table(data: Data, **options: Any) -> pd.DataFrame:
    """Read any table, such as ready scores, as `read_trials` would but without the rules for trials.

    Its `attrs["notes"]` say what was done and left out, and its `attrs["doubts"]` what looks impossible.
    """
    if isinstance(data, Trials):
        return data.table
    sheet, settings = _read_sheet(data, options, trials=False)
    tidy.convert_ours(sheet, settings)
    tidy.convert_others(sheet, settings)
    tidy.drop_empty_columns(sheet, keep=_REQUIRED)
    table = tidy.finished(sheet.frame)
    dropped = [f"Left out {counted(rows, 'row')}: {reason}." for reason, rows, _ in sheet.exclusions]
    table.attrs = {"notes": [*sheet.notes, *dropped], "doubts": extremes.score_doubts(sheet, settings)}
    return table


def _read_sheet(data: Data, options: dict[str, Any], trials: bool) -> tuple[Sheet, ReadOptions]:
    given = {name: value for name, value in options.items() if value is not None}
    study = given.pop("study", None)
    settings = make_options(merged(read_study(study).reading if study else {}, given))
    sheet = load(data, settings)
    sheet.stated = set(given)
    wide.unfold(sheet, settings)
    events.prepare_log(sheet, settings)
    # Joining a trial's rows needs some of the new names, and makes the columns that others refer to.
    absent = [
        ours for ours, theirs in settings.columns.items() if theirs == "none" and theirs not in sheet.frame
    ]
    names = {ours: theirs for ours, theirs in settings.columns.items() if ours not in absent}
    early = {ours: theirs for ours, theirs in names.items() if columns.find(theirs, list(sheet.frame))}
    if sheet.layout in LOGS:
        early = {ours: theirs for ours, theirs in early.items() if theirs != "trial_type"}
    columns.rename(sheet, early)
    sheet.frame = sheet.frame.rename(columns={name: f"{name}_original" for name in absent})
    practice.drop_from_log(sheet, settings)
    events.merge_events(sheet, settings)
    join_people(sheet, settings)
    columns.rename(sheet, {ours: theirs for ours, theirs in names.items() if ours not in early})
    if names:
        sheet.note(f"Read {', '.join(f'{theirs} as {ours}' for ours, theirs in names.items())}.")
    recode_and_filter(sheet, settings, trials)
    events.keep_trial_rows(sheet)
    return sheet, settings
