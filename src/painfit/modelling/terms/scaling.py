"""Each person's own line from the stimulus, which comes as a z-score, to the rating scale."""

from typing import Any

from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.terms.base import StimulusTerm

STIMULUS_LEVEL = Parameter(
    "stimulus_level",
    (-20, 120),
    (15, 85),
    "rating that a person's average stimulus stands for",
    unit="rating",
)
# The prior reaches nearly to 0. Otherwise flat ratings would be put down to an expectation weight of 1.
STIMULUS_GAIN = Parameter(
    "stimulus_gain", (0, 100), (0.2, 40), "rating points per SD of the stimulus", unit="points", spread=0.6
)


class Scaling(StimulusTerm):
    def feel(self, stimulus: Value, p: Any, trial: Any, memory: Any) -> Value:
        return p.stimulus_level + p.stimulus_gain * stimulus


SCALING = Scaling("scaling", (STIMULUS_LEVEL, STIMULUS_GAIN))
