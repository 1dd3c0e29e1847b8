"""Ratings scatter more when people are less sure of them (Onysk et al. 2024)."""

from dataclasses import replace
from typing import Any

import pandas as pd

from painfit.modelling.outcomes import Forecast, Rating
from painfit.modelling.parameter import Parameter
from painfit.modelling.terms.base import AnswerTerm

CONFIDENCE_SCALE = Parameter(
    "confidence_scale",
    (0.1, 100),
    (0.5, 10),
    "the smaller it is, the more doubt adds to the scatter",
    log=True,
)


class Confidence(AnswerTerm):
    def from_table(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        """A missing confidence is taken to be the person's usual one, or else everyone's."""
        stated = table["confidence"]
        usual = stated.groupby(table["participant"]).transform("mean").fillna(stated.mean())
        return {"confidence": stated.fillna(usual).fillna(1.0)}

    def adjust(self, forecast: Forecast, p: Any, trial: Any, memory: Any) -> Forecast:
        doubt = (1 - trial.confidence) / p.confidence_scale
        return replace(forecast, log_scale=forecast.log_scale + doubt)


CONFIDENCE = Confidence("confidence", (CONFIDENCE_SCALE,), ("confidence",), outcomes=(Rating.name,))
