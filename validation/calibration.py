"""Simulation-based calibration (Talts et al. 2018) of every model, and of a planted bug that must fail.

Each run draws a small study from the priors, fits it, and ranks the true values among the posterior draws.
The ranked quantities are every group parameter, the first person's parameters, and the log-likelihood.
"""

import argparse
import sys
from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import stats
from threadpoolctl import threadpool_limits

import painfit
from painfit.data.read import read_trials
from painfit.engine.threads import in_threads
from painfit.modelling.registry import MODELS
from painfit.modelling.sequence import ERL, erl_step
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.predictive import draw_ratings
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

PEOPLE, KEPT, BINS, ALPHA = 8, 99, 10, 0.05
SAMPLING = {"chains": 2, "warmup": 120, "draws": 250}
TRIALS = {"sequence": 40, "cue": 32, "learned-cue": 16}


def buggy_step(state, p, trial):
    """Learns from the stimulus, where eRL learns from the percept."""
    expectation = state.expectation + p.learning_rate * (trial.stimulus - state.expectation)
    return replace(erl_step(state, p, trial), state={"expectation": expectation})


BUG = "planted bug"
CASES = {  # the model that makes the data, the model that is fitted, and the formula
    **{name: (name, name, None) for name in MODELS},
    "eRL+habituation": ("eRL+habituation", "eRL+habituation", None),
    "cue, two visits": ("cue", "cue", "session"),
    BUG: ("eRL", replace(ERL, step=buggy_step), None),
}


def problem_for(trials, model, effects):
    return plan_fits(trials, Settings(models=[model], effects=effects)).problems[0][1]


def ranks(case: str, trials, seed: np.random.SeedSequence) -> np.ndarray:
    true_model, fitted_model, effects = CASES[case]
    rng, source = np.random.default_rng(seed), problem_for(trials, true_model, effects)
    population, shape = source.population, (*source.design.present.shape, len(source.population.varying))
    hyperparameters, drawn = population.sample_hyperparameters(rng, 1), np.empty((1, *shape))
    for person in range(shape[0]):  # a multivariate t, one cell after another
        for cell in range(shape[1]):
            earlier, covariates = drawn[0, person, :cell], source.design.covariates[person]
            for index, (centre, sd, _) in enumerate(
                population.conditional(hyperparameters[0], covariates, earlier)
            ):
                drawn[0, person, cell, index] = centre + sd / 1.2 * rng.standard_t(4 + cell)
    ratings = draw_ratings(source, parameter_values(population, hyperparameters, drawn), rng)
    table = trials.table.assign(**{name: values[0] for name, values in ratings.items()})
    problem = problem_for(replace(trials, table=table), fitted_model, effects)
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
    parser.add_argument("--runs", type=int, default=200)
    parser.add_argument("--seed", type=int, default=1)
    options, rows = parser.parse_args(), []
    for case in options.cases:
        model, _, effects = CASES[case]
        task = MODELS[model.removesuffix("+habituation")].task
        template = painfit.simulate(
            task, participants=PEOPLE, trials=TRIALS[task], sessions=2 if effects else 1
        )
        trials = read_trials(
            template.table, where={"condition": "HVHS"} if "condition" in template.table else None
        )
        seeds = [seed_for(options.seed, case, run) for run in range(options.runs)]
        with threadpool_limits(1):
            found = np.array(
                in_threads(lambda seed, case=case, trials=trials: ranks(case, trials, seed), seeds)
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
