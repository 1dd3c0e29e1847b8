"""Whether a person changed between visits, by more than measurement error and than people ordinarily do."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from painfit.analysis.convergence import hdi
from painfit.modelling.populations import DEGREES, StudentPopulation, next_deviate
from painfit.studies.fitting.estimates import people_at
from painfit.studies.scoring.phenotypes import Phenotype

FALSE_ALARMS = 0.05  # for each person, over all their scores and later visits
PAIRINGS = 3  # visits are independent given the norms, so their draws can be paired in several ways
MEASUREMENT, ORDINARY = "measurement error", "ordinary variation"


def change_rows(
    phenotypes: Sequence[Phenotype], order: Sequence[str], rng: np.random.Generator
) -> list[dict[str, Any]]:
    """Each later visit in `order` against the first, as columns with a value for each score."""
    series: dict[tuple, list[Phenotype]] = defaultdict(list)
    pairs: dict[str, list[tuple[Phenotype, Phenotype]]] = defaultdict(list)
    for item in phenotypes:
        if item.labels.get("session") in order:
            series[tuple(value for name, value in item.labels.items() if name != "session")].append(item)
    for visits in series.values():
        first, *later = sorted(visits, key=lambda item: order.index(item.labels["session"]))
        pairs[first.labels["participant"]] += [(first, item) for item in later]
    return [_change(first, later, len(own), rng) for own in pairs.values() for first, later in own]


def _change(first: Phenotype, later: Phenotype, comparisons: int, rng: np.random.Generator) -> dict[str, Any]:
    change = _differences(later.values, first.values)
    p = np.minimum(comparisons * joint_p(change), 1.0)
    low, high = hdi(change)
    columns = {
        "from_session": first.labels["session"],
        "parameter": later.names,
        "change": change.mean(axis=1),
    }
    columns |= {"hdi_low": low, "hdi_high": high, "p": p, "exceeds_error": p < FALSE_ALARMS}
    if first.reference.correlations is None:
        return later.labels | columns | {"reliable": p < FALSE_ALARMS, "judged_against": MEASUREMENT}
    ordinary = _ordinary_later_values(first, later, rng)
    p_ordinary = np.minimum(comparisons * joint_p(_differences(later.values, ordinary)), 1.0)
    low, high = hdi(ordinary - first.values)
    columns |= {"expected_change": (ordinary - first.values).mean(axis=1), "ordinary_low": low}
    columns |= {"ordinary_high": high, "p_ordinary": p_ordinary}
    reliable = np.maximum(p, p_ordinary) < FALSE_ALARMS
    return later.labels | columns | {"reliable": reliable, "judged_against": ORDINARY}


def _differences(values: np.ndarray, others: np.ndarray) -> np.ndarray:
    return np.hstack([values - np.roll(others, shift, axis=1) for shift in range(PAIRINGS)])


def joint_p(draws: np.ndarray) -> np.ndarray:
    """How far into its tail zero lies, for draws (score, draw), allowing for there being several scores.

    It is the share of draws that lie as far out in any score, so related scores do not count twice.
    """
    count = draws.shape[1]
    ranks = np.argsort(np.argsort(draws, axis=1), axis=1)
    furthest = np.minimum(ranks, count - 1 - ranks).min(axis=0)
    beyond_zero = np.minimum((draws <= 0).sum(axis=1), (draws >= 0).sum(axis=1))
    return (furthest <= beyond_zero[:, None]).mean(axis=1)


def _ordinary_later_values(first: Phenotype, later: Phenotype, rng: np.random.Generator) -> np.ndarray:
    """What members of the reference group would be at the later visit, had they been this at the first.

    That holds the practice effect, the day's own variation, and regression to the mean.
    """
    reference = first.reference
    assert reference.correlations is not None
    hyperparameters, r = reference.hyperparameters[first.source], reference.correlations[first.source].T
    population = cast(StudentPopulation, reference.population)
    z = np.stack(
        population.deviates_of(list(hyperparameters.T), list(first.covariates), list(first.effects.T))
    )
    centre, scale = next_deviate([z], r)
    deviates = centre + scale * rng.standard_t(DEGREES + 1, z.shape)
    values = people_at(first.problem, hyperparameters, deviates[..., None], list(later.covariates))
    return np.stack([values[name][:, 0] for name in first.names])
