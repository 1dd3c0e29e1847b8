"""Figures of parameter and model recovery."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painfit.report.drawing import colour, diagonal, dots, label, log_scale, name_rows, panels, room_for
from painfit.report.words import spoken

MOST_DOTS = 400


def confusion_figure(table: pd.DataFrame) -> Figure:
    true, selected = (list(table[name].unique()) for name in ("true_model", "selected_model"))
    room, side = room_for(true) + 0.2, min(0.55 * len(true) + 0.6, 3.2)
    figure, both = panels(
        2, 2, side, left=room, gap=room + 0.2, below=_slanted(selected) + 0.25, widest=side + 0.4
    )
    titles = {
        "share": "Confusion: each row adds to 100%",
        "inverse_share": "Inversion: each column adds to 100%",
    }
    for axes, (column, title) in zip(both, titles.items(), strict=True):
        values = table[column].to_numpy(float).reshape(len(true), -1)
        _matrix(axes, values, true, selected, "{:.0%}", "Blues", 0)
        axes.set(title=title, xlabel="Selected model", ylabel="True model")
    return figure


def scatter_figure(estimates: pd.DataFrame, recovery: pd.DataFrame, logged: Collection[str]) -> Figure:
    """One model's estimates against the truth, for the people of its first studies."""
    parameters, r = estimates.groupby("parameter", sort=False), recovery.set_index("parameter")["r"]
    figure, all_axes = panels(len(parameters), 4, 1.7, gap=0.75, widest=1.9)
    for axes, (name, rows) in zip(all_axes, parameters, strict=True):
        pairs = rows[["true_value", "mean"]].head(MOST_DOTS).to_numpy()
        low, high = pairs.min(), pairs.max()
        dots(axes, pairs[:, 0], pairs[:, 1], colour(0), alpha=0.45)
        diagonal(axes, low, high)
        if low > 0 and high > 10 * low and name in logged:
            axes.set(xlim=(low / 1.2, high * 1.2), ylim=(low / 1.2, high * 1.2))
            log_scale(axes, "x")
            log_scale(axes, "y")
        axes.set(title=label(spoken(name), 30), xlabel="True", ylabel="Estimated")
        if np.isfinite(r[name]):
            axes.text(0.04, 0.92, f"r = {r[name]:z.2f}", transform=axes.transAxes)
    return figure


def trade_off_figure(pairs: pd.DataFrame) -> Figure:
    first, second = (list(pairs[name].unique()) for name in ("parameter", "other_parameter"))
    matrix = pairs.pivot(index="other_parameter", columns="parameter", values="error_correlation")
    rows, columns = [spoken(name) for name in second], [spoken(name) for name in first]
    height, widest = 0.3 * len(rows) + 0.1, 0.6 * len(columns)
    figure, (axes,) = panels(
        1, 1, height, left=room_for(rows, 30), below=_slanted(columns), top=0.1, widest=widest
    )
    _matrix(axes, matrix.loc[second, first].to_numpy(float), rows, columns, "{:z.2f}", "RdBu_r", -1)
    return figure


def _slanted(names: Sequence[str]) -> float:
    return 0.2 + 0.55 * room_for(names, 30)


def _matrix(
    axes: Axes,
    values: np.ndarray,
    rows: Sequence[str],
    columns: Sequence[str],
    form: str,
    colours: str,
    low: int,
) -> None:
    edges = np.arange(len(columns) + 1) - 0.5, np.arange(len(rows) + 1) - 0.5
    axes.pcolormesh(*edges, values, cmap=colours, vmin=low, vmax=1, edgecolors="white", linewidth=0.5)
    for (row, column), value in np.ndenumerate(values):
        if np.isfinite(value):
            ink = "white" if abs(value) > 0.6 else "black"
            axes.text(column, row, form.format(value), ha="center", va="center", color=ink, fontsize=8)
    name_rows(axes, rows, most=30)
    names = [label(name, 30) for name in columns]
    axes.set_xticks(range(len(names)), names, rotation=30, ha="right", rotation_mode="anchor")
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
