"""A hierarchical posterior in standardised effects, and the sites that standardise them."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from painfit.engine import hierarchy
from painfit.engine.approximation import site_size
from painfit.engine.cohort import Cohort, Runner
from painfit.engine.hierarchy import Kernel, Population
from painfit.engine.lanes import DOUBLE, SINGLE, Precision

ROUNDING = 0.005  # the most that single precision may change anyone's log density, on average


@dataclass(frozen=True)
class Posterior:
    """Hyperparameters are shaped (draw, hyperparameter), and effects (draw, person, cell, effect)."""

    cohort: Cohort
    population: Population
    sites: np.ndarray  # (person, cell, entry)
    with_hyperprior: bool = True
    precision: Precision = DOUBLE  # of the loops over trials

    @classmethod
    def without_sites(
        cls, cohort: Cohort, population: Population, with_hyperprior: bool = True
    ) -> "Posterior":
        """The non-centred form, in which standardised effects are in units of the prior."""
        size = site_size(population.sizes.effects, len(population.direct))
        shape = (*cohort.covariates.shape[:2], size)
        return cls(cohort, population, np.zeros(shape), with_hyperprior)

    @property
    def shape(self) -> tuple[int, int, int]:
        return self.cohort.n_people, self.population.sizes.cells, self.population.sizes.effects

    def take(self, people: np.ndarray) -> "Posterior":
        return replace(self, cohort=self.cohort.take(people)[0], sites=self.sites[people])

    def seated(self) -> tuple[np.ndarray, "Posterior"]:
        """The order of people in which kernels run fastest, and the posterior in that order."""
        order, cohort = self.cohort.seated
        return order, replace(self, cohort=cohort, sites=self.sites[order])

    def runner(self, kernel: Callable[..., Kernel], with_trials: bool = True) -> Runner:
        n = self.cohort.n_people
        share = np.full((n, 1), 1 / n if self.with_hyperprior else 0.0)  # each person's, of the hyperprior
        rows = np.hstack([share, np.concatenate([self.cohort.covariates, self.sites], axis=2).reshape(n, -1)])
        built = kernel(self.cohort.likelihood, self.population, self.precision)
        return Runner(built, self.cohort, rows, with_trials)

    def as_fast_as_is_safe(self, hyperparameters: np.ndarray, standardised: np.ndarray) -> "Posterior":
        """In single precision, which is twice as fast, if that gives the same densities at these points."""
        single, double = (replace(self, precision=precision) for precision in (SINGLE, DOUBLE))
        rough, exact = (
            posterior.log_density(hyperparameters, standardised) for posterior in (single, double)
        )
        best = np.max(exact, axis=0, where=np.isfinite(exact), initial=-np.inf)
        with np.errstate(invalid="ignore"):  # where a person is far less likely, the error may be larger
            errors = np.fmin(np.abs(rough - exact) / (1 + (best - exact) / 100), 1.0)
        errors[~np.isfinite(rough) & ~np.isfinite(exact)] = 0.0
        return single if errors.mean(axis=0).max() <= ROUNDING else double

    def log_density(self, hyperparameters: np.ndarray, standardised: np.ndarray) -> np.ndarray:
        """Each person's term (draw, person)."""
        return self.runner(hierarchy.density_kernel).log_density(hyperparameters, standardised)

    def gradient(
        self, hyperparameters: np.ndarray, standardised: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """In the hyperparameters, and in the standardised effects."""
        gradient = self.runner(hierarchy.gradient_kernel).outputs(hyperparameters, standardised)
        n = hyperparameters.shape[1]
        return gradient[..., :n].sum(axis=1), gradient[..., n:].reshape(standardised.shape)

    def effects(self, hyperparameters: np.ndarray, standardised: np.ndarray) -> np.ndarray:
        runner = self.runner(hierarchy.density_kernel, with_trials=False)
        return runner.outputs(hyperparameters, standardised).reshape(standardised.shape)

    def standardise(self, hyperparameters: np.ndarray, effects: np.ndarray) -> np.ndarray:
        runner = self.runner(hierarchy.centred_kernel, with_trials=False)
        return runner.outputs(hyperparameters, effects, count=effects[0, 0].size).reshape(effects.shape)

    def with_sites_from(self, hyperparameters: np.ndarray, effects: np.ndarray) -> "Posterior":
        """Give each site the log-likelihood's mean gradient and curvature over these draws."""
        runner, n, nudge = self.runner(hierarchy.likelihood_kernel), self.population.sizes.effects, 1e-3
        direct = list(self.population.direct)

        def gradient(hyper_step: np.ndarray | float = 0.0, step: np.ndarray | float = 0.0) -> np.ndarray:
            gradients = runner.outputs(hyperparameters + hyper_step, effects + step)
            return np.nan_to_num(gradients.mean(axis=0), posinf=0, neginf=0).reshape(self.shape)

        here = gradient()
        curvature = np.stack([(here - gradient(step=step)) / nudge for step in np.eye(n) * nudge], axis=-1)
        values, vectors = np.linalg.eigh((curvature + curvature.swapaxes(-1, -2)) / 2)
        precision = (vectors * np.clip(values, 0, 1e8)[..., None, :]) @ vectors.swapaxes(-1, -2)
        hyper_steps = np.eye(hyperparameters.shape[1])[direct] * nudge
        changes = [(gradient(hyper_step) - here) / nudge for hyper_step in hyper_steps]
        means = [hyperparameters[:, index].mean() for index in direct]
        at_zero = here + (precision @ effects.mean(axis=0)[..., None])[..., 0]
        at_zero -= sum(change * mean for change, mean in zip(changes, means, strict=True))
        linear = np.stack([at_zero, *changes], axis=-1).reshape(*self.shape[:2], -1)
        return replace(self, sites=np.concatenate([precision[(..., *np.tril_indices(n))], linear], axis=-1))
