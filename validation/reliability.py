"""Does the joint ICC's 95% interval hold the truth, whatever the reliability of people's overall noise?

The people are those of `people.py`. Only the joint fit is run, with two short chains.
"""

import argparse
import sys
from itertools import product

import numpy as np
import pandas as pd
from people import cued_retest, sequence_retest
from threadpoolctl import threadpool_limits

from painfit.data.read import read_trials
from painfit.engine.threads import in_threads
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.reliability.job import plan_reliability
from painfit.studies.reliability.joint import joint_table

STUDIES = {"cue": cued_retest, "sequence": sequence_retest}
OF_WEIGHTS, OF_NOISE, TARGET = (0.0, 0.5, 0.9), (0.0, 0.9), 0.9
SAMPLING = Settings(chains=2, warmup=150, draws=500)


def one_run(task: str, people: int, case: tuple[float, float], seed: np.random.SeedSequence) -> pd.DataFrame:
    table, truth = STUDIES[task](people, *case, np.random.default_rng(seed))
    joint = plan_reliability(read_trials(table), SAMPLING).stages[0].job
    rows = joint_table(fit_problem(joint.problems[0][1], joint.settings, seed)).set_index("parameter")
    rows = rows.loc[list(truth)]
    return rows.assign(held=pd.Series(truth).between(rows["icc_low"], rows["icc_high"]))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tasks", nargs="*", default=list(STUDIES))
    parser.add_argument("--runs", type=int, default=30, help="for each case")
    parser.add_argument("--people", type=int, default=30)
    parser.add_argument("--seed", type=int, default=1)
    options, missed = parser.parse_args(), False
    for task in options.tasks:
        cases = {}
        for case in product(OF_WEIGHTS, OF_NOISE):
            seeds = [seed_for(options.seed, task, case, run) for run in range(options.runs)]
            with threadpool_limits(1):
                runs = in_threads(
                    lambda seed, task=task, case=case: one_run(task, options.people, case, seed), seeds
                )
            own = cases[case] = pd.concat(runs).groupby("parameter", sort=False)[["held", "icc"]].mean()
            cells = (f"{row.held:.0%} ({row.icc:z.2f})" for row in own.itertuples())
            print(f"| {case[0]:g} | {case[1]:g} | {' | '.join(cells)} |", flush=True)
        overall = pd.concat(cases).groupby("parameter", sort=False)["held"].mean()
        print(
            "Over all cases:", ", ".join(f"{name} {held:.1%}" for name, held in overall.items()), flush=True
        )
        missed |= overall.min() < TARGET
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
