"""The validated trial table that every analysis starts from."""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from html import escape

import pandas as pd

from painfit.data.chronology import VISIT_RANK, visits_of
from painfit.errors import InputError
from painfit.tasks import TASKS

BLOCK_COLUMNS = ("session", "condition", "block")
CARRIED = "carried_across"  # a column that names those of them which do not restart beliefs
LABEL_COLUMNS = ("participant", *BLOCK_COLUMNS, "phase", "site", "cue", "cue_type")
CUE_COLUMNS = ("cue_mean", "cue_sd", "cue_low", "cue_high")
NUMBER_COLUMNS = ("trial", "stimulus", "rating", "confidence", "expectation", *CUE_COLUMNS)
KNOWN_COLUMNS = (
    *("participant", *BLOCK_COLUMNS, "phase", "trial", "site", "stimulus", *CUE_COLUMNS, "cue", "cue_type"),
    *("response_type", "expectation", "rating", "confidence", "chose_target"),
)
_DIGITS = re.compile(r"\d+")


def no_exclusions() -> pd.DataFrame:
    return pd.DataFrame(columns=["reason", "trials", "participants"]).astype(
        {"reason": "str", "trials": int, "participants": int}
    )


@dataclass(frozen=True, eq=False, repr=False)
class Trials:
    """Checked trials in the user's units. Each sequence's rows are together, and its trial numbers rise.

    `exclusions` has one row per reason, with the number of rows dropped and of people they came from.
    `ordered` is false if the order of the trials is unknown.
    """

    table: pd.DataFrame
    task: str
    rating_range: tuple[float, float] = (0.0, 100.0)
    stimulus_range: tuple[float, float] | None = None
    exclusions: pd.DataFrame = field(default_factory=no_exclusions)
    notes: list[str] = field(default_factory=list)
    source: str = "data frame"
    ordered: bool = True

    def visit_order(self) -> list[str]:
        """The sessions from first to last. If that is unclear, the error asks for --visits."""
        return visits_of(self.table)

    def restarts(self) -> str:
        """A sentence that says where beliefs start afresh."""
        return restarts(self.table, self.task)

    def summary(self) -> str:
        """What was understood, as plain text."""
        facts = self._facts()
        width = max(map(len, facts))
        lines = [self._headline(), *(f"  {name:<{width}}  {fact}" for name, fact in facts.items())]
        lines += ["", self.restarts()]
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
            f"<p><b>{escape(self._headline())}</b></p><table>{rows}</table>"
            f"<p>{self.restarts()}</p>{lists}</div>"
        )

    def _headline(self) -> str:
        people = counted(self.table["participant"].nunique(), "participant")
        return f"{self.source}: {TASKS[self.task].title}, {people}, {counted(len(self.table), 'trial')}"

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
                    column.dropna().unique() if name in ("participant", "phase") else self._levels(name)
                )
            else:
                empty = int(column.isna().sum())
                facts[name] = _span(column) + (f", {empty:,} empty" if 0 < empty < len(column) else "")
        facts["rating scale"] = "{:g} to {:g}".format(*self.rating_range)
        if self.stimulus_range:
            facts["stimulus range"] = "{:g} and {:g} mean the scale's ends".format(*self.stimulus_range)
        if others := [name for name in table if name not in (*KNOWN_COLUMNS, CARRIED, VISIT_RANK)]:
            facts["other columns"] = listed(others)
        return facts

    def _levels(self, name: str) -> list[str]:
        with suppress(InputError):
            if name == "session":
                return self.visit_order()
        return sorted(self.table[name].dropna().unique(), key=natural_key)

    def _lists(self) -> dict[str, list[str]]:
        excluded = [
            f"{reason}: {counted(trials, 'row')} from {counted(people, 'participant')}"
            for reason, trials, people in self.exclusions.itertuples(index=False)
        ]
        lists = {"Excluded": excluded or ["nothing"], "Notes": self.notes}
        return {heading: items for heading, items in lists.items() if items}


def block_keys(table: pd.DataFrame) -> list[str]:
    """The columns that tell one sequence of trials from any other. Beliefs start afresh in each."""
    carried = carried_across(table)
    return [name for name in ("participant", *BLOCK_COLUMNS) if name in table and name not in carried]


def carried_across(table: pd.DataFrame) -> list[str]:
    return str(table[CARRIED].iloc[0]).split() if CARRIED in table and len(table) else []


def restarts(table: pd.DataFrame, task: str) -> str:
    """A sentence that says where beliefs start afresh."""
    if not TASKS[task].learns:
        return "Each trial's expectation comes from its own cue, so no belief passes from trial to trial."
    afresh = " and ".join(block_keys(table)[1:])
    carried = [f"{name}s" for name in ("phase", *carried_across(table)) if name in table]
    through = " and ".join(carried) or "trials"
    if afresh:
        return f"Beliefs start afresh in each {afresh}, and carry on through all its {through}."
    return f"Beliefs start at each person's first trial, and carry on through all their {through}."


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
