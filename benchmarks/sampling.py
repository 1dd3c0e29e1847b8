"""Lowest bulk ESS per second of the whole process: painfit beside NumPyro and CmdStan, in one run.

Every program gets the same table and posterior, all cores and a warm cache. NumPyro also runs as it comes,
with no cache. ESS is worked out here, outside the timing, over the parameters that all of them share.
"""

import argparse
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
from processes import PAINFIT, run
from replicates import replicate_seconds

import painfit
from painfit.analysis.convergence import summarise
from painfit.analysis.scaling import scaled_stimulus, two_step_scaling

PEERS = Path(__file__).with_name("peers")
FAST = ["--no-report", "--no-compare"]


def peer_quality(path: Path) -> tuple[float, float]:
    draws = [values for name, values in np.load(path).items() if name not in ("participant", "diverging")]
    summary = summarise(
        np.moveaxis(np.concatenate([np.atleast_3d(values) for values in draws], axis=2), 2, 0)
    )
    return summary["ess_bulk"].min(), summary["rhat"].max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--numpyro-python", required=True, help="a Python with the newest JAX and NumPyro")
    parser.add_argument("--stan-build", help="the folder that peers/cmdstan_fit.py --compile built in")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--seeds", type=int, default=3)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        measure(options, Path(name))


def measure(options: argparse.Namespace, scratch: Path) -> None:
    onysk, hoskin = (options.data / study / "trials.csv" for study in ("onysk2024", "hoskin2019"))
    table = painfit.check(onysk).table
    table["stimulus"] = scaled_stimulus(table, two_step_scaling(table))
    table.query("condition == 'HVHS'").to_csv(scratch / "HVHS.csv", index=False)
    ekf = [scratch / "HVHS.csv", "--models", "eKF", "--method", "published", "--scaling", "none"]
    cue, same_length = (
        [hoskin, "--models", "cue-trait", "--without", "carry-over,habituation,anchoring"],
        ["--warmup", 1000, "--draws", 1000],
    )

    def numpyro(script: str, data: Path) -> list:
        return [options.numpyro_python, PEERS / script, data, "--cache", scratch / "jax"]

    programs = {
        ("eKF", "NumPyro"): numpyro("numpyro_fit.py", scratch / "HVHS.csv"),
        ("eKF", "NumPyro, no cache"): numpyro("numpyro_fit.py", scratch / "HVHS.csv")[:-2],
        ("eKF", "painfit"): [*PAINFIT, "fit", *ekf, *FAST],
        ("eKF", "painfit, 1000 + 1000"): [*PAINFIT, "fit", *ekf, *FAST, *same_length],
        ("cue-trait", "NumPyro"): numpyro("numpyro_cue_fit.py", hoskin),
        ("cue-trait", "painfit"): [*PAINFIT, "fit", *cue, *FAST],
        ("cue-trait", "painfit, 1000 + 1000"): [*PAINFIT, "fit", *cue, *FAST, *same_length],
    }
    if options.stan_build:
        stan = [PEERS / "cmdstan_fit.py", scratch / "HVHS.csv", "--build", options.stan_build]
        programs["eKF", "CmdStan"] = [PAINFIT[0], *stan]
    rows = []
    for seed in range(options.seeds + 1):  # seed 0 only warms the caches; CmdStan has none, and runs once
        for index, ((posterior, program), command) in enumerate(programs.items()):
            if (program == "CmdStan" and seed != 1) or (seed == 0 and "," in program):
                continue
            ours = program.startswith("painfit")
            out = scratch / f"{seed}-{index}{'' if ours else '.npz'}"
            cost = run(*command, "--seed", seed, "--out", out)
            if ours:
                ess, rhat = painfit.load(out).diagnostics.loc[0, ["min_ess_bulk", "max_rhat"]]
            else:
                ess, rhat = peer_quality(out)
            if seed:
                rows.append((posterior, program, cost.seconds, ess, rhat, ess / cost.seconds))
                print(seed, *rows[-1], flush=True)
    found = pd.DataFrame(rows, columns=["posterior", "program", "seconds", "ESS", "R-hat", "ESS/s"])
    means = found.groupby(["posterior", "program"], sort=False).mean()
    means["times NumPyro"] = means["ESS/s"].div(
        means["ESS/s"].xs("NumPyro", level="program"), level="posterior"
    )
    print(means.round(3).to_string())

    unit = means.loc[("eKF", "NumPyro"), "seconds"]
    painfit.simulate("cue", "cue-trait", participants=26, sessions=2, out=scratch / "visits.csv")
    jobs = {
        "20 Onysk fits": ["fit", onysk, "--by", "condition"],
        "reliability": ["reliability", scratch / "visits.csv"],
    }
    for job, arguments in jobs.items():
        run(*PAINFIT, *arguments, "--out", scratch / f"warm {job}", "--warmup", 20, "--draws", 50)
        cost = run(*PAINFIT, *arguments, "--out", scratch / job)
        size = (scratch / job / "report.html").stat().st_size / 1e6
        report = run(PAINFIT[0], "-c", f"import painfit; painfit.load({str(scratch / job)!r}).report")
        print(
            f"{job}, with the report: {cost.seconds:.1f} s ({cost.seconds / unit:.2f} NumPyro fits), "
            f"{cost.megabytes:.0f} MB. Report alone: {report.seconds:.1f} s, {size:.1f} MB."
        )
    seconds = replicate_seconds(scratch / "20 Onysk fits", 2)
    print(
        f"One recovery replicate: {seconds:.1f} s ({seconds / unit:.2f} NumPyro fits, or "
        f"{seconds / means.loc[('eKF', 'NumPyro, no cache'), 'seconds']:.2f} without JAX's cache)."
    )


if __name__ == "__main__":
    main()
