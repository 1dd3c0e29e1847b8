"""Model comparison: on left-out trials, on left-out people, and person by person."""

from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from painfit.analysis.comparison import CLEAR_SIGMAS, TIE_ELPD
from painfit.report.drawing import colour, colour_key, dodge, intervals, name_rows, panels, room_for
from painfit.report.fitting.view import View
from painfit.report.parts import Notice, Part, Picture, Section, Table
from painfit.report.style import PALE
from painfit.report.words import table, with_decimals

LINEAR_UP_TO = 100  # ELPD points
_HEADINGS = {
    "model": "Model",
    "verdict": "Verdict",
    "elpd": "ELPD",
    "elpd_diff": "ELPD minus the best",
    "se_diff": "SE of the difference",
    "sigma_effect": "Sigma effect",
    "stacking_weight": "Stacking weight",
    "protected_exceedance": "Protected exceedance",
    "mean_log_likelihood": "Log-likelihood per trial",
    "high_pareto_k": "High Pareto k",
}


def comparison_section(view: View) -> Section:
    if not view.has("comparison") or len(view.models) == 1:
        return Section("Model comparison", [])
    by_person = view.record["published_priors"] and view.n_people > 1
    kinds = {"comparison": "Left-out people, as published" if by_person else "Left-out trials"}
    if view.has("comparison_new_participant"):
        kinds["comparison_new_participant"] = "New participants"
    parts: list[Part] = [*view.caution()]
    if view.record["factorised"]:
        parts.append(
            Notice(
                "Do not choose a model by this ranking. The published likelihood counts each rating once for "
                "every source in the model, so the score falls by a similar step with each source added."
            )
        )
    rows = [(name, record["description"]) for name, record in view.models.items()]
    parts += [
        "Each model is scored on ratings that it was not fitted to. The score is the ELPD (expected log "
        "predictive density): higher is better. The sigma effect is a model's distance from the best in "
        f"standard errors (SE); under {CLEAR_SIGMAS:g}, the lead is not decisive. A model "
        f"within {TIE_ELPD:g} ELPD of the best ties with it, and the simpler one is preferred.",
        Table(pd.DataFrame(rows, columns=["Model", "What it says about a person"])),
        Picture(
            "model_comparison",
            f"How far each model is behind the best, which sits at 0. Lines span {CLEAR_SIGMAS:g} SE each "
            "way, so one that reaches 0 is not clearly worse."
            + (" The axis is compressed away from 0." if _compressed(view) else ""),
            partial(_differences, view, kinds),
        ),
    ]
    if shares := _shares(view):
        parts.append(Picture("model_weights", _shares_caption(shares), partial(_bars, view, shares)))
    for name, title in kinds.items():
        folded = len(view.all_levels) > 1
        parts.append(
            table(_ranking(view, name), view.level_heading | _HEADINGS, f"{title}: the scores", folded)
        )
    return Section("Model comparison", [*parts, *_best_models(view)])


def _ranking(view: View, name: str) -> pd.DataFrame:
    rows, keys = view.table(name), ["stratum", "model"]
    rows = rows.merge(view.table("diagnostics")[[*keys, "converged"]], on=keys)
    if name == "comparison" and view.has("log_likelihood"):
        rows = rows.merge(view.table("log_likelihood")[[*keys, "mean_log_likelihood"]], on=keys)
    marks = {"best": rows["rank"] == 1, "tie": rows["tied"], "preferred": rows["preferred"]}
    marks = {} if view.record["factorised"] else marks
    flags = pd.DataFrame(marks | {"NOT CONVERGED": ~rows["converged"]})
    rows = with_decimals(rows, elpd_diff=1, se_diff=1, sigma_effect=1, mean_log_likelihood=2)
    rows = with_decimals(rows, stacking_weight=2, protected_exceedance=2)
    rows = rows.assign(verdict=[", ".join(flags.columns[row]) for row in flags.to_numpy()])
    if view.published:
        rows = rows.drop(columns="stacking_weight")
    return rows if flags.any(axis=None) else rows.drop(columns="verdict")


def _order(view: View) -> list[str]:
    return list(view.table("comparison").groupby("model")["elpd"].sum().sort_values(ascending=False).index)


