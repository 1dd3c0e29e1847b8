"""Refusals that come with the options most likely to settle them."""

import re
import shlex
from collections.abc import Iterator, Mapping
from typing import Any

from painfit.errors import InputError


class Question(InputError):
    """`answer` holds reading options. They are written out where the message says {answer}."""

    def __init__(self, message: str, answer: Mapping[str, Any] | None = None) -> None:
        self.answer = dict(answer or {})
        super().__init__(message.replace("{answer}", as_flags(self.answer)))


def as_flags(options: Mapping[str, Any]) -> str:
    """Reading options as they are typed in a shell."""
    return " ".join(quoted(word) for name, value in options.items() for word in _words(name, value))


def quoted(word: str) -> str:
    if re.fullmatch(r"[\w=.,:/+@-]+", word):
        return word
    # Double quotes work in Windows too, but a Unix shell still acts on a few marks inside them.
    return shlex.quote(word) if re.search(r'["$`]|!(?!=)|\\(\\|$)', word) else f'"{word}"'


def _words(name: str, value: Any) -> Iterator[str]:
    flag = "--" + {"columns": "column", "values": "value"}.get(name, name).replace("_", "-")
    if name.endswith("_range"):
        yield from (flag, *(f"{end:g}" for end in value))
        return
    if name == "values":
        items = [f"{column}:{old}={new}" for column, pairs in value.items() for old, new in pairs.items()]
    elif isinstance(value, Mapping):
        items = [f"{key}={item}" for key, some in value.items() for item in _listed(some)]
    else:
        items = [",".join(_listed(value))] if name in ("levels", "visits", "phases") else _listed(value)
    for item in items:
        yield from (flag, item)


def _listed(value: Any) -> list[str]:
    return list(map(str, value)) if isinstance(value, list | tuple) else [str(value)]
