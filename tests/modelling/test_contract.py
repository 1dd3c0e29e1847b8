"""What every registered model owes: the likelihood of its equations, and the gradient of that likelihood."""

import numpy as np
import pytest
from scipy import stats
from studies_for_tests import awkward_study, problem_for

from painfit.engine.lanes import SINGLE
from painfit.engine.posterior import Posterior
from painfit.modelling.registry import MODELS, PUBLISHED
from painfit.studies.fitting.estimates import parameter_values

CASES = [
    *((name, {}) for name in MODELS),
    *((model.name, {"method": "published"}) for family in PUBLISHED.values() for model in family),
    *((f"{name}+habituation", {}) for name in ("eRL", "Random", "cue-trait")),
    *(("eRL", {"response": name}) for name in ("normal", "censored-normal", "student")),
    ("eRL", {"effects": "block", "share": ["learning_rate"], "fix": {"initial_expectation": 40}}),
]


def kalman_noises(p):
    """eps, s, v and w0, from the long-run values if those are what was fitted."""
    if "stochasticity" in p:
        return p.get("sensory_noise", 0), p["stochasticity"], p["volatility"], p["initial_uncertainty"]
    eps, v, w = p.get("sensory_noise_ratio", 0), p["volatility_ratio"], 1.0
    for _ in range(5000):
        w = w * (eps**2 + 1) / (eps**2 + 1 + w) + v**2
    assert w / (1 + w) == pytest.approx(p["learning_rate"])
    assert eps**2 / (eps**2 + 1 + w) == pytest.approx(p.get("expectation_weight", 0))
    return eps, 1, v, p["initial_uncertainty_ratio"] * np.sqrt(w)


def learner(name, p, block, stimuli):
    """Yields the expectation before, the percept, and the expectation after."""
    kalman, beliefs = name in ("KF", "eKF", "learned-KF"), {}
    eps, s, v, w0 = kalman_noises(p) if kalman else (0, 0, 0, 0)
    for cue, stimulus in zip(block.get("cue", [None] * len(block)), stimuli, strict=True):
        if name == "Random":
            yield (p["constant_rating"],) * 3
            continue
        start = p[f"initial_expectation[{cue}]" if cue else "initial_expectation"]
        before, w, drift = beliefs.get(cue, (start, w0**2, None))
        gamma, alpha = p.get("expectation_weight", 0), p.get("learning_rate", 0)
        if kalman:
            gamma, alpha = eps**2 / (eps**2 + s**2 + w), w / (s**2 + w)
            w = w * (eps**2 + s**2) / (eps**2 + s**2 + w) + v**2
        if name == "learned-fading":
            gamma /= 1 + ((stimulus - before) / p["fading_distance"]) ** 2
        percept = (1 - gamma) * stimulus + gamma * before
        if name == "learned-confirmation":
            alpha = p["confirming_rate"] if (percept > before) == (cue == "high") else p["conflicting_rate"]
        if name == "VKF":
            noise = p["observation_noise"] ** 2
            if drift is None:
                drift = p["initial_volatility"] ** 2
                w = np.roots([1, drift, -drift * noise]).max()
            alpha = (w + drift) / (w + drift + noise)
            new_w = (1 - alpha) * (w + drift)
            change = (alpha * (percept - before)) ** 2 + w + new_w - 2 * (1 - alpha) * w
            w, drift = new_w, drift + p["volatility_rate"] * (change - drift)
        after = before + alpha * (percept - before)
        beliefs[cue] = (after, w, drift)
        yield before, percept, after


def cued_sources(name, p, stimulus, q, d):
    """The rival sets of (centre, variance), each with its prior chance."""
    own = [(stimulus, p["stimulus_variance"])] + (
        [(p["trait_mean"], p["trait_variance"])] if "trait_mean" in p else []
    )
    if name == "stimulus":
        return [(1, own)]
    variance = p["cue_variance"]
    if name == "cue-mixture":
        spread = np.sqrt(variance + p["stimulus_variance"])
        return [
            (stats.norm.pdf(stimulus, level, spread), [*own, (level, variance)]) for level in (q - d, q + d)
        ]
    variance = (np.sqrt(variance) + p.get("spread_widening", 0) * d) ** 2
    variance *= 1 + ((stimulus - q) / p.get("fading_distance", np.inf)) ** 2
    return [(1, [*own, (q + p.get("spread_shift", 0) * d, variance)])]


def log_probability(response, p, rating, mean, sd):
    if np.isnan(rating):
        return 0.0
    law = stats.t(p["tail_degrees"], mean, sd) if "student" in response else stats.norm(mean, sd)
    if "censored" in response and rating in (0, 100):
        return law.logsf(100) if rating else law.logcdf(0)
    return law.logpdf(rating)


