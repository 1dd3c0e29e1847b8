"""Put trials in time order, each sequence's together and with trial numbers that only rise."""

from typing import NoReturn

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.chronology import phase_of, time_order
from painfit.data.guesses import clocks, role_of_labels
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.data.sheet import Sheet
from painfit.data.trials import CARRIED, CUE_COLUMNS, KNOWN_COLUMNS, block_keys, carried_across, listed
from painfit.errors import InputError

_FEW = 0.25  # a pattern in a smaller share of people or rows than this is a slip, not the design
_ENOUGH_TRIALS = 8  # fewer could be in order of size by chance


def put_in_order(sheet: Sheet, options: ReadOptions, learns: bool) -> bool:
    """Sort the sheet, and say whether its order can be taken as that of time."""
    for name in (*options.carry_on, *carried_across(sheet.frame)):
        if name not in ("condition", "block") or name not in sheet.frame:
            raise InputError(
                f"--carry-on {name}: give condition or block, if {sheet.source} has that column."
            )
        _carry(sheet, name)
    numbered = "trial" in sheet.frame
    if not numbered:
        sheet.frame["trial"] = sheet.frame.groupby(_numbers(sheet, _outer(sheet), True)).cumcount() + 1.0
    sequence, rows = _sort(sheet)
    if "condition" in block_keys(sheet.frame) and _is_interleaved(sheet, sequence, rows):
        _carry(sheet, "condition")
        sequence, _ = _sort(sheet)
    if _repeats(sheet, sequence).any():
        _join_stretches(sheet, options, numbered)
    if learns:
        _ask_if_learning_is_wiped(sheet, options)
    if numbered:
        return True
    sheet.frame["trial"] = sheet.frame.groupby(sequence).cumcount() + 1.0
    return _rows_are_in_time_order(sheet, sequence, options, learns)


def _carry(sheet: Sheet, name: str) -> None:
    names = " ".join(sorted({name, *carried_across(sheet.frame)}))
    sheet.frame[CARRIED] = pd.Categorical.from_codes(np.zeros(len(sheet.frame), "int8"), [names])


def _outer(sheet: Sheet) -> list[str]:
    """The labels that would make a sequence if the condition did not."""
    return [name for name in block_keys(sheet.frame) if name != "condition"]


def _numbers(sheet: Sheet, labels: list[str], by_file: bool = False) -> np.ndarray:
    """A number for each combination of labels, in their order."""
    frame = sheet.frame
    number, size = np.zeros(len(frame), np.int64), 1
    for name in labels:
        count = len(frame[name].cat.categories) + 1  # one more for rows that lack the label
        number *= count
        number += frame[name].cat.codes.to_numpy()
        number += 1
        size *= count
        if size > len(frame):  # renumber, so that the product cannot overflow
            number, size = pd.factorize(number, sort=True)[0], len(frame)
    return number * len(sheet.files) + sheet.file_numbers() if by_file else number


def _sort(sheet: Sheet) -> tuple[np.ndarray, np.ndarray | None]:
    """Each sorted row's sequence, and where the row was before if any moved."""
    sequence, trial = _numbers(sheet, block_keys(sheet.frame)), sheet.frame["trial"].to_numpy()
    same = sequence[1:] == sequence[:-1]
    if ((sequence[1:] > sequence[:-1]) | (same & (trial[1:] > trial[:-1]))).all():
        return sequence, None
    ranks, distinct = pd.factorize(trial, sort=True)
    rows = np.argsort(sequence * (len(distinct) + 1) + ranks)
    sheet.frame = sheet.frame.take(rows)
    return sequence[rows], rows


def _repeats(sheet: Sheet, sequence: np.ndarray) -> np.ndarray:
    """Which sorted rows have the number of the row before. Footnotes, which have no labels, do not count."""
    trial = sheet.frame["trial"].to_numpy()
    repeats = np.r_[False, (sequence[1:] == sequence[:-1]) & (trial[1:] == trial[:-1])]
    if repeats.any():
        repeats &= sheet.frame[block_keys(sheet.frame)].notna().all(axis=1).to_numpy()
    return repeats


