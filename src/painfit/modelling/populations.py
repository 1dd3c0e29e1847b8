"""How people's parameters are distributed. Effects and hyperparameters are the unbounded numbers sampled."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.responses import normal_log_density, student_log_density

DEGREES = 4.0  # heavy tails, so that one odd person barely moves the group
ROUGH_SD = 1.2  # of the normal that stands in for such a Student-t
# The prior of a loading's inverse tanh. Whatever is in the rating's units is expected to go up with the
# factor, since some people use larger numbers. That also settles the factor's sign.
LOADING_CENTRE, LOADING_WIDTH = 0.5, 0.6
NOISE_WIDTH = 1.0  # of the half-normal prior for what the factor does to the log of every variance


class Sizes(NamedTuple):
    hyperparameters: int
    cells: int
    effects: int
    covariates: int


class Conditional(NamedTuple):
    """The prior of one cell's effects: its rough shape, and its log density."""

    centres: Sequence[Value]
    sds: Sequence[Value]
    precision: Sequence[Sequence[Value]]  # the lower triangle
    log_density: Callable[[Sequence[Value]], Value]


class Group(NamedTuple):
    """One parameter's distribution over people, on the link scale."""

    location: Value
    scale: Value
    slopes: Sequence[Value] = ()
    correlation: Value = 0.0  # between cells, of the part that is the parameter's own
    loading: Value = 0.0  # its correlation with the common factor
    own_share: Value = 1.0  # the root of 1 - loading squared

    def mean_at(self, covariates: Sequence[Value]) -> Value:
        return self.location + sum(b * x for b, x in zip(self.slopes, covariates, strict=False))


def softplus(x: Value) -> Value:
    """A positive number that, unlike exp(x), grows no faster than x."""
    return np.maximum(x, 0.0) + np.log(1 + np.exp(-np.abs(x))) + 1e-8


def log_logistic(x: Value) -> Value:
    return -softplus(-x)


def diagonal_precision(sds: Sequence[Value]) -> list[list[Value]]:
    return [[*[0.0] * row, 1 / sd**2] for row, sd in enumerate(sds)]


def next_deviate(earlier: Sequence[Value], r: Value) -> tuple[Value, Value]:
    """The centre and scale of the next component of a multivariate t with equal correlations `r`.

    It has one more degree of freedom for each earlier one.
    """
    if not (n := len(earlier)):
        return 0.0, 1.0
    total, pull = sum(earlier), r / (1 + (n - 1) * r)
    distance = (sum(x * x for x in earlier) - pull * total * total) / (1 - r)
    return pull * total, np.sqrt((1 - n * r * pull) * (DEGREES + distance) / (DEGREES + n))


