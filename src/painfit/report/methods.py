"""Methods text, written from the settings and records in a manifest. Each function gives one paragraph."""

from collections.abc import Iterable

import pandas as pd

from painfit.data.trials import counted
from painfit.modelling.parameter import unit_map
from painfit.modelling.populations import DEGREES
from painfit.modelling.responses import RESPONSES
from painfit.report.parts import METHODS, Bullets, Heading, Part, Section, Table
from painfit.report.references import cited
from painfit.report.words import joined, shown, spoken
from painfit.studies.fitting.sampling import MAX_DIVERGENT, MAX_RHAT, MIN_ESS
from painfit.studies.storage.records import FitRecord, Manifest, ParameterRecord

_CARRY_OVER = "Part of each error carried over to later trials as a first-order autoregressive drift"
_TERMS = {
    "habituation": "The felt stimulus could habituate or sensitise over a block, along an exponential course "
    "whose time constant was estimated.",
    "site-habituation": "A second such course ran over the stimuli at each skin site.",
    "anchoring": "Each rating could move part of the way toward the previous one.",
    "carry-over": f"{_CARRY_OVER}, which was integrated out by a Kalman filter.",
    "carry-over-and-offsets": f"{_CARRY_OVER}, and each block had its own offset; both were integrated out "
    "by a Kalman filter.",
}
_SCALINGS = {
    "model": "Each participant's linear map from the stimulus to the rating scale was estimated within the "
    "model.",
    "two-step": "Before modelling, the stimulus was put on the rating scale by a least-squares line through "
    "each participant's perception ratings, as in Onysk et al. (2024).",
}


def methods_section(manifest: Manifest, paragraphs: Iterable[Part]) -> Section:
    """The paragraphs, the software used, and a list of the works that they cite."""
    parts = [part for part in paragraphs if part]
    versions = ", ".join(f"{name} {number}" for name, number in manifest["versions"].items())
    seed = "" if manifest.get("seed") is None else f" Random seed: {manifest['seed']}."
    data = f" Data hash: {digest[:16]}." if (digest := manifest["data_hash"]) else ""
    works = cited(part for part in parts if isinstance(part, str))
    listing: list[Part] = [Heading("References"), Bullets(works)] if works else []
    return Section(METHODS, [*parts, f"Software: {versions}.{seed}{data}", *listing])


def models_text(records: Iterable[FitRecord]) -> str:
    """The models, the distribution of the ratings and the scaling of the stimulus."""
    models = list({record["model"]: record for record in records}.values())
    first, described = models[0], []
    for record in models:
        drift = "with a linear drift over each block" if record["habituation"] else ""
        about = "; ".join(filter(None, [record["description"], drift]))
        described.append(record["model"] + (f" ({about})" if about else ""))
    sources = dict.fromkeys(record["citation"] for record in models if record["citation"])
    text = [
        f"We fitted {counted(len(models), 'model')} to the trial-by-trial ratings: {joined(described, 99)}."
    ]
    if sources:
        text.append(f"{'It follows' if len(models) == 1 else 'The models follow'} {joined(sources)}.")
    if first["factorised"]:
        text.append(
            "As in Delgado-Sanchez et al. (2024), the likelihood was the unnormalised product of one normal "
            "density of the rating for each source of information."
        )
    else:
        response = RESPONSES[first["response"]].description
        text.append(f"The distribution of a rating around the model's value was {response}.")
    if first["confidence"]:
        text.append("Its scale grew by the factor exp((1 − confidence) / confidence scale).")
    if first["steps"]:
        text.append(
            f"As the scale had {first['steps'] + 1} values, each rating had the probability of its step."
        )
    text += [sentence for name, sentence in _TERMS.items() if name in first["terms"]]
    if first["expectation_ratings"]:
        text.append(
            "Expectation ratings were fitted together with the pain ratings, with parameters of their own."
        )
    if first["stimulus_scaling"] in _SCALINGS:
        text.append(_SCALINGS[first["stimulus_scaling"]])
    elif first["stimulus_range"]:
        ends = "{:g} and {:g}".format(*first["stimulus_range"])
        text.append(f"Stimulus values of {ends} were taken to mean the ends of the rating scale.")
    return " ".join(text)


