"""Default fits of the public data sets with several seeds: do all converge, and do the seeds agree?"""

import argparse
import sys
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
from arviz_stats.base import array_stats
from scipy import stats

import painfit


def means_and_errors(results) -> pd.DataFrame:
    """By ArviZ. Bulk ESS is of ranks, so it would understate the error of a skewed quantity's mean."""
    rows = {}
    for name, fit in results.fits.items():
        for variable, draws in fit["posterior"].data_vars.items():
            values = draws.to_numpy().astype(float)
            errors = array_stats.mcse(values, chain_axis=0, draw_axis=1, method="mean")
            for label, mean, error in zip(
                draws[draws.dims[2]].values, values.mean((0, 1)), errors, strict=True
            ):
                rows[name, variable, label] = {"mean": mean, "error": error}
    return pd.DataFrame.from_dict(rows, orient="index")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, nargs="+", default=[1, 2, 3])
    options, missed = parser.parse_args(), False
    print("| data | converged | max R-hat | bulk ESS | tail ESS | divergent | SD of z | max z (limit) |")
    print("|---" * 8 + "|")
    for study, by in (("onysk2024", "condition"), ("hoskin2019", None)):
        path = options.data / study / "trials.csv"
        runs = [painfit.fit(path, by=by, seed=seed, compare=False, progress=False) for seed in options.seeds]
        fits = pd.concat(run.diagnostics for run in runs)
        # The difference of two seeds' means, in units of its Monte Carlo error.
        z = pd.concat(
            (a["mean"] - b["mean"]) / np.hypot(a["error"], b["error"])
            for a, b in combinations(map(means_and_errors, runs), 2)
        )
        limit = stats.norm.isf(0.025 / len(z))
        print(
            f"| {study} | {fits['converged'].sum()} of {len(fits)} | {fits['max_rhat'].max():.4f} "
            f"| {fits['min_ess_bulk'].min():.0f} | {fits['min_ess_tail'].min():.0f} "
            f"| {fits['divergence_rate'].max():.3%} | {z.std():.2f} | {abs(z).max():.1f} ({limit:.1f}) |",
            flush=True,
        )
        print(abs(z).idxmax(), file=sys.stderr)
        missed |= not fits["converged"].all() or abs(z).max() > limit
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