def _is_interleaved(sheet: Sheet, sequence: np.ndarray, rows: np.ndarray | None) -> bool:
    """Whether conditions take turns within a sequence, and so cannot each be one."""
    frame, outer = sheet.frame, _outer(sheet)
    starts = np.r_[True, sequence[1:] != sequence[:-1]]
    firsts = frame.loc[starts, [*outer, "trial"]]
    further = firsts.duplicated(outer).sum()
    if not further:
        return False
    outer += ["phase"] if "phase" in frame else []
    if frame.loc[starts, [*outer, "trial"]].duplicated().sum() > further / 2:  # each counts its own trials
        return rows is not None and _recount_by_rows(sheet, starts, rows)
    in_time = pd.DataFrame(
        {"run": _numbers(sheet, outer), "trial": frame["trial"], "condition": frame["condition"].cat.codes}
    )
    in_time = in_time[frame["condition"].notna()].sort_values(["run", "trial"])
    if in_time.duplicated(["run", "trial"]).mean() > _FEW / 2:
        return False
    turns = in_time[["run", "condition"]]
    returns = frame.index.isin(turns.index[turns.diff().ne(0).any(axis=1) & turns.duplicated()])
    if 0 < frame["participant"][returns].nunique() < _FEW * frame["participant"].nunique():
        sheet.refuse(
            returns,
            "condition",
            "{value} comes back after another condition, though most people have one stretch of each. "
            "Correct the cells or, if beliefs carry on through the conditions, add {answer}.",
            carry_on=["condition"],
        )
    return bool(returns.any())


def _recount_by_rows(sheet: Sheet, starts: np.ndarray, rows: np.ndarray) -> bool:
    """Number trials by their rows if each condition's are in order, yet mixed irregularly with the others."""
    if (np.diff(rows) < 0)[~starts[1:]].any():
        return False
    run = _numbers(sheet, _outer(sheet))
    given = np.lexsort((rows, run))
    steps = np.diff(sheet.frame["trial"].to_numpy()[given])[np.diff(run[given]) == 0]
    if (steps < 0).sum() < max(1.5 * starts.sum(), _ENOUGH_TRIALS):
        return False
    sheet.frame["trial_in_condition"] = sheet.frame["trial"]
    sheet.frame["trial"] = pd.Series(rows).groupby(run).rank().to_numpy()
    sheet.note("Trials are numbered within conditions that take turns, so the rows give their order.")
    return True


def _join_stretches(sheet: Sheet, options: ReadOptions, numbered: bool) -> None:
    """Run the trial numbers on through phases, and whatever else beliefs carry across."""
    frame = sheet.frame = sheet.frame.sort_index()
    keys = block_keys(frame)
    labels = [name for name in ("phase", *carried_across(frame)) if name in frame]
    enough = [name for name in labels if not _duplicated(frame, [*keys, name]).any()]
    if _duplicated(frame, keys + labels).any():
        _refuse_duplicates(sheet, keys + labels, numbered)
    sequence = _numbers(sheet, keys)
    for name in enough:
        order = sheet.orders.get(name) or time_order(frame[name].dropna().unique().tolist())
        if order:
            rank = frame[name].cat.set_categories(order).cat.codes.to_numpy()
            sheet.note(f"The order of {name}s is taken to be {listed(order)}.")
            break
    else:
        rank = _ranks_by_rows(sheet, sequence, enough[:1] or labels)
    rows = np.lexsort((frame["trial"], rank, sequence))
    frame = sheet.frame = frame.take(rows)
    if numbered:
        frame["trial_original"] = frame["trial"]
    frame["trial"] = frame.groupby(sequence[rows]).cumcount() + 1.0


def _ranks_by_rows(sheet: Sheet, sequence: np.ndarray, labels: list[str]) -> np.ndarray:
    stretch = pd.Series(pd.factorize(_numbers(sheet, block_keys(sheet.frame) + labels))[0])
    one_file = pd.Series(sheet.file_numbers()).groupby(sequence).nunique().max() == 1
    if not one_file or (stretch.groupby(sequence).diff() < 0).any():
        raise InputError(
            f"{sheet.source}: trial numbers restart in each {labels[0]} "
            f"({listed(sheet.frame[labels[0]].dropna().unique())}), and nothing shows which came first. "
            "List phases from first to last, as in --phases a,b, or number the trials right through."
        )
    sheet.note(f"The order of {labels[0]}s is taken from the rows.")
    return stretch.to_numpy()


def _duplicated(frame: pd.DataFrame, labels: list[str]) -> pd.Series:
    return frame.duplicated([*labels, "trial"]) & frame[[*block_keys(frame), "trial"]].notna().all(axis=1)


