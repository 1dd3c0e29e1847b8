"""What a job produces, and how it is read back from its output folder."""

import hashlib
import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass, field
from importlib.metadata import version
from pathlib import Path
from typing import Any

import pandas as pd

from painfit.data.writing import read_written_table
from painfit.errors import InputError
from painfit.modelling.terms import REMOVABLE
from painfit.studies.storage.posterior_files import Fits, read_groups
from painfit.studies.storage.records import FitRecord, Manifest, upgrade

FORMAT_VERSION = 2
MANIFEST = "manifest.json"
_PACKAGES = ("painfit", "numpy", "pandas", "numba", "llvmlite", "xarray")


@dataclass(eq=False, repr=False)
class Results:
    """Each table is `<name>.csv` in the folder and an attribute here. Each fit is `fits/<name>.nc`."""

    manifest: Manifest
    tables: dict[str, pd.DataFrame]
    fits: Fits = field(default_factory=Fits)

    def __getattr__(self, name: str) -> pd.DataFrame:
        tables = self.__dict__.get("tables", {})
        if name not in tables:
            raise AttributeError(f"These results have no table {name!r}. They have: {', '.join(tables)}.")
        return tables[name]

    def __dir__(self) -> list[str]:
        return [*super().__dir__(), *self.tables]

    def __repr__(self) -> str:
        return f"<painfit {self.manifest['command']} results: {', '.join(self.tables)}>"

    @property
    def converged(self) -> bool:
        """In simulated studies, a rival of the true model need only have run."""
        fits = self.tables.get("diagnostics")
        if fits is not None and "true_model" in fits:
            fits = fits[fits["failed"] | (fits["model"] == fits["true_model"])]
        return fits is None or bool(fits["converged"].all())


def has_converged(record: FitRecord, diagnostics: pd.DataFrame, by: str | None) -> bool:
    """From the row of `diagnostics` that has this fit's labels."""
    labels = {name: record.get(name) for name in ("model", "estimator", "session")}
    if by:
        labels[by] = record["level"]
    own = pd.Series({name: label for name, label in labels.items() if name in diagnostics})
    return bool(diagnostics.loc[diagnostics[own.index].eq(own).all(axis=1), "converged"].item())


def start_manifest(command: str, data: pd.DataFrame | None, settings: Mapping[str, Any]) -> Manifest:
    """The part of a manifest that says which job this is. A job adds what its report needs."""
    digest = (
        None
        if data is None
        else hashlib.sha256(pd.util.hash_pandas_object(data, index=False).to_numpy().tobytes())
    )
    return {
        "format_version": FORMAT_VERSION,
        "command": command,
        "versions": {"python": platform.python_version()} | {name: version(name) for name in _PACKAGES},
        "data_hash": digest.hexdigest() if digest else None,
        "seed": settings.get("seed"),
        "settings": json.loads(to_json(settings)),
    }


def read_manifest(folder: Path) -> Manifest:
    try:
        manifest = json.loads((folder / MANIFEST).read_text(encoding="utf-8"))
        newer = manifest["format_version"] > FORMAT_VERSION
        for record in () if newer else manifest.get("fits", {}).values():
            upgrade(record)
        if manifest["format_version"] == 1 and "method" in manifest["settings"]:
            manifest["settings"]["without"] = list(REMOVABLE)
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder} is not a finished painfit output folder: its {MANIFEST} is missing or damaged. "
            "Run the job again."
        ) from error
    if newer:
        raise InputError(
            f"{folder} was written by a newer painfit (format {manifest['format_version']}). Upgrade painfit."
        )
    return manifest


def read_finished_manifest(folder: Path) -> Manifest:
    manifest = read_manifest(folder)
    if manifest.get("unfinished"):
        raise InputError(f"{folder} is unfinished: its job stopped while writing it. Run the job again.")
    return manifest


def read_table(folder: Path, manifest: Manifest, name: str) -> pd.DataFrame:
    by = manifest["settings"].get("by")
    labels = [] if name == "data" else [*filter(None, [by]), "model"]  # text, even if they look like numbers
    return read_written_table(folder / f"{name}.csv", labels)


def read_results(out: str | Path) -> Results:
    folder = Path(out)
    manifest = read_finished_manifest(folder)
    try:
        tables = {name: read_table(folder, manifest, name) for name in manifest["tables"]}
        fits = Fits({name: read_groups(folder / "fits" / f"{name}.nc") for name in manifest["fit_files"]})
    except (OSError, ValueError, KeyError) as error:
        raise InputError(
            f"{folder} has a missing or damaged file ({error}). Restore it, or run the job again."
        ) from error
    for name in {"checks", "prior_checks"} & set(tables):
        if "outcome" not in tables[name]:  # format 1 checked only the pain ratings
            tables[name].insert(tables[name].columns.get_loc("statistic"), "outcome", "rating")
    return Results(manifest, tables, fits)


def safe_file_name(text: str, taken: Any = ()) -> str:
    """A name that is harmless on every system, and differs from those `taken` even in letter case."""
    stem = (
        "".join(c if c.isascii() and (c.isalnum() or c in "-+_") else "_" for c in text)[:80].strip("-+_")
        or "x"
    )
    used = {name.lower() for name in taken} | {"con", "prn", "aux", "nul"}
    return next(
        name
        for n in range(1, len(used) + 2)
        if (name := stem if n == 1 else f"{stem}-{n}").lower() not in used
    )


def to_json(value: Any) -> str:
    return json.dumps(
        value, indent=1, default=lambda item: item.tolist() if hasattr(item, "tolist") else str(item)
    )
