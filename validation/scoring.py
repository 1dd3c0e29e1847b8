"""Check scores, percentiles, reliable change and subgroups against full fits and known truth."""

import argparse
import sys
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

import painfit
from painfit.studies.planning.scenario import Simulation
from painfit.studies.storage.results import Results

Line = tuple[str, str, bool]  # what was checked, the result, and whether it meets the target

WEIGHTS = ["stimulus_weight", "cue_weight", "trait_weight"]
MODELS = {"cue": "cue-trait", "sequence": "eRL"}
DESIGNS = {"cue": None, "sequence": {"conditions": ["HVHS"]}}
QUICK = {"chains": 2, "warmup": 200, "draws": 400}
REFERENCE, NEW = 40, 50
PRACTICE = {"cue": {"stimulus_variance": -20}, "sequence": {"response_noise": -1}}
REAL_CHANGE = {"cue": {"stimulus_variance": 240}, "sequence": {"response_noise": 6.5}}
# Two groups, five or more within-group SDs apart. One block measures the expectation weight too poorly to
# show that, so these people do all four.
SEPARATED = {
    "cue": {
        "parameters": {"stimulus_variance": (60, 25), "trait_variance": (500, 200)},
        "differences": {"stimulus_variance": 140, "trait_variance": -400},
    },
    "sequence": {
        "parameters": {"expectation_weight": (0.2, 0.06)},
        "differences": {"expectation_weight": 0.45},
        "design": None,
    },
}


def simulate(task: str, people: int, seed: int, **options: object) -> Simulation:
    options = {"design": DESIGNS[task]} | options
    return painfit.simulate(task, MODELS[task], participants=people, seed=seed, **options)


def checked(data: object) -> object:
    """One simulated person in hundreds rates so low as to seem to use another scale."""
    return painfit.check(data, confirm="rating") if isinstance(data, pd.DataFrame) else data


def fit(data: object, model: str, **options: object) -> Results:
    return painfit.fit(checked(data), models=model, compare=False, progress=False, **options)


def score(data: object, norms: object) -> Results:
    return painfit.score(checked(data), norms, progress=False)


def left_out(table: pd.DataFrame, model: str, people: list[str], **options: object) -> pd.DataFrame:
    """Scores against everyone else, beside the estimates of a fit to all. In theory the two are equal."""
    scores = pd.concat(
        score(table[own], fit(table[~own], model, **options)).scores
        for person in people
        for own in [table["participant"] == person]
    )
    return scores.merge(
        fit(table, model).participants, on=["participant", "parameter"], suffixes=("", "_fit")
    )


def hoskin(options: argparse.Namespace) -> Iterator[Line]:
    table = painfit.check(options.data / "hoskin2019" / "trials.csv").table
    both = left_out(table, "cue-trait", list(table["participant"].unique()), **QUICK)
    for name in WEIGHTS:
        own = both[both["parameter"] == name]
        r, ratio = own["mean"].corr(own["mean_fit"]), (own["sd"] / own["sd_fit"]).median()
        yield f"Hoskin, each against the other 31: {name}", f"r = {r:.4f}, SD ratio {ratio:.2f}", r >= 0.98


def modes(options: argparse.Namespace) -> Iterator[Line]:
    table = painfit.check(options.data / "onysk2024" / "trials.csv", where={"condition": "HVLS"}).table
    both = left_out(table, "eKF", ["503", "603"], draws=3000)
    gap = ((both["mean"] - both["mean_fit"]).abs() / both["sd_fit"]).max()
    yield "Onysk 503 and 603 (two modes), eKF: largest gap to the full fit", f"{gap:.2f} SD", gap < 0.25


