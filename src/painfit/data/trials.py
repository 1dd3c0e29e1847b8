"""The validated trial table that every analysis starts from."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape

import pandas as pd

BLOCK_COLUMNS = ("session", "condition", "block")
LABEL_COLUMNS = ("participant", *BLOCK_COLUMNS, "cue")
CUE_COLUMNS = ("cue_mean", "cue_sd", "cue_low", "cue_high")
NUMBER_COLUMNS = ("trial", "stimulus", "rating", "confidence", "expectation", *CUE_COLUMNS)
KNOWN_COLUMNS = (
    *("participant", *BLOCK_COLUMNS, "trial", "stimulus", *CUE_COLUMNS, "cue"),
    *("response_type", "expectation", "rating", "confidence", "chose_target"),
)
_DIGITS = re.compile(r"\d+")
_TASK_NAMES = {"sequence": "sequence task", "cue": "cued task", "learned-cue": "learned-cue task"}


def no_exclusions() -> pd.DataFrame:
    return pd.DataFrame(columns=["reason", "trials", "participants"]).astype(
        {"reason": "str", "trials": int, "participants": int}
    )


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Checked trials, sorted by participant, session, condition, block and trial, in the user's units.

    `exclusions` has one row per reason, with the number of rows dropped and of people they came from.
    """

    table: pd.DataFrame
    task: str
    rating_range: tuple[float, float] = (0.0, 100.0)
    stimulus_range: tuple[float, float] | None = None
    exclusions: pd.DataFrame = field(default_factory=no_exclusions)
    notes: list[str] = field(default_factory=list)
    source: str = "data frame"

    def summary(self) -> str:
        """What was understood, as plain text."""
        facts = self._facts()
        width = max(map(len, facts))
        lines = [self._headline(), *(f"  {name:<{width}}  {fact}" for name, fact in facts.items())]
        for heading, items in self._lists().items():
            lines += ["", heading, *(f"  - {item}" for item in items)]
        return "\n".join(lines)

    __repr__ = summary

    def _repr_html_(self) -> str:
        rows = "".join(
            f"<tr><th>{escape(name)}</th><td style='text-align:left'>{escape(fact)}</td></tr>"
            for name, fact in self._facts().items()
        )
        lists = "".join(
            f"<p><b>{heading}</b></p><ul>{''.join(f'<li>{escape(item)}</li>' for item in items)}</ul>"
            for heading, items in self._lists().items()
        )
        # The classes stop a notebook from typesetting a name such as $x_$ as mathematics.
        return (
            "<div class='tex2jax_ignore mathjax_ignore'>"
            f"<p><b>{escape(self._headline())}</b></p><table>{rows}</table>{lists}</div>"
        )

    def _headline(self) -> str:
        people = counted(self.table["participant"].nunique(), "participant")
        return f"{self.source}: {_TASK_NAMES[self.task]}, {people}, {counted(len(self.table), 'trial')}"

    def _facts(self) -> dict[str, str]:
        table = self.table
        facts = {"trials per person": _span(table["participant"].value_counts())}
        for name in KNOWN_COLUMNS:
            if name not in table or name in ("trial", "chose_target"):
                continue
            column = table[name]
            if name == "response_type":
                facts[name] = ", ".join(f"{n:,} {kind}" for kind, n in column.value_counts().items())
            elif name in LABEL_COLUMNS:
                facts[name] = listed(
                    column.unique() if name == "participant" else sorted(column.unique(), key=natural_key)
                )
            else:
                empty = int(column.isna().sum())
                facts[name] = _span(column) + (f", {empty:,} empty" if 0 < empty < len(column) else "")
        facts["rating scale"] = "{:g} to {:g}".format(*self.rating_range)
        if self.stimulus_range:
            facts["stimulus range"] = "{:g} and {:g} mean the scale's ends".format(*self.stimulus_range)
        if others := [name for name in table if name not in KNOWN_COLUMNS]:
            facts["other columns"] = listed(others)
        return facts

    def _lists(self) -> dict[str, list[str]]:
        excluded = [
            f"{reason}: {counted(trials, 'row')} from {counted(people, 'participant')}"
            for reason, trials, people in self.exclusions.itertuples(index=False)
        ]
        lists = {"Excluded": excluded or ["nothing"], "Notes": self.notes}
        return {heading: items for heading, items in lists.items() if items}


def block_keys(table: pd.DataFrame) -> list[str]:
    """The columns that tell one person's block of trials from any other."""
    return [name for name in ("participant", *BLOCK_COLUMNS) if name in table]


def natural_key(label: str) -> tuple[str, str]:
    """Sorts p2 before p10."""
    return _DIGITS.sub(lambda digits: digits[0].zfill(30), label.casefold()), label


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def listed(items: Iterable[object], most: int = 8) -> str:
    """The first few items, and how many more there are."""
    names = list(items)
    shown = ", ".join(str(name)[:60] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most:,} more"


def _span(values: pd.Series) -> str:
    low, high = values.min(), values.max()
    if pd.isna(low):
        return "empty"
    return f"{low:g}" if low == high else f"{low:g} to {high:g}"
