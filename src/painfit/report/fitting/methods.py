"""The methods of one run of `painfit fit`, fit to be pasted into a paper."""

from painfit.analysis.comparison import TIE_ELPD
from painfit.data.trials import counted
from painfit.report import methods
from painfit.report.fitting.view import View
from painfit.report.parts import Part, Section
from painfit.report.words import joined


def methods_section(view: View) -> Section:
    data = view.results.data
    apart = (
        f" Each of the {len(view.all_levels)} levels of {view.by} was fitted separately." if view.by else ""
    )
    sample = (
        f"We analysed {counted(int(data['rating'].count()), 'rating')} from "
        f"{counted(view.n_people, 'participant')}, on a scale from {view.rating_range[0]:g} to "
        f"{view.rating_range[1]:g}.{apart} "
    )
    parts: list[Part] = [
        sample + methods.models_text(view.records),
        view.manifest.get("restarts", ""),
        f"{methods.population_text(view.records)} {view.pooling_note}".strip(),
        methods.sampling_text(view.manifest, view.results.diagnostics),
        _comparison(view),
        _other_analyses(view),
    ]
    if not view.record["published_priors"]:
        parts.append(methods.prior_table(view.records))
    return methods.methods_section(view.manifest, parts)


def _comparison(view: View) -> str:
    if not view.has("comparison") or (len(view.models) == 1 and not view.has("claims")):
        return ""
    loo = "cross-validation with Pareto-smoothed importance sampling (Vehtari et al. 2017)"
    tie = f"Models whose expected log predictive density was within {TIE_ELPD:g} of the best counted as tied"
    if view.published:
        by_person = view.record["published_priors"] and view.n_people > 1
        unit = "each participant's summed log-likelihood" if by_person else "each trial's log-likelihood"
        return f"Models were compared by leave-one-out {loo} on {unit}. {tie}."
    clustered = " Standard errors of differences were clustered by participant." if view.n_people > 1 else ""
    text = (
        f"Models were compared by leave-one-trial-out {loo}, refitting without any trial whose Pareto k was "
        "too high. A left-out rating was forecast from the earlier ones, and integrated out of the later "
        f"ones (Bürkner et al. 2021).{clustered} {tie}, and of those the one with the fewest individual "
        "parameters was "
        "preferred. Stacking weights follow Yao et al. (2018)."
    )
    if view.has("claims"):
        text += (
            " Each mechanism was tested against a control model that lacked only that mechanism, and counted "
            f"as supported if it gained over {TIE_ELPD:g} and over two standard errors (more in small "
            "samples, by Student's t)."
        )
    if view.has("comparison_new_participant"):
        text += (
            " To judge the prediction of new people we also left out whole participants, integrating over "
            "their parameters by importance sampling. These scores were the evidence for random-effects "
            "model selection (Stephan et al. 2009), with protected exceedance probabilities (Rigoux et al. "
            "2014)."
        )
    return text


def _other_analyses(view: View) -> str:
    said = {
        "rmse": "As in Onysk et al. (2024), accuracy was the root mean squared error (RMSE) of perceptions "
        "against the scaled stimulus, and of any predictions against the next one.",
        "effects": "An effect is the difference that a term makes to the median participant's value, in the "
        "parameter's own units, and counted as clear if its 95% HDI excluded zero.",
        "group_differences": f"Levels of {view.by} were compared by the 95% HDI of the difference between "
        "their group medians.",
        "generative_check": "As in Delgado-Sanchez et al. (2024), observed ratings were regressed on each "
        "model's noise-free ratings in a linear mixed model with random intercepts, fitted by REML, with "
        "marginal and conditional R² (Nakagawa and Schielzeth 2013).",
        "published_phenotypes": "For comparison, cue-trait was also estimated with the factorised likelihood "
        "of Delgado-Sanchez et al. (2024), for each participant and visit alone.",
        "low_spread": "As a sensitivity analysis, the fit was repeated without the cues whose SD was at most "
        "half the largest.",
        "checks": "Predictive checks compared each participant's mean, SD, correlation with the stimulus and "
        "lag-one autocorrelation with those of ratings simulated from the posterior"
        + (" and from the prior." if view.has("prior_checks") else "."),
        "participants": "An estimate was flagged as sensitive to the prior if the data removed less than "
        "half of its prior variance; for an individual, the prior is the population's distribution.",
    }
    text = [sentence for name, sentence in said.items() if view.has(name)]
    tested = {"rmse_anova": "the RMSE", "parameter_anova": "the individual estimates"}
    if tested_here := [what for name, what in tested.items() if view.has(name)]:
        text.insert(
            1 if view.has("rmse") else 0,
            f"Following Onysk et al. (2024), we tested {joined(tested_here)} with repeated-measures ANOVA, "
            "with the Greenhouse-Geisser correction, followed by Bonferroni-corrected paired t-tests.",
        )
    return " ".join(text)
