"""Covariates and within-person conditions, from a formula such as `group * condition + age`."""

import re
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.chronology import visits_of
from painfit.data.columns import find
from painfit.data.extremes import require_possible
from painfit.data.questions import as_flags
from painfit.data.trials import BLOCK_COLUMNS, block_keys, listed, natural_key
from painfit.errors import InputError

MAX_CELLS, MAX_TERMS = 8, 24
_CONTROLS = ("control", "controls", "healthy", "hc", "ctrl", "baseline", "pre", "placebo", "sham")


@dataclass(frozen=True)
class Coding:
    """How a table's columns become covariates. It holds nothing about any one person.

    Each term is a product of factors: (column, level) is an indicator, and (column, None) a number.
    """

    levels: dict[str, list[str]]  # the first is the reference
    centres: dict[str, float]
    units: dict[str, float]  # two SDs, so that numbers and indicators can share one prior
    terms: dict[str, list[tuple[str, str | None]]]
    means: list[float]

    @property
    def variables(self) -> list[str]:
        return [*self.levels, *self.centres]

    def matrix(self, rows: pd.DataFrame) -> np.ndarray:
        """(row, term), centred on the study that the coding was made for."""
        for name, levels in self.levels.items():
            if unknown := set(as_text(rows[name])) - set(levels):
                raise InputError(
                    f"Column {name!r} has {listed(sorted(unknown))}, but only {listed(levels)} are known."
                )
        columns = np.ones((len(rows), len(self.terms)))
        for column, factors in zip(columns.T, self.terms.values(), strict=True):
            for name, level in factors:
                if level is None:
                    column *= (rows[name].to_numpy(float) - self.centres[name]) / self.units[name]
                else:
                    column *= as_text(rows[name]).to_numpy() == level
        return columns - self.means

    def contrast(self, term: str) -> str:
        parts = [
            f"per unit of {n}" if v is None else f"{v} minus {self.levels[n][0]}" for n, v in self.terms[term]
        ]
        return " by ".join(parts)


NO_COVARIATES = Coding({}, {}, {}, {}, [])


@dataclass(frozen=True)
class Design:
    """Who is in a fit. A person has parameters for each cell: a visit or condition in the formula."""

    people: list[str]
    cells: pd.DataFrame  # a row of labels for each cell; no columns when there is just one
    person: np.ndarray  # (trial,)
    cell: np.ndarray  # (trial,)
    coding: Coding
    covariates: np.ndarray  # (person, cell, term)

    @property
    def present(self) -> np.ndarray:
        """(person, cell): whether there are any trials."""
        present = np.zeros(self.covariates.shape[:2], dtype=bool)
        present[self.person, self.cell] = True
        return present


def make_design(table: pd.DataFrame, formula: str | None = None, coding: Coding = NO_COVARIATES) -> Design:
    """The design for a formula, or for the coding of an earlier study."""
    formula = formula and _quoted(formula, list(table.columns))
    factors = _factors(formula) if formula else {}
    variables = list(dict.fromkeys(factors.values())) or coding.variables
    for name in variables:
        require_possible(table, [name])
        _require_complete(table, name)
    person, people = pd.factorize(table["participant"])
    keys = _cell_columns(table, variables)
    cells = (
        table[keys].drop_duplicates().sort_values(keys, key=lambda c: _ranks(table, c), ignore_index=True)
        if keys
        else pd.DataFrame(index=[0])
    )
    if len(cells) > MAX_CELLS:
        raise InputError(
            f"Each person would have {len(cells)} sets of parameters, one for each {' and '.join(keys)}; "
            f"the limit is {MAX_CELLS}. Use --by or --where to fit fewer at once."
        )
    cell = (
        pd.MultiIndex.from_frame(cells).get_indexer(pd.MultiIndex.from_frame(table[keys]))
        if keys
        else 0 * person
    )
    first = np.unique(person * len(cells) + cell, return_index=True)[1]
    rows = table.iloc[first]
    if formula:
        coding = _code(formula, factors, rows)
    covariates = np.zeros((len(people), len(cells), len(coding.terms)))
    covariates[person[first], cell[first]] = coding.matrix(rows)
    return Design(list(people), cells, person, cell, coding, covariates)


def level_order(label: Any) -> tuple:
    """Sorts a control group or baseline first, and visit 2 before visit 10."""
    return str(label).lower() not in _CONTROLS, natural_key(str(label))


def levels_of(table: pd.DataFrame, name: str) -> list[str]:
    """A column's labels, with the reference first: the first visit if that is known, or else a control."""
    with suppress(InputError):
        if name == "session":
            return visits_of(table)
    return sorted(as_text(table[name].drop_duplicates()).unique(), key=level_order)


def _ranks(table: pd.DataFrame, column: pd.Series) -> pd.Series:
    return as_text(column).map(levels_of(table, str(column.name)).index)


def as_text(column: pd.Series) -> pd.Series:
    return column.map("{:g}".format) if pd.api.types.is_float_dtype(column) else column.astype(str)


