"""Nothing is lost or left behind, whatever happens to a job's folder."""

import errno
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest.mock import Mock

import pandas as pd
import pytest
from studies_for_tests import learners

import painfit
from painfit import InputError, cli
from painfit.atomic import partial_path, write_whole
from painfit.studies.fitting import job
from painfit.studies.storage.folder import claimed

QUICK = {"models": "Random", "chains": 2, "warmup": 20, "draws": 20, "compare": False, "progress": False}


def fit(out=None, report=False, **options):
    return painfit.fit(learners(3, 10), out, report=report, **QUICK | options)


def names(folder):
    return {path.relative_to(folder).as_posix() for path in folder.rglob("*")}


def rescued(error):
    return painfit.load(re.search(r"whole in (.*)\. Move", str(error))[1])


@pytest.fixture(scope="module")
def results():
    return fit()


@pytest.fixture
def no_sampling(results, monkeypatch):
    monkeypatch.setattr(job, "fit_problem", lambda *_: pytest.fail("it sampled"))


def test_a_rerun_leaves_nothing_of_the_earlier_run_but_the_users_files(tmp_path):
    fit(tmp_path / "fresh", models="RL")
    fit(tmp_path / "again", report=True, models="RL")
    assert {"report.html", "observed_predicted.csv", "figures"} <= names(tmp_path / "again")
    (tmp_path / "again" / "mine.txt").write_text("notes")
    fit(tmp_path / "again", models="RL")
    assert names(tmp_path / "again") == names(tmp_path / "fresh") | {"mine.txt"}


def test_a_second_job_is_refused_before_it_samples(results, no_sampling, tmp_path):
    with claimed(tmp_path / "new" / "out", results.manifest):
        for seed in (1, 2):
            with pytest.raises(InputError, match="Another painfit job"):
                fit(tmp_path / "new" / "out", seed=seed)
    assert not names(tmp_path)


def test_a_dangling_link_is_refused_before_sampling(no_sampling, tmp_path):
    (tmp_path / "link").symlink_to(tmp_path / "gone")
    for out in (tmp_path / "link", tmp_path / "link" / "out"):
        with pytest.raises(InputError, match="link to something that is gone"):
            fit(out)


def test_a_file_open_elsewhere_loses_nothing_and_blocks_no_rerun(results, tmp_path, monkeypatch):
    out, real = tmp_path / "out", Path.replace
    results.save(out, report=False)

    def replace(source, target):
        if target == out / "participants.csv":
            raise PermissionError(errno.EACCES, "Permission denied", str(source), None, str(target))
        return real(source, target)

    with (
        monkeypatch.context() as patch,
        pytest.raises(InputError, match=r"participants\.csv \(is it open") as e,
    ):
        patch.setattr(Path, "replace", replace)
        results.save(out, report=False)
    assert rescued(e.value).participants["mean"].to_numpy() == pytest.approx(results.participants["mean"])
    with pytest.raises(InputError, match="unfinished"):
        painfit.load(out)
    results.save(out, report=False)
    assert set(painfit.load(out).tables) == set(results.tables)


@pytest.mark.parametrize("full", ["disk", ""])
def test_a_full_disk_loses_nothing(full, tmp_path, monkeypatch):
    """With every disk full, the results are still on the error."""
    real = Path.write_bytes

    def write_bytes(path, contents):
        if path.is_relative_to(tmp_path / full):
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(path, contents)

    (tmp_path / "disk").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    with pytest.raises(InputError, match="No space left") as error:
        fit(tmp_path / "disk" / "out")
    assert not names(tmp_path / "disk")
    assert list((rescued(error.value) if full else error.value.results).fits) == ["Random"]


def test_with_every_disk_full_the_command_waits_for_room(tmp_path, monkeypatch):
    def no_room(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    def make_room(_):
        monkeypatch.setattr(Path, "write_bytes", real)
        return str(tmp_path / "other")

    real = Path.write_bytes
    monkeypatch.setattr(Path, "write_bytes", no_room)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(cli, "app", lambda: fit(tmp_path / "out"))
    monkeypatch.setattr(cli, "gc", Mock())
    monkeypatch.setattr(sys, "stdin", Mock(isatty=lambda: True))
    monkeypatch.setattr("builtins.input", make_room)
    with pytest.raises(SystemExit):
        cli.main()
    assert list(painfit.load(tmp_path / "other").fits) == ["Random"]


KILLED = """
import os, sys
from pathlib import Path
import painfit
results, real, left = painfit.load(sys.argv[1]), Path.replace, iter(range(int(sys.argv[3]), -1, -1))
Path.replace = lambda *paths: real(*paths) if next(left) else os._exit(9)
results.save(sys.argv[2], report=False)
"""


@pytest.mark.parametrize("files_moved", [0, 3])
def test_a_killed_run_neither_blocks_the_next_nor_outlasts_it(results, tmp_path, files_moved):
    whole, out = tmp_path / "whole", tmp_path / "out"
    results.save(whole, report=False)
    assert subprocess.run([sys.executable, "-c", KILLED, whole, out, str(files_moved)]).returncode == 9
    assert any(name.startswith(".partial") and name.endswith(".csv") for name in names(out))
    fit(out)
    assert names(out) == names(whole)


def test_writing_a_file_clears_what_a_killed_writer_left_of_it(tmp_path):
    other = partial_path(tmp_path / "other.csv")
    for path in (partial_path(tmp_path / "clean.csv"), other):
        path.write_text("data")
    write_whole(tmp_path / "clean.csv", b"data")
    assert names(tmp_path) == {"clean.csv", other.name}


@pytest.mark.parametrize("name", ["model", "parameter", "n", "mean"])
def test_by_cannot_take_the_name_of_a_column_of_the_results(name):
    table = learners(6, 10).assign(**{name: pd.Series(["a", "b"]).repeat(30).to_numpy()})
    with pytest.raises(InputError, match=f"--column my_{name}={name} --by my_{name}"):
        painfit.fit(table, by=name, **QUICK)
    renamed = painfit.fit(table, by=f"my_{name}", columns={f"my_{name}": name}, report=False, **QUICK)
    assert set(renamed.participants[f"my_{name}"]) == {"a", "b"}
