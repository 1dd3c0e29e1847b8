"""Does the joint model's 95% interval cover the true correlation between two visits?

The target is 90% of runs for each well-identified quantity. The rule for those does not look at coverage:
at a true correlation of 0, where one visit tells nothing about the other, people's estimates must have
a rank correlation of at least 0.7 with their true values in the median run.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import painfit
from painfit.analysis.agreement import icc_consistency
from painfit.progress import progress_bar
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings
from painfit.studies.reliability.job import plan_reliability
from painfit.studies.reliability.joint import joint_table

CORRELATIONS = (0.0, 0.5, 0.9)
WELL_IDENTIFIED, TARGET = 0.7, 0.9
MANY_PEOPLE, PRACTICE = 10_000, {"trait_mean": -5}


def study(correlation: float, people: int, seed: int, **options):
    return painfit.simulate(
        "cue",
        "cue-trait",
        participants=people,
        sessions=2,
        correlation=correlation,
        practice=PRACTICE,
        seed=seed,
        **options,
    )


def true_iccs(correlation: float) -> dict[str, float]:
    """A parameter's is the stated one. A weight's is that of the true values in a very large study."""
    truth = study(correlation, MANY_PEOPLE, seed=0, design={"repeats": 1}).truth
    return {
        name: icc_consistency(own.pivot(index="participant", columns="session", values="value")).icc
        if name.endswith("_weight")
        else correlation
        for name, own in truth.groupby("parameter")
    }


def one_run(correlation: float, run: int, options: argparse.Namespace) -> pd.DataFrame:
    seed = int(seed_for(options.seed, correlation, run).generate_state(1)[0])
    trials = study(correlation, options.people, seed)
    joint = plan_reliability(trials, Settings(warmup=options.warmup, draws=options.draws)).stages[0].job
    fit = fit_problem(joint.problems[0][1], joint.settings, seed_for(seed, "fit"))
    people = fit.tables["participants"].merge(trials.truth, on=["participant", "session", "parameter"])
    recovery = {
        name: own["mean"].rank().corr(own["value"].rank()) for name, own in people.groupby("parameter")
    }
    rows = joint_table(fit)[["parameter", "icc", "icc_low", "icc_high", "barely_informed"]]
    rhat = fit.tables["group"].query("statistic == 'correlation'")["rhat"].max()
    return rows.assign(correlation=correlation, run=run, recovery=rows["parameter"].map(recovery), rhat=rhat)


def summary(runs: pd.DataFrame) -> pd.DataFrame:
    truths = {correlation: true_iccs(correlation) for correlation in CORRELATIONS}
    truth = [truths[r][name] for r, name in zip(runs["correlation"], runs["parameter"], strict=True)]
    runs = runs.assign(truth=truth, width=runs["icc_high"] - runs["icc_low"])
    runs["covered"] = runs["truth"].between(runs["icc_low"], runs["icc_high"])
    columns = ["truth", "covered", "icc", "width", "barely_informed"]
    table = runs.groupby(["parameter", "correlation"], sort=False)[columns].mean().reset_index()
    recovery = runs[runs["correlation"] == 0].groupby("parameter")["recovery"].median()
    return table.join(recovery, on="parameter")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100, help="for each correlation")
    parser.add_argument("--people", type=int, default=26)
    parser.add_argument("--warmup", type=int, default=200)
    parser.add_argument("--draws", type=int, default=400, help="for each of four chains")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--save", type=Path, help="a CSV file for each run's results, to resume from")
    options = parser.parse_args()

    parts = [pd.read_csv(options.save)] if options.save and options.save.exists() else []
    done = {pair for part in parts for pair in zip(part["run"], part["correlation"], strict=True)}
    left = [(run, r) for run in range(options.runs) for r in CORRELATIONS if (run, r) not in done]
    with progress_bar("Studies", len(left)) as tick:
        for run, correlation in left:
            parts.append(one_run(correlation, run, options))
            if options.save:
                parts[-1].to_csv(options.save, mode="a", header=not options.save.exists(), index=False)
            tick()
    runs = pd.concat(parts).query("run < @options.runs")
    table = summary(runs)

    print("| quantity | recovery | " + " | ".join(f"true correlation {r:g}" for r in CORRELATIONS) + " |")
    print("|---" * (2 + len(CORRELATIONS)) + "|")
    for name, rows in table.groupby("parameter", sort=False):
        cells = [f"{row.covered:.0%} ({row.icc:z.2f}, {row.width:.2f})" for row in rows.itertuples()]
        print(f"| `{name}` | {rows['recovery'].iloc[0]:.2f} | {' | '.join(cells)} |")
    print(f"\nCoverage in {options.runs} runs (mean estimate, mean width of the interval).")
    print(f"A run's largest R-hat: median {runs['rhat'].median():.3f}, worst {runs['rhat'].max():.3f}.")
    missed = table[(table["recovery"] >= WELL_IDENTIFIED) & (table["covered"] < TARGET)]
    for row in missed.itertuples():
        print(f"Missed: {row.parameter} at {row.correlation:g} is covered in {row.covered:.0%} of runs.")
    return int(len(missed) > 0)


if __name__ == "__main__":
    sys.exit(main())
