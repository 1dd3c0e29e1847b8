"""Progress bars on stderr. They are plain text, so they show in terminals, notebooks and log files alike."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tqdm import tqdm

_FORMAT = "{desc} {bar:30} {n_fmt}/{total_fmt} in {elapsed}, left: {remaining}"


@contextmanager
def progress_bar(label: str, total: int, show: bool = True) -> Iterator[Callable[[], None]]:
    """Yield a function to call, from any thread, each time one of `total` pieces of work ends."""
    lock = threading.Lock()
    with tqdm(desc=label, total=total, disable=not (show and total), bar_format=_FORMAT, smoothing=0) as bar:

        def tick() -> None:
            with lock:
                bar.update()

        yield tick
