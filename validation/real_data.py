"""Default analyses of four public data sets: convergence, checks, claims, and what the terms gain."""

import argparse
import sys
from pathlib import Path

import pandas as pd
from people import DATA

import painfit
from painfit.analysis.comparison import clearly_better
from painfit.modelling.terms import REMOVABLE

MOST_FAILING = 0.12
QUIET = {"report": False, "progress": False}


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


def gain(results, rival, model: str) -> str:
    """In left-out trials, with its standard error over people."""
    ours, theirs = (
        r.participant_models[r.participant_models["model"] == model].groupby("participant")["elpd"].sum()
        for r in (results, rival)
    )
    return "{:,.0f} (SE {:,.0f})".format(*clearly_better((ours - theirs).to_numpy(), ours.index))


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
        again = {"models": model, **stated, **QUIET}
        print(
            "Gain over no terms:", gain(results, painfit.fit(table, without=list(REMOVABLE), **again), model)
        )
        if "confidence" in table and not stated:
            print(
                "Gain over no confidence:",
                gain(results, painfit.fit(table.drop(columns="confidence"), **again), model),
            )
        missed |= not fits["converged"].all() or failing.max() > MOST_FAILING
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
