"""Default analyses of four public data sets: convergence, checks, claims, and what the terms gain."""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from people import DATA

import painfit
from painfit.analysis.comparison import clearly_better
from painfit.data.read import read_trials
from painfit.modelling.terms import REMOVABLE
from painfit.studies.fitting.cross_validation import leave_one_trial_out
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.sampling import RIVAL_LONGEST, fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

MOST_FAILING = 0.12


def jepma() -> pd.DataFrame:
    table = pd.read_csv(DATA / "jepma2018/study1_data.txt", sep="\t")
    names = {"sub_id": "participant", "heat": "stimulus", "ex_pain": "expectation", "pain_rate": "rating"}
    return (
        table.rename(columns=names)
        .assign(cue_type=table["cuetype"].map({-1: "low", 1: "high"}))
        .drop(columns="cuetype")
    )


STUDIES = {  # how to get the trials, and their options
    "Onysk": (lambda: pd.read_csv(DATA / "onysk2024/trials.csv"), {}),
    "Onysk by condition": (lambda: pd.read_csv(DATA / "onysk2024/trials.csv"), {"by": "condition"}),
    "Hoskin": (lambda: pd.read_csv(DATA / "hoskin2019/trials.csv"), {}),
    "Spacetop": (lambda: pd.read_csv(DATA / "spacetop/trials.csv"), {"rating_range": (0, 180)}),
    "Jepma": (jepma, {}),
}


def gain(results, table: pd.DataFrame, reading: dict, **settings) -> str:
    """Of the featured model over a plainer one, in left-out trials, with the standard error over people."""
    model = results.manifest["featured_model"]
    job = plan_fits(read_trials(table, **reading), Settings(models=[model], **settings))
    fit = fit_problem(job.problems[0][1], job.settings, seed_for(1), brisk=True, longest=RIVAL_LONGEST)
    left_out = leave_one_trial_out(fit, np.random.default_rng(1))
    theirs = pd.Series(np.bincount(left_out.person, left_out.elpd), fit.problem.design.people)
    people = results.participant_models
    gains = people[people["model"] == model].set_index("participant")["elpd"] - theirs
    return "{:,.0f} (SE {:,.0f})".format(*clearly_better(gains.to_numpy(), gains.index))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("studies", nargs="*", default=list(STUDIES))
    parser.add_argument("--out", type=Path, help="a folder for each study's results and report")
    options, missed = parser.parse_args(), False
    for name in options.studies:
        table, stated = STUDIES[name][0](), STUDIES[name][1]
        out = options.out and options.out / name
        results = painfit.fit(table, out, progress=False, report=bool(out), **stated)
        model, fits = results.manifest["featured_model"], results.diagnostics
        checks = results.checks[results.checks["model"] == model]
        failing = (checks["p"] < 0.05).groupby([checks["outcome"], checks["statistic"]]).mean()
        print(f"\n{name}: {model} is featured. {fits['converged'].sum()} of {len(fits)} fits converged.")
        print(f"Worst check: {' '.join(failing.idxmax())}, {failing.max():.1%}.")
        print(results.claims.round(2).to_string(index=False))
        print(
            results.comparison.filter(["condition", "model", "elpd", "elpd_diff", "se_diff"])
            .round(1)
            .to_string()
        )
        group = results.group[results.group["model"] == model].query("statistic in ('median', 'shared')")
        print(
            group.filter(["condition", "parameter", "mean", "hdi_low", "hdi_high"]).round(2).to_string(),
            flush=True,
        )
        if "by" not in stated:
            print("Gain over no terms:", gain(results, table, stated, without=list(REMOVABLE)))
            print("Gain over normal errors:", gain(results, table, stated, response="censored-normal"))
            if "confidence" in table:
                print("Gain over no confidence:", gain(results, table.drop(columns="confidence"), stated))
        missed |= not fits["converged"].all() or failing.max() > MOST_FAILING
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
