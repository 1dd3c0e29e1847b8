"""A mixture of multivariate Student-t distributions for each cell, fitted to its standardised effects.

It proposes the sampler's jumps, and serves as the importance distribution when a person is integrated out.
"""

import math
from typing import NamedTuple

import numpy as np

from painfit.compiled import compiled
from painfit.engine.lanes import LANES

DEGREES = 8  # tails heavier than the target's keep the importance ratios bounded


class Mixture(NamedTuple):
    """Every array starts with (person, cell, component)."""

    weight: np.ndarray
    mean: np.ndarray
    cholesky: np.ndarray  # Cholesky factor of the scale matrix
    inverse_cholesky: np.ndarray
    height: np.ndarray  # weight times the density at the mean

    def take(self, people: np.ndarray) -> "Mixture":
        return Mixture(*(part[people] for part in self))

    def in_lanes(self) -> "Mixture":
        """As the compiled loops take it: (group, cell, component, ..., lane). Spare lanes repeat someone."""
        seats = np.resize(np.arange(len(self.weight)), (-(-len(self.weight) // LANES), LANES))
        return Mixture(*(np.ascontiguousarray(np.moveaxis(part, 1, -1)) for part in self.take(seats)))


def make_mixture(weight: np.ndarray, mean: np.ndarray, scale: np.ndarray) -> Mixture:
    n, cholesky = mean.shape[-1], np.linalg.cholesky(scale)
    weight = weight / weight.sum(axis=-1, keepdims=True)
    constant = math.gamma((DEGREES + n) / 2) / math.gamma(DEGREES / 2) / (DEGREES * math.pi) ** (n / 2)
    height = weight * constant / np.diagonal(cholesky, axis1=-2, axis2=-1).prod(axis=-1)
    return Mixture(*map(np.ascontiguousarray, (weight, mean, cholesky, np.linalg.inv(cholesky), height)))


def standard_mixture(n_people: int, n_cells: int, n: int) -> Mixture:
    """One component of unit scale, which before any site is fitted is close to the prior."""
    shape = (n_people, n_cells, 1)
    return make_mixture(np.ones(shape), np.zeros((*shape, n)), np.broadcast_to(np.eye(n), (*shape, n, n)))


def fit_components(standardised: np.ndarray, n_components: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Weights, means and covariances by expectation-maximisation, for (draw, person, cell, effect)."""
    points = np.ascontiguousarray(np.moveaxis(standardised, 0, -1))  # (person, cell, effect, draw)
    n, count = points.shape[-2:]
    # Far-apart starting points, so that a rare mode gets a component of its own.
    distances = [((points - np.median(points, axis=-1, keepdims=True)) ** 2).sum(axis=-2)]
    for _ in range(n_components - 1):
        far = np.take_along_axis(points, np.min(distances, axis=0).argmax(axis=-1)[..., None, None], axis=-1)
        distances.append(((points - far) ** 2).sum(axis=-2))
    responsibilities = np.argmin(distances, axis=0)[:, :, None] == np.arange(n_components)[:, None]
    # Means and quadratic forms are all linear in these features, so each half-step is one matrix product.
    upper = np.triu_indices(n)
    features = np.concatenate(
        [np.ones_like(points[:, :, :1]), points, points[:, :, upper[0]] * points[:, :, upper[1]]], 2
    )
    square = np.zeros((n, n), dtype=int)
    square[upper] = square.T[upper] = np.arange(len(upper[0])) + 1 + n
    for remaining in reversed(range(8)):
        sums = responsibilities @ features.swapaxes(-1, -2)
        size = sums[..., :1] + 1e-6
        mean = sums[..., 1 : n + 1] / size
        scatter = sums[..., square] - size[..., None] * mean[..., None] * mean[..., None, :]
        covariance = (scatter + n * np.eye(n)) / (size[..., None] + n)  # shrunk toward unit scale
        if not remaining:
            break
        precision = np.linalg.inv(covariance)
        linear = (precision @ mean[..., None])[..., 0]
        constant = np.log(size) - (np.linalg.slogdet(covariance)[1] + (linear * mean).sum(-1))[..., None] / 2
        quadratic = -precision[(..., *upper)] * np.where(upper[0] == upper[1], 0.5, 1.0)
        fit = np.concatenate([constant, linear, quadratic], axis=-1) @ features
        responsibilities = np.exp(fit - fit.max(axis=2, keepdims=True))
        responsibilities /= responsibilities.sum(axis=2, keepdims=True)
    return size[..., 0] / count, mean, covariance


@compiled
def draw(
    mixture: Mixture, group: int, cell: int, people: int, out: np.ndarray, rng: np.random.Generator
) -> None:
    """Fill the lanes of `out` (effect, lane) that hold one of the first `people`."""
    weight, mean, cholesky = (
        mixture.weight[group, cell],
        mixture.mean[group, cell],
        mixture.cholesky[group, cell],
    )
    for lane in range(min(LANES, people - group * LANES)):
        left, chosen = rng.random(), 0
        while chosen < len(weight) - 1 and left > weight[chosen, lane]:
            left -= weight[chosen, lane]
            chosen += 1
        product = 1.0
        for _ in range(DEGREES // 2):
            product *= 1.0 - rng.random()
        stretch = np.sqrt(DEGREES / (-2.0 * np.log(product)))  # the divisor is chi-squared
        for i in range(len(out)):
            out[i, lane] = mean[chosen, i, lane]
        for j in range(len(out)):
            deviate = stretch * rng.standard_normal()
            for i in range(j, len(out)):
                out[i, lane] += cholesky[chosen, i, j, lane] * deviate


@compiled
def log_density(mixture: Mixture, group: int, cell: int, points: np.ndarray) -> np.ndarray:
    """For each lane of `points` (effect, lane)."""
    mean, inverse_cholesky = mixture.mean[group, cell], mixture.inverse_cholesky[group, cell]
    n, lanes = points.shape  # LLVM would unroll a loop of constant length, and not vectorise it
    total, distance, offsets = np.zeros(lanes), np.empty(lanes), np.empty((n, lanes))
    for component in range(len(mean)):
        offsets.fill(0.0)
        for i in range(n):
            for j in range(i + 1):
                for lane in range(lanes):
                    offset = points[j, lane] - mean[component, j, lane]
                    offsets[i, lane] += inverse_cholesky[component, i, j, lane] * offset
        distance.fill(DEGREES)
        for i in range(n):
            for lane in range(lanes):
                distance[lane] += offsets[i, lane] * offsets[i, lane]
        for lane in range(lanes):
            falloff = np.sqrt(DEGREES / distance[lane]) ** (DEGREES + n)
            total[lane] += mixture.height[group, cell, component, lane] * falloff
    for lane in range(lanes):
        total[lane] = np.log(total[lane] + 1e-300)
    return total
