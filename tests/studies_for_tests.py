"""Small made-up studies, and the shortest way from one to a model's problem."""

import numpy as np
import pandas as pd

from painfit.data.read import read_trials
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.settings import Settings

# For tests of something else, where these terms would only add noise and time.
PLAIN = {"without": "carry-over,habituation,anchoring"}


def awkward_study(task, people=3, seed=0):
    """Unequal blocks, missing ratings and ratings at both ends. No model of ours made these numbers."""
    rng = np.random.default_rng(seed)
    blocks = []
    for person in range(people):
        for block in "ab":
            n = int(rng.integers(8, 15))
            stimulus = rng.integers(3, 8, n) * 10.0
            rating = 15 + 0.6 * stimulus + rng.normal(0, 8, n)
            rating[rng.choice(n, 3, replace=False)] = [np.nan, 0, 100]
            columns = {
                "participant": f"p{person}",
                "block": block,
                "trial": np.arange(n),
                "stimulus": stimulus,
            }
            columns["rating"] = rating.clip(0, 100)
            if task == "sequence":
                columns["response_type"] = rng.choice(["perception", "prediction"], n)
                columns["confidence"] = rng.uniform(size=n)
            elif task == "cue":
                columns["cue_sd"] = rng.choice([0.0, 5, 10], n)
                columns["cue_mean"] = stimulus + rng.choice([-1, 1], n) * columns["cue_sd"]
            else:
                columns["cue"] = rng.choice(["low", "high"], n)
                columns["expectation"] = np.where(
                    rng.random(n) < 0.2, np.nan, rng.normal(50, 35, n).clip(0, 100)
                )
            blocks.append(pd.DataFrame(columns))
    return pd.concat(blocks, ignore_index=True)


def learners(people=6, trials=40, seed=0, weight=0.5, rate=0.4, noise=5.0):
    """Ratings of expectation-weighted learners, written out here so that the truth is independent."""
    rng = np.random.default_rng(seed)
    rows = []
    for person in range(people):
        expectation, own_weight = 50.0, np.broadcast_to(weight, people)[person]
        levels = np.clip(
            np.repeat(rng.uniform(3, 11, trials), 8)[:trials] + rng.normal(0, 1.5, trials), 1, 13
        )
        for trial, level in enumerate(levels.round()):
            percept = (1 - own_weight) * (15 + 5 * level) + own_weight * expectation
            expectation += rate * (percept - expectation)
            kind, mean = ("prediction", expectation) if rng.random() < 0.4 else ("perception", percept)
            rows.append((f"{person:03}", trial + 1, level, kind, mean + rng.normal(0, noise)))
    return pd.DataFrame(rows, columns=["participant", "trial", "stimulus", "response_type", "rating"])


def with_habits(table, anchoring=0.0, carry_over=0.0, noise=5.0, seed=0):
    """Noise-free ratings, moved toward the last answer and given AR(1) errors."""
    rng, ratings = np.random.default_rng(seed), table["rating"].to_numpy().copy()
    for rows in table.groupby("participant").indices.values():
        error, last = rng.normal(), ratings[rows[0]]
        for row in rows:
            error = carry_over * error + np.sqrt(1 - carry_over**2) * rng.normal()
            last = ratings[row] = ratings[row] + anchoring * (last - ratings[row]) + noise * error
    return table.assign(rating=ratings.clip(0, 100))


def cue_learners(people=8, weight=0.0, confirming=0.3, conflicting=0.3, seed=0):
    """People who rate what they expect from a low or high cue, and then their pain."""
    rng, rows = np.random.default_rng(seed), []
    for person in range(people):
        expected = {"low": 25.0, "high": 70.0}
        for trial, cue in enumerate(rng.permutation(["low", "high"] * 24)):
            stimulus, before = rng.choice([25.0, 40, 55, 70]), expected[cue]
            percept = (1 - weight) * stimulus + weight * before
            rate = confirming if (percept > before) == (cue == "high") else conflicting
            expected[cue] += rate * (percept - before)
            rows.append((f"{person:03}", trial + 1, cue, stimulus, *rng.normal([before, percept], 4)))
    return pd.DataFrame(rows, columns=["participant", "trial", "cue", "stimulus", "expectation", "rating"])


def problem_for(table, model, **settings):
    return plan_fits(read_trials(table), Settings.from_options({"models": [model]}, settings)).problems[0][1]
