"""Errors that last: a drift that carries over from trial to trial, and an offset for each block.

In units of the ratings' noise, an error is offset + drift + white noise. The drift is AR(1), and it and the
white noise have variances that add up to 1. A Kalman filter integrates out the drift and the offset, exactly
so for normal errors. With heavier tails it takes a large error to last as a small one does, as real ones
do. A filter that discounted them would leave them to anchoring, which would then hide expectation.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from painfit.modelling.outcomes import Answer, Forecast
from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.terms.base import AnswerTerm, Memory

CARRIED_SHARE = Parameter(
    "carry_over", (0, 1), (0.05, 0.9), "share of the scatter's variance that lasts beyond one trial"
)
PERSISTENCE = Parameter("error_persistence", (0, 1), (0.3, 0.95), "what is left of that part a trial later")
OFFSET_RATIO = Parameter(
    "block_offset",
    (0.02, 10),
    (0.1, 1.5),
    "SD of the offsets between a person's blocks, relative to the scatter",
    log=True,
    shared=True,
)


class _Filter(NamedTuple):
    """What is believed of the errors before an answer."""

    drift: Value
    drift_variance: Value
    offset: Value = 0.0
    offset_variance: Value = 0.0
    covariance: Value = 0.0

    def error_variance(self, p: Any) -> Value:
        return self.drift_variance + 2 * self.covariance + self.offset_variance + (1 - p.carry_over)


class CarryOver(AnswerTerm):
    def start(self, p: Any, trial: Any) -> Memory:
        offset_variance = p.block_offset**2 if OFFSET_RATIO in self.parameters else 0.0
        return _Filter(0.0, p.carry_over, 0.0, offset_variance)._asdict()

    def adjust(self, forecast: Forecast, p: Any, trial: Any, memory: Any) -> Forecast:
        now = self._filter(memory)
        expected_error = np.exp(forecast.log_scale) * (now.drift + now.offset)
        log_scale = forecast.log_scale + np.log(now.error_variance(p)) / 2
        return replace(forecast.moved(lambda mean: mean + expected_error), log_scale=log_scale)

    def remember(self, answer: Answer, surprise: Value, p: Any, memory: Any) -> Memory:
        now, kept = self._filter(memory), p.error_persistence
        per_sd = answer.given / np.sqrt(now.error_variance(p))
        drift_gain = (now.drift_variance + now.covariance) * per_sd
        offset_gain = (now.offset_variance + now.covariance) * per_sd
        return _Filter(
            drift=kept * (now.drift + drift_gain * surprise),
            drift_variance=kept**2 * (now.drift_variance - drift_gain**2) + (1 - kept**2) * p.carry_over,
            offset=now.offset + offset_gain * surprise,
            offset_variance=now.offset_variance - offset_gain**2,
            covariance=kept * (now.covariance - drift_gain * offset_gain),
        )._asdict()

    def _filter(self, memory: Any) -> _Filter:
        return _Filter(*(memory[name] for name in self.memory))


# With one block, a person's offset cannot be told from the level of their ratings.
CARRY_OVER = CarryOver("carry-over", (CARRIED_SHARE, PERSISTENCE), memory=("drift", "drift_variance"))
CARRY_OVER_AND_OFFSETS = CarryOver(
    "carry-over-and-offsets", (CARRIED_SHARE, PERSISTENCE, OFFSET_RATIO), memory=_Filter._fields
)
