"""Things worth a second look, which are reported but change nothing."""

import numpy as np
import pandas as pd

from painfit.data.exclusions import flat_raters
from painfit.data.sheet import Sheet
from painfit.data.trials import listed
from painfit.data.visits import Visits
from painfit.tasks import Task

_HEAVY_MISSING = 0.25
_REVERSED_Z = -2.33  # Fisher's z of the stimulus-rating correlation; one-sided p < 0.01
_ENOUGH_RATINGS = 8  # fewer could match or run backwards by chance


def flag(sheet: Sheet, task: Task, rated: bool) -> None:
    frame = sheet.frame
    if task.stated_cues and (frame["cue_sd"] == frame["cue_sd"].iloc[0]).all():
        sheet.note(
            f"Every cue has the same spread (SD {frame['cue_sd'].iloc[0]:g}), "
            "so these data cannot show what the spread of a cue does. Its effect is held at zero."
        )
    stimulus = frame["stimulus"].to_numpy()
    if (stimulus == stimulus[0]).all():
        sheet.note("The stimulus never varies, so these data cannot show how ratings depend on it.")
    people = Visits(frame[["participant"]])
    names = people.labels["participant"].astype("str")
    _flag_similar_names(sheet, names)
    if not rated:
        return
    if not task.excludes_flat_raters and (flat := flat_raters(frame)):
        sheet.note(f"Ratings never vary within a visit for {listed(flat)}. Check the recording.")
    if backwards := people.people(_reversed(frame, people)):
        sheet.note(f"Ratings fall as the stimulus rises for {listed(backwards)}. Was the scale reversed?")
    unanswered = frame["rating"].isna().to_numpy()
    if sheet.ignored is not None:
        unanswered = unanswered & ~frame.index.isin(sheet.ignored)
    missing = people.total(unanswered) / people.sizes
    if heavy := [f"{names.iloc[i]} ({missing[i]:.0%})" for i in np.flatnonzero(missing > _HEAVY_MISSING)]:
        sheet.note(f"Over {_HEAVY_MISSING:.0%} of ratings are missing for {listed(heavy)}.")
    if copies := _copies(frame):
        sheet.note(f"Identical ratings, trial for trial, suggest a duplicated file: {listed(copies)}.")
    if "confidence" in frame and (unsure := (frame["confidence"].isna() & frame["rating"].notna()).sum()):
        sheet.note(f"Some ratings ({unsure:,}) come without a confidence.")


def _flag_similar_names(sheet: Sheet, names: pd.Series) -> None:
    bare = names.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True).str.replace(r"\.0$", "", regex=True)
    if (alike := bare.duplicated(keep=False)).any():
        sheet.note(f"These IDs differ only in zeros but count as different people: {listed(names[alike])}.")
    if placeholders := names[names.isin(["NA", "NaN", "nan", "None", "#N/A"])].tolist():
        sheet.note(f"{listed(placeholders)} is taken as a participant's name, not as an empty cell.")


def _reversed(frame: pd.DataFrame, people: Visits) -> np.ndarray:
    used = (frame["rating"].notna() & (frame["response_type"] == "perception")).to_numpy()
    x, y = (np.where(used, frame[name], 0) for name in ("stimulus", "rating"))
    n, sum_x, sum_y = people.total(used), people.total(x), people.total(y)
    with np.errstate(all="ignore"):
        xx, yy = people.total(x * x) - sum_x**2 / n, people.total(y * y) - sum_y**2 / n
        r = (people.total(x * y) - sum_x * sum_y / n) / np.sqrt(xx * yy)
        z = np.arctanh(r.clip(-1, 1)) * np.sqrt(n - 3)
        varied = (xx > 1e-10 * sum_x**2 / n) & (yy > 1e-10 * sum_y**2 / n)  # by more than rounding
    return (z < _REVERSED_Z) & (n >= _ENOUGH_RATINGS) & varied


def _copies(frame: pd.DataFrame) -> list[str]:
    """Visits, of one person or of two, whose varied ratings are the same from first to last."""
    visits, ratings = Visits(frame), frame["rating"].to_numpy()
    telling = (visits.count(ratings) >= _ENOUGH_RATINGS) & (visits.spread(ratings) > 0)
    filled = np.where(np.isnan(ratings), -0.5, ratings)
    telling &= pd.Index(visits.total(filled)).duplicated(keep=False)  # only equal sums need comparing
    starts, sizes = visits.starts, visits.sizes
    seen: dict[bytes, list[int]] = {}
    for i in np.flatnonzero(telling).tolist():
        seen.setdefault(filled[starts[i] : starts[i] + sizes[i]].tobytes(), []).append(i)
    names = visits.labels.iloc
    return [" = ".join(" session ".join(names[i]) for i in same[:4]) for same in seen.values() if same[1:]]
