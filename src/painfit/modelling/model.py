"""What a model is: a list of parameters, and one function that steps through a trial."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from painfit.errors import InputError
from painfit.modelling.parameter import Parameter, Unit, Value
from painfit.tasks import TASKS


@dataclass(frozen=True)
class Step:
    """What a person makes of one trial. All values are on a rating scale of 0 to 100."""

    percept: Value  # the mean of a perception rating
    state: Mapping[str, Value] = field(default_factory=dict)  # beliefs after the trial
    expectation: Value = None  # before the stimulus; the mean of an expectation rating
    prediction: Value = None  # the mean of a prediction rating; by default the new state's "expectation"
    learning_rate: Value = None
    noise: Value = None  # the ratings' scale, in a model that needs no `response_noise`
    alternative: tuple[Value, Value] | None = None  # a rival percept, and the probability that it is reported
    sources: tuple[
        tuple[Value, Value], ...
    ] = ()  # (centre, variance) pairs, for the published cued likelihood


@dataclass(frozen=True)
class Derived:
    """A quantity computed from a person's parameters. It is reported, and the step may use it."""

    name: str
    compute: Callable[[Any], Value]
    description: str = ""
    unit: Unit = "none"
    bounds: tuple[float, float] | None = None  # where it cannot leave a range, such as 0 to 1 for a share


def _no_state(p: Any) -> dict[str, Value]:
    return {}


@dataclass(frozen=True)
class Model:
    """`start(p)` gives the beliefs at the start of a block, and `step(state, p, trial)` returns a `Step`.

    In the learned-cue task each cue has its own state, and `step` sees that of the cue shown.
    """

    name: str
    parameters: tuple[Parameter, ...]
    step: Callable[[Any, Any, Any], Step]
    start: Callable[[Any], Mapping[str, Value]] = _no_state
    task: str = "sequence"
    derived: tuple[Derived, ...] = ()
    description: str = ""
    citation: str = ""
    published: "Model | None" = None  # the paper's own parameters, where they differ
    # For each mechanism that it claims: a model that lacks only that, or the values that switch it off.
    controls: Mapping[str, Any] = field(default_factory=dict, compare=False, repr=False)

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        object.__setattr__(self, "derived", tuple(self.derived))
        if self.task not in TASKS:
            raise InputError(f"Model {self.name!r} has task {self.task!r}. Choose from {', '.join(TASKS)}.")
        names = [p.name for p in self.parameters] + [d.name for d in self.derived]
        for name in names:
            if names.count(name) > 1 or not name.isidentifier():
                raise InputError(
                    f"Model {self.name!r} cannot have a parameter {name!r}. Use each name once, "
                    "with only letters, digits and underscores."
                )
        controls = {
            claim: control
            if isinstance(control, Model)
            else self.holding(f"{self.name} without {claim}", control)
            for claim, control in self.controls.items()
        }
        if any(control.task != self.task for control in controls.values()):
            raise InputError(
                f"A control of model {self.name!r} is for another task. Give it task={self.task!r}."
            )
        object.__setattr__(self, "controls", controls)

    def holding(self, name: str, values: Mapping[str, float]) -> "Model":
        """This model with some parameters fixed."""
        if unknown := set(values) - {p.name for p in self.parameters}:
            raise InputError(
                f"A control of model {self.name!r} holds {unknown.pop()!r}, which is no parameter of it."
            )
        parameters = tuple(replace(p, fixed=values.get(p.name, p.fixed)) for p in self.parameters)
        return replace(self, name=name, parameters=parameters, published=None, controls={})


class Values:
    """Named values, read as attributes. A wrong name gets a message that lists the right ones."""

    def __init__(self, kind: str, values: Mapping[str, Value]) -> None:
        self.__dict__.update(values)
        self._kind = kind

    def __getattr__(self, name: str) -> Value:
        if name.startswith("_"):
            raise AttributeError(name)
        known = ", ".join(key for key in self.__dict__ if not key.startswith("_")) or "none"
        raise InputError(f"The model asks for the {self._kind} {name!r}, but the ones it has are: {known}.")

    def __getitem__(self, name: str) -> Value:
        return getattr(self, name)
