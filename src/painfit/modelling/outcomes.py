"""What is measured on a trial. An outcome knows its columns, probability, draws and units."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, ClassVar, NamedTuple

import numpy as np
import pandas as pd

from painfit.errors import InputError
from painfit.modelling.model import Step
from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.responses import Response, normal_log_density

Range = tuple[float, float]

COARSE = range(2, 21)  # numbers of steps in a scale
ON_GRID = 0.9  # the share of answers that must be on its steps; a few people say "six and a half"
FEWEST_LEVELS, FEWEST_ANSWERS = 3, 20

RESPONSE_NOISE = Parameter(
    "response_noise",
    (0.2, 100),
    (2.5, 20),
    "scatter of ratings (at full confidence)",
    log=True,
    unit="points",
)
EXPECTATION_NOISE = replace(
    RESPONSE_NOISE, name="expectation_noise", description="scatter of expectation ratings"
)


@dataclass(frozen=True)
class Forecast:
    """What an answer is expected to be, before it is given."""

    mean: Value
    log_scale: Value
    rival: tuple[Value, Value] | None = None  # another mean, and the probability that it applies instead

    @property
    def expected(self) -> Value:
        return self.mean + self.rival[1] * (self.rival[0] - self.mean) if self.rival else self.mean

    def moved(self, move: Callable[[Value], Value]) -> "Forecast":
        return replace(self, mean=move(self.mean), rival=self.rival and (move(self.rival[0]), self.rival[1]))


class Answer(NamedTuple):
    value: Value  # on a scale of 0 to 100
    end: Value  # -1 at the bottom of the scale, 1 at the top, and otherwise 0
    given: Value  # 0 where it is missing


@dataclass(frozen=True)
class Rating:
    """The pain rating: of what was felt or, on a trial that asks for it, of what will come."""

    response: Response
    steps: int | None = None  # between the ends of a coarse scale: 10 for whole numbers from 0 to 10

    name: ClassVar[str] = "rating"  # its column in the trial table

    def parameters(self, step: Step) -> tuple[Parameter, ...]:
        return (RESPONSE_NOISE,) if step.noise is None else ()

    def own(self, parameter: Parameter) -> Parameter:
        """A term's parameter, as this outcome has it."""
        return parameter

    def forecast(self, step: Step, p: Any, trial: Any) -> Forecast:
        mean = np.where(trial.predicts, step.prediction, step.percept)
        rival = step.alternative and (
            np.where(trial.predicts, mean, step.alternative[0]),
            step.alternative[1],
        )
        return Forecast(mean, np.log(p.response_noise if step.noise is None else step.noise), rival)

    @property
    def censored(self) -> bool:
        """Whether an answer at an end of the scale means "this or beyond"."""
        return self.response.censored or self.steps is not None

    @property
    def answer_columns(self) -> Answer:
        return Answer(self.name, f"{self.name}_end", f"has_{self.name}")

    def from_table(self, table: pd.DataFrame, rating_range: Range) -> dict[str, pd.Series]:
        (low, high), values = rating_range, table[self.name]
        scaled = ((values - low) / (high - low) * 100).fillna(50.0)
        answer = Answer(scaled, (values >= high) * 1.0 - (values <= low), values.notna() * 1.0)
        return dict(zip(self.answer_columns, answer, strict=True))

    def in_study_units(self, values: np.ndarray, rating_range: Range) -> np.ndarray:
        low, high = rating_range
        rescaled = low + (high - low) * (values / 100)
        return rescaled.round(9) if self.steps else rescaled

    def log_jacobian(self, answer: Answer, step: Step, rating_range: Range) -> np.ndarray:
        """What a log density gains in going to the study's units. A probability gains nothing."""
        is_density = 0 if self.steps else 1 - np.abs(answer.end) if self.censored else 1
        return answer.given * is_density * np.log(100 / np.ptp(rating_range))

    def log_probability(self, answer: Answer, forecast: Forecast, step: Step, p: Any) -> Value:
        around = self._log_step_probability if self.steps else self._log_density
        main = around(answer, forecast.mean, forecast.log_scale, p)
        if not forecast.rival:
            return main
        rival_mean, share = forecast.rival
        return _log_mix(main, around(answer, rival_mean, forecast.log_scale, p), share)

    def error(self, answer: Answer, forecast: Forecast, p: Any) -> Value:
        """The answer less its forecast, or the mean of that if it is censored."""
        error = answer.value - answer.end * self._half_step - forecast.expected
        if not self.censored:
            return error
        z, response = error * np.exp(-forecast.log_scale), self.response
        hazard = np.exp(response.log_density(z, p) - response.log_tail(z, answer.end, p))
        beyond = answer.end * hazard * response.tail_mean(z, p) * np.exp(forecast.log_scale)
        return np.where(answer.end, beyond, error)

    def draw(self, forecast: Forecast, deviate: Value, uniform: Value) -> tuple[Value, Value]:
        """An answer's value and end, from a deviate of the response distribution and a uniform number."""
        mean = forecast.mean
        if forecast.rival:
            mean = np.where(uniform < forecast.rival[1], forecast.rival[0], mean)
        value, half = mean + np.exp(forecast.log_scale) * deviate, self._half_step
        end = (value >= 100 - half) - (value <= half)
        if self.steps:
            return 2 * half * sum(value > (2 * step + 1) * half for step in range(self.steps)), end
        return (np.clip(value, 0, 100) if self.censored else value), end

    @property
    def _half_step(self) -> float:
        return 50 / self.steps if self.steps else 0.0

    def _log_density(self, answer: Answer, mean: Value, log_scale: Value, p: Any) -> Value:
        z = (answer.value - mean) * np.exp(-log_scale)
        inside = self.response.log_density(z, p) - log_scale
        return (
            np.where(answer.end, self.response.log_tail(z, answer.end, p), inside)
            if self.censored
            else inside
        )

    def _log_step_probability(self, answer: Answer, mean: Value, log_scale: Value, p: Any) -> Value:
        """The tail beyond the step's nearer edge, less that beyond its farther one, which an end lacks."""
        error, per_scale = answer.value - mean, np.exp(-log_scale)
        distance = np.where(answer.end, answer.end * error, np.abs(error))
        near, far = (
            self.response.log_tail((distance + edge) * per_scale, 1.0, p)
            for edge in (-self._half_step, self._half_step)
        )
        return near + np.where(answer.end, 0.0, np.log(np.maximum(1 - np.exp(far - near), 1e-6)))