def reference(name, settings, p, block, stimuli):
    published = settings.get("method") == "published"
    response = settings.get("response", "normal" if published else "censored-student")
    name = name.removesuffix("+habituation")
    drift = p.get("sensitisation", 0) * (np.linspace(0, 1, 2 * len(block) + 1)[1::2] - 0.5)
    if MODELS[name].task == "cue":
        for row, stimulus in zip(block.itertuples(), stimuli + drift, strict=True):
            options = cued_sources(name, p, stimulus, row.cue_mean, row.cue_sd)
            if published:
                yield np.nan_to_num(
                    sum(stats.norm.logpdf(row.rating, c, np.sqrt(v)) for c, v in options[0][1])
                )
                continue
            terms = []
            for chance, sources in options:
                centres, precisions = np.array(sources)[:, 0], 1 / np.array(sources)[:, 1]
                mean, sd = np.average(centres, weights=precisions), precisions.sum() ** -0.5
                terms.append(chance * np.exp(log_probability(response, p, row.rating, mean, sd)))
            yield np.log(sum(terms) / sum(chance for chance, _ in options))
        return
    beliefs = learner(name, p, block, stimuli + drift)
    for row, shift, (before, percept, after) in zip(block.itertuples(), drift, beliefs, strict=True):
        mean = (after if row.response_type == "prediction" else percept) + shift * (name == "Random")
        sd = p["response_noise"] * (
            np.exp((1 - row.confidence) / p["confidence_scale"]) if "confidence" in block else 1
        )
        total = log_probability(response, p, row.rating, mean, sd)
        if "expectation" in block:
            total += log_probability(response, p, row.expectation, before, p["expectation_noise"])
        yield total


@pytest.mark.parametrize(
    ("name", "settings"), CASES, ids=[f"{n} {' '.join(map(str, s.values()))}" for n, s in CASES]
)
def test_likelihood_and_gradient(name, settings):
    rng = np.random.default_rng(1)
    task = MODELS[name.removesuffix("+habituation")].task
    problem = problem_for(awkward_study(task), name, **settings)
    posterior = Posterior.without_sites(problem.cohort, problem.population)
    hyperparameters = problem.population.start + rng.normal(
        0, 0.3, (1, problem.population.sizes.hyperparameters)
    )
    scores = rng.normal(0, 0.4, (1, *posterior.shape))

    parameters = parameter_values(
        problem.population, hyperparameters, posterior.effects(hyperparameters, scores)
    )
    ours = problem.cohort.record(parameters, ("log_likelihood",))[0, 0]
    table, expected = problem.scaled.trials.table, []
    centred = table["stimulus"] - table.groupby("participant")["stimulus"].transform("mean")
    for _, block in table.groupby(["participant", "block"]):
        values = parameters[0, problem.design.person[block.index[0]], problem.design.cell[block.index[0]]]
        p = {
            q.name: v for q, v in zip(problem.observer.parameters, values, strict=True)
        } | problem.observer.report(values)
        stimuli = (
            problem.scaled.columns["stimulus"][block.index] if settings.get("method") else block["stimulus"]
        )
        if "stimulus_gain" in p:
            stimuli = p["stimulus_level"] + p["stimulus_gain"] * centred[block.index] / centred.std(ddof=0)
        expected += reference(name, settings, p, block, stimuli.to_numpy())
    at_an_end = table.filter(["rating", "expectation"]).isin([0, 100]).any(axis=1).to_numpy()
    np.testing.assert_allclose(ours[~at_an_end], np.array(expected)[~at_an_end], rtol=1e-8, atol=1e-9)
    # The Student-t's tail area is an approximation, whose accuracy is tested on its own.
    np.testing.assert_allclose(ours[at_an_end], np.array(expected)[at_an_end], atol=4e-5)

    # Random sites, so that every term of the change to standard scores is differentiated too.
    sites = rng.normal(0, 0.03, posterior.sites.shape)
    sites[..., np.cumsum(np.arange(1, posterior.shape[2] + 1)) - 1] = 2.0
    posterior = Posterior(problem.cohort, problem.population, sites)
    point, n = np.append(hyperparameters, scores), hyperparameters.shape[1]

    def density(points):
        return posterior.log_density(points[:, :n], points[:, n:].reshape(-1, *posterior.shape)).sum(axis=1)

    steps = 1e-5 * np.eye(len(point))
    differences = (density(point + steps) - density(point - steps)) / 2e-5
    np.testing.assert_allclose(
        np.append(*posterior.gradient(hyperparameters, scores)), differences, rtol=1e-5, atol=1e-5
    )
    np.testing.assert_allclose(
        posterior.standardise(hyperparameters, posterior.effects(hyperparameters, scores)), scores, atol=1e-10
    )

    # The sampler's own kernels are in single precision.
    single = Posterior(problem.cohort, problem.population, sites, precision=SINGLE)
    np.testing.assert_allclose(
        single.log_density(hyperparameters, scores),
        posterior.log_density(hyperparameters, scores),
        rtol=1e-5,
        atol=1e-3,
    )
    np.testing.assert_allclose(
        np.append(*single.gradient(hyperparameters, scores)), differences, rtol=1e-3, atol=0.01
    )
