"""What any model can be given beside its own step: things that change the felt stimulus, or the answer."""

from painfit.modelling.terms.base import Term
from painfit.modelling.terms.confidence import CONFIDENCE
from painfit.modelling.terms.habituation import LINEAR_DRIFT
from painfit.modelling.terms.scaling import SCALING

__all__ = ["CONFIDENCE", "LINEAR_DRIFT", "SCALING", "TERMS", "Term"]

# By the name that results store, in the order in which they apply.
TERMS: dict[str, Term] = {term.name: term for term in (SCALING, LINEAR_DRIFT, CONFIDENCE)}
