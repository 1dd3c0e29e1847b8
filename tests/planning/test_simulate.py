import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies_for_tests import PLAIN
from typer.testing import CliRunner

import painfit
from painfit.cli import app
from painfit.modelling.registry import MODELS


def true_values(study, index="participant"):
    return study.truth.pivot(index=index, columns="parameter", values="value")


@pytest.mark.parametrize("model", MODELS)
def test_every_model_gives_a_table_that_reads_back_as_its_task(model):
    study = painfit.simulate(model=model, participants=4, trials=16)
    read = painfit.check(study.table)
    assert read.task == MODELS[model].task
    assert read.table["rating"].between(0, 100).all()
    assert ("confidence" in read.table) == (read.task == "sequence")
    assert ("expectation" in read.table) == (read.task == "learned-cue")
    assert {d.name for d in MODELS[model].derived} <= set(study.truth["parameter"])


def test_ratings_follow_the_written_true_values():
    study = painfit.simulate(
        model="cue",
        participants=20,
        parameters={"stimulus_variance": (30, 10), "cue_variance": (60, 30)},
        response="normal",
        **PLAIN,
    )
    rows = study.table.join(true_values(study), on="participant")
    precision = 1 / rows["stimulus_variance"] + 1 / rows["cue_variance"]
    assert np.allclose(rows["cue_weight"], 1 / rows["cue_variance"] / precision)
    mean = rows["stimulus"] + rows["cue_weight"] * (rows["cue_mean"] - rows["stimulus"])
    assert stats.kstest((rows["rating"] - mean) * np.sqrt(precision), "norm").pvalue > 0.001


def test_stated_values_hold_in_the_studys_own_units():
    study = painfit.simulate(
        model="cue-trait",
        participants=3000,
        trials=1,
        sessions=2,
        rating_range=(0, 10),
        parameters={"trait_mean": (4, 1), "spread_shift": (0, 0.5)},
        differences={"trait_mean": 2},
        practice={"trait_mean": -1},
        correlation={"spread_shift": 0.5, "trait_mean": 1},
        missing_rate=0.2,
    )
    values = true_values(study, ["group", "session", "participant"])
    trait = values["trait_mean"].groupby(["group", "session"])
    assert trait.median().iloc[:3].tolist() == pytest.approx([4, 3, 6], abs=0.1)
    assert trait.std()["control", "1"] == pytest.approx(1, abs=0.08)
    first, second = values["spread_shift"].unstack("session").to_numpy().T
    # For any elliptical distribution, Kendall's tau is 2 arcsin(r) / pi.
    assert np.sin(stats.kendalltau(first, second).statistic * np.pi / 2) == pytest.approx(0.5, abs=0.05)
    assert stats.kurtosis(first) > 2
    assert study.table["rating"].isna().mean() == pytest.approx(0.2, abs=0.02)
    assert study.table["rating"].dropna().between(0, 10).all()
    written = study.population.set_index(["parameter", "statistic"])["value"]["trait_mean"]
    assert written[["median", "sd", "group[patient]", "session[2]"]].tolist() == pytest.approx(
        [4, 1, 2, -1], 1e-3
    )


def test_own_trials_keep_their_gaps_but_not_their_ratings(own_model):
    trials = painfit.design("cue", ["007", "b"]).assign(
        rating=lambda t: t["stimulus"].where(t["trial"] > 5) + 1, age=40
    )
    study = painfit.simulate(model=own_model, data=trials)
    other = painfit.simulate(model=own_model, data=trials.assign(rating=trials["rating"] + 3))
    pd.testing.assert_frame_equal(study.table, other.table)
    assert study.table["rating"].isna().tolist() == (trials["trial"] <= 5).tolist()
    assert (study.table["age"] == 40).all()
    assert true_values(study)["pull"].index.tolist() == ["007", "b"]
    in_tens = painfit.simulate(model=own_model, data=trials.assign(rating=trials["rating"] - 1))
    assert (in_tens.table["rating"].dropna() % 10 == 0).all() and (study.table["rating"] % 10 > 0).any()


def test_the_usual_people_have_errors_that_last_and_whole_numbers_on_a_short_scale():
    def lag_one(**options):
        table = painfit.simulate(model="Random", participants=20, rating_range=(0, 10), **options).table
        assert table["rating"].isin(range(11)).all()
        errors = table["rating"] - table.groupby("participant")["rating"].transform("mean")
        return errors.autocorr()

    assert abs(lag_one(**PLAIN)) < 0.06 and lag_one() > 0.3


def test_a_trials_two_ratings_have_independent_errors():
    table = painfit.simulate(model="learned-none", participants=60, response="normal", **PLAIN).table
    ratings = table[["rating", "expectation"]]
    errors = ratings - ratings.groupby([table["participant"], table["cue"], table["stimulus"]]).transform(
        "mean"
    )
    assert abs(errors.corr().iloc[0, 1]) < 0.12  # 5 standard errors


def test_each_level_of_a_fit_gives_its_own_population(fit_by_group):
    study = painfit.simulate(from_fit=fit_by_group, participants=60)
    table = study.table.eval("error = rating - stimulus")
    errors = table.groupby(["group", "participant"])["error"].std().groupby("group").median()
    assert errors.tolist() == pytest.approx([5, 20], rel=0.3)
    assert study.truth.groupby("group")["participant"].nunique().tolist() == [30, 30]


def test_the_command_writes_the_truth_beside_the_data_and_overwrites_nothing(tmp_path):
    out = tmp_path / "study.csv"
    command = ["simulate", "--task", "learned-cue", "--participants", "3", "--out", str(out)]
    command += ["--parameter", "initial_expectation[high]=70,0"]
    assert CliRunner().invoke(app, command).exit_code == CliRunner().invoke(app, command).exit_code == 0
    before, truth = out.read_bytes(), pd.read_csv(tmp_path / "study_truth.csv", index_col="parameter")
    assert truth.loc["initial_expectation[high]", "value"].tolist() == pytest.approx([70] * 3)
    assert len(painfit.check(out).table) == 3 * 48
    assert "something different" in str(CliRunner().invoke(app, [*command, "--seed", "2"]).exception)
    assert out.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"task": None}, "Say what to simulate"),
        ({"model": "eRL"}, "is for a table that has no cues"),
        ({"model": "cue,stimulus"}, "one model"),
        ({"parameters": {"nonsense": 1}}, "not a free parameter"),
        ({"parameters": {"cue_weight": 0.3}}, "follows from the other"),
        ({"parameters": {"trait_mean": 140}}, "from 0 to 100"),
        ({"parameters": {"trait_mean": (50, 80)}}, "SD of at most"),
        ({"parameters": {"trait_mean": (50, -1)}}, "a median and an SD"),
        ({"parameters": {"trait_mean": float("nan")}}, "finite"),
        ({"differences": {"trait_mean": -50}}, "from 0 to 100"),
        ({"differences": {"tail_degrees": 5}}, "must vary between people"),
        ({"practice": {"trait_mean": 5}}, "--sessions"),
        ({"sessions": 2, "correlation": 1.2}, "from 0 to 1"),
        ({"missing_rate": 1}, "--missing-rate"),
        ({"participants": 10**8}, "limit"),
        ({"trials": 0}, "at least 1"),
    ],
)
def test_impossible_requests_are_refused_with_the_reason(options, message):
    with pytest.raises(painfit.InputError, match=message):
        painfit.simulate(**{"task": "cue", "participants": 4} | options)
