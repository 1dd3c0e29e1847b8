"""Of the tables in a folder, which hold trials. None is left out without a note."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from painfit.data.columns import find
from painfit.data.guesses import by_name
from painfit.data.options import ReadOptions
from painfit.data.practice import is_practice
from painfit.data.questions import Question
from painfit.data.trials import listed


@dataclass(frozen=True)
class Part:
    """One file, worksheet or data frame."""

    name: str
    frame: pd.DataFrame
    path: Path | None = None
    title: str | None = None  # of the worksheet, if the file gave several

    @property
    def layout(self) -> str | None:
        """The program that wrote it, if its habits matter."""
        frame = self.frame
        if "psychopyVersion" in frame or any(name.endswith((".thisN", ".thisTrialN")) for name in frame):
            return "psychopy"
        return "jspsych" if {"trial_type", "trial_index", "time_elapsed"} <= set(frame.columns) else None

    def has_ratings(self, options: ReadOptions) -> bool:
        headings = list(self.frame.columns)
        named = find(options.columns.get("rating", "rating"), headings)
        return bool(named or by_name("rating", headings))

    def is_like(self, other: "Part") -> bool:
        shared = self.frame.columns.intersection(other.frame.columns)
        return self.layout == other.layout and bool(
            self.layout or len(shared) > max(self.frame.shape[1], other.frame.shape[1]) / 2
        )


def with_trials(parts: list[Part], options: ReadOptions, notes: list[str]) -> list[Part]:
    """Questionnaires are passed over. Summaries and practice files, which hold ratings, are asked about."""
    rated = [part for part in parts if part.has_ratings(options)]
    if len(parts) == 1 or not rated:
        return parts
    # The usual table is the one whose like fills most files, and then most rows.
    kinds = list({tuple(part.frame.columns): part for part in rated}.values())[:50]
    usual = max(kinds, key=lambda kind: (sum(part.is_like(kind) for part in rated), len(kind.frame)))
    odd = [part for part in parts if part.path and not part.is_like(usual)]
    if summaries := [part.name for part in odd if part.has_ratings(options)]:
        raise Question(
            f"{listed(summaries)} has other columns than {usual.name}, and may be a summary or another task. "
            "To leave it out, add {answer}. If it holds trials too, give it the same headings.",
            {"exclude": summaries},
        )
    if odd:
        notes.append(f"Not read, as they hold no trials: {listed(part.name for part in odd)}.")
    parts = [part for part in parts if part.path is None or part.is_like(usual)]
    practice = [part.name for part in parts if any(map(is_practice, part.name.replace(".", "_").split("_")))]
    if 0 < len(practice) < len(parts) and "practice" not in options.confirm:
        raise Question(
            f"By its name, {listed(practice)} holds practice. To leave it out, add {{answer}}. "
            "If it is part of the experiment, add --confirm practice.",
            {"exclude": practice},
        )
    return parts
