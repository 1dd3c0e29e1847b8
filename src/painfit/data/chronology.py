"""The order in time of visits, phases and other labels. It is never taken from the alphabet."""

import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from itertools import product
from typing import Any

import pandas as pd

from painfit.errors import InputError

VISIT_RANK = "visit_rank"  # a column that keeps a stated order with the table

# Each is a series of stages, with the words for each stage.
_VISITS = (
    "screening",
    "baseline pre before vor vorher prä avant antes prima",
    "mid during",
    "post after nach nachher après después dopo",
    "followup fu",
)
_PHASES = (
    "familiarisation familiarization habituation baseline pretest preconditioning",
    "conditioning acquisition learning training induction manipulation konditionierung conditionnement",
    "test testing posttest evocation extinction",
    "reinstatement",
)
_SERIES = (_VISITS, _PHASES, ("test", "retest"), ("first", "second", "third", "fourth", "fifth"))
_STAGES = [{word: rank for rank, words in enumerate(series) for word in words.split()} for series in _SERIES]
_DAYS = {"minute": 1 / 1440, "hour": 1 / 24, "day": 1, "week": 7, "month": 30.4, "year": 365}
_DURATION = re.compile(rf"#?({'|'.join(_DAYS)})s?#?(followup|post|after)?")
_NUMBER = re.compile(r"(?:(?<![^\s])-)?\d+(?:\.\d+)?")
_DATE = re.compile(r"\d+\W\d+\W\d+|^\d{6}(\d\d)?$|\b(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec).*\d\d")
_DATE_FORMATS = [
    " ".join(parts)
    for month, year in product(("%m", "%b"), ("%Y", "%y"))
    for parts in (("%d", month, year), (month, "%d", year), (year, month, "%d"), (month, year))
] + ["%Y%m%d", "%d%m%Y", "%m%d%Y", "%y%m%d", "%d%m%y", "%m%d%y"]
_CLOCK_FORMATS = ("", " %H %M", " %H %M %S", " %H %M %S %f")


def visit_order(labels: Iterable[object], stated: Sequence[str] = ()) -> list[str]:
    """The distinct labels in time order, which `stated` gives if the labels do not show it."""
    names = list(dict.fromkeys(map(str, labels)))
    if (
        order := [name for name in stated if name in names]
        if set(names) <= set(stated)
        else time_order(names)
    ):
        return order
    raise InputError(
        f"Nothing shows in what order the visits {', '.join(map(repr, names[:8]))} took place. "
        "List them from first to last, as in --visits a,b,c."
    )


def stated_visits(table: pd.DataFrame) -> list[str]:
    """The order that --visits or an ordered category gave when the table was read, if any."""
    if VISIT_RANK not in table or "session" not in table:
        return []
    return table.groupby("session")[VISIT_RANK].first().dropna().sort_values().index.astype("str").tolist()


def visits_of(table: pd.DataFrame) -> list[str]:
    """The sessions of a table from `read_trials` or `read_table`, in time order."""
    return visit_order(table["session"].dropna().unique(), stated_visits(table)) if "session" in table else []


def time_order(labels: Sequence[str]) -> list[str] | None:
    """Distinct labels in time order, if dates, numbers or their words put that beyond doubt."""
    if len(labels) < 2:
        return list(labels)
    texts = [label.casefold().removeprefix("ses-").replace("_", " ") for label in labels]
    dated = all(_DATE.search(text) for text in texts)
    readings = _as_dates(texts) if dated else [_as_numbers(texts), *_as_stages(texts)]
    orders = {
        tuple(label for _, label in sorted(zip(times, labels, strict=True)))
        for times in readings
        if len(set(times)) == len(labels)
    }
    return list(orders.pop()) if len(orders) == 1 else None


def phase_of(label: str) -> int | None:
    """Where a label such as "conditioning" or "test 2" falls in a learning experiment."""
    ranks = [_STAGES[1][word] for word in re.findall(r"[^\W\d_]+", label.casefold()) if word in _STAGES[1]]
    return ranks[0] if len(ranks) == 1 else None


def _as_dates(texts: list[str]) -> list[list[Any]]:
    """Every way in which all the labels can be read as dates."""
    texts = [" ".join(re.findall(r"\d+|(?<![a-z])[a-z]{3}", text)) for text in texts]
    readings = []
    for day, clock in product(_DATE_FORMATS, _CLOCK_FORMATS):
        try:
            readings.append([datetime.strptime(text, day + clock) for text in texts])
        except ValueError:
            continue
    return readings


def _as_numbers(texts: list[str]) -> list[Any]:
    """Labels that differ in one number only, or that state a time after the baseline."""
    shapes = [re.sub(r"[^\w#]", "", _NUMBER.sub("#", text)) for text in texts]
    numbers = [tuple(map(float, _NUMBER.findall(text))) for text in texts]
    starts = [_STAGES[0].get(shape, 2) - 2 for shape in shapes]  # negative up to the baseline
    later = [(shape, n) for shape, n, start in zip(shapes, numbers, starts, strict=True) if start >= 0]
    counts_down = any(re.search(rf"({'|'.join(_DAYS)}).*(before|pre|ago)", shape) for shape in shapes)
    if len({shape for shape, _ in later}) == 1 and later[0][1] and not counts_down:
        varying = sum(len(set(place)) > 1 for place in zip(*(n for _, n in later), strict=True))
        times = [(min(start, 0), *n) for start, n in zip(starts, numbers, strict=True)]
        return times if varying <= 1 else []
    times = []
    for shape, n, start in zip(shapes, numbers, starts, strict=True):
        unit = _DURATION.fullmatch(shape)
        if start >= 0 and not (unit and len(n) == 1):
            return []
        times.append((0, n[0] * _DAYS[unit[1]]) if unit else (start,))
    return times


def _as_stages(texts: list[str]) -> list[list[Any]]:
    """Labels such as pre-op, post-op 1 and post-op 2, which differ only in a stage's word and a number."""
    texts = [re.sub(r"follow\W?up", "followup", text) for text in texts]
    readings = []
    for stages in _STAGES:
        times, rests = [], set()
        for text in texts:
            letters = "".join(re.findall(r"[^\W\d]+", text))
            named = [word for word in stages if letters.startswith(word) or letters.endswith(word)]
            if named:
                word = max(named, key=len)
                rests.add(letters.replace(word, "", 1))
                times.append((stages[word], *map(float, _NUMBER.findall(text))))
        units = any(unit in rest for rest in rests for unit in _DAYS)  # "2 days before" counts down
        if len(times) == len(texts) and len(rests - {""}) <= 1 and not units:
            readings.append(times)
    return readings
