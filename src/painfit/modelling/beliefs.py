"""A model's own part of a trial: its step, run on the beliefs about the cue that is shown."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from painfit.errors import InputError
from painfit.modelling.model import Model, Step, Values
from painfit.modelling.parameter import Parameter, Value

EARLIER_ANSWERS = ("last_rating", "has_last_rating", "last_expectation", "has_last_expectation")


def shows(cue_type: str, number: int) -> str:
    """The column that is 1 where a cue is shown."""
    return f"shows {number} of {cue_type}"


class _AnyTrial:
    """Stands in for a trial, to learn which columns a step reads."""

    def __init__(self) -> None:
        self._read: dict[str, None] = {}

    def __getattr__(self, name: str) -> float:
        self._read[name] = None
        return np.float64(1.0)

    __getitem__ = __getattr__


class Outline(NamedTuple):
    """What one step at ordinary values shows of a model."""

    step: Step
    state: tuple[str, ...]
    reads: tuple[str, ...]
    predicted_by: str | None  # the belief that a prediction rating reports


@dataclass(frozen=True)
class Beliefs:
    """Without cues there is one set of beliefs."""

    model: Model
    cues: tuple[str, ...] = ()  # their types, each with its own parameters
    per_type: int = 1  # cues, each with its own beliefs

    @property
    def _each_cue(self) -> list[tuple[str, int]]:
        return [(cue, number) for cue in self.cues for number in range(self.per_type)]

    @cached_property
    def outline(self) -> Outline:
        p = self.named({q.name: np.float64(q.from_link(q.prior[0])) for q in self.model.parameters})
        start, trial = (
            {name: np.float64(value) + 0 for name, value in self.model.start(p).items()},
            _AnyTrial(),
        )
        with np.errstate(all="ignore"):
            step = self.model.step(Values("state", start), p, trial)
        if not isinstance(step, Step) or set(step.state) != set(start):
            raise InputError(
                f"The step of model {self.model.name!r} must return painfit.Step(percept, state), where "
                f"state has the same names as `start` gives: {sorted(start)}."
            )
        if forbidden := {"rating", "expectation"} & set(trial._read):
            raise InputError(
                f"Model {self.model.name!r} reads trial.{forbidden.pop()}. That is what the model predicts: "
                "a step can read only earlier answers, as trial.last_rating and trial.last_expectation."
            )
        expecting = next((name for name, value in start.items() if value is step.expectation), None)
        predicted_by = "expectation" if "expectation" in start else expecting
        return Outline(step, tuple(start), tuple(trial._read), predicted_by)

    @property
    def can_predict(self) -> bool:
        """A model without beliefs predicts its percept. Any other must show which belief it reports."""
        step, state, _, predicted_by = self.outline
        return not state or predicted_by is not None or step.prediction is not None

    @property
    def parameters(self) -> list[Parameter]:
        own = []
        for parameter in self.model.parameters:
            labels = [f"[{cue}]" for cue in self.cues] if parameter.per_cue and self.cues else [""]
            own += [replace(parameter, name=parameter.name + label) for label in labels]
        return own

    @property
    def columns(self) -> list[str]:
        return [
            *(name for name in self.outline.reads if name not in EARLIER_ANSWERS),
            *(shows(*cue) for cue in self._each_cue),
        ]

    @property
    def reads_answers(self) -> bool:
        return any(name in EARLIER_ANSWERS for name in self.outline.reads)

    @property
    def n_state(self) -> int:
        return len(self.outline.state) * max(len(self._each_cue), 1)

    def named(self, values: Mapping[str, Value]) -> Any:
        """The parameters as a step reads them, with those derived from them."""
        p = Values("parameter", values)
        for derived in self.model.derived:
            setattr(p, derived.name, derived.compute(p))
        return p

    def step(
        self, values: dict[str, Value], state: Iterator[Value], trial: dict[str, Value]
    ) -> tuple[Step, list[Value]]:
        """The model's step with its prediction filled in, and every cue's beliefs afterwards."""
        names = self.outline.state
        per_cue = [q.name for q in self.model.parameters if q.per_cue]
        shown = [trial[shows(*cue)] for cue in self._each_cue] or [1.0]
        own = [{name: values[f"{name}[{cue}]"] for name in per_cue} for cue, _ in self._each_cue] or [{}]
        held = []
        for mine in own:
            start = self.model.start(self.named(values | mine))
            held.append({name: np.where(trial["starts_block"], start[name], next(state)) for name in names})

        def pick(options: list[dict[str, Value]]) -> dict[str, Value]:
            chosen = options[0]
            for is_shown, option in zip(shown[1:], options[1:], strict=True):
                chosen = {name: np.where(is_shown, option[name], chosen[name]) for name in option}
            return chosen

        step = self.model.step(
            Values("state", pick(held)), self.named(values | pick(own)), Values("column", trial)
        )
        if step.prediction is None:
            predicted_by = self.outline.predicted_by
            step = replace(step, prediction=step.state[predicted_by] if predicted_by else step.percept)
        pairs = zip(shown, held, strict=True)
        return step, [
            np.where(is_shown, step.state[name], mine[name]) for is_shown, mine in pairs for name in names
        ]
