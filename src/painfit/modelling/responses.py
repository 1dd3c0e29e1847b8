"""Distributions of a rating around what the model says. Each works on numbers, arrays and traced values."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from painfit.modelling.parameter import Parameter, Value

LOG_ROOT_TWO_PI = 0.5 * math.log(2 * math.pi)

TAIL_DEGREES = Parameter(
    "tail_degrees",
    (2, 200),
    (2.5, 80),
    "degrees of freedom of the ratings' Student-t; below about 10, stray ratings are common",
    log=True,
    shared=True,
)


def normal_log_density(z: Value, p: Any = None) -> Value:
    return -0.5 * z * z - LOG_ROOT_TWO_PI


@cache
def _tail_polynomial() -> list[float]:
    """log(Φ(-x) e^(x²/2) / t) as a polynomial in 2t - 1, where t = 1 / (1 + x / 4)."""

    def curve(node: float) -> float:
        t = (node + 1) / 2
        x = 4 / t - 4
        if x < 30:
            return math.log(math.erfc(x / math.sqrt(2)) / 2 / t) + x * x / 2
        return math.log((1 - x**-2 + 3 * x**-4 - 15 * x**-6 + 105 * x**-8) / x / t) - LOG_ROOT_TWO_PI

    series = np.polynomial.chebyshev.chebinterpolate(np.vectorize(curve), 14)
    return [round(float(c), 12) for c in np.polynomial.chebyshev.cheb2poly(series)]


def _polynomial(x: Value, coefficients: list[Value]) -> Value:
    """Even and odd terms apart, so that a processor can work on both at once."""
    if len(coefficients) == 1:
        return coefficients[0]
    return _polynomial(x * x, coefficients[::2]) + x * _polynomial(x * x, coefficients[1::2])


def normal_log_tail(z: Value, side: Value, p: Any = None) -> Value:
    """The area below z if `side` is -1, and above it if 1."""
    x, is_small = np.abs(z), side * z > 0
    t = 1 / (1 + x / 4)
    exponent = _polynomial(2 * t - 1, _tail_polynomial()) - x * x / 2
    return np.log(np.where(is_small, t, 1 - t * np.exp(exponent))) + np.where(is_small, exponent, 0.0)


def _log_gamma(x: Value) -> Value:
    """Stirling's series, six steps further up, where it is exact to 1e-10 for x >= 1."""
    y = x + 6
    series = (1 / 12 - (1 / 360 - (1 / 1260 - 1 / (1680 * y * y)) / (y * y)) / (y * y)) / y
    return (y - 0.5) * np.log(y) - y + LOG_ROOT_TWO_PI + series - np.log(math.prod(x + i for i in range(6)))


def student_log_density(z: Value, degrees: Value) -> Value:
    constant = _log_gamma((degrees + 1) / 2) - _log_gamma(degrees / 2) - 0.5 * np.log(math.pi * degrees)
    return constant - (degrees + 1) / 2 * np.log(1 + z * z / degrees)


@cache
def _mills_table() -> list[list[float]]:
    """Tail area over density at x is (1 + x² / ν) t times a polynomial in 4t - 1, where t = 1 / (x + 2).

    Each row gives one of its coefficients, as a polynomial in 4 / ν - 1.
    """
    chebyshev, (nodes, weights) = np.polynomial.chebyshev, np.polynomial.legendre.leggauss(40)
    rows, columns = chebyshev.chebpts1(10), chebyshev.chebpts1(5)
    x, degrees = (4 / (rows + 1) - 2)[:, None, None], (4 / (columns + 1))[:, None]
    end = np.arctan2(np.sqrt(degrees), x)  # z = √ν cot(angle) turns the tail into a power of a sine
    heights = (np.sin(end * (nodes + 1) / 2) / np.sin(end)) ** (degrees - 1)
    values = (np.sqrt(degrees) * end * (x + 2) * heights) @ weights / 2
    by_row = np.linalg.solve(np.vander(rows, increasing=True), values)
    return np.linalg.solve(np.vander(columns, increasing=True), by_row.T).T.round(10).tolist()


def student_log_tail(z: Value, side: Value, degrees: Value) -> Value:
    """For 2 or more degrees of freedom. The relative error of the smaller tail is about 0.00002."""
    t, density, is_small = 1 / (np.abs(z) + 2), student_log_density(z, degrees), side * z > 0
    coefficients = [_polynomial(4 / degrees - 1, row) for row in _mills_table()]
    ratio = (1 + z * z / degrees) * t * _polynomial(4 * t - 1, coefficients)
    return np.log(np.where(is_small, ratio, 1 - ratio * np.exp(density))) + np.where(is_small, density, 0.0)


@dataclass(frozen=True)
class Response:
    """A distribution symmetric about zero. If `censored`, the ends of the scale collect its tails."""

    name: str
    description: str
    log_density: Callable[[Value, Any], Value]
    log_tail: Callable[[Value, Value, Any], Value]
    tail_mean: Callable[[Value, Any], Value]  # the mean beyond z, over the hazard at z
    widths: Callable[[np.random.Generator, tuple, Any], Value]  # times a normal deviate, each gives a draw
    censored: bool = False
    parameters: tuple[Parameter, ...] = ()


def _student_tail_mean(z: Value, p: Any) -> Value:
    return (p.tail_degrees + z * z) / (p.tail_degrees - 1)


_NORMAL = (normal_log_density, normal_log_tail, lambda z, p: 1.0, lambda rng, shape, p: 1.0)
_STUDENT = (
    lambda z, p: student_log_density(z, p.tail_degrees),
    lambda z, side, p: student_log_tail(z, side, p.tail_degrees),
    _student_tail_mean,
    lambda rng, shape, p: np.sqrt(p.tail_degrees / rng.chisquare(p.tail_degrees, shape)),
)
_ENDS = ", censored at the ends of the scale"
_HEAVY = "Student-t with estimated degrees of freedom"
RESPONSES = {
    response.name: response
    for response in (
        Response("normal", "normal", *_NORMAL),
        Response("censored-normal", "normal" + _ENDS, *_NORMAL, True),
        Response("student", _HEAVY, *_STUDENT, False, (TAIL_DEGREES,)),
        Response("censored-student", _HEAVY + _ENDS, *_STUDENT, True, (TAIL_DEGREES,)),
    )
}
DEFAULT_RESPONSE = "censored-student"
