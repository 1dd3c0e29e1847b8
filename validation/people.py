"""Made-up people who break the models' assumptions. Nothing here uses the models or their terms.

Their time courses and distributions differ from the fitted ones, and their noise can be real: the residuals
of real ratings from Onysk et al. (2024).
"""

from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.special import expit, logit

import painfit

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
COURSES = (  # what is left of the early excess after n of a block's trials
    lambda n, trials: (1 + n / 2) ** -0.8,
    lambda n, trials: np.maximum(1 - n / 15, 0),
    lambda n, trials: 1 - n / trials,
    lambda n, trials: np.exp(-n / 8),
)


@dataclass(frozen=True)
class Kind:
    """Medians of a group. People vary around them, except that a zero is zero for everyone."""

    weight: float = 0.0
    rate: float = 0.6
    anchoring: float = 0.0
    habituation: float = 0.0
    noise: float = 1.0  # a factor
    real_noise: bool = False
    confidence: bool = False  # the real one that came with each residual


@cache
def real_residuals() -> list[np.ndarray]:
    """Each real block's ratings, less a regression on the last three stimuli and the response type.

    Each is shaped (trial, residual or confidence).
    """
    series = []
    for _, block in pd.read_csv(DATA / "onysk2024/trials.csv").groupby(["participant", "condition"]):
        lagged = [block["stimulus"].shift(lag).fillna(block["stimulus"].mean()) for lag in range(3)]
        x = np.column_stack([np.ones(len(block)), *lagged, block["response_type"] == "prediction"])
        rated = block["rating"].notna().to_numpy()
        x, y = x[rated], block["rating"].to_numpy()[rated]
        series.append(np.column_stack([y - x @ np.linalg.lstsq(x, y)[0], block["confidence"][rated]]))
    return series


def draw_person(kind: Kind, rng: np.random.Generator) -> dict[str, float]:
    def share(median: float, spread: float) -> float:
        return float(expit(logit(median) + spread * rng.standard_normal())) if median else 0.0

    level = rng.uniform(30, 60)
    return {
        "expectation_weight": share(kind.weight, 0.8),
        "learning_rate": share(kind.rate, 0.8),
        "anchoring": share(kind.anchoring, 0.5),
        "habituation": kind.habituation * rng.uniform(0.3, 1.7),
        "level": level,
        "gain": rng.uniform(7, 16),
        "start": level + rng.normal(10, 10),
        "sd": 7 * np.exp(0.35 * rng.standard_normal()),
        "own_blocks": 4 * int(rng.integers(27)),  # the real person whose noise they have
    }


def _turned(person: dict[str, float], kind: Kind, into: Kind) -> dict[str, float]:
    return person | {
        "anchoring": person["anchoring"] + into.anchoring - kind.anchoring,
        "habituation": person["habituation"] + into.habituation - kind.habituation,
    }


