"""The population of `--method published` for the sequence task."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.populations import (
    Conditional,
    Group,
    Sizes,
    StudentPopulation,
    diagonal_precision,
    log_logistic,
    softplus,
)
from painfit.modelling.responses import normal_log_density, student_log_density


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
    ) -> Conditional:
        pairs = list(zip(self._shares, self.groups(hyperparameters), strict=True))

        def log_density(effects: Sequence[Value]) -> Value:
            return sum(
                normal_log_density((x - group.location) / group.scale) - np.log(group.scale)
                if is_share
                else _half_normal_of_exp(x - np.log(group.scale))
                for (is_share, group), x in zip(pairs, effects, strict=True)
            )

        centres = [group.location if is_share else np.log(group.scale) - 0.4 for is_share, group in pairs]
        sds = [group.scale if is_share else 0.8 for is_share, group in pairs]
        return Conditional(centres, sds, diagonal_precision(sds), log_density)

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
