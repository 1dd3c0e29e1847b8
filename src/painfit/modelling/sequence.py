"""Learners for sequences of stimuli (Onysk et al. 2024), and the volatile Kalman filter."""

from dataclasses import replace
from typing import Any

import numpy as np

from painfit.modelling.model import Derived, Model, Step
from painfit.modelling.parameter import Parameter, Value

ONYSK = "Onysk et al. (2024)"
LARGEST_RATIO = 50  # a rate near 1 implies ratios so large that they would have no finite mean

LEARNING_RATE = Parameter(
    "learning_rate", (0, 1), (0.05, 0.95), "share of each surprise that moves the expectation"
)
EXPECTATION_WEIGHT = Parameter(
    "expectation_weight", (0, 1), (0.05, 0.9), "share of the percept that comes from expectation"
)
INITIAL_EXPECTATION = Parameter(
    "initial_expectation", (0, 100), (15, 85), "expectation at the start of a block", unit="rating"
)
INITIAL_UNCERTAINTY_RATIO = Parameter(
    "initial_uncertainty_ratio",
    (1 / LARGEST_RATIO, LARGEST_RATIO),
    (0.2, 5),
    "uncertainty at the start of a block, relative to its long-run level",
    log=True,
)
CONSTANT_RATING = Parameter("constant_rating", (0, 100), (15, 85), "the rating always given", unit="rating")


def start_expecting(p: Any) -> dict[str, Value]:
    return {"expectation": p.initial_expectation}


def learn(state: Any, stimulus: Value, weight: Value, rate: Value, **beliefs: Value) -> Step:
    """Perceive a mix of stimulus and expectation, and learn from that percept (Onysk, Eq. 4, 7, 8)."""
    percept = stimulus + weight * (state.expectation - stimulus)
    expectation = state.expectation + rate * (percept - state.expectation)
    return Step(percept, {"expectation": expectation, **beliefs}, state.expectation, learning_rate=rate)


def rl_step(state: Any, p: Any, trial: Any) -> Step:
    return learn(state, trial.stimulus, 0.0, p.learning_rate)


def erl_step(state: Any, p: Any, trial: Any) -> Step:
    return learn(state, trial.stimulus, p.expectation_weight, p.learning_rate)


def random_step(state: Any, p: Any, trial: Any) -> Step:
    return Step(p.constant_rating, expectation=p.constant_rating)


def _kalman(state: Any, stimulus: Value, sensory: Value, stochastic: Value, volatile: Value) -> Step:
    """Onysk, Eq. 29 to 37. The last three arguments and `state.uncertainty` are variances."""
    noise = sensory + stochastic
    total = noise + state.uncertainty
    rate = state.uncertainty / (stochastic + state.uncertainty)
    return learn(
        state, stimulus, sensory / total, rate, uncertainty=state.uncertainty * noise / total + volatile
    )


def _kalman_models(name: str, weighted: bool, description: str, controls: dict[str, Model]) -> Model:
    """Scaling all four SDs together changes no prediction, so the data fix only their ratios.

    Those ratios map one to one onto the long-run learning rate and expectation weight, which are fitted.
    """

    def long_run(p: Any) -> Value:  # the belief's variance, in units of stochasticity squared
        return p.learning_rate / np.maximum(1 - p.learning_rate, 1e-12)

    def sensory(p: Any) -> Value:
        odds = p.expectation_weight / np.maximum(1 - p.expectation_weight, 1e-12) if weighted else 0.0
        return odds * (1 + long_run(p))

    def volatile(p: Any) -> Value:
        return long_run(p) ** 2 / (sensory(p) + 1 + long_run(p))

    def start(p: Any) -> dict[str, Value]:
        return start_expecting(p) | {"uncertainty": p.initial_uncertainty_ratio**2 * long_run(p)}

    def step(state: Any, p: Any, trial: Any) -> Step:
        return _kalman(state, trial.stimulus, sensory(p), 1.0, volatile(p))

    def published_start(p: Any) -> dict[str, Value]:
        return start_expecting(p) | {"uncertainty": p.initial_uncertainty**2}

    def published_step(state: Any, p: Any, trial: Any) -> Step:
        sensory = p.sensory_noise**2 if weighted else 0.0
        return _kalman(state, trial.stimulus, sensory, p.stochasticity**2, p.volatility**2)

    def sd(name: str, meaning: str) -> Parameter:
        return Parameter(name, (1e-3, 1e3), (0.3, 10), meaning, log=True, unit="points")

    def ratio(name: str, variance: Any, meaning: str) -> Derived:
        return Derived(
            name,
            lambda p: np.minimum(np.sqrt(variance(p)), LARGEST_RATIO),
            f"{meaning}, relative to stochasticity",
        )

    def long_run_value(parameter: Parameter) -> Parameter:
        return replace(parameter, description=f"long-run {parameter.description}")

    published = (
        *([sd("sensory_noise", "believed noise of the senses")] if weighted else []),
        sd("stochasticity", "believed trial-to-trial noise of the stimulus"),
        sd("volatility", "believed drift of the stimulus's mean"),
        INITIAL_EXPECTATION,
        sd("initial_uncertainty", "uncertainty at the start of a block"),
    )
    rates = [long_run_value(LEARNING_RATE)]
    ratios = [ratio("volatility_ratio", volatile, "believed drift")]
    if weighted:
        rates.append(long_run_value(EXPECTATION_WEIGHT))
        ratios.append(ratio("sensory_noise_ratio", sensory, "sensory noise"))
    return Model(
        name,
        (*rates, INITIAL_EXPECTATION, INITIAL_UNCERTAINTY_RATIO),
        step,
        start,
        derived=tuple(ratios),
        description=description,
        citation=ONYSK,
        controls=controls,
        published=Model(
            name, published, published_step, published_start, description=description, citation=ONYSK
        ),
    )


