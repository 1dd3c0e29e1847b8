"""What `simulate`, `recover` and `power` share: where a study's design and population come from."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painfit.data.limits import check_size
from painfit.data.options import names_in
from painfit.data.read import read_trials
from painfit.data.sources import Data
from painfit.data.trials import Trials, block_keys
from painfit.errors import InputError
from painfit.modelling import registry
from painfit.modelling.model import Model
from painfit.schedules.designs import design_options, make_schedule
from painfit.schedules.visits import require_count
from painfit.studies.fitting.comparison import preferred_model
from painfit.studies.fitting.inputs import require_unread, split_options
from painfit.studies.fitting.settings import Settings, refuse_unused, require_one_of
from painfit.studies.fitting.stored import FittedGroup
from painfit.studies.planning.assumptions import Assumptions, fitted_scenarios, stated_scenarios
from painfit.studies.planning.scenario import Scenario
from painfit.studies.storage.results import Results, read_results
from painfit.tasks import TASKS

POSTERIOR_DRAWS = 200
_INHERITED = ("method", "response", "scaling", "effects", "priors", "fix", "share", "without")


@dataclass(frozen=True)
class Plan:
    task: str
    own: Trials | None  # None for a built-in design
    earlier: Results | None
    settings: Settings
    assumed: Assumptions
    reading: dict[str, Any]

    @property
    def by(self) -> str | None:
        return self.earlier.manifest["settings"]["by"] if self.earlier else None

    def trials(
        self,
        participants: int | None = None,
        trials: int | None = None,
        sessions: int | None = None,
        options: Mapping[str, Any] | None = None,
    ) -> Trials:
        """The design at this size. `options` are those of `painfit.design`."""
        for name, count in (("participants", participants), ("trials", trials), ("sessions", sessions)):
            if count is not None:
                require_count(name, count)
        if self.own and options:
            raise InputError(f"{', '.join(options)} is for a built-in design. Add --task, or use --where.")
        if self.own:
            return resized(self.own, participants, trials, sessions)
        task = TASKS[self.task]
        people, options = participants or task.usual_participants, dict(options or {})
        if trials and "repeats" in design_options(self.task):
            one_repeat = make_schedule(self.task, 1, **options | {"repeats": 1})
            options["repeats"] = math.ceil(trials / len(one_repeat))  # what is over is cut below
        elif trials:
            options["trials"] = trials
        on_scale = {"stimulus_range": (0, 100)} if task.stimulus_on_scale and self.reading else {}
        schedule = make_schedule(
            self.task, people, seed=self.settings.seed, sessions=sessions or 1, **options
        )
        return resized(
            read_trials(schedule, need_ratings=False, **on_scale | self.reading), None, trials, None
        )

    def with_one_model(self) -> "Plan":
        """The stated model, or else the one that an earlier fit preferred, or the task's usual one."""
        if not self.settings.models:
            name = TASKS[self.task].usual_model
            if self.earlier:
                fitted = self.earlier.manifest["settings"]["models"]
                name = preferred_model(fitted, self.earlier.tables.get("comparison")) or fitted[0]
                _require_built_in([name])
            return replace(self, settings=replace(self.settings, models=[name]))
        if len(names := self.settings.choices(self.task)) > 1:
            raise InputError(f"Give one model to simulate from, not {len(names)}.")
        return self

    def analysis(self) -> Settings:
        """Settings that work on any machine: a model from a file is there as an object."""
        models = self.settings.models or (self.earlier and self.earlier.manifest["settings"]["models"])
        if models and not self.settings.models:
            _require_built_in(models)
        choices = replace(self.settings, models=models).choices(self.task) if models else []
        return replace(self.settings, models=[_portable(*choice) for choice in choices] or None, by=None)

    def refitting(self, scenarios: Sequence[Scenario]) -> Settings:
        """How replicates are fitted. Of an earlier fit's settings, only those that still apply are kept."""
        settings = self.analysis()
        if not self.earlier:
            return settings
        names = {p.name.partition("[")[0] for scenario in scenarios for p in scenario.observer.parameters}

        def applies(name: str) -> bool:
            return name.partition("[")[0] in names

        return replace(
            settings,
            effects=settings.effects if scenarios[0].design.coding.terms else None,
            priors={name: value for name, value in settings.priors.items() if applies(name)},
            fix={name: value for name, value in settings.fix.items() if applies(name)},
            share=list(filter(applies, settings.share)),
        )

    def record(self) -> dict[str, Any]:
        """What a manifest says about the design and the people."""
        source = "an earlier fit" if self.earlier else "stated and usual values"
        return asdict(self.assumed) | {
            "design": "own" if self.own else "built-in",
            "population": source,
            "levels_of": self.by,
        }

    def with_notes(self, results: Results) -> Results:
        """With what was left out or noticed in reading the user's own design."""
        if self.own:
            results.manifest["notes"], results.tables["exclusions"] = self.own.notes, self.own.exclusions
        return results

    def scenarios(
        self, trials: Trials, stimulus_sd: float | None = None, single_study: bool = False
    ) -> list[Scenario]:
        """One for each model and each level of a fit's `by`. A `single_study` has all the levels."""
        settings = self.analysis()
        if not self.earlier:
            return stated_scenarios(trials, settings, self.assumed, stimulus_sd)
        records, fitted = self.earlier.manifest["fits"], []
        for model, habituation in settings.choices(self.task):
            wanted = registry.choice_name(model, habituation)
            if not (names := [name for name, record in records.items() if record["model"] == wanted]):
                present = ", ".join(self.earlier.manifest["settings"]["models"])
                raise InputError(f"That fit has no model {wanted!r}. It has: {present}.")
            for group in (FittedGroup.from_results(self.earlier, name, [model]) for name in names):
                spaced = group.hyperparameters[:: max(len(group.hyperparameters) // POSTERIOR_DRAWS, 1)]
                fitted.append(replace(group, hyperparameters=spaced))
        return fitted_scenarios(
            trials, fitted, self.by, self.assumed, settings.seed, stimulus_sd, single_study
        )


def make_plan(
    task: str | None, data: Data | None, from_fit: str | Path | Results | None, options: Mapping[str, Any]
) -> Plan:
    """The design is `data` if given, then the built-in one of `task`, then that of the fit."""
    require_one_of("task", task, TASKS)
    given = {name: value for name, value in options.items() if value is not None}
    stated = {item.name: given.pop(item.name) for item in fields(Assumptions) if item.name in given}
    refuse_unused("A simulated study", given, ["by"])
    stated["groups"] = names_in(stated.get("groups", ()))
    earlier = read_results(from_fit) if isinstance(from_fit, str | Path) else from_fit
    own = None
    if earlier:
        if earlier.manifest["command"] != "fit":
            raise InputError(f"--from needs the output of painfit fit, not of {earlier.manifest['command']}.")
        before = earlier.manifest["settings"]
        if set(names_in(given.get("without", before["without"]))) != set(before["without"]):
            raise InputError("With --from, people have the terms of that fit. Give --without when you fit.")
        given = {name: before[name] for name in _INHERITED} | given
        if data is None and task is None:
            rating, stimulus = (before[n] and tuple(before[n]) for n in ("rating_range", "stimulus_range"))
            own = Trials(earlier.data, earlier.manifest["task"], rating, stimulus)
    reading, settings = split_options(given)
    if data is not None:
        require_unread(data, reading)
    if earlier:
        if own and reading:
            raise InputError(f"--from takes the fit's trials as they are. Leave out {', '.join(reading)}.")
        reading = {"rating_range": earlier.manifest["settings"]["rating_range"]} | reading
    if data is not None:
        own = read_trials(data, need_ratings=False, **reading)
    tasks = {task, own and own.task, earlier and earlier.manifest["task"]} - {None}
    if not tasks and settings.models:
        (model, _), *_ = registry.find_models(settings.models[0])
        tasks = {model.task}
    if len(tasks) > 1:
        raise InputError(
            f"The task, trials and fit given are of different tasks: {' and '.join(sorted(map(str, tasks)))}."
        )
    if not tasks:
        raise InputError(f"Say what to simulate: --task {'|'.join(TASKS)}, your own trials, or --from a fit.")
    return Plan(str(tasks.pop()), own, earlier, settings, Assumptions(**stated), reading)


def resized(own: Trials, participants: int | None, trials: int | None, sessions: int | None) -> Trials:
    """Cut each block to its first trials, reuse people's schedules in turn, and repeat a single visit."""
    table = own.table
    if trials:
        place = _places(table)
        if trials > place.max() + 1:
            raise InputError(
                f"--trials is {trials}, but the longest block of {own.source} has {place.max() + 1}."
            )
        table = table[place < trials]
    people = list(table.groupby("participant", sort=False).indices.values())
    visits = table["session"].nunique() if "session" in table else 1
    copies = (sessions or visits) // visits
    if sessions and visits not in (1, sessions):
        raise InputError(f"{own.source} has {visits} sessions of its own. Leave out --sessions.")
    check_size("This design", rows=len(table) * copies * (participants or len(people)) // len(people))
    if (participants and participants != len(people)) or copies > 1:
        count = participants or len(people)
        labels = (
            table["participant"].unique() if count == len(people) else [f"{n + 1:03d}" for n in range(count)]
        )
        # Evenly spaced, since a table is often sorted by group.
        rows = [people[n * len(people) // count] for n in range(count) for _ in range(copies)]
        sizes = list(map(len, rows))
        table = table.iloc[np.concatenate(rows)].assign(
            participant=np.repeat(np.repeat(labels, copies), sizes)
        )
        if copies > 1:
            table["session"] = np.repeat(np.tile(np.arange(1, copies + 1), count), sizes).astype(str)
    return replace(own, table=pd.DataFrame(table).reset_index(drop=True))


def size_of(trials: Trials) -> dict[str, int]:
    """The number of people, and of trials in the longest block."""
    return {
        "participants": trials.table["participant"].nunique(),
        "trials": int(_places(trials.table).max()) + 1,
    }


def _require_built_in(names: Sequence[Any]) -> None:
    """A name from a stored fit is never taken for a file to run."""
    known = {name.lower() for name in registry.MODELS}
    for name in names:
        if name.lower().removesuffix(registry.HABITUATION) not in known:
            raise InputError(f"That fit used the model {name!r}. Give its file with --models.")


def _places(table: pd.DataFrame) -> pd.Series:
    return table.groupby(block_keys(table)).cumcount()


def _portable(model: Model, habituation: bool) -> Any:
    if registry.MODELS.get(model.name) is model:
        return registry.choice_name(model, habituation)
    return (model, habituation) if habituation else model
