"""Model and parameter recovery on the Onysk design, and interval coverage for both tasks.

    painfit fit ../shared/data/onysk2024/trials.csv --out runs/onysk
    python validation/recovery.py --from runs/onysk --out runs/recovery

Fit with `--by condition` for studies of one block. The same command resumes an interrupted run.
"""

import argparse
import sys
from pathlib import Path

import pandas as pd

import painfit
from painfit.analysis.comparison import TIE_ELPD
from painfit.studies.planning.recovery import recovery_tables
from painfit.studies.planning.replicates import saved_replicates
from painfit.studies.storage.results import Results

REPLICATES, MEAN_SELECTED, LEAST_SELECTED, COVERAGE = 50, 0.85, 0.70, (0.90, 0.98)
PUBLISHED_R = {"learning_rate": 0.69, "expectation_weight": 0.92, "response_noise": 0.99}  # of eRL


def show(table: pd.DataFrame) -> None:
    rows = [list(table.columns), ["---"] * table.shape[1], *table.round(3).astype(str).fillna("").to_numpy()]
    print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n")


def selected_within(comparisons: pd.DataFrame, close: pd.Series) -> pd.Series:
    """For each true model, how often it is the simplest of the models that are `close` to the best."""
    simplest = comparisons[close].sort_values(["n_parameters", "rank"])
    chosen = simplest.drop_duplicates(["true_model", "replicate"])
    return (chosen["model"] == chosen["true_model"]).groupby(chosen["true_model"]).mean()


def model_recovery(results: Results) -> list[str]:
    table, rows = results.model_recovery, results.comparisons
    right = table[table["true_model"] == table["selected_model"]].set_index("true_model")
    rules = pd.DataFrame(
        {
            "preferred (within 4 ELPD)": selected_within(rows, rows["elpd_diff"] > -TIE_ELPD),
            "within 2 SE": selected_within(rows, rows["sigma_effect"] < 2),
            "within 1 SE": selected_within(rows, rows["sigma_effect"] < 1),
            "top-ranked": right["top_ranked_share"],
        }
    ).loc[right.index]
    shares = rules.iloc[:, 0].copy()
    rules.loc["mean"] = rules.mean()
    show(rules.reset_index())
    missed = [f"{name} selected in {s:.0%}" for name, s in shares.items() if s < LEAST_SELECTED]
    mean = shares.mean()
    if mean < MEAN_SELECTED:
        missed.append(f"true model selected in {mean:.0%} on average")
    return missed


def parameter_recovery(results: Results) -> list[str]:
    table, fits = results.parameter_recovery, results.diagnostics
    show(table[["model", "parameter", "r", "r_se", "rank_r", "coverage", "coverage_se"]])
    print(f"{len(fits)} fits: {fits['failed'].sum()} failed, {fits['converged'].sum()} converged.\n")
    missed = []
    for row in table.itertuples():
        if not COVERAGE[0] <= row.coverage <= COVERAGE[1]:
            missed.append(f"{row.model} {row.parameter}: coverage {row.coverage:.3f} ± {row.coverage_se:.3f}")
        if row.model == "eRL" and row.r + 2 * row.r_se < PUBLISHED_R.get(row.parameter, -1):
            missed.append(f"eRL {row.parameter}: r {row.r:.3f} ± {row.r_se:.3f}")
    return missed


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--from", dest="fit", required=True, help="a fit of the Onysk data")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--replicates", type=int, default=REPLICATES)
    parser.add_argument("--tasks", default="sequence,cue")
    parser.add_argument("--scheduler")
    parser.add_argument("--so-far", action="store_true", help="fit nothing; judge the replicates in --out")
    given = parser.parse_args()
    jobs = {"sequence": {"from_fit": given.fit}, "cue": {"task": "cue", "compare": False}}
    missed = []
    for task in given.tasks.split(","):
        out = given.out / task
        if not given.so_far:
            painfit.recover(
                out=out, replicates=given.replicates, scheduler=given.scheduler, report=False, **jobs[task]
            )
        if not (saved := saved_replicates(out)):
            missed.append(f"{task}: no replicates in {out}")
            continue
        counts = saved["diagnostics"].groupby("true_model", sort=False)["replicate"].nunique()
        print(f"{task}: {counts.min()} to {counts.max()} replicates a model\n")
        if counts.min() < given.replicates:
            missed.append(f"{task}: only {counts.min()} replicates")
        results = Results({"command": "recover"}, recovery_tables(saved, list(counts.index)))
        missed += (model_recovery(results) if task == "sequence" else []) + parameter_recovery(results)
    print(*(f"Missed: {line}" for line in missed), sep="\n")
    return int(bool(missed))


if __name__ == "__main__":
    sys.exit(main())
