"""Models for cues whose meaning is learned (Jepma et al. 2018). Each cue has its own beliefs."""

from dataclasses import replace
from typing import Any

import numpy as np

from painfit.modelling.cue import FADING_DISTANCE, HIRD, fade
from painfit.modelling.model import Model, Step
from painfit.modelling.parameter import Parameter
from painfit.modelling.sequence import (
    EKF,
    EXPECTATION_WEIGHT,
    INITIAL_EXPECTATION,
    LEARNING_RATE,
    erl_step,
    learn,
    rl_step,
    start_expecting,
)

JEPMA = "Jepma et al. (2018)"

CUE_EXPECTATION = replace(
    INITIAL_EXPECTATION, per_cue=True, description="expectation from a cue at the start of a block"
)
CONFIRMING_RATE = replace(
    LEARNING_RATE, name="confirming_rate", description="learning rate for surprises that fit the cue"
)
CONFLICTING_RATE = replace(
    LEARNING_RATE, name="conflicting_rate", description="learning rate for surprises against the cue"
)


def unaffected_step(state: Any, p: Any, trial: Any) -> Step:
    return Step(trial.stimulus, expectation=p.initial_expectation, prediction=p.initial_expectation)


def fixed_step(state: Any, p: Any, trial: Any) -> Step:
    return learn(state, trial.stimulus, p.expectation_weight, 0.0)


def confirmation_step(state: Any, p: Any, trial: Any) -> Step:
    """More pain than expected confirms a high cue, and less confirms a low one."""
    confirms = trial.cue_direction * (trial.stimulus - state.expectation) > 0
    rate = np.where(confirms, p.confirming_rate, p.conflicting_rate)
    return learn(state, trial.stimulus, p.expectation_weight, rate)


def fading_step(state: Any, p: Any, trial: Any) -> Step:
    weight = p.expectation_weight * fade(trial.stimulus - state.expectation, p.fading_distance)
    return learn(state, trial.stimulus, weight, p.learning_rate)


def _learner(
    name: str,
    parameters: tuple[Parameter, ...],
    step: Any,
    description: str,
    controls: dict[str, Any],
    citation: str = JEPMA,
) -> Model:
    return Model(
        name,
        (*parameters, CUE_EXPECTATION),
        step,
        start_expecting,
        "learned-cue",
        (),
        description,
        citation,
        controls=controls,
    )


NONE = Model(
    "learned-none",
    (CUE_EXPECTATION,),
    unaffected_step,
    task="learned-cue",
    description="cues set expectations but leave perception alone",
    citation=JEPMA,
)
FIXED = _learner(
    "learned-fixed",
    (EXPECTATION_WEIGHT,),
    fixed_step,
    "each cue has a fixed pull on perception",
    {"expectation": NONE},
)
ONLY = _learner(
    "learned-only",
    (LEARNING_RATE,),
    rl_step,
    "learns each cue, but expectations leave perception alone",
    {"learning": NONE},
)
RL = _learner(
    "learned-RL",
    (LEARNING_RATE, EXPECTATION_WEIGHT),
    erl_step,
    "learns each cue at a fixed rate",
    {"expectation": ONLY, "learning": FIXED},
)
_CONTROLS = {"expectation": {"expectation_weight": 0.0}, "learning": FIXED}
KF = replace(
    EKF,
    name="learned-KF",
    parameters=tuple(CUE_EXPECTATION if p is INITIAL_EXPECTATION else p for p in EKF.parameters),
    task="learned-cue",
    description="learns each cue faster when uncertain",
    citation=JEPMA,
    published=None,
    controls=_CONTROLS | {"uncertainty": RL},
)
CONFIRMATION = _learner(
    "learned-confirmation",
    (CONFIRMING_RATE, CONFLICTING_RATE, EXPECTATION_WEIGHT),
    confirmation_step,
    "learns at different rates from surprises that fit and contradict the cue",
    _CONTROLS | {"confirmation": RL},
)
FADING = _learner(
    "learned-fading",
    (LEARNING_RATE, EXPECTATION_WEIGHT, FADING_DISTANCE),
    fading_step,
    "as learned-RL, and a cue counts less when the stimulus is far from it",
    {"expectation": ONLY, "learning": {"learning_rate": 0.0}},
    HIRD,
)
