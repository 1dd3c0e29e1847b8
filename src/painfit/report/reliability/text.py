"""What the reliability report says in words."""

import pandas as pd

from painfit.analysis.agreement import icc_sample_size, koo_li_band
from painfit.report import methods as written
from painfit.report.parts import Notice, Part, Section
from painfit.report.words import estimate, joined, sentence, spoken
from painfit.studies.storage.records import FitRecord
from painfit.studies.storage.results import Results
from painfit.tasks import TASKS

FEW_PEOPLE = 15
MOST_NAMED = 12

WHY_THEY_DIFFER = (
    "The joint model asks how stable people really are. It fits all visits at once and estimates how "
    "strongly each person's true values correlate between visits, so the noise of a short task widens its "
    "interval. When that is wide, the single value leans toward 0, so quote the interval. Use it for whether "
    "a parameter is a trait. It is also what separate fits of a very long task would approach.",
    "Separate fits ask how well one visit's estimate repeats. Each visit is fitted on its own, and the ICC "
    "is taken of people's estimates, noise included. Quote it if you will score people from one visit of "
    "this task. It is usually lower, and the more so the less one visit reveals. It also falls when a few "
    "people have extreme values, as variances often do, and when the group shifts between visits.",
    "The joint model also describes the typical person: it allows for a few people whose values jump between "
    "visits, and gives them little weight. If the scatter plots below show such people, part of the gap is "
    "theirs, and not noise.",
    "Never take an ICC of the joint model's own estimates of each person. Each visit's estimate borrows from "
    "the others, so they would agree by construction.",
)
TWO_KINDS = (
    "Consistency, ICC(C,1), asks whether people keep their place in the group. Absolute agreement, ICC(A,1), "
    "also counts a shift of the whole group between visits as disagreement."
)
PUBLISHED = (
    "The published estimates are those of Delgado-Sanchez et al. (2024), for comparison with that paper. "
    "Each source is estimated as if it alone explained the ratings: the trait mean is close to the person's "
    "mean rating, and each variance to a mean squared distance. Such summaries can repeat well, but they are "
    "not the quantities of the same name in the proper observer, and a stable habit of rating high or low "
    "makes all of them look stable."
)
DAGGER = (
    " † Barely informed. For the joint model, the study says little about this ICC. For other fits, one "
    "visit says little about a person's value."
)
PRACTICE = (
    "A practice effect is a change that the whole group shares. The joint model estimates one for each "
    "parameter. It does not lower consistency, but allow for it before reading a person's change as real."
)


def small_sample_notice(results: Results) -> list[Notice]:
    rows = results.reliability
    if (fewest := rows.loc[rows["estimator"] != "joint", "n"].min()) >= FEW_PEOPLE:
        return []
    return [
        Notice(
            f"Some or all of these results rest on only {fewest} people with data at every visit. Read the "
            f"intervals, and not the single values. It takes about {icc_sample_size(0.8)} people at two "
            "visits to show that a true ICC of 0.8 is above 0.5."
        )
    ]


def headline_meaning(rows: pd.DataFrame) -> str:
    scale = (
        "An intraclass correlation (ICC) is 1 if people keep their values, and 0 if one visit says nothing "
        "about the next."
    )
    if rows["estimator"].iloc[0] == "joint":
        return (
            f"{scale} The headline is the joint model's: the consistency of people's true values, free of "
            "estimation noise. The ICC of separate fits, beside it, is what one visit's estimates achieve."
        )
    return f"{scale} These are ICC(A,1): absolute agreement of single measurements."


def findings(name: str, rows: pd.DataFrame) -> str:
    """The headline estimator's ICCs, sorted by what their whole intervals support."""
    rows = rows[rows["estimator"] == rows["estimator"].iloc[0]].sort_values("icc", ascending=False)
    verdicts: dict[str, list[str]] = {}
    for row in rows[~rows["barely_informed"]].to_dict("records"):
        bands = " to ".join(dict.fromkeys(koo_li_band(row[end]) for end in ("icc_low", "icc_high")))
        number = estimate(row["icc"], row["icc_low"], row["icc_high"])
        verdicts.setdefault(bands, []).append(f"{spoken(row['parameter'])} {number}")
    said = [f"{sentence(bands)}: {joined(names, MOST_NAMED)}." for bands, names in verdicts.items()]
    if weak := list(map(spoken, rows.loc[rows["barely_informed"], "parameter"])):
        said.append(f"The data say too little about the reliability of the {joined(weak, MOST_NAMED)}.")
    return f"Reliability of {name}, judged by the ends of each interval. {' '.join(said)}"


