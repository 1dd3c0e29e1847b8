"""Scoring new people, from norms to profile."""

import json
import shutil
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from studies_for_tests import PLAIN, awkward_study, learners
from typer.testing import CliRunner

import painfit
from painfit import InputError
from painfit.cli import app
from painfit.modelling.sequence import ERL
from painfit.studies.scoring.change import joint_p
from painfit.studies.scoring.norms_file import norms_bytes
from painfit.studies.scoring.reference import Reference

QUICK = {"chains": 2, "warmup": 100, "draws": 200, "progress": False, "report": False}
LONG = QUICK | {"warmup": 200, "draws": 1500}  # for a test that rests on the numbers
WEIGHT = "parameter == 'expectation_weight'"


def score(data, norms, out=None, **options):
    return painfit.score(data, norms, out, **{"progress": False, "report": False} | options)


def steady_scores(data, norms):
    """Means over several runs, which have less Monte Carlo error."""
    runs = pd.concat(score(data, norms, seed=seed).scores for seed in range(5))
    return runs.groupby(["model", "participant", "parameter"], as_index=False)[["mean", "sd"]].mean()


@pytest.fixture(scope="module")
def study():
    table = learners(12, 60, weight=np.linspace(0.15, 0.75, 12))
    return table.assign(participant="secret-" + table["participant"])


@pytest.fixture(scope="module")
def newcomer(study):
    return study[study["participant"] == "secret-008"]


@pytest.fixture(scope="module")
def folder(study, newcomer, tmp_path_factory):
    root = tmp_path_factory.mktemp("norms")
    study.drop(newcomer.index).to_csv(root / "secret-trials.csv", index=False)
    painfit.fit(root / "secret-trials.csv", root / "fit", models="RL,eRL", progress=False, report=False)
    return root / "fit"


@pytest.fixture(scope="module")
def norms(folder):
    return painfit.norms(folder)


def test_scores_equal_a_fit_that_includes_the_person(study, newcomer, norms):
    full = painfit.fit(study, models="eRL", compare=False, draws=2000, progress=False).participants
    both = steady_scores(newcomer, norms).merge(full, on=["model", "participant", "parameter"])
    assert len(both) == 10  # and eRL was the default, as the comparison preferred it
    assert ((both["mean_x"] - both["mean_y"]).abs() / both["sd_y"]).max() < 0.2
    assert (both["sd_x"] / both["sd_y"]).between(0.8, 1.25).all()


def test_percentiles_in_a_known_population_match_the_closed_form(newcomer, norms):
    record = painfit.norms(norms, models="eRL").records[0]
    record = record | {"draws": np.tile(record["draws"].mean(axis=0), (250, 1))}
    result = score(newcomer, replace(norms, records=[record]))
    population = Reference.from_record(record, []).population
    group = population.groups(list(record["draws"][0]))[1]
    effects = population.varying[1].to_link(result.fits["eRL"].posterior["expectation_weight"].values)
    expected = 100 * stats.t.cdf(effects.ravel(), 4, group.location, group.scale)
    row = result.scores.query(WEIGHT).iloc[0]
    assert row["percentile"] == pytest.approx(expected.mean(), abs=1)
    ends = row["percentile_low"], row["percentile_high"]
    assert ends == pytest.approx(np.percentile(expected, [2.5, 97.5]), abs=3)


def test_a_score_does_not_depend_on_who_else_is_scored(newcomer, norms):
    others = learners(3, 60, seed=4, weight=0.05, noise=2).eval("stimulus = 0.8 * stimulus + 20")
    alone, together = (steady_scores(table, norms) for table in (newcomer, pd.concat([newcomer, others])))
    both = alone.merge(together, on=["participant", "parameter"])
    assert ((both["mean_x"] - both["mean_y"]).abs() / both["sd_x"]).max() < 0.15


