"""The cost of one gradient, its distance from the processor's limit, and nutpie on the same kernel.

nutpie is no dependency: install it to get the last comparison.
"""

import argparse
import re
import time
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import painfit
from painfit.analysis.convergence import summarise
from painfit.engine import hierarchy
from painfit.engine.lanes import LANES, SINGLE
from painfit.engine.native import FIRST_OUTPUT, LOG_DENSITY
from painfit.engine.posterior import Posterior
from painfit.studies.fitting.estimates import parameter_values
from painfit.studies.fitting.job import plan_fits
from painfit.studies.fitting.sampling import fit_problem, seed_for
from painfit.studies.fitting.settings import Settings


def best_time(work, repeats: int) -> float:
    times = []
    for _ in range(7):
        began = time.perf_counter()
        work()
        times.append((time.perf_counter() - began) / repeats)
    return min(times)


def seated_posterior(problem) -> Posterior:
    """As the sampler runs it."""
    return replace(Posterior.without_sites(problem.cohort, problem.population).seated()[1], precision=SINGLE)


def gradient_seconds(problem) -> float:
    posterior, repeats = seated_posterior(problem), 300
    runner = posterior.runner(hierarchy.gradient_kernel)
    points = np.tile(problem.population.start, (repeats, 1)), np.zeros((repeats, *posterior.shape))
    return best_time(lambda: runner.log_density(*points), repeats)


def peak_operations_per_second(size: int = 1500) -> float:
    """A large matrix product in single precision is about the most arithmetic that one core can do."""
    matrix = np.ones((size, size), np.float32)
    other = matrix.copy()
    with threadpool_limits(1):
        return 2 * size**3 / best_time(lambda: matrix @ other, 1)


def operations(problem) -> int:
    """Floating-point additions, multiplications and divisions in the usual trials of one gradient."""
    sources, compile_ = [], hierarchy.kernel_address
    hierarchy.kernel_address = lambda source: sources.append(source) or compile_(source)
    hierarchy.gradient_kernel.__wrapped__(problem.observer, problem.population, SINGLE)
    hierarchy.kernel_address = compile_
    bodies = re.findall(r"^usual\d+:(.*?)^joined", sources[0], flags=re.DOTALL | re.MULTILINE)
    per_trial = len(re.findall(r"= f(?:add|sub|mul|div) ", "".join(bodies)))
    return per_trial * len(problem.cohort.layout.table) * LANES


def nutpie_draws(problem, seed: int) -> tuple[np.ndarray, np.ndarray, int]:
    """Non-centred, with the settings of the NumPyro benchmark."""
    import nutpie
    from nutpie.compiled_pyfunc import from_pyfunc

    posterior = Posterior.without_sites(problem.cohort, problem.population)
    n = problem.population.sizes.hyperparameters
    size, calls = n + int(np.prod(posterior.shape)), [0]

    def make_density():
        runner = posterior.runner(hierarchy.gradient_kernel)

        def density(x):
            calls[0] += 1
            results = runner.results(x[None, :n], x[None, n:])[0]
            gradient = results[:, FIRST_OUTPUT:]
            return results[:, LOG_DENSITY].sum(), np.append(gradient[:, :n].sum(axis=0), gradient[:, n:])

        return density

    def start(chain_seed):
        return np.pad(problem.population.start, (0, size - n)) + np.random.default_rng(chain_seed).uniform(
            -0.5, 0.5, size
        )

    model = from_pyfunc(
        size,
        make_density,
        lambda *_: lambda x: {"x": x},
        [np.dtype(float)],
        [(size,)],
        ["x"],
        make_initial_point_fn=start,
    )
    x = nutpie.sample(
        model, chains=4, tune=1000, draws=1000, target_accept=0.95, seed=seed, cores=1, progress_bar=False
    )
    x = x["posterior"]["x"].to_numpy().reshape(4000, -1)
    return x[:, :n], posterior.effects(x[:, :n], x[:, n:].reshape(-1, *posterior.shape)), calls[0]


def quality(problem, hyperparameters: np.ndarray, effects: np.ndarray) -> tuple[float, float]:
    individual = parameter_values(problem.population, hyperparameters, effects)
    values = np.hstack([hyperparameters, individual.reshape(len(individual), -1)])
    summary = summarise(values.T.reshape(values.shape[1], 4, -1))
    return summary["ess_bulk"].min(), summary["rhat"].max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, default=Path("../shared/data/onysk2024/trials.csv"))
    data, peak = parser.parse_args().data, peak_operations_per_second()
    print(f"Peak: {peak / 1e9:.0f} GFLOP/s on one core")
    print("| method | people x trials | µs | growth | share of peak |")
    for method in ("published", "recommended"):
        settings, base = Settings(models=["eKF"], method=method), 0.0
        for people, trials in ((27, 80), (270, 80), (27, 800)):
            study = painfit.simulate(
                "sequence", "eKF", participants=people, trials=trials, design={"conditions": ["HVHS"]}
            )
            ((_, problem),) = plan_fits(painfit.check(study.table), settings).problems
            seconds = gradient_seconds(problem)
            base, share = base or seconds, operations(problem) / seconds / peak
            cells = f"{seconds * 1e6:.1f} | {seconds / base:.1f} | {share:.0%}"
            print(f"| {method} | {people} x {trials} | {cells} |")
    if not find_spec("nutpie"):
        return
    print("| posterior | sampler | CPU seconds | lowest bulk ESS | R-hat |")
    for method, model, condition in (("published", "eKF", "HVHS"), ("recommended", "eRL", "HVLS")):
        settings = Settings(models=[model], method=method, by="condition", draws=1000)
        problem = dict(plan_fits(painfit.check(data), settings).problems)[condition]
        fit_problem(problem, Settings(draws=10, warmup=20), seed_for(0))
        runs = {"nutpie": [], "painfit": []}
        for seed in (1, 2, 3):
            *draws, gradients = nutpie_draws(problem, seed)  # charged for its gradients alone
            runs["nutpie"].append((gradients * gradient_seconds(problem), *quality(problem, *draws)))
            began = time.process_time()
            draws = fit_problem(problem, settings, seed_for(seed)).draws.pooled(4000)
            runs["painfit"].append((time.process_time() - began, *quality(problem, *draws)))
        for sampler, rows in runs.items():
            seconds, ess, rhat = np.transpose(rows)
            cells = f"{seconds.mean():.1f} | {ess.round()} | {rhat.round(3)}"
            print(f"| {method} {model}, {condition} | {sampler} | {cells} |", flush=True)


if __name__ == "__main__":
    main()
