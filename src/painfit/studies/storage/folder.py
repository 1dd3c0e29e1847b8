"""Writing an output folder: one job at a time, and with nothing lost if the writing fails."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from itertools import takewhile
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from painfit.atomic import PARTIAL, partial_path, write_whole
from painfit.data.writing import csv_bytes
from painfit.errors import InputError, NotSaved
from painfit.studies.storage.posterior_files import write_groups
from painfit.studies.storage.records import Manifest
from painfit.studies.storage.results import MANIFEST, Results, read_manifest, to_json

REPLICATES = "replicates"  # the folder in which a long run keeps its finished parts, with their own manifest
LOCK = ".painfit-lock"

AddFiles = Callable[[Path], None]


@contextmanager
def claimed(out: str | Path, manifest: Manifest) -> Iterator[Path]:
    """Hold a folder for this job. The system frees the lock however the process ends."""
    folder = Path(out)
    with ExitStack() as stack:
        try:
            stack.enter_context(_locked(folder))
            _require_same_job(folder, manifest)
            for abandoned in [*folder.glob(f"{PARTIAL}*"), *folder.glob(f"{REPLICATES}/{PARTIAL}*")]:
                _remove(abandoned)
        except Timeout:
            raise InputError(
                f"Another painfit job is writing to {folder}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise InputError(f"Cannot write to {folder}: {cause(error)}. Choose another --out.") from error
        yield folder


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Leaves nothing behind but what is written meanwhile."""
    paths = (folder, *folder.absolute().parents)
    new = list(takewhile(lambda path: not os.path.lexists(path), paths))
    if not (nearest := paths[len(new)]).is_dir():
        what = "is not a folder" if nearest.exists() else "is a link to something that is gone"
        raise InputError(f"Cannot write to {folder}: {nearest} {what}. Choose another --out.")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with FileLock(folder / LOCK, blocking=False):
            try:
                yield
            finally:
                with suppress(OSError):  # Windows refuses, and there filelock removes it
                    (folder / LOCK).unlink()
    finally:
        for path in new:
            with suppress(OSError):  # it is not empty
                path.rmdir()


def _require_same_job(folder: Path, manifest: Manifest) -> None:
    if all(path.name.startswith((PARTIAL, LOCK, ".DS_Store")) for path in folder.iterdir()):
        return
    changed = []
    with suppress(InputError):
        earlier = read_manifest(folder if (folder / MANIFEST).exists() else folder / REPLICATES)
        if not (changed := _differences(earlier, manifest)):
            return
    which = f" ({', '.join(changed[:5])})" if changed else " or files"
    raise InputError(
        f"{folder} already holds other results{which}. Choose a new --out folder, or move that one. "
        "To repeat or resume a job, give its command exactly."
    )


def _differences(earlier: Manifest, now: Manifest) -> list[str]:
    if earlier.get("command") != now["command"]:
        return [f"of painfit {earlier.get('command')}"]
    before: dict[str, Any] = {**earlier.get("settings", {}), **earlier.get("versions", {})}
    after: dict[str, Any] = {**now["settings"], **now["versions"]}
    changed = [
        f"{key} was {before.get(key)!r}" for key in before | after if before.get(key) != after.get(key)
    ]
    if changed:
        return [f"with other settings: {changed[0]}", *changed[1:]]
    if earlier.get("own_models", {}) != now.get("own_models", {}):
        return ["from another version of your model"]
    return [] if earlier.get("data_hash") == now["data_hash"] else ["from other data"]


def write_results(folder: Path, results: Results, add_files: AddFiles) -> None:
    """Into a `claimed` folder. If that fails, they go to another place, which the error names."""
    staging = partial_path(folder / MANIFEST)
    try:
        try:
            _move_in(staging, folder, _write(staging, results, add_files))
        finally:
            _remove(staging)
    except OSError as error:
        problem = f"Cannot write the results to {folder}: {cause(error)}."
        if rescued := _rescue(folder.absolute(), results, add_files):
            raise InputError(
                f"{problem} They are whole in {rescued}. Move that folder to where you want it."
            ) from error
        failure = NotSaved(
            f"{problem} No other place could take them. In Python they are this error's .results."
        )
        failure.results = results
        raise failure from error


def _write(folder: Path, results: Results, add_files: AddFiles) -> Manifest:
    folder.mkdir(exist_ok=True)
    for name, groups in results.fits.data.items():
        (folder / "fits").mkdir(exist_ok=True)
        write_groups(groups, folder / "fits" / f"{name}.nc")
    for name, table in results.tables.items():
        (folder / f"{name}.csv").write_bytes(csv_bytes(table))
    add_files(folder)
    manifest = results.manifest | {
        "converged": results.converged,
        "tables": list(results.tables),
        "fit_files": list(results.fits),
        "files": _files(folder),
    }
    (folder / MANIFEST).write_text(to_json(manifest), encoding="utf-8")
    return manifest


def _move_in(staging: Path, folder: Path, manifest: Manifest) -> None:
    """Until the last step the manifest says that this job is unfinished, so a rerun may always replace it."""
    listed = set(read_manifest(folder).get("files", [])) if (folder / MANIFEST).exists() else set()
    earlier = [name for name in _files(folder) if name in listed]  # the user's own files stay
    unfinished = manifest | {"unfinished": True, "files": sorted({*earlier, *manifest["files"]})}
    write_whole(folder / MANIFEST, to_json(unfinished).encode())
    for name in earlier:
        (folder / name).unlink()
    for subfolder in {(folder / name).parent for name in earlier}:
        with suppress(OSError):  # it is not empty
            subfolder.rmdir()
    for name in (*manifest["files"], MANIFEST):
        (folder / name).parent.mkdir(exist_ok=True)
        (staging / name).replace(folder / name)


def _rescue(folder: Path, results: Results, add_files: AddFiles) -> Path | None:
    """Beside the folder if possible, as the data may have to stay on that drive."""
    for parent in (folder.parent, None):
        with suppress(OSError), ExitStack() as undo:
            rescued = Path(tempfile.mkdtemp(prefix=f"{folder.name}-rescued-", dir=parent))
            undo.callback(_remove, rescued)
            _write(rescued, results, add_files)
            undo.pop_all()
            return rescued
    return None


def _files(folder: Path) -> list[str]:
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


def _remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


def cause(error: OSError) -> str:
    """What the system said, with the file if it is one that the user can see."""
    name = error.filename2 or error.filename
    text = error.strerror or str(error)
    if name and PARTIAL not in str(name):
        text += f" for {name}"
    return f"{text} (is it open in another program?)" if isinstance(error, PermissionError) else text
