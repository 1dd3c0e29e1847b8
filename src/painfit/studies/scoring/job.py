"""The whole scoring job: new people against a reference group, which is not fitted again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, cast

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from painfit.data.trials import BLOCK_COLUMNS, Trials, counted, listed
from painfit.engine.lanes import LANES
from painfit.engine.threads import in_threads
from painfit.errors import InputError
from painfit.modelling.registry import find_models
from painfit.progress import progress_bar
from painfit.studies.fitting.effects import as_text, make_design
from painfit.studies.fitting.preparation import Scaled
from painfit.studies.fitting.sampling import seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.scoring import reference as references
from painfit.studies.scoring.change import change_rows
from painfit.studies.scoring.norms import Norms, NormsSource, model_names, read_norms
from painfit.studies.scoring.norms_file import checksum
from painfit.studies.scoring.phenotypes import Phenotype, estimate_phenotypes, score_rows
from painfit.studies.scoring.reference import Reference
from painfit.studies.storage.posterior_files import Groups, Variable, variable_name
from painfit.studies.storage.records import FitRecord, Manifest, NormsRecord
from painfit.studies.storage.results import Results, safe_file_name, start_manifest

MAX_SCORED = 20_000  # people x visits x conditions
AT_ONCE = 2 * LANES
STORED_DRAWS = 500
FEW_RATINGS = 20
FAR_COVARIATE = 3.0  # SDs from the reference group's mean


@dataclass(frozen=True)
class _Part:
    """The rows that one reference scores."""

    reference: Reference
    rows: np.ndarray  # a mask
    covariates: np.ndarray  # (table row, term)


@dataclass(frozen=True)
class ScoreJob:
    """Everything is checked when this is made, before any sampling."""

    scaled: Scaled
    keys: list[str]  # the columns that tell one set of scores from another
    parts: dict[str, list[_Part]]  # by model
    cautions: dict[str, list[str]]  # by person
    manifest: Manifest


def plan_scores(trials: Trials, source: NormsSource, settings: Settings) -> ScoreJob:
    wanted = model_names(settings.models)
    norms = read_norms(source, wanted)
    record, by = norms.records[0], norms.by
    references.require_same_task(trials, record)
    ratios = references.stimulus_ratios(trials, record)
    levels = _levels(trials, norms)
    own = [m for item in settings.models or [] if model_names([item]) != [item] for m, _ in find_models(item)]

    given, notes, cells, parts = trials, list(trials.notes), {"session"}, defaultdict(list)
    for record in norms.records:
        if (rows := levels == record["level"]).any():
            reference = Reference.from_record(record, own)
            trials, more = references.with_norms_columns(trials, record, rows)
            design = make_design(trials.table[rows], coding=reference.coding)
            covariates = np.zeros((len(rows), len(reference.coding.terms)))
            covariates[rows] = design.covariates[design.person, design.cell]
            parts[record["model"]].append(_Part(reference, rows, covariates))
            notes, cells = notes + more, cells | {*design.cells.columns, *record["cells"]}
    if by:
        trials = replace(trials, table=trials.table.assign(**{by: levels}))
    keys = [*filter(None, [by]), "participant", *(n for n in BLOCK_COLUMNS if n in cells and n != by)]
    keys = [name for name in keys if name in trials.table]
    if (count := trials.table.groupby(keys).ngroups) > MAX_SCORED:
        raise InputError(
            f"There are {count:,} visits to score, and the limit is {MAX_SCORED:,}. Split the file."
        )

    stated = {"models": list(parts), "by": by, "seed": settings.seed, "norms": checksum(vars(norms))}
    ranges = {"rating_range": trials.rating_range, "stimulus_range": trials.stimulus_range}
    manifest = start_manifest("score", given.table, stated | ranges) | {
        "task": trials.task,
        "source": trials.source,
        "notes": list(dict.fromkeys(notes)),
        "preferred": norms.preferred,
        "keys": keys,
        "restarts": trials.restarts(),
        "visit_order": trials.visit_order() if _anyone_returns(trials.table) else [],
    }
    cautions = _cautions(trials, parts[norms.models[0]], ratios)
    return ScoreJob(references.on_norms_scale(trials, record), keys, dict(parts), cautions, manifest)


def _anyone_returns(table: pd.DataFrame) -> bool:
    return "session" in table and table.groupby("participant")["session"].nunique().max() > 1


def _levels(trials: Trials, norms: Norms) -> np.ndarray:
    table, by = trials.table, norms.by
    if by is None:
        return np.full(len(table), None)
    known = list(dict.fromkeys(str(record["level"]) for record in norms.records))
    if by not in table or table[by].isna().any():
        raise InputError(
            f"The norms were fitted separately for each {by} ({listed(known)}), so {trials.source} needs a "
            f"column {by!r} with one of those on every row."
        )
    references.require_known(trials, by, as_text(table[by]), known)
    return as_text(table[by]).to_numpy(object)


def _cautions(trials: Trials, parts: Sequence[_Part], ratios: pd.Series) -> dict[str, list[str]]:
    """The ways in which a person's data differ from the reference group's."""
    table, record, found = trials.table, parts[0].reference.record, defaultdict(list)
    lacking = {
        "confidence": (record["confidence"], "the reference group's average confidence is assumed"),
        "expectation": (record["expectation_ratings"], "the scores rest on the pain ratings alone"),
    }
    for name, (used, consequence) in lacking.items():
        if used:
            for person in set(table["participant"]) - set(table["participant"][table[name].notna()]):
                found[person].append(f"There are no {name} ratings, so {consequence}.")
    for person, ratio in ratios[~ratios.between(1 / references.ODD_SPREAD, references.ODD_SPREAD)].items():
        found[person].append(f"The stimuli vary {ratio:.2g} times as much as the reference group's.")
    for part in parts:
        coding = part.reference.coding
        for name, centre in coding.centres.items():
            far = part.rows & ((table[name] - centre).abs() > FAR_COVARIATE * coding.units[name] / 2)
            for person in table["participant"][far].unique():
                found[person].append(f"Their {name} is far outside the reference group's.")
    return dict(found)


def run_scores(job: ScoreJob, progress: bool = True) -> Results:
    table, by = job.scaled.trials.table, job.manifest["settings"]["by"]
    person, people = pd.factorize(table["participant"])
    size = max(1, AT_ONCE * len(people) // table.groupby(job.keys).ngroups)
    batches = [(model, batch) for model in job.parts for batch in range(-(-len(people) // size))]
    with progress_bar("Scoring", len(batches), progress) as tick, threadpool_limits(1):

        def work(item: tuple[str, int]) -> dict[str, list]:
            model, batch = item
            rng = np.random.default_rng(seed_for(job.manifest["settings"]["seed"], "score", model, batch))
            outcome = _score_batch(job, job.parts[model], person // size == batch, rng)
            tick()
            return outcome

        outcomes = in_threads(work, batches)

    found: dict[str, dict[str, list]] = defaultdict(lambda: defaultdict(list))
    for (model, _), outcome in zip(batches, outcomes, strict=True):
        for name, items in outcome.items():
            found[name][model] += items
    results = Results(job.manifest | {"fits": {}}, {})
    first = [*filter(None, [by]), "model"]
    for name in ("scores", "people", "change", "trials"):
        if frames := [_joined(items).assign(model=model) for model, items in found[name].items() if items]:
            whole = pd.concat(frames, ignore_index=True)
            results.tables[name] = whole[[*first, *(column for column in whole if column not in first)]]
    diagnostics = []
    for model, parts in job.parts.items():
        for record in (part.reference.record for part in parts):
            level = record["level"]
            name = safe_file_name(model if level is None else f"{level}_{model}", results.fits)
            own = [
                (row, draws)
                for row, draws in zip(found["people"][model], found["draws"][model], strict=True)
                if row.get(by) == level
            ]
            results.fits[name] = _as_groups(own, [key for key in job.keys if key not in (by, "participant")])
            results.manifest["fits"][name] = cast(
                FitRecord, {k: v for k, v in record.items() if k != "draws"}
            )
            diagnostics.append(({by: level} if by else {}) | _diagnostics(record, [row for row, _ in own]))
    results.tables |= {"diagnostics": pd.DataFrame(diagnostics), "exclusions": job.scaled.trials.exclusions}
    return results


def _score_batch(job: ScoreJob, parts: Sequence[_Part], rows: np.ndarray, rng: np.random.Generator) -> dict:
    """All of a person's visits are in one batch, so that their draws can be let go afterwards."""
    everyone: list[Phenotype] = []
    outcome: dict[str, list] = defaultdict(list)
    for part in parts:
        if (mask := rows & part.rows).any():
            scaled, covariates = job.scaled.take(mask), part.covariates[mask]
            phenotypes, trials = estimate_phenotypes(part.reference, scaled, job.keys, covariates, rng)
            outcome["scores"] += score_rows(phenotypes)
            outcome["trials"].append(trials)
            everyone += phenotypes
    outcome["change"] = change_rows(everyone, job.manifest["visit_order"], rng)
    for item in everyone:
        ratings, usual = item.facts["ratings"], item.reference.record["usual_ratings"]
        few = ratings < max(FEW_RATINGS, usual / 2)
        text = f"Too few trials: with only {counted(ratings, 'rating')}, the intervals are wide."
        cautions = job.cautions.get(item.labels["participant"], [])
        if few:
            cautions = [text, *cautions]
        outcome["people"].append(
            item.labels | item.facts | {"few_trials": few, "caution": " ".join(cautions)}
        )
        outcome["draws"].append(
            dict(zip(item.names, item.values[:, :STORED_DRAWS].astype("f4"), strict=True))
        )
    return outcome


