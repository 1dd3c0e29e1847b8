"""What every registered model owes: the likelihood of its equations, and the gradient of that likelihood."""

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, linalg, stats
from studies_for_tests import PLAIN, awkward_study, problem_for

from painfit.data.read import read_trials
from painfit.engine.lanes import SINGLE
from painfit.engine.posterior import Posterior
from painfit.modelling.outcomes import coarse_steps
from painfit.modelling.registry import MODELS, PUBLISHED
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.predictive import draw_ratings, random_columns, simulating

# Terms take longer to compile than a model does, so they join one model of each shape.
WITH_TERMS = ("eRL", "Random", "cue-trait", "learned-RL")
CASES = [
    *((name, "", {} if name in WITH_TERMS else PLAIN) for name in MODELS),
    *((model.name, "", {"method": "published"}) for family in PUBLISHED.values() for model in family),
    ("eRL+habituation", "", {"without": "carry-over"}),
    *((f"{name}+habituation", "", PLAIN) for name in ("Random", "cue-trait")),
    *(("eRL", "", {"response": name, **PLAIN}) for name in ("normal", "student")),
    (
        "eRL",
        "",
        {"effects": "block", "share": ["learning_rate"], "fix": {"initial_expectation": 40}, **PLAIN},
    ),
    ("eRL", "sites, one block", {"response": "censored-normal"}),
    ("Random", "tens", {}),
    ("cue-mixture", "tens", {"response": "normal"}),
    ("learned-fixed", "tens", PLAIN),
]


def study_for(task, kind=""):
    table = awkward_study(task)
    if "sites" in kind:
        table["site"] = np.random.default_rng(0).choice(["arm", "leg", "hand"], len(table))
    if "one block" in kind:
        table = table.assign(block="a", trial=table.groupby("participant").cumcount())
    if "tens" in kind:
        answers = list(table.filter(["rating", "expectation"]))
        table[answers] = table[answers].round(-1)
    return table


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


def habituation(p, block):
    """What each stimulus gains: a decay over the block and one over each site, and a line."""
    n = len(block)
    gain = p.get("sensitisation", 0) * (np.linspace(0, 1, 2 * n + 1)[1::2] - 0.5)
    for name, places in (("habituation", [0] * n), ("site_habituation", list(block.get("site", [0] * n)))):
        if name in p:
            earlier = np.array([places[:t].count(places[t]) for t in range(n)])
            rate = 1 / p[f"{name}_trials"]
            gain += p[name] * (np.exp(-rate * earlier) - np.exp(-rate * earlier.mean()))
    return gain


def error_covariance(p, n, prefix=""):
    """AR(1) + white + offset, in units of the noise."""
    share, kept, offset = (
        p.get(prefix + name, 0) for name in ("carry_over", "error_persistence", "block_offset")
    )
    return share * linalg.toeplitz(kept ** np.arange(n)) + (1 - share) * np.eye(n) + offset**2


def forecasts(name, p, block, stimuli):
    """For each outcome, each trial's rival (chance, mean) pairs and SD, before any earlier answer counts."""
    gain, pain, expected = habituation(p, block), [], []
    if MODELS[name].task == "cue":
        for row, stimulus in zip(block.itertuples(), stimuli + gain, strict=True):
            options, rivals = cued_sources(name, p, stimulus, row.cue_mean, row.cue_sd), []
            for chance, sources in options:
                centres, precisions = np.array(sources)[:, 0], 1 / np.array(sources)[:, 1]
                rivals.append((chance / sum(c for c, _ in options), np.average(centres, weights=precisions)))
            pain.append((rivals, precisions.sum() ** -0.5))
        return {"rating": pain}
    beliefs = learner(name, p, block, stimuli + gain)
    for row, shift, (before, percept, after) in zip(block.itertuples(), gain, beliefs, strict=True):
        mean = (after if row.response_type == "prediction" else percept) + shift * (name == "Random")
        doubt = (1 - row.confidence) / p["confidence_scale"] if "confidence" in block else 0
        pain.append(([(1, mean)], p["response_noise"] * np.exp(doubt)))
        expected.append(([(1, before)], p.get("expectation_noise")))
    return {"rating": pain} | ({"expectation": expected} if "expectation" in block else {})


