"""Write a file so that it appears whole or not at all."""

import uuid
import zlib
from contextlib import suppress
from pathlib import Path

PARTIAL = ".partial-"  # starts the name of whatever is still being written


def partial_path(path: Path) -> Path:
    """A hidden name beside `path` that no other writer has."""
    return path.with_name(f"{_prefix(path)}{uuid.uuid4().hex}")


def write_whole(path: Path, contents: bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path)
    try:
        partial.write_bytes(contents)
        partial.replace(path)
    except FileNotFoundError:
        if not path.exists():  # otherwise another writer finished first, and cleared ours away
            raise
    finally:
        partial.unlink(missing_ok=True)
    for abandoned in path.parent.glob(f"{_prefix(path)}*"):  # by a run that was killed
        with suppress(OSError):
            abandoned.unlink()


def _prefix(path: Path) -> str:
    return f"{PARTIAL}{zlib.crc32(bytes(Path(path.name))):08x}-"
