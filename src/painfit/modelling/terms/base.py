"""The two kinds of term. Each method works on traced values, as a model's step does."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from painfit.modelling.outcomes import Answer, Forecast
from painfit.modelling.parameter import Parameter, Value

Memory = dict[str, Value]


@dataclass(frozen=True)
class Term:
    name: str
    parameters: tuple[Parameter, ...]
    columns: tuple[str, ...] = ()  # those that it reads, which `from_table` makes
    memory: tuple[str, ...] = ()  # what it carries from one trial to the next

    def from_table(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        return {}

    def start(self, p: Any, trial: Any) -> Memory:
        """The memory at the start of a block."""
        return {}


@dataclass(frozen=True)
class StimulusTerm(Term):
    """Changes the stimulus before the model sees it, so people learn from what they felt.

    Its memory keeps what `start` gave for the whole block.
    """

    def feel(self, stimulus: Value, p: Any, trial: Any, memory: Any) -> Value:
        raise NotImplementedError


@dataclass(frozen=True)
class AnswerTerm(Term):
    """Changes the forecast of an answer, and leaves beliefs alone. Each outcome has its own parameters."""

    outcomes: tuple[str, ...] | None = None  # the only ones that it applies to

    def adjust(self, forecast: Forecast, p: Any, trial: Any, memory: Any) -> Forecast:
        return forecast

    def remember(self, answer: Answer, error: Value, p: Any, memory: Any) -> Memory:
        """The memory after an answer, which missed its final forecast by `error`."""
        return {}
