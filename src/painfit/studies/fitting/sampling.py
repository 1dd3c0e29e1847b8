"""Fit one model, drawing for as long as convergence needs."""

import hashlib
import time
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any

import numpy as np
import pandas as pd

from painfit.engine.posterior import Posterior
from painfit.engine.sampler import MAX_TREE_DEPTH, Draws, Sampler
from painfit.studies.fitting import estimates
from painfit.studies.fitting.estimates import Quantities
from painfit.studies.fitting.preparation import Problem
from painfit.studies.fitting.settings import Settings

MAX_RHAT, MIN_ESS, MAX_DIVERGENT = 1.01, 400, 0.001
WARMUP, KEPT_DRAWS = 400, 1000
MAX_THINNING = 64
RIVAL_LONGEST = 2  # a wrong model can be unidentified, and only its predictions are needed
NEAR_RHAT = 1.02  # a short run that is this close only needs more draws
STUCK_RHAT = 1.04  # a chain met something that warm-up had not, such as a rare mode
STUCK_ATTEMPTS = 2
CAUTIOUS_TARGETS = (0.95, 0.99)  # acceptance rates to try in turn when trajectories diverge


@dataclass(frozen=True, eq=False)
class Fit:
    """A posterior, with its summaries computed when first asked for."""

    problem: Problem
    sampler: Sampler
    draws: Draws
    thinning: int
    seconds: float

    @cached_property
    def individual(self) -> dict[str, np.ndarray]:
        return estimates.individual_draws(self.problem, self.draws)

    @cached_property
    def group(self) -> Quantities:
        return estimates.group_draws(self.problem, self.draws.hyperparameters)

    @cached_property
    def effects(self) -> Quantities:
        return estimates.effect_draws(self.problem, self.draws.hyperparameters)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        return {
            "participants": estimates.participant_table(self.problem, self.individual),
            "group": estimates.summary_table(self.group, "statistic"),
            "effects": estimates.summary_table(self.effects, "term"),
        }

    @property
    def divergence_rate(self) -> float:
        return float(max(self.draws.statistic(name).mean() for name in ("divergence_rate", "diverging")))

    @cached_property
    def diagnostics(self) -> dict[str, Any]:
        rhat, bulk, tail = (
            np.concatenate([table[name] for table in self.tables.values()])
            for name in ("rhat", "ess_bulk", "ess_tail")
        )
        statistic = self.draws.statistic
        mixed = rhat.max() <= MAX_RHAT and min(bulk.min(), tail.min()) >= MIN_ESS
        energy_variance = np.maximum(statistic("energy").var(axis=1), 1e-300)
        return {
            "converged": bool(mixed and self.divergence_rate < MAX_DIVERGENT),
            "max_rhat": rhat.max(),
            "min_ess_bulk": bulk.min(),
            "min_ess_tail": tail.min(),
            "divergences": int(statistic("diverging").sum()),
            "divergence_rate": statistic("divergence_rate").mean(),
            "min_bfmi": (statistic("squared_energy_change").mean(axis=1) / energy_variance).min(),
            "max_tree_depth": int(statistic("tree_depth").max()),
            "tree_depth_limit_hits": int((statistic("n_steps") == 2**MAX_TREE_DEPTH - 1).sum()),
            "draws": statistic("energy").size,
            "thinning": self.thinning,
            "seconds": self.seconds,
        }

    def parameters(self, at_most: int) -> np.ndarray:
        """Evenly spaced draws (draw, person, cell, parameter) on the models' scale."""
        return estimates.parameter_values(self.problem.population, *self.draws.pooled(at_most))


def seed_for(seed: int, *labels: object) -> np.random.SeedSequence:
    """A stream that depends on what it is for, and not on what else is run or in which order."""
    digest = hashlib.sha256("\0".join(map(str, labels)).encode()).digest()
    return np.random.SeedSequence([seed, int.from_bytes(digest[:8])])


def _worth_extending(fit: Fit, longest: int) -> bool:
    """Not if it has converged, or is so far off that even the longest run would fall short."""
    hopeless = (
        fit.thinning >= 8 and fit.diagnostics["min_ess_bulk"] * MAX_THINNING / fit.thinning < MIN_ESS / 2
    )
    return not (fit.diagnostics["converged"] or hopeless or fit.thinning >= longest)


def _needs_retuning(fit: Fit, diverging: bool, short: bool) -> bool:
    """Always, except for a short run that lacks nothing but draws."""
    return diverging or not short or fit.diagnostics["max_rhat"] > NEAR_RHAT


def _is_stuck(fit: Fit, attempt: int) -> bool:
    """Later on, a high R-hat is taken for slow mixing, which starting again would not cure."""
    return attempt < STUCK_ATTEMPTS and fit.diagnostics["max_rhat"] > STUCK_RHAT


def _can_dilute_divergences(fit: Fit, longest: int) -> bool:
    """Whether the run may still double, and that could bring its divergence rate under the limit."""
    return fit.divergence_rate < 2 * MAX_DIVERGENT and fit.thinning < longest


def fit_problem(
    problem: Problem,
    settings: Settings,
    seed: np.random.SeedSequence,
    brisk: bool = False,
    longest: int = MAX_THINNING,
) -> Fit:
    """A stated number of draws is obeyed. Otherwise the run grows to `longest` times the usual, at most.

    A `brisk` fit, one of hundreds, meets the same standard but first tries half and three quarters of that.
    """
    began, shorter = time.perf_counter(), 2 if brisk else 1
    posterior = Posterior.without_sites(problem.cohort, problem.population)
    sampler = Sampler(posterior, settings.chains, settings.warmup or WARMUP // shorter, seed)
    kept = 4 * max(KEPT_DRAWS // 4, KEPT_DRAWS // settings.chains)
    draws, thinning, targets = sampler.sample(settings.draws or kept // shorter), 1, list(CAUTIOUS_TARGETS)
    for attempt in count():
        fit = Fit(problem, sampler, draws, thinning, time.perf_counter() - began)
        diverging = bool(targets) and fit.divergence_rate >= MAX_DIVERGENT  # and a smaller step may help
        if settings.draws or not (diverging or _worth_extending(fit, longest)):
            break
        short = draws.per_chain < kept
        start_again = _is_stuck(fit, attempt) or (diverging and not _can_dilute_divergences(fit, longest))
        if diverging:
            sampler.target_acceptance = targets.pop(0)
        if _needs_retuning(fit, diverging, short):
            sampler.adapt(draws)
            sampler.tune_step_size(40)
        if start_again:
            draws = sampler.sample(draws.per_chain, thinning)  # the run so far becomes warm-up
        elif short:
            draws = draws.then(sampler.sample(kept // 4))
        else:
            thinning *= 2
            draws = draws.halved().then(sampler.sample(kept // 2, thinning))
    return fit
