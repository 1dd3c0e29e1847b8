"""Trajectories: the No-U-Turn sampler (Hoffman and Gelman 2014; Betancourt 2017), and ones of a set length.

NUTS finds a trajectory's length by itself, but on average moves half of it. The others move all the way.
"""

from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.dynamics import DIVERGENCE, Metric, copy, launch, take_step
from painfit.engine.native import Call


class Transition(NamedTuple):
    acceptance: float
    steps: int
    depth: int
    diverged: bool
    energy: float


@compiled
def fixed_length(
    call: Call, metric: Metric, position: np.ndarray, step: float, length: int, rng: np.random.Generator
) -> Transition:
    """Offer `position` the end of a trajectory of `length` steps. It has no tree, so its depth is 0."""
    point, scratch = np.empty((3, len(position))), np.empty((3, len(position)))
    energy = start_energy = launch(call, metric, position, point, rng)
    for done in range(length):
        energy, reversible = take_step(call, metric, point, energy, step, scratch)
        diverged = not abs(energy - start_energy) < DIVERGENCE
        if diverged or not reversible:
            return Transition(0.0, done + 1, 0, diverged, start_energy)
    acceptance = np.exp(min(start_energy - energy, 0.0))
    if rng.random() >= acceptance:
        return Transition(acceptance, length, 0, False, start_energy)
    copy(position, point[0])
    return Transition(acceptance, length, 0, False, energy)


@compiled
def _turned(first: np.ndarray, last: np.ndarray, total: np.ndarray, before: np.ndarray) -> bool:
    """Whether a stretch with these end momenta, whose momenta sum to total - before, has turned back."""
    along_first = along_last = 0.0
    for i in range(len(first)):
        span = total[i] - before[i] - 0.5 * (first[i] + last[i])
        along_first += span * first[i]
        along_last += span * last[i]
    return along_first <= 0 or along_last <= 0


@compiled
def no_u_turn(
    call: Call, metric: Metric, position: np.ndarray, step: float, max_depth: int, rng: np.random.Generator
) -> Transition:
    """Move `position` to a point on a trajectory that doubles until it turns back."""
    size = len(position)
    ends = np.empty((2, 3, size))
    start_energy = launch(call, metric, position, ends[0], rng)
    copy(ends[1].reshape(-1), ends[0].reshape(-1))
    total, nothing, candidate = ends[0, 1].copy(), np.zeros(size), np.empty(size)
    marks = np.empty((max_depth, 2, size))  # where each open subtree began: momentum, and the sum before it
    scratch, end_energies = np.empty((3, size)), np.full(2, start_energy)
    energy = candidate_energy = start_energy
    weight, acceptance, steps = 1.0, 0.0, 0
    for depth in range(max_depth):
        side = int(rng.random() < 0.5)
        point, stride, new_weight = ends[side], step if side else -step, 0.0
        momentum = point[1]
        for leaf in range(1 << depth):
            here, reversible = take_step(call, metric, point, end_energies[side], stride, scratch)
            end_energies[side], diverged = here, not abs(here - start_energy) < DIVERGENCE
            steps += 1
            if diverged or not reversible:
                return Transition(acceptance / steps, steps, depth, diverged, energy)
            leaf_weight = np.exp(min(start_energy - here, 600.0))
            acceptance += min(leaf_weight, 1.0)
            new_weight += leaf_weight
            if rng.random() * new_weight <= leaf_weight:
                copy(candidate, point[0])
                candidate_energy = here
            for level in range(depth):
                if leaf % (2 << level) == 0:
                    copy(marks[level, 0], momentum)
                    copy(marks[level, 1], total)
            for i in range(size):
                total[i] += momentum[i]
            for level in range(depth):
                if (leaf + 1) % (2 << level) == 0 and _turned(
                    marks[level, 0], momentum, total, marks[level, 1]
                ):
                    return Transition(acceptance / steps, steps, depth, False, energy)
        if rng.random() * weight < new_weight:
            copy(position, candidate)
            energy = candidate_energy
        weight += new_weight
        if _turned(ends[0, 1], ends[1, 1], total, nothing):
            return Transition(acceptance / steps, steps, depth + 1, False, energy)
    return Transition(acceptance / steps, steps, max_depth, False, energy)