def _joined(items: list) -> pd.DataFrame:
    """One table from frames, from rows, or from rows whose columns have a value for each parameter."""
    if isinstance(items[0], pd.DataFrame):
        return pd.concat(items)
    if "parameter" not in items[0]:
        return pd.DataFrame(items)
    count = len(items[0]["parameter"])
    return pd.DataFrame(
        {
            name: np.repeat(np.array(column, dtype=object), count)
            if isinstance(v, str)
            else np.concatenate(column)
            for name, v in items[0].items()
            for column in [[item[name] for item in items]]
        }
    )


def _diagnostics(record: NormsRecord, people: Sequence[dict[str, Any]]) -> dict[str, Any]:
    return {
        "model": record["model"],
        "converged": record["converged"] and all(row["converged"] for row in people),
        "norms_converged": record["converged"],
        "min_ess": min(row["ess"] for row in people),
        "max_pareto_k": max(row["pareto_k"] for row in people),
    }


def _as_groups(own: Sequence[tuple[dict, dict[str, np.ndarray]]], cell_keys: list[str]) -> Groups:
    """In the layout of a fit. A visit or condition that someone lacks is NaN."""
    labels = {"participant": [row["participant"] for row, _ in own]}
    if cell_keys:
        labels["_".join(cell_keys)] = [" ".join(row[key] for key in cell_keys) for row, _ in own]
    axes = {"chain": np.arange(1), "draw": np.arange(STORED_DRAWS)}
    places: list[Any] = [0, slice(None)]
    for axis, names in labels.items():
        place, axes[axis] = pd.factorize(np.array(names, dtype=object))
        places.append(place)
    posterior: dict[str, Variable] = {axis: Variable((axis,), values) for axis, values in axes.items()}
    _, first_draws = own[0]
    for name in first_draws:
        values = np.full(list(map(len, axes.values())), np.nan, dtype="f4")
        values[tuple(places)] = [draws[name] for _, draws in own]
        posterior[variable_name(name)] = Variable(tuple(axes), values)
    return {"posterior": posterior}
