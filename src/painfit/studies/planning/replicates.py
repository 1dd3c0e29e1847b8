"""Run many independent pieces of work, here or on a Dask cluster, saving each as it ends."""

import json
import pickle
from collections import defaultdict
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from painfit.atomic import partial_path, write_whole
from painfit.engine.threads import in_threads
from painfit.errors import InputError
from painfit.progress import progress_bar
from painfit.studies.storage.folder import REPLICATES, cause
from painfit.studies.storage.records import Manifest
from painfit.studies.storage.results import MANIFEST

Tables = dict[str, pd.DataFrame]
Key = dict[str, Any]  # what a replicate is: its seeds come from this, and its rows are labelled with it
Work = Callable[[Key], Tables]

MAX_REPLICATES = 100_000
CONNECTION_SECONDS = 15


def run_replicates(
    work: Work,
    keys: Sequence[Key],
    manifest: Manifest,
    out: str | Path | None = None,
    scheduler: str | None = None,
    progress: bool = True,
) -> Tables:
    """Every replicate's tables, stacked in the order of `keys`. Those saved under `out` are reused."""
    folder = None if out is None else _open(Path(out), manifest)
    done = _saved(folder) if folder else {}
    waiting = {index: key for index, key in enumerate(keys) if index not in done}
    label = f"Replicates ({len(done):,} done earlier)" if done else "Replicates"
    with progress_bar(label, len(waiting), progress) as tick:

        def keep(index: int, text: str) -> None:
            if folder:
                _save(folder / f"{index:06d}.json", text)
            done[index] = json.loads(text)
            tick()

        if scheduler and waiting:
            _on_cluster(work, waiting, keep, scheduler)
        else:
            with threadpool_limits(1):
                in_threads(lambda index: keep(index, _run(work, keys[index])), waiting)
    return _stacked(done)


def saved_replicates(out: str | Path) -> Tables:
    """The tables of the replicates that a run has finished so far."""
    return _stacked(_saved(Path(out) / REPLICATES))


def _run(work: Work, key: Key) -> str:
    """Fresh and resumed replicates both pass through this text, which keeps every digit."""
    return json.dumps({name: key | table.to_dict("list") for name, table in work(key).items() if len(table)})


def _stacked(done: dict[int, dict]) -> Tables:
    parts = defaultdict(list)
    for index in sorted(done):
        for name, columns in done.pop(index).items():
            parts[name].append(pd.DataFrame(columns))
    return {name: pd.concat(tables, ignore_index=True) for name, tables in parts.items()}


def _open(out: Path, manifest: Manifest) -> Path:
    folder = out / REPLICATES
    if not folder.exists():  # it appears with its manifest, so a run killed at any point can be resumed
        staging = partial_path(folder)
        _save(staging / MANIFEST, json.dumps(manifest, indent=1))
        staging.rename(folder)
    return folder


def _save(path: Path, text: str) -> None:
    try:
        write_whole(path, text.encode())
    except OSError as error:
        raise InputError(
            f"Cannot save a replicate in {path.parent.parent}: {cause(error)}. The finished ones are kept. "
            "Put that right, then repeat the command to resume."
        ) from error


def _saved(folder: Path) -> dict[int, dict]:
    saved = {}
    for path in folder.glob("[0-9]" * 6 + ".json"):
        with suppress(ValueError):  # a file cut short by a power failure is made again
            saved[int(path.stem)] = json.loads(path.read_bytes())
    return saved


def _on_cluster(work: Work, waiting: dict[int, Key], keep: Callable[[int, str], None], address: str) -> None:
    """Only this process writes, so workers need no shared disk. Dask reruns a lost worker's replicates."""
    try:
        import cloudpickle
        from distributed import Client, KilledWorker, as_completed
    except ImportError as error:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'painfit[cluster]'") from error

    try:
        client = Client(address, timeout=CONNECTION_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Give the address that it printed."
        ) from error
    with client:
        packed = client.submit(bytes, cloudpickle.dumps(work))  # a task, so it outlives any one worker
        futures = client.map(_on_worker, [packed] * len(waiting), list(waiting.values()), pure=False)
        indices = dict(zip(futures, waiting, strict=True))
        try:
            for future in as_completed(futures, loop=client.loop):
                keep(indices[future], future.result())
        except (KilledWorker, CancelledError, ImportError) as error:
            raise InputError(
                f"The cluster at {address} could not finish ({type(error).__name__}: {error}). Check that "
                "its workers have this painfit and enough memory, then repeat the command to resume."
            ) from error


def _on_worker(packed: bytes, key: Key) -> str:
    with threadpool_limits(1):
        return _run(_unpacked(packed), key)


@lru_cache(maxsize=1)
def _unpacked(packed: bytes) -> Work:
    """Once for each worker: a model unpickled again would be a new model, and be traced again."""
    return pickle.loads(packed)
