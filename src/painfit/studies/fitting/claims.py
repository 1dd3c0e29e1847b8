"""Test each mechanism against a control that lacks it and nothing else."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from painfit.analysis.comparison import CLOSE_SIGMAS, clearly_better
from painfit.modelling.claims import CLAIMS
from painfit.modelling.model import Model
from painfit.modelling.populations import StudentPopulation
from painfit.modelling.terms.habituation import LINEAR_DRIFT
from painfit.studies.fitting.added_terms import AddedTerms
from painfit.studies.fitting.comparison import Evidence, gather_evidence, rank_models
from painfit.studies.fitting.preparation import Problem, make_observer, make_population, make_problem
from painfit.studies.fitting.sampling import RIVAL_LONGEST, fit_problem, seed_for
from painfit.studies.fitting.settings import Settings


class Contest(NamedTuple):
    claim: str
    model: str
    control: Problem


def plan_contests(
    problems: Sequence[Problem], evidence: Mapping[str, Evidence], settings: Settings, added: AddedTerms
) -> list[Contest]:
    """Each claim is made for the model that is preferred among those that have its mechanism."""
    candidates: dict[str, dict[str, Problem]] = {}
    for problem in problems:
        for claim, model in problem.observer.model.controls.items():
            if control := _control(problem, model, settings, added):
                candidates.setdefault(claim, {})[problem.observer.name] = control
    contests = []
    for claim in dict.fromkeys([*CLAIMS, *candidates]):
        if controls := candidates.get(claim):
            ranking = rank_models({name: evidence[name] for name in controls})
            chosen = ranking.loc[ranking["preferred"], "model"].item()
            contests.append(Contest(claim, chosen, controls[chosen]))
    return contests


def _control(problem: Problem, model: Model, settings: Settings, added: AddedTerms) -> Problem | None:
    """With the same terms, priors and constraints, except that what it holds stays held.

    There is none if the model has the mechanism held off too, or if the control has nothing left to vary.
    """
    held = {p.name for p in model.parameters if p.fixed is not None}
    settings = replace(settings, fix={name: x for name, x in settings.fix.items() if name not in held})
    observer = make_observer((model, LINEAR_DRIFT in problem.observer.terms), problem.scaled, settings, added)
    own = problem.observer
    is_same = own.model.step is model.step and own.parameters == observer.parameters
    if is_same or not StudentPopulation(observer.parameters).varying:
        return None
    population = make_population(observer, problem.design, published=False)
    return make_problem(observer, population, problem.design, problem.scaled)


def control_evidence(level: str | None, control: Problem, with_it: Evidence, settings: Settings) -> Evidence:
    """For a control that was not among the models. One that is far behind needs only a short run."""
    for longest in (1, RIVAL_LONGEST):
        sampling, comparing = seed_for(settings.seed, level, control.observer.name).spawn(2)
        fit = fit_problem(control, settings, sampling, brisk=True, longest=longest)
        without = gather_evidence(fit, False, np.random.default_rng(comparing), new_people=False)
        gain, error, _ = clearly_better(with_it.main.elpd - without.main.elpd, with_it.main.person)
        if settings.draws or fit.diagnostics["converged"] or gain > CLOSE_SIGMAS * error:
            break
    return without


def claim_row(contest: Contest, with_it: Evidence, without: Evidence) -> dict[str, Any]:
    difference, error, clear = clearly_better(with_it.main.elpd - without.main.elpd, with_it.main.person)
    larger = CLAIMS[contest.claim].larger if contest.claim in CLAIMS else None
    if larger and set(larger) <= set(with_it.typical):
        clear = clear and with_it.typical[larger[0]] > with_it.typical[larger[1]]
    return {
        "claim": contest.claim,
        "model": contest.model,
        "control": contest.control.observer.name,
        "elpd_diff": difference,
        "se_diff": error,
        "supported": bool(clear),
        "max_rhat": max(with_it.max_rhat, without.max_rhat),
    }
