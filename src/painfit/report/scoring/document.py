"""The report on newly scored people, with a profile of each."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from painfit.data.trials import counted, listed
from painfit.report import drawing, words
from painfit.report.methods import methods_section
from painfit.report.parts import Bullets, Document, Notice, Part, Picture, Section
from painfit.report.scoring import profile_text
from painfit.report.scoring.profiles import profile_pages
from painfit.report.style import BLUE, PALE
from painfit.report.trust import data_notes
from painfit.studies.fitting.stored import visit_order
from painfit.studies.scoring.change import FALSE_ALARMS, MEASUREMENT
from painfit.studies.storage.records import FitRecord
from painfit.studies.storage.results import Results

MOST_DRAWN, MOST_PANELS = 40, 4
METHOD = (
    "The reference group was not refitted. Each person's prior was its population at their covariates, "
    "averaged over the stored posterior draws of that population. The posterior of each visit or condition "
    "was found from its own trials by adaptive importance sampling, with Pareto-smoothed weights. A "
    "percentile is the posterior mean of the person's rank in that population; its central 95% interval "
    "holds the uncertainty about both."
)


def document(results: Results) -> Document:
    pages, manifest = profile_pages(results), results.manifest
    sections = [
        _summary(results, {person: path for person, (path, _) in pages.items()}),
        _scores(results),
        _change(results),
        Section("The data", [Bullets(data_notes(results))]),
        methods_section(manifest, [METHOD, manifest.get("restarts", "")]),
    ]
    subtitle = (
        f"{manifest['source']}: {counted(len(pages), 'participant')}. A research measure, not a diagnosis."
    )
    return Document("Scores against a reference group", subtitle, sections, dict(pages.values()))


def _labels(results: Results) -> dict[str, str]:
    keys = results.manifest["keys"]
    several = len(results.manifest["settings"]["models"]) > 1
    return words.as_headings(["model", *keys] if several else keys)


def _summary(results: Results, paths: dict[str, str]) -> Section:
    manifest, people, diagnostics = results.manifest, results.people, results.diagnostics
    models, records = manifest["settings"]["models"], list(manifest["fits"].values())
    default = ", the default for these norms" if models[0] == manifest["preferred"] else ""
    parts: list[Part] = [
        f"People were compared with {profile_text.reference_group(records)}. The folder profiles holds a "
        f"page for each, ready to print, from the model {models[0]}{default}. Choose another with --models."
    ]
    if not diagnostics["norms_converged"].all():
        parts.append(
            Notice("The reference group's fit had not converged. Fit it again before using these scores.")
        )
    for rows, text in (
        (~people["converged"], "The sampling did not converge, so the scores may be wrong, for"),
        (people["few_trials"], "Too few trials make the intervals wide for"),
        (people["fit"] == "poor", "The model explains almost nothing of the ratings of"),
    ):
        if rows.any():
            parts.append(Notice(f"{text} {listed(people['participant'][rows].unique())}."))
    if records[0]["published_priors"]:
        parts.append(
            Notice(
                "These norms use the published priors, which ignore the rating scale and leave the Kalman "
                "filters' noise terms unidentified. Prefer norms fitted with the default method."
            )
        )
    headings = _labels(results) | words.as_headings(["ratings", "fit", "explained", "caution", "profile"])
    headings["explained"] = "Variance explained"
    parts.append(
        words.table(people.assign(profile=people["participant"].map(paths)), headings, "Each person.")
    )
    return Section("Summary", parts)


def _scores(results: Results) -> Section:
    scores, keys = results.scores, results.manifest["keys"]
    first = scores[scores["model"] == results.manifest["settings"]["models"][0]]
    record = next(iter(results.manifest["fits"].values()))  # of that model
    shown = scores.assign(
        parameter=scores["parameter"].map(words.spoken),
        value=words.estimates(scores),
        place=words.estimates(scores, ("percentile", "percentile_low", "percentile_high")),
    )
    headings = _labels(results) | {"parameter": "Score", "value": "Value [95% HDI]"}
    headings |= {"place": "Percentile [95% interval]", "barely_informed": "Barely informed"}
    caption = (
        f"Percentiles with 95% intervals (at most {MOST_DRAWN} rows). The band is the group's middle half."
    )
    picture = Picture("percentiles", caption, partial(_percentile_figure, first, keys, record))
    return Section("Scores", [picture, words.table(shown, headings, "All scores.", folded=True)])


def _percentile_figure(scores: pd.DataFrame, keys: list[str], record: FitRecord) -> Figure:
    parameters = profile_text.in_reading_order(list(scores["parameter"].unique()), record)[:MOST_PANELS]
    parts = [scores[scores["parameter"] == name].head(MOST_DRAWN) for name in parameters]
    names = [" ".join(map(str, row)) for row in parts[0][keys].to_numpy()]
    height, left = 0.3 + 0.17 * len(names), drawing.room_for(names)
    figure, panels = drawing.panels(len(parts), MOST_PANELS, height, left=left, gap=0.3)
    for axes, name, rows in zip(panels, parameters, parts, strict=True):
        axes.axvspan(25, 75, color=PALE, alpha=0.4, linewidth=0)
        ends = rows["percentile_low"], rows["percentile_high"]
        drawing.intervals(axes, range(len(rows)), rows["percentile"], *ends, BLUE)
        drawing.name_rows(axes, names, show=axes is panels[0])
        axes.set(title=profile_text.title(name), xlim=(-3, 103), xlabel="percentile")
    return figure


def _change(results: Results) -> Section:
    if (change := results.tables.get("change")) is None:
        return Section("Change", [])
    changed, everyone = change["participant"][change["reliable"]].unique(), change["participant"].nunique()
    limit = (
        "A change is reliable if it exceeds measurement error. These norms have no joint fit of two "
        "visits, so it may still be no more than practice or day-to-day variation. Norms from `painfit "
        "reliability` can tell."
        if (change["judged_against"] == MEASUREMENT).any()
        else "A change is reliable if it exceeds measurement error and also departs from what is usual for "
        "someone with that first visit: the reference group's practice effect, variation between visits and "
        "regression to the mean."
    )
    shown = change.assign(
        parameter=change["parameter"].map(words.spoken),
        change=words.estimates(change, ("change", "hdi_low", "hdi_high")),
    ).sort_values("reliable", ascending=False, kind="stable")
    if "expected_change" in change:
        shown["ordinary"] = words.estimates(shown, ("expected_change", "ordinary_low", "ordinary_high"))
    headings = {name: heading for name, heading in _labels(results).items() if name != "session"}
    headings |= {
        "from_session": "From visit",
        "session": "To visit",
        "parameter": "Score",
        "change": "Change [95% HDI]",
    }
    headings |= {"ordinary": "Ordinary change", "exceeds_error": "Exceeds error", "reliable": "Reliable"}
    parts: list[Part] = [
        f"Of {counted(everyone, 'participant')} with several visits, {len(changed):,} changed reliably from "
        f"their first, in the order {listed(visit_order(results.manifest, results.people['session']))}"
        + (f": {listed(changed)}." if len(changed) else "."),
        f"{limit} The test allows for all of a person's scores, so that at most about {FALSE_ALARMS:.0%} of "
        "unchanged people are marked on any. An interval can thus exclude zero without being marked.",
        words.table(shown, headings, "Changes from the first visit.", folded=len(shown) > 20),
    ]
    return Section("Change", parts)
