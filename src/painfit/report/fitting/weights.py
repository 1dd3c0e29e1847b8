"""Each person's weight on the stimulus, the cue and the trait, and what those weights do to ratings."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painfit.report.drawing import label, mark, name_rows, panels, room_for, segments
from painfit.report.fitting.view import View
from painfit.report.parts import Part, Picture, Section
from painfit.report.sources import source_weights
from painfit.report.style import AMBER, BLUE, GREEN, GREY, INK
from painfit.report.words import sentence
from painfit.studies.storage.records import FitRecord

SOURCES = {"stimulus": BLUE, "cue": AMBER, "trait": GREEN}
MOST_BARS = 90


def weights_section(view: View) -> Section:
    candidates = [view.model, *sorted(view.models, key=lambda m: -len(view.models[m]["derived"]))]
    model = next((m for m in candidates if _has_weights(view.models[m])), None)
    if model is None:
        return Section("Stimulus, cue and trait", [])
    people = view.people(model).set_index(["participant", "subset", "parameter"])["mean"].unstack()
    people = people.sort_values("stimulus_weight", ascending=False)
    sources = " and the cue"
    if "trait_weight" in people:
        sources = ", the cue and the trait: a rating that the person leans toward whatever happens"
    text = f"In the {model} model, a rating is a weighted average of the stimulus{sources}."
    text += " The weights sum to 1." + varying_weight_note(view.models[model])
    caption = "Each person's weights (posterior means), from the most driven by the stimulus to the least."
    bars = people.iloc[np.unique(np.linspace(0, len(people) - 1, MOST_BARS).round().astype(int))]
    if len(bars) < len(people):
        caption += f" {len(bars)} of {len(people):,} are drawn, evenly spaced in that order."
    parts: list[Part] = [*view.caution(model), text, Picture("weights", caption, partial(weight_bars, bars))]
    caption = (
        "What each weight does to ratings, for a certain cue. Each thin line is a person, and the black line "
        "their mean. In the first two panels the other source is held at its average, and a line's slope is "
        "the weight. A dashed line is where ratings would lie with all the weight on what varies."
    )
    if "trait_mean" in people or "trait_weight" not in people:
        parts.append(Picture("weight_effects", caption, partial(_effects, view, people)))
    return Section("Stimulus, cue and trait", parts)


def varying_weight_note(record: FitRecord) -> str:
    if {"spread_widening", "fading_distance"} & {parameter["name"] for parameter in record["parameters"]}:
        return " In this model the weights vary by trial; these are for a certain cue that comes true."
    return ""


def _has_weights(record: FitRecord) -> bool:
    return {"stimulus", "cue"} <= set(source_weights(record))


def weight_bars(people: pd.DataFrame) -> Figure:
    sources = [source for source in SOURCES if f"{source}_weight" in people]
    names = [", ".join(filter(None, (label(person, 14), subset))) for person, subset in people.index]
    columns = min(3, -(-len(people) // 12))
    rows, room = -(-len(people) // columns), room_for(names, 30)
    key = {sentence(source): mark(SOURCES[source], "s", markersize=9) for source in sources}
    figure, grid = panels(
        columns, columns, 0.19 * rows + 0.05, left=room + 0.2, gap=room, widest=5, top=0.05, key=key
    )
    for index, axes in enumerate(grid):
        part = slice(index * rows, (index + 1) * rows)
        weights = people.iloc[part][[f"{source}_weight" for source in sources]].to_numpy()
        y = np.arange(len(weights))
        for source, width, end in zip(sources, weights.T, weights.cumsum(axis=1).T, strict=True):
            segments(
                axes, [end - width, end], [y, y], color=SOURCES[source], linewidth=11, solid_capstyle="butt"
            )
        name_rows(axes, names[part], most=30)
        axes.set(xlim=(0, 1), ylim=(rows - 0.5, -0.5), xlabel="Weight", xticks=[0, 0.5, 1])
        axes.spines["left"].set_visible(False)
    grid[0].set_ylabel("Participant" if rows > 3 else "")
    return figure


def _effects(view: View, people: pd.DataFrame) -> Figure:
    data, (low, high) = view.results.data, view.rating_range
    zero, full = view.settings["stimulus_range"] or view.rating_range
    scaled = low + (data[["stimulus", "cue_mean"]] - zero) / (full - zero) * (high - low)
    ends, average = np.array([scaled.min().min(), scaled.max().max()]), scaled.mean()
    sweeps = {
        "stimulus": ("Raising the stimulus", "Stimulus", ends, average["cue_mean"]),
        "cue": ("Raising the cue", "Mean of the cue", average["stimulus"], ends),
        "trait": ("The trait pulls off the diagonal", "Stimulus and cue together", ends, ends),
    }
    sources = [source for source in SOURCES if f"{source}_weight" in people]
    weight = {source: people[[f"{source}_weight"]].to_numpy() for source in sources}
    pull = weight["trait"] * people[["trait_mean"]].to_numpy() if "trait" in weight else 0.0
    figure, grid = panels(len(sources), 3, 2.3, widest=3)
    for axes, source in zip(grid, sources, strict=True):
        title, name, stimulus, cue = sweeps[source]
        ratings = weight["stimulus"] * stimulus + weight["cue"] * cue + pull
        axes.plot(ends, ends, color=GREY, linestyle="--", linewidth=0.9, zorder=3)
        segments(axes, list(ends), list(ratings.T), color=SOURCES[source], linewidth=0.7, alpha=0.6)
        axes.plot(ends, ratings.mean(axis=0), color=INK, linewidth=2)
        axes.set(title=title, xlabel=f"{name}, in rating points", ylabel="Rating", ylim=(low, high))
    return figure
