"""A fit as it is stored: its draws in ArviZ's layout, and a record that rebuilds its population."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict, dataclass
from typing import Any, cast

import numpy as np

from painfit.engine.chain import AVERAGED, STATISTICS
from painfit.errors import InputError
from painfit.modelling.model import Model
from painfit.modelling.observer import Observer
from painfit.modelling.outcomes import outcomes_for
from painfit.modelling.parameter import Parameter
from painfit.modelling.populations import StudentPopulation
from painfit.modelling.published_population import Population, PublishedPopulation
from painfit.modelling.registry import MODELS
from painfit.modelling.responses import RESPONSES
from painfit.modelling.terms import TERMS
from painfit.modelling.terms.confidence import CONFIDENCE
from painfit.modelling.terms.habituation import LINEAR_DRIFT
from painfit.studies.fitting.effects import Coding, level_order
from painfit.studies.fitting.own_models import fingerprint
from painfit.studies.fitting.sampling import Fit
from painfit.studies.storage.posterior_files import Groups, Variable, variable_name
from painfit.studies.storage.records import CodingRecord, FitRecord, Manifest, ParameterRecord
from painfit.studies.storage.results import Results

_SAMPLE = ("chain", "draw")


def visit_order(manifest: Manifest, sessions: Iterable[str]) -> list[str]:
    """The order that a job gave its visits. Format 1 does not say, as it always sorted their labels."""
    return manifest.get("visit_order") or sorted(set(sessions), key=level_order)


def as_groups(fit: Fit) -> Groups:
    design, (chains, length, n_hyperparameters) = fit.problem.design, fit.draws.hyperparameters.shape
    axes: dict[str, Any] = {"chain": range(chains), "draw": range(length), "global": range(n_hyperparameters)}
    axes["participant"], own = design.people, [*_SAMPLE, "participant"]
    if len(design.cells.columns):
        own.append("_".join(design.cells.columns))
        axes[own[-1]] = [" ".join(row) for row in design.cells.to_numpy()]
    # Single precision halves the files, and rounds far below the Monte Carlo error.
    posterior = {
        variable_name(name): Variable(
            tuple(own),
            values.reshape([len(axes[axis]) for axis in own]).astype(np.float32),
        )
        for name, values in fit.individual.items()
    }
    for kind, quantities in (("group", fit.group), ("effect", fit.effects)):
        if quantities:
            axes[f"{kind}_quantity"] = [" ".join(key) for key in quantities]
            values = np.stack(list(quantities.values()), axis=-1).astype(np.float32)
            posterior[kind] = Variable((*_SAMPLE, f"{kind}_quantity"), values)
    types = {"diverging": bool, "n_steps": np.int32, "tree_depth": np.int8}
    groups: Groups = {"posterior": posterior}
    groups["sample_stats"] = {
        name: Variable(_SAMPLE, fit.draws.statistic(name).astype(types.get(name, float)))
        for name in STATISTICS
        if name not in AVERAGED
    }
    if n_hyperparameters:
        groups["unconstrained_posterior"] = {
            "globals": Variable((*_SAMPLE, "global"), fit.draws.hyperparameters)
        }
    for variables in groups.values():
        for axis in dict.fromkeys(axis for dimensions, _ in variables.values() for axis in dimensions):
            variables[axis] = Variable(
                (axis,),
                np.array(axes[axis], int if isinstance(axes[axis], range) else object),
            )
    return groups


def as_record(fit: Fit, level: str | None) -> FitRecord:
    problem = fit.problem
    observer, scaled = problem.observer, problem.scaled
    return {
        "model": observer.name,
        "base_model": observer.model.name,
        "description": observer.model.description,
        "citation": observer.model.citation,
        "task": scaled.trials.task,
        "response": observer.response.name,
        "scaling": scaled.scaling == "model",
        "habituation": LINEAR_DRIFT in observer.terms,
        "confidence": CONFIDENCE in observer.terms,
        "expectation_ratings": observer.rates_expectations,
        "factorised": observer.factorised,
        "terms": [term.name for term in observer.terms],
        "steps": observer.outcomes[0].steps,
        "common_factor": problem.population.sizes.effects > len(problem.population.varying),
        "parameters": [cast(ParameterRecord, asdict(parameter)) for parameter in observer.parameters],
        "derived": [
            {"name": d.name, "description": d.description, "unit": d.unit, "bounds": d.bounds}
            for d in observer.model.derived
        ],
        "published_priors": isinstance(problem.population, PublishedPopulation),
        "pooled": problem.population.pooled,
        "n_people": len(problem.design.people),
        "cells": problem.design.cells.to_dict("list"),
        "coding": cast(CodingRecord, asdict(problem.design.coding)),
        "rating_range": scaled.trials.rating_range,
        "stimulus_range": scaled.trials.stimulus_range,
        "stimulus_scaling": scaled.scaling,
        "stimulus_sd": scaled.stimulus_sd,
        "cue_directions": scaled.cue_directions,
        "level": level,
        "fingerprint": fingerprint(observer.model),
    }


@dataclass(frozen=True)
class FittedGroup:
    """What an earlier fit learned about a population."""

    record: FitRecord
    observer: Observer
    population: Population
    coding: Coding
    hyperparameters: np.ndarray  # (draw, hyperparameter)

    @classmethod
    def from_record(
        cls, record: FitRecord, hyperparameters: np.ndarray, own_models: Sequence[Model] = ()
    ) -> "FittedGroup":
        """A user's model is code, so it is never stored: it must be among `own_models`."""
        model = (MODELS | {m.name: m for m in own_models}).get(record["base_model"])
        if model is None:
            raise InputError(
                f"These results use the model {record['base_model']!r}. Give its file with --models."
            )
        parameters = tuple(Parameter(**values) for values in record["parameters"])
        model = (model.published or model) if record["published_priors"] else model
        observer = Observer(
            model,
            outcomes_for(
                RESPONSES[record["response"]],
                record["expectation_ratings"],
                record["factorised"],
                record["steps"],
            ),
            tuple(TERMS[name] for name in record["terms"]),
            tuple(record["cue_directions"]),
            parameters,
        )
        if observer.parameters != parameters:
            raise InputError(
                f"The model {model.name!r} has other parameters than when it was fitted. Fit it again."
            )
        if "fingerprint" in record and record["fingerprint"] != fingerprint(observer.model):
            raise InputError(
                f"These results come from another version of the model {model.name!r}, which computed other "
                "values. Give that version's file with --models, or fit the group again."
            )
        coding, n_cells = Coding(**record["coding"]), max(map(len, record["cells"].values()), default=1)
        population: Population = StudentPopulation(
            parameters, n_cells, len(coding.terms), record["pooled"], record["common_factor"]
        )
        return cls(
            record,
            observer,
            PublishedPopulation(parameters) if record["published_priors"] else population,
            coding,
            hyperparameters,
        )

    @classmethod
    def from_results(cls, results: Results, name: str, own_models: Sequence[Model] = ()) -> "FittedGroup":
        stored = results.fits.data[name].get("unconstrained_posterior")
        draws = stored["globals"].values if stored else np.empty((1, 1, 0))
        return cls.from_record(results.manifest["fits"][name], np.concatenate(list(draws)), own_models)
