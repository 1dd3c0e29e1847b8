"""The report of `painfit power`."""

from functools import partial

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from painfit.data.trials import counted
from painfit.report import drawing
from painfit.report.methods import methods_section
from painfit.report.parts import Bullets, Document, Part, Picture, Section
from painfit.report.planning.sections import assumptions_section, cautions, fits_section, fitting_text
from painfit.report.style import GREY
from painfit.report.words import estimates, sentence, shown, spoken, table
from painfit.studies.storage.results import Results

_TITLES = {
    "difference": "Power to find a group difference",
    "models": "Power to tell models apart",
    "reliability": "Power to show a reliability",
    "icc": "Sample size for a reliability",
}
_GOALS = {
    "difference": "A study reached its goal if the 95% interval of the difference in medians "
    "excluded zero on the right side. Every parameter was free to differ.",
    "models": "A study reached its goal if the model that made it was selected.",
    "reliability": "Each visit was fitted alone. A study reached its goal if the 95% interval of the "
    "ICC(A,1) of people's estimates lay above {minimum_icc:g}.",
}
_FORMULA = (
    "The sample size by formula is the one that Delgado-Sanchez et al. (2024) used: a two-sided test at "
    "5% that the ICC exceeds {minimum_icc:g}, with {sessions} visits and a power of {goal:.0%}."
)
_ESTIMATES = {"difference": "Mean estimate", "models": "Mean lead in ELPD", "reliability": "Mean ICC"}
_CASE = {"design": "Design", "participants": "People", "trials": "Trials a block"}


def document(results: Results) -> Document:
    settings = results.manifest["settings"]
    question, summary = settings["question"], Bullets(findings(results))
    formula = _FORMULA.format(**settings) if "analytic" in results.tables else ""
    if question == "icc":
        sections = [
            Section("Summary", [summary]),
            _formula(results),
            methods_section(results.manifest, [formula]),
        ]
        return Document(_TITLES[question], "By formula, for scores with a known ICC", sections)
    size = f"{counted(settings['replicates'], 'replicate')} for each model and size"
    methods = (
        f"Power was estimated by simulation, with {size}. {fitting_text(results)} "
        f"{_GOALS[question].format(**settings)} Intervals for power are Wilson's, at 95%."
    )
    sections = [
        Section("Summary", [summary, *cautions(results)]),
        _curves(results),
        _ranking(results),
        _formula(results),
        fits_section(results),
        assumptions_section(results),
        methods_section(results.manifest, [methods, formula]),
    ]
    return Document(_TITLES[question], f"The {results.manifest['task']} task: {size}", sections)


def findings(results: Results) -> list[str]:
    settings = results.manifest["settings"]
    if settings["question"] == "icc":
        return [
            f"{results.needed['participants'].item():,} people with {settings['sessions']} visits give "
            f"a power of {settings['goal']:.0%} to show that an ICC of {settings['correlation']:g} exceeds "
            f"{settings['minimum_icc']:g}."
        ]
    if "power" not in results.tables:
        return ["Every study had a failed fit, so there is no estimate of power."]
    found, power = [], _named(results)
    if len(settings["designs"]) > 1 and "design_ranking" in results.tables:
        ranking = results.design_ranking.sort_values(["participants", "rank"], ascending=[False, True])
        best, second = ranking.iloc[0], ranking.iloc[1]
        gap = "Its lead is within" if best["power_low"] < second["power_high"] else "Its lead is beyond"
        found.append(
            f"The design {best['design']} with {best['trials']} trials a block separates the models best: "
            f"the true one is selected in {best['power']:.0%} of studies of {best['participants']} people. "
            f"{gap} Monte Carlo error."
        )
    needed = results.needed.rename(columns={"participants": "needed"})
    for (target, series), rows in _of_interest(power).merge(needed).groupby(["target", "series"], sort=False):
        enough = rows[rows["participants"] == rows["needed"]]
        row = enough.iloc[0] if len(enough) else rows.nlargest(1, "participants").iloc[0]
        verdict = "give" if len(enough) else f"fall short of {settings['goal']:.0%}, with"
        found.append(
            f"{sentence(target) if 'parameter' in rows else target} ({series}): "
            f"{row['participants']} people {verdict} a power of "
            f"{row['power']:.0%} [{row['power_low']:.0%}, {row['power_high']:.0%}]."
            + (" Try more participants or trials." if enough.empty else "")
        )
    return found


def _named(results: Results) -> pd.DataFrame:
    """The power table with a name for each goal and for each curve."""
    power = results.power
    target = power["parameter"].map(spoken) if "parameter" in power else power["model"]
    if "term" in power and power["term"].nunique() > 1:
        target = target + ", " + power["term"].map(spoken)
    series = power["trials"].astype(str) + " trials a block"
    if power["design"].nunique() > 1:
        series = power["design"].astype(str) + ", " + series
    return power.assign(target=target, series=series)


