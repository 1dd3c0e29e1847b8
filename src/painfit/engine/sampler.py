"""Warm up and run several chains. They pool what they learn, and each has its own random stream."""

from copy import copy
from dataclasses import dataclass, replace

import numpy as np

from painfit.engine import hierarchy
from painfit.engine.chain import AVERAGED, NUTS_EVERY, STATISTICS, Calls, Plan, advance
from painfit.engine.cohort import Cohort, lane_indices, to_lanes
from painfit.engine.dynamics import Metric
from painfit.engine.lanes import SINGLE
from painfit.engine.mixture import Mixture, fit_components, make_mixture, standard_mixture
from painfit.engine.posterior import Posterior
from painfit.engine.threads import in_threads, stop_flag
from painfit.errors import InputError

MAX_TREE_DEPTH = 9
JUMPS = 4
COMPONENTS = 4
TARGET_ACCEPTANCE = 0.8
STATIC_SHARE = 0.6  # static HMC takes this share of the steps that NUTS takes on average
# Shares of the warm-up. In the first windows, extra chains look for modes that jumps can then offer.
SCOUTS, SCOUTING = 12, (0.03, 0.03, 0.05)
WINDOWS = (0.14, 0.25, 0.4, 0.1)

SETTLING = 25  # iterations, after one person is taken out


@dataclass(frozen=True)
class Draws:
    """Every array starts with (chain, draw)."""

    hyperparameters: np.ndarray
    effects: np.ndarray  # then (person, cell, effect)
    statistics: np.ndarray  # then STATISTICS

    @property
    def per_chain(self) -> int:
        return self.statistics.shape[1]

    def statistic(self, name: str) -> np.ndarray:
        return self.statistics[..., STATISTICS.index(name)]

    def take(self, which: slice) -> "Draws":
        return Draws(self.hyperparameters[:, which], self.effects[:, which], self.statistics[:, which])

    def halved(self) -> "Draws":
        """Every second draw, still standing for all the iterations."""
        half = self.take(slice(1, None, 2))
        pairs = self.statistics.reshape(len(self.statistics), -1, 2, len(STATISTICS))
        means = np.isin(STATISTICS, AVERAGED)
        return replace(half, statistics=np.where(means, pairs.mean(axis=2), half.statistics))

    def then(self, later: "Draws") -> "Draws":
        pairs = zip(vars(self).values(), vars(later).values(), strict=True)
        return Draws(*(np.concatenate(pair, axis=1) for pair in pairs))

    def pooled(self, at_most: int) -> tuple[np.ndarray, np.ndarray]:
        """Evenly spaced hyperparameters and effects from all chains."""
        total = len(self.statistics) * self.per_chain
        chosen = np.divmod(np.linspace(0, total - 1, min(total, at_most)).astype(int), self.per_chain)
        return self.hyperparameters[chosen], self.effects[chosen]


