"""Hamiltonian dynamics, in leapfrog steps that split where the posterior is too curved for them.

A position is the hyperparameters followed by the standardised effects in lane order. Momentum lives in
whitened space. The integrator's state has a row each for position, momentum and gradient, so that one loop
copies it. The splitting follows Bou-Rabee, Carpenter, Kleppe and Liu (2025), "The within-orbit adaptive
leapfrog no-U-turn sampler".
"""

from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.lanes import LANES
from painfit.engine.native import FIRST_OUTPUT, LOG_DENSITY, Call, run

STATE_ROWS = 3
POSITION, MOMENTUM, GRADIENT = range(STATE_ROWS)
TOLERANCE = 4.0  # a step that changes the energy by more is split
MAX_HALVINGS = 4
DIVERGENCE_THRESHOLD = 1000.0  # an energy error this large marks a divergent trajectory, as in Stan


class Metric(NamedTuple):
    """A square root of the inverse mass matrix. It maps whitened space to positions."""

    dense: np.ndarray  # (hyperparameter, hyperparameter)
    diagonal: np.ndarray  # for the standardised effects: zero in spare lanes, which therefore never move


@compiled
def copy(target: np.ndarray, source: np.ndarray) -> None:
    for i in range(len(source)):
        target[i] = source[i]


@compiled
def place(call: Call, position: np.ndarray) -> None:
    n = len(call.hyperparameters)
    copy(call.hyperparameters, position[:n])
    copy(call.position.reshape(-1), position[n:])


@compiled
def _log_density_and_gradient(
    call: Call, metric: Metric, position: np.ndarray, gradient: np.ndarray
) -> float:
    """The log density. Writes its whitened gradient."""
    place(call, position)
    run(call)
    n, rows, results = len(call.hyperparameters), call.position.shape[1], call.results
    log_density, first_effect = 0.0, FIRST_OUTPUT + n
    gradient[:n] = 0.0
    for group in range(len(results)):
        lanes = min(LANES, call.n_people - group * LANES)
        for row in range(first_effect):
            total = 0.0
            for lane in range(lanes):
                total += results[group, row, lane]
            if row == LOG_DENSITY:
                log_density += total
            else:
                for column in range(n):
                    gradient[column] += metric.dense[row - FIRST_OUTPUT, column] * total
        start = group * rows * LANES
        unwhitened = results[group, first_effect:].reshape(-1)
        scales, whitened = metric.diagonal[start:], gradient[n + start :]
        for i in range(rows * LANES):
            whitened[i] = unwhitened[i] * scales[i] if scales[i] else 0.0
    return log_density


@compiled
def _leapfrog(call: Call, metric: Metric, state: np.ndarray, step_size: float) -> float:
    """Advance `state` and return its energy."""
    position, momentum, gradient = state[POSITION], state[MOMENTUM], state[GRADIENT]
    n = len(call.hyperparameters)
    for i in range(len(position)):
        momentum[i] += 0.5 * step_size * gradient[i]
    for i in range(n):
        velocity = 0.0
        for j in range(n):
            velocity += metric.dense[i, j] * momentum[j]
        position[i] += step_size * velocity
    standardised, their_momentum = position[n:], momentum[n:]
    for i in range(len(standardised)):
        standardised[i] += step_size * metric.diagonal[i] * their_momentum[i]
    energy = -_log_density_and_gradient(call, metric, position, gradient)
    for i in range(len(position)):
        momentum[i] += 0.5 * step_size * gradient[i]
        energy += 0.5 * momentum[i] * momentum[i]
    return energy


@compiled
def start_trajectory(
    call: Call, metric: Metric, position: np.ndarray, state: np.ndarray, rng: np.random.Generator
) -> float:
    """Make `state` this position with a random momentum, and return its energy."""
    n = len(call.hyperparameters)
    copy(state[POSITION], position)
    energy = -_log_density_and_gradient(call, metric, position, state[GRADIENT])
    for i in range(len(position)):
        state[MOMENTUM, i] = rng.standard_normal() if i < n or metric.diagonal[i - n] else 0.0
        energy += 0.5 * state[MOMENTUM, i] ** 2
    return energy


@compiled
def _in_parts(
    call: Call, metric: Metric, start: np.ndarray, step_size: float, parts: int, end: np.ndarray
) -> float:
    copy(end.reshape(-1), start.reshape(-1))
    for _ in range(parts):
        energy = _leapfrog(call, metric, end, step_size / parts)
    return energy


@compiled
def take_step(
    call: Call, metric: Metric, state: np.ndarray, energy: float, step_size: float, scratch: np.ndarray
) -> tuple[float, bool]:
    """Advance `state` in as few equal parts as keep the energy within the tolerance.

    Returns the new energy, and whether the way back would be split alike. If not, the step must not be used.
    """
    for halvings in range(MAX_HALVINGS + 1):
        new_energy = _in_parts(call, metric, state, step_size, 1 << halvings, scratch)
        if abs(new_energy - energy) < TOLERANCE:
            break
    copy(state.reshape(-1), scratch.reshape(-1))
    for fewer in range(halvings):
        if abs(_in_parts(call, metric, state, -step_size, 1 << fewer, scratch) - new_energy) < TOLERANCE:
            return new_energy, False
    return new_energy, True
