"""Tables with a column for each trial, which `--column rating=pain_*` turns into a row for each."""

import re

import numpy as np
import pandas as pd

from painfit.data import guesses
from painfit.data.limits import check_size
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.data.sheet import Sheet
from painfit.data.trials import listed
from painfit.errors import InputError


def unfold(sheet: Sheet, options: ReadOptions) -> None:
    """Each pattern becomes one column, under the pattern's own name."""
    frame = sheet.frame
    patterns = [theirs for theirs in options.columns.values() if "*" in theirs and theirs not in frame]
    if not patterns:
        return
    families = {pattern: _matching(sheet, pattern) for pattern in patterns}
    parts = max((list(family) for family in families.values()), key=len)
    for pattern, family in families.items():
        if odd := [part for part in family if part not in parts]:
            raise InputError(f"{sheet.source}: {pattern} matches {family[odd[0]]!r}, which has no partner.")
    check_size(sheet.source, rows=len(frame) * len(parts))
    rest = frame.drop(columns=[heading for family in families.values() for heading in family.values()])
    sheet.per_row = len(parts)
    long = rest.take(np.repeat(np.arange(len(frame)), len(parts)))
    long.index = long.index * len(parts) + np.tile(np.arange(len(parts)), len(frame))
    for pattern, family in families.items():
        headings = [family.get(part) for part in parts]
        long[pattern] = pd.Series(frame.reindex(columns=headings).to_numpy(object).ravel(), long.index)
        sheet.cells[pattern] = lambda i, h=headings: f"{sheet.place(i)}, column {h[i % len(h)]!r}"  # type: ignore[misc]
    labels = _labels(parts, list(families[patterns[0]].values()), [*rest, *options.columns])
    sheet.frame = long.assign(**{name: np.tile(values, len(frame)) for name, values in labels.items()})
    for names in sheet.file_columns:
        names.update(patterns, labels)
    sheet.note(f"Each of the columns {listed(families[patterns[0]].values(), 4)} became rows of its own.")


def ask(sheet: Sheet) -> None:
    """Ratings in numbered columns, with few rows for each person, are probably a wide table."""
    frame = sheet.frame
    if sheet.per_row > 1 or sheet.merged:
        return
    headings = [sheet.heading(name) for name in frame]
    people = [name for name in ("participant", *guesses.by_name("participant", list(frame))) if name in frame]
    rating = sheet.heading("rating") if "rating" in frame else None
    families = guesses.families(headings)
    if people and "trial" not in frame and not frame[people[0]].head(1000).duplicated().any():
        families = guesses.family_of_ratings(headings) | families
    named = [p for p in families if rating in families[p]] if rating else guesses.patterns("rating", families)
    answer = {}
    if not people and families and not rating:
        answer = {"rating": next(iter(named or families))}
        if len(frame) < len(families[answer["rating"]]) and "trial" not in frame:
            answer["participant"] = "row"
    elif people and named and "trial" not in frame:
        pattern = max(named, key=lambda pattern: len(families[pattern]))
        if frame[people[0]].value_counts().median() <= len(families[pattern]):
            answer = {"rating": pattern} | ({} if "participant" in frame else {"participant": people[0]})
    if not answer:
        return
    found = families[answer["rating"]]
    for name in ("stimulus", "expectation", "confidence", "cue"):
        likely = [p for p in guesses.patterns(name, families) if p not in answer.values()]
        if likely and len(families[likely[0]]) == len(found):
            answer[name] = likely[0]
    each = "column" if not people and "participant" not in answer else "row"
    raise Question(
        f"{sheet.source} seems to have ratings in several columns ({listed(found, 4)}), "
        f"and a {each} for each person. "
        "To make a trial of each cell, add {answer}",
        {"columns": answer},
    )


def _matching(sheet: Sheet, pattern: str) -> dict[str, str]:
    """The headings that fit, by what the stars stand for. Beside pain_1 and pain_2, pain_mean is no trial."""
    shape = re.compile("(.+)".join(map(re.escape, pattern.split("*"))), re.IGNORECASE)
    found = {"_".join(match.groups()): name for name in sheet.frame if (match := shape.fullmatch(name))}
    if not found:
        raise InputError(f"{sheet.source} has no column like {pattern}. It has {listed(sheet.frame, 40)}.")
    for wanted in (r"\d+", r".*\d.*"):
        if len(numbered := {part: name for part, name in found.items() if re.fullmatch(wanted, part)}) > 1:
            return numbered
    return found


def _labels(parts: list[str], headings: list[str], taken: list[str]) -> dict[str, list[str]]:
    """What the headings say about their trials: a person, a trial's number, or some other part."""
    if "participant" not in taken and not guesses.by_name("participant", taken):
        return {"participant": headings}
    split = [re.fullmatch(r"(.*?)[\W_]*(\d+)", part) for part in parts]
    numbers = [int(match[2]) for match in split if match]
    if "trial" in taken or len(numbers) < len(parts) or min(numbers) > 1:
        return {"part": parts}
    stems = [match[1] for match in split if match]
    return {"trial": list(map(str, numbers))} | ({"part": stems} if len(set(stems)) > 1 else {})
