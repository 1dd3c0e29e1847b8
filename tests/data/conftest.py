import shlex
from typing import Any

import numpy as np
import pandas as pd
import pytest
import typer

from painfit.api.check import check
from painfit.cli.options import reads_trials
from painfit.errors import InputError

PEOPLE = ["007", "José", "p2", "p10"]


def _frame(rng, **columns):
    n = 12 * len(PEOPLE)
    stimulus = rng.choice([30.0, 40.0, 50.0, 60.0, 70.0], n)
    rating = (0.8 * stimulus + rng.normal(0, 4, n)).round(2)
    rating[3] = np.nan
    trials = {"participant": np.repeat(PEOPLE, 12), "trial": np.tile(np.arange(1, 13), len(PEOPLE))}
    return pd.DataFrame({**trials, "stimulus": stimulus, "rating": rating, **columns})


@pytest.fixture
def sequence():
    """Four people's trials, already in the canonical order."""
    rng = np.random.default_rng(1)
    return _frame(
        rng,
        condition=np.tile(np.repeat(["calm", "wild"], 6), 4),
        response_type=np.tile(["perception", "prediction"], 24),
        confidence=rng.random(48).round(3),
    )


@pytest.fixture
def cued():
    rng = np.random.default_rng(2)
    frame = _frame(rng, session=np.tile(np.repeat(["1", "2"], 6), 4), cue_sd=rng.choice([5.0, 10.0], 48))
    return frame.assign(cue_mean=frame["stimulus"] + rng.choice([-1, 1], 48) * frame["cue_sd"])


@pytest.fixture
def learned():
    rng = np.random.default_rng(3)
    return _frame(rng, cue=rng.choice(["low", "high"], 48), expectation=rng.uniform(0, 100, 48).round(1))


@pytest.fixture(scope="session")
def typed():
    """Reads trials as `painfit check` would, given the rest of its command line."""
    app = typer.Typer()

    @app.command()
    @reads_trials
    def command(data: list[str], reading: dict[str, Any]) -> None:
        results.append(check(data, **reading))

    results, parser = [], typer.main.get_command(app)

    def run(line):
        parser(shlex.split(line), standalone_mode=False)
        return results.pop()

    return run


@pytest.fixture(scope="session")
def follow(typed):
    """Does as a new user would: runs check and, if it refuses, pastes the command that it prints."""

    def run(path, options="", asked=None):
        try:
            trials = typed(f"{shlex.quote(str(path))} {options}")
        except InputError as error:
            message, found, command = str(error).rpartition("\n  painfit check ")
            if not found:
                raise
            assert asked is None or asked in message
            return typed(command)
        assert asked is None, "nothing was asked"
        return trials

    return run


@pytest.fixture
def saved(tmp_path):
    """Writes text, or a frame as CSV, and gives the path."""

    def save(content, name="trials.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        if not isinstance(content, str):
            tabs = name.endswith(".tsv")
            content = content.to_csv(index=False, sep="\t" if tabs else ",", na_rep="n/a" if tabs else "")
        path.write_bytes(content.encode(encoding))
        return path

    return save
