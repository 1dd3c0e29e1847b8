"""Rank the models fitted to one set of trials."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from painfit.analysis.comparison import compare, pooled_twins, stacking_weights
from painfit.studies.fitting import cross_validation
from painfit.studies.fitting.cross_validation import Prediction
from painfit.studies.fitting.sampling import Fit


@dataclass(frozen=True)
class Evidence:
    """What comparison needs from a fit, so that the draws can be let go."""

    people: list[str]
    n_parameters: int
    main: Prediction
    new_person: Prediction | None
    clustered: bool
    typical: dict[str, float]  # the median person's values
    max_rhat: float


def gather_evidence(fit: Fit, published: bool, rng: np.random.Generator, new_people: bool = True) -> Evidence:
    problem = fit.problem
    if published and not problem.observer.factorised and len(problem.design.people) > 1:
        main = cross_validation.published_participant_loo(fit)
    else:
        main = cross_validation.leave_one_trial_out(fit, rng, repair=not published)
    wanted = new_people and not published and problem.population.pooled
    new_person = cross_validation.leave_one_person_out(fit, rng) if wanted else None
    people = fit.tables["participants"].groupby("parameter")["mean"].median().to_dict()
    shared = fit.tables["group"].query("statistic == 'shared'").set_index("parameter")["mean"].to_dict()
    size, rhat = len(problem.population.varying), fit.diagnostics["max_rhat"]
    return Evidence(problem.design.people, size, main, new_person, not published, shared | people, rhat)


def rank_models(evidence: Mapping[str, Evidence], kind: str = "main") -> pd.DataFrame:
    """The model marked `preferred` is the simplest of those that tie with the best."""
    predictions = {name: getattr(item, kind) for name, item in evidence.items()}
    first, person = next(iter(evidence.values())), next(iter(predictions.values())).person
    table = compare(
        {name: p.elpd for name, p in predictions.items()},
        person if first.clustered else np.arange(len(person)),
        {name: item.n_parameters for name, item in evidence.items()},
    )
    ranked = [predictions[name] for name in table["model"]]
    return table.assign(
        high_pareto_k=[p.unreliable for p in ranked],
        refitted=[int(p.refitted.sum()) for p in ranked],
        n_parameters=[evidence[name].n_parameters for name in table["model"]],
    )


def _by_person(model: str, evidence: Evidence) -> pd.DataFrame:
    elpd = np.bincount(evidence.main.person, evidence.main.elpd)
    table = pd.DataFrame({"model": model, "participant": evidence.people, "elpd": elpd})
    return table.assign(new_participant_elpd=evidence.new_person.elpd) if evidence.new_person else table


def comparison_tables(evidence: Mapping[str, Evidence]) -> dict[str, pd.DataFrame]:
    from painfit.analysis.selection import random_effects_selection  # SciPy is slow to import

    first = next(iter(evidence.values()))
    by_person = pd.concat([_by_person(name, item) for name, item in evidence.items()], ignore_index=True)
    by_person["best"] = by_person["elpd"] == by_person.groupby("participant")["elpd"].transform("max")
    tables = {"participant_models": by_person}
    for name, kind in (("comparison", "main"), ("comparison_new_participant", "new_person")):
        if getattr(first, kind):
            table = rank_models(evidence, kind)
            ranked = [getattr(evidence[model], kind) for model in table["model"]]
            # Twins count as one model, and then share its weight.
            pointwise, sets = pooled_twins(
                np.column_stack([p.elpd for p in ranked]),
                np.column_stack([p.monte_carlo_error for p in ranked]),
            )
            tables[name] = table.assign(
                stacking_weight=(stacking_weights(pointwise) / np.bincount(sets))[sets]
            )
            if kind == "new_person" and len(evidence) > 1:
                selection = vars(random_effects_selection(pointwise[:, sets]))
                tables[name] = tables[name].assign(
                    **{k: v for k, v in selection.items() if k != "attribution"}
                )
    return tables


def preferred_model(available: Sequence[str], comparison: pd.DataFrame | None) -> str | None:
    """With `by`, the model preferred at the most levels, so that all levels share their parameters."""
    if comparison is None or len(available) == 1:
        return available[0] if len(available) == 1 else None
    ranked = comparison.sort_values("rank", kind="stable")
    votes = Counter(ranked.loc[ranked["preferred"], "model"].astype(str))
    return max(available, key=lambda name: (votes[name], -ranked["rank"][ranked["model"] == name].mean()))
