"""Hamiltonian dynamics, in leapfrog steps that split where the posterior is too curved for them.

A position is the globals followed by the scores in lane order. Momentum lives in whitened space. A point is
shaped (3, coordinate): position, momentum and gradient. The splitting follows Bou-Rabee, Carpenter, Kleppe
and Liu (2025), "The within-orbit adaptive leapfrog no-U-turn sampler".
"""

from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.lanes import LANES
from painfit.engine.native import Call, run

TOLERANCE = 4.0  # a step that changes the energy by more is split
MAX_HALVINGS = 4
DIVERGENCE = 1000.0  # an energy error this large marks a divergent trajectory, as in Stan


class Metric(NamedTuple):
    """Maps whitened space to positions."""

    hyperparameters: np.ndarray  # (global, global)
    scores: np.ndarray  # (score,): zero in spare lanes, which therefore never move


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
def _evaluate(call: Call, metric: Metric, position: np.ndarray, gradient: np.ndarray) -> float:
    """The log density. Writes its whitened gradient."""
    place(call, position)
    run(call)
    n, rows, results = len(call.hyperparameters), call.position.shape[1], call.results
    log_density = 0.0
    gradient[:n] = 0.0
    for group in range(len(results)):
        lanes = min(LANES, call.n_people - group * LANES)
        for row in range(n + 1):
            total = 0.0
            for lane in range(lanes):
                total += results[group, row, lane]
            if row == 0:
                log_density += total
            else:
                for column in range(n):
                    gradient[column] += metric.hyperparameters[row - 1, column] * total
        start = group * rows * LANES
        slopes, scales, out = (
            results[group, n + 1 :].reshape(-1),
            metric.scores[start:],
            gradient[n + start :],
        )
        for i in range(rows * LANES):
            out[i] = slopes[i] * scales[i] if scales[i] else 0.0
    return log_density


@compiled
def _leapfrog(call: Call, metric: Metric, point: np.ndarray, step: float) -> float:
    """Advance `point` (position, momentum, gradient) and return its energy."""
    position, momentum, gradient, n = point[0], point[1], point[2], len(call.hyperparameters)
    for i in range(len(position)):
        momentum[i] += 0.5 * step * gradient[i]
    for i in range(n):
        velocity = 0.0
        for j in range(n):
            velocity += metric.hyperparameters[i, j] * momentum[j]
        position[i] += step * velocity
    scores, pushes = position[n:], momentum[n:]
    for i in range(len(scores)):
        scores[i] += step * metric.scores[i] * pushes[i]
    energy = -_evaluate(call, metric, position, gradient)
    for i in range(len(position)):
        momentum[i] += 0.5 * step * gradient[i]
        energy += 0.5 * momentum[i] * momentum[i]
    return energy


@compiled
def launch(
    call: Call, metric: Metric, position: np.ndarray, point: np.ndarray, rng: np.random.Generator
) -> float:
    """Make `point` this position with a random momentum, and return its energy."""
    n = len(call.hyperparameters)
    copy(point[0], position)
    energy = -_evaluate(call, metric, position, point[2])
    for i in range(len(position)):
        point[1, i] = rng.standard_normal() if i < n or metric.scores[i - n] else 0.0
        energy += 0.5 * point[1, i] ** 2
    return energy


@compiled
def _in_parts(
    call: Call, metric: Metric, start: np.ndarray, size: float, parts: int, end: np.ndarray
) -> float:
    copy(end.reshape(-1), start.reshape(-1))
    for _ in range(parts):
        energy = _leapfrog(call, metric, end, size / parts)
    return energy


@compiled
def take_step(
    call: Call, metric: Metric, point: np.ndarray, energy: float, size: float, scratch: np.ndarray
) -> tuple[float, bool]:
    """Advance `point` in as few equal parts as keep the energy within the tolerance.

    Returns the new energy, and whether the way back would be split alike. If not, the step must not be used.
    """
    for halvings in range(MAX_HALVINGS + 1):
        reached = _in_parts(call, metric, point, size, 1 << halvings, scratch)
        if abs(reached - energy) < TOLERANCE:
            break
    copy(point.reshape(-1), scratch.reshape(-1))
    for fewer in range(halvings):
        if abs(_in_parts(call, metric, point, -size, 1 << fewer, scratch) - reached) < TOLERANCE:
            return reached, False
    return reached, True
