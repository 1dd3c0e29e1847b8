"""From an experiment's log, which has a row for every screen or event, to one row for each trial."""

import numpy as np
import pandas as pd

from painfit.data import cells, guesses
from painfit.data.columns import require
from painfit.data.headings import key
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.data.sheet import Sheet
from painfit.data.trials import block_keys, listed

_ANSWERS = ("stimulus", "rating", "expectation", "confidence")
_RARE = 0.25  # an event this much rarer than another is an instruction, a break or a questionnaire


def prepare_log(sheet: Sheet, options: ReadOptions) -> None:
    """Put BIDS events in time order, and set aside what jsPsych calls the stimulus: the screen's content."""
    frame = sheet.frame
    if sheet.layout == "bids" and "onset" in frame:
        onset = cells.to_numbers(frame["onset"])[0].groupby(sheet.file_numbers()).ffill().fillna(-np.inf)
        sheet.frame = frame.take(np.lexsort((onset, sheet.file_numbers())))
    explained = options.levels or "stimulus" in map(key, [*options.columns, *options.values])
    unexplained = sheet.layout == "jspsych" and "stimulus" in frame and not explained
    if unexplained and cells.to_numbers(frame["stimulus"])[1].any():
        sheet.frame = frame.rename(columns={"stimulus": "stimulus_original"})


def merge_events(sheet: Sheet, options: ReadOptions) -> None:
    """A column that differs within a trial is split by event, into columns named <event>.<column>."""
    frame = sheet.frame
    event = require(sheet, options.event, "--event") if options.event else None
    if not event and sheet.layout in ("bids", "jspsych") and "trial_type" in frame:
        event = "trial_type"
    several_rows = sheet.layout in ("bids", "psychopy") or _take_turns(frame.head(1000))
    if not event and not (several_rows and "rating" in frame):
        return
    kind = _kinds(frame, event)
    stimuli, ratings = (_rows_with(frame, kind, name, options) for name in ("stimulus", "rating"))
    trial = _trials(sheet, kind, stimuli, ratings, options)
    if trial is None:
        return
    picked = options.where.get(event, []) if event and not options.event else []
    if picked and (cells.matches(kind, picked) & stimuli & ratings).any():
        sheet.screens = event  # the user picked the one row that holds it all
        return
    sheet.drop(trial.isna(), "Not part of a trial")
    # If one kind of row has both stimulus and rating, what it says in other columns is the trial's too.
    whole = stimuli & (ratings.groupby(kind).transform("mean") > 0.5)
    _join(sheet, event, kind[trial.notna()], trial.dropna(), whole[trial.notna()], options)


def keep_trial_rows(sheet: Sheet) -> None:
    """Instructions, breaks and questionnaires have no stimulus, and may hold anything as a response."""
    frame = sheet.frame
    if sheet.layout not in ("psychopy", "jspsych") or "rating" not in frame:
        return
    if "stimulus" in frame:
        sheet.drop(~cells.filled(frame["stimulus"]), "Not a trial (no stimulus)")
    elif not sheet.merged:
        screen = frame.filter(regex=r"\.thisN$").notna().join(frame.filter(["trial_type"]))
        rated = cells.to_numbers(frame["rating"])[0].abs() < np.inf
        usually = rated.groupby([screen[name] for name in screen] or np.zeros(len(frame))).transform("mean")
        sheet.drop(usually < _RARE, "Not a trial (no rating asked)")
    frame = sheet.frame
    counters = [name for name in frame if name.endswith(".thisN") and frame[name].nunique() > 1]
    if len(counters) > 1 and "block" not in frame:
        sheet.note(
            f"Trials ran in several loops ({listed(counters)}) but are taken as one sequence. "
            "If beliefs start afresh in each round, name its counter with --column block=NAME."
        )


def drop_unfinished(sheet: Sheet) -> None:
    """A program that is stopped during a trial leaves a last row with no rating and not all its labels."""
    frame = sheet.frame
    if sheet.layout in ("psychopy", "jspsych") or len(sheet.files) > 1:
        last = np.diff(sheet.file_numbers(), append=-1) != 0
        rows = frame[last]
        unlabelled = rows.filter([*block_keys(frame), "trial", "cue"]).isna().any(axis=1)
        last[last] = unlabelled & ~cells.filled(rows["rating"]) & cells.filled(rows["stimulus"])
        sheet.drop(last, "Unfinished last trial of a file")


