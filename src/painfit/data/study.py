"""study.toml: the reading options and analysis settings of one study, kept so that it can be rerun."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from painfit.data.options import make_options
from painfit.errors import InputError


@dataclass(frozen=True)
class Study:
    reading: dict[str, Any]  # keywords of read_trials
    analysis: dict[str, Any]  # the [fit] table, which the fitting code checks
    folder: Path  # where the file is, for paths given relative to it


def read_study(path: str | Path) -> Study:
    path = Path(path)
    try:
        reading = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"Cannot read the study file {path}: {error.strerror}.") from error
    except ValueError as error:
        raise InputError(f"{path} is not valid TOML: {error}. Put text in double quotes.") from error
    analysis = reading.pop("fit", {})
    if not isinstance(analysis, dict):
        raise InputError(f"{path}: fit must be a table. Put its settings under a line reading [fit].")
    try:
        make_options(reading)
    except InputError as error:
        raise InputError(
            f"{path}: {error} (Fit settings go under [fit], other single values at the top.)"
        ) from error
    if "people" in reading:
        reading["people"] = str(path.parent / str(reading["people"]))
    return Study(reading, analysis, path.parent)
