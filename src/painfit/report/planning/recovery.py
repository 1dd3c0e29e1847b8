"""The report of `painfit recover`."""

from functools import partial

import numpy as np
import pandas as pd

from painfit.data.trials import counted
from painfit.report.methods import methods_section
from painfit.report.parts import Bullets, Document, Heading, Part, Picture, Section
from painfit.report.planning.recovery_figures import confusion_figure, scatter_figure, trade_off_figure
from painfit.report.planning.sections import assumptions_section, cautions, fits_section, fitting_text
from painfit.report.words import joined, spoken, table
from painfit.studies.storage.results import Results

RELIABLY_SELECTED, STRONG_TRADE_OFF, LEAST_COVERAGE = 0.7, 0.5, 0.9
_ACCURACY = {
    "parameter": "Parameter",
    "statistic": "Statistic",
    "r": "r ± SE",
    "band": "Band",
    "rank_r": "Rank r",
    "bias": "Bias",
    "rmse": "RMSE",
    "coverage": "95% coverage ± SE",
}


def document(results: Results) -> Document:
    manifest, settings = results.manifest, results.manifest["settings"]
    size = (
        f"{counted(settings['replicates'], 'replicate')} for each model, of "
        f"{settings['participants']:,} people and {manifest['trials_per_study']:,} trials in all"
    )
    methods = [
        f"Recovery was tested on the {manifest['task']} task, with {size}. {fitting_text(results)}",
        "Within each study, people's posterior means were correlated with their true values, and the "
        "correlations were averaged. As in Onysk et al. (2024), r is poor below 0.5, fair below 0.75, "
        "good up to 0.9 and excellent above. Coverage is the share of 95% highest-density intervals that "
        "hold the true value. Standard errors are those of the mean over studies.",
    ]
    sections = [
        Section("Summary", [Bullets(findings(results)), *cautions(results)]),
        _models(results),
        _parameters(results),
        fits_section(results),
        assumptions_section(results),
        methods_section(manifest, methods),
    ]
    return Document("Recovery of parameters and models", f"The {manifest['task']} task: {size}", sections)


def findings(results: Results) -> list[str]:
    found = []
    if "model_recovery" in results.tables:
        cells = results.model_recovery
        right = cells["true_model"] == cells["selected_model"]
        found.append(f"The true model was selected in {cells.loc[right, 'share'].mean():.0%} of studies.")
        for row in cells[right & (cells["share"] < RELIABLY_SELECTED)].itertuples():
            rival = cells[~right & (cells["true_model"] == row.true_model)].nlargest(1, "share").iloc[0]
            found.append(
                f"{row.true_model} was selected in {row.share:.0%} of its own studies; "
                f"{rival['share']:.0%} went to {rival['selected_model']}."
            )
    if "parameter_recovery" in results.tables:
        for model, rows in results.parameter_recovery.groupby("model", sort=False):
            names = rows["parameter"].map(spoken)
            low = rows["coverage"] + 2 * rows["coverage_se"] < LEAST_COVERAGE
            poor = (rows["r"] < 0.5) & (rows["rank_r"] < 0.5)
            claims = {
                "good or excellent recovery of {}": rows["r"] >= 0.75,
                "this design cannot recover individual values of {}": poor,
                "intervals hold the truth too seldom for {}": low,
            }
            said = [text.format(joined(names[which], 12)) for text, which in claims.items() if which.any()]
            found.append(f"{model}: {'; '.join(said) or 'recovery is no better than fair'}.")
    return found


def _models(results: Results) -> Section:
    if "model_recovery" not in results.tables:
        return Section("Model recovery", [])
    cells = results.model_recovery
    right = cells[cells["true_model"] == cells["selected_model"]]
    shares = right.assign(
        share=right["share"].map("{:.0%}".format),
        top_ranked_share=right["top_ranked_share"].map("{:.0%}".format),
    )
    headings = {
        "true_model": "True model",
        "count": "Times selected",
        "share": "Share",
        "top_ranked_share": "Ranked first",
    }
    caption = (
        "Left: where each true model's studies went. Right: given that a model was selected, which one was "
        "true, if all were equally likely beforehand."
    )
    return Section(
        "Model recovery",
        [
            Picture("model_recovery", caption, partial(confusion_figure, cells)),
            "The selected model is the simplest of those that tie with the best. A model that only adds a "
            "small effect to a simpler one is therefore often ranked first without being selected.",
            table(shares, headings, "How often each model is found in its own studies"),
        ],
    )


def _parameters(results: Results) -> Section:
    if "parameter_recovery" not in results.tables:
        return Section("Parameter recovery", [])
    parts: list[Part] = [
        "r says whether people can be told apart, and falls when they hardly differ. Rank r is less swayed "
        "by a few extreme people. Bias (estimate minus truth) and RMSE are in each parameter's own units."
    ]
    for model, rows in results.parameter_recovery.groupby("model", sort=False):
        estimates = results.estimates[results.estimates["true_model"] == model]
        scatter = partial(scatter_figure, estimates, rows, results.manifest["log_scale"])
        parts += [
            Heading(model),
            table(_readable(rows), _ACCURACY, f"People's values under {model}"),
            Picture(
                f"recovery_{model}", "Each dot is a person. On the dashed line, estimates are exact.", scatter
            ),
        ]
        if len(pairs := results.trade_offs[results.trade_offs["model"] == model]):
            strong = pairs[pairs["error_correlation"].abs() >= STRONG_TRADE_OFF]
            named = [
                f"{spoken(a)} with {spoken(b)}"
                for a, b in strong[["parameter", "other_parameter"]].to_numpy()
            ]
            caption = (
                "Rank correlations between the errors of two parameters. Far from 0, an error in one is "
                "offset in the other. Derived quantities follow their parameters by definition."
            )
            title = f"Trade-offs: {joined(named, 3)}" if named else "Trade-offs: none is strong"
            parts.append(Picture(f"trade_offs_{model}", caption, partial(trade_off_figure, pairs), title))
        if "group_recovery" in results.tables:
            group = results.group_recovery[results.group_recovery["model"] == model]
            parts.append(table(_readable(group), _ACCURACY, f"The group's values under {model}", folded=True))
    return Section("Parameter recovery", parts)


def _readable(rows: pd.DataFrame) -> pd.DataFrame:
    text = {
        "parameter": rows["parameter"].map(spoken),
        "coverage": _with_error(rows["coverage"], rows["coverage_se"], ".0%"),
    }
    if "r" in rows:
        text |= {"r": _with_error(rows["r"], rows["r_se"], "z.2f"), "rank_r": rows["rank_r"].round(2)}
    return rows.assign(**text)


def _with_error(values: pd.Series, errors: pd.Series, form: str) -> list[str]:
    return [
        " ± ".join(format(number, form) for number in pair if np.isfinite(number))
        for pair in zip(values, errors, strict=True)
    ]
