"""The cost of a model-recovery replicate, and whether a long run recompiles or grows.

    python benchmarks/replicates.py [--from DIR] [--fits 1000] [--replicates 2]

A replicate is five default fits of 27 people x 80 trials and their comparison. The long run fits
and compares two cued models on tiny studies.
"""

import argparse
import resource
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from numba.core import event

import painfit
from painfit.engine import compiler, hierarchy
from painfit.studies.planning import replicate_fits as refitting

MODELS, MOST_GROWTH = 5, 25  # MB, after the first tenth of the run
ONE_BLOCK = {"task": "sequence", "design": {"conditions": ["HVHS"]}}
TINY = {"participants": 4, "trials": 32, "chains": 1, "warmup": 30, "draws": 100, "progress": False}


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def long_run(fits: int) -> bool:
    real, marks = refitting.fit_problem, []
    kernels = [item for item in vars(hierarchy).values() if hasattr(item, "cache_info")]

    def watched(*arguments, **keywords):
        built = len(compiler._LOADED) + len(loops.buffer) + sum(k.cache_info().misses for k in kernels)
        marks.append((built, peak_megabytes()))
        return real(*arguments, **keywords)

    with (
        event.install_recorder("numba:compile") as loops,
        patch.object(refitting, "fit_problem", watched),
        tempfile.TemporaryDirectory() as out,
    ):
        results = painfit.recover(
            "cue", out, models="stimulus,cue", replicates=-(-fits // 4), report=False, **TINY
        )
    print("| fits done | functions traced or compiled | peak MB |\n|---|---|---|")
    for tenth in (1, 2, 5, 10):
        done = len(marks) * tenth // 10
        print("| {} | {} | {:.0f} |".format(done, *marks[done - 1]))
    failed = results.diagnostics["failed"].sum()
    print(f"Failed fits: {failed}\n")
    (built, memory), (built_last, memory_last) = marks[len(marks) // 10], marks[-1]
    return not failed and built_last == built and memory_last - memory < MOST_GROWTH


def replicate_seconds(from_fit: str | Path | None, replicates: int) -> float:
    source = {"from_fit": from_fit} if from_fit else ONE_BLOCK
    painfit.recover(replicates=1, compare=False, **source, **TINY)  # so that compiling is not timed
    began = time.perf_counter()
    painfit.recover(replicates=replicates, progress=False, **source)
    return (time.perf_counter() - began) / (MODELS * replicates)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--from", dest="fit", help="a fit of the Onysk data, by condition")
    parser.add_argument("--fits", type=int, default=1000, help="in the long run; 0 skips it")
    parser.add_argument("--replicates", type=int, default=2, help="to time, for each model; 0 skips it")
    given = parser.parse_args()
    flat = long_run(given.fits) if given.fits else True
    if given.replicates:
        print(f"One replicate: {replicate_seconds(given.fit, given.replicates):.1f} s")
    return int(not flat)


if __name__ == "__main__":
    sys.exit(main())
