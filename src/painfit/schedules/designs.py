"""The built-in design of each task."""

import inspect
from collections.abc import Callable
from typing import Any

import pandas as pd

from painfit.errors import InputError
from painfit.schedules.cue import cue_schedule
from painfit.schedules.learned_cue import learned_cue_schedule
from painfit.schedules.sequence import sequence_schedule
from painfit.schedules.visits import Participants

DESIGNS: dict[str, Callable[..., pd.DataFrame]] = {
    "cue": cue_schedule,
    "sequence": sequence_schedule,
    "learned-cue": learned_cue_schedule,
}


def design_options(task: str) -> list[str]:
    """What this task's design takes, beyond what all do."""
    shared = inspect.signature(make_schedule).parameters
    return [name for name in inspect.signature(DESIGNS[task]).parameters if name not in shared]


def make_schedule(
    task: str, participants: Participants, seed: int = 1, sessions: int = 1, **options: Any
) -> pd.DataFrame:
    if task not in DESIGNS:
        raise InputError(f"The task is {task!r}; it must be one of {', '.join(DESIGNS)}.")
    allowed = design_options(task)
    if foreign := [name for name in options if name not in allowed]:
        raise InputError(f"The {task} design has no option {foreign[0]}. It has: {', '.join(allowed)}.")
    return DESIGNS[task](participants, seed=seed, sessions=sessions, **options)
