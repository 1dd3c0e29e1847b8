"""Which of carry-over, habituation and anchoring a job gets, and that they can be estimated."""

import numpy as np
import pytest
from studies_for_tests import PLAIN, awkward_study, learners, with_habits
from typer.testing import CliRunner

import painfit
from painfit import InputError
from painfit.cli import app
from painfit.data.read import read_trials
from painfit.studies.fitting.added_terms import choose_terms
from painfit.studies.fitting.preparation import make_observers, scale_trials
from painfit.studies.fitting.settings import Settings
from painfit.studies.planning import replicate_fits

ALL = {"habituation", "anchoring", "carry_over"}
SHORT = {"chains": 2, "warmup": 20, "draws": 20, "progress": False, "report": False}


def planned(table, model="Random", **settings):
    """Whether each term's main parameter is shared, and the notes."""
    trials = read_trials(table)
    settings = Settings.from_options({"models": model}, settings).for_data(trials)
    added, scaled = choose_terms(trials, settings), scale_trials(trials, settings.scaling)
    (observer,) = make_observers(settings.choices(trials.task), scaled, settings, added)
    names = ALL | {"site_habituation", "block_offset", "stimulus_gain"}
    free = [p for p in observer.parameters if p.fixed is None and p.name in names]
    return {p.name: p.shared for p in free}, " ".join(added.notes)


