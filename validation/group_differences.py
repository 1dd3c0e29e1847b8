"""False alarms and bias of `--effects group`, on simulated studies of 15 patients and 15 controls.

In one set of studies the groups do not differ. In another, they differ in the expectation weight.
"""

import argparse
import sys

import numpy as np
import pandas as pd

import painfit
from painfit.data.read import read_trials
from painfit.engine.threads import in_threads
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

PLANTED, PARAMETER = 0.15, "expectation_weight"
SETTINGS = Settings(models=["eRL"], effects="group", chains=2, warmup=200, draws=500)


def effects(seed: int, difference: float) -> pd.DataFrame:
    study = painfit.simulate(
        "sequence", "eRL", participants=30, groups="control,patient", differences={PARAMETER: difference},
        design={"conditions": ["HVHS"]}, seed=seed,
    )  # fmt: skip
    problem = plan_fits(read_trials(study.table), SETTINGS).problems[0][1]
    return fit_problem(problem, SETTINGS, seed_for(seed)).tables["effects"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=200)
    runs = parser.parse_args().runs
    null = pd.concat(in_threads(lambda seed: effects(seed, 0.0), range(runs)))
    alarms = ((null["hdi_low"] > 0) | (null["hdi_high"] < 0)).groupby(null["parameter"], sort=False).mean()
    print(
        f"Share of {runs} studies without a difference whose interval excludes 0:\n{alarms.to_string()}",
        flush=True,
    )
    planted = pd.concat(in_threads(lambda seed: effects(seed, PLANTED), range(runs, runs + runs // 2)))
    planted = planted[planted["parameter"] == PARAMETER]
    error = planted["mean"].std() / np.sqrt(len(planted))
    covered = ((planted["hdi_low"] <= PLANTED) & (planted["hdi_high"] >= PLANTED)).mean()
    print(
        f"Planted {PLANTED}: estimated {planted['mean'].mean():.4f} (SE {error:.4f}), covered {covered:.0%}"
    )
    return int(alarms.max() > 0.08 or abs(planted["mean"].mean() - PLANTED) > 3 * error)


if __name__ == "__main__":
    sys.exit(main())
