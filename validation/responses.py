"""Compare the response distributions on the three public data sets, by leave-one-trial-out.

All four are scored on the same outcomes. For a rating at an end of the scale, that is the probability of the
end or beyond, whether or not the fit itself treated it as censored.
"""

import argparse
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
from scipy.special import logsumexp

from painfit.analysis.comparison import compare
from painfit.analysis.psis import psis
from painfit.data.read import read_trials
from painfit.modelling.responses import DEFAULT_RESPONSE, RESPONSES
from painfit.studies.fitting.cross_validation import leave_one_trial_out, unit_shift
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings

STUDIES = {
    "onysk2024": ("eKF", "condition", (0, 100)),
    "hoskin2019": ("cue-trait", None, (0, 100)),
    "spacetop": ("learned-RL", None, (0, 180)),
}


def scores(trials, model: str, by: str | None, response: str) -> tuple[np.ndarray, np.ndarray]:
    settings, elpd, people = Settings(models=[model], by=by, response=response, draws=600), [], []
    censoring = replace(settings, response="censored-" + response.removeprefix("censored-"))
    pairs = zip(plan_fits(trials, settings).problems, plan_fits(trials, censoring).problems, strict=True)
    for (level, problem), (_, censored) in pairs:
        fit = fit_problem(problem, settings, seed_for(1, level))
        left_out, counted = leave_one_trial_out(fit), np.flatnonzero(problem.cohort.values[:, 0])
        values = left_out.elpd.copy()
        if not problem.observer.response.censored:
            at_end = (
                problem.scaled.columns.iloc[problem.rows[counted]].filter(like="_end").any(axis=1).to_numpy()
            )
            own, scored = (
                p.cohort.record(fit.parameters(2400), ("log_likelihood",))[:, 0, counted[at_end]].T
                for p in (problem, censored)
            )
            shift = unit_shift(replace(fit, problem=censored))[counted[at_end]]
            values[at_end] = logsumexp(psis(-own)[0] + scored, axis=1) + shift
        elpd.append(values)
        people.append(np.array(problem.design.people)[left_out.person])
    return np.concatenate(elpd), np.concatenate(people)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data"))
    folder, totals = parser.parse_args().data, 0.0
    print(f"| data | {' | '.join(RESPONSES)} |\n|{'---|' * (len(RESPONSES) + 1)}")
    for study, (model, by, rating_range) in STUDIES.items():
        trials = read_trials(folder / study / "trials.csv", rating_range=rating_range)
        found = {response: scores(trials, model, by, response) for response in RESPONSES}
        pointwise = {response: elpd for response, (elpd, _) in found.items()}
        table = compare(pointwise, found["normal"][1], dict.fromkeys(RESPONSES, 1)).set_index("model")
        cells = [
            f"{row.elpd_diff:.1f} ({row.se_diff:.1f})" for row in table.loc[list(RESPONSES)].itertuples()
        ]
        print(f"| {study}, {model} | {' | '.join(cells)} |", flush=True)
        totals += table["elpd_diff"]
    return int(totals.idxmax() != DEFAULT_RESPONSE)


if __name__ == "__main__":
    sys.exit(main())
