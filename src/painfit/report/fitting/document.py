"""The report of `painfit fit`. A section without parts is not shown."""

from painfit.data.trials import counted
from painfit.report.fitting import cue, refits, sequence
from painfit.report.fitting.checks import checks_section
from painfit.report.fitting.claims import doubtful_claims
from painfit.report.fitting.comparison import comparison_section
from painfit.report.fitting.findings import findings_section
from painfit.report.fitting.methods import methods_section
from painfit.report.fitting.parameters import difference_section, parameter_section
from painfit.report.fitting.people import people_section
from painfit.report.fitting.view import View
from painfit.report.fitting.weights import weights_section
from painfit.report.parts import Document, Section
from painfit.report.trust import trust_section
from painfit.studies.storage.results import Results

_TITLES = {
    "sequence": "Pain and learning in sequences of stimuli",
    "cue": "Pain, cues and expectations",
    "learned-cue": "Pain and learned cues",
}
_PARAMETERS = (parameter_section, difference_section)
_SECTIONS = {
    "sequence": (sequence.ratings_section, comparison_section, *_PARAMETERS, sequence.confidence_section),
    "cue": (
        *(cue.ratings_section, comparison_section, weights_section, *_PARAMETERS),
        *(refits.phenotype_section, refits.low_spread_section, cue.generative_section),
    ),
    "learned-cue": (cue.ratings_section, comparison_section, *_PARAMETERS),
}


def document(results: Results) -> Document:
    view = View(results)
    sections = (
        findings_section,
        _trust,
        *_SECTIONS[view.task.name],
        checks_section,
        people_section,
        methods_section,
    )
    facts = [
        counted(view.n_people, "participant"),
        counted(len(results.data), "trial"),
        counted(len(view.models), "model") + (f" by {view.by}" if view.by else ""),
        f"{view.settings['method']} method",
    ]
    subtitle = f"{view.manifest['source']}: {', '.join(facts)}"
    if len(view.levels) < len(view.all_levels):
        subtitle += (
            f". Estimates are shown for the first {len(view.levels)} of {len(view.all_levels)} levels of "
            f"{view.by}; the CSV files have all."
        )
    return Document(_TITLES[view.task.name], subtitle, [section(view) for section in sections])


def _trust(view: View) -> Section:
    doubts = doubtful_claims(view) + [
        f"The further fit behind {name}.csv did not converge."
        for name in ("published_phenotypes", "low_spread")
        if view.has(name) and not view.table(name)["converged"].all()
    ]
    more = []
    if not (view.pooled or view.published):
        more.append(
            "Where a fit has under three people there is no group to learn from, so each stands alone."
        )
    return trust_section(view.results, view.model, more, doubts)
