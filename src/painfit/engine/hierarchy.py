"""What the engine needs to know of a hierarchical model, and the kernels it derives from that.

There are hyperparameters, and for each person one or more cells (visits, say), each with its own effects and
trials.
"""

from collections.abc import Callable, Hashable, Sequence
from functools import lru_cache, partial
from typing import NamedTuple, Protocol

import numpy as np

from painfit.engine.approximation import GaussianApproximation, site_size
from painfit.engine.codegen import KernelWriter, Trial
from painfit.engine.compiler import kernel_address
from painfit.engine.lanes import DOUBLE, Precision
from painfit.engine.tracing import Value, pull_back


class Sizes(Protocol):
    @property
    def hyperparameters(self) -> int: ...
    @property
    def cells(self) -> int: ...
    @property
    def effects(self) -> int: ...
    @property
    def covariates(self) -> int: ...


class Likelihood(Hashable, Protocol):
    """A recursion over trials. Equal ones share their kernels."""

    @property
    def n_parameters(self) -> int: ...
    @property
    def n_state(self) -> int: ...
    @property
    def columns(self) -> tuple[str, ...]: ...
    @property
    def usual(self) -> dict[int, float]: ...
    def step(
        self, parameters: Sequence[Value], state: list[Value], columns: list[Value]
    ) -> tuple[list[Value], Value, dict[str, Value]]:
        """The next state, the trial's log-likelihood, and named values that may be recorded."""


class Conditional(Protocol):
    """The prior of one cell's effects. Only its log density need be exact."""

    @property
    def centres(self) -> Sequence[Value]: ...
    @property
    def sds(self) -> Sequence[Value]: ...
    @property
    def precision(self) -> Sequence[Sequence[Value]]:
        """The lower triangle."""

    @property
    def log_density(self) -> Callable[[Sequence[Value]], Value]: ...


class Population(Hashable, Protocol):
    """The distribution of effects."""

    @property
    def sizes(self) -> Sizes: ...
    @property
    def start(self) -> np.ndarray:
        """Hyperparameters near which the chains begin."""

    @property
    def direct(self) -> Sequence[int]:
        """The hyperparameters that enter the likelihood themselves, and not only through the effects."""

    def log_prior(self, hyperparameters: Sequence[Value]) -> Value: ...
    def conditional(
        self,
        hyperparameters: Sequence[Value],
        covariates: Sequence[Sequence[Value]],
        earlier: Sequence[Sequence[Value]],
    ) -> Conditional:
        """For the cell after the `earlier` ones."""

    def parameters(self, hyperparameters: Sequence[Value], effects: Sequence[Value]) -> list[Value]: ...


class Kernel(NamedTuple):
    address: int
    n_hyperparameters: int
    n_position: int
    n_results: int
    n_taped: int
    precision: Precision


