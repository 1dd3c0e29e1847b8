"""What any model can be given beside its own step: things that change the felt stimulus, or the answer."""

from painfit.modelling.terms.anchoring import ANCHORING, LAST_ANSWER
from painfit.modelling.terms.base import Term
from painfit.modelling.terms.carry_over import CARRY_OVER, CARRY_OVER_AND_OFFSETS
from painfit.modelling.terms.confidence import CONFIDENCE
from painfit.modelling.terms.habituation import HABITUATION, LINEAR_DRIFT, SITE_HABITUATION
from painfit.modelling.terms.scaling import SCALING

_IN_ORDER = (
    *(SCALING, LINEAR_DRIFT, HABITUATION, SITE_HABITUATION),
    *(CONFIDENCE, LAST_ANSWER, ANCHORING, CARRY_OVER, CARRY_OVER_AND_OFFSETS),
)
TERMS: dict[str, Term] = {term.name: term for term in _IN_ORDER}  # by the name that results store

# What each word of --without leaves out.
REMOVABLE: dict[str, tuple[Term, ...]] = {
    "carry-over": (CARRY_OVER, CARRY_OVER_AND_OFFSETS),
    "habituation": (HABITUATION, SITE_HABITUATION),
    "anchoring": (ANCHORING,),
}
