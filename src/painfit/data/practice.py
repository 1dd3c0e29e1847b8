"""Practice trials. A log loses those that it marks plainly; any others are asked about."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from painfit.data import cells
from painfit.data.chronology import phase_of
from painfit.data.guesses import by_name
from painfit.data.headings import key, words
from painfit.data.options import ReadOptions
from painfit.data.sheet import LOGS, Sheet
from painfit.data.trials import NUMBER_COLUMNS

_WORD = re.compile(
    r"pra[ck]$|pr[aá][ck]?ti[cksq]|warm ?up|familiari[sz]|[üu]e?bung|probedurchg|entra[iî]nement"
    r"|entrenamiento|treino|oefen|[öø]v(n|el)|harjoit|ćwicz|練習|练习"
    r"|연습|трениров|calibration|kalibrierung"
)
_LOOP_COUNTER = re.compile(r"(.+)\.(thisN|thisTrialN)")
_TOP = 2000  # rows in which to look for labels, so that a large table costs no more
_LONGEST = 10  # trials in an unnamed practice

Marked = tuple[str, list[str], np.ndarray]  # a column, its values (none means any), and their rows


def is_practice(label: str) -> bool:
    parts = words(label)
    return len(parts) <= 4 and any(_WORD.match(" ".join(parts[i : i + n])) for i in range(4) for n in (1, 2))


def drop_from_log(sheet: Sheet, options: ReadOptions) -> None:
    if sheet.layout not in LOGS or "practice" in options.confirm:
        return
    filtered = {key(name) for name in (*options.where, *options.ratings_where)}
    frame = sheet.frame
    felt = cells.filled(frame["stimulus"]) if "stimulus" in frame else np.zeros(len(frame), bool)
    for name, values, rows in _named(frame):
        # A word that first turns up among the real trials may mean something else, and is asked about.
        if key(name) not in filtered and not (values and felt[: rows.argmax()].any()):
            sheet.drop(sheet.frame.index.isin(frame.index[rows]), f"Practice (by {name})")


def ask(sheet: Sheet, options: ReadOptions) -> None:
    if "practice" in options.confirm:
        return
    for name, values, rows in suspects(sheet):
        if cells.filled(sheet.frame["rating"][rows]).any():
            sheet.refuse(
                rows,
                name,
                "these trials look like practice. To leave them out, add {answer}. "
                "If they are part of the experiment, add --confirm practice.",
                where={f"{name}!": values} if values else {name: [""]},
            )


def suspects(sheet: Sheet) -> Iterator[Marked]:
    yield from _named(sheet.frame)
    yield from _short_openings(sheet.frame)


def _named(frame: pd.DataFrame) -> Iterator[Marked]:
    for name, top in frame.head(_TOP).items():
        loop = _LOOP_COUNTER.fullmatch(name)
        values: list[str] = []
        if loop and (is_practice(loop[1]) or "training" in loop[1].casefold()):
            rows = frame[name].notna().to_numpy()
        elif name in (*NUMBER_COLUMNS, "participant", "stimulus_original") or loop:
            continue
        else:
            if is_practice(name) and set(words(name)[:-1]) <= {"is"}:
                values = [text for text in _labels(top) if text.casefold() in ("1", "true", "yes")]
            elif top.dtype.kind not in "iufb":
                values = [text for text in _labels(top) if is_practice(text)]
            if not values:
                continue
            rows = cells.matches(frame[name], values)
        # A label that whole people have, such as a group that practises, marks no practice trials.
        people = frame["participant"] if "participant" in frame else pd.Series(0, frame.index)
        if people[rows].isin(people[~rows]).any():
            yield name, values, rows


def _labels(column: pd.Series) -> list[str]:
    labels = cells.to_labels(column.dropna().drop_duplicates().head(100))
    return [text for text in labels.cat.categories if len(text) < 40]


def _short_openings(frame: pd.DataFrame) -> Iterator[Marked]:
    """In any language, practice is a short stretch with a loop or label of its own, before all the rest."""
    top = frame.head(_TOP)
    if "stimulus" in top:
        top = top[cells.filled(top["stimulus"])]
    if "participant" not in top or (top := top.dropna(subset="participant")).empty:
        return
    top = top[top["participant"] == top["participant"].iloc[0]]
    stretches = {"phase", "block", "condition", *by_name("phase", list(top)), *by_name("block", list(top))}
    for name, column in top.items():
        loop = _LOOP_COUNTER.fullmatch(name)
        if name == "trial" and (below := [text for text in _labels(column) if re.fullmatch(r"-\d", text)]):
            yield name, below, cells.matches(frame[name], below)
        if not (loop or name in stretches) or (loop and pd.isna(column.iloc[0])):
            continue
        if not loop:
            column = cells.to_text(cells.to_labels(column)).fillna("")
        label = loop[1] if loop else column.iloc[0]
        opening = column.notna() if loop else column == column.iloc[0]
        size = opening.sum()
        rest = len(top) - size if loop else column[~opening].value_counts().min()
        if not (opening[:size].all() and size <= _LONGEST and size <= rest / 2) or phase_of(label) in (0, 1):
            continue
        if loop:
            yield name, [], frame[name].notna().to_numpy()
        elif label == "0" or not re.search(r"\d", label):
            rows = cells.matches(frame[name], [label])
            if rows[~frame["participant"].duplicated()].mean() > 0.9 and rows.mean() < 0.25:
                yield name, [label], rows
