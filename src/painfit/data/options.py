"""Everything a user can say about how their files are to be read."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from typing import Any

from painfit.errors import InputError

FORMATS = ("csv", "excel", "parquet", "spss", "mat", "psychopy", "jspsych", "bids", "onysk")
Range = tuple[float, float]


@dataclass(frozen=True)
class ReadOptions:
    """The keywords of `read_trials`, which are also the keys of study.toml. See docs/data.md."""

    columns: dict[str, str] = field(default_factory=dict)
    values: dict[str, dict[str, str]] = field(default_factory=dict)
    where: dict[str, list[str]] = field(default_factory=dict)
    ratings_where: dict[str, list[str]] = field(default_factory=dict)
    exclude: list[str] = field(default_factory=list)
    missing: list[str] = field(default_factory=list)
    levels: list[str] = field(default_factory=list)
    visits: list[str] = field(default_factory=list)
    phases: list[str] = field(default_factory=list)
    carry_on: list[str] = field(default_factory=list)
    confirm: list[str] = field(default_factory=list)
    people: Any = None  # a file or a data frame
    rating_range: Range | None = None
    stimulus_range: Range | None = None
    cue_range: Range | None = None
    confidence_range: Range | None = None
    format: str | None = None
    event: str | None = None
    sheet: list[str] = field(default_factory=list)
    decimal: str | None = None
    encoding: str = "utf-8"


def make_options(given: Mapping[str, Any]) -> ReadOptions:
    """Check options from Python, the command line or a study file, and put each in one form."""
    names = [option.name for option in fields(ReadOptions)]
    for name in given:
        if name not in names:
            close = get_close_matches(name, names, n=1)
            hint = f"Did you mean {close[0]}?" if close else f"The options are {', '.join(names)}."
            raise InputError(f"There is no reading option {name!r}. {hint}")
    return ReadOptions(**{name: _tidy(name, value) for name, value in given.items() if value is not None})


def merged(stored: Mapping[str, Any], given: Mapping[str, Any]) -> dict[str, Any]:
    """Both sets of options, each in its one form. Those given win, entry by entry in a table."""
    both: dict[str, Any] = {}
    for name, value in (*stored.items(), *given.items()):
        if value is not None:
            value = _tidy(name, value)
            both[name] = both.get(name, {}) | value if isinstance(value, dict) else value
    return both


def filters_in(option: str, texts: list[str]) -> dict[str, list[str]]:
    """The values for each column in texts such as "session=1". For "a!=1" the column is "a!"."""
    filters: dict[str, list[str]] = {}
    for text in texts:
        column, found, value = text.partition("=")
        if not (column and found):
            raise InputError(f"Cannot understand {option} {text}. Write it as in {option} session=1.")
        filters.setdefault(column.strip(), []).append(value.strip())
    return filters


def _tidy(name: str, value: Any) -> Any:
    if name.endswith("_range"):
        return _range(name, value)
    if name == "columns":
        return {ours: _word(f"columns.{ours}", theirs) for ours, theirs in _pairs(name, value).items()}
    if name in ("people", "study", "need_ratings"):
        return value
    if name in ("where", "ratings_where"):
        if not isinstance(value, Mapping):
            value = filters_in(f"--{name.replace('_', '-')}", _words(name, value))
        return {column: _words(f"where.{column}", kept) for column, kept in _pairs(name, value).items()}
    if name == "values":
        return {
            column: {old: _word(name, new) for old, new in _pairs(f"values.{column}", recoded).items()}
            for column, recoded in _pairs(name, value).items()
        }
    if name in ("levels", "visits", "phases"):
        order = _words(name, names_in(value))
        if len({label.casefold() for label in order}) < len(order):
            raise InputError(f"--{name} has a name twice: {', '.join(order)}. Give each once.")
        return order
    if name in ("carry_on", "confirm"):
        return [part for word in _words(name, value) for part in names_in(word)]
    if name in ("exclude", "missing", "sheet"):
        return _words(name, value)
    allowed = {"format": FORMATS, "decimal": (".", ",")}.get(name)
    if allowed and value not in allowed:
        raise InputError(f"--{name} is {value!r}; it must be one of {', '.join(map(repr, allowed))}.")
    return _word(name, value)


def _range(name: str, value: Any) -> Range:
    try:
        low, high = map(float, [] if isinstance(value, str) else value)
    except (TypeError, ValueError):
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise InputError(f"--{name.replace('_', '-')} needs two numbers, the lower first; got {value!r}.")
    return low, high


def _pairs(name: str, value: Any) -> dict[str, Any]:
    if not isinstance(value, Mapping):
        raise InputError(f"The option {name} needs pairs of names and values; got {value!r}.")
    return {_word(name, key): item for key, item in value.items()}


def _words(name: str, value: Any) -> list[str]:
    several = hasattr(value, "__iter__") and not isinstance(value, str | Mapping)
    return [_word(name, item) for item in (value if several else [value])]


def _word(name: str, value: Any) -> str:
    if hasattr(value, "__iter__") and not isinstance(value, str):
        raise InputError(f"The option {name} needs a word or a number; got {value!r}.")
    return "" if value is None else str(value).strip()


def names_in(given: Any) -> Any:
    """A list of the names in text such as "a, b". Anything but text is left as it is."""
    return [name.strip() for name in given.split(",") if name.strip()] if isinstance(given, str) else given
