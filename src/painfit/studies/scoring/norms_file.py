"""Norms as one JSON file. Reading it runs no code, and trusts nothing that it has not checked."""

import hashlib
import json
from pathlib import Path
from typing import Any, cast

import numpy as np
import pandas as pd

from painfit import __version__
from painfit.errors import InputError
from painfit.modelling.outcomes import COARSE
from painfit.modelling.parameter import Parameter
from painfit.modelling.responses import RESPONSES
from painfit.modelling.terms import TERMS
from painfit.studies.fitting.effects import MAX_CELLS, MAX_TERMS, Coding
from painfit.studies.fitting.settings import SCALINGS
from painfit.studies.storage.records import NormsRecord, require_shape, upgrade
from painfit.tasks import TASKS

FORMAT, FORMAT_VERSION = "painfit norms", 2
MAX_BYTES = 100_000_000


def checksum(contents: dict[str, Any]) -> str:
    """The same for norms from a folder and from their file."""
    digest = hashlib.sha256()
    for record in contents["records"]:
        digest.update(np.asarray(record["draws"], dtype="<f8").tobytes())
    described = contents | {"records": [record | {"draws": None} for record in contents["records"]]}
    digest.update(json.dumps(described, sort_keys=True).encode())
    return digest.hexdigest()


def norms_bytes(contents: dict[str, Any]) -> bytes:
    header = {"format": FORMAT, "format_version": FORMAT_VERSION, "painfit": __version__}
    whole = header | {"checksum": checksum(contents), "norms": contents}
    return json.dumps(whole, separators=(",", ":"), default=np.ndarray.tolist).encode() + b"\n"


def read_norms_file(path: Path) -> dict[str, Any]:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is too large to be norms: the limit is {MAX_BYTES:,} bytes.")
        whole = json.loads(path.read_bytes())
    except (OSError, ValueError, RecursionError) as error:
        if isinstance(error, InputError):
            raise
        raise InputError(
            f"{path} is damaged, or is not a norms file ({error}). Get a fresh copy, made by `painfit norms`."
        ) from error
    if not isinstance(whole, dict) or whole.get("format") != FORMAT:
        raise InputError(
            f"{path} is not a norms file. Give one from `painfit norms`, or the whole output folder of a fit."
        )
    if isinstance(version := whole.get("format_version"), int | float) and version > FORMAT_VERSION:
        raise InputError(f"{path} was written by a newer painfit (norms format {version}). Upgrade painfit.")
    try:
        contents = {name: whole["norms"][name] for name in ("by", "preferred", "records")}
        _require(version in range(1, FORMAT_VERSION + 1), "format_version")
        if checksum(contents) != whole["checksum"]:
            raise ValueError("it was changed after it was written")
        _require(isinstance(contents["by"], str | None) and contents["records"], "records")
        _require(contents["preferred"] in (None, *(r["model"] for r in contents["records"])), "preferred")
        return contents | {"records": [_checked(record) for record in contents["records"]]}
    except (KeyError, TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{path} is damaged: {cause}. Get a fresh copy, or export it again.") from error


def _require(condition: Any, name: str) -> None:
    if not condition:
        raise ValueError(f"its {name!r} is not valid")


def _checked(stored: dict[str, Any]) -> NormsRecord:
    """Of the declared types, and with values that make sense."""
    draws = np.asarray(stored["draws"], dtype=float)
    _require(draws.ndim == 2 and draws.size and np.isfinite(draws).all(), "draws")
    record = cast(NormsRecord, stored | {"draws": draws})
    upgrade(record)
    require_shape(record, NormsRecord)
    _require(set(record["terms"]) <= set(TERMS), "terms")
    _require(record["steps"] in (None, *COARSE), "steps")
    for name, allowed in (("task", TASKS), ("response", RESPONSES), ("stimulus_scaling", SCALINGS)):
        _require(stored[name] in allowed, name)
    for name in ("rating_range", "stimulus_range"):
        _require(stored[name] is None or 0 < np.ptp(stored[name]) < np.inf, name)
    _require(0 <= record["stimulus_sd"] < np.inf, "stimulus_sd")
    _require(not record["confidence"] or 0 <= stored["usual_confidence"] <= 1, "usual_confidence")
    _require(set(record["cue_directions"].values()) <= {-1, 0, 1}, "cue_directions")
    _require(all(0 < len(labels) <= MAX_CELLS for labels in record["cells"].values()), "cells")
    for values in record["parameters"]:
        Parameter(**values)
    coding = Coding(**record["coding"])
    someone = pd.DataFrame([{name: levels[0] for name, levels in coding.levels.items()} | coding.centres])
    _require(len(coding.means) == len(coding.terms) <= MAX_TERMS, "coding")
    _require(all(coding.units.values()) and np.isfinite(coding.matrix(someone)).all(), "coding")
    return record
