"""The analyses of Onysk et al. (2024) that go beyond fitting and comparing models."""

import pandas as pd

from painfit.analysis.accuracy import confidence_noise_slopes, rmse
from painfit.analysis.scaling import scaled_stimulus, two_step_scaling
from painfit.errors import InputError
from painfit.studies.fitting.effects import as_text
from painfit.studies.fitting.job import FitJob
from painfit.studies.fitting.preparation import scale_trials
from painfit.studies.storage.results import Results

Tables = dict[str, pd.DataFrame]


def scaling(job: FitJob, results: Results) -> Tables:
    """Each person's line from stimulus to rating. Its intercept is the rating at the `origin`."""
    if job.settings.scaling == "none":
        raise InputError("The stimulus was given on a stated scale, so no line was fitted.")
    table, low = job.trials.table, job.trials.rating_range[0]
    origin = table["stimulus"].min()
    lines = two_step_scaling(table.assign(rating=table["rating"] - low), origin)
    return {"scaling": lines.assign(intercept=lines["intercept"] + low, origin=origin)}


def accuracy(job: FitJob, results: Results) -> Tables:
    """The RMSE of each person's ratings against the scaled stimulus, in each condition."""
    table, (low, high) = job.trials.table, job.trials.rating_range
    if job.settings.scaling == "none":
        stimulus = low + scale_trials(job.trials, "none").columns["stimulus"] * (high - low) / 100
    elif (lines := results.tables.get("scaling")) is not None:
        stimulus = scaled_stimulus(table, lines, lines["origin"].iloc[0])
    else:
        raise InputError(results.manifest["left_out"]["scaling"])
    labels = (job.settings.by, "participant", "session", "condition")
    keys = [name for name in dict.fromkeys(labels) if name and name in table]
    scaled = table.assign(**{name: as_text(table[name]) for name in keys}, stimulus=stimulus)
    errors = rmse(scaled, keys).set_index([*keys, "response_type"])["rmse"]
    return {"rmse": errors.unstack().add_prefix("rmse_").rename_axis(columns=None).reset_index()}


def accuracy_anova(job: FitJob, results: Results) -> Tables:
    """Condition by response type, with post-hoc tests that are corrected within each effect."""
    from painfit.analysis.anova import post_hoc, repeated_measures_anova  # SciPy is slow to import

    if (errors := results.tables.get("rmse")) is None:
        raise InputError(results.manifest["left_out"]["rmse"])
    column = next((name for name in ("condition", job.settings.by) if name in errors), None)
    if column is None:
        raise InputError("The table has no condition column, so there are no conditions to compare.")
    kinds = [name for name in ("rmse_perception", "rmse_prediction") if name in errors]
    errors, factors = _with_factors(errors, job.trials.table, column)
    errors = errors.melt(["participant", *factors], kinds, "response_type", "rmse")
    errors["response_type"] = errors["response_type"].str.removeprefix("rmse_")
    if len(kinds) > 1:
        factors.append("response_type")
    anova = repeated_measures_anova(errors, "rmse", factors)
    complete = errors.groupby(["participant", *factors])["rmse"].mean().unstack(factors).dropna().index
    errors = errors[errors["participant"].isin(complete)]  # the same people as in the ANOVA
    tests = {
        effect: post_hoc(errors, "rmse", [name for name in factors if f":{name}:" in f":{effect}:"])
        for effect in anova["effect"]
    }
    return {"rmse_anova": anova, "rmse_post_hoc": _stacked(tests, "effect")}


def parameter_anova(job: FitJob, results: Results) -> Tables:
    """Do people's estimates differ between the levels of `by`?"""
    from painfit.analysis.anova import post_hoc, repeated_measures_anova

    model = results.manifest["featured_model"]
    people = results.participants[results.participants["model"] == model]
    people, factors = _with_factors(people, job.trials.table, str(job.settings.by))
    anovas, tests = {}, {}
    for name, rows in people.groupby("parameter", sort=False):
        values = rows[["participant", *factors]].assign(estimate=rows["mean"])
        anovas[model, name] = repeated_measures_anova(values, "estimate", factors)
        tests[model, name] = post_hoc(values, "estimate", factors)
    return {
        "parameter_anova": _stacked(anovas, "model", "parameter"),
        "parameter_post_hoc": _stacked(tests, "model", "parameter"),
    }


def confidence_slopes(job: FitJob, results: Results) -> Tables:
    """How fast each person's noise falls as their confidence rises, under each model."""
    if "confidence" not in job.trials.table:
        raise InputError("The table has no confidence ratings.")
    people = results.participants[results.participants["parameter"] == "confidence_scale"]
    if people.empty:
        raise InputError("The confidence scale was fixed or shared, so people have no slope of their own.")
    table = people.loc[:, :"parameter"].drop(columns="parameter").assign(confidence_scale=people["mean"])
    slopes = confidence_noise_slopes(people["mean"].to_numpy())
    return {"confidence_slopes": table.assign(slope=slopes).reset_index(drop=True)}


def _with_factors(rows: pd.DataFrame, trials: pd.DataFrame, column: str) -> tuple[pd.DataFrame, list[str]]:
    """The rows with the factors, such as volatility and stochasticity, that cross to make `column`."""
    from painfit.analysis.anova import MIN_PEOPLE, within_factors

    if (people := trials["participant"].nunique()) < MIN_PEOPLE:
        raise InputError(f"It needs at least {MIN_PEOPLE} people, and this study has {people}.")
    if trials[column].nunique() < 2:
        raise InputError(f"There is only one {column}, so there is nothing to compare it with.")
    if trials.groupby("participant")[column].nunique().max() < 2:
        raise InputError(
            f"It compares levels within people, but nobody was tested at two levels of {column}. "
            "Compare groups of different people with --effects."
        )
    factors = within_factors(trials.drop(columns=["stimulus", "rating", "response_type"]), column)
    design = trials.drop_duplicates(column)
    design = design.set_index(as_text(design[column]))
    return rows.assign(**{name: as_text(rows[column]).map(design[name]) for name in factors}), factors


def _stacked(tables: dict, *names: str) -> pd.DataFrame:
    return pd.concat(tables, names=[*names, None]).reset_index(list(names)).reset_index(drop=True)
