"""From an experiment's log, which has a row for every screen or event, to one row for each trial."""

import re

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.columns import find, key, require
from painfit.data.options import ReadOptions
from painfit.data.sheet import Sheet
from painfit.data.trials import block_keys, listed
from painfit.errors import InputError

_PRACTICE = re.compile(r"prac|training", re.IGNORECASE)
_LOOP_COUNTER = re.compile(r"(.+)\.(thisN|thisTrialN)")
_PHASE_COLUMNS = ("phase", "task", "block", "condition", "session", "trialtype", "blocktype", "testpart")


def drop_practice(sheet: Sheet, options: ReadOptions) -> None:
    """Logs lose their practice rows. In a table that somebody prepared, they are only pointed out."""
    frame = sheet.frame
    for name in frame.columns:
        loop = _LOOP_COUNTER.fullmatch(name)
        if loop and _PRACTICE.search(loop[1]):
            rows = sheet.frame[name].notna().to_numpy()
        elif key(name) in ("practice", "ispractice"):
            rows = cells.matches(sheet.frame[name], ["1", "true", "yes"])
        elif key(name) in _PHASE_COLUMNS:
            rows = cells.matches(sheet.frame[name], ["practice", "practise", "prac"])
        else:
            continue
        if not rows.any() or find(name, list(options.where)):
            continue
        if sheet.layout in ("psychopy", "jspsych", "bids"):
            sheet.drop(rows, f"Practice (by {name})")
        else:
            sheet.note(f"The column {name!r} marks practice trials. They are kept; --where can drop them.")


def merge_events(sheet: Sheet, options: ReadOptions) -> None:
    """A column that differs within a trial is split by event, into columns named <event>.<column>."""
    event = _event_column(sheet, options)
    if event is None:
        return
    if "trial" not in sheet.frame:
        _count_trials(sheet, event)
    sheet.drop(sheet.frame["trial"].isna() | sheet.frame[event].isna(), "Not part of a trial")
    frame = sheet.frame
    trial = _trial_numbers(sheet)
    kind = cells.to_text(cells.to_labels(frame[event], frozenset()))
    repeat = kind.groupby([trial, kind]).cumcount() + 1
    kind = kind.mask(repeat > 1, kind + "_" + repeat.astype("str"))
    trials = frame.drop(columns=event).groupby(trial)
    varies = trials.nunique().max() > 1
    merged = trials.first()
    wanted = {key(theirs) for theirs in options.columns.values()}
    split = {
        f"{name}.{column}": rows[column].set_axis(trial[rows.index])
        for name, rows in frame.groupby(kind, sort=False)
        for column in merged
        if (varies[column] and rows[column].notna().any()) or key(f"{name}.{column}") in wanted
    }
    merged = pd.concat([merged.loc[:, ~varies], pd.DataFrame(split, merged.index)], axis="columns")
    sheet.frame = merged.set_axis(trial.index[~trial.duplicated()])
    sheet.merged = True
    sheet.note(f"The rows of each trial ({listed(kind.unique())}) were joined into one.")


def keep_trial_rows(sheet: Sheet) -> None:
    """Instructions, breaks and questionnaires have no stimulus, and may hold anything as a response."""
    if sheet.layout not in ("psychopy", "jspsych") or "stimulus" not in sheet.frame:
        return
    sheet.drop(cells.matches(sheet.frame["stimulus"], list(cells.NO_NUMBER)), "Not a trial (no stimulus)")
    frame = sheet.frame
    if sheet.layout == "jspsych" and "trial_type" in frame and frame["trial_type"].nunique() > 1:
        raise InputError(
            f"{sheet.source}: several kinds of screen have a {sheet.heading('stimulus')!r} "
            f"({listed(frame['trial_type'].unique())}). Name the column that holds the intensity with "
            "--column stimulus=NAME, and keep the rating screens with --where trial_type=KIND, "
            "or join each trial's screens with --event trial_type."
        )
    counters = [name for name in frame if name.endswith(".thisN") and frame[name].nunique() > 1]
    if len(counters) > 1 and "block" not in frame:
        sheet.note(
            f"Trials ran in several loops ({listed(counters)}) but are taken as one block. "
            f"If beliefs start afresh in each, add an option such as --column block={counters[0]}."
        )


def _event_column(sheet: Sheet, options: ReadOptions) -> str | None:
    frame = sheet.frame
    if options.event:
        return require(sheet, options.event, "--event")
    if sheet.layout not in ("bids", "jspsych") or "trial_type" not in frame or "trial_type" in options.where:
        return None
    prefixes = tuple(f"{kind}." for kind in frame["trial_type"].dropna().unique())
    several_rows = any(theirs.startswith(prefixes) for theirs in options.columns.values())
    if "trial" in frame:
        several_rows |= _trial_numbers(sheet)[frame["trial"].notna()].duplicated().any()
    elif "stimulus" in frame and "rating" in frame:
        several_rows |= not (frame["stimulus"].notna() & frame["rating"].notna()).any()
    return "trial_type" if several_rows and prefixes else None


def _blocks(sheet: Sheet) -> list[np.ndarray | pd.Series]:
    """Labels that every row has. Others, given on one row of a trial only, cannot separate trials."""
    frame = sheet.frame
    rows = frame["trial"].notna() if "trial" in frame else slice(None)
    labels = block_keys(frame)
    return [sheet.file_numbers(), *(frame[name] for name in labels if frame[name][rows].notna().all())]


def _trial_numbers(sheet: Sheet) -> pd.Series:
    return sheet.frame.groupby([*_blocks(sheet), "trial"], sort=False, dropna=False, observed=True).ngroup()


def _count_trials(sheet: Sheet, event: str) -> None:
    kind = sheet.frame[event]
    counts = kind.map(kind.value_counts())
    opener = kind[counts > counts.median() / 2].iloc[0]  # rarer events are instructions and breaks
    trial = (kind == opener).groupby(_blocks(sheet), observed=True).cumsum()
    sheet.frame["trial"] = trial.where(trial > 0)
    sheet.note(f"There is no trial column, so a trial is taken to start at each {opener!r} row.")