def _take_turns(frame: pd.DataFrame) -> bool:
    if "stimulus" not in frame or "rating" not in frame:
        return False
    stimuli, ratings = cells.filled(frame["stimulus"]), cells.filled(frame["rating"])
    return bool(stimuli.any() and ratings.any() and not (stimuli & ratings).any())


def _kinds(frame: pd.DataFrame, event: str | None) -> pd.Series:
    """What each row is. Without a column that says so, it is known by what it holds."""
    if event:
        return cells.to_text(cells.to_labels(frame[event], frozenset())).fillna("other")
    kind = pd.Series("other", frame.index, dtype="str")
    for name in ("cue", "confidence", "expectation", "stimulus", "rating"):
        if name in frame:
            kind = kind.mask(frame[name].notna(), name)
    return kind


def _rows_with(frame: pd.DataFrame, kind: pd.Series, name: str, options: ReadOptions) -> pd.Series:
    named = kind.isin([k for k in kind.unique() if options.columns.get(name, "").startswith(f"{k}.")])
    return pd.Series(cells.filled(frame[name]), frame.index) if name in frame and not named.any() else named


def _trials(
    sheet: Sheet, kind: pd.Series, stimuli: pd.Series, ratings: pd.Series, options: ReadOptions
) -> pd.Series | None:
    """A number for each row's trial, or None if each row is a trial already."""
    frame = sheet.frame
    numbered = "trial" in frame and frame["trial"][stimuli | ratings].notna().all()
    if numbered and (options.event or sheet.layout != "psychopy"):
        trial = _by_number(sheet, kind, stimuli)
        return trial if trial.dropna().duplicated().any() else None
    runs = _changes(sheet, [name for name in block_keys(frame) if name != "condition"]).cumsum()
    if stimuli.any():
        echoes = _echoes(frame, kind, stimuli, runs)
        anchors = stimuli & ~echoes
        rated_kinds = (ratings[anchors].groupby(kind).mean() > 0.5).sum()
        one_row = sheet.layout == "psychopy" and not options.event and (stimuli & ratings).any()
        if not echoes.any() and (one_row or rated_kinds > 1):
            return None
    elif sheet.layout == "psychopy" and not options.event:
        return None
    elif ratings.any() or guesses.guess("rating", frame):
        if not ratings.any() or (guesses.guess("stimulus", frame) and "stimulus" not in options.columns):
            return None  # until the user says which columns to use
        anchors = ratings
    else:  # the events' names are all that could tell which value is which
        counts = kind.map(kind.value_counts())
        anchors = kind == kind[counts > counts.median() / 2].iloc[0]
    # A row like those that start trials is one whose value was lost, and its rating is nobody else's.
    anchors |= anchors.groupby(kind).transform("mean") > 1 - _RARE
    anchors |= ratings & (anchors & ratings).groupby(kind).transform("any")
    if anchors.all():
        return None
    trial = _around(anchors, kind, ratings, runs)
    # Conditions that take turns at one intensity look like echoes, but each has a rating of its own.
    all_rated = sheet.layout == "bids" and "rating" in frame and stimuli.any() and ratings[stimuli].all()
    if all_rated and not options.event and frame["rating"][stimuli].groupby(trial).nunique().median() > 1:
        return None
    return trial


def _changes(sheet: Sheet, labels: list[str]) -> pd.Series:
    """Where the file or a label changes. A label given on some rows only lasts until the next."""
    frame = sheet.frame[labels].assign(file=sheet.file_numbers()).ffill()
    return frame.apply(lambda column: pd.factorize(column)[0].clip(0)).diff().ne(0).any(axis=1)


def _by_number(sheet: Sheet, kind: pd.Series, stimuli: pd.Series) -> pd.Series:
    frame = sheet.frame
    numbered = frame["trial"].notna()
    labels = [name for name in block_keys(frame) if frame[name][numbered].notna().all()] + ["trial"]
    trial = frame.groupby([sheet.file_numbers(), *labels], sort=False, dropna=False, observed=True).ngroup()
    if pd.DataFrame({"trial": trial, "kind": kind})[stimuli].duplicated().any():  # the numbers restart
        trial = _changes(sheet, labels).cumsum()
    return trial.where(numbered)


def _echoes(frame: pd.DataFrame, kind: pd.Series, stimuli: pd.Series, runs: pd.Series) -> pd.Series:
    """Rows of a kind that only ever repeats the stimulus of another kind of row before it."""
    rows = pd.DataFrame({"kind": kind, "value": frame.get("stimulus", 0)})[stimuli]
    before = rows.groupby(runs[stimuli]).shift()
    repeats = (rows["value"] == before["value"]) & (rows["kind"] != before["kind"])
    counts = rows["kind"].map(rows["kind"].value_counts())
    # A few rows could repeat their neighbours by chance, as any number do if the stimulus never varies.
    enough = (counts >= counts.max() / 2) | ((counts >= 8) & (rows["value"].nunique() > 1))
    echoes = enough & (repeats.groupby(rows["kind"]).transform("mean") > 0.95)
    return echoes.reindex(frame.index, fill_value=False)


