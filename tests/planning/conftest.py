import pytest
from studies_for_tests import PLAIN

import painfit

OWN_MODEL = """
import painfit

def step(state, p, trial):
    return painfit.Step(trial.stimulus + p.pull * (trial.cue_mean - trial.stimulus))

model = painfit.Model("pulled", [painfit.Parameter("pull", (0, 1), (0.1, 0.7))], step, task="cue")
"""


@pytest.fixture(scope="session")
def quick():
    """Short fits, for tests of what happens around the sampler."""
    return {"chains": 2, "warmup": 60, "draws": 100, "progress": False}


@pytest.fixture
def own_model(tmp_path):
    path = tmp_path / "pulled.py"
    path.write_text(OWN_MODEL)
    return path


@pytest.fixture(scope="session")
def fit_by_group(tmp_path_factory, quick):
    """A fit of two groups whose ratings have an SD of 5 and of 20 around the stimulus."""
    plain = {"response": "normal", **PLAIN}
    study = painfit.simulate(
        model="stimulus",
        participants=24,
        trials=80,
        parameters={"stimulus_variance": (25, 5)},
        differences={"stimulus_variance": 375},
        **plain,
    )
    out = tmp_path_factory.mktemp("fit")
    painfit.fit(study, out, models="stimulus", by="group", report=False, compare=False, **plain, **quick)
    return out
