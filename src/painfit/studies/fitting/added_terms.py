"""Which terms the models of a study get. One that the data cannot inform is left out or shared."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace

import pandas as pd

from painfit.data.trials import Trials, block_keys
from painfit.modelling import terms
from painfit.modelling.beliefs import Beliefs
from painfit.modelling.cue import SPREAD_SHIFT
from painfit.modelling.parameter import Parameter
from painfit.modelling.terms import REMOVABLE, TERMS, Term
from painfit.modelling.terms.scaling import STIMULUS_GAIN
from painfit.studies.fitting.settings import Settings
from painfit.tasks import TASKS

SHORTEST_BLOCK = 4  # trials, for there to be a course of time
FEWEST_RATINGS = 20  # for a person to have their own values of the removable terms


@dataclass
class AddedTerms:
    """`notes` say what the data ruled out."""

    terms: set[Term] = field(default_factory=set)
    shared: set[Term] = field(default_factory=set)
    held: list[Parameter] = field(default_factory=list)  # at no effect
    notes: list[str] = field(default_factory=list)

    def leave_out(self, reason: str, *words: str) -> None:
        present = _words_for(self.terms, words)
        self.terms -= _terms_of(words)
        if present:
            self.notes.append(f"{reason}, so the models leave out {', '.join(present)}.")

    def for_model(self, beliefs: Beliefs, drifts: bool) -> tuple[Term, ...]:
        """A removable term gives way to a model that has a parameter of the same name."""
        own, wanted = {p.name for p in beliefs.model.parameters}, set(self.terms)
        for term in _removable(wanted):
            if own & {p.name for p in term.parameters}:
                wanted.remove(term)
        if "stimulus" not in beliefs.outline.reads:
            wanted.discard(terms.SCALING)
        if drifts:
            wanted.add(terms.LINEAR_DRIFT)
        if beliefs.reads_answers and terms.ANCHORING not in wanted:
            wanted.add(terms.LAST_ANSWER)
        return tuple(term for term in TERMS.values() if term in wanted)

    def applied_to(self, parameter: Parameter, owner: Term | None) -> Parameter:
        if parameter in self.held:
            return replace(parameter, fixed=0.0)
        return replace(parameter, shared=True) if owner in self.shared else parameter


def choose_terms(trials: Trials, settings: Settings, cells: Sequence[str] = ()) -> AddedTerms:
    """`cells` are the columns, beside the participant, within which parameters are the same."""
    table, task, added = trials.table, TASKS[trials.task], AddedTerms()
    if settings.scaling == "model":
        added.terms.add(terms.SCALING)
    if "confidence" in table and not (settings.published and task.published_individually):
        added.terms.add(terms.CONFIDENCE)
    if task.stated_cues and table["cue_sd"].nunique() == 1:
        added.held.append(SPREAD_SHIFT)
    if settings.published:
        return added

    unit = table.groupby(list(dict.fromkeys(["participant", *cells])), sort=False).ngroup()
    block = table.groupby(block_keys(table), sort=False).ngroup()
    has_offsets = block.groupby(unit).nunique().median() > 1
    added.terms |= {terms.HABITUATION, terms.ANCHORING}
    added.terms.add(terms.CARRY_OVER_AND_OFFSETS if has_offsets else terms.CARRY_OVER)
    if "site" in table:
        added.terms.add(terms.SITE_HABITUATION)
    added.terms -= _terms_of(settings.without)
    _drop_uninformed(added, trials, block)
    if _removable(added.terms) and table["rating"].groupby(unit).count().median() < FEWEST_RATINGS:
        added.shared = _removable(added.terms)
        present = _words_for(added.shared, REMOVABLE)
        added.notes.append(
            f"Most people gave under {FEWEST_RATINGS} ratings, so all share their {', '.join(present)}."
        )
    return added


def usual_terms(task: str) -> AddedTerms:
    """Those of a task's built-in design."""
    added = AddedTerms({terms.HABITUATION, terms.ANCHORING, terms.CARRY_OVER_AND_OFFSETS})
    if not TASKS[task].stimulus_on_scale:
        added.terms.add(terms.SCALING)
    if TASKS[task].usual_confidence:
        added.terms.add(terms.CONFIDENCE)
    return added


def _drop_uninformed(added: AddedTerms, trials: Trials, block: pd.Series) -> None:
    table, task = trials.table, TASKS[trials.task]
    if not trials.ordered:
        added.leave_out("The order of the trials is unknown", *REMOVABLE)
    if block.value_counts().median() < SHORTEST_BLOCK:
        added.leave_out(f"Most blocks have under {SHORTEST_BLOCK} trials", *REMOVABLE)
    if table.groupby("participant")["stimulus"].nunique().max() == 1:
        if terms.SCALING in added.terms:
            added.held.append(STIMULUS_GAIN)
            added.notes.append("Nobody's stimulus varies, so it has no gain to estimate.")
        if not (task.stated_cues or task.learned_cues):
            added.leave_out("With one stimulus level and no cues, carry-over is all that shows", "anchoring")
    if terms.SITE_HABITUATION in added.terms:
        visits = table.groupby([block, table["site"]], dropna=False).size()
        if visits.max() == 1 or len(visits) == block.nunique():
            added.terms.remove(terms.SITE_HABITUATION)
            added.notes.append(
                "No block both changes its site and comes back to one, so the site's own habituation cannot "
                "be told from the general one."
            )


def _removable(present: set[Term]) -> set[Term]:
    return present & _terms_of(REMOVABLE)


def _terms_of(words: Iterable[str]) -> set[Term]:
    return {term for word in words for term in REMOVABLE[word]}


def _words_for(present: set[Term], words: Iterable[str]) -> list[str]:
    return [word for word in words if present & _terms_of([word])]
