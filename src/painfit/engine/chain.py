"""One Markov chain. Each iteration is a trajectory over everything, then the Metropolis moves."""

from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.dynamics import Metric, copy
from painfit.engine.mixture import Mixture
from painfit.engine.moves import jump, stretch, take_position
from painfit.engine.native import Call
from painfit.engine.trajectories import nuts, static_hmc

STRETCHES = 2
NUTS_EVERY = 4  # the iterations between take a set number of steps


class Statistics(NamedTuple):
    """What is recorded with each draw."""

    acceptance_rate: float
    n_steps: float
    tree_depth: float
    diverging: float
    energy: float
    step_size: float
    divergence_rate: float
    squared_energy_change: float


STATISTICS = Statistics._fields
AVERAGED = ("divergence_rate", "squared_energy_change")  # over all the iterations that a kept draw stands for


class Calls(NamedTuple):
    gradient: Call
    density: Call
    centred: Call


class Plan(NamedTuple):
    step_size: float
    target_acceptance: float  # above 0, the step size is tuned toward this rate
    n_steps: float  # about this many in a trajectory that is not NUTS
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
    """Fill `draws` with hyperparameters and effects, and `statistics`. Returns the step size."""
    gradient, density, centred = calls
    n = len(density.hyperparameters)
    energy = divergence_rate = squared_energy_change = 0.0
    log_step_size = log_step_size_average = np.log(plan.step_size)
    for iteration in range(len(draws) * plan.thinning):
        if stop[0]:
            break
        # The jitter keeps trajectories from resonating with a nearly Gaussian posterior.
        step_size = np.exp(log_step_size) * (0.85 + 0.3 * rng.random())
        if iteration % NUTS_EVERY == NUTS_EVERY - 1:
            transition = nuts(gradient, metric, position, step_size, plan.max_depth, rng)
        else:
            n_steps = int(plan.n_steps * (0.6 + 0.8 * rng.random())) + 1
            transition = static_hmc(gradient, metric, position, step_size, n_steps, rng)
        jump(density, mixture, position, plan.jumps, rng)
        take_position(centred, density)
        stretch(centred, STRETCHES, rng)
        take_position(density, centred)
        copy(position[n:], density.position.reshape(-1))

        if plan.target_acceptance > 0:  # Robbins-Monro, averaged over the later iterations
            error = transition.acceptance_rate - plan.target_acceptance
            log_step_size += 2.0 * error / (iteration + 2) ** 0.6
            log_step_size_average += (log_step_size - log_step_size_average) * 3.0 / (iteration + 3)

        if iteration % plan.thinning == 0:
            divergence_rate = squared_energy_change = 0.0
        divergence_rate += transition.diverging / plan.thinning
        if iteration:
            squared_energy_change += (transition.energy - energy) ** 2 / plan.thinning
        energy = transition.energy
        latest = Statistics(
            acceptance_rate=transition.acceptance_rate,
            n_steps=float(transition.n_steps),
            tree_depth=float(transition.tree_depth),
            diverging=1.0 if transition.diverging else 0.0,
            energy=energy,
            step_size=step_size,
            divergence_rate=divergence_rate,
            squared_energy_change=squared_energy_change,
        )
        draw = iteration // plan.thinning
        copy(statistics[draw], latest)
        copy(draws[draw], centred.hyperparameters)
        copy(draws[draw][n:], centred.position.reshape(-1))
    return np.exp(log_step_size_average)
