"""The report of `painfit reliability`."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import islice, pairwise

import pandas as pd

from painfit.data.trials import counted
from painfit.report import trust
from painfit.report.parts import Bullets, Document, Part, Picture, Section
from painfit.report.reliability import figures, text
from painfit.report.words import as_headings, columns_before, estimates, joined, p_value, spoken, table
from painfit.studies.fitting.stored import visit_order
from painfit.studies.reliability.classical import in_order, with_visit_order
from painfit.studies.storage.results import Results

MOST_SETS, MOST_PANELS, MOST_ROWS, MOST_PAIRS = 4, 12, 30, 3  # what is drawn; the tables hold everything


def document(results: Results) -> Document:
    if by := results.manifest["settings"]["by"]:  # a folder's CSV files give numeric labels back as numbers
        named = {name: rows.astype({by: str}) for name, rows in results.tables.items() if by in rows}
        results = replace(results, tables=results.tables | named)
    order = visit_order(results.manifest, results.visits["session"])
    timed = [name for name in ("scores", "data") if name in results.tables]
    results = replace(
        results, tables=results.tables | {n: with_visit_order(results.tables[n], order) for n in timed}
    )
    people = results.tables.get("data", results.scores)["participant"].nunique()
    subtitle = [results.manifest.get("source"), counted(people, "participant")]
    subtitle.append(f"visits {joined(order)}")
    sections = [
        _summary(results),
        _estimators(results),
        _practice(results),
        _repeatability(results),
        _people(results),
        _attendance(results),
        *([_trust(results)] if "diagnostics" in results.tables else []),
        text.methods(results),
    ]
    return Document("Test-retest reliability", ", ".join(filter(None, subtitle)), sections)


def _labels(results: Results, frame: pd.DataFrame, *more: str) -> dict[str, str]:
    """Headings for those labels that differ between rows, and the parameter."""
    names = [results.manifest["settings"]["by"], "model", *more]
    varying = [name for name in names if name in frame and frame[name].nunique() > 1]
    return as_headings(varying) | {"parameter": "Parameter" if results.fits else "Score"}


def _readable(frame: pd.DataFrame, *intervals: str) -> pd.DataFrame:
    shown = {name: estimates(frame, (name, f"{name}_low", f"{name}_high")) for name in intervals}
    return frame.assign(parameter=frame["parameter"].astype(str).map(spoken), **shown)


def _sets(results: Results, frame: pd.DataFrame, *more: str) -> Iterator[tuple[str, pd.DataFrame]]:
    """The rows of each subgroup and model, with a name for them."""
    by = results.manifest["settings"]["by"]
    keys = [*filter(None, [by]), "model", *more]
    for key, rows in frame.assign(parameter=frame["parameter"].astype(str)).groupby(keys, sort=False):
        words = dict(zip(keys, map(str, key), strict=True))
        model = words["model"] if results.fits else "scores"
        kind = f"{words['estimator']} estimates" if more and results.fits else None
        yield ", ".join(filter(None, [model, by and f"{by} {words[by]}", kind])), rows


def _side_by_side(results: Results, values: pd.Series) -> tuple[pd.DataFrame, dict[str, str]]:
    """A value for each row of the reliability table, laid out with a column for each estimator."""
    rows = _readable(results.reliability).assign(value=values.astype(object))
    labels, estimators = _labels(results, rows), list(rows["estimator"].unique())
    wide = rows.drop_duplicates(list(labels))[[*labels, "units"]]
    for estimator in estimators:
        own = rows[rows["estimator"] == estimator].set_index(list(labels))["value"]
        wide = wide.join(own.rename(estimator), on=list(labels))
    return wide, labels | as_headings(estimators)


def _summary(results: Results) -> Section:
    rows = results.reliability
    sets = list(_sets(results, rows))
    parts: list[Part] = [*trust.unconverged_notice(results), *text.small_sample_notice(results)]
    parts += [text.headline_meaning(rows), Bullets([text.findings(name, own) for name, own in sets])]
    for name, own in sets[:MOST_SETS]:
        drawn = own[own["parameter"].isin(own["parameter"].unique()[:MOST_ROWS])]
        caption = f"Reliability: {name}. The bands are those of Koo and Li (2016)."
        parts.append(Picture(f"reliability {name}", caption, partial(figures.icc_figure, drawn)))
    cells = _readable(rows, "icc")["icc"] + rows["barely_informed"].map({True: " †", False: ""})
    wide, headings = _side_by_side(results, cells)
    dagger = text.DAGGER if rows["barely_informed"].any() else ""
    parts.append(table(wide, headings | {"score": "ICC(A,1)"}, f"ICCs with 95% intervals.{dagger}"))
    return Section("How well do people keep their values?", parts)


def _estimators(results: Results) -> Section:
    rows = _readable(results.reliability, "agreement", "consistency")
    rows["p"] = rows["p"].map(p_value, na_action="ignore")
    headings = _labels(results, rows, "estimator") | {
        "n": "People",
        "left_out": "Left out",
        "consistency": "Consistency",
        "agreement": "Absolute agreement",
        **{name: name for name in ("F", "df1", "df2", "p")},
    }
    caption = "Both kinds of ICC, with the F test of absolute agreement against 0"
    both = table(rows, headings, caption, folded=bool(results.fits))
    parts: list[Part] = [text.TWO_KINDS, both]
    if "joint" in set(rows["estimator"]):
        parts = [*text.WHY_THEY_DIFFER, _gap_table(results), *parts]
    if "published" in set(rows["estimator"]):
        parts.append(text.PUBLISHED)
    return Section(
        "Why the estimates differ" if rows["estimator"].nunique() > 1 else "The ICCs in full", parts
    )


def _gap_table(results: Results) -> Part:
    rows = _readable(results.reliability).round(2)
    labels = _labels(results, rows)
    joint = rows[rows["estimator"] == "joint"].set_index(list(labels))["icc"].rename("joint")
    rows = rows[rows["estimator"] == "separate"].join(joint, on=list(labels))
    steps = {
        "joint": "Joint: true values",
        "link_consistency": "Separate fits: with noise",
        "consistency": "… in the parameter's units",
        "icc": "… and counting shifts",
    }
    shown = {name: rows[name].map("{:z.2f}".format, na_action="ignore") for name in steps}
    rows = rows.assign(**shown, contraction=rows["contraction"].clip(lower=0).map("{:.0%}".format))
    headings = labels | steps | {"contraction": "Uncertainty that one visit removes"}
    return table(rows, headings, "From the joint ICC to that of separate fits, one step at a time.")


def _practice(results: Results) -> Section:
    if "effects" not in results.tables:
        return Section("", [])
    rows = _readable(results.effects).assign(change=estimates(results.effects))
    rows["clear"] = (rows["hdi_low"] > 0) | (rows["hdi_high"] < 0)
    headings = _labels(results, rows) | {"contrast": "Visits", "change": "Change", "clear": "Excludes 0"}
    findings = [text.practice(name, own) for name, own in _sets(results, rows)]
    caption = "The change of the typical person, in the study's units, with 95% intervals."
    parts: list[Part] = [
        text.PRACTICE,
        Bullets(findings),
        table(rows, headings, caption, folded=len(rows) > 12),
    ]
    return Section("Did the group change between visits?", parts)


def _drawn(results: Results) -> Iterator[tuple[str, pd.DataFrame, str]]:
    """The sets of scores that get figures, and a title for each that is folded away."""
    defined = dict(_sets(results, results.bland_altman, "estimator"))
    for index, (name, rows) in enumerate(islice(_sets(results, results.scores, "estimator"), MOST_SETS)):
        if name in defined:
            names = defined[name]["parameter"].unique()[:MOST_PANELS]
            yield name, rows[rows["parameter"].isin(names)], f"The same for {name}" if index else ""


def _repeatability(results: Results) -> Section:
    wide, headings = _side_by_side(results, results.reliability["repeatability"])
    headings |= {"score": "Coefficient"} | ({"units": "Units"} if results.fits else {})
    parts: list[Part] = [text.repeatability(results), table(wide, headings, "Repeatability coefficients.")]
    limits = dict(_sets(results, results.bland_altman, "estimator"))
    for name, scores, folded in _drawn(results):
        for index, pair in enumerate(islice(pairwise(in_order(scores["session"])), MOST_PAIRS)):
            visits = f"visits {joined(pair)}"
            caption = f"Bland-Altman plots for {visits}: {name}. Shading is each line's 95% interval."
            title = f"The same for {visits}: {name}" if index or folded else ""
            draw = partial(figures.bland_altman_figure, scores, limits[name], pair)
            parts.append(Picture(f"bland-altman {name} {pair[0]}", caption, draw, title))
    rows = _readable(results.bland_altman, "mean_difference", "lower_limit", "upper_limit")
    rows["visits"] = rows["contrast"]
    rows["inside"] = rows["share_inside"].map("{:.0%}".format)
    columns = ("visits", "mean_difference", "lower_limit", "upper_limit", "inside")
    headings = _labels(results, rows, "estimator") | {name: spoken(name).capitalize() for name in columns}
    parts.append(table(rows, headings, "Limits of agreement, with 95% intervals", folded=len(rows) > 12))
    return Section("How large a change is a real one?", parts)


def _people(results: Results) -> Section:
    records = results.manifest.get("fits", {}).values()
    logged = {
        parameter["name"] for record in records for parameter in record["parameters"] if parameter["log"]
    }
    parts: list[Part] = []
    for kind, draw, caption in (
        (
            "visits",
            figures.paths_figure,
            "Each person's value at each visit: {}. Lines that cross are changes of rank.",
        ),
        ("retest", figures.scatter_figure, "Each visit against the one before: {}."),
    ):
        parts += [
            Picture(f"{kind} {name}", caption.format(name), partial(draw, scores, logged), folded)
            for name, scores, folded in _drawn(results)
        ]
    if "data" in results.tables and len(examples := figures.example_trials(results.data)):
        cues = examples["cue_mean"].unique() if "cue_mean" in examples else []
        held = f", on trials whose cue had a mean of {cues[0]:g}" if len(cues) == 1 else ""
        caption = (
            f"The ratings of example participants{held}. They run from the one whose ratings followed the "
            "stimulus least at the first visit to the one whose ratings followed it most."
        )
        parts.append(Picture("example participants", caption, partial(figures.examples_figure, examples)))
    sets = [rows["parameter"].nunique() for _, rows in _sets(results, results.scores, "estimator")]
    if len(sets) > MOST_SETS or max(sets) > MOST_PANELS:
        parts.append(
            f"At most {MOST_SETS} sets of {MOST_PANELS} panels are drawn. scores.csv has every value."
        )
    return Section("Each person across visits", parts)


def _attendance(results: Results) -> Section:
    rows = results.visits
    headings = as_headings(columns_before(rows, "session")) | {
        "session": "Visit",
        "people": "People",
        "only_here": "At this visit only",
        "at_every_visit": "At every visit",
        "at_any_visit": "At any visit",
    }
    caption = "People with ratings." if results.fits else "People with a row, even if a score on it is empty."
    return Section("Who is counted", [text.counted_people(results), table(rows, headings, caption)])


def _trust(results: Results) -> Section:
    """Prior sensitivity is that of the fits which the headline rests on."""
    headline = results.reliability["estimator"].iloc[0]
    tables = {name: results.tables[name] for name in ("participants", "group")}
    own = {name: rows[rows["estimator"] == headline] for name, rows in tables.items()}
    return trust.trust_section(replace(results, tables=results.tables | own))