def _grid(view: View, count: int) -> tuple[Figure, list[Axes]]:
    order = _order(view)
    height = len(order) * (0.2 + 0.07 * len(view.levels))
    key = colour_key([view.level_name(level) for level in view.levels])
    figure, grid = panels(count, count, height, left=room_for(order), gap=0.45, widest=6, key=key)
    for axes in grid:
        name_rows(axes, order, show=axes is grid[0])
        axes.hlines(np.arange(len(order) - 1) + 0.5, 0, 1, PALE, lw=0.4, transform=axes.get_yaxis_transform())
    return figure, grid


def _by_level(view: View, rows: pd.DataFrame) -> list[tuple[pd.DataFrame, pd.Series, str]]:
    """Each level's rows, where they sit, and their colour."""
    position = rows["model"].map({model: index for index, model in enumerate(_order(view))})
    return [
        (rows[mine], position[mine] + dodge(index, len(view.levels)), colour(index))
        for index, level in enumerate(view.levels)
        if (mine := rows["stratum"] == level).any()
    ]


def _compressed(view: View) -> bool:
    """A model far behind would otherwise squeeze the close ones together."""
    gaps = -view.drawn("comparison").query("rank > 1")["elpd_diff"]
    return bool(gaps.max() > max(LINEAR_UP_TO, 10 * gaps.min()))


def _differences(view: View, kinds: dict[str, str]) -> Figure:
    figure, grid = _grid(view, len(kinds))
    widest, compressed = -view.drawn("comparison")["elpd_diff"].min(), _compressed(view)
    for axes, (name, title) in zip(grid, kinds.items(), strict=True):
        axes.axvline(0, color=PALE, linewidth=1)
        if compressed:
            axes.set_xscale("asinh", linear_width=10)
        for rows, y, color in _by_level(view, view.drawn(name)):
            centre, margin = rows["elpd_diff"], CLEAR_SIGMAS * rows["se_diff"]
            intervals(axes, y, centre, centre - margin, centre + margin, color)
        if compressed:
            ticks = [-(10**power) for power in range(1, int(np.log10(widest * 1.3)) + 1)]
            axes.set_xticks([0, *ticks], [f"{tick:,}".replace("-", "−") for tick in (0, *ticks)])
            axes.minorticks_off()
        axes.set(title=title, xlabel="ELPD minus the best model's")
    return figure


def _shares(view: View) -> dict[str, pd.DataFrame]:
    columns = {
        "Stacking weight, left-out trials": ("comparison", "stacking_weight"),
        "Stacking weight, new participants": ("comparison_new_participant", "stacking_weight"),
        "Protected exceedance probability": ("comparison_new_participant", "protected_exceedance"),
    }
    return {
        title: view.drawn(name).rename(columns={column: "share"})
        for title, (name, column) in columns.items()
        if view.has(name) and not view.published
    }


def _shares_caption(shares: dict[str, pd.DataFrame]) -> str:
    caption = (
        "A stacking weight is a model's share in the blend of models that predicts best. Models that differ "
        "only by Monte Carlo error share theirs."
    )
    if len(shares) > 1:
        caption += (
            " The protected exceedance probability is the chance that more people follow this model than any "
            "other, allowing that all may be equally common."
        )
    return caption


def _bars(view: View, shares: dict[str, pd.DataFrame]) -> Figure:
    figure, grid = _grid(view, len(shares))
    for axes, (title, share) in zip(grid, shares.items(), strict=True):
        for rows, y, color in _by_level(view, share):
            axes.hlines(y, 0, rows["share"], color, linewidth=2 + 10 / len(view.levels))
        axes.set(title=title, xlim=(0, 1))
    return figure


def _best_models(view: View) -> list[Part]:
    if view.n_people == 1 or view.record["factorised"]:
        return []
    rows = view.table("participant_models").query("best").drop_duplicates(["stratum", "participant"])
    counts = pd.crosstab(rows["stratum"], rows["model"]).reindex(
        view.all_levels, columns=_order(view), fill_value=0
    )
    caption = (
        "How many people each model predicts best. One person's lead is often small and uncertain; "
        "participant_models.csv has each person's scores."
    )
    headings = view.level_heading | {model: model for model in counts}
    return [table(counts.assign(stratum=counts.index), headings, caption)]