def volatile_start(p: Any) -> dict[str, Value]:
    """The filter starts with the uncertainty at which its initial volatility would hold it."""
    volatility = p.initial_volatility**2
    uncertainty = (np.sqrt(volatility**2 + 4 * volatility * p.observation_noise**2) - volatility) / 2
    return start_expecting(p) | {"uncertainty": uncertainty, "volatility": volatility}


def volatile_step(state: Any, p: Any, trial: Any) -> Step:
    """Piray and Daw (2020), Eq. 9 to 13, learning from the expectation-weighted percept."""
    prior = state.uncertainty + state.volatility
    rate = prior / (prior + p.observation_noise**2)
    uncertainty, covariance = (1 - rate) * prior, (1 - rate) * state.uncertainty
    change = rate * (1 - p.expectation_weight) * (trial.stimulus - state.expectation)
    observed = change**2 + state.uncertainty + uncertainty - 2 * covariance
    volatility = state.volatility + p.volatility_rate * (observed - state.volatility)
    return learn(
        state, trial.stimulus, p.expectation_weight, rate, uncertainty=uncertainty, volatility=volatility
    )


RL = Model(
    "RL",
    (LEARNING_RATE, INITIAL_EXPECTATION),
    rl_step,
    start_expecting,
    description="learns at a fixed rate; perception follows the stimulus alone",
    citation=ONYSK,
    controls={"learning": {"learning_rate": 0.0}},
)
ERL = Model(
    "eRL",
    (LEARNING_RATE, EXPECTATION_WEIGHT, INITIAL_EXPECTATION),
    erl_step,
    start_expecting,
    description="learns at a fixed rate; expectation shapes perception",
    citation=ONYSK,
    controls={"expectation": RL, "learning": {"learning_rate": 0.0}},
)
KF = _kalman_models(
    "KF",
    False,
    "learns faster when uncertain; perception follows the stimulus alone",
    {**RL.controls, "uncertainty": RL},
)
EKF = _kalman_models(
    "eKF",
    True,
    "learns faster when uncertain; expectation shapes perception",
    {**ERL.controls, "expectation": KF, "uncertainty": ERL},
)
RANDOM = Model("Random", (CONSTANT_RATING,), random_step, description="ignores the stimulus", citation=ONYSK)
VKF = Model(
    "VKF",
    (
        Parameter("volatility_rate", (0, 1), (0.03, 0.6), "how fast the believed volatility changes"),
        Parameter(
            "initial_volatility", (0.1, 100), (1.5, 15), "believed drift at first", log=True, unit="points"
        ),
        Parameter(
            "observation_noise",
            (0.1, 100),
            (1.5, 15),
            "believed trial-to-trial noise",
            log=True,
            unit="points",
        ),
        EXPECTATION_WEIGHT,
        INITIAL_EXPECTATION,
    ),
    volatile_step,
    volatile_start,
    description="learns faster after large changes; expectation shapes perception",
    citation="Piray and Daw (2020)",
    controls={**ERL.controls, "expectation": {"expectation_weight": 0.0}, "uncertainty": ERL},
)
