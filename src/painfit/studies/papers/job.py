"""The fits of `painfit fit`, followed by the papers' other analyses.

An analysis takes the job and its results and returns tables. If the design does not allow it, it raises
`InputError`, and the manifest's `left_out` keeps the reason under the analysis's name.
"""

from collections.abc import Callable
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd

from painfit.analysis.accuracy import observed_against_predicted
from painfit.analysis.convergence import hdi
from painfit.errors import InputError
from painfit.studies.fitting.job import FitJob, run_fits
from painfit.studies.papers import cue_analyses, sequence_analyses
from painfit.studies.storage.results import Results
from painfit.tasks import TASKS

Analysis = Callable[[FitJob, Results], dict[str, pd.DataFrame]]

MOST_LEVELS_COMPARED = 8


def run_analyses(job: FitJob, report: bool = True, progress: bool = True) -> Results:
    """One model, with neither report nor comparison, gets only the analyses that take no time."""
    extra = cue_analyses.log_likelihood if TASKS[job.trials.task].stated_cues else None
    results = run_fits(job, progress, extra)
    results.manifest |= {"featured_model": featured_model(job, results), "left_out": {}}
    thorough = report or job.settings.compare or len(results.manifest["settings"]["models"]) > 1
    quick, slower = _analyses(job, progress)
    for name, analysis in (quick | slower).items():
        try:
            if name in slower and not thorough:
                raise InputError("A run of one model with --no-report and --no-compare skips it, for speed.")
            results.tables |= analysis(job, results)
        except InputError as reason:
            results.manifest["left_out"][name] = str(reason)
    return results


def _analyses(job: FitJob, progress: bool) -> tuple[dict[str, Analysis], dict[str, Analysis]]:
    task = TASKS[job.trials.task]
    quick: dict[str, Analysis] = {}
    slower: dict[str, Analysis] = {"observed_predicted": observed_predicted}
    if job.settings.by:
        slower["group_differences"] = group_differences
    if job.settings.by and job.settings.published:  # on pooled estimates, its p values are too small
        slower["parameter_anova"] = sequence_analyses.parameter_anova
    if not (task.stated_cues or task.learned_cues):
        quick = {"scaling": sequence_analyses.scaling, "rmse": sequence_analyses.accuracy}
        slower |= {
            "rmse_anova": sequence_analyses.accuracy_anova,
            "confidence_slopes": sequence_analyses.confidence_slopes,
        }
    else:
        quick = {"descriptives": cue_analyses.descriptives}
    if task.stated_cues:
        slower["generative_check"] = cue_analyses.generative_check
        if not job.settings.published:
            slower["published_phenotypes"] = partial(cue_analyses.published_phenotypes, progress=progress)
        slower["low_spread"] = partial(cue_analyses.low_spread, progress=progress)
    return quick, slower


def featured_model(job: FitJob, results: Results) -> str:
    """The model whose parameters are analysed and shown.

    That is the preferred model, or the best over all levels where they disagree. Without a ranking that can
    be trusted, it is the model with the most parameters.
    """
    comparison = results.tables.get("comparison")
    observers = [problem.observer for _, problem in job.problems]
    if comparison is None or any(observer.factorised for observer in observers):
        return max(observers, key=lambda o: o.n_parameters).name
    preferred = comparison.loc[comparison["preferred"], "model"].unique()
    return preferred[0] if len(preferred) == 1 else str(comparison.groupby("model")["elpd"].sum().idxmax())


def observed_predicted(job: FitJob, results: Results) -> dict[str, pd.DataFrame]:
    """Each person's correlation between their ratings and the featured model's (Onysk et al., Figure S5)."""
    model, by = results.manifest["featured_model"], [job.settings.by] if job.settings.by else []
    trials = results.trials[results.trials["model"] == model]
    keys = [name for name in dict.fromkeys([*by, "response_type"]) if name != "participant"]
    table = observed_against_predicted(trials, by=keys).assign(model=model)
    return {"observed_predicted": table[list(dict.fromkeys([*by, "model", *table]))]}


def group_differences(job: FitJob, results: Results) -> dict[str, pd.DataFrame]:
    """How the group's median differs between levels of `by` (Onysk et al., Figure S12).

    The levels were fitted apart, so their draws are independent and any pairing of them serves.
    """
    model, by = results.manifest["featured_model"], job.settings.by
    posteriors = {
        record["level"]: results.fits[name]["posterior"]
        for name, record in results.manifest["fits"].items()
        if record["model"] == model and record["pooled"]
    }
    if not 2 <= len(posteriors) <= MOST_LEVELS_COMPARED:
        raise InputError(
            f"It needs 2 to {MOST_LEVELS_COMPARED} levels of {by} in which people were pooled into a group, "
            f"and there are {len(posteriors)}."
        )
    labels = [str(label) for label in next(iter(posteriors.values()))["group_quantity"].to_numpy()]
    medians = [label for label in labels if label.endswith(" median")]
    draws = {
        level: np.concatenate(posterior["group"].sel(group_quantity=medians).to_numpy().astype(float))
        for level, posterior in posteriors.items()
    }
    parts = []
    for earlier, later in combinations(draws, 2):
        difference = draws[later] - draws[earlier]
        low, high = hdi(difference, axis=0)
        names = [label.removesuffix(" median") for label in medians]
        columns = {"model": model, "parameter": names, "contrast": f"{later} minus {earlier}"}
        summary = {"mean": difference.mean(axis=0), "hdi_low": low, "hdi_high": high}
        parts.append(pd.DataFrame(columns | summary))
    return {"group_differences": pd.concat(parts).sort_index(kind="stable").reset_index(drop=True)}