def population_text(records: Iterable[FitRecord]) -> str:
    """How people were pooled, the priors, and any covariates or constraints."""
    records = list(records)
    first = max(records, key=lambda record: record["pooled"])
    if first["published_priors"]:
        return (
            "The models were hierarchical, with the priors of Onysk et al. (2024): each participant's value "
            "was mu + sigma z, with a half Student-t(3, 0, 1) prior on sigma. For rates and weights, mu and "
            "z were standard normal under an approximate probit link; elsewhere both were half-normal."
        )
    if first["pooled"]:
        text = [
            "The models were hierarchical. Each parameter was kept within its bounds by a logistic link (of "
            "its logarithm, for noises and variances), on which participants followed a Student-t "
            f"distribution with {DEGREES:g} degrees of freedom, so that one unusual person has little pull "
            "on the group. The group's centre had a normal prior and its scale a half-normal prior, both "
            "stated relative to the rating range."
        ]
        if first["common_factor"]:
            text.append("A person's parameters were correlated through one common factor.")
        if not all(record["pooled"] for record in records):
            text.append("Where a fit had too few participants to form a group, each was estimated alone.")
    else:
        whose = " These priors are painfit's own, not the paper's." if first["factorised"] else ""
        text = [f"Each participant was estimated alone, without pooling, under weak priors.{whose}"]
    if terms := first["coding"]["terms"]:
        text.append(
            f"The centre of each parameter depended linearly on {joined(terms, 99)}, with normal priors."
        )
    if first["cells"]:
        text.append(
            f"Each participant had their own values in each {joined(first['cells'])}, with one correlation "
            f"between them for each parameter{' and the factor' if first['common_factor'] else ''}, under "
            "a uniform prior."
        )
    parameters = {p["name"]: p for record in records for p in record["parameters"]}.values()
    if shared := [spoken(p["name"]) for p in parameters if p["shared"] and p["fixed"] is None]:
        text.append(f"All participants shared one value of the {joined(shared, 99)}.")
    for p in parameters:
        if p["fixed"] is not None:
            text.append(f"The {spoken(p['name'])} was fixed at {_in_units(first, p, [p['fixed']])}.")
    return " ".join(text)


def sampling_text(manifest: Manifest, diagnostics: pd.DataFrame) -> str:
    settings, thinning = manifest["settings"], diagnostics["thinning"].max()
    draws = " to ".join(dict.fromkeys(f"{n:,}" for n in diagnostics["draws"].agg(["min", "max"])))
    longer = "" if settings.get("draws") else " Runs that fell short of these criteria were lengthened."
    thinned = f" Longer runs were thinned, by at most {thinning}." if thinning > 1 else ""
    return (
        f"Posteriors were sampled in painfit {manifest['versions']['painfit']} by Hamiltonian Monte Carlo "
        "(Hoffman and Gelman 2014; Betancourt 2017), alternating with Metropolis moves for each participant "
        f"that can cross between modes. Each fit ran {counted(settings['chains'], 'chain')} with "
        f"{manifest['warmup']:,} warm-up iterations, which began with a search for separate modes, and kept "
        f"{draws} draws in all. A fit counted as converged if every reported quantity had a rank-normalised "
        f"R-hat of at most {MAX_RHAT} and bulk and tail effective sample sizes of at least {MIN_ESS} "
        f"(Vehtari et al. 2021), and under {MAX_DIVERGENT:.1%} of transitions diverged.{longer}{thinned} Of "
        f"{counted(len(diagnostics), 'fit')}, {diagnostics['converged'].sum()} converged. Estimates are "
        "posterior means with 95% highest-density intervals (HDIs)."
    )


def prior_table(records: Iterable[FitRecord]) -> Table:
    """The bounds and priors in the study's units. The priors of Onysk et al. are in `population_text`."""
    rows = {
        p["name"]: {
            "Parameter": p["name"],
            "Meaning": p["description"],
            "Bounds": _in_units(record, p, p["bounds"]),
            "95% prior interval of the group's median": "fixed"
            if p["fixed"] is not None
            else _in_units(record, p, p["typical"] or ()) or "most of the range",
        }
        for record in records
        for p in record["parameters"]
    }
    return Table(pd.DataFrame(rows.values()), "Parameters and priors", folded=True)


def _in_units(record: FitRecord, parameter: ParameterRecord, values: Iterable[float]) -> str:
    offset, factor = unit_map(parameter["unit"], record["rating_range"])
    return " to ".join(shown(offset + factor * value) for value in values)
