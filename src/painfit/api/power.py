"""How many people and trials a study needs, and which design serves it best."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from painfit.analysis.agreement import icc_sample_size
from painfit.api.results import Analysis, deliver, run_job
from painfit.data.read import read_trials
from painfit.data.sources import Data
from painfit.data.trials import Trials
from painfit.errors import InputError
from painfit.modelling.model import Model
from painfit.studies.fitting.effects import level_order
from painfit.studies.fitting.preparation import FEWEST_TO_POOL, scale_trials
from painfit.studies.fitting.settings import refuse_unused, require_one_of
from painfit.studies.planning.assumptions import DEFAULT_GROUPS, USUAL_CORRELATION
from painfit.studies.planning.plan import Plan, make_plan, size_of
from painfit.studies.planning.power import CASE, QUESTIONS, SIZED_DESIGN, Power, analytic_sizes, power_tables
from painfit.studies.planning.replicate_fits import assumed_populations, by_model, rehearse, replicate_keys
from painfit.studies.planning.replicates import run_replicates
from painfit.studies.planning.scenario import Scenario
from painfit.studies.planning.true_values import Stated
from painfit.studies.storage.results import Results, start_manifest
from painfit.tasks import TASKS

USUAL_SIZES, MAX_SIZES = (20, 40, 80), 100
Candidate = Data | Mapping[str, Any]  # a schedule, or options for the built-in design


def power(
    question: str,
    out: str | Path | None = None,
    *,
    task: str | None = None,
    models: str | Model | Sequence[str | Path | Model] | None = None,
    data: Data | None = None,
    from_fit: str | Path | Results | None = None,
    participants: int | Sequence[int] | None = None,
    trials: int | Sequence[int] | None = None,
    sessions: int | None = None,
    design: Mapping[str, Any] | None = None,
    candidates: Mapping[str, Candidate] | None = None,
    differences: Stated | None = None,
    correlation: float | Mapping[str, float] | None = None,
    minimum_icc: float = 0.5,
    goal: float = 0.8,
    replicates: int = 50,
    seed: int | None = None,
    scheduler: str | None = None,
    report: bool = True,
    progress: bool = True,
    **options: Any,
) -> Analysis:
    """Power at each number of `participants` (in all) and `trials` (in a block), and the size for `goal`.

    The question is "difference" (find the stated `differences` between groups), "models" (select the true
    one of `models`), "reliability" (show an ICC above `minimum_icc`) or "icc" (the same by formula alone,
    for scores whose ICC is `correlation`). `candidates` names designs to compare: each is a schedule, or
    options for the built-in design. The other keywords are those of `simulate` and `recover`.
    """
    require_one_of("question", question, QUESTIONS)
    if not 0.05 < goal < 1 or not 0 <= minimum_icc < 1:
        raise InputError("--goal must lie between 0.05 and 1, and --minimum-icc from 0 to below 1.")
    goals = {"question": question, "goal": goal, "minimum_icc": minimum_icc}
    if question == "icc":
        unused = options | {"task": task, "models": models, "data": data, "from_fit": from_fit}
        unused |= {"participants": participants, "trials": trials, "design": design}
        unused |= {"candidates": candidates, "differences": differences, "scheduler": scheduler}
        refuse_unused("The question `icc` simulates nothing, so it", unused, unused)
        return deliver(_by_formula(correlation, sessions or 2, goals), out, report)
    if question != "models":
        refuse_unused(f"The question `{question}` sets its own effects, so it", options, ["effects"])
    if (question == "difference") != bool(differences):
        raise InputError(
            "The question `difference`, and no other, needs --difference NAME=AMOUNT, as in "
            "--difference expectation_weight=0.15. `painfit models` lists the names."
        )
    if candidates and (data is not None or design):
        raise InputError("Give either one design or candidates. Add that design as one more candidate.")

    stated = {"models": models, "differences": differences, "correlation": correlation, "seed": seed}
    first = next((c for c in (candidates or {}).values() if not isinstance(c, Mapping)), data)
    plan = make_plan(task, first, from_fit, options | stated)
    if question != "models":
        plan = plan.with_one_model()
    if question == "difference":
        groups = plan.assumed.groups or DEFAULT_GROUPS
        if (reference := min(groups, key=level_order)) != groups[0]:
            raise InputError(f"A fit compares each group with {reference!r}. Put that one first in --groups.")
        plan = replace(plan, assumed=replace(plan.assumed, groups=groups))
    if question == "reliability":
        plan = replace(
            plan, assumed=replace(plan.assumed, correlation={} if correlation is None else correlation)
        )
        sessions = sessions or max(plan.own.table.filter(["session"]).nunique().sum() if plan.own else 0, 2)

    usual = TASKS[plan.task].usual_participants if candidates else USUAL_SIZES
    sizes = _counts(usual if participants is None else participants), _counts(trials)
    cases = _cases(plan, _schedules(plan, candidates, design, sizes, sessions), bool(candidates))
    keys = replicate_keys(replicates, [dict(zip(CASE, case, strict=True)) for case in cases])
    scenarios = [scenario for own in cases.values() for scenario in own]
    settings = replace(plan.refitting(scenarios), compare=question == "models")
    if question == "models" and len(by_model(scenarios)) < 2:
        raise InputError("Telling models apart needs two or more. Give them as in --models eRL,eKF.")
    if question != "models":
        effects, by = ("group", None) if question == "difference" else (None, "session")
        settings = replace(settings, effects=effects, by=by)
    grid = {name: list(dict.fromkeys(key[name] for key in keys)) for name in SIZED_DESIGN}
    grid["designs"] = grid.pop("design")
    record = plan.record() | goals | grid | {"sessions": sessions, "replicates": replicates}
    manifest = rehearse("power", scenarios, settings, record)

    def run() -> Results:
        work = Power(question, cases, settings, minimum_icc)
        tables = power_tables(question, run_replicates(work, keys, manifest, out, scheduler, progress), goal)
        if question == "reliability" and "power" in tables:
            observed = (
                tables["power"].groupby(["design", "trials", "parameter"], sort=False)["estimate"].mean()
            )
            expected = observed.rename("expected_icc").reset_index()
            tables["analytic"] = analytic_sizes(expected, minimum_icc, sessions or 2, goal)
        once = {(scenario.observer.name, scenario.level): scenario for scenario in scenarios}
        tables["population"] = assumed_populations(list(once.values()))
        return plan.with_notes(Results(manifest, tables))

    return run_job(manifest, run, out, report)


def _by_formula(correlation: Any, visits: int, goals: dict[str, Any]) -> Results:
    expected, minimum = USUAL_CORRELATION if correlation is None else correlation, goals["minimum_icc"]
    if isinstance(expected, Mapping):
        raise InputError("The question `icc` takes one number as --correlation: the ICC that you expect.")
    people = icc_sample_size(expected, minimum, visits, goals["goal"])
    curve = np.union1d([expected], np.round(np.linspace(minimum, 1, 11)[2:-1], 3))
    tables = {
        "needed": pd.DataFrame({"expected_icc": [expected], "participants": [people]}),
        "analytic": analytic_sizes(pd.DataFrame({"expected_icc": curve}), minimum, visits, goals["goal"]),
    }
    return Results(
        start_manifest("power", None, goals | {"correlation": expected, "sessions": visits}), tables
    )


def _counts(stated: int | Sequence[int] | None) -> list[int | None]:
    return [*sorted(set(stated))] if isinstance(stated, Sequence | np.ndarray) else [stated]


def _schedules(
    plan: Plan,
    candidates: Mapping[str, Candidate] | None,
    design: Mapping[str, Any] | None,
    sizes: tuple[list[int | None], list[int | None]],
    sessions: int | None,
) -> list[tuple[str, Trials]]:
    sources = {"own" if plan.own else "built-in": (plan, design)} if not candidates else {}
    for name, candidate in (candidates or {}).items():
        options = candidate if isinstance(candidate, Mapping) else None
        own = (
            None
            if isinstance(candidate, Mapping)
            else read_trials(candidate, need_ratings=False, **plan.reading)
        )
        if own and own.task != plan.task:
            raise InputError(f"The candidate {name} is of the {own.task} task, not the {plan.task} task.")
        sources[str(name)] = replace(plan, own=own), options
    if not 0 < len(sources) * len(sizes[0]) * len(sizes[1]) <= MAX_SIZES:
        raise InputError(f"Give from 1 to {MAX_SIZES} combinations of designs, participants and trials.")
    return [
        (name, source.trials(people, trials, sessions, options))
        for (name, (source, options)), people, trials in product(sources.items(), *sizes)
    ]


def _cases(plan: Plan, schedules: list[tuple[str, Trials]], compared: bool) -> dict[tuple, list[Scenario]]:
    """Candidates share one stimulus scale, so that a design with stronger contrasts gets credit for them."""
    sd = float(np.mean([scale_trials(t, "model").stimulus_sd for _, t in schedules])) if compared else None
    cases = {}
    for name, schedule in schedules:
        size, fewest = size_of(schedule), FEWEST_TO_POOL * max(len(plan.assumed.groups), 1)
        if size["participants"] < fewest:
            raise InputError(f"--participants is {size['participants']}, but this needs at least {fewest}.")
        for model, scenarios in by_model(plan.scenarios(schedule, sd)).items():
            cases[name, *size.values(), model] = scenarios
    return cases
