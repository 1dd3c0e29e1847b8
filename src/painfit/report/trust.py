"""Whether fits can be trusted. Each function gives nothing if the results lack the table that it reads."""

from collections.abc import Sequence

import pandas as pd
from scipy.special import bdtrc

from painfit.data.trials import counted
from painfit.report.parts import Bullets, Notice, Part, Section
from painfit.report.words import as_headings, columns_before, joined, shown, spoken, table
from painfit.studies.storage.results import Results

RARE = 0.05  # a predictive check fails below this p
MANY_FAILURES = 0.15  # three times what chance allows
LOW_BFMI = 0.3
OUTCOMES = {"rating": "", "expectation": " of expectation ratings"}
STATISTICS = {
    "mean": "mean",
    "sd": "SD",
    "stimulus_correlation": "correlation with the stimulus",
    "autocorrelation": "correlation with the previous rating",
}


def trust_section(
    results: Results, model: str | None = None, more: Sequence[str] = (), doubts: Sequence[str] = ()
) -> Section:
    """The verdict, then what qualifies it. `model` narrows the prior and predictive checks to one model.

    `more` are further points, and `doubts` further reasons for the verdict to be bad.
    """
    points = [
        *sampler_warnings(results),
        *two_mode_people(results),
        *prior_sensitivity(results, model),
        *pareto_k(results),
        *predictive_failures(results, model),
        *more,
        *data_notes(results),
    ]
    return Section(
        "Can the fits be trusted?",
        [*verdict(results, model, doubts), Bullets(points), *diagnostics_table(results)],
    )


def fit_names(rows: pd.DataFrame, first_value: str) -> list[str]:
    """As in `eKF (condition HVHS)`, from the columns before `first_value`."""
    others = [name for name in columns_before(rows, first_value) if name != "model"]
    names = []
    for row in rows.to_dict("records"):
        where = ", ".join(f"{name} {row[name]}" for name in others if pd.notna(row[name]))
        names.append(str(row.get("model", "the fit")) + (f" ({where})" if where else ""))
    return names


def unconverged_notice(results: Results) -> list[Notice]:
    """For the top of a report."""
    if results.converged:
        return []
    failed = fit_names(results.diagnostics.query("not converged"), "converged")
    stated = results.manifest["settings"].get("draws")
    remedy = "Run again without --draws" if stated else "Try a longer --warmup or a simpler model"
    return [
        Notice(
            f"Not converged: {joined(failed, 20)}. Do not report estimates or comparisons that rest on "
            f"{'this fit' if len(failed) == 1 else 'these fits'}. {remedy}."
        )
    ]


def verdict(results: Results, model: str | None = None, doubts: Sequence[str] = ()) -> list[Notice]:
    """One answer, from convergence, cross-validation and the predictive checks of every outcome."""
    if (fits := results.tables.get("diagnostics")) is None:
        return []
    failed = int((~fits["converged"]).sum())
    if len(fits) == 1:
        count = "The fit did not converge" if failed else "The fit converged"
    else:
        count = (
            f"{failed} of {len(fits)} fits did not converge"
            if failed
            else "Both fits converged"
            if len(fits) == 2
            else f"All {len(fits)} fits converged"
        )
    smallest = fits[["min_ess_bulk", "min_ess_tail"]].min().min()
    text = (
        f"{count}. The largest R-hat is {fits['max_rhat'].max():.3f} (1 means that the chains agree), the "
        f"smallest effective sample size is {smallest:,.0f}, and {fits['divergences'].sum():,} of "
        f"{fits['draws'].sum():,} draws diverged."
    )
    reasons = list(doubts)
    if missed := _often_missed(_rows(results, "checks", model)):
        reasons.append(f"The model often misses {joined(missed)}, so its intervals may be too narrow.")
    if _high_k(results, "high_pareto_k"):
        reasons.append("Cross-validation is unreliable.")
    if not (failed or reasons):
        checked = " The model reproduces people's ratings." if len(_rows(results, "checks", model)) else ""
        return [Notice(f"Yes. {text}{checked}", good=True)]
    return [Notice(" ".join(["No." if failed else "Only with care.", *reasons, text]))]


def diagnostics_table(results: Results) -> list[Part]:
    if (fits := results.tables.get("diagnostics")) is None:
        return []
    headings = as_headings(columns_before(fits, "converged")) | {
        "converged": "Converged",
        "max_rhat": "Largest R-hat",
        "min_ess_bulk": "Least bulk ESS",
        "min_ess_tail": "Least tail ESS",
        "divergences": "Divergences",
        "min_bfmi": "Least E-BFMI",
        "max_tree_depth": "Deepest tree",
        "draws": "Draws",
    }
    rows = fits.sort_values("converged", kind="stable").assign(
        converged=fits["converged"].map({True: "yes", False: "NO"}),
        max_rhat=fits["max_rhat"].map("{:.3f}".format),
    )
    return [table(rows, headings, "Sampler diagnostics (ESS: effective sample size)", results.converged)]


def sampler_warnings(results: Results) -> list[str]:
    if (fits := results.tables.get("diagnostics")) is None:
        return []
    troubles = {
        f"The sampler explored the tails slowly (E-BFMI under {LOW_BFMI})": fits["min_bfmi"] < LOW_BFMI,
        "Over 1% of draws hit the sampler's limit on tree depth, which costs speed but adds no bias,": (
            fits["tree_depth_limit_hits"] > 0.01 * fits["draws"]
        ),
    }
    return [
        f"{text} in {joined(fit_names(fits[found], 'converged'))}."
        for text, found in troubles.items()
        if found.any()
    ]


