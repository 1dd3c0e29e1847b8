"""Pareto-smoothed importance sampling and leave-one-out (Vehtari et al. 2024, JMLR 25, 72).

Arrays are shaped (observation, draw). Pareto k is 0 where the largest ratios are all equal, and infinite
where no tail can be fitted: under 25 draws, or a few draws that hold all the weight.
"""

import numpy as np

from painfit.compiled import compiled
from painfit.errors import InputError

_MIN_TAIL = 5
_FLAT = 1e-10  # log ratios this close differ only by rounding
_FACTORS = 16  # in one product, which then overflows only for a tail far too heavy to smooth
_ROWS_PER_BLOCK = 64  # keeps the work arrays in the processor's cache


def pareto_k_limit(draws: int) -> float:
    """The largest Pareto k at which this many draws give a reliable estimate, as in R's loo since 2.7."""
    if draws < 2:
        return -np.inf
    return min(1 - 1 / float(np.log10(draws)), 0.7)


def psis(log_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Smoothed log weights, normalised over draws, and each observation's Pareto k."""
    log_weights = _largest_at_zero(log_ratios)[0]
    cut = _cutoff_index(log_weights.shape[1])
    pareto_k = np.empty(len(log_weights))
    for rows in _blocks(len(log_weights)):
        block = log_weights[rows]
        top = np.argsort(block, axis=1)[:, cut:]
        smoothed, pareto_k[rows] = _smooth_tail(np.take_along_axis(block, top, axis=1))
        np.put_along_axis(block, top, smoothed, axis=1)
        block -= _log_sum_exp(block)[:, None]
    return log_weights, pareto_k


def loo(log_likelihood: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each observation's leave-one-out log predictive density, and its Pareto k."""
    cut = _cutoff_index(log_likelihood.shape[1])
    elpd, pareto_k = np.empty((2, len(log_likelihood)))
    for rows in _blocks(len(log_likelihood)):
        ratios, largest = _largest_at_zero(-log_likelihood[rows])
        ratios.partition(cut, axis=1)
        top = np.sort(ratios[:, cut:], axis=1)
        ratios[:, cut:], pareto_k[rows] = _smooth_tail(top)
        # Weight times likelihood is the same for every unsmoothed draw, so their order is not needed.
        weighted = np.logaddexp(np.log(max(cut, 1e-300)), _log_sum_exp(ratios[:, cut:] - top))
        elpd[rows] = weighted - largest - _log_sum_exp(ratios)
    return elpd, pareto_k


def split_error(log_likelihood: np.ndarray) -> np.ndarray:
    """Half the gap between plain estimates from each half of the draws, about as large as `loo`'s error."""
    errors = np.empty(len(log_likelihood))
    for rows in _blocks(len(log_likelihood)):
        ratios = np.exp(_largest_at_zero(-log_likelihood[rows])[0].astype(np.float32))
        first, second = (half.mean(axis=1) for half in np.array_split(ratios, 2, axis=1))
        errors[rows] = (second - first) / (second + first)
    return errors


def _blocks(count: int) -> list[slice]:
    return [slice(start, start + _ROWS_PER_BLOCK) for start in range(0, count, _ROWS_PER_BLOCK)]


def _cutoff_index(draws: int) -> int:
    """The place, in ascending order, of the largest draw that is not part of the tail."""
    return draws - int(min(draws / 5, 3 * np.sqrt(draws))) - 1


def _largest_at_zero(log_ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    largest = np.max(log_ratios, axis=1).astype(float)
    if not np.isfinite(largest).all():
        raise InputError(
            "An observation is impossible, or its likelihood undefined, under some posterior draws, "
            "so importance sampling cannot weigh it. Check the model's response distribution."
        )
    return log_ratios - largest[:, None], largest


def _log_sum_exp(values: np.ndarray) -> np.ndarray:
    largest = values.max(axis=1)
    return largest + np.log(np.exp(values - largest[:, None]).sum(axis=1))


def _smooth_tail(top: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Replace sorted log ratios (the cutoff, then the tail, ending at 0) by generalised Pareto quantiles."""
    size = top.shape[1] - 1
    is_flat = top[:, min(size, 1)] > -_FLAT
    if size < _MIN_TAIL:
        return top, np.where(is_flat & (size > 1), 0.0, np.inf)
    with np.errstate(all="ignore"):
        cutoff = np.exp(top[:, :1])
        shape, scale = _fit_generalised_pareto(np.exp(top[:, 1:]) - cutoff)
        log_survival = np.log1p(-(np.arange(size) + 0.5) / size)
        quantiles = np.log(cutoff + scale * np.expm1(-shape * log_survival) / shape)
    is_fitted = np.isfinite(quantiles).all(axis=1) & ~is_flat
    smoothed = top.copy()
    smoothed[is_fitted, 1:] = np.minimum(quantiles[is_fitted], 0)
    return smoothed, np.where(is_fitted, shape[:, 0], np.where(is_flat, 0.0, np.inf))


def _fit_generalised_pareto(excess: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Shape and scale, as columns, for each sorted row (Zhang and Stephens 2009, Technometrics 51, 316)."""
    size = excess.shape[1]
    points = 30 + int(np.sqrt(size))
    quartile = excess[:, [int(size / 4 + 0.5) - 1]]
    grid = 1 / excess[:, -1:] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    shapes = _mean_logs(grid, excess)
    profile = size * (np.log(-grid / shapes) - shapes - 1)
    theta = np.sum(grid * np.exp(profile - _log_sum_exp(profile)[:, None]), axis=1, keepdims=True)
    shape = np.log1p(-theta * excess).mean(axis=1, keepdims=True)
    # The paper's weak prior: ten pseudo-observations at k = 0.5.
    return (size * shape + 10 * 0.5) / (size + 10), -shape / theta


@compiled
def _mean_logs(grid: np.ndarray, excess: np.ndarray) -> np.ndarray:
    """The mean of log(1 - grid x excess) at each point of each row's grid, by logarithms of products."""
    rows, size = excess.shape
    means = np.zeros(grid.shape)
    for row in range(rows):
        for start in range(0, size, _FACTORS):
            products = np.ones(grid.shape[1])
            for i in range(start, min(start + _FACTORS, size)):
                for point in range(len(products)):
                    products[point] *= 1 - grid[row, point] * excess[row, i]
            for point in range(len(products)):
                means[row, point] += np.log(products[point]) / size
    return means


def bridge(with_it: np.ndarray, without_it: np.ndarray) -> np.ndarray:
    """Each observation's leave-one-out log density, from its log-likelihoods in fits with and without it.

    This is the bridge estimate of Meng and Wong (1996, Statistica Sinica 6, 831). Unlike a mean over the
    second fit alone, it needs few draws even when the observation is a surprise.
    """
    both = np.concatenate([with_it, without_it], axis=1)
    low, high = both.min(axis=1), both.max(axis=1)
    shifted = both + np.log(with_it.shape[1] / without_it.shape[1])
    for _ in range(50):  # bisection: the probabilities of coming from the first fit must add to its size
        middle = (low + high) / 2
        probabilities = (1 + np.tanh((shifted - middle[:, None]) / 2)) / 2
        too_low = probabilities.sum(axis=1) > with_it.shape[1]
        low, high = np.where(too_low, middle, low), np.where(too_low, high, middle)
    return (low + high) / 2
