"""Look for subgroups among the people of a fit, or among people who were scored."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from painfit.analysis.subgroups import find_subgroups
from painfit.data.trials import listed
from painfit.errors import InputError
from painfit.modelling.parameter import Parameter, unit_map
from painfit.studies.fitting.comparison import preferred_model
from painfit.studies.scoring.norms import choose_models, main_fits
from painfit.studies.storage.posterior_files import Variable
from painfit.studies.storage.records import FitRecord, Manifest, SearchRecord, shares
from painfit.studies.storage.results import Results, has_converged, start_manifest

MAX_PEOPLE = 20_000
WEAK_BELOW = 60  # people; in a smaller cohort, real subgroups are often missed


def plan_subgroups(
    results: Results, models: Sequence[str], scores: Sequence[str] | None, seed: int
) -> Manifest:
    """The manifest of the search, with the fits that it will use."""
    fits = main_fits(results.manifest) if results.manifest.get("fits") else {}
    if not fits or results.manifest["command"] not in ("fit", "reliability", "score"):
        raise InputError(
            "These results hold no one's parameters to search. Give the output of `painfit fit`, `painfit "
            "score` or `painfit reliability` with the default method."
        )
    if results.manifest["settings"]["by"] == "subgroup":
        raise InputError(
            "That fit used --by subgroup, a name that this search needs. Rename it and fit again."
        )
    available = list(dict.fromkeys(record["model"] for record in fits.values()))
    chosen = choose_models(available, preferred_model(available, results.tables.get("comparison")), models)
    searched: dict[str, SearchRecord] = {
        name: {**record, "scores": _score_names(record, results.fits.data[name]["posterior"], scores)}
        for name, record in fits.items()
        if record["model"] in chosen
    }
    settings = {"models": chosen, "scores": scores, "seed": seed, "by": results.manifest["settings"]["by"]}
    manifest = start_manifest("subgroups", None, settings | {"earlier": results.manifest["settings"]})
    return manifest | {"data_hash": results.manifest["data_hash"], "searched": searched}


def _score_names(
    record: FitRecord, posterior: dict[str, Variable], wanted: Sequence[str] | None
) -> list[str]:
    """By default the weights and rates, which say how a person combines and learns."""
    own = [name for name, (axes, _) in posterior.items() if {"draw", "participant"} <= set(axes)]
    if unknown := [name for name in wanted or [] if name not in own]:
        raise InputError(f"{record['model']} has no score {listed(unknown)}. Choose from {listed(own, 30)}.")
    usual = [name for name in own if name in shares(record)]
    return list(dict.fromkeys(wanted or usual or own))


def run_subgroups(results: Results, manifest: Manifest) -> Results:
    by, parts = manifest["settings"]["by"], []
    for name, record in manifest["searched"].items():
        labels = ({by: record["level"]} if by else {}) | {"model": record["model"]}
        try:
            tables = _search(results.fits.data[name]["posterior"], record, manifest["settings"]["seed"])
        except InputError as error:
            raise InputError(f"{' '.join(map(str, labels.values()))}: {error}") from None
        parts.append({key: pd.DataFrame(labels | dict(table.items())) for key, table in tables.items()})
    tables = {key: pd.concat([part[key] for part in parts], ignore_index=True) for key in parts[0]}
    converged = [has_converged(record, results.diagnostics, by) for record in manifest["searched"].values()]
    tables["diagnostics"] = tables["evidence"].filter([by, "model"]).assign(converged=converged)
    return Results(manifest, tables)


def _search(posterior: dict[str, Variable], record: SearchRecord, seed: int) -> dict[str, pd.DataFrame]:
    people, names = posterior["participant"].values.astype(object), record["scores"]
    if len(people) > MAX_PEOPLE:
        raise InputError(f"There are {len(people):,} people, and the limit is {MAX_PEOPLE:,}.")
    every = max(1, len(posterior["chain"].values) * len(posterior["draw"].values) // 1000)
    draws = {  # (draw, person, cell)
        name: np.concatenate(list(posterior[name].values))[::every].astype(float) for name in names
    }
    draws = {name: values.reshape(len(values), len(people), -1) for name, values in draws.items()}
    unbounded = np.stack([np.nanmean(values, axis=2) for values in _unbounded(draws, record)], axis=-1)
    centred = (unbounded - unbounded.mean(axis=0)).swapaxes(0, 1)
    found = find_subgroups(unbounded.mean(axis=0), centred.mT @ centred / (len(unbounded) - 1), seed)

    means = pd.DataFrame({name: np.nanmean(values, axis=(0, 2)) for name, values in draws.items()})
    label, parts = found.memberships.argmax(axis=1), found.memberships / found.memberships.sum(axis=0)
    evidence = {"people": len(people), "subgroups": found.groups, "bic_gain": found.evidence}
    evidence |= {"gap_p": found.gap_p, "few_people": len(people) < WEAK_BELOW}
    groups = {"subgroup": 1 + np.arange(found.groups), "people": np.bincount(label, minlength=found.groups)}
    groups["stability"] = np.full(found.groups, np.nan) if found.stability is None else found.stability
    members = {"participant": people, "subgroup": 1 + label, "probability": found.memberships.max(axis=1)}
    return {
        "evidence": pd.DataFrame([evidence]).astype({"bic_gain": float, "gap_p": float}),
        "subgroups": pd.DataFrame(groups).join(parts.T @ means),
        "members": pd.DataFrame(members).join(means),
    }


def _unbounded(draws: dict[str, np.ndarray], record: SearchRecord) -> list[np.ndarray]:
    """The scores on scales without ends. As a share, one wide group piles up at 0 and 1, like two."""
    parameters = {values["name"]: Parameter(**values) for values in record["parameters"]}
    weights = [name for name in draws if name not in parameters and name in shares(record)]
    if not (weights and np.nanmax(np.abs(sum(draws[name] for name in weights) - 1)) < 1e-4):
        weights = []
    logs = [np.log(np.maximum(draws[name], 1e-30)) for name in weights]
    scores = [values - logs[0] for values in logs[1:]]  # weights that sum to 1 are known by their ratios
    derived = {
        item["name"]: Parameter(item["name"], bounds, unit=item["unit"])
        for item in record["derived"]
        if (bounds := item["bounds"])
    }
    # The published priors keep only rates and weights within their bounds.
    bounded = derived | {
        n: p for n, p in parameters.items() if p.bounds == (0, 1) or not record["published_priors"]
    }
    for name, values in draws.items():
        if name in weights:
            continue
        if name in bounded:
            offset, factor = unit_map(bounded[name].unit, record["rating_range"])
            scores.append(bounded[name].to_link((values - offset) / factor))
        else:
            scores.append(np.log(values) if np.nanmin(values) > 0 else values)
    return scores
