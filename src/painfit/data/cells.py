"""Turn a column's cells into labels or numbers. The slow work is done once per distinct value."""

import re
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from painfit.data.trials import natural_key

NO_LABEL = frozenset({"", "n/a", "na", "nan", "#n/a", "<na>"})
NO_NAME = frozenset({"", "n/a"})  # NA and Nan may be somebody's initials or name
NO_NUMBER = NO_LABEL | {"none", "null", "#null!", "undefined", ".", "-", "--", "–", "—", "[]"}
_PLAIN = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?", re.ASCII)
_THREE_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2}[.,]\d{3}")  # 1,250 may be 1.25 or 1250
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}(?P<mark>[., '’])\d{3}((?P=mark)\d{3})*((?!(?P=mark))[.,]\d+)?")
_ONE_ITEM = re.compile(r"""^\[['"]?([^,'"]+)['"]?\]$""")  # PsychoPy saves a key press as ['2']
_INVISIBLE = re.compile(r"\x1b\[[\d;]*m|[\x00-\x08\x0e-\x1b\x7f\ufeff\u200b\u200e\u200f]")
_TYPESET_DIGITS = str.maketrans("０１２３４５６７８９．−", "0123456789.-")


def clean(value: object) -> str:
    """A cell as text, without the differences that a reader of the spreadsheet cannot see."""
    if isinstance(value, str) and value.isascii() and value.isalnum():
        return value
    if isinstance(value, float | np.floating) and float(value).is_integer():
        return str(int(value))
    return " ".join(unicodedata.normalize("NFC", _INVISIBLE.sub("", str(value))).split())


def to_labels(column: pd.Series, empty: frozenset[str] = NO_LABEL) -> pd.Series:
    """Cleaned text, as a categorical in natural order."""
    codes, names = _distinct(column)
    if all(re.fullmatch(r"\d+(\.0+)?", name) or name.casefold() in empty for name in names):
        names = [name.partition(".")[0] for name in names]  # whole numbers that passed through floats
    order = pd.Index(sorted({n for n in names if n.casefold() not in empty}, key=natural_key), dtype="str")
    positions = np.append(order.get_indexer(names), -1).astype(np.min_scalar_type(-len(order) - 2))
    return pd.Series(pd.Categorical.from_codes(positions.take(codes), order, validate=False), column.index)


def to_text(labels: pd.Series) -> pd.Series:
    codes = labels.cat.codes.to_numpy()
    return pd.Series(labels.cat.categories.array.take(codes, allow_fill=True), labels.index)


def to_numbers(
    column: pd.Series, decimal: str | None = None, missing: Sequence[str] = (), commas_nearby: bool = False
) -> tuple[pd.Series, np.ndarray]:
    """The column as floats, and which cells hold something that is not plainly a finite number.

    `decimal` holds the marks known to be decimal marks, and `missing` the codes for no value.
    `commas_nearby` says that other columns have decimal commas, which puts 1.250 in doubt.
    """
    empty = NO_NUMBER | {clean(code).casefold() for code in missing}
    if column.dtype.kind in "iuf":
        numbers = column.to_numpy(float, na_value=np.nan)
    elif (commas_nearby and not decimal) or (numbers := _plain_numbers(column, decimal, empty)) is None:
        codes, distinct = _distinct(column)
        texts = [text.casefold().translate(_TYPESET_DIGITS).removeprefix("'") for text in distinct]
        texts = [_ONE_ITEM.sub(r"\1", text) for text in texts]
        marks = decimal or _decimal_mark(texts, commas_nearby)
        parsed = [np.nan if text in empty else _number(text, marks, bool(decimal)) for text in texts]
        numbers = np.array([*parsed, np.nan])[codes]
    if coded := [_number(code, ".,", True) for code in missing if looks_numeric(code)]:
        numbers = np.where(np.isin(numbers, coded), np.nan, numbers)
    return pd.Series(numbers, column.index), np.isinf(numbers)


def filled(column: pd.Series) -> np.ndarray:
    """Which cells hold anything but a mark for no value."""
    return np.array(column.notna()) if column.dtype.kind in "iuf" else ~matches(column, list(NO_NUMBER))


def has_decimal_commas(column: pd.Series) -> bool:
    texts = _distinct(column.head(200))[1] if column.dtype.kind not in "iuf" else []
    return _decimal_mark(texts, commas_nearby=False) == ","


def looks_numeric(text: str) -> bool:
    return bool(_PLAIN.fullmatch(text.casefold()) or _GROUPED.fullmatch(text))


def recode(column: pd.Series, new_values: Mapping[str, str]) -> pd.Series:
    """Replace whole cells. The key "" stands for an empty cell."""
    codes, distinct = _distinct(column)
    find = _finder(list(new_values))
    recoded = [text if (key := find(text)) is None else new_values[key] for text in [*distinct, ""]]
    return pd.Series(pd.array([text or None for text in recoded], dtype="str").take(codes), column.index)


def matches(column: pd.Series, wanted: Sequence[str], exactly: bool = False) -> np.ndarray:
    """Which cells hold one of the wanted values. Unless `exactly`, 1 also finds 1.0 and 01."""
    if column.dtype.kind == "f" and all(map(_PLAIN.fullmatch, wanted)):
        return column.isin([float(text.replace(",", ".")) for text in wanted]).to_numpy()
    codes, distinct = _distinct(column)
    find = _finder(wanted, by_number=not exactly)
    return np.array([find(text) is not None for text in [*distinct, ""]]).take(codes)


def _finder(keys: Sequence[str], by_number: bool = True) -> Callable[[str], str | None]:
    def loosely(text: str) -> str | float:
        text = _ONE_ITEM.sub(r"\1", text)
        numeric = by_number and _PLAIN.fullmatch(text)
        return float(text.replace(",", ".")) if numeric else text.casefold()

    exact = {clean(key): key for key in keys}
    loose = {loosely(text): key for text, key in exact.items()}
    # The readers have emptied cells that say n/a, and a label such as NA is as good as empty.
    blank = next((key for text, key in exact.items() if text.casefold() in NO_NAME), None)
    return lambda text: exact.get(
        text, loose.get(loosely(text), blank if text.casefold() in NO_LABEL else None)
    )


def _distinct(column: pd.Series) -> tuple[np.ndarray, list[str]]:
    if column.dtype == "category":
        return column.cat.codes.to_numpy(), [clean(value) for value in column.cat.categories.tolist()]
    if column.dtype == object:  # may hold lists, which cannot be hashed
        column = column.map(clean, na_action="ignore")
    codes, distinct = pd.factorize(column)
    return codes, [clean(value) for value in distinct.tolist()]


def _plain_numbers(column: pd.Series, decimal: str | None, empty: frozenset[str]) -> np.ndarray | None:
    """The quick way, for columns that hold nothing but numbers and empty cells."""
    if column.dtype != "str" or decimal == ",":
        return None
    text = pa.array(column)
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    text = pc.if_else(pc.is_in(pc.ascii_lower(text), pa.array(empty, text.type)), None, text)
    if decimal == ".,":
        text = pc.replace_substring(text, ",", ".")
    with suppress(pa.ArrowInvalid):
        return text.cast(pa.float64()).to_numpy(zero_copy_only=False)
    return None


def _decimal_mark(texts: list[str], commas_nearby: bool) -> str:
    """The decimal mark, or "" if the numbers do not settle it."""
    if not commas_nearby and not any("," in text for text in texts):
        return "."
    marks = {_last_mark(t) for t in texts if looks_numeric(t) and not _THREE_DECIMALS.fullmatch(t)} - {""}
    if not marks and commas_nearby:
        return ","
    return marks.pop() if len(marks) == 1 else ""


def _last_mark(text: str) -> str:
    marks = re.findall("[.,]", text)
    return marks[-1] if marks and marks.count(marks[-1]) == 1 else ""


def _number(text: str, decimal_marks: str, stated: bool) -> float:
    """Infinity stands for a cell that cannot be read."""
    if (grouped := _GROUPED.fullmatch(text)) and grouped["mark"] not in decimal_marks:
        if _THREE_DECIMALS.fullmatch(text) and not stated:
            return np.inf
        text = text.replace(grouped["mark"], "")
    return float(text.replace(",", ".")) if _PLAIN.fullmatch(text) else np.inf
