"""Values that cannot be right: codes for no value, slips, and people on another scale."""

import re
from collections.abc import Iterable

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.options import Range, ReadOptions
from painfit.data.questions import Question, as_flags
from painfit.data.sheet import Sheet
from painfit.data.trials import KNOWN_COLUMNS, listed
from painfit.data.visits import Visits
from painfit.errors import InputError

_GAP = 3.0  # a value is extreme beyond a gap this many times the span of the others
_LEVELS = 20  # whole numbers up to this are levels or counts, however they are spread
_FEW = 0.25
_ENOUGH = 8


def is_code(value: float) -> bool:
    """Whether a number is of the sort that stands for no value: 99, 999, 888, -1, -9, -99."""
    return bool(re.fullmatch(r"-?(99+[78]?|88+|77+)|-[19]", f"{value:.10g}"))


def outliers(values: np.ndarray) -> np.ndarray:
    """The distinct values that a wide gap cuts off from the middle half of the data and all near it."""
    values = values[~np.isnan(values)]
    if len(values) < 3:
        return values[:0]
    distinct, counts = np.unique(values, return_counts=True)
    coded = np.isin(distinct, [value for value in np.r_[distinct[:3], distinct[-3:]] if is_code(value)])
    usual = values[~np.isin(values, distinct[coded])]
    if len(usual) < len(values) / 2:
        return values[:0]
    low, high = np.quantile(usual, [0.25, 0.75], method="nearest")
    plain = distinct[~coded]
    while True:
        # Where nearly all values are one, only its size can say what is far from it.
        reach = _GAP * max(high - low, abs(high) / 20)
        near = plain[(plain >= low - reach) & (plain <= high + reach)]
        if (near[0], near[-1]) == (low, high):
            break
        low, high = near[0], near[-1]
    far = (distinct < low) | (distinct > high)
    two_levels = len(plain) == 2 and counts[~coded].min() > len(values) / 20
    if low == high == 0 or two_levels or ((plain % 1 == 0) & (abs(plain) <= _LEVELS)).all():
        far, low, high = far & coded, plain[0], plain[-1]
    apart = np.maximum(low - distinct, distinct - high) > high - low
    telling = (distinct < 0) & (low > 0) & (len(plain) > 1) | (apart & (abs(distinct) > 1))
    return distinct[np.where(coded, telling, far)]