def test_too_few_trials_give_wide_intervals_and_say_so(newcomer, norms):
    full, few = score(newcomer, norms), score(newcomer.head(4), norms)
    assert few.scores.query(WEIGHT)["sd"].item() > 2 * full.scores.query(WEIGHT)["sd"].item()
    assert few.scores.query(WEIGHT)["barely_informed"].item()
    assert few.people["few_trials"].item() and not full.people["few_trials"].item()
    assert "Too few trials" in few.report.pages["profiles/secret-008.html"]


def test_ratings_unrelated_to_the_task_are_a_poor_fit(newcomer, norms):
    shuffled = newcomer.assign(
        participant="x", rating=np.random.default_rng(0).permutation(newcomer["rating"])
    )
    assert list(score(pd.concat([newcomer, shuffled]), norms).people["fit"]) == ["good", "poor"]


def test_the_command_writes_scores_and_a_safe_profile(newcomer, folder, tmp_path):
    newcomer.assign(participant="../<b>$x_$").to_csv(tmp_path / "new.csv", index=False)
    arguments = ["score", str(tmp_path / "new.csv"), "--norms", str(folder), "--out", str(tmp_path / "out")]
    done = CliRunner().invoke(app, arguments)
    assert done.exit_code == 0 and "eRL" in done.output
    wanted = "model participant parameter mean hdi_low hdi_high percentile percentile_low percentile_high"
    assert set(wanted.split()) <= set(pd.read_csv(tmp_path / "out" / "scores.csv"))
    (profile,) = (tmp_path / "out" / "profiles").iterdir()
    page = profile.read_text(encoding="utf-8")
    assert "research measure, not a diagnosis" in page and "../&lt;b&gt;$x_$" in page
    assert list(painfit.load(tmp_path / "out").report.pages.values()) == [page]
    assert isinstance(CliRunner().invoke(app, [*arguments, "--models", "RL"]).exception, InputError)


def test_the_file_scores_like_the_folder_and_names_nobody(newcomer, folder, tmp_path):
    file = tmp_path / "norms.json"
    assert CliRunner().invoke(app, ["norms", str(folder), "--out", str(file)]).exit_code == 0
    assert "secret" not in file.read_text()
    assert file.stat().st_size < 12 * sum(record["draws"].size for record in painfit.norms(file).records)
    pd.testing.assert_frame_equal(score(newcomer, file).scores, score(newcomer, folder).scores)
    with pytest.raises(InputError, match="already holds"):
        painfit.norms(folder, file, models="RL")


def nudged(text):
    whole = json.loads(text)
    whole["norms"]["records"][1]["draws"][5][0] += 0.5
    return json.dumps(whole)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: text[:5000], "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: "[1]", "not a norms file"),
        (lambda text: text.replace('"format_version":2', '"format_version":3'), "newer painfit"),
        (lambda text: text.replace('"records"', '"others"'), "'records' is missing"),
        (nudged, "changed after it was written"),
    ],
)
def test_a_damaged_file_is_refused_with_the_cause(newcomer, norms, tmp_path, damage, cause):
    (tmp_path / "norms.json").write_text(damage(norms_bytes(vars(norms)).decode()))
    with pytest.raises(InputError, match=cause):
        score(newcomer, tmp_path / "norms.json")


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("draws", [[0.0, 1.0]], "draws do not suit"),
        ("draws", [[np.nan]], "'draws' is not valid"),
        ("rating_range", "ab", "damaged"),
        ("response", "other", "'response' is not valid"),
        ("coding", {}, "damaged"),
        ("derived", [{"name": "x", "description": "", "unit": "feet"}], "'unit' is not valid"),
        ("base_model", "mine.py", "Give its file with --models"),
    ],
)
def test_a_right_checksum_does_not_excuse_wrong_contents(newcomer, norms, tmp_path, name, value, cause):
    contents = vars(norms) | {"records": [record | {name: value} for record in norms.records]}
    (tmp_path / "norms.json").write_bytes(norms_bytes(contents))
    with pytest.raises(InputError, match=cause):
        score(newcomer, tmp_path / "norms.json")


