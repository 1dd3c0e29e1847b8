"""How much data one command takes."""

from painfit.errors import InputError

MAX_BYTES = 500_000_000
MAX_ROWS = 5_000_000
MAX_COLUMNS = 5_000
MAX_GROWTH, SMALL_BYTES = 100, 150_000_000  # a packed file may grow this many times, or to this size


def check_growth(
    name: str, stored: int, unpacked: int, remedy: str = "Keep only the columns you need."
) -> None:
    if unpacked > max(MAX_GROWTH * stored, SMALL_BYTES):
        raise InputError(
            f"{name} is too large once unpacked: its {stored:,} bytes would take {unpacked:,}. {remedy}"
        )


def check_size(name: str, n_bytes: int = 0, rows: int = 0, columns: int = 0) -> None:
    for size, limit, unit in [
        (n_bytes, MAX_BYTES, "bytes"),
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
    ]:
        if size > limit:
            raise InputError(
                f"{name} is too large: {size:,} {unit}, and the limit is {limit:,}. "
                "Keep one row per trial and the columns you need, or split the study."
            )
