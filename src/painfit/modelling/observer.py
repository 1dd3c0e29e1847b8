"""A model joined to a study: terms change the stimulus, the model believes, and terms change each answer."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from painfit.modelling.beliefs import Beliefs
from painfit.modelling.model import Derived, Model, Step, Values
from painfit.modelling.outcomes import Answer, ExpectationRating, FactorisedRating, Forecast, Rating
from painfit.modelling.parameter import Parameter, Value
from painfit.modelling.responses import Response
from painfit.modelling.terms.base import AnswerTerm, Memory, StimulusTerm, Term
from painfit.modelling.terms.habituation import LINEAR_DRIFT
from painfit.tasks import TASKS

LATENTS = ("expectation", "percept", "prediction_error", "learning_rate", "predicted_rating")
# The further columns of an observer that simulates: whether an answer is drawn, and what from.
DRAWN, UNIFORM, DEVIATE = "drawn", "uniform", "deviate of {}"
ANSWER = "answer to {}"  # the record of an outcome's value, whether drawn or given

Trial = dict[str, Value]


@dataclass(frozen=True)
class Observer:
    """The likelihood that the engine runs. Its fields are all that decides a kernel's code."""

    model: Model
    outcomes: tuple[Rating, ...]  # the pain rating first
    terms: tuple[Term, ...] = ()
    cues: tuple[str, ...] = ()  # their types
    overrides: tuple[Parameter, ...] = ()  # these replace the parameters of the same name
    cues_per_type: int = 1
    simulates: bool = False

    @property
    def name(self) -> str:
        return f"{self.model.name}+habituation" if LINEAR_DRIFT in self.terms else self.model.name

    @property
    def response(self) -> Response:
        return self.outcomes[0].response

    @property
    def factorised(self) -> bool:
        return isinstance(self.outcomes[0], FactorisedRating)

    @property
    def rates_expectations(self) -> bool:
        return any(isinstance(outcome, ExpectationRating) for outcome in self.outcomes)

    @cached_property
    def beliefs(self) -> Beliefs:
        return Beliefs(self.model, self.cues, self.cues_per_type)

    @property
    def stimulus_terms(self) -> list[StimulusTerm]:
        return [term for term in self.terms if isinstance(term, StimulusTerm)]

    def answer_terms(self, outcome: Rating) -> list[AnswerTerm]:
        terms = [term for term in self.terms if isinstance(term, AnswerTerm)]
        return [term for term in terms if term.outcomes is None or outcome.name in term.outcomes]

    @cached_property
    def parameters(self) -> tuple[Parameter, ...]:
        """Stored hyperparameters follow this order. A model's own parameter stands for one of its name."""
        every = self.beliefs.parameters + [q for term in self.stimulus_terms for q in term.parameters]
        for outcome in self.outcomes:
            every += outcome.parameters(self.beliefs.outline.step)
        for outcome in self.outcomes:
            every += [outcome.own(q) for term in self.answer_terms(outcome) for q in term.parameters]
        by_name: dict[str, Parameter] = {}
        for parameter in (*every, *self.response.parameters):
            by_name.setdefault(parameter.name, parameter)
        replaced = {parameter.name: parameter for parameter in self.overrides}
        return tuple(replaced.get(name, parameter) for name, parameter in by_name.items())

    def term_of(self, name: str) -> Term | None:
        """The term that a parameter belongs to."""
        for term in self.terms:
            if any(name in (q.name, o.own(q).name) for q in term.parameters for o in self.outcomes):
                return term
        return None

    @property
    def remembers_answers(self) -> bool:
        return any(term.memory for term in self.terms if isinstance(term, AnswerTerm))

    @property
    def reported(self) -> tuple[Parameter | Derived, ...]:
        return *(p for p in self.parameters if p.fixed is None), *self.model.derived

    def report(self, parameters: Sequence[Value]) -> dict[str, Value]:
        """Every reported quantity, from the values of `self.parameters`."""
        p = self.beliefs.named(self._by_name(parameters))
        return {quantity.name: p[quantity.name] for quantity in self.reported}

    @property
    def n_parameters(self) -> int:
        return len(self.parameters)

    @property
    def n_state(self) -> int:
        answer_terms = [term for outcome in self.outcomes for term in self.answer_terms(outcome)]
        return self.beliefs.n_state + sum(len(term.memory) for term in (*self.stimulus_terms, *answer_terms))

    @cached_property
    def columns(self) -> tuple[str, ...]:
        names = ["counts", "starts_block", *self.beliefs.columns]
        for outcome in self.outcomes:
            names += outcome.answer_columns
        if TASKS[self.model.task].learns:
            names.append("predicts")
        for term in self.terms:
            names += term.columns
        if self.simulates:
            names += [DRAWN, UNIFORM, *(DEVIATE.format(outcome.name) for outcome in self.outcomes)]
        return tuple(dict.fromkeys(names))

    @property
    def usual(self) -> dict[int, float]:
        rare = ("starts_block", *(outcome.answer_columns.end for outcome in self.outcomes))
        return {index: 0.0 for index, name in enumerate(self.columns) if name in rare}

    def step(
        self, parameters: Sequence[Value], state: list[Value], columns: list[Value]
    ) -> tuple[list[Value], Value, dict[str, Value]]:
        values, trial = self._by_name(parameters), dict(zip(self.columns, columns, strict=True))
        trial.setdefault("predicts", 0.0)
        p, earlier = self.beliefs.named(values), iter(state)

        felt, after = self._feel(p, trial, earlier)
        memories = {outcome: self._recall(outcome, p, trial, earlier) for outcome in self.outcomes}
        for outcome, own in memories.items():  # so that the step can read `last_rating`
            trial |= {f"{name}_{outcome.name}": value for memory in own for name, value in memory.items()}
        if "stimulus" in trial:
            trial["stimulus"] = felt
        step, beliefs = self.beliefs.step(values, earlier, trial)
        if "stimulus" not in trial:  # a model that ignores the stimulus still habituates
            step = _raised(step, felt)

        log_likelihoods, records = [], _latents(step) | {"felt_stimulus": trial.get("stimulus", np.nan)}
        for outcome in self.outcomes:
            plain = outcome.forecast(step, p, Values("column", trial))
            forecast, answer, remembered = self._answer(outcome, plain, p, trial, memories[outcome])
            after += remembered
            log_likelihoods.append((answer.given, outcome.log_probability(answer, forecast, step, p)))
            records |= {
                f"predicted_{outcome.name}": plain.expected,
                ANSWER.format(outcome.name): answer.value,
            }
        if len(self.outcomes) == 1:  # a trial with no answer does not count anyway
            ((_, total),) = log_likelihoods
        else:
            total = sum(given * log_likelihood for given, log_likelihood in log_likelihoods)
        return after + beliefs, trial["counts"] * total, records

    def _feel(self, p: Any, trial: Trial, earlier: Iterator[Value]) -> tuple[Value, list[Value]]:
        felt = trial.get("stimulus", 0.0)
        after: list[Value] = []
        for term in self.stimulus_terms:
            memory = _recalled(term, p, trial, earlier)
            felt = term.feel(felt, p, Values("column", trial), Values("memory", memory))
            after += memory.values()
        return felt, after

    def _own_parameters(self, outcome: Rating, p: Any) -> Values:
        """Those of an outcome's terms, by the names that the terms know."""
        parameters = [q for term in self.answer_terms(outcome) for q in term.parameters]
        return Values("parameter", {q.name: p[outcome.own(q).name] for q in parameters})

    def _recall(self, outcome: Rating, p: Any, trial: Trial, earlier: Iterator[Value]) -> list[Memory]:
        own = self._own_parameters(outcome, p)
        return [_recalled(term, own, trial, earlier) for term in self.answer_terms(outcome)]

    def _answer(
        self, outcome: Rating, forecast: Forecast, p: Any, trial: Trial, recalled: list[Memory]
    ) -> tuple[Forecast, Answer, list[Value]]:
        columns, terms = Values("column", trial), self.answer_terms(outcome)
        own = self._own_parameters(outcome, p)
        memories = [Values("memory", memory) for memory in recalled]
        for term, memory in zip(terms, memories, strict=True):
            forecast = term.adjust(forecast, own, columns, memory)

        answer = Answer(*(trial[name] for name in outcome.answer_columns))
        if self.simulates:
            value, end = outcome.draw(forecast, trial[DEVIATE.format(outcome.name)], trial[UNIFORM])
            drawn = trial[DRAWN]
            answer = Answer(
                np.where(drawn, value, answer.value), np.where(drawn, end, answer.end), answer.given
            )
        error = outcome.error(answer, forecast, p)
        after: list[Value] = []
        for term, memory in zip(terms, memories, strict=True):
            remembered = term.remember(answer, error, own, memory)
            after += [remembered[name] for name in term.memory]
        return forecast, answer, after

    def _by_name(self, parameters: Sequence[Value]) -> dict[str, Value]:
        return {parameter.name: value for parameter, value in zip(self.parameters, parameters, strict=True)}


def _recalled(term: Term, p: Any, trial: Trial, earlier: Iterator[Value]) -> Memory:
    start = term.start(p, Values("column", trial))
    return {name: np.where(trial["starts_block"], start[name], next(earlier)) for name in term.memory}


def _raised(step: Step, amount: Value) -> Step:
    alternative = step.alternative and (step.alternative[0] + amount, step.alternative[1])
    return replace(
        step, percept=step.percept + amount, prediction=step.prediction + amount, alternative=alternative
    )


def _latents(step: Step) -> dict[str, Value]:
    """Those that a model lacks are NaN."""
    percept = Forecast(step.percept, 0.0, step.alternative).expected
    expectation = np.nan if step.expectation is None else step.expectation
    return {
        "expectation": expectation,
        "percept": percept,
        "prediction_error": percept - expectation,
        "learning_rate": np.nan if step.learning_rate is None else step.learning_rate,
    }
