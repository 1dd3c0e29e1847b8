from functools import partial

import pandas as pd
import pytest
from typer.testing import CliRunner

import painfit
from painfit.api import demo
from painfit.cli import app


def test_the_demo_finds_what_it_planted_and_can_run_twice(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(demo, "PARTICIPANTS", 20)
    short = {"chains": 2, "warmup": 80, "draws": 60}  # far too few to converge, and the demo must say so
    monkeypatch.setattr(demo, "fit", partial(demo.fit, compare=False, **short))
    monkeypatch.setattr(demo, "reliability", partial(demo.reliability, **short))
    first = painfit.demo(progress=False)
    assert first["sequence"].effects.set_index("parameter").loc["expectation_weight", "mean"] > 0

    again = CliRunner().invoke(app, ["demo"])
    assert again.exit_code == 3
    reports = [tmp_path / word for word in again.stdout.split() if word.endswith("report.html")]
    assert len(reports) == 3 and all(path.is_file() for path in reports)
    methods = (tmp_path / "painfit-demo/sequence/methods.txt").read_text(encoding="utf-8")
    assert methods == first["sequence"].report.methods
    assert "from 20 participants" in methods and "eLife" in methods and "<p>" not in methods
    assert pd.read_csv(tmp_path / "painfit-demo/data/simulated_cue.csv")["session"].nunique() == 2


def test_the_demo_leaves_other_files_alone(tmp_path):
    (tmp_path / "thesis.txt").write_text("mine")
    with pytest.raises(painfit.InputError, match="already holds"):
        painfit.demo(tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["thesis.txt"]