@dataclass(frozen=True)
class ExpectationRating(Rating):
    """The pain expected, rated before the stimulus."""

    name = "expectation"

    def parameters(self, step: Step) -> tuple[Parameter, ...]:
        return (EXPECTATION_NOISE,)

    def own(self, parameter: Parameter) -> Parameter:
        description = f"{parameter.description}, in expectation ratings"
        return replace(parameter, name=f"expectation_{parameter.name}", description=description)

    def forecast(self, step: Step, p: Any, trial: Any) -> Forecast:
        if step.expectation is None:
            raise InputError(
                "The data have expectation ratings, so the model must give Step(expectation=...)."
            )
        return Forecast(step.expectation, np.log(p.expectation_noise))


@dataclass(frozen=True)
class FactorisedRating(Rating):
    """The published cued likelihood: one normal density for each source, which is not normalised."""

    def log_jacobian(self, answer: Answer, step: Step, rating_range: Range) -> np.ndarray:
        return len(step.sources) * super().log_jacobian(answer, step, rating_range)

    def log_probability(self, answer: Answer, forecast: Forecast, step: Step, p: Any) -> Value:
        terms = [
            normal_log_density((answer.value - centre) / np.sqrt(variance)) - np.log(variance) / 2
            for centre, variance in step.sources
        ]
        return sum(terms)


def outcomes_for(
    response: Response, expectations: bool = False, factorised: bool = False, steps: int | None = None
) -> tuple[Rating, ...]:
    if factorised:
        return (FactorisedRating(response),)
    pain = Rating(response, steps)
    return (pain, ExpectationRating(response, steps)) if expectations else (pain,)


def coarse_steps(table: pd.DataFrame, rating_range: Range) -> int | None:
    """The number of steps in the scale, if nearly all answers lie on a coarse grid.

    Trials that are yet to be rated will be rated in whole numbers, if the scale has few of those.
    """
    (low, high), answers = rating_range, table.filter([Rating.name, ExpectationRating.name]).to_numpy(float)
    inside = (answers[(answers > low) & (answers < high)] - low) / (high - low)
    values, counts = np.unique(inside, return_counts=True)
    candidates = [int(high - low)] if high - low in COARSE else []
    if len(values) >= FEWEST_LEVELS and len(inside) >= FEWEST_ANSWERS:  # else a grid could be chance
        candidates += COARSE
    for steps in candidates:
        on_grid = np.abs(values * steps - np.round(values * steps)) < 0.01
        if counts[on_grid].sum() >= ON_GRID * len(inside):
            return steps
    return None


def _log_mix(first: Value, second: Value, share_of_second: Value) -> Value:
    top = np.maximum(first, second)
    return top + np.log(
        (1 - share_of_second) * np.exp(first - top) + share_of_second * np.exp(second - top) + 1e-100
    )
