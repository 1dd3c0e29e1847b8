import numpy as np
import pandas as pd
import pytest
from studies_for_tests import PLAIN, learners

import painfit
from painfit.data.read import read_trials
from painfit.report.words import estimate
from painfit.studies.fitting.settings import Settings
from painfit.studies.reliability import job as reliability
from painfit.studies.reliability.joint import link_statistics, simulated_statistics

QUICK = {"chains": 2, "warmup": 150, "draws": 200, "progress": False}


def cued(people=40, visits=2, seed=0):
    """Stimulus variances that last but halve with practice, and cue variances drawn afresh."""
    rng = np.random.default_rng(seed)
    person, visit, _ = np.indices((people, visits, 50)).reshape(3, -1)
    stimulus_variance = np.exp(4.5 + 0.8 * rng.standard_normal(people))[person] / 2**visit
    cue_variance = np.exp(5 + rng.standard_normal((people, visits)))[person, visit]
    cue, spread = rng.choice([45.0, 50, 55], len(person)), rng.choice([10.0, 20], len(person))
    stimulus = cue + spread * rng.choice([-1, 1], len(person))
    precision = 1 / stimulus_variance + 1 / cue_variance
    percept = (stimulus / stimulus_variance + cue / cue_variance) / precision
    rating = np.clip(rng.normal(percept, precision**-0.5), 0, 100)
    columns = {"stimulus": stimulus, "cue_mean": cue, "cue_sd": spread, "rating": rating}
    return pd.DataFrame({"participant": person, "session": visit + 1, "sex": person % 2} | columns)


def plan(table, **settings):
    return reliability.plan_reliability(read_trials(table), Settings.from_options(PLAIN, settings))


def visits_of_learners():
    return pd.concat([learners(4, 20, seed).assign(session=seed + 1) for seed in (0, 1)], ignore_index=True)


@pytest.fixture(scope="module")
def results():
    table = cued().query("not (participant == 0 and session == 2)")
    table.loc[table.eval("participant == 1 and session == 1"), "rating"] = np.nan
    return painfit.reliability(table, models="cue", **QUICK | {"draws": 800})


def test_the_joint_model_tells_a_trait_from_a_state_and_finds_the_practice_effect(results):
    joint = results.reliability.query("estimator == 'joint'").set_index("parameter")
    lasting, fresh = joint.loc["stimulus_variance"], joint.loc["cue_variance"]
    assert lasting["icc"] > 0.8 and not lasting["barely_informed"]
    assert lasting["agreement"] < lasting["icc"] - 0.1
    assert fresh["icc_low"] < 0 < fresh["icc_high"] < 0.8
    assert results.effects.set_index("parameter").loc["stimulus_variance", "hdi_high"] < 0


def test_only_the_joint_model_keeps_people_who_came_once(results):
    rows = results.reliability
    counts = rows[["estimator", "n", "left_out"]].drop_duplicates().to_numpy().tolist()
    assert counts == [["joint", 40, 0], ["separate", 38, 2], ["published", 38, 2]]
    assert np.isfinite(rows[["icc", "icc_low", "icc_high", "repeatability"]]).all(axis=None)
    assert results.exclusions.iloc[-1].tolist() == ["No rating in a visit", 50, 1]


def test_published_repeatability_is_on_the_scale_of_0_to_10(results):
    squares = results.data.eval("(rating - stimulus) ** 2")
    sds = np.sqrt(squares.groupby([results.data["participant"], results.data["session"]]).mean()).unstack()
    closed_form = 1.96 * np.sqrt(2 * (sds.dropna() / 10).var(axis=1).mean())
    row = results.reliability.query("estimator == 'published' and parameter == 'stimulus_variance'")
    assert row["repeatability"].item() == pytest.approx(closed_form, rel=0.05)


def test_the_report_has_the_papers_figures_and_survives_saving(results, tmp_path):
    results.save(tmp_path, report=False)
    report = painfit.load(tmp_path).report
    for start in ("reliability", "visits", "retest", "example", "bland-altman"):
        assert any(name.startswith(start) for name in report.figures)
    icc, low, high = results.reliability[["icc", "icc_low", "icc_high"]].iloc[0]
    assert f"stimulus variance {estimate(icc, low, high)}" in report.html
    assert "which leaves out 2." in report.html


def test_a_visits_estimates_do_not_depend_on_the_other_visit():
    def estimates(table):
        found = painfit.reliability(
            table, models="cue", by="sex", **QUICK | PLAIN | {"warmup": 30, "draws": 20}
        )
        assert list(found.reliability["sex"].unique()) == ["0", "1"]
        return found.scores.groupby("session")["value"].apply(list)

    table = cued(6)
    before = estimates(table)
    after = estimates(table.assign(rating=table["rating"] / table["session"]))
    assert before["1"] == after["1"] and before["2"] != after["2"]


def stimuli_by_visit(table, scaling):
    stages = plan(table, scaling=scaling).stages[1:]
    return [stage.job.problems[0][1].scaled.columns["stimulus"].to_numpy() for stage in stages]


def test_visits_share_the_stimulus_scale_but_never_one_fitted_to_ratings():
    table = visits_of_learners()
    hotter = table.assign(stimulus=table["stimulus"] + 20 * table["session"])
    first, second = stimuli_by_visit(hotter, "model")
    assert first.max() < 0 < second.min()
    quieter = table.assign(rating=table["rating"] / table["session"])
    assert list(stimuli_by_visit(table, "two-step")[0]) == list(stimuli_by_visit(quieter, "two-step")[0])


