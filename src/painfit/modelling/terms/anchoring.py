"""An answer stays near the last one given, whatever was felt. That looks much like expectation."""

from typing import Any

import numpy as np

from painfit.modelling.outcomes import Answer, Forecast
from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.terms.base import AnswerTerm, Memory

# It may be negative, so that people who do not anchor are not at a bound.
ANCHORING_SHARE = Parameter(
    "anchoring", (-1, 1), (-0.3, 0.3), "share of the way that an answer moves toward the last one"
)


class LastAnswer(AnswerTerm):
    """Keeps the block's latest answer, which a step can read as `trial.last_rating`."""

    def start(self, p: Any, trial: Any) -> Memory:
        return {"last": 50.0, "has_last": 0.0}

    def remember(self, answer: Answer, error: Value, p: Any, memory: Any) -> Memory:
        return {
            "last": np.where(answer.given, answer.value, memory.last),
            "has_last": np.where(answer.given, 1.0, memory.has_last),
        }


class Anchoring(LastAnswer):
    def adjust(self, forecast: Forecast, p: Any, trial: Any, memory: Any) -> Forecast:
        return forecast.moved(lambda mean: mean + p.anchoring * memory.has_last * (memory.last - mean))


LAST_ANSWER = LastAnswer("last-answer", (), memory=("last", "has_last"))
ANCHORING = Anchoring("anchoring", (ANCHORING_SHARE,), memory=LAST_ANSWER.memory)
