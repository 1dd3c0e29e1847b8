"""Follow each refusal's suggestion in turn, to find one command that reads the data."""

import os
import time
from typing import Any

from painfit.data.options import merged
from painfit.data.questions import Question, as_flags, quoted
from painfit.data.read import read_trials
from painfit.data.sources import Data
from painfit.data.study import read_study
from painfit.errors import InputError

_MOST_STEPS, _MOST_SECONDS = 8, 10


def advise(data: Data, reading: dict[str, Any], first: Question) -> Question:
    """The refusal again, with those that would follow it and the command that answers them all."""
    reading = {name: value for name, value in reading.items() if value is not None}
    messages, answer, ending = [str(first)], first.answer, "With all that, the command so far is"
    stored = read_study(reading["study"]).reading if "study" in reading else {}
    started = time.monotonic()
    for _ in range(_MOST_STEPS):
        reading = _answered(reading, stored, answer)
        if time.monotonic() - started > _MOST_SECONDS:
            break
        try:
            read_trials(data, **reading)
        except InputError as error:
            if str(error) not in messages:
                messages.append(str(error))
                if answer := getattr(error, "answer", {}):
                    continue
        else:
            ending = "If that is right, this reads the data"
        break
    text = "\n\nThen: ".join(messages)
    return Question(f"{text}\n\n{ending}:\n  {_command(data, reading)}", reading)


def _answered(reading: dict[str, Any], stored: dict[str, Any], answer: dict[str, Any]) -> dict[str, Any]:
    reading = dict(reading)
    for name, value in answer.items():
        before = merged(stored, reading).get(name)
        if isinstance(value, list) and before and name != "levels":
            value = [*before, *value]
        reading[name] = merged({name: reading.get(name)}, {name: value})[name]
    for ours, theirs in answer.get("columns", {}).items():  # a column has one use
        reading["columns"] = {
            o: t for o, t in reading["columns"].items() if t != theirs or o == ours or t == "none"
        }
    if "ratings_where" in answer and "where" in reading:  # the one replaces the other
        where = merged({}, reading)["where"]
        reading["where"] = {
            name: values for name, values in where.items() if name not in answer["ratings_where"]
        }
    return reading


def _command(data: Data, reading: dict[str, Any]) -> str:
    places = data if isinstance(data, list | tuple) else [data]
    if not all(isinstance(item, str | os.PathLike) for item in (*places, reading.get("people", ""))):
        keywords = (
            f"{name}={'people' if name == 'people' else repr(value)}" for name, value in reading.items()
        )
        return f"painfit.check(data, {', '.join(keywords)})"
    options = merged({}, reading)
    schedule = [] if options.pop("need_ratings", True) else ["--schedule"]
    return " ".join(
        ["painfit check", *(quoted(str(place)) for place in places), as_flags(options), *schedule]
    )
