"""A model's parameter: its range, its prior, and its units."""

import math
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from painfit.errors import InputError

Value = Any  # a number, an array, or a value that the engine is tracing

# How a value changes with the rating scale. Models are written for a scale of 0 to 100.
Unit = Literal["none", "rating", "points", "squared points"]


@dataclass(frozen=True)
class Parameter:
    """One number per person, kept inside `bounds` by a logistic link.

    `typical` is the 95% prior interval for the group's median. `spread` scales the prior for differences
    between people: at 1, they are expected to be about as large as the uncertainty about that median.
    With `log`, the link works on ratios, which suits noise and variances.
    """

    name: str
    bounds: tuple[float, float] = (0.0, 1.0)
    typical: tuple[float, float] | None = None
    description: str = ""
    log: bool = False
    unit: Unit = "none"
    spread: float = 1.0
    per_cue: bool = False  # one for each cue label
    shared: bool = False  # one for the whole group
    fixed: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "bounds", tuple(self.bounds))
        object.__setattr__(self, "typical", self.typical and tuple(self.typical))
        low, high = self.bounds
        if not (math.isfinite(high - low) and low < high) or (self.log and low <= 0):
            raise InputError(
                f"Parameter {self.name!r} has bounds {self.bounds}. Give two finite numbers, the lower "
                "first, and above 0 when log=True."
            )
        if self.typical and not low < self.typical[0] < self.typical[1] < high:
            raise InputError(
                f"The prior interval for {self.name!r} must rise, and lie strictly inside its bounds "
                f"({low:g} to {high:g} on a rating scale of 0 to 100); it is {self.typical}."
            )
        if self.fixed is not None and not low <= self.fixed <= high:
            raise InputError(
                f"{self.name!r} cannot be {self.fixed:g}. Choose a value from {low:g} to {high:g}."
            )
        if not self.spread > 0:
            raise InputError(f"The spread of {self.name!r} must be above 0; it is {self.spread}.")

    def from_link(self, effect: Value) -> Value:
        low, high = self._ends
        value = low + (high - low) / (1 + np.exp(-np.maximum(effect, -200.0)))
        return np.exp(value) if self.log else value

    def to_link(self, value: Value) -> Value:
        low, high = self._ends
        share = np.clip(((np.log(value) if self.log else value) - low) / (high - low), 1e-12, 1 - 1e-12)
        return np.log(share / (1 - share))

    @property
    def prior(self) -> tuple[float, float]:
        """The mean and SD of the group's median on the link scale."""
        low, high = map(float, map(self.to_link, self.typical)) if self.typical else (-2.94, 2.94)
        return (low + high) / 2, (high - low) / (2 * 1.96)

    @property
    def link_per_log(self) -> float:
        """The link's slope in the logarithm, at the prior's centre."""
        (low, high), share = self._ends, 1 / (1 + math.exp(-self.prior[0]))
        return 1 / ((high - low) * share * (1 - share))

    @property
    def _ends(self) -> tuple[float, float]:
        return (math.log(self.bounds[0]), math.log(self.bounds[1])) if self.log else self.bounds


def unit_map(unit: Unit, rating_range: tuple[float, float]) -> tuple[float, float]:
    """The offset and factor that take a value from the models' scale to the study's."""
    factor = (rating_range[1] - rating_range[0]) / 100
    power = {"none": 0, "rating": 1, "points": 1, "squared points": 2}[unit]
    return (rating_range[0] if unit == "rating" else 0.0), factor**power
