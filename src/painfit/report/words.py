"""Numbers, lists and tables as a reader wants them."""

from collections.abc import Iterable, Mapping
from numbers import Integral, Real
from typing import Any

import numpy as np
import pandas as pd

from painfit.report.parts import Table

MOST_ROWS = 150


def shown(value: object) -> str:
    """Three significant digits, and whole numbers in full."""
    if isinstance(value, bool | np.bool_):
        return "yes" if value else "no"
    if pd.isna(value):
        return ""
    if isinstance(value, Real):
        whole = isinstance(value, Integral) or abs(float(value)) >= 100
        return f"{value:,.0f}" if whole else f"{value:.3g}"
    return str(value)


def estimate(mean: float, low: float, high: float) -> str:
    """As in 0.26 [0.17, 0.34], with the decimals that the interval's width can support."""
    width = high - low
    decimals = int(np.clip(1 - np.floor(np.log10(width)), 0, 5)) if 0 < width < np.inf else 2
    decimals += any(end and not round(end, decimals) for end in (low, high))  # show the side of zero
    return "{} [{}, {}]".format(*(f"{value:z,.{decimals}f}" for value in (mean, low, high)))


def estimates(frame: pd.DataFrame, columns: Iterable[str] = ("mean", "hdi_low", "hdi_high")) -> list[str]:
    return [estimate(*row) for row in frame[list(columns)].to_numpy()]


def with_decimals(frame: pd.DataFrame, **decimals: int) -> pd.DataFrame:
    """The named columns, where the frame has them, as text with that many decimals."""
    text = {name: frame[name].map(f"{{:z.{n}f}}".format) for name, n in decimals.items() if name in frame}
    return frame.assign(**text)


def p_value(p: float) -> str:
    return "< 0.001" if p < 0.001 else f"{p:.3f}"


def joined(items: Iterable[object], most: int = 8, word: str = "and") -> str:
    """As in a, b and c."""
    names = [str(item) for item in items]
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if len(names) > 1 else "".join(names)


def spoken(name: str) -> str:
    """A parameter or statistic in running text. A cue's label, in brackets, is left as the user wrote it."""
    stem, bracket, cue = name.partition("[")
    return stem.replace("_", " ").strip() + (f" ({cue.removesuffix(']')})" if bracket else "")


def sentence(text: str) -> str:
    return text[:1].upper() + text[1:]


def table(frame: pd.DataFrame, headings: Mapping[Any, str], caption: str, folded: bool = False) -> Table:
    """Those of the columns in `headings` that the frame has, and no more rows than anyone would read."""
    present = {name: heading for name, heading in headings.items() if name in frame}
    if len(frame) > MOST_ROWS:
        caption += f" (The first {MOST_ROWS} of {len(frame):,} rows; the CSV file has all.)"
    return Table(
        frame[list(present)].head(MOST_ROWS).set_axis(list(present.values()), axis=1), caption, folded
    )


def columns_before(frame: pd.DataFrame, column: str) -> list[str]:
    """In a tidy table, the labels of a row come before its first value."""
    return list(frame.columns[: frame.columns.get_loc(column)])


def as_headings(columns: Iterable[str]) -> dict[str, str]:
    return {name: sentence(name) for name in columns}