class _Person:
    """Traces one person's prior, with the position taken as effects, standardised or not."""

    def __init__(
        self, likelihood: Likelihood, population: Population, precision: Precision, centred: bool
    ) -> None:
        sizes = population.sizes
        self.writer = KernelWriter(likelihood.n_state, len(likelihood.columns), likelihood.usual, precision)
        graph = self.writer.graph
        self.hyperparameters = graph.inputs(
            "hyperparameters", sizes.hyperparameters, active=True, shared=True
        )
        self.position = graph.inputs("position", sizes.cells * sizes.effects, active=True)
        direct = [self.hyperparameters[index] for index in population.direct]
        width = sizes.covariates + site_size(sizes.effects, len(direct))
        share, *rows = graph.inputs("person", 1 + sizes.cells * width)
        cells = [rows[cell * width : (cell + 1) * width] for cell in range(sizes.cells)]
        covariates = [cell[: sizes.covariates] for cell in cells]

        self.log_prior = share * population.log_prior(self.hyperparameters)
        self.effects: list[list[Value]] = []
        self.standardised: list[Value] = []
        self.centres: list[Value] = []
        self.sds: list[Value] = []
        for cell in range(sizes.cells):
            prior = population.conditional(self.hyperparameters, covariates, self.effects)
            site = cells[cell][sizes.covariates :]
            approximation = GaussianApproximation(prior.centres, prior.precision, site, direct)
            given = self.position[cell * sizes.effects : (cell + 1) * sizes.effects]
            effects = given if centred else approximation.effects(given)
            self.log_prior += prior.log_density(effects)
            self.log_prior += 0.0 if centred else approximation.log_jacobian
            self.effects.append(effects)
            self.standardised += approximation.standardise(effects)
            self.centres += prior.centres
            self.sds += prior.sds
        self._steps = [
            partial(_trial, likelihood, population.parameters(self.hyperparameters, e), ())
            for e in self.effects
        ]
        self._precision = precision

    def log_density(self) -> Value:
        totals: list[Value] = [self.writer.total(cell, step) for cell, step in enumerate(self._steps)]
        return self.log_prior + sum(totals)

    def gradient(self, prior: Value, inputs: list) -> list[Value]:
        total, seeds = prior, [(prior, 1.0)]
        for cell, step in enumerate(self._steps):
            log_likelihood, adjoints = self.writer.total_and_adjoints(cell, step)
            total, seeds = total + log_likelihood, seeds + adjoints
        ends = pull_back(seeds)
        return [total, *(ends[node.index].adjoint if node.index in ends else 0.0 for node in inputs)]

    def kernel(self, results: list[Value]) -> Kernel:
        address = kernel_address(self.writer.finish(results))
        sizes = len(self.hyperparameters), len(self.position), len(results), self.writer.tape_width
        return Kernel(address, *sizes, self._precision)


def _trial(
    likelihood: Likelihood, parameters: list, names: tuple[str, ...], state: list, columns: list
) -> Trial:
    state, log_likelihood, values = likelihood.step(parameters, state, columns)
    values = {"log_likelihood": log_likelihood, **values}
    return Trial(state, log_likelihood, [values[name] for name in names])


@lru_cache(maxsize=256)
def gradient_kernel(likelihood: Likelihood, population: Population, precision: Precision) -> Kernel:
    """From standardised effects: each person's log density, then its gradient, hyperparameters first."""
    person = _Person(likelihood, population, precision, centred=False)
    return person.kernel(person.gradient(person.log_prior, person.hyperparameters + person.position))


@lru_cache(maxsize=256)
def density_kernel(likelihood: Likelihood, population: Population, precision: Precision) -> Kernel:
    """From standardised effects: each person's log density, then their effects."""
    person = _Person(likelihood, population, precision, centred=False)
    return person.kernel([person.log_density(), *(effect for cell in person.effects for effect in cell)])


@lru_cache(maxsize=256)
def centred_kernel(likelihood: Likelihood, population: Population, precision: Precision) -> Kernel:
    """From effects: each person's log density, then standardised effects, prior centres and prior SDs."""
    person = _Person(likelihood, population, precision, centred=True)
    return person.kernel([person.log_density(), *person.standardised, *person.centres, *person.sds])


@lru_cache(maxsize=256)
def likelihood_kernel(likelihood: Likelihood, population: Population, precision: Precision) -> Kernel:
    """From effects: each person's log-likelihood, then its gradient in the effects."""
    person = _Person(likelihood, population, precision, centred=True)
    return person.kernel(person.gradient(0.0, person.position))


@lru_cache(maxsize=256)
def recording_kernel(likelihood: Likelihood, cells: int, names: tuple[str, ...]) -> Kernel:
    """From each cell's parameters: the named values of every trial."""
    writer = KernelWriter(likelihood.n_state, len(likelihood.columns), likelihood.usual, DOUBLE)
    n = likelihood.n_parameters
    position = writer.graph.inputs("position", cells * n)
    for cell in range(cells):
        writer.record(cell, partial(_trial, likelihood, position[cell * n : (cell + 1) * n], names))
    return Kernel(kernel_address(writer.finish([])), 0, len(position), 0, len(names), DOUBLE)
