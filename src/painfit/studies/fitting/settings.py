"""The choices that make up an analysis, checked before any work starts."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from numbers import Integral
from pathlib import Path
from typing import Any

from painfit.data.columns import find
from painfit.data.options import names_in
from painfit.data.trials import Trials
from painfit.errors import InputError
from painfit.modelling import registry
from painfit.modelling.model import Model
from painfit.modelling.registry import Choice
from painfit.modelling.responses import DEFAULT_RESPONSE, RESPONSES
from painfit.modelling.terms import REMOVABLE
from painfit.tasks import TASKS

METHODS = ("recommended", "published")
SCALINGS = ("model", "two-step", "none")
LIMITS = {"seed": (0, 2**63), "chains": (1, 64), "warmup": (20, 100_000), "draws": (10, 100_000)}
_COLUMN_IN_FORMULA = re.compile(r"`[^`]+`|\b[^\W\d][\w.]*+(?!\()")


@dataclass(frozen=True)
class Settings:
    """None means: decided by the data and the method, in `for_data`."""

    models: Sequence[str | Path | Model] | None = None
    by: str | None = None
    method: str = "recommended"
    response: str | None = None
    scaling: str | None = None
    effects: str | None = None
    priors: Mapping[str, Sequence[float]] = field(default_factory=dict)  # low, high and perhaps spread
    fix: Mapping[str, float] = field(default_factory=dict)
    share: Sequence[str] = ()
    without: Sequence[str] = ()
    seed: int = 1
    chains: int = 4
    warmup: int | None = None
    draws: int | None = None
    compare: bool = True

    @classmethod
    def from_options(cls, *layers: Mapping[str, Any]) -> "Settings":
        """Later layers win. An option that is None is left as it was."""
        options = {name: value for layer in layers for name, value in layer.items() if value is not None}
        known = [item.name for item in fields(cls)]
        for name in options.keys() - set(known):
            raise InputError(f"There is no setting {name!r}. The settings are: {', '.join(known)}.")
        for name in ("models", "share", "without"):
            if name in options:
                given = options[name]
                options[name] = [given] if isinstance(given, Model | Path) else names_in(given)
        if options.get("models") == []:
            raise InputError("--models names no model. Give some from `painfit models`, or leave it out.")
        return cls(**options)

    def __post_init__(self) -> None:
        for name, allowed in (("method", METHODS), ("response", RESPONSES), ("scaling", SCALINGS)):
            require_one_of(name, getattr(self, name), allowed)
        for word in self.without:
            require_one_of("without", word, REMOVABLE)
        for name, (low, high) in LIMITS.items():
            value = getattr(self, name)
            if value is not None and not (isinstance(value, Integral) and low <= int(value) <= high):
                raise InputError(f"--{name} is {value!r}. Give a whole number from {low:,} to {high:,}.")
        if self.published and (self.effects or self.priors or self.fix or self.share):
            raise InputError(
                "--method published repeats the papers' analyses, so it takes no --effects, --prior, --fix "
                "or --share. Use the default method for those."
            )

    @property
    def published(self) -> bool:
        return self.method == "published"

    def spelled_as(self, headings: Iterable[str]) -> "Settings":
        """With the columns in `by` and `effects` as the table has them, whatever their letter case."""
        names = list(headings)

        def respelled(match: re.Match[str]) -> str:
            written = match[0].strip("`")
            name = find(written, names) or written
            return match[0] if name == written else name if name.isidentifier() else f"`{name}`"

        effects = self.effects and _COLUMN_IN_FORMULA.sub(respelled, self.effects)
        return replace(self, by=self.by and (find(self.by, names) or self.by), effects=effects)

    def for_data(self, trials: Trials) -> "Settings":
        task = TASKS[trials.task]
        if self.published and not task.published:
            raise InputError(
                f"Neither paper has the {task.title}, so --method published does not apply. Leave it out."
            )
        on_scale = task.stimulus_on_scale or (trials.stimulus_range is not None)
        if task.stimulus_on_scale and self.scaling not in (None, "none"):
            raise InputError(f"The {task.title} takes its scale from --stimulus-range. Leave out --scaling.")
        if self.published and self.scaling == "model":
            raise InputError(
                "--method published scales the stimulus in two steps. Leave out --scaling model."
            )
        table = trials.table
        per_visit = (
            self.published
            and task.published_individually
            and "session" in table
            and table["session"].nunique() > 1
        )
        spelled = self.spelled_as(table.columns)
        return replace(
            spelled,
            by=spelled.by or ("session" if per_visit else None),
            response=self.response or ("normal" if self.published else DEFAULT_RESPONSE),
            scaling=self.scaling or ("none" if on_scale else "two-step" if self.published else "model"),
        )

    def choices(self, task: str) -> list[Choice]:
        wanted = self.models or (registry.PUBLISHED if self.published else registry.DEFAULTS)[task]
        choices = list(dict.fromkeys(choice for item in wanted for choice in registry.find_models(item)))
        names = [(model.name.lower(), habituation) for model, habituation in choices]
        for (model, _), name in zip(choices, names, strict=True):
            if names.count(name) > 1:
                raise InputError(f"Two different models are called {model.name!r}. Rename one.")
            if model.task != task:
                fitting = [m.name for m in registry.MODELS.values() if m.task == task]
                raise InputError(
                    f"Model {model.name!r} is for a table that {TASKS[model.task].table_has}, "
                    f"but this one {TASKS[task].table_has}. Choose from {', '.join(fitting)}."
                )
        return choices

    def as_published(self, models: Sequence[Model]) -> "Settings":
        """These models by the published method, with the same sampling and no comparison."""
        sampling = {name: getattr(self, name) for name in LIMITS}
        return Settings(models, method="published", compare=False, **sampling)

    def as_record(self) -> dict[str, Any]:
        """The settings as JSON values. A model file is named without its folder."""
        record = {item.name: getattr(self, item.name) for item in fields(self)}
        if self.models:
            record["models"] = [m.name if isinstance(m, Model) else Path(m).name for m in self.models]
        return record


def refuse_unused(job: str, options: Mapping[str, Any], names: Iterable[str]) -> None:
    """An option that would change nothing is a mistake, which should not pass in silence."""
    for name in names:
        if options.get(name) is not None:
            raise InputError(f"{job} has no use for {name!r}. Leave that option out.")


def settings_besides(*used: str) -> list[str]:
    return [item.name for item in fields(Settings) if item.name not in used]


def require_one_of(option: str, value: Any, allowed: Iterable[str]) -> None:
    if value is not None and value not in allowed:
        raise InputError(f"--{option} is {value!r}. Choose from {', '.join(allowed)}.")
