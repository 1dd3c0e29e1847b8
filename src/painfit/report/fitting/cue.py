"""Sections for cued studies, after Delgado-Sanchez et al. (2024), Figures 2, 3 and 5 and Tables 3 and 4."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painfit.data.trials import block_keys
from painfit.report.drawing import (
    colour,
    density,
    dots,
    label,
    mark,
    name_columns,
    panels,
    segments,
)
from painfit.report.fitting.checks import MOST_DOTS, rating_scatter
from painfit.report.fitting.view import View, subsets
from painfit.report.parts import Part, Picture, Section
from painfit.report.style import BLUE, GREY, PALE, RED
from painfit.report.words import as_headings, columns_before, estimates, shown, spoken, table, with_decimals

MOST_VALUES = 7  # of a cue or stimulus in a figure; more are put in bins


def ratings_section(view: View) -> Section:
    data = view.results.data.dropna(subset="rating")
    cue = "cue_mean" if view.task.stated_cues else "cue"
    caption = (
        "Ratings after each cue. Boxes hold the middle half of the ratings and whiskers "
        "90%. Coloured dots are the mean rating of each stimulus: where they climb from left to right, the "
        "same stimulus hurts more after a higher cue."
    )
    rows = view.table("descriptives")
    headings = as_headings(columns_before(rows, "factor"))
    headings |= {"factor": "Grouped by", "level": "Value", "n": "Trials", "mean": "Mean rating", "sd": "SD"}
    parts: list[Part] = [
        Picture("ratings", caption, partial(_by_cue, view, data, cue)),
        table(
            rows.assign(factor=rows["factor"].map(spoken)), headings, "Ratings at each cue and stimulus", True
        ),
    ]
    if view.task.learned_cues and view.trials["expectation"].notna().any():
        caption = (
            "Expectations over the trials of a block, averaged over people and blocks. Lines are the model's."
        )
        if "rated_expectation" in view.trials:
            caption += " Dots are what people said they expected."
        parts.append(Picture("expectations", caption, partial(_expectations, view)))
    return Section("The ratings", parts)


def _binned(values: pd.Series) -> tuple[np.ndarray, list[str]]:
    """The bin of each value, and the bins' names."""
    if values.nunique() > MOST_VALUES:
        bins = pd.qcut(values, 5, duplicates="drop", labels=False).to_numpy()
        ends = values.groupby(bins).agg(["min", "max"]).map(shown)
        return np.searchsorted(ends.index, bins), list(ends["min"] + " to " + ends["max"])
    codes, levels = pd.factorize(values, sort=True)
    return codes, list(map(shown, levels))


def _by_cue(view: View, data: pd.DataFrame, cue: str) -> Figure:
    stimuli, stimulus_names = _binned(data["stimulus"])
    if view.cues:
        cues, cue_names = view.by_type(data)[cue].map(view.cues.index).to_numpy(), view.cues
    else:
        cues, cue_names = _binned(data[cue])
    key = {f"Stimulus {name}": mark(colour(i), line="-") for i, name in enumerate(stimulus_names)}
    figure, (axes,) = panels(1, 1, 2.7, widest=2 + 1.1 * len(cue_names), key=key)
    boxes = data["rating"].groupby(cues).quantile([0.05, 0.25, 0.5, 0.75, 0.95]).unstack()
    x, (lowest, low, median, high, highest) = boxes.index.to_numpy(), boxes.to_numpy().T
    segments(axes, [x, x], [lowest, highest], color=PALE, linewidth=1.2, zorder=0)
    axes.bar(x, high - low, 0.45, low, color="#eef1f5", edgecolor=PALE)
    segments(axes, [x - 0.22, x + 0.22], [median, median], color=GREY, linewidth=1.2)
    for index, means in data["rating"].groupby([stimuli, cues]).mean().groupby(level=0):
        axes.plot(
            means.index.get_level_values(1), means, "o-", color=colour(index), markersize=5, linewidth=1.2
        )
    name_columns(axes, cue_names)
    axes.set(xlabel="Mean of the cue" if view.task.stated_cues else "Cue", ylabel="Rating")
    axes.use_sticky_edges = False
    return figure


