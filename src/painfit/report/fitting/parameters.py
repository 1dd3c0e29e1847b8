"""The featured model's parameters, and how they differ between groups and conditions."""

import math
from collections.abc import Collection
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painfit.data.trials import natural_key
from painfit.report import drawing
from painfit.report.drawing import colour, dots, intervals, label, mark, name_rows, panels, room_for, segments
from painfit.report.fitting.anova import anova_parts
from painfit.report.fitting.view import MOST_LEVELS, View
from painfit.report.parts import Heading, Part, Picture, Section, Table
from painfit.report.style import GREY, INK, PALE, RED
from painfit.report.words import estimates, sentence, shown, spoken, table

MOST_PANELS, MOST_CONTRASTS = 24, 12


def parameter_section(view: View) -> Section:
    people = view.people()
    group = view.drawn("group", view.model).query("statistic == 'median'")
    caption = "Each person's posterior median (dot) and 95% interval (line), in rising order."
    if len(group):
        caption += " The black line is the group's median, and the grey band its 95% interval."
    if people["subset"].nunique() > MOST_LEVELS:
        caption += f" Only the first {MOST_LEVELS} sets of estimates are drawn."
    parts: list[Part] = [*view.caution(view.model)]
    if note := view.pooling_note:
        parts.append(f"{note} To estimate them apart, use --by or --effects.")
    if view.n_people > 1 or people["subset"].nunique() > 1:
        logged = [name for name, q in view.quantities.items() if q.get("log") or q["bounds"] is None]
        parts.append(Picture("parameters", caption, partial(caterpillars, people, group, logged)))
    return Section(
        f"Parameters of the {view.model} model", [*parts, _summary(view, people), *_group_table(view)]
    )


def caterpillars(people: pd.DataFrame, group: pd.DataFrame, logged: Collection[str]) -> Figure:
    """A panel for each parameter, in which each subset's people stand side by side."""
    names = list(people["parameter"].unique())[:MOST_PANELS]
    places = people.drop_duplicates("subset")
    if places["stratum"].nunique() == 1:  # levels are in order already, and keep their colours
        places = places.sort_values("subset", key=lambda names: names.map(natural_key))
    places = places.head(MOST_LEVELS).reset_index(drop=True)
    figure, grid = panels(
        len(names), 4, 1.5, below=0.15, widest=3, key=drawing.colour_key(places["subset"].tolist())
    )
    for axes, name in zip(grid, names, strict=True):
        rows = people[people["parameter"] == name].sort_values("median")
        for index, subset in enumerate(places["subset"]):
            mid, low, high = (
                rows.loc[rows["subset"] == subset, ["median", "hdi_low", "hdi_high"]].to_numpy().T
            )
            x = index + 0.05 + 0.9 * (np.arange(len(mid)) + 0.5) / len(mid)
            width = min(1.2, 60 / (len(places) * len(mid) + 1))
            segments(axes, [x, x], [low, high], color=colour(index), linewidth=width, alpha=0.45)
            dots(axes, x, mid, colour(index), 2 + 1.5 * width)
        for median in group[group["parameter"] == name].itertuples():
            if len(span := places.index[places["stratum"] == median.stratum]):
                ends = [span[0] + 0.05, span[-1] + 0.95]
                axes.fill_between(ends, median.hdi_low, median.hdi_high, color=PALE, alpha=0.6, linewidth=0)
                axes.plot(ends, [median.mean] * 2, color=INK, linewidth=1)
        if name in logged and rows["hdi_high"].max() > 20 * rows["hdi_low"].min() > 0:
            lowest = max(
                rows["hdi_low"].min(), rows["median"].min() / 30
            )  # an interval may reach almost to 0
            axes.set_ylim(lowest / 1.3, 1.3 * rows["hdi_high"].max())
            drawing.log_scale(axes)
        axes.set(title=label(sentence(spoken(name)), 30), xticks=[], xlim=(0, len(places)))
    return figure


def _summary(view: View, people: pd.DataFrame) -> Table:
    """A row for each parameter, and a column for each level."""
    rows = view.drawn("group", view.model).query("statistic in ('median', 'shared')")
    rows = rows.assign(text=estimates(rows), column=rows["stratum"])
    caption = "The typical (median) person, with 95% intervals."
    if view.n_people == 1:
        rows = pd.concat([people.assign(text=estimates(people), column=people["stratum"]), rows])
        caption = "Estimates with 95% intervals."
    elif not view.pooled:
        medians = people.groupby(["parameter", "stratum"], sort=False, as_index=False)["mean"].median()
        rows = medians.assign(text=medians["mean"].map(shown), column=medians["stratum"])
        caption = "The median of people's estimates."
    wide = rows.pivot(index="parameter", columns="column", values="text")
    wide = wide.reindex([name for name in view.quantities if name in wide.index], columns=view.levels)
    frame = wide.set_axis([sentence(view.level_name(level)) or "Estimate" for level in view.levels], axis=1)
    frame.insert(0, "Parameter", [sentence(spoken(name)) for name in wide.index])
    frame["Meaning"] = [view.quantities[name]["description"] for name in wide.index]
    return Table(frame, f"{caption} Each person's values are in participants.csv.")


