"""Nothing is dropped or ignored in silence."""

import numpy as np
import pytest
from studies_for_tests import learners
from typer.testing import CliRunner

import painfit
from painfit.cli import app

SHORT = "--models Random --chains 2 --warmup 20 --draws 20 --no-report"


@pytest.mark.parametrize(
    "command",
    [
        f"fit trials.csv {SHORT} --no-compare",
        f"reliability trials.csv {SHORT}",
        "score trials.csv --norms norms --no-report",
        "simulate trials.csv --model Random",
        f"recover trials.csv {SHORT} --replicates 1",
        f"power difference trials.csv {SHORT} --replicates 1 --participants 6 --difference constant_rating=5",
    ],
)
def test_every_command_prints_its_exclusions_and_notes(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = learners(6, 12).assign(session=np.tile(np.repeat([1, 2], 6), 6))
    if "norms" in command:
        painfit.fit(table, "norms", models="Random", warmup=20, draws=20, report=False, progress=False)
    table.loc[0, "stimulus"] = np.nan
    table.rename(columns={"rating": "VAS"}).to_csv("trials.csv", index=False)
    done = CliRunner().invoke(app, [*command.split(), "--column", "rating=VAS", "--out", "out.csv"])
    assert "Excluded 1 row from 1 participant: No stimulus" in done.output
    assert "Note: Read VAS as rating." in done.output


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: painfit.simulate("cue", priors={"nothing": [1, 2]}), "no use for 'priors'"),
        (lambda: painfit.recover("cue", by="session"), "no use for 'by'"),
        (lambda: painfit.power("icc", models="eRL"), "no use for 'models'"),
        (lambda: painfit.power("reliability", task="cue", effects="age"), "no use for 'effects'"),
        (lambda: painfit.fit(painfit.check(learners(3, 10)), visits="a,b"), "'visits' comes too late"),
        (lambda: painfit.fit(learners(3, 10), models=","), "names no model"),
    ],
)
def test_an_option_that_would_do_nothing_is_an_error(call, cause):
    with pytest.raises(painfit.InputError, match=cause):
        call()
