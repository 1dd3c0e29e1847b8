from pathlib import Path

import numpy as np
import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--sampler-seed",
        type=int,
        default=0,
        metavar="N",
        help="Shift the random streams of sampling, checking and scoring. Simulated data stay the same.",
    )


@pytest.fixture(scope="session")
def sampler_seed(request):
    """For a test that makes a sampler's generator itself."""
    return request.config.getoption("--sampler-seed")


@pytest.fixture(scope="session", autouse=True)
def shifted_streams(sampler_seed):
    shift = {"by": sampler_seed}
    with pytest.MonkeyPatch.context() as patch:
        if sampler_seed:
            from painfit.engine.sampler import Sampler
            from painfit.studies.fitting import claims, job, sampling
            from painfit.studies.scoring import job as scoring

            def shifted(seed):
                key = (*seed.spawn_key, 2**31, shift["by"])
                return np.random.SeedSequence(seed.entropy, spawn_key=key) if shift["by"] else seed

            start = Sampler.__init__
            patch.setattr(Sampler, "__init__", lambda *given: start(*given[:-1], shifted(given[-1])))
            for module in (job, claims, scoring):  # these make no data
                patch.setattr(module, "seed_for", lambda *labels: shifted(sampling.seed_for(*labels)))
        yield shift


@pytest.fixture
def unshifted(shifted_streams, monkeypatch):
    """For a test that compares with a subprocess, which --sampler-seed does not reach."""
    monkeypatch.setitem(shifted_streams, "by", 0)


@pytest.fixture(scope="session")
def shared():
    """The folder of public data and reference results that sits beside the checkout."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "data").is_dir():
        pytest.skip("needs the public data sets in ../shared, which are not part of the project")
    return folder
