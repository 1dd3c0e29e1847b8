"""A picture of the first visit in a schedule."""

import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from painfit.report.drawing import label
from painfit.report.style import BLUE, GREY, RED
from painfit.schedules.sequence import HIGHEST_LEVEL, LOWEST_LEVEL, THRESHOLD_LEVEL

MOST_BLOCKS = 6


def design_figure(task: str, schedule: pd.DataFrame) -> Figure:
    """One panel for each block of the first participant's first visit."""
    keys = schedule[[column for column in ("participant", "session") if column in schedule]]
    visit = schedule[keys.eq(keys.iloc[0]).all(axis=1)]
    blocks = [block for _, block in visit.groupby("block")][:MOST_BLOCKS] if "block" in visit else [visit]
    figure = Figure(figsize=(9, 1.6 + 1.6 * len(blocks)), layout="constrained")
    panels = figure.subplots(len(blocks), sharex=True, squeeze=False)[:, 0]
    for axes, block in zip(panels, blocks, strict=True):
        _PANELS[task](axes, block)
    panels[-1].set_xlabel("Trial")
    panels[-1].xaxis.set_major_locator(MaxNLocator(integer=True))
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    figure.suptitle(f"The {task} design: participant {label(visit['participant'].iloc[0])}")
    return figure


def _cue_panel(axes: Axes, block: pd.DataFrame) -> None:
    axes.vlines(block["trial"], block["cue_low"], block["cue_high"], color=GREY, linewidth=1)
    cards = block.melt("trial", ["cue_low", "cue_high"])
    axes.plot(cards["trial"], cards["value"], "_", color=GREY, label="The target's two cards")
    axes.plot(block["trial"], block["stimulus"], "o", color=BLUE, markersize=4, label="Stimulus")
    axes.set_ylabel("Intensity (card × 10)")


def _sequence_panel(axes: Axes, block: pd.DataFrame) -> None:
    axes.axhline(THRESHOLD_LEVEL, color=GREY, linestyle=":", linewidth=1, label="Pain threshold")
    axes.step(block["trial"], block["chunk_mean"], where="mid", color=GREY, label="Chunk mean")
    _mark(axes, block[block["response_type"] == "perception"], "o", BLUE, "Stimulus, then a perception")
    _mark(axes, block[block["response_type"] == "prediction"], "^", RED, "Stimulus, then a prediction")
    first = block.iloc[0]
    title = (
        f"Block {first['block']}: {first['volatility']} volatility, {first['stochasticity']} stochasticity"
    )
    axes.set_title(title, loc="left", fontsize="medium")
    axes.set(ylabel="Level", ylim=(LOWEST_LEVEL - 1, HIGHEST_LEVEL + 1))
    axes.set_yticks([LOWEST_LEVEL, THRESHOLD_LEVEL, HIGHEST_LEVEL])


def _learned_cue_panel(axes: Axes, block: pd.DataFrame) -> None:
    _mark(axes, block[block["cue"] == "low"], "v", BLUE, "After the low cue")
    _mark(axes, block[block["cue"] == "high"], "^", RED, "After the high cue")
    axes.set_title(f"Block {block['block'].iloc[0]}", loc="left", fontsize="medium")
    axes.set(ylabel="Level", yticks=[1, 2, 3], ylim=(0.5, 3.5))


def _mark(axes: Axes, trials: pd.DataFrame, marker: str, colour: str, name: str) -> None:
    axes.plot(trials["trial"], trials["stimulus"], marker, color=colour, markersize=4, label=name)


_PANELS = {"cue": _cue_panel, "sequence": _sequence_panel, "learned-cue": _learned_cue_panel}