def _of_interest(power: pd.DataFrame) -> pd.DataFrame:
    """Quantities in which the groups do not differ have false alarms, not power."""
    if "true_value" not in power:
        return power
    differs = power["true_value"].abs().groupby(power["target"]).transform("max") > 0
    return power[differs] if differs.any() else power


def _curves(results: Results) -> Section:
    if "power" not in results.tables:
        return Section("Power", [])
    settings, power = results.manifest["settings"], _named(results)
    power["interval"] = estimates(power, ("power", "power_low", "power_high"))
    wanted = _of_interest(power)
    headings = _CASE | {
        "target": "True model" if settings["question"] == "models" else "Parameter",
        "true_value": "True difference",
        "estimate": _ESTIMATES[settings["question"]],
        "interval": "Power [95% interval]",
        "failed": "Failed studies",
    }
    caption = "Bars are 95% intervals for Monte Carlo error. The dashed line is the goal."
    parts: list[Part] = [
        _GOALS[settings["question"]].format(**settings),
        Picture("power", caption, partial(curve_figure, wanted, settings["goal"])),
        table(wanted, headings, "Power at each size", folded=len(wanted) > 12),
    ]
    if len(rest := power.drop(wanted.index)):
        rate = rest["reached"].sum() / rest["replicates"].sum()
        parts += [
            f"Where the groups did not differ, a difference was reported in {rate:.1%} of tests.",
            table(rest, headings | {"interval": "False alarms [95% interval]"}, "False alarms", folded=True),
        ]
    return Section("Power", parts)


def _ranking(results: Results) -> Section:
    ranking = results.tables.get("design_ranking")
    if ranking is None or ranking["design"].nunique() < 2:
        return Section("Designs", [])
    headings = {"rank": "Rank"} | _CASE | {
        "interval": "True model selected [95% interval]",
        "weakest_power": "For the hardest model",
        "least_elpd_lead": "Least mean lead in ELPD",
    }  # fmt: skip
    rows = ranking.assign(interval=estimates(ranking, ("power", "power_low", "power_high")))
    return Section("Designs", [table(rows, headings, "Designs ranked at each number of people")])


def _formula(results: Results) -> Section:
    if "analytic" not in results.tables:
        return Section("By formula", [])
    rows = results.analytic
    rows = rows.assign(participants=[shown(n) or "not reachable" for n in rows["participants"]])
    headings = {
        "design": "Design",
        "trials": "Trials a block",
        "parameter": "Parameter",
        "expected_icc": "ICC",
    }
    if "parameter" in rows:
        rows["parameter"] = rows["parameter"].map(spoken)
        first: Part = (
            "Noise in each person's estimate puts the ICC below the true correlation of visits. More trials "
            "raise it; more people only make it more certain. The formula takes the studies' mean ICC "
            "and assumes normal scores, so where it differs from the curves, trust the curves."
        )
    else:
        first = Picture(
            "sample_size", "People needed at each expected ICC.", partial(size_figure, results.analytic)
        )
    return Section("By formula", [first, table(rows, headings | {"participants": "People"}, "People needed")])


def curve_figure(power: pd.DataFrame, goal: float) -> Figure:
    targets, series = power.groupby("target", sort=False), list(power["series"].unique())
    sizes = sorted(power["participants"].unique())
    span = sizes[-1] - sizes[0] or sizes[0] / 2
    figure, all_axes = drawing.panels(len(targets), 3, 2.2, widest=4.5, key=drawing.colour_key(series))
    for axes, (target, own) in zip(all_axes, targets, strict=True):
        axes.axhline(goal, color=GREY, linestyle="--", linewidth=0.8)
        for name, rows in own.sort_values("participants").groupby("series"):
            index = series.index(name)
            x, ink = (
                rows["participants"] + 0.07 * span * drawing.dodge(index, len(series)),
                drawing.colour(index),
            )
            drawing.segments(axes, [x, x], [rows["power_low"], rows["power_high"]], color=ink, linewidth=1)
            axes.plot(x, rows["power"], "o-", color=ink, markersize=4)
        axes.set(title=drawing.label(target, 44), xlabel="People", ylabel="Power", ylim=(-0.03, 1.03))
        axes.set_xlim(sizes[0] - 0.1 * span, sizes[-1] + 0.1 * span)
        axes.set_yticks([0, 0.2, 0.4, 0.6, 0.8, 1])
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        if len(sizes) <= 6:
            axes.set_xticks(sizes)
    return figure


def size_figure(sizes: pd.DataFrame) -> Figure:
    figure, (axes,) = drawing.panels(1, 1, 2.4, widest=5)
    axes.plot(sizes["expected_icc"], sizes["participants"], "o-", markersize=4)
    axes.set(xlabel="Expected ICC", ylabel="People")
    drawing.log_scale(axes)
    return figure
