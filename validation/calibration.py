"""Simulation-based calibration (Talts et al. 2018) of every model, and of a planted bug that must fail.

Each run draws a small study from the priors, fits it, and ranks the true values among the posterior draws.
The ranked quantities are every group parameter, the first person's parameters, and the log-likelihood.
"""

import argparse
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

import painfit
from painfit.data.read import read_trials
from painfit.engine.threads import in_threads
from painfit.modelling.model import Model
from painfit.modelling.populations import DEGREES
from painfit.modelling.registry import MODELS
from painfit.modelling.sequence import ERL, erl_step
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.predictive import draw_ratings
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

PEOPLE, KEPT, BINS, ALPHA = 8, 99, 10, 0.05
SAMPLING = {"chains": 2, "warmup": 120, "draws": 250}
TRIALS = {"sequence": 40, "cue": 32, "learned-cue": 24}


def buggy_step(state, p, trial):
    """Learns from the stimulus, where eRL learns from the percept."""
    expectation = state.expectation + p.learning_rate * (trial.stimulus - state.expectation)
    return replace(erl_step(state, p, trial), state={"expectation": expectation})


class Case(NamedTuple):
    model: str  # that makes the data
    fitted: Model | None = None  # if it is another
    visits: int = 1
    rating_range: tuple[float, float] = (0, 100)
    blocks_and_sites: bool = False


BUG = "planted bug"
CASES = {
    **{name: Case(name) for name in MODELS},
    "eRL, blocks and sites": Case("eRL+habituation", blocks_and_sites=True),
    "eRL, 0 to 10": Case("eRL", rating_range=(0, 10)),
    "cue, two visits": Case("cue", visits=2),
    BUG: Case("eRL", replace(ERL, step=buggy_step)),
}


def template(case: Case):
    task = MODELS[case.model.removesuffix("+habituation")].task
    design = {"conditions": ["HVHS"]} if task == "sequence" else None
    size = {"participants": PEOPLE, "trials": TRIALS[task], "sessions": case.visits}
    study = painfit.simulate(task, design=design, rating_range=case.rating_range, **size)
    trial = study.table["trial"]
    table = (
        study.table.assign(block=trial > trial.median(), site=trial % 3)
        if case.blocks_and_sites
        else study.table
    )
    return read_trials(table, rating_range=case.rating_range, stimulus_range=study.stimulus_range)


def drawn_effects(problem, hyperparameters: list, rng: np.random.Generator) -> np.ndarray:
    """(1, person, cell, effect), from SciPy's multivariate t for each deviate."""
    population, (people, cells) = problem.population, problem.design.present.shape
    deviates = [
        stats.multivariate_t(shape=r + (1 - r) * np.eye(cells), df=DEGREES)
        .rvs(people, rng)
        .reshape(people, cells)
        for r in population.deviate_correlations(hyperparameters)
    ]
    covariates = list(np.moveaxis(problem.design.covariates, -1, 0))
    return np.stack(population.effects_at(hyperparameters, covariates, deviates), axis=-1)[None]


def problem_for(trials, model, effects):
    return plan_fits(trials, Settings(models=[model], effects=effects)).problems[0][1]


def ranks(case: Case, trials, seed: np.random.SeedSequence) -> np.ndarray:
    effects = "session" if case.visits > 1 else None
    rng, source = np.random.default_rng(seed), problem_for(trials, case.model, effects)
    population = source.population
    hyperparameters = population.sample_hyperparameters(rng, 1)
    drawn = drawn_effects(source, list(hyperparameters[0]), rng)
    ratings = draw_ratings(source, parameter_values(population, hyperparameters, drawn), rng)
    table = trials.table.assign(**{name: values[0] for name, values in ratings.items()})
    problem = problem_for(replace(trials, table=table), case.fitted or case.model, effects)
    fit = fit_problem(problem, Settings(**SAMPLING), seed)

    def quantities(hyperparameters: np.ndarray, effects: np.ndarray) -> np.ndarray:
        terms = problem.cohort.record(
            parameter_values(population, hyperparameters, effects), ("log_likelihood",)
        )
        return np.column_stack([hyperparameters, effects[:, 0, 0], terms.sum(axis=(1, 2))])

    return (quantities(*fit.draws.pooled(KEPT)) < quantities(hyperparameters, drawn)).sum(axis=0)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--seed", type=int, default=1)
    options, rows = parser.parse_args(), []
    for case in options.cases:
        trials = template(CASES[case])
        seeds = [seed_for(options.seed, case, run) for run in range(options.runs)]
        with threadpool_limits(1):
            found = np.array(
                in_threads(lambda seed, case=case, trials=trials: ranks(CASES[case], trials, seed), seeds)
            )
        counts = np.stack([(found * BINS // (KEPT + 1) == b).sum(axis=0) for b in range(BINS)])
        p = stats.chisquare(counts).pvalue
        inside = ((found >= 5) & (found < 95)).mean()
        rows.append({"case": case, "quantities": len(p), "smallest p": p.min(), "in central 90%": inside})
        print("| {} | {} | {:.2g} | {:.1%} |".format(*rows[-1].values()), flush=True)
    table = pd.DataFrame(rows).set_index("case")
    limit = ALPHA / table["quantities"].sum()
    uniform = table["smallest p"] > limit
    print(f"Bonferroni limit {limit:.1g}. Not uniform: {', '.join(table.index[~uniform]) or 'none'}.")
    return int((uniform == (table.index == BUG)).any())


if __name__ == "__main__":
    sys.exit(main())