def _quoted(formula: str, columns: list[str]) -> str:
    """The formula with names spelled as in the table, and backticks round any that look like arithmetic."""
    odd = sorted(
        (name for name in columns if not name.isidentifier() and not name.isdigit()), key=len, reverse=True
    )
    names = "|".join([r"`[^`]*`", *(rf"(?<!\w){re.escape(name)}(?!\w)" for name in odd), r"\w+(?![\w(])"])

    def spelled(match: re.Match[str]) -> str:
        name = match[0] if match[0].isdigit() else find(match[0], columns) or match[0]
        return f"`{name}`" if name in odd else name

    return re.sub(names, spelled, formula)


def _parse(formula: str) -> Any:
    from formulaic import Formula
    from formulaic.errors import FormulaicError

    try:
        parsed = Formula(formula.strip().removeprefix("~"))
    except (FormulaicError, SyntaxError, ValueError) as error:
        raise InputError(
            f'--effects {formula!r} is not a formula. Write it like "group * condition + age".'
        ) from error
    if hasattr(parsed, "rhs") or isinstance(parsed, tuple) or "|" in formula or "1" not in map(str, parsed):
        raise InputError(f'--effects {formula!r} should name only predictors, like "group + age".')
    return parsed


def _factors(formula: str) -> dict[str, str]:
    """Each factor as written, with its column. Nothing but names is allowed, so a formula never runs code."""
    factors = {}
    for factor in (factor for term in _parse(formula) for factor in term.factors if factor.expr != "1"):
        category = re.fullmatch(r"C\((\w+)\)", factor.expr)
        if not category and factor.eval_method.value != "lookup":
            raise InputError(
                f"--effects cannot compute {factor.expr!r}. Use column names, C(column) for numbers that are "
                "categories, and + : *. Put any other transformation in a column of its own."
            )
        factors[factor.expr] = category[1] if category else factor.expr
    if not factors:
        raise InputError(f'--effects {formula!r} names no column. Write it like "group + age".')
    return factors


def _require_complete(table: pd.DataFrame, name: str) -> None:
    if name not in table:
        raise InputError(
            f"The covariate {name!r} is not a column. The columns are: {listed(table.columns, 30)}."
        )
    if len(lacking := table.loc[table[name].isna(), "participant"].unique()):
        raise InputError(
            f"Column {name!r} is empty on trials of {listed(lacking)}. "
            + (
                f"To make such trials a level of their own, add {as_flags({'values': {name: {'': 'none'}}})}."
                if table[name].dtype == "str" and len(lacking) > table["participant"].nunique() / 2
                else f"Fill it in, or add {as_flags({'exclude': [','.join(lacking)]})}."
            )
        )


def _cell_columns(table: pd.DataFrame, variables: list[str]) -> list[str]:
    """The fewest of session, condition and block within which each person's covariates are constant."""
    # Stated cues carry no belief between trials, so there a condition may change from one to the next.
    blocks = [name for name in BLOCK_COLUMNS if name in (table if "cue_mean" in table else block_keys(table))]
    options = [list(keys) for size in range(len(blocks) + 1) for keys in combinations(blocks, size)]
    varying: list[str] = []
    for keys in sorted(options, key=lambda keys: (len(keys), -len(set(keys) & set(variables)))):
        groups = table.groupby(["participant", *keys], sort=False) if variables else None
        if not (varying := [name for name in variables if groups and groups[name].nunique().max() > 1]):
            return keys
    raise InputError(
        f"Column {varying[0]!r} changes within a block, through which beliefs carry on, so it "
        "cannot be an effect on a person's parameters. Leave it out of --effects. To fit only some of the "
        f"ratings, add --ratings-where {varying[0]}=VALUE."
    )


def _code(formula: str, factors: dict[str, str], rows: pd.DataFrame) -> Coding:
    from formulaic import model_matrix

    levels, centres, units, frame = {}, {}, {}, {}
    for written, name in factors.items():
        if rows[name].nunique() < 2:
            raise InputError(
                f"Column {name!r} is the same for everyone fitted together. Remove it from --effects."
            )
        if written == name and pd.api.types.is_numeric_dtype(rows[name]) and rows[name].dtype != bool:
            centres[name], units[name] = float(rows[name].mean()), float(2 * rows[name].std())
            frame[name] = rows[name].to_numpy(float)
        else:
            levels[name] = levels_of(rows, name)
            frame[name] = pd.Categorical(
                as_text(rows[name]).map(levels[name].index), range(len(levels[name]))
            )
    # The library decides which columns make a full-rank design. Levels go in as numbers, so its names parse.
    terms = {}
    for column in model_matrix(_parse(formula), pd.DataFrame(frame), context={}).columns[1:]:
        parts = [re.fullmatch(r"(.+?)(?:\[(?:T\.)?(\d+)\])?", part) for part in column.split(":")]
        term = [(factors[m[1]], levels[factors[m[1]]][int(m[2])] if m[2] else None) for m in parts if m]
        terms[":".join(name if level is None else f"{name}[{level}]" for name, level in term)] = term
    coding = Coding(levels, centres, units, terms, [0.0] * len(terms))
    matrix = coding.matrix(rows)
    if len(terms) > min(MAX_TERMS, len(rows) - 2) or np.linalg.matrix_rank(
        matrix - matrix.mean(axis=0)
    ) < len(terms):
        raise InputError(
            f"The terms of --effects ({listed(terms)}) cannot be told apart in these data, or number "
            f"more than {MAX_TERMS}. Remove a term that repeats another or has too many levels."
        )
    return replace(coding, means=matrix.mean(axis=0).tolist())