def in_blocks(length):
    return learners(3, 24).assign(block=lambda t: (t["trial"] - 1) // length)


def with_sites(sites):
    return learners(3, 24).assign(site=lambda t: sites(t["trial"]))


UNORDERED = awkward_study("cue").drop(columns="trial").sort_values(["participant", "stimulus", "cue_mean"])
ONE_LEVEL = learners(3, 24).assign(stimulus=47.0)


@pytest.mark.parametrize(
    ("table", "model", "kept", "note"),
    [
        (learners(3, 24), "Random", ALL, ""),
        (in_blocks(4), "Random", ALL | {"block_offset"}, ""),
        (
            in_blocks(3),
            "Random",
            set(),
            "under 4 trials, so the models leave out carry-over, habituation, anch",
        ),
        (UNORDERED, "stimulus", set(), "order of the trials is unknown, so the models leave out carry-over"),
        (ONE_LEVEL, "RL", ALL - {"anchoring"}, "no gain to estimate. With one stimulus level"),
        (with_sites(lambda trial: trial % 3), "Random", ALL | {"site_habituation"}, ""),
        (with_sites(lambda trial: trial), "Random", ALL, "site's own habituation cannot be told"),
        (with_sites(lambda trial: "arm"), "Random", ALL, "site's own habituation cannot be told"),
    ],
)
def test_a_term_that_the_data_cannot_inform_is_left_out_with_a_note(table, model, kept, note):
    terms, notes = planned(table, model)
    assert terms == {name: name == "block_offset" for name in kept}
    assert note in notes and bool(note) == bool(notes)


def test_people_with_few_ratings_share_the_terms_and_the_report_says_so():
    results = painfit.fit(learners(3, 19), models="Random", compare=False, **SHORT)
    assert set(results.group.query("statistic == 'shared'")["parameter"]) >= ALL
    assert not ALL & set(results.participants["parameter"])
    assert "so all share their carry-over, habituation, anchoring" in results.report.html
    assert planned(learners(3, 19), **PLAIN) == ({}, "")


def test_the_terms_recover_habits_made_by_other_code():
    table = learners(10, 80, weight=0, noise=0).assign(response_type="perception")
    table["rating"] = 15 + 5 * table["stimulus"] + 15 * np.exp(-(table["trial"] - 1) / 6)
    table = with_habits(table, anchoring=0.2, carry_over=0.7, noise=3)
    model = painfit.Model("felt", [], lambda state, p, trial: painfit.Step(trial.stimulus))
    options = SHORT | {"warmup": 200, "draws": 400, "compare": False}
    group = painfit.fit(table, models=model, **options).group
    found = group.query("statistic in ('median', 'shared')").set_index("parameter")
    truth = {"habituation": 15, "habituation_trials": 6, "anchoring": 0.2, "error_persistence": 0.7}
    for name, value in truth.items():
        assert abs(found.loc[name, "mean"] - value) < 3 * found.loc[name, "sd"] < 0.6 * value, name


@pytest.fixture
def fitted_terms(monkeypatch):
    """The terms of each replicate that `recover` or `power` fits."""
    real, found = replicate_fits.fit_problem, []

    def fit_problem(problem, *rest, **keywords):
        found.append(ALL & {p.name for p in problem.observer.parameters})
        return real(problem, *rest, **keywords)

    monkeypatch.setattr(replicate_fits, "fit_problem", fit_problem)
    return found


WITHOUT = "--without anchoring,carry-over"
SAMPLING = "--models Random --chains 2 --warmup 20 --draws 20 --no-report"


@pytest.mark.parametrize("how", [WITHOUT, "--study study.toml"])
def test_the_fit_command_leaves_out_what_it_is_told_to(how, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learners(3, 24).to_csv("trials.csv", index=False)
    (tmp_path / "study.toml").write_text('[fit]\nwithout = ["anchoring", "carry-over"]')
    CliRunner().invoke(app, f"fit trials.csv {SAMPLING} --no-compare {how} --out out")
    results = painfit.load("out")
    assert ALL & set(results.group["parameter"]) == {"habituation"}
    assert results.manifest["settings"]["without"] == ["anchoring", "carry-over"]
    assert ALL & set(painfit.simulate(from_fit="out").truth["parameter"]) == {"habituation"}


def test_the_simulate_command_leaves_out_what_it_is_told_to(tmp_path):
    command = f"simulate --model Random --participants 3 {WITHOUT} --out".split()
    assert CliRunner().invoke(app, [*command, str(tmp_path / "a.csv")]).exit_code == 0
    truth = (tmp_path / "a_truth.csv").read_text()
    assert {name for name in ALL if name in truth} == {"habituation"}


@pytest.mark.parametrize(("flag", "kept"), [("", ALL), (WITHOUT, {"habituation"})])
@pytest.mark.parametrize("job", ["recover", "power difference --difference constant_rating=5"])
def test_planning_simulates_and_fits_the_same_terms(job, flag, kept, fitted_terms, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    learners(6, 24).to_csv("trials.csv", index=False)
    CliRunner().invoke(app, f"{job} trials.csv {SAMPLING} --participants 6 --replicates 1 {flag} --out out")
    results = painfit.load("out")
    assert fitted_terms == [kept] and not results.diagnostics["failed"].any()
    assert ALL & set(results.population["parameter"]) == kept


def test_replicates_of_unordered_trials_are_fitted_as_those_would_be(fitted_terms):
    painfit.recover(data=UNORDERED, models="stimulus", replicates=1, **SHORT)
    assert fitted_terms == [set()]


def test_a_simulation_says_what_it_left_out():
    study = painfit.simulate(model="Random", data=in_blocks(3))
    assert not ALL & set(study.truth["parameter"]) and "under 4 trials" in " ".join(study.notes)


@pytest.mark.parametrize(
    "call",
    [
        lambda **options: painfit.fit(learners(3, 10), **options),
        lambda **options: painfit.simulate("cue", **options),
        lambda **options: painfit.recover("cue", **options),
        lambda **options: painfit.power("models", task="cue", **options),
    ],
)
def test_a_wrong_word_is_an_error(call):
    with pytest.raises(InputError, match=r"'carryover'\. Choose from carry-over, habituation, anchoring"):
        call(without="anchoring,carryover")


def test_plus_habituation_still_adds_a_linear_drift():
    table = learners(4, 40, weight=0, noise=2).assign(rating=lambda t: t["rating"] - 0.5 * (t["trial"] - 20))
    options = SHORT | {"warmup": 100, "draws": 200, "compare": False}
    results = painfit.fit(table, models="RL+habituation", without="habituation", **options)
    drift = results.group.query("parameter == 'sensitisation' and statistic == 'median'").iloc[0]
    assert drift["model"] == "RL+habituation" and drift["mean"] == pytest.approx(-20, abs=3)
    assert set(planned(table, "RL+habituation")[0]) >= ALL
