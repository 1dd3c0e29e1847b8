"""Figures of test-retest reliability. Four follow Figures 6 to 9 of Delgado-Sanchez et al. (2024)."""

from collections.abc import Collection, Iterator, Mapping

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painfit.report import drawing
from painfit.report.drawing import colour, dots, label, mark
from painfit.report.style import BLUE, COLOURS, GREEN, GREY, INK, PALE, RED
from painfit.report.words import spoken
from painfit.studies.reliability.classical import by_visit, in_order

ESTIMATOR_COLOURS = {"joint": BLUE, "separate": RED, "published": GREEN, "score": BLUE}
BANDS = {"poor": (-1, 0.5), "moderate": (0.5, 0.75), "good": (0.75, 0.9), "excellent": (0.9, 1)}
MOST_POINTS = 500  # people drawn in a panel; the statistics use everyone
EXAMPLES = 4


def icc_figure(table: pd.DataFrame) -> Figure:
    """Each ICC with its interval, over the bands of Koo and Li."""
    names, estimators = list(table["parameter"].unique()), list(table["estimator"].unique())
    key = {name: mark(ESTIMATOR_COLOURS[name], line="-") for name in estimators if len(estimators) > 1}
    if table["barely_informed"].any():
        key["barely informed"] = mark(GREY, markerfacecolor="white")
    height, titles = len(names) * (0.18 + 0.1 * len(estimators)), list(map(spoken, names))
    figure, (axes,) = drawing.panels(1, 1, height, left=drawing.room_for(titles, 32), key=key)
    left = max(-1.0, min(0.0, table["icc_low"].min())) - 0.02
    for index, (band, (low, high)) in enumerate(BANDS.items()):
        axes.axvspan(max(low, left), high, color=PALE, alpha=0.18 * index, linewidth=0)
        axes.text((max(low, left) + high) / 2, -0.55, band, ha="center", va="bottom", size=7, color=GREY)
    axes.axvline(0, color=GREY, linewidth=0.5)
    for index, (estimator, rows) in enumerate(table.groupby("estimator", sort=False)):
        y = rows["parameter"].map(names.index) + drawing.dodge(index, len(estimators))
        shade, weak = ESTIMATOR_COLOURS[str(estimator)], rows["barely_informed"]
        drawing.intervals(axes, y, rows["icc"], rows["icc_low"], rows["icc_high"], shade)
        dots(axes, rows["icc"][weak], y[weak], "white", 3.8)
    axes.set_xticks(np.arange(-4, 5) / 4)
    axes.set(xlim=(left, 1.01), xlabel="ICC, with its 95% interval")
    drawing.name_rows(axes, titles, most=32)
    return figure


def _panels(
    scores: pd.DataFrame, x: str, y: str, key: Mapping[str, Artist], values: str = "value"
) -> tuple[Figure, Iterator[tuple[Axes, str, pd.DataFrame]]]:
    """A panel for each parameter, with its scores as (person, visit)."""
    tables = {str(name): by_visit(own, values) for name, own in scores.groupby("parameter", sort=False)}
    figure, panels = drawing.panels(len(tables), 4, 1.6, left=0.8, widest=2.8, key=key)
    for axes, name in zip(panels, tables, strict=True):
        axes.set(title=label(spoken(name), 28), xlabel=x)
        if axes.get_position().x0 == panels[0].get_position().x0:
            axes.set_ylabel(y)
    return figure, zip(panels, tables, tables.values(), strict=True)


