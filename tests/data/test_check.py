"""study.toml, the shared command-line options and `painfit check`."""

import re
import subprocess
import sys
from dataclasses import fields
from pathlib import Path
from typing import Any

import pytest
import typer
from pandas.testing import assert_frame_equal
from typer.testing import CliRunner

from painfit.api.check import check
from painfit.cli import options
from painfit.data.options import ReadOptions
from painfit.data.read import read_trials
from painfit.data.study import read_study
from painfit.errors import InputError

DOCS = Path(__file__).resolve().parents[2] / "docs/data.md"


def test_the_documented_study_file_and_options_that_override_it(saved):
    study = saved(
        re.search(r"```toml\n(.*?)```", DOCS.read_text(encoding="utf-8"), re.DOTALL)[1], "study.toml"
    )
    path = saved(
        "Subject,Heat,VAS,Other,question,phase\n1,low_stim,2,3,pain,test\n1,high_stim,-99,4,guess,test\n"
        "1,low_stim,5,5,pain,washout\npilot1,low_stim,1,1,pain,test\n"
    )
    table = read_trials(path, study=study).table
    assert table[["stimulus", "response_type"]].to_numpy().tolist() == [
        [1, "perception"],
        [3, "prediction"],
        [1, "perception"],
    ]
    assert table["rating"].fillna(-1).tolist() == [2, -1, -1]
    changed = read_trials(path, study=study, columns={"rating": "Other"}, rating_range=(0, 5))
    assert changed.table["rating"].dropna().tolist() == [3, 4] and changed.rating_range == (0, 5)
    assert read_study(study).analysis["models"] == ["RL", "eRL"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("ratings_range = [0, 10]", "Did you mean rating_range"),
        ("models = ['RL']", r"under \[fit\]"),
        ("rating_range = [10, 0]", "the lower first"),
        ("rating_range = '05'", "two numbers"),
        ("columns = 'VAS'", "pairs"),
        ("format = 'edf'", "must be one of"),
        ("fit = 3", "must be a table"),
        ("levels = low", "not valid TOML"),
        ("[columns]\nrating = 'VAS'\nrating_range = [0, 10]", "rating_range"),
    ],
)
def test_mistakes_in_a_study_file(saved, text, message):
    with pytest.raises(InputError, match=f"study.toml.*{message}"):
        read_study(saved(text, "study.toml"))


def test_a_command_gains_every_reading_option():
    app, received = typer.Typer(), {}

    @app.command()
    @options.reads_trials
    def command(name: str, reading: dict[str, Any], seed: int = 1) -> None:
        received.update(reading, name=name, seed=seed)

    line = "x --seed 2 --column rating=VAS --where a=1 --where a=2 --value b:c=d"
    line += " --missing -9 --rating-range -5 5"
    assert CliRunner().invoke(app, line.split()).exit_code == 0
    assert received == {
        "name": "x",
        "seed": 2,
        "columns": {"rating": "VAS"},
        "where": {"a": ["1", "2"]},
        "values": {"b": {"c": "d"}},
        "missing": ["-9"],
        "rating_range": (-5, 5),
    }
    assert "--column rating=VAS" in str(CliRunner().invoke(app, ["x", "--column", "VAS"]).exception)
    assert set(options._OPTIONS) == {option.name for option in fields(ReadOptions)} | {"study"}


def test_out_never_replaces_a_different_file(sequence, saved, tmp_path):
    out = tmp_path / "new/clean.csv"
    trials = check(sequence, out=out)
    check(out, out=out)
    with pytest.raises(InputError, match="something different"):
        check(sequence[:20], out=out)
    assert_frame_equal(read_trials(out).table, trials.table)


def test_the_command(sequence, saved):
    def run(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "painfit", "check", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")

    good = run(saved(sequence))
    assert good.returncode == 0 and "sequence task, 4 participants, 48 trials" in good.stdout
    assert not re.search(r"\| +(scipy|python_calamine|pyreadstat|pymatreader|matplotlib|numba)", good.stderr)
    bad = run(saved(sequence), "--rating-range", 0, 10)
    assert bad.returncode == 2 and "trials.csv, row 2" in bad.stderr and "Traceback" not in bad.stderr