@dataclass(frozen=True)
class StudentPopulation:
    """On its link scale, each parameter is a linear function of covariates, plus Student-t deviates.

    It has a deviate of its own and, with a `common_factor`, a share in one that all of the person's
    parameters have in common. The factor is then the last effect, and the last deviate. With several cells,
    each deviate is multivariate t with its own correlation. Without `pooled` nothing is learned from the
    group: everyone gets the prior for an unknown person.
    """

    all_parameters: tuple[Parameter, ...]
    n_cells: int = 1
    n_covariates: int = 0
    pooled: bool = True
    common_factor: bool = False

    def __post_init__(self) -> None:
        object.__setattr__(self, "common_factor", self.common_factor and len(self.varying) > 1)

    @cached_property
    def varying(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.all_parameters if p.fixed is None and not p.shared)

    @cached_property
    def shared(self) -> tuple[Parameter, ...]:
        return tuple(p for p in self.all_parameters if p.fixed is None and p.shared)

    @cached_property
    def variances(self) -> tuple[Parameter, ...]:
        """The factor multiplies these alike, so a noisy rater has the same weights as a steady one."""
        variances = tuple(p for p in self.varying if p.log and p.unit == "squared points")
        return variances if self.common_factor and len(variances) > 1 else ()

    @cached_property
    def roles(self) -> list[tuple[Parameter | None, str]]:
        """What each hyperparameter is. None stands for the factor."""
        each = ["location", "scale", *["slope"] * self.n_covariates]
        if self.n_cells > 1:
            each.append("correlation")
        roles: list[tuple[Parameter | None, str]] = []
        for p in self.varying if self.pooled else ():
            roles += [(p, role) for role in each]
            if self.common_factor and p not in self.variances:
                roles.append((p, "loading"))
        if self.variances:
            roles.append((None, "scale"))
        if self.common_factor and self.n_cells > 1:
            roles.append((None, "correlation"))
        return roles + [(p, "location") for p in self.shared]

    @property
    def sizes(self) -> Sizes:
        return Sizes(len(self.roles), self.n_cells, len(self.varying) + self.common_factor, self.n_covariates)

    @property
    def start(self) -> np.ndarray:
        """Wide groups, so that at first each person is free to find their own best fit."""
        return np.array([float(role == "scale") for _, role in self.roles])

    @property
    def direct(self) -> list[int]:
        return [index for index, (p, _) in enumerate(self.roles) if p in self.shared]

    def log_prior(self, hyperparameters: Sequence[Value]) -> Value:
        """Locations, slopes and loadings are normal, scales half-normal, and correlations uniform."""
        terms = []
        for (_, role), x in zip(self.roles, hyperparameters, strict=True):
            if role == "scale":
                terms.append(normal_log_density(softplus(x)) + log_logistic(x))
            elif role == "correlation":
                terms.append(log_logistic(x) + log_logistic(-x))
            else:
                terms.append(normal_log_density(x))
        return sum(terms)

    def sample_hyperparameters(self, rng: np.random.Generator, count: int) -> np.ndarray:
        """Draws (draw, hyperparameter) from the prior."""
        draws = rng.standard_normal((count, len(self.roles)))
        for column, (_, role) in zip(draws.T, self.roles, strict=True):
            if role == "scale":
                column[:] = np.log(np.expm1(np.abs(column)))
            elif role == "correlation":
                column[:] = rng.logistic(size=count)
        return draws

    def groups(self, hyperparameters: Sequence[Value]) -> list[Group]:
        """One for each varying parameter."""
        groups = []
        for parameter in self.varying:
            centre, width = parameter.prior
            spread, own = width * parameter.spread, self._of(parameter, hyperparameters)
            if not self.pooled:
                groups.append(Group(centre, math.hypot(width, spread)))
                continue
            slopes = [width * slope for slope in own.get("slope", [])]
            group = Group(
                centre + width * own["location"][0],
                spread * softplus(own["scale"][0]),
                slopes,
                self._correlation(own),
            )
            if parameter in self.variances:
                log_sd = NOISE_WIDTH * softplus(self._of(None, hyperparameters)["scale"][0])
                pull = log_sd * parameter.link_per_log
                total = np.sqrt(group.scale**2 + pull**2)
                group = group._replace(scale=total, loading=pull / total, own_share=group.scale / total)
            elif self.common_factor:
                expected = 0.0 if parameter.unit == "none" else LOADING_CENTRE
                up = np.exp(expected + LOADING_WIDTH * own["loading"][0])
                group = group._replace(loading=(up - 1 / up) / (up + 1 / up), own_share=2 / (up + 1 / up))
            groups.append(group)
        return groups

    def deviate_correlations(self, hyperparameters: Sequence[Value]) -> list[Value]:
        """Between cells, for each deviate."""
        own = [group.correlation for group in self.groups(hyperparameters)]
        return [*own, self._correlation(self._of(None, hyperparameters))] if self.common_factor else own

    def parameter_correlations(
        self, hyperparameters: Sequence[Value], of_deviates: Sequence[Value] | None = None
    ) -> list[Value]:
        """Between cells, for each varying parameter on its link scale."""
        of_deviates = self.deviate_correlations(hyperparameters) if of_deviates is None else of_deviates
        pairs = zip(self.groups(hyperparameters), of_deviates, strict=False)
        return [group.own_share**2 * r + group.loading**2 * of_deviates[-1] for group, r in pairs]

    def conditional(
        self,
        hyperparameters: Sequence[Value],
        covariates: Sequence[Sequence[Value]],
        earlier: Sequence[Sequence[Value]],
    ) -> Conditional:
        here, groups = covariates[len(earlier)], self.groups(hyperparameters)
        before = [
            self.deviates_of(hyperparameters, x, cell) for x, cell in zip(covariates, earlier, strict=False)
        ]
        laws = [
            next_deviate([deviates[index] for deviates in before], r)
            for index, r in enumerate(self.deviate_correlations(hyperparameters))
        ]
        units = [group.scale * group.own_share for group in groups]
        if self.common_factor:
            units.append(1.0)
        scales = [unit * scale for unit, (_, scale) in zip(units, laws, strict=True)]

        def log_density(effects: Sequence[Value]) -> Value:
            deviates = self.deviates_of(hyperparameters, here, effects)
            return sum(
                student_log_density((z - centre) / scale, DEGREES + len(earlier))
                for z, (centre, scale) in zip(deviates, laws, strict=True)
            ) - sum(np.log(scale) for scale in scales)

        sds = [ROUGH_SD * scale for scale in scales]
        precision = diagonal_precision(sds)
        if self.common_factor:
            for index, group in enumerate(groups):
                pull = group.scale * group.loading
                precision[-1][index] = -pull * precision[index][index]
                precision[-1][-1] += pull**2 * precision[index][index]
                sds[index] = np.sqrt(sds[index] ** 2 + (pull * sds[-1]) ** 2)
        centres = self.effects_at(hyperparameters, here, [centre for centre, _ in laws])
        return Conditional(centres, sds, precision, log_density)

    def parameters(self, hyperparameters: Sequence[Value], effects: Sequence[Value]) -> list[Value]:
        links = {p.name: effect for p, effect in zip(self.varying, effects, strict=False)}
        for p, index in zip(self.shared, self.direct, strict=True):
            links[p.name] = p.prior[0] + p.prior[1] * hyperparameters[index]
        return [p.from_link(links[p.name]) if p.fixed is None else p.fixed for p in self.all_parameters]

    def effects_at(
        self, hyperparameters: Sequence[Value], covariates: Sequence[Value], deviates: Sequence[Value]
    ) -> list[Value]:
        """The effects of a person who has these deviates."""
        factor = deviates[-1] if self.common_factor else 0.0
        effects = [
            group.mean_at(covariates) + group.scale * (group.own_share * deviate + group.loading * factor)
            for group, deviate in zip(self.groups(hyperparameters), deviates, strict=False)
        ]
        return [*effects, factor + 0 * effects[0]] if self.common_factor else effects  # all of one shape

    def deviates_of(
        self, hyperparameters: Sequence[Value], covariates: Sequence[Value], effects: Sequence[Value]
    ) -> list[Value]:
        """The inverse of `effects_at`."""
        factor = effects[-1] if self.common_factor else 0.0
        deviates = [
            ((effect - group.mean_at(covariates)) / group.scale - group.loading * factor) / group.own_share
            for group, effect in zip(self.groups(hyperparameters), effects, strict=False)
        ]
        return [*deviates, factor] if self.common_factor else deviates

    def sample_deviates(self, rng: np.random.Generator, shape: tuple[int, ...]) -> np.ndarray:
        return rng.standard_t(DEGREES, (self.sizes.effects, *shape))

    def _of(self, owner: Parameter | None, hyperparameters: Sequence[Value]) -> dict[str, list[Value]]:
        own: dict[str, list[Value]] = {}
        for (parameter, role), x in zip(self.roles, hyperparameters, strict=True):
            if parameter is owner:
                own.setdefault(role, []).append(x)
        return own

    def _correlation(self, own: dict[str, list[Value]]) -> Value:
        if self.n_cells == 1:
            return 0.0
        lowest = -1 / (self.n_cells - 1)
        return lowest + (1 - lowest) * np.exp(log_logistic(own["correlation"][0]))
