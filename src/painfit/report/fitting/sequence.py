"""The sections for sequences of stimuli, after Onysk et al. (2024), Figures 1, 2 and 6."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painfit.analysis.accuracy import noise_multiplier
from painfit.analysis.anova import within_factors
from painfit.report.drawing import colour, density, dots, label, name_columns, panels, segments
from painfit.report.fitting.anova import anova_parts, anova_sentence
from painfit.report.fitting.people import example_picture
from painfit.report.fitting.view import MOST_LEVELS, View, subsets
from painfit.report.parts import Heading, Part, Picture, Section
from painfit.report.style import INK
from painfit.report.words import joined, shown, table
from painfit.studies.fitting.effects import as_text, level_order

_ERRORS = {"rmse_perception": "Rating this stimulus", "rmse_prediction": "Predicting the next stimulus"}


def ratings_section(view: View) -> Section:
    parts: list[Part] = [
        *_conditions(view.results.data),
        example_picture(view),
        Heading("Accuracy, without a model"),
    ]
    if view.has("rmse"):
        errors = view.table("rmse")
        means = [
            f"{shown(errors[name].mean())} for {name.removeprefix('rmse_')}s"
            for name in _ERRORS
            if name in errors
        ]
        parts.append(
            "The root mean squared error (RMSE) is the typical gap, in rating points, between an answer and "
            f"the stimulus put on the rating scale. Its mean is {joined(means)}."
        )
        if view.n_people > 1:
            column = "condition" if "condition" in errors else "stratum"
            caption = "Each person's RMSE (dots), their spread (shading) and their mean (black line)."
            if errors[column].nunique() > MOST_LEVELS:
                caption += f" The first {MOST_LEVELS} conditions are drawn."
            parts.append(Picture("rmse", caption, partial(_violins, errors, column)))
        if view.has("rmse_anova"):
            anova = view.table("rmse_anova")
            parts += [anova_sentence(anova, "The RMSE"), *anova_parts(anova, view.table("rmse_post_hoc"))]
        parts += view.left_out("rmse_anova", "the ANOVA of the RMSE")
    return Section("The ratings", [*parts, *view.left_out("rmse", "the RMSE"), *_scaling(view)])


def _conditions(data: pd.DataFrame) -> list[str]:
    """What each condition's label stands for, where other columns say."""
    if "condition" not in data or len(factors := within_factors(data, "condition")) < 2:
        return []
    design = data.drop_duplicates("condition")
    meanings = map("{} ({})".format, design["condition"], subsets(design, factors))
    return [f"The conditions are {joined(meanings)}."]


def _scaling(view: View) -> list[Part]:
    if not view.has("scaling"):
        return []
    lines, parts = view.table("scaling"), []
    if lines["borrowed"].any():
        parts.append(
            f"{joined(lines.loc[lines['borrowed'], 'participant'], 40)} rated fewer than two stimulus "
            "levels, and so borrowed the others' mean slope."
        )
    use = "the RMSE and the models" if view.settings["scaling"] == "two-step" else "the RMSE only"
    headings = {
        "participant": "Participant",
        "slope": "Rating points per unit of stimulus",
        "intercept": f"Rating at stimulus {lines['origin'].iloc[0]:g}",
        "borrowed": "Borrowed",
    }
    return [
        *parts,
        table(lines, headings, f"The lines that scale each person's stimulus, for {use}", folded=True),
    ]


def _violins(errors: pd.DataFrame, column: str) -> Figure:
    labels, kinds = as_text(errors[column]), [name for name in _ERRORS if name in errors]
    conditions = sorted(labels.unique(), key=level_order)[:MOST_LEVELS]
    figure, grid = panels(len(kinds), 2, 2.1, below=0.35, widest=2 + 1.2 * len(conditions))
    rng, top = np.random.default_rng(0), errors[kinds].max().max() * 1.08 or 1
    for axes, kind in zip(grid, kinds, strict=True):
        for index, condition in enumerate(conditions):
            values = errors.loc[labels == condition, kind].dropna()
            if len(values) > 2:
                heights = np.linspace(values.min(), values.max(), 40)
                width = density(values, heights)
                width *= 0.38 / width.max()
                axes.fill_betweenx(
                    heights, index - width, index + width, color=colour(index), alpha=0.25, lw=0
                )
            dots(axes, index + rng.uniform(-0.12, 0.12, len(values)), values, colour(index), 3.5)
            axes.plot([index - 0.25, index + 0.25], [values.mean()] * 2, color=INK, linewidth=1.5)
        name_columns(axes, conditions)
        axes.set(title=_ERRORS[kind], ylabel="RMSE", ylim=(0, top))
    return figure


def confidence_section(view: View) -> Section:
    if not view.has("confidence_slopes"):
        return Section("Confidence", view.left_out("confidence_slopes", "the effect of confidence on noise"))
    caption = (
        "How many times noisier an answer is than at full confidence. Each coloured line is a person, and "
        "the black line is their median. Titles give the mean and median of people's slopes."
    )
    text = (
        "The models let noise grow as confidence falls, so every slope is negative by construction. What the "
        "data decide is how steep it is: a flat line means that confidence says nothing about noise."
    )
    slopes = view.drawn("confidence_slopes", view.model)
    return Section("Confidence", [text, Picture("confidence", caption, partial(_confidence, view, slopes))])


def _confidence(view: View, slopes: pd.DataFrame) -> Figure:
    figure, grid = panels(len(view.levels), 4, 1.7, widest=3.2, top=0.45)
    confidence = np.linspace(0, 1, 15)
    top = 1.1 * np.quantile(noise_multiplier(slopes["confidence_scale"].to_numpy(), confidence[:1]), 0.95)
    for index, (axes, level) in enumerate(zip(grid, view.levels, strict=True)):
        rows = slopes[slopes["stratum"] == level]
        curves = noise_multiplier(rows["confidence_scale"].to_numpy(), confidence)
        segments(axes, list(confidence), list(curves.T), color=colour(index), linewidth=0.7, alpha=0.6)
        axes.plot(confidence, np.median(curves, axis=0), color=INK, linewidth=1.8)
        slope = f"mean {rows['slope'].mean():.2f}, median {rows['slope'].median():.2f}"
        title = f"{label(view.level_name(level))}\n{slope}"
        axes.set(title=title.strip(), xlabel="Confidence", xlim=(0, 1), ylim=(1 - 0.03 * (top - 1), top))
    grid[0].set_ylabel("Noise multiplier")
    return figure