def calibration(options: argparse.Namespace) -> Iterator[Line]:
    for task, model in MODELS.items():
        brief = simulate(task, 1, options.seed).table.head(20)  # of these people, only the truth is used
        many = painfit.simulate(model=model, data=brief, participants=3000, seed=options.seed)
        everyone = many.truth.groupby("parameter")["value"]
        runs = []
        for seed in options.seed + 1 + np.arange(options.cohorts):
            study = simulate(task, REFERENCE + NEW, seed)
            new = study.table["participant"].isin(study.table["participant"].unique()[REFERENCE:])
            norms = fit(study.table[~new], model, **QUICK)
            runs.append(score(study.table[new], norms).scores.merge(study.truth))
        rows = pd.concat(runs, ignore_index=True)
        rows["rank"] = rows.groupby("parameter")["value"].transform(
            lambda own, others=everyone: (
                100 * np.searchsorted(np.sort(others.get_group(own.name)), own) / 3000
            )
        )
        for name, covered in (
            ("95% intervals", rows["value"].between(rows["hdi_low"], rows["hdi_high"])),
            (
                "percentile intervals",
                rows["rank"].round().between(rows["percentile_low"], rows["percentile_high"]),
            ),
        ):
            each = covered.groupby(rows["parameter"]).mean()
            result = f"{covered.mean():.1%} ({each.min():.1%} to {each.max():.1%} by score)"
            yield (
                f"{model}, {options.cohorts * NEW} people: {name} cover",
                result,
                0.92 <= covered.mean() <= 0.98,
            )
        gap = (rows["rank"] - rows["percentile"]).groupby(rows["percentile"] // 10.001).mean().abs().max()
        yield f"{model}: reported against true percentile, worst decile", f"{gap:.1f} points", gap < 5


def change(options: argparse.Namespace) -> Iterator[Line]:
    for task, model in MODELS.items():
        usual = {"sessions": 2, "correlation": 0.7, "practice": PRACTICE[task]}
        cases = {
            "unchanged, one-visit norms": (False, {"sessions": 2, "correlation": 1.0}),
            "unchanged, two-visit norms": (True, {"sessions": 2, "correlation": 1.0}),
            "ordinary variation and practice, two-visit norms": (True, usual),
            "one noise SD doubled, one-visit norms": (
                False,
                {"sessions": 2, "correlation": 1.0, "practice": REAL_CHANGE[task]},
            ),
        }
        marked: dict[str, list[bool]] = {name: [] for name in cases}
        for seed in options.seed + 1000 + 2 * np.arange(-(-options.cohorts // 3)):
            one = fit(simulate(task, REFERENCE, seed), model, **QUICK)
            two = fit(simulate(task, REFERENCE, seed, **usual), model, effects="session", **QUICK)
            for name, (joint, stated) in cases.items():
                rows = score(simulate(task, NEW, seed + 1, **stated), two if joint else one).change
                marked[name] += list(rows.groupby("participant")["reliable"].any())
        for name, people in marked.items():
            met = np.mean(people) > 0.5 if "doubled" in name else np.mean(people) <= 0.07
            yield f"{model}, any reliable change: {name}", f"{np.mean(people):.1%} of {len(people)}", met


def subgroups(options: argparse.Namespace) -> Iterator[Line]:
    for task, model in MODELS.items():
        false, found, right = [], [], []
        for run in range(2 * options.cohorts):
            seed, people = options.seed + 2000 + run, (30, 60)[run % 2]
            fitted = fit(simulate(task, people, seed), model, **QUICK)
            false.append(len(painfit.subgroups(fitted).subgroups) > 1)
            if run % 4 == 1:
                study = simulate(task, people, seed, **SEPARATED[task])
                members = painfit.subgroups(fit(study, model, **QUICK)).members
                members = members.merge(study.truth[["participant", "group"]].drop_duplicates())
                found.append(members["subgroup"].max() == 2)
                if found[-1]:
                    right.append(
                        pd.crosstab(members["subgroup"], members["group"]).max(axis=1).sum() / people
                    )
        result = f"{sum(false)} of {len(false)}"
        yield f"{model}, one group of 30 or 60: false subgroups", result, np.mean(false) <= 0.1
        result = f"{sum(found)} of {len(found)}; {np.mean(right or [0]):.0%} placed rightly"
        yield f"{model}, two groups of 30: found", result, np.mean(found) >= 0.8


PARTS = {part.__name__: part for part in (hoskin, modes, calibration, change, subgroups)}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    parser.add_argument("--cohorts", type=int, default=10, help="simulated reference groups for each model")
    parser.add_argument("--seed", type=int, default=1)
    options, missed = parser.parse_args(), False
    print("| Check | Result | Target met |\n|---|---|---|")
    for name in options.parts:
        for check, result, met in PARTS[name](options):
            print(f"| {check} | {result} | {'yes' if met else 'NO'} |", flush=True)
            missed |= not met
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