def _some(values: pd.DataFrame) -> np.ndarray:
    return values.to_numpy()[:: -(-len(values) // MOST_POINTS)]


def paths_figure(scores: pd.DataFrame, logged: Collection[str]) -> Figure:
    """Figure 6: a line for each person."""
    figure, panels = _panels(
        scores, "Visit", "Value", {"Median of those at every visit": mark(INK, line="-")}
    )
    for axes, name, values in panels:
        shown, visits = _some(values), list(range(values.shape[1]))
        for index, shade in enumerate(COLOURS):
            people = list(shown[index :: len(COLOURS)].T)
            drawing.segments(axes, visits, people, color=shade, linewidth=0.7, alpha=0.6, marker=".", ms=2)
        axes.plot(visits, values.dropna().median(), "o-", color=INK, markersize=4)
        drawing.name_columns(axes, list(values))
        if name in logged:
            drawing.log_scale(axes)
    return figure


def scatter_figure(scores: pd.DataFrame, logged: Collection[str]) -> Figure:
    """Figure 7: each visit against the one before."""
    visits = [f"Visit {label(visit, 14)}" for visit in in_order(scores["session"])]
    x_label, y_label = visits if len(visits) == 2 else ("A visit", "The next visit")
    key = {"Regression line": mark(RED, "", "-"), "Perfect agreement": mark(GREY, "", "--")}
    figure, panels = _panels(scores, x_label, y_label, key)
    for axes, name, values in panels:
        every, shown = values.dropna().to_numpy(), _some(values.dropna())
        dots(axes, shown[:, :-1].ravel(), shown[:, 1:].ravel(), BLUE, 3.5, alpha=0.7)
        axes.plot(*[[every.min(), every.max()]] * 2, "--", color=GREY, linewidth=0.8)
        straight = np.log(every) if name in logged else every
        line = _line(straight[:, :-1].ravel(), straight[:, 1:].ravel())
        axes.plot(*(np.exp(line) if name in logged else line), color=RED, linewidth=1.2)
        if name in logged:
            drawing.log_scale(axes, "x")
            drawing.log_scale(axes, "y")
    return figure


def _line(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The x and y of the two ends of the least-squares line."""
    ends = np.array([x.min(), x.max()])
    return np.array([ends, y.mean() + _slope(x, y) * (ends - x.mean())])


def _slope(x: np.ndarray, y: np.ndarray) -> float:
    return float(np.mean((x - x.mean()) * y) / x.var()) if np.ptp(x) else 0.0


def bland_altman_figure(scores: pd.DataFrame, limits: pd.DataFrame, pair: tuple[str, str]) -> Figure:
    """Figure 9."""
    limits = limits[limits["contrast"] == " minus ".join(pair)]
    key = {"Mean difference": mark(GREY, "", "-"), "Limits of agreement": mark(RED, "", "--")}
    y_label = " minus ".join(label(visit, 9) for visit in pair)
    figure, panels = _panels(scores, "", f"Visit {y_label}", key, "converted")
    for axes, name, values in panels:
        row = limits[limits["parameter"] == name].iloc[0]
        for line, shade in (("mean_difference", GREY), ("lower_limit", RED), ("upper_limit", RED)):
            axes.axhspan(row[f"{line}_low"], row[f"{line}_high"], color=shade, alpha=0.13, linewidth=0)
            axes.axhline(row[line], color=shade, linewidth=1, linestyle="--" if shade == RED else "-")
        first, second = _some(values.dropna()[list(pair)]).T
        dots(axes, (first + second) / 2, first - second, BLUE, 3.5, alpha=0.8)
        axes.set_xlabel("Mean" if row["units"] in ("no unit", "as given") else f"Mean ({row['units']})")
    return figure


def example_trials(data: pd.DataFrame) -> pd.DataFrame:
    """The ratings of a few people, from the flattest rise with the stimulus to the steepest.

    The first visit alone picks them, so that they are not chosen for being stable.
    """
    visits = in_order(data["session"])
    data = data[data["rating"].notna() & data["response_type"].eq("perception")]
    if "cue_mean" in data and len(data):
        cues = data.groupby("cue_mean")["stimulus"].agg(["nunique", "size"])
        if cues["nunique"].max() > 1:
            data = data[data["cue_mean"] == cues.sort_values(["nunique", "size"]).index[-1]]
    data = data[data.groupby("participant")["session"].transform("nunique") == len(visits)]
    if data.empty:
        return data
    first = data[data["session"] == visits[0]].groupby("participant")
    slopes = pd.Series({who: _slope(*own[["stimulus", "rating"]].to_numpy().T) for who, own in first})
    ranks = np.unique(np.linspace(0, len(slopes) - 1, EXAMPLES).round().astype(int))
    return pd.concat([data[data["participant"] == who] for who in slopes.sort_values().index[ranks]])


def examples_figure(trials: pd.DataFrame) -> Figure:
    """Figure 8: the ratings behind the estimates."""
    people, visits = trials.groupby("participant", sort=False), in_order(trials["session"])
    key = {f"Visit {visit}": mark(colour(index), line="-") for index, visit in enumerate(visits)}
    figure, panels = drawing.panels(len(people), EXAMPLES, 1.7, widest=2.8, key=key)
    for axes, (person, own) in zip(panels, people, strict=True):
        axes.sharey(panels[0])
        for index, visit in enumerate(visits):
            x, y = own.loc[own["session"] == visit, ["stimulus", "rating"]].to_numpy().T
            nudge = 0.1 * np.ptp(own["stimulus"]) * drawing.dodge(index, len(visits))
            dots(axes, x + nudge, y, colour(index), 3.5, alpha=0.55)
            axes.plot(*_line(x, y), color=colour(index))
        axes.set(title=f"Participant {label(person, 14)}", xlabel="Stimulus")
    panels[0].set_ylabel("Rating")
    return figure