def _expectations(view: View) -> Figure:
    trials, cues = view.trials, view.cues
    figure, (axes,) = panels(
        1, 1, 2.3, widest=6, key={f"Cue {c}": mark(colour(i), line="-") for i, c in enumerate(cues)}
    )
    place = trials.groupby(block_keys(trials)).cumcount() + 1
    for index, cue in enumerate(cues):
        means = (
            trials[trials["cue"] == cue].filter(["expectation", "rated_expectation"]).groupby(place).mean()
        )
        axes.plot(means["expectation"], color=colour(index))
        if "rated_expectation" in means:
            dots(axes, means.index, means["rated_expectation"], colour(index), 5)
    axes.locator_params("x", integer=True, nbins=8)
    axes.set(xlabel="Trial of the block", ylabel="Expected pain")
    return figure


def generative_section(view: View) -> Section:
    parts: list[Part] = [*view.caution()]
    lines = pd.DataFrame()
    if view.has("generative_check"):
        lines = view.table("generative_check")
        headings = as_headings(columns_before(lines, "n")) | {"text": "Slope [95% interval]"}
        headings |= {"r2_marginal": "Marginal R²", "r2_conditional": "Conditional R²"}
        frame = lines.assign(text=estimates(lines, ("slope", "slope_low", "slope_high")))
        parts += [
            "Each model's noise-free ratings are set against the observed ones in a mixed model with an "
            "intercept for each person. A slope of 1 is ideal. Marginal R² is the share of variance that the "
            "model's ratings explain, and conditional R² adds people's intercepts. These are the ratings "
            "that were fitted, so R² favours flexible models.",
            table(with_decimals(frame, r2_marginal=2, r2_conditional=2), headings, ""),
        ]
    parts += view.left_out("generative_check", "the mixed model of observed on simulated ratings")
    trials = view.table("trials")
    caption = "Observed ratings against each model's. On the dashed line the two agree."
    if len(lines):
        visit = columns_before(lines, "model")
        first = subsets(lines, visit)[0]
        lines, trials = (rows[np.equal(subsets(rows, visit), first)] for rows in (lines, trials))
        caption += " The red line is the mixed model's."
        if first:
            caption += f" This is {first}."
    caption += f" A panel shows at most {MOST_DOTS:,} trials, drawn at random."
    parts.append(Picture("generative_check", caption, partial(_simulated, view, trials, lines)))
    caption = (
        "How often each rating is given, and how often the models' noise-free ratings take it. Without noise "
        "they are bound to be narrower; what matters is where they sit."
    )
    if view.n_people > 1:
        caption += " These are the people whom the stimulus alone describes best and worst."
    parts.append(Picture("densities", caption, partial(_densities, view, trials)))
    return Section("Simulated against observed ratings", parts)


def _simulated(view: View, trials: pd.DataFrame, lines: pd.DataFrame) -> Figure:
    figure, grid = panels(len(view.models), 4, 2 if len(view.models) != 4 else 1.75, widest=2.2)
    for axes, model in zip(grid, view.models, strict=True):
        own = trials[trials["model"] == model]
        rating_scatter(axes, own, view.rating_range)
        ends = own["predicted_rating"].agg(["min", "max"]).to_numpy()
        for line in lines.itertuples():
            if line.model == model:
                axes.plot(ends, line.intercept + line.slope * ends, color=RED, linewidth=1.5)
        axes.set(title=label(model), ylabel="Observed rating")
    return figure


def _densities(view: View, trials: pd.DataFrame) -> Figure:
    trials = trials.dropna(subset="rating")
    models = {next(iter(view.models)): RED} | {view.model: BLUE}
    low, high = view.rating_range
    zero, full = view.settings["stimulus_range"] or view.rating_range
    gaps = (
        low + (trials["stimulus"].astype(float) - zero) / (full - zero) * (high - low) - trials["rating"]
    ) ** 2
    people = list(dict.fromkeys(gaps.groupby(trials["participant"]).mean().agg(["idxmin", "idxmax"])))
    key = {"Observed": mark(PALE, "s", markersize=9)}
    key |= {f"Model: {model}": mark(color, "", "-") for model, color in models.items()}
    figure, grid = panels(len(people), 2, 1.7, widest=4.5, key=key)
    ratings = np.linspace(low, high, 120)
    for axes, person in zip(grid, people, strict=True):
        for index, (model, color) in enumerate(models.items()):
            own = trials[(trials["participant"] == person) & (trials["model"] == model)]
            if not index:
                axes.fill_between(ratings, density(own["rating"], ratings), color=PALE, linewidth=0)
            axes.plot(ratings, density(own["predicted_rating"], ratings), color=color)
        axes.set(title=f"Participant {label(person)}", xlabel="Rating", ylabel="Density", yticks=[])
        axes.set_ylim(bottom=0)
    return figure