def _refuse_duplicates(sheet: Sheet, labels: list[str], numbered: bool) -> NoReturn:
    frame = sheet.frame
    repeats = _duplicated(frame, labels)
    second = repeats.idxmax()
    alike = frame.groupby([*labels, "trial"], dropna=False).ngroup()
    first = (alike == alike[second]).idxmax()
    whose = ", ".join(f"{name} {frame.at[first, name]}" for name in labels)
    problem = (
        f"{sheet.place(second)}: duplicate trial. Trial {frame.at[first, 'trial']:g} of {whose} is also at "
        f"{sheet.place(first)} (repeats in all: {repeats.sum():,})."
        if numbered
        else f"{sheet.place(second)}: {whose} is also in {sheet.file_of(first)}, "
        "and nothing orders the trials of the two."
    )
    same_answers = frame.duplicated([*labels, "trial", *frame.filter(["stimulus", "rating"])])[repeats]
    if same_answers.mean() > 0.9 and frame["rating"][repeats].nunique() > 1:
        problem += " The ratings are the same too. Delete the copy, or leave out its file with --exclude."
    others = frame.drop(columns=list(KNOWN_COLUMNS), errors="ignore")
    others[sheet.part] = pd.Series(sheet.file_numbers(), frame.index)
    for name, column in others.items():
        # A column that separates runs is the same all through each, and so has few values in a sequence.
        names = cells.to_labels(column)
        runs = frame[labels].assign(run=names)
        if len(runs.drop_duplicates()) > len(frame) / 2 or runs.assign(n=alike).duplicated().any():
            continue
        role = role_of_labels(name, names.cat.categories.tolist(), list(frame.columns))
        if role and "the same too" not in problem:
            raise Question(
                f"{problem} If trial numbers restart with each {name!r}, add {{answer}}. "
                "Beliefs start afresh in each session or block, and carry on from one phase to the next.",
                {"columns": {role: name}},
            )
    raise InputError(
        f"{problem} If trial numbers restart, name the column that separates the runs: --column phase=NAME "
        "if beliefs carry on, or --column block=NAME if they start afresh. "
        "If each trial takes several rows, name the column that tells them apart with --event."
    )


def _ask_if_learning_is_wiped(sheet: Sheet, options: ReadOptions) -> None:
    """Conditioning is there to be carried into the test, so a restart between them is seldom meant."""
    frame = sheet.frame
    restarts = [name for name in block_keys(frame) if name in ("condition", "block")]
    for name in (*restarts, "phase") if restarts else ():
        labels = frame[name].cat.categories if name in frame else []
        stages = {label: phase_of(label) for label in labels}
        if not {1, 2} <= set(stages.values()) or set(restarts) & set(options.confirm):
            continue
        stage = frame[name].astype("str").map(stages).where(lambda stage: stage.isin([1, 2]))
        for key in restarts:
            wider = [frame[other] for other in block_keys(frame) if other != key]
            if stage.groupby(wider).nunique().max() > stage.groupby([*wider, frame[key]]).nunique().max():
                raise Question(
                    f"{sheet.source}: beliefs start afresh in each {key}, which would wipe what was learned "
                    f"between {listed(labels)}. To carry them on, add {{answer}}. "
                    f"If they do start afresh, add --confirm {key}.",
                    {"carry_on": [key]},
                )


def _rows_are_in_time_order(sheet: Sheet, sequence: np.ndarray, options: ReadOptions, learns: bool) -> bool:
    frame = sheet.frame
    within = sequence[1:] == sequence[:-1]
    if "order" not in options.confirm:
        for name, times in clocks(frame):
            back = (np.diff(times) < 0) & within
            # A few steps back are restarts, unless a count never repeats.
            counts = (times % 1 == 0).all() and not pd.MultiIndex.from_arrays(
                [sequence, times]
            ).has_duplicates
            if back.any() and (counts or back.sum() > _FEW * within.sum()):
                raise Question(
                    f"{sheet.place(frame.index[back.argmax() + 1])}: the rows are not in the order of "
                    f"{name!r}. If that gives the order of the trials, add {{answer}}. "
                    "If the rows do, add --confirm order.",
                    {"columns": {"trial": name}},
                )
        if by := _sorted_by(frame, within):
            problem = f"There is no trial column, and the rows are sorted by {sheet.heading(by)!r}"
            if learns:
                raise InputError(
                    f"{sheet.source}: {problem}, but learning depends on the order of the trials. Name the "
                    "column that gives it with --column trial=NAME. If they did run so, add --confirm order."
                )
            sheet.note(f"{problem}, so the order of the trials is unknown.")
            return False
    sheet.note("There is no trial column, so the order of the rows is taken as the order of the trials.")
    return True


def _sorted_by(frame: pd.DataFrame, within: np.ndarray) -> str | None:
    """A column whose values never turn back in any sequence, in data too many for that to be chance."""
    sequences = len(frame) - within.sum()
    for name in (
        ("stimulus", "cue", *CUE_COLUMNS, "rating") if len(frame) >= _ENOUGH_TRIALS * sequences else ()
    ):
        if name in frame:
            values = frame[name].cat.codes if frame[name].dtype == "category" else frame[name]
            steps = np.diff(values.to_numpy(float))[within]
            rises, falls = (steps > 0).sum(), (steps < 0).sum()
            if max(rises, falls) >= max(sequences / 2, 2) and min(rises, falls) == 0:
                return name
    return None
