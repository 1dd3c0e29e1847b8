"""Trajectories: the No-U-Turn sampler (Hoffman and Gelman 2014; Betancourt 2017), and static HMC.

NUTS finds a trajectory's length by itself, but on average moves half of it. Static HMC moves all the way.
"""

from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.dynamics import (
    DIVERGENCE_THRESHOLD,
    MOMENTUM,
    POSITION,
    STATE_ROWS,
    Metric,
    copy,
    start_trajectory,
    take_step,
)
from painfit.engine.native import Call

LEFT, RIGHT = 0, 1  # the ends of a trajectory


class Transition(NamedTuple):
    acceptance_rate: float
    n_steps: int
    tree_depth: int
    diverging: bool
    energy: float


@compiled
def static_hmc(
    call: Call, metric: Metric, position: np.ndarray, step_size: float, n_steps: int, rng: np.random.Generator
) -> Transition:
    """Propose the end of a trajectory of `n_steps` as `position`. It has no tree, so its depth is 0."""
    state, scratch = np.empty((STATE_ROWS, len(position))), np.empty((STATE_ROWS, len(position)))
    energy = initial_energy = start_trajectory(call, metric, position, state, rng)
    for done in range(n_steps):
        energy, reversible = take_step(call, metric, state, energy, step_size, scratch)
        diverging = not abs(energy - initial_energy) < DIVERGENCE_THRESHOLD
        if diverging or not reversible:
            return Transition(0.0, done + 1, 0, diverging, initial_energy)
    acceptance_rate = np.exp(min(initial_energy - energy, 0.0))
    if rng.random() >= acceptance_rate:
        return Transition(acceptance_rate, n_steps, 0, False, initial_energy)
    copy(position, state[POSITION])
    return Transition(acceptance_rate, n_steps, 0, False, energy)


@compiled
def _is_turning(first: np.ndarray, last: np.ndarray, momentum_sum: np.ndarray, before: np.ndarray) -> bool:
    """Whether a subtree with these end momenta, whose momenta add to momentum_sum - before, turns back."""
    along_first = along_last = 0.0
    for i in range(len(first)):
        span = momentum_sum[i] - before[i] - 0.5 * (first[i] + last[i])
        along_first += span * first[i]
        along_last += span * last[i]
    return along_first <= 0 or along_last <= 0


@compiled
def nuts(
    call: Call,
    metric: Metric,
    position: np.ndarray,
    step_size: float,
    max_depth: int,
    rng: np.random.Generator,
) -> Transition:
    """Move `position` to a point on a trajectory that doubles until it turns back."""
    size = len(position)
    ends = np.empty((2, STATE_ROWS, size))
    initial_energy = start_trajectory(call, metric, position, ends[LEFT], rng)
    copy(ends[RIGHT].reshape(-1), ends[LEFT].reshape(-1))
    momentum_sum, nothing, proposal = ends[LEFT, MOMENTUM].copy(), np.zeros(size), np.empty(size)
    # Where each open subtree began: its first momentum, and the sum before that.
    first_momenta, sums_before = np.empty((max_depth, size)), np.empty((max_depth, size))
    scratch, end_energies = np.empty((STATE_ROWS, size)), np.full(2, initial_energy)
    energy = proposal_energy = initial_energy
    weight, acceptance_sum, n_steps = 1.0, 0.0, 0
    for depth in range(max_depth):
        side = RIGHT if rng.random() < 0.5 else LEFT
        state, signed_step, subtree_weight = ends[side], step_size if side == RIGHT else -step_size, 0.0
        momentum = state[MOMENTUM]
        for leaf in range(1 << depth):
            leaf_energy, reversible = take_step(call, metric, state, end_energies[side], signed_step, scratch)
            end_energies[side] = leaf_energy
            diverging = not abs(leaf_energy - initial_energy) < DIVERGENCE_THRESHOLD
            n_steps += 1
            if diverging or not reversible:
                return Transition(acceptance_sum / n_steps, n_steps, depth, diverging, energy)
            leaf_weight = np.exp(min(initial_energy - leaf_energy, 600.0))
            acceptance_sum += min(leaf_weight, 1.0)
            subtree_weight += leaf_weight
            if rng.random() * subtree_weight <= leaf_weight:
                copy(proposal, state[POSITION])
                proposal_energy = leaf_energy
            for level in range(depth):
                if leaf % (2 << level) == 0:
                    copy(first_momenta[level], momentum)
                    copy(sums_before[level], momentum_sum)
            for i in range(size):
                momentum_sum[i] += momentum[i]
            for level in range(depth):
                closes = (leaf + 1) % (2 << level) == 0
                if closes and _is_turning(first_momenta[level], momentum, momentum_sum, sums_before[level]):
                    return Transition(acceptance_sum / n_steps, n_steps, depth, False, energy)
        if rng.random() * weight < subtree_weight:
            copy(position, proposal)
            energy = proposal_energy
        weight += subtree_weight
        if _is_turning(ends[LEFT, MOMENTUM], ends[RIGHT, MOMENTUM], momentum_sum, nothing):
            return Transition(acceptance_sum / n_steps, n_steps, depth + 1, False, energy)
    return Transition(acceptance_sum / n_steps, n_steps, max_depth, False, energy)