def check_stimuli(sheet: Sheet, options: ReadOptions) -> None:
    frame = sheet.frame
    people = Visits(frame[["participant"]])
    for name in ("stimulus", "cue_mean"):
        if name not in frame or sheet.confirmed(name, options):
            continue
        values = frame[name].to_numpy()
        bad = np.zeros(len(values), bool)
        least, most = np.fmin.reduceat(values, people.starts), np.fmax.reduceat(values, people.starts)
        sample = np.r_[values[:: len(values) // 20_000 + 1], least.min(), most.max()]
        if len(outliers(sample)):
            for value in outliers(values):
                rows = values == value
                # A level that nearly everyone gets often, such as a warm control, is part of the design.
                designed = rows.mean() > 0.05 and (people.total(rows) > 0).mean() > 1 - _FEW
                bad |= rows & (is_code(value) or not designed)
        # Where each person has their own intensities, a slip can hide among other people's.
        spans = most - least
        for person in np.flatnonzero((spans > 2 * _GAP * np.median(spans)) & (people.sizes >= _ENOUGH)):
            rows = slice(people.starts[person], people.starts[person] + people.sizes[person])
            slips = np.isin(values[rows], outliers(values[rows]))
            bad[rows] |= slips & (slips.mean() < _FEW / 2)
        if bad.any():
            raise _extreme(sheet, name, bad)


def check_scales(sheet: Sheet, options: ReadOptions, scale: Range) -> None:
    """Refuse ratings that look like a scale a tenth as long, beside ratings or codes that do not."""
    if sheet.confirmed("rating", options) or scale[0] < 0:
        return
    frame = sheet.frame
    ratings, visits, tenth = frame["rating"].to_numpy(), Visits(frame), scale[1] / 10
    tops = np.fmax.reduceat(ratings, visits.starts)
    if options.rating_range is None and np.mean(ratings[:5000] > 10) < _FEW:
        above, rest = ratings[ratings > 10], ratings[ratings <= 10]
        stray = len(above) < len(rest) / 50 and (rest % 1 == 0).all() and np.median(rest) >= 2
        if 0 < len(above) < len(rest) / 3 and (all(map(is_code, set(above))) or (stray and above.min() > 20)):
            codes = [f"rating={code:g}" for code in sorted(set(above)) if is_code(code)]
            sheet.refuse(
                ratings > 10,
                "rating",
                "{value} stands out among ratings of 0 to 10. Correct any slip, and give the scale and "
                "any code for no answer: {answer}. If the scale did run to 100, add --rating-range 0 100.",
                **({"missing": codes} if codes else {}),
                rating_range=(0, 10),
            )
    low = tops <= tenth
    # People who simply feel little grade into the others, or pile up at the floor.
    if not low.any() or not (others := tops > 2.5 * tenth).any() or (~low & ~others & (tops > 0)).any():
        return
    by_visit = frame["rating"].groupby(np.repeat(np.arange(len(tops)), visits.sizes))
    mean, sd = by_visit.mean().to_numpy(), by_visit.std().to_numpy()
    low &= (visits.count(ratings) >= _ENOUGH) & (visits.total(ratings <= scale[0]) < _FEW * visits.sizes)
    low &= abs(np.log((10 * sd + 1e-9) / (np.nanmedian(sd[others]) + 1e-9))) < np.log(2)
    low &= abs(10 * mean - np.median(mean[others])) < max(3 * np.std(mean[others]), 2 * tenth)
    if low.any():
        people = visits.people(low)
        raise InputError(
            f"{sheet.cell(frame.index[visits.starts[low.argmax()]], 'rating')}: {listed(people)} never rate "
            f"above {tenth:g}, while the others go up to {np.nanmax(tops):g}, so they seem to have used "
            "another scale. Put all ratings on one scale in the file. "
            "If they are right, add --confirm rating."
        )


def doubts(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    """What is wrong with each column that describes people. It matters only to an analysis that uses one."""
    frame, found = sheet.frame, {}
    if frame.columns.isin(KNOWN_COLUMNS).all():
        return {}
    people, visits = Visits(frame[["participant"]]), Visits(frame)
    for name in frame:
        if name in KNOWN_COLUMNS or frame[name].dtype.kind in "mM" or sheet.confirmed(name, options):
            continue
        values = (
            frame[name].cat.codes.where(frame[name].notna())
            if frame[name].dtype == "category"
            else frame[name]
        )
        values = values.to_numpy(float, na_value=np.nan)
        varies = people.spread(values) > 0
        if varies.any() and varies.mean() <= 1 / 3 and len(set(values[people.starts])) > 1:
            rows = np.repeat(varies, people.sizes) & (
                values != np.repeat(values[people.starts], people.sizes)
            )
            found[name] = (
                f"{sheet.cell(frame.index[rows.argmax()], name)}: the {name} of "
                f"{listed(people.people(varies))} changes, though everyone else keeps theirs. "
                f"Correct the cells or, if it did change, add {_confirm(name)}."
            )
        elif not (visits.spread(values) > 0).any():
            once = (visits if varies.any() else people).starts
            if doubt := _doubt(sheet, name, frame[name].iloc[once]):
                found[name] = doubt
    return found


def score_doubts(sheet: Sheet, options: ReadOptions) -> dict[str, str]:
    """Codes and slips in each numeric column of a table of ready scores."""
    finite = sheet.frame.select_dtypes("number").replace([np.inf, -np.inf], np.nan)
    numeric = [name for name in finite if not sheet.confirmed(name, options)]
    return {name: doubt for name in numeric if (doubt := _doubt(sheet, name, finite[name]))}


def require_possible(table: pd.DataFrame, names: Iterable[str]) -> None:
    """Refuse to use a column in which reading found an impossible value."""
    for name in names:
        if doubt := table.attrs.get("doubts", {}).get(name):
            raise InputError(doubt)


def _doubt(sheet: Sheet, name: str, column: pd.Series) -> str | None:
    if column.dtype.kind in "iuf":
        bad = np.isin(sheet.frame[name], outliers(column.to_numpy(float)))
        return str(_extreme(sheet, name, bad)) if bad.any() else None
    numbers, worded = cells.to_numbers(column, ".,")
    if not worded.any() or worded.mean() > 0.5 or numbers[~worded].nunique() < 2:
        return None
    word = column[worded].iloc[0]
    return str(
        Question(
            f"{sheet.cell(column.index[worded][0], name)}: {word!r} is not a number, unlike most others. "
            "Correct the cell or, if it means that there is no value, add {answer}. "
            f"If the column holds categories, add {_confirm(name)}.",
            {"missing": [f"{name}={word}"]},
        )
    )


def _extreme(sheet: Sheet, name: str, bad: np.ndarray) -> Question:
    column = sheet.frame[name]
    rows, rest = column.index[bad].sort_values(), column[~bad]
    codes = [f"{name}={value:g}" for value in column[bad].unique() if is_code(value)]
    others = f" (also {listed(map(sheet.place, rows[1:]), 3)})" if len(rows) > 1 else ""
    remedy = "If it is a code for no value, add {answer}" if codes else "Correct the cell or its units"
    return Question(
        f"{sheet.cell(rows[0], name)}{others}: {column[rows[0]]:g} is far from the other values, which run "
        f"from {rest.min():g} to {rest.max():g}. {remedy}. If it is right, add {_confirm(name)}.",
        {"missing": codes} if codes else None,
    )


def _confirm(name: str) -> str:
    return as_flags({"confirm": [name]})
