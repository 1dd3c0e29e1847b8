"""Find the header among the title lines that people put above a table."""

from collections.abc import Sequence

from painfit.data.cells import clean, looks_numeric
from painfit.data.headings import key

TOP_ROWS = 60
Score = tuple[int, int]


def find_header(rows: Sequence[Sequence[object]], expected: set[str]) -> tuple[Score, int]:
    """The first row with the most expected names, and then the most different words; and that score."""

    def score(row: Sequence[object]) -> Score:
        words = {text for text in map(clean, row[:500]) if text and not looks_numeric(text)}
        return len(expected & set(map(key, words))), len(words)

    scores = [score(row) for row in rows[:TOP_ROWS]] or [(0, 0)]
    best = scores.index(max(scores))
    cells = [text for text in map(clean, rows[best][:500] if rows else []) if text]
    if any(map(looks_numeric, cells)):  # a row of data may hold a word such as "rating"
        best = next((row for row in range(best) if scores[row][1] >= len(cells)), best)
    return max(scores), best