def _around(anchors: pd.Series, kind: pd.Series, ratings: pd.Series, runs: pd.Series) -> pd.Series:
    """Give each row to the stimulus before or after it. A run's two ends show which kinds come when."""
    number = anchors.cumsum().where(anchors).groupby(runs)
    last, following = number.ffill(), number.bfill()
    early, late = (end.isna().groupby(kind).transform("sum") for end in (last, following))
    rated = ratings.groupby(kind).transform("mean") > _RARE
    follows = anchors | (late > early) | (rated & (early == 0))
    # Whatever comes between a stimulus and a row that follows it is of that trial too.
    stays = follows[::-1].groupby([runs[::-1], last[::-1]], dropna=False).cummax()[::-1]
    return last.where(stays, following)


def _join(
    sheet: Sheet, event: str | None, kind: pd.Series, trial: pd.Series, whole: pd.Series, options: ReadOptions
) -> None:
    frame = sheet.frame.drop(columns=event or [])
    repeat = kind.groupby([trial, kind]).cumcount() + 1
    kind = kind.mask(repeat > 1, kind + "_" + repeat.astype("str"))
    for name in frame.columns.intersection(_ANSWERS):
        if name not in options.columns or name in sheet.renamed:  # or else one event's value replaces it
            frame[name] = _one_answer(sheet, name, kind, trial)
    trials = frame.groupby(trial)
    varies = trials.nunique().max() > 1
    wanted = {key(theirs) for theirs in options.columns.values()}
    counts = kind.value_counts()
    split = {}
    for name, rows in sheet.frame.groupby(kind, sort=False):
        for column in frame:
            heading = f"{name}.{sheet.heading(column)}"
            usual = counts[name] >= _RARE**2 * trials.ngroups and rows[column].notna().any()
            if (varies[column] and usual) or key(heading) in wanted:
                split[heading] = rows[column].set_axis(trial[rows.index])
    merged = trials.first()
    own = frame.loc[whole, varies].groupby(trial).last() if whole.any() else None
    merged = pd.concat([merged.loc[:, ~varies], own, pd.DataFrame(split, merged.index)], axis="columns")
    if event:  # events such as cue_high and cue_low take turns in one place, and say what the trial was
        place = kind.groupby(trial).cumcount() + 1
        for number, kinds in kind.groupby(place):
            if len(kinds) == len(merged) and (kinds.value_counts() > len(sheet.files)).sum() > 1:
                merged[event if event not in merged else f"{event}_{number}"] = kinds.set_axis(
                    trial[kinds.index]
                )
    sheet.frame = merged.set_axis(trial.index.to_series().groupby(trial).first().to_numpy())
    sheet.merged = True
    sheet.note(f"The rows of each trial ({listed(kind.unique())}) were joined into one.")


def _one_answer(sheet: Sheet, name: str, kind: pd.Series, trial: pd.Series) -> pd.Series:
    """The column without key presses and questionnaires, if that leaves one value for each trial."""
    column = sheet.frame[name].where(cells.filled(sheet.frame[name]))
    numeric = (cells.to_numbers(column)[0].abs() < np.inf).groupby(kind).sum()
    given = column.notna().groupby(kind).sum()
    clashes = column.groupby(trial).transform("nunique") > 1
    stray = (numeric < given / 2) & (numeric.max() > 0)
    stray |= (given < _RARE * given[~stray].max()) & (clashes.groupby(kind).sum() > given / 2)
    if stray.any():
        sheet.note(f"The {name} is not taken from these rows: {listed(stray.index[stray])}.")
    column = column.mask(kind.map(stray))
    if (clashes := column.groupby(trial).transform("nunique") > 1).any():
        variety = column.groupby(kind).nunique().sort_values(ascending=False, kind="stable")
        headings = [f"{event}.{sheet.heading(name)}" for event in variety.index[variety > 0]]
        raise Question(
            f"{sheet.place(clashes.idxmax())}: this trial has several values of {sheet.heading(name)!r}. "
            f"Say which is the {name}, out of {listed(headings)}, perhaps: {{answer}}",
            {"columns": guesses.among_events(name, headings)},
        )
    return column
