"""The same stimulus feels weaker or stronger as a block goes on."""

from typing import Any

import pandas as pd

from painfit.data.trials import block_keys
from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.terms.base import StimulusTerm

SENSITISATION = Parameter(
    "sensitisation",
    (-100, 100),
    (-20, 20),
    "drift of the felt stimulus over a block; below 0 is habituation",
    unit="points",
)


class LinearDrift(StimulusTerm):
    """What `+habituation` adds to a model."""

    def from_table(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        blocks = table.groupby(block_keys(table), sort=False)
        return {"block_position": (blocks.cumcount() + 0.5) / blocks["stimulus"].transform("size") - 0.5}

    def feel(self, stimulus: Value, p: Any, trial: Any, memory: Any) -> Value:
        return stimulus + p.sensitisation * trial.block_position


LINEAR_DRIFT = LinearDrift("linear-drift", (SENSITISATION,), ("block_position",))
