"""A user's model is code: its versions are told apart, its faults named, and it runs only when asked for."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest
from studies_for_tests import PLAIN, learners, problem_for, with_habits
from typer.testing import CliRunner

import painfit
from painfit import InputError, Model, Parameter, Step
from painfit.cli import app
from painfit.modelling.registry import find_models
from painfit.modelling.sequence import ERL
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


def sticky_step(state, p, trial):
    return Step(trial.stimulus + p.stickiness * trial.has_last_rating * (trial.last_rating - trial.stimulus))


def test_a_step_that_reads_the_last_rating_fits_cross_validates_and_simulates():
    """It is anchoring by another name, so the built-in term must give the same answers."""
    table = learners(6, 40).eval("stimulus = 15 + 5 * stimulus").assign(response_type="perception")
    table = with_habits(table.assign(rating=table["stimulus"]), anchoring=0.4)
    table.loc[[0, 45], "rating"] = np.nan
    sticky = Model("sticky", [Parameter("stickiness", (-1, 1), (-0.3, 0.3))], sticky_step)
    felt = Model("felt", [], lambda state, p, trial: Step(trial.stimulus))
    options = QUICK | {"warmup": 200, "draws": 1000, "compare": True, "scaling": "none"}
    own = painfit.fit(table, models=sticky, **PLAIN, **options)
    built_in = painfit.fit(table, models=felt, without="carry-over,habituation", **options)
    stickiness = own.participants.query("parameter == 'stickiness'")["mean"].to_numpy()
    anchoring = built_in.participants.query("parameter == 'anchoring'")["mean"].to_numpy()
    assert stickiness == pytest.approx(anchoring, abs=0.015) and abs(stickiness.mean() - 0.4) < 0.08
    for name in ("comparison", "comparison_new_participant"):
        assert own.tables[name]["elpd"].item() == pytest.approx(built_in.tables[name]["elpd"].item(), abs=1.5)

    stated = {"stickiness": (0.6, 0), "response_noise": (2, 0)}
    made = painfit.simulate(model=sticky, from_fit=own, parameters=stated, participants=30).table
    pull = (made.groupby("participant")["rating"].shift() - made["stimulus"]).dropna()
    pull = pull[made["rating"].notna()]
    slope = np.polyfit(pull, (made["rating"] - made["stimulus"])[pull.index], 1)[0]
    assert slope == pytest.approx(0.6, abs=0.03)  # toward the simulated answer, not the real one


def renamed_learner(**shown):
    """eRL, with its state under another name."""

    def step(state, p, trial):
        percept = (1 - p.expectation_weight) * trial.stimulus + p.expectation_weight * state.belief
        after = state.belief + p.learning_rate * (percept - state.belief)
        return Step(percept, {"belief": after}, **{k: pick(state.belief, after) for k, pick in shown.items()})

    return Model("renamed", ERL.parameters, step, lambda p: {"belief": p.initial_expectation})


def log_likelihoods(model, table=TABLE):
    problem = problem_for(table, model, **PLAIN)
    values = [q.from_link(q.prior[0] + 0.3) for q in problem.observer.parameters]
    return problem.cohort.record(np.tile(values, (1, 3, 1, 1)), ("log_likelihood",))


@pytest.mark.parametrize(
    "shown", [{"expectation": lambda before, _: before}, {"prediction": lambda _, after: after}]
)
def test_a_renamed_state_predicts_the_same(shown):
    np.testing.assert_allclose(log_likelihoods(renamed_learner(**shown)), log_likelihoods(ERL))


@pytest.mark.parametrize("shown", [{}, {"expectation": lambda before, _: before / 2}])
def test_an_ambiguous_state_is_refused_only_if_people_made_predictions(shown):
    with pytest.raises(InputError, match=r"Give Step\(prediction="):
        log_likelihoods(renamed_learner(**shown))
    felt = TABLE.assign(response_type="perception")
    np.testing.assert_allclose(log_likelihoods(renamed_learner(**shown), felt), log_likelihoods(ERL, felt))
