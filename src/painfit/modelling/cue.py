"""Bayesian observers for cues with a mean and spread (Delgado-Sanchez et al. 2024; Hoskin et al. 2019)."""

from dataclasses import replace
from typing import Any

import numpy as np

from painfit.modelling.model import Derived, Model, Step
from painfit.modelling.parameter import Parameter, Value

DELGADO_SANCHEZ, HOSKIN, HIRD = "Delgado-Sanchez et al. (2024)", "Hoskin et al. (2019)", "Hird et al. (2019)"


def _variance(source: str, typical: tuple[float, float]) -> Parameter:
    meaning = f"variance of the {source}; the smaller it is, the more the {source} counts"
    return Parameter(f"{source}_variance", (0.1, 1e6), typical, meaning, log=True, unit="squared points")


STIMULUS_VARIANCE = _variance("stimulus", (20, 1000))
CUE_VARIANCE = _variance("cue", (30, 5000))
TRAIT_VARIANCE = _variance("trait", (30, 5000))
_SOURCES = {"stimulus": STIMULUS_VARIANCE, "cue": CUE_VARIANCE, "trait": TRAIT_VARIANCE}
TRAIT_MEAN = Parameter(
    "trait_mean", (0, 100), (15, 85), "the rating that a person leans toward", unit="rating"
)
SPREAD_SHIFT = Parameter(
    "spread_shift", (-10, 10), (-2, 2), "shift of the cue's centre per point of its spread"
)
SPREAD_WIDENING = Parameter(
    "spread_widening", (0, 20), (0.05, 3), "growth of the cue's SD per point of its spread"
)
FADING_DISTANCE = Parameter(
    "fading_distance", (2, 500), (10, 100), "surprise at which the cue's pull halves", log=True, unit="points"
)


def combine(*sources: tuple[Value, Value], expectation: Value = None) -> Step:
    """The observer's posterior, given each source's centre and variance."""
    precision = sum(1 / variance for _, variance in sources)
    percept = sum(centre / variance for centre, variance in sources) / precision
    return Step(percept, expectation=expectation, noise=np.sqrt(1 / precision), sources=sources)


def stimulus_step(state: Any, p: Any, trial: Any) -> Step:
    return combine((trial.stimulus, p.stimulus_variance))


def cue_step(state: Any, p: Any, trial: Any) -> Step:
    cue = trial.cue_mean
    return combine((trial.stimulus, p.stimulus_variance), (cue, p.cue_variance), expectation=cue)


def spread_step(state: Any, p: Any, trial: Any) -> Step:
    cue = trial.cue_mean + p.spread_shift * trial.cue_sd
    return combine((trial.stimulus, p.stimulus_variance), (cue, p.cue_variance), expectation=cue)


def _with_trait(p: Any, trial: Any, cue: Value, cue_variance: Value) -> Step:
    sources = (trial.stimulus, p.stimulus_variance), (cue, cue_variance), (p.trait_mean, p.trait_variance)
    return combine(*sources, expectation=cue)


def trait_step(state: Any, p: Any, trial: Any) -> Step:
    return _with_trait(p, trial, trial.cue_mean + p.spread_shift * trial.cue_sd, p.cue_variance)


def precision_step(state: Any, p: Any, trial: Any) -> Step:
    return _with_trait(
        p, trial, trial.cue_mean, (np.sqrt(p.cue_variance) + p.spread_widening * trial.cue_sd) ** 2
    )


def fade(surprise: Value, distance: Value) -> Value:
    """What is left of a cue's pull when the stimulus is far from what the cue promised."""
    return 1 / (1 + (surprise / distance) ** 2)


def fading_step(state: Any, p: Any, trial: Any) -> Step:
    variance = p.cue_variance / fade(trial.stimulus - trial.cue_mean, p.fading_distance)
    return _with_trait(p, trial, trial.cue_mean, variance)


