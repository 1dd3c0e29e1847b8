import math
import os
import subprocess
import sys
from dataclasses import dataclass

import numpy as np
import pytest
from studies_for_tests import awkward_study, problem_for

from painfit import InputError, Model, Parameter, Step
from painfit.engine.cohort import Cohort
from painfit.engine.posterior import Posterior


@dataclass(frozen=True)
class Function:
    """A likelihood that only records one function of its column."""

    function: object
    n_parameters, n_state, columns, usual = 1, 0, ("weight", "x"), {}

    def step(self, parameters, state, columns):
        return [], 0.0, {"y": self.function(columns[1])}


def in_lanes(function, x):
    person = np.arange(len(x)) * 20 // len(x)
    cohort = Cohort(Function(function), np.column_stack([x, x]), person, 0 * person, np.zeros((20, 1, 0)))
    return cohort.record(np.zeros((1, 20, 1, 1)), ("y",))[0, 0]


@pytest.mark.parametrize(
    ("function", "x"),
    [
        (np.exp, np.linspace(-690, 690, 999)),
        (np.log, np.geomspace(1e-300, 1e300, 999)),
        (np.log, np.linspace(0.5, 2, 999)),
        (lambda x: np.tanh(x) + np.abs(x) ** 1.5 - 2**x + np.sign(x) / (1 + x**2), np.linspace(-5, 5, 99)),
        (
            lambda x: np.where((x > 0) & ~(x >= 2) | (x == -1), np.clip(x, 0.5, 1), x**-2),
            np.arange(-4.75, 5, 0.75),
        ),
    ],
)
def test_lanes_agree_with_numpy(function, x):
    np.testing.assert_allclose(in_lanes(function, x), function(x), rtol=2e-12, atol=1e-13)


def test_an_impossible_logarithm_is_not_a_number():
    assert np.isnan(in_lanes(np.log, np.tile([0.0, -1, np.inf, np.nan], 5))).all()


@pytest.mark.parametrize(
    ("percept", "advice"),
    [
        (lambda p, t: t.stimulus if p.share > 0.5 else 0.0, "np.where"),
        (lambda p, t: max(p.share, t.stimulus), "np.maximum"),
        (lambda p, t: math.exp(p.share), "np.exp"),
        (lambda p, t: np.arctan(p.share), "np.arctan"),
        (lambda p, t: p.shore, "share"),
        (lambda p, t: t.rating, "only earlier answers"),
        (lambda p, t: t.heat, "needs a column 'heat'"),
    ],
)
def test_unsupported_models_are_told_what_to_write(percept, advice):
    model = Model("mine", [Parameter("share")], lambda state, p, trial: Step(percept(p, trial)))
    with pytest.raises(InputError, match=advice):
        problem_for(awkward_study("sequence"), model)


def test_a_missing_visit_leaves_the_gradient_finite():
    def step(state, p, trial):
        return Step(trial.stimulus / state.gain, {"gain": state.gain}, prediction=50 / state.gain)

    model = Model("divisive", [Parameter("gain", (0.5, 2))], step, lambda p: {"gain": p.gain})
    table = awkward_study("sequence").query("not (participant == 'p1' and block == 'b')")
    problem = problem_for(table, model, effects="block")
    posterior = Posterior.without_sites(problem.cohort, problem.population)
    gradient = posterior.gradient(problem.population.start[None], np.zeros((1, *posterior.shape)))
    assert np.isfinite(np.append(*gradient)).all()


def test_a_trial_that_is_left_out_does_not_count_but_still_teaches():
    problem = problem_for(awkward_study("sequence"), "eRL")
    cohort, left_out = problem.cohort, np.flatnonzero(problem.cohort.counted)[[1, 4]]
    fewer = cohort.without(left_out)
    assert np.flatnonzero(cohort.counted & ~fewer.counted).tolist() == left_out.tolist()

    own = problem.population.parameters(
        list(problem.population.start), [0.0] * problem.population.sizes.effects
    )
    parameters = np.tile(own, (1, cohort.n_people, 1, 1))
    before, after = (each.record(parameters, ("log_likelihood",))[0, 0] for each in (cohort, fewer))
    assert before[left_out].all()
    np.testing.assert_array_equal(after, np.where(fewer.counted, before, 0.0))


USE_CACHE = """
import numpy as np
from painfit.engine import compiler
from test_kernels import in_lanes
from painfit.engine.native import run_each
compiled = []
original = compiler._compile
compiler._compile = lambda source: compiled.append(1) or original(source)
assert np.allclose(in_lanes(np.exp, np.arange(20.0)), np.exp(np.arange(20.0)))
print(len(compiled), len(run_each.stats.cache_misses))
"""


def test_the_cache_is_used_and_a_damaged_one_is_rebuilt(tmp_path):
    here = os.path.dirname(__file__)
    environment = os.environ | {
        "PAINFIT_CACHE": str(tmp_path),
        "PYTHONPATH": os.pathsep.join([here, here + "/..", *sys.path]),
    }

    def compilations():
        return subprocess.check_output([sys.executable, "-c", USE_CACHE], env=environment, text=True).split()

    assert compilations() == ["1", "1"]
    for path in tmp_path.rglob("*.*"):
        path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    assert compilations() == ["1", "1"]
    assert compilations() == ["0", "0"]
