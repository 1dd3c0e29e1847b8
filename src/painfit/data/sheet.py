"""A table on its way to being trials, which remembers where each row came from and what was dropped."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.headings import key
from painfit.data.options import ReadOptions
from painfit.data.questions import Question
from painfit.errors import InputError

ROWS_PER_FILE = 10**9  # a row's index is its file's number times this, plus its row in that file
LOGS = ("psychopy", "jspsych", "bids")  # layouts that a program wrote while the experiment ran


@dataclass
class Sheet:
    frame: pd.DataFrame
    files: list[str]
    source: str
    headings: dict[str, str] = field(default_factory=dict)  # our column name -> the user's
    renamed: set[str] = field(default_factory=set)  # the columns that --column has named so far
    file_columns: list[set[str]] = field(default_factory=list)
    layout: str | None = None  # the program that wrote the files, if its habits matter
    orders: dict[str, list[str]] = field(default_factory=dict)  # labels whose order in time was stated
    names: dict[str, list[str]] = field(default_factory=dict)  # each file's name, and the pieces of it
    merged: bool = False  # whether each trial was made from several rows
    screens: str | None = None  # the column by which the user picks one row of each trial
    per_row: int = 1  # trials made from each row of a wide table, by which the index is multiplied
    cells: dict[str, Callable[[int], str]] = field(default_factory=dict)  # for columns from elsewhere
    people_file: Path | None = None
    left_out: set[str] = field(default_factory=set)  # names that --exclude may give, though no row has them
    stated: set[str] = field(default_factory=set)  # the options that did not come from a study file
    ignored: pd.Index | None = None  # trials whose ratings the user set aside
    decimal_commas: bool = False
    notes: list[str] = field(default_factory=list)
    exclusions: list[tuple[str, int, int]] = field(default_factory=list)

    def place(self, index: int) -> str:
        file, row = divmod(int(index) // self.per_row, ROWS_PER_FILE)
        return f"{self.files[file]}, {'the trial starting at ' if self.merged else ''}row {row}"

    def cell(self, index: int, column: str) -> str:
        if locate := self.cells.get(column) or self.cells.get(self.heading(column)):
            return locate(index)
        return f"{self.place(index)}, column {self.heading(column)!r}"

    def file_of(self, index: int) -> str:
        return self.files[int(index) // self.per_row // ROWS_PER_FILE]

    def file_numbers(self) -> np.ndarray:
        return self.frame.index.to_numpy() // (self.per_row * ROWS_PER_FILE)

    def heading(self, column: str) -> str:
        return self.headings.get(column, column)

    def refuse(self, bad: Iterable[bool], column: str, problem: str, **answer: Any) -> None:
        """Stop at the first bad row, if any. `{value}` in the problem stands for what the cell holds."""
        rows = self.frame.index[np.asarray(bad)]
        if rows.empty:
            return
        value = self.frame[column].loc[rows.min()]
        shown = repr(value[:60]) if isinstance(value, str) else str(value).removesuffix(".0")
        others = f" (and {len(rows) - 1:,} more)" if len(rows) > 1 else ""
        where = self.cell(rows.min(), column).replace(", column ", f"{others}, column ", 1)
        raise Question(f"{where}: {problem.replace('{value}', shown, 1)}", answer)

    def drop(self, unwanted: Iterable[bool], reason: str) -> None:
        """Remove rows, and count them under the reason."""
        rows = np.asarray(unwanted)
        if rows.any():
            people = self.frame["participant"][rows].nunique() if "participant" in self.frame else 0
            self.exclusions.append((reason, int(rows.sum()), people))
            self.frame = self.frame[~rows]
        if self.frame.empty:
            counts = "; ".join(f"{reason}: {rows:,}" for reason, rows, _ in self.exclusions)
            raise InputError(
                f"{self.source}: no rows are left after the exclusions ({counts}). "
                "Check that the right columns and filters were chosen."
            )

    def unmatched(self, option: str, what: str, hint: str) -> None:
        """A study file serves all of a study's data, so it may list codes and visits that these lack."""
        if option in self.stated:
            raise InputError(f"{self.source}: {what} matches nothing. {hint}")
        self.note(f"From the study file, {what} matches nothing.")

    def confirmed(self, column: str, options: ReadOptions) -> bool:
        return bool({key(column), key(self.heading(column))} & set(map(key, options.confirm)))

    def note(self, sentence: str) -> None:
        if sentence not in self.notes:
            self.notes.append(sentence)
