"""A reference group: what earlier fits learned about a population, and nothing about anyone in it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.trials import listed
from painfit.errors import InputError
from painfit.modelling.registry import choice_name, find_models, is_model_file
from painfit.studies.fitting.comparison import preferred_model
from painfit.studies.fitting.effects import Coding, as_text
from painfit.studies.fitting.preparation import FEWEST_TO_POOL
from painfit.studies.scoring.norms_file import read_norms_file
from painfit.studies.storage.records import FitRecord, Manifest, NormsRecord
from painfit.studies.storage.results import Results, has_converged, read_finished_manifest, read_table

KEPT_DRAWS = 1000
MOST_CODES = 5  # a numeric covariate with no more values than this may be a code for categories
DECIMALS = 4  # hyperparameters are in units of their prior, so this is far below any posterior's width


@dataclass(frozen=True, eq=False, repr=False)
class Norms:
    """A record for each model and level of `by`."""

    by: str | None
    preferred: str | None
    records: list[NormsRecord]

    def __repr__(self) -> str:
        first = self.records[0]
        return f"<painfit norms for the {first['task']} task: {listed(self.models)}>"

    @property
    def models(self) -> list[str]:
        return list(dict.fromkeys(record["model"] for record in self.records))


NormsSource = str | Path | Results | Norms


def model_names(models: Sequence[Any] | None) -> list[str]:
    """The names that these models, files or names have in results. Only a .py file is run."""
    names = []
    for item in models or []:
        if isinstance(item, str) and not is_model_file(item):
            names.append(item)
        else:
            names += [choice_name(*choice) for choice in find_models(item)]
    return names


def choose_models(available: Sequence[str], preferred: str | None, wanted: Sequence[str]) -> list[str]:
    """The `wanted` models as the results spell them, or else the preferred one."""
    if not wanted and preferred is None:
        raise InputError(
            f"These results hold several models ({listed(available)}) and no comparison of them. "
            "Choose one with --models."
        )
    known = {name.lower(): name for name in available}
    if unknown := [name for name in wanted if name.lower() not in known]:
        raise InputError(
            f"The reference group was not fitted with {listed(unknown)}. Choose from {listed(available, 20)}."
        )
    return list(dict.fromkeys(known[name.lower()] for name in wanted)) or [str(preferred)]


def main_fits(manifest: Manifest) -> dict[str, FitRecord]:
    """A folder's fits by file name. Of a reliability analysis, those that have all the visits."""
    return {
        name: record
        for name, record in manifest["fits"].items()
        if record.get("estimator", "joint") == "joint"
    }


def read_norms(source: NormsSource, models: Sequence[str] | None) -> Norms:
    """The norms for these models: the preferred one if the list is empty, and all if it is None."""

    def chosen(available: list[str], preferred: str | None) -> list[str]:
        return available if models is None else choose_models(available, preferred, models)

    if isinstance(source, Results):
        return _from_fits(source.manifest, source.tables.get, _stored_draws(source), chosen)
    if not isinstance(source, Norms):
        if not isinstance(source, str | Path) or not Path(source).exists():
            raise InputError(
                f"There are no norms at {str(source)[:200]}. Give the output folder of `painfit fit` or "
                "`painfit reliability`, or a file from `painfit norms`."
            )
        if Path(source).is_dir():
            return _from_folder(Path(source), chosen)
        source = Norms(**read_norms_file(Path(source)))
    names = chosen(source.models, source.preferred)
    return replace(source, records=[r for name in names for r in source.records if r["model"] == name])


def _stored_draws(results: Results) -> Callable[[str], np.ndarray]:
    return lambda name: results.fits.data[name]["unconstrained_posterior"]["globals"].values