class Sampler:
    """Making one runs the warm-up."""

    def __init__(self, posterior: Posterior, chains: int, warmup: int, seed: np.random.SeedSequence) -> None:
        self.target_acceptance, self.step_size, self._n_steps = TARGET_ACCEPTANCE, 0.05, 6.0
        rng, *self._streams = map(np.random.default_rng, seed.spawn(1 + max(chains, SCOUTS)))
        tries = _points_from_prior(posterior, len(self._streams), rng)
        self.posterior = posterior.as_fast_as_is_safe(*map(np.concatenate, tries))
        self._hyperparameters, self._standardised = _starting_points(self.posterior, *tries)
        # The two parts of the metric.
        self._dense, self._diagonal = 0.3 * np.eye(len(posterior.population.start)), np.ones(posterior.shape)
        self.mixture = standard_mixture(*posterior.shape)

        ends = np.round(np.cumsum(SCOUTING + WINDOWS) * warmup).astype(int)
        lengths = np.maximum(np.diff(ends, prepend=0), 2)
        for window, length in enumerate(lengths[: len(SCOUTING)]):
            draws = self._run(length, 1, self.target_acceptance, 3 + window, 2 * JUMPS)
            self.adapt(draws.take(slice(length // 2, None)))
        self._hyperparameters, self._standardised = (
            self._hyperparameters[:chains],
            self._standardised[:chains],
        )
        self._streams = self._streams[:chains]
        for length in lengths[len(SCOUTING) : -1]:
            self.adapt(self.tune_step_size(length))
        self.tune_step_size(lengths[-1])

    def sample(self, draws: int, thinning: int = 1) -> Draws:
        return self._run(draws, thinning, 0.0, MAX_TREE_DEPTH, JUMPS)

    def refit(self, cohort: Cohort, earlier: Draws, draws: int) -> Draws:
        """Draws for slightly changed trials. Starting from the present tuning, a short warm-up is enough."""
        other = copy(self)
        other.posterior = replace(self.posterior, cohort=cohort)
        other._hyperparameters = self._hyperparameters.copy()
        other.adapt(earlier.take(slice(None, None, max(1, earlier.per_chain // 80))))
        other.adapt(other.sample(40))
        other.tune_step_size(15)
        return other.sample(draws)

    def sample_without(self, person: int, draws: int) -> Draws:
        """Draws of everyone else. Their tuning still holds, so the chains only need to settle."""
        other, kept = copy(self), np.delete(np.arange(self.posterior.shape[0]), person)
        other.posterior, other.mixture = self.posterior.take(kept), self.mixture.take(kept)
        other._hyperparameters = self._hyperparameters.copy()
        other._standardised, other._diagonal = self._standardised[:, kept].copy(), self._diagonal[kept]
        other.tune_step_size(SETTLING)
        return other.sample(draws)

    def tune_step_size(self, iterations: int) -> Draws:
        return self._run(iterations, 1, self.target_acceptance, MAX_TREE_DEPTH, JUMPS)

    def adapt(self, draws: Draws) -> None:
        """Refit the sites, the metric and the jumps to these draws."""
        current = self.posterior.effects(self._hyperparameters, self._standardised)
        self.posterior = posterior = self.posterior.with_sites_from(*draws.pooled(60))
        self._standardised = posterior.standardise(self._hyperparameters, current)
        hyperparameters, effects = draws.pooled(1000)
        standardised = posterior.standardise(hyperparameters, effects)
        if posterior.precision == SINGLE:
            posterior = posterior.as_fast_as_is_safe(hyperparameters[::15], standardised[::15])
            self.posterior = posterior
        every = -(-len(standardised) // 400)
        gradients = posterior.gradient(hyperparameters[::every], standardised[::every])
        hyper_gradients, effect_gradients = map(np.nan_to_num, gradients)
        # Halfway between the spread of the draws and the curvature that they meet.
        damping = 5 / len(standardised)
        self._diagonal = (
            (standardised.var(axis=0) + damping) / (effect_gradients.var(axis=0) + damping)
        ) ** 0.25
        self._dense = np.ascontiguousarray(_balanced_root(hyperparameters, hyper_gradients))
        self.mixture = proposal(standardised)

    def _run(self, length: int, thinning: int, target_acceptance: float, max_depth: int, jumps: int) -> Draws:
        (order, posterior), n = self.posterior.seated(), self._hyperparameters.shape[1]
        n_people, n_cells, n_effects = posterior.shape
        places = n + lane_indices(n_people, n_cells * n_effects).reshape(posterior.shape)[np.argsort(order)]

        def in_lanes(values: np.ndarray) -> np.ndarray:
            return to_lanes(values[order].reshape(n_people, -1)).ravel()

        metric = Metric(self._dense, in_lanes(self._diagonal))
        mixture = self.mixture.take(order).in_lanes()
        kernels = hierarchy.gradient_kernel, hierarchy.density_kernel, hierarchy.centred_kernel
        runners = [[posterior.runner(kernel) for kernel in kernels] for _ in self._streams]
        plan = Plan(self.step_size, target_acceptance, self._n_steps, max_depth, jumps, thinning)

        def run_chain(chain: int) -> tuple:
            calls = Calls(*(runner.call for runner in runners[chain]))
            position = np.append(self._hyperparameters[chain], in_lanes(self._standardised[chain]))
            visited, statistics = np.zeros((length, len(position))), np.zeros((length, len(STATISTICS)))
            rng, stop = self._streams[chain], stop_flag()
            step_size = advance(calls, metric, mixture, plan, position, visited, statistics, stop, rng)
            self._hyperparameters[chain], self._standardised[chain] = position[:n], position[places]
            return visited[:, :n], visited[:, places], statistics, step_size

        chains = in_threads(run_chain, range(len(self._streams)))
        hyperparameters, effects, statistics, step_sizes = map(np.stack, zip(*chains, strict=True))
        self.step_size = float(np.exp(np.log(step_sizes).mean()))
        draws = Draws(hyperparameters, effects, statistics)
        if target_acceptance and length >= NUTS_EVERY:
            self._n_steps = STATIC_SHARE * draws.statistic("n_steps")[:, NUTS_EVERY - 1 :: NUTS_EVERY].mean()
        return draws


def _points_from_prior(
    posterior: Posterior, chains: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Hyperparameters and standardised effects, by (try, chain). A chain's tries share the former."""
    start, tries = posterior.population.start, 30
    hyperparameters = start + rng.uniform(-0.5, 0.5, (chains, len(start)))
    return np.tile(hyperparameters, (tries, 1, 1)), rng.standard_normal((tries, chains, *posterior.shape))


def _starting_points(
    posterior: Posterior, hyperparameters: np.ndarray, standardised: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """In each chain, each person starts at the best of their tries."""
    density = posterior.log_density(np.concatenate(list(hyperparameters)), np.concatenate(list(standardised)))
    density = np.where(np.isfinite(density), density, -np.inf).reshape(standardised.shape[:3])
    if np.isinf(density.max(axis=0)).any():
        raise InputError(
            "The model gives no finite likelihood at any starting point. Check that it takes no logarithm "
            "or root of a negative number, never divides by zero, and keeps its noise above zero."
        )
    best = density.argmax(axis=0)[None, ..., None, None]
    return hyperparameters[0], np.take_along_axis(standardised, best, axis=0)[0]


def proposal(standardised: np.ndarray) -> Mixture:
    """A mixture that covers the draws, offers rare modes more often than they occur, and reaches beyond."""
    weight, mean, covariance = fit_components(standardised, COMPONENTS)
    centre = (weight[..., None] * mean).sum(axis=2, keepdims=True)
    offsets = mean - centre
    about_centre = covariance + offsets[..., None] * offsets[..., None, :]
    overall = (weight[..., None, None] * about_centre).sum(axis=2, keepdims=True)
    return make_mixture(
        np.concatenate([weight + 0.1, np.full_like(weight[..., :1], 0.15)], axis=2),
        np.concatenate([mean, centre], axis=2),
        np.concatenate([0.9 * covariance, 3 * overall], axis=2),
    )


def _balanced_root(points: np.ndarray, gradients: np.ndarray) -> np.ndarray:
    """A root of the points' covariance, narrowed a little where the gradients vary more than it implies."""

    def covariance(rows: np.ndarray) -> np.ndarray:
        centred, trust = rows - rows.mean(axis=0), len(rows) / (len(rows) + 2 * rows.shape[1])
        full = centred.T @ centred / len(rows)
        return trust * full + np.diag((1 - trust) * np.diag(full) + 1e-4 / len(rows))

    root = np.linalg.cholesky(covariance(points))
    values, vectors = np.linalg.eigh(root.T @ covariance(gradients) @ root)
    return root @ vectors * np.maximum(values, 0.25) ** -0.125
