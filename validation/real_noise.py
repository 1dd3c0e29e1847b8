"""Do intervals hold, and do false differences stay rare, for the people of `people.py` with real residuals?

It uses only public functions, so it also runs on an older release, for comparison.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
from people import Kind, sequence_study

import painfit
from painfit.engine.threads import in_threads

WEIGHT, LEAST_COVERAGE, MOST_FALSE = "expectation_weight", 0.9, 0.07
USUAL = Kind(weight=0.3, habituation=5, anchoring=0.05, real_noise=True)
OTHERS = {  # people who have the usual weight
    "noise": replace(USUAL, noise=1.6),
    "habituation": replace(USUAL, habituation=20),
    "anchoring": replace(USUAL, anchoring=0.3),
}
PLANTED = replace(USUAL, weight=0.5)
QUIET = {"report": False, "progress": False}
SHORT = {"chains": 2, "warmup": 150, "draws": 500}


def fit(table: pd.DataFrame, **options):
    return painfit.fit(table, models="eRL", compare=False, **QUIET, **options)


def coverage(studies: int, confidence: bool = False) -> bool:
    kind = Kind(weight=0.3, real_noise=True, confidence=confidence)

    def one(seed: int) -> pd.DataFrame:
        table, truth = sequence_study([kind] * 27, np.random.default_rng([1, seed]))
        people = fit(table).participants.query(f"parameter in ('{WEIGHT}', 'learning_rate')")
        true = [truth.at[key] for key in zip(people["participant"], people["parameter"], strict=True)]
        return people.assign(
            error=people["mean"] - true, held=(people["hdi_low"] <= true) & (people["hdi_high"] >= true)
        )

    groups = pd.concat(in_threads(one, range(studies))).groupby("parameter")
    for name, rows in groups:
        error = rows["error"]
        print(
            f"{name}: held {rows['held'].mean():.1%}, bias {error.mean():.3f}, "
            f"RMSE {(error**2).mean() ** 0.5:.3f}",
            flush=True,
        )
    return bool(groups["held"].mean().min() >= LEAST_COVERAGE)


def groups(studies: int) -> bool:
    def one(kind: Kind, seed: int) -> pd.Series:
        table, truth = sequence_study([USUAL] * 15 + [kind] * 15, np.random.default_rng([2, seed]))
        table["group"] = np.where(table["participant"].isin(truth.index[:15]), "control", "patient")
        return fit(table, effects="group", **SHORT).effects.set_index("parameter").loc[WEIGHT]

    passed = True
    for number, (name, kind) in enumerate((OTHERS | {"the weight, by 0.2": PLANTED}).items()):
        seeds = range(number * studies, (number + 1) * studies)
        found = pd.DataFrame(in_threads(lambda seed, kind=kind: one(kind, seed), seeds))
        clear = ((found["hdi_low"] > 0) | (found["hdi_high"] < 0)).sum()
        print(
            f"groups differ in {name}: clear in {clear} of {studies}, mean {found['mean'].mean():.3f}",
            flush=True,
        )
        passed &= kind is PLANTED or clear <= MOST_FALSE * studies
    return passed


def change(people: int) -> bool:
    norms, passed = fit(sequence_study([USUAL] * 60, np.random.default_rng(3))[0]), True
    for name, kind in ({"nothing": USUAL} | OTHERS).items():
        table = sequence_study([USUAL] * people, np.random.default_rng(4), sessions=2, later=kind)[0]
        rows = painfit.score(table, norms, **QUIET).change
        of_weight = rows.loc[rows["parameter"] == WEIGHT, "reliable"].mean()
        of_any = rows.groupby("participant")["reliable"].any().mean()
        print(
            f"visits differ in {name}: reliable change in weight {of_weight:.1%}, any score {of_any:.1%}",
            flush=True,
        )
        print(
            rows.groupby("parameter")["reliable"].sum().loc[lambda count: count > 0].to_dict(),
            file=sys.stderr,
        )
        passed &= (of_any if kind is USUAL else of_weight) <= MOST_FALSE
    return passed


def main() -> int:
    checks = {
        "coverage": (coverage, 50),
        "confidence": (partial(coverage, confidence=True), 50),
        "groups": (groups, 60),
        "change": (change, 200),
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("checks", nargs="*", default=list(checks))
    parser.add_argument("--count", type=int, help="of studies, or of people for change")
    options = parser.parse_args()
    passed = [check(options.count or count) for check, count in map(checks.get, options.checks)]
    return int(not all(passed))


if __name__ == "__main__":
    sys.exit(main())
