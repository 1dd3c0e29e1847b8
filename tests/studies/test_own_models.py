"""A user's model is code: its versions are told apart, its faults named, and it runs only when asked for."""

import json
import shlex
from pathlib import Path

import pytest
from studies_for_tests import learners
from typer.testing import CliRunner

import painfit
from painfit import InputError
from painfit.cli import app
from painfit.modelling.registry import find_models
from painfit.studies.fitting import job
from painfit.studies.fitting.own_models import fingerprint

QUICK = {"chains": 2, "warmup": 20, "draws": 20, "compare": False, "progress": False, "report": False}
TABLE = learners(3, 10)
SOURCE = """
import numpy as np
import painfit

def step(state, p, trial):
    return painfit.Step(PERCEPT)

model = painfit.Model("mine", [painfit.Parameter("pull")], step)
"""
ORIGINAL = "p.pull * trial.stimulus"


def model_file(folder, percept=ORIGINAL):
    path = folder / "mine.py"
    path.write_text(SOURCE.replace("PERCEPT", percept))
    return path


@pytest.fixture
def fitted(tmp_path):
    painfit.fit(TABLE, tmp_path / "out", models=model_file(tmp_path), **QUICK)
    return tmp_path / "out"


def test_a_changed_model_is_another_job_and_a_new_comment_is_not(fitted, tmp_path):
    path = model_file(tmp_path)
    source = path.read_text()
    path.write_text("# a remark\n" + source)
    painfit.fit(TABLE, fitted, models=path, **QUICK)
    for old, new in (("p.pull *", "(1 - p.pull) *"), ('"pull"', '"pull", typical=(0.2, 0.4)')):
        path.write_text(source.replace(old, new))
        with pytest.raises(InputError, match="another version of your model"):
            painfit.fit(TABLE, fitted, models=path, **QUICK)


def test_norms_know_their_version_unless_they_are_of_format_1(fitted, tmp_path):
    painfit.norms(fitted, tmp_path / "norms.json")
    ((edited, _),) = find_models(model_file(tmp_path, "(1 - p.pull) * trial.stimulus"))
    for norms in (fitted, tmp_path / "norms.json"):
        with pytest.raises(InputError, match="another version of the model 'mine'"):
            painfit.score(TABLE, norms, models=edited)
    assert len(
        painfit.score(TABLE, tmp_path / "norms.json", models=model_file(tmp_path), progress=False).scores
    )
    manifest = json.loads((fitted / "manifest.json").read_text())
    del manifest["fits"]["mine"]["fingerprint"]
    (fitted / "manifest.json").write_text(json.dumps(manifest))
    assert len(painfit.score(TABLE, fitted, models=model_file(tmp_path), progress=False).scores)


def test_a_fingerprint_is_the_one_that_stored_norms_have(tmp_path):
    ((model, _),) = find_models(model_file(tmp_path))
    assert fingerprint(model) == "50958176185d8f10"


@pytest.mark.parametrize(
    ("percept", "cause"),
    [
        ("p.pull * np.log(trial.stimulus - 50)", r"invalid value on line 6 of .*mine\.py, `return painfit"),
        ("p.pull / (trial.trial - 4)", "divide by zero on line 6"),
        ("p.pull * 50 + np.random.normal()", "random numbers"),
    ],
)
def test_a_faulty_model_is_refused_with_the_cause_before_sampling(percept, cause, tmp_path, monkeypatch):
    monkeypatch.setattr(job, "fit_problem", lambda *_: pytest.fail("it sampled"))
    with pytest.raises(InputError, match=cause):
        painfit.fit(TABLE, models=model_file(tmp_path, percept), **QUICK)


def test_only_the_person_at_the_keyboard_can_name_code(fitted, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("my model.py").write_text("open('ran', 'w').close()\n" + SOURCE.replace("PERCEPT", ORIGINAL))
    Path("study.toml").write_text('[fit]\nmodels = ["my model.py"]\nwarmup = 20\ndraws = 20\ncompare = false')
    TABLE.to_csv("trials.csv", index=False)
    stored = painfit.load(fitted)
    stored.manifest["settings"]["models"] = ["my model.py"]
    with pytest.raises(InputError, match="Give its file with --models"):
        painfit.simulate(from_fit=stored)
    command = ["fit", "trials.csv", "--study", "study.toml", "--no-report", "--out", "results"]
    advice = str(CliRunner().invoke(app, command).exception).partition("If you trust it, add ")[2]
    assert advice and not Path("ran").exists()
    CliRunner().invoke(app, [*command, *shlex.split(advice)])
    assert Path("ran").exists() and list(painfit.load("results").fits) == ["mine"]