def log_probabilities(answers, forecasts, p, prefix, response, half_step):
    """With no filter: each error is conditioned on all earlier ones, through their covariance."""
    law = stats.t(p["tail_degrees"]) if "student" in response else stats.norm()
    covariance, errors, last = error_covariance(p, len(answers), prefix), {}, None
    for t, (answer, (rivals, sd)) in enumerate(zip(answers, forecasts, strict=True)):
        if np.isnan(answer):
            yield 0.0
            continue
        chances, means = np.array(rivals).T
        if last is not None:
            means = means + p.get(f"{prefix}anchoring", 0) * (last - means)
        seen = list(errors)
        weights = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen, t])
        carried = weights @ list(errors.values())
        spread = np.sqrt(covariance[t, t] - weights @ covariance[seen, t])
        z, half = (answer - means - carried) / (sd * spread), half_step / (sd * spread)
        surprise = chances @ z
        if answer in (0, 100) and (half_step or "censored" in response):
            side = 1 if answer else -1
            each, edge = law.sf(side * z - half), side * surprise - half
            if prefix + "carry_over" in p:  # all that is known of the error is its mean beyond the edge
                beyond = integrate.quad(
                    lambda x, at: x * np.exp(law.logpdf(x) - law.logsf(at)), edge, np.inf, (edge,)
                )
                surprise = side * beyond[0]
        elif half_step:
            each = law.sf(np.abs(z) - half) - law.sf(np.abs(z) + half)
        else:
            each = law.pdf(z) / (sd * spread)
        yield np.log(chances @ each)
        errors[t], last = carried + sd * spread * surprise, answer


def reference(name, settings, p, block, stimuli, half_step):
    published = settings.get("method") == "published"
    response = settings.get("response", "normal" if published else "censored-student")
    if published and MODELS[name].task == "cue":
        return [
            np.nan_to_num(sum(stats.norm.logpdf(row.rating, c, np.sqrt(v)) for c, v in sources))
            for row, stimulus in zip(block.itertuples(), stimuli, strict=True)
            for _, sources in cued_sources(name, p, stimulus, row.cue_mean, row.cue_sd)
        ]
    prefixes = {"rating": "", "expectation": "expectation_"}
    return sum(
        np.fromiter(log_probabilities(block[outcome], own, p, prefixes[outcome], response, half_step), float)
        for outcome, own in forecasts(name, p, block, stimuli).items()
    )


def random_point(problem, rng):
    """The posterior, a point in it, and the parameters there."""
    population = problem.population
    posterior = Posterior.without_sites(problem.cohort, population)
    hyperparameters = population.start + rng.normal(0, 0.3, (1, population.sizes.hyperparameters))
    scores = rng.normal(0, 0.4, (1, *posterior.shape))
    parameters = parameter_values(population, hyperparameters, posterior.effects(hyperparameters, scores))
    return posterior, hyperparameters, scores, parameters


def blocks_of(problem, parameters):
    """Each block's trials, with its person's parameters and its stimuli on the rating scale."""
    table = problem.scaled.trials.table
    centred = table["stimulus"] - table.groupby("participant")["stimulus"].transform("mean")
    for _, block in table.groupby(["participant", "block"]):
        values = parameters[0, problem.design.person[block.index[0]], problem.design.cell[block.index[0]]]
        p = {q.name: v for q, v in zip(problem.observer.parameters, values, strict=True)}
        stimuli = block["stimulus"]
        if problem.scaled.scaling == "two-step":
            stimuli = problem.scaled.columns["stimulus"][block.index]
        if "stimulus_gain" in p:
            stimuli = p["stimulus_level"] + p["stimulus_gain"] * centred[block.index] / centred.std(ddof=0)
        yield p | problem.observer.report(values), block, stimuli.to_numpy()


def expected_terms(kind, settings):
    """The reference follows the parameters that it is given, so a missing term would go unnoticed."""
    wanted = {"habituation", "anchoring", "carry_over"} - set(
        settings.get("without", "").replace("-", "_").split(",")
    )
    if "carry_over" in wanted and "one block" not in kind:
        wanted.add("block_offset")
    return set() if "method" in settings else wanted | ({"site_habituation"} if "sites" in kind else set())


@pytest.mark.parametrize(
    ("name", "kind", "settings"),
    CASES,
    ids=[" ".join([n, k, *map(str, s.values())]).replace(PLAIN["without"], "plain") for n, k, s in CASES],
)
def test_likelihood_and_gradient(name, kind, settings):
    rng, base = np.random.default_rng(1), name.removesuffix("+habituation")
    problem = problem_for(study_for(MODELS[base].task, kind), name, **settings)
    names = {q.name for q in problem.observer.parameters}
    every = {"habituation", "site_habituation", "anchoring", "carry_over", "block_offset"}
    assert names & every == expected_terms(kind, settings)
    assert ("sensitisation" in names) == (name != base)
    if problem.observer.rates_expectations:
        assert all(f"expectation_{own}" in names for own in names & every if "habituation" not in own)

    posterior, hyperparameters, scores, parameters = random_point(problem, rng)
    ours = problem.cohort.record(parameters, ("log_likelihood",))[0, 0]
    for p, block, stimuli in blocks_of(problem, parameters):
        expected = np.array(reference(base, settings, p, block, stimuli, 5 * ("tens" in kind)))
        # A tail area is an approximation, whose accuracy is tested on its own. Carry-over passes it on.
        by_tails = block.filter(["rating", "expectation"]).isin([0, 100]).any(axis=1) | ("tens" in kind)
        rough = (by_tails.cummax() if "carry_over" in p else by_tails).to_numpy()
        np.testing.assert_allclose(ours[block.index][~rough], expected[~rough], rtol=1e-8, atol=1e-9)
        allowed = 1e-6 if "tail_degrees" not in p else 3e-4 if "carry_over" in p else 4e-5
        np.testing.assert_allclose(ours[block.index][rough], expected[rough], atol=allowed)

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


