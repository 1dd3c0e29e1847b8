"""What the data support, written from claims.csv alone."""

import pandas as pd

from painfit.analysis.comparison import CLEAR_SIGMAS, CLOSE_SIGMAS, TIE_ELPD
from painfit.modelling.claims import CLAIMS, Claim
from painfit.modelling.registry import MODELS
from painfit.report.fitting.view import View
from painfit.report.parts import Bullets, Part
from painfit.report.words import joined, table, with_decimals

DOUBTFUL_RHAT = 1.1
_HEADINGS = {
    "claim": "Claim",
    "model": "Model",
    "control": "Control",
    "elpd_diff": "ELPD gained",
    "se_diff": "SE",
    "supported": "Supported",
}


def claim_parts(view: View) -> list[Part]:
    if not view.has("claims"):
        return ["No mechanism was tested against a control, so this report asserts none."]
    rows = view.table("claims")
    caption = (
        "Each model against a control that lacks the claim's mechanism and nothing else. A claim needs a "
        f"gain of over {TIE_ELPD:g} ELPD and about {CLEAR_SIGMAS:g} standard errors (claims.csv)"
    )
    numbers = with_decimals(rows, elpd_diff=1, se_diff=1)
    return [
        Bullets([_verdict(view, _claim(name), own) for name, own in rows.groupby("claim", sort=False)]),
        table(numbers, view.level_heading | _HEADINGS, caption, folded=len(view.all_levels) > 1),
    ]


def unsupported_note(view: View) -> list[str]:
    """For estimates of a mechanism that was not shown to be there."""
    text = "Rates and weights cannot be below zero, so an interval above zero is no evidence of a mechanism."
    if not view.has("claims"):
        return [text]
    rows, built_in = view.table("claims"), MODELS.get(view.record["base_model"])
    is_own = (rows["model"] == view.model) | rows["claim"].isin(list(built_in.controls) if built_in else [])
    own = rows[is_own].groupby("claim", sort=False)["supported"].any()
    if not len(lacking := own.index[~own]):
        return []
    statements = joined((f"that {_claim(name).statement}" for name in lacking), word="or")
    return [f"These values assume {view.model}, but the data did not show {statements}. {text}"]


def doubtful_claims(view: View) -> list[str]:
    if not view.has("claims"):
        return []
    rows = view.table("claims")
    close = rows["elpd_diff"].abs() < CLOSE_SIGMAS * rows["se_diff"]
    names = rows.loc[close & (rows["max_rhat"] > DOUBTFUL_RHAT), "claim"].unique()
    return (
        [f"The test of {joined(names)} rests on a fit with R-hat over {DOUBTFUL_RHAT}."] if len(names) else []
    )


def _claim(name: object) -> Claim:
    return CLAIMS.get(str(name), Claim(f"“{name}” helps to predict the ratings"))


def _verdict(view: View, claim: Claim, rows: pd.DataFrame) -> str:
    supported = rows["supported"]
    if not supported.any():
        return (
            f"Not shown: that {claim.statement}. A model without that is not clearly worse, so "
            "either it is absent or this study cannot tell the two accounts apart."
        )
    where = ""
    if view.by:
        some, rest = (joined(rows.loc[mask, "stratum"], word="or") for mask in (supported, ~supported))
        where = f" in every {view.by}" if supported.all() else f" where {view.by} is {some}, but not {rest}"
    return f"Supported{where}: {claim.statement}. {claim.rival}".strip()
