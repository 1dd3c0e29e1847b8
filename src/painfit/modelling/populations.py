"""How people's parameters are distributed. Effects and globals are the unbounded numbers sampled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np

from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.responses import normal_log_density, student_log_density

DEGREES = 4.0  # heavy tails, so that one odd person barely moves the group
Conditional = tuple[Value, Value, Callable[[Value], Value]]  # a rough centre and SD, and the log density


class Sizes(NamedTuple):
    hyperparameters: int
    cells: int
    effects: int
    covariates: int


class Group(NamedTuple):
    """One parameter's distribution over people, on the link scale."""

    location: Value
    scale: Value
    slopes: Sequence[Value] = ()
    correlation: Value = 0.0


def softplus(x: Value) -> Value:
    """A positive number that, unlike exp(x), grows no faster than x."""
    return np.maximum(x, 0.0) + np.log(1 + np.exp(-np.abs(x))) + 1e-8


def log_logistic(x: Value) -> Value:
    return -softplus(-x)


def _student(centre: Value, scale: Value, degrees: float, effect: Value) -> Value:
    return student_log_density((effect - centre) / scale, degrees) - np.log(scale)


@dataclass(frozen=True)
class StudentPopulation:
    """Each parameter is Student-t over people on its link scale, around a linear function of covariates.

    With several cells a person's values are multivariate t, with one correlation for each parameter.
    Without `pooled` nothing is learned from the group: everyone gets the prior for an unknown person.
    """

    all_parameters: tuple[Parameter, ...]
    n_cells: int = 1
    n_covariates: int = 0
    pooled: bool = True

    @cached_property
    def varying(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.all_parameters if p.fixed is None and not p.shared)

    @cached_property
    def shared(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.all_parameters if p.fixed is None and p.shared)

    @cached_property
    def roles(self) -> list[tuple[Parameter, str]]:
        """What each global is."""
        each = ["location", "scale", *["slope"] * self.n_covariates]
        if self.n_cells > 1:
            each.append("correlation")
        return [(p, role) for p in self.varying for role in each * self.pooled] + [
            (p, "location") for p in self.shared
        ]

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.roles), self.n_cells, len(self.varying), self.n_covariates)

    @property
    def start(self) -> np.ndarray:
        """Wide groups, so that at first each person is free to find their own best fit."""
        return np.array([float(role == "scale") for _, role in self.roles])

    def log_priors(self, hyperparameters: Sequence[Value]) -> list[Value]:
        """Locations and slopes are normal, scales half-normal, and correlations uniform."""
        terms = []
        for (_, role), x in zip(self.roles, hyperparameters, strict=True):
            if role == "scale":
                terms.append(normal_log_density(softplus(x)) + log_logistic(x))
            else:
                terms.append(
                    log_logistic(x) + log_logistic(-x) if role == "correlation" else normal_log_density(x)
                )
        return terms

    @property
    def direct(self) -> list[int]:
        return [index for index, (p, _) in enumerate(self.roles) if p.shared]

    def log_prior(self, hyperparameters: Sequence[Value]) -> Value:
        return sum(self.log_priors(hyperparameters))

    def sample_hyperparameters(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draws (draw, global) from the prior."""
        draws = rng.standard_normal((count, len(self.roles)))
        for column, (_, role) in zip(draws.T, self.roles, strict=True):
            if role != "location" and role != "slope":
                column[:] = np.log(np.expm1(np.abs(column))) if role == "scale" else rng.logistic(size=count)
        return draws

    def groups(self, hyperparameters: Sequence[Value]) -> list[Group]:
        groups, each = [], 2 + self.n_covariates + (self.n_cells > 1)
        for index, parameter in enumerate(self.varying):
            centre, width = parameter.prior
            spread = width * parameter.spread
            if not self.pooled:
                groups.append(Group(centre, math.hypot(width, spread)))
                continue
            location, scale, *rest = hyperparameters[index * each : (index + 1) * each]
            lowest = -1 / max(self.n_cells - 1, 1)
            correlation = (
                lowest + (1 - lowest) * np.exp(log_logistic(rest.pop())) if self.n_cells > 1 else 0.0
            )
            slopes = [width * slope for slope in rest]
            groups.append(Group(centre + width * location, spread * softplus(scale), slopes, correlation))
        return groups

    def conditional(
        self,
        hyperparameters: Sequence[Value],
        covariates: Sequence[Sequence[Value]],
        earlier: Sequence[Sequence[Value]],
    ) -> list[Conditional]:
        n = len(earlier)
        conditionals: list[Conditional] = []
        for index, group in enumerate(self.groups(hyperparameters)):
            means = [
                group.location + sum(b * x for b, x in zip(group.slopes, row, strict=False))
                for row in covariates
            ]
            centre, scale, r = means[n], group.scale, group.correlation
            if n:  # a multivariate t with equal correlations, given its first n components
                residuals = [(cell[index] - mean) / scale for cell, mean in zip(earlier, means, strict=False)]
                total, pull = sum(residuals), r / (1 + (n - 1) * r)
                distance = (sum(x * x for x in residuals) - pull * total * total) / (1 - r)
                centre = centre + scale * pull * total
                scale = scale * np.sqrt((1 - n * r * pull) * (DEGREES + distance) / (DEGREES + n))
            conditionals.append((centre, 1.2 * scale, partial(_student, centre, scale, DEGREES + n)))
        return conditionals

    def parameters(self, hyperparameters: Sequence[Value], effects: Sequence[Value]) -> list[Value]:
        links = {p.name: effect for p, effect in zip(self.varying, effects, strict=True)}
        for p, x in zip(self.shared, hyperparameters[len(self.roles) - len(self.shared) :], strict=True):
            links[p.name] = p.prior[0] + p.prior[1] * x
        return [p.from_link(links[p.name]) if p.fixed is None else p.fixed for p in self.all_parameters]

    def effects_at(
        self, hyperparameters: Sequence[Value], covariates: Sequence[Value], deviates: Sequence[Value]
    ) -> list[Value]:
        """The effects of a person who lies these standard deviates from the centre."""
        return [
            group.location
            + sum(b * x for b, x in zip(group.slopes, covariates, strict=False))
            + group.scale * deviate
            for group, deviate in zip(self.groups(hyperparameters), deviates, strict=True)
        ]

    def sample_deviates(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.standard_t(DEGREES, (len(self.varying), *shape))


def _half_normal_of_exp(x: Value) -> Value:
    """The density of x when exp(x) is half-normal."""
    return normal_log_density(np.exp(x)) + math.log(2) + x


@dataclass(frozen=True)
class PublishedPopulation:
    """The priors of Onysk et al. (2024): mu + sigma z, with sigma half Student-t(3, 0, 1).

    For shares, mu and z are normal and an approximate probit link follows. Elsewhere both are half-normal.
    """

    all_parameters: tuple[Parameter, ...]
    pooled = True

    @property
    def varying(self) -> tuple[Parameter, ...]:
        return self.all_parameters

    @property
    def sizes(self) -> Sizes:
        return Sizes(2 * len(self.varying), 1, len(self.varying), 0)

    @property
    def start(self) -> np.ndarray:
        """Scales that reach each parameter's typical value; these priors alone would start it near 1."""
        typical = [
            1.0 if share else p.from_link(p.prior[0])
            for share, p in zip(self._shares, self.varying, strict=True)
        ]
        return np.ravel([(0.0, np.log(value)) for value in typical])

    def groups(self, hyperparameters: Sequence[Value]) -> list[Group]:
        triples = zip(self._shares, hyperparameters[::2], hyperparameters[1::2], strict=True)
        return [Group(mu if is_share else softplus(mu), np.exp(sigma)) for is_share, mu, sigma in triples]

    @property
    def direct(self) -> list[int]:
        return [2 * index for index, is_share in enumerate(self._shares) if not is_share]

    def log_prior(self, hyperparameters: Sequence[Value]) -> Value:
        terms = []
        for index, group in enumerate(self.groups(hyperparameters)):
            mu, sigma = hyperparameters[2 * index : 2 * index + 2]
            terms.append(
                normal_log_density(group.location) + (0.0 if self._shares[index] else log_logistic(mu))
            )
            terms.append(student_log_density(group.scale, 3.0) + sigma)
        return sum(terms)

    def conditional(
        self, hyperparameters: Sequence[Value], covariates: Sequence, earlier: Sequence
    ) -> list[Conditional]:
        def one(is_share: bool, mu: Value, sigma: Value) -> Conditional:
            if is_share:
                return mu, sigma, lambda effect: normal_log_density((effect - mu) / sigma) - np.log(sigma)
            return np.log(sigma) - 0.4, 0.8, lambda effect: _half_normal_of_exp(effect - np.log(sigma))

        return [
            one(is_share, *group[:2])
            for is_share, group in zip(self._shares, self.groups(hyperparameters), strict=True)
        ]

    def parameters(self, hyperparameters: Sequence[Value], effects: Sequence[Value]) -> list[Value]:
        return [
            1 / (1 + np.exp(np.minimum(-0.07056 * x**3 - 1.5976 * x, 200.0)))
            if is_share
            else group.location + np.exp(x)
            for is_share, group, x in zip(self._shares, self.groups(hyperparameters), effects, strict=True)
        ]

    def effects_at(
        self, hyperparameters: Sequence[Value], covariates: Sequence[Value], deviates: Sequence[Value]
    ) -> list[Value]:
        return [
            group.location + group.scale * z if is_share else np.log(group.scale * z)
            for is_share, group, z in zip(self._shares, self.groups(hyperparameters), deviates, strict=True)
        ]

    def sample_deviates(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        z = rng.standard_normal((len(self.varying), *shape))
        return np.stack(
            [row if is_share else np.abs(row) for is_share, row in zip(self._shares, z, strict=True)]
        )

    @property
    def _shares(self) -> list[bool]:
        return [tuple(p.bounds) == (0, 1) for p in self.all_parameters]


Population = StudentPopulation | PublishedPopulation
