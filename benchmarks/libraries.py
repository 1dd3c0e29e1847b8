"""Is each hand-written piece worth keeping? Times whole commands with ours, and with a library in its place.

Usage: python benchmarks/libraries.py
"""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np

DATA = Path(__file__).parents[2] / "shared/data/onysk2024/trials.csv"
FIT = ["fit", str(DATA), "--where", "condition=HVHS", "--models", "eRL"]
JOBS = {"a fit with its controls and report": FIT, "a fit alone": [*FIT, "--no-compare", "--no-report"]}
REPEATS = 3


def arviz_summaries() -> None:
    from arviz_stats.base import array_stats

    from painfit.analysis import convergence

    def summarise(draws: np.ndarray) -> dict[str, np.ndarray]:
        if not len(draws):
            return dict.fromkeys(convergence.STATISTICS, np.empty(0))
        pooled = draws.reshape(len(draws), -1)
        values = (
            pooled.mean(axis=1),
            pooled.std(axis=1, ddof=1),
            *array_stats.hdi(pooled, convergence.HDI_MASS).T,
            array_stats.ess(draws, method="bulk"),
            array_stats.ess(draws, method="tail", prob=convergence.TAIL_PROBABILITIES),
            array_stats.rhat(draws),
            np.median(pooled, axis=1),
        )
        return dict(zip(convergence.STATISTICS, values, strict=True))

    convergence.summarise = summarise


def arviz_psis() -> None:
    from arviz_stats.base import array_stats
    from scipy.special import logsumexp

    from painfit.analysis import psis

    def loo(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        log_weights, pareto_k = array_stats.psislw(log_likelihood)  # it negates them itself
        return logsumexp(log_weights + log_likelihood, axis=1), pareto_k

    psis.loo = loo


def xarray_files() -> None:
    from painfit.studies.storage import folder, posterior_files

    def write_groups(groups: posterior_files.Groups, path: Path) -> None:
        posterior_files.Fits({"": groups})[""].to_netcdf(path, engine="h5netcdf")

    folder.write_groups = write_groups


SWAPS = {swap.__name__: swap for swap in (arviz_summaries, arviz_psis, xarray_files)}


def seconds(swap: str, job: list[str]) -> float:
    with tempfile.TemporaryDirectory() as out:
        command = [*job, "--out", out]
        began = time.perf_counter()
        subprocess.run([sys.executable, __file__, swap, *command], check=True, capture_output=True)
        return time.perf_counter() - began


if __name__ == "__main__" and len(sys.argv) > 1:
    from painfit.cli import main

    SWAPS.get(sys.argv.pop(1), lambda: None)()
    main()
elif __name__ == "__main__":
    for name, job in JOBS.items():
        seconds("ours", job)  # fills the cache of compiled code
        runs = [{swap: seconds(swap, job) for swap in ("ours", *SWAPS)} for _ in range(REPEATS)]
        print(f"{name}: {statistics.median(run['ours'] for run in runs):.1f} s", flush=True)
        for swap in SWAPS:
            ratio = statistics.median(run[swap] / run["ours"] for run in runs)
            print(f"  with {swap}: {ratio:.2f} times as long", flush=True)
