import json
import os
import socket
import subprocess
import sys
import time
from contextlib import ExitStack

import pytest
from studies_for_tests import PLAIN

import painfit
from painfit.studies.planning import replicate_fits as refitting
from painfit.studies.planning import replicates

JOB = {"participants": 4, "trials": 16, "chains": 1, "warmup": 20, "draws": 40, **PLAIN}
QUIET = {"report": False, "progress": False}


def tables(folder):
    found = {path.name: path.read_bytes() for path in folder.glob("*.csv")}
    assert "model_recovery.csv" in found
    return found


def saved(folder):
    return len(list(folder.glob("replicates/0*.json")))


def wait_until(condition):
    deadline = time.monotonic() + 300
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def test_an_interrupted_run_resumes_where_it_stopped_on_any_number_of_cores(tmp_path, monkeypatch):
    job = {"models": "stimulus,cue", "replicates": 3, **JOB, **QUIET}
    monkeypatch.setenv("PAINFIT_CORES", "3")
    painfit.recover(out=tmp_path / "whole", **job)
    real, calls = refitting.fit_problem, []

    def fit_problem(*arguments, **keywords):
        calls.append(1)
        if len(calls) == 8:
            raise KeyboardInterrupt
        return real(*arguments, **keywords)

    monkeypatch.setenv("PAINFIT_CORES", "1")
    monkeypatch.setattr(refitting, "fit_problem", fit_problem)
    out = tmp_path / "broken"
    with pytest.raises(KeyboardInterrupt):
        painfit.recover(out=out, **job)
    assert saved(out) == 3
    with pytest.raises(painfit.InputError, match="other settings: seed was 1"):
        painfit.recover(out=out, **job, seed=2)
    (out / "replicates" / "000001.json").write_text('{"estimates": {"tr')
    painfit.recover(out=out, **job)
    assert len(calls) == 8 + 4 * 2
    assert tables(out) == tables(tmp_path / "whole")


def test_an_edited_model_or_a_foreign_folder_is_refused(tmp_path, own_model):
    job = {"models": own_model, "replicates": 1, **JOB, **QUIET}
    painfit.recover(out=tmp_path / "run", **job)
    own_model.write_text(own_model.read_text().replace("+ p.pull", "- p.pull"))
    for out in (tmp_path / "run", tmp_path):
        with pytest.raises(painfit.InputError, match="already holds other"):
            painfit.recover(out=out, **job)


def test_a_scheduler_that_does_not_answer_is_reported(monkeypatch):
    pytest.importorskip("distributed")
    monkeypatch.setattr(replicates, "CONNECTION_SECONDS", 0.2)
    with socket.socket() as closed, pytest.raises(painfit.InputError, match="No Dask scheduler answers"):
        closed.bind(("127.0.0.1", 0))
        painfit.recover(models="cue", scheduler=f"tcp://127.0.0.1:{closed.getsockname()[1]}", **JOB, **QUIET)


def test_killing_a_worker_and_then_the_run_changes_nothing(tmp_path, own_model, unshifted):
    distributed = pytest.importorskip("distributed")
    job = {"models": f"cue,{own_model}", "replicates": 9, **JOB}
    card, out = tmp_path / "scheduler.json", tmp_path / "cluster"
    with ExitStack() as stack:

        def start(*command):
            environment = os.environ | {"PAINFIT_CORES": "1", "DASK_TEMPORARY_DIRECTORY": str(tmp_path)}
            process = stack.enter_context(
                subprocess.Popen([sys.executable, "-m", *map(str, command)], env=environment)
            )
            stack.callback(process.kill)
            return process

        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        local += ["--scheduler-file", card]
        start("dask", "scheduler", "--port", 0, *local)
        workers = [start("dask", "worker", "--nthreads", 1, "--no-nanny", *local) for _ in range(2)]
        painfit.recover(out=tmp_path / "local", **job, **QUIET)
        wait_until(lambda: card.exists() and card.read_text().rstrip().endswith("}"))
        address = json.loads(card.read_text())["address"]
        with distributed.Client(address, set_as_default=False) as client:
            client.wait_for_workers(2, timeout=300)

        flags = [text for name, value in job.items() for text in (f"--{name}", value)]
        run = start("painfit", "recover", *flags, "--scheduler", address, "--no-report", "--out", out)
        wait_until(lambda: saved(out) >= 2 or run.poll() is not None)
        workers[0].kill()
        wait_until(lambda: saved(out) >= 6 or run.poll() is not None)
        run.kill()
        run.wait()
        assert 6 <= saved(out) < 18
        painfit.recover(out=out, scheduler=address, **job, **QUIET)
    assert tables(out) == tables(tmp_path / "local")