def _group_table(view: View) -> list[Part]:
    rows = view.table("group", view.model)
    if not view.pooled:
        return []
    rows = rows.assign(text=estimates(rows), parameter=rows["parameter"].map(spoken))
    headings = {"parameter": "Parameter", "statistic": "Statistic", "text": "Estimate [95% interval]"}
    headings |= {"prior_sensitive": "Leans on the prior"}
    caption = "The group's means, SDs and medians (group.csv has the other models')"
    return [table(rows, view.level_heading | headings, caption, folded=True)]


def difference_section(view: View) -> Section:
    parts: list[Part] = []
    if view.has("effects"):
        parts += [
            "These effects were estimated inside the hierarchy, so their intervals allow for the uncertainty "
            "of each person's values. Each is the change for the typical person, in the parameter's own "
            "units.",
            *_contrast_parts("effects", named_effects(view)),
        ]
    if view.has("group_differences"):
        rows = view.table("group_differences")
        parts += [
            f"Each level of {view.by} was fitted apart, and these are the differences between their typical "
            "people. Where the same people took part at each level, the intervals are wider than they need "
            f"be: --effects {view.by} fits the levels together and is the better test.",
            *_contrast_parts("group_differences", rows.assign(name=rows["contrast"])),
        ]
    parts += view.left_out("group_differences", "the differences between levels")
    if view.has("parameter_anova"):
        parts += [
            Heading("ANOVAs on individual estimates"),
            "These follow Onysk et al. (2024), and are descriptive. They treat each estimate as exact"
            + (
                ", although a hierarchical fit pulls people toward their own level's centre. That hides "
                "variation between people, so the p values are too small, most of all for parameters that "
                "lean on the prior. Trust the intervals above."
                if view.pooled
                else "."
            ),
            *anova_parts(view.table("parameter_anova"), view.table("parameter_post_hoc"), folded=True),
        ]
    parts += view.left_out("parameter_anova", "the ANOVAs on individual estimates")
    return Section("Differences in the parameters", [*view.caution(view.model), *parts] if parts else [])


def named_effects(view: View) -> pd.DataFrame:
    """The featured model's effects, each with a `name` such as `group: patient minus control`."""
    codings = {r["level"] or "": r["coding"] for r in view.records if r["model"] == view.model}

    def name(level: str, term: str) -> str:
        coding = codings[level]
        parts = [
            f"{column}, per unit"
            if value is None
            else f"{column} {value} minus {coding['levels'][column][0]}"
            for column, value in coding["terms"][term]
        ]
        return " × ".join(parts) + (f" in {view.level_name(level)}" if level else "")

    def one_sd(level: str, term: str) -> float:
        coding = codings[level]  # its units are two SDs
        return math.prod(
            coding["units"][column] / 2 for column, value in coding["terms"][term] if value is None
        )

    rows = view.table("effects", view.model)
    keys = list(zip(rows["stratum"], rows["term"], strict=True))
    return rows.assign(name=[name(*key) for key in keys], one_sd=[one_sd(*key) for key in keys])


def excludes_zero(rows: pd.DataFrame) -> pd.Series:
    return (rows["hdi_low"] > 0) | (rows["hdi_high"] < 0)


def _contrast_parts(file: str, rows: pd.DataFrame) -> list[Part]:
    caption = "Differences with 95% intervals."
    if rows["name"].nunique() > MOST_CONTRASTS:
        caption += f" Only the first {MOST_CONTRASTS} contrasts are drawn."
    drawn = rows
    if "one_sd" in rows and (rows["one_sd"] != 1).any():
        caption += " Slopes are drawn per SD of the covariate; the table has them per unit."
        drawn = rows.assign(name=rows["name"].str.replace(", per unit", ", per SD"))
        drawn[["mean", "hdi_low", "hdi_high"]] *= rows[["one_sd"]].to_numpy()
    frame = rows.assign(
        parameter=rows["parameter"].map(spoken), text=estimates(rows), clear=excludes_zero(rows)
    )
    headings = {"parameter": "Parameter", "name": "Contrast", "text": "Difference [95% interval]"}
    return [
        Picture(file, caption, partial(_forest, drawn)),
        table(frame, headings | {"clear": "Excludes zero"}, f"The numbers ({file}.csv)", folded=True),
    ]


def _forest(rows: pd.DataFrame) -> Figure:
    contrasts = list(rows["name"].unique())[:MOST_CONTRASTS]
    names = list(rows["parameter"].unique())[:MOST_PANELS]
    left = room_for(contrasts, 44)
    key = {"Interval excludes zero": mark(RED, line="-"), "Includes zero": mark(GREY, line="-")}
    height = 0.15 + 0.17 * len(contrasts)
    figure, grid = panels(
        len(names), 4 if left < 2 else 3, height, left=left, gap=0.35, below=0.35, widest=3, key=key
    )
    for axes, name in zip(grid, names, strict=True):
        mine = rows[(rows["parameter"] == name) & rows["name"].isin(contrasts)]
        axes.axvline(0, color=PALE, linewidth=1)
        for clear, part in mine.groupby(excludes_zero(mine)):
            y = [contrasts.index(contrast) for contrast in part["name"]]
            intervals(axes, y, part["mean"], part["hdi_low"], part["hdi_high"], RED if clear else GREY)
        name_rows(axes, contrasts, axes.get_position().x0 == grid[0].get_position().x0, 44)
        axes.locator_params("x", nbins=3)
        axes.spines["left"].set_visible(False)
        axes.set_title(label(sentence(spoken(name)), 30))
    return figure