@pytest.mark.parametrize(
    ("options", "estimators"),
    [
        ({}, ["joint", "separate", "separate", "published", "published"]),
        ({"method": "published"}, ["published", "published"]),
        ({"models": "cue-mixture"}, ["joint", "separate", "separate"]),
    ],
)
def test_which_fits_are_planned(options, estimators):
    stages = plan(cued(3), **{"models": "cue"} | options).stages
    assert [stage.estimator for stage in stages] == estimators
    assert all(len(stage.job.problems) == 1 for stage in stages)


def test_a_users_own_model_with_a_quantity_that_is_the_same_for_everyone():
    from painfit.modelling.model import Derived

    model = painfit.Model(
        "offset",
        [painfit.Parameter("bias", (-50, 50), (-10, 10), unit="points"), painfit.Parameter("gain", (0, 2))],
        lambda state, p, trial: painfit.Step(50 + p.gain * (trial.stimulus - 50) + p.bias),
        task="cue",
        derived=[Derived("loss", lambda p: 1 - p.gain)],
    )
    table = cued(8, visits=3)
    table["rating"] = (table["rating"] + 3 * table["participant"] - 12).clip(0, 100)
    found = painfit.reliability(table, models=model, share="gain,response_noise", **PLAIN, **QUICK)
    assert list(found.reliability["parameter"]) == ["bias", "bias"]
    assert found.reliability["icc"].min() > 0.8
    assert "'loss'. The score has no variance" in found.manifest["notes"][-1]


@pytest.mark.parametrize(("visits", "r"), [(2, -0.4), (2, 0.0), (2, 0.9), (3, 0.5)])
def test_stand_ins_match_a_large_population_from_scipy(visits, r):
    from scipy.stats import multivariate_t

    problem = plan(cued(3, visits), models="cue").stages[0].job.problems[0][1]
    population, share = problem.population, (r + 1 / (visits - 1)) / (1 + 1 / (visits - 1))
    hyperparameters = np.array(
        [np.log(share / (1 - share)) * (role == "correlation") for _, role in population.roles]
    )
    hyperparameters[2] = 1.0  # the second visit raises the stimulus variance
    hyperparameters[population.roles.index((None, "correlation"))] = 1.0  # overall noise has its own

    def deviates(r, seed):
        shape = np.full((visits, visits), r) + (1 - r) * np.eye(visits)
        return multivariate_t(np.zeros(visits), shape, 4, seed=seed).rvs(200_000)

    factor, links = deviates(population.deviate_correlations(list(hyperparameters))[-1], 9), []
    for seed, group in enumerate(population.groups(list(hyperparameters))):
        shifts = np.r_[0, group.slopes]
        mixed = np.sqrt(1 - group.loading**2) * deviates(r, seed) + group.loading * factor
        links.append(group.location + shifts - shifts.mean() + group.scale * mixed)
    stimulus, cue = (p.from_link(link) for p, link in zip(population.varying, links, strict=True))

    def iccs(values):
        covariance = np.cov(values.T)
        between, total = covariance[np.triu_indices(visits, 1)].mean(), np.diag(covariance).mean()
        return [between / total, between / (total + values.mean(axis=0).var(ddof=1))]

    def ours(statistics, name):
        own = statistics(problem, hyperparameters[None])[name]
        return [own["consistency"].item(), own["agreement"].item()]

    assert ours(link_statistics, "stimulus_variance") == pytest.approx(iccs(links[0]), abs=0.02)
    assert ours(simulated_statistics, "cue_weight") == pytest.approx(
        iccs(stimulus / (stimulus + cue)), abs=0.03
    )
    change = np.abs(np.sqrt(stimulus) - np.roll(np.sqrt(stimulus), 1, axis=1)) / 10
    repeatability = simulated_statistics(problem, hyperparameters[None])["stimulus_variance"][
        "repeatability"
    ].item()
    assert np.mean(change < repeatability) == pytest.approx(0.95, abs=0.015)


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: t[:80].drop(columns="session"), {}, "at least two visits"),
        (lambda t: t[t["session"] == 2], {}, "only one: 2"),
        (lambda t: t.assign(rating=t["rating"].where(t["session"] == 1)), {}, "only one: 1"),
        (lambda t: t.assign(participant=t["participant"] + t["session"].astype(str)), {}, "do not overlap"),
        (lambda t: t[t["participant"] < "002"], {}, "at least 3 people"),
        (lambda t: pd.concat([t, t[:20].assign(session=3)]), {}, "--where session=A"),
        (lambda t: t.assign(rating=40), {}, "no variance"),
        (lambda t: pd.concat([t, t[:80].assign(session=3)]), {}, "visits 1 and 3.*copy"),
        (lambda t: t, {"by": "session"}, "subgroups"),
        (lambda t: t, {"effects": "trial"}, "--by"),
    ],
)
def test_bad_studies_are_refused_before_sampling(monkeypatch, change, options, message):
    monkeypatch.setattr(reliability, "run_fits", lambda *_, **__: pytest.fail("it began to sample"))
    with pytest.raises(painfit.InputError, match=message):
        painfit.reliability(change(visits_of_learners()), **options)
