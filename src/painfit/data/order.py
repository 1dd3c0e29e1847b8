"""Put trials in time order, each sequence's together and with trial numbers that only rise."""

from typing import NoReturn

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.chronology import phase_of, time_order
from painfit.data.guesses import are_questions, clocks, role_of_labels
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.data.sheet import LOGS, Sheet
from painfit.data.trials import CARRIED, CUE_COLUMNS, KNOWN_COLUMNS, block_keys, carried_across, listed
from painfit.errors import InputError

_FEW = 0.25  # a pattern in a smaller share of people or rows than this is a slip, not the design
_ENOUGH_TRIALS = 8  # fewer could be in order of size by chance


def put_in_order(sheet: Sheet, options: ReadOptions, learns: bool) -> bool:
    """Sort the sheet, and say whether its order can be taken as that of time."""
    by_rows = "trial" not in sheet.frame
    in_doubt = by_rows and sheet.layout not in LOGS and "order" not in options.confirm
    if in_doubt:
        _ask_about_clocks(sheet)
    sequence = arrange(sheet, options)
    if learns:
        _ask_if_learning_is_wiped(sheet, options)
    if in_doubt and (by := _sorted_by(sheet.frame, sequence[1:] == sequence[:-1])):
        problem = f"no trial column, and the rows are sorted by {sheet.heading(by)!r}"
        if learns:
            raise InputError(
                f"{sheet.source} has {problem}, but learning depends on the order of the trials. Name the "
                "column that gives it with --column trial=NAME. If they did run so, add --confirm order."
            )
        sheet.note(f"There is {problem}, so the order of the trials is unknown.")
        return False
    if by_rows:
        source = "onsets" if sheet.layout == "bids" and "onset" in sheet.file_columns[0] else "rows"
        sheet.note(
            f"There is no trial column, so the order of the {source} is taken as the order of the trials."
        )
    return True


def arrange(sheet: Sheet, options: ReadOptions) -> np.ndarray:
    """Settle where beliefs restart, sort the rows, and give the number of each one's sequence."""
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
        sequence, rows = _sort(sheet)
    if rows is not None and _repeats(sheet, sequence).any():
        _join_stretches(sheet, numbered)
    if not numbered:
        sheet.frame["trial"] = sheet.frame.groupby(sequence).cumcount() + 1.0
    return sequence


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
    firsts = frame.take(np.flatnonzero(starts))
    further = firsts.duplicated(outer).sum()
    if not further:
        return False
    outer += ["phase"] if "phase" in frame else []
    if firsts.duplicated([*outer, "trial"]).sum() > further / 2:  # each counts its own trials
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
    if ((rows[1:] < rows[:-1]) & ~starts[1:]).any():
        return False
    run = _numbers(sheet, _outer(sheet))
    given = np.lexsort((rows, run))
    within = np.diff(run[given]) == 0
    back = np.diff(sheet.frame["trial"].to_numpy()[given])[within] < 0  # never so if sorted by trial
    turns = np.diff(starts.cumsum()[given])[within] != 0
    if turns.sum() <= 1.5 * starts.sum() or back.sum() <= (~within).sum() / 2:
        return False
    sheet.frame["trial_in_condition"] = sheet.frame["trial"]
    sheet.frame["trial"] = pd.Series(rows).groupby(run).rank().to_numpy()
    sheet.note("Trials are numbered within conditions that take turns, so the rows give their order.")
    return True


def _join_stretches(sheet: Sheet, numbered: bool) -> None:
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
    if same_answers.mean() > 0.9 and "rating" in frame and frame["rating"][repeats].nunique() > 1:
        copies = sorted(
            set(map(sheet.file_of, frame.index[repeats])) - set(map(sheet.file_of, frame.index[~repeats]))
        )
        raise Question(
            f"{problem} The ratings are the same too. Delete the copy"
            + (", or add {answer}." if copies else "."),
            {"exclude": copies} if copies else None,
        )
    others = frame.drop(columns=list(KNOWN_COLUMNS), errors="ignore")
    others = others.assign(
        **{name: np.take(pieces, sheet.file_numbers()) for name, pieces in sheet.names.items()}
    )
    for name, column in others.items():
        # A column that separates runs is the same all through each, and so has few values in a sequence.
        names = cells.to_labels(column)
        runs = frame[labels].assign(run=names)
        if (
            names.isna().all()
            or len(runs.drop_duplicates()) > len(frame) / 2
            or runs.assign(n=alike).duplicated().any()
        ):
            continue
        if are_questions(names.cat.categories.tolist()):
            raise Question(
                f"{problem} If each trial has a row for each {name!r}, add {{answer}}.", {"event": name}
            )
        role = role_of_labels(name, names.cat.categories.tolist(), list(frame.columns))
        if role:
            raise Question(
                f"{problem} If trial numbers restart with each {name!r}, add {{answer}}. "
                "Beliefs start afresh in each session or block, and carry on from one phase to the next.",
                {"columns": {role: name}},
            )
    steps = frame["trial"].groupby(_numbers(sheet, labels, by_file=True)).diff()
    if numbered and repeats.mean() > _FEW and 0 < (steps <= 0).sum() < _FEW * (steps == 1).sum():
        raise Question(
            f"{problem} The numbers restart, and no column says why. To go by the rows, as one sequence, add "
            "{answer}. If beliefs start afresh each time, give the file a block column.",
            {"columns": {"trial": "none"}},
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
                is_phase = key == name and "phase" not in frame
                raise Question(
                    f"{sheet.source}: beliefs start afresh in each {key}, which would wipe what was learned "
                    f"between {listed(labels)}. To carry them on, give {{answer}}. "
                    f"If they do start afresh, add --confirm {key}.",
                    {"columns": {"phase": sheet.heading(key)}} if is_phase else {"carry_on": [key]},
                )


def _ask_about_clocks(sheet: Sheet) -> None:
    """Without a trial column the rows give the order, unless a count or a time says otherwise."""
    for name, times in clocks(sheet.frame):
        run = _numbers(sheet, _outer(sheet), by_file=True)
        steps = pd.Series(times).groupby(run).diff()
        # A few steps back are restarts, unless a count never repeats.
        counts = (times % 1 == 0).all() and not pd.MultiIndex.from_arrays([run, times]).has_duplicates
        if (back := steps < 0).any() and (counts or back.sum() > _FEW * steps.count()):
            sheet.refuse(
                back,
                name,
                "the rows are not in this column's order. If it gives the order of the trials, add {answer}. "
                "If the rows do, add --confirm order.",
                columns={"trial": name},
            )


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
