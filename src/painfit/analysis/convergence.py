"""Posterior summaries and convergence diagnostics (Vehtari et al. 2021, Bayesian Analysis 16, 667).

The numbers are ArviZ's. They are computed here because ArviZ takes longer to summarise a fit than the
sampler takes to draw it: one sort per quantity serves the interval, both sets of ranks and the tails.
"""

from functools import lru_cache
from statistics import NormalDist

import numpy as np

from painfit.compiled import compiled
from painfit.errors import InputError

HDI_MASS = 0.95
TAIL_PROBABILITIES = (0.05, 0.95)
MIN_DRAWS = 4
STATISTICS = ("mean", "sd", "hdi_low", "hdi_high", "ess_bulk", "ess_tail", "rhat", "median")
_VALUES_PER_BLOCK = 250_000


def summarise(draws: np.ndarray) -> dict[str, np.ndarray]:
    """Each of `STATISTICS` for draws shaped (quantity, chain, draw).

    A constant has R-hat 1 and full ESS. One chain is judged by its two halves. A quantity with a draw
    that is not finite has infinite R-hat and no ESS, so it can never pass for converged.
    """
    quantities, chains, length = draws.shape
    if length < MIN_DRAWS:
        raise InputError(f"Diagnostics need at least {MIN_DRAWS} draws a chain, not {length}. Draw more.")
    scores = _normal_scores(2 * chains * (length // 2))
    table = np.empty((len(STATISTICS), quantities))
    step = max(1, _VALUES_PER_BLOCK // (chains * length))
    for start in range(0, quantities, step):
        block = np.ascontiguousarray(draws[start : start + step], dtype=float).reshape(-1, chains * length)
        ordered, diagnostics = _diagnose(block, np.argsort(block, axis=1), chains, scores)
        with np.errstate(invalid="ignore", over="ignore"):
            moments = block.mean(axis=1), block.std(axis=1, ddof=1)
            median = ordered[:, [(chains * length - 1) // 2, chains * length // 2]].mean(axis=1)
            table[:, start : start + step] = (*moments, *_narrowest_interval(ordered), *diagnostics, median)
    return dict(zip(STATISTICS, table, strict=True))


def hdi(draws: np.ndarray, axis: int = -1) -> tuple[np.ndarray, np.ndarray]:
    """The ends of the narrowest interval that holds 95% of the draws along `axis`."""
    return _narrowest_interval(np.sort(np.moveaxis(np.asarray(draws, dtype=float), axis, -1)))


def _narrowest_interval(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    count = ordered.shape[-1]
    span = int(HDI_MASS * count)
    first = np.argmin(ordered[..., span:] - ordered[..., : count - span], axis=-1, keepdims=True)
    low, high = (np.take_along_axis(ordered, end, axis=-1)[..., 0] for end in (first, first + span))
    return low[()], high[()]


@lru_cache(maxsize=8)
def _normal_scores(count: int) -> np.ndarray:
    """Blom's normal score for the ranks 1, 1.5, 2, ... count. Ties produce the half ranks."""
    ranks = np.arange(2, 2 * count + 1) / 2
    return np.array(list(map(NormalDist().inv_cdf, ((ranks - 3 / 8) / (count + 1 / 4)).tolist())))


@compiled
def _diagnose(
    draws: np.ndarray, order: np.ndarray, chains: int, scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The sorted draws, and rows of bulk ESS, tail ESS and R-hat, for draws shaped (quantity, all draws)."""
    quantities, total = draws.shape
    slot_of = _split_slots(chains, total // chains)
    count = 2 * chains * (total // chains // 2)
    ordered, result = np.empty((quantities, total)), np.empty((3, quantities))
    values, slots = np.empty(count), np.empty(count, np.int64)
    series = np.empty(count)
    halves = series.reshape(2 * chains, -1)
    for q in range(quantities):
        kept = 0
        for i in range(total):
            ordered[q, i] = draws[q, order[q, i]]
            if slot_of[order[q, i]] >= 0:
                values[kept], slots[kept] = ordered[q, i], slot_of[order[q, i]]
                kept += 1
        if not (np.isfinite(ordered[q, 0]) and np.isfinite(ordered[q, -1])):
            result[0, q], result[1, q], result[2, q] = 0.0, 0.0, np.inf
            continue

        _rank_normalise(values, slots, scores, series)
        result[0, q], bulk_rhat = _ess_and_rhat(halves)

        distances, folded_slots = _fold(values, slots)
        _rank_normalise(distances, folded_slots, scores, series)
        result[2, q] = max(bulk_rhat, _ess_and_rhat(halves)[1])

        result[1, q] = np.inf
        for probability in TAIL_PROBABILITIES:
            quantile = ordered[q, int(probability * (total - 1))]
            for i in range(count):
                series[slots[i]] = values[i] <= quantile
            result[1, q] = min(result[1, q], _ess_and_rhat(halves)[0])
    return ordered, result


@compiled
def _split_slots(chains: int, length: int) -> np.ndarray:
    """Where each draw goes when chains are cut in half; -1 for the middle draw of an odd chain."""
    slots = np.empty(chains * length, np.int64)
    used = 0
    for i in range(chains * length):
        is_middle = length % 2 == 1 and i % length == length // 2
        slots[i] = -1 if is_middle else used
        used += not is_middle
    return slots


@compiled
def _rank_normalise(values: np.ndarray, slots: np.ndarray, scores: np.ndarray, series: np.ndarray) -> None:
    """Write the normal score of each sorted value to its slot in `series`. Ties share their mean rank."""
    first = 0
    for last in range(len(values)):
        if last + 1 == len(values) or values[last + 1] != values[last]:
            for i in range(first, last + 1):
                series[slots[i]] = scores[first + last]
            first = last + 1


@compiled
def _fold(values: np.ndarray, slots: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Sorted distances from the median, with their slots, by merging inward from both ends."""
    count = len(values)
    median = (values[count // 2 - 1] + values[count // 2]) / 2
    distances, folded = np.empty(count), np.empty(count, np.int64)
    low, high = 0, count - 1
    for i in range(count - 1, -1, -1):
        from_low = abs(values[low] - median) > abs(values[high] - median)
        farthest = low if from_low else high
        distances[i], folded[i] = abs(values[farthest] - median), slots[farthest]
        low, high = low + from_low, high - (not from_low)
    return distances, folded


@compiled
def _ess_and_rhat(series: np.ndarray) -> tuple[float, float]:
    """ESS by Geyer's initial monotone sequence, and R-hat. Centres each chain of `series` in place."""
    chains, length = series.shape
    between = _centre(series)
    biased_within = _autocovariance(series, 0)
    within, pooled = biased_within * length / (length - 1), biased_within + between
    if pooled < 1e-20:
        return float(series.size), 1.0

    # Lags are summed directly: a mixing chain needs only a few, which is cheaper than an FFT.
    even, odd = 1.0, 1 - (within - _autocovariance(series, 1)) / pooled
    total, smallest_pair, lag = 0.0, np.inf, 2
    while lag < length - 2 and even + odd > 0:
        smallest_pair = min(smallest_pair, even + odd)
        total += smallest_pair
        even = 1 - (within - _autocovariance(series, lag)) / pooled
        odd = 1 - (within - _autocovariance(series, lag + 1)) / pooled
        lag += 2
    time = 2 * total - 1 + (even if even > 0 or even + odd >= 0 else 0.0)
    return chains * length / max(time, 1 / np.log10(chains * length)), np.sqrt(pooled / within)


@compiled
def _centre(series: np.ndarray) -> float:
    """Subtract each chain's mean, and return the variance of those means."""
    chains, length = series.shape
    total = squares = 0.0
    for chain in range(chains):
        mean = 0.0
        for i in range(length):
            mean += series[chain, i]
        mean /= length
        for i in range(length):
            series[chain, i] -= mean
        total, squares = total + mean, squares + mean * mean
    return (squares - total * total / chains) / (chains - 1)


@compiled
def _autocovariance(centred: np.ndarray, lag: int) -> float:
    total = 0.0
    for chain in range(len(centred)):
        later = centred[chain, lag:]
        for i in range(len(later)):
            total += centred[chain, i] * later[i]
    return total / centred.size
