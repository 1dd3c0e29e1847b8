"""painfit's cue-trait posterior without the removable terms, in NumPyro."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
import numpyro
import numpyro.distributions as dist
from jax.scipy.special import log_ndtr
from numpyro_common import configure, sample
from peer_common import by_trial, name_draws, read_trials

# Bounds, the 95% prior interval for the group's median, whether on a log scale, and the prior spread.
PRIORS = {
    "stimulus_variance": ((0.1, 1e6), (20, 1000), True, 1.0),
    "cue_variance": ((0.1, 1e6), (30, 5000), True, 1.0),
    "spread_shift": ((-10, 10), (-2, 2), False, 1.0),
    "trait_mean": ((0, 100), (15, 85), False, 1.0),
    "trait_variance": ((0.1, 1e6), (30, 5000), True, 1.0),
    "tail_degrees": ((2, 200), (2.5, 80), True, 1.0),
}
VARYING = tuple(PRIORS)[:-1]
IS_VARIANCE = np.array([PRIORS[name][2] for name in VARYING])  # the common factor multiplies these alike
LOADING_CENTRES = np.array([0.0, 0.5])  # of the other two
# 1 is centred, for what each person's data pin down. The two cue parameters mix better non-centred.
CENTRING = np.array([1.0, 0.0, 0.0, 1.0, 1.0])[:, None]


def from_link(name: str, effect: jax.Array) -> jax.Array:
    bounds, _, is_log, _ = PRIORS[name]
    low, high = np.log(bounds) if is_log else bounds
    value = low + (high - low) * jax.nn.sigmoid(effect)
    return jnp.exp(value) if is_log else value


def link_prior(name: str) -> tuple[float, float, float]:
    """The mean and SD of the group's median on the link scale, and the scale of the group's spread."""
    bounds, typical, is_log, spread = PRIORS[name]
    (low, high), ends = np.log([bounds, typical]) if is_log else np.array([bounds, typical])
    first, last = np.log((ends - low) / (high - ends))
    width = (last - first) / (2 * 1.96)
    return (first + last) / 2, width, width * spread


def link_per_log(name: str) -> float:
    share = 1 / (1 + np.exp(-link_prior(name)[0]))
    return 1 / (np.ptp(np.log(PRIORS[name][0])) * share * (1 - share))


def student_log_cdf(z: jax.Array, degrees: jax.Array) -> jax.Array:
    """Hill's (1970) normalising transformation, which is quick and has a gradient in the degrees."""
    y, b = (degrees - 0.5) * jnp.log1p(z**2 / degrees), 48 * (degrees - 0.5) ** 2
    series = y + 3 - jnp.polyval(jnp.array([0.4, 3.3, 24, 85.5]), y) / (0.8 * y**2 + 100 + b)
    return log_ndtr(jnp.sign(z) * jnp.sqrt(y) * (1 + series / b))


def log_likelihood(individual: jax.Array, degrees: jax.Array, data: dict[str, np.ndarray]) -> jax.Array:
    stimulus_variance, cue_variance, shift, trait_mean, trait_variance = individual
    precision = 1 / stimulus_variance + 1 / cue_variance + 1 / trait_variance
    cue = data["cue_mean"] + shift * data["cue_sd"]
    evidence = data["stimulus"] / stimulus_variance + cue / cue_variance + trait_mean / trait_variance
    z = (data["rating"] - evidence / precision) * jnp.sqrt(precision)
    end = data["rated"] * ((data["rating"] >= 100) * 1.0 - (data["rating"] <= 0))
    inside, at_end = data["rated"] * (end == 0), np.nonzero(end)
    constant = dist.StudentT(degrees).log_prob(0.0) + 0.5 * jnp.log(precision)
    return (
        inside.sum(axis=0) @ constant
        - (degrees + 1) / 2 * jnp.sum(inside * jnp.log(1 + z**2 / degrees))
        + student_log_cdf(-end[at_end] * z[at_end], degrees).sum()
    )


def model(data: dict[str, np.ndarray]) -> None:
    centre, width, spread = np.transpose([link_prior(name) for name in VARYING])
    location = numpyro.sample("location", dist.Normal(centre, width))[:, None]
    scale = numpyro.sample("scale", dist.HalfNormal(spread))[:, None]
    people = data["rating"].shape[1]
    factor = numpyro.sample("factor", dist.StudentT(4.0).expand([people]))
    noise = numpyro.sample("noise", dist.HalfNormal(1.0))
    angle = numpyro.sample("loading", dist.Normal(LOADING_CENTRES, 0.6))
    angle = jnp.zeros(len(VARYING)).at[~IS_VARIANCE].set(angle)[:, None]
    per_log = np.array(
        [[link_per_log(name) if is_log else 0.0] for name, is_log in zip(VARYING, IS_VARIANCE, strict=True)]
    )
    mean, own = location + (noise * per_log + scale * jnp.tanh(angle)) * factor, scale / jnp.cosh(angle)
    raw = numpyro.sample("raw", dist.StudentT(4.0, CENTRING * mean, own**CENTRING))
    effects = mean + own ** (1 - CENTRING) * (raw - CENTRING * mean)
    individual = numpyro.deterministic("individual", jnp.stack(list(map(from_link, VARYING, effects))))
    tail = numpyro.sample("tail", dist.Normal(*link_prior("tail_degrees")[:2]))
    degrees = numpyro.deterministic("tail_degrees", from_link("tail_degrees", tail))
    numpyro.factor("ratings", log_likelihood(individual, degrees, data))


if __name__ == "__main__":
    options = configure(__doc__)
    table = read_trials(options)
    columns = table[["stimulus", "cue_mean", "cue_sd", "rating"]]
    participants, data = by_trial(table, rated=table["rating"].notna(), **columns)
    draws = sample(partial(model, data), options)
    named = name_draws(VARYING, draws["individual"], draws["location"], draws["scale"])
    precisions = {source: 1 / named[f"{source}_variance"] for source in ("stimulus", "cue", "trait")}
    named |= {f"{source}_weight": value / sum(precisions.values()) for source, value in precisions.items()}
    named |= {name: draws[name] for name in ("tail_degrees", "diverging")}
    np.savez(options.out, participant=participants, **named)