def joint_normals(name, problem, parameters):
    """Each block's answers of each outcome, with their means and covariance."""
    for p, block, stimuli in blocks_of(problem, parameters):
        for outcome, own in forecasts(name, p, block, stimuli).items():
            means, sds = np.array([(rivals[0][1], sd) for rivals, sd in own]).T
            errors = error_covariance(p, len(block), "" if outcome == "rating" else "expectation_")
            yield block[outcome], means, errors * np.outer(sds, sds)


@pytest.mark.parametrize(("name", "kind"), [("eRL", ""), ("learned-fixed", "one block")])
def test_normal_errors_are_multivariate_normal_in_likelihood_and_simulation(name, kind):
    rng = np.random.default_rng(2)
    table = study_for(MODELS[name].task, kind).drop(
        columns="confidence", errors="ignore"
    )  # noise of one size
    problem = problem_for(table, name, response="normal", without="anchoring")
    parameters = random_point(problem, rng)[-1]
    draws = draw_ratings(problem, np.repeat(parameters, 20_000, axis=0), rng)
    exact = {}
    for answers, means, covariance in joint_normals(name, problem, parameters):
        given, block = answers.notna().to_numpy(), tuple(answers.index)
        law = stats.multivariate_normal(means[given], covariance[np.ix_(given, given)])
        exact[block] = exact.get(block, 0) + law.logpdf(answers[given])

        errors = draws[answers.name][:, answers.index[given]] - law.mean
        white = linalg.solve_triangular(np.linalg.cholesky(law.cov), errors.T, lower=True)
        np.testing.assert_allclose(white.mean(axis=1), 0, atol=0.04)  # 5 standard errors
        np.testing.assert_allclose(np.cov(white), np.eye(len(white)), atol=0.05)
    ours = problem.cohort.record(parameters, ("log_likelihood",))[0, 0]
    assert [ours[list(block)].sum() for block in exact] == pytest.approx(list(exact.values()), abs=1e-8)


def test_the_steps_of_a_coarse_scale_add_up_to_one_and_are_what_is_simulated():
    """Eleven people differ only in their last answer. Those before it are given, not drawn."""
    one = study_for("sequence", "tens").query("participant == 'p0'").reset_index(drop=True)
    last, rng = len(one) - 1, np.random.default_rng(3)
    table = pd.concat(
        one.assign(participant=f"{step:02}", rating=one["rating"].mask(one.index == last, 10 * step))
        for step in range(11)
    )
    table["rating"] /= 10
    problem = problem_for(read_trials(table, rating_range=(0, 10)), "Random")
    parameters = np.repeat(random_point(problem, rng)[-1][:, :1], 11, axis=1)
    cohort, lasts = problem.cohort, np.arange(len(table)) % len(one) == last
    chances = np.exp(cohort.record(parameters, ("log_likelihood",))[0, 0, lasts])
    assert chances.sum() == pytest.approx(1, abs=1e-4) and chances.max() < 0.7

    many = np.repeat(parameters, 2000, axis=0)
    random = random_columns(problem.observer, cohort, many, rng)
    drawn = simulating(cohort, lasts).record(many, ("answer to rating",), random)[:, 0, lasts]
    shares = [np.mean(drawn == 10 * step) for step in range(11)]
    np.testing.assert_allclose(shares, chances, atol=0.015)  # over 4 standard errors
    assert set(draw_ratings(problem, many[:200], rng)["rating"].ravel()) == set(range(11))


SMOOTH = np.random.default_rng(0).uniform(0, 10, 200)


@pytest.mark.parametrize(
    ("ratings", "ends", "steps"),
    [
        (SMOOTH.round(), (0, 10), 10),
        (SMOOTH.round() * 10, (0, 100), 10),
        ((2 * SMOOTH).round() / 2, (0, 10), 20),
        ((0.6 * SMOOTH).round() + 1, (1, 7), 6),
        (np.r_[SMOOTH.round(), [6.5] * 8, np.nan], (0, 10), 10),
        ([4, 6, 4], (0, 10), 10),
        ([np.nan] * 5, (0, 10), 10),
        (SMOOTH, (0, 10), None),
        (SMOOTH.round(1), (0, 10), None),
        ((10 * SMOOTH).round(), (0, 100), None),
        (np.r_[SMOOTH[:150].round(), SMOOTH[150:]], (0, 10), None),
        (np.r_[SMOOTH[:15], [0] * 300], (0, 10), None),  # the ends lie on every grid
        ([20, 40, 60], (0, 100), None),
        ([np.nan] * 5, (0, 100), None),
    ],
)
def test_a_coarse_scale_is_found_and_a_fine_one_left_alone(ratings, ends, steps):
    assert coarse_steps(pd.DataFrame({"rating": ratings}), ends) == steps
