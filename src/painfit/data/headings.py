"""Compare headings as a reader would, whatever their case, spaces and punctuation."""

import re

from painfit.data.cells import clean


def key(heading: object) -> str:
    """A heading without case, spaces or punctuation, so that "Response Type" is response_type."""
    return re.sub(r"[\W_]", "", clean(heading).casefold()) or clean(heading)


def words(heading: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", heading).casefold())
