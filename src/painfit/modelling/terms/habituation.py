"""The same stimulus feels weaker or stronger as a block goes on."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.trials import block_keys
from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.terms.base import Memory, StimulusTerm

EARLY_EXCESS = Parameter(
    "habituation",
    (-100, 100),
    (-20, 20),
    "how much stronger a block's first stimulus feels than later ones will; below 0 is sensitisation",
    unit="points",
    spread=0.7,
)
TIME_CONSTANT = Parameter(
    "habituation_trials",
    (0.5, 200),
    (2, 40),
    "trials in which that difference falls to 37%",
    log=True,
    shared=True,
)
SITE_EXCESS = replace(
    EARLY_EXCESS,
    name="site_habituation",
    description="how much stronger the first stimulus on a site feels than later ones there will",
)
SITE_TIME_CONSTANT = replace(
    TIME_CONSTANT,
    name="site_habituation_trials",
    typical=(1, 10),
    description="stimuli on one site in which that difference falls to 37%",
)
SENSITISATION = Parameter(
    "sensitisation",
    (-100, 100),
    (-20, 20),
    "drift of the felt stimulus over a block; below 0 is habituation",
    unit="points",
)


@dataclass(frozen=True)
class Habituation(StimulusTerm):
    """An exponential course over the earlier stimuli of a block, or of one site in it (Jepma et al. 2014).

    It is zero in the middle of the block, so even a very slow course cannot stand in for a lasting bias.
    """

    within: tuple[str, ...] = ()  # columns whose levels each have their own count

    def from_table(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        blocks = [table[name] for name in block_keys(table)]
        earlier = table.groupby([*blocks, *self.within], sort=False, dropna=False).cumcount()
        return dict(zip(self.columns, (earlier, earlier.groupby(blocks).transform("mean")), strict=True))

    def start(self, p: Any, trial: Any) -> Memory:
        (_, time_constant), (_, middle) = self.parameters, self.columns
        return {"middle": np.exp(-trial[middle] / p[time_constant.name])}

    def feel(self, stimulus: Value, p: Any, trial: Any, memory: Any) -> Value:
        (excess, time_constant), (earlier, _) = self.parameters, self.columns
        return stimulus + p[excess.name] * (np.exp(-trial[earlier] / p[time_constant.name]) - memory.middle)


class LinearDrift(StimulusTerm):
    """What `+habituation` adds to a model."""

    def from_table(self, table: pd.DataFrame) -> dict[str, pd.Series]:
        blocks = table.groupby(block_keys(table), sort=False)
        return {"block_position": (blocks.cumcount() + 0.5) / blocks["stimulus"].transform("size") - 0.5}

    def feel(self, stimulus: Value, p: Any, trial: Any, memory: Any) -> Value:
        return stimulus + p.sensitisation * trial.block_position


HABITUATION = Habituation(
    "habituation", (EARLY_EXCESS, TIME_CONSTANT), ("earlier_stimuli", "mean_earlier_stimuli"), ("middle",)
)
SITE_HABITUATION = Habituation(
    "site-habituation",
    (SITE_EXCESS, SITE_TIME_CONSTANT),
    ("earlier_at_site", "mean_earlier_at_site"),
    ("middle",),
    within=("site",),
)
LINEAR_DRIFT = LinearDrift("linear-drift", (SENSITISATION,), ("block_position",))
