"""Errors that last: a drift that carries over from trial to trial, and an offset for each block.

An error is offset + drift + white noise. The drift is AR(1), and in units of the ratings' noise its variance
and the white noise's add up to 1. A Kalman filter integrates out the drift and the offset, exactly so for
normal errors of one size. A stray or doubtful answer's error lasts as any other does, as in real ratings. A
filter that discounted them would leave them to anchoring, which would then hide expectation.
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
    """What is believed of the errors before an answer: means in points, and relative variances."""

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
        log_scale = forecast.log_scale + np.log(now.error_variance(p)) / 2
        return replace(forecast.moved(lambda mean: mean + (now.drift + now.offset)), log_scale=log_scale)

    def remember(self, answer: Answer, error: Value, p: Any, memory: Any) -> Memory:
        now, kept = self._filter(memory), p.error_persistence
        with_drift, with_offset = now.drift_variance + now.covariance, now.offset_variance + now.covariance
        precision = answer.given / now.error_variance(p)
        drift_gain, offset_gain = with_drift * precision, with_offset * precision
        return _Filter(
            drift=kept * (now.drift + drift_gain * error),
            drift_variance=kept**2 * (now.drift_variance - drift_gain * with_drift)
            + (1 - kept**2) * p.carry_over,
            offset=now.offset + offset_gain * error,
            offset_variance=now.offset_variance - offset_gain * with_offset,
            covariance=kept * (now.covariance - drift_gain * with_offset),
        )._asdict()

    def _filter(self, memory: Any) -> _Filter:
        return _Filter(*(memory[name] for name in self.memory))


# With one block, a person's offset cannot be told from the level of their ratings.
CARRY_OVER = CarryOver("carry-over", (CARRIED_SHARE, PERSISTENCE), memory=("drift", "drift_variance"))
CARRY_OVER_AND_OFFSETS = CarryOver(
    "carry-over-and-offsets", (CARRIED_SHARE, PERSISTENCE, OFFSET_RATIO), memory=_Filter._fields
)
