"""Ratings beside the model's, trial by trial: one person in detail, and everyone in small panels."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.figure import Figure

from painfit.data.trials import block_keys
from painfit.report.drawing import Tiles, colour, dots, label, mark, panels, segments
from painfit.report.fitting.view import View, subsets
from painfit.report.parts import Part, Picture, Section
from painfit.report.style import BLUE, GREY, INK, PALE, RED

MOST_PEOPLE, MOST_TRIALS, MOST_BLOCKS = 40, 320, 4
_RESPONSES = {"perception": BLUE, "prediction": RED}


def example_picture(view: View) -> Picture:
    """The person whom the model fits neither best nor worst."""
    trials = view.trials
    misfit = ((trials["rating"] - trials["predicted_rating"]) ** 2).groupby(trials["participant"]).mean()
    spread = trials.groupby("participant")["rating"].var()
    person = (misfit / spread).sort_values(kind="stable").index[len(misfit) // 2]
    own = trials[trials["participant"] == person]
    keys = [name for name in block_keys(own)[1:] if own[name].nunique() > 1]
    blocks = list(own.groupby(pd.Series(subsets(own, keys), own.index), sort=False))
    caption = f"Participant {person}" + (
        ", whose fit is the median of the group's." if view.n_people > 2 else "."
    )
    if own["felt_stimulus"].notna().any():
        caption += " The stimulus is drawn on this person's rating scale."
    if "confidence" in own:
        caption += " Larger symbols are more confident answers."
    if len(blocks) > MOST_BLOCKS:
        caption += f" The first {MOST_BLOCKS} of {len(blocks)} blocks are drawn."
    return Picture("sequences", caption, partial(example, view, blocks[:MOST_BLOCKS]))


def example(view: View, blocks: list[tuple[str, pd.DataFrame]]) -> Figure:
    own = pd.concat(block for _, block in blocks)
    kinds = [kind for kind in _RESPONSES if (own["response_type"] == kind).any()]
    key: dict[str, Artist] = (
        {"Stimulus": mark(PALE, "", "-", linewidth=2.5)} if own["felt_stimulus"].notna().any() else {}
    )
    key |= {"Model's rating": mark(INK, "", "-", linewidth=1)} | _response_key(kinds)
    figure, grid = panels(len(blocks), 2, 1.6, key=key)
    low, high = view.rating_range
    for axes, (title, block) in zip(grid, blocks, strict=True):
        x = np.arange(1, len(block) + 1)
        axes.plot(x, block["felt_stimulus"], color=PALE, linewidth=2.5, drawstyle="steps-mid")
        axes.plot(x, block["predicted_rating"], color=INK, linewidth=0.9)
        size = 5 + 22 * block.get("confidence", pd.Series(0.5, block.index)).fillna(0.5)
        colours = block["response_type"].map(_RESPONSES).tolist()
        axes.scatter(x, block["rating"], size, colours, linewidths=0, zorder=3, clip_on=False)
        axes.set(title=label(title, 56), xlabel="Trial", ylabel="Rating", ylim=(low, high))
    return figure


def _response_key(kinds: list[str]) -> dict[str, Artist]:
    names = {"perception": "Rated pain", "prediction": "Predicted next pain"}
    return {names[kind]: mark(_RESPONSES[kind]) for kind in kinds}


def people_section(view: View) -> Section:
    if view.n_people == 1 and not (view.task.stated_cues or view.task.learned_cues):
        return Section("Each person's fit", [])  # the opening figure has shown it
    parts: list[Part] = []
    for index, (level, trials) in enumerate(view.trials.groupby("stratum", sort=False)):
        people, where = trials["participant"].unique(), view.level_name(str(level))
        drawn = trials[trials["participant"].isin(people[:MOST_PEOPLE])]
        drawn = drawn.groupby("participant").head(MOST_TRIALS)
        caption = (
            f"Each person's ratings against those of {view.model}. On the diagonal the two agree."
            if not view.task.learns
            else f"Each person's ratings, in order, beside those of {view.model}."
        )
        caption += f" This is {where}." if where else ""
        if len(people) > 1:
            caption += " All panels share the axes of the bottom left one."
        if len(people) > MOST_PEOPLE:
            caption += (
                f" The first {MOST_PEOPLE} of {len(people):,} people are drawn; trials.csv has everyone."
            )
        if trials["participant"].value_counts().max() > MOST_TRIALS:
            caption += f" At most {MOST_TRIALS} trials a person are drawn."
        draw = partial(_traces if view.task.learns else _scatters, view, drawn)
        parts.append(Picture(f"people_{level}", caption, draw, f"Each person in {where}" if index else ""))
    return Section("Each person's fit", parts)


def _traces(view: View, trials: pd.DataFrame) -> Figure:
    tile, people = pd.factorize(trials["participant"])
    order = trials.groupby("participant").cumcount().to_numpy() + 1
    if view.task.learned_cues:
        series = {
            f"Rated pain after cue {cue}": (trials["cue"] == cue, colour(i))
            for i, cue in enumerate(view.cues)
        }
        key: dict[str, Artist] = {name: mark(color) for name, (_, color) in series.items()}
    else:
        kinds = [kind for kind in _RESPONSES if (trials["response_type"] == kind).any()]
        series, key = {k: (trials["response_type"] == k, _RESPONSES[k]) for k in kinds}, _response_key(kinds)
    key["Model's rating"] = mark(INK, "", "-", linewidth=1)
    columns = min(len(people), 4 if order.max() <= 120 else 2)
    tiles = Tiles(list(people), columns, 1.1, (1, order.max()), view.rating_range, key)
    for chosen, color in series.values():
        dots(tiles.axes, *tiles.place(tile[chosen], order[chosen], trials.loc[chosen, "rating"]), color, 2.4)
    starts = np.flatnonzero(np.diff(tile)) + 1
    line = (
        np.insert(values, starts, np.nan) for values in tiles.place(tile, order, trials["predicted_rating"])
    )
    tiles.axes.plot(*line, color=INK, linewidth=0.5)
    tiles.name_axes("Trial", "Rating")
    return tiles.figure


def _scatters(view: View, trials: pd.DataFrame) -> Figure:
    tile, people = pd.factorize(trials["participant"])
    tiles = Tiles(
        list(people),
        8 if len(people) > 4 else 4,
        1.25 if len(people) > 4 else 2.3,
        view.rating_range,
        view.rating_range,
    )
    ends = (tiles.place(np.arange(len(people)), end, end) for end in view.rating_range)
    segments(tiles.axes, *zip(*ends, strict=True), color=GREY, linewidth=0.4)
    dots(tiles.axes, *tiles.place(tile, trials["predicted_rating"], trials["rating"]), BLUE, 2.4, alpha=0.6)
    tiles.name_axes("Model's rating", "Rating")
    return tiles.figure
