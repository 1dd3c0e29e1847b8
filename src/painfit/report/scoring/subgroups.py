"""The report of a search for subgroups."""

from collections.abc import Iterator
from functools import partial
from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from painfit.analysis.subgroups import BOOTSTRAPS, MAX_GAP_P, MAX_GROUPS, MIN_EVIDENCE
from painfit.report import drawing, words
from painfit.report.methods import methods_section
from painfit.report.parts import Document, Notice, Part, Picture, Section
from painfit.studies.scoring.subgroups import WEAK_BELOW
from painfit.studies.storage.records import SearchRecord
from painfit.studies.storage.results import Results

STABLE = 0.75
MOST_PANELS = 6
METHOD = (
    "Each person's posterior mean and covariance were taken on unbounded scales, with weights that sum to "
    f"1 as log ratios. Mixtures of up to {MAX_GROUPS} normal groups were fitted, with each person's "
    "covariance as their measurement error. A split was accepted if it improved the BIC by over "
    f"{MIN_EVIDENCE:g}, every group held at least five people and a tenth of the cohort, and the density "
    f"dipped between every two groups (p < {MAX_GAP_P:g}). Stability is a group's mean Jaccard overlap with "
    f"its closest match in {BOOTSTRAPS} resampled cohorts. The fit draws everyone toward one population, so "
    "subgroups that lie only a few measurement errors apart are usually missed."
)


def document(results: Results) -> Document:
    sections = []
    for (title, record, tables), finding in zip(_searches(results), findings(results), strict=True):
        names, split = record["scores"], len(tables["subgroups"]) > 1
        converged, stable = (
            tables["diagnostics"]["converged"].all(),
            tables["subgroups"]["stability"] >= STABLE,
        )
        parts: list[Part] = [Notice(finding, good=bool(converged and stable.all()))]
        if not converged:
            parts.append(Notice("The estimates that were searched had not converged. Do not rely on this."))
        if covariates := sorted({*record["coding"]["levels"], *record["coding"]["centres"]} - {"session"}):
            parts.append(
                "The estimates were drawn toward what is usual for each person's "
                f"{words.joined(covariates)}, so subgroups may only repeat that. To check, search a fit "
                "made without --effects."
            )
        scores = {name: words.sentence(words.spoken(name)) for name in names}
        headings = (
            words.as_headings(["subgroup", "people", "stability"] if split else ["subgroup", "people"])
            | scores
        )
        caption = "Each dot is one person's estimate, averaged over their visits or conditions."
        parts += [
            Picture(f"subgroups_{title}", caption, partial(_figure, tables["members"], names)),
            words.table(tables["subgroups"], headings, "Mean scores."),
        ]
        if split:
            headings = words.as_headings(["participant", "subgroup", "probability"]) | scores
            parts.append(words.table(tables["members"], headings, "Who is in which subgroup.", folded=True))
        sections.append(Section(title, parts))
    subtitle = "An exploratory research analysis. A subgroup is not a diagnosis."
    return Document("Subgroups", subtitle, [*sections, methods_section(results.manifest, [METHOD])])


def findings(results: Results) -> list[str]:
    return [f"{title}: {_finding(record, tables)}" for title, record, tables in _searches(results)]


def _searches(results: Results) -> Iterator[tuple[str, SearchRecord, dict[str, pd.DataFrame]]]:
    by = results.manifest["settings"]["by"]
    for record in results.manifest["searched"].values():
        labels = pd.DataFrame([({by: record["level"]} if by else {}) | {"model": record["model"]}])
        tables = {name: table.merge(labels) for name, table in results.tables.items()}
        yield record["model"] + (f", {by} {record['level']}" if by else ""), record, tables


def _finding(record: SearchRecord, tables: dict[str, pd.DataFrame]) -> str:
    row, groups = tables["evidence"].iloc[0], tables["subgroups"]
    scores = words.joined(map(words.spoken, record["scores"]))
    if row["subgroups"] == 1:
        text = (
            f"there is no evidence for more than one group in the {scores} of these {row['people']:,} people."
        )
        if row["bic_gain"] > MIN_EVIDENCE:
            text += " A mixture fits better, but with no gap between its parts, as in one skewed group."
        if row["few_people"]:
            text += f" That says little: below about {WEAK_BELOW} people, real subgroups are often missed."
        return text
    lowest = groups["stability"].min()
    advice = (
        "Confirm them in a new cohort." if lowest >= STABLE else "That is unstable: treat them as a guess."
    )
    return (
        f"{row['subgroups']} subgroups, of {words.joined(groups['people'])} people, differ in {scores} "
        f"(BIC better by {row['bic_gain']:.0f}). On resampling, the least stable keeps an overlap of "
        f"{lowest:.2f} out of 1. {advice}"
    )


def _figure(members: pd.DataFrame, names: list[str]) -> Figure:
    pairs = list(combinations(names, 2))[:MOST_PANELS] or [(names[0], "")]
    key = drawing.colour_key([f"subgroup {n}" for n in range(1, members["subgroup"].max() + 1)])
    figure, panels = drawing.panels(len(pairs), 3, 2.4, widest=3.2, key=key)
    for axes, (x, y) in zip(panels, pairs, strict=True):
        heights = members[y] if y else members[x].rank() / len(members)
        for number, own in members.groupby("subgroup").indices.items():
            drawing.dots(axes, members[x].iloc[own], np.asarray(heights)[own], drawing.colour(number - 1), 5)
        axes.set(xlabel=words.spoken(x), ylabel=words.spoken(y) or "share of people at or below")
    return figure
