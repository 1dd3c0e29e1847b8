"""Does the featured model reproduce the ratings, and are its priors reasonable?"""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painfit.report.drawing import diagonal, dots, label, mark, panels, segments
from painfit.report.fitting.view import View
from painfit.report.parts import Heading, Part, Picture, Section
from painfit.report.style import BLUE, INK, PALE, RED
from painfit.report.trust import OUTCOMES, RARE, STATISTICS

MOST_DOTS = 1000
_TITLES = {
    "mean": "Mean rating",
    "sd": "SD of the ratings",
    "stimulus_correlation": "r with the stimulus",
    "autocorrelation": "r with the previous rating",
}


def checks_section(view: View) -> Section:
    parts: list[Part] = [*view.caution(view.model), *_agreement(view)]
    if len(checks := view.table("checks", view.model)):
        unit = "person in one condition" if "condition" in checks else "person"
        parts.append(Heading("Posterior predictive checks"))
        for outcome, own in checks.groupby("outcome", sort=False):
            caption = (
                f"Four summaries{OUTCOMES[str(outcome)] or ' of the ratings'} (r is a correlation). "
                f"Each dot is one {unit}: what they did, against what the fitted {view.model} simulates for "
                "them, with its 95% interval. A good model scatters dots evenly about the dashed line."
            )
            name = "posterior_checks" if outcome == "rating" else f"posterior_checks_{outcome}"
            parts.append(Picture(name, caption, partial(_posterior, _some(own))))
        if view.has("prior_checks"):
            priors = view.table("prior_checks", view.model).query("outcome == 'rating'")
            priors = priors.groupby("statistic").mean(numeric_only=True)
            inside = priors["share_inside"]
            parts += [
                Heading("Prior predictive checks"),
                Picture(
                    "prior_checks",
                    "What the priors allow before any rating is seen, beside what people did. The band "
                    f"should hold nearly every dot. The worst cover is of the {STATISTICS[inside.idxmin()]}, "
                    f"where {inside.min():.0%} of people are inside their own prior range.",
                    partial(_prior, _some(checks.query("outcome == 'rating'")), priors),
                ),
            ]
    return Section("Does the model reproduce the ratings?", parts)


def _some(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.sample(2 * MOST_DOTS, random_state=0).sort_index() if len(rows) > 2 * MOST_DOTS else rows


def _agreement(view: View) -> list[Part]:
    if not view.has("observed_predicted"):
        return [*view.left_out("observed_predicted", "observed against predicted ratings")]
    rows = view.table("observed_predicted")
    text = (
        f"Within a person, the ratings of {view.model} correlate with the observed ones at r = "
        f"{rows['r'].mean():.2f} on average, from {rows['r'].min():.2f} to {rows['r'].max():.2f}."
        if len(rows) > 1
        else f"The ratings of {view.model} correlate with the observed ones at r = {rows['r'].mean():.2f}."
    )
    if view.task.stated_cues:  # its generative check draws these for every model
        return [text]
    caption = (
        "Observed ratings against the model's, with the mean of people's correlations. On the dashed line "
        f"the two agree. A panel shows at most {MOST_DOTS:,} trials, drawn at random."
    )
    return [text, Picture("observed_predicted", caption, partial(_observed_predicted, view, rows))]


def _observed_predicted(view: View, correlations: pd.DataFrame) -> Figure:
    key = "stratum" if len(view.levels) > 1 else "response_type"
    groups = list(view.trials.groupby(key, sort=False))
    figure, grid = panels(len(groups), 4, 1.75, widest=1.9)
    means = correlations.groupby(key)["r"].mean()
    for axes, (name, trials) in zip(grid, groups, strict=True):
        rating_scatter(axes, trials, view.rating_range)
        axes.set_title(label(name, 16) + (f": r = {means[name]:.2f}" if name in means else ""))
    grid[0].set_ylabel("Observed rating")
    return figure


def rating_scatter(axes: Axes, trials: pd.DataFrame, rating_range: tuple[float, float]) -> None:
    rated = trials.dropna(subset="rating")
    rated = rated.sample(min(len(rated), MOST_DOTS), random_state=0)
    dots(axes, rated["predicted_rating"], rated["rating"], BLUE, 2.4, alpha=0.35)
    diagonal(axes, *rating_range)
    axes.set_xlabel("Model's rating")


def _posterior(checks: pd.DataFrame) -> Figure:
    key = {"As the model expects": mark(BLUE), f"Rare under the model (p < {RARE})": mark(RED)}
    figure, grid = panels(len(_TITLES), 4, 1.75, key=key)
    for axes, (name, title) in zip(grid, _TITLES.items(), strict=True):
        rows = checks[checks["statistic"] == name]
        for rare, part in rows.groupby(rows["p"] < RARE):
            color, x = RED if rare else BLUE, part["observed"]
            segments(
                axes, [x, x], [part["hdi_low"], part["hdi_high"]], color=color, linewidth=0.6, alpha=0.35
            )
            dots(axes, x, part["predicted"], color)
        values = rows[["observed", "hdi_low", "hdi_high"]].to_numpy()
        diagonal(axes, values.min(), values.max())
        axes.set(title=title, xlabel="Observed")
    grid[0].set_ylabel("Simulated")
    return figure


def _prior(checks: pd.DataFrame, priors: pd.DataFrame) -> Figure:
    key = {"95% of what the priors simulate": mark(PALE, "s", markersize=9), "Observed": mark(INK)}
    figure, grid = panels(len(_TITLES), 4, 0.6, below=0.35, key=key)
    rng = np.random.default_rng(0)
    for axes, (name, title) in zip(grid, _TITLES.items(), strict=True):
        observed = checks.loc[checks["statistic"] == name, "observed"]
        axes.axvspan(*priors.loc[name, ["hdi_low", "hdi_high"]], color=PALE, linewidth=0)
        dots(axes, observed, rng.uniform(-1, 1, len(observed)), INK, alpha=0.7)
        axes.set(title=title, yticks=[], ylim=(-1.4, 1.4))
        axes.spines["left"].set_visible(False)
    return figure