def practice(name: str, rows: pd.DataFrame) -> str:
    changes = [
        f"the {row['parameter']} {'rose' if row['mean'] > 0 else 'fell'} "
        f"(visit {row['contrast']}: {row['change']})"
        for row in rows[rows["clear"]].to_dict("records")
    ]
    return f"For {name}, {joined(changes, MOST_NAMED) or 'every interval of a change includes 0'}."


def repeatability(results: Results) -> str:
    said = [
        "With no treatment, a person's change between two visits stays under the repeatability coefficient "
        "95% of the time. A larger change is likely to be real."
    ]
    if "joint" in set(results.reliability["estimator"]):
        said.append(
            "For a change that you have measured, use the value for separate fits. The joint value is how "
            "far true values drift. It can be the larger of the two, since estimates that one visit barely "
            "informs are drawn toward the group and hardly move."
        )
    if results.fits and TASKS[results.manifest["task"]].published_individually:
        said.append("As in the paper, variances are turned into SDs, and ratings put on a scale of 0 to 10.")
    return " ".join(said)


def counted_people(results: Results) -> str:
    rows = results.reliability
    counts = rows.loc[rows["estimator"] != "joint", "left_out"]
    left_out = " to ".join(dict.fromkeys(f"{n:,}" for n in (counts.min(), counts.max())))
    if not counts.any():
        return "Everyone in the analysis has data at every visit."
    joint = (
        "The joint model keeps everyone, even those who came once. "
        if "joint" in set(rows["estimator"])
        else ""
    )
    return (
        f"{joint}ICCs of {'estimates' if results.fits else 'scores'}, their repeatability and their limits "
        f"of agreement use only people with a value at every visit, which leaves out {left_out}"
        f"{' in each subgroup' if results.manifest['settings']['by'] else ''}."
    )


def methods(results: Results) -> Section:
    manifest, paragraphs = results.manifest, list[Part]()
    records: dict[str, list[FitRecord]] = {}
    for record in manifest.get("fits", {}).values():
        records.setdefault(record["estimator"], []).append(record)
    if records:
        main = next(iter(records.values()))
        paragraphs += [
            written.models_text(main),
            manifest.get("restarts", ""),
            written.population_text(main),
            written.prior_table(main),
        ]
    if "joint" in records:
        paragraphs.append(
            "The joint ICC of a parameter is that correlation, on the link scale. For absolute agreement, "
            "the variance of the visits' centres was added to its denominator. For derived quantities, and "
            "for repeatability (the 95th percentile of the absolute change, given as its posterior median), "
            "a population was simulated from each posterior draw, in which different parameters are "
            "independent. An ICC counted as barely informed if its interval spanned over half of the "
            "possible range. Each visit was also fitted separately, with pooling across people but not "
            "across visits; those estimates counted as barely informed if, for the median person, the "
            "ratings removed under half of the prior variance."
        )
        if "published" in records:
            paragraphs.append(
                "The published estimates use the unnormalised likelihood of Delgado-Sanchez et al. (2024), "
                "for each person and visit without pooling, under weak priors that are painfit's own."
            )
    by = manifest["settings"]["by"]
    paragraphs.append(
        f"For {'posterior means' if records else 'the scores'} of people with a value at every visit, we "
        "computed two-way, single-measure ICCs of absolute agreement and of consistency with 95% confidence "
        "intervals (McGraw and Wong 1996), named after the bands of Koo and Li (2016). The repeatability "
        "coefficient is 1.96 × √2 × the root of the mean within-person variance (Vaz et al. 2013). Limits of "
        "agreement lie 1.96 SDs from the mean difference (Bland and Altman 2003)."
        + (f" Each level of {by} was analysed separately." if by else "")
    )
    if records:
        paragraphs.append(written.sampling_text(manifest, results.diagnostics))
    return written.methods_section(manifest, paragraphs)