def errors(
    kind: Kind, person: dict[str, float], count: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """With the confidence of each."""
    if not kind.real_noise:
        return kind.noise * person["sd"] * rng.standard_normal(count), np.ones(count)
    series, sign = real_residuals()[int(person["own_blocks"]) + rng.integers(4)], rng.choice([-1, 1])
    residuals, confidence = np.resize(np.roll(series, rng.integers(len(series)), axis=0), (count, 2)).T
    return kind.noise * sign * residuals, confidence


def sequence_study(
    kinds: list[Kind],
    rng: np.random.Generator,
    conditions: tuple[str, ...] = ("HVHS",),
    sessions: int = 1,
    later: Kind | None = None,
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The trials of one person of each kind, and their true values.

    After the first visit they keep their weight and rate, and take the habits and noise of the `later` kind.
    """
    seed, course = int(rng.integers(2**31)), COURSES[rng.integers(len(COURSES))]
    table = painfit.design("sequence", len(kinds), seed=seed, sessions=sessions, conditions=list(conditions))
    table, truth = (
        table.filter(["participant", "session", "condition", "trial", "stimulus", "response_type"]),
        {},
    )
    for kind, (label, own) in zip(kinds, table.groupby("participant"), strict=True):
        person = truth[label] = draw_person(kind, rng)
        z = (own["stimulus"] - own["stimulus"].mean()) / table["stimulus"].std()
        blocks = own.groupby([name for name in ("session", "condition") if name in own])
        for number, (_, block) in enumerate(blocks):
            if later and number == len(conditions):
                person, kind = _turned(person, kind, later), later
            early = person["habituation"] * course(np.arange(len(block)), len(block))
            felt = person["level"] + person["gain"] * z[block.index].to_numpy() + early
            expected, ratings = person["start"], []
            asks = block["response_type"].to_numpy()
            noise, confidence = errors(kind, person, len(block), rng)
            for stimulus, asked, error in zip(felt, asks, noise, strict=True):
                pain = stimulus + person["expectation_weight"] * (expected - stimulus)
                expected += person["learning_rate"] * (pain - expected)
                answer = expected if asked == "prediction" else pain
                if ratings:
                    answer += person["anchoring"] * (ratings[-1] - answer)
                ratings.append(np.clip(answer + error, 0, 100))
            if kind.confidence:
                table.loc[block.index, "confidence"] = confidence
            table.loc[block.index, "rating"] = ratings
    return table, pd.DataFrame(truth).T


def learned_cue_study(kinds: list[Kind], rng: np.random.Generator, trials: int = 48) -> pd.DataFrame:
    """Two cues, mostly followed by their own heat. People learn them from the heat itself."""
    rows = []
    for number, kind in enumerate(kinds):
        person = draw_person(kind, rng)
        expected = {cue: person["level"] + rng.normal(0, 8) for cue in ("low", "high")}
        noise = [errors(kind, person, trials, rng)[0] for _ in range(2)]
        for trial, cue in enumerate(rng.permutation(["low", "high"] * (trials // 2))):
            heat = 0.0 if rng.random() < 0.3 else 1.0 if cue == "high" else -1.0
            stimulus = person["level"] + 1.3 * person["gain"] * heat
            pain = stimulus + person["expectation_weight"] * (expected[cue] - stimulus)
            answers = np.clip([expected[cue] + noise[0][trial], pain + noise[1][trial]], 0, 100)
            rows.append((f"{number:03}", trial + 1, cue, 46 + heat, *answers))
            expected[cue] += person["learning_rate"] * (stimulus - expected[cue])
    return pd.DataFrame(rows, columns=["participant", "trial", "cue", "stimulus", "expectation", "rating"])


def cued_study(kinds: list[Kind], rng: np.random.Generator) -> pd.DataFrame:
    """People who mix the stimulus with the cue's mean, and have no trait and no feeling for its spread."""
    table = painfit.design("cue", len(kinds), seed=int(rng.integers(2**31)))
    table, course = (
        table.filter(["participant", "trial", "stimulus", "cue_mean", "cue_sd"]),
        COURSES[rng.integers(len(COURSES))],
    )
    for kind, (_, own) in zip(kinds, table.groupby("participant"), strict=True):
        person, early = draw_person(kind, rng), course(np.arange(len(own)), len(own))
        felt = own["stimulus"] + person["habituation"] * (early - early.mean())
        pain = felt + person["expectation_weight"] * (own["cue_mean"] - felt)
        ratings: list[float] = []
        for answer, error in zip(pain, errors(kind, person, len(own), rng)[0], strict=True):
            pull = person["anchoring"] * (ratings[-1] - answer) if ratings else 0.0
            ratings.append(np.clip(answer + pull + error, 0, 100))
        table.loc[own.index, "rating"] = ratings
    return table


def _two_visits(reliability: float, rng: np.random.Generator, *shape: int) -> np.ndarray:
    """Standard normal values (visit, ...) that correlate so between the visits."""
    lasting = np.sqrt(reliability) * rng.standard_normal(shape)
    return lasting + np.sqrt(1 - reliability) * rng.standard_normal((2, *shape))


def _cued_weights(reliability: float, rng: np.random.Generator, people: int) -> np.ndarray:
    """(visit, person, source) for the stimulus, the cue and the trait."""
    pulls = np.exp(np.log([0.6, 0.25, 0.15]) + 0.5 * _two_visits(reliability, rng, people, 3))
    return pulls / pulls.sum(axis=-1, keepdims=True)


def cued_retest(
    people: int, of_weights: float, of_noise: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, float]]:
    """Two visits at which the weights and the overall noise each repeat so well, and the true ICCs."""
    table = painfit.design("cue", people, seed=int(rng.integers(2**31)), sessions=2)
    person, visit = pd.factorize(table["participant"])[0], pd.factorize(table["session"])[0]
    weights = _cued_weights(of_weights, rng, people)[visit, person]
    sd = 8 * np.exp(0.4 * _two_visits(of_noise, rng, people))[visit, person]
    centres = np.column_stack([table["stimulus"], table["cue_mean"], rng.uniform(20, 70, people)[person]])
    rating = (weights * centres).sum(axis=1) + sd * rng.standard_normal(len(table))
    many = _cued_weights(of_weights, np.random.default_rng(0), 200_000)
    truth = {
        f"{source}_weight": np.corrcoef(many[..., index])[0, 1]
        for index, source in enumerate(("stimulus", "cue", "trait"))
    }
    columns = ["participant", "session", "trial", "stimulus", "cue_mean", "cue_sd"]
    return table[columns].assign(rating=rating.clip(0, 100)), truth


def sequence_retest(
    people: int, of_weights: float, of_noise: float, rng: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, float]]:
    """The same for learners. Weight and rate repeat so on the logit scale, as `reliability` has it."""
    table = painfit.design("sequence", people, seed=int(rng.integers(2**31)), sessions=2, conditions=["HVHS"])
    weight, rate = (expit(logit(m) + 0.8 * _two_visits(of_weights, rng, people)) for m in (0.35, 0.5))
    sd, level = 6 * np.exp(0.4 * _two_visits(of_noise, rng, people)), rng.uniform(35, 60, people)
    person, visit = pd.factorize(table["participant"])[0], pd.factorize(table["session"])[0]
    ratings, expected = [], 0.0
    for row, v, p in zip(table.itertuples(), visit, person, strict=True):
        expected, stimulus = 50.0 if row.trial == 1 else expected, level[p] + 4.5 * (row.stimulus - 7)
        pain = stimulus + weight[v, p] * (expected - stimulus)
        expected += rate[v, p] * (pain - expected)
        ratings.append((expected if row.response_type == "prediction" else pain) + rng.normal(0, sd[v, p]))
    columns = ["participant", "session", "trial", "stimulus", "response_type"]
    truth = dict.fromkeys(("expectation_weight", "learning_rate"), of_weights)
    return table[columns].assign(rating=np.clip(ratings, 0, 100)), truth