def test_a_fit_is_paired_with_its_own_diagnostics(folder):
    results = painfit.load(folder)
    rows = results.diagnostics.iloc[::-1]
    results.tables["diagnostics"] = rows.assign(converged=rows["model"] == "RL")
    assert {r["model"]: r["converged"] for r in painfit.norms(results).records} == {"RL": True, "eRL": False}


def test_a_damaged_folder_is_refused(newcomer, folder, tmp_path):
    shutil.copytree(folder, tmp_path / "copy")
    (tmp_path / "copy" / "fits" / "eRL.nc").write_bytes(b"short")
    with pytest.raises(InputError, match="missing or damaged"):
        score(newcomer, tmp_path / "copy")


def test_other_tasks_scales_units_and_models_are_refused(newcomer, norms):
    for data, options, cause in [
        (awkward_study("cue"), {}, "is from the cued task"),
        (newcomer.eval("rating = rating / 10"), {"rating_range": (0, 10)}, "rating scale of 0 to 100"),
        (newcomer.eval("stimulus = stimulus * 10"), {}, "units or the task seem to differ"),
        (newcomer, {"models": "KF"}, "not fitted with KF. Choose from RL, eRL"),
    ]:
        with pytest.raises(InputError, match=cause):
            score(data, norms, **options)


def test_unpooled_results_are_no_norms():
    table = awkward_study("cue")
    with pytest.raises(InputError, match="no group to compare with"):
        score(table, painfit.fit(table, models="stimulus", method="published", compare=False, **QUICK))


def test_published_norms_scale_each_person_alone(study, newcomer):
    fitted = painfit.fit(study, models="RL", method="published", compare=False, **LONG)
    both = score(newcomer, fitted).scores.merge(fitted.participants, on=["participant", "parameter"])
    assert ((both["mean_x"] - both["mean_y"]).abs() / both["sd_y"]).max() < 0.5
    with pytest.raises(InputError, match="two stimulus levels"):
        score(pd.concat([newcomer, newcomer.head(1).assign(participant="brief")]), fitted)


def test_a_users_model_must_be_given_again(study, newcomer):
    mine = replace(ERL, name="mine")
    fitted = painfit.fit(study, models=mine, compare=False, **PLAIN, **QUICK)
    with pytest.raises(InputError, match="Give its file with --models"):
        score(newcomer, fitted)
    assert set(score(newcomer, fitted, models=mine).scores["model"]) == {"mine"}


@pytest.mark.parametrize("how", ["by", "effects"])
def test_percentiles_are_within_the_persons_own_group(how, tmp_path):
    table = learners(16, 80, weight=np.r_[np.linspace(0.1, 0.3, 8), np.linspace(0.6, 0.8, 8)], noise=3)
    table["group"] = np.where(table["participant"] < "008", "control", "patient")
    fitted = painfit.fit(table, models="eRL", compare=False, **{how: "group"}, **PLAIN, **QUICK)
    new = learners(1, 80, seed=5, weight=0.45, noise=3)
    twice = pd.concat(new.assign(participant=group, group=group) for group in ("control", "patient"))
    painfit.norms(fitted, tmp_path / "norms.json")
    places = score(twice, tmp_path / "norms.json").scores.query(WEIGHT).set_index("participant")["percentile"]
    assert places["control"] > 80 and places["patient"] < 20
    with pytest.raises(InputError, match=r"needs .* column"):
        score(new, fitted)
    with pytest.raises(InputError, match="only control, patient"):
        score(new.assign(group="other"), fitted)


