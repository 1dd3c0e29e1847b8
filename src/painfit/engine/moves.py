"""Metropolis moves that do what NUTS does slowly.

Given the hyperparameters, people are independent, so each accepts or rejects alone.
"""

import numpy as np

from painfit.compiled import compiled
from painfit.engine import mixture as mixtures
from painfit.engine.dynamics import copy, place
from painfit.engine.lanes import LANES
from painfit.engine.mixture import Mixture
from painfit.engine.native import FIRST_OUTPUT, LOG_DENSITY, Call, run, run_without_trials


@compiled
def jump(call: Call, mixture: Mixture, position: np.ndarray, rounds: int, rng: np.random.Generator) -> None:
    """Offer each person a fresh point from their mixture, which may lie in another mode."""
    groups, n_cells, _, n, _ = mixture.mean.shape
    place(call, position)
    run(call)
    log_density, kept = call.results[:, LOG_DENSITY].copy(), call.position.copy()
    log_proposal, new_log_proposal = np.empty((2, groups, LANES))  # log densities under the mixture
    for cell in range(n_cells):
        rows = slice(cell * n, (cell + 1) * n)
        for group in range(groups):
            points = call.position[group][rows]
            copy(log_proposal[group], mixtures.log_density(mixture, group, cell, points))
        for _ in range(rounds):
            for group in range(groups):
                points = call.position[group][rows]
                mixtures.draw(mixture, group, cell, call.n_people, points, rng)
                copy(new_log_proposal[group], mixtures.log_density(mixture, group, cell, points))
            run(call)
            for person in range(call.n_people):
                group, lane = person // LANES, person % LANES
                loss = log_density[group, lane] - call.results[group, LOG_DENSITY, lane]
                log_ratio = log_proposal[group, lane] - new_log_proposal[group, lane] - loss
                if log_ratio > -rng.standard_exponential():
                    log_density[group, lane] = call.results[group, LOG_DENSITY, lane]
                    log_proposal[group, lane] = new_log_proposal[group, lane]
                    for row in range(cell * n, (cell + 1) * n):
                        kept[group, row, lane] = call.position[group, row, lane]
        copy(call.position.reshape(-1), kept.reshape(-1))


@compiled
def take_position(target: Call, source: Call) -> None:
    """Standardise the effects, or undo that: the first outputs of `source` are a position for `target`."""
    run_without_trials(source)
    copy(target.hyperparameters, source.hyperparameters)
    for group in range(len(target.position)):
        position, outputs = target.position[group].reshape(-1), source.results[group][FIRST_OUTPUT:]
        copy(position, outputs.reshape(-1)[: len(position)])


@compiled
def _prior_rows(centred: Call) -> tuple[int, int]:
    """Where the prior's centres and SDs begin in the centred kernel's results."""
    n_effects = centred.position.shape[1]
    first_centre = FIRST_OUTPUT + n_effects  # after the standardised effects
    return first_centre, first_centre + n_effects


@compiled
def _selection_probabilities(centred: Call, out: np.ndarray) -> None:
    """Fill `out` (group, row, lane) with probabilities over rows that grow with distance from the centre."""
    effects, results, rows = centred.position, centred.results, out.shape[1]
    first_centre, first_sd = _prior_rows(centred)
    total = np.empty(LANES)
    for group in range(len(out)):
        total[:] = 0.0
        for row in range(rows):
            for lane in range(LANES):
                offset = effects[group, row, lane] - results[group, first_centre + row, lane]
                out[group, row, lane] = 0.1 + (offset / results[group, first_sd + row, lane]) ** 2
                total[lane] += out[group, row, lane]
        for row in range(rows):
            for lane in range(LANES):
                out[group, row, lane] /= total[lane]


@compiled
def stretch(centred: Call, rounds: int, rng: np.random.Generator) -> None:
    """Multiply one effect's distance from the group's centre, most often that of the person's oddest effect.

    Where the likelihood is flat, this crosses a heavy tail in a few steps.
    """
    n_people, effects, results = centred.n_people, centred.position, centred.results
    rows = effects.shape[1]
    first_centre, _ = _prior_rows(centred)
    run(centred)
    current = results.copy()
    probability, new_probability = np.empty_like(effects), np.empty_like(effects)
    _selection_probabilities(centred, probability)
    chosen, kept, threshold = np.zeros(n_people, np.int64), np.empty(n_people), np.empty(n_people)
    for _ in range(rounds):
        for person in range(n_people):
            group, lane, row, left = person // LANES, person % LANES, 0, rng.random()
            while row < rows - 1 and left > probability[group, row, lane]:
                left -= probability[group, row, lane]
                row += 1
            chosen[person], kept[person] = row, effects[group, row, lane]
            centre, log_factor = current[group, first_centre + row, lane], 0.8 * rng.standard_normal()
            effects[group, row, lane] = centre + (kept[person] - centre) * np.exp(log_factor)
            threshold[person] = current[group, LOG_DENSITY, lane] - log_factor - rng.standard_exponential()
        run(centred)
        _selection_probabilities(centred, new_probability)
        for person in range(n_people):
            group, lane, row = person // LANES, person % LANES, chosen[person]
            log_hastings = np.log(new_probability[group, row, lane] / probability[group, row, lane])
            if results[group, LOG_DENSITY, lane] + log_hastings > threshold[person]:
                for i in range(rows):
                    probability[group, i, lane] = new_probability[group, i, lane]
                for i in range(results.shape[1]):
                    current[group, i, lane] = results[group, i, lane]
            else:
                effects[group, row, lane] = kept[person]
