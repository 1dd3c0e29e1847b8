"""Metropolis moves that do what NUTS does slowly. Given the globals, each person accepts or rejects alone."""

import numpy as np

from painfit.compiled import compiled
from painfit.engine import mixture as mixtures
from painfit.engine.dynamics import copy, place
from painfit.engine.lanes import LANES
from painfit.engine.mixture import Mixture
from painfit.engine.native import Call, run, run_without_trials


@compiled
def jump(call: Call, mixture: Mixture, position: np.ndarray, rounds: int, rng: np.random.Generator) -> None:
    """Offer each person a fresh point from their mixture, which may lie in another mode."""
    groups, n_cells, _, n, _ = mixture.mean.shape
    place(call, position)
    run(call)
    current, kept = call.results[:, 0].copy(), call.position.copy()
    chance, offered = np.empty((2, groups, LANES))  # log densities under the mixture
    for cell in range(n_cells):
        rows = slice(cell * n, (cell + 1) * n)
        for group in range(groups):
            copy(chance[group], mixtures.log_density(mixture, group, cell, call.position[group][rows]))
        for _ in range(rounds):
            for group in range(groups):
                points = call.position[group][rows]
                mixtures.draw(mixture, group, cell, call.n_people, points, rng)
                copy(offered[group], mixtures.log_density(mixture, group, cell, points))
            run(call)
            for person in range(call.n_people):
                group, lane = person // LANES, person % LANES
                loss = current[group, lane] - call.results[group, 0, lane]
                if loss + offered[group, lane] - chance[group, lane] < rng.standard_exponential():
                    current[group, lane], chance[group, lane] = (
                        call.results[group, 0, lane],
                        offered[group, lane],
                    )
                    for row in range(cell * n, (cell + 1) * n):
                        kept[group, row, lane] = call.position[group, row, lane]
        copy(call.position.reshape(-1), kept.reshape(-1))


@compiled
def take_position(target: Call, source: Call) -> None:
    """Turn scores into effects, or back: after its first result, `source` gives a position for `target`."""
    run_without_trials(source)
    copy(target.hyperparameters, source.hyperparameters)
    for group in range(len(target.position)):
        size = target.position[group].size
        copy(target.position[group].reshape(-1), source.results[group].reshape(-1)[LANES : LANES + size])


@compiled
def _oddness(centred: Call, out: np.ndarray) -> None:
    """Fill `out` (group, row, lane) with shares over rows that grow with distance from the centre."""
    effects, results, rows = centred.position, centred.results, out.shape[1]
    total = np.empty(LANES)
    for group in range(len(out)):
        total[:] = 0.0
        for row in range(rows):
            for lane in range(LANES):
                offset = effects[group, row, lane] - results[group, 1 + rows + row, lane]
                out[group, row, lane] = 0.1 + (offset / results[group, 1 + 2 * rows + row, lane]) ** 2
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
    run(centred)
    current, odds, new_odds = results.copy(), np.empty_like(effects), np.empty_like(effects)
    _oddness(centred, odds)
    chosen, kept, threshold = np.zeros(n_people, np.int64), np.empty(n_people), np.empty(n_people)
    for _ in range(rounds):
        for person in range(n_people):
            group, lane, row, left = person // LANES, person % LANES, 0, rng.random()
            while row < rows - 1 and left > odds[group, row, lane]:
                left -= odds[group, row, lane]
                row += 1
            chosen[person], kept[person] = row, effects[group, row, lane]
            centre, log_factor = current[group, 1 + rows + row, lane], 0.8 * rng.standard_normal()
            effects[group, row, lane] = centre + (kept[person] - centre) * np.exp(log_factor)
            threshold[person] = current[group, 0, lane] - log_factor - rng.standard_exponential()
        run(centred)
        _oddness(centred, new_odds)
        for person in range(n_people):
            group, lane, row = person // LANES, person % LANES, chosen[person]
            way_back = np.log(new_odds[group, row, lane] / odds[group, row, lane])
            if results[group, 0, lane] + way_back > threshold[person]:
                for i in range(rows):
                    odds[group, i, lane] = new_odds[group, i, lane]
                for i in range(results.shape[1]):
                    current[group, i, lane] = results[group, i, lane]
            else:
                effects[group, row, lane] = kept[person]
