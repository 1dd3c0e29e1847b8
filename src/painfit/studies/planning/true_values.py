"""The population that a simulated study is drawn from, stated as medians and SDs in the study's units."""

import math
from collections.abc import Mapping, Sequence
from numbers import Real

import numpy as np

from painfit.errors import InputError
from painfit.modelling.parameter import Parameter, unit_map
from painfit.modelling.populations import StudentPopulation
from painfit.studies.fitting.estimates import group_draws
from painfit.studies.fitting.preparation import Problem
from painfit.tasks import TASKS

Stated = Mapping[str, float | Sequence[float]]

# Median and SD on a rating scale of 0 to 100, rounded from fits to the data of Onysk et al. (2024) and
# Hoskin et al. (2019), and for expectation ratings to those of Jepma et al. (2018) and Spacetop. The
# expectation weight and the values for learned cues, sites and the rival models are plausible, not fitted.
USUAL: dict[str, tuple[float, ...]] = {
    "learning_rate": (0.7, 0.17),
    "expectation_weight": (0.3, 0.2),
    "initial_expectation": (45, 18),
    "initial_uncertainty_ratio": (0.4, 0.5),
    "constant_rating": (36, 15),
    "stimulus_level": (36, 15),
    "stimulus_gain": (12, 6),
    "response_noise": (6.5, 3),
    "confidence_scale": (4, 5),
    "tail_degrees": (6,),
    "stimulus_variance": (80, 150),
    "cue_variance": (800, 8000),
    "spread_shift": (-0.7, 0.6),
    "spread_widening": (0.6, 1),
    "trait_mean": (20, 25),
    "trait_variance": (300, 3000),
    "expectation_noise": (8, 3),
    "confirming_rate": (0.4, 0.17),
    "conflicting_rate": (0.15, 0.1),
    "sensitisation": (-5, 5),
    "habituation": (14, 8),
    "habituation_trials": (3,),
    "anchoring": (0.1, 0.1),
    "carry_over": (0.7, 0.13),
    "error_persistence": (0.85, 0.13),
    "block_offset": (0.4,),
    "site_habituation": (5, 4),
    "expectation_anchoring": (0, 0.05),
    "expectation_carry_over": (0.25, 0.2),
    "expectation_error_persistence": (0.85, 0.13),
    "expectation_block_offset": (0.3,),
}
WITH_CUES = {
    "habituation": (3, 8),
    "habituation_trials": (10,),
    "anchoring": (0.02, 0.07),
    "carry_over": (0.5, 0.17),
}
LEARNED_CUE_RATE = (0.3, 0.17)
LEARNED_CUE_EXPECTATIONS = {-1.0: (25, 12), 0.0: (40, 12), 1.0: (55, 12)}  # by the cue's direction
_HALF_THE_PRIOR = math.log(math.expm1(0.5))
_NO_SPREAD, _WIDEST_SPREAD = -40.0, 40.0


def usual_hyperparameters(problem: Problem) -> np.ndarray:
    """One row. A parameter with no usual value takes its prior's median, and half its spread."""
    population = _student(problem)
    task = TASKS[problem.scaled.trials.task]
    usual = USUAL | (WITH_CUES if task.stated_cues or task.learned_cues else {})
    for cue, direction in problem.scaled.cue_directions.items():
        usual["learning_rate"] = LEARNED_CUE_RATE
        usual[f"initial_expectation[{cue}]"] = LEARNED_CUE_EXPECTATIONS[direction]
    stated = {}
    for p in (*population.varying, *population.shared):
        low, high = p.typical or p.bounds
        if p.name in usual and low < usual[p.name][0] < high:  # a user's model may reuse a name
            offset, factor = unit_map(p.unit, problem.rating_range)
            median, *sd = (factor * value for value in usual[p.name])
            stated[p] = [offset + median, *([] if p.shared else sd)]
    start = np.array([[_HALF_THE_PRIOR * (role == "scale") for _, role in population.roles]])
    return _moved(problem, start, stated)


def stated_hyperparameters(problem: Problem, hyperparameters: np.ndarray, stated: Stated) -> np.ndarray:
    """The draws changed to have these medians and, where a second number is given, these SDs."""
    if not (wanted := by_parameter(problem, stated)):
        return hyperparameters
    for p, numbers in wanted.items():
        if len(numbers) > 2 - p.shared or numbers[-1] < 0 < len(numbers) - 1:
            form = "one number, since everyone shares it" if p.shared else "a median, or a median and an SD"
            raise InputError(f"--parameter {p.name} is {numbers}. Give {form}.")
    moved = _moved(problem, hyperparameters, wanted)
    reached = group_draws(problem, moved)
    for p, (median, *sd) in wanted.items():
        if sd and (widest := reached[p.name, "sd"].min()) < 0.99 * sd[0]:
            raise InputError(
                f"With a median of {median:g}, the bounds of {p.name} allow an SD of at most {widest:.3g}, "
                f"not {sd[0]:g}. Give a smaller one."
            )
    return moved


def by_parameter(problem: Problem, stated: Stated) -> dict[Parameter, list[float]]:
    """The numbers stated for each free parameter of this model. A name without a cue means every cue's."""
    found = {}
    for p in problem.observer.parameters:
        value = stated.get(p.name, stated.get(p.name.partition("[")[0]))
        if value is not None and p.fixed is None:
            numbers = list(value) if isinstance(value, Sequence | np.ndarray) else [value]
            if not numbers or not all(isinstance(x, Real) and math.isfinite(x) for x in numbers):
                raise InputError(f"The value stated for {p.name} is {value!r}. Give finite numbers.")
            found[p] = [float(x) for x in numbers]
    return found


def link_of(problem: Problem, parameter: Parameter, median: np.ndarray | float) -> np.ndarray:
    """A median in the study's units on the link scale."""
    offset, factor = unit_map(parameter.unit, problem.rating_range)
    low, high = (offset + factor * bound for bound in parameter.bounds)
    for value in (np.min(median), np.max(median)):
        if not low <= value <= high:
            raise InputError(
                f"The median of {parameter.name} would be {value:.3g}, but it must lie from {low:g} to "
                f"{high:g}. Change its value, difference or practice effect."
            )
    return parameter.to_link((median - offset) / factor)


def _moved(problem: Problem, hyperparameters: np.ndarray, wanted: dict[Parameter, list[float]]) -> np.ndarray:
    roles, moved, sds = _student(problem).roles, hyperparameters.copy(), {}
    for p, (median, *sd) in wanted.items():
        moved[:, roles.index((p, "location"))] = (link_of(problem, p, median) - p.prior[0]) / p.prior[1]
        if sd:
            sds[p.name, roles.index((p, "scale"))] = sd[0]
        if sd and p in _student(problem).variances:  # what they share could exceed that SD by itself
            moved[:, roles.index((None, "scale"))] = _NO_SPREAD
    # Bisection against the SD that a fit reports, so that stated and fitted values mean the same.
    columns, step = [column for _, column in sds], (_WIDEST_SPREAD - _NO_SPREAD) / 4
    moved[:, columns] = (_WIDEST_SPREAD + _NO_SPREAD) / 2
    while sds and step > 1e-5:
        reached = group_draws(problem, moved)
        for (name, column), target in sds.items():
            moved[:, column] += np.where(reached[name, "sd"] < target, step, -step)
        step /= 2
    return moved


def _student(problem: Problem) -> StudentPopulation:
    if not isinstance(problem.population, StudentPopulation):
        raise InputError(
            "The population of a fit made with --method published cannot be changed. "
            "Leave out --parameter, or fit again with the default method."
        )
    return problem.population
