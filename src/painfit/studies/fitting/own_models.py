"""Users' own models: telling one version from another, and finding faults before any sampling."""

import hashlib
import traceback
import zlib
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from painfit.errors import InputError
from painfit.modelling.model import Model, Values
from painfit.modelling.observer import Observer
from painfit.modelling.registry import is_built_in
from painfit.studies.fitting.preparation import Problem

PROBES, PROBE_TRIALS = 512, 4
DECIMALS = 6  # of a fingerprint's values, so that processors agree on it
_OUTPUTS = ("percept", "expectation", "prediction", "learning_rate", "noise")
_PACKAGE = Path(__file__).parents[2]


def fingerprint(model: Model) -> str | None:
    """A hash of what a model computes on made-up trials, which its comments and layout do not change.

    Norms keep it, so the probes must stay as they are. A built-in model has none.
    """
    if is_built_in(model):
        return None
    values = {q.name: q.from_link(_stream(q.name).normal(0, 2, PROBES)) for q in model.parameters}
    with np.errstate(all="ignore"):
        for derived in model.derived:
            values[derived.name] = derived.compute(Values("parameter", values))
        p, outputs = Values("parameter", values), [values[name] for name in sorted(values)]
        state = model.start(p)
        for number in range(PROBE_TRIALS):
            step = model.step(Values("state", state), p, _MadeUpTrial(number))
            state = step.state
            outputs += [getattr(step, name) for name in _OUTPUTS]
            outputs += [state[name] for name in sorted(state)]
            outputs += [value for pair in (step.alternative or (), *step.sources) for value in pair]
    table = np.array(
        [np.broadcast_to(np.nan if value is None else value, PROBES) for value in outputs], float
    )
    rounded = np.nan_to_num(np.arcsinh(table), nan=1e3, posinf=1e3, neginf=-1e3) * 10**DECIMALS
    return hashlib.sha256(rounded.round().astype("<i8").tobytes()).hexdigest()[:16]


def model_versions(observers: Iterable[Observer]) -> dict[str, str]:
    """What makes a job another job when a user's model is edited: its arithmetic, priors and wording."""
    versions = {}
    for observer in observers:
        model = observer.model
        if computes := fingerprint(model):
            derived = [(d.name, d.description, d.unit, d.bounds) for d in model.derived]
            declared = repr((model.parameters, derived, model.description, model.citation))
            versions[observer.name] = f"{computes}-{zlib.crc32(declared.encode()):08x}"
    return versions


def require_sound(problem: Problem) -> None:
    """Refuse a user's model that the sampler could only fail on."""
    model = problem.observer.model
    if is_built_in(model):
        return
    if fingerprint(model) != fingerprint(model):
        raise InputError(
            f"Model {model.name!r} gives another answer each time, as it would if it drew random numbers. "
            "Remove them: a step gives the mean of a rating, and painfit adds the noise."
        )
    if fault := _first_fault(problem):
        raise InputError(
            f"Model {model.name!r} gives a value that is not a finite number on these trials: {fault}. "
            "Keep what goes into a log, root, power or division in range, as with np.maximum(x, 1e-9), "
            "on both sides of any np.where."
        )


def _first_fault(problem: Problem) -> str | None:
    """Run everyone's trials in NumPy, which says where arithmetic fails, at ordinary parameter values."""
    observer, cohort = problem.observer, problem.cohort
    parameters = [  # a little off the priors' centres, where two parameters could cancel exactly
        np.float64(q.from_link(q.prior[0] + _stream(q.name).normal(0, 0.1)) if q.fixed is None else q.fixed)
        for q in observer.parameters
    ]
    _, firsts, lengths = np.unique(
        [cohort.person, cohort.cell], axis=1, return_index=True, return_counts=True
    )
    troubles: dict[str, str] = {}

    def note(kind: str, _: int) -> None:
        frame = traceback.extract_stack(limit=2)[0]
        if not Path(frame.filename).is_relative_to(_PACKAGE):
            troubles.setdefault(kind, f"{kind} on line {frame.lineno} of {frame.filename}, `{frame.line}`")

    state: list = [np.zeros(len(firsts)) for _ in range(observer.n_state)]
    with np.errstate(all="call", under="ignore", call=note):
        for trial in range(lengths.max()):
            going = trial < lengths
            columns = list(cohort.values[firsts[going] + trial].T)
            after, log_likelihood, _ = observer.step(parameters, [own[going] for own in state], columns)
            for own, value in zip(state, after, strict=True):
                own[going] = value
            if "invalid value" in troubles or not np.isfinite(log_likelihood).all():
                return next(iter(troubles.values()), "its percept is not finite, or its noise is not above 0")
    return None


class _MadeUpTrial:
    """Any column that a step reads has values on the rating scale, small codes, and numbers of every size."""

    def __init__(self, number: int) -> None:
        self._number = number

    def __getattr__(self, name: str) -> np.ndarray:
        stream = _stream(f"{name} {self._number}")
        kinds = [
            stream.uniform(0, 100, PROBES),
            stream.randint(-1, 11, PROBES),
            10 ** stream.uniform(-3, 4, PROBES),
        ]
        return np.choose(stream.randint(len(kinds), size=PROBES), kinds)

    __getitem__ = __getattr__


def _stream(name: str) -> np.random.RandomState:
    """Unlike a Generator's, its numbers are the same in every NumPy release."""
    return np.random.RandomState(zlib.crc32(name.encode()))
