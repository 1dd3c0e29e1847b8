import subprocess
import sys

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from painfit.analysis.convergence import hdi, summarise
from painfit.errors import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def awkward_draws(chains, length):
    noise = np.random.default_rng(length).normal(size=(9, chains, length))
    offset = np.arange(chains)[:, None]
    return np.stack(
        [
            noise[0],
            lfilter([1], [1, -0.9], noise[1]),
            lfilter([1], [1, 0.7], noise[2]),  # antithetic
            noise[3].cumsum(axis=1),
            np.exp(3 * noise[4]),
            noise[5] + offset,  # chains disagree on the mean
            noise[6] * (1 + offset),  # and on the spread alone
            noise[7].round(1),  # ties
            1e6 + 1e-3 * noise[8],
        ]
    )


@pytest.mark.parametrize(("chains", "length"), [(4, 1000), (3, 333), (2, 21), (4, 8), (2, 4)])
def test_summary_equals_arviz(chains, length):
    draws = awkward_draws(chains, length)
    axes = {"chain_axis": 1, "draw_axis": 2}
    interval = array_stats.hdi(draws, 0.95, axis=(1, 2))
    expected = {
        "mean": draws.mean(axis=(1, 2)),
        "median": np.median(draws, axis=(1, 2)),
        "sd": draws.std(axis=(1, 2), ddof=1),
        "hdi_low": interval[:, 0],
        "hdi_high": interval[:, 1],
        "ess_bulk": array_stats.ess(draws, method="bulk", **axes),
        "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes),
        "rhat": array_stats.rhat(draws, method="rank", **axes),
    }
    summary = summarise(draws)
    assert summary.keys() == expected.keys()
    for name, values in expected.items():
        np.testing.assert_allclose(summary[name], values, rtol=1e-8, err_msg=name)


def test_quantities_do_not_affect_each_other_across_blocks():
    draws = np.random.default_rng(0).normal(size=(4, 1000, 150)).transpose(2, 0, 1)
    whole, last = summarise(draws), summarise(draws[-1:])
    assert {name: values[-1] for name, values in whole.items()} == {n: v[0] for n, v in last.items()}


def test_a_constant_counts_as_converged():
    summary = summarise(np.full((1, 4, 100), 0.3))
    assert (summary["rhat"][0], summary["ess_bulk"][0], summary["ess_tail"][0]) == (1, 400, 400)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_stuck_chains_and_lost_draws_never_count_as_converged(bad):
    draws = np.random.default_rng(0).normal(size=(2, 4, 100))
    draws[0] = np.arange(4)[:, None]
    draws[1, 2, 7] = bad
    summary = summarise(draws)
    assert (summary["rhat"] > 100).all()
    assert (summary["ess_bulk"] < 10).all()


def test_one_chain_is_judged_by_its_halves():
    steady = np.random.default_rng(0).normal(size=10_000)
    rhat = summarise(np.array([[steady], [steady + np.linspace(0, 3, len(steady))]]))["rhat"]
    assert rhat[0] < 1.01 < 1.2 < rhat[1]


def test_too_few_draws_are_refused():
    with pytest.raises(InputError, match="at least 4 draws"):
        summarise(np.zeros((1, 4, 3)))


def test_hdi_of_an_exponential_starts_at_zero():
    quantiles = -np.log1p(-np.arange(10_000) / 10_000)
    assert hdi(quantiles) == pytest.approx((0, -np.log(0.05)))
    low, high = hdi(np.column_stack([quantiles, -quantiles]), axis=0)
    assert (low[1], high[1]) == (-high[0], 0)


def test_the_modules_that_every_fit_needs_load_no_slow_library():
    code = (
        "import sys; from painfit.analysis import comparison, convergence, psis;"
        "assert not {'scipy.stats', 'scipy.optimize', 'arviz_stats', 'statsmodels'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
