"""The errors that users are meant to see."""

from typing import Any


class InputError(ValueError):
    """Bad input. The message names the file, row and column where there is one, and the remedy."""


class NotSaved(InputError):
    """A job finished, but its results could be written nowhere. They are `results`, which has `save`."""

    results: Any
