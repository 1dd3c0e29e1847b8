"""The cued task's further fits: the published phenotypes, and the fit without low-spread cues."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from painfit.modelling.cue import CUE_TRAIT
from painfit.report.drawing import diagonal, dots, label, panels
from painfit.report.fitting.parameters import caterpillars
from painfit.report.fitting.view import View, subsets
from painfit.report.parts import Bullets, Notice, Part, Picture, Section
from painfit.report.style import BLUE
from painfit.report.words import columns_before, sentence, spoken, table

_LOGGED = [parameter.name for parameter in CUE_TRAIT.parameters if parameter.log]
REDUNDANT = 0.7  # the paper's limit for the correlation of two parameters
_SYMBOLS = {
    "stimulus_variance": "β²",
    "cue_variance": "ρ²",
    "spread_shift": "η",
    "trait_mean": "μ",
    "trait_variance": "ν²",
}


def phenotype_section(view: View) -> Section:
    title = "The published phenotypes"
    if not view.has("published_phenotypes"):
        return Section(title, view.left_out("published_phenotypes", "the paper's own estimates"))
    rows = view.table("published_phenotypes")
    rows = rows.assign(subset=subsets(rows, columns_before(rows, "parameter")))
    rows = rows[rows["parameter"].isin(_SYMBOLS)]
    summary = (
        rows.groupby(["subset", "parameter"], sort=False)["mean"].agg(["median", "min", "max"]).reset_index()
    )
    summary = summary.assign(
        symbol=summary["parameter"].map(_SYMBOLS), parameter=summary["parameter"].map(spoken)
    )
    headings = {"subset": "Visit"} if rows["subset"].nunique() > 1 else {}
    headings |= {"parameter": "Parameter", "symbol": "In the paper", "median": "Median"}
    headings |= {"min": "Lowest", "max": "Highest"} if view.n_people > 1 else {}
    parts: list[Part] = [
        *_unconverged(rows),
        "For comparison with the literature, cue-trait was also fitted by the published method of "
        "Delgado-Sanchez et al. (2024): each person and visit alone, and each source on its own. These "
        "values describe a person, but they are other quantities than the parameters of the same name above. "
        "Do not mix the two. Each person's are in published_phenotypes.csv.",
    ]
    if view.n_people > 1:
        caption = "Published method: each person's estimate (dot) and 95% interval (line), in rising order."
        parts.append(Picture("published_phenotypes", caption, partial(caterpillars, rows, rows[:0], _LOGGED)))
    return Section(title, [*parts, table(summary, headings, "Published method: people's estimates")])


def low_spread_section(view: View) -> Section:
    title = "Without the low-spread cues"
    if not view.has("low_spread"):
        return Section(title, view.left_out("low_spread", "the fit without low-spread cues"))
    rows, facts = view.table("low_spread"), view.manifest["low_spread"]
    whole, kept = facts["trials"]
    text = (
        "A cue of low spread all but names the stimulus, which makes their effects hard to tell apart. So "
        f"the fit was repeated without the cues whose SD is {facts['highest_sd_dropped']:g} or less, which "
        f"keeps {kept:,} of {whole:,} trials."
    )
    if None not in facts["cue_stimulus_r"]:
        text += " Over trials, the correlation of cue and stimulus goes from {:z.2f} to {:z.2f}.".format(
            *facts["cue_stimulus_r"]
        )
    parts: list[Part] = [*_unconverged(rows), text]
    if view.has("low_spread_correlation"):
        statements = [
            f"{row.model}, {row.method} method{'' if row.subset == 'all' else f', {row.subset}'}: from "
            f"{row.r_all_cues:z.2f} to {row.r:z.2f}."
            for row in view.table("low_spread_correlation").head(16).itertuples()
        ]
        parts += [
            f"Across people, a correlation above {REDUNDANT} between the stimulus variance and the cue "
            "variance would suggest that they measure one thing. It goes:",
            Bullets(statements),
        ]
    own = rows[rows["method"] == view.settings["method"]]
    names = [name for name in view.main_parameters if name in set(own["parameter"])]
    if names:
        caption = (
            f"Each person's estimates under {view.model}, from all cues and from the high-spread cues alone. "
            "On the dashed line nothing changed. With fewer trials and a narrower range of cues the second "
            "estimates are less certain"
            + (", and are pulled further toward the group." if view.pooled else ".")
        )
        parts.append(Picture("low_spread", caption, partial(_changes, own, names)))
    return Section(title, parts)


def _changes(rows: pd.DataFrame, names: list[str]) -> Figure:
    figure, grid = panels(len(names), 4, 1.75, left=0.8, gap=0.8, widest=1.9)
    for axes, name in zip(grid, names, strict=True):
        values = rows.loc[rows["parameter"] == name, ["mean_all_cues", "mean"]].to_numpy()
        diagonal(axes, values.min(), values.max())
        dots(axes, values[:, 0], values[:, 1], BLUE, 4, alpha=0.8)
        axes.set(title=label(sentence(spoken(name))), xlabel="All cues", ylabel="High-spread cues")
    return figure


def _unconverged(rows: pd.DataFrame) -> list[Part]:
    text = "A fit made for this section did not converge, so its numbers may be wrong."
    return [] if rows["converged"].all() else [Notice(text)]