@pytest.mark.parametrize(
    ("columns", "smallest"),
    [
        ({"a": ["Ann"] + ["others"] * 11}, 1),
        ({"a": [1] + [0] * 11}, 1),
        ({"a": [2.5] * 2 + [1] * 5 + [0] * 5}, 2),
        ({"a": [0] + [1] * 5 + [0] * 6, "b": [0] + [0] * 5 + [1] * 6}, 1),
        ({"a": [1] * 3 + [0] * 9, "b": range(30, 42)}, 3),
    ],
)
def test_a_category_of_under_three_is_not_exported_however_it_is_coded(columns, smallest, tmp_path):
    table = learners(12, 8).assign(**{name: np.repeat(values, 8) for name, values in columns.items()})
    short = QUICK | PLAIN | {"warmup": 20, "draws": 10, "compare": False}
    fitted = painfit.fit(table, models="Random", effects=" + ".join(columns), **short)
    assert painfit.norms(fitted).records[0]["smallest_category"] == smallest
    with pytest.raises(InputError, match="would describe individuals") if smallest < 3 else nullcontext():
        painfit.norms(fitted, tmp_path / "n.json")
    assert (tmp_path / "n.json").exists() == (smallest == 3)


def test_categories_are_counted_within_each_level_of_by():
    table = learners(8, 8).assign(
        sex=np.repeat(list("ffffmmmm"), 8), drug=np.repeat([1, 0, 0, 0, 1, 1, 0, 0], 8)
    )
    short = QUICK | PLAIN | {"warmup": 20, "draws": 10, "compare": False}
    fitted = painfit.fit(table, models="Random", by="sex", effects="drug", **short)
    assert [record["smallest_category"] for record in painfit.norms(fitted).records] == [1, 2]


@pytest.mark.parametrize(
    ("task", "model", "column", "unmeasured"),
    [
        ("sequence", "RL", "confidence", "confidence_scale"),
        ("learned-cue", "learned-fixed", "expectation", "expectation_noise"),
    ],
)
def test_ratings_that_the_norms_had_may_be_absent(task, model, column, unmeasured):
    table = awkward_study(task, 5)
    fitted = painfit.fit(table, models=model, compare=False, **PLAIN, **QUICK)
    result = score(table[table["participant"] == "p0"].drop(columns=column), fitted)
    assert f"no {column} ratings" in result.people["caution"].item()
    assert result.scores.set_index("parameter").loc[unmeasured, "barely_informed"]


def visits(first, second, people=1, seed=0, trials=100):
    return pd.concat(
        learners(people, trials, seed + index, weight, noise=3).assign(session=str(index + 1))
        for index, weight in enumerate((first, second))
    )


def test_change_is_judged_against_measurement_error(norms):
    result = score(visits([0.2, 0.5], [0.7, 0.5], people=2), norms)
    changed, _ = result.change.query(WEIGHT).itertuples()
    assert changed.reliable and changed.hdi_low < 0.5 < changed.hdi_high
    assert not result.change.query("participant == '001'")["reliable"].any()
    assert "cannot say whether a change is more than practice" in result.report.pages["profiles/000.html"]


def test_practice_is_not_reliable_change():
    weights = np.linspace(0.1, 0.35, 32)
    joint = painfit.reliability(
        visits(weights, weights + 0.4, 32, seed=10), models="eRL", **LONG | {"draws": 600}
    )
    ordinary, against = (
        score(visits([0.25, 0.6], [0.65, 0.15], people=2, trials=300), joint)
        .change.query(WEIGHT)
        .itertuples()
    )
    assert ordinary.exceeds_error and not ordinary.reliable
    assert ordinary.expected_change == pytest.approx(0.4, abs=0.1)
    assert against.reliable and against.judged_against == "ordinary variation"
    assert set(score(learners(1), joint).scores["session"]) == {"1"}


def test_the_test_of_change_counts_independent_scores_and_not_copies():
    draws = np.random.default_rng(0).standard_normal((5, 100_000)) + 2
    single = 2 * stats.norm.sf(2)
    assert joint_p(draws) == pytest.approx(1 - (1 - single) ** 5, rel=0.06)
    assert joint_p(draws[[0, 0]] * [[1], [-3]]) == pytest.approx(single, rel=0.06)
