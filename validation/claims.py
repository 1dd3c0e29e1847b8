"""How often a claim is made about people who lack its mechanism, and about people who have it.

Each study has 27 people from `people.py`. Only the claim's model and its control are fitted, with short
chains unless --full is given.
"""

import argparse
import sys
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from people import Kind, cued_study, learned_cue_study, sequence_study
from threadpoolctl import threadpool_limits

from painfit.analysis.comparison import clearly_better
from painfit.data.read import read_trials
from painfit.engine.threads import in_threads
from painfit.modelling.registry import MODELS
from painfit.studies.fitting.cross_validation import leave_one_trial_out
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

PEOPLE, MOST_FALSE, LEAST_POWER = 27, 0.05, 0.8
SHORT = {"chains": 2, "warmup": 150, "draws": 300}
FOUR_BLOCKS = ("HVHS", "HVLS", "LVHS", "LVLS")


class Case(NamedTuple):
    kind: Kind
    model: str = "eRL"
    claim: str = "expectation"
    is_true: bool = False
    conditions: tuple[str, ...] = ("HVHS",)


REALISTIC = Kind(weight=0.3, habituation=12, real_noise=True)
HABITS = Kind(anchoring=0.2, habituation=12, real_noise=True)
CASES = {
    "anchoring only": Case(Kind(anchoring=0.25)),
    "habituation only": Case(Kind(habituation=15)),
    "real residuals only": Case(Kind(real_noise=True)),
    "cue learning only": Case(Kind(rate=0.3, real_noise=True), "learned-RL"),
    "uncertainty": Case(Kind(weight=0.3, habituation=15), "eKF", "uncertainty"),
    "confirmation": Case(Kind(weight=0.3, rate=0.3, real_noise=True), "learned-confirmation", "confirmation"),
    "cue": Case(HABITS, "cue", "cue"),
    "spread": Case(replace(HABITS, weight=0.2), "cue-spread", "spread"),
    "trait": Case(replace(HABITS, weight=0.2), "cue-trait", "trait"),
    "weight 0.3, four blocks": Case(REALISTIC, is_true=True, conditions=FOUR_BLOCKS),
    "weight 0.3, one block": Case(REALISTIC, is_true=True),
}


def tested(case: Case, seed: np.random.SeedSequence, sampling: dict) -> tuple[float, float, bool]:
    rng, kinds = np.random.default_rng(seed), [case.kind] * PEOPLE
    tried = MODELS[case.model]
    studies = {"cue": cued_study, "learned-cue": learned_cue_study}
    table = (
        studies[tried.task](kinds, rng)
        if tried.task in studies
        else sequence_study(kinds, rng, case.conditions)[0]
    )
    job = plan_fits(read_trials(table), Settings(models=[tried, tried.controls[case.claim]], **sampling))
    model, control = (
        leave_one_trial_out(fit_problem(problem, job.settings, own), rng)
        for (_, problem), own in zip(job.problems, seed.spawn(2), strict=True)
    )
    return clearly_better(model.elpd - control.elpd, model.person)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", default=list(CASES))
    parser.add_argument("--studies", type=int, default=60)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--full", action="store_true")
    options, missed = parser.parse_args(), False
    sampling = {} if options.full else SHORT
    for name in options.cases:
        case, seeds = CASES[name], [seed_for(options.seed, name, study) for study in range(options.studies)]
        with threadpool_limits(1):
            gain, error, claimed = np.array(
                in_threads(lambda s, case=case: tested(case, s, sampling), seeds)
            ).T
        share = claimed.mean()
        print(
            f"| {name} | {claimed.sum():.0f} of {len(seeds)} | {gain.mean():.1f} | {error.mean():.1f} |",
            flush=True,
        )
        missed |= (
            share < LEAST_POWER if case.conditions == FOUR_BLOCKS else not case.is_true and share > MOST_FALSE
        )
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