def _from_folder(folder: Path, chosen: Callable) -> Norms:
    """Reads only what is needed: a whole folder takes longer to load than a person takes to score."""
    import h5py

    def table(name: str) -> pd.DataFrame | None:
        return read_table(folder, manifest, name) if name in manifest["tables"] else None

    def draws(name: str) -> np.ndarray:
        with h5py.File(folder / "fits" / f"{name}.nc") as file:
            return file["unconstrained_posterior/globals"][()]

    manifest = read_finished_manifest(folder)
    try:
        return _from_fits(manifest, table, draws, chosen)
    except InputError:
        raise
    except (OSError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{folder} has a missing or damaged file ({error}). Restore it, or fit the reference group again."
        ) from error


def _from_fits(manifest: Manifest, table: Callable, draws: Callable, chosen: Callable) -> Norms:
    if manifest["command"] not in ("fit", "reliability") or not manifest.get("fits"):
        raise InputError(
            f"These are results of `painfit {manifest['command']}` with no fitted group. Norms come from "
            "`painfit fit`, or from `painfit reliability` on trials."
        )
    fits = {n: r for n, r in main_fits(manifest).items() if r["pooled"] and r["n_people"] >= FEWEST_TO_POOL}
    if not fits:
        raise InputError(
            "These results describe each person on their own, so they have no group to compare with. That is "
            f"so with under {FEWEST_TO_POOL} people, and with --method published for the cued task or for "
            "reliability. Fit a larger group, with the default method."
        )
    available = list(dict.fromkeys(record["model"] for record in fits.values()))
    preferred = preferred_model(available, table("comparison"))
    data, diagnostics, by = table("data"), table("diagnostics"), manifest["settings"]["by"]
    records = [
        _as_norms(record, data, by, has_converged(record, diagnostics, by), draws(name))
        for model in chosen(available, preferred)
        for name, record in fits.items()
        if record["model"] == model
    ]
    return Norms(by, preferred, records)


def _thinned(draws: np.ndarray) -> np.ndarray:
    pooled = np.concatenate(list(draws))
    return pooled[np.linspace(0, len(pooled) - 1, min(len(pooled), KEPT_DRAWS)).astype(int)].round(DECIMALS)


def _as_norms(
    record: FitRecord, data: pd.DataFrame, by: str | None, converged: bool, draws: np.ndarray
) -> NormsRecord:
    """With averages and counts over the group. Cells lose their labels, which could be dates of visits."""
    keys = dict.fromkeys(("participant", "session", by, *record["cells"]))
    visits = data.groupby([name for name in keys if name in data])
    return {
        **record,
        "converged": converged,
        "draws": _thinned(draws),
        "cells": {name: list(range(len(labels))) for name, labels in record["cells"].items()},
        "usual_ratings": round(visits["rating"].count().mean()),
        "usual_confidence": round(float(data["confidence"].mean()), 2) if record["confidence"] else None,
        "smallest_category": _smallest_category(data, record, by),
    }


def _smallest_category(data: pd.DataFrame, record: FitRecord, by: str | None) -> int:
    """The fewest people whom the fit's effects set apart, whether by words or by numbers."""
    coding = Coding(**record["coding"])
    if by:
        data = data[as_text(data[by]) == record["level"]]
    data = data[data.groupby("participant")["rating"].transform("count") > 0]
    rows = data.drop_duplicates(["participant", *coding.variables])
    most = np.clip(record["n_people"] // 2, 2, MOST_CODES)  # in a small study even ages are few
    coded = [*coding.levels, *(name for name in coding.centres if rows[name].nunique() <= most)]

    def categories(names: Sequence[str]) -> list[np.ndarray]:
        return list(rows.groupby([as_text(rows[name]) for name in names]).indices.values()) if names else []

    terms = ([name for name, _ in factors if name in coded] for factors in coding.terms.values())
    apart = [members for names in terms for members in categories(names)]
    # Terms can also add up to a category, as 0/1 columns do to the people who have 0 in all.
    design = np.column_stack([np.ones(len(rows)), coding.matrix(rows)])
    basis, _ = np.linalg.qr(design)
    apart += [own for own in categories(coded) if np.isclose((basis[own].sum(axis=0) ** 2).sum(), len(own))]
    return min([record["n_people"], *(rows["participant"].iloc[own].nunique() for own in apart)])
