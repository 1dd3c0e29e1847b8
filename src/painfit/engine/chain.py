"""One Markov chain. Each iteration is a trajectory over everything, then the Metropolis moves."""

from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.dynamics import Metric, copy
from painfit.engine.mixture import Mixture
from painfit.engine.moves import jump, stretch, take_position
from painfit.engine.native import Call
from painfit.engine.trajectories import fixed_length, no_u_turn

AVERAGED = ("divergence_rate", "squared_energy_change")  # over all the iterations that a kept draw stands for
STATISTICS = ("acceptance_rate", "n_steps", "tree_depth", "diverging", "energy", "step_size", *AVERAGED)
STRETCHES = 2
NUTS_EVERY = 4  # the iterations between take a set number of steps


class Calls(NamedTuple):
    gradient: Call
    density: Call
    centred: Call


class Plan(NamedTuple):
    step: float
    target: float  # above 0, the step size is tuned toward this acceptance rate
    length: float  # about this many steps in a trajectory that is not NUTS
    max_depth: int
    jumps: int
    thinning: int


@compiled
def advance(
    calls: Calls,
    metric: Metric,
    mixture: Mixture,
    plan: Plan,
    position: np.ndarray,
    draws: np.ndarray,
    statistics: np.ndarray,
    stop: np.ndarray,
    rng: np.random.Generator,
) -> float:
    """Fill `draws` with globals and effects, and `statistics`. Returns the step size."""
    gradient, density, centred = calls
    n = len(density.hyperparameters)
    energy = 0.0
    log_step = average = np.log(plan.step)
    for iteration in range(len(draws) * plan.thinning):
        if stop[0]:
            break
        # The jitter keeps trajectories from resonating with a nearly Gaussian posterior.
        size = np.exp(log_step) * (0.85 + 0.3 * rng.random())
        if iteration % NUTS_EVERY == NUTS_EVERY - 1:
            moved = no_u_turn(gradient, metric, position, size, plan.max_depth, rng)
        else:
            length = int(plan.length * (0.6 + 0.8 * rng.random())) + 1
            moved = fixed_length(gradient, metric, position, size, length, rng)
        jump(density, mixture, position, plan.jumps, rng)
        take_position(centred, density)
        stretch(centred, STRETCHES, rng)
        take_position(density, centred)
        copy(position[n:], density.position.reshape(-1))

        if plan.target > 0:  # Robbins-Monro, averaged over the later iterations
            log_step += 2.0 * (moved.acceptance - plan.target) / (iteration + 2) ** 0.6
            average += (log_step - average) * 3.0 / (iteration + 3)
        draw, row = draws[iteration // plan.thinning], statistics[iteration // plan.thinning]
        copy(draw, centred.hyperparameters)
        copy(draw[n:], centred.position.reshape(-1))
        row[0], row[1], row[2], row[3] = moved.acceptance, moved.steps, moved.depth, moved.diverged
        row[4], row[5] = moved.energy, size
        row[6] += moved.diverged / plan.thinning
        if iteration:
            row[7] += (moved.energy - energy) ** 2 / plan.thinning
        energy = moved.energy
    return np.exp(average)