def two_mode_people(results: Results, most: int = 6) -> list[str]:
    if (modes := results.tables.get("modes")) is None:
        return []
    if modes.empty:
        return ["Two modes: no participant's ratings had two separate explanations."]
    cases = [
        f"for {row['participant']} under {fit}, the {spoken(row['parameter'])} is near "
        f"{shown(row['low_mode'])} (probability {1 - row['high_mode_weight']:.0%}) or near "
        f"{shown(row['high_mode'])}"
        for fit, row in zip(fit_names(modes, "participant"), modes.to_dict("records"), strict=True)
    ]
    people = modes["participant"].unique()
    rest = f" modes.csv has all {len(cases)} cases." if len(cases) > most else ""
    return [
        f"Two modes: the ratings of {'participant' if len(people) == 1 else 'participants'} "
        f"{joined(people, 40)} have two separate explanations. In detail, {'; '.join(cases[:most])}.{rest} "
        "Both are in the posterior, so such a mean may fall between them: quote the two values instead."
    ]


def prior_sensitivity(results: Results, model: str | None = None) -> list[str]:
    def flagged(name: str) -> pd.DataFrame:
        rows = _rows(results, name, model)
        return rows if "prior_sensitive" in rows and len(rows) else pd.DataFrame()

    text = []
    if len(group := flagged("group")) and (group["statistic"] == "median").any():
        centres = group[group["statistic"].isin(["median", "shared"]) & group["prior_sensitive"]]
        names = joined(map(spoken, centres["parameter"].unique()), 20)
        text.append(
            f"The data say little about the group's {names}, so the estimate leans on the prior."
            if names
            else "The data inform the group's value of every parameter."
        )
    if len(effects := flagged("effects")) and effects["prior_sensitive"].any():
        names = joined(map(spoken, effects.loc[effects["prior_sensitive"], "parameter"].unique()), 20)
        text.append(f"Effects on the {names} lean on the prior.")
    if len(people := flagged("participants")):
        share = people.groupby("parameter", sort=False)["prior_sensitive"].mean()
        names = joined(map(spoken, share.index[share > 0.5]), 20)
        whose = "Most people's" if people["participant"].nunique() > 1 else "This person's"
        text.append(
            f"{whose} own ratings add little to what was already expected of their {names}: do not use these "
            "as individual scores."
            if names
            else f"{whose} own ratings inform each of their parameters."
        )
    return [f"Prior sensitivity{f' ({model})' if model else ''}: {' '.join(text)}"] if text else []


def pareto_k(results: Results) -> list[str]:
    if "comparison" not in results.tables:
        return []
    left, refitted = _high_k(results, "high_pareto_k"), _high_k(results, "refitted")
    if left:
        return [
            f"Cross-validation is unreliable: Pareto k is too high in {counted(left, 'case')}, summed over "
            "the fits, and these were not repaired."
        ]
    if refitted:
        return [
            "Cross-validation: its fast approximation failed (a high Pareto k) in "
            f"{counted(refitted, 'case')}, summed over the fits. Each was repaired by refitting, so none is "
            "left."
        ]
    return ["Cross-validation: no Pareto k is high, so its fast approximation holds."]


def _high_k(results: Results, column: str) -> int:
    tables = [results.tables[n] for n in ("comparison", "comparison_new_participant") if n in results.tables]
    return sum(int(rows[column].sum()) for rows in tables)


def predictive_failures(results: Results, model: str | None = None) -> list[str]:
    if (checks := _rows(results, "checks", model)).empty:
        return []
    failed = checks["p"] < RARE
    return [
        f"Predictive checks{f' ({model})' if model else ''}: {failed.sum():,} of {len(failed):,} summaries "
        f"of a person's ratings ({failed.mean():.0%}) lie outside what the model simulates; up to {RARE:.0%} "
        "would by chance."
    ]


def _often_missed(checks: pd.DataFrame) -> list[str]:
    """The statistics that fail for many people, and for more than chance would explain."""
    if checks.empty:
        return []
    failed = (checks["p"] < RARE).groupby([checks["outcome"], checks["statistic"]], sort=False)
    return [
        f"the {STATISTICS[statistic]}{OUTCOMES[outcome]} ({count / size:.0%} of people)"
        for (outcome, statistic), count, size in failed.agg(["sum", "size"]).itertuples()
        if count > MANY_FAILURES * size and bdtrc(count - 1, size, RARE) < RARE / len(STATISTICS)
    ]


def data_notes(results: Results) -> list[str]:
    notes = [f"Note on the data: {note}" for note in results.manifest.get("notes", [])]
    if (exclusions := results.tables.get("exclusions")) is None:
        return notes
    reasons = [
        f"{reason[:1].lower()}{reason[1:]} ({counted(trials, 'trial')} from {counted(people, 'participant')})"
        for reason, trials, people in exclusions[["reason", "trials", "participants"]].itertuples(index=False)
    ]
    text = f"Exclusions: {'; '.join(reasons) or 'none'}."
    data = results.tables.get("data", pd.DataFrame())
    if "rating" in data and (empty := int(data["rating"].isna().sum())):
        text += (
            f" The rating is missing on {counted(empty, 'trial')}, whose stimuli still count for learning."
        )
    return [text, *notes]


def _rows(results: Results, name: str, model: str | None) -> pd.DataFrame:
    rows = results.tables.get(name, pd.DataFrame())
    return rows[rows["model"].astype(str) == model] if model and "model" in rows else rows
