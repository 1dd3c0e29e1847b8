"""List the models with their parameters and priors."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from painfit.modelling import registry
from painfit.modelling.beliefs import Beliefs
from painfit.modelling.model import Model
from painfit.modelling.observer import Observer
from painfit.modelling.outcomes import outcomes_for
from painfit.modelling.parameter import Parameter
from painfit.modelling.responses import DEFAULT_RESPONSE, RESPONSES
from painfit.studies.fitting.added_terms import usual_terms
from painfit.tasks import TASKS


def models(names: Sequence[str | Path | Model] = ()) -> pd.DataFrame:
    """A row for each model and reported quantity, on a rating scale of 0 to 100.

    `prior_low` and `prior_high` hold 95% of the prior for the group's median. Derived quantities have none.
    """
    names = [names] if isinstance(names, str | Path | Model) else names
    rows = []
    for model, habituation in (
        choice for name in names or registry.MODELS for choice in registry.find_models(name)
    ):
        task = TASKS[model.task]
        outcomes = outcomes_for(RESPONSES[DEFAULT_RESPONSE], task.usual_expectations)
        observer = Observer(model, outcomes, usual_terms(task.name).for_model(Beliefs(model), habituation))
        about = {
            "model": observer.name,
            "task": model.task,
            "default": model in registry.DEFAULTS[model.task],
        }
        for quantity in observer.reported:
            row = about | {
                "description": model.description,
                "parameter": quantity.name,
                "meaning": quantity.description,
            }
            if isinstance(quantity, Parameter):
                centre, width = quantity.prior
                limits = (
                    *quantity.bounds,
                    *(quantity.from_link(centre + side * 1.96 * width) for side in (-1, 1)),
                )
                row |= dict(zip(("minimum", "maximum", "prior_low", "prior_high"), limits, strict=True))
            rows.append(row)
    return pd.DataFrame(rows)
