"""What a manifest and a norms file hold. mypy checks their readers, and `require_shape` a file, against this.

A field that format 1 lacks is `NotRequired`, or is filled in by `upgrade`. JSON gives a tuple back as a list.
"""

from collections.abc import Mapping, Sequence
from types import UnionType
from typing import (
    Any,
    Literal,
    NotRequired,
    TypedDict,
    Union,
    get_args,
    get_origin,
    get_type_hints,
    is_typeddict,
)

import numpy as np

from painfit.modelling.outcomes import outcomes_for
from painfit.modelling.parameter import Unit
from painfit.modelling.registry import MODELS
from painfit.modelling.responses import RESPONSES
from painfit.modelling.terms import REMOVABLE
from painfit.modelling.terms.confidence import CONFIDENCE
from painfit.modelling.terms.habituation import LINEAR_DRIFT
from painfit.modelling.terms.scaling import SCALING, STIMULUS_GAIN

Range = tuple[float, float]


class ParameterRecord(TypedDict):
    """The arguments of a `Parameter`."""

    name: str
    bounds: Range
    typical: Range | None
    description: str
    log: bool
    unit: Unit
    spread: float
    per_cue: bool
    shared: bool
    fixed: float | None


class DerivedRecord(TypedDict):
    name: str
    description: str
    unit: Unit
    bounds: NotRequired[Range | None]


Quantity = ParameterRecord | DerivedRecord


class CodingRecord(TypedDict):
    """The arguments of a `Coding`."""

    levels: dict[str, list[str]]
    centres: dict[str, float]
    units: dict[str, float]
    terms: dict[str, list[tuple[str, str | None]]]
    means: list[float]


class FitRecord(TypedDict):
    """A model as it was fitted. None of this is about any one person."""

    model: str
    base_model: str  # without its added terms
    description: str
    citation: str
    task: str
    response: str
    scaling: bool
    habituation: bool
    confidence: bool
    expectation_ratings: bool
    factorised: bool
    terms: list[str]  # every added term, by its name in `modelling.terms.TERMS`
    steps: int | None  # of a coarse rating scale
    common_factor: bool
    parameters: list[ParameterRecord]
    derived: list[DerivedRecord]
    published_priors: bool
    pooled: bool
    n_people: int
    cells: dict[str, Sequence[str | int]]  # norms have numbers in place of the labels
    coding: CodingRecord
    rating_range: Range
    stimulus_range: Range | None
    stimulus_scaling: str
    stimulus_sd: float
    cue_directions: dict[str, float]
    level: str | None  # of `by`
    fingerprint: NotRequired[str | None]  # of what a user's model computes
    estimator: NotRequired[str]  # in a reliability analysis
    session: NotRequired[str]  # likewise


class NormsRecord(FitRecord):
    """A fit as a reference group."""

    converged: bool
    usual_ratings: int
    usual_confidence: float | None
    smallest_category: int
    draws: np.ndarray  # (draw, hyperparameter)


class SearchRecord(FitRecord):
    """A fit whose people were searched for subgroups."""

    scores: list[str]


class LowSpread(TypedDict):
    """Each pair is for all cues, and then for those kept."""

    highest_sd_dropped: float
    trials: tuple[int, int]
    cue_stimulus_r: tuple[float | None, float | None]


class Manifest(TypedDict):
    format_version: int
    command: str
    versions: dict[str, str]
    data_hash: str | None
    seed: int | None
    settings: dict[str, Any]  # the command's options
    # Of jobs on trials.
    task: NotRequired[str]
    source: NotRequired[str]
    notes: NotRequired[list[str]]
    restarts: NotRequired[str]  # a sentence on where beliefs start afresh
    visit_order: NotRequired[list[str]]  # from first to last, in a job that compares visits
    warmup: NotRequired[int]
    fits: NotRequired[dict[str, FitRecord]]  # by file name
    own_models: NotRequired[dict[str, str]]  # the version of each user's model
    # Of `fit`.
    featured_model: NotRequired[str]
    left_out: NotRequired[dict[str, str]]  # the reason, by analysis
    low_spread: NotRequired[LowSpread]
    # Of `score`.
    preferred: NotRequired[str | None]
    keys: NotRequired[list[str]]  # the columns that tell one set of scores from another
    # Of `subgroups`.
    searched: NotRequired[dict[str, SearchRecord]]
    # Of `recover` and `power`.
    log_scale: NotRequired[list[str]]  # quantities that are best drawn on one
    trials_per_study: NotRequired[int]
    # Of a written folder.
    converged: NotRequired[bool]
    tables: NotRequired[list[str]]
    fit_files: NotRequired[list[str]]
    files: NotRequired[list[str]]  # all that the job wrote, which a rerun removes
    unfinished: NotRequired[bool]  # while they are being moved in


def upgrade(record: FitRecord) -> None:
    """Fill in what format 1 lacks. It had three terms, independent parameters, and no derived bounds."""
    has_gain = any(p["name"] == STIMULUS_GAIN.name for p in record["parameters"])
    had = {
        SCALING: record["scaling"] and has_gain,
        LINEAR_DRIFT: record["habituation"],
        CONFIDENCE: record["confidence"],
    }
    record.setdefault("terms", [term.name for term in had if had[term]])
    record.setdefault("steps", None)
    record.setdefault("common_factor", False)
    model = MODELS.get(record["base_model"])
    known = {derived.name: derived.bounds for derived in model.derived} if model else {}
    for derived in record["derived"]:
        derived.setdefault("bounds", known.get(derived["name"]))


def quantities(record: FitRecord) -> dict[str, Quantity]:
    """The parameters that were estimated, and what is derived from them."""
    listed: list[Quantity] = [*(p for p in record["parameters"] if p["fixed"] is None), *record["derived"]]
    return {quantity["name"]: quantity for quantity in listed}


def habits(record: FitRecord) -> list[str]:
    """The quantities of the removable terms. They are there to keep the others right."""
    response = RESPONSES[record["response"]]
    terms = [term for own in REMOVABLE.values() for term in own if term.name in record["terms"]]
    outcomes = outcomes_for(response, record["expectation_ratings"])
    names = {outcome.own(p).name for term in terms for p in term.parameters for outcome in outcomes}
    return [name for name in quantities(record) if name in names]


def shares(record: FitRecord) -> list[str]:
    """The quantities that are declared to lie between 0 and 1, as weights and rates do, bar the habits."""
    bounded = [name for name, q in quantities(record).items() if list(q["bounds"] or ()) == [0, 1]]
    return [name for name in bounded if name not in habits(record)]


def require_shape(value: Mapping[str, Any], kind: Any) -> None:
    """Raise KeyError for a field that is missing, and ValueError for one that is not of its declared type."""
    for name, field in get_type_hints(kind).items():
        if (name in value or name in kind.__required_keys__) and not _is_a(value[name], field):
            raise ValueError(f"its {name!r} is not valid")


def _is_a(value: Any, kind: Any) -> bool:
    origin, inner = get_origin(kind), get_args(kind)
    if is_typeddict(kind):
        require_shape(value, kind)
        return True
    if origin in (Union, UnionType):
        return any(_is_a(value, option) for option in inner)
    if origin is Literal:
        return value in inner
    if origin is dict:
        return isinstance(value, dict) and all(_is_a(item, inner[-1]) for item in value.values())
    if origin is tuple:
        return isinstance(value, list) and len(value) == len(inner) and all(map(_is_a, value, inner))
    if origin in (list, Sequence):
        return isinstance(value, list) and all(_is_a(item, *inner) for item in value)
    return isinstance(value, int | float if kind is float else kind)