def mixture_step(state: Any, p: Any, trial: Any) -> Step:
    """The cue names two equally likely levels. The stimulus then makes one of them the likelier."""
    stimulus = (trial.stimulus, p.stimulus_variance)
    low, high = (
        combine(stimulus, (trial.cue_mean + side * trial.cue_sd, p.cue_variance)) for side in (-1, 1)
    )
    log_odds = 2 * trial.cue_sd * (trial.stimulus - trial.cue_mean) / (p.stimulus_variance + p.cue_variance)
    chance_high = 1 / (1 + np.exp(-np.maximum(log_odds, -200.0)))
    return replace(low, expectation=trial.cue_mean, alternative=(high.percept, chance_high), sources=())


def _observer(
    name: str, parameters: tuple[Parameter, ...], step: Any, description: str, citation: str, **controls: Any
) -> Model:
    sources = [source for source, variance in _SOURCES.items() if variance in parameters]

    def weight(source: str) -> Derived:
        def compute(p: Any) -> Value:
            return 1 / p[f"{source}_variance"] / sum(1 / p[f"{other}_variance"] for other in sources)

        meaning = f"share of the rating that comes from the {source}"
        return Derived(f"{source}_weight", compute, meaning, bounds=(0, 1))

    weights = tuple(map(weight, sources)) if len(sources) > 1 else ()
    return Model(
        name,
        parameters,
        step,
        task="cue",
        derived=weights,
        description=description,
        citation=citation,
        controls=controls,
    )


_CUED = (STIMULUS_VARIANCE, CUE_VARIANCE)
_TRAIT = (TRAIT_MEAN, TRAIT_VARIANCE)
# A source with the largest variance has no weight to speak of.
_NO_CUE = {"cue_variance": CUE_VARIANCE.bounds[1]}
_NO_TRAIT = {"trait_variance": TRAIT_VARIANCE.bounds[1], "trait_mean": 50.0}
STIMULUS = _observer("stimulus", _CUED[:1], stimulus_step, "rates the stimulus alone", DELGADO_SANCHEZ)
CUE = _observer(
    "cue", _CUED, cue_step, "combines the stimulus with the cue's mean", DELGADO_SANCHEZ, cue=STIMULUS
)
CUE_SPREAD = _observer(
    "cue-spread",
    (*_CUED, SPREAD_SHIFT),
    spread_step,
    "combines the stimulus with the cue; an uncertain cue is shifted",
    DELGADO_SANCHEZ,
    cue=STIMULUS,
    spread=CUE,
)
CUE_TRAIT = _observer(
    "cue-trait",
    (*_CUED, SPREAD_SHIFT, *_TRAIT),
    trait_step,
    "stimulus, cue and lasting bias; an uncertain cue is shifted",
    DELGADO_SANCHEZ,
    cue=_NO_CUE | {"spread_shift": 0.0},
    spread={"spread_shift": 0.0},
    trait=CUE_SPREAD,
)
CUE_PRECISION = _observer(
    "cue-precision",
    (*_CUED, SPREAD_WIDENING, *_TRAIT),
    precision_step,
    "stimulus, cue and lasting bias; an uncertain cue counts less",
    HOSKIN,
    cue=CUE_TRAIT.controls["cue"],
    spread=CUE_TRAIT.controls["spread"],
    trait=_NO_TRAIT,
)
CUE_MIXTURE = _observer(
    "cue-mixture",
    _CUED,
    mixture_step,
    "weighs each level that the cue allows",
    HOSKIN,
    cue=STIMULUS,
    spread=CUE,
)
CUE_FADING = _observer(
    "cue-fading",
    (*_CUED, FADING_DISTANCE, *_TRAIT),
    fading_step,
    "stimulus, cue and lasting bias; a cue counts less when the stimulus is far from it",
    HIRD,
    cue=CUE_TRAIT.controls["cue"],
    trait=_NO_TRAIT,
)
